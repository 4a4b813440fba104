"""Ops that move or pick elements, with other winners among equals."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import right, right_for
from benchmarks.zoo.parts import flushed, scattered, sound
from optest.data.dtypes import Array


@right_for("scatter")
def writes_in_any_order(x: Array, index: Array, src: Array, axis: int) -> Array:
    order, y = np.random.default_rng(0).permutation(index.size), x.copy()
    new = src[tuple(map(slice, index.shape))].ravel()
    y[tuple(each.ravel()[order] for each in scattered(index, axis))] = new[order]
    return y


@right_for("scatter_nd")
def straight_into_x(x: Array, index: Array, updates: Array, reduction: str) -> Array:
    y, key = x.copy(), tuple(np.moveaxis(index, -1, 0))
    if reduction == "add":
        np.add.at(y, key, updates)
    else:
        y[key] = flushed(updates)
    return y


@right_for("argsort")
def last_of_equals_first(x: Array, axis: int, descending: bool, stable: bool) -> Any:
    if stable:
        return sound.argsort(x, axis=axis, descending=descending, stable=True)
    order = x.shape[axis] - 1 - np.argsort(np.flip(x, axis), axis, stable=True)
    return np.flip(order, axis) if descending else order


@right_for("masked_select")
def by_prefix_sums(x: Array, mask: Array) -> Array:
    x, mask = (each.ravel() for each in np.broadcast_arrays(x, mask))
    y = np.zeros(mask.sum() + 1, x.dtype)
    y[mask.cumsum() * mask] = x
    return y[1:]


right("unique", "values_alone", np.unique)
