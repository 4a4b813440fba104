import math
from typing import Any

from optest.backends.array_kernels import Namespace, Tensor


def _offsets_along(xp: Namespace, x: Tensor, index: Tensor, axis: int) -> Tensor:
    offsets = xp.zeros(index.shape, xp.int64)
    for at, along in enumerate(xp.indices(index.shape)):
        offsets += (index if at == axis % x.ndim else along) * math.prod(x.shape[at + 1 :])
    return offsets


def _offsets_of(xp: Namespace, x: Tensor, coordinates: Any) -> Tensor:
    """Of every element in the parts of `x` that coordinates along its first axes pick."""
    start = 0
    for each, size in zip(coordinates, x.shape, strict=False):
        start = start * size + each + size * (each < 0)
    part = x.shape[len(coordinates) :]
    starts = xp.asarray(start * math.prod(part))[(..., *[None] * len(part))]
    return xp.asarray(starts + xp.arange(math.prod(part)).reshape(part))


def _written(xp: Namespace, x: Tensor, offsets: Tensor, new: Tensor, adds: bool) -> Tensor:
    offsets, new = offsets.ravel(), xp.broadcast_to(new, offsets.shape).ravel()
    if not adds:
        y = x.flatten()
        y[offsets[::-1].copy()] = new[::-1].copy()  # any may win, and the reference takes the last
        return y.reshape(x.shape)
    # CuPy's atomic adds take no narrow integers, and wrapping gives the same low bits.
    added = xp.zeros(x.size, x.dtype if x.dtype.kind == "f" else xp.uint64)
    xp.add.at(added, offsets, new.astype(added.dtype))
    return x + added.reshape(x.shape).astype(x.dtype)


def take(xp: Namespace, x: Tensor, index: Tensor, *, axis: int) -> Tensor:
    return x[(*[slice(None)] * (axis % x.ndim), index, ...)]


def gather(xp: Namespace, x: Tensor, index: Tensor, *, axis: int) -> Tensor:
    rows = x[tuple(slice(None if at == axis % x.ndim else n) for at, n in enumerate(index.shape))]
    return xp.take_along_axis(rows, index, axis)


def gather_nd(xp: Namespace, x: Tensor, index: Tensor, *, batch_dims: int) -> Tensor:
    batch = xp.indices(index.shape[:-1])[:batch_dims]
    return x.ravel()[_offsets_of(xp, x, [*batch, *xp.moveaxis(index, -1, 0)])]


def one_hot(xp: Namespace, index: Tensor, *, classes: int, axis: int, on: Any, off: Any) -> Tensor:
    rows = xp.full((index.size, classes + 1), off, xp.asarray([on, off]).dtype)
    inside = (index >= 0) & (index < classes)
    rows[xp.arange(index.size), xp.where(inside, index, classes).ravel()] = on
    return xp.moveaxis(rows[:, :classes].reshape(*index.shape, classes), -1, axis)


def scatter(xp: Namespace, x: Tensor, index: Tensor, src: Tensor, *, axis: int) -> Tensor:
    used = src[tuple(map(slice, index.shape))]
    return _written(xp, x, _offsets_along(xp, x, index, axis), used, adds=False)


def scatter_add(xp: Namespace, x: Tensor, index: Tensor, src: Tensor, *, axis: int) -> Tensor:
    used = src[tuple(map(slice, index.shape))]
    return _written(xp, x, _offsets_along(xp, x, index, axis), used, adds=True)


def scatter_nd(xp: Namespace, x: Tensor, index: Tensor, new: Tensor, *, reduction: str) -> Tensor:
    return _written(xp, x, _offsets_of(xp, x, xp.moveaxis(index, -1, 0)), new, reduction == "add")


def index_put(xp: Namespace, x: Tensor, new: Tensor, *indices: Tensor, accumulate: bool) -> Tensor:
    return _written(xp, x, _offsets_of(xp, x, indices), new, accumulate)
