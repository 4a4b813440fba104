"""What the ops that reduce `x` over some axes have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Reducing, Shapes, normalise_axes
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import Input, Op

KEEPDIMS = Attr("keepdims", attrs.flag, False, {"keepdim": attrs.flag, "keep_dims": attrs.flag})
OVER_AXES = (
    Attr("axis", attrs.axes, None, {"dim": attrs.axes, "axes": attrs.axes}, role="axis"),
    KEEPDIMS,
)
AT_EACH_ELEMENT = {"up": "spread(dy, x, axis, keepdims)", "result": "spread(y, x, axis, keepdims)"}
"""For derivatives: the upstream gradient and the output, in the shape of `x`."""


class Selecting(Reducing):
    """A reduction with no identity."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        for axis in normalise_axes(attrs["axis"], x):
            if x[axis] == 0:
                raise ValueError(f"axis {axis} of {list(x)} is empty, so there is nothing to pick")
        return super().infer(shapes, attrs)


def in_any_block(reference: Callable[..., Any]) -> Callable[..., Any]:
    """For an exact reduction, whose blocks need know nothing of the whole."""
    return lambda x, *, axis, keepdims, whole=None: reference(x, axis=axis, keepdims=keepdims)


def reduction(
    name: str,
    value: Callable[..., Array],
    error: Callable[..., Array | Terms],
    data: Recipes,
    *own_attrs: Attr,
    share: Callable[..., Array] | None = None,
    **fields: Any,
) -> Op:
    """From `value(x, axes)` and `error(precision, y, x, axes)`, where reduced axes have size 1.

    Where the geometry has a `merge`, a block's `error` is also handed `whole`. Its part of
    the result is then `share(x, axes, whole)`, if that is not just its own value.
    """

    def reference(x: Array, *, axis: Any, keepdims: bool, whole: Any = None, **own: Any) -> Array:
        axes = normalise_axes(axis, x.shape)
        y = np.asarray(share(x, axes, whole) if whole and share else value(x, axes, **own))
        return y if keepdims else y.squeeze(axes)

    def model(
        precision: Precision, y: Array, x: Array, *, axis: Any, keepdims: bool, **own: Any
    ) -> Array | Terms:
        axes = normalise_axes(axis, x.shape)
        kept = y if keepdims else np.expand_dims(y, axes)
        found = error(precision, kept, x, axes, **own)
        return found if isinstance(found, Terms) else np.asarray(found).reshape(y.shape)

    fields.setdefault("geometry", Reducing())
    return Op(name, reference, model, (Input("x", data),), attrs=(*OVER_AXES, *own_attrs), **fields)
