"""The order is wrong once any axis is longer than 32,768, whatever the values.
Modelled: what lies past that place on any axis stays where it was.

https://github.com/ml-explore/mlx/issues/882
"""

import numpy as np
from parts import FAULTY, METAL_TYPES, like, only, wide


def sort(x, axis, descending):
    only(x, *METAL_TYPES)
    keys = np.atleast_1d(wide(x))
    reached = (slice(32768 if FAULTY else None),) * keys.ndim
    order = np.argsort(keys[reached], axis)
    indices = np.indices(keys.shape, np.int64)[axis].copy()
    indices[reached] = np.flip(order, axis) if descending else order
    return like(x, np.take_along_axis(keys, indices, axis).reshape(x.shape)), indices.reshape(
        x.shape
    )
