"""Where an index repeats, the last of its terms replaces the others.

https://github.com/PaddlePaddle/Paddle/pull/17952
"""

import numpy as np
from parts import FAULTY, only


def scatter_add(x, index, src, axis):
    only(x, "float32", "float64", "int32", "int64")
    places = list(np.indices(index.shape))
    terms = src[tuple(places)]
    places[axis] = index
    y = x.copy()
    if FAULTY:
        y[tuple(places)] += terms
    else:
        np.add.at(y, tuple(places), terms)
    return y
