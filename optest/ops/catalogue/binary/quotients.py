"""Error models for ops that round a quotient to a whole number."""

from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.bounds import Either, Precision


def is_power_of_two(values: Array | float) -> Array:
    """Dividing by one is exact, even as a product with its reciprocal."""
    return np.asarray(np.abs(np.frexp(values)[0]) == 0.5)


def quotient_error(precision: Precision, x: Array) -> Array:
    """Of x, found as a product with a reciprocal or by a division that is two ulp off."""
    return np.asarray((2 * precision.unit + 2 * precision.work) * np.abs(x))


def either_side(y: Array, step: Callable[[Array], Array], at: Array, doubt: Array) -> Either:
    """For `y = step(at)`, where `at` is only known to within `doubt`."""
    below, above = step(at - doubt), step(at + doubt)
    # Where no step is within reach, a convention may have chosen y, and only y is right.
    steps = above - below
    other = np.where((steps > 0) & (steps <= 1), np.where(below == y, above, below), y)
    return Either(np.where(steps > 1, np.maximum(above - y, y - below), 0), other)
