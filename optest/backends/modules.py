"""A user's `nn.Module` as a kernel. It is built as the reference is, and given its values."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from optest.backends.arrays import NumpyArrays
from optest.backends.contract import KernelError, RuledOut, RunAgain, Skip
from optest.backends.user_kernel import UserKernel
from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.reference.own.modules import ModuleReference, has_dropout, state_of
from optest.ops.reference.own.problems import ProblemReference
from optest.ops.reference.own.records import reference_of


class ModuleKernel(UserKernel):
    def __init__(
        self, kind: type, step: Step, arrays: NumpyArrays, members: MutableMapping[str, Any]
    ) -> None:
        """`members` are the globals of the kernel's file."""
        assert step.user is not None
        reference = reference_of(step.user, step.op)
        if not isinstance(reference, ModuleReference):
            raise KernelError(f"{kind.__name__} is a module, but its reference is a function")
        super().__init__(self._forward, step, arrays)
        self.reference, self.may_refuse = reference, False
        if isinstance(reference, ProblemReference):
            self.may_refuse = not reference.is_stated(step.attrs)
            # Its file may have copies of the problem's constants.
            members.update({n: v for n, v in step.attrs.items() if type(members.get(n)) is int})
        with self._refusing():
            self.module = reference.construct(kind, step.attrs)
        model = reference.module(step.attrs)
        if has_dropout(model):
            self.module.eval()
        self.initial = reference.tensors(step.attrs)
        self.twins = _twins(self.initial, reference.paths, state_of(self.module))
        self.is_loadable = len(self.twins) == len(self.initial) and not self._has_others(model)

    def _has_others(self, model: Any) -> bool:
        """Tensors that the reference lacks may be worked out from the initial parameters."""
        state, known = state_of(self.module), list(_tensors_of(model))
        twins = {id(state[path]) for path in self.twins.values()}
        others = (t for t in _tensors_of(self.module) if id(t) not in twins and t.numel() > 1)
        return any(not any(_same(tensor, each) for each in known) for tensor in others)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (RunAgain, Skip):
            raise
        except Exception as error:
            if not self.may_refuse or self.arrays.is_spoilt():
                raise
            cause = f"{type(error).__name__}: {error}".strip().split("\n")[0]
            raise RuledOut(f"it refuses a size that the problem does not state: {cause}") from None

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        super().bind(inputs, outputs, run)
        self.given = dict(zip(self.step.inputs, self.inputs, strict=True))
        if not (self.is_loadable or all(_same(self.given[n], t) for n, t in self.initial.items())):
            raise RuledOut("it holds its parameters in another form, so they stay as initialised")
        self.module.to(self.inputs[0].device, getattr(torch, self.step.dtype))
        state = state_of(self.module)
        with torch.no_grad():
            for name, path in self.twins.items():
                state[path].copy_(self.given[name])
        self.leaves |= {n: state[path] for n, path in self.twins.items() if n in self.tracked}

    def _forward(self, *inputs: Any, **attrs: Any) -> Any:
        positional, keywords = self.reference.forward_arguments(self.given, self.step.attrs)
        with torch.set_grad_enabled(bool(self.tracked)):
            return self.module(*positional, **keywords)

    def launch(self) -> None:
        with self._refusing():
            super().launch()


def _tensors_of(module: Any) -> Iterator[Any]:
    yield from state_of(module).values()
    for each in module.modules():
        yield from filter(torch.is_tensor, vars(each).values())


def _same(tensor: Any, initial: Any) -> bool:
    return bool(torch.equal(tensor, initial.to(tensor.device, tensor.dtype)))


def _is_reworked(tensor: Any, initial: Any) -> bool:
    """Whether it holds the reference's values, but rearranged or scaled."""
    ours, theirs = (each.detach().cpu().double().flatten() for each in (tensor, initial))
    if _same(tensor, initial) or theirs.numel() < 2 or theirs.std() == 0:
        return False
    is_scaled = torch.allclose(ours * theirs[0], theirs * ours[0], 1e-2, 0) and bool(ours.any())
    return is_scaled or bool(torch.equal(ours.sort().values, theirs.sort().values))


def _twins(
    initial: Mapping[str, Any], paths: Mapping[str, str], state: Mapping[str, Any]
) -> dict[str, str]:
    """For each input, the kernel's tensor of the same name, else value, else shape."""
    found: dict[str, str] = {}
    for is_twin in (
        lambda name, path: path == paths[name],
        lambda name, path: _same(state[path], initial[name]),
        lambda name, path: True,
    ):
        for name, tensor in initial.items():
            free = (p for p in state if p not in found.values() and state[p].shape == tensor.shape)
            fitting = (p for p in free if is_twin(name, p) and not _is_reworked(state[p], tensor))
            if name not in found and (path := next(fitting, None)):
                found[name] = path
    return found
