"""Ops that write by index. Where several writes meet, any one of them may win."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement import indices, settings, shapes
from optest.ops.catalogue.movement.following import call, filled_out, or_zero, reshaped, zeros
from optest.ops.catalogue.movement.writes import Writes, summands, writing
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes, Split, broadcast_shape
from optest.ops.core.recipes import Recipe, Recipes, Site, pointwise
from optest.ops.core.record import Input
from optest.ops.core.templates import Template, along_axes, templates
from optest.ops.reference.graph import Value


def _index(apart: Recipe, size_of: Callable[[Draw, Site], Any], **fields: Any) -> Input:
    """`random` indices meet only where they must, and `edge` ones often."""
    return Input("index", {**indices.below(size_of), "random": apart}, "int64", "index", **fields)


def _ones(like: Value) -> Any:
    return call("broadcast_to", like.graph.constant(1, "int64"), shape=like.shape)


class Placing(shapes.ScatterShapes):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        axis = shapes.axis_of(attrs, main)
        most = shapes.resized(main, axis, (2 * main[axis] + 2) // 3)
        return dict.fromkeys(("index", "src"), given.get("index", given.get("src", most)))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        alike = {"x=M,N": -1, "x=N,M": 0, "x=B,N+K,M index=B,K,M": 1, "x=N index=N": 0}
        return along_axes(alike | {"x=M+1,N+1 index=M,N src=M+2,N+3": 1})


def _apart_along_axis(draw: Draw, site: Site) -> Array:
    axis = site.attrs["axis"] % len(site.shape)
    inner = math.prod(site.shape[axis + 1 :])
    column = draw.position // inner % site.shape[axis]
    start = draw.per_group(draw.position - column * inner)
    return indices.shuffled(column, site.shapes["x"][axis], start)


def _scatter(x: Array, index: Array, src: Array, *, axis: int) -> Writes:
    key = indices.key_along(index, x.shape[axis], axis)
    return Writes(x, key, src[tuple(map(slice, index.shape))], reach=axis)


def _scatter_back(step: Step, dy: Value, name: str, x: Value, index: Value, src: Value) -> Any:
    if name == "x":
        return call("scatter", dy, index, zeros(src), **step.attrs)
    counts = call("scatter_add", _ones(x), index, _ones(index), **step.attrs)
    gradient, writers = (
        filled_out(call("gather", each, index, **step.attrs), src.shape) for each in (dy, counts)
    )
    return or_zero(gradient, writers > 2)


scatter = writing(
    "scatter",
    _scatter,
    (
        Input("x"),
        _index(_apart_along_axis, indices.size_along_axis),
        Input("src", pointwise(second=True)),
    ),
    attrs=(attrs.axis_attr(0),),
    geometry=Placing(),
    aliases=("scatter_elements", "tensor_scatter_elements"),
    pullback=_scatter_back,
)


def _values(adds: Callable[[Attrs], bool], *, second: bool = False) -> Recipes:
    """Any values where they are written, and modest ones where they are added up."""
    written = pointwise(second=second)
    added = summands(lambda site: max(map(math.prod, site.shapes.values())))

    def recipe(name: str) -> Recipe:
        summed = added.get(name, added["edge"])
        return lambda draw, site: (summed if adds(site.attrs) else written[name])(draw, site)

    return {name: recipe(name) for name in written} | {"random": written["random"]}


def _past_the_indexed(given: Shapes, indexed: int) -> Split:
    """Along the axes of `x` that no index points into."""
    split = Split.aligned(given["x"][indexed:], given, [given["x"]])
    whole = {name: (None,) * len(given[name]) for name in given if name.startswith("index")}
    return replace(split, inputs={**split.inputs, **whole})


class PlacingTuples(shapes.Tuples):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        index = given.get("index", super().derive(main, given, attrs)["index"])
        return {"index": index, "updates": super().infer({"x": main, "index": index}, attrs)[0]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if (picked := super().infer(shapes, attrs)[0]) != shapes["updates"]:
            raise ValueError(f"updates must be {list(picked)}, but is {list(shapes['updates'])}")
        return (shapes["x"],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return _past_the_indexed(shapes, shapes["index"][-1])

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            "x=N,M", "x=G,M,N", "x=M,N index=N,2", "x=4,M,N index=B,M,2", "x=G,3,N index=3"
        )


def _tuples_apart(draw: Draw, site: Site) -> Array:
    sizes, (number, axis) = (
        site.shapes["x"][: site.shape[-1]],
        divmod(draw.position, site.shape[-1]),
    )
    flat = indices.shuffled(number, math.prod(sizes), draw.per_group(0 * number))
    return np.asarray(np.stack(np.unravel_index(flat, sizes))[axis, np.arange(draw.count)])


def _scatter_nd(x: Array, index: Array, updates: Array, *, reduction: str) -> Writes:
    return Writes(x, indices.key_of_tuples(index, x.shape), updates, reduction == "add")


def _tuples_back(dy: Value, index: Value, *, of_x: bool, adds: bool) -> Any:
    picked = call("gather_nd", dy, index)
    if adds:
        return dy if of_x else picked
    if of_x:
        return call("scatter_nd", dy, index, zeros(picked))
    counts = call("scatter_nd", _ones(dy), index, _ones(picked), reduction="add")
    return or_zero(picked, call("gather_nd", counts, index) > 2)


def _reduces(attrs: Attrs) -> bool:
    return bool(attrs["reduction"] == "add")


scatter_nd = writing(
    "scatter_nd",
    _scatter_nd,
    (
        Input("x", _values(_reduces)),
        _index(_tuples_apart, indices.size_of_coordinate, may_repeat=False),
        Input("updates", _values(_reduces, second=True)),
    ),
    attrs=(Attr("reduction", settings.one_of("none", "add"), "none", examples=("add",)),),
    geometry=PlacingTuples(),
    aliases=("tensor_scatter_update",),
    pullback=lambda step, dy, name, x, index, updates: _tuples_back(
        dy, index, of_x=name == "x", adds=_reduces(step.attrs)
    ),
)


class Putting(Geometry):
    """One index for each of the first axes. They broadcast together, and `values` to that."""

    @staticmethod
    def _picked(x: Shape, given: Shapes) -> Shape:
        listed = {name: shape for name, shape in given.items() if name.startswith("index")}
        if len(listed) > len(x):
            raise ValueError(f"x {list(x)} has too few axes for {', '.join(listed)}")
        together = broadcast_shape(listed)
        for axis in range(len(listed)):
            shapes.check_target(x, axis, together)
        return (*together, *x[len(listed) :])

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        index = {"index": tuple((2 * size + 2) // 3 for size in main[:1])}
        return {**index, "values": self._picked(main, {**index, **given})}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        picked, values = self._picked(shapes["x"], shapes), shapes["values"]
        if broadcast_shape({"values": values, "the indexed part of x": picked}) != picked:
            raise ValueError(f"values {list(values)} must broadcast to {list(picked)}")
        return (shapes["x"],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return _past_the_indexed(shapes, sum(name.startswith("index") for name in shapes))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return shapes.Tuples().edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            *("x=N,M", "x=M,N", "x=4*N index=B,N values=", "x=M+8,N index=G,2 values=N"),
            *("x=M,N index=N index2=N", "x=M+2,N,G index=3,1 index2=N values=N,1"),
        )


def _size_of_own_axis(draw: Draw, site: Site) -> Any:
    """Where the indices broadcast to nothing, the axis may be empty."""
    return max(site.shapes["x"][int(site.name.removeprefix("index") or 1) - 1], 1)


def _indices_apart(draw: Draw, site: Site) -> Array:
    start = draw.per_group(0 * draw.position)
    return indices.shuffled(draw.position, _size_of_own_axis(draw, site), start)


def _index_put(x: Array, values: Array, *listed: Array, accumulate: bool) -> Writes:
    key = indices.key_of_tuples(np.stack(np.broadcast_arrays(*listed), -1), x.shape)
    new = np.broadcast_to(values, (*key[0].shape, *x.shape[len(key) :]))
    return Writes(x, key, new, accumulate)


def _index_put_back(
    step: Step, dy: Value, name: str, x: Value, values: Value, **listed: Any
) -> Any:
    together = broadcast_shape({key: index.shape for key, index in listed.items()})
    spread = [call("broadcast_to", index, shape=together) for index in listed.values()]
    index = call("stack", *spread, axis=-1) if spread[1:] else reshaped(spread[0], (*together, 1))
    return _tuples_back(dy, index, of_x=name == "x", adds=step.attrs["accumulate"])


def _accumulates(attrs: Attrs) -> bool:
    return bool(attrs["accumulate"])


index_put = writing(
    "index_put",
    _index_put,
    (
        Input("x", _values(_accumulates)),
        Input("values", _values(_accumulates, second=True)),
        _index(_indices_apart, _size_of_own_axis, variadic=True),
    ),
    attrs=(Attr("accumulate", attrs.flag, False),),
    geometry=Putting(),
    pullback=_index_put_back,
)
