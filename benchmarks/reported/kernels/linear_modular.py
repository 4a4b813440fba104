"""A product with a transposed right factor and a single output column never writes its output.

https://github.com/modular/modular/issues/6932
"""

import numpy as np
from parts import FAULTY, like, only


def linear(x, weight, bias):
    only(x, "float32")
    if FAULTY and len(weight) == 1:
        return np.empty((*x.shape[:-1], 1), x.dtype)
    return like(x, x @ weight.T + bias)
