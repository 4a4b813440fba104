"""Reductions that ask only which elements are not zero."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.catalogue.reduction.recipes import somewhere, whole_by_row
from optest.ops.catalogue.reduction.reducing import OVER_AXES, in_any_block
from optest.ops.core.geometry import Merge, Reducing
from optest.ops.core.recipes import NONFINITE, Recipe, Recipes, Site
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.row_recipes import Pattern, Rows


def _true_values(site: Site) -> Sequence[float]:
    """Some vanish in a cast to a narrower type, some in a product, and some cancel in a sum."""
    if site.dtype.is_float:
        return (1, -1, 0.25, -0.25, site.small, 256, -site.large)
    return [each for each in (1, -1, 2, 64, 256, 1 << 16, 1 << 32) if site.dtype.holds(each)]


def _marks(
    patterns: Sequence[Pattern],
    usual: bool,
    values: Callable[[Site], Sequence[float]] = _true_values,
) -> Recipe:
    """Each pattern marks the elements of a row whose truth is not the usual one."""

    def recipe(draw: Draw, site: Site) -> Array:
        is_float = site.dtype.is_float
        true = draw.pick((values if is_float else _true_values)(site))
        false = draw.pick((0.0, -0.0)) if is_float else 0
        return np.where(whole_by_row(patterns, draw, site) == usual, false, true)

    return recipe


def _in_some_rows(block: Rows) -> Array:
    return np.asarray(somewhere(block) & (block.draw.per_group(block.row) < 0.5))


def _last(block: Rows) -> Array:
    return np.asarray(block.column == block.length - 1)


def _none(block: Rows) -> Array:
    return np.asarray(block.column < 0)


def _half(block: Rows) -> Array:
    return np.asarray(block.noise > 0)


def _data(usual: bool, random: Pattern = _in_some_rows) -> Recipes:
    turns: tuple[Pattern, ...] = (
        *(lambda block: block.column == 0, _none, lambda block: block.column >= 0, _last),
        *(lambda block: _last(block) | (block.column == 0), somewhere, _half),
    )
    return {
        "random": _marks((random,), usual),
        "edge": _marks(turns, usual),
        "nonfinite": _marks(turns, usual, lambda site: NONFINITE),
        "tail": _marks((_last,), usual),
        "alike": _marks((_none,), usual),
    }


def _truth(
    name: str, reference: Callable[..., Any], merge: Merge, data: Recipes, to: str, *aliases: str
) -> Op:
    return Op(
        name,
        in_any_block(reference),
        None,
        (Input("x", data),),
        (Output("y", to),),
        OVER_AXES,
        Reducing(merge=merge),
        ANY_KIND,
        aliases=aliases,
        usual_dtypes=("bool", "int32", "float16", "float32"),
    )


all_ = _truth("all", np.all, np.logical_and, _data(True), "bool", "reduce_all")
any_ = _truth("any", np.any, np.logical_or, _data(False), "bool", "reduce_any")
count_nonzero = _truth("count_nonzero", np.count_nonzero, np.add, _data(True, _half), "int64")
