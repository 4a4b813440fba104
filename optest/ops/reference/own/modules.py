"""An `nn.Module` as a reference. Its parameters and buffers are inputs, after `forward`'s."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.core.geometry import Geometry, Shapes
from optest.ops.core.recipes import INITIAL, Recipe, Recipes, Site
from optest.ops.core.record import Input
from optest.ops.reference.own.eager import array_of
from optest.ops.reference.own.functions import (
    Call,
    OwnShapes,
    Reference,
    Signature,
    State,
    attr_of,
    parameters_of,
    signature_of,
)
from optest.ops.reference.sketching import MOST_FILLED, current_sketch
from optest.ops.reference.tracing.of_torch import name_of
from optest.syntax.problems import error_in_code

_PLACEMENT = ("device", "dtype")
_SPREAD = 0.25
"""Of a parameter that starts as a constant, such as a norm's weight of 1."""
_MAKERS = (torch.empty, torch.zeros, torch.rand, torch.randn)
_FILLERS = ("uniform_", "normal_", "kaiming_uniform_")
"""Methods, and the initialisers that do not show the methods which they call."""


class _ZerosForEmpty(TorchFunctionMode):  # type: ignore[misc]
    """A parameter that is left uninitialised must be the same in every process."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (torch.zeros if func is torch.empty else func)(*args, **kwargs or {})


class _LeftUnfilled(_ZerosForEmpty):
    """Large random weights are zeros instead, which take no memory until they are written."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _MAKERS and _is_large(blank := func(*args, **{**kwargs, "device": "meta"})):
            zeros = torch.from_numpy(np.zeros(blank.nbytes, np.uint8)).view(blank.dtype)
            return zeros.view(blank.shape).requires_grad_(blank.requires_grad)
        if getattr(func, "__name__", "") in _FILLERS:
            filled = args[0] if args else kwargs.get("tensor")
            if _is_large(filled):
                return filled
        return super().__torch_function__(func, types, args, kwargs)


def _is_large(tensor: Any) -> bool:
    is_float = torch.is_tensor(tensor) and tensor.is_floating_point()
    return bool(is_float and tensor.numel() > MOST_FILLED)


def seeded(build: Callable[[], Any], *, is_module: bool = True) -> Any:
    filling = _LeftUnfilled() if is_module and current_sketch() else _ZerosForEmpty()
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), filling:
        torch.default_generator.manual_seed(0)
        return build()


def has_dropout(module: Any) -> bool:
    return any(isinstance(each, torch.nn.modules.dropout._DropoutNd) for each in module.modules())


def state_of(module: Any) -> dict[str, Any]:
    tensors = (*module.named_parameters(), *module.named_buffers())
    return {name: tensor for name, tensor in tensors if not name.endswith("num_batches_tracked")}


def sliced(values: Array, draw: Draw) -> Array:
    return values.reshape(-1)[draw.start : draw.start + draw.count]


class _StateShapes(OwnShapes):
    def __init__(self, reference: "ModuleReference") -> None:
        self.reference = reference

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {name: tuple(t.shape) for name, t in self.reference.tensors(attrs).items()}


