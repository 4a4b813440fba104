"""The norms and their gradients, as JAX's users write them."""

from typing import Any

import jax.numpy as jnp
from jax import lax, nn

from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff, by_channel, widened


def _standardized(x: Any, axis: Any, eps: float) -> Any:
    return nn.standardize(widened(x), axis, epsilon=eps, algorithm="stable").astype(x.dtype)


def _affine(normal: Any, weight: Any, bias: Any = None) -> Any:
    scaled = normal if weight is None else normal * weight
    return scaled if bias is None else scaled + bias


def _affine_by_channel(normal: Any, *parameters: Any) -> Any:
    """In float32 at least, or autodiff would add up dweight and dbias in the half type."""
    wide = (p if p is None else by_channel(widened(p), normal) for p in parameters)
    return _affine(widened(normal), *wide).astype(normal.dtype)


def _layer_norm(
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
    axis: int = -1,
    mean: bool = False,
    rstd: bool = False,
) -> Any:
    axes, wide = tuple(range(x.ndim))[axis:], widened(x)
    y = _affine(_standardized(x, axes, eps), weight, bias)
    statistics = [wide.mean(axes)] * mean + [lax.rsqrt(wide.var(axes) + eps)] * rstd
    return (y, *statistics) if statistics else y


def _rms_norm(x: Any, weight: Any, eps: float, axis: int = -1, rstd: bool = False) -> Any:
    axes, wide = tuple(range(x.ndim))[axis:], widened(x)
    scale = lax.rsqrt(jnp.mean(wide * wide, axes, keepdims=True) + eps)
    y = _affine((wide * scale).astype(x.dtype), weight)
    return (y, scale.squeeze(axes)) if rstd else y


def _fused_add_rms_norm(x: Any, residual: Any, weight: Any, eps: float, offset: float) -> Any:
    h = x + residual
    return _rms_norm(h, weight + offset, eps), h


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    grouped = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
    normal = _standardized(grouped, tuple(range(2, grouped.ndim)), eps).reshape(x.shape)
    return _affine_by_channel(normal, weight, bias)


def _batch_norm(x: Any, *statistics: Any, eps: float) -> Any:
    weight, bias, mean, var = (by_channel(widened(each), x) for each in statistics)
    normal = nn.standardize(widened(x), mean=mean, variance=var, epsilon=eps)
    return (normal * weight + bias).astype(x.dtype)


def _by_own_statistics(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return _affine_by_channel(_standardized(x, (0, *range(2, x.ndim)), eps), weight, bias)


def _batch_norm_train(
    x: Any, weight: Any, bias: Any, *running: Any, eps: float, momentum: float
) -> Any:
    axes, wide = (0, *range(2, x.ndim)), widened(x)
    pairs = zip(running, (wide.mean(axes), wide.var(axes, ddof=1)), strict=True)
    updated = (((1 - momentum) * old + momentum * new).astype(old.dtype) for old, new in pairs)
    return _by_own_statistics(x, weight, bias, eps), *updated


def _norm_gradient(norm: Function, *, has_bias: bool = True, per_channel: bool = True) -> Composed:
    """It takes no bias, and gives no dweight where there is no weight."""

    def gradient(x: Any, weight: Any, dy: Any, **attrs: Any) -> Any:
        shape = x.shape[1:2] if per_channel else x.shape[attrs.get("axis", -1) :]
        gain = jnp.ones(shape, x.dtype) if weight is None else weight
        dx, *rest = autodiff(norm)(x, gain, *[jnp.zeros_like(gain)] * has_bias, dy, **attrs)
        return dx, *rest[weight is None :]

    return Composed(gradient)


def _local_response_norm(x: Any, size: int, alpha: float, beta: float, k: float) -> Any:
    wide, rest = widened(x), x.ndim - 2
    margins = ((0, 0), (size // 2, (size - 1) // 2), *[(0, 0)] * rest)
    sums = lax.reduce_window(wide * wide, 0.0, lax.add, (1, size, *[1] * rest), None, margins)
    return (wide * (k + alpha / size * sums) ** -beta).astype(x.dtype)


def _l2_normalize(x: Any, axis: int, eps: float) -> Any:
    wide = widened(x)
    squares = jnp.sum(wide * wide, axis, keepdims=True)
    return (wide * lax.rsqrt(jnp.maximum(squares, eps * eps))).astype(x.dtype)


KERNELS: Kernels = {
    "layer_norm": Composed(_layer_norm),
    "rms_norm": Composed(_rms_norm),
    "layer_norm_grad": _norm_gradient(_layer_norm, per_channel=False),
    "rms_norm_grad": _norm_gradient(_rms_norm, has_bias=False, per_channel=False),
    "fused_add_rms_norm": Composed(_fused_add_rms_norm),
    "group_norm": Composed(_group_norm),
    "group_norm_grad": _norm_gradient(_group_norm),
    "instance_norm": Composed(
        lambda x, weight, bias, eps: _group_norm(x, weight, bias, x.shape[1], eps)
    ),
    "batch_norm": Composed(_batch_norm),
    "batch_norm_train": Composed(_batch_norm_train),
    "batch_norm_grad": _norm_gradient(_by_own_statistics),
    "local_response_norm": Composed(_local_response_norm),
    "local_response_norm_grad": Composed(autodiff(_local_response_norm)),
    "l2_normalize": Composed(_l2_normalize),
    "l2_normalize_grad": Composed(autodiff(_l2_normalize)),
}
TAKES = {
    "layer_norm": ("no_weight", "no_bias", "axis", "mean", "rstd"),
    "rms_norm": ("no_weight", "axis", "rstd"),
    "layer_norm_grad": ("no_weight", "axis"),
    "rms_norm_grad": ("no_weight", "axis"),
    "group_norm_grad": ("no_weight",),
    "instance_norm": ("no_weight", "no_bias"),
}
