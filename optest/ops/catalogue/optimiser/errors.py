"""The errors of the parts that update rules share."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.bounds import Precision


def of_sum(precision: Precision, *terms: Any) -> Array:
    """Each term is a product of a few rounded factors, and they are added in any order."""
    return np.asarray(4 * (precision.unit * sum(map(np.abs, terms)) + precision.tiny))


def of_average(precision: Precision, old: Array, new: Array, decay: float) -> Array:
    """Of decay·old + (1 − decay)·new, or of a step from old towards new."""
    # The decay comes rounded to the working type, and 1 − decay magnifies that.
    return np.asarray(of_sum(precision, old, (1 - decay) * new) + precision.work * np.abs(new))


def as_stored(precision: Precision, state: Array, error: Array) -> Array:
    """A kernel may go on from a new state as it stored it."""
    dtype = precision.dtype
    rounding = dtype.unit_roundoff * (np.abs(state) + error) + dtype.smallest_subnormal / 2
    return np.asarray(error + rounding)


def of_root(precision: Precision, square: Array, error: Array) -> Array:
    root = np.sqrt(square)
    own = (2 * precision.unit + 4 * precision.work) * root
    return np.asarray(np.fmin(error / root, np.sqrt(error)) + own)


def of_quotient(
    precision: Precision, above: tuple[Array, Any], below: tuple[Array, Any], least: float = 0.0
) -> Array:
    """Each side is a value and its error. The divisor is known to be `least` or more."""
    (top, top_error), (bottom, bottom_error) = above, below
    size = np.abs(top / bottom)
    lowest = np.maximum(bottom - bottom_error, max(least, precision.tiny))
    own = (4 * precision.unit + 4 * precision.work) * size
    return np.asarray((top_error + size * bottom_error) / lowest + own)


def of_correction(precision: Precision, decay: float, step: int) -> float:
    """The relative error of 1 − decayˢᵗᵉᵖ, whose power may be a running product."""
    power = decay**step
    return (2 * step + 2) * precision.work * power / (1 - power) + precision.unit


def of_step(precision: Precision, old: Array, new: Array, error: Array) -> Array:
    """Of the weights, from the error of what is taken off them."""
    return np.asarray(error + of_sum(precision, old - new) + precision.work * np.abs(new))
