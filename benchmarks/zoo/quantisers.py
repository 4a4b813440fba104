"""A quantiser made of parts, each of which a kernel of the zoo may replace."""

import math
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import Function
from benchmarks.zoo.parts import through
from optest.data.dtypes import DTYPES, Array, DType


def peak_of(blocks: Array) -> Array:
    return np.abs(blocks).max(-1, keepdims=True, initial=0)


def scale_of(peak: Array, to: DType, stored: DType) -> Array:
    if stored.is_exponent_only:
        power = np.exp2(np.floor(np.log2(peak)) - math.floor(math.log2(to.highest)))
        return np.maximum(power, stored.lowest).astype(peak.dtype)
    return np.minimum(peak * peak.dtype.type(1 / to.highest), stored.highest)


def by_reciprocal(x: Array, scale: Array) -> Array:
    return x * np.where(scale == 0, 0, 1 / scale)


def nearest(x: Array, to: DType) -> Array:
    x = np.clip(x, to.lowest, to.highest)
    return through(x, to.numpy) if to.is_float else np.rint(x)


def blocks_with(
    peak: Function = peak_of,
    scale: Function = scale_of,
    store: Function = lambda scale, dtype: through(scale, dtype.numpy),
    divide: Function = by_reciprocal,
    level: Function = nearest,
    fill: float = 0,
) -> Function:
    """`store` gives the scale that divides, and `fill` what lies past the end of a row."""

    def kernel(x: Array, to: str, block: int | None, scale_dtype: str) -> tuple[Array, Array]:
        *outer, length = x.shape
        count = -(-length // block) if block else 1
        size, target, stored = block or length, DTYPES[to], DTYPES[scale_dtype]
        padded = np.full((*outer, count * size), fill, x.dtype)
        padded[..., :length] = x
        blocks = padded.reshape(*outer, count, size)
        found = scale(peak(blocks), target, stored)
        q = level(divide(blocks, store(found, stored)), target)
        return q.reshape(padded.shape)[..., :length], found[..., 0]

    return kernel


def rows_with(**parts: Any) -> Function:
    def kernel(x: Array, to: str, axis: Any) -> tuple[Array, Array]:
        axes = list(range(x.ndim) if axis is None else np.atleast_1d(axis))
        last = list(range(-len(axes), 0))
        moved = np.moveaxis(x, axes, last)
        outer = moved.shape[: -len(axes)]
        rows = moved.reshape(*outer, math.prod(moved.shape[-len(axes) :]))
        q, scale = blocks_with(**parts)(rows, to, None, "float32")
        scale = scale.reshape(*outer, *[1] * len(axes))
        return np.moveaxis(q.reshape(moved.shape), last, axes), np.moveaxis(scale, last, axes)

    return kernel


def dequantised(q: Array, scale: Array, block: int | None) -> Array:
    """In the scale's type, with a scale for each block of the last axis."""
    if block and scale.ndim:
        scale = np.repeat(scale, block, -1)[..., : q.shape[-1]]
    return np.asarray(q.astype(scale.dtype) * scale)


def by_groups(
    x: Array, weight: Array, scale: Array, block: int | None, add: Function = np.add
) -> Array:
    """Scales each group's sum, and not its weights."""
    total, step = np.zeros((*x.shape[:-1], len(weight)), x.dtype), block or max(x.shape[-1], 1)
    for group, start in enumerate(range(0, x.shape[-1], step)):
        part = x[..., start : start + step] @ weight[:, start : start + step].astype(x.dtype).T
        total = add(total, part * scale[:, group])
    return total
