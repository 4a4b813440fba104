"""Records of ops whose outputs are sums of products, with bounds from the very same formulas.

A formula is read once for its values, and again with each factor's magnitude in its place.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.core.bounds import FAR_TAIL, Precision
from optest.ops.core.forms import added_output
from optest.ops.core.geometry import GradientOf
from optest.ops.core.glue import GLUE
from optest.ops.core.record import Growth, Input, Op, Output, gradient_of
from optest.ops.core.scatter import rounding_variance

_ROUNDINGS = 8
"""Behind one term of a kernel that works in chunks: its factors, their decays, and the products."""
_LIBRARY = 32
"""In roundings of the working type, for an exp or a softplus of a modest argument."""
_UNDERFLOWS = 256
_VISIBLE = 1e-9
"""A change of the decays that float64 shows well."""


@dataclass(frozen=True)
class Reading:
    power: int = 0
    """0 for the values, 1 for the sum of the terms' magnitudes, and 2 for that of their squares."""
    ageing: Precision | None = None
    """Makes each decay too large by its error, times `magnification`."""
    magnification: float = 1.0

    @property
    def minus(self) -> int:
        return 1 if self.power else -1

    def of(self, factor: Any, size: Any = None) -> Array:
        """`size` is for a factor that is itself found by cancellation."""
        if not self.power:
            return np.asarray(factor)
        return np.asarray(np.abs(factor if size is None else size) ** self.power)

    def decay(self, logarithm: Array) -> Array:
        """Time runs along the first axis."""
        factor: Array = np.exp(logarithm * max(self.power, 1))
        if (precision := self.ageing) is None:
            return factor
        # Kernels subtract running sums of the logarithms, which are rounded at their own size.
        size = np.abs(logarithm)
        error = precision.work * (4 + size.cumsum(0)) + 3 * precision.unit * size
        return np.asarray(factor * (1 + np.minimum(self.magnification * error, 0.25)))


Readable = Callable[[Reading], tuple[Array, ...]]
Formula = Callable[..., Readable]
"""`formula(*inputs, **attrs)` does the work that all readings share."""


def values_of(formula: Formula, places: slice) -> Callable[..., Any]:
    return lambda *inputs, **attrs: formula(*inputs, **attrs)(Reading())[places]


def errors_of(formula: Formula, places: slice) -> Callable[..., Any]:
    def errors(precision: Precision, outputs: Any, *inputs: Any, **attrs: Any) -> Any:
        read = formula(*inputs, **attrs)
        given = [each for each in (*inputs, attrs.get("state")) if each is not None]
        longest = max(length for each in given for length in each.shape)
        peak = max(np.abs(each).max(initial=1) for each in given)
        magnification = max(1, _VISIBLE / precision.work)
        sizes, aged = read(Reading(1)), read(Reading(1, precision, magnification))
        narrow = precision.narrow + 2 * precision.operand
        worst = [_ROUNDINGS * narrow * size for size in sizes]
        ageing = [(old - size) / magnification for old, size in zip(aged, sizes, strict=True)]
        if precision.independent:
            spread = FAR_TAIL * math.sqrt(_ROUNDINGS * rounding_variance(narrow))
            parts = zip(worst, read(Reading()), read(Reading(2)), strict=True)
            worst = [
                np.minimum(most, _ROUNDINGS * narrow * np.abs(value) + spread * np.sqrt(squares))
                for most, value, squares in parts
            ]
        each = precision.work * (_ROUNDINGS + _LIBRARY + 2 * math.sqrt(longest))
        floor = _UNDERFLOWS * precision.tiny * peak
        found = zip(sizes, ageing, worst, strict=True)
        return tuple(each * size + old + rounded + floor for size, old, rounded in found)[places]

    return errors


def with_gradient(
    name: str,
    forward: Formula,
    backward: Formula,
    inputs: Sequence[Input],
    outputs: tuple[Output, ...],
    state: Input,
    **fields: Any,
) -> tuple[Op, Op]:
    """`backward` gives a gradient for each input, and then for the state."""
    every, usual, last = slice(None), slice(-1), slice(-1, None)
    growth = Growth(inputs=(state,))
    op = Op(
        name,
        values_of(forward, every),
        errors_of(forward, every),
        tuple(inputs),
        outputs,
        growth=growth,
        **fields,
    )
    names = op.input_names
    gradient = replace(
        gradient_of(
            op,
            " ".join((*names, op.upstream_name)),
            values_of(backward, usual),
            errors_of(backward, usual),
            data={op.upstream_name: inputs[0].data},
        ),
        outputs=tuple(Output("d" + each.name, each.dtype) for each in inputs),
        geometry=GradientOf(op.geometry, (*names, state.name), names, op.upstream_name),
        growth=growth,
    )
    of_state = GLUE[f"<{name}_dstate>"] = replace(
        gradient,
        name=f"<{name}_dstate>",
        reference=values_of(backward, last),
        error=errors_of(backward, last),
        outputs=(Output("dstate", state.dtype),),
        geometry=GradientOf(op.geometry, (*names, state.name), (state.name,), op.upstream_name),
        wrt=(),
        aliases=(),
    )
    return op, replace(gradient, growth=replace(growth, outputs=(added_output(of_state),)))
