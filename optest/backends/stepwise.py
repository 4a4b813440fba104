"""Graphs and gradients for backends that have one kernel for each op, and no autodiff."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from optest.backends import process_state
from optest.backends.contract import Backend, Declaration, Kernel, RuledOut, Skip, refuse_novelties
from optest.backends.outputs import check_form
from optest.backends.spares import poisoned
from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow, widen
from optest.model.programs import Program, Step
from optest.model.results import Finding
from optest.model.tolerances import Tolerances, join_precisions


class StepwiseBackend(Backend):
    @abstractmethod
    def prepare_step(self, step: Step, layout: str) -> Kernel:
        """A kernel over the step's own inputs and outputs. Raises Skip or KernelError."""

    def has_kernel(self, op: str) -> bool:
        """Asked of a graph's name, to find a kernel that fuses it."""
        return False

    def admit(self, program: Program) -> None:
        for step in program.steps:
            refuse_novelties(step)

    def as_run(self, program: Program) -> Program:
        """With the fused kernel in place of the steps, where there is one."""
        if program.fused and self.has_kernel(program.fused.op):
            return Program(program.inputs, program.outputs, (program.fused,))
        return program

    def with_autograd(self, step: Step, layout: str, program: Program) -> Kernel | None:
        """For a backward program whose forward pass is this step. None where there is no way."""
        return None

    def prepare(self, program: Program, layout: str) -> Kernel:
        try:
            return self._by_steps(self.as_run(program), layout)
        except RuledOut:
            if kernel := self._by_later_partners(program, layout):
                return kernel
            if (step := self._forward_step(program)) is None:
                raise
            with _concerning(step):
                kernel = self.with_autograd(step, layout, program)
            if kernel is None:
                raise
            return kernel

    def _by_later_partners(self, program: Program, layout: str) -> Kernel | None:
        """Where the backend has `sqrt_grad`, say, and not the ops of the formula for it."""
        from optest.ops.reference.autodiff import later_partner
        from optest.ops.reference.wiring import through_later_partners

        partners = filter(None, map(later_partner, program.forward if program.backward else ()))
        if not any(self.has_kernel(partner.name) for partner in partners):
            return None
        kernel = self._by_steps(through_later_partners(program), layout)
        # The bound is the formula's, and this kernel may group the factors otherwise.
        precision = join_precisions([kernel.declaration.precision, "storage"])
        kernel.declaration = replace(kernel.declaration, precision=precision)
        return kernel

    def _forward_step(self, program: Program) -> Step | None:
        """The one kernel to differentiate, where the backend has none for its gradient."""
        fused = program.fused
        if not program.backward:
            return None
        if fused and self.has_kernel(name := fused.op.removesuffix("_grad")):
            inputs, outputs = (
                {t.name: t for t in ts} for ts in (program.operands, program.results)
            )
            step = replace(fused, op=name, inputs=inputs, outputs=outputs)
        elif len(program.forward) == 1:
            step = program.forward[0]
        else:
            return None
        has_only_forward = self.has_kernel(step.op) and not self.has_kernel(step.op + "_grad")
        return step if has_only_forward else None

    def _by_steps(self, program: Program, layout: str) -> Kernel:
        steps = program.steps
        if all(step.is_glue for step in steps):
            raise RuledOut("it only copies values, so no kernel would be tested")
        if not program.backward and len(steps) == 1 and program.is_chain:
            with _concerning(steps[0]):
                return self.prepare_step(steps[0], layout)
        given = {tensor.key for tensor in program.inputs}
        kernels: list[Kernel] = []
        for step in steps:
            own = layout if any(t.key in given for t in step.inputs.values()) else "contiguous"
            with _concerning(step):
                kernels.append(_Glue(step) if step.is_glue else self.prepare_step(step, own))
        return _Chain(program, kernels)


class _Glue(Kernel):
    def __init__(self, step: Step) -> None:
        self.step = step

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.inputs = inputs

    def launch(self) -> None:
        self.output = glue_output(self.step, self.inputs)

    def collect(self) -> Sequence[Array | None]:
        return [self.output]

    def timed(self, count: int) -> float:
        return 0.0


def glue_output(step: Step, inputs: Sequence[Array]) -> Array:
    from optest.ops.core.glue import GLUE

    with np.errstate(all="ignore"):
        value = GLUE[step.op].reference(*map(widen, inputs), **step.attrs)
        return narrow(np.array(value), DTYPES[step.outputs["y"].dtype])


@contextmanager
def _concerning(step: Step) -> Iterator[None]:
    try:
        yield
    except Skip as skip:
        skip.op = step.op
        raise


def _mutated(step: Step) -> set[str]:
    return {tensor.overwrites for tensor in step.outputs.values()}


class _Chain(Kernel):
    def __init__(self, program: Program, kernels: Sequence[Kernel]) -> None:
        self.program = program
        self.kernels = kernels
        self.clock = next(k.clock for k in kernels if not isinstance(k, _Glue))
        declared = [kernel.declaration for kernel in kernels]
        unfused = [f"{program.fused.op} ran step by step"] if program.fused else []
        self.declaration = Declaration(
            join_precisions(d.precision for d in declared),
            # The last step's first: its outputs are the ones compared.
            Tolerances(tuple(entry for d in declared[::-1] for entry in d.tolerances.entries)),
            tuple(dict.fromkeys([*(note for d in declared for note in d.notes), *unfused])),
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
            passed_on = {
                n: (a, a.tobytes())
                for (n, t), a in own
                if t.key not in self.inputs and n not in _mutated(step)
            }
            with _concerning(step), process_state.Restored():
                kernel.bind(
                    inputs, [poisoned(t, self.run) for t in step.outputs.values()], self.run
                )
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
        return array.copy() if name in _mutated(step) else array

    def collect(self) -> Sequence[Array | None]:
        return [self.values[tensor.key] for tensor in self.program.outputs]

    def findings(self) -> list[Finding]:
        return self.found
