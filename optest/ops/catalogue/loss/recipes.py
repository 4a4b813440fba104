"""Data for the losses: class indices, labels, weights and probabilities."""

from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw, portable_log
from optest.ops.catalogue.loss.shapes import class_axis
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.core import row_recipes as rows
from optest.ops.core.recipes import Recipe, Recipes, Site, ordinary, pointwise, sprinkled


def _classes(site: Site) -> int:
    return site.shapes["x"][class_axis(site.shapes["x"])]


def _targets(
    *,
    ignored: float,
    hard: bool = False,
    lowest: float = 0,
    count: Callable[[Site], int] = _classes,
) -> Recipe:
    """Class indices from `lowest` (a share of the classes) up. The last sample always counts."""

    def recipe(draw: Draw, site: Site) -> Array:
        classes, ignore_index = count(site), site.attrs["ignore_index"]
        chosen = draw.integers(int(lowest * classes), classes)
        if hard:
            turn = (draw.position + draw.position // 3) % 4
            chosen = np.where(turn == 0, classes - 1, np.where(turn == 2, 0, chosen))
        chosen = np.where(chosen == ignore_index, (chosen + 1) % classes, chosen)
        left_out = (draw.uniform() < ignored) | (draw.position == 4) & (ignored > 0)
        return np.where(left_out & (draw.position < site.size - 1), ignore_index, chosen)

    return recipe


def targets_among(count: Callable[[Site], int]) -> dict[str, Recipe]:
    return {
        "random": _targets(ignored=0, count=count),
        "edge": _targets(ignored=0.1, hard=True, count=count),
    }


TARGETS: Recipes = {
    **targets_among(_classes),
    "masked": _targets(ignored=0, lowest=0.5),
    # A likely class, whose small loss hides little in its rounding.
    "absorbed": lambda draw, site: np.full(draw.count, min(1, _classes(site) - 1)),
    "ignored": _targets(ignored=0.4),
}


def _along_classes(site: Site) -> int:
    return class_axis(site.shape)


def _as_one_row(site: Site) -> None:
    return None


PLAIN: Recipes = {"random": ordinary}
LOGITS: Recipes = {
    **samples.logits(_along_classes),
    # Only one sample reaches the dtype's limit, or the sum of the losses would overflow.
    "extreme": rows.by_row(rows.EXTREME_ROWS, _as_one_row),
}
WEIGHTS: Recipes = {
    "random": lambda draw, site: 0.25 + 2 * draw.uniform(),
    "edge": lambda draw, site: (0.5 + draw.uniform()) * draw.pick((1 / 64, 1.0, 1.0, 8.0)),
}


def _log_shares(draw: Draw, site: Site) -> Array:
    return portable_log(1 - draw.uniform()) - 0.25


LOG_PROBABILITIES: Recipes = {
    "random": _log_shares,
    "edge": lambda draw, site: _log_shares(draw, site) * draw.pick((1.0, 1.0, 1e-3, 30.0, 0.0)),
    "nonfinite": lambda draw, site: sprinkled(
        draw, _log_shares(draw, site), draw.pick((np.nan, -np.inf)), 0.2
    ),
    "absorbed": rows.by_row((lambda block: -samples.absorbed_terms(block),), _as_one_row),
}


def _spread_labels(block: rows.Rows) -> Array:
    """A ramp that starts at a random class, so that each row sums to 1."""
    start = np.floor(block.draw.per_group(block.row) * block.length)
    return np.asarray((2 * ((block.column + start) % block.length) + 1) / block.length**2)


def _last_class(block: rows.Rows) -> Array:
    return np.asarray((block.column == block.length - 1) * 1.0)


def _few_labels(block: rows.Rows) -> Array:
    return np.asarray(_last_class(block) / 4 + samples.somewhere(block) * 0.75)


LABELS: Recipes = {
    "random": rows.by_row((_spread_labels,), _along_classes),
    "edge": rows.by_row((_few_labels, _spread_labels, _last_class), _along_classes),
    "masked": rows.by_row((_last_class,), _along_classes),
    "absorbed": rows.by_row(
        (lambda block: (block.column == min(1, block.length - 1)) * 1.0,), _along_classes
    ),
}

_AS_ONE_ROW = samples.squared(_as_one_row)
PREDICTIONS: Recipes = {
    **_AS_ONE_ROW,
    "edge": rows.by_row((rows.spike(-1, 300),), _as_one_row),
    "nonfinite": pointwise()["nonfinite"],
    "extreme": rows.by_row(
        (lambda block: block.at(-1, 1.5 * np.sqrt(block.site.dtype.highest)),), _as_one_row
    ),
}
OBSERVATIONS: Recipes = {
    "random": ordinary,
    "nonfinite": pointwise(second=True)["nonfinite"],
    "offset": _AS_ONE_ROW["offset"],
    "tiny": _AS_ONE_ROW["tiny"],
    "absorbed": lambda draw, site: np.zeros(draw.count),
}


def _lost_terms(scale: float) -> Recipe:
    return rows.by_row((lambda block: scale * samples.absorbed_terms(block),), _as_one_row)


def _zeros(draw: Draw, site: Site) -> Array:
    return np.zeros(draw.count)


def _quarters(draw: Draw, site: Site) -> Array:
    """Differences of these fall on 0 and on the usual thresholds."""
    return np.asarray(draw.integers(-6, 7) / 4)


DISTANT: Recipes = {**PREDICTIONS, "absorbed": _lost_terms(64), "ties": _quarters}
NEARBY: Recipes = {**OBSERVATIONS, "ties": _quarters}


def _shares(draw: Draw, site: Site) -> Array:
    return np.asarray(0.02 + 0.96 * draw.uniform())


def _hard_shares(draw: Draw, site: Site) -> Array:
    ends = (0.0, 1.0, 1e-4, 1 - site.dtype.unit_roundoff, 0.5)
    return sprinkled(draw, _shares(draw, site), draw.pick(ends), 0.5)


def _with_nan(recipe: Recipe) -> Recipe:
    return lambda draw, site: np.where(draw.position % 9 == 4, np.nan, recipe(draw, site))


PROBABILITIES: Recipes = {"random": _shares, "edge": _hard_shares, "absorbed": _lost_terms(0.75)}
BINARY_LABELS: Recipes = {
    "random": _shares,
    "edge": lambda draw, site: sprinkled(draw, _shares(draw, site), draw.pick((0.0, 1.0)), 0.8),
    "absorbed": _zeros,
}
BINARY_LOGITS: Recipes = {
    "random": lambda draw, site: ordinary(draw, site, 3),
    "edge": lambda draw, site: ordinary(draw, site) * draw.pick((1.0, 0.0, 12.0, 100.0)),
    "nonfinite": _with_nan(ordinary),
    "absorbed": lambda draw, site: portable_log(_lost_terms(1)(draw, site)),
}


def _or_its_logarithm(recipe: Recipe) -> Recipe:
    def target(draw: Draw, site: Site) -> Array:
        shares = recipe(draw, site)
        if not site.attrs["log_target"]:
            return shares
        return np.where(shares == 0, -200, portable_log(shares))

    return target


DISTRIBUTION: Recipes = {
    "random": _or_its_logarithm(_shares),
    "edge": _or_its_logarithm(_hard_shares),
    "absorbed": _or_its_logarithm(lambda draw, site: np.ones(draw.count)),
}
