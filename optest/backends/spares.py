"""Outputs that a kernel gives and the test does not judge. They still need a place."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from optest.backends.contract import Kernel
from optest.data.dtypes import DTYPES, Array
from optest.data.poison import fill_poison
from optest.model.programs import Step, Tensor
from optest.model.results import Finding


def poisoned(tensor: Tensor, run: int) -> Array:
    array = np.empty(tensor.shape, DTYPES[tensor.dtype].numpy)
    fill_poison(array, DTYPES[tensor.dtype], run)
    return array


def with_spares(step: Step, named: Collection[str]) -> Step:
    """With all the op's usual outputs, and the added ones that the kernel names."""
    if step.user is not None or not (step.unwanted or named):
        return step
    from optest.ops.core.forms import form_of, outputs_of
    from optest.ops.registry import record_of

    op = record_of(step)
    added = [name for name in op.added_outputs if name in named or name in step.outputs]
    names = (*outputs_of(op, step.attrs), *added)
    if names == tuple(step.outputs):
        return step
    form = form_of(op, tuple(step.inputs), names)
    try:
        shapes = form.geometry.infer({n: t.shape for n, t in step.inputs.items()}, step.attrs)
    except ValueError:  # for the kernel to refuse
        shapes = (step.inputs[step.main_input].shape,) * len(names)
    spares = {
        out.name: Tensor(-1, out.name, shape, out.dtype_for(step.dtype, step.attrs), optional=True)
        for out, shape in zip(form.outputs, shapes, strict=True)
    }
    return replace(step, outputs=spares | dict(step.outputs))


def without_spares(kernel: Kernel, step: Step, whole: Step) -> Kernel:
    """For a kernel of `whole`, which `with_spares` made from `step`."""
    return kernel if len(whole.outputs) == len(step.outputs) else _Sparing(kernel, whole)


class Wrapping(Kernel):
    """Another kernel, with other places for its outputs."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.declaration, self.clock = kernel.declaration, kernel.clock

    def launch(self) -> None:
        self.kernel.launch()

    def findings(self) -> list[Finding]:
        return self.kernel.findings()

    def timed(self, count: int) -> float:
        return self.kernel.timed(count)


class _Sparing(Wrapping):
    def __init__(self, kernel: Kernel, whole: Step) -> None:
        super().__init__(kernel)
        self.tensors = list(whole.outputs.values())

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        given = iter(outputs)
        every = [poisoned(t, run) if t.key < 0 else next(given) for t in self.tensors]
        self.kernel.bind(inputs, every, run)

    def collect(self) -> Sequence[Array | None]:
        return [a for t, a in zip(self.tensors, self.kernel.collect(), strict=True) if t.key >= 0]
