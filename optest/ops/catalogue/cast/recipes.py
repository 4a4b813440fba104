"""Data for conversions, which depends on the dtype converted to as much as on the input's own."""

import math

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded, spacing
from optest.data.streams import Draw
from optest.ops.core.recipes import (
    Recipe,
    Recipes,
    Site,
    any_magnitude,
    ordinary,
    pointwise,
    sprinkled,
)


def _target(site: Site) -> DType:
    """Anything converts to bool, so there the input's own dtype sets the range."""
    return site.dtype if site.attrs["to"] == "bool" else DTYPES[site.attrs["to"]]


def _shared_range(site: Site) -> tuple[float, float]:
    """The lowest and highest values of the input's dtype that are in the target's range."""
    source, target = site.dtype, _target(site)
    low, high = max(source.lowest, target.lowest), min(source.highest, target.highest)
    if not source.is_float:
        return math.ceil(low), int(high)
    dropped = max(math.frexp(high)[1] - source.fraction_bits - 1, 0) + (float(high) > high)
    top = high if target.is_float and high == source.highest else int(high) >> dropped << dropped
    return float(max(low, -top) if target.is_float else low), float(top)


def _in_range(recipe: Recipe) -> Recipe:
    def clipped(draw: Draw, site: Site) -> Array:
        values, (low, high) = recipe(draw, site), _shared_range(site)
        if site.dtype.kind == "bool":
            return values
        values = np.abs(values) if low >= 0 else values
        return np.asarray(np.clip(values.astype(site.dtype.wide), low, high))

    return clipped


def nudged(draw: Draw, values: Array, dtype: DType) -> Array:
    """As they are, or one place up or down."""
    return np.asarray(values + spacing(np.abs(values), dtype) * draw.pick((0, 0, -1, 1)))


def _hard_floats(draw: Draw, site: Site) -> Array:
    """Midway between two values of the target, and just either side of that."""
    source, target, top = site.dtype, _target(site), _shared_range(site)[1]
    if target.is_float:
        # Of the subnormals, only those that no kernel may flush.
        bottom = max(source.smallest_subnormal, target.smallest_subnormal / 4)
        sizes = any_magnitude(draw, max(bottom, target.working.smallest_normal, 1e-300), top)
        sizes = sprinkled(draw, sizes, ordinary(draw, site), 0.3)
        held = rounded(np.clip(sizes, -top, top), target)
        points = held - np.sign(held) * spacing(np.abs(held), target) / 2
        points = 0.75 * rounded(np.abs(sizes), target) if target.is_exponent_only else points
    else:
        sizes = sprinkled(draw, any_magnitude(draw, 1, top), ordinary(draw, site, 2), 0.4)
        points = np.rint(sizes) + draw.pick((0, 0.5, 0.75))
    points = np.where(points == 0, 0, nudged(draw, points, source))
    values = sprinkled(draw, points, sizes, 0.2)
    return sprinkled(draw, values, draw.pick((top, -top, 0.0, -0.0)), 0.05)


def _any_integers(draw: Draw, site: Site) -> Array:
    """Of every length in bits."""
    dtype = site.dtype
    values = draw.integers(int(dtype.lowest), int(dtype.highest) + 1).astype(dtype.wide)
    if dtype.kind == "bool":
        return values
    return np.asarray(values >> draw.integers(0, dtype.width).astype(dtype.wide))


def _hard_integers(draw: Draw, site: Site) -> Array:
    """For a float target, many are midway between two of its values, or one off that."""
    target, values = _target(site), _any_integers(draw, site)
    if site.dtype.kind == "bool":
        return values
    low, high = _shared_range(site)
    values = values >> max(int(site.dtype.highest).bit_length() - int(high).bit_length(), 0)
    if target.is_float:
        step = np.maximum(spacing(np.abs(values * 1.0), target), 1).astype(values.dtype)
        midway = values // step * step + step // 2 + draw.pick((0, 0, 1, -1)).astype(values.dtype)
        values = sprinkled(draw, values, np.where(step > 2, midway, values), 0.6)
    return sprinkled(draw, values, draw.pick(np.array([low, high, 0], values.dtype)), 0.1)


def _edge(draw: Draw, site: Site) -> Array:
    return (_hard_floats if site.dtype.is_float else _hard_integers)(draw, site)


def _random(draw: Draw, site: Site) -> Array:
    return ordinary(draw, site, 1 if _target(site).is_float else 30)


def _overflow(draw: Draw, site: Site) -> Array:
    """Finite, and past the target's range: by a little, and by a lot."""
    if not site.dtype.is_float:
        return _any_integers(draw, site)
    top = min(float(_target(site).highest), site.dtype.highest / 4)
    near = (top + 1) * (1 + draw.pick((0, 2.0**-12, 2.0**-5, 2.0**-4, 0.5))) * draw.pick((-1, 1))
    far = any_magnitude(draw, top, min(top * 1e12, site.dtype.highest))
    return sprinkled(draw, sprinkled(draw, near, far, 0.4), _random(draw, site), 0.3)


def _nonfinite(draw: Draw, site: Site) -> Array:
    plain = _in_range(_random)(draw, site)
    if not site.dtype.is_float:
        return plain
    specials = pointwise()["nonfinite"](draw, site)
    return np.where(np.isfinite(specials), plain, specials)


CAST: Recipes = {
    "random": _in_range(_random),
    "edge": _in_range(_edge),
    "nonfinite": _nonfinite,
    "extreme": pointwise()["extreme"],
    "overflow": _overflow,
}


def _levels(draw: Draw, site: Site, reach: float) -> Array:
    """Quotients that spread over `reach` times the target's range."""
    target = _target(site)
    middle, half = (target.highest + target.lowest) / 2, (target.highest - target.lowest) / 2
    levels = middle - site.attrs["zero_point"] + half * reach * (2 * draw.uniform() - 1)
    return sprinkled(draw, levels, ordinary(draw, site, 4), 0.3)


def _near_steps(draw: Draw, site: Site) -> Array:
    """Ties and their neighbours, both ends of the range, and values far beyond it."""
    ties = (np.floor(_levels(draw, site, 1.05)) + 0.5) * site.attrs["scale"]
    values = nudged(draw, ties, site.dtype)
    beyond = any_magnitude(draw, 1, min(site.dtype.highest, 1e12))
    return sprinkled(draw, sprinkled(draw, values, beyond, 0.15), draw.pick((0.0, -0.0)), 0.03)


QUANTIZE: Recipes = {
    **pointwise(),
    "random": lambda draw, site: _levels(draw, site, 1.1) * site.attrs["scale"],
    "edge": _near_steps,
}


def _every_level(draw: Draw, site: Site) -> Array:
    dtype = site.dtype
    if dtype.is_float:
        return pointwise()["edge"](draw, site)
    ends = np.array([dtype.lowest, dtype.highest], dtype.wide)
    values = draw.integers(int(dtype.lowest), int(dtype.highest) + 1).astype(dtype.wide)
    # Within int32 after the zero point is taken off, as the textbook formula needs.
    return np.asarray(sprinkled(draw, values, draw.pick(ends), 0.2) >> (dtype.itemsize >= 4))


DEQUANTIZE: Recipes = {**pointwise(), "edge": _every_level}
