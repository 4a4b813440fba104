"""The catalogue's ops as ONNX nodes. Each takes `Value`s and attrs, and names its outputs."""

from typing import Any

import numpy as np

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, every_axis, pads_by_axis, pair
from optest.backends.frameworks.onnx_graph import Value, element_type


def _node(op: str, **fixed: Any) -> Function:
    """A node with the op's own inputs and attrs."""
    return lambda x, *others, **attrs: x.into(op, *others, **fixed, **attrs)


def _then(first: str, second: str) -> Composed:
    return Composed(lambda x: x.graph.node(second, x.into(first)))


def _reduction(op: str) -> Function:
    return lambda x, axis, keepdims: x.into(
        op, x.constant(every_axis(axis, len(x.shape)), "int64"), keepdims=int(keepdims)
    )


def _clip(x: Value, min: float | None, max: float | None) -> Any:
    return x.into("Clip", *("" if end is None else x.constant(end) for end in (min, max)))


def _silu(x: Value) -> Any:
    return x.into("Mul", x.into("Sigmoid"))


def _prelu(x: Value, w: Value) -> Any:
    shape = (-1, *(1,) * (len(x.shape) - 2)) if x.shape else ()
    return x.into("PRelu", w.into("Reshape", w.constant(shape, "int64")))


def _remainder(x: Value, y: Value) -> Any:
    if "float" in x.dtype:
        raise Skip("for floats, ONNX's Mod has only the sign of C's fmod")
    return x.into("Mod", y)


def _window(stride: Any, padding: Any) -> dict[str, Any]:
    return {"strides": pair(stride), "pads": pair(padding) * 2}


def _pool(op: str) -> Function:
    return lambda x, kernel, stride, padding, **flags: x.into(
        op, kernel_shape=pair(kernel), **_window(stride, padding), **flags
    )


