"""Products, convolutions, pools and attention."""

from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import lax, nn

from optest.backends.contract import Skip
from optest.backends.frameworks.base import (
    Composed,
    Function,
    Kernels,
    pair,
)
from optest.backends.frameworks.jax.kernels.shared import autodiff, widened


def _conv2d(x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Any:
    return lax.conv_general_dilated(
        x,
        weight,
        pair(stride),
        [(each, each) for each in pair(padding)],
        rhs_dilation=pair(dilation),
        feature_group_count=groups,
    )


def _pool(
    x: Any, start: Any, combine: Function, kernel: Any, stride: Any, padding: Any, ceil_mode: bool
) -> Any:
    if ceil_mode:
        raise Skip("jax's reduce_window has no ceil_mode")
    pads = [(0, 0)] * (x.ndim - 2) + [(each, each) for each in pair(padding)]
    ones = (1,) * (x.ndim - 2)
    return lax.reduce_window(x, start, combine, ones + pair(kernel), ones + pair(stride), pads)


def _max_pool2d(x: Any, **window: Any) -> Any:
    lowest = -jnp.inf if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo(x.dtype).min
    return _pool(x, x.dtype.type(lowest), lax.max, **window)


def _avg_pool2d(x: Any, count_include_pad: bool, **window: Any) -> Any:
    wide, (height, width) = widened(x), pair(window["kernel"])
    total: Function = partial(_pool, start=0.0, combine=lax.add, **window)
    count = height * width if count_include_pad else total(jnp.ones_like(wide))
    return (total(wide) / count).astype(x.dtype)


def _attention(q: Any, k: Any, v: Any, causal: bool, scale: float | None) -> Any:
    if v.shape != k.shape:
        raise Skip("jax's attention needs k and v of one width")
    by_length = (jnp.swapaxes(each, -2, -3) for each in (q, k, v))
    return jnp.swapaxes(nn.dot_product_attention(*by_length, is_causal=causal, scale=scale), -2, -3)


def _rope(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else jnp.split(x, 2, -1)
    return jnp.stack((a * cos - b * sin, a * sin + b * cos), -1 if interleaved else -2).reshape(
        x.shape
    )


KERNELS: Kernels = {
    "matmul": jnp.matmul,
    "matmul_grad": autodiff(jnp.matmul),
    "linear": Composed(lambda x, weight, bias: x @ weight.T + bias),
    "conv2d": _conv2d,
    "conv2d_grad": autodiff(_conv2d),
    "max_pool2d": _max_pool2d,
    "avg_pool2d": Composed(_avg_pool2d),
    "attention": _attention,
    "attention_grad": autodiff(_attention),
    "rope": Composed(_rope),
}
