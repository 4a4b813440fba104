"""Between a dtype and the wide type of references, with one rounding to nearest even.

The narrow floats are rounded here and not by a cast: ml_dtypes goes from float64 through float32,
which rounds twice, and NumPy's cast to float16 is slow where the result is subnormal.
"""

from functools import cache

import numpy as np

from optest.data.dtypes import Array, DType, dtype_of

_EXPONENT = np.uint64(0x7FF << 52)
_CAST_IS_QUICKER = 2048


@cache
def _all_values(dtype: DType, wide: type = np.float64) -> Array:
    with np.errstate(invalid="ignore"):
        patterns = np.arange(1 << 8 * dtype.itemsize, dtype=dtype.bits)
        return patterns.view(dtype.numpy).astype(wide)


def widen(array: Array) -> Array:
    """The same values as float64, int64, uint64 or bool."""
    dtype = dtype_of(array)
    if dtype is None:
        raise TypeError(f"optest does not know the dtype {array.dtype}")
    if dtype.is_narrow and array.size > _CAST_IS_QUICKER and dtype.name != "bfloat16":
        return _all_values(dtype).take(array.view(dtype.bits), mode="wrap")
    if dtype.itemsize == 8 or not dtype.is_float:
        return array.astype(dtype.wide, copy=False)
    with np.errstate(invalid="ignore"):  # a poison is a signalling NaN to some casts
        return array.astype(np.float64)


def as_float32(array: Array, dtype: DType) -> Array:
    """For a float type of at most 32 bits."""
    if dtype.itemsize == 4:
        return array
    if dtype.name == "bfloat16":  # its cast is only a shift
        return array.astype(np.float32)
    return _all_values(dtype, np.float32).take(array.view(dtype.bits), mode="wrap")


def binade(magnitudes: Array, dtype: DType) -> Array:
    """The power of two at or below each float64 magnitude, and at least the smallest normal."""
    powers = (np.asarray(magnitudes).view(np.uint64) & _EXPONENT).view(np.float64)
    return np.maximum(powers, dtype.smallest_normal)


def spacing(magnitudes: Array, dtype: DType) -> Array:
    """One unit in the last place."""
    return binade(magnitudes, dtype) * 2.0**-dtype.fraction_bits


def narrow(values: Array, dtype: DType) -> Array:
    """Round to the dtype. Floats overflow as `DType.overflow` says, and integers wrap."""
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        by_cast = dtype.itemsize >= 4 or (dtype.in_numpy and values.size <= _CAST_IS_QUICKER)
        if dtype.is_nibble and not dtype.is_float:
            return np.asarray(values.astype(np.int64) & 0xF, np.uint8).view(dtype.numpy)
        if by_cast or not dtype.is_float:
            return values.astype(dtype.numpy, copy=False)
        flat = values.astype(np.float64, copy=False).reshape(-1)
        to_bits = _nearest_power if dtype.is_exponent_only else _narrow_float
        return to_bits(flat, dtype).reshape(values.shape)


def _nearest_power(values: Array, dtype: DType) -> Array:
    """A tie goes up and zero to the least power, as in PyTorch. A negative value is NaN."""
    fractions, exponents = np.frexp(np.maximum(values, dtype.lowest))
    biased = exponents + (fractions >= 0.75) + 126
    fits = (values >= 0) & (values < dtype.overflow)
    return np.where(fits, biased, 0xFF).astype(np.uint8).view(dtype.numpy)


def _shifter(values: Array, dtype: DType, factor: float) -> Array:
    """A float64 so large that its last place is the dtype's: adding it does the rounding."""
    shifter: Array = (values.view(np.uint64) & _EXPONENT).view(np.float64)
    np.maximum(shifter, dtype.smallest_normal, out=shifter)
    shifter *= factor * 2.0 ** (52 - dtype.fraction_bits)
    return shifter


def _narrow_float(values: Array, dtype: DType) -> Array:
    """In place wherever it can be, so as to stay in the cache."""
    magnitudes, dropped = np.abs(values), 52 - dtype.fraction_bits
    fits = None
    if not magnitudes.max(initial=0) < dtype.overflow:
        is_even = dtype.highest / spacing(np.array(dtype.highest), dtype) % 2 == 0
        fits = magnitudes <= dtype.overflow if is_even else magnitudes < dtype.overflow
    shifter = _shifter(values, dtype, 1)
    magnitudes += shifter
    packed = magnitudes.view(np.uint64).astype(dtype.bits)
    exponent = shifter.view(np.uint64)
    exponent >>= np.uint64(dropped)
    packed += exponent.astype(dtype.bits)
    lowest = np.float64(dtype.smallest_normal * 2.0**dropped).view(np.uint64) >> np.uint64(dropped)
    packed -= lowest.astype(dtype.bits)
    signs = np.signbit(values) if dtype.has_negative_zero else np.signbit(values) & (packed != 0)
    packed |= signs * dtype.bits.type(1 << dtype.width - 1)
    result: Array = packed.view(dtype.numpy)
    if fits is not None:
        result[~fits] = (values[~fits] * np.inf).astype(np.float32).astype(dtype.numpy)
    return result


def rounded(values: Array, dtype: DType) -> Array:
    """The nearest values that the dtype holds, still in the wide type."""
    if values.dtype == dtype.wide == dtype.numpy:
        return values
    quicker = values.size > _CAST_IS_QUICKER or (values.ndim and not dtype.in_numpy)
    if (
        dtype.is_narrow
        and not dtype.is_exponent_only
        and values.dtype == np.float64
        and quicker
        and dtype.lowest <= values.min(initial=0) <= values.max(initial=0) <= dtype.highest
    ):
        shifter = _shifter(values, dtype, 1.5)
        nearest: Array = values + shifter
        nearest -= shifter
        return nearest
    return widen(narrow(values, dtype))
