"""Mathematical functions of one input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.activation import gates
from optest.ops.catalogue.unary import error_function
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core.bounds import Precision, relative
from optest.ops.core.flops import one_for_each
from optest.ops.core.recipes import Recipes, pointwise
from optest.ops.core.record import NUMBERS, Input, Op

Model = Callable[[Precision, Array, Array], Array]

# Four units in the last place, and two roundings for forms such as log2(x)·ln 2.
LIBRARY = relative(2, library=8)
# Twice that for functions that are built from others, such as sin/cos.
COMPOSED = relative(4, library=16)


def unary_op(
    name: str,
    reference: Callable[..., Any],
    error: Model | None,
    data: Recipes | None = None,
    *aliases: str,
    dx: str = "",
    **fields: Any,
) -> Op:
    """`dx` is its gradient."""
    poles = samples.one_of(0.0, -0.0, -1.0, 1.0)
    x = Input("x", samples.enriched(data or pointwise(), nonfinite=poles))
    return Op(
        name, reference, error, (x,), aliases=aliases, derivative={"x": dx} if dx else {}, **fields
    )


def _wave_error(precision: Precision, y: Array, x: Array) -> Array:
    return np.asarray(LIBRARY(precision, y) + _hardware_wave_error(precision, x))


def _hardware_wave_error(precision: Precision, x: Array) -> Array:
    """A GPU's own sine and cosine are right to a few roundings of 1, after they round x / 2π."""
    reduction = precision.fast_math * 3 * precision.work * np.abs(x)
    return np.asarray(8 * precision.work + np.minimum(reduction, 2))


def _wave_swing(x: Array, error: Array) -> Array:
    return np.where(error > 0.25, np.minimum(error, 2), 0)


def _tan_swing(x: Array, error: Array) -> Array:
    return np.where(error >= np.abs(np.cos(x)), np.inf, 0)


def _tan_error(precision: Precision, y: Array, x: Array) -> Array:
    if not precision.fast_math:
        return COMPOSED(precision, y)
    # The quotient of those two, whose cosine can be lost altogether.
    each = _hardware_wave_error(precision, x)
    cosine = np.maximum(np.abs(np.cos(x)) - each, precision.work**2)
    return np.asarray(COMPOSED(precision, y) + each * (1 + np.abs(y)) / cosine)


def _erf_error(precision: Precision, y: Array, x: Array) -> Array:
    # The usual short fit is a difference from 1, and itself off by a few roundings.
    return np.asarray(LIBRARY(precision, y) + 5 * precision.unit + 5 * precision.work)


def _growth_error(precision: Precision, y: Array, x: Array) -> Array:
    # exp2(x·log2 e) rounds the constant and the product, and exp magnifies both by |x|. That is why
    # even kernels that keep 16-bit intermediates form the product in the working type.
    return np.asarray(LIBRARY(precision, y) + 2 * precision.work * np.abs(x) * np.abs(y))


def exp_error(precision: Precision, y: Array, x: Array) -> Array:
    return np.asarray(_growth_error(precision, y, x) + gates.EXP_FIT * precision.work * y)


def _sinh_error(precision: Precision, y: Array, x: Array) -> Array:
    # (eˣ − e⁻ˣ)/2 cancels near 0, so its error is that of cosh.
    return _growth_error(precision, np.hypot(y, 1), x)


def _expm1_error(precision: Precision, y: Array, x: Array) -> Array:
    # Relative even near 0: exp(x) − 1 is what this op exists to avoid.
    return _growth_error(precision, y, np.maximum(x, 1))


def _log1p_error(precision: Precision, y: Array, x: Array) -> Array:
    # XLA ships a rational fit for |x| < √2 − 1, which near −0.41 is 120 ulp off in float64.
    fit = 256 * precision.work * (np.abs(x) < 0.42) if precision.dtype.name == "float64" else 0
    return np.asarray(LIBRARY(precision, y) + fit * np.abs(y))


def log_error(precision: Precision, y: Array, x: Array) -> Array:
    # A GPU's own logarithm has an absolute error between 1/2 and 2.
    return np.asarray(LIBRARY(precision, y) + 6 * precision.work * (np.abs(y) <= 1))


def _asin_error(precision: Precision, y: Array, x: Array) -> Array:
    # The forms built on atan take the root of 1 − x², which cancels near 1.
    gap = np.maximum(1 - np.abs(x), precision.tiny)
    cancelling = np.minimum(precision.unit * x * x, gap * gap) * np.abs(x) / np.sqrt(gap)
    return np.asarray(COMPOSED(precision, y) + cancelling)


def _acos_error(precision: Precision, y: Array, x: Array) -> Array:
    # π/2 − asin(x) cancels near 1.
    return _asin_error(precision, np.maximum(y, 1), x)


