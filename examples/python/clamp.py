import numpy as np


def clamp(destination, source, *, low=None, high=None):
    destination[...] = source
    if low is not None:
        np.maximum(destination, destination.dtype.type(low), out=destination)
    if high is not None:
        np.minimum(destination, destination.dtype.type(high), out=destination)
