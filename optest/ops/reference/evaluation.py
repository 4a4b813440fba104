"""Runs a program's references on one block, and works out what error to allow."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded
from optest.data.streams import Draw
from optest.model.programs import Program, Shape, Step, Tensor
from optest.ops.core.bounds import Either, Precision, Terms, precision_of
from optest.ops.core.conventions import Choices
from optest.ops.core.record import Op, as_tuple
from optest.ops.core.scatter import Scatter, Scattering, halved
from optest.ops.registry import op_of

_RANDOM_PROBES = 12
_RANDOM_MARGIN = 4
"""With this margin, real rounding errors outdo all the random probes less than once in 10⁹."""
_OVERSHOOT = 1 + 2.0**-20
"""So that a probe passes a kink that the error just reaches."""


@dataclass(slots=True)
class Estimate:
    """An output in the wide type, not yet rounded."""

    value: Array
    error: Any = 0.0
    """The last step's own: an array, a number, `Terms`, or a function that gives one on demand."""
    slack: Any = 0.0
    """What errors in that step's inputs add. Infinite where any value at all is possible."""
    flushed: Array | None = None
    """The value with subnormal inputs read as zero, where there are any."""
    accepts: Callable[[tuple[Array | None, ...]], Mapping[str, Array]] | None = None
    """The op's own check of a kernel's outputs, where several answers are right."""
    other: Array | None = None
    """A second right value, such as the one across a step that is within working error."""
    scattering: Callable[[], Scatter | None] | None = None
    """Set where the last step has narrow roundings, and the data make them independent."""
    _bound: Any = None

    def alternatives(self) -> list[Array]:
        found = (self.flushed, self.settled().other)
        return [values.reshape(-1) for values in found if values is not None]

    def settled(self) -> "Estimate":
        """With the error worked out, and so with no hold on the block's inputs."""
        if callable(self.error):
            self.error, self.other = self.error()
        return self

    def scatter(self) -> Scatter | None:
        """Of the last step's own error."""
        with np.errstate(all="ignore"):
            error = self.settled().error
            if isinstance(error, Terms):
                return error.scatter()
            return self.scattering() if self.scattering else None

    @property
    def may_scatter(self) -> bool:
        """Runs no error model."""
        return bool(self.scattering or (isinstance(self.error, Terms) and self.error.cancelling))

    def bound(self) -> Any:
        if self._bound is None:
            error = self.settled().error
            error = error.bound() if isinstance(error, Terms) else error
            if isinstance(error, np.ndarray | np.generic):
                error = error.reshape(self.value.shape) if error.size == self.value.size else error
                # A model's inf or NaN comes from non-finite data, and must not excuse anything.
                if not math.isfinite(error.max(initial=0)):
                    error = np.where(np.isfinite(error), error, 0)
            elif not math.isfinite(error):
                error = 0.0
            self._bound = error if _is_zero(self.slack) else error + self.slack
        return self._bound


def _is_zero(error: Any) -> bool:
    return isinstance(error, float) and error == 0


def mask_of(step: Step) -> Tensor:
    return step.outputs["mask"]


def _operands(op: Op, step: Step) -> list[Tensor]:
    return [*step.inputs.values(), mask_of(step)] if op.random else list(step.inputs.values())


def _in_wide_type(value: Array, dtype: DType) -> Array:
    if dtype.is_float:
        return value.astype(np.float64, copy=False)
    return rounded(np.rint(value) if value.dtype.kind == "f" else value, dtype)


def _run(op: Op, step: Step, inputs: Sequence[Array], follow: Choices) -> list[Array]:
    computed = zip(op.compute(inputs, step.attrs, follow), step.outputs.values(), strict=True)
    return [_in_wide_type(value, DTYPES[tensor.dtype]) for value, tensor in computed]


def run_steps(steps: Sequence[Step], values: dict[int, Array], follow: Choices) -> None:
    """Add each step's outputs to `values`. A random step whose mask is not there keeps all."""
    with np.errstate(all="ignore"):
        for step in steps:
            op = op_of(step)
            if op.random:
                first = values[next(iter(step.inputs.values())).key]
                values.setdefault(mask_of(step).key, np.ones(first.shape))
            outputs = _run(op, step, [values[t.key] for t in _operands(op, step)], follow)
            for tensor, output in zip(step.outputs.values(), outputs, strict=True):
                values.setdefault(tensor.key, output)


