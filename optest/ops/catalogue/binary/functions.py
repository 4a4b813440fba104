"""Library functions of two numbers, and `lerp`."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.binary.operands import FIRST, SECOND, binary_op
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.catalogue.unary.records import POSITIVE, log_error
from optest.ops.core.bounds import Either, Precision, relative
from optest.ops.core.conventions import LIMIT_AT_INFINITY, Choices
from optest.ops.core.geometry import Broadcasting, Shapes
from optest.ops.core.recipes import Recipes, Site, ordinary, sprinkled
from optest.ops.core.record import NUMBERS, Input, Op, Output
from optest.ops.core.templates import SOME_ROWS, Template, templates
from optest.ops.reference.composition import composed


def _hypot(x: Array, y: Array, *, follow: Choices) -> Array:
    """C's is infinite beside an infinity, even where the other side is NaN."""
    out = np.asarray(np.hypot(x, y))
    return follow.patch(
        LIMIT_AT_INFINITY, np.isinf(out) & (np.isnan(x) | np.isnan(y)), out, formula=np.nan
    )


hypot = binary_op(
    "hypot",
    _hypot,
    relative(3, library=8),
    conventions=(LIMIT_AT_INFINITY,),
    # At the origin libraries give a share of dout, or the formula's NaN. relu's conventions for a
    # kink, and for a NaN that it masks, are those choices.
    derivative={
        "origin": "(x == 0) & (y == 0)",
        "at_origin": "relu_grad(out, dout) + relu_grad(out - 1, dout * (x / out))",
        "x": "where(origin, at_origin, dout * (x / out))",
        "y": "where(origin, at_origin, dout * (y / out))",
    },
)
copysign = binary_op(
    "copysign",
    np.copysign,
    None,
    y=samples.enriched(SECOND, edge=samples.one_of(0.0, -0.0)),
    derivative={"x": "abs_grad(x, dout * copysign(1, y))", "y": "0"},
)


def _xlogy(x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


def _xlogy_error(precision: Precision, out: Array, x: Array, y: Array) -> Array:
    of_log = np.where(x == 0, 0, np.abs(x) * log_error(precision, np.log(y), y))
    return np.asarray(of_log + precision.unit * np.abs(out))


xlogy = binary_op(
    "xlogy",
    _xlogy,
    _xlogy_error,
    {**samples.enriched(FIRST, nonfinite=samples.one_of(0.0)), "zeros": samples.whole(2)},
    {
        **samples.enriched(POSITIVE, nonfinite=samples.one_of(0.0, -1.0)),
        "zeros": samples.whole(3, signed=False),
    },
    derivative={"x": "where((x == 0) & (y <= 0), 0, dout * log(y))", "y": "dout * x / y"},
)


def _halved(recipes: Recipes) -> Recipes:
    """So that a difference of two `edge` integers has a square that fits."""

    def edge(draw: Draw, site: Site) -> Array:
        values = recipes["edge"](draw, site)
        return values if site.dtype.is_float else values // 2

    return {**recipes, "edge": edge, "adjacent": samples.adjacent}


squared_difference = composed(
    "squared_difference",
    {"out": "(x - y) ** 2"},
    (Input("x", _halved(samples.factors())), Input("y", _halved(samples.factors(second=True)))),
    gradient=False,
    geometry=Broadcasting(),
    kinds=NUMBERS,
)


class Blending(Broadcasting):
    """`weight` broadcasts too."""

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        weights: list[Shape] = [(), (9,), (9, 1), (2, 1, 1)]
        return [*super().edges(attrs), *({"x": (9, 9), "weight": shape} for shape in weights)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        shared = ("x=M,N y=M,N weight=", "x=M,N y=M,N weight=N", "x=G,M,N y=N weight=M,1")
        return [*super().templates(attrs), *templates(*shared, M=SOME_ROWS)]


def _lerp(x: Array, y: Array, weight: Array) -> Array:
    out = np.where(weight < 0.5, x + weight * (y - x), y - (1 - weight) * (y - x))
    return np.asarray(np.where(np.isinf(x) | np.isinf(y), (1 - weight) * x + weight * y, out))


def _lerp_error(precision: Precision, out: Array, x: Array, y: Array, weight: Array) -> Either:
    """Covers a step from either end, and (1 − w)·x + w·y. With an infinity, some give NaN."""
    # PyTorch steps from y wherever |weight| is a half or more, on either side of 0.
    unit, reach = precision.unit, np.abs(weight) + (weight <= -0.5)
    error = 3 * unit * (1 + reach) * np.abs(x) + 3 * unit * reach * np.abs(y)
    is_infinite = np.isinf(x) | np.isinf(y) | np.isinf(weight)
    return Either(error + precision.tiny * (2 + reach), np.where(is_infinite, np.nan, out))


def _ends(recipes: Recipes) -> Recipes:
    """y − x is part of the definition, so it must fit the working type."""

    def extreme(draw: Draw, site: Site) -> Array:
        return recipes["extreme"](draw, site) / (1 if site.dtype.highest < 1e5 else 2)

    return {**recipes, "extreme": extreme}


def _hard_weights(draw: Draw, site: Site) -> Array:
    weights = sprinkled(draw, draw.uniform(), ordinary(draw, site), 0.4)
    return sprinkled(draw, weights, draw.pick((0, 1, 0.5, 1e-3, 0.999)), 0.4)


_WEIGHTS: Recipes = {"random": lambda draw, site: draw.uniform(), "edge": _hard_weights}
lerp = Op(
    "lerp",
    _lerp,
    _lerp_error,
    (Input("x", _ends(FIRST)), Input("y", _ends(SECOND)), Input("weight", _WEIGHTS)),
    (Output("out"),),
    geometry=Blending(),
    derivative={"x": "dout * (1 - weight)", "y": "dout * weight", "weight": "dout * (y - x)"},
)
