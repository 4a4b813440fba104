"""Elementwise ops, casts and dropout."""

from typing import Any

import torch
from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, InSteps, Kernels
from optest.backends.frameworks.torch.kernels.shared import aten, autodiff, on_cuda

_QUANTIZED = {"int8": torch.qint8, "uint8": torch.quint8, "int32": torch.qint32}


def _clip(x: Any, min: float | None, max: float | None) -> Any:
    if min is None and max is None:
        raise Skip("torch.clamp needs min or max")
    return torch.clamp(x, min, max)


def _quantize(x: Any, scale: float, zero_point: int, to: str) -> Any:
    if to not in _QUANTIZED:
        raise Skip(f"torch cannot quantize to {to}")
    return torch.quantize_per_tensor(x, scale, zero_point, _QUANTIZED[to]).int_repr()


def _dequantize(x: Any, scale: float, zero_point: int, to: str) -> Any:
    if to != "float32" or x.dtype not in (torch.int8, torch.uint8, torch.int32):
        raise Skip("torch dequantizes only int8, uint8 and int32, and only to float32")
    return torch._make_per_tensor_quantized_tensor(x, scale, zero_point).dequantize()


KERNELS: Kernels = {
    "abs": torch.abs,
    "neg": torch.neg,
    "sign": torch.sign,
    "reciprocal": torch.reciprocal,
    "sqrt": torch.sqrt,
    "rsqrt": InSteps(torch.rsqrt),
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
    "tanh_grad": InSteps(lambda y, dy: aten.tanh_backward(dy, y), on_cuda),
    "sigmoid_grad": InSteps(lambda y, dy: aten.sigmoid_backward(dy, y)),
    "abs_grad": autodiff(torch.abs),
    "prelu_grad": InSteps(lambda dy, x, w: autodiff(functional.prelu)(x, w, dy)),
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
    "add_grad": autodiff(torch.add),
    "mul_grad": InSteps(autodiff(torch.mul)),
    "div_grad": InSteps(autodiff(torch.div)),
    "maximum_grad": autodiff(torch.maximum),
    "minimum_grad": autodiff(torch.minimum),
    "not_equal": torch.not_equal,
    "less_equal": torch.less_equal,
    "greater_equal": torch.greater_equal,
    "logical_and": torch.logical_and,
    "logical_or": torch.logical_or,
    "logical_xor": torch.logical_xor,
    "logical_not": torch.logical_not,
    "bitwise_and": torch.bitwise_and,
    "bitwise_or": torch.bitwise_or,
    "bitwise_xor": torch.bitwise_xor,
    "bitwise_not": torch.bitwise_not,
    "fmod": torch.fmod,
    "hypot": torch.hypot,
    "copysign": torch.copysign,
    "xlogy": InSteps(torch.xlogy),
    "lerp": torch.lerp,
    "asinh": torch.asinh,
    "acosh": torch.acosh,
    "atanh": torch.atanh,
    "erfc": torch.erfc,
    "erfinv": torch.erfinv,
    "exp2": torch.exp2,
    "log10": torch.log10,
    "lgamma": torch.lgamma,
    "digamma": torch.digamma,
    "logit": InSteps(torch.logit),
    "isnan": torch.isnan,
    "isinf": torch.isinf,
    "isfinite": torch.isfinite,
    "nan_to_num": torch.nan_to_num,
    "selu": functional.selu,
    "celu": functional.celu,
    "hardtanh": functional.hardtanh,
    "softshrink": functional.softshrink,
    "threshold": functional.threshold,
    "left_shift": torch.bitwise_left_shift,
    "right_shift": torch.bitwise_right_shift,
    "masked_fill": torch.masked_fill,
    "bias_add": Composed(lambda x, bias, axis: (x.movedim(axis, -1) + bias).movedim(-1, axis)),
    "softsign": InSteps(functional.softsign),
    "softsign_grad": InSteps(autodiff(functional.softsign)),
    "glu": lambda x, axis: functional.glu(x, axis),
    "glu_grad": InSteps(lambda x, dy, axis: aten.glu_backward(dy, x, axis)),
    "logit_grad": InSteps(lambda x, dy, eps: aten.logit_backward(dy, x, eps)),
    "digamma_grad": InSteps(autodiff(torch.digamma)),
    "log_grad": autodiff(torch.log),
    "asin_grad": InSteps(autodiff(torch.asin)),
    "acos_grad": InSteps(autodiff(torch.acos)),
    "atan_grad": InSteps(autodiff(torch.atan)),
    "erf_grad": InSteps(autodiff(torch.erf)),
    "cast": lambda x, to: x.to(getattr(torch, to)),
    "quantize": _quantize,
    "dequantize": _dequantize,
    "dropout": InSteps(lambda x, p, seed: torch.native_dropout(x, p, True)),
    "dropout_grad": InSteps(
        lambda dy, mask, p: aten.native_dropout_backward(dy, mask, 1 / (1 - p) if p < 1 else 0)
    ),
}
