"""Elementwise ops, casts and dropout."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.onnxruntime.graph import Value, element_type
from optest.backends.frameworks.onnxruntime.kernels.shared import node


def _then(first: str, second: str) -> Composed:
    return Composed(lambda x: x.graph.node(second, x.into(first)))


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


def _bitwise(op: str) -> Function:
    return lambda x, *others: x.into(op if x.dtype == "bool" else "Bitwise" + op, *others)


def _selu(x: Value) -> Any:
    return x.into("Selu", alpha=1.6732632423543772, gamma=1.0507009873554805)


def _threshold(x: Value, threshold: float, value: float) -> Any:
    if value:
        raise Skip("ONNX's ThresholdedRelu has only the value 0")
    return x.into("ThresholdedRelu", alpha=threshold)


KERNELS: Kernels = {
    "abs": node("Abs"),
    "neg": node("Neg"),
    "sign": node("Sign"),
    "reciprocal": node("Reciprocal"),
    "sqrt": node("Sqrt"),
    "rsqrt": _then("Sqrt", "Reciprocal"),
    "square": Composed(lambda x: x.into("Mul", x)),
    "exp": node("Exp"),
    "log": node("Log"),
    "sin": node("Sin"),
    "cos": node("Cos"),
    "tan": node("Tan"),
    "asin": node("Asin"),
    "acos": node("Acos"),
    "atan": node("Atan"),
    "sinh": node("Sinh"),
    "cosh": node("Cosh"),
    "erf": node("Erf"),
    "floor": node("Floor"),
    "ceil": node("Ceil"),
    "round": node("Round"),
    "relu": node("Relu"),
    "relu6": lambda x: _clip(x, 0, 6),
    "sigmoid": node("Sigmoid"),
    "tanh": node("Tanh"),
    "softplus": node("Softplus"),
    "silu": Composed(_silu),
    "mish": node("Mish"),
    "hswish": node("HardSwish"),
    "hsigmoid": node("HardSigmoid", alpha=1 / 6, beta=0.5),
    "leaky_relu": node("LeakyRelu"),
    "elu": node("Elu"),
    "gelu": node("Gelu"),
    "prelu": _prelu,
    "swiglu": Composed(lambda x, y: y.into("Mul", _silu(x))),
    "add": node("Add"),
    "sub": node("Sub"),
    "mul": node("Mul"),
    "div": node("Div"),
    "pow": node("Pow"),
    "maximum": node("Max"),
    "minimum": node("Min"),
    "remainder": _remainder,
    "equal": node("Equal"),
    "less": node("Less"),
    "greater": node("Greater"),
    "where": node("Where"),
    "clip": _clip,
    "not_equal": Composed(lambda x, y: x.graph.node("Not", x.into("Equal", y))),
    "less_equal": node("LessOrEqual"),
    "greater_equal": node("GreaterOrEqual"),
    "logical_and": node("And"),
    "logical_or": node("Or"),
    "logical_xor": node("Xor"),
    "logical_not": node("Not"),
    "bitwise_and": _bitwise("And"),
    "bitwise_or": _bitwise("Or"),
    "bitwise_xor": _bitwise("Xor"),
    "bitwise_not": _bitwise("Not"),
    "left_shift": node("BitShift", direction="LEFT"),
    "right_shift": node("BitShift", direction="RIGHT"),
    "fmod": node("Mod", fmod=1),
    "add_n": node("Sum"),
    "masked_fill": Composed(lambda x, mask, value: mask.into("Where", x.constant(value), x)),
    "asinh": node("Asinh"),
    "acosh": node("Acosh"),
    "atanh": node("Atanh"),
    "isnan": node("IsNaN"),
    "isinf": node("IsInf"),
    "softsign": node("Softsign"),
    "selu": _selu,
    "celu": node("Celu"),
    "softshrink": lambda x, lambd: x.into("Shrink", lambd=lambd, bias=lambd),
    "threshold": _threshold,
    "cast": lambda x, to: x.into("Cast", to=element_type(to)),
    "quantize": _quantize,
    "dequantize": _dequantize,
    "dropout": _dropout,
}
TAKES = {"add_n": ("more_inputs",)}
