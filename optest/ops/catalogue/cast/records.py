"""Conversions between dtypes. Their references round by themselves, so that ties are judged."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from optest.data.dtypes import ADDED_DTYPES, DTYPES, Array, DType, find_dtype
from optest.data.rounding import binade, rounded
from optest.model.programs import Step
from optest.ops.catalogue.binary.quotients import either_side, is_power_of_two, quotient_error
from optest.ops.catalogue.cast import recipes as cast_samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.record import ANY_KIND, NUMBERS, Feature, Growth, Input, Op, Output

INTEGER_OVERFLOW = Convention(
    "a value past an integer type's range", ("wrap", "saturate", "wrap_int64", "saturate_int32")
)
FLOAT_OVERFLOW = Convention(
    "a value past a float type's range", ("overflow", "saturate_finite", "saturate_all")
)
NAN_TO_INTEGER = Convention("NaN as an integer", ("nan_to_zero", "nan_to_lowest", "nan_to_highest"))
NAN_QUANTIZED = Convention("NaN, quantized", ("nan_to_zero_point", *NAN_TO_INTEGER.choices))
ODD_ZERO_POINT = Convention("a tie with an odd zero point", ("round_first", "add_first"))
DOUBLE_ROUNDING = Convention("rounding to a narrow float", ("direct", "through_float32"))
TO_A_POWER = Convention("rounding to a power of two", ("nearest_power", "power_up", "power_down"))
NOT_POSITIVE = Convention(
    "zero or less as a power of two", ("drop_sign", "negative_to_nan", "zero_to_nan")
)

_DRAWN = tuple(name for name in DTYPES if name not in ADDED_DTYPES)
_Y = (Output("y", itemgetter("to")),)


def _uses(dtype: str, step: Step) -> bool:
    return any(tensor.dtype == dtype for tensor in step.tensors)


_GROWTH = Growth(
    values=tuple(Feature(name, f"x or y is {name}", partial(_uses, name)) for name in ADDED_DTYPES)
)


def dtype_attr(fits: Callable[[DType], bool], wanted: str) -> attrs.Converter:
    def convert(value: Any) -> str:
        dtype = find_dtype(value) if isinstance(value, str) else None
        if dtype is None or not fits(dtype):
            raise ValueError(f"must be {wanted}")
        return dtype.name

    return convert


def _roundable(x: Array) -> Array:
    """As float64, with any dropped bits noted in the last, so that a later rounding is right."""
    if x.dtype.kind not in "iu":
        return x.astype(np.float64, copy=False)
    sticky = (x >> 11 | (x & 0x7FF != 0).astype(x.dtype)) << 11
    return np.where(np.abs(x * 1.0) < 2.0**53, x, sticky).astype(np.float64)


def _to_power_of_two(x: Array, to: DType, follow: Choices) -> Array:
    single = rounded(x, DTYPES["float32"])
    x = follow.patch(DOUBLE_ROUNDING, (single != x) & ~np.isnan(x), x, through_float32=single)
    size = np.maximum(np.abs(x), to.lowest)
    below = np.where(np.isfinite(size), binade(size, to), size)
    above = np.where(below < size, 2 * below, below)
    # PyTorch and ml_dtypes take a float32 subnormal that is above the least power up.
    y = np.where((size < 1.5 * below) & (below > to.lowest), below, above)
    y = follow.patch(TO_A_POWER, below < size, y, power_up=above, power_down=below)
    past, top = y > to.highest, np.where(np.isinf(x), np.nan, to.highest)
    y = np.where(past, np.nan, y)
    y = follow.patch(FLOAT_OVERFLOW, past, y, saturate_finite=top, saturate_all=to.highest)
    negative_to_nan = np.where(x < 0, np.nan, y)
    return follow.patch(
        NOT_POSITIVE, x <= 0, y, negative_to_nan=negative_to_nan, zero_to_nan=np.nan
    )


def _to_float(x: Array, to: DType, follow: Choices) -> Array:
    if to.name == "float64":
        return x.astype(np.float64)
    x = _roundable(x)
    if to.is_exponent_only:
        return _to_power_of_two(x, to, follow)
    y = rounded(x, to)
    if to.is_narrow:
        twice = rounded(rounded(x, DTYPES["float32"]), to)
        y = follow.patch(DOUBLE_ROUNDING, (twice != y) & ~np.isnan(x), y, through_float32=twice)
    top = np.copysign(to.highest, x)
    past = ~np.isfinite(y) & ~np.isnan(x)
    finite = np.where(np.isinf(x), y, top)
    return follow.patch(FLOAT_OVERFLOW, past, y, saturate_finite=finite, saturate_all=top)


def _saturated(whole: Array, to: DType) -> Array:
    above, below = whole >= to.highest + 1, whole < to.lowest
    inside = np.where(above | below, np.zeros_like(whole), whole).astype(to.wide)
    return np.where(
        above, to.wide.type(to.highest), np.where(below, to.wide.type(to.lowest), inside)
    )


def _to_integer(x: Array, to: DType, follow: Choices) -> Array:
    is_float = x.dtype.kind == "f"
    whole = np.trunc(np.where(np.isnan(x), 0, x)) if is_float else x
    outside = (whole < to.lowest) | (whole >= to.highest + 1)
    choice, y = follow.pick(INTEGER_OVERFLOW, outside), _saturated(whole, to)
    if choice != "saturate":
        if is_float:
            # Hardware converts to int32 or int64, and then drops the upper bits.
            wide = choice == "wrap_int64" or to.highest > DTYPES["int32"].highest
            via = DTYPES["int64" if wide else "int32"]
            too_large, whole = whole >= via.highest + 1, _saturated(whole, via)
            if choice != "saturate_int32":  # x86 gives the lowest integer for what does not fit
                whole = np.where(too_large, via.lowest, whole)
        y = np.where(outside, rounded(whole, to), y)
    ends = {"nan_to_lowest": to.wide.type(to.lowest), "nan_to_highest": to.wide.type(to.highest)}
    return follow.patch(NAN_TO_INTEGER, np.isnan(x), y, **ends)


def _cast(x: Array, *, to: str, follow: Choices) -> Array:
    if to == "bool":
        return np.asarray(x != 0)
    x = x.astype(np.int64) if x.dtype.kind == "b" else x
    return (_to_float if DTYPES[to].is_float else _to_integer)(x, DTYPES[to], follow)


def _has_conventions_for(step: Step, data: str) -> bool:
    """x86 lacks these conversions, and each compiler's stand-in overflows in its own way."""
    is_made_up = DTYPES[step.dtype].is_float and step.attrs["to"] in ("uint32", "uint64")
    if data == "nonfinite" and not DTYPES[step.attrs["to"]].has_nan:
        return False
    return not (is_made_up and data in ("overflow", "nonfinite", "extreme"))


