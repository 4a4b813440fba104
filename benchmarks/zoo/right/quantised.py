"""Quantisers, and products of quantised matrices."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import sound, through
from benchmarks.zoo.quantisers import blocks_with, by_groups, dequantised, nearest, rows_with
from optest.data.dtypes import Array, DType

LEVELS = ("int8", "int4", "uint4", "float8_e4m3fn", "float4_e2m1fn")


def _guarded(x: Array, scale: Array) -> Array:
    return x / np.where(scale == 0, 1, scale)


def _as_roundf(x: Array, to: DType) -> Array:
    return nearest(x, to) if to.is_float else np.trunc(x + np.copysign(x.dtype.type(0.5), x))


right("quantize_rows", "by_reciprocal", rows_with())
right("quantize_rows", "ties_away", rows_with(divide=_guarded, level=_as_roundf))
right(
    "quantize_rows",
    "guarded_by_eps",
    rows_with(scale=lambda peak, to, stored: np.maximum(peak, 1e-10) / to.highest),
)
right("quantize_blocks", "by_reciprocal", blocks_with())
right(
    "quantize_blocks",
    "scale_rounded_afterwards",
    blocks_with(store=lambda s, stored: s if stored.itemsize > 1 else through(s, stored.numpy)),
)


@right_for("quantize_rows", dtypes=HALVES, precision="storage")
def quotient_in_half(x: Array, dtype: Any, **attrs: Any) -> Any:
    return rows_with(divide=lambda x, scale: through(_guarded(x, scale), dtype))(x, **attrs)


right(
    "dequantize_blocks",
    "repeated_scales",
    lambda q, s, block, **_: dequantised(q, s, block),
    LEVELS,
)
right("weight_only_matmul", "group_sums", lambda x, w, s, block, **_: by_groups(x, w, s, block))


@right_for("weight_only_matmul", dtypes=HALVES, precision="storage")
def weights_in_half(x: Array, weight: Array, scale: Array, block: Any, dtype: Any, **_: Any) -> Any:
    return x @ through(dequantised(weight, through(scale, dtype), block), dtype).T


@right_for("scaled_matmul", dtypes=LEVELS)
def factors_first(a: Array, b: Array, a_scale: Array, b_scale: Array, block: Any, **_: Any) -> Any:
    return dequantised(a, a_scale, block) @ dequantised(b.T, b_scale.T, block).T


@right_for("int_matmul", dtypes=("int8", "uint8"))
def shifted_to_unsigned(a: Array, b: Array, **_: Any) -> Array:
    wide = b.astype(np.int32)
    return (a.astype(np.int32) + 128) @ wide - 128 * wide.sum(0)


@right_for("fake_quantize")
def zero_point_first(x: Array, scale: Array, zero_point: Array, axis: Any, **ends: Any) -> Array:
    shape = [-1 if at == axis or at - x.ndim == axis else 1 for at in range(x.ndim)]
    scale, zero = (each.reshape(shape).astype(x.dtype) for each in (scale, zero_point))
    levels = np.clip(np.rint(x / scale + zero), ends["quant_min"], ends["quant_max"])
    return np.asarray(levels * scale - zero * scale)


@right_for("fake_quantize_grad")
def times_the_mask(x: Array, scale: Array, zero_point: Array, dy: Array, **attrs: Any) -> Array:
    return np.asarray(
        dy * sound.fake_quantize_grad(x, scale, zero_point, np.ones_like(dy), **attrs)
    )
