"""Ops that find NaN and the infinities, or replace them."""

import math
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES
from optest.ops.catalogue.unary import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Elementwise
from optest.ops.core.recipes import NONFINITE, pointwise
from optest.ops.core.record import Input, Op, Output
from optest.ops.reference.composition import from_decomposition
from optest.ops.reference.graph import Graph, Value
from optest.ops.reference.notation import build

# A test of the bits may miss a NaN whose sign is set.
_X = (Input("x", samples.enriched(pointwise(), nonfinite=samples.one_of(*NONFINITE, -math.nan))),)
_VERDICT = (Output("y", "bool"),)

isnan = Op("isnan", np.isnan, None, _X, _VERDICT)
isinf = Op("isinf", np.isinf, None, _X, _VERDICT)
isfinite = Op("isfinite", np.isfinite, None, _X, _VERDICT)


def _nan_to_num(
    graph: Graph, /, x: Value, *, nan: float, posinf: float | None, neginf: float | None
) -> tuple[Any]:
    dtype = DTYPES[x.tensor.dtype]
    known = {
        "x": x,
        "for_nan": nan,
        "top": dtype.highest if posinf is None else posinf,
        "bottom": dtype.lowest if neginf is None else neginf,
    }
    replaced = "where(isnan(x), for_nan, where(isinf(x), where(x > 0, top, bottom), x))"
    return (build(graph, {"y": replaced}, known)["y"],)


nan_to_num = from_decomposition(
    "nan_to_num",
    _nan_to_num,
    _X,
    (Output("y"),),
    (
        Attr("nan", attrs.real, 0.0, examples=(0, 1, -2.5)),
        Attr("posinf", attrs.or_null(attrs.real), None, examples=(None, 1000, 0)),
        Attr("neginf", attrs.or_null(attrs.real), None, examples=(None, -64, 0)),
    ),
    geometry=Elementwise(),
    # The slope is 1 or 0, and as for relu a product with that 0 may stand for a choice.
    derivative={"x": "relu_grad(where(isfinite(x), 1, -1), dy)"},
)
