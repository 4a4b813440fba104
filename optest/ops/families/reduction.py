"""Ops that reduce `x` over some axes."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops import attrs
from optest.ops import row_samples as rows
from optest.ops.attrs import Attr
from optest.ops.bounds import Precision, Terms
from optest.ops.geometry import Reducing, normalise_axes
from optest.ops.record import NUMBERS, Input, Op
from optest.ops.samples import ordinary

OVER_AXES = (
    Attr("axis", attrs.axes, None),
    Attr("keepdims", attrs.flag, False),
)
SUMMANDS = {
    "random": ordinary,
    "edge": rows.by_row(
        (
            rows.whole_numbers(balanced=True),
            rows.offset(100),
            rows.spike(-1, 1000),
            rows.many_magnitudes,
            rows.whole_numbers(balanced=False),
            rows.constant,
        )
    ),
    "nonfinite": rows.by_row(rows.NONFINITE_ROWS),
    "extreme": rows.by_row(rows.EXTREME_ROWS),
}


def _sum_error(precision: Precision, y: Array, x: Array, *, axis: Any, keepdims: bool) -> Terms:
    return precision.sum(x, normalise_axes(axis, x.shape))


sum_ = Op(
    "sum",
    np.sum,
    _sum_error,
    (Input("x", SUMMANDS),),
    attrs=OVER_AXES,
    geometry=Reducing(additive=True),
    kinds=NUMBERS,
    aliases=("reduce_sum",),
)
