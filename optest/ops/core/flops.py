"""The usual ways to count an op's floating-point operations."""

from collections.abc import Callable

from optest.model.programs import Step


def one_for_each(tensor: str) -> Callable[[Step], int]:
    """One for each element of this input or output."""
    return lambda step: {**step.inputs, **step.outputs}[tensor].size


def products(result: str, depth: Callable[[Step], int]) -> Callable[[Step], int]:
    """A multiplication and an addition for each of the terms behind each element of `result`."""
    return lambda step: 2 * one_for_each(result)(step) * depth(step)
