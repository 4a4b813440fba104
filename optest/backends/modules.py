"""An `nn.Module` of the user's as a kernel. It is built as the reference is, and given its values."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from optest.backends.contract import KernelError, RuledOut
from optest.model.programs import Step
from optest.ops.reference.own.modules import ModuleReference, has_dropout, state_of
from optest.ops.reference.own.problems import ProblemReference
from optest.ops.reference.own.records import reference_of


class ModuleFunction:
    def __init__(self, kind: type, step: Step, members: MutableMapping[str, Any]) -> None:
        """`members` are the globals of the kernel's file."""
        assert step.user is not None
        reference = reference_of(step.user, step.op)
        if not isinstance(reference, ModuleReference):
            raise KernelError(f"{kind.__name__} is a module, but its reference is a function")
        self.step, self.reference, self.__globals__ = step, reference, members
        self.may_refuse = isinstance(reference, ProblemReference) and not reference.is_stated(
            step.attrs
        )
        if isinstance(reference, ProblemReference):  # the file may have copies of the constants
            members.update({n: v for n, v in step.attrs.items() if type(members.get(n)) is int})
        with self._refusing():
            self.module = reference.construct(kind, step.attrs)
        if has_dropout(reference.module(step.attrs)):
            self.module.eval()
        self.initial = reference.tensors(step.attrs)
        self.twins = _twins(self.initial, reference.paths, state_of(self.module))
        matched = {
            id(tensor)
            for name, tensor in state_of(self.module).items()
            if name in self.twins.values()
        }
        others = [tensor for tensor in _tensors_of(self.module) if id(tensor) not in matched]
        self.is_loadable = len(self.twins) == len(self.initial) and not (
            others and self._lacks(others)
        )

    def _lacks(self, others: Sequence[Any]) -> bool:
        """Whether the reference has no such tensors, so that they may be worked out from others."""
        own = list(_tensors_of(self.reference.module(self.step.attrs)))
        return any(t.numel() > 1 and not any(_same(t, each) for each in own) for t in others)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.may_refuse:
                raise
            cause = f"{type(error).__name__}: {error}".strip().split("\n")[0]
            raise RuledOut(f"it refuses a size that the problem does not state: {cause}") from None

    def load(self, inputs: Sequence[Any], tracked: Sequence[str]) -> list[Any]:
        """Gives the inputs, with the module's own parameters where a gradient is wanted."""
        given = dict(zip(self.step.inputs, inputs, strict=True))
        for name, initial in self.initial.items():
            if not (self.is_loadable or _same(given[name].cpu(), initial)):
                raise RuledOut(
                    "it holds the parameters in another form, so they stay as initialised"
                )
        self.module.to(inputs[0].device, getattr(torch, self.step.dtype))
        state = state_of(self.module)
        with torch.no_grad():
            for name, path in self.twins.items():
                state[path].copy_(given[name])
        self.is_tracked = bool(tracked)
        own = {name: state[path] for name, path in self.twins.items() if name in tracked}
        return list((given | own).values())

    def __call__(self, *inputs: Any, **attrs: Any) -> Any:
        given = dict(zip(self.step.order or self.step.inputs, inputs, strict=False)) | attrs
        tensors = {name: given[name] for name in self.step.inputs}
        positional, keywords = self.reference.forward_arguments(tensors, attrs)
        with self._refusing(), torch.set_grad_enabled(self.is_tracked):
            return self.module(*positional, **keywords)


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
