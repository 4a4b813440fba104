"""In bfloat16 the tanh form is right at 10, and NaN from 10.5 on.
Modelled: tanh is a quotient of exponentials, which overflow there.

https://github.com/pytorch/pytorch/issues/186278
"""

import math

import numpy as np
from parts import FAULTY, GPU_FLOATS, like, only, wide

erfc = np.vectorize(math.erfc, otypes=[np.float32])


def gelu(x, approximate):
    only(x, *GPU_FLOATS)
    value = wide(x)
    if approximate == "none":
        return like(x, 0.5 * value * erfc(-value / math.sqrt(2)))
    inner = math.sqrt(2 / math.pi) * (value + 0.044715 * value**3)
    gate = np.tanh(inner)
    if FAULTY and x.dtype.name == "bfloat16":
        gate = np.where(np.isinf(np.exp(2 * inner)), np.nan, gate)
    return like(x, 0.5 * value * (1 + gate))
