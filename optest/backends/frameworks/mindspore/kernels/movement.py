"""Ops that move or pick elements."""

from typing import Any

import mindspore
from mindspore import mint, ops

from optest.backends.frameworks.base import Kernels, every_axis
from optest.backends.frameworks.mindspore.kernels.shared import autodiff
from optest.backends.frameworks.slices import kept_by_axis, part_sizes


def _with_long_indices(values: Any, indices: Any) -> Any:
    return values, indices.astype(mindspore.int64)


def _transpose(x: Any, axes: Any) -> Any:
    return ops.transpose(x, axes)


def _concat(*parts: Any, axis: Any) -> Any:
    return ops.concat(parts, axis)


def _pad(x: Any, pads: Any, value: Any, mode: str = "constant") -> Any:
    if mode == "constant":
        return ops.pad(x, pads, value=value)
    count = len(pads) // 2
    if not 1 <= count <= 3 or not x.size:
        raise NotImplementedError("mindspore's pad mirrors one to three axes, and no empty tensor")
    planes = x.reshape((1, -1, *x.shape[-count:]))
    y = ops.pad(planes, pads, "replicate" if mode == "edge" else mode)
    return y.reshape(x.shape[:-count] + y.shape[2:])


def _tril(x: Any, k: int) -> Any:
    return ops.tril(x, k)


def _scatter(x: Any, index: Any, src: Any, axis: Any, reduction: str = "none") -> Any:
    return ops.tensor_scatter_elements(
        x,
        index,
        src[tuple(map(slice, index.shape))] if src.shape != index.shape else src,
        axis,
        reduction,
    )


def _scatter_add(x: Any, index: Any, src: Any, axis: Any) -> Any:
    return _scatter(x, index, src, axis, "add")


def _sort(x: Any, axis: Any, descending: bool) -> Any:
    return _with_long_indices(*ops.sort(x, axis, descending))


def _topk(x: Any, k: int, axis: Any) -> Any:
    return _with_long_indices(*ops.topk(x, k, axis % x.ndim))


def _argsort(x: Any, axis: Any, descending: bool, stable: bool) -> Any:
    if stable:
        raise NotImplementedError("mindspore's argsort does not promise to be stable")
    return ops.argsort(x, axis, descending).astype(mindspore.int64)


def _searchsorted(x: Any, values: Any, right: bool) -> Any:
    if x.dtype in (mindspore.float16, mindspore.bfloat16):
        raise NotImplementedError("mindspore's searchsorted has no kernel for a half type")
    return ops.searchsorted(x, values, right=right)


def _triu(x: Any, k: int) -> Any:
    return ops.triu(x, k)


def _reshape(x: Any, shape: Any) -> Any:
    return ops.reshape(x, shape)


def _broadcast_to(x: Any, shape: Any) -> Any:
    return ops.broadcast_to(x, shape)


def _tile(x: Any, reps: Any) -> Any:
    return ops.tile(x, reps)


def _space_to_depth(x: Any, block: int, mode: str) -> Any:
    if block == 1:
        raise NotImplementedError("mindspore's SpaceToDepth needs a block of 2 or more")
    return ops.SpaceToDepth(block)(x) if mode == "DCR" else ops.pixel_unshuffle(x, block)


def _flip(x: Any, axis: Any) -> Any:
    if not x.ndim:
        raise NotImplementedError("mindspore's flip needs an axis")
    return ops.flip(x, every_axis(axis, x.ndim))


def _roll(x: Any, shift: Any, axis: Any) -> Any:
    is_shared = isinstance(axis, tuple) and isinstance(shift, int)
    return ops.roll(x, (shift,) * len(axis) if is_shared else shift, axis)


def _diagonal(x: Any, offset: int, axis1: int, axis2: int) -> Any:
    return ops.diagonal(x, offset, axis1, axis2)


@ops.constexpr  # type: ignore[untyped-decorator]
def _bounds(shape: Any, begin: Any, end: Any, strides: Any, axes: Any) -> Any:
    """For every axis. The graph compiler runs this as plain Python."""
    kept = kept_by_axis(shape, begin, end, strides, axes)
    ranges = [kept.get(axis, range(size)) for axis, size in enumerate(shape)]
    ends = (r.stop if r.stop >= 0 else -size - 1 for r, size in zip(ranges, shape, strict=True))
    return tuple(r.start for r in ranges), tuple(ends), tuple(r.step for r in ranges)