class ModuleReference(Reference):
    """The parameters of its constructor are attrs."""

    state: State = ()

    def __init__(self, member: Any, file: str) -> None:
        self.member, self.file, self.library = member, file, "torch"
        self._built = lru_cache(maxsize=4)(self._build)
        self.forward, self.settings = self._read_signatures()
        self.signature = Signature(self.forward.inputs, self.settings + self.forward.attrs)

    @property
    def geometry(self) -> Geometry:
        return _StateShapes(self)

    def with_state(self, state: State) -> Reference:
        other = copy.copy(self)
        other.state = state
        own = tuple(other._state_input(name) for name, _ in state)
        other.signature = replace(self.signature, inputs=self.forward.inputs + own)
        return other

    def _read_signatures(self) -> tuple[Signature, tuple[Any, ...]]:
        given = (p for p in parameters_of(self.member.__init__)[1:] if p.name not in _PLACEMENT)
        forward = signature_of(parameters_of(self.member.forward)[1:], "torch")
        # Another value of a flag may give the module other parameters, and so other inputs.
        attrs = (attr_of(each) for each in given)
        return forward, tuple(
            replace(a, examples=()) if type(a.default) is bool else a for a in attrs
        )

    def _state_input(self, name: str) -> Input:
        kind = dict(self.state)[name].partition(" ")[0]
        role: Any = "parameter" if kind == "parameter" else "buffer"
        return Input(name, dtype=None if kind in ("parameter", "buffer") else kind, role=role)

    @property
    def line(self) -> int:
        return getattr(getattr(self.member.forward, "__code__", None), "co_firstlineno", 0)

    def construct(self, kind: Any, attrs: Attrs) -> Any:
        """This module or the kernel's, as it starts out."""
        return seeded(partial(kind, **{attr.name: attrs[attr.name] for attr in self.settings}))

    def _build(self, settings: tuple[tuple[str, Any], ...]) -> Any:
        try:
            with warnings.catch_warnings():  # an exam's sizes include 0
                warnings.filterwarnings("ignore", "Initializing zero-element tensors")
                module = self.construct(self.member, dict(settings))
        except (Exception, SystemExit) as error:
            raise error_in_code(self.file, error) from None
        return module.eval() if has_dropout(module) else module

    def module(self, attrs: Attrs) -> Any:
        return self._built(tuple((attr.name, attrs[attr.name]) for attr in self.settings))

    def found_state(self, attrs: Attrs) -> State:
        taken, found = {each.name for each in self.forward.inputs}, []
        for path, tensor in state_of(self.module(attrs)).items():
            name = path.replace(".", "_")
            name = "self_" * (name in taken or not name.isidentifier()) + name
            is_learnt = isinstance(tensor, torch.nn.Parameter) and tensor.requires_grad
            kind = (
                "parameter"
                if is_learnt
                else "buffer"
                if tensor.is_floating_point()
                else name_of(tensor.dtype)
            )
            found.append((name, f"{kind} {path}"))
        return tuple(found)

    @property
    def paths(self) -> dict[str, str]:
        return {name: place.partition(" ")[2] for name, place in self.state}

    def tensors(self, attrs: Attrs) -> dict[str, Any]:
        """The initial values, by input."""
        state = state_of(self.module(attrs))
        if list(state) != list(self.paths.values()):
            raise ValueError("these attrs give the module other parameters than the first do")
        return {name: state[path] for name, path in self.paths.items()}

    def forward_arguments(
        self, arrays: Mapping[str, Any], attrs: Attrs
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        return self.forward.arguments(arrays, attrs)

    def bound(self, attrs: Attrs) -> Call:
        module = self.module(attrs)

        def call(arrays: Mapping[str, Any]) -> Any:
            positional, keywords = self.forward_arguments(arrays, attrs)
            # Copies, since a module's own bookkeeping is no output.
            state = {path: arrays[name].clone() for name, path in self.paths.items()}
            counters = (n for n, _ in module.named_buffers() if n not in state)
            state |= {name: torch.zeros((), dtype=torch.int64) for name in counters}
            return torch.func.functional_call(module, state, tuple(positional), keywords)

        return call

    def data(self, step: Step, drawn: Mapping[str, Recipes]) -> Mapping[str, Recipes]:
        found = dict(drawn)
        for name, tensor in self.tensors(step.attrs).items():
            initial = partial(_initial, tensor)
            is_learnt = isinstance(tensor, torch.nn.Parameter) or "running_" in self.paths[name]
            if is_learnt and tensor.is_floating_point():
                trained: Recipe = partial(_trained, tensor, name.endswith("running_var"))
                found[name] = {
                    **self._hard(drawn[name], tensor),
                    "random": trained,
                    INITIAL: initial,
                }
            else:
                found[name] = {"random": initial}
        return found

    def _hard(self, recipes: Recipes, tensor: Any) -> Recipes:
        return recipes if isinstance(tensor, torch.nn.Parameter) else {}


def _initial(tensor: Any, draw: Draw, site: Site) -> Array:
    return array_of(tensor.reshape(-1)[draw.start : draw.start + draw.count])


def _trained(tensor: Any, is_positive: bool, draw: Draw, site: Site) -> Array:
    """Off its initial values, since a weight of 1 or a bias of 0 would hide a fault."""
    sample = array_of(tensor.reshape(-1)[:4096])
    spread = sample.std() or _SPREAD * (abs(sample[0]) or 1)
    values = _initial(tensor, draw, site) + spread * draw.normal()
    return np.abs(values) if is_positive else np.asarray(values)
