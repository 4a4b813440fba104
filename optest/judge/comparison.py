"""Which elements of an output are wrong, under each kind of tolerance."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optest.data.dtypes import Array, DType, dtype_of
from optest.data.rounding import as_float32, rounded, spacing, widen
from optest.data.threads import in_order
from optest.frozen import frozen
from optest.model.tolerances import Tolerance
from optest.ops.reference.estimates import Estimate, distance

_PUBLIC_BLOCK = 1 << 17


@frozen
class Comparison:
    """Flat arrays of one length."""

    actual: Array
    expected: Array
    """Rounded to the output's dtype."""
    error: Array
    """Zero for a right NaN or infinity, and infinite for a wrong one."""
    allowed: Array
    wrong: Array
    places: Array | None = None
    """Where these elements lie among all that were compared, if exactly right ones are left out."""


_NONE = np.empty(0)
_NOTHING = Comparison(_NONE, _NONE, _NONE, _NONE, _NONE.astype(bool), _NONE.astype(np.intp))


def compare_tensor(
    actual: ArrayLike,
    expected: ArrayLike,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether dtype and shape match, and `|actual − expected| ≤ atol + rtol·|expected|` throughout.

    Infinities must match in sign. Nothing is broadcast, and no mismatch is forgiven.
    """
    if not (rtol >= 0 and atol >= 0):
        raise ValueError("rtol and atol must not be negative or NaN")
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if (dtype := dtype_of(actual)) is None:  # complex, long double, the other byte order
        return bool(np.allclose(actual, expected, rtol, atol, equal_nan))
    tolerance = Tolerance("close", rtol, atol, equal_nan=equal_nan)
    actual, expected = actual.reshape(-1), expected.reshape(-1)

    def block_passes(start: int) -> bool:
        ours, theirs = (array[start : start + _PUBLIC_BLOCK] for array in (actual, expected))
        with np.errstate(all="ignore"):
            if dtype.is_float and dtype.itemsize < 8:
                unsure = _unsure(ours, theirs, dtype, tolerance)
                if unsure is None:
                    return True
                ours, theirs = ours[unsure], theirs[unsure]
            reference = widen(theirs)
            allowed = _close_allowance(reference, tolerance)
            return not _against(widen(ours), reference, allowed, tolerance).wrong.any()

    return all(in_order(block_passes, range(0, actual.size, _PUBLIC_BLOCK)))


def _unsure(actual: Array, expected: Array, dtype: DType, tolerance: Tolerance) -> Array | None:
    """A quick screen in float32: None if all is well, else the elements that it cannot clear."""
    ours, theirs = as_float32(actual, dtype), as_float32(expected, dtype)
    # The margins cover float32's own rounding and underflow, so the screen never passes too much.
    room = np.abs(theirs)
    room *= np.float32(min(tolerance.rtol, 0.5) * (1 - 2.0**-20) * (tolerance.rtol > 1e-30))
    room += np.float32(max(min(tolerance.atol, 1e30) * (1 - 2.0**-20) - 1e-44, 0))
    gap = ours - theirs
    np.abs(gap, out=gap)
    cleared = (
        (gap < room) if tolerance.atol > 1e-30 else (gap < room - np.float32(1e-44)) | (gap == 0)
    )
    return None if cleared.all() else np.flatnonzero(~cleared)


def compare(
    actual: Array, estimate: Estimate, dtype: DType, tolerance: Tolerance, *, whole: bool = True
) -> Comparison:
    """`actual` is in the wide type. Unless `whole`, exactly right elements may be left out."""
    with np.errstate(all="ignore"):
        actual, expected = actual.reshape(-1), rounded(estimate.value.reshape(-1), dtype)
        if whole or 2 * (count := np.count_nonzero(off := actual != expected)) > off.size:
            return _compare(actual, expected, estimate, slice(None), dtype, tolerance)
        if not count:  # and so the error model need not run
            return _NOTHING
        places = np.flatnonzero(off)
        some = _compare(actual[places], expected[places], estimate, places, dtype, tolerance)
        return replace(some, places=places)


def zeros_pass(estimate: Estimate, dtype: DType, tolerance: Tolerance) -> bool:
    exact = estimate.value.reshape(-1)
    if not exact.size:
        return True
    with np.errstate(all="ignore"):
        if _far_from_zero(estimate, int(np.abs(exact).argmax()), dtype, tolerance):
            return False
        expected = rounded(exact, dtype)
        zeros = np.zeros_like(expected)
        return not _compare(zeros, expected, estimate, slice(None), dtype, tolerance).wrong.any()


def _far_from_zero(estimate: Estimate, index: int, dtype: DType, tolerance: Tolerance) -> bool:
    """A quick look at one element, which nearly always settles the question."""
    others = estimate.alternatives() if tolerance.kind == "auto" else []
    size, *other_sizes = (abs(float(each.flat[index])) for each in (estimate.value, *others))
    bound = estimate.bound() if tolerance.kind == "auto" else estimate.slack
    if isinstance(bound, np.ndarray):
        bound = bound.flat[index] if bound.shape == estimate.value.shape else bound.max()
    if tolerance.kind == "close" or tolerance.adds_to_auto:
        bound = bound + tolerance.atol + tolerance.rtol * size
    near = 2 * (bound + dtype.smallest_normal)
    return tolerance.kind != "ulp" and all(each > near for each in (size, *other_sizes))


def _compare(
    actual: Array,
    expected: Array,
    estimate: Estimate,
    chosen: Array | slice,
    dtype: DType,
    tolerance: Tolerance,
) -> Comparison:
    """`actual` and `expected` hold the chosen elements of the flattened estimate."""
    bound = estimate.bound() if tolerance.kind == "auto" else estimate.slack
    if isinstance(bound, np.ndarray):
        full = (
            bound
            if bound.shape == estimate.value.shape
            else np.broadcast_to(bound, estimate.value.shape)
        )
        bound = full.reshape(-1)[chosen]
    others = (
        [other[chosen] for other in estimate.alternatives()] if tolerance.kind == "auto" else []
    )
    if tolerance.adds_to_auto:
        exact = estimate.value.reshape(-1)[chosen]
        bound = bound + _close_allowance(np.where(np.isfinite(exact), exact, 0), tolerance)
    if tolerance.kind == "auto" and dtype.is_float:
        exact = estimate.value.reshape(-1)[chosen]
        return _within_bound(actual, exact, expected, bound, others, dtype)
    for other in others:
        expected = np.where(actual == other, other, expected)
    allowed = np.zeros(actual.shape) + bound
    if tolerance.kind == "close":
        allowed += _close_allowance(expected, tolerance)
    elif tolerance.kind == "ulp":
        allowed += tolerance.ulp * (spacing(np.abs(expected), dtype) if dtype.is_float else 1)
    return _against(actual, expected, allowed, tolerance)


def _close_allowance(expected: Array, tolerance: Tolerance) -> Array:
    allowed: Array = tolerance.atol + tolerance.rtol * np.abs(
        expected.astype(np.float64, copy=False)
    )
    return allowed


def _against(actual: Array, expected: Array, allowed: Array, tolerance: Tolerance) -> Comparison:
    if actual.dtype.kind != "f":
        # The difference of two 64-bit integers always fits in an unsigned one.
        low, high = np.minimum(actual, expected), np.maximum(actual, expected)
        gap = high.astype(np.uint64) - low.astype(np.uint64)
        wrong = (allowed < 2.0**64) & (gap > np.minimum(allowed, 2.0**64 - 2048).astype(np.uint64))
        return Comparison(actual, expected, gap.astype(np.float64), allowed, wrong)
    error = np.abs(actual - expected)
    if np.isfinite(error.max(initial=0)):
        return Comparison(actual, expected, error, allowed, error > allowed)
    finite = np.isfinite(actual) & np.isfinite(expected)
    right = finite & np.isfinite(error) & (error <= allowed) | (actual == expected)
    if tolerance.kind == "close":  # at half the scale, where the difference itself overflows
        half = tolerance.atol / 2 + tolerance.rtol * np.abs(expected / 2)
        right |= finite & np.isinf(error) & (np.abs(actual / 2 - expected / 2) <= half)
    if tolerance.equal_nan:
        right |= np.isnan(actual) & np.isnan(expected)
    return _with_nonfinite(actual, expected, error, allowed, right)


def _with_nonfinite(
    actual: Array, expected: Array, error: Array, allowed: Array, right: Array
) -> Comparison:
    error = np.where(np.isfinite(error), error, np.where(right, 0, np.inf))
    return Comparison(actual, expected, error, np.where(np.isfinite(allowed), allowed, 0), ~right)


def _within_bound(
    actual: Array, exact: Array, expected: Array, bound: Any, others: list[Array], dtype: DType
) -> Comparison:
    """Right is whatever a value within the bound of the exact one rounds to."""
    room = _room(actual, exact, bound, dtype)
    error = np.abs(actual - expected)
    # Reports measure from the rounded value, so the allowance is moved there too.
    allowed = np.maximum(error + room, 0)
    if room.min(initial=0) >= 0 and np.isfinite(allowed.max(initial=0)):
        return Comparison(actual, expected, error, allowed, np.zeros(actual.shape, bool))
    right = _reachable(actual, exact, room, bound, dtype)
    for other in others:
        right |= _reachable(actual, other, _room(actual, other, bound, dtype), bound, dtype)
    usual = bound + spacing(np.abs(expected), dtype) / 2
    # Far from the expected value, error + room has lost its digits.
    allowed = np.where(
        right, np.maximum(allowed, error), np.where(error < 4 * usual, allowed, usual)
    )
    error = np.where(right & ~np.isfinite(allowed), 0, error)
    return _with_nonfinite(actual, expected, error, allowed, right)


def _room(actual: Array, exact: Array, bound: Any, dtype: DType) -> Array:
    size = np.minimum(np.abs(actual), np.abs(exact) + bound)
    room: Array = bound + spacing(size, dtype) / 2 - np.abs(actual - exact)
    return room


def _reachable(actual: Array, exact: Array, room: Array, bound: Any, dtype: DType) -> Array:
    right = np.isfinite(actual) & np.isfinite(exact) & (room >= 0)
    right |= (distance(actual, exact) == 0) | (bound == np.inf)
    overflows = np.abs(exact) + bound >= dtype.overflow
    if dtype.has_infinity:
        right |= overflows & np.isinf(actual) & (np.sign(actual) == np.sign(exact))
    elif dtype.has_nan:
        right |= overflows & np.isnan(actual)
    else:  # it saturates, and has no right value for NaN
        right |= overflows & (actual == np.copysign(dtype.highest, exact)) | np.isnan(exact)
    right |= (actual == 0) & (np.abs(exact) - bound < dtype.working.smallest_normal)
    return np.asarray(right)
