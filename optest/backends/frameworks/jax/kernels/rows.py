"""Reductions, softmax, norms and losses."""

from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import lax, nn

from optest.backends.frameworks.base import (
    Composed,
    Kernels,
    every_axis,
)
from optest.backends.frameworks.jax.kernels.shared import autodiff, by_channel, widened


def _standardized(x: Any, axis: Any, eps: float) -> Any:
    return nn.standardize(widened(x), axis, epsilon=eps, algorithm="stable").astype(x.dtype)


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return _standardized(x, -1, eps) * weight + bias


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    wide = widened(x)
    return (wide * lax.rsqrt(jnp.mean(wide * wide, -1, keepdims=True) + eps)).astype(
        x.dtype
    ) * weight


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    grouped = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
    normal = _standardized(grouped, tuple(range(2, grouped.ndim)), eps).reshape(x.shape)
    return normal * by_channel(weight, x) + by_channel(bias, x)


def _batch_norm(x: Any, *statistics: Any, eps: float) -> Any:
    weight, bias, mean, var = (by_channel(widened(each), x) for each in statistics)
    normal = nn.standardize(widened(x), mean=mean, variance=var, epsilon=eps)
    return (normal * weight + bias).astype(x.dtype)


def _cross_entropy(x: Any, target: Any, reduction: str, ignore_index: int) -> Any:
    axis, counted = min(1, x.ndim - 1), target != ignore_index
    chosen = jnp.expand_dims(jnp.where(counted, target, 0), axis)
    picked = jnp.take_along_axis(nn.log_softmax(widened(x), axis), chosen, axis).squeeze(axis)
    losses = jnp.where(counted, -picked, 0)
    if reduction != "none":
        losses = losses.sum() / (counted.sum() if reduction == "mean" else 1)
    return losses.astype(x.dtype)


def _mse_loss(x: Any, target: Any, reduction: str) -> Any:
    losses = jnp.square(widened(x) - target)
    return (losses if reduction == "none" else getattr(jnp, reduction)(losses)).astype(x.dtype)


KERNELS: Kernels = {
    "sum": partial(jnp.sum, promote_integers=False),
    "mean": jnp.mean,
    "prod": partial(jnp.prod, promote_integers=False),
    "max": jnp.max,
    "min": jnp.min,
    "logsumexp": nn.logsumexp,
    "l2_norm": lambda x, axis, keepdims: jnp.linalg.vector_norm(
        x, axis=every_axis(axis, x.ndim), keepdims=keepdims
    ),
    "var": jnp.var,
    "argmax": jnp.argmax,
    "argmin": jnp.argmin,
    "cumsum": lambda x, axis: jnp.cumsum(x, axis, x.dtype),
    "softmax": nn.softmax,
    "log_softmax": nn.log_softmax,
    "layer_norm": Composed(_layer_norm),
    "rms_norm": Composed(_rms_norm),
    "layer_norm_grad": Composed(
        lambda x, weight, dy, eps: autodiff(_layer_norm)(
            x, weight, jnp.zeros_like(weight), dy, eps=eps
        )
    ),
    "rms_norm_grad": Composed(autodiff(_rms_norm)),
    "group_norm": Composed(_group_norm),
    "batch_norm": Composed(_batch_norm),
    "cross_entropy": Composed(_cross_entropy),
    "mse_loss": Composed(_mse_loss),
}
TAKES = {"argmax": ("all_axes",), "argmin": ("all_axes",)}