def evaluate(
    program: Program,
    inputs: Mapping[int, Array],
    follow: Choices,
    precision: str | None,
    *,
    independent: bool = False,
) -> list[Estimate]:
    """The program's outputs from wide inputs, by tensor key. No `precision` means no error model.

    A random step's mask is an input too: 0 or 1, or ¼ or ¾ where it is only a guess.
    `independent` says that the data make a kernel's roundings so.
    """
    values = dict(inputs)
    doubts: dict[int, Array] = {}
    estimates: dict[int, Estimate] = {}
    steps = program.steps
    consumed = {tensor.key for step in steps for tensor in step.inputs.values()}
    with np.errstate(all="ignore"):
        for step in steps:
            op = op_of(step)
            if op.random and (guessed := values[mask_of(step).key] % 1 != 0).any():
                doubts[mask_of(step).key] = guessed * 0.5
            is_judged = independent and any(t in program.outputs for t in step.outputs.values())
            model = _precision_for(op, step, precision, is_judged)
            results = _estimate(op, step, values, doubts, follow, model)
            for tensor, estimate in zip(step.outputs.values(), results, strict=True):
                estimates[tensor.key] = estimate
                if tensor.key in consumed and tensor.key not in values:
                    values[tensor.key] = estimate.value
                    doubt = _handed_on(estimate, DTYPES[tensor.dtype], precision is not None)
                    if doubt.any():
                        doubts[tensor.key] = doubt
    wanted = [estimates[tensor.key] for tensor in program.outputs]
    if precision is not None and (flushed := _flushed(program, inputs)):
        run_steps(steps, flushed, follow)
        for tensor, estimate in zip(program.outputs, wanted, strict=True):
            estimate.flushed = flushed[tensor.key]
    return wanted


@dataclass
class _ErrorModel:
    """Runs only when asked: a block in which every element is exactly right needs no bound."""

    op: Op
    step: Step
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    precision: Precision
    _errors: dict[Precision, tuple[Any, ...]] = field(default_factory=dict)

    def _stated(self, index: int, precision: Precision) -> Any:
        assert self.op.error is not None
        if precision not in self._errors:
            given = self.outputs[0] if len(self.outputs) == 1 else tuple(self.outputs)
            found = self.op.error(precision, given, *self.inputs, **self.step.attrs)
            self._errors[precision] = as_tuple(found)
        return self._errors[precision][index]

    def error_of(self, index: int, precision: Precision | None = None) -> tuple[Any, Array | None]:
        """With the output's second right value, if it has one."""
        with np.errstate(all="ignore"):
            error = self._stated(index, precision or self.precision)
            other, wide = None, self.outputs[index].dtype
            if isinstance(error, Scattering):
                error = error.error
            if isinstance(error, Either):
                error, other = error.error, np.asarray(error.other).astype(wide, copy=False)
            floor = 4 * self.precision.tiny if wide.kind == "f" else 0.0
            return error.plus(floor) if isinstance(error, Terms) else error + floor, other

    def scatter_of(self, index: int) -> Scatter | None:
        """For an error that is not stated as `Terms`."""
        precision = self.precision
        if isinstance(stated := self._stated(index, precision), Scattering):
            scatter = stated.scatter()
            return replace(scatter, steady=scatter.steady + 4 * precision.tiny)
        # Nothing says that the bound of the user's own op leaves room for this reading of it.
        if self.step.user is not None or not precision.narrow:
            return None
        without = replace(precision, unit=precision.work, independent=False)
        return halved(self.error_of(index)[0], self.error_of(index, without)[0])


def _precision_for(op: Op, step: Step, declared: str | None, independent: bool) -> Precision | None:
    """None where the step needs no error model."""
    tensors = (*_operands(op, step), *step.outputs.values())
    dtypes = (DTYPES[name] for name in (step.dtype, *(tensor.dtype for tensor in tensors)))
    floats = [dtype for dtype in dtypes if dtype.is_float]
    if declared is None or op.error is None or not floats:
        return None
    # A narrow input does not make a narrow kernel.
    stored_in = next((dtype for dtype in floats if dtype.itemsize > 1), None)
    return precision_of(floats[0], declared, stored_in, independent)


