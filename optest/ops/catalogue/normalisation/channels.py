"""The norms with a weight and a bias for each channel, and their gradients."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Shape
from optest.ops.catalogue.normalisation import recipes as data
from optest.ops.catalogue.normalisation.rows import affine_error, pull_back, pull_back_error
from optest.ops.catalogue.normalisation.shapes import (
    AcrossTheBatch,
    InGroups,
    PerChannel,
    PerInstance,
)
from optest.ops.catalogue.reduction import moments, spreads
from optest.ops.catalogue.reduction import records as reductions
from optest.ops.catalogue.reduction.moments import Axes, Standardised, standardise
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.record import Input, Op, Output, gradient_of


def _per_channel(x: Array, *parameters: Array) -> list[Array]:
    return [each.reshape(each.shape + (1,) * (x.ndim - 2)) for each in parameters]


def _all_but_channels(x: Array) -> Axes:
    return (0, *range(2, x.ndim))


@dataclass(frozen=True)
class _Norm:
    """`x` in rows that are standardised: a group of one sample, or else a channel of them all."""

    x: Array
    eps: float
    groups: int | None = None

    def rows(self, values: Array) -> Array:
        values = np.broadcast_to(values, self.x.shape)
        if self.groups is None:
            return values.swapaxes(0, 1).reshape(
                -1, moments.length(values, _all_but_channels(values))
            )
        each = moments.length(values, tuple(range(1, values.ndim))) // max(self.groups, 1)
        return values.reshape(len(values), self.groups, each)

    def restored(self, rows: Array) -> Array:
        shape: Shape = self.x.shape
        if self.groups is None:
            return rows.reshape(shape[1], shape[0], *shape[2:]).swapaxes(0, 1)
        return rows.reshape(shape)

    def standard(self) -> Standardised:
        return standardise(self.rows(self.x), self.eps, centre=True)

    def output(self, weight: Array, bias: Array) -> Array:
        weight, bias = _per_channel(self.x, weight, bias)
        return np.asarray(self.restored(self.standard().z) * weight + bias)

    def error(self, precision: Precision, weight: Array, bias: Array) -> Array:
        weight, bias = map(self.rows, _per_channel(self.x, weight, bias))
        return self.restored(affine_error(precision, self.standard(), weight, bias))

    def gradients(self, weight: Array, dy: Array) -> tuple[Array, Array, Array]:
        standard, axes = self.standard(), _all_but_channels(dy)
        dx = pull_back(standard, self.rows(dy * _per_channel(dy, weight)[0]))
        return self.restored(dx), (dy * self.restored(standard.z)).sum(axes), dy.sum(axes)

    def gradient_errors(
        self, precision: Precision, weight: Array, dy: Array
    ) -> tuple[Array, Terms, Terms]:
        standard, axes = self.standard(), _all_but_channels(dy)
        dx = pull_back_error(precision, standard, self.rows(dy * _per_channel(dy, weight)[0]))
        z, z_error = self.restored(standard.z), self.restored(standard.error(precision))
        # Kernels sum (x − mean)·dy, whose terms may underflow, and divide by the spread after.
        lost = self.restored(np.broadcast_to(precision.tiny / standard.spread, standard.z.shape))
        gain = np.abs(weight).max(initial=1)
        dx = self.restored(dx + np.abs(standard.z) / standard.spread * self.rows(lost) * gain)
        dweight = precision.weighted_sum(z, z_error, dy, axes).plus(lost.sum(axes, keepdims=True))
        return dx, dweight, precision.sum(dy, axes)


def _gradients(x: Array, weight: Array, dy: Array, **settings: Any) -> tuple[Array, ...]:
    return _Norm(x, **settings).gradients(weight, dy)


def _gradient_errors(
    precision: Precision, gradients: Any, x: Array, weight: Array, dy: Array, **settings: Any
) -> tuple[Any, ...]:
    return _Norm(x, **settings).gradient_errors(precision, weight, dy)


def _group_norm(x: Array, weight: Array, bias: Array, *, eps: float, groups: int = 0) -> Array:
    """With no `groups`, each channel is one."""
    return _Norm(x, eps, groups or x.shape[1]).output(weight, bias)


def _group_norm_error(
    precision: Precision, y: Array, x: Array, *affine: Array, eps: float, groups: int = 0
) -> Array:
    return _Norm(x, eps, groups or x.shape[1]).error(precision, *affine)


_WEIGHT, _BIAS = Input("weight", data.WEIGHTS), Input("bias", data.BIASES)
_ANY_WEIGHT = replace(_WEIGHT, optional=True, neutral=1)
_EPS = attrs.eps_attr(1e-5)
_GROUPS = Attr(
    "groups",
    attrs.positive_count,
    spellings={"num_groups": attrs.positive_count},
    examples=(1, 2, 3, 4),
    typical=2,
)
group_norm = Op(
    "group_norm",
    _group_norm,
    _group_norm_error,
    (Input("x", data.GROUPS), _WEIGHT, _BIAS),
    attrs=(_GROUPS, _EPS),
    geometry=InGroups(),
    aliases=("group_normalization",),
)
group_norm_grad = gradient_of(
    replace(group_norm, inputs=(group_norm.inputs[0], _ANY_WEIGHT, _BIAS)),
    "x weight dy",
    _gradients,
    _gradient_errors,
    data=data.GROUP_GRADIENT,
)
instance_norm = Op(
    "instance_norm",
    _group_norm,
    _group_norm_error,
    (Input("x", data.GROUPS), _ANY_WEIGHT, replace(_BIAS, optional=True, neutral=0)),
    attrs=(_EPS,),
    geometry=PerInstance(),
    aliases=("instance_normalization",),
    derivative={
        "gradients": "group_norm_grad(x, weight, dy, groups=x.shape[1], eps=eps)",
        "x": "gradients[0]",
        "weight": "gradients[1]",
        "bias": "gradients[-1]",
    },
)


def _batch_norm(x: Array, *parameters: Array, eps: float) -> Array:
    weight, bias, mean, var = _per_channel(x, *parameters)
    return np.asarray((x - mean) * (weight / np.sqrt(var + eps)) + bias)


def _batch_norm_error(
    precision: Precision, y: Array, x: Array, *parameters: Array, eps: float
) -> Array:
    weight, bias, mean, var = _per_channel(x, *parameters)
    gain = np.abs(weight) / np.sqrt(var + eps)
    # Adding eps, the root or an rsqrt that is 2 ulp off, the division, and the weight.
    of_gain = gain * (4 * precision.unit + 4 * precision.work + precision.tiny / (var + eps))
    # Libraries fold the op into x·gain + (bias − mean·gain), which rounds at the size of each.
    folded = 2 * precision.unit * np.abs(x) * gain + 2 * precision.unit * (
        np.abs(mean) * gain + np.abs(bias)
    )
    return np.asarray(
        (of_gain + precision.tiny) * np.abs(x - mean) + folded + precision.tiny * np.abs(weight)
    )


batch_norm = Op(
    "batch_norm",
    _batch_norm,
    _batch_norm_error,
    (
        Input("x", data.CHANNELS),
        _WEIGHT,
        _BIAS,
        Input("mean", data.MEANS),
        Input("var", data.VARIANCES),
    ),
    attrs=(_EPS,),
    geometry=PerChannel(),
    aliases=("batch_normalization", "batch_norm_infer"),
    derivative={
        "column": "(*weight.shape, *copies(1, x.ndim - 2))",
        "rstd": "reshape(rsqrt(var + eps), shape=column)",
        "others": "(0, *span(2, x.ndim))",
        "x": "dy * (rstd * reshape(weight, shape=column))",
        "weight": "sum(dy * ((x - reshape(mean, shape=column)) * rstd), axis=others)",
        "bias": "sum(dy, axis=others)",
    },
)


def _statistics(x: Array) -> tuple[Array, Array]:
    axes = _all_but_channels(x)
    return reductions.scaled_mean(x, axes), spreads.variance(x, axes, correction=1)


def _batch_norm_train(
    x: Array, weight: Array, bias: Array, *running: Array, eps: float, momentum: float
) -> tuple[Array, ...]:
    pairs = zip(running, _statistics(x), strict=True)
    updated = ((1 - momentum) * old + momentum * new.ravel() for old, new in pairs)
    return _Norm(x, eps).output(weight, bias), *updated


def _batch_norm_train_error(
    precision: Precision, outputs: Any, x: Array, *parameters: Array, eps: float, momentum: float
) -> tuple[Array, ...]:
    weight, bias, *running = parameters
    axes, (mean, var) = _all_but_channels(x), _statistics(x)
    errors = (
        reductions.scaled_mean_error(precision, mean, x, axes),
        spreads.variance_error(precision, var, x, axes, correction=1),
    )
    # The momentum, each product and their sum are rounded, in either form of the update.
    updates = (
        momentum * error.ravel() + 4 * precision.unit * (abs(old) + momentum * abs(new.ravel()))
        for old, new, error in zip(running, (mean, var), errors, strict=True)
    )
    return _Norm(x, eps).error(precision, weight, bias), *updates


batch_norm_train = Op(
    "batch_norm_train",
    _batch_norm_train,
    _batch_norm_train_error,
    (
        *(Input("x", data.BATCHES), _WEIGHT, _BIAS),
        *(Input("running_mean", data.MEANS), Input("running_var", data.VARIANCES)),
    ),
    (Output("y"), *(Output(name, overwrites=name) for name in ("running_mean", "running_var"))),
    (_EPS, Attr("momentum", attrs.probability, 0.1, examples=(1, 0.5, 0.01))),
    AcrossTheBatch(),
    aliases=("batch_norm_training", "fused_batch_norm"),
)
batch_norm_grad = gradient_of(
    replace(batch_norm_train, attrs=(_EPS,)),
    "x weight dy",
    _gradients,
    _gradient_errors,
    wrt="x weight bias",
    data=data.BATCH_GRADIENT,
)
batch_norm_grad = replace(
    batch_norm_grad,
    name="batch_norm_grad",
    forward=batch_norm_train.name,
    aliases=(batch_norm_grad.name, *batch_norm_grad.aliases),
)
