"""The inverse hyperbolic functions, those of erf's and Γ's families, and `logit`."""

import math
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.catalogue.activation import gates
from optest.ops.catalogue.unary import error_function, gamma_function
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.catalogue.unary.records import (
    COMPOSED,
    LIBRARY,
    POSITIVE,
    WITHIN_ONE,
    exp_error,
    log_error,
    unary_op,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Either, Precision, relative
from optest.ops.core.conventions import GRADIENT_AT_NAN, Choices, Convention
from optest.ops.core.recipes import Site, any_magnitude, pointwise, sprinkled
from optest.ops.core.record import Input, Op, gradient_of


def _through_log_error(precision: Precision, y: Array, x: Array) -> Array:
    # The textbook forms take the logarithm of a rounded number near 1.
    error = COMPOSED(precision, np.maximum(np.abs(y), 1))
    # XLA builds them on its log1p, whose fit is less exact in float64.
    fit = 256 * precision.work * (precision.dtype.name == "float64")
    return np.asarray(error + fit * np.abs(y) * (np.abs(y) < 0.6))


def _acosh_error(precision: Precision, y: Array, x: Array) -> Array:
    # x² − 1 cancels near 1.
    gap = np.maximum(x - 1, precision.tiny)
    cancelling = np.minimum(precision.unit, gap * gap) / np.sqrt(gap)
    return np.asarray(_through_log_error(precision, y, x) + cancelling)


def _beyond_one(values: Array) -> Array:
    return np.where(np.abs(values) < 1, 1 + np.abs(values), np.abs(values))


def _signed_within_one(draw: Draw, site: Site) -> Array:
    return np.asarray(1.98 * draw.uniform() - 0.99)


_OPEN_INTERVAL = {**WITHIN_ONE, "random": _signed_within_one}
asinh = unary_op(
    "asinh", np.arcsinh, _through_log_error, pointwise(sigma=3), "arcsinh", dx="dy / cosh(y)"
)
acosh = unary_op(
    "acosh",
    np.arccosh,
    _acosh_error,
    pointwise(kinks=(1, 2), sigma=3, domain=_beyond_one),
    "arccosh",
    # Where y is NaN, relu's conventions leave the choice between NaN and the usual formula.
    dx="where(x < 1, relu_grad(y, dy * rsqrt(x**2 - 1)), dy / sinh(y))",
)
atanh = unary_op(
    "atanh", np.arctanh, _through_log_error, _OPEN_INTERVAL, "arctanh", dx="dy / (1 - x**2)"
)

_LN2 = math.log(2)


def _exp2_error(precision: Precision, y: Array, x: Array) -> Array:
    # In exp(x·ln 2), the constant and the product are intermediates.
    narrow = np.expm1(np.minimum(2 * precision.narrow * np.abs(x) * _LN2, 1))
    return np.asarray(exp_error(precision, y, x * _LN2) + narrow * y)


exp2 = unary_op(
    "exp2",
    np.exp2,
    _exp2_error,
    # Just inside the range of float16, float32 and float64.
    pointwise(kinks=(0, 15.5, 127.5, -125.5, 1023.5, -1021.5), sigma=3),
    dx=f"dy * y * {_LN2}",
)
log10 = unary_op("log10", np.log10, log_error, POSITIVE, dx=f"dy / (x * {math.log(10)})")


def _erfc_error(precision: Precision, y: Array, x: Array) -> Array:
    # Relative far out in the tail: 1 − erf(x) is what this op exists to avoid. exp(−x²) magnifies
    # the rounding of x², and up to 1, where libraries do use erf, the result is still above 1/7.
    growth = (3 * np.maximum(x, 0) ** 2 + gates.EXP_FIT) * precision.work
    return np.asarray(COMPOSED(precision, y) + growth * y + 2 * precision.unit * (np.abs(x) <= 1))


def _erfinv_error(precision: Precision, y: Array, x: Array) -> Array:
    # A fit in log(1 − x²), or a Newton step on erf, acts as if x were off by a rounding or two.
    moved = 4 * precision.work * np.abs(x) * np.exp(y * y)
    return np.asarray(COMPOSED(precision, y) + np.minimum(moved, 0.25))


erfc = unary_op(
    "erfc",
    error_function.erfc,
    _erfc_error,
    pointwise(kinks=(0, 1, 3.5, 9, 26), sigma=2),
    dx=f"dy * {-2 / math.sqrt(math.pi)} * exp(-(x**2))",
)
erfinv = unary_op(
    "erfinv",
    error_function.erfinv,
    _erfinv_error,
    _OPEN_INTERVAL,
    dx=f"dy * {math.sqrt(math.pi) / 2} * exp(y**2)",
)

_SERIES = relative(4, library=64)
"""Of the terms of Lanczos's or Stirling's series, which are several times the size of a result."""


def _turn_error(precision: Precision, x: Array) -> Array:
    """Of π·x in a reflection, where only whole numbers are taken out of x before it is rounded."""
    return np.where(x < 0, 4 * np.pi * precision.work * np.minimum(-x, 1), 0)


def _lgamma_error(precision: Precision, y: Array, x: Array) -> Array:
    # Near its zeros the terms cancel, and so do the two of the reflection.
    terms = np.abs(y) + 1 + np.where(x < 0, np.abs(gamma_function.lgamma(1 - x)), 0)
    turned = _turn_error(precision, x) / np.abs(np.tan(gamma_function.angle(x)))
    return np.asarray(_SERIES(precision, terms) + np.where(x < 0, turned, 0))


AT_ZERO = Convention("digamma at 0", ("signed_infinity", "negative_infinity", "undefined"))


def _digamma(x: Array, *, follow: Choices) -> Array:
    y = gamma_function.digamma(x)
    return follow.patch(AT_ZERO, x == 0, y, negative_infinity=-np.inf, undefined=np.nan)


def _digamma_error(precision: Precision, y: Array, x: Array) -> Array:
    terms = np.abs(y) + 1 + np.log1p(np.abs(x))
    sine = np.sin(gamma_function.angle(x))
    turned = _turn_error(precision, x) / sine * np.pi / sine
    return np.asarray(_SERIES(precision, terms) + np.where(x < 0, turned, 0))


def _digamma_grad(x: Array, dy: Array) -> Array:
    return np.asarray(dy * gamma_function.trigamma(x))


def _digamma_grad_error(precision: Precision, dx: Array, x: Array, dy: Array) -> Either:
    # Libraries take the sine of π·x as it is.
    turned = 4 * np.pi * precision.work * np.abs(x / np.tan(gamma_function.angle(x)))
    error = _SERIES(precision, dx) + np.where(x < 0, turned, 0) * np.abs(dx)
    return Either(error, np.where(x == -np.inf, dy * np.inf, dx))  # as at any other pole


def _between_poles(draw: Draw, site: Site) -> Array:
    """Mostly positive. The others keep clear of whole numbers, also when they are rounded."""
    negative = draw.integers(-6, 0) + 0.1 + 0.8 * draw.uniform()
    return sprinkled(draw, 0.05 + 4 * np.abs(draw.normal()), negative, 0.3)


def _clear_of_poles(values: Array) -> Array:
    return np.asarray(np.maximum(np.abs(values), 0.05))


_GAMMA_DATA = {**pointwise(kinks=(1, 2, 0, -1, 1.4616, -2.5), sigma=4), "random": _between_poles}
lgamma = unary_op(
    "lgamma", gamma_function.lgamma, _lgamma_error, _GAMMA_DATA, "gammaln", dx="dy * digamma(x)"
)
digamma = unary_op("digamma", _digamma, _digamma_error, _GAMMA_DATA, "psi", conventions=(AT_ZERO,))
digamma_grad = gradient_of(
    digamma,
    "x dy",
    _digamma_grad,
    _digamma_grad_error,
    # At a pole, a sine that is off by a rounding decides between inf and a large number.
    data={"x": {**pointwise(kinks=(1,), domain=_clear_of_poles), "random": _between_poles}},
)


def _clamped(x: Array, eps: float | None) -> Array:
    return x if eps is None else np.asarray(np.clip(x, eps, 1 - eps))


def _logit(x: Array, *, eps: float | None) -> Array:
    p = _clamped(x, eps)
    return np.asarray(np.log(p) - np.log1p(-p))


def _logit_error(precision: Precision, y: Array, x: Array, *, eps: float | None) -> Array:
    error = LIBRARY(precision, np.abs(y) + 2)
    if not eps:
        return error
    # 1 − eps comes rounded, and 1 − p magnifies that.
    share = min(precision.common / eps, 0.75)
    return np.asarray(error - math.log1p(-share) * (x >= 1 - eps - precision.common))


OUTSIDE = Convention("the slope of logit outside [0, 1]", ("undefined", "formula"))


def _logit_grad(x: Array, dy: Array, *, eps: float | None, follow: Choices) -> Array:
    dx = dy / (x * (1 - x))
    if eps is not None:
        dx = follow.patch(GRADIENT_AT_NAN, np.isnan(x), dx, nan_blocks=0, nan_passes=dy)
        return np.where((x < eps) | (x > 1 - eps), 0, dx)
    is_outside = (x < 0) | (x > 1)
    return follow.patch(OUTSIDE, is_outside, np.where(is_outside, np.nan, dx), formula=dx)


def _logit_grad_error(
    precision: Precision, dx: Array, x: Array, dy: Array, *, eps: float | None
) -> Array | Either:
    inside = dy / (x * (1 - x))
    error = relative(6)(precision, inside)
    if eps is None:
        return error
    from_limits = np.minimum(
        np.abs(x - eps) - precision.common * eps, np.abs(1 - eps - x) - precision.common
    )
    other = np.where(from_limits <= 0, np.where(dx == 0, inside, 0), dx)
    return Either(np.where((dx == 0) & (other == 0), 0, error), other)


def _margin(value: Any) -> float:
    if not 0 <= attrs.real(value) <= 0.5:
        raise ValueError("must be between 0 and 0.5, or null")
    return float(value)


def _as_probability(values: Array) -> Array:
    sizes = np.abs(values)
    return np.where(sizes > 1, 1 / samples.nonzero(sizes), sizes)


def _near_the_ends(draw: Draw, site: Site) -> Array:
    gap = np.abs(any_magnitude(draw, 2 * site.dtype.unit_roundoff, 0.5))
    return sprinkled(draw, gap, 1 - gap, 0.5)


_PROBABILITIES = {
    **samples.enriched(pointwise(kinks=(0.5, 0, 1), domain=_as_probability), edge=_near_the_ends),
    "random": lambda draw, site: 0.01 + 0.98 * draw.uniform(),
}
logit = Op(
    "logit",
    _logit,
    _logit_error,
    (Input("x", _PROBABILITIES),),
    attrs=(Attr("eps", attrs.or_null(_margin), None, examples=(None, 1e-6, 1e-3, 0.25)),),
)
logit_grad = gradient_of(
    logit, "x dy", _logit_grad, _logit_grad_error, conventions=(OUTSIDE, GRADIENT_AT_NAN)
)
