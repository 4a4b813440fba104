"""Runs the references of steps for their values alone."""

from collections.abc import Callable, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded
from optest.model.programs import Step, Tensor
from optest.ops.core.conventions import Choices
from optest.ops.core.record import Op
from optest.ops.reference.graph import decomposed
from optest.ops.registry import op_of


def mask_of(step: Step) -> Tensor:
    return step.outputs["mask"]


def operands_of(op: Op, step: Step) -> list[Tensor]:
    return [*step.inputs.values(), mask_of(step)] if op.random else list(step.inputs.values())


def _in_wide_type(value: Array, dtype: DType) -> Array:
    if dtype.is_float:
        return value.astype(np.float64, copy=False)
    return rounded(np.rint(value) if value.dtype.kind == "f" else value, dtype)


def run_step(op: Op, step: Step, inputs: Sequence[Array], follow: Choices) -> list[Array]:
    computed = zip(op.compute(inputs, step.attrs, follow), step.outputs.values(), strict=True)
    return [_in_wide_type(value, DTYPES[tensor.dtype]) for value, tensor in computed]


def run_steps(steps: Sequence[Step], values: dict[int, Array], follow: Choices) -> None:
    """Add each step's outputs to `values`."""
    run_primitives(decomposed(steps), inner := dict(values), follow)
    values |= {key: value for key, value in inner.items() if key >= 0}


def run_primitives(
    steps: Sequence[Step],
    values: dict[int, Array],
    follow: Choices,
    kept: Callable[[Tensor, Array], Array] = lambda tensor, value: value,
) -> None:
    """A random step whose mask is not among the values keeps all."""
    with np.errstate(all="ignore"):
        for step in steps:
            op = op_of(step)
            if op.random:
                first = values[next(iter(step.inputs.values())).key]
                values.setdefault(mask_of(step).key, np.ones(first.shape))
            outputs = run_step(op, step, [values[t.key] for t in operands_of(op, step)], follow)
            for tensor, output in zip(step.outputs.values(), outputs, strict=True):
                values.setdefault(tensor.key, kept(tensor, output))
