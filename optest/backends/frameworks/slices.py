"""The attrs of `slice` and `split`, settled for one shape, so that no library's clamping counts."""

from collections.abc import Sequence
from typing import Any


def kept_by_axis(
    shape: Sequence[int], begin: Any, end: Any, strides: Any, axes: Any
) -> dict[int, range]:
    """By each sliced axis, counted from the front, the places that stay."""
    kept = {}
    for at, axis in enumerate(range(len(begin)) if axes is None else axes):
        cut = slice(begin[at], end[at], strides[at] if strides else 1)
        kept[axis % len(shape)] = range(shape[axis])[cut] or range(0)
    return kept


def part_sizes(length: int, sizes: Any, parts: int) -> list[int]:
    each = -(-length // parts)
    return list(sizes or [*[each] * (parts - 1), length - each * (parts - 1)])
