"""Arithmetic and comparisons of two inputs that broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.catalogue.activation import gates
from optest.ops.catalogue.binary.operands import FIRST, SECOND, binary_op
from optest.ops.catalogue.binary.quotients import either_side, is_power_of_two, quotient_error
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core.bounds import Either, Precision, relative
from optest.ops.core.conventions import LIMIT_AT_INFINITY, Choices, Convention
from optest.ops.core.flops import one_for_each
from optest.ops.core.recipes import Site, ordinary, pointwise, sprinkled
from optest.ops.core.record import ANY_KIND, NUMBERS, Op

_DIVISORS = pointwise(second=True, domain=samples.nonzero)
_COUNTS = {"counts": samples.one_of(1, 2, 2, 4)}
"""With these, the sums in a gradient are exact in any order."""


def _div_error(precision: Precision, out: Array, x: Array, y: Array) -> Array:
    # The reciprocal of a large y can underflow.
    return np.asarray(quotient_error(precision, out) + precision.tiny * np.abs(x))


def _once_each(kind: str, to_x: str, to_y: str) -> dict[str, Any]:
    """For an op that is one floating-point operation, with these gradients."""
    return {"arithmetic": kind, "flops": one_for_each("out"), "derivative": {"x": to_x, "y": to_y}}


add = binary_op(
    "add",
    np.add,
    None,
    {**FIRST, **_COUNTS},
    {**SECOND, **_COUNTS},
    kinds=NUMBERS,
    aliases=("tensor_add", "add_v2"),
    **_once_each("sum", "dout", "dout"),
)
sub = binary_op(
    "sub",
    np.subtract,
    None,
    kinds=NUMBERS,
    aliases=("subtract",),
    **_once_each("sum", "dout", "-dout"),
)
mul = binary_op(
    "mul",
    np.multiply,
    None,
    {**samples.factors(), **_COUNTS},
    {**samples.factors(second=True), **_COUNTS},
    kinds=NUMBERS,
    aliases=("multiply",),
    **_once_each("product", "dout * y", "dout * x"),
)
div = binary_op(
    "div",
    np.divide,
    _div_error,
    {**FIRST, **_COUNTS},
    {**_DIVISORS, "counts": samples.one_of(1)},
    aliases=("divide", "true_divide", "real_div"),
    **_once_each("quotient", "dout / y", "-(dout * (out / y))"),
)


def _comparing(name: str, reference: np.ufunc, *aliases: str, dtype: str | None = None) -> Op:
    own = {"adjacent": samples.adjacent, **({} if dtype else _COUNTS)}
    x, y = {**FIRST, **own}, {**SECOND, **own}
    return binary_op(name, reference, None, x, y, dtype=dtype, kinds=ANY_KIND, aliases=aliases)


maximum = _comparing("maximum", np.maximum)
minimum = _comparing("minimum", np.minimum)
equal = _comparing("equal", np.equal, "eq", dtype="bool")
less = _comparing("less", np.less, "lt", dtype="bool")
greater = _comparing("greater", np.greater, "gt", dtype="bool")
not_equal = _comparing("not_equal", np.not_equal, "ne", dtype="bool")
less_equal = _comparing("less_equal", np.less_equal, "le", "less_or_equal", dtype="bool")
greater_equal = _comparing(
    "greater_equal", np.greater_equal, "ge", "greater_or_equal", dtype="bool"
)


def _pow(x: Array, y: Array) -> Array:
    if x.dtype.kind != "i":
        return np.asarray(np.power(x, y))
    # A negative power of an integer is truncated, which leaves only those of 1 and −1.
    return np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.where(y < 0, y & 1, y)))


def _pow_error(precision: Precision, out: Array, x: Array, y: Array) -> Array:
    # exp2(y·log2 x) magnifies the error of its argument, and y that of a GPU's logarithm near 1.
    argument = (2 * precision.unit + 4 * precision.work) * np.abs(np.log(np.abs(out)))
    near_one = (np.abs(x) > 0.5) & (np.abs(x) < 2) & (np.abs(x) != 1)
    share = np.minimum(argument + 4 * precision.work * near_one * np.abs(y), 0.25)
    return np.asarray(relative(2, library=8)(precision, out) + share * np.abs(out))


def _positive_base(draw: Draw, site: Site) -> Array:
    if not site.dtype.is_float:
        return samples.bases(draw, site)
    return samples.positive(ordinary(draw, site, 2))


def _ordinary_exponent(draw: Draw, site: Site) -> Array:
    return ordinary(draw, site) if site.dtype.is_float else samples.exponents(draw, site)


def _signed_base(draw: Draw, site: Site) -> Array:
    if not site.dtype.is_float:
        return samples.bases(draw, site)
    return sprinkled(draw, ordinary(draw, site, 2), draw.pick((0, 1, -1, -2)), 0.3)


def _whole_exponent(draw: Draw, site: Site) -> Array:
    return samples.whole(7, signed=site.dtype.is_float)(draw, site)


pow_ = binary_op(
    "pow",
    _pow,
    _pow_error,
    {
        **samples.enriched(pointwise(domain=np.abs), nonfinite=samples.one_of(1, -1, 0.5)),
        "random": _positive_base,
        "edge": samples.bases,
        "whole": _signed_base,
    },
    {**SECOND, "random": _ordinary_exponent, "edge": samples.exponents, "whole": _whole_exponent},
    kinds=NUMBERS,
    aliases=("power",),
    derivative={
        "x": "where(y == 0, 0, dout * y * x ** (y - 1))",
        "y": "where(x == 0, 0, dout * out * log(x))",
    },
)

BY_ZERO = Convention("the floor of a division by zero", ("infinite", "undefined"))
INFINITE_DIVIDEND = Convention("the floor of an infinite quotient", ("by_fmod", "by_floor"))
INFINITE_DIVISOR = Convention("a division by infinity", ("from_below", "to_zero"))


def _floor_divide(x: Array, y: Array, *, follow: Choices) -> Array:
    out = np.asarray(np.floor_divide(x, y))
    if out.dtype.kind != "f":
        return out
    out = follow.patch(BY_ZERO, (y == 0) & np.isinf(out), out, undefined=np.nan)
    out = follow.patch(INFINITE_DIVIDEND, np.isinf(x) & (y != 0), out, by_floor=x / y)
    return follow.patch(INFINITE_DIVISOR, np.isinf(y) & (out == -1), out, to_zero=0)


def _quotient_and_doubt(precision: Precision, x: Array, y: Array) -> tuple[Array, Array]:
    quotient = x / y
    doubt = np.where(is_power_of_two(y), 0, quotient_error(precision, quotient))
    # A quotient that underflows can lose its sign.
    vanishing = (np.abs(quotient) < precision.tiny) & (x != 0) & np.isfinite(y)
    return quotient, doubt + vanishing * precision.tiny


def _floor_divide_error(precision: Precision, out: Array, x: Array, y: Array) -> Either:
    quotient, doubt = _quotient_and_doubt(precision, x, y)
    # Going by the remainder, a kernel rounds x less that, even where y is a power of two.
    doubt = np.where(
        np.abs(quotient) * precision.unit > 0.25, quotient_error(precision, out), doubt
    )
    return either_side(out, np.floor, np.where(np.isinf(y), np.nan, quotient), doubt)


def _remainder(x: Array, y: Array, *, follow: Choices) -> Array:
    out = np.asarray(np.remainder(x, y))
    return follow.patch(LIMIT_AT_INFINITY, np.isinf(y) & np.isfinite(x), out, formula=np.nan)


def _remainder_error(precision: Precision, out: Array, x: Array, y: Array) -> Either:
    quotient, doubt = _quotient_and_doubt(precision, x, y)
    share = out / y
    other = np.where(share < doubt, out + y, np.where(1 - share <= doubt, out - y, out))
    # x − floor(x/y)·y cancels, and where the quotient is in doubt by whole steps, x is lost.
    product = precision.common * np.maximum(np.abs(x - out), np.abs(x - other))
    lost = np.where(np.isinf(quotient), 1, np.where(doubt > 0.5, doubt + 1, 0)) * np.abs(y)
    return Either(product + lost + precision.unit * np.abs(out), other)


def _stepping(
    name: str, reference: Callable[..., Any], error: Callable[..., Any], **rest: Any
) -> Op:
    # With `whole`, quotients are whole, or have more digits than a 16-bit float holds.
    x = {**pointwise(sigma=10), "whole": samples.whole(4000)}
    y = {**_DIVISORS, "whole": samples.whole(9, zero=False)}
    return binary_op(name, reference, error, x, y, kinds=NUMBERS, **rest)


floor_divide = _stepping(
    "floor_divide",
    _floor_divide,
    _floor_divide_error,
    conventions=(BY_ZERO, INFINITE_DIVIDEND, INFINITE_DIVISOR),
    aliases=("floor_div",),
    derivative={"x": "0", "y": "0"},
)
remainder = _stepping(
    "remainder",
    _remainder,
    _remainder_error,
    conventions=(LIMIT_AT_INFINITY,),
    aliases=("mod", "floor_mod"),
    derivative={"x": "dout", "y": "-dout * floor_divide(x, y)"},
)


def _fmod(x: Array, y: Array, *, follow: Choices) -> Array:
    out = np.asarray(np.fmod(x, y))
    return follow.patch(LIMIT_AT_INFINITY, np.isinf(y) & np.isfinite(x), out, formula=np.nan)


def _fmod_error(precision: Precision, out: Array, x: Array, y: Array) -> Either:
    of_sizes = _remainder_error(precision, np.abs(out), np.abs(x), np.abs(y))
    return Either(of_sizes.error, of_sizes.other * np.copysign(1, x))


fmod = _stepping(
    "fmod",
    _fmod,
    _fmod_error,
    conventions=(LIMIT_AT_INFINITY,),
    aliases=("truncate_mod",),
    derivative={"x": "dout", "y": "-dout * trunc(x / y)"},
)


def _logaddexp_error(precision: Precision, out: Array, x: Array, y: Array) -> Array:
    # The logarithm of a sum between 1 and 2 is added to the larger input, and may cancel it.
    fit = gates.EXP_FIT * precision.work * gates.sigmoid(-np.abs(x - y))
    return np.asarray(relative(3, library=8)(precision, np.abs(out) + 1) + np.nan_to_num(fit))


atan2 = binary_op(
    "atan2",
    np.arctan2,
    relative(4, library=16),
    aliases=("arctan2",),
    # At the origin libraries give 0 or NaN, which are relu's conventions for a NaN that it masks.
    derivative={
        "elsewhere": "where((x == 0) & (y == 0), -1, 1)",
        "x": "relu_grad(elsewhere, dout * y / (x**2 + y**2))",
        "y": "relu_grad(elsewhere, -dout * x / (x**2 + y**2))",
    },
)
logaddexp = binary_op(
    "logaddexp",
    np.logaddexp,
    _logaddexp_error,
    pointwise(sigma=3),
    pointwise(sigma=3, second=True),
    derivative={"x": "dout * exp(x - out)", "y": "dout * exp(y - out)"},
)
