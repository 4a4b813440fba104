"""The norms over the last axes, and their gradients."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.normalisation import recipes as data
from optest.ops.catalogue.normalisation.rows import affine_error, pull_back, pull_back_error
from optest.ops.catalogue.normalisation.shapes import ForEachRow, OverLastAxes
from optest.ops.catalogue.reduction import records as reductions
from optest.ops.catalogue.reduction.moments import standardise
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.forms import added_output
from optest.ops.core.glue import GLUE
from optest.ops.core.record import Growth, Input, Op, Output, gradient_of
from optest.ops.reference.composition import composed


def _rows(x: Array, axis: int) -> Array:
    """With the axes from this one on as one."""
    return x.reshape(*x.shape[:axis], math.prod(x.shape[axis:]))


def _leading(rows: Array) -> tuple[int, ...]:
    return tuple(range(rows.ndim - 1))


def _norm(
    centre: bool, x: Array, weight: Array, bias: Any = None, *, eps: float, axis: int = -1
) -> Array:
    y = standardise(_rows(x, axis), eps, centre=centre).z.reshape(x.shape) * weight
    return np.asarray(y + bias if centre else y)


def _norm_error(
    centre: bool,
    precision: Precision,
    y: Array,
    x: Array,
    weight: Array,
    bias: Any = 0,
    *,
    eps: float,
    axis: int = -1,
) -> Array:
    if precision.sketch:  # the roundings that every element of an rms_norm may have
        return np.asarray(5 * (precision.unit + precision.work) * np.abs(y))
    standard = standardise(_rows(x, axis), eps, centre=centre)
    return affine_error(precision, standard, weight.ravel(), np.ravel(bias)).reshape(x.shape)


def _gradient(
    centre: bool, x: Array, weight: Array, dy: Array, *, eps: float, axis: int = -1
) -> tuple[Array, ...]:
    standard, dy = standardise(_rows(x, axis), eps, centre=centre), _rows(dy, axis)
    terms = (dy * standard.z, dy)[: 1 + centre]
    return (
        pull_back(standard, dy * weight.ravel()).reshape(x.shape),
        *(each.sum(_leading(dy)).reshape(x.shape[axis:]) for each in terms),
    )


def _gradient_error(
    centre: bool,
    precision: Precision,
    gradients: Any,
    x: Array,
    weight: Array,
    dy: Array,
    *,
    eps: float,
    axis: int = -1,
) -> tuple[Any, ...]:
    standard, dy = standardise(_rows(x, axis), eps, centre=centre), _rows(dy, axis)
    dx = pull_back_error(precision, standard, dy * weight.ravel()).reshape(x.shape)
    z, z_error, upstream = (a.reshape(x.shape) for a in (standard.z, standard.error(precision), dy))
    dweight = precision.weighted_sum(z, z_error, upstream, _leading(dy))
    return (dx, dweight, precision.sum(upstream, _leading(dy))) if centre else (dx, dweight)


def _mean(x: Array, *, eps: float, axis: int = -1) -> Array:
    return reductions.scaled_mean(_rows(x, axis), (-1,))[..., 0]


def _mean_error(precision: Precision, y: Array, x: Array, *, eps: float, axis: int = -1) -> Array:
    rows = _rows(x, axis)
    return reductions.scaled_mean_error(precision, y[..., None], rows, (rows.ndim - 1,))[..., 0]


def _rstd(centre: bool, x: Array, *, eps: float, axis: int = -1) -> Array:
    return np.asarray(1 / standardise(_rows(x, axis), eps, centre=centre).spread[..., 0])


def _rstd_error(
    centre: bool, precision: Precision, y: Array, x: Array, *, eps: float, axis: int = -1
) -> Array:
    _, stretch = standardise(_rows(x, axis), eps, centre=centre).row_errors(precision)
    return np.asarray(y * stretch[..., 0])


_FIRST_AXIS = Attr("axis", attrs.integer, -1, {"begin_norm_axis": attrs.integer}, examples=())
_SEVERAL_AXES = Growth(attrs=(_FIRST_AXIS,))


def _statistic(
    norm: str, name: str, reference: Callable[..., Array], error: Callable[..., Array]
) -> Op:
    glue = f"<{norm}_{name}>"
    GLUE[glue] = Op(
        glue,
        reference,
        error,
        (Input("x"),),
        (Output(name, "working"),),
        (attrs.eps_attr(0),),
        ForEachRow(),
        growth=_SEVERAL_AXES,
    )
    return added_output(GLUE[glue])


def _norm_and_gradient(name: str, eps: float, *, centre: bool, alias: str) -> tuple[Op, Op]:
    mean = (_statistic(name, "mean", _mean, _mean_error),) if centre else ()
    rstd = _statistic(name, "rstd", partial(_rstd, centre), partial(_rstd_error, centre))
    inputs = (
        Input("x", data.LAYERS),
        Input("weight", data.WEIGHTS, optional=True, neutral=1),
        Input("bias", data.BIASES, optional=True, neutral=0),
    )
    norm = Op(
        name,
        partial(_norm, centre),
        partial(_norm_error, centre),
        inputs[: 2 + centre],
        attrs=(attrs.eps_attr(eps),),
        geometry=OverLastAxes(),
        aliases=(alias,),
        has_sketch=not centre,
        growth=replace(_SEVERAL_AXES, outputs=(*mean, rstd)),
    )
    return norm, gradient_of(
        norm,
        "x weight dy",
        partial(_gradient, centre),
        partial(_gradient_error, centre),
        data=data.LAYER_GRADIENT,
        growth=_SEVERAL_AXES,
    )


layer_norm, layer_norm_grad = _norm_and_gradient(
    "layer_norm", 1e-5, centre=True, alias="layer_normalization"
)
rms_norm, rms_norm_grad = _norm_and_gradient(
    "rms_norm", 1e-6, centre=False, alias="rms_normalization"
)
fused_add_rms_norm = composed(
    "fused_add_rms_norm",
    {"h": "x + residual", "y": "rms_norm(h, weight + offset, eps=eps)"},
    inputs=(Input("x", data.ROWS), Input("residual", data.ROWS), Input("weight", data.WEIGHTS)),
    outputs=("y", "h"),
    attrs=(attrs.eps_attr(1e-6), Attr("offset", attrs.real, 0.0, examples=(0, 1))),
    gradient_data=data.LAYER_GRADIENT | {"residual": data.LAYER_GRADIENT["x"]},
)
