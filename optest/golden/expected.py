"""A test's expected outputs as whole tensors, under its pinned conventions, else the first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow
from optest.model.programs import Program, Step, Tensor
from optest.model.tests import Test
from optest.ops.core.conventions import Choices, Question
from optest.ops.reference.blocks import Region, Tiling, region_key
from optest.ops.reference.computation import computation_of
from optest.ops.reference.plans import plan_of
from optest.ops.reference.running import run_steps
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
    computation = computation_of(program)
    pinned = {
        (step.op, convention): name
        for step in computation.steps
        for convention in op_of(step).conventions
        for name in test.conventions
        if name in convention.choices
    }
    arrays = {tensor.key: array for tensor, array in zip(program.inputs, inputs, strict=True)}
    arrays, _, parts = plan_of(computation, may_stage=False).begin(arrays)
    made: dict[int, Array] = {}
    for part in parts:
        made |= _outputs_of(part, arrays, pinned)
    return [given.get(tensor.name, made[tensor.key]) for tensor in program.outputs]


def _outputs_of(
    tiling: Tiling, arrays: Mapping[int, Array], pinned: Mapping[Question, str]
) -> dict[int, Array]:
    tensors = tiling.computation.outputs
    outputs = {t.key: np.empty(t.shape, DTYPES[t.dtype].numpy) for t in tensors}
    sums: dict[tuple[Tensor, tuple[int, ...]], tuple[Region, Array]] = {}
    for box in tiling.boxes():
        values = tiling.load(arrays, box)
        run_steps(tiling.within(box).steps, values, Choices(pinned))
        for tensor in tensors:
            region, value = tiling.region(tensor.key, box), values[tensor.key]
            if not tiling.is_summed(tensor.key):
                outputs[tensor.key][region] = narrow(value, DTYPES[tensor.dtype])
                continue
            if (key := (tensor, region_key(region))) in sums:
                with np.errstate(all="ignore"):
                    value = tiling.merges.get(tensor.key, np.add)(sums[key][1], value)
            sums[key] = region, value
    for (tensor, _), (region, value) in sums.items():
        outputs[tensor.key][region] = narrow(value, DTYPES[tensor.dtype])
    return outputs
