"""Faults of the ops that move or pick elements, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, given
from benchmarks.zoo.parts import (
    INF,
    NAN,
    flat_index,
    only_when,
    scattered,
    sound,
    through,
    with_attrs,
    with_inputs,
    with_output,
    written,
)
from optest.data.dtypes import Array

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
layout, precision, memory = Fault("layout"), Fault("precision"), Fault("memory")
nonfinite, ties, fast = Fault("NaN and infinity"), Fault("kinks and ties"), Fault("fast path")

_CUT: dict[str, Any] = {"begin": (1,), "end": (6,), "strides": (2,)}
_BIG = (1 << 53) + 1


@layout.of("reshape", given((3, 4), layout=np.transpose, shape=(12,)), raw=True)
def in_memory_order(x: Array, shape: tuple[int, ...]) -> Array:
    return x.flatten("K").reshape(shape)


@axis.of("broadcast_to", given((2, 1), shape=(2, 3)))
def index_modulo_size(x: Array, shape: tuple[int, ...]) -> Array:
    return np.resize(x, sound.broadcast_to(x, shape=shape).shape)


@formula.of("tile", given((3,), reps=(2,)))
def repeats_each_element(x: Array, reps: tuple[int, ...]) -> Array:
    x = x.reshape((1,) * (len(reps) - x.ndim) + x.shape)
    for at, count in enumerate(reps, -len(reps)):
        x = x.repeat(count, at)
    return x


@formula.of("roll", given((5,), shift=7, axis=0))
def wraps_only_once(x: Array, shift: Any, axis: Any) -> Array:
    is_far = isinstance(shift, int) and isinstance(axis, int) and abs(shift) > x.shape[axis]
    return np.roll(x, 0 if is_far else shift, axis)


@axis.of("flip", given((2, 3), axis=(0, 1)))
def only_the_last_listed(x: Array, axis: Any) -> Array:
    return np.flip(x, axis[-1] if isinstance(axis, tuple) else axis).copy()


@nonfinite.of("triu", given([[1, 1], [INF, 1]]))
def times_a_mask(x: Array, k: int) -> Array:
    return np.asarray(x * sound.triu(np.ones_like(x), k=k))


@formula.of("slice", given((7,), begin=(9,), end=(0,), strides=(-3,)))
def start_clamped_past_the_end(x: Array, begin: Any, end: Any, strides: Any, axes: Any) -> Array:
    y = sound.slice(x, begin=begin, end=end, strides=strides, axes=axes)
    sizes = [x.shape[at] for at in axes or range(len(begin))]
    starts = zip(begin, sizes, strides or [1] * len(begin), strict=True)
    is_past = any(step < 0 and (start or 0) >= size for start, size, step in starts)
    return np.roll(y, 1) if is_past else y


@memory.of("slice_grad", given((7,), (3,), **_CUT))
def gaps_not_zeroed(x: Array, dy: Array, **cuts: Any) -> Array:
    return written(
        sound.slice_grad(x, dy, **cuts), sound.slice_grad(x, np.ones_like(dy), **cuts) > 0
    )


@axis.of("stack", given((2, 3), (2, 3), axis=1))
def always_outermost(*parts: Array, axis: int) -> Array:
    return np.stack(parts).reshape(np.stack(parts, axis).shape)


@layout.of("gather", given((3, 4), [[1, 2], [0, 2]]))
def strides_of_the_index(x: Array, index: Array, axis: int) -> Array:
    shape = [x.shape[at] if at == axis % x.ndim else n for at, n in enumerate(index.shape)]
    return np.take_along_axis(x.ravel()[: np.prod(shape)].reshape(shape), index, axis)


@formula.of("gather_nd", given((2, 3), [[[1]], [[2]]], batch_dims=1))
def first_batch_for_all(x: Array, index: Array, batch_dims: int) -> Array:
    first = np.broadcast_to(x[(slice(1),) * batch_dims], x.shape)
    return np.asarray(sound.gather_nd(first, index, batch_dims=batch_dims))


@ties.of("scatter", given([0, 0], [1, 1], [3, 3]))
def duplicates_add_up(x: Array, index: Array, src: Array, axis: int) -> Array:
    y = x.copy()
    y[scattered(index, axis)] = 0
    return np.asarray(sound.scatter_add(y, index, src, axis=axis))


@memory.of("scatter", given((3,), [1], (1,)))
def in_place(x: Array, index: Array, src: Array, axis: int) -> Array:
    x[...] = sound.scatter(x, index, src, axis=axis)
    return x


@ties.of("scatter_nd", given([0, 0], [[1], [1]], [3, 4], reduction="add"))
def adds_without_atomics(x: Array, index: Array, updates: Array, reduction: str) -> Array:
    y, key = x.copy(), tuple(np.moveaxis(index, -1, 0))
    y[key] = updates + (y[key] if reduction == "add" else 0)
    return y


@precision.of("index_put", given([2048], [1] * 8, [0] * 8, dtype=F16, accumulate=True))
def half_accumulator(x: Array, values: Array, *key: Array, accumulate: bool, dtype: Any) -> Any:
    if not accumulate:
        return sound.index_put(x, values, *key, accumulate=False)
    np.add.at(y := x.astype(dtype), key, values.astype(dtype))
    return y


@tail.of("masked_select", given((65,), [True] * 65))
def last_partial_warp_missed(x: Array, mask: Array) -> Array:
    x, mask = (each.ravel() for each in np.broadcast_arrays(x, mask))
    return np.asarray(x[mask & (flat_index(x) < max(x.size // 32 * 32, 32))])


@formula.of("masked_select", given((600,), [True] * 600))
def blocks_in_any_order(x: Array, mask: Array) -> Array:
    x, mask = (each.ravel() for each in np.broadcast_arrays(x, mask))
    order = np.argsort(flat_index(x) // 256 ^ 1, stable=True)
    return np.asarray(x[order][mask[order]])


@ties.of("unique", given([0, -0.0]))
def by_bits(x: Array) -> tuple[Array, ...]:
    signed = np.where((x == 0) & np.signbit(x), -np.finfo(x.dtype).tiny, x)
    return tuple(sound.unique(signed))


@tail.of("unique", given([1, 2, 2]))
def last_run_counts_one(x: Array) -> tuple[Array, ...]:
    values, inverse, counts = sound.unique(x)
    counts[-1:] = 1
    return values, inverse, counts


@ties.of("argsort", given([1, 1], stable=True, descending=True))
def descending_by_reversal(x: Array, axis: int, descending: bool, stable: bool) -> Array:
    order = np.argsort(x, axis, stable=True)
    return np.flip(order, axis) if descending else order


@formula.of("diagonal", given((3, 3), offset=1))
def offset_downwards(x: Array, offset: int, axis1: int, axis2: int) -> Array:
    is_square = x.shape[axis1] == x.shape[axis2]
    return x.diagonal(-offset if is_square else offset, axis1, axis2).copy()


formula(
    "space_to_depth", "one_order", with_attrs("space_to_depth", mode="CRD"), given((1, 2, 2, 2))
)
formula(
    "one_hot",
    "off_is_zero",
    with_attrs("one_hot", off=0),
    given([1], dtype="int64", classes=3, off=-2),
)
ties(
    "searchsorted",
    "always_left",
    with_attrs("searchsorted", right=False),
    given([1, 2], [1], right=True),
)
precision(
    "searchsorted",
    "half_keys",
    with_inputs("searchsorted", lambda x: through(x, np.float16)),
    given([1, 1.0002], [1.0001]),
)
precision(
    "gather",
    "index_in_16_bits",
    lambda x, index, axis: sound.gather(x, index % (1 << 16), axis=axis),
    given((70000,), [69999]),
)
precision(
    "unique",
    "keys_as_doubles",
    with_inputs("unique", lambda x: through(x, np.float64)),
    given([_BIG, _BIG - 1], dtype="int64"),
)
formula("nonzero", "with_an_epsilon", lambda x: np.argwhere(~(abs(x) < 1e-7)), given([1e-8]))
nonfinite("nonzero", "nan_is_zero", lambda x: np.argwhere(abs(x) > 0), given([NAN]))
fast(
    "flip",
    "pairs_kept_in_vectors",
    only_when(
        "flip",
        lambda x: x.ndim and x.size and x.shape[-1] % 16 == 0,
        with_output("flip", lambda y: y.reshape(-1, 2)[:, ::-1].reshape(y.shape)),
    ),
    given((16,), dtype=BF16),
)
