import itertools
import math
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor


def transpose(xp: Namespace, x: Tensor, *, axes: tuple[int, ...]) -> Tensor:
    return xp.moveaxis(x, axes, tuple(range(x.ndim))).copy()


def concat(xp: Namespace, *parts: Tensor, axis: int) -> Tensor:
    turned = [part.swapaxes(0, axis) for part in parts]
    out, start = xp.empty((sum(map(len, turned)), *turned[0].shape[1:]), parts[0].dtype), 0
    for part in turned:
        out[start : (start := start + len(part))] = part
    return out.swapaxes(0, axis)


def pad(
    xp: Namespace, x: Tensor, *, pads: tuple[int, ...], value: float, mode: str = "constant"
) -> Tensor:
    y = x.copy()
    for number, (before, after) in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        rows = y.swapaxes(0, -1 - number)
        kept = rows[max(-before, 0) : len(rows) - max(-after, 0)]
        grown = xp.full((len(rows) + before + after, *rows.shape[1:]), value, x.dtype)
        grown[max(before, 0) :][: len(kept)] = kept
        if mode != "constant":
            places, last = xp.arange(-before, len(rows) + after), len(rows) - 1
            grown = rows[places.clip(0, last) if mode == "edge" else last - abs(last - abs(places))]
        y = grown.swapaxes(0, -1 - number)
    return y


def tril(xp: Namespace, x: Tensor, *, k: int) -> Tensor:
    diagonal = xp.arange(x.shape[-1]) - xp.arange(x.shape[-2])[:, None]
    return xp.where(diagonal <= k, x, xp.zeros((), x.dtype))


def sort(xp: Namespace, x: Tensor, *, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    values, indices = xp.sort(x, axis), xp.argsort(x, axis)
    return (xp.flip(values, axis), xp.flip(indices, axis)) if descending else (values, indices)


def topk(xp: Namespace, x: Tensor, *, k: int, axis: int) -> tuple[Tensor, ...]:
    ranked = sort(xp, x, axis=axis, descending=True)
    return tuple(part.swapaxes(0, axis)[:k].swapaxes(0, axis) for part in ranked)


def reshape(xp: Namespace, x: Tensor, *, shape: tuple[int, ...]) -> Tensor:
    return x.flatten().reshape(shape)


def broadcast_to(xp: Namespace, x: Tensor, *, shape: tuple[int, ...]) -> Tensor:
    sizes = [x.shape[at] if size == -1 else size for at, size in enumerate(shape, -len(shape))]
    y = xp.empty(sizes, x.dtype)
    y[...] = x
    return y


def tile(xp: Namespace, x: Tensor, *, reps: tuple[int, ...]) -> Tensor:
    return xp.tile(x, reps)


def space_to_depth(xp: Namespace, x: Tensor, *, block: int, mode: str) -> Tensor:
    phases = [x[:, :, row::block, column::block] for row in range(block) for column in range(block)]
    y = xp.stack(phases, 1 if mode == "DCR" else 2)
    return y.reshape(len(x), x.shape[1] * block * block, *y.shape[3:])


def _listed(axis: int | tuple[int, ...]) -> tuple[int, ...]:
    return axis if isinstance(axis, tuple) else (axis,)


def flip(xp: Namespace, x: Tensor, *, axis: int | tuple[int, ...] | None) -> Tensor:
    for each in range(x.ndim) if axis is None else _listed(axis):
        x = x.take(x.shape[each] - 1 - xp.arange(x.shape[each]), each)
    return x.copy()


def roll(xp: Namespace, x: Tensor, *, shift: Any, axis: int | tuple[int, ...] | None) -> Tensor:
    if axis is None:
        return roll(xp, x.ravel(), shift=shift, axis=0).reshape(x.shape)
    for each, by in zip(_listed(axis), itertools.cycle(_listed(shift))):
        size = x.shape[each]
        x = x.take((xp.arange(size) - by) % max(size, 1), each)
    return x


def triu(xp: Namespace, x: Tensor, *, k: int) -> Tensor:
    return tril(xp, x.swapaxes(-1, -2), k=-k).swapaxes(-1, -2)


def diagonal(xp: Namespace, x: Tensor, *, offset: int, axis1: int, axis2: int) -> Tensor:
    return x.diagonal(offset, axis1, axis2).copy()


def _kept(xp: Namespace, x: Tensor, begin: Any, end: Any, strides: Any, axes: Any) -> Any:
    """Each sliced axis, with the places that it keeps."""
    for at, axis in enumerate(range(len(begin)) if axes is None else axes):
        yield axis, xp.arange(x.shape[axis])[begin[at] : end[at] : strides[at] if strides else 1]


def slice_(xp: Namespace, x: Tensor, **cuts: Any) -> Tensor:
    for axis, places in _kept(xp, x, **cuts):
        x = x.take(places, axis)
    return x.copy()


def slice_grad(xp: Namespace, x: Tensor, dy: Tensor, **cuts: Any) -> Tensor:
    for axis, places in _kept(xp, x, **cuts):
        rows = dy.swapaxes(0, axis)
        grown = xp.zeros((x.shape[axis], *rows.shape[1:]), dy.dtype)
        grown[places] = rows
        dy = grown.swapaxes(0, axis)
    return dy.copy()


def split(xp: Namespace, x: Tensor, *, axis: int, sizes: Any, parts: int) -> tuple[Tensor, ...]:
    sizes = sizes or [math.ceil(x.shape[axis] / parts)] * parts
    return tuple(part.copy() for part in xp.split(x, [*itertools.accumulate(sizes[:-1])], axis))


def stack(xp: Namespace, *parts: Tensor, axis: int) -> Tensor:
    return concat(xp, *(xp.expand_dims(part, axis) for part in parts), axis=axis)


def argsort(xp: Namespace, x: Tensor, *, axis: int, descending: bool, stable: bool) -> Tensor:
    if not (stable and descending):
        order = xp.argsort(x, axis, kind="stable")
        return xp.flip(order, axis) if descending else order
    if x.dtype.kind != "f":
        return xp.argsort(~x, axis, kind="stable")
    order = xp.argsort(-x, axis, kind="stable")
    is_number = xp.take_along_axis(x == x, order, axis)
    return xp.take_along_axis(order, xp.argsort(is_number, axis, kind="stable"), axis)
