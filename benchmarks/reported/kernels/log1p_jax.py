"""In float64, results between −0.53 and −0.28 are off, by up to 129 units in the last place near
−0.4142. Modelled: the error falls geometrically from that peak to one unit at either end.

https://github.com/jax-ml/jax/issues/39707
"""

import numpy as np
from parts import FAULTY, GPU_FLOATS, like, only, wide


def log1p(x):
    only(x, "float64", *GPU_FLOATS)
    y = np.log1p(wide(x))
    if FAULTY and x.dtype == np.float64:
        nearness = np.interp(x, [-0.53, -0.4142, -0.28], [0, 1, 0])
        y = np.where(nearness > 0, y + 129**nearness * np.spacing(y), y)
    return like(x, y)
