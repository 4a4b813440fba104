"""Lets a long reduction be cut, by telling each block what it must know of the whole."""

from collections.abc import Mapping
from dataclasses import replace

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.core.geometry import Whole
from optest.ops.reference import blocks
from optest.ops.reference.computation import Computation
from optest.ops.registry import op_of


def with_wholes(computation: Computation) -> Computation:
    """Gives the attr `whole` to each step that gains by it. No data is read: see `weighed`."""
    if computation.largest <= blocks.BLOCK_ELEMENTS:
        return computation
    at_hand = {tensor.key for tensor in computation.inputs}

    def told(step: Step) -> Step:
        shapes = {name: tensor.shape for name, tensor in step.inputs.items()}
        whole = op_of(step).geometry.whole(shapes, step.attrs)
        if whole is None or whole.elements <= blocks.BLOCK_ELEMENTS:
            return step
        if any(step.inputs[name].key not in at_hand for name in whole.weighed_by):
            return step
        return replace(step, attrs={**step.attrs, "whole": whole})

    return replace(computation, steps=tuple(map(told, computation.steps)))


def weighed(computation: Computation, inputs: Mapping[int, Array]) -> Computation:
    """With the divisors that the data decide."""

    def settled(step: Step) -> Step:
        if not (isinstance(whole := step.attrs.get("whole"), Whole) and whole.weigh):
            return step
        divisor = whole.weigh(*(inputs[step.inputs[name].key] for name in whole.weighed_by))
        return replace(step, attrs={**step.attrs, "whole": replace(whole, divisor=divisor)})

    return replace(computation, steps=tuple(map(settled, computation.steps)))
