from typing import Any

from optest.backends.array_kernels import Namespace, Tensor, normalisation
from optest.backends.array_kernels.reduction import _shrunk, _total, l2_norm


def _reduced(xp: Namespace, losses: Tensor, reduction: str, divisor: Tensor = None) -> Tensor:
    if reduction == "none":
        return losses
    total = _total(xp, losses.reshape(-1))
    if reduction == "sum":
        return total
    if divisor is not None:
        return total / divisor
    return total / (len(losses) if reduction == "batchmean" and losses.ndim else losses.size)


def _classes_last(xp: Namespace, x: Tensor) -> Tensor:
    return xp.moveaxis(x, min(x.ndim - 1, 1), -1)


def _sample_weights(
    xp: Namespace, x: Tensor, target: Tensor, weight: Tensor, ignored: int
) -> Tensor:
    kept = target != ignored
    return kept.astype(x.dtype) * (1 if weight is None else weight[target % len(weight)])


def nll_loss(
    xp: Namespace,
    x: Tensor,
    target: Tensor,
    *,
    reduction: str,
    ignore_index: int,
    weight: Tensor = None,
    label_smoothing: float = 0,
) -> Tensor:
    scores, kept = _classes_last(xp, x), target != ignore_index
    shares = _sample_weights(xp, x, target, weight, ignore_index)
    losses = -xp.take_along_axis(scores, target[..., None] % scores.shape[-1], -1)[..., 0] * shares
    if label_smoothing:
        spread = _total(xp, scores if weight is None else scores * weight) / scores.shape[-1]
        losses = losses * (1 - label_smoothing) - spread * label_smoothing
    return _reduced(xp, xp.where(kept, losses, 0), reduction, _total(xp, shares.reshape(-1)))


def cross_entropy(xp: Namespace, x: Tensor, target: Tensor, **settings: Any) -> Tensor:
    scores = normalisation.log_softmax(xp, x, axis=min(x.ndim - 1, 1))
    return nll_loss(xp, scores, target, **settings)


def nll_loss_grad(
    xp: Namespace,
    x: Tensor,
    target: Tensor,
    dy: Tensor,
    *,
    reduction: str,
    ignore_index: int,
    weight: Tensor = None,
    label_smoothing: float = 0,
) -> Tensor:
    axis, shares = min(x.ndim - 1, 1), _sample_weights(xp, x, target, weight, ignore_index)
    each = -dy / _total(xp, shares.reshape(-1)) if reduction == "mean" else -dy
    hit = xp.arange(x.shape[axis]) == target[..., None]
    dx = xp.where(hit, (each * shares * (1 - label_smoothing))[..., None], 0)
    if label_smoothing:
        dx += (
            each[..., None] * (label_smoothing / x.shape[axis]) * (1 if weight is None else weight)
        )
    return xp.moveaxis(xp.where((target != ignore_index)[..., None], dx, 0), -1, axis)


def cross_entropy_grad(
    xp: Namespace, x: Tensor, target: Tensor, dy: Tensor, **settings: Any
) -> Tensor:
    axis, flowing = min(x.ndim - 1, 1), nll_loss_grad(xp, x, target, dy, **settings)
    dx = flowing - normalisation.softmax(xp, x, axis=axis) * flowing.sum(axis, keepdims=True)
    return xp.where(xp.expand_dims(target != settings["ignore_index"], axis), dx, 0)


def softmax_cross_entropy(xp: Namespace, x: Tensor, target: Tensor, *, reduction: str) -> Tensor:
    scores = normalisation.log_softmax(xp, _classes_last(xp, x), axis=-1)
    return _reduced(xp, -_total(xp, scores * _classes_last(xp, target)), reduction)


def mse_loss(xp: Namespace, x: Tensor, target: Tensor, *, reduction: str) -> Tensor:
    if reduction == "none":
        return (x - target) * (x - target)
    gaps, exponent = _shrunk(xp, (x - target).reshape(1, x.size))
    total = _total(xp, gaps * gaps) / (x.size if reduction == "mean" else 1)
    return xp.ldexp(total, 2 * exponent).reshape(())


def mse_loss_grad(
    xp: Namespace, x: Tensor, target: Tensor, dy: Tensor, *, reduction: str
) -> tuple[Tensor, Tensor]:
    gain = 2 / max(x.size, 1) if reduction == "mean" else 2
    return gain * (x - target) * dy, gain * (target - x) * dy


def l1_loss(xp: Namespace, x: Tensor, target: Tensor, *, reduction: str) -> Tensor:
    return _reduced(xp, xp.maximum(x - target, target - x), reduction)


def smooth_l1_loss(
    xp: Namespace, x: Tensor, target: Tensor, *, reduction: str, beta: float
) -> Tensor:
    gap = xp.abs(target - x)
    inner = xp.minimum(gap, beta)
    return _reduced(xp, gap - inner + inner * inner * (0.5 / beta) if beta else gap, reduction)


def kl_div(xp: Namespace, x: Tensor, target: Tensor, *, reduction: str, log_target: bool) -> Tensor:
    if log_target:
        return _reduced(xp, (target - x) * xp.exp(target), reduction)
    return _reduced(xp, xp.where(target == 0, 0, target * xp.log(target) - target * x), reduction)


def binary_cross_entropy(
    xp: Namespace, x: Tensor, target: Tensor, *, reduction: str, weight: Tensor = None
) -> Tensor:
    hit, miss = xp.minimum(-xp.log(x), 100), xp.minimum(-xp.log(1 - x), 100)
    losses = hit * target + miss * (1 - target)
    return _reduced(xp, losses if weight is None else losses * weight, reduction)


def binary_cross_entropy_with_logits(
    xp: Namespace,
    x: Tensor,
    target: Tensor,
    *,
    reduction: str,
    weight: Tensor = None,
    pos_weight: Tensor = None,
) -> Tensor:
    gain = 1 if pos_weight is None else (pos_weight - 1) * target + 1
    losses = (1 - target) * x + gain * (xp.log1p(xp.exp(-xp.abs(x))) + xp.maximum(-x, 0))
    return _reduced(xp, losses if weight is None else losses * weight, reduction)


def cosine_similarity(xp: Namespace, x: Tensor, y: Tensor, *, axis: int, eps: float) -> Tensor:
    x, y = (xp.moveaxis(each, axis, -1) for each in (x, y))
    across, along = (xp.maximum(l2_norm(xp, v, axis=-1, keepdims=True), eps) for v in (x, y))
    return _total(xp, x / across * y) / along[..., 0]