def _within_one(values: Array) -> Array:
    return np.where(np.abs(values) > 1, 1 / samples.nonzero(values), values)


POSITIVE = pointwise(kinks=(1,), sigma=4, domain=samples.positive)
_ABOVE_MINUS_ONE = samples.enriched(
    pointwise(domain=lambda x: np.where(x < -0.9, -x, x)), edge=samples.near_minus_one
)
WITHIN_ONE = samples.enriched(
    pointwise(kinks=(1, -1, 0), domain=_within_one),
    edge=lambda draw, site: samples.near_minus_one(draw, site) * draw.pick((-1, 1)),
)
# Just inside the range of exp in float16, float32 and float64.
_EXPONENTS = pointwise(kinks=(0, 11, 88.5, -87, 709.5, -708), sigma=2)
_ANGLES = pointwise(kinks=(np.pi / 2, np.pi, -np.pi / 2, 0, 100 * np.pi), sigma=3)
_FRACTIONS = samples.enriched(
    pointwise(kinks=(-2.5, 0.5, -1, 1.5, -0.5, 2.5, 1, 0), sigma=4), edge=samples.near_whole
)

abs_ = unary_op("abs", np.abs, None, None, "absolute", "fabs", kinds=NUMBERS)
neg = unary_op("neg", np.negative, None, None, "negative", kinds=NUMBERS, dx="-dy")
sign = unary_op("sign", np.sign, None, kinds=NUMBERS, dx="0")
square = unary_op(
    "square",
    np.square,
    None,
    samples.factors(),
    kinds=NUMBERS,
    dx="dy * (2 * x)",
    arithmetic="product",
    flops=one_for_each("y"),
)
# Hardware gives these three to about two units in the last place.
reciprocal = unary_op(
    "reciprocal",
    np.reciprocal,
    relative(0, library=4),
    pointwise(domain=samples.nonzero),
    "inv",
    dx="-dy * y * y",
)
sqrt = unary_op(
    "sqrt", np.sqrt, relative(1, library=4), pointwise(sigma=4, domain=np.abs), dx="dy / (2 * y)"
)
rsqrt = unary_op(
    "rsqrt", lambda x: 1 / np.sqrt(x), relative(1, library=5), POSITIVE, dx="-0.5 * dy * (y / x)"
)
exp = unary_op("exp", np.exp, exp_error, _EXPONENTS, dx="dy * y")
expm1 = unary_op("expm1", np.expm1, _expm1_error, _EXPONENTS, dx="dy * (y + 1)")
log = unary_op("log", np.log, log_error, POSITIVE, "ln", dx="dy / x")
log1p = unary_op("log1p", np.log1p, _log1p_error, _ABOVE_MINUS_ONE, dx="dy / (1 + x)")
log2 = unary_op("log2", np.log2, log_error, POSITIVE, dx="dy / (x * 0.6931471805599453)")
sin = unary_op("sin", np.sin, _wave_error, _ANGLES, dx="dy * cos(x)", swing=_wave_swing)
cos = unary_op("cos", np.cos, _wave_error, _ANGLES, dx="-dy * sin(x)", swing=_wave_swing)
tan = unary_op("tan", np.tan, _tan_error, _ANGLES, dx="dy * (1 + y**2)", swing=_tan_swing)
asin = unary_op("asin", np.arcsin, _asin_error, WITHIN_ONE, "arcsin", dx="dy * rsqrt(1 - x**2)")
acos = unary_op("acos", np.arccos, _acos_error, WITHIN_ONE, "arccos", dx="-dy * rsqrt(1 - x**2)")
atan = unary_op(
    "atan",
    np.arctan,
    COMPOSED,
    pointwise(kinks=(0, 1, -1), sigma=3),
    "arctan",
    dx="dy / (1 + x**2)",
)
sinh = unary_op("sinh", np.sinh, _sinh_error, _EXPONENTS, dx="dy * cosh(x)")
cosh = unary_op("cosh", np.cosh, _growth_error, _EXPONENTS, dx="dy * sinh(x)")
erf = unary_op(
    "erf",
    error_function.erf,
    _erf_error,
    pointwise(sigma=1.5),
    dx="dy * 1.1283791670955126 * exp(-(x**2))",
)
floor = unary_op("floor", np.floor, None, _FRACTIONS, dx="0")
ceil = unary_op("ceil", np.ceil, None, _FRACTIONS, dx="0")
round_ = unary_op("round", np.rint, None, _FRACTIONS, "rint", dx="0")
trunc = unary_op("trunc", np.trunc, None, _FRACTIONS, "fix", dx="0")
