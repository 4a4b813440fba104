"""Logits for the ops that choose among them: with ties, offsets and masked entries."""

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core import row_recipes as rows
from optest.ops.core.recipes import Recipes, ordinary


def _near_ties(block: rows.Rows) -> Array:
    """Too close for a narrower type, but not for the rounding of a probability."""
    return 1 + block.draw.integers(0, 64) * max(2 * block.site.dtype.unit_roundoff, 2.0**-13)


def _offset(by: float) -> rows.Pattern:
    """A sigmoid has no use for one: all its scores would be 0, or all 1."""
    return lambda block: (
        block.noise + by / (16 if block.site.attrs.get("scoring") == "sigmoid" else 1)
    )


def _masked(share: float) -> rows.Pattern:
    """One entry always stays."""

    def pattern(block: rows.Rows) -> Array:
        is_masked = (block.draw.uniform() < share) & (block.column != block.length // 2)
        return np.where(is_masked, -np.inf, 2 * block.noise)

    return pattern


_HARD = (
    lambda block: np.rint(2 * block.noise),
    _offset(-120),
    _near_ties,
    _offset(100),
    rows.constant,
    rows.spike(-1, 12),
    lambda block: 12 * np.abs(block.noise),
    rows.ramp,
)
LOGITS: Recipes = {
    "random": lambda draw, site: ordinary(draw, site, 2),
    "edge": rows.by_row(_HARD),
    "nonfinite": rows.by_row((_masked(0.5), _masked(1), _masked(0.9), rows.NONFINITE_ROWS[1])),
}
