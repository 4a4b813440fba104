"""The means with which an op says how far off a sound kernel may be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from optest.data.dtypes import Array, DType
from optest.model.programs import Shape

REFERENCE_PRECISION = "reference"
"""For outputs that a reference gave, perhaps on another machine."""
_DRIFT_SAMPLES = 16
_TF32_UNIT = 2.0**-10  # tensor cores may truncate


@dataclass(frozen=True)
class Terms:
    """The error of a sum, in a form that lets partial sums be joined."""

    precision: "Precision"
    count: Any
    magnitude: Array
    """The sum of the terms' magnitudes."""
    total: Array
    drift: Array
    """The largest magnitude that the running total reaches."""
    fractional: Array
    """Whether any term is not a whole number."""
    inherited: Array
    """The error that the terms bring with them."""

    def plus(self, error: Any) -> "Terms":
        return replace(self, inherited=self.inherited + error)

    def then(self, later: "Terms") -> "Terms":
        return Terms(
            self.precision,
            self.count + later.count,
            self.magnitude + later.magnitude,
            self.total + later.total,
            np.maximum(self.drift, np.abs(self.total) + later.drift),
            self.fractional | later.fractional,
            self.inherited + later.inherited,
        )

    def bound(self) -> Array:
        """Holds for any order of summation in a working-precision accumulator.

        The worst case is (n − 1)·u·Σ|t|. Rounding errors only add up like that while the running
        total stays large, so where terms cancel, the bound is 2√n·u·Σ|t| + n·u·max|total|.
        Whole numbers that stay within the accumulator's digits add exactly in every order.
        """
        additions = np.maximum(self.count - 1, 0)
        # Scaled first, or the bound would overflow near the top of float64.
        each, drift = self.precision.work * self.magnitude, self.precision.work * self.drift
        rounding = np.minimum(additions * each, 2 * np.sqrt(additions) * each + additions * drift)
        underflow = additions * self.precision.dtype.working.smallest_normal
        exact = ~self.fractional & (
            self.magnitude * self.precision.dtype.working.unit_roundoff <= 1
        )
        error: Array = self.inherited + np.where(exact, 0, rounding + underflow)
        return error


@dataclass(frozen=True)
class Either:
    """The error of an output with two right values and none between them, as at a step."""

    error: Any
    other: Array
    """The second value, or the output itself where there is none."""


@dataclass(frozen=True)
class Precision:
    dtype: DType
    work: float
    """The unit roundoff of accumulators and of library functions."""
    unit: float
    """The unit roundoff of other intermediates: `work`, or the dtype's under `storage`."""
    operand: float
    """The relative error of each factor of a matrix product; 0 except under `tf32`."""
    tiny: float
    """What one intermediate can lose by underflow."""

    def sum(self, terms: Array, axes: Sequence[int], *, roundings: int = 0) -> Terms:
        """The error of summing over axes, which stay as size 1.

        `roundings` counts the rounded operations behind each term.
        """
        over = tuple(axes)
        magnitudes = np.abs(terms)
        magnitude = magnitudes.sum(over, keepdims=True)
        fractional = np.asarray((terms != np.rint(terms)).any(over, keepdims=True))
        count = terms.size // max(magnitude.size, 1)
        inherited = np.zeros_like(magnitude)
        if roundings:
            inexact = fractional | (magnitudes.max(initial=0) * self.unit > 1)
            inherited = inexact * (roundings * self.unit * magnitude + count * self.tiny)
        total, drift = _total_and_drift(terms, over)
        return Terms(self, count, magnitude, total, drift, fractional, inherited)

    def sum_to(self, terms: Array, shape: Shape, *, roundings: int = 0) -> Terms:
        """The error of summing a broadcast gradient back to its input's shape."""
        return self.sum(terms, broadcast_axes(terms.shape, shape), roundings=roundings)

    def contraction(
        self, product: Callable[[Array, Array], Array], a: Array, b: Array, out: Array, count: int
    ) -> Terms:
        """The error of a bilinear map, such as a matrix product, with `count` terms per element."""
        magnitude = product(np.abs(a), np.abs(b))
        a_parts, b_parts = a != np.rint(a), b != np.rint(b)
        if min(a_parts.mean() if a.size else 0, b_parts.mean() if b.size else 0) > 0.95:
            fractional = np.ones(magnitude.shape, bool)
        else:
            reached = product(a_parts * 1.0, np.ones_like(b)) + product(
                np.ones_like(a), b_parts * 1.0
            )
            fractional = np.asarray(reached > 0)
        a_top, b_top = np.abs(a).max(initial=0), np.abs(b).max(initial=0)
        too_long = a_top * b_top * self.unit > 1 or max(a_top, b_top) * self.operand > 2
        each = (self.unit + 2 * self.operand) * magnitude + count * self.tiny
        inherited = (fractional | too_long) * each
        return Terms(self, count, magnitude, out, np.abs(out), fractional, inherited)


@cache
def precision_of(dtype: DType, declared: str) -> Precision:
    working = dtype.working
    # In float64 the reference rounds as much as the kernel does.
    work = working.unit_roundoff * (2 if working.name == "float64" else 1)
    if declared == REFERENCE_PRECISION:
        work = 2.0**-52
    unit, tiny = work, working.smallest_normal
    if declared == "storage" and dtype.is_float:
        unit, tiny = max(work, dtype.unit_roundoff), max(tiny, dtype.smallest_subnormal / 2)
    operand = _TF32_UNIT if declared == "tf32" and dtype.name == "float32" else 0.0
    return Precision(dtype, work, unit, operand, tiny)


def _total_and_drift(terms: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    outer = next((axis for axis in sorted(axes) if terms.shape[axis] > 1), None)
    if outer is None:
        total = terms.sum(axes, keepdims=True)
        return total, np.abs(total)
    inner = tuple(axis for axis in axes if axis != outer)
    parts = terms.sum(inner, keepdims=True) if inner else terms
    if (length := parts.shape[outer]) > _DRIFT_SAMPLES:
        parts = np.add.reduceat(parts, np.arange(0, length, -(-length // _DRIFT_SAMPLES)), outer)
    running = parts.cumsum(outer)
    return running.take([-1], outer), np.abs(running).max(outer, keepdims=True)


def broadcast_axes(full: Shape, shape: Shape) -> tuple[int, ...]:
    """The axes of `full` along which `shape` was broadcast."""
    padded = (1,) * (len(full) - len(shape)) + shape
    return tuple(axis for axis, size in enumerate(padded) if size == 1)


def sum_to(values: Array, shape: Shape) -> Array:
    """Sum a broadcast gradient back to its input's shape."""
    return np.asarray(values.sum(broadcast_axes(values.shape, shape))).reshape(shape)


def relative(roundings: float, *, library: float = 0) -> Callable[..., Array]:
    """The error model of an op that never cancels: so many roundings of the result.

    `library` is the error of a library function, in unit roundoffs of the working type.
    """

    def error(precision: Precision, y: Array, *inputs: Array, **attrs: Any) -> Array:
        return (roundings * precision.unit + library * precision.work) * np.abs(y)

    return error
