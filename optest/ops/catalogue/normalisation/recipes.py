"""Data for the norms, and for the gradients of the norms and of softmax."""

from dataclasses import replace

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw, portable_log
from optest.ops.catalogue.reduction.recipes import (
    absorbed_roots,
    absorbed_terms,
    large_terms,
    lost_term,
    scaled,
    squared,
)
from optest.ops.core import row_recipes as rows
from optest.ops.core.recipes import Recipe, Recipes, Site, ordinary, pointwise
from optest.ops.core.row_recipes import Axes, Pattern, Rows, by_row


def _gains(draw: Draw, site: Site) -> Array:
    """Mostly near 1, so that sums of dy·weight grow; a few are zero or negative."""
    place = draw.position % 16
    return np.asarray((0.5 + draw.uniform()) * np.select([place == 5, place == 3], [0, -1], 1))


def _in_groups(recipe: Recipe) -> Recipe:
    def grouped(draw: Draw, site: Site) -> Array:
        count = site.shape[0] * site.attrs.get("groups", site.shape[1])
        return recipe(draw, replace(site, shape=(count, site.size // count)))

    return grouped


def _last_axes(site: Site) -> tuple[int, ...]:
    return tuple(range(len(site.shape)))[site.attrs.get("axis", -1) :]


def _within_a_channel(site: Site) -> tuple[int, ...]:
    return (0, *range(2, len(site.shape))) if len(site.shape) > 1 else ()


ROWS: Recipes = squared()
LAYERS: Recipes = squared(_last_axes)
BATCHES: Recipes = squared(_within_a_channel)
GROUPS: Recipes = {name: _in_groups(recipe) for name, recipe in ROWS.items()}
WEIGHTS: Recipes = {
    "random": ordinary,
    "edge": _gains,
    "offset": _gains,
    "tail": _gains,
    "absorbed": lambda draw, site: 0.75 + draw.uniform() / 4,
    "extreme": lambda draw, site: 2 * draw.uniform() - 1,
}
# Without a bias, the rounding of the output hides less of the rest.
BIASES: Recipes = {"random": ordinary, "absorbed": lambda draw, site: np.zeros(draw.count)}

# Channels take turns: a variance below eps, a mean far from 0, no variance, a large one.
_HARD_CHANNELS = by_row(
    (scaled(1e-3), rows.offset(100), scaled(1e-2), scaled(200)), _within_a_channel
)
_HARD_VARIANCES = np.array([1e-6, 1, 0, 4e4])
CHANNELS: Recipes = {**pointwise(), "edge": _HARD_CHANNELS}
MEANS: Recipes = {"random": ordinary, "edge": _HARD_CHANNELS}
VARIANCES: Recipes = {
    "random": lambda draw, site: 0.25 + 2 * draw.uniform(),
    "edge": lambda draw, site: _HARD_VARIANCES[draw.position % 4] * (0.5 + draw.uniform()),
    "nonfinite": lambda draw, site: np.where(draw.position % 5 == 2, np.nan, 1 + draw.uniform()),
    "extreme": lambda draw, site: np.where(draw.position % 2, site.dtype.highest / 2, 4),
}


def _small_whole_numbers(*, balanced: bool) -> Pattern:
    """A few thousand of them add up to a float16."""
    whole = rows.whole_numbers(balanced=balanced)
    return lambda block: np.fmod(whole(block), 16)


_TAIL, _OFFSET = rows.spike(-1, 30), rows.offset(4)


def _upstream(axes: Axes) -> Recipes:
    hard = (_TAIL, _OFFSET, rows.plain, scaled(1e-3), rows.ramp, rows.offset(-4), scaled(0))
    # No infinity: in a sum along the row, equally good formulas turn it into NaN or not.
    spoilt = (rows.plain, rows.plain, rows.spike(-1, np.nan), *[rows.plain] * 4)
    return {
        "random": ordinary,
        "edge": by_row(hard, axes),
        "nonfinite": by_row(spoilt, axes),
        "extreme": lambda draw, site: (2 * draw.uniform() - 1) / 8,
        "tail": by_row((_TAIL,), axes),
        "offset": by_row((_OFFSET,), axes),
    }


def _norm_gradient(axes: Axes, summed: Axes) -> dict[str, Recipes]:
    """Rows lie along `axes`, and the sums in dweight and dbias along `summed`."""
    # dweight adds up the errors of all rows, so one ill-conditioned row would blunt its test.
    hard = (_TAIL, rows.plain, scaled(200), scaled(1e-3), rows.ramp, rows.offset(-3), scaled(0))
    return {
        "x": {
            **squared(axes),
            "edge": by_row(hard, axes),
            "absorbed": by_row((absorbed_roots,), axes),
            "whole": by_row((lambda block: rows.ramp(block) + block.noise / 4,), axes),
        },
        "dy": {
            **_upstream(axes),
            # For the sums of dy·weight, and of dy·weight·x.
            "absorbed": by_row((lambda block: 64 * absorbed_terms(block), absorbed_roots), axes),
            "whole": by_row([_small_whole_numbers(balanced=b) for b in (True, False)], summed),
        },
    }


LAYER_GRADIENT = _norm_gradient(_last_axes, lambda site: tuple(range(_last_axes(site)[0])))
BATCH_GRADIENT = _norm_gradient(_within_a_channel, _within_a_channel)
GROUP_GRADIENT: dict[str, Recipes] = {
    operand: {
        name: BATCH_GRADIENT[operand][name] if name == "whole" else _in_groups(recipe)
        for name, recipe in recipes.items()
    }
    for operand, recipes in LAYER_GRADIENT.items()
}


def _probabilities(draw: Draw, site: Site) -> Array:
    """Positive, with rows that sum to about 1."""
    share = draw.uniform()
    return np.asarray(3 * share * share / site.shape[site.attrs["axis"]])


def _absorbed_probabilities(block: Rows) -> Array:
    return np.asarray(
        absorbed_terms(block) / (large_terms(block) + lost_term(block.site) * block.length)
    )


def _logarithms(recipe: Recipe, of_zero: float) -> Recipe:
    def logarithms(draw: Draw, site: Site) -> Array:
        shares = recipe(draw, site)
        return np.where(shares == 0, of_zero, portable_log(shares))

    return logarithms


_PROBABILITIES: Recipes = {
    "random": _probabilities,
    "edge": by_row(
        (
            lambda block: np.where(block.column == block.length - 1, 0.75, 0.25 / block.length),
            lambda block: np.full_like(block.noise, 1 / block.length),
            lambda block: (block.column == 0) * 1.0,
            lambda block: np.abs(block.noise) / block.length,
        )
    ),
    "nonfinite": by_row(
        (
            lambda block: np.where(block.column == block.length - 1, np.nan, 1 / block.length),
            *[lambda block: (block.column % 2) * 2 / block.length] * 2,
        )
    ),
    "absorbed": by_row((_absorbed_probabilities,)),
}
_ALONG_ROWS: Recipes = {
    **_upstream(rows.axis_attr),
    "absorbed": by_row((lambda block: 4 + block.noise / 4,)),
    "whole": by_row((_small_whole_numbers(balanced=True),)),
}
SOFTMAX_GRADIENT = {"y": _PROBABILITIES, "dy": _ALONG_ROWS}
LOG_SOFTMAX_GRADIENT = {
    "y": {
        name: _logarithms(recipe, -np.inf if name == "nonfinite" else -200)
        for name, recipe in _PROBABILITIES.items()
    },
    "dy": _ALONG_ROWS,
}
