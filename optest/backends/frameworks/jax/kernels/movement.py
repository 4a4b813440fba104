"""Ops that move or pick elements."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from optest.backends.frameworks.base import Composed, Kernels, pads_by_axis
from optest.backends.frameworks.jax.kernels.shared import autodiff
from optest.backends.frameworks.slices import kept_by_axis, part_sizes


def _along(index: Any, axis: int) -> tuple[Any, ...]:
    places = list(jnp.indices(index.shape, sparse=True))
    places[axis] = index
    return tuple(places)


def _within(x: Any, index: Any, but: int | None = None) -> Any:
    return x[tuple(slice(None if at == but else size) for at, size in enumerate(index.shape))]


def _put(x: Any, key: Any, new: Any, adds: bool) -> Any:
    return x.at[key].add(new) if adds else x.at[key].set(new)


def _coordinates(index: Any) -> tuple[Any, ...]:
    return tuple(jnp.moveaxis(index, -1, 0))


def _gather_nd(x: Any, index: Any, batch_dims: int) -> Any:
    if batch_dims:
        return jax.vmap(lambda *each: _gather_nd(each[0], each[1], batch_dims - 1))(x, index)
    return x[_coordinates(index)]


def _slice(x: Any, **attrs: Any) -> Any:
    key = [slice(None)] * x.ndim
    for axis, kept in kept_by_axis(x.shape, **attrs).items():
        key[axis] = slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step)
    return x[tuple(key)]


def _broadcast_to(x: Any, shape: Any) -> Any:
    own = (x.shape[at] if size == -1 else size for at, size in enumerate(shape, -len(shape)))
    return jnp.broadcast_to(x, tuple(own))


def _one_hot(index: Any, classes: int, axis: int, on: Any, off: Any, to: str) -> Any:
    marks = jax.nn.one_hot(index, classes, dtype=bool, axis=axis)
    return jnp.where(marks, jnp.array(on, to), jnp.array(off, to))


def _searchsorted(x: Any, values: Any, right: bool) -> Any:
    if x.ndim > 1:
        return jax.vmap(lambda row, own: _searchsorted(row, own, right))(x, values)
    return jnp.searchsorted(x, values, "right" if right else "left").astype(jnp.int64)


def _unique(x: Any) -> Any:
    return jnp.unique(x, return_inverse=True, return_counts=True, equal_nan=False)


def _embedding(index: Any, weight: Any, padding_idx: int | None) -> Any:
    y = jnp.take(weight, index, 0)
    if padding_idx is None:
        return y
    return jnp.where((index == padding_idx % len(weight))[..., None], lax.stop_gradient(y), y)


def _embedding_grad(index: Any, weight: Any, dy: Any, padding_idx: int | None) -> Any:
    return autodiff(lambda table: _embedding(index, table, padding_idx))(weight, dy)


def _store_kv(k: Any, v: Any, k_cache: Any, v_cache: Any, slots: Any) -> Any:
    places = jnp.divmod(slots, k_cache.shape[1])
    return tuple(
        cache.at[places].set(new, mode="drop", wrap_negative_indices=False)
        for cache, new in ((k_cache, k), (v_cache, v))
    )


def _pad(x: Any, pads: Any, value: float, mode: str = "constant") -> Any:
    margins = pads_by_axis(pads, x.ndim)
    if mode != "constant":
        return jnp.pad(x, margins, mode)
    return lax.pad(x, jnp.array(value, x.dtype), [(*ends, 0) for ends in margins])


def _topk(x: Any, k: int, axis: int) -> Any:
    values, indices = lax.top_k(x, k, axis=axis)
    return values, indices.astype(jnp.int64)


KERNELS: Kernels = {
    "transpose": jnp.transpose,
    "concat": lambda *parts, axis: jnp.concatenate(parts, axis),
    "pad": _pad,
    "tril": jnp.tril,
    "take": jnp.take,
    "scatter_add": lambda x, index, src, axis: x.at[_along(index, axis)].add(_within(src, index)),
    "sort": lambda x, **order: (jnp.sort(x, **order), jnp.argsort(x, **order)),
    "topk": _topk,
    "argsort": jnp.argsort,
    "searchsorted": _searchsorted,
    "triu": jnp.triu,
    "reshape": jnp.reshape,
    "broadcast_to": _broadcast_to,
    "tile": jnp.tile,
    "flip": jnp.flip,
    "roll": jnp.roll,
    "diagonal": jnp.diagonal,
    "slice": _slice,
    "slice_grad": autodiff(_slice),
    "split": lambda x, axis, **parts: lax.split(x, part_sizes(x.shape[axis], **parts), axis),
    "stack": lambda *parts, axis: jnp.stack(parts, axis),
    "gather": lambda x, index, axis: jnp.take_along_axis(
        _within(x, index, axis % x.ndim), index, axis
    ),
    "gather_nd": _gather_nd,
    "one_hot": _one_hot,
    "scatter": lambda x, index, src, axis: x.at[_along(index, axis)].set(_within(src, index)),
    "scatter_nd": lambda x, index, updates, reduction: _put(
        x, _coordinates(index), updates, reduction == "add"
    ),
    "index_put": lambda x, values, *indices, accumulate: _put(x, indices, values, accumulate),
    "masked_select": lambda x, mask: jnp.extract(*jnp.broadcast_arrays(mask, x)),
    "nonzero": jnp.argwhere,
    "unique": _unique,
    "embedding": _embedding,
    "embedding_grad": _embedding_grad,
    "store_kv": Composed(_store_kv),
}
TAKES = {
    **dict.fromkeys(("concat", "stack", "index_put"), ("more_inputs",)),
    "split": ("more_outputs",),
    "pad": ("mode",),
}
