"""A 1-D convolution whose channels times taps exceed 1,024 gets one im2col kernel and the launch
grid of another. Modelled: the entries of each patch past the first 1,024 stay zero.

https://github.com/ggml-org/ggml/issues/1532
"""

import numpy as np
from parts import FAULTY, framed, grouped, like, only, pair, taps, wide


def conv2d(x, weight, stride, padding, dilation, groups):
    only(x, "float32", "float16")
    image, filters, window = framed(wide(x), padding), wide(weight), weight.shape[2:]
    patch = weight.shape[1] * window[1]
    if FAULTY and x.shape[2] == window[0] == 1 and patch > 1024 >= window[1]:
        filled = np.arange(patch).reshape(weight.shape[1:]) < 1024
        filters = np.where(filled, filters, 0)
    axes = zip(image.shape[2:], window, pair(stride), pair(dilation), strict=True)
    outputs = [(n - gap * (size - 1) - 1) // step + 1 for n, size, step, gap in axes]
    image, filters = grouped(image, groups, 1), grouped(filters, groups, 0)
    y = np.zeros((len(x), *filters.shape[:2], *outputs), image.dtype)
    for place, pixels in taps(window, outputs, stride, dilation):
        y += np.einsum("ngchw,gfc->ngfhw", image[pixels], filters[..., *place])
    return like(x, y.reshape(len(x), len(weight), *outputs))
