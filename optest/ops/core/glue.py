"""The steps that join a graph's ops. They are not in the catalogue, and no kernel is asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.core.attrs import Attr, anything
from optest.ops.core.bounds import Either, Precision, Terms, sum_to
from optest.ops.core.geometry import (
    Broadcasting,
    Elementwise,
    Geometry,
    Reducing,
    Rowwise,
    Shapes,
    Split,
    normalise_axes,
)
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.ties import Equals, is_same


class _Scalar(Elementwise):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return ((),)


class _Alike(Geometry):
    """The output has the shape of `like`."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (shapes["like"],)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return []


class _Spreading(_Alike):
    elementwise = True  # each output element comes from one input element

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        reduced = Reducing(additive=True).split({"x": shapes["like"]}, attrs)
        assert reduced is not None
        whole = reduced.inputs["x"]
        return Split(reduced.domain, {"x": reduced.outputs[0], "like": whole}, (whole,))


class _Unbroadcasting(_Alike):
    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return Split.aligned(shapes["x"], shapes, [shapes["like"]])


def _spread(x: Array, like: Array, *, axis: Any, keepdims: bool) -> Array:
    kept = x if keepdims else np.expand_dims(x, normalise_axes(axis, like.shape))
    return np.broadcast_to(kept, like.shape)


def _unbroadcast_error(precision: Precision, y: Array, x: Array, like: Array) -> Terms:
    return precision.sum_to(x, like.shape)


def _accumulate_error(precision: Precision, total: Array, x: Array, y: Array) -> Array:
    """Autodiff of a norm, say, adds its gradient in several parts, and rounds after each."""
    return np.asarray(3 * precision.unit * (np.abs(x) + np.abs(y)))


def _among_equals_error(precision: Precision, y: Array, x: Array, keys: Array, axis: int) -> Array:
    runs = Equals(keys, axis)
    return np.asarray(np.fmax(runs.largest(x) - x, x + runs.largest(-x)))


def _in_any_order(
    actual: Any, expected: Any, slack: Any, x: Array, keys: Array, axis: int
) -> dict[str, Array]:
    runs = Equals(keys, axis)
    return {"y": is_same(actual[0], runs.matched(actual[0], x), runs.largest(slack[0]))}


_X, _LIKE = Input("x"), Input("like", role="shape")
CONSTANT = Op(
    "<constant>",
    lambda *, value: np.asarray(value),
    None,
    (),
    attrs=(Attr("value", anything),),
    geometry=_Scalar(),
    kinds=ANY_KIND,
    flops=lambda step: 0,
)
COPY = Op(
    "<copy>", lambda x: x, None, (_X,), kinds=ANY_KIND, flops=lambda step: 0, derivative={"x": "dy"}
)
SPREAD = Op(
    "<spread>",
    _spread,
    None,
    (_X, _LIKE),
    attrs=(Attr("axis", anything, None), Attr("keepdims", anything, False)),
    geometry=_Spreading(),
)
"""Undoes a reduction of `like`, by repeating."""
UNBROADCAST = Op(
    "<unbroadcast>",
    lambda x, like: sum_to(x, like.shape),
    _unbroadcast_error,
    (_X, _LIKE),
    geometry=_Unbroadcasting(),
)
ACCUMULATE = Op(
    "<accumulate>",
    np.add,
    _accumulate_error,
    (_X, Input("y")),
    geometry=Broadcasting(),
    arithmetic="sum",
)
"""Adds the gradients of a tensor that is used twice."""
POSITIONS = Op(
    "<positions>",
    lambda like: np.arange(like.size).reshape(like.shape),
    None,
    (_LIKE,),
    (Output("y", "int64"),),
    geometry=_Alike(),
    kinds=ANY_KIND,
)
"""Numbers the elements, so that moving the numbers shows where each output came from."""
AMONG_EQUALS = Op(
    "<among_equals>",
    lambda x, keys, axis: x,
    _among_equals_error,
    (_X, Input("keys", role="shape")),
    attrs=(Attr("axis", anything),),
    geometry=Rowwise(),
    accepts=_in_any_order,
    carry=lambda errors, inputs, axis: errors[0],
)
"""A gradient whose elements may change places where their keys are equal."""
OR_ZERO = Op(
    "<or_zero>",
    lambda x, doubted: x,
    lambda precision, y, x, doubted: Either(0.0, np.where(doubted, 0, x)),
    (_X, Input("doubted", dtype="bool", role="mask")),
)
"""A gradient that is 0 for a kernel which passed over a doubted element."""
GLUE = {op.name: op for op in (CONSTANT, COPY, SPREAD, UNBROADCAST, ACCUMULATE)}
GLUE |= {op.name: op for op in (POSITIONS, AMONG_EQUALS, OR_ZERO)}
