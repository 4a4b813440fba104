import numpy as np
import pytest

from optest.data.dtypes import DTYPES
from optest.data.rounding import narrow, rounded, widen

NARROW = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


def finite_ladder(dtype):
    """Every finite value from 0 up, which is also the order of their bits."""
    with np.errstate(invalid="ignore"):
        patterns = np.arange(1 << 8 * dtype.itemsize - 1, dtype=dtype.bits)
        values = patterns.view(dtype.numpy).astype(np.float64)
    return values[np.isfinite(values)]


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("sign", [1, -1])
def test_every_midpoint_rounds_once_and_to_even(name, sign):
    dtype = DTYPES[name]
    ladder = sign * finite_ladder(dtype)
    low, high = ladder[:-1], ladder[1:]
    middle = (low + high) / 2
    even = np.where(np.arange(middle.size) % 2 == 0, low, high)
    cases = [(ladder, ladder), (middle, even)]
    cases += [(np.nextafter(middle, low), low), (np.nextafter(middle, high), high)]
    for values, expected in cases:
        assert np.array_equal(widen(narrow(values, dtype)), expected)
        assert np.array_equal(rounded(values, dtype), expected)
    assert ladder[-1] == sign * dtype.highest


@pytest.mark.parametrize("name", NARROW)
def test_overflow_nan_and_signed_zero(name):
    dtype = DTYPES[name]
    beyond = np.inf if dtype.has_infinity else np.nan
    values = [np.nextafter(dtype.overflow, 0), dtype.overflow * 1.001, -1e300, np.nan, -1e-300]
    found = widen(narrow(np.tile(values, 1000), dtype))[:5]
    assert np.array_equal(found, [dtype.highest, beyond, -beyond, np.nan, 0], equal_nan=True)
    assert np.signbit(found[-1])