def _rope(x: Value, cos: Value, sin: Value, interleaved: bool) -> Any:
    if len(x.shape) != 4 or cos.shape != sin.shape or cos.shape != (x.shape[2], x.shape[3] // 2):
        raise Skip("ONNX's RotaryEmbedding takes a 4-d x, and an angle for each position and pair")
    positions = x.constant(np.tile(np.arange(x.shape[2]), (x.shape[0], 1)), "int64")
    return x.into("RotaryEmbedding", cos, sin, positions, interleaved=interleaved)


def _pad(x: Value, pads: Any, value: float) -> Any:
    ends = pads_by_axis(pads, len(x.shape))
    flat = [each[side] for side in (0, 1) for each in ends]
    return x.into("Pad", x.constant(flat, "int64"), x.constant(value))


def _scatter_add(x: Value, index: Value, src: Value, axis: int) -> Any:
    if src.shape != index.shape:
        raise Skip("ONNX's ScatterElements needs src and index of one shape")
    return x.into("ScatterElements", index, src, axis=axis, reduction="add")


def _cross_entropy(x: Value, target: Value, **attrs: Any) -> Any:
    if len(x.shape) < 2:
        raise Skip("ONNX's SoftmaxCrossEntropyLoss needs a batch axis")
    return x.into("SoftmaxCrossEntropyLoss", target, **attrs)


def _topk(x: Value, k: int, axis: int, largest: bool = True) -> Any:
    return x.into("TopK", x.constant([k], "int64"), outputs=2, axis=axis, largest=largest)


def _quantize(x: Value, scale: float, zero_point: int, to: str) -> Any:
    if x.dtype != "float32":
        raise Skip(f"ONNX's QuantizeLinear would round the scale to {x.dtype}")
    return x.into("QuantizeLinear", x.constant(scale), x.constant(zero_point, to))


def _dequantize(x: Value, scale: float, zero_point: int, to: str) -> Any:
    if to != "float32":
        raise Skip(f"ONNX's DequantizeLinear would round the scale to {to}")
    return x.into("DequantizeLinear", x.constant(scale, to), x.constant(zero_point))


def _dropout(x: Value, p: float, seed: int) -> Any:
    if p == 1:
        raise Skip("ONNX's Dropout cannot drop everything")
    ratio = x.constant(p, "float64" if x.dtype == "float64" else "float32")
    return x.into("Dropout", ratio, x.constant(True, "bool"), outputs=2, seed=seed)


KERNELS: dict[str, Function | Composed] = {
    "abs": _node("Abs"),
    "neg": _node("Neg"),
    "sign": _node("Sign"),
    "reciprocal": _node("Reciprocal"),
    "sqrt": _node("Sqrt"),
    "rsqrt": _then("Sqrt", "Reciprocal"),
    "square": Composed(lambda x: x.into("Mul", x)),
    "exp": _node("Exp"),
    "log": _node("Log"),
    "sin": _node("Sin"),
    "cos": _node("Cos"),
    "tan": _node("Tan"),
    "asin": _node("Asin"),
    "acos": _node("Acos"),
    "atan": _node("Atan"),
    "sinh": _node("Sinh"),
    "cosh": _node("Cosh"),
    "erf": _node("Erf"),
    "floor": _node("Floor"),
    "ceil": _node("Ceil"),
    "round": _node("Round"),
    "relu": _node("Relu"),
    "relu6": lambda x: _clip(x, 0, 6),
    "sigmoid": _node("Sigmoid"),
    "tanh": _node("Tanh"),
    "softplus": _node("Softplus"),
    "silu": Composed(_silu),
    "mish": _node("Mish"),
    "hswish": _node("HardSwish"),
    "hsigmoid": _node("HardSigmoid", alpha=1 / 6, beta=0.5),
    "leaky_relu": _node("LeakyRelu"),
    "elu": _node("Elu"),
    "gelu": _node("Gelu"),
    "prelu": _prelu,
    "swiglu": Composed(lambda x, y: y.into("Mul", _silu(x))),
    "add": _node("Add"),
    "sub": _node("Sub"),
    "mul": _node("Mul"),
    "div": _node("Div"),
    "pow": _node("Pow"),
    "maximum": _node("Max"),
    "minimum": _node("Min"),
    "remainder": _remainder,
    "equal": _node("Equal"),
    "less": _node("Less"),
    "greater": _node("Greater"),
    "where": _node("Where"),
    "clip": _clip,
    "sum": _reduction("ReduceSum"),
    "mean": _reduction("ReduceMean"),
    "prod": _reduction("ReduceProd"),
    "max": _reduction("ReduceMax"),
    "min": _reduction("ReduceMin"),
    "logsumexp": _reduction("ReduceLogSumExp"),
    "l2_norm": _reduction("ReduceL2"),
    "argmax": _node("ArgMax"),
    "argmin": _node("ArgMin"),
    "cumsum": lambda x, axis: x.into("CumSum", x.constant(axis, "int64")),
    "softmax": _node("Softmax"),
    "log_softmax": _node("LogSoftmax"),
    "layer_norm": lambda x, *affine, eps: x.into("LayerNormalization", *affine, epsilon=eps),
    "rms_norm": lambda x, weight, eps: x.into("RMSNormalization", weight, epsilon=eps),
    "group_norm": lambda x, *affine, groups, eps: x.into(
        "GroupNormalization", *affine, num_groups=groups, epsilon=eps
    ),
    "batch_norm": lambda x, *others, eps: x.into("BatchNormalization", *others, epsilon=eps),
    "matmul": _node("MatMul"),
    "linear": Composed(
        lambda x, weight, bias: bias.into("Add", x.into("MatMul", weight.into("Transpose")))
    ),
    "conv2d": lambda x, weight, dilation, groups, **window: x.into(
        "Conv", weight, dilations=pair(dilation), group=groups, **_window(**window)
    ),
    "max_pool2d": _pool("MaxPool"),
    "avg_pool2d": _pool("AveragePool"),
    "attention": lambda q, k, v, causal, scale: q.into(
        "Attention", k, v, is_causal=causal, scale=scale
    ),
    "rope": _rope,
    "transpose": lambda x, axes: x.into("Transpose", perm=every_axis(axes, len(x.shape)) or None),
    "concat": _node("Concat"),
    "pad": _pad,
    "tril": lambda x, k: x.into("Trilu", x.constant(k, "int64"), upper=0),
    "take": _node("Gather"),
    "scatter_add": _scatter_add,
    "sort": lambda x, axis, descending: _topk(x, x.shape[axis], axis, descending),
    "topk": _topk,
    "cast": lambda x, to: x.into("Cast", to=element_type(to)),
    "quantize": _quantize,
    "dequantize": _dequantize,
    "cross_entropy": _cross_entropy,
    "dropout": _dropout,
}