def _slice(x: Any, begin: Any, end: Any, strides: Any, axes: Any) -> Any:
    return ops.strided_slice(x, *_bounds(x.shape, begin, end, strides, axes))


def _split(x: Any, axis: Any, sizes: Any, parts: int) -> Any:
    if sizes is None and x.shape[axis] % parts == 0:
        return ops.Split(axis, parts)(x)
    return ops.split(x, part_sizes(x.shape[axis], sizes, parts), axis)


def _stack(*parts: Any, axis: Any) -> Any:
    return ops.stack(parts, axis)


def _gather(x: Any, index: Any, axis: Any) -> Any:
    return ops.gather_d(x, axis, index)


def _gather_nd(x: Any, index: Any, batch_dims: int) -> Any:
    if batch_dims:
        raise NotImplementedError("mindspore's gather_nd has no batch_dims")
    return ops.gather_nd(x, index)


def _one_hot(index: Any, classes: int, axis: Any, on: Any, off: Any, to: str) -> Any:
    dtype = getattr(mindspore, "bool_" if to == "bool" else to)
    return ops.one_hot(
        index, classes, mindspore.Tensor(on, dtype), mindspore.Tensor(off, dtype), axis
    )


def _scatter_nd(x: Any, index: Any, updates: Any, reduction: str) -> Any:
    if index.ndim == 1:
        index, updates = index[None], updates[None]
    if reduction == "add":
        return ops.tensor_scatter_add(x, index, updates)
    return ops.tensor_scatter_update(x, index, updates)


def _index_put(x: Any, values: Any, *indices: Any, accumulate: bool) -> Any:
    if max([each.ndim for each in (values, *indices)]) > 1 or not values.ndim:
        raise NotImplementedError("mindspore's index_put takes values and indices of one axis")
    return x.index_put(indices, values, accumulate)


def _nonzero(x: Any) -> Any:
    if not x.ndim:
        raise NotImplementedError("mindspore's nonzero needs an axis")
    return ops.nonzero(x)


def _unique(x: Any) -> Any:
    return mint.unique(x, return_inverse=True, return_counts=True)


def _embedding(index: Any, weight: Any, padding_idx: Any) -> Any:
    y = ops.gather(weight, index, 0)
    if padding_idx is None:
        return y
    return ops.where((index == padding_idx % len(weight))[..., None], ops.stop_gradient(y), y)


def _embedding_grad(index: Any, weight: Any, dy: Any, padding_idx: Any) -> Any:
    return autodiff(_embedding)(index, weight, dy, padding_idx=padding_idx)[1]


KERNELS: Kernels = {
    "transpose": _transpose,
    "concat": _concat,
    "pad": _pad,
    "tril": _tril,
    "take": ops.gather,
    "scatter_add": _scatter_add,
    "sort": _sort,
    "topk": _topk,
    "argsort": _argsort,
    "searchsorted": _searchsorted,
    "triu": _triu,
    "reshape": _reshape,
    "broadcast_to": _broadcast_to,
    "tile": _tile,
    "space_to_depth": _space_to_depth,
    "flip": _flip,
    "roll": _roll,
    "diagonal": _diagonal,
    "slice": _slice,
    "slice_grad": autodiff(_slice),
    "split": _split,
    "stack": _stack,
    "gather": _gather,
    "gather_nd": _gather_nd,
    "one_hot": _one_hot,
    "scatter": _scatter,
    "scatter_nd": _scatter_nd,
    "index_put": _index_put,
    "masked_select": ops.masked_select,
    "nonzero": _nonzero,
    "unique": _unique,
    "embedding": _embedding,
    "embedding_grad": _embedding_grad,
}
TAKES = {
    **dict.fromkeys(("concat", "stack", "index_put"), ("more_inputs",)),
    "split": ("more_outputs",),
    "pad": ("mode",),
}
