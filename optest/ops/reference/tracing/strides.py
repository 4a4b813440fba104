"""The arithmetic of views: which elements of a tensor a shape, strides and an offset stand for."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from optest.data.dtypes import Array
from optest.model.programs import Shape

Axis = int | tuple[int, int]
"""Of a view: the tensor's axis that it runs along, or a size and a stride within its other axes."""


class Layout(NamedTuple):
    """Counts in elements of a tensor in C order."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def dense(cls, shape: Shape) -> "Layout":
        return cls(tuple(shape), tuple(math.prod(shape[a + 1 :]) for a in range(len(shape))))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def transposed(self, order: Shape) -> "Layout":
        shape, strides = (tuple(each[axis] for axis in order) for each in self[:2])
        return Layout(shape, strides, self.offset)

    def is_reshape_of(self, size: int) -> bool:
        steps = zip(self.shape, self.strides, Layout.dense(self.shape).strides, strict=True)
        return self.size == size and (not size or all(n == 1 or a == b for n, a, b in steps))

    def order_covering(self, size: int) -> Shape | None:
        """Where it shows each element once: the order in which its axes are a mere reshape."""
        order = tuple(sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis]))
        return order if self.transposed(order).is_reshape_of(size) else None

    def positions(self) -> Array:
        places = np.indices(self.shape, sparse=True)
        found = sum(place * stride for place, stride in zip(places, self.strides, strict=True))
        return np.asarray(found + self.offset, np.int64)


def within_blocks(layout: Layout, whole: Shape) -> tuple[tuple[Axis, ...], int]:
    """The view's axes and offset, in a form that also holds for a block of the tensor."""
    free = {axis: stride for axis, stride in enumerate(layout.strides) if layout.shape[axis] > 1}
    kept, offset = dict[int, int](), layout.offset
    for own, (size, step) in enumerate(zip(*Layout.dense(whole)[:2], strict=True)):
        along = next((a for a in free if (layout.shape[a], free[a]) == (size, step)), None)
        if along is None or not layout.size:
            continue
        span, others = size * step, {axis: free[axis] for axis in free if axis != along}
        ends = [(layout.shape[axis] - 1) * s for axis, s in others.items() if s % span]
        first, last = (offset % span + sum(pick(end, 0) for end in ends) for pick in (min, max))
        if first >= 0 and last < step:  # no other axis reaches into this one
            kept[along] = own
            free = {axis: s if s % span else s // size for axis, s in others.items()}
            offset = offset // span * step + offset % span
    axes = (kept.get(axis, (size, free.get(axis, 0))) for axis, size in enumerate(layout.shape))
    return tuple(axes), offset


def viewed(x: Array, axes: tuple[Axis, ...], offset: int) -> Array:
    shape = [x.shape[axis] if isinstance(axis, int) else axis[0] for axis in axes]
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    kept = [axis for axis in axes if isinstance(axis, int)]
    flat = np.moveaxis(x, kept, range(len(kept))).reshape(*(x.shape[axis] for axis in kept), -1)
    steps = dict(zip(kept, flat.strides, strict=False))
    strides = [
        steps[axis] if isinstance(axis, int) else axis[1] * flat.strides[-1] for axis in axes
    ]
    return as_strided(flat[..., offset:], shape, strides, writeable=False)
