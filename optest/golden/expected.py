"""A test's expected outputs as whole tensors, under its pinned conventions, else the first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow
from optest.model.programs import Program, Step
from optest.model.tests import Test
from optest.ops.core.conventions import Choices
from optest.ops.reference.blocks import tile
from optest.ops.reference.evaluation import run_steps
from optest.ops.reference.graph import decomposed
from optest.ops.registry import op_of


def has_fixed_outputs(test: Test) -> bool:
    return not (test.must_refuse or any(op_of(step).is_random for step in test.program.forward))


def _with_numpy_functions(program: Program) -> Program:
    """A golden holds what the user's NumPy function itself gives, with every cast that it makes."""

    def untraced(step: Step) -> Step:
        if step.user is None or step.user.arrays != "numpy" or step.user.forward:
            return step
        return replace(step, user=replace(step.user, untraced="a golden"))

    forward, backward = (tuple(map(untraced, s)) for s in (program.forward, program.backward))
    return replace(program, forward=forward, backward=backward)


def expected_outputs(
    test: Test, inputs: Sequence[Array], given: Mapping[str, Array]
) -> list[Array]:
    """`given` holds the values of the case's `expect`. Empty where no output is fixed."""
    if not has_fixed_outputs(test):
        return []
    program = _with_numpy_functions(test.program)
    tiling, steps = tile(program), decomposed(program.steps)
    pinned = {
        (step.op, convention): name
        for step in steps
        for convention in op_of(step).conventions
        for name in test.conventions
        if name in convention.choices
    }
    arrays = {tensor.key: array for tensor, array in zip(program.inputs, inputs, strict=True)}
    outputs = [
        np.zeros(
            t.shape, DTYPES[t.dtype].wide if tiling.is_summed(t.key) else DTYPES[t.dtype].numpy
        )
        for t in program.outputs
    ]
    for box in tiling.boxes():
        values = tiling.load(arrays, box)
        run_steps(steps, values, Choices(pinned))
        for tensor, output in zip(program.outputs, outputs, strict=True):
            region = output[tiling.region(tensor.key, box)]
            if tiling.is_summed(tensor.key):
                with np.errstate(all="ignore"):
                    region += values[tensor.key]
            else:
                region[...] = narrow(values[tensor.key], DTYPES[tensor.dtype])
    return [
        given.get(t.name, narrow(output, DTYPES[t.dtype]) if tiling.is_summed(t.key) else output)
        for t, output in zip(program.outputs, outputs, strict=True)
    ]
