"""Ops that cut a tensor into parts, and `stack`, which puts parts side by side."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement import settings
from optest.ops.catalogue.movement.following import call, carried_by, narrowed, reshaped
from optest.ops.catalogue.movement.records import concat
from optest.ops.catalogue.movement.shapes import (
    AlongAxis,
    axis_of,
    resized,
    shapes_of_rank,
    with_new_axis,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import (
    Geometry,
    Shapes,
    Split,
    collapsed,
    common_shape,
    normalise_axes,
)
from optest.ops.core.record import ANY_KIND, Input, Op, Output, gradient_of
from optest.ops.core.templates import ANY_RANK, Sized, Template, along_axes
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value

_X = (Input("x"),)


def _cuts(shape: Shape, attrs: Attrs) -> dict[int, slice]:
    """By each axis that is sliced."""
    count = len(attrs["begin"])
    listed = {"strides": (1,) * count, "axes": tuple(range(count))}
    listed |= {name: value for name, value in attrs.items() if value is not None}
    if wrong := [name for name, value in listed.items() if len(value) != count]:
        raise ValueError(f"{wrong[0]} must have {count} items, as begin has")
    cuts = map(slice, listed["begin"], listed["end"], listed["strides"])
    return dict(zip(normalise_axes(listed["axes"], shape), cuts, strict=True))


def _key(shape: Shape, attrs: Attrs) -> tuple[Any, ...]:
    cuts = _cuts(shape, attrs)
    return (*(cuts.get(axis, slice(None)) for axis in range(len(shape))), ...)


def _sliced(text: str, begin: str, end: str, strides: Any = None, axes: Any = None) -> Template:
    ends = {"begin": Sized(f"({begin},)"), "end": Sized(f"({end},)")}
    return Template(text, {**ends, "strides": strides, "axes": axes})


class Slicing(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        return (tuple(len(range(size)[cut]) for size, cut in zip(x, _key(x, attrs), strict=False)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        domain = collapsed(shapes["x"], list(_cuts(shapes["x"], attrs)))
        return Split.aligned(domain, shapes, self.infer(shapes, attrs))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*shapes_of_rank(max(len(attrs["begin"]), 2)), (37,), (5, 6, 7, 9)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        if isinstance(attrs.get("begin"), tuple):
            return ANY_RANK[:4]
        return [
            _sliced("M+2,N+3", "1, 2", "M + 1, N + 2"),
            _sliced("M,N", "0, 1", "M, N + 5", (1, 2)),
            _sliced("M,N", "-1, N + 2", "-M - 1, 0", (-1, -3)),
            _sliced("N", "N - 1", "-N - 1", (-1,)),
            _sliced("N,M", "-N - 3", "-1", (3,)),
            _sliced("B,N,M", "-(N // 2) - 1", "N", None, (1,)),
            _sliced("G,M,3,N", "N // 3, 2", "N, 0", (1, -2), (-1, 2)),
        ]


def _slice(x: Array, **attrs: Any) -> Array:
    return np.asarray(x[_key(x.shape, attrs)])


def _slice_grad(x: Array, dy: Array, **attrs: Any) -> Array:
    dx = np.zeros(x.shape, dy.dtype)
    dx[_key(x.shape, attrs)] = dy
    return dx


def _stride(value: Any) -> int:
    if not attrs.integer(value):
        raise ValueError("must not hold 0")
    return int(value)


_ENDS = settings.list_of(attrs.or_null(attrs.integer))
_STRIDES = attrs.or_null(settings.list_of(_stride))
slice_ = Op(
    "slice",
    _slice,
    None,
    _X,
    attrs=(
        Attr("begin", _ENDS, spellings={"starts": _ENDS}, examples=((0,), (1,), (-2,), (1, 1))),
        Attr("end", _ENDS, spellings={"ends": _ENDS}, examples=((-1,), (3,), (0,), (9, -1))),
        Attr("strides", _STRIDES, None, {"steps": _STRIDES}, ()),
        Attr("axes", attrs.or_null(settings.integers), None, examples=()),
    ),
    geometry=Slicing(),
    kinds=ANY_KIND,
    aliases=("strided_slice",),
    carry=carried_by(_slice),
)
slice_grad = gradient_of(slice_, "x dy", _slice_grad, None, carry=carried_by(_slice_grad))


def _part_sizes(length: int, sizes: Shape | None, parts: int) -> Shape:
    if sizes is None:
        each = -(-length // parts)
        if each * (parts - 1) > length:
            raise ValueError(f"an axis of {length} does not make {parts} parts of {each} or less")
        return (*[each] * (parts - 1), length - each * (parts - 1))
    if sum(sizes) != length:
        raise ValueError(f"sizes {list(sizes)} must add up to {length}, the size of the axis")
    return sizes


class Splitting(AlongAxis):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, axis = shapes["x"], axis_of(attrs, shapes["x"])
        sizes = _part_sizes(x[axis], attrs["sizes"], attrs["parts"])
        return tuple(resized(x, axis, size) for size in sizes)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        if isinstance(sizes := attrs.get("sizes"), tuple):
            return along_axes({f"M,{sum(sizes)}": -1, f"{sum(sizes)},N": 0, f"B,{sum(sizes)},N": 1})
        even = {"M,2*N": (-1, 2), "N,M": (0, 2), "B,3*N,M": (1, 3), "N": (0, 4)}
        uneven = {"M,N+K": (1, "(N, K)"), "N+4,M": (-2, "(1, N, 3)")}
        return [
            *(Template(t, {"axis": a, "sizes": None, "parts": n}) for t, (a, n) in even.items()),
            *(
                Template(text, {"axis": axis, "sizes": Sized(sizes), "parts": 2})
                for text, (axis, sizes) in uneven.items()
            ),
        ]


def _split(graph: Graph, x: Value, *, axis: int, sizes: Any, parts: int) -> tuple[Value, ...]:
    sizes = _part_sizes(x.shape[axis], sizes, parts)
    starts = itertools.accumulate(sizes, initial=0)
    return tuple(narrowed(x, axis, *each) for each in zip(starts, sizes, strict=False))


def _two_or_more(value: Any) -> int:
    if attrs.integer(value) < 2:
        raise ValueError("must be at least 2")
    return int(value)


def _sizes(value: Any) -> Any:
    if len(sizes := settings.list_of(attrs.count)(value)) < 2:
        raise ValueError("must list at least two sizes")
    return sizes


_PART_SPELLINGS = dict.fromkeys(("output_num", "num_outputs", "chunks"), _two_or_more)
split = from_decomposition(
    "split",
    _split,
    _X,
    (Output("y", count=lambda attrs: len(attrs["sizes"] or ()) or attrs["parts"]),),
    (
        attrs.axis_attr(0),
        Attr("sizes", attrs.or_null(_sizes), None, {"split": _sizes, "size_splits": _sizes}, ()),
        Attr("parts", _two_or_more, 2, _PART_SPELLINGS, (2, 3, 4)),
    ),
    geometry=Splitting(),
    kinds=ANY_KIND,
    aliases=("split_v", "split_with_sizes"),
    pullback=lambda step, parts, name, x: call("concat", *parts, axis=step.attrs["axis"]),
)


class Stacking(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (with_new_axis(common_shape(shapes), attrs["axis"], len(shapes)),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        along = tuple(range(len(x := shapes["x"])))
        return Split(x, dict.fromkeys(shapes, along), (with_new_axis(along, attrs["axis"], None),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(), (37,), *shapes_of_rank(2), (2, 3, 5)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        pairs = {"M,N": 0, "N": -1, "N,M": 1, "B,M,N": -2, "": 0}
        return along_axes(pairs | {"x=M,N y=M,N y2=M,N": 2})


def _stack(*parts: Array, axis: int) -> Array:
    return np.stack(parts, axis)


def _stack_back(step: Step, dy: Value, name: str, **parts: Value) -> Value:
    layer = narrowed(dy, step.attrs["axis"], list(parts).index(name), 1)
    return reshaped(layer, parts[name].shape)


stack = replace(
    concat,
    name="stack",
    reference=_stack,
    geometry=Stacking(),
    aliases=("pack",),
    carry=carried_by(_stack),
    pullback=_stack_back,
)
