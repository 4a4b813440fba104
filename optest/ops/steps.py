"""Error models for ops that round a quotient to a whole number."""

from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array
from optest.ops.bounds import Either, Precision


def is_power_of_two(values: Array | float) -> Array:
    """Dividing by one is exact, even as a product with its reciprocal."""
    return np.asarray(np.abs(np.frexp(values)[0]) == 0.5)


def quotient_error(precision: Precision, x: Array) -> Array:
    """Of x, found as a product with a reciprocal or by a division that is two ulp off."""
    return np.asarray((2 * precision.unit + 2 * precision.work) * np.abs(x))


def either_side(y: Array, step: Callable[[Array], Array], at: Array, doubt: Array) -> Either:
    """For `y = step(at)`, where `at` is only known to within `doubt`."""
    below, above = step(at - doubt), step(at + doubt)
    other = np.where(np.isfinite(at), np.where(below == y, above, below), y)
    several = above - below > 1
    return Either(
        np.where(several, np.maximum(above - y, y - below), 0), np.where(several, y, other)
    )
