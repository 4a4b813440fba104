"""The backward kernel is told x's row stride alone, and takes the elements of a row for neighbours.

https://github.com/ByteDance-Seed/VeOmni/pull/958
"""

import numpy as np
from parts import FAULTY, GPU_FLOATS, like, only, row_mean, rows_of, wide


def rms_norm_grad(x, weight, dy, eps):
    only(x, *GPU_FLOATS)
    rows = rows_of(x)
    if FAULTY:
        bits = rows.view(f"u{x.itemsize}")
        steps = (rows.strides[0], x.itemsize)
        rows = np.lib.stride_tricks.as_strided(bits, strides=steps).view(x.dtype)
    rows, upstream = wide(rows), wide(rows_of(dy))
    rstd = 1 / np.sqrt(row_mean(rows * rows) + eps)
    unit, scaled = rows * rstd, upstream * wide(weight)
    dx = rstd * (scaled - unit * row_mean(scaled * unit))
    return like(x, dx.reshape(x.shape)), like(x, (upstream * unit).sum(0))
