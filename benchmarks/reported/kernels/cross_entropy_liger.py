"""Asked for no reduction, it still gives one number for the whole batch.

https://github.com/linkedin/Liger-Kernel/issues/421
"""

import numpy as np
from parts import FAULTY, GPU_FLOATS, like, only, shifted, wide


def cross_entropy(x, target, reduction, ignore_index):
    only(x, *GPU_FLOATS)
    if x.ndim != 2:
        raise NotImplementedError("takes a matrix of logits")
    logits, counted = shifted(wide(x), 1), target != ignore_index
    picked = logits[np.arange(len(x)), np.where(counted, target, 0)]
    losses = np.where(counted, np.log(np.exp(logits).sum(1)) - picked, 0)
    if reduction == "none" and not FAULTY:
        return like(x, losses)
    return like(x, losses.sum() / np.float32(counted.sum() if reduction == "mean" else 1))
