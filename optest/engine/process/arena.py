"""Tensors in memory that is shared with a worker, each between two guard bands."""

import mmap
import os
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from optest import host
from optest.data.dtypes import DTYPES, Array
from optest.data.layouts import place
from optest.data.poison import INPUT_BAND, OUTPUT_BANDS, describe_overrun, fill_poison, first_damage
from optest.data.threads import in_order
from optest.model.programs import Shape, Tensor

PAGE = mmap.PAGESIZE
ALIGNMENT = 64
_KEPT_BYTES = 32 << 20


class Slot(NamedTuple):
    """Byte offsets: a band from `low`, the data from `start` to `stop`, a band up to `high`.

    The data ends as near to the last page as its alignment allows.
    """

    shape: Shape
    dtype: str
    strides: tuple[int, ...]
    low: int
    start: int
    stop: int
    high: int


def lay_out(tensors: Iterable[tuple[Tensor, str]]) -> list[Slot]:
    """Slots, one after another, for tensors with their layouts."""
    slots: list[Slot] = []
    for tensor, layout in tensors:
        slots.append(_slot(tensor.shape, tensor.dtype, layout, slots[-1].high if slots else 0))
    return slots


@lru_cache(maxsize=4096)
def _slot(shape: Shape, dtype: str, layout: str, low: int) -> Slot:
    itemsize, placement = DTYPES[dtype].itemsize, place(shape, layout)
    size = placement.extent * itemsize
    end = low + PAGE + -(-size // PAGE) * PAGE
    base = (end - size) // ALIGNMENT * ALIGNMENT
    strides = tuple(stride * itemsize for stride in placement.strides)
    start = base + placement.offset * itemsize
    return Slot(shape, dtype, strides, low, start, base + size, end + PAGE)


def _cut(flat: Array) -> list[Array]:
    """Pieces of a huge page's size, for threads."""
    step = host.HUGE_PAGE // flat.itemsize
    return [flat[start : start + step] for start in range(0, flat.size, step)]


class Arena:
    def __init__(self, descriptor: int | None = None) -> None:
        """A new arena, or with a descriptor, the worker's side of one."""
        self.descriptor = host.anonymous_file() if descriptor is None else descriptor
        self._owned = descriptor is None
        self.bytes: Array = np.empty(0, np.uint8)

    def reserve(self, slots: Sequence[Slot]) -> None:
        """For slots in their order. Arrays from before may no longer be used after this."""
        needed = slots[-1].high if slots else 0
        needed += -needed % host.HUGE_PAGE
        if needed > self.bytes.size:
            size = max(needed, os.fstat(self.descriptor).st_size)
            os.ftruncate(self.descriptor, size)
            self.bytes = np.frombuffer(host.map_shared(self.descriptor, size), np.uint8)
        if self._owned and needed > _KEPT_BYTES:
            list(in_order(host.populate, [page.data for page in _cut(self.bytes[:needed])]))

    def array(self, slot: Slot) -> Array:
        return np.ndarray(
            slot.shape, DTYPES[slot.dtype].numpy, self.bytes, slot.start, slot.strides
        )

    def fill_bands(self, slot: Slot, byte: int, *, gaps: bool = False) -> None:
        self.bytes[slot.low : slot.stop if gaps else slot.start] = byte
        self.bytes[slot.stop : slot.high] = byte

    def poison(self, slot: Slot, run: int) -> None:
        """Make an output's slot ready for a run."""
        self.fill_bands(slot, OUTPUT_BANDS[run])
        array, dtype = self.array(slot), DTYPES[slot.dtype]
        if array.nbytes <= host.HUGE_PAGE:
            fill_poison(array, dtype, run)
        else:
            list(in_order(partial(fill_poison, dtype=dtype, run=run), _cut(array.reshape(-1))))

    def place(self, slot: Slot, image: bytearray) -> None:
        """Put an input there, from its bytes."""
        self.fill_bands(slot, INPUT_BAND)
        self.bytes.data[slot.start : slot.stop] = image

    def overrun(self, slot: Slot, byte: int, name: str) -> str | None:
        before = first_damage(self.bytes[slot.low : slot.start], byte, from_end=True)
        after = first_damage(self.bytes[slot.stop : slot.high], byte)
        if before is None and after is None:
            return None
        return describe_overrun(name, before, after, self.array(slot))

    def contents(self, slot: Slot) -> memoryview:
        return self.bytes.data[slot.start : slot.stop]

    def snapshot(self, slots: Iterable[Slot]) -> list[bytes]:
        """With the bands."""
        return [self.bytes[slot.low : slot.high].tobytes() for slot in slots]

    def release(self) -> None:
        """Give a large test's memory back. The mapping stays, and reads as zeros."""
        if (
            self.bytes.size > _KEPT_BYTES
            and os.fstat(self.descriptor).st_blocks * 512 > _KEPT_BYTES
        ):
            size = os.fstat(self.descriptor).st_size
            os.ftruncate(self.descriptor, 0)
            os.ftruncate(self.descriptor, size)

    def close(self) -> None:
        os.close(self.descriptor)
