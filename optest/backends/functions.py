"""`kernels.py`: each function that is named like an op is its kernel."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from optest.backends import asides
from optest.backends.allocations.guard import GuardedAllocations
from optest.backends.arrays import ARRAYS, NumpyArrays
from optest.backends.contract import Declaration, Kernel, KernelError, Request, RuledOut
from optest.backends.outputs import unpack
from optest.backends.stepwise import StepwiseBackend
from optest.backends.triton_launches import watching_triton
from optest.data.dtypes import Array
from optest.model.files import import_file, locate
from optest.model.programs import Step
from optest.model.results import Finding, KernelId
from optest.model.tolerances import ASSUMPTIONS, PRECISIONS, join_precisions
from optest.syntax.problems import InputError, Problem, error_in_code, suggest


class FunctionKernel(Kernel):
    """Calls `function(*inputs, **attrs)`, which returns the output or a tuple."""

    def __init__(self, function: Callable[..., Any], step: Step, arrays: NumpyArrays) -> None:
        self.function = function
        self.step = step
        self.arrays = arrays
        self.clock = arrays.clock

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.hosts = inputs
        self.inputs = [self.arrays.from_host(array) for array in inputs]

    def launch(self) -> None:
        self.result = self.function(*self.inputs, **self.step.attrs)
        self.arrays.finish(self.result)

    def timed(self, count: int) -> float:
        return self.arrays.timed(lambda: self.function(*self.inputs, **self.step.attrs), count)

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back(self.hosts, self.inputs)
        outputs = unpack(self.result, list(self.step.outputs.values()))
        return [None if output is None else self.arrays.to_host(output) for output in outputs]


def globals_of(function: object) -> dict[str, Any]:
    return getattr(function, "__globals__", {})


def declined(step: Step, error: NotImplementedError) -> RuledOut:
    return RuledOut(str(error) or f"{step.op} raised NotImplementedError")


class _UserKernel(FunctionKernel):
    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.arrays.adapt_to(self.step)
        super().bind(inputs, outputs, run)
        self.allocations = GuardedAllocations(self.arrays, list(self.step.outputs.values()), run)

    def launch(self) -> None:
        try:
            with watching_triton(), self.allocations.active(globals_of(self.function)):
                super().launch()
        except NotImplementedError as error:
            raise declined(self.step, error) from None

    def findings(self) -> list[Finding]:
        outputs = unpack(self.result, list(self.step.outputs.values()))
        self.allocations.account_for(outputs, self.inputs)
        if not self.arrays.shares_host_memory:
            asides.tell("guard_off", "no bands around inputs on a device; a backend file has them")
        return self.allocations.findings()


class FunctionsBackend(StepwiseBackend):
    is_users = True

    def __init__(self, request: Request) -> None:
        self.file = request.target
        try:
            self.members = vars(import_file(self.file))
        except (Exception, SystemExit) as error:
            raise error_in_code(self.file, error) from None
        library = self._choice("ARRAYS", self.members.get("ARRAYS", "numpy"), list(ARRAYS))
        self.arrays = ARRAYS[library](request.device)
        self.declaration = Declaration(
            join_precisions(self._choices("PRECISION", PRECISIONS)),
            assumes=tuple(dict.fromkeys(self._choices("ASSUMES", ASSUMPTIONS))),
        )

    def _choices(self, name: str, options: Sequence[str]) -> list[str]:
        given = self.members.get(name, ())
        words = given if isinstance(given, list | tuple | set) else re.split("[+,]", str(given))
        return [self._choice(name, word, options) for word in words]

    def _choice(self, name: str, given: object, options: Sequence[str]) -> str:
        value = str(given).strip().lower()
        if value not in options:
            lines = locate(self.file).read_text(errors="replace").split("\n")
            line = next((n for n, text in enumerate(lines, 1) if text.startswith(name)), 0)
            cause = f"{name} cannot be '{value}'"
            raise InputError(Problem(self.file, line, cause, suggest(value, options)))
        return value

    def environment(self) -> dict[str, Any]:
        return self.arrays.environment()

    def is_spoilt(self) -> bool:
        return self.arrays.is_spoilt()

    def prepare_step(self, step: Step, layout: str) -> Kernel:
        function = self._function(step.op)
        self.arrays.check([*step.inputs.values(), *step.outputs.values()], layout)
        try:
            inspect.signature(function).bind(*step.inputs, **step.attrs)
        except TypeError as error:
            call = ", ".join([*step.inputs, *(f"{name}=..." for name in step.attrs)])
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
            cause = f"{step.op} is called as {step.op}({call}), which does not fit: {error}"
            raise KernelError(str(Problem(self.file, line, cause))) from None
        except ValueError:  # a built-in with no signature to check
            pass
        kernel = _UserKernel(function, step, self.arrays)
        kernel.declaration = replace(self.declaration, kernels=(KernelId(step.op, step.dtype),))
        return kernel

    def _function(self, op: str) -> Callable[..., Any]:
        functions: dict[str, Callable[..., Any]] = {
            name: member
            for name, member in self.members.items()
            if callable(member) and not isinstance(member, type)
        }
        if op in functions:
            return functions[op]
        from optest.ops.registry import find_op

        for name, function in functions.items():
            if not name.startswith("_") and (spelt := find_op(name)) and spelt.name == op:
                return function
        raise RuledOut(f"{self.file} has no function {op}")
