"""The catalogue's ops in JAX. Each is called with the op's inputs, and its attrs by keyword."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax, nn

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, every_axis, pads_by_axis, pair


def _autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""
    return lambda *inputs, **attrs: jax.vjp(partial(forward, **attrs), *inputs[:-1])[1](inputs[-1])


def _leaky_relu(x: Any, alpha: float) -> Any:
    return nn.leaky_relu(x, alpha)


def _gelu(x: Any, approximate: str) -> Any:
    return nn.gelu(x, approximate=approximate == "tanh")


def _by_channel(w: Any, x: Any) -> Any:
    return w.reshape(()) if w.size == 1 else w.reshape(w.shape + (1,) * (x.ndim - 2))


def _prelu(x: Any, w: Any) -> Any:
    return nn.leaky_relu(x, _by_channel(w, x))


def _widened(x: Any) -> Any:
    """Statistics are kept in float32 at least, as JAX's own reductions keep theirs."""
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def _standardized(x: Any, axis: Any, eps: float) -> Any:
    return nn.standardize(_widened(x), axis, epsilon=eps, algorithm="stable").astype(x.dtype)


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return _standardized(x, -1, eps) * weight + bias


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    wide = _widened(x)
    return (wide * lax.rsqrt(jnp.mean(wide * wide, -1, keepdims=True) + eps)).astype(
        x.dtype
    ) * weight


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    grouped = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
    normal = _standardized(grouped, tuple(range(2, grouped.ndim)), eps).reshape(x.shape)
    return normal * _by_channel(weight, x) + _by_channel(bias, x)


def _batch_norm(x: Any, *statistics: Any, eps: float) -> Any:
    weight, bias, mean, var = (_by_channel(_widened(each), x) for each in statistics)
    normal = nn.standardize(_widened(x), mean=mean, variance=var, epsilon=eps)
    return (normal * weight + bias).astype(x.dtype)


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
    wide, (height, width) = _widened(x), pair(window["kernel"])
    total: Function = partial(_pool, start=0.0, combine=lax.add, **window)
    count = height * width if count_include_pad else total(jnp.ones_like(wide))
    return (total(wide) / count).astype(x.dtype)


def _relu6(x: Any) -> Any:
    if not jnp.issubdtype(x.dtype, jnp.floating):
        raise Skip("jax's relu6 turns integers into floats")
    return nn.relu6(x)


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


def _scatter_add(x: Any, index: Any, src: Any, axis: int) -> Any:
    places = list(jnp.indices(index.shape, sparse=True))
    places[axis] = index
    return x.at[tuple(places)].add(src[tuple(map(slice, index.shape))])


def _topk(x: Any, k: int, axis: int) -> Any:
    values, indices = lax.top_k(x, k, axis=axis)
    return values, indices.astype(jnp.int64)


def _cross_entropy(x: Any, target: Any, reduction: str, ignore_index: int) -> Any:
    axis, counted = min(1, x.ndim - 1), target != ignore_index
    chosen = jnp.expand_dims(jnp.where(counted, target, 0), axis)
    picked = jnp.take_along_axis(nn.log_softmax(_widened(x), axis), chosen, axis).squeeze(axis)
    losses = jnp.where(counted, -picked, 0)
    if reduction != "none":
        losses = losses.sum() / (counted.sum() if reduction == "mean" else 1)
    return losses.astype(x.dtype)


def _mse_loss(x: Any, target: Any, reduction: str) -> Any:
    losses = jnp.square(_widened(x) - target)
    return (losses if reduction == "none" else getattr(jnp, reduction)(losses)).astype(x.dtype)


def _kept(x: Any, mask: Any, p: float) -> Any:
    return jnp.where(mask, x / (1 - p), 0) if p < 1 else jnp.zeros_like(x)


def _dropout(x: Any, p: float, seed: int) -> Any:
    mask = jax.random.bernoulli(jax.random.key(seed), 1 - p, x.shape)
    return _kept(x, mask, p), mask


