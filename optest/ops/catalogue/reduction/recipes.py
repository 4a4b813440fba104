"""Data for ops that take a statistic of each row: its sum, product, peak, spread or softmax."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw, portable_log
from optest.ops.core import row_recipes as rows
from optest.ops.core.geometry import normalise_axes
from optest.ops.core.recipes import Recipe, Recipes, Site, ordinary
from optest.ops.core.row_recipes import Axes, Pattern, Rows, axis_attr, by_row


def _row_data(
    named: Mapping[str, Pattern], others: Sequence[Pattern], axes: Axes = axis_attr
) -> dict[str, Recipe]:
    """`edge` takes turns through all patterns. A name gives one to every row, however few."""
    return {
        "random": ordinary,
        "edge": by_row((*named.values(), *others), axes),
        "nonfinite": by_row(rows.NONFINITE_ROWS, axes),
        "extreme": by_row(rows.EXTREME_ROWS, axes),
        **{name: by_row((pattern,), axes) for name, pattern in named.items()},
    }


def with_integers(floats: Recipe, whole: Recipe) -> Recipe:
    if isinstance(floats, rows.ByRow):
        return replace(floats, integers=whole)
    return lambda draw, site: (floats if site.dtype.is_float else whole)(draw, site)


def _with_integers(recipes: Recipes, integers: Recipe, random: Recipe = ordinary) -> Recipes:
    return {
        name: with_integers(recipe, random if name == "random" else integers)
        for name, recipe in recipes.items()
    }


def whole_by_row(
    patterns: Sequence[Pattern], draw: Draw, site: Site, axes: Axes = axis_attr
) -> Array:
    values = by_row(patterns, axes)(draw, replace(site, dtype=DTYPES["float64"]))
    return np.rint(values).astype(np.int64)


def somewhere(block: Rows) -> Array:
    """Marks one column of each row."""
    return np.asarray(block.column == np.floor(block.draw.per_group(block.row) * block.length))


def lost_term(site: Site) -> float:
    """Added to 1 in a half-precision accumulator, this is lost."""
    return 2.0**-8 if site.dtype.name == "bfloat16" else 2.0**-12


def large_terms(block: Rows) -> Array:
    """How many each row has. Many reach more of a kernel's partial sums, and few lose more."""
    return np.ceil(np.where(block.row % 2, 1, 8) * lost_term(block.site) * block.length)


def absorbed_terms(block: Rows) -> Array:
    """A few ones near the start, then many terms that are each lost on them.

    Nothing need cancel, so this shows a narrow accumulator in a sum of squares or of weights.
    The first element is a small one, since some kernels shift the row by it.
    """
    is_large = (block.column > 0) & (block.column <= large_terms(block))
    return np.where(is_large, 1, lost_term(block.site))


def absorbed_roots(block: Rows) -> Array:
    """Whole numbers whose squares are such terms."""
    return np.asarray(np.sqrt(absorbed_terms(block) / lost_term(block.site)))


def _far_from_zero(block: Rows) -> Array:
    """E[x²] − E[x]² cancels here. A half dtype has so few digits that most values must be equal."""
    dtype = block.site.dtype
    if dtype.itemsize > 2:
        return np.asarray(block.noise + (1e9 if dtype.itemsize == 8 else 1e4))
    steps = np.where(somewhere(block), 1, np.trunc(block.noise / 2))
    # A wider row now and then, which a mean that is rounded to the dtype does not swamp.
    steps = np.where(block.row % 4 == 3, np.rint(8 * block.noise), steps)
    return np.asarray(
        steps + np.floor((1.5 + block.draw.per_group(block.row) / 3) / dtype.unit_roundoff / 2)
    )


def scaled(by: float) -> Pattern:
    return lambda block: block.noise * min(by, block.site.large / 8)


