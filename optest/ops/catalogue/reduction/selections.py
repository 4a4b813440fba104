"""Ops that pick one element of each row: its peak or its median."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.moments import Axes
from optest.ops.catalogue.reduction.reducing import KEEPDIMS, OVER_AXES, Selecting, in_any_block
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import relative
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, Convention, masked_product
from optest.ops.core.geometry import Rowwise, Shapes, Split, normalise_axes
from optest.ops.core.record import NUMBERS, Feature, Growth, Input, Op, Output, gradient_of
from optest.ops.core.templates import Template
from optest.ops.reference.estimates import distance

_ONE_OR_ALL = attrs.or_null(attrs.integer)
_OVER_ALL = Growth(
    values=(
        Feature(
            "all_axes",
            "axis is null, and the index is flat",
            lambda step: step.attrs["axis"] is None,
        ),
    )
)


def _selections(
    name: str, value: Callable[..., Any], place: Callable[..., Any], sign: int, **fields: Any
) -> tuple[Op, Op]:
    x = (Input("x", samples.ranked(sign)),)
    fields["aliases"] = (f"reduce_{name}", f"a{name}")
    index, peaks = (Output("y", "int64"),), Selecting(merge=np.maximum if sign > 0 else np.minimum)
    axis = Attr("axis", _ONE_OR_ALL, -1, {"dim": _ONE_OR_ALL}, role="axis")
    return (
        Op(name, in_any_block(value), None, x, (Output("y"),), OVER_AXES, peaks, NUMBERS, **fields),
        Op(
            f"arg{name}",
            place,
            None,
            x,
            index,
            (axis, KEEPDIMS),
            Selecting(),
            NUMBERS,
            growth=_OVER_ALL,
        ),
    )


max_, argmax = _selections("max", np.max, np.argmax, 1)
min_, argmin = _selections(
    "min", np.min, np.argmin, -1, derivative={"x": "max_grad(-x, dy, axis=axis, keepdims=keepdims)"}
)

TIED_PEAKS = Convention("the gradient at tied peaks", ("shared", "to_first", "to_last"))
_NAN_PEAK = Convention(
    "the gradient of a row that holds NaN", ("nan_spreads", "nan_is_peak", "nan_blocks")
)


def shares_of(peaks: Array, axes: Axes, follow: Choices) -> Array:
    """How much of its row's gradient goes to each element, from the marks of the peaks."""
    count = peaks.sum(axes, keepdims=True)
    if (choice := follow.pick(TIED_PEAKS, count > 1)) == "shared":
        return np.asarray(peaks / np.maximum(count, 1))
    last = range(-len(axes), 0)
    lined_up = np.moveaxis(peaks, sorted(axes), last)
    turns = lined_up.reshape(*lined_up.shape[: -len(axes)], -1).cumsum(-1).reshape(lined_up.shape)
    wanted = count if choice == "to_last" else 1
    return np.asarray((peaks & (np.moveaxis(turns, last, sorted(axes)) == wanted)) * 1.0)


def _max_grad(x: Array, dy: Array, *, axis: Any, keepdims: bool, follow: Choices) -> Array:
    axes = normalise_axes(axis, x.shape)
    peak = x.max(axes, keepdims=True)
    peaks, is_nan = np.asarray(x == peak), np.isnan(peak)
    at_nan = follow.pick(_NAN_PEAK, is_nan)
    shares = shares_of(peaks | np.isnan(x) if at_nan == "nan_is_peak" else peaks, axes, follow)
    dx = masked_product(dy.reshape(peak.shape), shares, follow)
    return np.where(is_nan & (at_nan == "nan_spreads"), np.nan, dx)


max_grad = gradient_of(
    max_,
    "x dy",
    _max_grad,
    relative(2),
    conventions=(TIED_PEAKS, _NAN_PEAK, ZERO_TIMES_NONFINITE),
)

PICKED = (Output("values"), Output("indices", "int64", optional=True))
"""An element, and its place along the axis."""


def points_at(x: Array, indices: Array, values: Array, slack: Any, axis: int) -> Array:
    """Marks the indices that lead to these values."""
    inside = (indices >= 0) & (indices < x.shape[axis])
    found = np.take_along_axis(x, np.where(inside, indices, 0), axis)
    with np.errstate(all="ignore"):
        # In a graph, the errors of earlier steps may swap elements that are close.
        same = distance(found, values) <= 2 * slack if x.dtype.kind == "f" else found == values
    return np.asarray(inside & same)


class _Picking(Selecting):
    """Along one axis, with a value and an index for each row."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return super().infer(shapes, attrs) * 2

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = super().split(shapes, attrs)
        return split and replace(split, outputs=split.outputs * 2)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return Rowwise().templates(attrs)


_TIED_MEDIANS = Convention("the index among equal medians", ("by_rank", "first", "last"))


def _median(x: Array, *, axis: int, keepdims: bool, follow: Choices) -> tuple[Array, ...]:
    size, is_nan = x.shape[axis], x != x
    middle = np.argsort(x, axis, stable=True).take([(size - 1) // 2], axis)
    index = np.where(is_nan.any(axis, keepdims=True), is_nan.argmax(axis, keepdims=True), middle)
    values = np.take_along_axis(x, index, axis)
    equal = x == values
    index = follow.patch(
        _TIED_MEDIANS,
        equal.sum(axis, keepdims=True) > 1,
        index,
        first=equal.argmax(axis, keepdims=True),
        last=size - 1 - np.flip(equal, axis).argmax(axis, keepdims=True),
    )
    return (values, index) if keepdims else (values.squeeze(axis), index.squeeze(axis))


def _any_median(
    actual: Any, expected: Any, slack: Any, x: Array, *, axis: int, keepdims: bool
) -> dict[str, Array]:
    if actual[1] is None:
        return {}
    parts = np.broadcast_arrays(actual[1], expected[0], slack[0])
    indices, values, room = (each if keepdims else np.expand_dims(each, axis) for each in parts)
    return {"indices": points_at(x, indices, values, room, axis)}


_MIDDLING = samples.ranked(1)
median = Op(
    "median",
    _median,
    None,
    (
        Input(
            "x",
            {
                **_MIDDLING,
                "ties": lambda draw, site: np.rint(np.abs(_MIDDLING["random"](draw, site)) / 2),
                "close": samples.with_integers(
                    rows.by_row((samples.close_values,)), _MIDDLING["edge"]
                ),
            },
        ),
    ),
    PICKED,
    (attrs.axis_attr(-1), KEEPDIMS),
    _Picking(),
    NUMBERS,
    conventions=(_TIED_MEDIANS,),
    accepts=_any_median,
    derivative={
        "kept": "(*x.shape[:axis], 1, *x.shape[axis % x.ndim + 1:])",
        "x": "scatter_add(spread(0, x, null, false), reshape(indices, shape=kept),"
        " reshape(dvalues, shape=kept), axis=axis)",
    },
)
