"""Whether a test's inputs keep to what a kernel `assumes`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import widen
from optest.judge.rows import row_blocks
from optest.model.tests import Test
from optest.ops.registry import op_of

_LARGEST = 1e4
_MOST_DEVIATIONS = 100
_VERY_NEGATIVE = -100
_SHORTEST_ROW = 4
"""Fewer values than this lie close together by chance."""


def broken_assumption(assumes: Sequence[str], test: Test, inputs: Sequence[Array]) -> str | None:
    """The reason to skip the test, if there is one."""
    for name in assumes:
        with np.errstate(all="ignore"):
            if breach := next(_BREACHES[name](test, inputs), None):
                return f"assumes {name}, and {breach}"
    return None


def broken_assumptions(test: Test, inputs: Sequence[Array]) -> list[str]:
    """Each one that would skip the test."""
    return [name for name in _BREACHES if broken_assumption([name], test, inputs)]


def _values(test: Test, inputs: Sequence[Array]) -> Iterator[tuple[str, Array]]:
    """Indices and masks are no values."""
    for tensor, array in zip(test.program.inputs, inputs, strict=True):
        if DTYPES[tensor.dtype].is_float or tensor.dtype == test.dtype:
            for rows in row_blocks(array, 1):
                yield tensor.name, widen(rows).astype(np.float64, copy=False)


def _not_finite(test: Test, inputs: Sequence[Array]) -> Iterator[str]:
    masks = any(op_of(step).masks for step in test.program.forward)
    for name, rows in _values(test, inputs):
        if not (rows < np.inf if masks else np.isfinite(rows)).all():
            yield f"{name} holds NaN or infinity"


def _empty(test: Test, inputs: Sequence[Array]) -> Iterator[str]:
    tensors = (*test.program.inputs, *test.program.outputs)
    return (f"{tensor.name} is empty" for tensor in tensors if not tensor.size)


def _extreme(test: Test, inputs: Sequence[Array]) -> Iterator[str]:
    main = test.program.main_input.name
    for name, rows in _values(test, inputs):
        if (np.isfinite(rows) & (np.abs(rows) > _LARGEST)).any():
            yield f"{name} holds a magnitude over {_LARGEST:,.0f}"
        if name == main and rows.shape[-1] >= _SHORTEST_ROW:
            far = np.abs(rows.mean(-1)) > _MOST_DEVIATIONS * rows.std(-1)
            if (far & (rows.max(-1) >= _VERY_NEGATIVE)).any():
                yield f"a row of {name} has an offset over {_MOST_DEVIATIONS}σ"


_BREACHES: dict[str, Callable[[Test, Sequence[Array]], Iterator[str]]] = {
    "finite": _not_finite,
    "nonempty": _empty,
    "moderate": _extreme,
}
