"""How an input's elements lie in memory."""

import math
from dataclasses import dataclass
from functools import lru_cache

from optest.data.dtypes import Array
from optest.model.programs import Shape

LAYOUTS = ("contiguous", "transposed", "strided", "offset", "broadcast", "sliced", "permuted")
_GAP = 16
"""Elements between the rows of a slice, which keeps aligned rows aligned."""


@dataclass(frozen=True, slots=True)
class Placement:
    """In elements, from an aligned start."""

    strides: tuple[int, ...]
    offset: int
    extent: int


def _dense_strides(shape: Shape) -> tuple[int, ...]:
    return tuple(math.prod(max(size, 1) for size in shape[i + 1 :]) for i in range(len(shape)))


def _broadcast_axis(shape: Shape) -> int | None:
    return next((axis for axis, size in enumerate(shape) if size > 1), None)


@lru_cache(maxsize=64)
def place(shape: Shape, layout: str) -> Placement:
    strides, offset = _dense_strides(shape), 0
    if layout == "transposed":
        strides = _dense_strides(shape[::-1])[::-1]
    elif layout == "strided" and shape:
        # Every other element, and rows padded too, so that no single stride describes it.
        padded = _dense_strides((*shape[:-1], 2 * shape[-1] + 1))
        strides = (*padded[:-1], 2)
    elif layout == "sliced" and shape:
        strides = _dense_strides((*shape[:-1], shape[-1] + _GAP))
    elif layout == "permuted" and len(shape) > 2:
        *outer, tokens, heads, last = _dense_strides((*shape[:-3], shape[-2], shape[-3], shape[-1]))
        strides = (*outer, heads, tokens, last)
    elif layout == "offset":
        offset = 1
    elif layout == "broadcast" and (axis := _broadcast_axis(shape)) is not None:
        strides = (*strides[:axis], 0, *strides[axis + 1 :])
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return Placement(strides, offset, offset + (0 if 0 in shape else last + 1))


def repeat_first_slice(array: Array) -> None:
    """Give the array values that the `broadcast` layout can hold."""
    if (axis := _broadcast_axis(array.shape)) is not None:
        leading = (slice(None),) * axis
        array[(*leading, slice(1, None))] = array[(*leading, slice(0, 1))]