KERNELS: dict[str, Function | Composed] = {
    "abs": jnp.abs,
    "neg": jnp.negative,
    "sign": jnp.sign,
    "reciprocal": jnp.reciprocal,
    "sqrt": jnp.sqrt,
    "rsqrt": lax.rsqrt,
    "square": jnp.square,
    "exp": jnp.exp,
    "expm1": jnp.expm1,
    "log": jnp.log,
    "log1p": jnp.log1p,
    "log2": jnp.log2,
    "sin": jnp.sin,
    "cos": jnp.cos,
    "tan": jnp.tan,
    "asin": jnp.arcsin,
    "acos": jnp.arccos,
    "atan": jnp.arctan,
    "sinh": jnp.sinh,
    "cosh": jnp.cosh,
    "erf": lax.erf,
    "floor": jnp.floor,
    "ceil": jnp.ceil,
    "round": jnp.round,
    "trunc": jnp.trunc,
    "relu": nn.relu,
    "relu6": _relu6,
    "sigmoid": nn.sigmoid,
    "logsigmoid": nn.log_sigmoid,
    "tanh": jnp.tanh,
    "softplus": nn.softplus,
    "silu": nn.silu,
    "mish": nn.mish,
    "hswish": nn.hard_swish,
    "hsigmoid": nn.hard_sigmoid,
    "leaky_relu": _leaky_relu,
    "elu": nn.elu,
    "gelu": _gelu,
    "prelu": _prelu,
    "swiglu": Composed(lambda x, y: nn.silu(x) * y),
    "relu_grad": _autodiff(nn.relu),
    "relu6_grad": _autodiff(nn.relu6),
    "leaky_relu_grad": _autodiff(_leaky_relu),
    "elu_grad": _autodiff(nn.elu),
    "softplus_grad": _autodiff(nn.softplus),
    "silu_grad": _autodiff(nn.silu),
    "mish_grad": _autodiff(nn.mish),
    "gelu_grad": _autodiff(_gelu),
    "hswish_grad": _autodiff(nn.hard_swish),
    "hsigmoid_grad": _autodiff(nn.hard_sigmoid),
    "tanh_grad": Composed(lambda y, dy: dy * (1 - y) * (1 + y)),
    "sigmoid_grad": Composed(lambda y, dy: dy * (y * (1 - y))),
    "prelu_grad": lambda dy, x, w: _autodiff(_prelu)(x, w, dy),
    "add": jnp.add,
    "sub": jnp.subtract,
    "mul": jnp.multiply,
    "div": jnp.divide,
    "pow": jnp.power,
    "maximum": jnp.maximum,
    "minimum": jnp.minimum,
    "floor_divide": jnp.floor_divide,
    "remainder": jnp.remainder,
    "atan2": jnp.arctan2,
    "logaddexp": jnp.logaddexp,
    "equal": jnp.equal,
    "less": jnp.less,
    "greater": jnp.greater,
    "where": jnp.where,
    "clip": jnp.clip,
    "add_grad": _autodiff(jnp.add),
    "mul_grad": _autodiff(jnp.multiply),
    "div_grad": _autodiff(jnp.divide),
    "maximum_grad": _autodiff(jnp.maximum),
    "minimum_grad": _autodiff(jnp.minimum),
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
        lambda x, weight, dy, eps: _autodiff(_layer_norm)(
            x, weight, jnp.zeros_like(weight), dy, eps=eps
        )
    ),
    "rms_norm_grad": Composed(_autodiff(_rms_norm)),
    "group_norm": Composed(_group_norm),
    "batch_norm": Composed(_batch_norm),
    "matmul": jnp.matmul,
    "matmul_grad": _autodiff(jnp.matmul),
    "linear": Composed(lambda x, weight, bias: x @ weight.T + bias),
    "conv2d": _conv2d,
    "conv2d_grad": _autodiff(_conv2d),
    "max_pool2d": _max_pool2d,
    "avg_pool2d": Composed(_avg_pool2d),
    "attention": _attention,
    "attention_grad": _autodiff(_attention),
    "rope": Composed(_rope),
    "transpose": jnp.transpose,
    "concat": lambda x, y, axis: jnp.concatenate((x, y), axis),
    "pad": lambda x, pads, value: lax.pad(
        x, jnp.array(value, x.dtype), [(*ends, 0) for ends in pads_by_axis(pads, x.ndim)]
    ),
    "tril": jnp.tril,
    "take": jnp.take,
    "scatter_add": _scatter_add,
    "sort": lambda x, **order: (jnp.sort(x, **order), jnp.argsort(x, **order)),
    "topk": _topk,
    "cast": lambda x, to: x.astype(to),
    "cross_entropy": Composed(_cross_entropy),
    "mse_loss": Composed(_mse_loss),
    "dropout": Composed(_dropout),
    "dropout_grad": Composed(_kept),
}
