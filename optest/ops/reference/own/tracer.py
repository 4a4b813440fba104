"""Traces the user's reference at a step's shapes, or says what keeps it from being traced."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from optest.data.dtypes import Array
from optest.model.programs import Shape, Step, UserOp
from optest.ops.core.recipes import Recipes, pointwise
from optest.ops.reference.own.functions import Reference
from optest.ops.reference.own.outputs import MiscountError
from optest.ops.reference.sketching import NotRun
from optest.ops.reference.tracing import traces
from optest.ops.reference.tracing.hard_data import data_for, writes_twice
from optest.ops.reference.tracing.tape import Untraceable
from optest.ops.reference.tracing.traces import Recording, Trace
from optest.ops.registry import record_of
from optest.syntax.problems import InputError, Problem, error_in_code

_STEP_COST = 8192
"""What a step takes whatever its size, in elements."""


@contextmanager
def blamed_on(reference: Reference) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MiscountError as error:
        fix = "name them all under `outputs`"
        raise InputError(Problem(reference.file, reference.line, str(error), fix)) from None
    except (Exception, SystemExit) as error:
        (problem,) = error_in_code(reference.file, error).problems
        is_torch_code = "numpy.ndarray" in problem.cause and reference.library == "numpy"
        fix = "if it is PyTorch code, say `arrays: torch`, or --arrays torch" * is_torch_code
        raise InputError(replace(problem, line=problem.line or reference.line, fix=fix)) from None


@dataclass(frozen=True)
class _Call:
    """Equal for the steps that have the same trace."""

    reference: Reference
    key: str
    step: Step = field(compare=False)


def _call(reference: Reference, step: Step, *rest: Any) -> _Call:
    inputs = [(name, tensor.shape, tensor.dtype) for name, tensor in step.inputs.items()]
    return _Call(reference, repr((inputs, step.attrs, step.dtype, rest)), step)


@lru_cache(maxsize=128)
def _recorded(call: _Call, for_gradient: bool) -> Recording | str:
    return traces.record(call.reference, call.step, for_gradient=for_gradient)


@lru_cache(maxsize=128)
def _traced(call: _Call) -> Trace | str:
    reference, step, user = call.reference, call.step, call.step.user
    assert user is not None
    forward = step
    if user.forward is not None:
        own = {each.name for each in reference.signature.inputs}
        inputs = {name: tensor for name, tensor in step.inputs.items() if name in own}
        forward = replace(step, op=step.op.removesuffix("_grad"), inputs=inputs, user=user.forward)
    recording = _recorded(_call(reference, forward), user.forward is not None)
    if isinstance(recording, str):
        return recording
    try:
        with blamed_on(reference):
            results = recording.results.in_order(user.forward or user, forward.op)
        if user.forward is None:
            return recording.forward(step, results)
        return recording.gradient(step, results)
    except Untraceable as error:
        return str(error)


@lru_cache(maxsize=16)
def _data(call: _Call) -> Mapping[str, Recipes]:
    step = call.step
    assert step.user is not None
    trace = "" if step.user.untraced else _traced(call)
    drawn = (
        dict.fromkeys(step.inputs, pointwise()) if isinstance(trace, str) else data_for(trace, step)
    )
    return call.reference.data(step, drawn)


@dataclass(frozen=True)
class OwnTracer:
    reference: Reference

    def fitted(self, step: Step, operands: Callable[[Step], Sequence[Array]] | None) -> UserOp:
        user = step.user
        assert user is not None
        if user.forward is None:
            recording = _recorded(_call(self.reference, step), False)
            if isinstance(recording, str):
                return self._untraced(
                    replace(step, user=replace(user, untraced=recording)), operands
                )
            user = recording.results.named(step)
        trace = _traced(_call(self.reference, replace(step, user=user), user))
        if isinstance(trace, str) and user.forward and self.reference.library == "numpy":
            cause = f"`backward` needs {step.op} in {user.file}, since {trace} cannot be traced"
            raise ValueError(cause)
        return replace(user, untraced=trace) if isinstance(trace, str) else user

    def _untraced(self, step: Step, operands: Callable[[Step], Sequence[Array]] | None) -> UserOp:
        assert step.user is not None
        if self.reference.library == "numpy" or operands is None:
            return step.user
        from optest.ops.reference.own import eager

        try:
            arrays = dict(zip(step.inputs, operands(step), strict=True))
        except NotRun:
            return step.user
        dtypes = {name: tensor.dtype for name, tensor in step.inputs.items()}
        with blamed_on(self.reference):
            return eager.in_own_dtypes(self.reference.bound(step.attrs), arrays, dtypes).named(step)

    def _trace(self, step: Step) -> Trace:
        trace = _traced(_call(self.reference, step, step.user))
        if isinstance(trace, str):
            cause = f"{step.op} could be traced once, and then not: {trace}"
            raise InputError(Problem(self.reference.file, self.reference.line, cause))
        return trace

    def shapes(self, step: Step) -> Sequence[Shape]:
        return [tensor.shape for tensor in self._trace(step).outputs]

    def steps(self, step: Step, keys: Iterator[int]) -> Sequence[Step]:
        return self._trace(step).in_place_of(step, keys)

    def is_worth_drawing(self, step: Step, data: str) -> bool:
        if step.user is None or step.user.untraced:
            return True
        trace = self._trace(step)
        inner = (record_of(each).is_worth_drawing(each, data) for each in trace.steps)
        return all(inner) and not writes_twice(trace)

    def cost(self, step: Step) -> int:
        made = (tensor for each in self._trace(step).steps for tensor in each.outputs.values())
        return sum(_STEP_COST + tensor.size for tensor in made)

    def data(self, step: Step) -> Mapping[str, Recipes]:
        return _data(_call(self.reference, step, step.user))
