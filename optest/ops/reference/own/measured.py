"""The bound for a reference that cannot be traced, found by running it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs
from optest.ops.core.attrs import as_float32
from optest.ops.core.bounds import Precision
from optest.ops.core.record import as_tuple

_TRIALS = 8
_MULTIPLE = 16
_JUMP = 2.0**-7
"""A change of more than this share of the output's size is a step in the function, not rounding."""


def measured_error(reference: Callable[..., tuple[Array, ...]]) -> Callable[..., Any]:
    """A multiple of how far the reference moves in working precision.

    One run can hit the right value by luck, so there are several, with each input moved by up
    to one unit in the last place. NumPy sums pairwise and a kernel may not, so the multiple grows
    with the number of elements that can meet in one output.
    """

    def error(precision: Precision, exact: Any, *given: Any, **attrs: Any) -> tuple[Array, ...]:
        outputs, inputs = as_tuple(exact), [x for x in given if x is not None]

        def rerun(changed: Sequence[Array], attrs: Attrs = attrs) -> list[Array]:
            """An output whose shape the change alters cannot be compared, and counts as unmoved."""
            each = iter(changed)
            results = reference(*(None if x is None else next(each) for x in given), **attrs)
            pairs = zip(results, outputs, strict=True)
            return [new if new.shape == old.shape else old for new, old in pairs]

        moved = [np.zeros(output.shape) for output in outputs]
        is_single = precision.dtype.working.name == "float32"
        for trial in range(_TRIALS):
            draws = [Draw(trial * len(inputs) + i, 0, x.size) for i, x in enumerate(inputs)]
            shaken = [_shaken(x, draw, precision) for x, draw in zip(inputs, draws, strict=True)]
            nearby = rerun(shaken, as_float32(attrs) if trial % 2 and is_single else attrs)
            for most, near, output in zip(moved, nearby, outputs, strict=True):
                change = np.abs(near.astype(np.float64) - output.astype(np.float64))
                np.maximum(most, np.where(np.isfinite(change), change, 0), out=most)
        reach = _reach(rerun, inputs, outputs)
        # Accumulators stay in the working type, even where other intermediates do not.
        growth = (reach - 1) * precision.work / precision.unit
        multiple = (_MULTIPLE if precision.unit == precision.work else 4) + 4 * math.sqrt(growth)
        return tuple(
            _allowance(most, output, multiple, precision)
            for most, output in zip(moved, outputs, strict=True)
        )

    return error


def _shaken(values: Array, draw: Draw, precision: Precision) -> Array:
    if values.dtype.kind != "f":
        return values
    factors = 1 + precision.unit * draw.pick((-2.0, 2.0)).reshape(values.shape)
    return np.asarray(values * factors).astype(precision.dtype.working.numpy)


def _allowance(moved: Array, output: Array, multiple: float, precision: Precision) -> Array:
    if output.dtype.kind != "f":
        return moved
    size = np.abs(np.where(np.isfinite(output), output, 0))
    typical = float(np.median(size)) if size.size else 0.0
    cap = max(_JUMP, 2 * multiple * precision.unit) * (size + typical)
    scaled = np.minimum(multiple * (moved + precision.unit * size / 2), cap)
    return np.maximum(moved + 4 * precision.unit * size, scaled)


def _reach(
    rerun: Callable[[Sequence[Array]], Sequence[Array]],
    inputs: Sequence[Array],
    outputs: Sequence[Array],
) -> int:
    """How many elements may meet in one output: 1 for an elementwise function."""
    largest = max(range(len(inputs)), key=lambda i: inputs[i].size * (inputs[i].dtype.kind == "f"))
    x, smallest = inputs[largest], min(output.size for output in outputs)
    if not x.size or not smallest or x.dtype.kind != "f":
        return 1
    nudged = x.copy()
    nudged.flat[x.size // 2] += 1
    others = rerun([*inputs[:largest], nudged, *inputs[largest + 1 :]])
    changed = max(
        np.count_nonzero((other != output) & (output == output))
        for other, output in zip(others, outputs, strict=True)
    )
    if changed <= 1 and smallest >= x.size:
        return 1
    return max(x.size // smallest, min(max(x.shape, default=1), max(int(changed), x.shape[-1])))