def _estimate(
    op: Op,
    step: Step,
    values: Mapping[int, Array],
    doubts: Mapping[int, Array],
    follow: Choices,
    precision: Precision | None,
) -> list[Estimate]:
    operands = _operands(op, step)
    inputs = [values[tensor.key] for tensor in operands]
    outputs = _run(op, step, inputs, follow)
    estimates = [Estimate(output) for output in outputs]
    if check := op.accepts:
        estimates[-1].accepts = lambda actual: check(
            actual, tuple(outputs), tuple(e.slack for e in estimates), *inputs, **step.attrs
        )
    if precision is not None:
        model = _ErrorModel(op, step, inputs, outputs, precision)
        for index, estimate in enumerate(estimates):
            estimate.error = partial(model.error_of, index)
            if precision.independent:
                estimate.scattering = partial(model.scatter_of, index)
    unsure = {i: doubts[tensor.key] for i, tensor in enumerate(operands) if tensor.key in doubts}
    if unsure:
        for probe, margin in _probes(inputs, unsure, op.geometry.elementwise):
            moved = _run(op, step, probe, Choices(follow.chosen))
            for estimate, value in zip(estimates, moved, strict=True):
                change = margin * distance(value, estimate.value)
                estimate.slack = np.maximum(estimate.slack, change)
    return estimates


def _probes(
    inputs: Sequence[Array], doubts: Mapping[int, Array], elementwise: bool
) -> Iterator[tuple[list[Array], int]]:
    """The inputs, moved to the ends of their error, each with a margin for the change it causes."""

    def moved(signs: Sequence[Any]) -> list[Array]:
        probe = list(inputs)
        for (index, doubt), sign in zip(doubts.items(), signs, strict=True):
            probe[index] = np.asarray(inputs[index] + sign * _OVERSHOOT * doubt)
        return probe

    def random_signs(seed: int, shape: Shape) -> Array:
        return Draw(seed, 0, int(np.prod(shape))).pick((-1.0, 1.0)).reshape(shape)

    for corner in itertools.product((-1, 1), repeat=len(doubts)):
        yield moved(corner), 1
    # Where an input could be anything at all, it could also be these, which no shift reaches.
    for stand_in in (0.0, np.nan) if any(np.isinf(d).any() for d in doubts.values()) else ():
        yield (
            [
                np.where(np.isinf(doubts[i]), stand_in, x) if i in doubts else x
                for i, x in enumerate(inputs)
            ],
            1,
        )
    for trial in range(0 if elementwise else _RANDOM_PROBES):
        signs = [random_signs(trial + 100 * i, inputs[i].shape) for i in doubts]
        yield moved(signs), _RANDOM_MARGIN


def distance(a: Array, b: Array) -> Array:
    """Zero where both are NaN or the same infinity, and infinite where only one is a number."""
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    gap = np.abs(a - b)
    if np.isfinite(gap).all():
        return np.asarray(gap)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.where(np.isnan(gap), np.inf, gap))


def _handed_on(estimate: Estimate, dtype: DType, may_round: bool) -> Array:
    """The error of a value that a later step reads, perhaps after rounding it to its dtype."""
    value = estimate.value
    error = np.broadcast_to(estimate.bound(), value.shape)
    if estimate.other is not None:
        error = error + distance(estimate.other, value)
    if not (may_round and dtype.is_float):
        return error
    # An exact zero has nothing to lose by underflow, and must stay on its side of a kink.
    error = np.where((value == 0) & (error <= 4 * precision_of(dtype, "storage").tiny), 0, error)
    ends = [distance(rounded(value + sign * error, dtype), value) for sign in (-1, 1)]
    flush = np.where(np.abs(value) < dtype.working.smallest_normal, np.abs(value), 0)
    return np.asarray(np.maximum(np.maximum(*ends), np.maximum(error, flush)))


def _flushed(program: Program, inputs: Mapping[int, Array]) -> dict[int, Array] | None:
    changed = {}
    for tensor in program.inputs:
        dtype = DTYPES[tensor.dtype]
        smallest = dtype.working.smallest_normal
        if dtype.is_float and dtype.smallest_subnormal < smallest:
            values = inputs[tensor.key]
            sizes = np.abs(values)
            if not sizes.min(initial=1) >= smallest and values[sizes < smallest].any():
                changed[tensor.key] = np.where(sizes < smallest, values * 0, values)
    return {**inputs, **changed} if changed else None
