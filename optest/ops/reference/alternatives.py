"""Second right values: with subnormal inputs read as 0, or the limit at an infinite one."""

from collections.abc import Mapping, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Step, Tensor
from optest.ops.core.conventions import Choices
from optest.ops.reference.computation import Computation
from optest.ops.reference.estimates import Estimate, distance
from optest.ops.reference.running import run_primitives

_HUGE = 1e60
"""Stands for infinity in a limit. Its fourth power is still a float64."""


def flushed_inputs(
    computation: Computation, inputs: Mapping[int, Array]
) -> dict[int, Array] | None:
    changed = {}
    for tensor in computation.inputs:
        dtype = DTYPES[tensor.dtype]
        smallest = dtype.working.smallest_normal
        if dtype.is_float and dtype.smallest_subnormal < smallest and tensor.key in inputs:
            values = inputs[tensor.key]
            sizes = np.abs(values)
            if not sizes.min(initial=1) >= smallest and values[sizes < smallest].any():
                changed[tensor.key] = np.where(sizes < smallest, values * 0, values)
    return {**inputs, **changed} if changed else None


def add_limits(
    steps: Sequence[Step],
    outputs: Sequence[Tensor],
    inputs: Mapping[int, Array],
    estimates: Sequence[Estimate],
) -> None:
    """Where inf / inf or the like gives NaN, the limit is right too, if two approaches agree."""
    if not any(np.isnan(estimate.value).any() for estimate in estimates):
        return
    approaches = []
    for ratio in (2.0, 0.5):
        values = {
            key: np.where(np.isinf(x), np.sign(x) * _HUGE * ratio**number, x)
            if x.dtype.kind == "f"
            else x
            for number, (key, x) in enumerate(inputs.items(), 1)
        }
        run_primitives(steps, values, Choices())
        ends = (values[tensor.key] for tensor in outputs)
        approaches.append(
            [
                np.where(abs(y) > _HUGE**0.5, y * np.inf, np.where(abs(y) < _HUGE**-0.5, 0, y))
                for y in ends
            ]
        )
    for estimate, one, other in zip(estimates, *approaches, strict=True):
        if estimate.value.dtype.kind == "f":
            exists = np.isnan(estimate.value) & (distance(one, other) == 0)
            estimate.limit = np.where(exists, one, estimate.value)
