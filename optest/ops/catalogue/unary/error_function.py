"""erf, erfc and erfinv in float64, to a few roundings of the result even far out in the tail.

The first two are a short Taylor series about the nearest knot of a table.
"""

import math
from functools import cache

import numpy as np

from optest.data.dtypes import Array

_KNOTS_PER_UNIT = 256
_LAST_KNOT = 28
"""erfc underflows before this."""
_TERMS = 10
_GUESS = 0.147
"""The constant in Winitzki's approximation of erf."""


@cache
def _tables() -> tuple[Array, Array, list[Array]]:
    """At each knot: erf, erfc, and erf's Taylor coefficients from the highest power to the first.

    The derivative of order n + 1 is (−1)ⁿ·Hₙ(a)·erf′(a), where H is a Hermite polynomial.
    """
    knots = np.arange(_LAST_KNOT * _KNOTS_PER_UNIT + 1) / _KNOTS_PER_UNIT
    lower, derivative = np.zeros_like(knots), 2 / math.sqrt(math.pi) * np.exp(-knots * knots)
    coefficients = []
    for n in range(_TERMS):
        coefficients.append(derivative / math.factorial(n + 1))
        lower, derivative = derivative, -2 * (knots * derivative + n * lower)
    at_knots = [np.array([function(knot) for knot in knots]) for function in (math.erf, math.erfc)]
    return at_knots[0], at_knots[1], coefficients[::-1]


def _from_nearest_knot(x: Array) -> tuple[Array, Array]:
    """The index of the knot nearest to |x|, and how much erf rises from there."""
    size = np.minimum(np.abs(x), _LAST_KNOT)
    scaled = np.rint(np.fmax(size, 0) * _KNOTS_PER_UNIT)  # fmax gives NaN a knot
    offset, index = size - scaled / _KNOTS_PER_UNIT, scaled.astype(np.intp)
    rise = np.zeros_like(offset)
    for coefficient in _tables()[2]:
        rise += coefficient.take(index, mode="wrap")
        rise *= offset
    return index, rise


def erf(x: Array) -> Array:
    index, rise = _from_nearest_knot(x)
    return np.asarray(np.copysign(_tables()[0].take(index) + rise, x))


def erfc(x: Array) -> Array:
    index, rise = _from_nearest_knot(x)
    tail = _tables()[1].take(index) - rise
    return np.where(x < 0, 2 - tail, tail)


def erfinv(x: Array) -> Array:
    """Halley's method, from a first guess that is right to a few parts in a thousand."""
    size = np.abs(x)
    logarithm = np.log1p(-size) + np.log1p(size)
    middle = 2 / (math.pi * _GUESS) + logarithm / 2
    tail = np.sqrt(np.sqrt(middle * middle - logarithm / _GUESS) - middle)
    y = np.where(size < 0.01, size * math.sqrt(math.pi) / 2, tail)
    for _ in range(3):
        miss = np.where(size < 0.5, erf(y) - size, (1 - size) - erfc(y))
        step = miss * math.sqrt(math.pi) / 2 * np.exp(y * y)
        y = y - step / (1 + y * step)
    return np.asarray(np.copysign(np.where(size == 1, np.inf, y), x))
