"""A reference's output for one block, with the error to allow."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.core.bounds import FAR_TAIL, Either, Precision, Terms
from optest.ops.core.record import Op, as_tuple
from optest.ops.core.scatter import Scatter, Scattering, halved


@dataclass(frozen=True, slots=True)
class Inherited:
    """How far the errors in a step's inputs move an output. Infinite where anything is possible."""

    limit: Any = 0.0
    lean: Any = 0.0
    """The change if those errors all go one way."""
    variance: Any = 0.0
    """Of the change, if they go either way at random."""

    @property
    def typical(self) -> Any:
        return np.maximum(np.sqrt(self.variance), self.lean)

    def __add__(self, other: "Inherited") -> "Inherited":
        """For two parts of one sum, whose random errors partly cancel."""
        lean, variance = self.lean + other.lean, self.variance + other.variance
        limit = np.fmin(self.limit + other.limit, lean + FAR_TAIL * np.sqrt(variance))
        return Inherited(limit, lean, variance)


@dataclass(slots=True)
class Estimate:
    """An output in the wide type, not yet rounded."""

    value: Array
    error: Any = 0.0
    """The last step's own: an array, a number, `Terms`, or a function that gives one on demand."""
    slack: Any = 0.0
    """What errors in that step's inputs add. Infinite where any value at all is possible."""
    flushed: Array | None = None
    """The value with subnormal inputs read as zero, where there are any."""
    accepts: Callable[[tuple[Array | None, ...]], Mapping[str, Array]] | None = None
    """The op's own check of a kernel's outputs, where several answers are right."""
    other: Array | None = None
    """A second right value, such as the one across a step that is within working error."""
    scattering: Callable[[], Scatter | None] | None = None
    """Set where the last step has narrow roundings, and the data make them independent."""
    limit: Array | None = None
    """The value that an infinite input tends to, where a decomposition's formula gives NaN."""
    overflowed: Array | None = None
    """The value where the user's reference overflows on the way, as it does when it is run."""
    inherited: Inherited | None = None
    """`slack` in its parts, after a step that mixes elements."""
    _bound: Any = None

    def alternatives(self) -> list[Array]:
        found = [self.flushed, self.limit, self.overflowed, self.settled().other]
        if self.overflowed is not None and self.overflowed.dtype.kind == "f":
            # Which terms overflow, and so whether inf or NaN comes of it, depends on their order.
            spoilt = np.isfinite(self.value) & ~np.isfinite(self.overflowed)
            found += (np.where(spoilt, each, self.value) for each in (np.inf, -np.inf, np.nan))
        return [values.reshape(-1) for values in found if values is not None]

    def settled(self) -> "Estimate":
        """With the error worked out, and so with no hold on the block's inputs."""
        if callable(self.error):
            self.error, self.other = self.error()
        return self

    def scatter(self) -> Scatter | None:
        """Of the last step's own error."""
        with np.errstate(all="ignore"):
            error = self.settled().error
            if isinstance(error, Terms):
                return error.scatter()
            return self.scattering() if self.scattering else None

    @property
    def may_scatter(self) -> bool:
        """Runs no error model."""
        return bool(self.scattering or (isinstance(self.error, Terms) and self.error.cancelling))

    def bound(self) -> Any:
        return self.own_bound() if is_zero(self.slack) else self.own_bound() + self.slack

    def own_bound(self) -> Any:
        if self._bound is None:
            error = self.settled().error
            error = error.bound() if isinstance(error, Terms) else error
            if isinstance(error, np.ndarray | np.generic):
                error = error.reshape(self.value.shape) if error.size == self.value.size else error
                # A model's inf or NaN comes from non-finite data, and must not excuse anything.
                if not math.isfinite(error.max(initial=0)):
                    error = np.where(np.isfinite(error), error, 0)
            elif not math.isfinite(error):
                error = 0.0
            self._bound = error
        return self._bound


def is_zero(error: Any) -> bool:
    return isinstance(error, float) and error == 0


@dataclass
class ErrorModel:
    """Runs only when asked: a block in which every element is exactly right needs no bound."""

    op: Op
    step: Step
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    precision: Precision
    _errors: dict[Precision, tuple[Any, ...]] = field(default_factory=dict)

    def _stated(self, index: int, precision: Precision) -> Any:
        assert self.op.error is not None
        if precision not in self._errors:
            given = self.outputs[0] if len(self.outputs) == 1 else tuple(self.outputs)
            found = self.op.error(precision, given, *self.inputs, **self.step.attrs)
            self._errors[precision] = as_tuple(found)
        return self._errors[precision][index]

    def error_of(self, index: int, precision: Precision | None = None) -> tuple[Any, Array | None]:
        """With the output's second right value, if it has one."""
        with np.errstate(all="ignore"):
            error = self._stated(index, precision or self.precision)
            other, wide = None, self.outputs[index].dtype
            if isinstance(error, Scattering):
                error = error.error
            if isinstance(error, Either):
                error, other = error.error, np.asarray(error.other).astype(wide, copy=False)
            floor = 4 * self.precision.tiny if wide.kind == "f" else 0.0
            return replace(error, floor=floor) if isinstance(error, Terms) else error + floor, other

    def scatter_of(self, index: int) -> Scatter | None:
        """For an error that is not stated as `Terms`."""
        precision = self.precision
        if isinstance(stated := self._stated(index, precision), Scattering):
            scatter = stated.scatter()
            return replace(scatter, steady=scatter.steady + 4 * precision.tiny)
        # Nothing says that the bound of the user's own op leaves room for this reading of it.
        if self.step.user is not None or not precision.narrow:
            return None
        without = replace(precision, unit=precision.work, independent=False)
        return halved(self.error_of(index)[0], self.error_of(index, without)[0])


def distance(a: Array, b: Array) -> Array:
    """Zero where both are NaN or the same infinity, and infinite where only one is a number."""
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    gap = np.abs(a - b)
    if np.isfinite(gap).all():
        return np.asarray(gap)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.where(np.isnan(gap), np.inf, gap))
