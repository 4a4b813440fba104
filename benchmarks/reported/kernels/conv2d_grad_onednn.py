"""dx is wrong with a horizontal stride over 1, more than 16 input channels and a width under 17.
Modelled: only the first block of 16 channels is computed.

https://github.com/fujitsu/oneDNN/pull/44
"""

import numpy as np
from parts import FAULTY, framed, grouped, like, only, pair, taps, wide


def conv2d_grad(x, weight, dy, stride, padding, dilation, groups):
    only(x, "float32")
    image = grouped(framed(wide(x), padding), groups, 1)
    filters, upstream = grouped(wide(weight), groups, 0), grouped(wide(dy), groups, 1)
    dimage, dfilters = np.zeros_like(image), np.zeros_like(filters)
    for place, pixels in taps(weight.shape[2:], dy.shape[2:], stride, dilation):
        dimage[pixels] += np.einsum("ngfhw,gfc->ngchw", upstream, filters[..., *place])
        dfilters[..., *place] = np.einsum("ngfhw,ngchw->gfc", upstream, image[pixels])
    (top, left), (height, width) = pair(padding), x.shape[2:]
    if FAULTY and pair(stride)[1] > 1 and width < 17:
        dimage[:, :, 16:] = 0
    dx = dimage[..., top : top + height, left : left + width]
    return like(x, dx.reshape(x.shape)), like(x, dfilters.reshape(weight.shape))
