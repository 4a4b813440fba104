"""Reductions and softmax."""

from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import lax, nn, ops

from optest.backends.frameworks.base import (
    Composed,
    Kernels,
    every_axis,
)
from optest.backends.frameworks.jax.kernels.shared import autodiff, widened


def _norm(x: Any, axis: Any, keepdims: bool, p: float = 2) -> Any:
    return jnp.linalg.vector_norm(x, axis=every_axis(axis, x.ndim), keepdims=keepdims, ord=p)


def _median(x: Any, axis: int, keepdims: bool) -> Any:
    """`jnp.median` would average two elements, and gives no index."""
    middle = jnp.take(jnp.argsort(x, axis), jnp.array([(x.shape[axis] - 1) // 2]), axis)
    is_nan = jnp.isnan(x)
    index = jnp.where(is_nan.any(axis, keepdims=True), is_nan.argmax(axis, keepdims=True), middle)
    picked = jnp.take_along_axis(x, index, axis), index
    return picked if keepdims else tuple(each.squeeze(axis) for each in picked)


def _cummax(x: Any, axis: int) -> Any:
    """The values are taken at the indices, so that the gradient at a tie goes to one of them."""
    axis %= x.ndim
    wide = widened(x) if jnp.issubdtype(x.dtype, jnp.floating) else x  # for the gradient's sums
    reaches = (x == lax.cummax(x, axis)) | jnp.isnan(x)
    indices = lax.cummax(jnp.where(reaches, lax.broadcasted_iota("int64", x.shape, axis), 0), axis)
    return jnp.take_along_axis(wide, indices, axis).astype(x.dtype), indices


KERNELS: Kernels = {
    "sum": partial(jnp.sum, promote_integers=False),
    "mean": jnp.mean,
    "prod": partial(jnp.prod, promote_integers=False),
    "max": jnp.max,
    "min": jnp.min,
    "logsumexp": nn.logsumexp,
    "l2_norm": _norm,
    "var": jnp.var,
    "argmax": jnp.argmax,
    "argmin": jnp.argmin,
    "cumsum": lambda x, axis: jnp.cumsum(x, axis, x.dtype),
    "softmax": nn.softmax,
    "log_softmax": nn.log_softmax,
    "all": jnp.all,
    "any": jnp.any,
    "count_nonzero": jnp.count_nonzero,
    "std": jnp.std,
    "p_norm": _norm,
    "median": Composed(_median),
    "cumprod": lambda x, axis: jnp.cumprod(x, axis, x.dtype),
    "cummax": Composed(_cummax),
    "logcumsumexp": lambda x, axis: lax.cumlogsumexp(x, axis % x.ndim),
    "bincount": jnp.bincount,
    "segment_sum": ops.segment_sum,
    "segment_max": ops.segment_max,
    "mean_grad": autodiff(jnp.mean),
    "max_grad": autodiff(jnp.max),
}
TAKES = {"argmax": ("all_axes",), "argmin": ("all_axes",)}
