"""How errors and gradients follow the elements that an op moves."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.glue import AMONG_EQUALS, OR_ZERO, POSITIONS
from optest.ops.reference.autodiff import zeros_like
from optest.ops.reference.graph import Value
from optest.ops.reference.notation import OpFunctions

Carry = Callable[..., Array]


def carried_by(move: Callable[..., Array]) -> Carry:
    """For an op whose inputs are all values."""
    return lambda errors, inputs, **attrs: move(*errors, **attrs)


def read_by(read: Callable[..., Array], laid_over: Callable[..., Array]) -> Carry:
    """For `read(x, index)`. Where an index is in doubt, any element may have been read.

    `laid_over(marks, x)` makes marks on the index broadcast to the output.
    """

    def carry(errors: Sequence[Array], inputs: Sequence[Array], **attrs: Any) -> Array:
        unsure = laid_over(errors[1] > 0, inputs[0], **attrs)
        return np.where(unsure, np.inf, read(errors[0], inputs[1], **attrs))

    return carry


def with_trailing_axes(marks: Array, count: int) -> Array:
    return np.reshape(marks, (*marks.shape, *[1] * count))


def call(op: str, first: Value, /, *others: Any, **attrs: Any) -> Any:
    """Adds a step of the catalogue to the graph of its first input."""
    return OpFunctions(first.graph.apply)[op](first, *others, **attrs)


def zeros(like: Value) -> Value:
    return zeros_like(like.graph, like.tensor)


def reshaped(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else call("reshape", x, shape=tuple(shape))


def narrowed(x: Value, axis: int, start: int, size: int) -> Value:
    part: Value = call("slice", x, begin=(start,), end=(start + size,), axes=(axis,))
    return part


def filled_out(x: Value, shape: Sequence[int]) -> Value:
    """With zeros after its end along each axis."""
    sizes = reversed(list(zip(x.shape, shape, strict=True)))
    pads = tuple(margin for own, size in sizes for margin in (0, size - own))
    return call("pad", x, pads=pads) if any(pads) else x


def positions(like: Value) -> Value:
    return like.graph.apply(POSITIONS, {"like": like}, {})[0]


def summed_back(dy: Value, x: Value, move: Callable[[Value], Value]) -> Value:
    """The gradient of `x`, where `move` copies its elements, each any number of times."""
    return summed_from(dy, x, move(positions(x)))


def summed_from(dy: Value, x: Value, sources: Value) -> Value:
    """`sources` are the flat positions in `x` from which the output's elements came."""
    sources, terms = reshaped(sources, [dy.size]), reshaped(dy, [dy.size])
    return reshaped(call("scatter_add", zeros(reshaped(x, [x.size])), sources, terms), x.shape)


def among_equals(gradient: Value, keys: Value, axis: int) -> Value:
    return gradient.graph.apply(AMONG_EQUALS, {"x": gradient, "keys": keys}, {"axis": axis})[0]


def or_zero(gradient: Value, doubted: Value) -> Value:
    return gradient.graph.apply(OR_ZERO, {"x": gradient, "doubted": doubted}, {})[0]
