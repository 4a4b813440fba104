"""Steps that only move the elements of inputs. They run whole, on the narrow arrays."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow, rounded, widen
from optest.model.programs import Step
from optest.ops.core.conventions import Choices
from optest.ops.core.glue import COPY
from optest.ops.reference.computation import Computation
from optest.ops.registry import op_of


def _only_moves(step: Step) -> bool:
    op, dtype = op_of(step), DTYPES[step.dtype]
    if not op.carry or op.error or op.accepts or op.geometry.elementwise:
        return False
    if dtype.is_exponent_only or dtype.is_nibble:  # they lack a zero, or have spare bits
        return False
    pairs = zip(op.inputs, step.inputs.values(), strict=True)
    values = [tensor for operand, tensor in pairs if operand.role == "value"]
    fillers = (step.attrs[attr.name] for attr in op.attrs if attr.role == "element")
    return (
        bool(values)
        and all(tensor.dtype == step.dtype for tensor in (*values, *step.outputs.values()))
        and all(dtype.holds(x) and rounded(np.asarray(x * 1.0), dtype) == x for x in fillers)
    )


def after_moves(computation: Computation) -> tuple[list[Step], Computation]:
    """Such steps, and the rest of the computation, which takes their results as inputs."""
    at_hand = {tensor.key for tensor in computation.inputs}
    spare_keys = itertools.count(min(0, *computation.tensors) - 1, -1)
    moves, rest = [], []
    for step in computation.steps:
        if not (_only_moves(step) and all(t.key in at_hand for t in step.inputs.values())):
            rest.append(step)
            continue
        ((name, result),) = step.outputs.items()
        if result in computation.outputs:
            moved = replace(result, key=next(spare_keys))
            rest.append(Step(COPY.name, {"x": moved}, {"y": result}, {}, step.dtype))
            result = moved
        moves.append(replace(step, outputs={name: result}))
        at_hand.add(result.key)
    return moves, computation.part(computation.outputs, rest)


def run_moves(moves: Sequence[Step], inputs: Mapping[int, Array]) -> dict[int, Array]:
    """The inputs, with the results beside them."""
    arrays = dict(inputs)
    for step in moves:
        op, (result,) = op_of(step), step.outputs.values()
        operands = [
            widen(arrays[tensor.key]) if operand.role == "index" else arrays[tensor.key]
            for operand, tensor in zip(op.inputs, step.inputs.values(), strict=True)
        ]
        (moved,), dtype = op.compute(operands, step.attrs, Choices()), DTYPES[step.dtype]
        arrays[result.key] = moved if moved.dtype == dtype.numpy else narrow(moved, dtype)
    return arrays
