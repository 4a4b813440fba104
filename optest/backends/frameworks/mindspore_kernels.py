"""The catalogue's ops in MindSpore, each called with the op's inputs and its attrs by keyword."""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.function.random_func import _set_prim_op_user_data
from mindspore.ops.operations import _grad_ops as grads

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, every_axis, pair


def _autodiff(forward: Function) -> Function:
    """The gradient op that takes the forward op's inputs and then the upstream gradient."""

    def gradient(*inputs: Any, **attrs: Any) -> Any:
        of_all = ops.GradOperation(get_all=True, sens_param=True)
        return of_all(lambda *operands: forward(*operands, **attrs))(*inputs)

    return gradient


def _reduction(reduce: Function) -> Function:
    return lambda x, axis, keepdims: reduce(x, every_axis(axis, x.ndim), keepdims)


def _with_long_indices(values: Any, indices: Any) -> Any:
    return values, indices.astype(mindspore.int64)


def _leaky_relu(x: Any, alpha: float) -> Any:
    return ops.leaky_relu(x, alpha)


def _elu(x: Any, alpha: float) -> Any:
    if alpha != 1:
        raise Skip("mindspore's Elu takes only alpha=1")
    return ops.elu(x)


def _channel_slopes(kernel: Function) -> Function:
    def call(*inputs: Any) -> Any:
        if inputs[-1].ndim != 1:
            raise Skip("mindspore's PReLU takes only a 1-d w")
        return kernel(*inputs)

    return call


def _clip(x: Any, min: float | None, max: float | None) -> Any:
    if min is None and max is None:
        raise Skip("mindspore's clamp needs min or max")
    return ops.clamp(x, min, max)


def _layer_norm(x: Any, weight: Any, bias: Any, eps: float) -> Any:
    return ops.LayerNorm(x.ndim - 1, x.ndim - 1, eps)(x, weight, bias)[0]


def _rms_norm(x: Any, weight: Any, eps: float) -> Any:
    return ops.rms_norm(x, weight, eps)[0]


def _conv2d(x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Any:
    return ops.conv2d(x, weight, None, pair(stride), "pad", pair(padding), pair(dilation), groups)


def _avg_pool2d(x: Any, kernel: Any, stride: Any, padding: Any, **more: Any) -> Any:
    rows, columns = pair(padding)
    return ops.avg_pool2d(x, pair(kernel), pair(stride), (rows, rows, columns, columns), **more)


def _dropout(x: Any, p: float, seed: int) -> Any:
    if p == 1:
        raise Skip("mindspore's Dropout cannot drop everything")
    # Seeds of 0 would ask for a random one. A kernel that is found in the cache goes on with its
    # stream of numbers, so it would not repeat.
    dropout = ops.Dropout(1.0 - p, 1, seed + 1)
    return _set_prim_op_user_data(dropout, "random_cache", False)(x)[0]


def _dropout_grad(dy: Any, mask: Any, p: float) -> Any:
    if p == 1:
        raise Skip("mindspore's DropoutGrad cannot drop everything")
    return grads.DropoutGrad(1.0 - p)(dy, mask.astype(dy.dtype))


KERNELS: dict[str, Function | Composed] = {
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
    "swiglu": Composed(lambda x, y: ops.silu(x) * y),
    "relu_grad": lambda x, dy: grads.ReluGrad()(dy, x),
    "relu6_grad": lambda x, dy: grads.ReLU6Grad()(dy, x),
    "leaky_relu_grad": _autodiff(_leaky_relu),
    "elu_grad": lambda x, dy, alpha: grads.EluGrad()(dy, _elu(x, alpha)),
    "softplus_grad": lambda x, dy: grads.SoftplusGrad()(dy, x),
    "silu_grad": _autodiff(ops.silu),
    "mish_grad": _autodiff(ops.mish),
    "gelu_grad": _autodiff(ops.gelu),
    "hswish_grad": lambda x, dy: grads.HSwishGrad()(dy, x),
    "hsigmoid_grad": lambda x, dy: grads.HSigmoidGrad()(dy, x),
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
    "add_grad": _autodiff(ops.add),
    "mul_grad": _autodiff(ops.mul),
    "div_grad": _autodiff(ops.div),
    "maximum_grad": grads.MaximumGrad(),
    "minimum_grad": grads.MinimumGrad(),
    "sum": lambda x, axis, keepdims: ops.ReduceSum(keepdims)(x, every_axis(axis, x.ndim)),
    "mean": _reduction(ops.mean),
    "prod": _reduction(ops.prod),
    "max": _reduction(ops.amax),
    "min": _reduction(ops.amin),
    "logsumexp": _reduction(ops.logsumexp),
    "l2_norm": lambda x, axis, keepdims: ops.LpNorm(
        list(every_axis(axis, x.ndim)), 2, keepdims, 0.0
    )(x),
    "var": lambda x, axis, keepdims, correction: ops.var(
        x, every_axis(axis, x.ndim), correction, keepdims
    ),
    "argmax": lambda x, axis, keepdims: ops.argmax(x, axis, keepdims),
    "argmin": lambda x, axis, keepdims: ops.argmin(x, axis, keepdims).astype(mindspore.int64),
    "cumsum": ops.cumsum,
    "softmax": ops.softmax,
    "log_softmax": ops.log_softmax,
    "softmax_grad": lambda y, dy, axis: ops.auto_generate.SoftmaxBackward()(dy, y, axis),
    "log_softmax_grad": lambda y, dy, axis: grads.LogSoftmaxGrad(axis)(y, dy),
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": lambda x, weight, dy, eps: _autodiff(_layer_norm)(
        x, weight, ops.zeros_like(weight), dy, eps=eps
    ),
    "rms_norm_grad": _autodiff(_rms_norm),
    "group_norm": lambda x, weight, bias, groups, eps: ops.group_norm(x, groups, weight, bias, eps),
    "batch_norm": lambda x, weight, bias, mean, var, eps: ops.batch_norm(
        x, mean, var, weight, bias, eps=eps
    ),
    "matmul": ops.matmul,
    "matmul_grad": _autodiff(ops.matmul),
    "linear": ops.dense,
    "conv2d": _conv2d,
    "conv2d_grad": _autodiff(_conv2d),
    "max_pool2d": lambda x, kernel, **window: ops.max_pool2d(x, kernel, **window),
    "avg_pool2d": _avg_pool2d,
    "transpose": lambda x, axes: ops.transpose(x, axes),
    "concat": lambda x, y, axis: ops.concat((x, y), axis),
    "pad": lambda x, pads, value: ops.pad(x, pads, value=value),
    "tril": lambda x, k: ops.tril(x, k),
    "take": ops.gather,
    "scatter_add": lambda x, index, src, axis: ops.tensor_scatter_elements(
        x,
        index,
        src[tuple(map(slice, index.shape))] if src.shape != index.shape else src,
        axis,
        "add",
    ),
    "sort": lambda x, axis, descending: _with_long_indices(*ops.sort(x, axis, descending)),
    "topk": lambda x, k, axis: _with_long_indices(*ops.topk(x, k, axis % x.ndim)),
    "cast": lambda x, to: ops.cast(x, getattr(mindspore, "bool_" if to == "bool" else to)),
    "cross_entropy": ops.cross_entropy,
    "mse_loss": ops.mse_loss,
    "dropout": _dropout,
    "dropout_grad": _dropout_grad,
}
