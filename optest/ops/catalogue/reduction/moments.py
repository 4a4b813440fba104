"""Means, variances and standardised rows, with the errors that sound kernels make in them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.bounds import Precision

Axes = tuple[int, ...]


def length(x: Array, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def scale_of(x: Array, axes: Axes) -> Array:
    """A power of two for each row. Divided by it, the row's squares and sums stay in range."""
    exponent = np.frexp(np.abs(x).max(axes, keepdims=True, initial=0))[1]
    return np.asarray(np.ldexp(1.0, exponent - 1))


def mean(x: Array, axes: Axes) -> Array:
    return np.asarray(x.sum(axes, keepdims=True) / length(x, axes))


def mean_error(precision: Precision, x: Array, axes: Axes) -> Array:
    """Of the accumulator, before the mean is stored.

    A running mean, or a sum of terms that were divided first, is not exact even on whole numbers.
    """
    terms = replace(precision.sum(x, axes), fractional=np.array(True))
    return np.asarray((terms.bound() + 3 * precision.work * terms.magnitude) / length(x, axes))


def centred(x: Array, axes: Axes) -> Array:
    """The second pass removes the rounding error of the first mean."""
    rough = x - mean(x, axes)
    return np.asarray(rough - mean(rough, axes))


@dataclass(frozen=True)
class VarianceError:
    mean: Array
    """Of the mean that the variance was taken about."""
    above: Array
    below: Array


def variance_error(
    precision: Precision, deviations: Array, centre: Array, axes: Axes
) -> VarianceError:
    """For two passes, Welford's method, and merges of partial results.

    All of these lose digits in proportion to the mean. E[x²] − E[x]² loses them in proportion to
    its square, and gets no allowance for that.
    """
    squares = deviations * deviations
    variance = mean(squares, axes)
    sigma = np.sqrt(variance)
    drift = mean_error(precision, deviations + centre, axes)
    # The finished sum may be rounded, and then the mean.
    stored = drift + 2 * precision.unit * np.abs(centre)
    # The difference counts twice; then the square and the division.
    rounding = (4 * precision.unit + length(squares, axes) * precision.work) * variance
    # One pass over data shifted by one of its own elements, which may be an outlier.
    rounding += 4 * precision.work * squares.max(axes, keepdims=True, initial=0)
    # Welford's error is linear in that of the running mean, and that of two passes is its square.
    welford = 2 * sigma * drift
    lost = np.minimum(welford, variance / 2) + 4 * precision.work * sigma * np.abs(centre)
    return VarianceError(
        stored, rounding + welford + stored * stored, rounding + np.minimum(lost, variance)
    )


@dataclass(frozen=True)
class Standardised:
    """Rows along the last axis, as `z = (x − mean) / spread`."""

    z: Array
    spread: Array
    """√(variance + eps)."""
    centre: Array | None
    """mean / spread, or None where the mean is not taken away."""

    @property
    def axes(self) -> Axes:
        return (self.z.ndim - 1,)

    def row_errors(self, precision: Precision) -> tuple[Array, Array]:
        """What a whole row of `z` may be shifted by, and the relative error of 1 / spread."""
        z, shift = self.z, np.zeros_like(self.spread)
        if self.centre is None:
            above = below = (2 * precision.unit + z.shape[-1] * precision.work) * mean(
                z * z, self.axes
            )
        else:
            error = variance_error(precision, z, self.centre, self.axes)
            above, below = error.above, error.below
            # x·scale + (bias − mean·scale) rounds at the size of the mean.
            shift = error.mean + 2 * precision.unit * np.abs(self.centre)
        # Rounding eps, adding it, and squares that underflow.
        shared = 2 * precision.unit + 3 * precision.tiny / self.spread / self.spread
        shrunk = 1 - 1 / np.sqrt(1 + above + shared)
        grown = 1 / np.sqrt(np.maximum(1 - below - shared, precision.work)) - 1
        # A root and a division, or an rsqrt that is 2 ulp off; the result may be subnormal.
        root = 2 * precision.unit + 4 * precision.work + precision.tiny * self.spread
        return (shift + precision.tiny / self.spread) * (1 + grown), np.maximum(
            shrunk, grown
        ) + root

    def error(self, precision: Precision) -> Array:
        shift, stretch = self.row_errors(precision)
        return np.asarray(shift + np.abs(self.z) * (stretch + 2 * precision.unit) + precision.tiny)


def standardise(x: Array, eps: float, *, centre: bool) -> Standardised:
    axes = (x.ndim - 1,)
    scale = scale_of(x, axes)
    scaled = x / scale
    deviations = centred(scaled, axes) if centre else scaled
    spread = np.hypot(scale * np.sqrt(mean(deviations * deviations, axes)), math.sqrt(eps))
    divisor = spread / scale
    return Standardised(
        deviations / divisor, spread, mean(scaled, axes) / divisor if centre else None
    )
