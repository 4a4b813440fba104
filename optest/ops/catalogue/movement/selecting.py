"""Ops whose outputs are as long as the data make them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement.following import positions, summed_from
from optest.ops.core.geometry import Elementwise, Geometry, Shapes, broadcast_shape
from optest.ops.core.recipes import Recipe, Recipes, Site, ordinary, pointwise, sprinkled
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.templates import SOME_ROWS, Template, templates
from optest.ops.reference.graph import Value


class Compacting(Geometry):
    """The shapes where every element is kept."""

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return Elementwise().edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("N", "M,N", "G,M,3,N", "", M=SOME_ROWS)


def _half(draw: Draw, site: Site) -> Array:
    return draw.uniform() < 0.5


def _runs(draw: Draw, site: Site) -> Array:
    """Whole tiles with all, none and a few kept, and both ends kept."""
    shares = np.array([1, 0, 0.05, 0.95])[(4 * draw.per_group(draw.position // 96)).astype(int)]
    return np.asarray((draw.uniform() < shares) | (draw.position % max(site.size - 1, 1) == 0))


_KEPT: Recipes = {
    "random": _half,
    "edge": _runs,
    "all": lambda draw, site: np.ones(draw.count, bool),
    "none": lambda draw, site: np.zeros(draw.count, bool),
}


class Masking(Compacting):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return ((math.prod(broadcast_shape(shapes)),),)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        broadcast = templates("x=M,N mask=N", "x=M,N mask=M,1", "x=N mask=G,N", M=SOME_ROWS)
        return [*super().templates(attrs), *broadcast]


def _masked_select(x: Array, mask: Array) -> Array:
    values, kept = np.broadcast_arrays(x, mask)
    return np.asarray(values[kept])


def _masked_select_back(step: Step, dy: Value, name: str, x: Value, mask: Value) -> Value:
    operands = {"x": positions(x), "mask": mask}
    return summed_from(dy, x, dy.graph.apply(masked_select, operands, {}, shapes=[dy.shape])[0])


masked_select = Op(
    "masked_select",
    _masked_select,
    None,
    (Input("x"), Input("mask", _KEPT, "bool", "mask")),
    (Output("y", is_counted=True),),
    geometry=Masking(),
    kinds=ANY_KIND,
    carry=lambda errors, inputs: _masked_select(errors[0], inputs[1]),
    pullback=_masked_select_back,
)


class Locating(Compacting):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return ((math.prod(shapes["x"]), len(shapes["x"])),)


_HARD = pointwise()


def _zero_but_where(kept: Recipe, values: Recipe) -> Recipe:
    def recipe(draw: Draw, site: Site) -> Array:
        given = values(draw, site)
        zeros = draw.pick((0.0, -0.0)).astype(given.dtype)
        return np.where(kept(draw, site), np.where(given == 0, 1, given), zeros)

    return recipe


# No `extreme` data: a kernel that flushes subnormals is sound, and would count fewer.
_SPARSE = {
    name: _zero_but_where(kept, _HARD["random" if name == "random" else "edge"])
    for name, kept in _KEPT.items()
} | {"nonfinite": _zero_but_where(_half, _HARD["nonfinite"])}
nonzero = Op(
    "nonzero",
    np.argwhere,
    None,
    (Input("x", _SPARSE),),
    (Output("y", "int64", is_counted=True),),
    geometry=Locating(),
    kinds=ANY_KIND,
    aliases=("argwhere",),
)


class Distinguishing(Compacting):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        most = (math.prod(shapes["x"]),)
        return most, shapes["x"], most


def _unique(x: Array) -> tuple[Array, ...]:
    values, inverse, counts = np.unique(x, return_inverse=True, return_counts=True, equal_nan=False)
    return values, inverse.reshape(x.shape), counts


def _true_inverse(actual: Any, expected: Any, slack: Any, x: Array) -> dict[str, Array]:
    """Each NaN is a value of its own, and they may come in any order."""
    if (inverse := actual[1]) is None or not (is_nan := np.isnan(x * 1.0)).any():
        return {}
    first = len(expected[0]) - is_nan.sum()
    claims, uses = np.unique(inverse[is_nan], return_counts=True)
    free = claims[(uses == 1) & (claims >= first) & (claims < len(expected[0]))]
    return {"inverse": np.where(is_nan, np.isin(inverse, free), inverse == expected[1])}


def _with_repeats(draw: Draw, site: Site) -> Array:
    """Each value comes about three times."""
    number = draw.integers(0, site.size // 3 + 2) - site.size // 6
    return number * 0.25 if site.dtype.is_float else np.asarray(number * 1.0)


def _neighbours(draw: Draw, site: Site) -> Array:
    """A narrower key cannot tell them apart."""
    hard = _HARD["edge"](draw, site)
    if not site.dtype.is_float:
        return hard if site.dtype.kind == "bool" else hard ^ draw.integers(0, 4).astype(hard.dtype)
    return sprinkled(draw, hard, 1 + draw.integers(0, 8) * (2 * site.dtype.unit_roundoff), 0.3)


def _with_infinities(draw: Draw, site: Site) -> Array:
    """No NaN, since libraries disagree on whether two of them are one value."""
    if not site.dtype.is_float:
        return _neighbours(draw, site)
    return sprinkled(draw, _with_repeats(draw, site), draw.pick((np.inf, -np.inf)), 0.3)


_REPEATING: Recipes = {
    "random": _with_repeats,
    "edge": _neighbours,
    "nonfinite": _with_infinities,
    "distinct": ordinary,
    "constant": lambda draw, site: np.ones(draw.count),
}
unique = Op(
    "unique",
    _unique,
    None,
    (Input("x", _REPEATING),),
    (
        Output("values", is_counted=True),
        Output("inverse", "int64", optional=True),
        Output("counts", "int64", optional=True, is_counted=True),
    ),
    geometry=Distinguishing(),
    kinds=ANY_KIND,
    accepts=_true_inverse,
)
