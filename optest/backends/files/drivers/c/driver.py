"""`type: c` and `type: cpp`."""

import ctypes
import faulthandler
from collections.abc import Callable, Sequence
from typing import Any

from optest.backends.contract import Kernel, Request
from optest.backends.files.backend import Driver
from optest.backends.files.drivers.c.linkage import Function, Linker, in_libraries, leaves_of
from optest.backends.files.drivers.c.marshalling import (
    Marshaller,
    check_call,
    natural_type,
    simple_type,
)
from optest.backends.files.drivers.c.toolchain import Toolchain, compiler_version
from optest.backends.files.drivers.fences import FencedKernel
from optest.backends.files.format.entries import Entry, Text, kernel_error
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Number
from optest.data.dtypes import Array
from optest.syntax.problems import Problems


class NativeDriver(Driver):
    def __init__(self, entries: Sequence[Entry], request: Request) -> None:
        faulthandler.disable()  # a crash in C has no Python stack worth showing
        self.linkers: dict[Entry, Linker] = {}
        self.loaded: dict[Entry, list[Function]] = {}
        problems = Problems()
        for entry in entries:
            with problems.gathering():
                if entry.source:
                    self.linkers[entry] = Linker(entry, Toolchain(entry))
                else:
                    self.loaded[entry] = in_libraries(entry)
        problems.raise_any()

    def environment(self) -> dict[str, Any]:
        used = (linker.toolchain for linker in self.linkers.values())
        return {**{t.language: compiler_version(t.compiler) for t in used}, "device": "cpu"}

    def constants(self, plan: Plan, names: Sequence[Text]) -> Sequence[Any]:
        return self.linkers[plan.entry].constants(plan, names)

    def kernel(self, plan: Plan) -> Kernel:
        functions = self.loaded.get(plan.entry) or self.linkers[plan.entry].functions(plan)
        return _NativeKernel(plan, checked(plan, functions))

    def build(self, plan: Plan) -> Kernel:
        return self.kernel(plan)


def checked(plan: Plan, functions: Sequence[Function]) -> Sequence[Function]:
    """Raises KernelError where a call does not fit its prototype."""
    for launch, function in zip(plan.launches, functions, strict=True):
        if function.prototype is not None:
            check_call(plan, launch, function.prototype)
        elif not function.takes_leaves:
            for text, argument in zip(launch.written, launch.arguments, strict=True):
                if any(isinstance(n, Number) and not n.is_cast for n in leaves_of([argument])):
                    cause = f"'{text}' has no C type, and the library no prototype"
                    raise kernel_error(launch.call, cause, "cast it, as in *int32(x.shape)")
    return functions


def bound_call(
    plan: Plan, launch: Launch, function: Function, marshaller: Marshaller
) -> Callable[[], None]:
    arguments = list(leaves_of(launch.arguments)) if function.takes_leaves else launch.arguments
    result: Any
    if (prototype := function.prototype) is None:
        types = list(map(natural_type, arguments))
        is_flag = any(isinstance(status, bool) for status in plan.entry.success or ())
        dtype = "bool" if is_flag and not launch.call.result else plan.returned_dtype(launch)
        result = simple_type(natural_type(Number(dtype, 0)))
    else:
        types = [parameter.type for parameter in prototype.parameters]
        result = None if prototype.result.kind == "void" else simple_type(prototype.result)
    values = list(map(marshaller.argument, arguments, types))
    callee = ctypes.CFUNCTYPE(result, *map(type, values))(function.address)

    def call() -> None:
        returned = callee(*values)
        if launch.call.result:
            marshaller.results[launch.call.result] = returned
        elif returned is not None and not launch.call.is_setup:
            plan.check_status(launch.callee, returned)

    return call


class _NativeKernel(FencedKernel):
    def __init__(self, plan: Plan, functions: Sequence[Function]) -> None:
        super().__init__(plan)
        self.functions = functions

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        super().bind(inputs, outputs, run)
        addresses = {name: array.ctypes.data for name, array in self.staging.arrays.items()}
        self.marshaller = Marshaller(addresses, self.staging.results)
        launches = zip(self.plan.launches, self.functions, strict=True)
        self.set_calls(
            [(each, bound_call(self.plan, each, f, self.marshaller)) for each, f in launches]
        )

    def call(self) -> None:
        for call in self.calls:
            call()
