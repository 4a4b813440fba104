"""Convolutions, pools and resizing."""

import math
from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import image, lax

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff, by_channel, widened
from optest.ops.catalogue.linear.windows import per_axis


def _sides(padding: Any, rank: int) -> Any:
    if isinstance(padding, str):
        return padding.upper()
    listed = per_axis(padding, rank)
    before, after = (listed, listed) if len(listed) == rank else (listed[::2], listed[1::2])
    return list(zip(before, after, strict=True))


def _window(rank: int, stride: Any, padding: Any, dilation: Any) -> dict[str, Any]:
    strides, apart = per_axis(stride, rank), per_axis(dilation, rank)
    return {"window_strides": strides, "padding": _sides(padding, rank), "rhs_dilation": apart}


def _plus_bias(y: Any, bias: Any) -> Any:
    return y if bias is None else y + by_channel(bias, y)


def _conv(x: Any, weight: Any, bias: Any = None, *, groups: int, **window: Any) -> Any:
    settings = _window(x.ndim - 2, **window)
    y = lax.conv_general_dilated(x, weight, feature_group_count=groups, **settings)
    return _plus_bias(y, bias)


def _conv_transpose(
    x: Any, weight: Any, bias: Any = None, *, groups: int, output_padding: Any, **window: Any
) -> Any:
    """As `lax.conv_transpose` does it, which has no groups."""
    rank, (channels, filters, *taps) = x.ndim - 2, weight.shape
    strides, sides, apart = _window(rank, **window).values()
    each = zip(taps, apart, sides, per_axis(output_padding, rank), strict=True)
    pads = [((n - 1) * d - low, (n - 1) * d - high + extra) for n, d, (low, high), extra in each]
    turned = weight.reshape(groups, channels // groups, filters, *taps).swapaxes(1, 2)
    turned = jnp.flip(turned.reshape(groups * filters, channels // groups, *taps), range(2, x.ndim))
    y = lax.conv_general_dilated(x, turned, (1,) * rank, pads, strides, apart, None, groups)
    return _plus_bias(y, bias)


def _conv_grad(forward: Function) -> Function:
    def kernel(x: Any, weight: Any, dy: Any, dbias: bool = False, **window: Any) -> Any:
        bias = [jnp.zeros(dy.shape[1], dy.dtype)] * dbias
        return autodiff(forward)(x, weight, *bias, dy, **window)

    return kernel


def _pool(
    x: Any,
    start: Any,
    combine: Function,
    kernel: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    dilation: Any = 1,
) -> Any:
    if ceil_mode:
        raise Skip("jax's reduce_window has no ceil_mode")
    sizes, strides, apart = ((1, 1, *per_axis(v, x.ndim - 2)) for v in (kernel, stride, dilation))
    sides = _sides(padding, x.ndim - 2)
    pads = sides if isinstance(sides, str) else [(0, 0), (0, 0), *sides]
    return lax.reduce_window(x, start, combine, sizes, strides, pads, window_dilation=apart)


def _max_pool(x: Any, **window: Any) -> Any:
    lowest = -jnp.inf if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo(x.dtype).min
    return _pool(x, x.dtype.type(lowest), lax.max, **window)


def _avg_pool(x: Any, count_include_pad: bool, **window: Any) -> Any:
    wide, taps = widened(x), math.prod(per_axis(window["kernel"], x.ndim - 2))
    total: Function = partial(_pool, start=0.0, combine=lax.add, **window)
    count = taps if count_include_pad else total(jnp.ones_like(wide))
    return (total(wide) / count).astype(x.dtype)


def _im2col(x: Any, kernel: Any, **window: Any) -> Any:
    patches = lax.conv_general_dilated_patches(x, per_axis(kernel, 2), **_window(2, **window))
    return patches.reshape(*patches.shape[:2], math.prod(patches.shape[2:]))


def _resize(x: Any, size: Any, mode: str, corners: str) -> Any:
    if corners != "half_pixel":
        raise Skip("jax's resize has only half_pixel corners")
    return image.resize(x, (*x.shape[:2], *per_axis(size, x.ndim - 2)), mode, antialias=False)


_PADDINGS = ("side_padding", "named_padding")
KERNELS: Kernels = {
    "im2col": _im2col,
    "im2col_grad": autodiff(_im2col),
    "resize": _resize,
    "resize_grad": autodiff(_resize),
}
TAKES: dict[str, tuple[str, ...]] = dict.fromkeys(("im2col", "im2col_grad"), _PADDINGS)
for _rank in (1, 2, 3):
    for _stem, _forward, _gradient, _takes in (
        ("conv", _conv, _conv_grad(_conv), ("bias", "dbias")),
        ("conv_transpose", _conv_transpose, _conv_grad(_conv_transpose), ("bias", "dbias")),
        ("max_pool", _max_pool, autodiff(_max_pool), ("dilation",)),
        ("avg_pool", Composed(_avg_pool), Composed(autodiff(_avg_pool)), ()),
    ):
        _name = f"{_stem}{_rank}d"
        KERNELS |= {_name: _forward, _name + "_grad": _gradient}
        TAKES |= dict.fromkeys((_name, _name + "_grad"), (*_takes, *_PADDINGS))
