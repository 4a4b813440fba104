"""Runs a plan's calls on the emulated device, by either route."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from optest.backends import asides
from optest.backends.contract import Kernel, RunAgain, Skip, WrongOutput
from optest.backends.emulation import Device, Emulator, NotEmulated
from optest.backends.emulation.ptx.cudart import runtime
from optest.backends.emulation.ptx.launches import Run
from optest.backends.emulation.ptx.module import Memory
from optest.backends.emulation.ptx.structures import Trait
from optest.backends.files.drivers.c.marshalling import Marshaller
from optest.backends.files.drivers.cuda.linker import Library
from optest.backends.files.drivers.cuda.running import CudaKernel
from optest.backends.files.drivers.fences import Fences
from optest.backends.files.drivers.staging import view_of
from optest.backends.files.plan.calls import Buffer, Launch, Plan
from optest.data.dtypes import DTYPES, Array
from optest.model.results import Finding

_WIDEST_ACCESS = 16
"""Bytes. Device memory is aligned to 256, but a buffer is to end as near to its fence as it can."""


class _EmulatedKernel(CudaKernel):
    route: ClassVar[str]

    def __init__(self, plan: Plan, library: Library) -> None:
        super().__init__(plan, library)
        self.device = Device(library.handle)

    def make_fences(self, run: int) -> Fences:
        return Fences(self.plan, run, align=_WIDEST_ACCESS)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        super().bind(inputs, outputs, run)
        asides.tell("route", self.route)
        # Order 0 fills shared memory with NaN, which in run 0 would pass for the outputs' poison.
        self.order = 1 - run
        self.device.set_order(self.order)
        self.addresses = {name: array.ctypes.data for name, array in self.staging.arrays.items()}
        self.bind_calls()

    def marshaller(self, launch: Launch) -> Marshaller:
        return Marshaller(self.addresses, self.staging.results)

    def take_error(self) -> str | None:
        return self.device.take_error()


class SourceKernel(_EmulatedKernel):
    route = "source"

    def __init__(self, plan: Plan, library: Library, emulator: Emulator) -> None:
        super().__init__(plan, library)
        self.emulator = emulator

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        super().bind(inputs, outputs, run)
        if not self.emulator.checks_alignment:
            asides.tell("note", "misaligned vector accesses pass with Clang; set CXX=g++")

    def take_error(self) -> str | None:
        error = super().take_error()
        if error and ": race: " in error:
            raise WrongOutput(Finding("race", "", error))
        if error and "cannot be emulated" in error:
            raise Skip(error)
        return error


class _RecordingMarshaller(Marshaller):
    """For a bare kernel, whose lists and structs are in device memory."""

    def __init__(self, addresses: dict[str, int], results: dict[str, float]) -> None:
        super().__init__(addresses, results)
        self.memories: list[Memory] = []

    def store(self, raw: bytes) -> int:
        self.memories.append(Memory("a list or struct of the call", super().store(raw), len(raw)))
        return self.memories[-1].start


class _PtxCalls(_EmulatedKernel):
    route = "ptx"

    def _memory(self, buffer: Buffer) -> Memory:
        start, overread = self.addresses[buffer.name], self.plan.entry.overread
        memory = Memory(buffer.name, start, buffer.nbytes, buffer.itemsize, overread=overread)
        if buffer.role == "input":
            memory.traits = Trait.SELDOM_WRITTEN
            return memory
        memory.unwritten = np.zeros(buffer.nbytes, np.uint8)
        if buffer.nbytes and buffer.holds is None and not buffer.zero:
            bits = DTYPES[buffer.dtype].bits
            marks = view_of(buffer, memory.unwritten, 0).view(bits)
            is_packed = buffer.gives is not None and buffer.gives.is_encoded
            marks[...] = self._bits_in_use(buffer) if is_packed else np.iinfo(bits).max
        return memory

    def _bits_in_use(self, buffer: Buffer) -> Array:
        """Of a packed output, whose padding need never be written."""
        assert buffer.gives is not None
        ends = []
        for byte in (0x00, 0xFF):
            filled = {
                name: np.full(t.size * DTYPES[t.dtype].itemsize, byte, np.uint8)
                .view(DTYPES[t.dtype].numpy)
                .reshape(t.shape)
                for name, t in self.plan.step.outputs.items()
            }
            with np.errstate(all="ignore"):
                ends.append(buffer.gives.pack(filled).view(DTYPES[buffer.dtype].bits))
        return np.asarray(ends[0] ^ ends[1])

    def marshaller(self, launch: Launch) -> Marshaller:
        kind = _RecordingMarshaller if launch.grid else Marshaller
        return kind(self.addresses, self.staging.results)

    def set_calls(self, calls: Sequence[tuple[Launch, Callable[[], object]]]) -> None:
        self.run = Run(self.order)
        self.memories = {name: self._memory(buffer) for name, buffer in self.plan.buffers.items()}
        recording = (each for each in self.marshallers if isinstance(each, _RecordingMarshaller))
        reachable = [*self.memories.values(), *(m for each in recording for m in each.memories)]

        def on_the_device(call: Callable[[], object]) -> Callable[[], None]:
            def make_call() -> None:
                with runtime().calling(self.run, reachable):
                    call()

            return make_call

        super().set_calls([(launch, on_the_device(call)) for launch, call in calls])

    def call(self) -> None:
        self.run.renew()
        super().call()

    def launch(self) -> None:
        try:
            super().launch()
        finally:
            self.device.take_error()  # or a call that was cut short would leave one for the next

    def findings(self) -> list[Finding]:
        outputs = [self.memories[name] for name, each in self.plan.buffers.items() if each.gives]
        return super().findings() + self.run.findings(outputs)


class PtxKernel(Kernel):
    """Which kernels a launcher starts shows only as it runs, so the route may change then."""

    def __init__(
        self, plan: Plan, library: Library, instead: Callable[[NotEmulated], Kernel]
    ) -> None:
        self.current: Kernel = _PtxCalls(plan, library)
        self.instead = instead

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.current.bind(inputs, outputs, run)

    def launch(self) -> None:
        try:
            self.current.launch()
        except NotEmulated as lack:
            self.current = self.instead(lack)
            raise RunAgain from None

    def timed(self, count: int) -> float:
        return self.current.timed(count)

    def collect(self) -> Sequence[Array | None]:
        return self.current.collect()

    def findings(self) -> list[Finding]:
        return self.current.findings()
