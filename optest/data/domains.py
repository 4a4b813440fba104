"""Keeps drawn numbers inside an input's `range`."""

import math

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw

_AT_THE_ENDS = 1 / 4
"""Of the hard values that lie outside."""


def held_range(low: float, high: float, dtype: DType) -> tuple[float, float]:
    """The dtype's first and last value in the range. Raises ValueError where it has none."""
    if dtype.is_float:
        ends = []
        for end, inward in ((low, 1), (high, -1)):
            near = end if math.isinf(end) else min(max(end, dtype.lowest), dtype.highest)
            held = near if math.isinf(near) else float(rounded(np.array(float(near)), dtype))
            if (held - end) * inward < 0:  # below a power of two, half a step is the next value
                step = float(spacing(np.array(abs(held)), dtype)) * inward
                halfway = float(rounded(np.array(held + step / 2), dtype))
                held = halfway if halfway != held else held + step
            ends.append(held)
        first, last = ends
    else:
        first, last = math.ceil(max(low, dtype.lowest)), math.floor(min(high, dtype.highest))
    if not first <= last or first > dtype.highest or last < dtype.lowest:
        raise ValueError(f"{dtype.name} has no value from {low} to {high}")
    return first, last


def keep_within(
    values: Array, draw: Draw, ends: tuple[float, float], dtype: DType, *, hard: bool
) -> Array:
    """What lies outside is drawn again, inside. So are all ordinary integers, to spread them."""
    low, high = held_range(*ends, dtype)
    inside = (values >= low) & (values <= high)
    if not dtype.is_float:
        inside &= hard
        others = draw.integers(int(low), int(high) + 1)
        values = np.where(inside, values, 0).astype(others.dtype)
    elif math.isinf(low) or math.isinf(high):
        size = np.abs(np.where(np.isnan(values), 0, values))
        others = (
            size
            if math.isinf(low) == math.isinf(high)
            else low + size
            if math.isinf(high)
            else high - size
        )
    else:
        share = draw.uniform()
        others = low * (1 - share) + high * share
    if hard:
        nearest = np.array([end for end in (low, high) if math.isfinite(end)] or [0], others.dtype)
        others = np.where(draw.uniform() < _AT_THE_ENDS, draw.pick(nearest), others)
    return np.where(inside, values, others.clip(low, high))
