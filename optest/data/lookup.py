"""Draws large tensors of narrow floats from a table, with the very numbers of the long way.

A narrow float has so few values that the leading bits of a draw mostly settle which it rounds to.
"""

from collections.abc import Callable

import numpy as np

from optest.data.dtypes import Array, DType
from optest.data.streams import NORMAL_TAILS, Draw, normal_of

WORTHWHILE = 1 << 21
"""Elements, from which a table pays for its making."""
_LEADING_BITS = 18
_REST = np.uint32(32 - _LEADING_BITS)


class _Replay(Draw):
    def __init__(self, bits: Array) -> None:
        super().__init__(0, 0, bits.size)
        self._bits = bits

    def normal(self) -> Array:
        return normal_of(self._bits)


def tabulated(make: Callable[[Draw], Array], dtype: DType) -> Callable[[Draw], Array]:
    """`make` must give values of the dtype from one `normal()`, and never fall as that rises."""
    lowest = np.arange(1 << _LEADING_BITS, dtype=np.uint32) << _REST
    highest = lowest + np.uint32((1 << _REST) - 1)
    low, high = (make(_Replay(ends)).view(dtype.bits) for ends in (lowest, highest))
    unsettled = np.iinfo(dtype.bits).max
    table, tail = np.where(low == high, low, unsettled), int(NORMAL_TAILS * low.size)
    table[:tail] = table[-tail:] = unsettled

    def look_up(draw: Draw) -> Array:
        bits = draw.normal_bits()
        values: Array = table.take(bits >> _REST, mode="wrap")
        places = np.flatnonzero(values == unsettled)
        values[places] = make(_Replay(bits[places])).view(dtype.bits)
        return values.view(dtype.numpy)

    return look_up
