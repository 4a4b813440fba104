"""Ops that move or pick elements."""

from typing import Any

import mindspore
from mindspore import ops

from optest.backends.frameworks.base import Kernels


def _with_long_indices(values: Any, indices: Any) -> Any:
    return values, indices.astype(mindspore.int64)


def _transpose(x: Any, axes: Any) -> Any:
    return ops.transpose(x, axes)


def _concat(x: Any, y: Any, axis: Any) -> Any:
    return ops.concat((x, y), axis)


def _pad(x: Any, pads: Any, value: Any) -> Any:
    return ops.pad(x, pads, value=value)


def _tril(x: Any, k: int) -> Any:
    return ops.tril(x, k)


def _scatter_add(x: Any, index: Any, src: Any, axis: Any) -> Any:
    return ops.tensor_scatter_elements(
        x,
        index,
        src[tuple(map(slice, index.shape))] if src.shape != index.shape else src,
        axis,
        "add",
    )


def _sort(x: Any, axis: Any, descending: bool) -> Any:
    return _with_long_indices(*ops.sort(x, axis, descending))


def _topk(x: Any, k: int, axis: Any) -> Any:
    return _with_long_indices(*ops.topk(x, k, axis % x.ndim))


KERNELS: Kernels = {
    "transpose": _transpose,
    "concat": _concat,
    "pad": _pad,
    "tril": _tril,
    "take": ops.gather,
    "scatter_add": _scatter_add,
    "sort": _sort,
    "topk": _topk,
}
