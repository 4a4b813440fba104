"""The kernel for a single row indexes the saved mean and variance by column, and so reads past
their one element. Modelled: it finds zeros there.

https://github.com/PaddlePaddle/Paddle/pull/35480
"""

import numpy as np
from parts import FAULTY, like, only, row_mean, rows_of, wide


def layer_norm_grad(x, weight, dy, eps):
    only(x, "float16", "float32", "float64")
    rows, upstream = (np.ascontiguousarray(wide(rows_of(tensor))) for tensor in (x, dy))
    mean = row_mean(rows)
    variance = row_mean((rows - mean) ** 2)
    if FAULTY and len(rows) == 1:
        first = np.arange(x.shape[-1]) == 0
        mean, variance = np.where(first, mean, 0), np.where(first, variance, 0)
    rstd = 1 / np.sqrt(variance + eps)
    unit, scaled = (rows - mean) * rstd, upstream * wide(weight)
    dx = rstd * (scaled - row_mean(scaled) - unit * row_mean(scaled * unit))
    return like(x, dx.reshape(x.shape)), like(x, (upstream * unit).sum(0)), like(x, upstream.sum(0))
