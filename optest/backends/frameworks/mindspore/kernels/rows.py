"""Reductions and softmax."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.operations import _grad_ops as grads

from optest.backends.frameworks.base import Function, Kernels, every_axis
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _reduction(reduce: Function) -> Function:
    return lambda x, axis, keepdims: reduce(x, every_axis(axis, x.ndim), keepdims)


def _sum(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.ReduceSum(keepdims)(x, every_axis(axis, x.ndim))


def _var(x: Any, axis: Any, keepdims: bool, correction: int) -> Any:
    return ops.var(x, every_axis(axis, x.ndim), correction, keepdims)


def _argmax(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.argmax(x, axis, keepdims)


def _argmin(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.argmin(x, axis, keepdims).astype(mindspore.int64)


def _softmax_grad(y: Any, dy: Any, axis: Any) -> Any:
    return ops.auto_generate.SoftmaxBackward()(dy, y, axis)


def _log_softmax_grad(y: Any, dy: Any, axis: Any) -> Any:
    return grads.LogSoftmaxGrad(axis)(y, dy)


def _p_norm(x: Any, axis: Any, keepdims: bool, p: float) -> Any:
    if not x.ndim or p < 0 or p % 1 != 0:
        raise NotImplementedError("mindspore's LpNorm needs an axis and a whole order")
    return ops.LpNorm(list(every_axis(axis, x.ndim)), int(p), keepdims, 0.0)(x)


def _l2_norm(x: Any, axis: Any, keepdims: bool) -> Any:
    return _p_norm(x, axis, keepdims, 2)


def _std(x: Any, axis: Any, keepdims: bool, correction: int) -> Any:
    return ops.std(x, every_axis(axis, x.ndim), correction, keepdims)


def _any(x: Any, axis: Any, keepdims: bool) -> Any:
    """For uint8, it answers in uint8."""
    return ops.any(x, every_axis(axis, x.ndim), keepdims).astype(mindspore.bool_)


def _count_nonzero(x: Any, axis: Any, keepdims: bool) -> Any:
    if x.dtype == mindspore.bool_:
        raise NotImplementedError("mindspore's count_nonzero takes no bool")
    return ops.count_nonzero(x, every_axis(axis, x.ndim), keepdims, mindspore.int64)


def _cumprod(x: Any, axis: int) -> Any:
    return ops.cumprod(x, axis, x.dtype)


def _cummax(x: Any, axis: int) -> Any:
    values, indices = ops.cummax(x, axis)
    return values, indices.astype(mindspore.int64)


def _bincount(x: Any, length: int) -> Any:
    return ops.bincount(x, minlength=length).astype(mindspore.int64)


KERNELS: Kernels = {
    "sum": _sum,
    "mean": _reduction(ops.mean),
    "prod": _reduction(ops.prod),
    "max": _reduction(ops.amax),
    "min": _reduction(ops.amin),
    "logsumexp": _reduction(ops.logsumexp),
    "l2_norm": _l2_norm,
    "var": _var,
    "argmax": _argmax,
    "argmin": _argmin,
    "cumsum": ops.cumsum,
    "softmax": ops.softmax,
    "log_softmax": ops.log_softmax,
    "softmax_grad": _softmax_grad,
    "log_softmax_grad": _log_softmax_grad,
    "all": _reduction(ops.all),
    "any": _any,
    "count_nonzero": _count_nonzero,
    "std": _std,
    "p_norm": _p_norm,
    "median": ops.median,
    "cumprod": _cumprod,
    "cummax": _cummax,
    "logcumsumexp": ops.logcumsumexp,
    "bincount": _bincount,
    "segment_sum": ops.unsorted_segment_sum,
    "segment_max": ops.unsorted_segment_max,
    "mean_grad": autodiff(_reduction(ops.mean)),
    "max_grad": autodiff(_reduction(ops.amax)),
}
TAKES = {"argmax": ("all_axes",), "argmin": ("all_axes",)}