_ANY_DTYPE = dtype_attr(lambda dtype: True, "a dtype, such as float16 or int32")
_TO_SPELLINGS = dict.fromkeys(("dtype", "dst_type"), _ANY_DTYPE)
cast = Op(
    "cast",
    _cast,
    None,
    (Input("x", cast_samples.CAST),),
    _Y,
    (Attr("to", _ANY_DTYPE, spellings=_TO_SPELLINGS, examples=_DRAWN, typical="int32"),),
    kinds=ANY_KIND,
    conventions=(
        *(INTEGER_OVERFLOW, FLOAT_OVERFLOW, NAN_TO_INTEGER),
        *(DOUBLE_ROUNDING, TO_A_POWER, NOT_POSITIVE),
    ),
    growth=_GROWTH,
    aliases=("astype", "convert_element_type"),
    derivative={"x": "dy"},
    is_worth_drawing=_has_conventions_for,
)


def _level(quotient: Array, zero_point: int, to: DType) -> Array:
    whole = quotient if to.is_float else np.rint(quotient)
    return np.asarray(np.clip(whole + zero_point, to.lowest, to.highest))


def _quantize(x: Array, *, scale: float, zero_point: int, to: str, follow: Choices) -> Array:
    target = DTYPES[to]
    if target.is_float:
        return rounded(_level(x / scale, zero_point, target), target)
    quotient = np.where(np.isnan(x), 0, x) / scale
    y, shifted = _level(quotient, zero_point, target), _level(quotient + zero_point, 0, target)
    y = follow.patch(ODD_ZERO_POINT, (quotient % 1 == 0.5) & (y != shifted), y, add_first=shifted)
    others = {"nan_to_zero": 0, "nan_to_lowest": target.lowest, "nan_to_highest": target.highest}
    return follow.patch(NAN_QUANTIZED, np.isnan(x), y, **others)


