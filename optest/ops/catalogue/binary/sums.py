"""The sum of several tensors, and of a tensor and a bias."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.binary.operands import FIRST, SECOND
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.flops import one_for_each
from optest.ops.core.geometry import Elementwise, Geometry, Shapes, Split, align, normalise_axes
from optest.ops.core.recipes import UPSTREAM
from optest.ops.core.record import NUMBERS, Input, Op, Output
from optest.ops.core.templates import SOME_ROWS, Template, along_axes
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value


def _add_n(graph: Graph, /, *terms: Value) -> tuple[Value]:
    return (functools.reduce(operator.add, terms),)


def _sums_in_any_order(step: Step, data: str) -> bool:
    """Of three extreme terms, some pairs overflow and others do not."""
    return data != "extreme" or len(step.inputs) == 2


add_n = from_decomposition(
    "add_n",
    _add_n,
    (Input("x", FIRST), Input("y", SECOND, variadic=True)),
    (Output("out"),),
    geometry=Elementwise(),
    kinds=NUMBERS,
    aliases=("accumulate_n", "accumulate_n_v2"),
    is_worth_drawing=_sums_in_any_order,
    flops=lambda step: (len(step.inputs) - 1) * step.outputs["out"].size,
)


def _channel_axis(shape: Shape, attrs: Attrs) -> int:
    return normalise_axes(attrs["axis"], shape)[0]


class Biasing(Geometry):
    """`bias` has an element for each place along `axis` of `x`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"bias": (main[_channel_axis(main, attrs)],)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, bias = shapes["x"], shapes["bias"]
        if bias != (channels := x[_channel_axis(x, attrs)],):
            cause = f"bias is {list(bias)}, but axis {attrs['axis']} of x has {channels} channels"
            raise ValueError(cause)
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        along = align(x, x)
        return Split(x, {"x": along, "bias": (along[_channel_axis(x, attrs)],)}, (along,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(1, 1), (5, 67), (4, 4, 4), (2, 3, 5, 37), (0, 3, 2), (2, 0, 3), (3, 2, 4099)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        rows = along_axes({"M,C": 1})
        images = {"B,C,N": 1, "B,C,G,N": 1, "G,M,N": -1, "B,G,M,C": -1, "C,N": 0}
        return [*rows, *along_axes(images, M=SOME_ROWS)]


class SummingToBias(Biasing):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return ((shapes["dy"][_channel_axis(shapes["dy"], attrs)],),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        dy = shapes["dy"]
        along = align(dy, dy)
        return Split(dy, {"dy": along}, ((along[_channel_axis(dy, attrs)],),))


def _other_axes(x: Array, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(x.ndim) if other != axis % x.ndim)


def _bias_add(x: Array, bias: Array, *, axis: int) -> Array:
    return np.asarray(x + np.expand_dims(bias, _other_axes(x, axis)))


def _bias_add_grad(dy: Array, *, axis: int) -> Array:
    return np.asarray(dy.sum(_other_axes(dy, axis)))


def _bias_add_grad_error(precision: Precision, dbias: Array, dy: Array, *, axis: int) -> Terms:
    return precision.sum(dy, _other_axes(dy, axis))


def _bias_add_pullback(step: Step, dy: Value, name: str, **inputs: Value) -> Value:
    return dy if name == "x" else dy.graph.apply(bias_add_grad, {"dy": dy}, step.attrs)[0]


def _axis_of_format(value: Any) -> int:
    if value not in ("NCHW", "NCDHW", "NHWC"):
        raise ValueError("must be NCHW, NCDHW or NHWC")
    return -1 if value == "NHWC" else 1


_AXIS = Attr(
    "axis", attrs.integer, 1, {"dim": attrs.integer, "data_format": _axis_of_format}, role="axis"
)
bias_add = Op(
    "bias_add",
    _bias_add,
    None,
    (Input("x"), Input("bias", SECOND)),
    attrs=(_AXIS,),
    geometry=Biasing(),
    kinds=NUMBERS,
    flops=one_for_each("y"),
    pullback=_bias_add_pullback,
)
bias_add_grad = Op(
    "bias_add_grad",
    _bias_add_grad,
    _bias_add_grad_error,
    # Counts are of one sign, so that a sum soon outgrows the digits of a narrow accumulator.
    (Input("dy", {**UPSTREAM, "counts": samples.whole(5, signed=False)}, role="upstream"),),
    (Output("dbias"),),
    (_AXIS,),
    SummingToBias(),
    wrt=("bias",),
    flops=one_for_each("dy"),
)
