"""What a kernel may lose by grouping a run of sums or products otherwise than the graph does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.core.bounds import Precision
from optest.ops.core.record import Op


class Regrouping:
    """Is shown a graph's arithmetic steps, in order."""

    def __init__(self) -> None:
        self._runs: dict[int, tuple[Op, Step, Sequence[Array]]] = {}
        """By the key of a result, how it was made."""
        self._reaches: dict[int, Any] = {}

    def error(
        self, op: Op, step: Step, inputs: Sequence[Array], result: Array, precision: Precision
    ) -> Any:
        """Beyond that of the graph's own order."""
        (output,) = step.outputs.values()
        self._runs[output.key] = op, step, inputs
        is_sum = op.arithmetic == "sum"
        earlier = [tensor for tensor in step.inputs.values() if self._continues(tensor.key, is_sum)]
        if is_sum:  # another partial sum may be as large as all the terms
            return precision.unit * self._reach(output.key, is_sum) if earlier else 0.0
        spread = self._multiplied_out(op, step, inputs, precision)
        if not earlier:
            return spread
        # Another partial product may round worse than a stored one happens to. It may also
        # underflow, and the remaining factors then scale what it lost.
        rounding = sum(not tensor.internal for tensor in earlier) * precision.unit * np.abs(result)
        return spread + rounding + precision.tiny * self._reach(output.key, is_sum)

    def _multiplied_out(
        self, op: Op, step: Step, inputs: Sequence[Array], precision: Precision
    ) -> Any:
        """A term that many elements share may be scaled apart: y + y·w, or q·scale − zero·scale."""
        error: Any = 0.0
        is_quotient = op.arithmetic == "quotient"
        for place, tensor in enumerate(list(step.inputs.values())[: 1 if is_quotient else 2]):
            if len(inputs) == 2 and self._continues(tensor.key, is_sum=True):
                _, summing, terms = self._runs[tensor.key]
                factor = 1 / inputs[1] if is_quotient else inputs[1 - place]
                for term, values in zip(summing.inputs.values(), terms, strict=True):
                    if term.shape != tensor.shape or not term.shape:
                        error = error + 2 * (precision.unit * abs(values * factor) + precision.tiny)
        return error

    def _continues(self, key: int, is_sum: bool) -> bool:
        return key in self._runs and (self._runs[key][0].arithmetic == "sum") == is_sum

    def _reach(self, key: int, is_sum: bool) -> Any:
        if key in self._reaches:
            return self._reaches[key]
        op, step, inputs = self._runs[key]
        parts = []
        for place, (tensor, value) in enumerate(zip(step.inputs.values(), inputs, strict=True)):
            if op.arithmetic == "quotient" and place:
                parts.append(np.maximum(1 / np.abs(value), 1))
            elif self._continues(tensor.key, is_sum):
                parts.append(self._reach(tensor.key, is_sum))
            else:
                parts.append(np.abs(value) if is_sum else np.maximum(np.abs(value), 1))
        self._reaches[key] = parts[0] + parts[-1] if is_sum else parts[0] * parts[-1]
        return self._reaches[key]
