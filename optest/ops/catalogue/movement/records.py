"""Ops that move elements without changing them, and scatter_add, which adds where they meet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Step
from optest.ops.catalogue.movement import indices, settings, shapes
from optest.ops.catalogue.movement.following import (
    call,
    carried_by,
    filled_out,
    narrowed,
    read_by,
    summed_back,
    with_trailing_axes,
)
from optest.ops.catalogue.movement.writes import Writes, summands, writing
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.recipes import pointwise
from optest.ops.core.record import ANY_KIND, NUMBERS, DomainError, Growth, Input, Op, Output
from optest.ops.reference.graph import Value


def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


def _concat_back(step: Step, dy: Value, name: str, **parts: Value) -> Value:
    axis, names = step.attrs["axis"], list(parts)
    start = sum(parts[earlier].shape[axis] for earlier in names[: names.index(name)])
    return narrowed(dy, axis, start, parts[name].shape[axis])


def _pad(x: Array, *, pads: tuple[int, ...], value: float, mode: Any = "constant") -> Array:
    if mode != "constant":
        return np.asarray(np.pad(x, shapes.margins(pads, x.shape), mode)) if x.ndim else x
    if not DTYPES[x.dtype.name].holds(value):
        raise DomainError(f"the dtype of x cannot hold the value {value}")
    margins = shapes.margins(pads, x.shape)
    grown = [(max(before, 0), max(after, 0)) for before, after in margins]
    y = np.pad(x, grown, constant_values=x.dtype.type(value)) if grown else x
    cuts = zip(margins, y.shape, strict=True)
    return y[tuple(slice(max(-before, 0), size + min(after, 0)) for (before, after), size in cuts)]


def _pad_carry(errors: Sequence[Array], inputs: Sequence[Array], **attrs: Any) -> Array:
    return _pad(errors[0], **{**attrs, "value": 0})


def _pad_back(step: Step, dy: Value, name: str, x: Value) -> Any:
    pads, mode = step.attrs["pads"], step.attrs.get("mode", "constant")
    if mode == "constant":
        return call("pad", dy, pads=tuple(-size for size in pads))
    return summed_back(dy, x, lambda places: call("pad", places, pads=pads, mode=mode))


def _tril(x: Array, *, k: int) -> Array:
    return np.tril(x, max(-x.shape[-2], min(k, x.shape[-1])))


def _take(x: Array, index: Array, *, axis: int) -> Array:
    indices.check_indices(index, x.shape[axis], -x.shape[axis])
    return np.take(x, index, axis)


def _take_back(step: Step, dy: Value, name: str, x: Value, index: Value) -> Value:
    return summed_back(dy, x, lambda places: call("take", places, index, **step.attrs))


def _additions(x: Array, index: Array, src: Array, *, axis: int) -> Writes:
    key = indices.key_along(index, x.shape[axis], axis)
    return Writes(x, key, src[tuple(map(slice, index.shape))], adds=True, reach=axis)


def _scatter_add_back(step: Step, dy: Value, name: str, **inputs: Value) -> Any:
    if name == "x":
        return dy
    return filled_out(call("gather", dy, inputs["index"], **step.attrs), inputs["src"].shape)


_INDEX = Input("index", indices.below(indices.size_along_axis), "int64", "index")
_SUMMANDS = summands(lambda site: site.shapes["index"][site.attrs["axis"]])


def _pads(value: Any) -> Any:
    if len(settings.integers(value)) % 2:
        raise ValueError("must list a size before and a size after for each axis, the last first")
    return settings.integers(value)


_MODES = ("constant", "reflect", "edge")
_X = Input("x")
transpose = Op(
    "transpose",
    np.transpose,
    None,
    (_X,),
    attrs=(
        Attr(
            "axes",
            settings.integers,
            spellings={"perm": settings.integers, "dims": settings.integers},
            role="permutation",
        ),
    ),
    geometry=shapes.Permutation(),
    kinds=ANY_KIND,
    aliases=("permute",),
    derivative={"x": "transpose(dy, axes=inverse(axes))"},
    carry=carried_by(np.transpose),
)
concat = Op(
    "concat",
    _concat,
    None,
    (_X, Input("y", pointwise(second=True), variadic=True)),
    (Output("out"),),
    (attrs.axis_attr(0),),
    shapes.Joining(),
    ANY_KIND,
    aliases=("cat", "concatenate"),
    carry=carried_by(_concat),
    pullback=_concat_back,
)
pad = Op(
    "pad",
    _pad,
    None,
    (_X,),
    attrs=(
        Attr("pads", _pads, role="margins"),
        Attr("value", settings.element, 0, examples=(0, 1, -2, 0.5), role="element"),
    ),
    geometry=shapes.Padding(),
    kinds=ANY_KIND,
    aliases=("constant_pad",),
    growth=Growth(attrs=(Attr("mode", settings.one_of(*_MODES), "constant", examples=_MODES),)),
    carry=_pad_carry,
    pullback=_pad_back,
)
tril = Op(
    "tril",
    _tril,
    None,
    (_X,),
    attrs=(Attr("k", attrs.integer, 0, {"diagonal": attrs.integer}, settings.COUNTS),),
    geometry=shapes.Matrices(),
    kinds=ANY_KIND,
    derivative={"x": "tril(dy, k=k)"},
    carry=carried_by(_tril),
)
take = Op(
    "take",
    _take,
    None,
    (_X, _INDEX),
    attrs=(attrs.axis_attr(0),),
    geometry=shapes.Taking(),
    kinds=ANY_KIND,
    aliases=("index_select", "gather_v2"),
    carry=read_by(_take, lambda marks, x, axis: with_trailing_axes(marks, ~axis % x.ndim)),
    pullback=_take_back,
)
scatter_add = replace(
    writing(
        "scatter_add",
        _additions,
        (
            Input("x", {**_SUMMANDS, "extreme": rows.by_row(rows.EXTREME_ROWS)}),
            _INDEX,
            Input("src", _SUMMANDS),
        ),
        attrs=(attrs.axis_attr(0),),
        geometry=shapes.ScatterShapes(),
        pullback=_scatter_add_back,
    ),
    kinds=NUMBERS,
    accepts=None,
)
