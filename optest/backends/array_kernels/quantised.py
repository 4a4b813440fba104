import math
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor
from optest.data.dtypes import DTYPES, DType


def _tiles(xp: Namespace, x: Tensor, rows: int, columns: int | None) -> Tensor:
    """(..., row blocks, rows, column blocks, columns), filled up with zeros."""
    x = xp.atleast_2d(x)
    *outer, height, width = x.shape
    down, across = -(-height // rows), 1 if columns is None else -(-width // columns)
    rows, columns = max(min(rows, height), 1), max(min(columns or width, width), 1)
    padded = xp.zeros((*outer, down * rows, across * columns), x.dtype)
    padded[..., :height, :width] = x
    return padded.reshape(*outer, down, rows, across, columns)


def _untiled(tiles: Tensor, shape: tuple[int, ...]) -> Tensor:
    *outer, down, rows, across, columns = tiles.shape
    height, width = (1, *shape)[-2:]
    whole = tiles.reshape(*outer, down * rows, across * columns)
    return whole[..., :height, :width].reshape(shape)


def _by_tile(xp: Namespace, values: Tensor) -> Tensor:
    return xp.atleast_2d(values)[..., :, None, :, None]


def _levels(xp: Namespace, x: Tensor, scale: Tensor, to: DType, ties: str = "even") -> Tensor:
    scaled = xp.clip(xp.where(scale == 0, 0, x / scale), to.lowest, to.highest)
    step: Any = 1
    if to.is_float:
        exponent = xp.frexp(xp.maximum(abs(scaled), to.smallest_normal))[1]
        step = xp.ldexp(xp.ones_like(scaled), exponent - 1 - to.fraction_bits)
    steps = scaled / step
    whole = xp.around(steps)
    if ties != "even":
        chosen = xp.trunc(steps) + xp.sign(steps) * (ties == "away")
        whole = xp.where(abs(steps - xp.trunc(steps)) == 0.5, chosen, whole)
    return whole * step if to.is_float else xp.nan_to_num(whole).astype(xp.int16)


def quantize_rows(
    xp: Namespace, x: Tensor, *, to: str, axis: Any, min_scale: float = 0.0
) -> tuple[Tensor, Tensor]:
    # Along an empty axis there is no largest, and the sum has the right shape.
    peak = (xp.max if x.size else xp.sum)(abs(x), axis=axis, keepdims=True)
    scale = xp.maximum(peak * (1 / DTYPES[to].highest), min_scale).astype(xp.float32)
    return _levels(xp, x, scale, DTYPES[to]), scale


def _power_of_two(xp: Namespace, peak: Tensor, to: DType, rule: str) -> Tensor:
    peak = peak.astype(xp.float64)
    if rule == "ceil":
        return xp.exp2(xp.ceil(xp.log2(peak / to.highest)))
    if rule == "rounded":
        peak = peak / (1 - (to.unit_roundoff / 2 if to.is_float else 2.0**-to.width))
    return xp.exp2(xp.floor(xp.log2(peak)) - math.floor(math.log2(to.highest)))


def quantize_blocks(
    xp: Namespace,
    x: Tensor,
    *,
    to: str,
    block: int | None,
    scale_dtype: str,
    global_scale: Any = 1.0,
    rule: str | None = None,
    ties: str = "even",
    min_scale: float = 0.0,
    block_rows: int = 1,
) -> tuple[Tensor, Tensor]:
    target, stored, tiles = DTYPES[to], DTYPES[scale_dtype], _tiles(xp, x, block_rows, block)
    rule = rule or ("floor" if stored.is_exponent_only else "absmax")
    top = -target.lowest if rule == "signed_max" else target.highest
    largest = abs(tiles).max(axis=(-3, -1))
    peak = xp.maximum(largest.astype(xp.float64) / global_scale, min_scale * top)
    scale = peak / top if rule.endswith("max") else _power_of_two(xp, peak, target, rule)
    if rule == "signed_max":
        scale = xp.where(tiles.max(axis=(-3, -1)) == largest, -scale, scale)
    if stored.itemsize == 1:
        scale = xp.clip(scale, stored.lowest, stored.highest)
    scale = scale.astype(stored.numpy).astype(xp.float64)
    q = _levels(xp, tiles, _by_tile(xp, scale * global_scale), target, ties)
    return _untiled(q, x.shape), scale if x.ndim > 1 else scale[0]


def dequantize_blocks(
    xp: Namespace,
    q: Tensor,
    scale: Tensor,
    *,
    block: int | None,
    scale_dtype: str | None,
    to: str,
    zero_point: Tensor = None,
    global_scale: Any = 1.0,
    block_rows: int = 1,
) -> Tensor:
    working = xp.float64 if "float64" in (to, q.dtype.name, scale.dtype.name) else xp.float32
    tiles = _tiles(xp, q.astype(working), block_rows, block)
    if zero_point is not None:
        tiles = tiles - _by_tile(xp, zero_point.astype(working))
    return _untiled(tiles * _by_tile(xp, scale) * global_scale, q.shape)


def int_matmul(
    xp: Namespace,
    a: Tensor,
    b: Tensor,
    *,
    b_dtype: str,
    a_zero_point: Tensor = None,
    b_zero_point: Tensor = None,
) -> Tensor:
    a, b = a.astype(xp.int32), b.astype(xp.int32)
    b = b if b_zero_point is None else b - b_zero_point.astype(xp.int32)
    out = a @ b
    return out if a_zero_point is None else out - a_zero_point.astype(xp.int32) * b.sum(axis=0)


def scaled_matmul(
    xp: Namespace,
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    *,
    block: int | None,
    scale_dtype: str,
    to: str,
    bias: Any = 0.0,
    global_scale: Any = 1.0,
    block_columns: int = 1,
) -> Tensor:
    """Sums each block first, as tensor cores do."""
    working = xp.float64 if "float64" in (a.dtype.name, a_scale.dtype.name) else xp.float32
    left, right = (_tiles(xp, x.astype(working), 1, block)[:, 0].swapaxes(0, 1) for x in (a, b.T))
    a_scale, b_scale = xp.atleast_2d(a_scale), xp.atleast_2d(b_scale)
    if b_scale.shape[1] > 1:
        b_scale = xp.repeat(b_scale, block_columns, axis=1)[:, : b.shape[1]]
    sums = (left @ right.swapaxes(1, 2)) * a_scale.T[:, :, None] * b_scale[:, None, :]
    return sums.sum(axis=0) * global_scale + bias


def weight_only_matmul(
    xp: Namespace,
    x: Tensor,
    weight: Tensor,
    scale: Tensor,
    *,
    weight_dtype: str,
    bias: Any = 0.0,
    **settings: Any,
) -> Tensor:
    return x @ dequantize_blocks(xp, weight, scale, to=x.dtype.name, **settings).T + bias


def _at_each_place(
    xp: Namespace, values: Tensor, x: Tensor, axis: int | None, block: int | None
) -> Tensor:
    if block:
        return xp.repeat(values, block, axis=-1)[..., : x.shape[-1]].astype(x.dtype)
    if axis is not None:
        values = xp.moveaxis(values.reshape(-1, *[1] * (x.ndim - 1)), 0, axis)
    return values.astype(x.dtype)


def fake_quantize(
    xp: Namespace,
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    *,
    quant_min: int,
    quant_max: int,
    axis: int | None,
    block: int | None = None,
) -> Tensor:
    scale, zero_point = (_at_each_place(xp, each, x, axis, block) for each in (scale, zero_point))
    levels = xp.clip(xp.around(x * (1 / scale)) + zero_point, quant_min, quant_max)
    return (levels - zero_point) * scale


def fake_quantize_grad(
    xp: Namespace,
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    dy: Tensor,
    *,
    quant_min: int,
    quant_max: int,
    axis: int | None,
    block: int | None = None,
) -> Tensor:
    scale, zero_point = (_at_each_place(xp, each, x, axis, block) for each in (scale, zero_point))
    levels = xp.around(x * (1 / scale)) + zero_point
    return xp.where((quant_min <= levels) & (levels <= quant_max), dy, 0)
