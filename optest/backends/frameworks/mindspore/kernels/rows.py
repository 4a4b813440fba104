"""Reductions, softmax, norms and losses."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.operations import _grad_ops as grads

from optest.backends.frameworks.base import Function, Kernels, every_axis
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _reduction(reduce: Function) -> Function:
    return lambda x, axis, keepdims: reduce(x, every_axis(axis, x.ndim), keepdims)


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return ops.LayerNorm(x.ndim - 1, x.ndim - 1, eps)(x, weight, bias)[0]


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    return ops.rms_norm(x, weight, eps)[0]


def _sum(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.ReduceSum(keepdims)(x, every_axis(axis, x.ndim))


def _l2_norm(x: Any, axis: Any, keepdims: bool) -> Any:
    if not x.ndim:
        raise NotImplementedError("mindspore's LpNorm needs an axis")
    return ops.LpNorm(list(every_axis(axis, x.ndim)), 2, keepdims, 0.0)(x)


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


def _layer_norm_grad(x: Any, weight: Any, dy: Any, eps: float) -> Any:
    return autodiff(_layer_norm)(x, weight, ops.zeros_like(weight), dy, eps=eps)


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    return ops.group_norm(x, groups, weight, bias, eps)


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, var: Any, eps: float) -> Any:
    return ops.batch_norm(x, mean, var, weight, bias, eps=eps)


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
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": _layer_norm_grad,
    "rms_norm_grad": autodiff(_rms_norm),
    "group_norm": _group_norm,
    "batch_norm": _batch_norm,
    "cross_entropy": ops.cross_entropy,
    "mse_loss": ops.mse_loss,
}
