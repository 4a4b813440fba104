"""The variance is the mean square less the squared mean, which cancels where a row's spread is
small beside its mean.

https://github.com/pytorch/pytorch/issues/40302
"""

import numpy as np
from parts import FAULTY, like, only, row_mean, wide


def layer_norm(x, weight, bias, eps):
    only(x, "float16", "float32", "float64")
    rows = np.ascontiguousarray(wide(x))
    mean = row_mean(rows)
    if FAULTY:
        variance = np.maximum(row_mean(rows * rows) - mean * mean, 0)
    else:
        variance = row_mean((rows - mean) ** 2)
    return like(x, (rows - mean) / np.sqrt(variance + eps) * wide(weight) + wide(bias))
