"""Faults of quantisers, and of products of quantised matrices."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Proof, given
from benchmarks.zoo.parts import NAN, bfloat16, sound, through, with_attrs, with_inputs, written
from benchmarks.zoo.quantisers import (
    blocks_with,
    by_groups,
    dequantised,
    nearest,
    peak_of,
    rows_with,
    scale_of,
)
from optest.data.dtypes import Array, DType

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
overflow, precision, ties = Fault("range"), Fault("precision"), Fault("kinks and ties")
nonfinite, layout, empty = Fault("NaN and infinity"), Fault("layout"), Fault("empty")
E4M3, FP4 = "float8_e4m3fn", "float4_e2m1fn"
MX = {"to": FP4, "scale_dtype": "float8_e8m0fnu"}


def in_both(fault: Fault, label: str, proof: Proof, **parts: Any) -> None:
    fault("quantize_rows", label, rows_with(**parts), proof)
    fault("quantize_blocks", label, blocks_with(**parts), proof)


def _cut(x: Array, to: DType) -> Array:
    return nearest(x, to) if to.is_float else np.trunc(x)


def _ties_away(x: Array, to: DType) -> Array:
    return nearest(x * x.dtype.type(1 + 2.0**-23), to)


def _one_step_more(peak: Array, to: DType, stored: DType) -> Array:
    return scale_of(peak * to.highest / (to.highest + (not to.is_float)), to, stored)


def _rounded_up(peak: Array, to: DType, stored: DType) -> Array:
    if not stored.is_exponent_only:
        return scale_of(peak, to, stored)
    return np.asarray(np.maximum(np.exp2(np.ceil(np.log2(peak / to.highest))), stored.lowest))


def _unclamped(x: Array, to: DType) -> Array:
    return through(x, to.numpy) if to.is_float else nearest(x, to)


def _without_nan(blocks: Array) -> Array:
    return peak_of(np.nan_to_num(blocks))


ROWS, ZEROS = given((3, 64)), given([[0.0, 0.0], [3.0, 1.0]], to=E4M3)
in_both(formula, "peak_without_abs", given([[-3.0, 1]]), peak=lambda x: peak_of(x.clip(0)))
in_both(formula, "divides_by_128", ROWS, scale=_one_step_more)
in_both(formula, "eps_added", given([[1e-3, 3e-4]]), peak=lambda x: peak_of(x) + 1e-6)
in_both(formula, "zero_scale_divides", ZEROS, divide=np.divide)
in_both(
    tail, "peak_misses_the_last", given([[1.0] * 31 + [3]]), peak=lambda x: peak_of(x[..., :-1])
)
in_both(precision, "truncates", ROWS, level=_cut)
in_both(precision, "peak_in_half", ROWS, peak=lambda x: through(peak_of(x), np.float16))
in_both(precision, "inverse_in_bfloat16", given((9, 64)), store=lambda s, _: through(s, bfloat16))
in_both(nonfinite, "nan_dropped", given([[3.0, NAN]]), peak=_without_nan)
tail(
    "quantize_rows",
    "peak_of_1024",
    rows_with(peak=lambda x: peak_of(x[..., :1024])),
    given((5, 4000)),
)
tail("quantize_blocks", "padded_with_ones", blocks_with(fill=1), given([[0.3, 0.1]]))
formula(
    "quantize_blocks", "exponent_rounded_up", blocks_with(scale=_rounded_up), given([[7.0]], **MX)
)
formula(
    "quantize_blocks",
    "unrounded_e4m3_scale",
    blocks_with(store=lambda s, stored: s if stored.name == E4M3 else through(s, stored.numpy)),
    given((9, 64), to=FP4, block=16, scale_dtype=E4M3),
)
ties("quantize_blocks", "ties_away", blocks_with(level=_ties_away), given([[5.0, 2.5]], **MX))
overflow(
    "quantize_blocks",
    "no_saturation",
    blocks_with(level=_unclamped),
    given([[7.9]], to=E4M3, scale_dtype="float8_e8m0fnu"),
)


def _next_scale(scale: Array) -> Array:
    return np.roll(scale, 1, -1) if scale.ndim else scale


def _as_unsigned(q: Array) -> Array:
    return q.view(np.uint8) & 15 if q.dtype.name == "int4" else q


def _without_subnormals(q: Array) -> Array:
    return np.where(np.abs(q) < 1, 0, q)


TWO_BLOCKS = ([[-3, 5] * 20], [[0.5, 0.25]])
NIBBLES = given(*TWO_BLOCKS, dtype="int4")
formula("dequantize_blocks", "no_sign", with_inputs("dequantize_blocks", _as_unsigned, 0), NIBBLES)
formula(
    "dequantize_blocks",
    "half_is_zero",
    with_inputs("dequantize_blocks", _without_subnormals, 0),
    given([0.5], [1], dtype=FP4),
)
formula(
    "dequantize_blocks",
    "scale_without_sign",
    with_inputs("dequantize_blocks", np.abs, 1),
    given([3], [-1], dtype="int4"),
)
axis("dequantize_blocks", "next_scale", with_inputs("dequantize_blocks", _next_scale, 1), NIBBLES)
precision(
    "dequantize_blocks",
    "scale_in_half",
    with_inputs("dequantize_blocks", lambda s: through(s, np.float16), 1),
    given([100], [0.1], dtype="int8"),
)


@tail.of("dequantize_blocks", NIBBLES)
def whole_blocks_only(q: Array, scale: Array, block: Any, **_: Any) -> Array:
    length = q.shape[-1]
    return written(dequantised(q, scale, block), np.arange(length) < length - length % (block or 1))


@layout.of("dequantize_blocks", given([[1] * 40] * 2, [[1, 2], [3, 4]], dtype="int8"))
def scales_of_a_flat_tensor(q: Array, scale: Array, block: Any, **_: Any) -> Array:
    if not (block and q.size):
        return dequantised(q, scale, block)
    return dequantised(q.ravel(), scale.ravel(), block).reshape(q.shape)


@overflow.of("int_matmul", given([[255, 255]], [[127], [127]], dtype="uint8"))
def pairs_saturate(a: Array, b: Array, **_: Any) -> Array:
    total = np.zeros((len(a), b.shape[1]), np.int32)
    for k in range(0, len(b), 2):
        total += (a[:, k : k + 2].astype(np.int32) @ b[k : k + 2].astype(np.int32)).clip(
            -32768, 32767
        )
    return total


@precision.of("int_matmul", given([[127] * 1201], [[127]] * 1201, dtype="int8"))
def summed_in_float(a: Array, b: Array, **_: Any) -> Array:
    return a.astype(np.float32) @ b.astype(np.float32)


@formula.of("int_matmul", given([[200]], [[1]], dtype="uint8"))
def read_as_signed(a: Array, b: Array, **attrs: Any) -> Any:
    return sound.int_matmul(a.astype(np.int8), b, **attrs)


@tail.of("int_matmul", given([[1] * 5], [[1]] * 5, dtype="int8"))
def depth_in_fours(a: Array, b: Array, **attrs: Any) -> Any:
    return sound.int_matmul(a[:, : len(b) // 4 * 4], b[: len(b) // 4 * 4], **attrs)


def scaled(depth: int = 64, blocks: int = 1, **attrs: Any) -> Proof:
    return given((3, depth), (depth, 3), (3, blocks), (blocks, 3), dtype=E4M3, **attrs)


def _first(index: int) -> Any:
    return lambda s: s.take([0] * s.shape[index], index) if s.ndim and s.size else s


axis("scaled_matmul", "first_rows_scale", with_inputs("scaled_matmul", _first(0), 2), scaled())
axis(
    "scaled_matmul",
    "first_blocks_scale",
    with_inputs("scaled_matmul", _first(0), 3),
    scaled(64, 2, block=32),
)
nonfinite(
    "scaled_matmul",
    "nan_as_480",
    with_inputs("scaled_matmul", lambda a: np.nan_to_num(a, nan=480), 0),
    given([[NAN]], [[1]], [[1]], [[1]], dtype=E4M3),
)
precision(
    "scaled_matmul",
    "scale_in_bfloat16",
    with_inputs("scaled_matmul", lambda s: through(s, bfloat16), 2),
    scaled(),
)


@overflow.of("scaled_matmul", given([[448]], [[448]], [[0.01]], [[0.01]], dtype=E4M3))
def stored_before_scaling(a: Array, b: Array, *scales: Array, **attrs: Any) -> Any:
    if attrs["block"]:
        return sound.scaled_matmul(a, b, *scales, **attrs)
    return through(a @ b, np.float16) * scales[0] * scales[1]


@empty.of("scaled_matmul", scaled(0))
def no_depth_no_write(a: Array, *others: Array, **attrs: Any) -> Array:
    return written(sound.scaled_matmul(a, *others, **attrs), a.shape[1] > 0)


def weights(depth: int = 64, dtype: str = F16, **attrs: Any) -> Proof:
    levels = np.arange(3 * depth).reshape(3, depth) * 7 % 16 - 8
    return given((2, depth), levels, (3, -(-depth // 32)), dtype=dtype, **attrs)


def _swapped(weight: Array) -> Array:
    return weight[:, np.minimum(np.arange(weight.shape[1]) ^ 1, weight.shape[1] - 1)]


def _symmetric(weight: Array) -> Array:
    return np.maximum(weight.astype(np.int8), -7) if weight.dtype.name == "int4" else weight


def _weights_through(fault: Fault, label: str, change: Any, which: int, **attrs: Any) -> None:
    fault(
        "weight_only_matmul",
        label,
        with_inputs("weight_only_matmul", change, which),
        weights(**attrs),
    )


_weights_through(layout, "nibbles_swapped", _swapped, 1)
_weights_through(formula, "no_sign", _as_unsigned, 1)
_weights_through(formula, "minus_eight_is_minus_seven", _symmetric, 1, dtype=BF16)
_weights_through(axis, "scales_transposed", lambda s: s.T.reshape(s.shape), 2)
_weights_through(
    precision, "x_through_fp8", lambda x: through(x.clip(-448, 448), E4M3), 0, dtype=BF16
)


@tail.of("weight_only_matmul", weights(40))
def last_group_dropped(x: Array, weight: Array, scale: Array, block: Any, **_: Any) -> Array:
    whole = x.shape[-1] - x.shape[-1] % (block or 1)
    return by_groups(x[..., :whole], weight[:, :whole], scale, block)


@precision.of("weight_only_matmul", weights(4096))
def groups_added_in_half(x: Array, weight: Array, scale: Array, block: Any, **_: Any) -> Array:
    return by_groups(x, weight, scale, block, lambda total, part: through(total + part, np.float16))


def _fake(change: Any) -> Any:
    return lambda x, scale, *rest, **attrs: sound.fake_quantize(change(x), scale, *rest, **attrs)


ties(
    "fake_quantize", "ties_away", _fake(lambda x: x * np.float32(1 + 2.0**-23)), given([2.5], 1, 0)
)
precision(
    "fake_quantize", "x_in_half", _fake(lambda x: through(x, np.float16)), given([2.5001], 1, 0)
)
formula(
    "fake_quantize",
    "top_is_127",
    with_attrs("fake_quantize", quant_max=127),
    given([200], 1, 0, quant_max=255),
)
formula(
    "fake_quantize",
    "no_zero_point",
    with_inputs("fake_quantize", np.zeros_like, 2),
    given([120], 1, 9),
)
formula("fake_quantize_grad", "never_masked", lambda x, s, z, dy, **_: dy, given([200], 1, 0, [1]))


@ties.of("fake_quantize_grad", given([127], 1, 0, [1]))
def ends_left_out(*inputs: Array, quant_min: int, quant_max: int, **attrs: Any) -> Any:
    return sound.fake_quantize_grad(
        *inputs, quant_min=quant_min + 1, quant_max=quant_max - 1, **attrs
    )
