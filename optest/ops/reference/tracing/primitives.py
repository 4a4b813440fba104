"""Steps that a trace needs and the catalogue lacks. No kernel is ever asked for one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.reduction import scans
from optest.ops.catalogue.reduction.selections import TIED_PEAKS, shares_of
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import (
    Broadcasting,
    Elementwise,
    Geometry,
    Rowwise,
    Shapes,
    Split,
    normalise_axes,
)
from optest.ops.core.glue import CONSTANT, GLUE
from optest.ops.core.record import ANY_KIND, DomainError, Input, Op, Output

X, _Y = Input("x"), Input("y")
_TRUTH, _WHOLE = (Output("y", "bool"),), (Output("y", "int64"),)


@dataclass
class _ByRule(Geometry):
    shape: Callable[[Shapes, Attrs], Shape]
    parts: Callable[[Shapes, Attrs], Split] | None

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (self.shape(shapes, attrs),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return self.parts(shapes, attrs) if self.parts else None

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return []


def registered(op: Op) -> Op:
    GLUE[op.name] = op
    return op


def primitive(
    name: str,
    reference: Callable[..., Any],
    inputs: tuple[Input, ...],
    shape: Geometry | Callable[[Shapes, Attrs], Shape],
    split: Callable[[Shapes, Attrs], Split] | None = None,
    *,
    error: Callable[..., Any] | None = None,
    **fields: Any,
) -> Op:
    geometry = shape if isinstance(shape, Geometry) else _ByRule(shape, split)
    fields = {"kinds": ANY_KIND, "flops": None if error else lambda step: 0, **fields}
    return registered(Op(f"<{name}>", reference, error, inputs, geometry=geometry, **fields))


ARRAY = primitive("array", lambda *, value: value, (), lambda shapes, attrs: attrs["value"].shape)
NUMBER = primitive(
    "number",
    lambda *, value, off: np.asarray(value),
    (),
    CONSTANT.geometry,
    error=lambda precision, y, *, value, off: off,
)
"""A constant that is this far off where the attrs behind it come rounded to float32."""
ROUNDED = primitive(
    "rounded",
    lambda x: x,
    (X,),
    Elementwise(),
    pullback=lambda step, dy, name, x: dy.graph.rounded(dy, step.dtype),
)
"""A cast that a kernel may make or leave out."""
DETACHED = primitive("detached", lambda x: x, (X,), Elementwise(), derivative={"x": "0"})

SHIFTED = primitive(
    "shifted",
    lambda x, y: x + np.zeros_like(y),
    (X, _Y),
    Broadcasting(),
    error=lambda precision, out, x, y: precision.unit * np.abs(x + y),
    derivative={"x": "0", "y": "0"},
)
"""x on its way to a rounding, before which a kernel may add the zero point y."""


def _from_zero(x: Array, *, size: int) -> Array:
    if (outside := x[(x < -size) | (x >= size)]).size:
        raise DomainError(f"the index {outside[0]} is outside an axis of {size}")
    return np.where(x < 0, x + size, x)


INDEX = primitive(
    "index",
    _from_zero,
    (X,),
    Elementwise(),
    carry=lambda errors, inputs, *, size: errors[0],
)


def _named(x: Array, y: Array, *, function: str) -> Array:
    return np.asarray(getattr(np, function)(x, y))


def _either_at_ties(precision: Precision, out: Array, x: Array, y: Array, function: str) -> Either:
    return Either(0.0, out ^ (x == y))


_PAIR = (X, _Y), Broadcasting()
COMPARE = primitive("compare", _named, *_PAIR, outputs=_TRUTH)
BRANCH = primitive("branch", _named, *_PAIR, outputs=_TRUTH, error=_either_at_ties)
"""A comparison in a gradient, where kernels differ on the slope at the threshold itself."""
BITWISE = primitive("bitwise", _named, *_PAIR)
CLASSIFY = primitive(
    "classify", lambda x, *, function: getattr(np, function)(x), (X,), Elementwise(), outputs=_TRUTH
)


CUMPROD = primitive("cumprod", np.cumprod, (X,), Rowwise(), error=scans.cumprod.error)


def _ranks(x: Array, *, axis: int, descending: bool) -> Array:
    """NaN is the largest, and equals keep their order."""
    if not descending:
        return np.argsort(x, axis, stable=True)
    from_end = np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    return np.asarray(x.shape[axis] - 1 - from_end)


def _ranks_error(precision: Precision, y: Array, x: Array, *, axis: int, **_: Any) -> Array:
    """Equals may come in any order."""
    ordered = np.moveaxis(np.take_along_axis(x, y, axis), axis, -1)
    same = (ordered[..., 1:] == ordered[..., :-1]) | np.isnan(ordered[..., :-1] * 1.0)
    tied = np.zeros(ordered.shape, bool)
    tied[..., 1:] |= same
    tied[..., :-1] |= same
    return np.moveaxis(tied, -1, axis) * float(x.shape[axis])


RANKS = primitive("ranks", _ranks, (X,), Rowwise(), outputs=_WHOLE, error=_ranks_error)


def _peak_shares(x: Array, *, axis: Any, pick: str, follow: Choices) -> Array:
    axes = normalise_axes(axis, x.shape)
    return shares_of(np.asarray(x == getattr(np, pick)(x, axes, keepdims=True)), axes, follow)


PEAK_SHARES = primitive("peak_shares", _peak_shares, (X,), Rowwise(), conventions=(TIED_PEAKS,))
"""How much of a maximum's gradient goes to each element."""
