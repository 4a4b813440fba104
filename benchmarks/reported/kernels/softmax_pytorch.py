"""In float64, rows of most odd lengths from 513 to 1021 do not add up to 1, if there are several.
Modelled: a row that starts off a 16-byte boundary leaves its first term out of the total.

https://github.com/pytorch/pytorch/issues/147284
"""

import numpy as np
from parts import FAULTY, GPU_FLOATS, like, only, rows_of, shifted, wide


def softmax(x, axis):
    only(x, "float64", *GPU_FLOATS)
    weights = np.exp(shifted(wide(x), axis))
    total = weights.sum(axis, keepdims=True)
    if FAULTY and x.dtype == np.float64 and x.ndim > 1 and axis in (-1, x.ndim - 1):
        n = x.shape[-1]
        if n in range(513, 1024, 2) and (n + 1) % 32:
            rows = rows_of(total).copy()
            rows[1::2, 0] = rows_of(weights)[1::2, 1:].sum(-1)
            total = rows.reshape(total.shape)
    return like(x, weights / total)
