"""With ceil_mode, and padding counted, a last window that hangs over the edge is still divided by
the whole kernel's area.

https://github.com/microsoft/onnxruntime/pull/16752
The witness is from https://github.com/microsoft/onnxscript/pull/754
"""

import numpy as np
from parts import FAULTY, framed, like, only, pair, taps


def avg_pool2d(x, kernel, stride, padding, ceil_mode, count_include_pad):
    only(x, "float32")
    window, outputs, overhang = pair(kernel), [], [(0, 0), (0, 0)]
    for n, size, step, side in zip(x.shape[2:], window, pair(stride), pair(padding), strict=True):
        count = (n + 2 * side - size + (step - 1 if ceil_mode else 0)) // step + 1
        outputs.append(count - (ceil_mode and (count - 1) * step >= n + side))
        overhang.append((0, step))

    def totals(image):
        image = np.pad(image, overhang)
        return sum(image[pixels] for _, pixels in taps(window, outputs, stride))

    counted = framed(np.ones((1, 1, *x.shape[2:]), x.dtype), padding)
    if count_include_pad:
        counted[...] = 1
    divisor = window[0] * window[1] if FAULTY and count_include_pad else totals(counted)
    return like(x, totals(framed(x, padding)) / divisor)
