"""The norms and their gradients."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.frameworks.base import Composed, Function, InSteps, Kernels
from optest.backends.frameworks.torch.kernels.shared import aten, autodiff


def _layer_norm(
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
    axis: int = -1,
    mean: bool = False,
    rstd: bool = False,
) -> Any:
    if not (mean or rstd):
        return functional.layer_norm(x, x.shape[axis:], weight, bias, eps)
    # On a CPU the statistics take the dtype of the parameters, which may be wider than x.
    working = torch.promote_types(x.dtype, torch.float32)
    weight = torch.ones(x.shape[axis:], device=x.device) if weight is None else weight
    affine = (each if each is None else each.to(working) for each in (weight, bias))
    y, *both = aten.native_layer_norm(x, x.shape[axis:], *affine, eps)
    wanted = both[: 1 * mean] + both[1 : 1 + rstd]
    return y, *(each.reshape(x.shape[:axis]) for each in wanted)


def _rms_norm(x: Any, weight: Any, eps: float, axis: int = -1, rstd: bool = False) -> Any:
    if not rstd:
        return functional.rms_norm(x, x.shape[axis:], weight, eps)
    y, statistic = aten._fused_rms_norm(x, x.shape[axis:], weight, eps)
    return y, statistic.reshape(x.shape[:axis])


def _fused_add_rms_norm(x: Any, residual: Any, weight: Any, eps: float, offset: float) -> Any:
    h = x + residual
    return _rms_norm(h, weight + offset, eps), h


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    return functional.group_norm(x, groups, weight, bias, eps)


def _batch_norm_train(
    x: Any, weight: Any, bias: Any, *running: Any, eps: float, momentum: float
) -> Any:
    mean, var = (each.clone() for each in running)
    return functional.batch_norm(x, mean, var, weight, bias, True, momentum, eps), mean, var


def _by_own_statistics(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return functional.batch_norm(x, None, None, weight, bias, training=True, eps=eps)


def _norm_gradient(norm: Function, *, has_bias: bool = True, by_channel: bool = True) -> Function:
    """It takes no bias, and gives no dweight where there is no weight."""

    def gradient(x: Any, weight: Any, dy: Any, **attrs: Any) -> Any:
        shape = x.shape[1:2] if by_channel else x.shape[attrs.get("axis", -1) :]
        gain = x.new_ones(shape) if weight is None else weight
        dx, *rest = autodiff(norm)(x, gain, *[torch.zeros_like(gain)] * has_bias, dy, **attrs)
        return dx, *rest[weight is None :]

    return gradient


def _l2_normalize(x: Any, axis: int, eps: float) -> Any:
    return functional.normalize(x, dim=axis, eps=eps)


KERNELS: Kernels = {
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": InSteps(_norm_gradient(_layer_norm, by_channel=False)),
    "rms_norm_grad": _norm_gradient(_rms_norm, has_bias=False, by_channel=False),
    "fused_add_rms_norm": Composed(_fused_add_rms_norm),
    "group_norm": _group_norm,
    "group_norm_grad": InSteps(_norm_gradient(_group_norm)),
    "batch_norm": InSteps(
        lambda x, weight, bias, mean, var, eps: functional.batch_norm(
            x, mean, var, weight, bias, training=False, eps=eps
        )
    ),
    "batch_norm_train": InSteps(_batch_norm_train),
    "batch_norm_grad": InSteps(_norm_gradient(_by_own_statistics)),
    "instance_norm": InSteps(
        lambda x, weight, bias, eps: functional.instance_norm(x, weight=weight, bias=bias, eps=eps)
    ),
    "local_response_norm": InSteps(functional.local_response_norm),
    "local_response_norm_grad": InSteps(autodiff(functional.local_response_norm)),
    "l2_normalize": InSteps(_l2_normalize),
    "l2_normalize_grad": InSteps(autodiff(_l2_normalize)),
}
TAKES = {
    "layer_norm": ("no_weight", "no_bias", "axis", "mean", "rstd"),
    "rms_norm": ("no_weight", "axis", "rstd"),
    "layer_norm_grad": ("no_weight", "axis"),
    "rms_norm_grad": ("no_weight", "axis"),
    "group_norm_grad": ("no_weight",),
    "instance_norm": ("no_weight", "no_bias"),
}
