"""Data for the family: values to quantise, quantised values, and their scales."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw
from optest.ops.catalogue.cast.recipes import nudged
from optest.ops.catalogue.quantised.blocks import counted, extents_of
from optest.ops.core import row_recipes as rows
from optest.ops.core.recipes import Recipes, Site, any_magnitude, ordinary, sprinkled
from optest.ops.core.row_recipes import Pattern, Rows

_LARGEST_FACTOR = 448
"""So that a float8_e5m2 value times its scale fits in float16."""


@dataclass(frozen=True)
class _ByBlock:
    """The blocks take turns through the patterns, each of which sees a block as a row."""

    patterns: Sequence[Pattern]

    def __call__(self, draw: Draw, site: Site) -> Array:
        extents = extents_of(site.shape, site.attrs)
        block, from_end, length = np.zeros(draw.count, np.int64), np.zeros(draw.count, np.int64), 1
        indices = np.unravel_index(draw.position, site.shape) if site.shape else ()
        counts = counted(site.shape, extents)
        for size, extent, count, index in zip(site.shape, extents, counts, indices, strict=True):
            span = min(extent or size, size)
            # An odd stride, so that the last blocks of the rows differ in their patterns.
            block = block * (count | 1) + index // span
            last = np.minimum(index // span * span + span, size) - 1
            from_end, length = from_end * span + last - index, length * span
        # Columns count so that a block which is part full has a last one too.
        seen = Rows(draw, site, block, length - 1 - from_end, length, ordinary(draw, site))
        turn, values = (block + site.turn) % len(self.patterns), seen.noise
        for number, pattern in enumerate(self.patterns):
            values = np.where(turn == number, pattern(seen), values)
        return values


def _ties(block: Rows) -> Array:
    """Midway between two levels, and just either side, where the scale is a power of two."""
    to, draw = DTYPES[block.site.attrs["to"]], block.draw
    top = float(to.highest)
    level = np.abs(sprinkled(draw, draw.uniform() * top, any_magnitude(draw, top / 64, top), 0.5))
    step = spacing(level, to) if to.is_float else 1.0
    values = np.minimum((np.floor(level / step) + 0.5) * step, top) * np.sign(block.noise)
    values = np.where(
        block.column == block.length - 1,
        top,
        nudged(draw, values, block.site.dtype).clip(-top, top),
    )
    return np.asarray(np.ldexp(values, 3 - math.frexp(top)[1]))


def _large(block: Rows) -> Array:
    """As large as the scale's dtype has room for."""
    scale = DTYPES[block.site.attrs.get("scale_dtype", "float32")]
    return block.noise * (
        20 if scale.highest < 1e4 or "global_scale" in block.site.shapes else 2000
    )


def _near_a_power(block: Rows) -> Array:
    """A largest magnitude from 1.5 to 2 times a power of two, where the scale rules part ways."""
    peak = 6 + 2 * block.draw.per_group(block.row)
    return np.where(block.column == block.length - 1, peak, (2.5 * block.noise).clip(-6, 6))


_HARD_BLOCKS: tuple[Pattern, ...] = (
    _ties,
    lambda block: block.noise * 0,
    rows.spike(-1, -100),
    _near_a_power,
    lambda block: -np.abs(block.noise),
    lambda block: block.noise / 256,
    _large,
)
TO_QUANTIZE: Recipes = {
    "random": ordinary,
    "edge": _ByBlock(_HARD_BLOCKS),
    "nonfinite": _ByBlock((rows.NONFINITE_ROWS[0], rows.plain, rows.plain)),
    "extreme": _ByBlock(rows.EXTREME_ROWS),
}


def _ends(dtype: DType) -> tuple[float, float]:
    return max(dtype.lowest, -_LARGEST_FACTOR), min(dtype.highest, _LARGEST_FACTOR)


def _levels(draw: Draw, site: Site) -> Array:
    """Over the whole range, as a quantiser leaves them."""
    low, high = _ends(site.dtype)
    if site.dtype.is_float:
        return np.asarray((draw.normal() * high / 3).clip(low, high))
    return draw.integers(int(low), int(high) + 1)


