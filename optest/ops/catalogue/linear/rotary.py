"""Rotary position embedding: pairs of features, each turned by its own angle."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Geometry, Shapes, Split, broadcast_shape, common_shape
from optest.ops.core.recipes import Recipes, Site, sprinkled
from optest.ops.core.record import Input, Op
from optest.ops.core.templates import COUNT, Template, templates


class Rotation(Geometry):
    """`cos` and `sin` have half the width of `x`, and broadcast to its other axes."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        table = given.get("cos", given.get("sin", (*main[-2:-1], *(n // 2 for n in main[-1:]))))
        return {"cos": table, "sin": table}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, table = shapes["x"], common_shape({name: shapes[name] for name in ("cos", "sin")})
        if not x or x[-1] % 2:
            raise ValueError(f"x needs a last axis of even size, but is {list(x)}")
        if table[-1:] != (x[-1] // 2,):
            cause = f"cos and sin need a last axis of {x[-1] // 2}, half that of x"
            raise ValueError(f"{cause}, but are {list(table)}")
        if broadcast_shape({"the front of x": x[:-1], "that of cos": table[:-1]}) != x[:-1]:
            raise ValueError(f"cos and sin {list(table)} do not broadcast to x {list(x)}")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return Split.aligned((*shapes["x"][:-1], 1), shapes, [shapes["x"]])

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shapes: list[Shape | Shapes] = [(1, 1, 1, 2), (2, 3, 5, 14), (4, 4, 4, 8), (1, 2, 67, 128)]
        shapes += [(1, 2, 3, 1030), (1, 1, 4099, 4), (2, 3, 0, 8), (6,), (5, 6)]
        tables = [(2, 1, 5, 7), (3, 1, 7), (2, 3, 5, 7), (7,)]
        return [*shapes, *({"x": (2, 3, 5, 14), "cos": table} for table in tables)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            *("x=B,H,L,2*D", "x=B,L,H,2*D cos=L,1,D", "x=B,H,L,2*D cos=B,1,L,D", "x=L,2*D"), H=COUNT
        )


def _rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    first, second = _partners(x, interleaved)
    y = np.empty_like(x)
    y[..., first] = x[..., first] * cos - x[..., second] * sin
    y[..., second] = x[..., second] * cos + x[..., first] * sin
    return y


def _partners(x: Array, interleaved: bool) -> tuple[slice, slice]:
    half = x.shape[-1] // 2
    return (
        (slice(0, None, 2), slice(1, None, 2)) if interleaved else (slice(half), slice(half, None))
    )


def _rope_error(
    precision: Precision, y: Array, x: Array, cos: Array, sin: Array, *, interleaved: bool
) -> Array:
    # Each product is rounded, and then their sum, which may cancel.
    sizes, zero = (precision.unit + precision.work) * np.abs(x), np.zeros_like(cos)
    along = _rope(sizes, np.abs(cos), zero, interleaved=interleaved)
    error: Array = along + np.abs(_rope(sizes, zero, sin, interleaved=interleaved))
    return error


def _any_angle(draw: Draw, site: Site) -> Array:
    return np.asarray(2 * draw.uniform() - 1)


def _right_angles(draw: Draw, site: Site) -> Array:
    return sprinkled(draw, _any_angle(draw, site), draw.pick((0.0, 1.0, -1.0)), 0.2)


_TABLE: Recipes = {"random": _any_angle, "edge": _right_angles, "nonfinite": _right_angles}
rope = Op(
    "rope",
    _rope,
    _rope_error,
    (Input("x"), Input("cos", _TABLE), Input("sin", _TABLE)),
    attrs=(Attr("interleaved", attrs.flag, False),),
    geometry=Rotation(),
    aliases=("rotary_embedding", "rotary_position_embedding"),
)
