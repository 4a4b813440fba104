"""The losses and their gradients."""

from typing import Any

import mindspore
from mindspore import ops

from optest.backends.frameworks.base import Function, Kernels
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _of_scores(loss: Function) -> Function:
    """The gradient of `x` alone."""

    def gradient(x: Any, target: Any, dy: Any, **rest: Any) -> Any:
        return autodiff(loss)(x, target, dy, **rest)[0]

    return gradient


def _softmax_cross_entropy(x: Any, target: Any, reduction: str) -> Any:
    if x.dtype not in (mindspore.float16, mindspore.float32):
        raise NotImplementedError("mindspore's cross_entropy takes other dtypes for class indices")
    return ops.cross_entropy(x, target, reduction=reduction)


def _binary_cross_entropy(x: Any, target: Any, reduction: str, weight: Any = None) -> Any:
    """Its weight must have the shape of x."""
    weight = weight if weight is None else weight * ops.ones_like(x)
    return ops.binary_cross_entropy(x, target, weight, reduction)


def _kl_div(x: Any, target: Any, reduction: str, log_target: bool) -> Any:
    if log_target:
        raise NotImplementedError("mindspore's kl_div has no log_target")
    return ops.kl_div(x, target, reduction)


def _cosine_similarity(x: Any, y: Any, axis: int, eps: float) -> Any:
    return ops.cosine_similarity(x, y, axis, eps)


KERNELS: Kernels = {
    "cross_entropy": ops.cross_entropy,
    "cross_entropy_grad": _of_scores(ops.cross_entropy),
    "softmax_cross_entropy": _softmax_cross_entropy,
    "nll_loss": ops.nll_loss,
    "nll_loss_grad": _of_scores(ops.nll_loss),
    "mse_loss": ops.mse_loss,
    "mse_loss_grad": autodiff(ops.mse_loss),
    "l1_loss": ops.l1_loss,
    "smooth_l1_loss": ops.smooth_l1_loss,
    "kl_div": _kl_div,
    "binary_cross_entropy": _binary_cross_entropy,
    "binary_cross_entropy_with_logits": ops.binary_cross_entropy_with_logits,
    "cosine_similarity": _cosine_similarity,
}
TAKES = {
    **dict.fromkeys(("cross_entropy", "cross_entropy_grad"), ("weight", "label_smoothing")),
    **dict.fromkeys(("nll_loss", "nll_loss_grad", "binary_cross_entropy"), ("weight",)),
    "binary_cross_entropy_with_logits": ("weight", "pos_weight"),
}
