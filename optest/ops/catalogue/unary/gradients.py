"""The gradients that people write as kernels of their own, with MindSpore's inputs.

All but `abs_grad` came after their forward ops, whose `derivative` still serves `backward`.
"""

import math
from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.catalogue.unary import records as unary
from optest.ops.core.bounds import Either, Precision, relative
from optest.ops.core.conventions import (
    ZERO_TIMES_NONFINITE,
    Choices,
    Convention,
    masked_product,
)
from optest.ops.core.recipes import Recipes, pointwise
from optest.ops.core.record import Op, gradient_of

SLOPE_AT_ZERO = Convention("the slope of abs at 0", ("flat", "rising", "falling"))
SLOPE_AT_NAN = Convention(
    "the slope of abs at NaN", ("nan_spreads", "nan_blocks", "nan_passes", "nan_falls")
)


def _abs_grad(x: Array, dy: Array, *, follow: Choices) -> Array:
    slope = follow.patch(SLOPE_AT_ZERO, x == 0, np.sign(x), rising=1, falling=-1)
    slope = follow.patch(SLOPE_AT_NAN, np.isnan(x), slope, nan_blocks=0, nan_passes=1, nan_falls=-1)
    return masked_product(dy, slope, follow)


abs_grad = gradient_of(
    unary.abs_,
    "x dy",
    _abs_grad,
    None,
    conventions=(SLOPE_AT_ZERO, SLOPE_AT_NAN, ZERO_TIMES_NONFINITE),
)


def _scaled_error(roundings: int) -> Callable[..., Array]:
    """Of dy times a slope. A partial result may underflow, which the other factors then scale."""

    def error(precision: Precision, dx: Array, value: Array, dy: Array) -> Array:
        factors = np.abs(dy) + np.where(dy == 0, 0, np.abs(dx / dy))
        return np.asarray(relative(roundings, library=4)(precision, dx) + precision.tiny * factors)

    return error


def _moderate(recipes: Recipes) -> Recipes:
    """Without extremes, whose powers overflow in one order of the products and not in another."""
    return {name: recipe for name, recipe in recipes.items() if name != "extreme"}


def _from_output(
    forward: Op, reference: Callable[[Array, Array], Array], roundings: int, y: Recipes
) -> Op:
    return gradient_of(forward, "y dy", reference, _scaled_error(roundings), data={"y": y})


_POSITIVE = pointwise(kinks=(1,), sigma=2, domain=samples.positive)
sqrt_grad = _from_output(unary.sqrt, lambda y, dy: dy / y / 2, 2, _moderate(_POSITIVE))
rsqrt_grad = _from_output(unary.rsqrt, lambda y, dy: -0.5 * dy * y * y * y, 4, _moderate(_POSITIVE))
exp_grad = _from_output(unary.exp, lambda y, dy: dy * y, 0, _POSITIVE)
reciprocal_grad = _from_output(
    unary.reciprocal, lambda y, dy: -dy * y * y, 2, _moderate(pointwise(sigma=2))
)


def _log_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Either:
    # log is −inf at both zeros, so both may have the slope that it has on their right.
    return Either(_scaled_error(2)(precision, dx, x, dy), np.where(x == 0, dy * np.inf, dx))


log_grad = gradient_of(unary.log, "x dy", lambda x, dy: dy / x, _log_grad_error)


def _asin_grad(x: Array, dy: Array) -> Array:
    return np.asarray(dy / np.sqrt((1 - x) * (1 + x)))


def _asin_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array:
    # 1 − x² cancels near 1, but the rounding of x² loses no more than the square of the gap.
    gap = np.maximum(1 - np.abs(x), precision.tiny)
    cancelling = np.minimum(precision.unit * x * x, gap * gap) / gap
    return np.asarray(_scaled_error(4)(precision, dx, x, dy) + cancelling * np.abs(dx))


def _atan_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array:
    return np.asarray(_scaled_error(4)(precision, dx, x, dy) + 4 * precision.tiny * np.abs(dy))


def _erf_grad(x: Array, dy: Array) -> Array:
    return np.asarray(dy * (2 / math.sqrt(math.pi)) * np.exp(-x * x))


def _erf_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Array:
    # exp magnifies the rounding of x².
    squared = np.minimum(x * x, 800)
    through_exp = unary.exp_error(precision, np.abs(dx), squared)
    moved = np.expm1(precision.unit * squared) * np.abs(dx)
    return np.asarray(_scaled_error(3)(precision, dx, x, dy) + through_exp + moved)


asin_grad = gradient_of(unary.asin, "x dy", _asin_grad, _asin_grad_error)
acos_grad = gradient_of(unary.acos, "x dy", lambda x, dy: -_asin_grad(x, dy), _asin_grad_error)
atan_grad = gradient_of(unary.atan, "x dy", lambda x, dy: dy / (1 + x * x), _atan_grad_error)
erf_grad = gradient_of(unary.erf, "x dy", _erf_grad, _erf_grad_error)
