"""The catalogue's ops in MindSpore, each called with the op's inputs and its attrs by keyword.

The graph compiler parses this source. It cannot read a lambda inside the table, and it knows only
built-in exceptions, so a skip is raised as NotImplementedError.
"""

from typing import Any

import mindspore
from mindspore import ops
from mindspore.ops.function.random_func import _set_prim_op_user_data
from mindspore.ops.operations import _grad_ops as grads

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


def _sum(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.ReduceSum(keepdims)(x, every_axis(axis, x.ndim))


def _l2_norm(x: Any, axis: Any, keepdims: bool) -> Any:
    if not x.ndim:
        raise NotImplementedError("mindspore's LpNorm needs an axis")
    return ops.LpNorm(list(every_axis(axis, x.ndim)), 2, keepdims, 0.0)(x)


def _var(x: Any, axis: Any, keepdims: bool, correction: int) -> Any:
    return ops.var(x, every_axis(axis, x.ndim), correction, keepdims)


def _argmax(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.argmax(x, axis, keepdims)


def _argmin(x: Any, axis: Any, keepdims: bool) -> Any:
    return ops.argmin(x, axis, keepdims).astype(mindspore.int64)


def _softmax_grad(y: Any, dy: Any, axis: Any) -> Any:
    return ops.auto_generate.SoftmaxBackward()(dy, y, axis)


def _log_softmax_grad(y: Any, dy: Any, axis: Any) -> Any:
    return grads.LogSoftmaxGrad(axis)(y, dy)


def _layer_norm_grad(x: Any, weight: Any, dy: Any, eps: float) -> Any:
    return _autodiff(_layer_norm)(x, weight, ops.zeros_like(weight), dy, eps=eps)


def _group_norm(x: Any, weight: Any, bias: Any, groups: int, eps: float) -> Any:
    return ops.group_norm(x, groups, weight, bias, eps)


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, var: Any, eps: float) -> Any:
    return ops.batch_norm(x, mean, var, weight, bias, eps=eps)


def _max_pool2d(x: Any, kernel: Any, **window: Any) -> Any:
    return ops.max_pool2d(x, kernel, **window)


def _transpose(x: Any, axes: Any) -> Any:
    return ops.transpose(x, axes)


def _concat(x: Any, y: Any, axis: Any) -> Any:
    return ops.concat((x, y), axis)


def _pad(x: Any, pads: Any, value: Any) -> Any:
    return ops.pad(x, pads, value=value)


def _tril(x: Any, k: int) -> Any:
    return ops.tril(x, k)


def _scatter_add(x: Any, index: Any, src: Any, axis: Any) -> Any:
    return ops.tensor_scatter_elements(
        x,
        index,
        src[tuple(map(slice, index.shape))] if src.shape != index.shape else src,
        axis,
        "add",
    )


def _sort(x: Any, axis: Any, descending: bool) -> Any:
    return _with_long_indices(*ops.sort(x, axis, descending))


def _topk(x: Any, k: int, axis: Any) -> Any:
    return _with_long_indices(*ops.topk(x, k, axis % x.ndim))


def _cast(x: Any, to: str) -> Any:
    return ops.cast(x, getattr(mindspore, "bool_" if to == "bool" else to))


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
    "swiglu": Composed(_swiglu),
    "relu_grad": _relu_grad,
    "relu6_grad": _relu6_grad,
    "leaky_relu_grad": _autodiff(_leaky_relu),
    "elu_grad": _elu_grad,
    "softplus_grad": _softplus_grad,
    "silu_grad": _autodiff(ops.silu),
    "mish_grad": _autodiff(ops.mish),
    "gelu_grad": _autodiff(ops.gelu),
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
    "add_grad": _autodiff(ops.add),
    "mul_grad": _autodiff(ops.mul),
    "div_grad": _autodiff(ops.div),
    "maximum_grad": grads.MaximumGrad(),
    "minimum_grad": grads.MinimumGrad(),
    "sum": _sum,
    "mean": _reduction(ops.mean),
    "prod": _reduction(ops.prod),
    "max": _reduction(ops.amax),
    "min": _reduction(ops.amin),
    "logsumexp": _reduction(ops.logsumexp),
    "l2_norm": _l2_norm,
    "var": _var,
    "argmax": _argmax,
    "argmin": _argmin,
    "cumsum": ops.cumsum,
    "softmax": ops.softmax,
    "log_softmax": ops.log_softmax,
    "softmax_grad": _softmax_grad,
    "log_softmax_grad": _log_softmax_grad,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "layer_norm_grad": _layer_norm_grad,
    "rms_norm_grad": _autodiff(_rms_norm),
    "group_norm": _group_norm,
    "batch_norm": _batch_norm,
    "matmul": ops.matmul,
    "matmul_grad": _autodiff(ops.matmul),
    "linear": ops.dense,
    "conv2d": _conv2d,
    "conv2d_grad": _autodiff(_conv2d),
    "max_pool2d": _max_pool2d,
    "avg_pool2d": _avg_pool2d,
    "transpose": _transpose,
    "concat": _concat,
    "pad": _pad,
    "tril": _tril,
    "take": ops.gather,
    "scatter_add": _scatter_add,
    "sort": _sort,
    "topk": _topk,
    "cast": _cast,
    "cross_entropy": ops.cross_entropy,
    "mse_loss": ops.mse_loss,
    "dropout": _dropout,
    "dropout_grad": _dropout_grad,
}
