"""Elementwise ops, casts and dropout."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.operations import _grad_ops as grads
from mindspore.ops.operations.array_ops import LeftShift, RightShift

from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.mindspore.kernels.generators import seeded
from optest.backends.frameworks.mindspore.kernels.shared import autodiff


def _leaky_relu(x: Any, alpha: float) -> Any:
    return ops.leaky_relu(x, alpha)


def _elu(x: Any, alpha: float) -> Any:
    if alpha != 1:
        raise NotImplementedError("mindspore's Elu takes only alpha=1")
    return ops.elu(x)


def _channel_slopes(kernel: Function) -> Function:
    def call(*inputs: Any) -> Any:
        if inputs[-1].ndim != 1:
            raise NotImplementedError("mindspore's PReLU takes only a 1-d w")
        return kernel(*inputs)

    return call


def _clip(x: Any, min: float | None, max: float | None) -> Any:
    if min is None and max is None:
        raise NotImplementedError("mindspore's clamp needs min or max")
    return ops.clamp(x, min, max)


def _dropout(x: Any, p: float, seed: int) -> Any:
    if p == 1:
        raise NotImplementedError("mindspore's Dropout cannot drop everything")
    return seeded(ops.Dropout, seed, 1.0 - p)(x)[0]


def _dropout_grad(dy: Any, mask: Any, p: float) -> Any:
    if p == 1:
        raise NotImplementedError("mindspore's DropoutGrad cannot drop everything")
    return grads.DropoutGrad(1.0 - p)(dy, mask.astype(dy.dtype))


def _swiglu(x: Any, y: Any) -> Any:
    return ops.silu(x) * y


def _relu_grad(x: Any, dy: Any) -> Any:
    return grads.ReluGrad()(dy, x)


def _relu6_grad(x: Any, dy: Any) -> Any:
    return grads.ReLU6Grad()(dy, x)


def _elu_grad(x: Any, dy: Any, alpha: float) -> Any:
    return grads.EluGrad()(dy, _elu(x, alpha))


def _softplus_grad(x: Any, dy: Any) -> Any:
    return grads.SoftplusGrad()(dy, x)


def _hswish_grad(x: Any, dy: Any) -> Any:
    return grads.HSwishGrad()(dy, x)


def _hsigmoid_grad(x: Any, dy: Any) -> Any:
    return grads.HSigmoidGrad()(dy, x)


def _cast(x: Any, to: str) -> Any:
    return ops.cast(x, getattr(mindspore, "bool_" if to == "bool" else to))


def _below_float64(kernel: Function) -> Function:
    def call(x: Any, *others: Any, **attrs: Any) -> Any:
        if x.dtype == mindspore.float64:
            raise NotImplementedError("mindspore's Lerp and NanToNum take no float64")
        return kernel(x, *others, **attrs)

    return call


def _add_n(*terms: Any) -> Any:
    return ops.addn(terms)


def _bias_format(x: Any, axis: int) -> str:
    if not 2 <= x.ndim <= 5 or axis % x.ndim not in (1, x.ndim - 1):
        raise NotImplementedError("mindspore's BiasAdd takes 2 to 5 axes, in NCHW or NHWC")
    return "NCHW" if axis % x.ndim == 1 else "NHWC"


def _bias_add(x: Any, bias: Any, axis: int) -> Any:
    return ops.BiasAdd(_bias_format(x, axis))(x, bias)


def _bias_add_grad(dy: Any, axis: int) -> Any:
    if dy.ndim == 3 and dy.shape[2] == 1 and axis % 3 == 1:
        raise NotImplementedError("mindspore's BiasAddGrad takes no shape [N, C, 1]")
    return grads.BiasAddGrad(_bias_format(dy, axis))(dy)


def _threshold(x: Any, threshold: float, value: float) -> Any:
    return ops.threshold(x, threshold, value)


def _glu_grad(x: Any, dy: Any, axis: int) -> Any:
    return grads.GluGrad(axis)(dy, x)


KERNELS: Kernels = {
    "abs": ops.abs,
    "neg": ops.neg,
    "sign": ops.sign,
    "reciprocal": ops.Reciprocal(),
    "sqrt": ops.sqrt,
    "rsqrt": ops.rsqrt,
    "square": ops.square,
    "exp": ops.exp,
    "expm1": ops.expm1,
    "log": ops.log,
    "log1p": ops.log1p,
    "log2": ops.log2,
    "sin": ops.sin,
    "cos": ops.cos,
    "tan": ops.tan,
    "asin": ops.asin,
    "acos": ops.acos,
    "atan": ops.atan,
    "sinh": ops.sinh,
    "cosh": ops.cosh,
    "erf": ops.erf,
    "floor": ops.floor,
    "ceil": ops.ceil,
    "round": ops.round,
    "trunc": ops.trunc,
    "relu": ops.ReLU(),
    "relu6": ops.ReLU6(),
    "sigmoid": ops.Sigmoid(),
    "logsigmoid": ops.logsigmoid,
    "tanh": ops.Tanh(),
    "softplus": ops.Softplus(),
    "silu": ops.silu,
    "mish": ops.mish,
    "hswish": ops.HSwish(),
    "hsigmoid": ops.HSigmoid(),
    "leaky_relu": _leaky_relu,
    "elu": _elu,
    "gelu": ops.gelu,
    "prelu": _channel_slopes(ops.PReLU()),
    "swiglu": Composed(_swiglu),
    "relu_grad": _relu_grad,
    "relu6_grad": _relu6_grad,
    "leaky_relu_grad": autodiff(_leaky_relu),
    "elu_grad": _elu_grad,
    "softplus_grad": _softplus_grad,
    "silu_grad": autodiff(ops.silu),
    "mish_grad": autodiff(ops.mish),
    "gelu_grad": autodiff(ops.gelu),
    "hswish_grad": _hswish_grad,
    "hsigmoid_grad": _hsigmoid_grad,
    "tanh_grad": grads.TanhGrad(),
    "sigmoid_grad": grads.SigmoidGrad(),
    "prelu_grad": _channel_slopes(grads.PReLUGrad()),
    "add": ops.add,
    "sub": ops.sub,
    "mul": ops.mul,
    "div": ops.div,
    "pow": ops.pow,
    "maximum": ops.maximum,
    "minimum": ops.minimum,
    "floor_divide": ops.floor_divide,
    "remainder": ops.FloorMod(),
    "atan2": ops.atan2,
    "logaddexp": ops.logaddexp,
    "equal": ops.equal,
    "less": ops.less,
    "greater": ops.greater,
    "where": ops.where,
    "clip": _clip,
    "add_grad": autodiff(ops.add),
    "mul_grad": autodiff(ops.mul),
    "div_grad": autodiff(ops.div),
    "maximum_grad": grads.MaximumGrad(),
    "minimum_grad": grads.MinimumGrad(),
    "not_equal": ops.not_equal,
    "less_equal": ops.less_equal,
    "greater_equal": ops.greater_equal,
    "logical_and": ops.logical_and,
    "logical_or": ops.logical_or,
    "logical_xor": ops.logical_xor,
    "logical_not": ops.logical_not,
    "bitwise_and": ops.bitwise_and,
    "bitwise_or": ops.bitwise_or,
    "bitwise_xor": ops.bitwise_xor,
    "hypot": ops.hypot,
    "copysign": ops.copysign,
    "lerp": _below_float64(ops.lerp),
    "asinh": ops.asinh,
    "acosh": ops.acosh,
    "atanh": ops.atanh,
    "erfc": ops.erfc,
    "erfinv": ops.erfinv,
    "exp2": ops.exp2,
    "log10": ops.log10,
    "lgamma": ops.lgamma,
    "digamma": ops.digamma,
    "isnan": ops.isnan,
    "isinf": ops.isinf,
    "isfinite": ops.isfinite,
    "nan_to_num": _below_float64(ops.nan_to_num),
    "selu": ops.selu,
    "celu": ops.celu,
    "hardtanh": ops.hardtanh,
    "softshrink": ops.softshrink,
    "softsign": ops.softsign,
    "logit": ops.logit,
    "bitwise_not": ops.Invert(),
    "left_shift": LeftShift(),
    "right_shift": RightShift(),
    "fmod": ops.Mod(),
    "xlogy": ops.Xlogy(),
    "squared_difference": ops.SquaredDifference(),
    "add_n": _add_n,
    "bias_add": _bias_add,
    "bias_add_grad": _bias_add_grad,
    "masked_fill": ops.masked_fill,
    "threshold": _threshold,
    "glu": ops.glu,
    "glu_grad": _glu_grad,
    "logit_grad": autodiff(ops.logit),
    "digamma_grad": autodiff(ops.digamma),
    "softsign_grad": autodiff(ops.softsign),
    "abs_grad": grads.AbsGrad(),
    "sqrt_grad": grads.SqrtGrad(),
    "rsqrt_grad": grads.RsqrtGrad(),
    "reciprocal_grad": grads.ReciprocalGrad(),
    "asin_grad": grads.AsinGrad(),
    "acos_grad": grads.ACosGrad(),
    "atan_grad": grads.AtanGrad(),
    "log_grad": autodiff(ops.log),
    "erf_grad": autodiff(ops.erf),
    "cast": _cast,
    "dropout": _dropout,
    "dropout_grad": _dropout_grad,
}
TAKES = {"add_n": ("more_inputs",)}
