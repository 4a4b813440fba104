"""The allocations of one launch that have guard bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.poison import OUTPUT_BANDS, describe_overrun, first_damage
from optest.model.programs import Tensor
from optest.model.results import Finding

BAND = 4096
"""Bytes. A multiple of every allocator's alignment."""


@dataclass(frozen=True)
class BandedBlock:
    like: Tensor
    """The output that it may become."""
    start: int
    size: int
    """In bytes, from the address `start`."""
    bands: Callable[[], tuple[Array, Array]]
    """The bytes before and after it, on the host. Keeps the memory alive."""
    user: Callable[[], Any]
    """A weak reference to what the kernel holds."""


class BandedBlocks:
    def __init__(self, outputs: Sequence[Tensor], run: int) -> None:
        self.run = run
        self.byte = OUTPUT_BANDS[run]
        self.sizes = {t.size * DTYPES[t.dtype].itemsize: t for t in outputs[::-1] if t.size}
        self._held: list[BandedBlock] = []
        self._found: dict[str, Finding] = {}

    def output_that_fits(self, size: int, dtype: str | None = None) -> Tensor | None:
        """A larger block counts, since kernels pad their outputs."""
        fitting = [n for n, t in self.sizes.items() if n < size and dtype in (None, t.dtype)]
        return self.sizes.get(size) or (self.sizes[max(fitting)] if fitting else None)

    def release_unused(self) -> None:
        """Before each new block, so that a loop's temporaries do not pile up."""
        held, self._held = self._held, []
        for block in held:
            if block.user() is None:
                self.check(block.like, block.size, *block.bands())
            else:
                self._held.append(block)

    def add(self, block: BandedBlock) -> None:
        self._held.append(block)

    def covers(self, address: int) -> bool:
        return any(block.start <= address < block.start + block.size for block in self._held)

    def check(self, like: Tensor, size: int, before: Array, after: Array) -> None:
        damage = first_damage(before, self.byte, from_end=True), first_damage(after, self.byte)
        if damage == (None, None):
            return
        dtype = DTYPES[like.dtype]
        shaped = np.broadcast_to(np.zeros((), dtype.bits), size // dtype.itemsize)
        name = like.name if size in self.sizes else "a buffer that it allocated"
        if message := describe_overrun(name, *damage, shaped):
            self._found.setdefault(like.name, Finding("out_of_bounds", like.name, message))

    def findings(self) -> list[Finding]:
        for block in self._held:
            self.check(block.like, block.size, *block.bands())
        return list(self._found.values())
