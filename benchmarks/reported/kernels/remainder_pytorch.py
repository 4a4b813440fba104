"""With an int64 divisor over 2⁴⁸, the result can be off by one divisor. Modelled: signs are
compared by a product, which wraps. That gives the report's own numbers.

https://github.com/pytorch/pytorch/issues/5875
"""

import numpy as np
from parts import FAULTY, like, only


def remainder(x, y):
    only(x, "float32", "float64", "uint8", "int8", "int16", "int32", "int64")
    out = np.remainder(x, y)
    if FAULTY and x.dtype == np.int64:
        truncated = np.fmod(x, y)
        out = np.where(y > 2**48, truncated + y * (truncated * y < 0), out)
    return like(x, out)
