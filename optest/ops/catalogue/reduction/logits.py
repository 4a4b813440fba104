"""What softmax, log_softmax, logsumexp and cross_entropy share."""

from dataclasses import dataclass

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.reduction.moments import Axes, length
from optest.ops.core.bounds import Precision
from optest.ops.core.conventions import Choices, Convention

MASKED_ROW = Convention("a row that is all -inf", ("masked_nan", "masked_zero"))
"""NaN, or a probability of 0 throughout."""
INFINITE_ROW = Convention("a row that holds +inf", ("infinite_nan", "infinite_zero"))
"""NaN throughout, or a probability of 0 beside the infinity."""
ROW_CONVENTIONS = (MASKED_ROW, INFINITE_ROW)


def peak_of(x: Array, axes: Axes) -> Array:
    return np.asarray(x.max(axes, keepdims=True, initial=-np.inf))


def log_total(shifted: Array, axes: Axes) -> Array:
    """log Σ exp of rows whose peak is 0. The peak's 1 is kept apart, so as to lose no digits."""
    at_peak = shifted == 0
    weights = np.asarray(np.exp(shifted))
    np.copyto(weights, 0, where=at_peak)
    peaks = at_peak.sum(axes, np.int32 if shifted.size < 1 << 31 else None, keepdims=True)
    return np.asarray(np.log1p(weights.sum(axes, keepdims=True) + (peaks - 1)))


def log_probabilities(x: Array, axes: Axes, follow: Choices) -> Array:
    peak = peak_of(x, axes)
    y = x - peak
    y -= log_total(y, axes)
    if np.isfinite(peak).all() or not x.size:
        return np.asarray(y)
    y = follow.patch(MASKED_ROW, peak == -np.inf, y, masked_zero=-np.inf)
    return follow.patch(INFINITE_ROW, (peak == np.inf) & (x < np.inf), y, infinite_zero=-np.inf)


def exp_error(precision: Precision, distance: Array) -> Array:
    """The relative error of exp(−distance) in the fast forms that softmax kernels use.

    MindSpore's polynomial measures up to 60 roundings near 0, and 392 at −80.
    """
    return np.asarray(precision.work * (64 + 5 * distance))


@dataclass(frozen=True)
class WeightErrors:
    """Relative errors of the weights exp(x − max), and of their sum."""

    each: Array
    total: Array
    log_total: Array
    """The absolute error of the sum's logarithm."""
    stored_logsumexp: Array
    """What x − logsumexp(x) loses if the logsumexp is an intermediate."""


def weight_errors(
    precision: Precision, x: Array, axes: Axes, count: int | None = None
) -> WeightErrors:
    """`count` is the length of the rows, where `x` holds only a part of each."""
    peak, count = peak_of(x, axes), count or length(x, axes)
    weights = np.exp(x - peak)
    total = weights.sum(axes, keepdims=True)
    # An error in the exponent is a relative error of the weight. Forms that scale x by log2(e)
    # first, or subtract the logsumexp, round at the size of x and not of x − max.
    distance = np.where(weights > 0, peak - x, 0)
    size = np.minimum(np.abs(peak), 2.0**14) + np.log(count + 1)
    each = (
        precision.unit * (distance + 1) + 2 * precision.work * size + exp_error(precision, distance)
    )
    # The sum may be a running one, rescaled at each step.
    summing = count * (2 * precision.work + precision.tiny)
    of_total = (weights * each).sum(axes, keepdims=True) / total + summing
    logarithm = precision.common + (precision.common + 4 * precision.work) * np.log(total)
    stored = precision.common * np.minimum(np.abs(peak + np.log(total)), 2.0**14)
    return WeightErrors(each, of_total, of_total + logarithm, stored)


def log_probability_error(precision: Precision, y: Array, x: Array, axes: Axes) -> Array:
    """x − max is no larger than `y`, and may be rounded, or scaled by log2(e) and back."""
    difference = (precision.unit + 3 * precision.work) * np.abs(y)
    weights = weight_errors(precision, x, axes)
    return np.asarray(weights.log_total + weights.stored_logsumexp + difference)
