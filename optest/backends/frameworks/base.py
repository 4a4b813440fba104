"""What the framework backends share: a whole program goes to the library as one function."""

import os
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from optest.backends.arrays import NumpyArrays
from optest.backends.contract import Backend, Declaration, Kernel, Request, Skip
from optest.data.dtypes import DTYPES, Array
from optest.data.layouts import place
from optest.model.programs import Program, Step, Tensor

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


class FrameworkBackend(Backend):
    arrays: NumpyArrays
    kernels: Kernels
    compiles: bool

    def __init__(self, request: Request) -> None:
        # Compilers write to the working folder and to the temporary one.
        os.makedirs(request.scratch, mode=0o700)
        os.chdir(request.scratch)
        os.environ["TMPDIR"] = tempfile.tempdir = request.scratch

    @abstractmethod
    def build(self, program: Program) -> Function:
        """From the program's inputs to a sequence of its outputs."""

    @abstractmethod
    def lack(self, error: Exception) -> str | None:
        """The reason to skip, where the error only says that the library has no such kernel."""

    def precision(self, program: Program, layout: str) -> str:
        return "storage"

    def is_composed(self, step: Step) -> bool:
        return isinstance(self.kernels[step.op], Composed)

    def notes(self, program: Program) -> list[str]:
        return [
            f"composed of {self.arrays.name}'s other ops"
            for step in program.forward
            if self.is_composed(step)
        ][:1]

    def environment(self) -> dict[str, Any]:
        return self.arrays.environment()

    def is_spoilt(self) -> bool:
        return self.arrays.is_spoilt()

    def function(self, step: Step) -> Function:
        kernel = self.kernels[step.op]
        return kernel.function if isinstance(kernel, Composed | InSteps) else kernel

    def prepare(self, program: Program, layout: str) -> Kernel:
        for step in program.forward:
            if step.user is not None or step.op not in self.kernels:
                whose = "" if step.user is None else "kernel for your own "
                raise Skip(f"{self.arrays.name} has no {whose}{step.op}")
            self.arrays.check([*step.inputs.values(), *step.outputs.values()], layout)
        kernel = _Whole(self, program)
        if self.compiles:
            kernel.warm_up(layout)
        kernel.declaration = Declaration(
            self.precision(program, layout), notes=tuple(self.notes(program))
        )
        return kernel

    def forward(self, program: Program) -> Function:
        """The forward steps as one function, which gives a tuple of the last step's outputs."""
        calls = [(self.function(step), dict(step.attrs)) for step in program.forward]

        def chain(*operands: Any) -> tuple[Any, ...]:
            outputs = operands
            for function, attrs in calls:
                result = function(*operands, **attrs)
                outputs = tuple(result) if isinstance(result, (tuple, list)) else (result,)
                operands = outputs[:1]
            return outputs

        return chain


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


def pair(window: int | Sequence[int]) -> tuple[int, ...]:
    return (window, window) if isinstance(window, int) else tuple(window)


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
            self.bind([_stand_in(tensor, layout) for tensor in self.program.inputs], [], 0)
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
            if reason := self.backend.lack(error):
                raise Skip(reason) from None
            raise

    def timed(self, count: int) -> float:
        return self.arrays.timed(lambda: self.function(*self.inputs), count)

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back(self.hosts, self.inputs)
        given = [self.arrays.to_host(output) for output in self.outputs]
        return given + [None] * (len(self.program.outputs) - len(given))


def _stand_in(tensor: Tensor, layout: str) -> Array:
    """Harmless values: 0 is always a valid index, and 1 a valid divisor."""
    placement, dtype = place(tensor.shape, layout), DTYPES[tensor.dtype]
    memory = np.full(placement.extent, tensor.name not in ("index", "target"), dtype.numpy)
    strides = [stride * dtype.itemsize for stride in placement.strides]
    return as_strided(memory[placement.offset :], tensor.shape, strides)
