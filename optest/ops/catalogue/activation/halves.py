"""`glu`, which gates one half of an axis by the other."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.activation import gates
from optest.ops.core import attrs
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.geometry import Rowwise, Shapes, Split, collapsed, normalise_axes
from optest.ops.core.recipes import pointwise
from optest.ops.core.record import Input, Op, gradient_of
from optest.ops.core.templates import SOME_ROWS, Template, along_axes


class Halving(Rowwise):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        (axis,) = normalise_axes(attrs["axis"], x)
        if x[axis] % 2:
            raise ValueError(f"axis {attrs['axis']} of {list(x)} is odd, so it has no halves")
        return ((*x[:axis], x[axis] // 2, *x[axis + 1 :]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        domain = collapsed(shapes["x"], normalise_axes(attrs["axis"], shapes["x"]))
        return Split.aligned(domain, shapes, self.infer(shapes, attrs))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(2,), (2, 2), (6, 134), (0, 4), (4, 0), (2, 6, 10), (4, 8198), (4, 4, 4)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        axes = {"M,2*N": -1, "2*N": 0, "G,M,2*N": 2, "2*M,N": 0, "G,2*M,N": 1}
        return along_axes(axes, M=SOME_ROWS)


def _gate_error(precision: Precision, gate: Array) -> Array:
    own = gates.gate_error(precision, gate, gate * (1 - gate))
    return np.asarray(own + gates.through_tanh(precision, gate) + precision.tiny)


def _glu(x: Array, *, axis: int) -> Array:
    values, logits = np.split(x, 2, axis)
    return np.asarray(values * gates.sigmoid(logits))


def _glu_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Either:
    values, logits = np.split(x, 2, axis)
    gate = gates.sigmoid(logits)
    of_gate = _gate_error(precision, gate)
    # A gate that comes out as 0 makes NaN of an infinity.
    return Either(np.abs(values) * of_gate, np.where(np.isinf(y) & (gate <= of_gate), np.nan, y))


def _glu_grad(x: Array, dy: Array, *, axis: int) -> Array:
    values, logits = np.split(x, 2, axis)
    to_values = dy * gates.sigmoid(logits)
    return np.concatenate([to_values, to_values * gates.sigmoid(-logits) * values], axis)


def _glu_grad_error(precision: Precision, dx: Array, x: Array, dy: Array, *, axis: int) -> Either:
    values, logits = np.split(x, 2, axis)
    gate = gates.sigmoid(logits)
    of_gate = _gate_error(precision, gate)
    # The slope is found from the gate, as g·(1 − g).
    of_slope = of_gate + 4 * precision.unit * gate * (1 - gate)
    underflow = precision.tiny * (np.abs(values) + np.abs(dy))
    errors = [np.abs(dy) * of_gate, np.abs(dy) * of_slope * np.abs(values) + underflow]
    is_flat = np.concatenate([gate <= of_gate, gate * (1 - gate) <= of_slope], axis)
    return Either(np.concatenate(errors, axis), np.where(np.isinf(dx) & is_flat, np.nan, dx))


glu = Op(
    "glu",
    _glu,
    _glu_error,
    (Input("x", pointwise(sigma=2)),),
    attrs=(attrs.axis_attr(-1),),
    geometry=Halving(),
)
glu_grad = gradient_of(glu, "x dy", _glu_grad, _glu_grad_error)
