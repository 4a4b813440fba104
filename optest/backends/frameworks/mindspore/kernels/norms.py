"""The norms and their gradients."""

from typing import Any

import mindspore
from mindspore import ops

from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _or_filled(parameter: Any, value: int, shape: Any, x: Any) -> Any:
    return ops.full(shape, value, dtype=x.dtype) if parameter is None else parameter


def _layer_norm(
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
    axis: int = -1,
    mean: bool = False,
    rstd: bool = False,
) -> Any:
    first, shape = axis % x.ndim, x.shape[axis:]
    weight, bias = _or_filled(weight, 1, shape, x), _or_filled(bias, 0, shape, x)
    y, centre, variance = ops.LayerNorm(first, first, eps)(x, weight, bias)
    if not (mean or rstd):
        return y
    if x.dtype == mindspore.float64:
        raise NotImplementedError("mindspore's LayerNorm has no float64 statistics")
    outputs: tuple[Any, ...] = (y, centre.reshape(x.shape[:axis])) if mean else (y,)
    return (*outputs, ops.rsqrt(variance + eps).reshape(x.shape[:axis])) if rstd else outputs


def _rms_norm(x: Any, weight: Any, eps: float, axis: int = -1, rstd: bool = False) -> Any:
    y, statistic = ops.rms_norm(x, _or_filled(weight, 1, x.shape[axis:], x), eps)
    return (y, statistic.reshape(x.shape[:axis])) if rstd else y


def _fused_add_rms_norm(x: Any, residual: Any, weight: Any, eps: float, offset: float) -> Any:
    h = x + residual
    return _rms_norm(h, weight + offset, eps), h


def _layer_norm_grad(x: Any, weight: Any, dy: Any, eps: float, axis: int = -1) -> Any:
    return autodiff(_layer_norm)(x, weight, ops.zeros_like(weight), dy, eps=eps, axis=axis)


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    return ops.group_norm(x, groups, weight, bias, eps)


def _group_norm_grad(x: Any, weight: Any, dy: Any, groups: int, eps: float) -> Any:
    return autodiff(_group_norm)(x, weight, ops.zeros_like(weight), dy, groups=groups, eps=eps)


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, var: Any, eps: float) -> Any:
    return ops.batch_norm(x, mean, var, weight, bias, eps=eps)


def _batch_norm_train(
    x: Any, weight: Any, bias: Any, running_mean: Any, running_var: Any, eps: float, momentum: float
) -> Any:
    """Its parameters and statistics are float32, whatever x is."""
    wide = mindspore.float32
    mean, var = running_mean.astype(wide) * 1, running_var.astype(wide) * 1
    y = ops.BatchNorm(True, eps, momentum)(x, weight.astype(wide), bias.astype(wide), mean, var)[0]
    return y, mean.astype(running_mean.dtype), var.astype(running_var.dtype)


def _by_own_statistics(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    mean, var = ops.zeros(weight.shape, weight.dtype), ops.ones(weight.shape, weight.dtype)
    return _batch_norm_train(x, weight, bias, mean, var, eps, 0.1)[0]


def _batch_norm_grad(x: Any, weight: Any, dy: Any, eps: float) -> Any:
    return autodiff(_by_own_statistics)(x, weight, ops.zeros_like(weight), dy, eps=eps)


def _local_response_norm(x: Any, size: int, alpha: float, beta: float, k: float) -> Any:
    """Its alpha weighs the window's sum, and not its mean."""
    if x.ndim != 4 or size % 2 == 0:
        raise NotImplementedError("mindspore's LRN needs four axes and an odd size")
    return ops.LRN(size // 2, k, alpha / size, beta)(x)


def _l2_normalize(x: Any, axis: int, eps: float) -> Any:
    if x.dtype == mindspore.float16 and eps * eps < 2.0**-24:
        raise NotImplementedError("mindspore's L2Normalize cannot hold the square of this eps")
    return ops.L2Normalize(axis, eps * eps)(x)


KERNELS: Kernels = {
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": _layer_norm_grad,
    "rms_norm_grad": autodiff(_rms_norm),
    "fused_add_rms_norm": Composed(_fused_add_rms_norm),
    "group_norm": _group_norm,
    "group_norm_grad": _group_norm_grad,
    "batch_norm": _batch_norm,
    "batch_norm_train": _batch_norm_train,
    "batch_norm_grad": _batch_norm_grad,
    "local_response_norm": _local_response_norm,
    "local_response_norm_grad": autodiff(_local_response_norm),
    "l2_normalize": _l2_normalize,
    "l2_normalize_grad": autodiff(_l2_normalize),
}
TAKES = {
    "layer_norm": ("no_weight", "no_bias", "axis", "mean", "rstd"),
    "rms_norm": ("no_weight", "axis", "rstd"),
    "layer_norm_grad": ("axis",),
    "rms_norm_grad": ("axis",),
}
