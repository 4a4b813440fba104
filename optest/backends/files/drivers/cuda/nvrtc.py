"""Bare kernels where there is no nvcc: NVRTC builds a cubin, and CuPy loads and launches it.

NVRTC cannot say which headers it read, so no build is kept beyond the worker's life.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from optest.backends.arrays import require
from optest.backends.contract import KernelError
from optest.backends.files.drivers.c import constants
from optest.backends.files.drivers.c.linkage import line_marker
from optest.backends.files.drivers.c.marshalling import Marshaller
from optest.backends.files.drivers.c.prototypes import Prototype, read_prototypes
from optest.backends.files.drivers.c.toolchain import build_failed
from optest.backends.files.drivers.cuda import flags
from optest.backends.files.drivers.cuda.linker import prologue, three
from optest.backends.files.format.entries import Entry, Text, kernel_error
from optest.backends.files.plan.calls import Plan
from optest.syntax.problems import usage_error

_INSTALL = "the CUDA toolkit, or optest with the extra cuda12 or cuda13"


@dataclass(frozen=True)
class Cubin:
    path: Path
    names: tuple[str, ...]
    """Each launch's kernel, mangled."""
    prototypes: tuple[Prototype, ...]


class Nvrtc:
    def __init__(self, arch: str, folder: Path, *, forced: bool) -> None:
        """Raises InputError."""
        self.nvrtc = require("cupy_backends.cuda.libs.nvrtc", _INSTALL)
        try:
            self.version = ".".join(map(str, self.nvrtc.getVersion()))
        except Exception:
            raise usage_error("there is neither nvcc nor NVRTC", f"install {_INSTALL}") from None
        headers = require("cuda.pathfinder", _INSTALL).find_nvidia_header_directory("cudart")
        self.options = [f"-I{headers}"] if headers else []
        self.arch, self.forced = arch, forced
        self.folder = folder
        self._known: dict[tuple[object, ...], Cubin | KernelError] = {}
        self._constants: dict[tuple[str, str], int | float] = {}

    def constants(self, plan: Plan, names: Sequence[Text]) -> list[int | float]:
        """Raises KernelError."""
        unit = _unit(plan)
        for name in (name for name in names if (unit, name.text) not in self._constants):
            try:
                cubin = self._cubin_of(plan.entry, unit + constants.probe(0, name, "__device__"))
            except KernelError:
                self._cubin_of(plan.entry, unit)  # for the source's own errors
                raise constants.unknown_constant(plan, name) from None
            self._constants[unit, name.text] = constants.in_cubin(cubin, name)
        return [self._constants[unit, name.text] for name in names]

    def _cubin_of(self, entry: Entry, unit: str) -> bytes:
        with self._compiled(entry, unit, [], []) as program:
            return bytes(self.nvrtc.getCUBIN(program))

    def cubin(self, plan: Plan) -> Cubin:
        """Raises KernelError."""
        entry = plan.entry
        unit, kernels = _unit(plan), [f"&{e.callee}" for e in plan.launches]
        key = (entry, unit, *kernels)
        if key not in self._known:
            try:
                self._known[key] = self._build(entry, unit, kernels)
            except KernelError as error:
                self._known[key] = error
        if isinstance(known := self._known[key], KernelError):
            raise known.with_traceback(None)
        return known

    def _build(self, entry: Entry, unit: str, kernels: Sequence[str]) -> Cubin:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        path = self.folder / f"{len(self._known)}.cubin"
        variables = [(f"optest_entry_{n}", call.name) for n, call in enumerate(entry.calls)]
        described = "".join(
            f"{line_marker(call)}__device__ decltype({kernel}) {variable};\n"
            for call, kernel, (variable, _) in zip(entry.calls, kernels, variables, strict=True)
        )
        # Only a debug build describes the prototypes, and that is not the one to test.
        with self._compiled(entry, unit + described, [], ["-G"]) as program:
            path.write_bytes(self.nvrtc.getCUBIN(program))
        if (prototypes := read_prototypes(path, variables)) is None:
            cause = "NVRTC does not describe this kernel's parameters"
            raise kernel_error(entry.at("call"), cause, "install nvcc")
        with self._compiled(entry, unit, kernels, []) as program:
            path.write_bytes(self.nvrtc.getCUBIN(program))
            names = tuple(self.nvrtc.getLoweredName(program, kernel) for kernel in kernels)
        return Cubin(path, names, tuple(prototypes))

    @contextmanager
    def _compiled(
        self, entry: Entry, unit: str, kernels: Sequence[str], options: Sequence[str]
    ) -> Iterator[int]:
        nvrtc = self.nvrtc
        program = nvrtc.createProgram(unit, "optest_unit.cu", (), ())
        try:
            for kernel in dict.fromkeys(kernels):
                nvrtc.addNameExpression(program, kernel)
            own = flags.for_nvrtc(entry, self.arch, forced=self.forced)
            nvrtc.compileProgram(program, (*own, *self.options, *options))
            yield program
        except nvrtc.NVRTCError as error:
            words = nvrtc.getProgramLog(program).strip("\0\n") or str(error)
            hint = (
                "there is no nvcc, and NVRTC takes no host code, host headers or deduced templates"
            )
            raise build_failed(entry, f"{hint}\n{words}") from None
        finally:
            nvrtc.destroyProgram(program)


def _unit(plan: Plan) -> str:
    entry = plan.entry
    return prologue(plan) + "".join(f'#include "{entry.folder / name}"\n' for name in entry.source)


@cache
def _load(cupy: Any, path: Path) -> Any:
    return cupy.RawModule(path=str(path))


class Module:
    """A plan's kernels, as NVRTC built them."""

    def __init__(self, plan: Plan, cubin: Cubin, cupy: Any) -> None:
        self.plan = plan
        self.cubin = cubin
        self.module = _load(cupy, cubin.path)

    def bound(self, index: int, marshaller: Marshaller) -> Callable[[], None]:
        launch, parameters = self.plan.launches[index], self.cubin.prototypes[index].parameters
        kernel = self.module.get_function(self.cubin.names[index])
        if launch.shared > kernel.max_dynamic_shared_size_bytes:
            kernel.max_dynamic_shared_size_bytes = launch.shared
        packed = (
            bytes(marshaller.argument(argument, parameter.type))
            for argument, parameter in zip(launch.arguments, parameters, strict=True)
        )
        # CuPy passes a NumPy array of one element by value, whatever its dtype.
        values = tuple(np.frombuffer(bytearray(raw), [("", "u1", len(raw))]) for raw in packed)
        grid, block = three(launch.grid), three(launch.block)

        def call() -> None:
            try:
                kernel(grid, block, values, shared_mem=launch.shared)
            except RuntimeError as error:  # or it would count as the kernel's refusal
                raise KernelError(f"CUDA: {error}") from None

        return call

    def take_error(self) -> None:
        """CuPy raises the errors of these launches itself."""
