"""Buffers in host memory, each between two guard bands and beside a page that faults.

In the first run a buffer ends as near to that page as its alignment allows, and in the second it
starts there. So a stray read on either side is caught, and any stray write.
"""

import mmap
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from optest import host
from optest.backends import asides, last_words
from optest.backends.contract import Kernel
from optest.backends.files.drivers.staging import Staging, view_of
from optest.backends.files.plan.calls import Buffer, Launch, Plan
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import INPUT_BAND, OUTPUT_BANDS, describe_overrun, first_damage
from optest.model.results import Finding

_PAGE = mmap.PAGESIZE
_MOAT = 4 << 20
"""Faulting address space on each side, which costs no memory."""
_COPIED_BYTES = 8 << 20
"""A larger tensor stays where the engine put it, up to 63 bytes from the faulting page."""
_WORKSPACE_ALIGNMENT = 16


@dataclass(frozen=True)
class _Plot:
    """Addresses: what lies from `low` to `high` is open, and `moat` bytes on each side fault."""

    buffer: Buffer
    array: Array
    low: int
    high: int
    moat: int
    memory: Array | None = None
    """The open bytes. None for the engine's memory, whose bands the engine checks."""
    band: int = 0

    def set_moats(self, closed: bool) -> None:
        for start in (self.low - self.moat, self.high):
            host.protect(start, self.moat, closed)

    def damage(self) -> Finding | None:
        if self.memory is None:
            return None
        start = self.array.ctypes.data - self.low
        before = first_damage(self.memory[:start], self.band, from_end=True)
        after = first_damage(self.memory[start + self.buffer.nbytes :], self.band)
        return self._finding(before, after, "wrote")

    def stray(self, address: int, verb: str) -> Finding | None:
        if not self.low - self.moat <= address < self.high + self.moat:
            return None
        offset = address - self.array.ctypes.data
        if offset < 0:
            return self._finding(-offset - 1, None, verb)
        return self._finding(None, offset - self.buffer.nbytes, verb)

    def _finding(self, before: int | None, after: int | None, verb: str) -> Finding | None:
        name = self.buffer.name
        message = describe_overrun(name, before, after, self.array, verb)
        return Finding("out_of_bounds", name, message) if message else None


class Fences:
    """`provide` is a `Provider`. Without `paged` there are only bands, for copying to a device."""

    def __init__(self, plan: Plan, run: int, *, paged: bool = True, align: int = 1) -> None:
        self.align = plan.entry.align or align
        self.overread = plan.entry.overread
        self.run = run
        self.paged = paged
        self._plots: dict[str, _Plot] = {}
        if not paged:
            asides.tell("guard_off", "no faulting pages on a device, so a stray read may pass")

    def provide(self, buffer: Buffer, ready: Array | None) -> Array:
        plot = (None if ready is None else self._in_place(buffer, ready)) or self._new(buffer)
        self._plots[buffer.name] = plot
        return plot.array

    def _in_place(self, buffer: Buffer, ready: Array) -> _Plot | None:
        if not (self.paged and buffer.nbytes > _COPIED_BYTES and _is_mapped(ready)):
            return None
        start = ready.ctypes.data
        stop = start + buffer.nbytes
        if (start % self.align and not buffer.placement.offset) or self.overread > -stop % _PAGE:
            return None
        return _Plot(buffer, ready, start - start % _PAGE, stop + -stop % _PAGE, _PAGE)

    def _new(self, buffer: Buffer) -> _Plot:
        reach = buffer.nbytes + self.overread
        size = reach + -reach % _PAGE + 2 * _PAGE
        start = buffer.placement.offset * buffer.itemsize
        if not self.paged:
            start += _PAGE
        elif self.run == 0:
            is_workspace = buffer.role == "scratch" and buffer.dtype == "uint8"
            align = 1 if start else max(self.align, is_workspace * _WORKSPACE_ALIGNMENT)
            start = size - reach - (size - reach) % max(align, buffer.itemsize)
        whole = np.frombuffer(mmap.mmap(-1, size + 2 * _MOAT, mmap.MAP_PRIVATE), np.uint8)
        memory = whole[_MOAT:-_MOAT]
        band = INPUT_BAND if buffer.role == "input" else OUTPUT_BANDS[self.run]
        memory[:start] = memory[start + buffer.nbytes :] = band
        low = memory.ctypes.data
        plot = _Plot(buffer, view_of(buffer, memory, start), low, low + size, _MOAT, memory, band)
        plot.set_moats(closed=True)
        return plot

    def surroundings(self, name: str) -> tuple[Array, int] | None:
        """The buffer with its bands as one flat array, and where in that it starts."""
        plot = self._plots.get(name)
        if plot is None or plot.memory is None:
            return None
        start = (plot.array.ctypes.data - plot.low) // plot.buffer.itemsize
        return plot.memory.view(DTYPES[plot.buffer.dtype].numpy), start

    @contextmanager
    def watching(self) -> Iterator[None]:
        """A stray access in this block ends the process, with a finding."""
        borrowed = [plot for plot in self._plots.values() if plot.memory is None]
        for plot in borrowed:
            plot.set_moats(closed=True)
        try:
            with host.catching_faults(self._on_fault):
                yield
        finally:
            for plot in borrowed:
                plot.set_moats(closed=False)

    def _on_fault(self, address: int | None, wrote: bool | None) -> None:
        verb = {True: "wrote", False: "read", None: "reached"}[wrote]
        if address is None:
            if self.align == 1:
                print("optest: if the kernel needs aligned buffers, set `align`", file=sys.stderr)
        elif address < _PAGE:
            print(f"optest: the kernel {verb} through a null pointer", file=sys.stderr)
        for plot in self._plots.values() if address else ():
            if stray := plot.stray(address or 0, verb):
                # A loop that runs off the end has crossed the band first.
                last_words.die_of(plot.damage() or stray)

    def findings(self) -> list[Finding]:
        return list(filter(None, (plot.damage() for plot in self._plots.values())))


def _is_mapped(array: Array) -> bool:
    """True for the engine's arrays, each of which has a spare page on both sides."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(getattr(owner, "obj", owner), mmap.mmap)


class FencedKernel(Kernel):
    """A kernel that runs in this process, on `staging.arrays`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.declaration = plan.declaration
        self.setup: list[Callable[[], Any]] = []
        self.calls: list[Callable[[], Any]] = []

    def set_calls(self, calls: Sequence[tuple[Launch, Callable[[], Any]]]) -> None:
        self.setup = [call for launch, call in calls if launch.call.is_setup]
        self.calls = [call for launch, call in calls if not launch.call.is_setup]

    def make_fences(self, run: int) -> Fences:
        return Fences(self.plan, run)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        vars(self).pop("staging", None)  # the last run's memory goes first
        self.fences = self.make_fences(run)
        self.staging = Staging(self.plan, inputs, outputs, run, self.fences.provide)

    @abstractmethod
    def call(self) -> None:
        """Make the plan's calls, but for those of `setup`."""

    def launch(self) -> None:
        with self.fences.watching():
            for call in self.setup:
                call()
            self.call()

    def timed(self, count: int) -> float:
        started = perf_counter()
        for _ in range(count):
            self.call()
        return perf_counter() - started

    def collect(self) -> Sequence[Array | None]:
        return self.staging.collect()

    def findings(self) -> list[Finding]:
        return self.fences.findings() + self.staging.findings()