def _hard_levels(draw: Draw, site: Site, top: float) -> Array:
    values = _levels(draw, site)
    if site.dtype.is_float:
        values = sprinkled(
            draw, values, any_magnitude(draw, site.dtype.smallest_subnormal, top), 0.5
        )
    return sprinkled(draw, values, draw.pick((*_ends(site.dtype), 0)), 0.2)


def _with_nan(draw: Draw, site: Site) -> Array:
    """In the first and the last element only, which leaves most of a product to be checked."""
    values = _levels(draw, site)
    if not (site.dtype.is_float and site.dtype.has_nan):
        return values
    values = np.where((draw.position == 0) & site.dtype.has_infinity, np.inf, values)
    return np.where(draw.position == site.size - 1, np.nan, values)


LEVELS: Recipes = {
    "random": _levels,
    "edge": lambda draw, site: _hard_levels(draw, site, site.dtype.highest),
    "nonfinite": _with_nan,
}
ZERO_POINTS: Recipes = {
    "random": _levels,
    "edge": lambda draw, site: sprinkled(
        draw, _levels(draw, site), draw.pick(_ends(site.dtype)), 0.4
    ),
}


def quantised_factor(depth: int, *, has_nan: bool = False) -> Recipes:
    """For a matrix that is summed along this axis.

    Some lines lie all at one end of the range, where a short or saturating accumulator fails.
    """

    def hard(draw: Draw, site: Site) -> Array:
        line = np.divmod(draw.position, max(site.shape[-1], 1))[0 if depth == -1 else 1]
        (low, high), values = _ends(site.dtype), _hard_levels(draw, site, _ends(site.dtype)[1])
        return np.choose(line % 5, [values, high, low, values, values])

    return {"random": _levels, "edge": hard, **({"nonfinite": _with_nan} if has_nan else {})}


def _scales(draw: Draw, site: Site) -> Array:
    return np.abs(any_magnitude(draw, 2.0**-6, 2.0**-3))


def _hard_scales(draw: Draw, site: Site) -> Array:
    """Far apart, some 0 as for a block of zeros, and some negative as in GGUF's Q4_0."""
    values = any_magnitude(draw, max(site.dtype.smallest_subnormal, 2.0**-16), 2)
    values = sprinkled(draw, np.abs(values), values, 0.3 * (site.dtype.itemsize > 1))
    values = sprinkled(draw, values, np.zeros(1), 0.1 * (not site.dtype.is_exponent_only))
    return np.where(draw.position == 0, _scales(draw, site), values)


SCALES: Recipes = {"random": _scales, "edge": _hard_scales}
GLOBAL_SCALE: Recipes = {"random": lambda draw, site: 0.05 + draw.uniform() / 20}

_TIE = 2.0**-5
"""Half of the smaller of two scales that are powers of two."""


def _over_the_range(draw: Draw, site: Site) -> Array:
    levels: int = site.attrs["quant_max"] - site.attrs["quant_min"]
    return np.asarray(draw.normal() * levels * _TIE)


def _near_ties(draw: Draw, site: Site) -> Array:
    ties = rounded(np.rint(_over_the_range(draw, site) / _TIE) * _TIE, site.dtype)
    far = any_magnitude(draw, 1e-4, min(site.large, 1e4))
    return sprinkled(draw, np.where(ties == 0, 0, nudged(draw, ties, site.dtype)), far, 0.1)


TO_FAKE: Recipes = {
    "random": _over_the_range,
    "edge": _near_ties,
    "nonfinite": lambda draw, site: sprinkled(
        draw, _over_the_range(draw, site), draw.pick((np.inf, -np.inf)), 0.2
    ),
}
FAKE_SCALES: Recipes = {
    "random": _scales,
    "edge": lambda draw, site: np.array([2 * _TIE, 0.1, 4 * _TIE])[draw.position % 3],
}
FAKE_ZERO_POINTS: Recipes = {
    "random": lambda draw, site: draw.integers(site.attrs["quant_min"], site.attrs["quant_max"] + 1)
}
