"""A NaN in either operand is dropped in favour of the other operand.

https://github.com/pytorch/pytorch/issues/143976
"""

import numpy as np
from parts import FAULTY, METAL_TYPES, like, only, wide


def minimum(x, y):
    only(x, *METAL_TYPES)
    return like(x, (np.fmin if FAULTY else np.minimum)(wide(x), wide(y)))
