"""Finds each block's scale and its values' levels, and which others a sound kernel may give."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded
from optest.ops.catalogue.binary.quotients import quotient_error
from optest.ops.catalogue.quantised.blocks import Extents, extents_of, largest, spread
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.record import DomainError

POWER_RULES = ("floor", "ceil", "rounded")
RULES = ("absmax", "signed_max", *POWER_RULES)
TIES = {"even": 1.0, "away": 1 + 2.0**-50, "toward_zero": 1 - 2.0**-50}
"""The factor that moves a tie to its side."""
_LOGARITHM_ERROR = 256
"""In unit roundoffs: what two ulp of a base-2 logarithm near 64 are of its argument."""
_ANY_SCALE = 1.0
"""For a block of zeros libraries store 0, 1, or a small guard term."""


@dataclass(frozen=True)
class _Scheme:
    to: DType
    scale_dtype: DType
    extents: Extents
    rule: str
    min_scale: float
    ties: str
    outer: float
    """The global scale."""

    def unrounded(self, peak: Array) -> Array:
        """The magnitude of the scale for this largest magnitude."""
        size, to = peak / self.outer, self.to
        if self.rule not in POWER_RULES:
            scale = size / (-to.lowest if self.rule == "signed_max" else to.highest)
            return np.asarray(np.maximum(scale, self.min_scale))
        if self.rule == "ceil":
            fraction, exponent = np.frexp(np.maximum(size / to.highest, self.min_scale))
            exponent = exponent - (fraction == 0.5)
        else:
            fraction, exponent = np.frexp(np.maximum(size, self.min_scale * to.highest))
            digits = to.fraction_bits + 1 if to.is_float else to.width - 1
            carries = (fraction >= 1 - 2.0 ** -(digits + 1)) & (self.rule == "rounded")
            exponent = exponent + carries - math.frexp(to.highest)[1]
        return np.where(np.isfinite(size), np.ldexp(1.0 * (fraction > 0), exponent), size)

    def stored(self, scale: Array) -> Array:
        """A scale of one byte saturates."""
        dtype = self.scale_dtype
        return rounded(
            scale.clip(dtype.lowest, dtype.highest) if dtype.itemsize == 1 else scale, dtype
        )

    def level(self, quotient: Array) -> Array:
        held = np.nan_to_num(quotient * TIES[self.ties]).clip(self.to.lowest, self.to.highest)
        return rounded(np.asarray(held), self.to) if self.to.is_float else np.rint(held)

    def peaks(self, x: Array) -> tuple[Array, Array, Array]:
        """Each block's largest magnitude, its scale's sign, and whether either sign will do."""
        if self.rule != "signed_max":
            return largest(np.abs(x), self.extents), np.array(1.0), np.array(False)
        above, below = largest(x, self.extents), largest(-x, self.extents)
        return np.maximum(above, below), np.where(above > below, -1.0, 1.0), above == below


def _scheme(x: Array, global_scale: Array | None, settings: dict[str, Any]) -> _Scheme:
    outer = 1.0 if global_scale is None else float(global_scale)
    if not 0 < outer < math.inf:
        raise DomainError(f"global_scale must be finite and above 0, but is {outer}")
    scale_dtype = DTYPES[settings.get("scale_dtype", "float32")]
    return _Scheme(
        DTYPES[settings["to"]],
        scale_dtype,
        extents_of(x.shape, settings),
        settings.get("rule") or ("floor" if scale_dtype.is_exponent_only else "absmax"),
        settings.get("min_scale", 0.0),
        settings.get("ties", "even"),
        outer,
    )


def quantised(x: Array, global_scale: Array | None = None, **settings: Any) -> tuple[Array, Array]:
    scheme = _scheme(x, global_scale, settings)
    peak, sign, _ = scheme.peaks(x)
    scale = np.asarray(sign * scheme.stored(scheme.unrounded(peak)))
    divisor = spread(scale * scheme.outer, x.shape, scheme.extents)
    return scheme.level(np.where(divisor == 0, 0, x / divisor)), scale


def _one_of(y: Array, low: Array, high: Array, are_neighbours: Array) -> Either:
    """Just the two ends where nothing lies between them, and else all that does."""
    is_choice = are_neighbours & ((y == low) | (y == high))
    error = np.where(is_choice, 0, np.maximum(high - y, y - low))
    return Either(error, np.where(is_choice, low + high - y, y))


def _are_neighbours(low: Array, high: Array, dtype: DType) -> Array:
    if not dtype.is_float:
        return np.asarray(high - low <= 1)
    middle = rounded(np.asarray((low + high) / 2), dtype)
    return np.asarray((middle == low) | (middle == high))


def _scale_range(scheme: _Scheme, precision: Precision, peak: Array) -> tuple[Array, Array]:
    """Before it is stored."""
    is_exact = scheme.rule in ("floor", "rounded") and scheme.outer == 1
    down = up = (
        0.0 if is_exact else (1 + (scheme.outer != 1)) * quotient_error(precision, np.ones(()))
    )
    if scheme.rule in POWER_RULES:
        # Just below a power of two a logarithm is already whole, and just above, still so.
        blur = _LOGARITHM_ERROR * precision.work
        down, up = (down + blur, up) if scheme.rule == "ceil" else (down, up + blur)
        return scheme.unrounded(peak * (1 - down)), scheme.unrounded(peak * (1 + up))
    scale = scheme.unrounded(peak)
    return np.maximum(scale * (1 - down) - precision.tiny, 0), scale * (1 + up) + precision.tiny


def quantised_error(
    precision: Precision,
    outputs: tuple[Array, Array],
    x: Array,
    global_scale: Array | None = None,
    **settings: Any,
) -> tuple[Either, Either]:
    scheme, (q, scale) = _scheme(x, global_scale, settings), outputs
    (peak, sign, either_sign), dtype = scheme.peaks(x), scheme.scale_dtype
    unrounded = _scale_range(scheme, precision, peak)
    low, high = (scheme.stored(np.asarray(end)) for end in unrounded)
    if dtype.itemsize == 1:  # torchao keeps it normal
        high = np.maximum(high, dtype.smallest_normal)
    is_power = scheme.rule in POWER_RULES
    are_neighbours = _are_neighbours(low, high, dtype) | (is_power & (high == 2 * low))
    size = _one_of(np.abs(scale), low, high, are_neighbours)
    error = np.where(either_sign, high - low, size.error)
    error = np.where((peak == 0) & (scheme.min_scale == 0), _ANY_SCALE, error)
    other = np.where(np.isinf(peak), np.nan, np.where(either_sign, -scale, sign * size.other))
    if dtype.itemsize > 1:  # ggml divides by the scale as it was before it was stored
        low, high = np.minimum(low, unrounded[0]), np.maximum(high, unrounded[1])
    is_open = ~np.isfinite(peak) | (either_sign & (peak > 0))
    ends = [spread(each, x.shape, scheme.extents) for each in (sign * low, sign * high, is_open)]
    return _level_error(scheme, precision, q, x, *ends), Either(error, other)


def _level_error(
    scheme: _Scheme,
    precision: Precision,
    q: Array,
    x: Array,
    low: Array,
    high: Array,
    is_open: Array,
) -> Either:
    """For a scale that may lie anywhere from `low` to `high`."""
    to, shares = scheme.to, 1 + 2 * (scheme.outer != 1)
    near, far = (np.where(x == 0, 0, x / (end * scheme.outer)) for end in (high, low))
    near, far = np.where(low == 0, 0, near), np.nan_to_num(far).clip(2 * to.lowest, 2 * to.highest)
    doubt: Any = 0.0  # dividing by a power of two is exact, and so is a tie
    if scheme.rule not in POWER_RULES or scheme.outer != 1:
        shift = 0 if to.is_float else to.highest  # as in (int)(x + 8.5f)
        doubt = shares * quotient_error(precision, far) + 2 * precision.work * shift
    least = scheme.level(np.minimum(near, far) - doubt)
    most = scheme.level(np.maximum(near, far) + doubt)
    if not to.is_float and scheme.rule != "signed_max":  # the range may be kept symmetric
        most = np.maximum(most, to.lowest + 1)
    found = _one_of(q, least, most, _are_neighbours(least, most, to))
    lost = np.nan if to.is_float else 0
    error = np.where(is_open, to.highest - to.lowest, found.error)
    return Either(error, np.where(is_open & ~np.isfinite(low), lost, found.other))
