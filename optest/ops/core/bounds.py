"""The means with which an op says how far off a sound kernel may be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.frozen import frozen
from optest.model.programs import Shape
from optest.ops.core.scatter import Scatter, rounding_variance

REFERENCE_PRECISION = "reference"
"""For outputs that a reference gave, perhaps on another machine."""
_DRIFT_SAMPLES = 16
_OPERAND_UNITS = {"tf32": 2.0**-10, "tf32x3": 2.0**-19}
"""Tensor cores may truncate. Three products leave out that of the two remainders, and cut each."""
_TF32_WHOLE = 2048
"""Whole numbers up to this fit in TF32."""
_FP8_ACCUMULATOR = 2.0**-13
"""Hopper adds float8 products with 13 fraction bits, and truncates."""
_FP8_DEPTH = 32
"""The products that one of its instructions adds."""
_TANH_APPROX = 2.0**-10.98
"""The relative error of PTX's `tanh.approx`."""
_PARTIAL_SUMS = 3
"""So many roundings of a result's size stand for its products, or for split-K's partial sums."""
FAR_TAIL = 10
"""Standard deviations. Noise passes this in fewer than one of 10²¹ elements."""
_SCALED_UNDERFLOW = 256
"""Four deviations, for a scale down to 1/64."""


@frozen
class Cancelling:
    """The part of a sum's error that comes from narrow roundings of its terms."""

    worst: Any = 0.0
    """What the bound charges for it. The rest is what remains with independent roundings."""
    variance: Any = 0.0
    lean: Any = 0.0
    """The share of the total by which all terms may be off alike."""
    offset: Any = 0.0
    """What the sum gains if each term's weight is too large by all of its error."""
    shared: Any = 0.0
    """The variance of noise that any number of sums may have in common."""
    in_lines: Any = 0.0
    """And of noise that only the sums in one row, or in one column, may have in common."""

    def __add__(self, other: "Cancelling") -> "Cancelling":
        return Cancelling(
            self.worst + other.worst,
            self.variance + other.variance,
            np.maximum(self.lean, other.lean),
            self.offset + other.offset,
            self.shared + other.shared,
            self.in_lines + other.in_lines,
        )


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
    cancelling: Cancelling | None = None
    """Known only where `Precision.independent` asked for it."""
    of_total: float = 0.0
    """The share of the finished sum that a division may lose."""
    divisor: Any = 1.0
    """Of the finished sum, and so of its error."""
    floor: float = 0.0
    """What the result may lose by underflow, however many parts are joined."""

    def plus(self, error: Any, cancelling: Cancelling | None = None) -> "Terms":
        both = _joined(self.cancelling, cancelling)
        return replace(self, inherited=self.inherited + error, cancelling=both)

    def then(self, later: "Terms") -> "Terms":
        return Terms(
            self.precision,
            self.count + later.count,
            self.magnitude + later.magnitude,
            self.total + later.total,
            np.maximum(self.drift, np.abs(self.total) + later.drift),
            self.fractional | later.fractional,
            self.inherited + later.inherited,
            _joined(self.cancelling, later.cancelling),
            self.of_total,
            self.divisor,
            self.floor,
        )

    def scatter(self) -> Scatter | None:
        """The accumulator's own errors all count as steady, since tensor cores truncate."""
        if (part := self.cancelling) is None:
            return None
        leaning = part.lean * np.abs(self.total) + np.abs(part.offset)
        steady = self.bound() - part.worst + leaning + FAR_TAIL * np.sqrt(part.shared)
        variance = part.variance + part.in_lines
        share = part.in_lines / variance if np.any(part.in_lines) else 0.0
        return Scatter(steady, variance, share, share)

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
        if self.of_total:
            error = (error + self.of_total * np.abs(self.total)) / self.divisor
        return error + self.floor if self.floor else error

    def divided(self, divisor: Any) -> "Terms":
        """Of a mean. A running one, or a sum of divided terms, is not exact on whole numbers."""
        work, unit = self.precision.work, self.precision.unit
        own = self.plus(3 * work * self.magnitude)
        # The finished sum and the divisor may each be rounded before the division.
        return replace(own, fractional=np.array(True), of_total=2 * unit, divisor=abs(divisor))


