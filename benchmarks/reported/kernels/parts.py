"""What the kernels share. With MENDED set in the environment, each is its own right twin."""

import os

import numpy as np

np.seterr(all="ignore")

FAULTY = "MENDED" not in os.environ
GPU_FLOATS = ("float32", "float16", "bfloat16")
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
METAL_TYPES = (*GPU_FLOATS, *INTEGERS, "bool")


def only(x, *dtypes):
    """Skips the test unless x has one of these dtypes."""
    if x.dtype.name not in dtypes:
        raise NotImplementedError(f"no kernel for {x.dtype.name}")


def wide(x):
    """x in working precision."""
    if x.dtype.kind in "iub":
        return x
    return x.astype(np.float64 if x.dtype == np.float64 else np.float32)


def like(x, result):
    return np.asarray(result).astype(x.dtype, order="C")


def pair(value):
    return (value, value) if np.ndim(value) == 0 else tuple(value)


def rows_of(x):
    """x as a matrix with the same last axis: a view, where its strides allow one."""
    return x.reshape(int(np.prod(x.shape[:-1])), x.shape[-1])


def row_mean(x):
    return x.sum(-1, keepdims=True) / x.shape[-1]


def shifted(x, axis):
    return x - x.max(axis, keepdims=True, initial=-np.inf)


def framed(x, padding):
    """Images with a border of zeros."""
    return np.pad(x, [(0, 0), (0, 0), *((size, size) for size in pair(padding))])


def taps(window, outputs, stride, dilation=1):
    """Each place in a window, with the index of the pixels that it meets in a framed image."""
    for place in np.ndindex(*window):
        axes = zip(place, outputs, pair(stride), pair(dilation), strict=True)
        yield place, (..., *(slice(i * gap, i * gap + n * step, step) for i, n, step, gap in axes))


def grouped(x, groups, axis):
    """x with one axis split into (groups, the rest)."""
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])
