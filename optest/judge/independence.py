"""Whether a test's data make a kernel's roundings independent of each other.

Rounding is no accident: the same numbers give the same error. So the inputs must not repeat
themselves. They are looked at, and not only their generator, since they may come from a file.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from optest.data.dtypes import Array, dtype_of
from optest.data.rounding import widen
from optest.model.tests import NamedData, Test

_SAMPLED = 1 << 14
_RUN = 6
"""So many random values in a row come twice only by design, even in float8."""
_MOST_REPEATED = 1 / 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def has_independent_data(test: Test, inputs: Sequence[Array]) -> bool:
    if any(isinstance(p.source, NamedData) and p.source.name != "random" for p in test.inputs):
        return False  # an op's hard data is made of patterns
    floats = (array for array in inputs if (dtype := dtype_of(array)) and dtype.is_float)
    # A constant weight or bias repeats nothing of the tensor that it meets.
    largest = max(array.size for array in inputs)
    judged = (array for array in floats if array.ndim > 1 or array.size == largest)
    return not any(_repeats(widen(sample)) for array in judged for sample in _samples(array))


def _samples(array: Array) -> Iterator[Array]:
    """The first elements, and the start of the rows along each other axis."""
    yield array.flat[:_SAMPLED]
    for axis in range(array.ndim - 1):
        along = np.moveaxis(array, axis, -2)[(slice(1),) * (array.ndim - 2)]
        yield along[..., : _SAMPLED // (4 * _RUN), : 4 * _RUN].reshape(-1)


def _repeats(values: Array) -> bool:
    bits = np.abs(values[values != 0]).view(np.uint64)  # zeros round to nothing
    if bits.size <= _RUN:
        return False
    runs = np.zeros(bits.size - _RUN + 1, np.uint64)
    for offset in range(_RUN):
        runs = (runs ^ bits[offset:][: runs.size]) * _MIXER
        runs ^= runs >> np.uint64(32)
    return bool(np.unique(runs).size < (1 - _MOST_REPEATED) * runs.size)
