"""Which elements of an output are wrong, under each kind of tolerance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optest.data.dtypes import Array, DType, dtype_of
from optest.data.rounding import rounded, spacing, widen
from optest.model.tolerances import Tolerance
from optest.ops.blocks import BLOCK_ELEMENTS
from optest.ops.evaluation import Estimate, distance


@dataclass(frozen=True, slots=True)
class Comparison:
    """Flat arrays of one length."""

    actual: Array
    expected: Array
    """Rounded to the output's dtype."""
    error: Array
    """Zero for a right NaN or infinity, and infinite for a wrong one."""
    allowed: Array
    wrong: Array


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
    if dtype_of(actual) is None:  # complex, long double, the other byte order
        return bool(np.allclose(actual, expected, rtol, atol, equal_nan))
    tolerance = Tolerance("close", rtol, atol, equal_nan=equal_nan)
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    with np.errstate(all="ignore"):
        for start in range(0, actual.size, BLOCK_ELEMENTS):
            block = slice(start, start + BLOCK_ELEMENTS)
            reference = widen(expected[block])
            allowed = _close_allowance(reference, tolerance)
            if _against(widen(actual[block]), reference, allowed, tolerance).wrong.any():
                return False
    return True


def compare(actual: Array, estimate: Estimate, dtype: DType, tolerance: Tolerance) -> Comparison:
    """`actual` is in the wide type."""
    with np.errstate(all="ignore"):
        actual, exact = actual.reshape(-1), estimate.value.reshape(-1)
        expected = rounded(exact, dtype)
        bound = _flat(estimate.bound() if tolerance.kind == "auto" else estimate.slack, estimate)
        if tolerance.kind == "auto" and dtype.is_float:
            return _within_bound(actual, exact, expected, bound, estimate.alternatives(), dtype)
        allowed = np.zeros(exact.shape) + bound
        if tolerance.kind == "auto":
            for other in estimate.alternatives():
                expected = np.where(actual == other, other, expected)
        if tolerance.kind == "close":
            allowed += _close_allowance(expected, tolerance)
        elif tolerance.kind == "ulp":
            allowed += tolerance.ulp * (spacing(np.abs(expected), dtype) if dtype.is_float else 1)
        return _against(actual, expected, allowed, tolerance)


def _flat(bound: Any, estimate: Estimate) -> Any:
    return np.broadcast_to(bound, estimate.value.shape).reshape(-1) if np.ndim(bound) else bound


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
    right = _reachable(actual, exact, bound, dtype)
    for other in others:
        right |= _reachable(actual, other, bound, dtype)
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


def _reachable(actual: Array, exact: Array, bound: Any, dtype: DType) -> Array:
    right = np.isfinite(actual) & np.isfinite(exact) & (_room(actual, exact, bound, dtype) >= 0)
    right |= (distance(actual, exact) == 0) | (bound == np.inf)
    overflows = np.abs(exact) + bound >= dtype.overflow
    if dtype.has_infinity:
        right |= overflows & np.isinf(actual) & (np.sign(actual) == np.sign(exact))
    else:
        right |= overflows & np.isnan(actual)
    right |= (actual == 0) & (np.abs(exact) - bound < dtype.working.smallest_normal)
    return np.asarray(right)