def _summable_integers(axes: Axes, draw: Draw, site: Site) -> Array:
    """As large as they can be while no partial sum overflows: a float would lose their digits."""
    terms = math.prod(site.shape[axis] for axis in normalise_axes(axes(site), site.shape))
    top = max(int(site.dtype.highest) // max(terms, 1), 1)
    return draw.integers(0 if site.dtype.kind == "uint" else -top, top + 1)


def summands(axes: Axes) -> Recipes:
    named = {
        "whole": rows.whole_numbers(balanced=True),
        "tail": rows.spike(-1, 30_000),
        "offset": rows.offset(100),
    }
    others = (rows.many_magnitudes, rows.whole_numbers(balanced=False), rows.constant, scaled(1e-6))
    return _with_integers(_row_data(named, others, axes), partial(_summable_integers, axes))


SUMMANDS = summands(axis_attr)


def squared(axes: Axes = axis_attr) -> dict[str, Recipe]:
    """For a variance or a norm. Where it is tiny, eps decides the result."""
    return _row_data(
        {
            "tail": rows.spike(-1, 1000),
            "absorbed": lambda block: absorbed_roots(block) * block.draw.pick((-1.0, 1.0)),
            "offset": _far_from_zero,
            "tiny": scaled(1e-3),
        },
        (scaled(200), rows.ramp, rows.offset(-30), rows.constant, scaled(0), scaled(1e9)),
        axes,
    )


def logits(axes: Axes = axis_attr) -> dict[str, Recipe]:
    masked, *others = rows.NONFINITE_ROWS[1:] + rows.NONFINITE_ROWS[:1]
    named = {
        "low": rows.offset(-1000),
        "tail": rows.spike(-1, 800),
        "offset": rows.offset(1000),
        "absorbed": lambda block: 1.01 * portable_log(absorbed_terms(block)) - 3,
    }
    further = (rows.spike(-1, 12), rows.constant, scaled(30), rows.ramp, rows.spike(0, 800))
    return _row_data(named, further, axes) | {
        "random": ordinary,
        "nonfinite": by_row((masked, *others), axes),
        "masked": by_row((masked,), axes),
        # Below the -10,000 at which some kernels start their running maximum.
        "far_below": by_row((lambda block: 8 * block.noise - 12_000,), axes),
    }


def _near_one(block: Rows) -> Array:
    """Factors whose product stays near 1, however many there are."""
    size = 1 + np.abs(block.noise) / math.sqrt(block.length)
    return np.asarray(np.where(block.noise < 0, 1 / size, size) * block.draw.pick((-1.0, 1.0)))


def _factor_at(column: int, value: Callable[[Site], float]) -> Pattern:
    return lambda block: replace(block, noise=_near_one(block)).at(column, value(block.site))


def _up_then_down(block: Rows) -> Array:
    """Partial products leave float16's range, and the whole product is back inside."""
    ends = min(4, block.length // 2)
    powers = np.where(block.column < ends, 64, 1.0)
    return np.asarray(
        _near_one(block) * powers / np.where(block.column >= block.length - ends, 64, 1)
    )


def _integer_factors(draw: Draw, site: Site, *, large: bool = False) -> Array:
    """Ones with a few other factors, so that the product neither vanishes nor overflows."""

    def few(block: Rows) -> Array:
        last = np.where(block.column == block.length - 1, 3, 1)
        return np.where(block.column == 0, 7, last * np.where(somewhere(block), 2, 1))

    factors = whole_by_row((few,), draw, site).astype(site.dtype.wide)
    if large:
        factors = np.where(factors == 7, int(site.dtype.highest) // 7, factors)
    return factors if site.dtype.kind == "uint" else factors * draw.pick((-1, 1))


FACTORS = _with_integers(
    {
        "random": by_row((_near_one,)),
        "edge": by_row(
            (
                _up_then_down,
                _factor_at(-1, lambda site: -30),
                _factor_at(-1, lambda site: 0),
                lambda block: np.full_like(block.noise, -1),
                _factor_at(0, lambda site: 1e-3),
                _near_one,
            )
        ),
        "nonfinite": by_row(
            (
                _factor_at(-1, lambda site: np.nan),
                _factor_at(0, lambda site: np.inf),
                lambda block: np.where(
                    block.column == 0, 0, _factor_at(-1, lambda site: np.inf)(block)
                ),
                _near_one,
                lambda block: np.where(
                    block.column == 0, 0, _factor_at(-1, lambda site: np.nan)(block)
                ),
                _factor_at(-1, lambda site: -np.inf),
            )
        ),
        "extreme": by_row(
            (
                _factor_at(0, lambda site: site.dtype.highest / 1024),
                _factor_at(0, lambda site: site.dtype.smallest_normal * 1024),
            )
        ),
    },
    lambda draw, site: _integer_factors(draw, site, large=True),
    _integer_factors,
)


def _tied_peaks(block: Rows) -> Array:
    return np.where(somewhere(block) | somewhere(block) | somewhere(block), 8, block.noise)


def _one_step_apart(block: Rows) -> Array:
    """Values that a narrower dtype cannot tell apart."""
    return np.asarray(1 + somewhere(block) * (2 * block.site.dtype.unit_roundoff))


def _ranked_integers(axes: Axes, draw: Draw, site: Site) -> Array:
    """Rows of close values at each end of the dtype's range, and in the middle."""
    low, high = int(site.dtype.lowest), int(site.dtype.highest)
    levels = np.array([low, high - 16, (low + high) // 2 - 8], site.dtype.wide)
    level = levels[whole_by_row((lambda block: block.row % 3,), draw, site, axes)]
    patterns = (_tied_peaks, rows.spike(-1, -8), rows.spike(-1, 8), rows.offset(-99), rows.plain)
    steps = whole_by_row(patterns, draw, site, axes).clip(-8, 8) + 8
    return np.asarray(level + steps.astype(level.dtype))


def ranked(sign: int, axes: Axes = axis_attr) -> Recipes:
    """For a maximum, or with a sign of −1 for a minimum."""

    def mirrored(recipe: Recipe) -> Recipe:
        return lambda draw, site: sign * recipe(draw, site)

    named = {"offset": rows.offset(-30), "tail": rows.spike(-1, 8), "ties": _tied_peaks}
    others: tuple[Pattern, ...] = (
        _one_step_apart,
        lambda block: (block.draw.uniform() / 4 - 0.875) * block.site.dtype.highest,
        rows.spike(0, 8),
        lambda block: np.where(somewhere(block), 0, np.copysign(0, block.noise)),
        lambda block: np.rint(block.noise).clip(-1, 1),
    )
    nonfinite: tuple[Pattern, ...] = (
        *rows.NONFINITE_ROWS,
        lambda block: np.where(somewhere(block) | somewhere(block), np.nan, block.at(0, np.inf)),
    )
    recipes = _row_data(named, others, axes) | {"nonfinite": by_row(nonfinite, axes)}
    integers = partial(_ranked_integers, axes)
    return _with_integers({name: mirrored(r) for name, r in recipes.items()}, integers)


def close_values(block: Rows) -> Array:
    """Neighbours in the dtype, which a narrower one cannot rank."""
    return np.asarray(1 + block.draw.integers(0, 64) * (2 * block.site.dtype.unit_roundoff))


RISING = by_row((lambda block: 4 * rows.ramp(block) + block.noise / 4,))
"""A running peak keeps moving, as it seldom does in noise."""
