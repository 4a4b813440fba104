"""Ops that move or pick elements."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from optest.backends.frameworks.base import (
    Kernels,
    pads_by_axis,
)


def _scatter_add(x: Any, index: Any, src: Any, axis: int) -> Any:
    places = list(jnp.indices(index.shape, sparse=True))
    places[axis] = index
    return x.at[tuple(places)].add(src[tuple(map(slice, index.shape))])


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
    "scatter_add": _scatter_add,
    "sort": lambda x, **order: (jnp.sort(x, **order), jnp.argsort(x, **order)),
    "topk": _topk,
}
TAKES = {"concat": ("more_inputs",), "pad": ("mode",)}
