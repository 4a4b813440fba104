"""Ops that reverse or rotate axes, or keep part of each matrix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement.following import call, carried_by, reshaped
from optest.ops.catalogue.movement.records import tril
from optest.ops.catalogue.movement.shapes import shapes_of_rank
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Reducing, Rowwise, Shapes, normalise_axes
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.templates import Template
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value

_X = (Input("x"),)
_AXES = Attr("axis", attrs.axes, None, dict.fromkeys(("dims", "axes"), attrs.axes), role="axis")


class Turning(Rowwise):
    """Elements move along `axis`, which may be several or null."""

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return Reducing().edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return Reducing().templates(attrs)


def _flip(x: Array, *, axis: Any) -> Array:
    return np.asarray(np.flip(x, axis))


flip = Op(
    "flip",
    _flip,
    None,
    _X,
    attrs=(_AXES,),
    geometry=Turning(),
    kinds=ANY_KIND,
    aliases=("reverse", "reverse_v2"),
    derivative={"x": "flip(dy, axis=axis)"},
    carry=carried_by(_flip),
)


class Rolling(Turning):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        shift, count = attrs["shift"], np.size(attrs["axis"])
        if isinstance(shift, tuple) and len(shift) != count:
            raise ValueError(f"shift {list(shift)} must be one number, or one for each axis")
        return super().infer(shapes, attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        unlike = Template("G,K,N", {"axis": (2, 1), "shift": (-3, 2)})
        return [*super().templates(attrs), unlike]


def _shift(value: Any) -> int | tuple[int, ...]:
    return tuple(map(attrs.integer, value)) if isinstance(value, tuple) else attrs.integer(value)


def _roll(x: Array, *, shift: Any, axis: Any) -> Array:
    return np.asarray(np.roll(x, shift, axis))


def _roll_back(step: Step, dy: Value, name: str, x: Value) -> Any:
    shift = step.attrs["shift"]
    back = tuple(-each for each in shift) if isinstance(shift, tuple) else -shift
    return call("roll", dy, shift=back, axis=step.attrs["axis"])


roll = Op(
    "roll",
    _roll,
    None,
    _X,
    attrs=(
        Attr("shift", _shift, spellings={"shifts": _shift}, examples=(1, -1, 0, 3, -37, 4100)),
        _AXES,
    ),
    geometry=Rolling(),
    kinds=ANY_KIND,
    carry=carried_by(_roll),
    pullback=_roll_back,
)


def _triu(x: Array, *, k: int) -> Array:
    return np.triu(x, max(-x.shape[-2], min(k, x.shape[-1])))


triu = replace(
    tril, name="triu", reference=_triu, derivative={"x": "triu(dy, k=k)"}, carry=carried_by(_triu)
)


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)


class Diagonals(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        rows, columns = normalise_axes((attrs["axis1"], attrs["axis2"]), x)
        others = (size for axis, size in enumerate(x) if axis not in (rows, columns))
        return ((*others, _diagonal_length(x[rows], x[columns], attrs["offset"])),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*shapes_of_rank(2), (3, 7, 5), (4, 4, 4), (2, 3, 4, 9)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        planes = {"K,N": (0, 1), "N,N": (1, 0), "B,K,N": (-2, -1), "K,G,N": (2, 0), "K,N,G": (0, 1)}
        return [Template(text, {"axis1": a, "axis2": b}) for text, (a, b) in planes.items()]


def _diagonal(graph: Graph, x: Value, *, offset: int, axis1: int, axis2: int) -> Any:
    """In a flattened matrix, the diagonal is a slice."""
    plane = normalise_axes((axis1, axis2), x.shape)
    others = [axis for axis in range(x.ndim) if axis not in plane]
    rows, columns = (x.shape[axis] for axis in plane)
    matrices = call("transpose", x, axes=(*others, *plane))
    flat = reshaped(matrices, (*matrices.shape[:-2], rows * columns))
    start, stride = max(offset, -offset * columns), columns + 1
    end = start + stride * _diagonal_length(rows, columns, offset)
    return call("slice", flat, begin=(start,), end=(end,), strides=(stride,), axes=(-1,))


diagonal = from_decomposition(
    "diagonal",
    _diagonal,
    _X,
    (Output("y"),),
    (
        Attr("offset", attrs.integer, 0, {"k": attrs.integer}, (1, 0, -1, 2, -2, 17)),
        Attr("axis1", attrs.integer, 0, {"dim1": attrs.integer}, role="axis"),
        Attr("axis2", attrs.integer, 1, {"dim2": attrs.integer}, role="axis"),
    ),
    geometry=Diagonals(),
    kinds=ANY_KIND,
)
