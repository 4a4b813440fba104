"""From float16, x / scale is cut towards zero instead of rounded.

https://github.com/microsoft/onnxruntime/pull/32452
"""

import numpy as np
from parts import FAULTY, only, wide


def quantize(x, scale, zero_point, to):
    only(x, "float32", "float16")
    if to not in ("int8", "uint8", "int16", "uint16"):
        raise NotImplementedError(f"no kernel to {to}")
    whole = np.trunc if FAULTY and x.dtype == np.float16 else np.rint
    steps = np.nan_to_num(whole(wide(x) / np.float32(scale))) + zero_point
    return np.asarray(np.clip(steps, np.iinfo(to).min, np.iinfo(to).max)).astype(to, order="C")
