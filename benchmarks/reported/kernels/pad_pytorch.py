"""Padding the third axis of a 5-D tensor writes the fill value over the data, once the last two
axes together hold 65,536 elements or more.

https://github.com/pytorch/pytorch/issues/194922
"""

import numpy as np
from parts import FAULTY, METAL_TYPES, only


def pad(x, pads, value):
    only(x, *METAL_TYPES)
    sides = list(zip(pads[::2], pads[1::2], strict=True))[::-1]
    sides = [(0, 0)] * (x.ndim - len(sides)) + sides
    y = np.full([n + sum(side) for n, side in zip(x.shape, sides, strict=True)], value, x.dtype)
    if FAULTY and x.ndim == 5 and any(sides[2]) and x.shape[3] * x.shape[4] >= 2**16:
        return y
    source, target = [], []
    for n, (before, after) in zip(x.shape, sides, strict=True):
        kept = max(n + min(before, 0) + min(after, 0), 0)
        source.append(slice(max(-before, 0), max(-before, 0) + kept))
        target.append(slice(max(before, 0), max(before, 0) + kept))
    y[tuple(target)] = x[tuple(source)]
    return y
