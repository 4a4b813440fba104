"""Reductions, softmax, norms and losses."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.frameworks.base import Function, InSteps, Kernels, every_axis
from optest.backends.frameworks.torch.kernels.shared import aten, autodiff, on_cuda
from optest.model.programs import Step


def _reduction(reduce: Function) -> Function:
    return lambda x, axis, keepdims, **more: reduce(
        x, dim=every_axis(axis, x.ndim), keepdim=keepdims, **more
    )


def _prod(x: Any, axis: Any, keepdims: bool) -> Any:
    """torch.prod takes one axis, so several are first merged into one."""
    axes = every_axis(axis, x.ndim)
    if len(axes) == 1:
        return torch.prod(x, axes[0], keepdims, dtype=x.dtype)
    others = [each for each in range(x.ndim) if each not in axes]
    merged = x.permute([*others, *axes]).flatten(len(others))
    y = torch.prod(merged, -1, dtype=x.dtype)
    return y.reshape([1 if i in axes else n for i, n in enumerate(x.shape)]) if keepdims else y


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    return functional.rms_norm(x, x.shape[-1:], weight, eps)


def _off_the_last_axis(step: Step, layout: str, device: str) -> bool:
    """There it stores each exp before it divides."""
    return step.attrs["axis"] not in (-1, len(step.inputs["x"].shape) - 1)


def _l2_normalize(x: Any, axis: int, eps: float) -> Any:
    return functional.normalize(x, dim=axis, eps=eps)


KERNELS: Kernels = {
    "sum": lambda x, **attrs: _reduction(torch.sum)(x, dtype=x.dtype, **attrs),
    "mean": _reduction(torch.mean),
    "prod": _prod,
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
    "logsumexp": InSteps(_reduction(torch.logsumexp)),
    "l2_norm": _reduction(torch.linalg.vector_norm),
    "var": _reduction(torch.var),
    "argmax": lambda x, axis, keepdims: torch.argmax(x, axis, keepdims),
    "argmin": lambda x, axis, keepdims: torch.argmin(x, axis, keepdims),
    "cumsum": lambda x, axis: torch.cumsum(x, axis, dtype=x.dtype),
    "softmax": InSteps(lambda x, axis: torch.softmax(x, axis), _off_the_last_axis),
    "log_softmax": InSteps(lambda x, axis: torch.log_softmax(x, axis)),
    "softmax_grad": InSteps(
        lambda y, dy, axis: aten._softmax_backward_data(dy, y, axis, y.dtype), on_cuda
    ),
    "log_softmax_grad": lambda y, dy, axis: aten._log_softmax_backward_data(dy, y, axis, y.dtype),
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": InSteps(
        lambda x, weight, dy, eps: autodiff(_layer_norm)(
            x, weight, torch.zeros_like(weight), dy, eps=eps
        )
    ),
    "rms_norm_grad": autodiff(_rms_norm),
    "group_norm": lambda x, weight, bias, groups, eps: functional.group_norm(
        x, groups, weight, bias, eps
    ),
    "batch_norm": InSteps(
        lambda x, weight, bias, mean, var, eps: functional.batch_norm(
            x, mean, var, weight, bias, training=False, eps=eps
        )
    ),
    "cross_entropy": InSteps(functional.cross_entropy),
    "cross_entropy_grad": InSteps(autodiff(functional.cross_entropy, slice(1))),
    "l2_normalize": InSteps(_l2_normalize),
    "l2_normalize_grad": InSteps(autodiff(_l2_normalize)),
    "embedding": functional.embedding,
    "embedding_grad": autodiff(functional.embedding, slice(1, 2)),
    "mse_loss": InSteps(functional.mse_loss),
}
TAKES = {
    "argmax": ("all_axes",),
    "argmin": ("all_axes",),
    "layer_norm": ("no_weight", "no_bias"),
    "rms_norm": ("no_weight",),
}