def _joined(first: Cancelling | None, second: Cancelling | None) -> Cancelling | None:
    return first + second if first and second else first or second


@frozen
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
    """The relative error of each factor of a matrix product; 0 except under `tf32` and `tf32x3`."""
    tiny: float
    """What one intermediate can lose by underflow."""
    common: float = 0.0
    """As `unit`, for a rounding that is most of an op's error and may be the same throughout."""
    tanh: float = 0.0
    """The relative error of a hardware tanh; 0 except under `fast_math`."""
    fast_math: bool = False
    short_accumulator: float = 0.0
    """What a matrix product's accumulator may lose in a step; 0 except under `fp8_accumulate`."""
    independent: bool = False
    """The data make roundings independent, so a model may also say how the errors scatter."""
    rescaled: bool = False
    """A kernel may scale a sum's terms first, so that whole numbers do not add exactly."""
    sketch: bool = False
    """A model may give less than its bound, where that is far quicker, but never more."""

    @property
    def narrow(self) -> float:
        """What a declared `storage` adds to the rounding of an intermediate."""
        return self.unit - self.work

    @property
    def has_narrow_roundings(self) -> bool:
        return bool(self.narrow or self.operand or self.short_accumulator)

    def sum(self, terms: Array, axes: Sequence[int], *, roundings: int = 0) -> Terms:
        """The error of summing over axes, which stay as size 1.

        `roundings` counts the rounded operations behind each term.
        """
        over = tuple(axes)
        magnitudes = np.abs(terms)
        magnitude = magnitudes.sum(over, keepdims=True)
        fractional = np.asarray((terms != np.rint(terms)).any(over, keepdims=True) | self.rescaled)
        count = terms.size // max(magnitude.size, 1)
        inherited, cancelling = np.zeros_like(magnitude), None
        if roundings:
            inexact = fractional | (magnitudes.max(initial=0) * self.unit > 1)
            inherited = inexact * (roundings * self.unit * magnitude + count * self.tiny)
            if self.independent:
                squares = np.square(terms).sum(over, keepdims=True)
                cancelling = self.cancelling(inexact * magnitude, squares, roundings)
        total, drift = _total_and_drift(terms, over)
        return Terms(self, count, magnitude, total, drift, fractional, inherited, cancelling)

    def cancelling(self, magnitude: Array, squares: Array, roundings: int) -> Cancelling:
        """For terms that are each rounded so often, from the sums of their sizes and squares."""
        each = roundings * self.narrow
        return Cancelling(each * magnitude, rounding_variance(each) * squares, each)

    def weighted_sum(
        self, weights: Array, errors: Array, factors: Array, axes: Sequence[int]
    ) -> Terms:
        """The error of summing `weights * factors`, where the weights have these errors."""
        over, moved = tuple(axes), errors * factors
        terms = self.sum(weights * factors, over, roundings=1)
        worst = np.abs(moved).sum(over, keepdims=True)
        if not self.independent:
            return terms.plus(worst)
        variance = rounding_variance(1) * np.square(moved).sum(over, keepdims=True)
        # A row's statistics are rounded much alike in every row, and stretch all weights with them.
        offset, lean = moved.sum(over, keepdims=True), 4 * self.narrow
        return terms.plus(worst, Cancelling(worst, variance, lean, offset))

    def sum_to(self, terms: Array, shape: Shape, *, roundings: int = 0) -> Terms:
        """The error of summing a broadcast gradient back to its input's shape."""
        return self.sum(terms, broadcast_axes(terms.shape, shape), roundings=roundings)

    def contraction(
        self,
        product: Callable[[Array, Array], Array],
        a: Array,
        b: Array,
        out: Array,
        count: int,
        *,
        by_lines: bool = False,
    ) -> Terms:
        """The error of a bilinear map, such as a matrix product, with `count` terms per element.

        `by_lines` says that an element of a factor reaches only one row or column of the result.
        """
        magnitude = product(np.abs(a), np.abs(b))
        a_parts, b_parts = a != np.rint(a), b != np.rint(b)
        share = min(a_parts.mean() if a.size else 0, b_parts.mean() if b.size else 0)
        if share > 0.95 or self.rescaled:
            fractional = np.ones(magnitude.shape, bool)
        else:
            reached = product(a_parts * 1.0, np.ones_like(b)) + product(
                np.ones_like(a), b_parts * 1.0
            )
            fractional = np.asarray(reached > 0)
        a_top, b_top = np.abs(a).max(initial=0), np.abs(b).max(initial=0)
        is_cut = self.operand > 0 and max(a_top, b_top) > _TF32_WHOLE
        inexact = fractional | (a_top * b_top * self.unit > 1 or is_cut)
        inherited = inexact * ((self.unit + 2 * self.operand) * magnitude + count * self.tiny)
        if self.rescaled and self.narrow:  # a factor that is scaled first may underflow
            lengths = product(a * a, np.ones_like(b)) + product(np.ones_like(a), b * b)
            inherited = inherited + _SCALED_UNDERFLOW * self.tiny * np.sqrt(lengths)
        terms = Terms(self, count, magnitude, out, np.abs(out), fractional, inherited)
        squares = product(a * a, b * b) if self.independent else None
        if squares is not None:
            cut = 2 * rounding_variance(self.operand / 2) * squares if self.operand else 0.0
            rounded = Cancelling(
                worst=inexact * (self.narrow + 2 * self.operand) * magnitude,
                variance=_PARTIAL_SUMS * rounding_variance(self.narrow) * (squares + out * out),
                lean=self.narrow + 2 * self.operand,
                shared=0.0 if by_lines else cut,
                in_lines=cut if by_lines else 0.0,
            )
            terms = terms.plus(0, rounded)
        return self._in_short_accumulator(terms, squares) if self.short_accumulator else terms

    def _in_short_accumulator(self, terms: Terms, squares: Array | None) -> Terms:
        """Each product is cut at the accumulator's last place, and so is each group's sum."""
        unit, count, magnitude = self.short_accumulator, terms.count, terms.magnitude
        worst = unit * np.minimum(
            count * magnitude, 2 * np.sqrt(count) * magnitude + count * terms.drift
        )
        worst = np.where(~terms.fractional & (magnitude * unit <= 1), 0, worst)
        if squares is None:
            return terms.plus(worst)
        # Cuts go towards zero, so they add up only as far as the products share a sign.
        running = terms.drift + np.sqrt(squares)
        one_way = 1 / _FP8_DEPTH + terms.drift / np.maximum(magnitude, self.tiny)
        variance = count * rounding_variance(unit) * running * running
        return terms.plus(worst, Cancelling(worst, variance, 0, count * unit * running * one_way))


