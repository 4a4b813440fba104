"""Dropout. Its references are told which elements the kernel kept."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.core import attrs
from optest.ops.core.attrs import FROM_CASE_SEED, Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, masked_product
from optest.ops.core.geometry import Elementwise, Shapes
from optest.ops.core.recipes import UPSTREAM
from optest.ops.core.record import Input, Op, Output


class Sampled(Elementwise):
    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        """Adds many rows, so that a bias in a row's tail, or a repeated row, is certain to show."""
        return [*super().edges(attrs), (515, 67)]


def _scaled(values: Array, mask: Array, *, p: float, follow: Choices) -> Array:
    return masked_product(values, (mask > 0.5) * (1 / (1 - p) if p < 1 else 0.0), follow)


def _dropout(x: Array, mask: Array, *, p: float, seed: int, follow: Choices) -> tuple[Array, Array]:
    return _scaled(x, mask, p=p, follow=follow), mask > 0.5


def _scaled_error(precision: Precision, y: Array, *inputs: Array, p: float) -> Array:
    # p comes rounded to the working type, and 1 − p magnifies that.
    magnified = p / (1 - p) if p < 1 else 0
    return (3 * precision.unit + magnified * precision.work) * np.abs(y)


def _dropout_error(
    precision: Precision, outputs: tuple[Array, Array], *inputs: Array, p: float, seed: int
) -> tuple[Array, float]:
    return _scaled_error(precision, outputs[0], p=p), 0.0


def _from_keep_prob(value: float) -> float:
    return round(1 - attrs.probability(value), 15)


SEED = Attr("seed", attrs.count, FROM_CASE_SEED, examples=(1, 7, 123_456_789))
_P = Attr("p", attrs.probability, 0.5, {"keep_prob": _from_keep_prob}, (0.5, 0.1, 0.25, 0.9, 0, 1))
dropout = Op(
    "dropout",
    _dropout,
    _dropout_error,
    (Input("x"),),
    (Output("y"), Output("mask", "bool", optional=True)),
    (_P, SEED),
    Sampled(outputs=2),
    conventions=(ZERO_TIMES_NONFINITE,),
    random=True,
)
dropout_grad = Op(
    "dropout_grad",
    _scaled,
    _scaled_error,
    (
        Input("dy", UPSTREAM, role="upstream"),
        Input("mask", {"random": lambda draw, site: draw.uniform() < 0.5}, "bool", "mask"),
    ),
    (Output("dx"),),
    (_P,),
    conventions=(ZERO_TIMES_NONFINITE,),
    wrt=("x",),
)
