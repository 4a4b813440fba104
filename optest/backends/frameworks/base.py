"""What the framework backends share: a whole program goes to the library as one function."""

import importlib
import os
import pkgutil
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from optest.backends.arrays import NumpyArrays
from optest.backends.contract import Backend, Declaration, Kernel, Request, Skip
from optest.backends.stepwise import glue_output
from optest.data.dtypes import DTYPES, Array
from optest.data.layouts import place
from optest.model.programs import Program, Step, Tensor
from optest.ops.reference.graph import decomposed
from optest.ops.reference.wiring import as_backward
from optest.ops.registry import op_of

Function = Callable[..., Any]
"""Over the library's own tensors."""


@dataclass(frozen=True)
class Composed:
    """An op that the library's users write in a line or two of its other ops."""

    function: Function


@dataclass(frozen=True)
class InSteps:
    """One of the library's ops that runs in several steps, each of which rounds to the dtype."""

    function: Function
    where: Callable[[Step, str, str], bool] = lambda step, layout, device: True


Kernels = dict[str, Function | Composed | InSteps]


def merged(package: str, table: str) -> dict[str, Any]:
    """The tables of this name in all of a package's modules, as one."""
    found: dict[str, Any] = {}
    for entry in pkgutil.iter_modules(importlib.import_module(package).__path__):
        found |= getattr(importlib.import_module(f"{package}.{entry.name}"), table, {})
    return found


class FrameworkBackend(Backend):
    arrays: NumpyArrays
    kernels: Kernels
    compiles: bool
    takes: Mapping[str, tuple[str, ...]] = {}
    """By op, the features that its entry in `kernels` takes."""

    def __init__(self, request: Request) -> None:
        # Compilers write to the working folder and to the temporary one.
        os.makedirs(request.scratch, mode=0o700)
        os.chdir(request.scratch)
        os.environ["TMPDIR"] = tempfile.tempdir = request.scratch

    @abstractmethod
    def build(self, program: Program) -> Function:
        """From the program's inputs to a sequence of its outputs."""

    def recover(self, error: Exception) -> None:
        """Leaves the framework fit for the next test, after a launch has raised this."""

    @abstractmethod
    def lack(self, error: Exception) -> str | None:
        """The reason to skip, where the error only says that the library has no such kernel."""

    def precision(self, program: Program, layout: str) -> str:
        return "storage"

    def is_composed(self, step: Step) -> bool:
        return isinstance(self.kernels.get(step.op), Composed)

    def environment(self) -> dict[str, Any]:
        return self.arrays.environment()

    def is_spoilt(self) -> bool:
        return self.arrays.is_spoilt()

    def function(self, step: Step) -> Function:
        """It is told by a flag of each added output that the step has."""
        kernel = self.kernels[step.op]
        function = kernel.function if isinstance(kernel, Composed | InSteps) else kernel
        added = {name: True for name in step.outputs if name in step.features}
        return partial(function, **added) if added else function

    def admit(self, program: Program) -> None:
        for step in program.forward:
            if features := [
                each for each in step.features if each not in self.takes.get(step.op, ())
            ]:
                raise Skip(f"{self.arrays.name}'s {step.op} is not mapped with {features[0]}")

    def prepare(self, program: Program, layout: str) -> Kernel:
        given, program = program, self._in_own_ops(program)
        for step in program.forward:
            if not step.is_glue and (step.user is not None or step.op not in self.kernels):
                whose = "" if step.user is None else "kernel for your own "
                raise Skip(f"{self.arrays.name} has no {whose}{step.op}")
            self.arrays.check(step.tensors, layout)
        kernel = _Whole(self, program)
        if self.compiles:
            kernel.warm_up(layout)
        # Derivatives that are a formula run as several of the library's kernels.
        by_formula = any(not step.op.endswith("_grad") for step in program.backward)
        is_opened = program.forward != given.forward
        precision = "storage" if is_opened or by_formula else self.precision(program, layout)
        is_composed = is_opened or any(map(self.is_composed, program.forward))
        notes = (f"composed of {self.arrays.name}'s other ops",) * is_composed
        kernel.declaration = Declaration(precision, notes=notes)
        return kernel

    def _in_own_ops(self, program: Program) -> Program:
        """An op that the library lacks is composed of its others. Autodiff gives its gradient."""

        def stays(step: Step) -> bool:
            return step.user is not None or step.op in self.kernels

        if all(map(stays, program.forward)):
            return program
        program = as_backward(program) or program
        return replace(program, forward=decomposed(program.forward, keeps=stays))

    def forward(self, program: Program) -> Function:
        """From the forward inputs to the outputs, or to those that are differentiated."""
        places = {tensor.key: at for at, tensor in enumerate(program.operands)}
        calls = []
        for step in program.forward:
            operands = tuple(places[tensor.key] for tensor in step.inputs.values())
            calls.append((self._by_position(step), operands, dict(step.attrs), len(step.outputs)))
            places |= {t.key: len(places) + n for n, t in enumerate(step.outputs.values())}
        wanted = tuple(places[tensor.key] for tensor in program.results or program.outputs)

        # In plain loops over tuples, which every library's compiler can follow.
        def whole(*inputs: Any) -> tuple[Any, ...]:
            values = inputs
            for function, operands, attrs, count in calls:
                result = function(*[values[at] for at in operands], **attrs)
                outputs = tuple(result) if isinstance(result, (tuple, list)) else (result,)
                values += outputs
                for _ in range(count - len(outputs)):  # an optional one that the library lacks
                    values += (None,)
            results: tuple[Any, ...] = ()
            for at in wanted:
                if values[at] is not None:
                    results += (values[at],)
            return results

        return whole

    def _by_position(self, step: Step) -> Function:
        if step.is_glue and not step.inputs:
            constant = self.arrays.from_host(glue_output(step, []))
            return lambda value: constant
        if step.is_glue:
            return lambda x: x
        function = self.function(step)
        if step.order is None:
            return function
        order, names = step.order, tuple(step.inputs)
        added = [name for name in names if name not in order]

        def call(*values: Any, **attrs: Any) -> Any:
            positional = [values[names.index(name)] if name in names else None for name in order]
            return function(
                *positional, **{name: values[names.index(name)] for name in added}, **attrs
            )

        return call


