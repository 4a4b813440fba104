"""The logarithm of |Γ| and its first two derivatives, in float64.

Each steps x up to where Stirling's series holds, and reflects a negative x.
"""

import math

import numpy as np

from optest.data.dtypes import Array

_FAR = 8
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
"""B₂, B₄ and so on."""


def _series(z: Array, order: int) -> Array:
    """The sum of B₂ₖ/z²ᵏ, with each term divided by 2k(2k − 1), by 2k or by 1."""
    total, inverse = np.zeros_like(z), 1 / z / z
    for k, number in reversed(list(enumerate(_BERNOULLI, 1))):
        total = (total + number / math.perm(2 * k, 2 - order)) * inverse
    return total


def is_pole(x: Array) -> Array:
    return np.asarray((x <= 0) & (x == np.floor(x)))


def angle(x: Array) -> Array:
    """π·x, less whole half turns."""
    return np.asarray(np.pi * (x - np.rint(x)))


def lgamma(x: Array) -> Array:
    size = np.abs(x)
    is_near = size < _FAR
    z, rising = size + _FAR * is_near, np.ones_like(size)
    for step in range(1, _FAR):
        rising = rising * ((size + step) / z)
    far = (z - 0.5) * (np.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2 + z * _series(z, 0)
    near = (size + 0.5) * np.log(z) - z + math.log(2 * math.pi) / 2 + z * _series(z, 0)
    y = np.where(is_near, near - np.log(rising) - np.log(size), far)
    y = np.where((x == 1) | (x == 2), 0, y)
    reflected = math.log(math.pi) - np.log(np.abs(np.sin(angle(x)))) - np.log(size) - y
    return np.where(is_pole(x) | np.isinf(x), np.inf, np.where(x < 0, reflected, y))


def digamma(x: Array) -> Array:
    """At ±0 it is ∓inf, and at the other poles NaN."""
    z = np.where(x < 0, 1 - x, x)
    y = np.log(z + _FAR) - 0.5 / (z + _FAR) - _series(z + _FAR, 1)
    y = y - sum(1 / (z + step) for step in reversed(range(_FAR)))
    reflected = np.where(is_pole(x), np.nan, y - np.pi / np.tan(angle(x)))
    return np.where(x < 0, reflected, np.where(x == 0, -1 / x, y))


def trigamma(x: Array) -> Array:
    z = np.where(x < 0, 1 - x, x)
    y = (1 + 0.5 / (z + _FAR) + _series(z + _FAR, 2)) / (z + _FAR)
    y = y + sum((1 / (z + step)) ** 2 for step in reversed(range(_FAR)))
    return np.asarray(np.where(x < 0, (np.pi / np.sin(angle(x))) ** 2 - y, y))
