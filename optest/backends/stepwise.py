"""Chains and gradients for backends that have one kernel for each op, and no autodiff."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from optest.backends import process_state
from optest.backends.contract import Backend, Declaration, Kernel, Skip
from optest.backends.outputs import check_form
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import fill_poison
from optest.model.programs import Program, Step, Tensor
from optest.model.results import Finding
from optest.model.tolerances import Tolerances, join_precisions


class StepwiseBackend(Backend):
    @abstractmethod
    def prepare_step(self, step: Step, layout: str) -> Kernel:
        """A kernel over the step's own inputs and outputs. Raises Skip or KernelError."""

    def prepare(self, program: Program, layout: str) -> Kernel:
        steps = program.steps
        if not program.backward and len(steps) == 1:
            return self.prepare_step(steps[0], layout)
        given = {tensor.key for tensor in program.inputs}
        kernels = []
        for step in steps:
            is_given = any(tensor.key in given for tensor in step.inputs.values())
            with _concerning(step):
                kernels.append(self.prepare_step(step, layout if is_given else "contiguous"))
        return _Chain(program, kernels)


@contextmanager
def _concerning(step: Step) -> Iterator[None]:
    try:
        yield
    except Skip as skip:
        skip.op = step.op
        raise


class _Chain(Kernel):
    def __init__(self, program: Program, kernels: Sequence[Kernel]) -> None:
        self.program = program
        self.kernels = kernels
        self.clock = kernels[0].clock
        declared = [kernel.declaration for kernel in kernels]
        self.declaration = Declaration(
            join_precisions(d.precision for d in declared),
            # The last step's first: its outputs are the ones compared.
            Tolerances(tuple(entry for d in declared[::-1] for entry in d.tolerances.entries)),
            tuple(dict.fromkeys(note for d in declared for note in d.notes)),
            tuple(hint for d in declared for hint in d.hints),
            tuple(dict.fromkeys(each for d in declared for each in d.assumes)),
            tuple(dict.fromkeys(each for d in declared for each in d.kernels)),
        )

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.inputs = dict(zip((t.key for t in self.program.inputs), inputs, strict=True))
        self.run = run

    def launch(self) -> None:
        self.values: dict[int, Array | None] = dict(self.inputs)
        self.found: list[Finding] = []
        for step, kernel in zip(self.program.steps, self.kernels, strict=True):
            inputs = [self._input(step, name) for name in step.inputs]
            own = zip(step.inputs.items(), inputs, strict=True)
            passed_on = {n: (a, a.tobytes()) for (n, t), a in own if t.key not in self.inputs}
            with _concerning(step), process_state.restored():
                kernel.bind(inputs, [self._poisoned(t) for t in step.outputs.values()], self.run)
                kernel.launch()
            for tensor, array in zip(step.outputs.values(), kernel.collect(), strict=True):
                check_form(array, tensor)
                self.values[tensor.key] = None if array is None else np.array(array, order="C")
            self.found += [replace(f, message=f"{step.op}: {f.message}") for f in kernel.findings()]
            for name, (array, before) in passed_on.items():
                if array.tobytes() != before:
                    message = f"{step.op} changed its input {name}"
                    self.found.append(Finding("input_changed", name, message))

    def timed(self, count: int) -> float:
        """Each step is still bound to what it was last given, so no copy or guard is counted."""
        return sum(kernel.timed(count) for kernel in self.kernels)

    def _input(self, step: Step, name: str) -> Array:
        if (array := self.values[step.inputs[name].key]) is None:
            with _concerning(step):
                raise Skip(f"{step.op} needs {name}, which the forward kernel does not give")
        return array

    def _poisoned(self, tensor: Tensor) -> Array:
        array = np.empty(tensor.shape, DTYPES[tensor.dtype].numpy)
        fill_poison(array, DTYPES[tensor.dtype], self.run)
        return array

    def collect(self) -> Sequence[Array | None]:
        return [self.values[tensor.key] for tensor in self.program.outputs]

    def findings(self) -> list[Finding]:
        return self.found
