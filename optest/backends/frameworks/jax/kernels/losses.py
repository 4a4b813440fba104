"""The losses and their gradients, as JAX's users write them."""

from typing import Any

import jax.numpy as jnp
from jax import nn
from jax.scipy.special import xlogy

from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff, widened


def _reduced(losses: Any, reduction: str) -> Any:
    if reduction == "batchmean":
        return losses.sum() / (len(losses) if losses.ndim else 1)
    return losses if reduction == "none" else getattr(jnp, reduction)(losses)


def _loss(each: Function) -> Function:
    """From the loss of each element or sample, which is taken in float32 at least."""

    def loss(x: Any, target: Any, reduction: str, weight: Any = None, **own: Any) -> Any:
        losses = each(widened(x), widened(target), **own)
        return _reduced(losses if weight is None else losses * weight, reduction).astype(x.dtype)

    return loss


def _over_classes(scores_of: Function) -> Function:
    def loss(
        x: Any,
        target: Any,
        reduction: str,
        ignore_index: int,
        weight: Any = None,
        label_smoothing: float = 0,
    ) -> Any:
        scores = scores_of(jnp.moveaxis(widened(x), min(1, x.ndim - 1), -1))
        scores, counted = scores if weight is None else scores * weight, target != ignore_index
        chosen = jnp.where(counted, target, 0)
        picked = jnp.take_along_axis(scores, chosen[..., None], -1)[..., 0]
        if label_smoothing:
            picked = (1 - label_smoothing) * picked + label_smoothing * scores.mean(-1)
        losses = jnp.where(counted, -picked, 0)
        if reduction != "none":
            shares = counted if weight is None else counted * widened(weight)[chosen]
            losses = losses.sum() / (shares.sum() if reduction == "mean" else 1)
        return losses.astype(x.dtype)

    return loss


def _of_scores(loss: Function) -> Function:
    """The gradient of `x` alone."""
    return lambda x, target, dy, **rest: autodiff(lambda x: loss(x, target, **rest))(x, dy)


def _dense_cross_entropy(x: Any, target: Any) -> Any:
    axis = min(1, x.ndim - 1)
    return -(target * nn.log_softmax(x, axis)).sum(axis)


def _smooth_l1(x: Any, target: Any, beta: float = 0) -> Any:
    gap = jnp.sign(x - target) * (x - target)  # the slope of `abs` at 0 is 1
    return jnp.where(gap < beta, 0.5 * gap * gap / beta, gap - 0.5 * beta) if beta else gap


def _kl_div(x: Any, target: Any, log_target: bool) -> Any:
    return jnp.exp(target) * (target - x) if log_target else xlogy(target, target) - target * x


def _with_logits(x: Any, target: Any, pos_weight: Any = 1) -> Any:
    return -target * pos_weight * nn.log_sigmoid(x) - (1 - target) * nn.log_sigmoid(-x)


def _cosine_similarity(x: Any, y: Any, axis: int, eps: float) -> Any:
    def unit(v: Any) -> Any:
        return v / jnp.sqrt(jnp.maximum(jnp.sum(v * v, axis, keepdims=True), eps * eps))

    return jnp.sum(unit(widened(x)) * unit(widened(y)), axis).astype(x.dtype)


_cross_entropy, _nll_loss = _over_classes(nn.log_softmax), _over_classes(lambda x: x)
_mse_loss = _loss(lambda x, target: jnp.square(x - target))
KERNELS: Kernels = {
    "cross_entropy": Composed(_cross_entropy),
    "cross_entropy_grad": Composed(_of_scores(_cross_entropy)),
    "nll_loss": Composed(_nll_loss),
    "nll_loss_grad": Composed(_of_scores(_nll_loss)),
    "softmax_cross_entropy": Composed(_loss(_dense_cross_entropy)),
    "mse_loss": Composed(_mse_loss),
    "mse_loss_grad": Composed(autodiff(_mse_loss)),
    "l1_loss": Composed(_loss(_smooth_l1)),
    "smooth_l1_loss": Composed(_loss(_smooth_l1)),
    "kl_div": Composed(_loss(_kl_div)),
    "binary_cross_entropy_with_logits": Composed(_loss(_with_logits)),
    "cosine_similarity": Composed(_cosine_similarity),
}
TAKES = {
    **dict.fromkeys(("cross_entropy", "cross_entropy_grad"), ("weight", "label_smoothing")),
    **dict.fromkeys(("nll_loss", "nll_loss_grad"), ("weight",)),
    "binary_cross_entropy_with_logits": ("weight", "pos_weight"),
}
