"""The cosine of the angle between two vectors."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.reduction import moments, spreads
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import (
    Rowwise,
    Shapes,
    Split,
    align,
    broadcast_shape,
    collapsed,
    normalise_axes,
)
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import Input, Op, Output
from optest.ops.core.templates import COUNT, SOME_ROWS, Template, along_axes


class Comparing(Rowwise):
    """Vectors lie along `axis` of `x` and `y`, whose other axes broadcast."""

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, y, whole = shapes["x"], shapes["y"], broadcast_shape(shapes)
        (axis,) = normalise_axes(attrs["axis"], whole)
        if len(x) != len(y) or x[axis] != y[axis]:
            raise ValueError(
                f"x {list(x)} and y {list(y)} must agree in rank, and along axis {axis}"
            )
        return (whole[:axis] + whole[axis + 1 :],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        whole = broadcast_shape(shapes)
        (axis,) = normalise_axes(attrs["axis"], whole)
        domain = collapsed(whole, (axis,))
        along, maps = align(whole, domain), {n: align(shape, domain) for n, shape in shapes.items()}
        return Split(domain, maps, (along[:axis] + along[axis + 1 :],))

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        pairwise = along_axes({"x=M,1,N y=1,K,N": -1}, M=SOME_ROWS, K=COUNT)
        return [*along_axes({"M,N": 1, "N": 0, "B,N,M": 1, "N,M": 0, "B,G,M,N": -1}), *pairwise]


def _cosine_similarity(x: Array, y: Array, *, axis: int, eps: float) -> Array:
    x, y = (each / np.maximum(spreads.length_of(each, (axis,)), eps) for each in (x, y))
    return np.asarray((x * y).sum(axis))


def _cosine_similarity_error(
    precision: Precision, out: Array, x: Array, y: Array, *, axis: int, eps: float
) -> Array:
    """The vectors may be divided by their lengths before the sum, or after it."""
    axes, count = normalise_axes(axis, x.shape), x.shape[axis]
    terms, divisor, stretch = np.ones(()), np.ones(()), np.zeros(())
    for each in (x, y):
        length = spreads.length_of(each, axes)
        clamped = np.maximum(length, eps)
        terms, divisor = terms * (each / clamped), divisor * clamped
        stretch = stretch + spreads.length_error(precision, length, each, axes) / clamped
    magnitude = np.abs(terms).sum(axes, keepdims=True)
    summing = count * moments.mean_error(precision, terms, axes) + 3 * precision.unit * magnitude
    underflow = 3 * count * precision.tiny + np.minimum(count * precision.tiny / divisor, magnitude)
    relative = np.minimum(stretch, 1) + 4 * precision.unit + 8 * precision.work
    return np.asarray((summing + underflow).squeeze(axes) + relative.squeeze(axes) * np.abs(out))


def _vectors(*patterns: rows.Pattern) -> Recipes:
    """Noise alone is nearly orthogonal to other noise, and would hide a wrong length."""
    leaning = rows.by_row((rows.offset(1),))
    return samples.squared() | {"random": leaning, "edge": rows.by_row(patterns)}


def _small(block: rows.Rows) -> Array:
    return np.asarray((block.noise + 1) / 1024)


_LARGE, _ZERO = samples.scaled(200), samples.scaled(0)
_X = _vectors(rows.offset(300), _ZERO, rows.ramp, _small, rows.spike(-1, 1000), _LARGE)
_Y = _vectors(rows.offset(-300), rows.plain, rows.ramp, rows.offset(30), rows.spike(-1, 9), _ZERO)
_ALIKE = {"absorbed": rows.by_row((samples.absorbed_roots,)), "tiny": rows.by_row((_small,))}
_SLOPES = {
    "up": "reshape(dout, shape=(*out.shape[:at], 1, *out.shape[at:]))",
    "cosine": "reshape(out, shape=up.shape)",
    **{f"{v}_length": f"maximum(l2_norm({v}, axis=axis, keepdims=true), eps)" for v in "xy"},
    **{f"{v}_unit": f"{v} / {v}_length" for v in "xy"},
    **{
        v: f"up * {other}_unit / {v}_length"
        f" - where({v}_length > eps, up * cosine / {v}_length * {v}_unit, 0)"
        for v, other in ("xy", "yx")
    },
}
cosine_similarity = Op(
    "cosine_similarity",
    _cosine_similarity,
    _cosine_similarity_error,
    (Input("x", {**_X, **_ALIKE}), Input("y", {**_Y, **_ALIKE})),
    (Output("out"),),
    (attrs.axis_attr(1), Attr("eps", attrs.positive, 1e-8, examples=(1e-6, 0.1))),
    Comparing(),
    derivative={"at": "axis % x.ndim", **_SLOPES},
)
