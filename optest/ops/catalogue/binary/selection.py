"""Ops whose every element is one of several: `where`, `clip` and `masked_fill`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.binary.operands import SECOND
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Broadcasting, Elementwise, Shapes, broadcast_shape
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import ANY_KIND, NUMBERS, DomainError, Input, Op, Output
from optest.ops.core.templates import SOME_ROWS, Template, templates
from optest.ops.reference.graph import Value
from optest.ops.reference.notation import build

_COIN: Recipes = {"random": lambda draw, site: draw.uniform() < 0.5}


class Choosing(Broadcasting):
    """`cond` broadcasts too."""

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        triples: list[tuple[Shape, Shape, Shape]] = [
            ((), (5, 7), (5, 7)),
            ((9,), (9, 9), (9, 9)),
            ((9, 1), (9, 9), (9,)),
            ((5, 67), (), ()),
            ((3, 1, 1), (4, 1), (5,)),
        ]
        return [*super().edges(attrs), *({"cond": c, "x": x, "y": y} for c, x, y in triples)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        spread = ("cond= x=M,N y=M,N", "cond=N x=M,N y=M,N", "cond=M,1 x=M,N y=N", "cond=M,N x= y=")
        return [*super().templates(attrs), *templates(*spread, M=SOME_ROWS)]


where = Op(
    "where",
    np.where,
    None,
    (
        Input("cond", _COIN, "bool", "mask"),
        Input("x"),
        Input("y", SECOND),
    ),
    (Output("out"),),
    geometry=Choosing(),
    kinds=ANY_KIND,
    aliases=("select",),
    derivative={"x": "where(cond, dout, 0)", "y": "where(cond, 0, dout)"},
)


def element(value: Any) -> float:
    """An integer stays one, since a float would lose the last digits of an int64."""
    if value in (math.inf, -math.inf):
        return value  # type: ignore[no-any-return]
    number = attrs.real(value)
    return value if isinstance(value, int) and abs(value) < 1 << 64 else number


def _clip(x: Array, *, min: float | None, max: float | None) -> Array:
    for limit, keep in ((min, np.maximum), (max, np.minimum)):
        if limit is not None:
            x = keep(x, limit if x.dtype.kind == "f" else _nearest_integer(limit, x))
    return x


def _nearest_integer(limit: float, like: Array) -> int:
    held = np.iinfo(like.dtype)
    return int(min(max(limit, held.min), held.max))


def attr_error(precision: Precision, y: Array, x: Array, *others: Array, **attrs: Any) -> Array:
    """Of an op that gives x or an attr, which comes rounded to the working type."""
    return np.where(y == x, 0, precision.work * np.abs(y))


def _clip_pullback(step: Step, dy: Value, name: str, *, x: Value) -> Value:
    """As of minimum(maximum(x, min), max), with their conventions at a tie and at NaN."""
    low, high = step.attrs["min"], step.attrs["max"]
    nodes = {"raised": "x" if low is None else "maximum(x, low)"}
    nodes["passed"] = "dy" if high is None else "minimum_grad(raised, high, dy)[0]"
    nodes["dx"] = "passed" if low is None else "maximum_grad(x, low, passed)[0]"
    dx: Value = build(dy.graph, nodes, {"x": x, "dy": dy, "low": low, "high": high})["dx"]
    return dx


_LIMIT = attrs.or_null(element)
clip = Op(
    "clip",
    _clip,
    attr_error,
    (Input("x", samples.around_attrs(("min", "max"))),),
    attrs=(
        Attr("min", _LIMIT, None, examples=(None, 0, 1, -1, -0.5, -3), role="element", typical=-1),
        Attr("max", _LIMIT, None, examples=(None, 1, 6, 0, 0.5, -1), role="element", typical=1),
    ),
    kinds=NUMBERS,
    aliases=("clamp", "clip_by_value"),
    pullback=_clip_pullback,
)


class Masking(Elementwise):
    """`mask` broadcasts to the shape of `x`."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, mask = shapes["x"], shapes["mask"]
        if broadcast_shape(shapes) != x:
            raise ValueError(f"mask is {list(mask)}, which does not broadcast to x {list(x)}")
        return (x,)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        masks: list[Shape] = [(), (9,), (9, 1), (9, 9), (2, 1, 1, 9)]
        return [*super().edges(attrs), *({"x": (2, 3, 9, 9), "mask": mask} for mask in masks)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        spread = ("x=M,N mask=N", "x=M,N mask=M,1", "x=G,M,N mask=M,N", "x=G,3,M,N mask=G,1,1,N")
        return templates("x=M,N mask=M,N", "x=N mask=N", *spread, "x=M,N mask=", M=SOME_ROWS)


def _masked_fill(x: Array, mask: Array, *, value: float) -> Array:
    if x.dtype.kind != "f" and not (math.isfinite(value) and value == _nearest_integer(value, x)):
        raise DomainError(f"masked_fill cannot write {value} into a tensor of whole numbers")
    return np.where(mask, x.dtype.type(value), x)


masked_fill = Op(
    "masked_fill",
    _masked_fill,
    attr_error,
    (
        Input("x"),
        Input("mask", _COIN, "bool", "mask"),
    ),
    attrs=(Attr("value", element, examples=(1, 0, -math.inf, -1e4, 0.1, -2), role="element"),),
    geometry=Masking(),
    kinds=NUMBERS,
    derivative={"x": "where(mask, 0, dy)"},
)
