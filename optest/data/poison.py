"""Bit patterns that show where a kernel wrote, and where it did not."""

from functools import cache

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.rounding import narrow

RUNS = (0, 1)
INPUT_BAND = 0xFF
"""The byte around inputs: NaN or else the lowest float, so that a stray read spoils the result."""
OUTPUT_BANDS = (0xC3, 0x3C)
"""The byte around outputs in each run. Unlike the inputs', so that copying past both ends shows."""
ADDED_TO = "depend on what memory held before"
"""What a finding says of elements that keep a trace of their poison."""
NEVER_WRITTEN = "which was never written"
"""What a finding says of the place that such a trace was read from, where that is known."""
BYTE_POISONS = (0xFF, 0x5A)
"""For memory whose dtype is not known: NaN and then a plain number, in most float types."""


@cache
def poison_bits(dtype: DType, run: int) -> int:
    """For floats, a marked NaN and then a plain number, which tells `y +=` from no write at all."""
    if not dtype.is_float or not dtype.has_nan:
        return int.from_bytes(bytes([(0xA5, 0x5A)[run]]) * dtype.itemsize)
    if run == 1:
        plain = 213.37 if dtype.is_exponent_only else -213.37
        return int(narrow(np.array(plain), dtype).view(dtype.bits))
    quiet_nan = int(narrow(np.array(np.nan), dtype).view(dtype.bits))
    if not dtype.has_infinity:  # then one pattern is NaN, with no room for a mark
        return quiet_nan
    return quiet_nan | (0x5A5A5A5A5A5A5 >> (52 - dtype.fraction_bits)) | 1


def is_poison(array: Array, dtype: DType, run: int) -> Array:
    bits, filled = array.view(dtype.bits), bytes([BYTE_POISONS[run]]) * dtype.itemsize
    marks = (poison_bits(dtype, run), int.from_bytes(filled))
    if dtype.is_nibble:  # the upper half does not outlast packing
        bits, marks = bits & 0xF, (marks[0] & 0xF, marks[1] & 0xF)
    return np.asarray((bits == marks[0]) | (bits == marks[1]))


def fill_poison(array: Array, dtype: DType, run: int) -> None:
    array.view(dtype.bits).fill(poison_bits(dtype, run))


def first_damage(band: Array, byte: int, *, from_end: bool = False) -> int | None:
    """How many bytes into a guard band, counted from the buffer, the first changed one lies."""
    if band.tobytes() == bytes([byte]) * band.size:
        return None
    return int(np.argmax((band[::-1] if from_end else band) != byte))


def describe_overrun(
    name: str, before: int | None, after: int | None, array: Array, verb: str = "wrote"
) -> str | None:
    """Words for the results of `first_damage` on the bands of a buffer."""
    if after is not None:
        past = after // array.itemsize
        return f"{verb} past the end of {name}, at element {array.size + past} of {array.size}"
    if before is not None:
        return f"{verb} before the start of {name}, at element {-1 - before // array.itemsize}"
    return None
