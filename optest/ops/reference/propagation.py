"""Carries errors through a graph: from a step's inputs to its outputs, and on to the next step.

An elementwise step is run at the ends of its inputs' errors, which also finds each kink within
reach. A step that mixes elements is run with those errors as noise, since sums of worst cases
would outgrow the values after two layers.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw
from optest.model.programs import Step, Tensor
from optest.ops.core.bounds import Precision, precision_of
from optest.ops.core.record import DomainError, Op
from optest.ops.reference.estimates import Estimate, Inherited, distance, is_zero

FEW_TRIALS = 8
TRIALS = 64
"""With these, real rounding errors outdo the limit in fewer than one of 10¹⁸ elements."""
_OVERSHOOT = 1 + 2.0**-20
"""So that a probe passes a kink that the error just reaches."""
_JUMP = 32
"""A limit this far above the typical change comes from a step in the function."""

Rerun = Callable[[Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True, slots=True)
class Doubt:
    """The error of a tensor that later steps read."""

    limit: Array
    noise: Array
    """Its typical size. The same object as `limit`, until a step has mixed elements."""


class Probe:
    """Runs one step again, on inputs that are moved by their doubts."""

    def __init__(
        self,
        rerun: Rerun,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        doubts: Mapping[int, Doubt],
    ) -> None:
        self.rerun = rerun
        self.inputs = inputs
        self.outputs = outputs
        self.doubts = doubts

    def _changes(self, moved: Mapping[int, Array]) -> list[Array]:
        try:
            results = self.rerun([moved.get(i, x) for i, x in enumerate(self.inputs)])
        except DomainError:  # an index in doubt was moved out of range
            inside = {
                i: np.clip(x, self.inputs[i].min(), self.inputs[i].max()) for i, x in moved.items()
            }
            results = self.rerun([inside.get(i, x) for i, x in enumerate(self.inputs)])
        pairs = zip(results, self.outputs, strict=True)
        return [distance(new if new.shape == old.shape else old, old) for new, old in pairs]

    def _moved(self, index: int, by: Any) -> Array:
        value = self.inputs[index]
        if value.dtype.kind == "b":
            return np.asarray(value ^ (by > 0))
        if value.dtype.kind == "f":
            return np.asarray(value + _OVERSHOOT * by)
        return np.asarray(
            value + np.rint(np.clip(by, -(2.0**62), 2.0**62)).astype(np.int64).astype(value.dtype)
        )

    def _largest(self, probes: Iterator[Mapping[int, Array]]) -> list[Any]:
        largest: list[Any] = [0.0] * len(self.outputs)
        for moved in probes:
            largest = list(map(np.maximum, largest, self._changes(moved)))
        return largest

    def _corners(self, sizes: Mapping[int, Array]) -> Iterator[Mapping[int, Array]]:
        ends = [[self._moved(i, sign * size) for sign in (-1, 1)] for i, size in sizes.items()]
        return (dict(zip(sizes, corner, strict=True)) for corner in itertools.product(*ends))

    def _stand_ins(self, *, poles: bool) -> Iterator[Mapping[int, Array]]:
        """Values that no shift reaches: a pole at 0, and NaN where anything is possible."""
        for index, doubt in self.doubts.items():
            value, lost = self.inputs[index], np.isinf(doubt.limit)
            if value.dtype.kind == "f":
                if (at := lost | (np.abs(value) < doubt.limit) if poles else lost).any():
                    yield {index: np.where(at, 0.0, value)}
                if lost.any():
                    yield {index: np.where(lost, np.nan, value)}

    def one_by_one(self) -> list[tuple[Any, Any]]:
        """For each output of an elementwise step, the limit of its change and the typical one."""
        corners = self._corners({i: doubt.limit for i, doubt in self.doubts.items()})
        limits = self._largest(itertools.chain(corners, self._stand_ins(poles=True)))
        if all(doubt.noise is doubt.limit for doubt in self.doubts.values()):
            return [(limit, limit) for limit in limits]
        typical = self._largest(self._corners({i: d.noise for i, d in self.doubts.items()}))
        pairs = zip(limits, typical, strict=True)
        return [(limit, np.where(limit > _JUMP * usual, limit, usual)) for limit, usual in pairs]

    def together(self, trials: int) -> list[Inherited]:
        """For each output of a step that mixes elements. More trials only ever raise its limit."""
        # An index flips at the limit of the error, however seldom that is reached.
        picks = any(output.dtype.kind != "f" for output in self.outputs)
        sizes = {i: doubt.limit if picks else doubt.noise for i, doubt in self.doubts.items()}
        leans: list[Any] = [0.0] * len(self.outputs)
        for index, size in sizes.items():
            towards_zero = np.where(self.inputs[index] < 0, size, -size)
            probes = ({index: self._moved(index, by)} for by in (size, towards_zero))
            leans = list(map(np.add, leans, self._largest(probes)))
        most = self._largest(self._stand_ins(poles=False))
        least: list[Any] = [np.inf] * len(most)
        squares: list[Any] = [0.0] * len(most)
        for trial in range(trials):
            moved = {
                i: self._moved(i, _signed(size, trial + TRIALS * i)) for i, size in sizes.items()
            }
            changes = self._changes(moved)
            most, least = (
                list(map(np.maximum, most, changes)),
                list(map(np.minimum, least, changes)),
            )
            squares = [total + each * each for total, each in zip(squares, changes, strict=True)]
        return [
            # Where one input's error decides the change, every trial gives the same, and the
            # others can at most lean against it. Where many do, it is four times the largest.
            Inherited(np.fmax(4 * top - 3 * bottom, 2 * top + lean), lean, total / trials)
            for top, bottom, lean, total in zip(most, least, leans, squares, strict=True)
        ]


def carried(
    op: Op, step: Step, inputs: Sequence[Array], doubts: Mapping[int, Doubt]
) -> tuple[Array, Array]:
    """For a step that only moves elements, the limit of its output's error and the typical one."""

    def moved(sizes: Mapping[int, Array]) -> Array:
        assert op.carry is not None
        errors = [np.broadcast_to(sizes.get(i, 0.0), x.shape) for i, x in enumerate(inputs)]
        return op.carry(errors, inputs, **step.attrs)

    limit = moved({i: doubt.limit for i, doubt in doubts.items()})
    if all(doubt.noise is doubt.limit for doubt in doubts.values()):
        return limit, limit
    return limit, moved({i: doubt.noise for i, doubt in doubts.items()})


