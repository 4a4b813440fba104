"""The catalogue's ops in PyTorch. Each is called with the op's inputs, and its attrs by keyword."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, every_axis

aten = torch.ops.aten
_QUANTIZED = {"int8": torch.qint8, "uint8": torch.quint8, "int32": torch.qint32}


def _autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""

    def gradient(*inputs: Any, **attrs: Any) -> Any:
        _, pull_back = torch.func.vjp(lambda *given: forward(*given, **attrs), *inputs[:-1])
        return pull_back(inputs[-1])

    return gradient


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


def _clip(x: Any, min: float | None, max: float | None) -> Any:
    if min is None and max is None:
        raise Skip("torch.clamp needs min or max")
    return torch.clamp(x, min, max)


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    return functional.rms_norm(x, x.shape[-1:], weight, eps)


def _attention(q: Any, k: Any, v: Any, causal: bool, scale: float | None) -> Any:
    return functional.scaled_dot_product_attention(
        q, k, v, is_causal=causal, scale=scale, enable_gqa=q.shape[-3] != k.shape[-3]
    )


def _rope(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    half = x.shape[-1] // 2
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])
    turned = (a * cos - b * sin, a * sin + b * cos)
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


def _take(x: Any, index: Any, axis: int) -> Any:
    return x[(slice(None),) * (axis % x.ndim) + (index,)]


def _quantize(x: Any, scale: float, zero_point: int, to: str) -> Any:
    if to not in _QUANTIZED:
        raise Skip(f"torch cannot quantize to {to}")
    return torch.quantize_per_tensor(x, scale, zero_point, _QUANTIZED[to]).int_repr()


def _dequantize(x: Any, scale: float, zero_point: int, to: str) -> Any:
    if to != "float32" or x.dtype not in (torch.int8, torch.uint8, torch.int32):
        raise Skip("torch dequantizes only int8, uint8 and int32, and only to float32")
    return torch._make_per_tensor_quantized_tensor(x, scale, zero_point).dequantize()


KERNELS: dict[str, Function | Composed] = {
    "abs": torch.abs,
    "neg": torch.neg,
    "sign": torch.sign,
    "reciprocal": torch.reciprocal,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
    "square": torch.square,
    "exp": torch.exp,
    "expm1": torch.expm1,
    "log": torch.log,
    "log1p": torch.log1p,
    "log2": torch.log2,
    "sin": torch.sin,
    "cos": torch.cos,
    "tan": torch.tan,
    "asin": torch.asin,
    "acos": torch.acos,
    "atan": torch.atan,
    "sinh": torch.sinh,
    "cosh": torch.cosh,
    "erf": torch.erf,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "round": torch.round,
    "trunc": torch.trunc,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "sigmoid": torch.sigmoid,
    "logsigmoid": functional.logsigmoid,
    "tanh": torch.tanh,
    "softplus": functional.softplus,
    "silu": functional.silu,
    "mish": functional.mish,
    "hswish": functional.hardswish,
    "hsigmoid": functional.hardsigmoid,
    "leaky_relu": lambda x, alpha: functional.leaky_relu(x, alpha),
    "elu": functional.elu,
    "gelu": functional.gelu,
    "prelu": functional.prelu,
    "swiglu": Composed(lambda x, y: functional.silu(x) * y),
    "relu_grad": lambda x, dy: aten.threshold_backward(dy, x, 0),
    "relu6_grad": lambda x, dy: aten.hardtanh_backward(dy, x, 0, 6),
    "leaky_relu_grad": lambda x, dy, alpha: aten.leaky_relu_backward(dy, x, alpha, False),
    "elu_grad": lambda x, dy, alpha: aten.elu_backward(dy, alpha, 1, 1, False, x),
    "softplus_grad": lambda x, dy: aten.softplus_backward(dy, x, 1, 20),
    "silu_grad": lambda x, dy: aten.silu_backward(dy, x),
    "mish_grad": lambda x, dy: aten.mish_backward(dy, x),
    "gelu_grad": lambda x, dy, approximate: aten.gelu_backward(dy, x, approximate=approximate),
    "hswish_grad": lambda x, dy: aten.hardswish_backward(dy, x),
    "hsigmoid_grad": lambda x, dy: aten.hardsigmoid_backward(dy, x),
    "tanh_grad": lambda y, dy: aten.tanh_backward(dy, y),
    "sigmoid_grad": lambda y, dy: aten.sigmoid_backward(dy, y),
    "prelu_grad": lambda dy, x, w: _autodiff(functional.prelu)(x, w, dy),
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "pow": torch.pow,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "floor_divide": torch.floor_divide,
    "remainder": torch.remainder,
    "atan2": torch.atan2,
    "logaddexp": torch.logaddexp,
    "equal": torch.eq,
    "less": torch.lt,
    "greater": torch.gt,
    "where": torch.where,
    "clip": _clip,
    "add_grad": _autodiff(torch.add),
    "mul_grad": _autodiff(torch.mul),
    "div_grad": _autodiff(torch.div),
    "maximum_grad": _autodiff(torch.maximum),
    "minimum_grad": _autodiff(torch.minimum),
    "sum": lambda x, **attrs: _reduction(torch.sum)(x, dtype=x.dtype, **attrs),
    "mean": _reduction(torch.mean),
    "prod": _prod,
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
    "logsumexp": _reduction(torch.logsumexp),
    "l2_norm": _reduction(torch.linalg.vector_norm),
    "var": _reduction(torch.var),
    "argmax": lambda x, axis, keepdims: torch.argmax(x, axis, keepdims),
    "argmin": lambda x, axis, keepdims: torch.argmin(x, axis, keepdims),
    "cumsum": lambda x, axis: torch.cumsum(x, axis, dtype=x.dtype),
    "softmax": lambda x, axis: torch.softmax(x, axis),
    "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
    "softmax_grad": lambda y, dy, axis: aten._softmax_backward_data(dy, y, axis, y.dtype),
    "log_softmax_grad": lambda y, dy, axis: aten._log_softmax_backward_data(dy, y, axis, y.dtype),
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": lambda x, weight, dy, eps: _autodiff(_layer_norm)(
        x, weight, torch.zeros_like(weight), dy, eps=eps
    ),
    "rms_norm_grad": _autodiff(_rms_norm),
    "group_norm": lambda x, weight, bias, groups, eps: functional.group_norm(
        x, groups, weight, bias, eps
    ),
    "batch_norm": lambda x, weight, bias, mean, var, eps: functional.batch_norm(
        x, mean, var, weight, bias, training=False, eps=eps
    ),
    "matmul": torch.matmul,
    "matmul_grad": _autodiff(torch.matmul),
    "linear": functional.linear,
    "conv2d": functional.conv2d,
    "conv2d_grad": _autodiff(functional.conv2d),
    "max_pool2d": lambda x, kernel, **window: functional.max_pool2d(x, kernel, **window),
    "avg_pool2d": lambda x, kernel, **window: functional.avg_pool2d(x, kernel, **window),
    "attention": _attention,
    "attention_grad": _autodiff(_attention),
    "rope": Composed(_rope),
    "transpose": lambda x, axes: torch.permute(x, axes),
    "concat": lambda x, y, axis: torch.cat((x, y), axis),
    "pad": lambda x, pads, value: functional.pad(x, pads, value=value),
    "tril": lambda x, k: torch.tril(x, k),
    "take": _take,
    "scatter_add": lambda x, index, src, axis: torch.scatter_add(x, axis, index, src),
    "sort": lambda x, axis, descending: torch.sort(x, dim=axis, descending=descending),
    "topk": lambda x, k, axis: torch.topk(x, k, axis),
    "cast": lambda x, to: x.to(getattr(torch, to)),
    "quantize": _quantize,
    "dequantize": _dequantize,
    "cross_entropy": functional.cross_entropy,
    "mse_loss": functional.mse_loss,
    "dropout": lambda x, p, seed: torch.native_dropout(x, p, True),
    "dropout_grad": lambda dy, mask, p: aten.native_dropout_backward(
        dy, mask, 1 / (1 - p) if p < 1 else 0
    ),
}
