"""A problem in KernelBench's form: `Model`, `get_inputs` and `get_init_inputs` in one file.

The file's size constants are the op's attrs, and all shapes follow from them.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.frozen import frozen
from optest.model.programs import Attrs, Shape, Step
from optest.ops.core.attrs import Attr, positive_count
from optest.ops.core.geometry import Geometry, Shapes
from optest.ops.core.recipes import Recipes, Site, is_ordinary
from optest.ops.core.record import Input
from optest.ops.core.templates import Template
from optest.ops.reference.own.eager import array_of
from optest.ops.reference.own.functions import OwnShapes, Signature, State, parameters_of
from optest.ops.reference.own.modules import (
    ModuleReference,
    seeded,
    sliced,
    state_of,
)
from optest.ops.reference.own.problem_sizes import ProblemSizes
from optest.ops.reference.own.size_constants import SizeConstants
from optest.ops.reference.sketching import MOST_FILLED, current_sketch
from optest.ops.reference.tracing.of_torch import name_of, tensors_in
from optest.syntax.problems import InputError, Problem, error_in_code

_Key = tuple[tuple[str, int], ...]
_SMALL = 1 << 22
_UNIFORM = (torch.rand, torch.rand_like)


class _Draws(TorchFunctionMode):  # type: ignore[misc]
    """Notes what `get_inputs` draws. With `sigma`, its draws from [0, 1) are signed instead.

    With None, only their shapes are wanted, and a large one is left unfilled.
    """

    def __init__(self, sigma: float | None) -> None:
        super().__init__()
        self.sigma = sigma
        self.drawn: list[Any] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in (*_UNIFORM, torch.randn, torch.randn_like):
            return func(*args, **kwargs)
        blank = func(*args, **{**kwargs, "device": "meta"}) if self.sigma is None else None
        if blank is not None and blank.numel() > MOST_FILLED:
            result = torch.empty_strided(blank.shape, blank.stride(), dtype=blank.dtype)
        else:
            result = func(*args, **kwargs)
        self.drawn.append(result)
        if self.sigma and func in _UNIFORM and result.ndim:
            result.normal_(0, self.sigma)
        return result


@frozen
class _Argument:
    """Of `forward`."""

    shape: Shape | None
    dtype: str = ""
    is_drawn: bool = False
    """Straight from a random draw, and so with no structure to keep."""
    setting: Any = None
    """Where it is no tensor."""


@frozen
class _Sizes(Template):
    """Its sizes are attrs of the op."""

    names: Sequence[str] = field(default_factory=tuple)

    def size_names(self, attrs: Any) -> list[str]:
        return list(self.names)

    def shapes_for(self, main: str, sizes: Mapping[str, int], attrs: Attrs) -> dict[str, Shape]:
        return {}


class _ProblemShapes(OwnShapes):
    follows_attrs = True

    def __init__(self, problem: "ProblemReference") -> None:
        self.problem = problem

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        arguments = self.problem.arguments(attrs).items()
        state = {name: tuple(t.shape) for name, t in self.problem.tensors(attrs).items()}
        return {name: each.shape for name, each in arguments if each.shape is not None} | state

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return [self.problem.template]


class ProblemReference(ModuleReference):
    def __init__(self, member: Any, file: str, members: Mapping[str, Any]) -> None:
        self.constants = SizeConstants(file, members)
        self._run = lru_cache(maxsize=64)(lambda key: self.constants.run(dict(key)))
        self._arguments = lru_cache(maxsize=1024)(self._find_arguments)
        self._probed: dict[_Key, Sequence[Shape] | None] = {}
        self._refusal: BaseException | None = None
        super().__init__(member, file)
        dtypes = (each.dtype for each in self.arguments(self.sizes.base).values())
        self.usual_dtypes = (next((d for d in dtypes if "float" in d), "float32"),)

    @property
    def geometry(self) -> Geometry:
        return _ProblemShapes(self)

    @cached_property
    def sizes(self) -> ProblemSizes:
        try:
            return ProblemSizes(self.constants.stated, self._probe)
        except ValueError as error:
            cause = error_in_code(self.file, self._refusal or error).problems[0]
            raise InputError(Problem(self.file, cause.line, f"{error}: {cause.cause}")) from None

    @cached_property
    def template(self) -> Template:
        kinds = {name: self.sizes.kind_of(name) for name in self.sizes.drawn}
        return _Sizes("", {}, kinds, self.sizes.same, list(self.sizes.base))

    def _key(self, attrs: Attrs) -> _Key:
        stated = self.constants.stated
        return tuple(
            (name, attrs[name]) for name in stated if attrs.get(name, stated[name]) != stated[name]
        )

    def _probe(self, sizes: Mapping[str, int]) -> Sequence[Shape] | None:
        if (key := self._key(sizes)) not in self._probed:
            try:
                with torch.no_grad(), warnings.catch_warnings(action="ignore"):
                    module, given = (
                        self.construct(self.member, sizes),
                        self._run(key)["get_inputs"](),
                    )
                    module(*given)
                tensors = [*filter(torch.is_tensor, given), *state_of(module).values()]
                self._probed[key] = [tuple(tensor.shape) for tensor in tensors]
            except Exception as error:
                self._probed[key], self._refusal = None, error
        return self._probed[key]

    def _read_signatures(self) -> tuple[Signature, tuple[Any, ...]]:
        inputs = (
            Input(name, dtype=None if "float" in each.dtype else each.dtype)
            for name, each in self.arguments(self.sizes.base).items()
            if each.shape is not None
        )
        sizes = (
            Attr(n, positive_count, self.constants.stated[n], examples=()) for n in self.sizes.base
        )
        return Signature(tuple(inputs), ()), tuple(sizes)

    def found_state(self, attrs: Attrs) -> State:
        return super().found_state(self.sizes.base)

    def construct(self, kind: Any, attrs: Attrs) -> Any:
        members = self._run(self._key(attrs))
        # The model's own class is taken from this run, since it may read the constants.
        kind = members[kind.__name__] if kind is self.member else kind
        return seeded(lambda: kind(*members.get("get_init_inputs", list)()))

    def _find_arguments(self, key: _Key) -> dict[str, _Argument]:
        if current_sketch() and not key:  # so that what it makes of its draws costs nothing either
            with suppress(Exception):  # as where it reads their values
                get_inputs = self._run(key)["get_inputs"]
                with torch.device("meta"):
                    return self._arguments_from(get_inputs)
        try:
            return self._arguments_from(self._run(key)["get_inputs"])
        except (Exception, SystemExit) as error:
            raise error_in_code(self.file, error) from None

    def _arguments_from(self, get_inputs: Any) -> dict[str, _Argument]:
        with _Draws(None) as draws:
            given = seeded(get_inputs, is_module=False)
        names = [each.name for each in parameters_of(self.member.forward)[1:]]
        names += (f"input{number}" for number in range(len(names), len(given)))
        return {
            name: _Argument(
                tuple(x.shape), name_of(x.dtype), any(x is each for each in draws.drawn)
            )
            if torch.is_tensor(x)
            else _Argument(None, setting=x)
            for name, x in zip(names, given, strict=False)
        }

    def arguments(self, attrs: Attrs) -> dict[str, _Argument]:
        return self._arguments(self._key(attrs))

    def forward_arguments(
        self, arrays: Mapping[str, Any], attrs: Attrs
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        return [arrays.get(name, each.setting) for name, each in self.arguments(attrs).items()], {}

    def bound(self, attrs: Attrs) -> Any:
        self.arguments(attrs)  # now, and not while the call is traced
        return super().bound(attrs)

    def is_stated(self, attrs: Attrs) -> bool:
        return not self._key(attrs)

    def is_surely_small(self) -> bool:
        product = math.prod(self.constants.stated[name] for name in self.sizes.base)
        return product <= _SMALL and self.stated_elements() <= _SMALL

    def stated_elements(self) -> int:
        """Of the inputs, the parameters and the outputs, found without allocating any."""
        with torch.device("meta"), torch.no_grad():
            members = self._run(())
            module, given = (
                self.member(*members.get("get_init_inputs", list)()),
                members["get_inputs"](),
            )
            tensors = [*filter(torch.is_tensor, given), *state_of(module).values()]
            with suppress(Exception):  # a model that reads its data cannot run here
                tensors += tensors_in(module(*given))
        return sum(tensor.numel() for tensor in tensors)

    def _hard(self, recipes: Recipes, tensor: Any) -> Recipes:
        """A model's layers are scaled to each other, and hard weights would saturate them."""
        return {}

    def data(self, step: Step, drawn: Mapping[str, Recipes]) -> Mapping[str, Recipes]:
        found = dict(super().data(step, drawn))
        for place, (name, each) in enumerate(self.arguments(step.attrs).items()):
            if each.is_drawn:
                found[name] = {
                    data: drawn[name][data] for data in ("random", "edge") if data in drawn[name]
                }
            elif each.shape is not None:
                is_free = is_ordinary(drawn[name]["random"])
                made = partial(
                    _as_the_file_makes, self._run(self._key(step.attrs))["get_inputs"], place
                )
                found[name] = {"random": partial(made, is_free), "edge": partial(made, 4 * is_free)}
        return found


def _as_the_file_makes(get_inputs: Any, place: int, sigma: float, draw: Draw, site: Site) -> Array:
    return sliced(_made(get_inputs, place, sigma, draw.key % (1 << 63)), draw)


@lru_cache(maxsize=2)
def _made(get_inputs: Any, place: int, sigma: float, seed: int) -> Array:
    with torch.random.fork_rng(devices=[]), _Draws(sigma):
        torch.default_generator.manual_seed(seed)
        return array_of(get_inputs()[place])
