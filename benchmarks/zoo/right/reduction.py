"""Scans, segments and statistics, by other methods."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, right, right_for
from benchmarks.zoo.parts import (
    INF,
    along_axis,
    in_blocks,
    reduction,
    running,
    sound,
    through,
    total,
    two_pass,
)
from optest.data.dtypes import Array

right("all", "no_zeros", reduction(lambda x: total(x == 0) == 0))
right("any", "largest_size", reduction(lambda x: abs(x).max(-1, initial=0) != 0))
right("count_nonzero", "zeros_taken_away", reduction(lambda x: x.shape[-1] - total(x == 0)))
right("cumprod", "one_after_another", np.cumprod)
right("logcumsumexp", "one_after_another", lambda x, axis: np.logaddexp.accumulate(x, axis))
right("bincount", "by_atomics", lambda x, length: np.bincount(x, minlength=length), ("int32",))


@right_for("std")
@reduction
def running_sums(x: Array, correction: int) -> Array:
    count = x.shape[-1]
    variance = two_pass(x, lambda terms: running(terms) / count)[1]
    return np.sqrt(variance * (count / np.asarray(max(count - correction, 0), x.dtype)))


@right_for("p_norm")
@reduction
def by_exp2(x: Array, p: float) -> Array:
    if not 0 < p < INF:
        return sound.p_norm(x, axis=-1, keepdims=False, p=p)
    if p in (1, 2):
        return running(abs(x) ** p) ** (1 / p)
    return np.exp2(np.log2(running(np.exp2(p * np.log2(abs(x))))) * (1 / p))


@right_for("logcumsumexp", dtypes=HALVES, precision="storage")
@along_axis
def in_tiles(x: Array) -> Array:
    tiles = np.logaddexp.accumulate(in_blocks(x, 64, -INF), -1)
    carried = np.logaddexp.accumulate(tiles[..., -1:], -2)
    tiles[..., 1:, :] = np.logaddexp(tiles[..., 1:, :], carried[..., :-1, :])
    return tiles.reshape(*x.shape[:-1], -1)[..., : x.shape[-1]]


@right_for("median")
def last_of_equals(x: Array, axis: int, keepdims: bool) -> Any:
    values, indices = sound.median(np.flip(x, axis), axis=axis, keepdims=keepdims)
    return values, x.shape[axis] - 1 - indices


@right_for("cummax")
def values_alone(x: Array, axis: int) -> Any:
    return np.maximum.accumulate(x, axis)


right(
    "segment_sum",
    "from_the_last_row",
    lambda x, ids, **attrs: sound.segment_sum(x[::-1], ids[::-1], **attrs),
)


@right_for("segment_max")
def zero_where_empty(x: Array, ids: Array, num_segments: int) -> Array:
    y = sound.segment_max(x, ids, num_segments=num_segments)
    y[~np.isin(np.arange(num_segments), ids)] = 0
    return y


@right_for("mean_grad", dtypes=HALVES, precision="storage")
def stored_reciprocal(x: Array, dy: Array, dtype: Any, **attrs: Any) -> Array:
    share = through(np.float32(dy.size / max(x.size, 1)), dtype)
    return sound.mean_grad(x, dy, **attrs) * (x.size / max(dy.size, 1)) * share
