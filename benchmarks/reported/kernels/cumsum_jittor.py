"""The sums are wrong along an axis longer than 4,096.
Modelled: each block of that length starts again from zero.

https://github.com/Jittor/jittor/pull/330
"""

import numpy as np
from parts import FAULTY, like, only


def cumsum(x, axis):
    only(x, "float32", "float64", "int32", "int64")
    terms = np.atleast_1d(x)
    starts = range(4096, terms.shape[axis], 4096) if FAULTY else []
    blocks = [np.cumsum(block, axis, x.dtype) for block in np.split(terms, starts, axis)]
    return like(x, np.concatenate(blocks, axis).reshape(x.shape))