@cache
def precision_of(
    dtype: DType, declared: str, stored_in: DType | None = None, independent: bool = False
) -> Precision:
    """`stored_in` is the type of intermediates under `storage`, by default `dtype`."""
    working, names, stored = dtype.working, declared.split("+"), stored_in or dtype
    # In float64 the reference rounds as much as the kernel does.
    work = working.unit_roundoff * (2 if working.name == "float64" else 1)
    if declared == REFERENCE_PRECISION:
        work = 2.0**-52
    unit, tiny = work, working.smallest_normal
    if "storage" in names and stored.is_float:
        # No kernel computes in float8. It may do so in either 16-bit type.
        kept = [stored] if stored.itemsize > 1 else [DTYPES["float16"], DTYPES["bfloat16"]]
        unit = max(work, *(each.unit_roundoff for each in kept))
        tiny = max(tiny, *(each.smallest_subnormal / 2 for each in kept))
    cut = max(_OPERAND_UNITS.get(name, 0.0) for name in names)
    fast_math = "fast_math" in names and working.name == "float32"
    precision = Precision(
        dtype,
        work,
        unit,
        operand=cut * (dtype.name == "float32"),
        tiny=tiny,
        common=unit,
        tanh=_TANH_APPROX * fast_math,
        fast_math=fast_math,
        short_accumulator=_FP8_ACCUMULATOR * ("fp8_accumulate" in names and dtype.itemsize == 1),
    )
    return replace(precision, independent=independent and precision.has_narrow_roundings)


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
