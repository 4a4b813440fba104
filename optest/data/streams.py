"""Random numbers that are the same on every platform and NumPy version, addressable by offset.

NumPy keeps only a bit generator's raw stream stable, and libm differs between machines. So all
here is built from raw PCG64 bits, tables and the correctly rounded operations + − × ÷ √.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from optest.data.dtypes import Array

_LN2 = 0.6931471805599453
_CELL_BITS = 12
_OPENING = 4096
_TAIL_CELLS = 8
"""At each end of the normal table, these cells curve too much to interpolate."""
NORMAL_TAILS = _TAIL_CELLS / (1 << _CELL_BITS)
"""The share of draws at each end that come from a formula, whose rounding need not keep order."""

# Peter Acklam's rational approximation of the normal quantile; relative error under 1.2e-9.
_CENTRE = (
    (-39.69683028665376, 220.9460984245205, -275.9285104469687, 138.357751867269,
     -30.66479806614716, 2.506628277459239),
    (-54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972,
     -13.28068155288572, 1.0),
)  # fmt: skip
_TAIL = (
    (-0.007784894002430293, -0.3223964580411365, -2.400758277161838, -2.549732539343734,
     4.374664141464968, 2.938163982698783),
    (0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0),
)  # fmt: skip


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    total = np.full_like(x, coefficients[0])
    for coefficient in coefficients[1:]:
        total *= x
        total += coefficient
    return total


def portable_log(x: Array) -> Array:
    fraction, exponent = np.frexp(x)
    ratio = (fraction - 0.75) / (fraction + 0.75)
    series = _polynomial([2 / n for n in range(21, 0, -2)], ratio * ratio)
    logarithm: Array = ratio * series + (exponent * _LN2 - 0.2876820724517809)
    return logarithm


def portable_exp(x: Array) -> Array:
    twos = np.rint(x / _LN2)
    rest = x - twos * _LN2
    total = np.ones_like(x)
    for n in range(14, 0, -1):
        total = 1 + total * rest / n
    power: Array = np.ldexp(total, twos.astype(np.int32))
    return power


def _tail_quantile(probability: Array) -> Array:
    root = np.sqrt(-2 * portable_log(np.minimum(probability, 1 - probability)))
    lower = _polynomial(_TAIL[0], root) / _polynomial(_TAIL[1], root)
    return np.where(probability < 0.5, lower, -lower)


@cache
def _normal_table() -> tuple[Array, Array]:
    """Intercept and slope of the quantile in each cell, against the 32 raw bits. NaN in tails."""
    cells = 1 << _CELL_BITS
    probability = np.clip(np.arange(cells + 1), 1, cells - 1) / cells
    offset = probability - 0.5
    square = offset * offset
    centre = offset * _polynomial(_CENTRE[0], square) / _polynomial(_CENTRE[1], square)
    knots = np.where(np.abs(offset) <= 0.47575, centre, _tail_quantile(probability))
    width = 2.0 ** (32 - _CELL_BITS)
    slope = np.diff(knots) / width
    intercept = knots[:-1] - slope * (np.arange(cells) * width - 0.5)
    intercept[:_TAIL_CELLS] = intercept[-_TAIL_CELLS:] = np.nan
    return intercept, slope


def _raw(stream: int, start: int, count: int) -> Array:
    generator = np.random.PCG64(stream)
    if start:
        generator.advance(start)
    return generator.random_raw(count)


def _halves(stream: int, start: int, count: int) -> Array:
    """Each raw number gives two of 32 bits."""
    odd = start % 2
    pairs = _raw(stream, start // 2, (odd + count + 1) // 2)
    return pairs.astype("<u8", copy=False).view("<u4")[odd : odd + count]


def normal_of(bits: Array) -> Array:
    """The normal quantile of 32 random bits. Within a cell it never falls; see `NORMAL_TAILS`."""
    cell = (bits >> np.uint32(32 - _CELL_BITS)).astype(np.intp)
    intercept, slope = _normal_table()
    values: Array = slope.take(cell, mode="wrap")
    values *= bits
    values += intercept.take(cell, mode="wrap")
    if (tails := np.flatnonzero(np.isnan(values))).size:
        values[tails] = _tail_quantile((bits[tails] + 0.5) * 2.0**-32)
    return values


def _normal(stream: int, start: int, count: int) -> Array:
    return normal_of(_halves(stream, start, count))


@lru_cache(maxsize=128)
def _opening(make: Callable[[int, int, int], Array], stream: int) -> Array:
    """Small tests with one seed all draw the same first numbers, and seeding is what costs."""
    return make(stream, 0, _OPENING)


@lru_cache(maxsize=128)
def stream_key(seed: int, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}/{name}".encode()).digest()[:16], "little")


class Draw:
    """Random numbers for the flat positions [start, start + count) of one tensor.

    Each call takes the next independent stream, so a recipe that makes the same calls gets the
    same numbers however the tensor is cut into blocks.
    """

    def __init__(self, key: int, start: int, count: int) -> None:
        self.key = key
        self.start = start
        self.count = count
        self._streams = 0

    @cached_property
    def position(self) -> Array:
        return np.arange(self.start, self.start + self.count, dtype=np.int64)

    def _next_stream(self) -> int:
        self._streams += 1
        return self.key + (self._streams - 1 << 128)

    def _from(self, make: Callable[[int, int, int], Array]) -> Array:
        if (stop := self.start + self.count) <= _OPENING:
            return _opening(make, self._next_stream())[self.start : stop].copy()
        return make(self._next_stream(), self.start, self.count)

    def bits(self) -> Array:
        return self._from(_raw)

    def uniform(self) -> Array:
        """In [0, 1), with 53 random bits."""
        scaled: Array = (self.bits() >> np.uint64(11)).view(np.int64) * 2.0**-53
        return scaled

    def normal(self) -> Array:
        return self._from(_normal)

    def normal_bits(self) -> Array:
        """Takes the place of a call of `normal`, and gives what that would pass to `normal_of`."""
        return self._from(_halves)

    def integers(self, low: int, high: int) -> Array:
        """In [low, high), as int64, or as uint64 where that is too small."""
        bits = self.bits()
        if high - low < 1 << 64:
            bits %= np.uint64(high - low)
        bits += np.uint64(low % (1 << 64))
        return bits if high > 1 << 63 else bits.view(np.int64)

    def pick(self, options: Array | Sequence[float]) -> Array:
        return np.asarray(options)[self.integers(0, len(options))]

    def per_group(self, groups: Array) -> Array:
        """Uniform in [0, 1), and the same for all positions of one group, such as a row."""
        mixed = (
            groups.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
            + _opening(_raw, self._next_stream())[:1]
        )
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        scaled: Array = (mixed >> np.uint64(11)) * 2.0**-53
        return scaled
