"""Counts and offsets held in 32 bits. Only `--large` runs these."""

import numpy as np

from benchmarks.zoo.exhibits import INDEX_WIDTH, Fault, given
from optest.data.dtypes import Array

wrong = Fault(INDEX_WIDTH)
LIMIT = 2**31
HUGE = (32769, 65537)


@wrong.of("neg", given(HUGE, dtype="int8"))
def count_in_int32(x: Array) -> Array:
    y = np.empty(x.shape, x.dtype)
    count = max(int(np.int64(x.size).astype(np.int32)), 0)
    np.negative(x.ravel()[:count], out=y.reshape(-1)[:count])
    return y


@wrong.of("relu", given(HUGE, dtype="int8"))
def read_offset_wraps(x: Array) -> Array:
    y = np.maximum(x, 0, order="C")
    y.reshape(-1)[LIMIT:] = y.reshape(-1)[: max(y.size - LIMIT, 0)]
    return y


@wrong.of("sum", given(HUGE, dtype="int8", axis=-1))
def row_start_wraps(x: Array, axis: int, keepdims: bool) -> Array:
    flat, length = x.ravel(), x.shape[axis]
    sums = [flat[start % LIMIT :][:length].sum() for start in range(0, x.size, length)]
    return np.reshape(sums, x.shape[:-1] + (1,) * keepdims)