def differentiated(program: Program) -> list[int]:
    """The positions, among a backward program's inputs, of those whose gradients are wanted."""
    return [program.inputs.index(tensor) for tensor in program.wrt]


def shows_forward(program: Program) -> bool:
    """Whether a backward program gives the forward output before the gradients."""
    return len(program.outputs) > len(program.wrt)


def seed_of(program: Program) -> int | None:
    return next((step.attrs["seed"] for step in program.forward if "seed" in step.attrs), None)


def every_axis(axis: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    """A reduction's `axis`, as a tuple counted from the front."""
    axes = range(rank) if axis is None else (axis,) if isinstance(axis, int) else axis
    return tuple(each + rank if each < 0 else each for each in axes)


def pads_by_axis(pads: Sequence[int], rank: int) -> list[tuple[int, int]]:
    """From the flat list that starts at the last axis."""
    given = list(zip(pads[::2], pads[1::2], strict=True))
    return [(0, 0)] * (rank - len(given)) + given[::-1]


class _Whole(Kernel):
    def __init__(self, backend: FrameworkBackend, program: Program) -> None:
        self.backend = backend
        self.arrays = backend.arrays
        self.clock = backend.arrays.clock
        self.program = program
        self.function = backend.build(program)

    def warm_up(self, layout: str) -> None:
        """Compile now, so that it does not count as the kernel's time."""
        try:
            self.bind(list(_stand_ins(self.program, layout)), [], 0)
            self.launch()
        except Skip:
            raise
        except Exception:  # the real launch will raise it again, if the real inputs cause it
            pass

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.hosts = inputs
        self.inputs = [self.arrays.from_host(array) for array in inputs]

    def launch(self) -> None:
        try:
            self.outputs = self.function(*self.inputs)
            self.arrays.finish(self.outputs)
        except Exception as error:
            self.backend.recover(error)
            if reason := self.backend.lack(error):
                raise Skip(reason) from None
            raise

    def timed(self, count: int) -> float:
        return self.arrays.timed(lambda: self.function(*self.inputs), count)

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back(self.hosts, self.inputs)
        given = [self.arrays.to_host(output) for output in self.outputs]
        return given + [None] * (len(self.program.outputs) - len(given))


def _stand_ins(program: Program, layout: str) -> Iterator[Array]:
    """Harmless values: 0 is always a valid index, and 1 a valid divisor."""
    for tensor in program.inputs:
        placement, dtype = place(tensor.shape, tensor.layout or layout), DTYPES[tensor.dtype]
        memory = np.full(placement.extent, not _is_index(tensor, program), dtype.numpy)
        strides = [stride * dtype.itemsize for stride in placement.strides]
        yield as_strided(memory[placement.offset :], tensor.shape, strides)


def _is_index(tensor: Tensor, program: Program) -> bool:
    return any(
        operand.role == "index" and step.inputs[operand.name] == tensor
        for step in program.forward
        for operand in op_of(step).inputs
    )