def _quantize_error(
    precision: Precision, y: Array, x: Array, *, scale: float, zero_point: int, to: str
) -> Either:
    target, quotient = DTYPES[to], x / scale
    level = partial(_level, zero_point=zero_point, to=target)
    # The scale comes rounded, and the zero point may be added before the rounding.
    doubt = quotient_error(precision, quotient) + precision.unit * np.abs(quotient + zero_point)
    if target.is_float:
        doubt = np.where(is_power_of_two(scale) & (zero_point == 0) | np.isinf(x), 0, doubt)
        below, above = (rounded(level(quotient + side), target) for side in (-doubt, doubt))
        return Either(0.0, np.where(below == y, above, below))
    # An exact tie goes to the even side.
    exact = is_power_of_two(scale) & (quotient % 1 == 0.5) & (doubt < 0.5)
    return either_side(y, level, quotient, np.where(exact, 0, doubt))


def _dequantize(x: Array, *, scale: float, zero_point: int, to: str) -> Array:
    return np.asarray((x.astype(np.float64) - zero_point) * scale)


def _dequantize_error(
    precision: Precision, y: Array, x: Array, *, scale: float, zero_point: int, to: str
) -> Array:
    # x·scale − zero_point·scale cancels. x, the scale and the product are each rounded.
    terms = (np.abs(x.astype(np.float64)) + abs(zero_point)) * scale
    return np.asarray(precision.unit * (2 * np.abs(y) + 2 * terms))


def _scale(value: Any) -> float:
    if attrs.real(value) <= 0:
        raise ValueError("must be above 0")
    return float(value)


def _zero_point(value: Any) -> int:
    if not DTYPES["int32"].holds(attrs.integer(value)):
        raise ValueError("must fit in int32")
    return int(value)


def _is_quantized(dtype: DType) -> bool:
    is_short = dtype.itemsize <= (1 if dtype.is_float else 4)
    return is_short and dtype.kind != "bool" and not dtype.is_exponent_only


def _holds_zero_point(step: Step, data: str) -> bool:
    levels = step.inputs["x"] if step.op == "dequantize" else step.outputs["y"]
    dtype, zero_point = DTYPES[levels.dtype], step.attrs["zero_point"]
    return zero_point == 0 if dtype.is_float else dtype.holds(zero_point)


_AFFINE = (
    Attr("scale", _scale, examples=(1, 0.5, 0.1, 0.037, 2), typical=0.1),
    Attr("zero_point", _zero_point, 0, examples=(0, 1, 3, -3, 100)),
)
_QUANTIZED = dtype_attr(
    _is_quantized, "an integer dtype of at most 32 bits, or a float8 or float4 with a sign"
)
FLOAT_DTYPE = dtype_attr(lambda dtype: dtype.is_float, "a float dtype")
quantize = Op(
    "quantize",
    _quantize,
    _quantize_error,
    (Input("x", cast_samples.QUANTIZE),),
    _Y,
    (*_AFFINE, Attr("to", _QUANTIZED, "int8", {"dtype": _QUANTIZED}, _DRAWN)),
    conventions=(ODD_ZERO_POINT, NAN_QUANTIZED),
    aliases=("quantize_linear", "quantize_per_tensor"),
    growth=_GROWTH,
    is_worth_drawing=_holds_zero_point,
)
dequantize = Op(
    "dequantize",
    _dequantize,
    _dequantize_error,
    (Input("x", cast_samples.DEQUANTIZE),),
    _Y,
    (*_AFFINE, Attr("to", FLOAT_DTYPE, "float32", examples=_DRAWN)),
    kinds=NUMBERS,
    aliases=("dequantize_linear",),
    growth=_GROWTH,
    usual_dtypes=("int8", "uint8", "float8_e4m3fn"),
    is_worth_drawing=_holds_zero_point,
)
