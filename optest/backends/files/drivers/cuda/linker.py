"""Builds an entry into a library whose functions all run on the host, bare kernels' included."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from optest.backends.contract import KernelError, Skip
from optest.backends.files.drivers.c.driver import bound_call
from optest.backends.files.drivers.c.linkage import Function, Linker, c_type, passed_dtypes
from optest.backends.files.drivers.c.marshalling import Marshaller
from optest.backends.files.drivers.c.toolchain import Toolchain
from optest.backends.files.format.entries import Entry, kernel_error
from optest.backends.files.plan.calls import Launch, Plan
from optest.data.dtypes import ADDED_DTYPES

_HOST_CODE = Path(__file__).with_name("launch.cuh")
_NARROW = {
    "float16": ("__half", "cuda_fp16.h"),
    "bfloat16": ("__nv_bfloat16", "cuda_bf16.h"),
    "float8_e4m3fn": ("__nv_fp8_e4m3", "cuda_fp8.h"),
    "float8_e5m2": ("__nv_fp8_e5m2", "cuda_fp8.h"),
}
_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long"}


def cuda_type(dtype: str) -> str:
    """Integers are those of <stdint.h>, which NVRTC lacks."""
    if dtype in ADDED_DTYPES:  # as bits, since only some toolkits have types for them
        return "unsigned char"
    sign, is_integer, bits = dtype.partition("int")
    if is_integer:
        return f"{'unsigned' if sign else 'signed'} {_INTEGERS[bits]}"
    return _NARROW[dtype][0] if dtype in _NARROW else c_type(dtype, "cpp")


def prologue(plan: Plan) -> str:
    """The macros, after the header of each type that the calls use."""
    used = {plan.step.dtype, *passed_dtypes(plan)}
    headers = {_NARROW[name][1] for name in used if name in _NARROW}
    lines = (f"#include <{header}>\n" for header in sorted(headers))
    return "".join(lines) + plan.macros(cuda_type(plan.step.dtype))


def three(sizes: Sequence[int] | None) -> tuple[int, ...]:
    return (*(sizes or ()), 1, 1, 1)[:3]


def check_sizes(plan: Plan) -> None:
    """The device knows its own limits, but only of numbers that reach it whole."""
    for launch in plan.launches:
        largest = max((*(launch.grid or ()), *(launch.block or ()), launch.shared))
        if launch.grid and largest >= 1 << 31:
            raise kernel_error(launch.call, f"{largest} is too large for a CUDA launch")


def built_alike(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    groups: dict[object, list[Entry]] = {}
    for entry in (entry for entry in entries if entry.source):
        macros = (*((name, each.text) for name, each in entry.defines.items()), *entry.tune)
        alone = entry if entry.calls[0].is_setup else None  # its globals are its own
        key = (entry.source, entry.library, entry.include, entry.flags, macros, alone)
        groups.setdefault(key, []).append(entry)
    yield from groups.values()


class CudaLinker(Linker):
    """For entries that are built alike. A build takes seconds, so one serves as many as it can."""

    def __init__(self, entries: Sequence[Entry], toolchain: Toolchain) -> None:
        super().__init__(entries[0], toolchain)
        self.entries = entries
        self._together: dict[str, list[Function] | None] = {}

    def type_of(self, dtype: str) -> str:
        return cuda_type(dtype)

    def preamble(self, plan: Plan, dtype: str) -> str:
        return f'#include "{_HOST_CODE}"\n{prologue(plan)}'

    def addressed(self, launch: Launch) -> str:
        kernel = f"&{launch.callee}"
        return (
            f"optest_bare<decltype({kernel}), {kernel}>::launch"
            if launch.call.grid
            else launch.callee
        )

    def statement(self, plan: Plan, launch: Launch, arguments: str) -> str:
        if launch.call.grid is None:
            return super().statement(plan, launch, arguments)
        configured = f"{launch.callee}<<<OPTEST_GRID, OPTEST_BLOCK, optest_sizes[6]>>>"
        return f"{configured}({arguments}); return 0;"

    def assignment(self, variable: str, value: str) -> str:
        """Only the runtime can tell a variable of the device from one of the host."""
        whole, kind = variable.partition(".")[0], f"decltype({variable})"
        offset = f"(char*)&{variable} - (char*)&{whole}"
        copy = f"cudaMemcpyToSymbol({whole}, &optest_value, sizeof optest_value, {offset})"
        on_host = f"cudaGetLastError(); *({kind}*)(void*)&{variable} = optest_value;"
        return f"{kind} optest_value = {value}; if ({copy} != cudaSuccess) {{ {on_host} }}"

    def lacking_type(self, plan: Plan) -> None:
        """CUDA has arithmetic for all that it has a type for."""

    def by_address(self, plan: Plan, launches: Sequence[Launch]) -> list[Function] | None:
        if any(launch.call.is_setup for launch in launches):
            return super().by_address(plan, launches)
        every = self._every_launch(plan.step.dtype)
        names, wanted = list(every), list(map(self.addressed, launches))
        if set(wanted) < set(names):
            key = self.preamble(plan, plan.step.dtype)
            if key not in self._together:
                self._together[key] = None
                with suppress(KernelError, Skip):  # it may be another entry's fault
                    self._together[key] = super().by_address(plan, list(every.values()))
            if functions := self._together[key]:
                return [functions[names.index(name)] for name in wanted]
        return super().by_address(plan, launches)

    def _every_launch(self, dtype: str) -> dict[str, Launch]:
        """Without their arguments, and with template arguments as they are written."""
        found: dict[str, Launch] = {}
        for entry in (entry for entry in self.entries if dtype in (entry.dtypes or [dtype])):
            for call in entry.calls:
                pieces = ", ".join(piece.text for piece in call.template or ())
                callee = call.name + f"<{pieces}>" * (call.template is not None)
                launch = Launch(call, callee, (), {}, None, None, 0)
                found.setdefault(self.addressed(launch), launch)
        return found


class Library:
    """A plan's functions, as nvcc or the emulator built them."""

    def __init__(self, plan: Plan, functions: Sequence[Function]) -> None:
        self.plan = plan
        self.functions = functions
        self.handle = functions[0].library

    def bound(self, index: int, marshaller: Marshaller) -> Callable[[], None]:
        launch = self.plan.launches[index]
        call = bound_call(self.plan, launch, self.functions[index], marshaller)
        if launch.grid is None:
            return call
        sizes = (ctypes.c_uint * 7)(*three(launch.grid), *three(launch.block), launch.shared)

        def configured() -> None:
            self.handle.optest_configure(sizes)
            call()

        return configured

    def take_error(self) -> str | None:
        """Waits for the device. The library has a CUDA runtime of its own, with its own errors."""
        if not self.plan.entry.source:
            return None
        self.handle.optest_finish.restype = ctypes.c_char_p
        message: bytes | None = self.handle.optest_finish()
        return None if message is None else message.decode()
