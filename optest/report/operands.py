"""One kernel's tests side by side: each tensor's traits as arrays, with a place for each test."""

import math
from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.results import Result
from optest.model.traits import TensorTraits, Traits


def traits_or_outline(result: Result) -> Traits:
    """An older report has only the main input's shape and dtype."""
    return result.traits or Traits([TensorTraits("the main input", result.shape, result.dtype, "")])


class Operand:
    """One input or output through all the tests. A size is -1 where a test has no such thing."""

    def __init__(self, tensors: Sequence[TensorTraits | None]) -> None:
        self.present = np.array([t is not None for t in tensors])
        self.shapes = [t.shape if t else None for t in tensors]
        self.dtypes = [t.dtype if t else None for t in tensors]
        self.layouts = [t.layout if t and t.layout else None for t in tensors]
        self.size = np.array([-1 if s is None else math.prod(s) for s in self.shapes], float)
        self.was_read = np.array([t is None or t.holds is not None for t in tensors])
        self.has_errors = np.array([t is not None and t.at_errors is not None for t in tensors])
        self.is_offset = np.array([layout == "offset" for layout in self.layouts])
        self.has_gaps = np.array([x not in (None, "contiguous", "offset") for x in self.layouts])
        self._holders = _places([t.holds if t else None for t in tensors])
        self._holders_at_errors = _places([t.at_errors if t else None for t in tensors])

    def holds(self, names: Sequence[str], *, at_errors: bool = False) -> Array:
        """Whether it holds any of these."""
        marks = np.zeros(len(self.present), bool)
        for name in names:
            marks[(self._holders_at_errors if at_errors else self._holders).get(name, [])] = True
        return marks

    def axis(self, at: int) -> Array:
        return np.array([s[at] if s and -len(s) <= at < len(s) else -1 for s in self.shapes])

    def ends_unaligned(self, width: int) -> Array:
        """Whether its bytes are no multiple of the width."""
        itemsizes = [DTYPES[name].itemsize if name in DTYPES else 0 for name in self.dtypes]
        return np.asarray(np.maximum(self.size, 0) * itemsizes % width != 0)


def _places(tests: Sequence[Sequence[str] | None]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for place, names in enumerate(tests):
        for name in names or ():
            found.setdefault(name, []).append(place)
    return found


def operands_by_name(tests: Sequence[Sequence[TensorTraits]]) -> dict[str, Operand]:
    columns: dict[str, list[TensorTraits | None]] = {}
    for place, tensors in enumerate(tests):
        for tensor in tensors:
            if tensor.name not in columns:
                columns[tensor.name] = [None] * len(tests)
            columns[tensor.name][place] = tensor
    return {name: Operand(column) for name, column in columns.items()}
