"""Data for elementwise ops whose hard points go beyond kinks."""

import math
from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.core.recipes import (
    Recipe,
    Recipes,
    Site,
    any_magnitude,
    ordinary,
    pointwise,
    sprinkled,
    unlisted,
)


def enriched(recipes: Recipes, **extras: Recipe) -> Recipes:
    """The named recipes, with a third of their unlisted values from another recipe."""

    def mixed(base: Recipe, extra: Recipe) -> Recipe:
        def recipe(draw: Draw, site: Site) -> Array:
            values = base(draw, site)
            others = extra(draw, site).astype(values.dtype)
            return np.where(unlisted(draw, site), sprinkled(draw, values, others, 1 / 3), values)

        return recipe

    return {**recipes, **{name: mixed(recipes[name], extra) for name, extra in extras.items()}}


def one_of(*values: float) -> Recipe:
    return lambda draw, site: draw.pick(values)


def whole(top: int, *, signed: bool = True, zero: bool = True) -> Recipe:
    """Whole numbers up to `top`, or up to the dtype's limit if that is lower."""

    def recipe(draw: Draw, site: Site) -> Array:
        sizes = draw.integers(int(not zero), int(min(top, site.dtype.highest)) + 1)
        negative = (draw.uniform() < 0.5) & signed & (site.dtype.lowest < 0)
        return np.where(negative, -sizes, sizes).astype(site.dtype.wide)

    return recipe


def nonzero(values: Array) -> Array:
    return np.where(values == 0, np.ones_like(values), values)


def positive(values: Array) -> Array:
    return nonzero(np.abs(values))


def adjacent(draw: Draw, site: Site) -> Array:
    """Values that are equal or neighbours: a narrower type or a tolerance cannot tell which."""
    dtype, steps = site.dtype, draw.integers(0, 3 if site.dtype.itemsize > 1 else 2)
    if dtype.is_float:
        sizes = 1 + steps * 2.0**-dtype.fraction_bits
        return np.asarray(sizes * draw.pick((1.0, 1.0, -1.0, -1.0, 2.0**-12)))
    ends = np.array([dtype.lowest, int(dtype.highest) - 2 + (dtype.itemsize == 1)], dtype.wide)
    return np.asarray(draw.pick(ends) + steps.astype(dtype.wide))


def near_minus_one(draw: Draw, site: Site) -> Array:
    return np.asarray(np.abs(any_magnitude(draw, 2 * site.dtype.unit_roundoff, 0.5)) - 1)


def near_whole(draw: Draw, site: Site) -> Array:
    """Halves, up to where the dtype holds odd numbers only just, and values too large for int64."""
    dtype = site.dtype
    halves = np.rint(2 * any_magnitude(draw, 1, 2.0 ** (dtype.fraction_bits + 2))) / 2
    return sprinkled(draw, halves, any_magnitude(draw, 1, min(dtype.highest, 2.0**70)), 0.3)


def factors(*, second: bool = False) -> Recipes:
    """Like `pointwise`, but `edge` integers have products that use every bit and yet fit."""
    recipes = pointwise(second=second)

    def edge(draw: Draw, site: Site) -> Array:
        if site.dtype.is_float:
            return recipes["edge"](draw, site)
        widest = whole(math.isqrt(int(site.dtype.highest)))(draw, site)
        return sprinkled(draw, widest, whole(2)(draw, site), 0.3)

    return {**recipes, "edge": edge}


def around_attrs(names: Sequence[str], *, mirrored: bool = False) -> Recipes:
    """With kinks at the values of these attrs, and if `mirrored` at their negatives too."""

    def named(data: str) -> Recipe:
        def recipe(draw: Draw, site: Site) -> Array:
            kinks = [site.attrs[name] for name in names if site.attrs[name] is not None]
            kinks += [-kink for kink in kinks if mirrored]
            return pointwise(kinks=kinks, sigma=2)[data](draw, site)

        return recipe

    return {data: named(data) for data in pointwise()}


def bases(draw: Draw, site: Site) -> Array:
    """Of powers, so that with `exponents` the result fits the working type."""
    if not site.dtype.is_float:
        return whole(2 ** (site.dtype.itemsize - 1) + site.dtype.itemsize // 4)(draw, site)
    return sprinkled(
        draw, positive(ordinary(draw, site)), np.abs(any_magnitude(draw, 1e-3, 1e3)), 0.4
    )


def exponents(draw: Draw, site: Site) -> Array:
    if not site.dtype.is_float:
        return whole(7, signed=False)(draw, site)
    shortcuts = draw.pick((0, 1, 2, 3, 0.5, -0.5, -1, -2))
    return sprinkled(draw, 20 * draw.uniform() - 10, shortcuts, 0.5)
