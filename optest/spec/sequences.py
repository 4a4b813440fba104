"""A call that comes right before a test in its process, so that stale state shows."""

from collections.abc import Sequence
from dataclasses import replace

from optest.data.dtypes import DTYPES
from optest.frozen import frozen
from optest.model.programs import Attrs, Shape
from optest.model.tests import Generated, NamedData, Planned, Test
from optest.ops.registry import counted_outputs


@frozen
class Before:
    """A case's `before`."""

    shapes: dict[str, Shape] | None = None
    fill: float | None = None
    attrs: Sequence[Attrs] = ()
    """For each step, where any differ from the test's."""


def as_earlier(test: Test, fill: float | None) -> Test:
    """With other drawn values, or with `fill` in each float input that is drawn."""
    if any(map(counted_outputs, test.program.forward)):  # other values would need other shapes
        return replace(test, expected=())

    def refilled(planned: Planned) -> Planned:
        is_drawn = isinstance(planned.source, Generated | NamedData)
        if fill is None or not (is_drawn and DTYPES[planned.dtype].is_float):
            return planned
        return replace(planned, source=Generated("constant", {"value": fill}), range=None)

    inputs = tuple(map(refilled, test.inputs))
    return replace(test, inputs=inputs, seed=(test.seed + 1) % (1 << 32), expected=())
