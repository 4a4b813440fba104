"""The smooth steps from 0 to 1 that activations and their gradients are made of."""

import math

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.unary.error_function import erfc
from optest.ops.core.bounds import Precision

SATURATED = 20
"""Past this, a gate is 0 or 1 to working precision, and a larger x must not magnify its error."""
EXP_FIT = 56
"""The relative error of exp as a polynomial of degree 5, as in MindSpore, in working roundoffs."""
_GELU_SCALE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


def sigmoid(x: Array) -> Array:
    shrunk = np.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, shrunk, 1) / (1 + shrunk))


def softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


def mish_gate(x: Array) -> Array:
    return np.asarray(np.tanh(softplus(x)))


def gelu_gate(x: Array, approximate: str) -> Array:
    if approximate == "none":
        return erfc(-x / math.sqrt(2)) / 2
    # (1 + tanh z)/2 is sigmoid(2z), which does not cancel.
    return sigmoid(2 * _GELU_SCALE * x * (1 + _GELU_CUBIC * x * x))


def gelu_argument_slope(x: Array) -> Array:
    """Of the argument of tanh in gelu's approximation."""
    return np.asarray(_GELU_SCALE * (1 + 3 * _GELU_CUBIC * x * x))


def tanh_fit(precision: Precision, x: Array) -> Array:
    """The Padé fit of degree 7 over 6, cut off at ±5, that MindSpore ships for float32.

    It is within a rounding up to 2.5, and 1e-4 off at 5. Nobody ships it for float64.
    """
    if precision.dtype.name == "float64":
        return np.asarray(np.tanh(x))
    s = np.minimum(x * x, 25)
    ratio = (((s + 378) * s + 17325) * s + 135135) / (((28 * s + 3150) * s + 62370) * s + 135135)
    return np.where(np.abs(x) > 5, np.sign(x), x * ratio)


def capped(x: Array, limit: float = SATURATED) -> Array:
    return np.asarray(np.minimum(np.abs(x), limit))


def beside_one(precision: Precision, gap: Array) -> Array:
    """The error of a small `gap` that was found as a difference from 1, as in 1 + tanh(z).

    Two roundings of 1, which can at most wipe out or triple the gap, and two units in the last
    place for the function behind it: the rational fits in libraries are no better than that.
    """
    return np.asarray(2 * np.minimum(precision.unit, gap) + 4 * precision.work)


def through_tanh(precision: Precision, gate: Array) -> Array | float:
    """What a hardware tanh adds to a gate that is found as (1 + tanh z) / 2."""
    return precision.tanh * np.abs(gate - 0.5) if precision.tanh else 0.0


def gate_error(precision: Precision, gate: Array, through_exp: Array) -> Array:
    """A few roundings and a library function, in a form that may cancel.

    `through_exp` is how far the value moves for a relative change in the exponential inside it.
    """
    rounding = (4 * precision.unit + 8 * precision.work) * gate
    return np.asarray(
        rounding + EXP_FIT * precision.work * through_exp + beside_one(precision, gate)
    )
