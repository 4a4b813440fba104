"""What the ops that write by index share: their result, its error, and who may win a place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.recipes import NONFINITE, Recipes, Site, ordinary, sprinkled
from optest.ops.core.record import ANY_KIND, Input, Op
from optest.ops.core.ties import is_same
from optest.ops.reference.estimates import distance


@dataclass(frozen=True)
class Writes:
    """New values for some places of `x`."""

    x: Array
    key: tuple[Array, ...]
    new: Array
    adds: bool = False
    reach: int | None = None
    """The one axis along which an index chooses, if there is only one."""

    def _onto(self, start: Array, new: Array, combine: np.ufunc | None) -> Array:
        y = np.array(start, order="C")
        if combine:
            combine.at(y, self.key, new)
        else:
            y[self.key] = new
        return y

    def result(self) -> Array:
        return self._onto(self.x, self.new, np.add if self.adds else None)

    def error(self, precision: Precision, y: Array) -> Array | Terms:
        if not self.adds:
            return self._onto(np.zeros(y.shape), distance(y[self.key], self.new), np.maximum)

        def gathered(measure: Callable[[Array], Array]) -> Array:
            return self._onto(measure(self.x) * 1.0, measure(self.new) * 1.0, np.add)

        fractional = gathered(lambda terms: terms != np.rint(terms)) > 0
        # Under `storage`, the sum of the new values may be stored before x is added.
        stored = precision.narrow * np.abs(y - self.x)
        count, magnitude = gathered(np.ones_like), gathered(np.abs)
        return Terms(precision, count, magnitude, y, np.abs(y), fractional, stored)

    def accepted(self, actual: Array, y: Array, slack: Any) -> Array:
        slack = np.broadcast_to(slack, y.shape)
        has_won = is_same(actual[self.key], self.new, slack[self.key])
        return self._onto(is_same(actual, y, slack), has_won, np.logical_or)

    def carried(self, doubts: Sequence[Array]) -> Array:
        """Where `x` and `new` are errors. An index in doubt may write anywhere in its reach."""
        errors = self.result() if self.adds else self._onto(self.result(), self.new, np.maximum)
        if self.reach is None:
            return np.where(any(doubt.any() for doubt in doubts), np.inf, errors)
        strays = self._onto(np.zeros(errors.shape, bool), doubts[0] > 0, np.logical_or)
        return np.where(strays.any(self.reach, keepdims=True), np.inf, errors)


def writing(name: str, writes: Callable[..., Writes], inputs: Sequence[Input], **fields: Any) -> Op:
    """The record of an op whose inputs and attrs give these writes."""

    def accepts(actual: Any, expected: Any, slack: Any, *values: Array, **attrs: Any) -> Any:
        made = writes(*values, **attrs)
        return {} if made.adds else {"y": made.accepted(actual[0], expected[0], slack[0])}

    def carry(errors: Sequence[Array], values: Sequence[Array], **attrs: Any) -> Array:
        picking = [at for at in range(len(values)) if inputs[min(at, 2)].role == "index"]
        operands = (values[at] if at in picking else error for at, error in enumerate(errors))
        return writes(*operands, **attrs).carried([errors[at] for at in picking])

    return Op(
        name,
        lambda *values, **attrs: writes(*values, **attrs).result(),
        lambda precision, y, *values, **attrs: writes(*values, **attrs).error(precision, y),
        tuple(inputs),
        kinds=ANY_KIND,
        accepts=accepts,
        carry=carry,
        **fields,
    )


def summands(most_terms: Callable[[Site], int]) -> Recipes:
    """Integers that a float cannot hold, in sums that cannot overflow; floats of many sizes."""

    def hard(draw: Draw, site: Site) -> Array:
        if site.dtype.is_float:
            return ordinary(draw, site) * draw.pick((1.0, 1.0, 100.0, 1e-3, 0.0))
        top = max(int(site.dtype.highest) // (1 + most_terms(site)), 1)
        return draw.integers(max(-top, int(site.dtype.lowest)), top + 1)

    def spoilt(draw: Draw, site: Site) -> Array:
        if not site.dtype.is_float:
            return hard(draw, site)
        return sprinkled(draw, ordinary(draw, site), draw.pick(NONFINITE), 0.1)

    return {"random": ordinary, "edge": hard, "nonfinite": spoilt}
