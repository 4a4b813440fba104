"""Elementwise ops, casts and dropout."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.function.random_func import _set_prim_op_user_data
from mindspore.ops.operations import _grad_ops as grads

from optest.backends.frameworks.base import Composed, Function, Kernels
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
    # Seeds of 0 would ask for a random one. A kernel that is found in the cache goes on with its
    # stream of numbers, so it would not repeat.
    dropout = ops.Dropout(1.0 - p, 1, seed + 1)
    return _set_prim_op_user_data(dropout, "random_cache", False)(x)[0]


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
    "cast": _cast,
    "dropout": _dropout,
    "dropout_grad": _dropout_grad,
}