def _signed(size: Array, seed: int) -> Array:
    bits = np.unpackbits(Draw(seed, 0, size.size // 64 + 1).bits().view(np.uint8), count=size.size)
    return np.asarray(size * (bits.reshape(size.shape) * 2.0 - 1))


def handed_on(
    op: Op, tensor: Tensor, estimate: Estimate, typical: Any, precision: Precision | None
) -> Doubt | None:
    """The doubt of an output that a later step reads. `typical` is the usual size of its slack."""
    value = estimate.value
    if tensor.internal and _only_picks(op) and is_zero(estimate.slack):
        return None
    limit = np.broadcast_to(estimate.bound(), value.shape)
    noise = limit if typical is estimate.slack else np.asarray(estimate.own_bound() + typical)
    apart = 0.0 if estimate.other is None else distance(estimate.other, value)

    def rounding(error: Array) -> Array:
        error = error + apart
        if precision is None or not DTYPES[tensor.dtype].is_float:
            return np.asarray(error)
        # An exact zero has nothing to lose by underflow, and must stay on its side of a kink.
        tiny = precision_of(DTYPES[tensor.dtype], "storage").tiny
        error = np.where(
            (value == 0) & (error <= 4 * (precision.tiny if tensor.internal else tiny)), 0, error
        )
        if tensor.internal:
            inside = _kept_inside(op, value, error, precision)
            if not tensor.whole:
                return inside
            is_held = (np.abs(value) + error) * precision.unit <= 1
            return np.where(is_held, np.floor(error * _OVERSHOOT), inside)
        if tensor.dtype == "float64":  # in which the reference has rounded it too
            error = _kept_inside(op, value, error, precision)
        return _stored(tensor, value, error)

    limit, is_same = rounding(limit), noise is limit
    if not limit.any():
        return None
    return Doubt(limit, limit if is_same else np.minimum(rounding(noise), limit))


def _only_picks(op: Op) -> bool:
    return bool(op.inputs) and op.error is None and not op.arithmetic


def _kept_inside(op: Op, value: Array, error: Array, precision: Precision) -> Array:
    """A kernel may form it in another order, so it is charged even where this order is exact."""
    if _only_picks(op):
        return error
    size = np.abs(value)
    if op.inputs:
        is_exact = (error == 0) & (size * precision.unit <= 1) & (value == np.rint(value))
    else:
        is_exact = (np.frexp(value)[0] / precision.unit % 1 == 0) & (
            size * precision.unit > precision.tiny
        )
    lost = (precision.unit + precision.work) * (size + error) + precision.tiny
    return np.asarray(
        error + np.where(is_exact | ~np.isfinite(value) | (size + error == 0), 0, lost)
    )


def _stored(tensor: Tensor, value: Array, error: Array) -> Array:
    """It may be rounded to its dtype, as by a backend that runs one kernel for each step."""
    dtype, size = DTYPES[tensor.dtype], np.abs(value)
    ends = [distance(rounded(value + sign * error, dtype), value) for sign in (-1, 1)]
    flush = np.where(size < dtype.working.smallest_normal, size, 0)
    error = np.maximum(np.maximum(*ends), np.maximum(error, flush))
    # Noise must be larger than the real errors, and those are the distances to the ends.
    return np.where(
        (error > 0) & (size < dtype.highest), np.maximum(error, spacing(size, dtype) / 2), error
    )
