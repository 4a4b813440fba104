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


def one_hot(
    xp: Namespace, index: Tensor, *, classes: int, axis: int, on: Any, off: Any, to: str
) -> Tensor:
    rows = xp.full((index.size, classes + 1), off, xp.asarray([on, off]).dtype)
    index = index.astype(xp.int64)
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


def masked_select(xp: Namespace, x: Tensor, mask: Tensor) -> Tensor:
    values, kept = (each.ravel() for each in xp.broadcast_arrays(x, mask))
    return values.take(xp.flatnonzero(kept))


def nonzero(xp: Namespace, x: Tensor) -> Tensor:
    places = xp.indices(x.shape, xp.int64).reshape(x.ndim, x.size).T
    return places[x.ravel() != 0]


def unique(xp: Namespace, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    order = xp.argsort(x.ravel())
    ranked, is_first = x.ravel()[order], xp.ones(x.size, bool)
    is_first[1:] = ranked[1:] != ranked[:-1]
    inverse = xp.empty(x.size, xp.int64)
    inverse[order] = is_first.cumsum() - 1
    starts = xp.concatenate([xp.flatnonzero(is_first), xp.asarray([x.size])])
    return ranked[is_first], inverse.reshape(x.shape), starts[1:] - starts[:-1]


def searchsorted(xp: Namespace, x: Tensor, values: Tensor, *, right: bool) -> Tensor:
    """A bisection of all the rows at once."""
    length, low = x.shape[-1], xp.zeros(values.shape, xp.int64)
    for step in (1 << bits for bits in reversed(range(length.bit_length()))):
        places = xp.minimum(low + step, length) - 1
        met = x[places] if x.ndim == 1 else xp.take_along_axis(x, places, -1)
        is_past = (met <= values) | (values != values) if right else (met == met) & ~(met >= values)
        low = xp.where(is_past, places + 1, low)
    return low
