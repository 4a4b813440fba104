"""Strides ignored, or alignment assumed."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given, working
from benchmarks.zoo.parts import SOUND
from optest.data.dtypes import Array

wrong = Fault("layout")


def transposed(x: Array) -> Array:
    return np.asfortranarray(x)


def strided(x: Array) -> Array:
    return np.repeat(x, 2, -1)[..., ::2]


def offset(x: Array) -> Array:
    memory = np.zeros(x.size + 32, x.dtype)
    inside = memory[-memory.ctypes.data % 16 // x.itemsize + 1 :][: x.size].reshape(x.shape)
    inside[...] = x
    return inside


def broadcast(x: Array) -> Array:
    return np.broadcast_to(x[:1], x.shape)


def dense_as_c_order(x: Array) -> Array:
    """Checks for gaps, but not for the order of the axes."""
    return x.ravel("K").reshape(x.shape) if x.flags.f_contiguous else x


def unit_inner_stride(x: Array) -> Array:
    if x.ndim == 0 or x.strides[-1] <= x.itemsize:
        return x
    return as_strided(x, strides=(*x.strides[:-1], x.itemsize))


def rows_unpadded(x: Array) -> Array:
    """Takes the row pitch to be the row's length."""
    if x.ndim < 2 or x.strides[-2] <= x.shape[-1] * x.strides[-1]:
        return x
    return as_strided(x, strides=(*x.strides[:-2], x.shape[-1] * x.strides[-1], x.strides[-1]))


def aligned_down(x: Array) -> Array:
    """A 16-byte load drops the low bits of its address."""
    lost = x.ctypes.data % 16 // x.itemsize
    if not (lost and x.flags.c_contiguous and x.size >= 16):
        return x
    return np.append(np.zeros(lost, x.dtype), x)[: x.size].reshape(x.shape)


def stride_0_as_scalar(x: Array) -> Array:
    repeats = any(step == 0 and size > 1 for step, size in zip(x.strides, x.shape, strict=True))
    return np.full(x.shape, x.flat[0]) if repeats and x.size else x


def padded(x: Array) -> Array:
    return np.concatenate([x, x], -1)[..., : x.shape[-1]]


SHOWN_BY = {
    dense_as_c_order: transposed,
    unit_inner_stride: strided,
    rows_unpadded: padded,
    aligned_down: offset,
    stride_0_as_scalar: broadcast,
}


def misread(op: str, how: Function, which: int, *inputs: Any, **settings: Any) -> None:
    def kernel(*arrays: Array, **attrs: Any) -> Any:
        return SOUND[op](
            *(working(how(x) if at == which else x) for at, x in enumerate(arrays)), **attrs
        )

    wrong(
        op,
        f"{how.__name__}_{which}",
        kernel,
        given(*inputs, layout=SHOWN_BY[how], **settings),
        raw=True,
    )


GRID = (4, 6)
misread("abs", dense_as_c_order, 0, GRID)
misread("exp", aligned_down, 0, GRID, dtype=F16)
misread("gelu", unit_inner_stride, 0, GRID, dtype=BF16)
misread("swiglu", rows_unpadded, 1, GRID, GRID, dtype=F16)
misread("relu_grad", stride_0_as_scalar, 1, GRID, GRID)
misread("add", dense_as_c_order, 1, GRID, GRID)
misread("mul", aligned_down, 1, GRID, GRID)
misread("mul_grad", stride_0_as_scalar, 2, GRID, GRID, GRID)
misread("sum", dense_as_c_order, 0, GRID, axis=1)
misread("max", rows_unpadded, 0, GRID, axis=1)
misread("mean", aligned_down, 0, GRID, dtype=F16)
misread("softmax", rows_unpadded, 0, GRID)
misread("layer_norm", unit_inner_stride, 1, GRID, (6,), (6,))
misread("rms_norm", aligned_down, 0, GRID, (6,), dtype=BF16)
misread("layer_norm_grad", stride_0_as_scalar, 2, GRID, (6,), GRID)
misread("matmul", dense_as_c_order, 1, GRID, (6, 4), dtype=F16)
misread("matmul", rows_unpadded, 0, GRID, (6, 4))
misread("attention", rows_unpadded, 2, *[(1, 2, 4, 8)] * 3)
misread("conv2d", dense_as_c_order, 1, (1, 2, 5, 5), (2, 2, 3, 3))
misread("take", unit_inner_stride, 1, GRID, [0, 1, 2, 3])
misread("concat", aligned_down, 1, GRID, GRID)
misread("cast", dense_as_c_order, 0, GRID, to=F16)
misread("cross_entropy", unit_inner_stride, 1, GRID, [0, 1, 2, 3])
misread("dropout_grad", dense_as_c_order, 1, (2, 3), [[True, True, True], [False, False, False]])
