"""What became of the right values: scaled, offset, moved, replaced or rounded."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded, spacing, widen
from optest.judge.coincidence import RARE, Sample
from optest.model.programs import Shape

FEWEST = 8
"""Different values that must agree with an explanation."""
_LEAST_LUCK = 0.1
"""No single element counts as less likely than this to agree by luck."""
_SHIFTS = (1, 2, 3, 4, 8, 16, 32)
_MOST_AXES = 6
_NARROW = ("bfloat16", "float16", "float32")

Rerun = Callable[[DType], tuple[Sample, Array] | None]
"""Some wrong elements, with what the reference gives there from inputs rounded to a dtype."""


def distortion(sample: Sample, output: Array, dtype: DType, rerun: Rerun) -> str | None:
    """None unless exactly one explanation fits."""
    if np.unique(sample.expected).size < FEWEST:
        return None
    if np.unique(sample.actual).size == 1:
        return f"the wrong values are {sample.actual[0]:g}"
    # Where either is NaN or infinite there is no error to explain, so a few may be set aside.
    finite = np.isfinite(sample.actual) & np.isfinite(sample.expected)
    found = list(_moves(sample, output))
    if finite.mean() >= 0.5:
        numbers = sample.where(finite)
        found += filter(None, [_factor(numbers, dtype), _offset(numbers, dtype)])
        found = found or list(_narrowing(numbers, dtype, rerun))[:1]
    return found[0] if len(found) == 1 else None


def _ulp(values: Array, dtype: DType) -> Array:
    return spacing(np.abs(values), dtype if dtype.is_float else DTYPES["float64"])


def _is_convincing(sample: Sample, slack: Array) -> bool:
    """An element that agrees says little unless its error is well past the slack of the fit."""
    firsts = np.unique(sample.expected, return_index=True)[1]
    luck = (2 * slack / np.abs(sample.actual - sample.expected))[firsts]
    telling = luck[luck < 0.75].clip(_LEAST_LUCK)
    return firsts.size >= FEWEST and bool(np.log(telling)[1:].sum() <= RARE)


def _common_value(values: Array, slack: Array) -> str | None:
    """The shortest number that is within its slack of each value."""
    low, high = (values - slack).max(), (values + slack).min()
    if not low <= high or not math.isfinite(high - low):
        return None
    middle = np.median(values).clip(low, high)
    texts = (f"{middle:.{digits}g}" for digits in range(2, 18))
    return next(f"{float(text):.15g}" for text in texts if low <= float(text) <= high)


def _factor(sample: Sample, dtype: DType) -> str | None:
    zero = sample.expected == 0
    if zero.all() or zero.mean() > 0.1:
        return None
    sample = sample.where(~zero)
    ratios = sample.actual / sample.expected
    scale = max(1.0, abs(float(np.median(ratios))))
    slack = scale * sample.allowed + _ulp(sample.actual, dtype)
    factor = _common_value(ratios, slack / np.abs(sample.expected))
    if factor in (None, "0") or not _is_convincing(sample, slack):
        return None
    return f"the wrong values are {factor} times the right ones"


def _offset(sample: Sample, dtype: DType) -> str | None:
    slack = sample.allowed + _ulp(sample.actual, dtype)
    offset = _common_value(sample.actual - sample.expected, slack)
    # Beside a huge wrong value, the right ones are lost in its last place.
    varied = np.ptp(sample.expected) > 8 * np.median(slack)
    if offset is None or not varied or not _is_convincing(sample, slack):
        return None
    size, sign = offset.removeprefix("-"), "minus" if offset.startswith("-") else "plus"
    return f"the wrong values are the right ones {sign} {size}"


def _agree(values: Array, sample: Sample) -> Array:
    near = (np.abs(values - sample.expected) <= sample.allowed) | (values == sample.expected)
    return np.asarray(near | np.isnan(values) & np.isnan(sample.expected))


def _moves(sample: Sample, output: Array) -> Iterator[str]:
    if not 0 < output.ndim <= _MOST_AXES:
        return
    seen: list[Array] = []
    for text, places in _destinations(sample.places, output.shape):
        inside = places >= 0
        moved = sample.where(inside)
        if inside.mean() < 0.5 or np.unique(moved.expected).size < FEWEST:
            continue
        values = widen(output.flat[places[inside]]).astype(np.float64)
        if not _agree(values, moved).all() or any((places == other).all() for other in seen):
            continue
        luck = max(_LEAST_LUCK, _agree(np.roll(values, values.size // 2), moved).mean())
        if values.size * math.log(luck) <= RARE:
            seen.append(places)
            yield text


def _destinations(places: Array, shape: Shape) -> Iterator[tuple[str, Array]]:
    """Where each of several mistakes would put the value that belongs at a place; -1 is outside."""
    index, rank = np.unravel_index(places, shape), len(shape)
    swaps = {
        f"axes {a} and {b}": [{a: b, b: a}.get(axis, axis) for axis in range(rank)]
        for a, b in itertools.combinations(range(rank), 2)
    }
    for axes, order in (swaps | {"all axes": list(range(rank))[::-1]}).items():
        text, turned = f"the values are right, but with {axes} transposed", np.take(shape, order)
        yield text, np.ravel_multi_index([index[axis] for axis in order], tuple(turned))
        read = np.unravel_index(places, tuple(turned))
        yield text, np.ravel_multi_index([read[axis] for axis in order], shape)
    for axis, size in enumerate(shape):
        stride = math.prod(shape[axis + 1 :])
        mirrored = places + (size - 1 - 2 * index[axis]) * stride
        yield f"the values are right, but reversed along axis {axis}", mirrored
        for shift in (sign * step for step in _SHIFTS for sign in (1, -1) if 2 * step < size):
            inside = (index[axis] + shift >= 0) & (index[axis] + shift < size)
            text = f"the values are right, but shifted by {shift:+} along axis {axis}"
            yield text, np.where(inside, places + shift * stride, -1)


def _narrowing(sample: Sample, dtype: DType, rerun: Rerun) -> Iterator[str]:
    """Small errors alone prove nothing, since a wrong formula can give them too."""
    relative = np.median(np.abs(sample.actual / sample.expected - 1))
    for narrow in (DTYPES[name] for name in _NARROW):
        if narrow.fraction_bits >= dtype.fraction_bits:
            continue
        if not 1 / 64 < relative / narrow.unit_roundoff < 64:
            continue
        if _is_on_grid(sample, narrow):
            yield f"the wrong values all fit in {narrow.name}, as if computed or stored in it"
        elif found := rerun(narrow):
            some, values = found
            slack = some.allowed + _ulp(values, dtype)
            if (np.abs(some.actual - values) <= slack).all() and _is_convincing(some, slack):
                yield f"the wrong values are what the inputs give once rounded to {narrow.name}"


def _is_on_grid(sample: Sample, narrow: DType) -> bool:
    values = np.unique(sample.actual)
    finer = rounded(sample.expected, narrow) != sample.expected
    if values.size < FEWEST or finer.mean() < 0.5 or (rounded(values, narrow) != values).any():
        return False
    # Whole numbers and other coarse values fit too, but leave the last bit unused.
    return bool((values / _ulp(values, narrow) % 2 == 1).mean() >= 0.25)
