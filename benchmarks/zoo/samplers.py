"""Checks a kernel's random numbers against the reference's, with textbook statistics."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import Exhibit
from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow, widen
from optest.ops.registry import catalogue

_SIGMAS = 6
_PLAIN_TOLERANCE = 0.05


def _both(kernel: Exhibit, x: Array, attrs: dict[str, Any]) -> tuple[Array, Array]:
    (y,) = kernel(x, **attrs)
    with np.errstate(divide="ignore"):
        right = catalogue()[kernel.op].reference(widen(x), **attrs)
    return widen(y) * 1.0, widen(narrow(right, DTYPES[y.dtype.name])) * 1.0


def _repeats(y: Array, axis: int | None) -> int:
    return int((np.diff(np.sort(y, axis), axis=-1) == 0).sum())


def sample_flaw(kernel: Exhibit, x: Array, attrs: dict[str, Any]) -> str | None:
    """The rows of a multinomial's weights must all be alike."""
    y, right = _both(kernel, x, attrs)
    ours, theirs, noise = np.sort(y, None), np.sort(right, None), _SIGMAS / y.size**0.5
    is_discrete = kernel.op == "multinomial"
    if not np.isfinite(y).all() or (is_discrete and not np.isin(y, right).all()):
        return "an impossible value"
    gaps = ours.searchsorted(theirs, "right") - theirs.searchsorted(theirs, "right")
    tails = [(np.abs(each - right.mean()) > 3 * right.std()).sum() for each in (y, right)]
    if np.abs(gaps).max() > noise * y.size / 1.5 or np.ptp(tails) > _SIGMAS * sum(tails) ** 0.5:
        return "another distribution"
    repeats = [_repeats(each, -1 if is_discrete else None) for each in (y, right)]
    if repeats[0] > 4 * repeats[1] + y.size / 100 * (x.dtype != np.float64) + 50:
        return "values repeat"
    for lag in (1 << power for power in range(y.size.bit_length() - 1)):
        links = [np.corrcoef(each.flat[lag:], each.flat[:-lag])[0, 1] for each in (y, right)]
        if np.ptp(links) > 2 * noise:
            return f"values are linked at a distance of {lag}"
    again = (kernel(x, **attrs | {"seed": attrs["seed"] + step})[0] for step in (0, 1))
    same, other = (np.array_equal(widen(each), y) for each in again)
    return None if same and not other else "the seed does not decide the values"


def has_plain_moments(kernel: Exhibit, x: Array, attrs: dict[str, Any]) -> bool:
    y, right = _both(kernel, x, attrs)
    gaps = y.mean() - right.mean(), y.std() - right.std()
    return bool(np.abs(gaps).max() <= _PLAIN_TOLERANCE * right.std())
