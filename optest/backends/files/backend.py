"""The backend of a backend file, which hands each test to the driver of its entry's type."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optest.backends.contract import Kernel, Request, Skip
from optest.backends.counting import cut_to_count
from optest.backends.files.format.entries import Entry, Text, Tuning
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.format.reading import read_backend_file
from optest.backends.files.plan.calls import Plan
from optest.backends.files.plan.matching import entries_for, find_plan, with_distinct_names
from optest.backends.files.plan.values import macro_text
from optest.backends.spares import without_spares
from optest.backends.stepwise import StepwiseBackend
from optest.model.programs import Program, Step
from optest.model.results import NOTHING_TO_BUILD
from optest.syntax.problems import InputError, Problem, Problems


class Driver(ABC):
    """Runs the entries of one type."""

    @abstractmethod
    def __init__(self, entries: Sequence[Entry], request: Request) -> None:
        """Raises InputError where they cannot run here, with what to install."""

    @abstractmethod
    def environment(self) -> dict[str, Any]: ...

    @abstractmethod
    def kernel(self, plan: Plan) -> Kernel:
        """With `plan.declaration` and its own notes. Raises Skip or KernelError."""

    def constants(self, plan: Plan, names: Sequence[Text]) -> Sequence[Any]:
        """What the source means by these. Raises KernelError."""
        raise NotImplementedError

    def build(self, plan: Plan) -> object:
        """As much of `kernel` as needs no device."""
        raise Skip(f"type {plan.entry.type} has {NOTHING_TO_BUILD}")

    def is_spoilt(self) -> bool:
        return False


class FileBackend(StepwiseBackend):
    is_users = True

    def __init__(self, request: Request) -> None:
        self.file = read_backend_file(request.target)
        self.name = self.file.name
        self.tuning: Tuning = dict(request.tuning)
        types = dict.fromkeys(entry.type for entry in self.file.entries)
        if request.mode and not any(request.mode in KINDS[name].modes for name in types):
            cause = f"type {' and '.join(types)} has no mode '{request.mode}'"
            raise InputError(Problem(request.target, 0, cause))
        problems = Problems()
        self.drivers: dict[str, Driver] = {}
        for name in types:
            with problems.gathering():
                entries = [entry for entry in self.file.entries if entry.type == name]
                self.drivers[name] = pkgutil.resolve_name(KINDS[name].driver)(entries, request)
        problems.raise_any()

    def environment(self) -> dict[str, Any]:
        return {k: v for driver in self.drivers.values() for k, v in driver.environment().items()}

    def is_spoilt(self) -> bool:
        return any(driver.is_spoilt() for driver in self.drivers.values())

    def plan(self, step: Step, layout: str) -> Plan:
        return find_plan(self.file, with_distinct_names(step), layout, self.tuning, self._constants)

    def _constants(self, plan: Plan, names: Sequence[Text]) -> Sequence[Any]:
        return self.drivers[plan.entry.type].constants(plan, names)

    def admit(self, program: Program) -> None:
        """Each entry says what it takes."""

    def has_kernel(self, op: str) -> bool:
        return bool(entries_for(self.file, op, is_own=True))

    def _plans(self, program: Program, layout: str) -> list[Plan]:
        return [self.plan(step, layout) for step in self.as_run(program).steps if not step.is_glue]

    def tunable(self, program: Program, layout: str) -> dict[str, tuple[str, ...]]:
        tuned = (plan.entry.tune for plan in self._plans(program, layout))
        return {name: tuple(map(macro_text, each[name])) for each in tuned for name in each}

    def build_only(self, program: Program, layout: str) -> None:
        for plan in self._plans(program, layout):
            self.drivers[plan.entry.type].build(plan)

    def prepare_step(self, step: Step, layout: str) -> Kernel:
        plan = self.plan(step, layout)
        kernel, whole = cut_to_count(self._kernel(plan), plan.step)
        return without_spares(kernel, step, whole)

    def _kernel(self, plan: Plan) -> Kernel:
        kernel = self.drivers[plan.entry.type].kernel(plan)
        own = replace(self.file.identify(plan.entry, plan.step.dtype), op=plan.step.op)
        kernel.declaration = replace(kernel.declaration, kernels=(own,) * self.is_users)
        return kernel

    def with_autograd(self, step: Step, layout: str, program: Program) -> Kernel | None:
        if not any(e.arrays == "torch" for e in entries_for(self.file, step.op, is_own=True)):
            return None
        from optest.backends.autograd import Differentiable, ThroughAutograd

        kernel = self._kernel(plan := self.plan(step, layout))
        if cut_to_count(kernel, plan.step)[0] is not kernel:
            return None
        if isinstance(kernel, Differentiable) and kernel.arrays.name == "torch":
            return ThroughAutograd(kernel, plan.step, program)
        return None
