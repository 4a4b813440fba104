"""A tensor of any size and layout as rows, a little at a time."""

import math
from collections.abc import Iterator

from optest.data.dtypes import Array

BLOCK = 1 << 20
"""Elements."""


def row_blocks(array: Array, row_ndim: int) -> Iterator[Array]:
    """Matrices whose rows are the last `row_ndim` axes. A row longer than a block is cut up."""
    if array.size <= BLOCK:
        if array.size:
            yield array.reshape(-1, math.prod(array.shape[max(0, array.ndim - row_ndim) :]))
    elif step := BLOCK // (array.size // len(array)):
        for start in range(0, len(array), step):
            yield from row_blocks(array[start : start + step], row_ndim)
    else:
        for part in array:
            yield from row_blocks(part, row_ndim)
