"""Convolutions of any number of axes, plain or transposed. PyTorch computes them, in float64."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear.convolution import conv2d
from optest.ops.catalogue.linear.sums import with_bias
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Shapes, Split
from optest.ops.core.record import FLOATS, Input
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import moves
from optest.ops.reference.tracing.primitives import primitive
from optest.ops.reference.tracing.tape import Tape, tape_of

_SETTINGS = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")


def convolution(tape: Tape, x: Value, weight: Value, bias: Value | None, *given: Any) -> Any:
    settings = {
        name: (*value, *value * (x.ndim - 3))[: x.ndim - 2] if isinstance(value, list) else value
        for name, value in zip(_SETTINGS, given, strict=True)
    }
    channels = _shape({"x": x.shape, "weight": weight.shape}, settings)[1]
    if x.ndim == 4 and not settings["transposed"]:
        own = {attr.name: settings[attr.name] for attr in conv2d.attrs}
        return tape.call("conv2d", x, weight, bias, **own)
    return tape.one(CONVOLUTION, x, weight, _or_zeros(bias, x, channels), **settings)


def _or_zeros(bias: Value | None, like: Value, count: int) -> Value:
    return moves.filled(like, (count,), 0) if bias is None else bias


def _shape(shapes: Shapes, attrs: Attrs) -> Shape:
    x, weight, groups = shapes["x"], shapes["weight"], attrs["groups"]
    taken, made = weight[1] * groups, weight[0]
    taken, made = (made, taken) if attrs["transposed"] else (taken, made)
    if len(x) != len(weight) or x[1] != taken or made % groups or 0 in (*x[1:], *weight):
        raise ValueError(f"x {list(x)} does not fit the weight {list(weight)}")
    sizes = []
    for axis, (size, kernel) in enumerate(zip(x[2:], weight[2:], strict=True)):
        stride, margins = attrs["stride"][axis], 2 * attrs["padding"][axis]
        span = attrs["dilation"][axis] * (kernel - 1) + 1
        spread = (size - 1) * stride - margins + span + attrs["output_padding"][axis]
        sizes.append(spread if attrs["transposed"] else (size + margins - span) // stride + 1)
    if min(sizes) < 1:
        raise ValueError(f"the window is larger than x {list(x)}")
    return (x[0], made, *sizes)


def _tensor(array: Array) -> Any:
    return torch.from_numpy(np.array(array, order="C"))


def _product(x: Array, weight: Array, **attrs: Any) -> Array:
    settings = (attrs[name] for name in _SETTINGS)
    return np.asarray(torch.convolution(_tensor(x), _tensor(weight), None, *settings))


def _per_channel(bias: Array, x: Array) -> Array:
    return bias.reshape(-1, *[1] * (x.ndim - 2))


def _depth(weight: Shape, attrs: Attrs) -> int:
    channels: int = weight[0] // attrs["groups"] if attrs["transposed"] else weight[1]
    return channels * math.prod(weight[2:])


def _error(
    precision: Precision, y: Array, x: Array, weight: Array, bias: Array, **attrs: Any
) -> Terms:
    bias, count = _per_channel(bias, x), _depth(weight.shape, attrs)
    product = partial(_product, **attrs)
    return with_bias(precision.contraction(product, x, weight, y - bias, count), bias)


def _split(shapes: Shapes, attrs: Attrs) -> Split:
    maps = {name: (None,) * len(shape) for name, shape in shapes.items()}
    along = (0, *maps["x"][1:])
    return Split(shapes["x"][:1], {**maps, "x": along}, (along,))


def _back(step: Step, dy: Value, name: str, x: Value, weight: Value, bias: Value) -> Any:
    if name == "bias":
        return tape_of(dy).call("sum", dy, axis=(0, *range(2, dy.ndim)))
    other, shape = (weight, x.shape) if name == "x" else (x, weight.shape)
    return tape_of(dy).one(_GRADIENT, dy, other, of=name, shape=shape, **step.attrs)


def _gradient(dy: Array, other: Array, *, of: str, shape: Shape, **attrs: Any) -> Array:
    pair = [_tensor(np.zeros(shape)), _tensor(other)][:: 1 if of == "x" else -1]
    settings, wanted = (attrs[name] for name in _SETTINGS), [of == "x", of != "x", False]
    found = torch.ops.aten.convolution_backward(_tensor(dy), *pair, None, *settings, wanted)
    return np.asarray(found[of != "x"])


def _gradient_error(precision: Precision, y: Array, dy: Array, other: Array, **attrs: Any) -> Terms:
    product: Callable[..., Array] = partial(_gradient, **attrs)
    count = int(product(np.ones_like(dy), np.ones_like(other)).max(initial=1))
    return precision.contraction(product, dy, other, y, count)


def _flops(step: Step) -> int:
    spread = step.inputs["x"] if step.attrs["transposed"] else step.outputs["y"]
    return 2 * spread.size * math.prod(step.inputs["weight"].shape[1:])


CONVOLUTION = primitive(
    "convolution",
    lambda x, weight, bias, **attrs: _product(x, weight, **attrs) + _per_channel(bias, x),
    (*conv2d.inputs, *conv2d.growth.inputs),
    _shape,
    _split,
    error=_error,
    pullback=_back,
    kinds=FLOATS,
    flops=_flops,
)
_GRADIENT = primitive(
    "convolution_grad",
    _gradient,
    (Input("dy"), Input("other")),
    lambda shapes, attrs: attrs["shape"],
    error=_gradient_error,
)
