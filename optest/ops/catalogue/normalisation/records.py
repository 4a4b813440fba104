"""Ops that rescale each row by a statistic of that row, and their gradients."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.normalisation import recipes as data
from optest.ops.catalogue.normalisation.shapes import InGroups, OverLastAxis, PerChannel
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.catalogue.reduction.moments import Standardised, standardise
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import Rowwise, normalise_axes
from optest.ops.core.record import Growth, Input, Op, Output, gradient_of
from optest.ops.reference.composition import composed


def _log_softmax(x: Array, *, axis: int, follow: Choices) -> Array:
    return logits.log_probabilities(x, (axis,), follow)


def _log_softmax_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Array:
    return logits.log_probability_error(precision, y, x, (axis,))


def _softmax(x: Array, *, axis: int, follow: Choices) -> Array:
    return np.asarray(np.exp(_log_softmax(x, axis=axis, follow=follow)))


def _softmax_error(precision: Precision, y: Array, x: Array, *, axis: int) -> Array:
    weights = logits.weight_errors(precision, x, (axis,))
    # Storing the sum, taking its reciprocal, and the product.
    division = 3 * precision.unit
    relative = weights.each + weights.total + weights.stored_logsumexp + division
    return np.asarray(y * np.expm1(relative))


def _softmax_grad(y: Array, dy: Array, *, axis: int) -> Array:
    return np.asarray(y * (dy - (y * dy).sum(axis, keepdims=True)))


def _softmax_grad_error(
    precision: Precision, dx: Array, y: Array, dy: Array, *, axis: int
) -> Array:
    dot = precision.sum(y * dy, normalise_axes(axis, y.shape), roundings=1)
    rounding = 3 * precision.unit * (np.abs(dy) + np.abs(dot.total))
    return np.asarray(np.abs(y) * (dot.bound() + rounding))


def _log_softmax_grad(y: Array, dy: Array, *, axis: int) -> Array:
    return np.asarray(dy - np.exp(y) * dy.sum(axis, keepdims=True))


def _log_softmax_grad_error(
    precision: Precision, dx: Array, y: Array, dy: Array, *, axis: int
) -> Array:
    total, probability = precision.sum(dy, normalise_axes(axis, y.shape)), np.exp(y)
    # exp; storing it and the sum; their product.
    exponent = np.where(probability > 0, np.abs(y), 0)
    relative = logits.exp_error(precision, exponent) + 3 * precision.unit
    product = (probability * relative + precision.tiny) * np.abs(total.total)
    return np.asarray(probability * total.bound() + product + precision.work * np.abs(dx))


def _affine_error(precision: Precision, standard: Standardised, weight: Array, bias: Any) -> Array:
    terms = np.abs(standard.z * weight) + np.abs(bias)
    # The product with the weight and the sum with the bias. weight / spread may be formed first.
    folded = precision.tiny * np.abs(standard.z) * standard.spread
    rounding = (precision.unit + precision.work) * terms + folded
    return np.asarray(standard.error(precision) * np.abs(weight) + rounding)


def _layer_norm(x: Array, weight: Array, bias: Array, *, eps: float) -> Array:
    return np.asarray(standardise(x, eps, centre=True).z * weight + bias)


def _layer_norm_error(
    precision: Precision, y: Array, x: Array, weight: Array, bias: Array, *, eps: float
) -> Array:
    return _affine_error(precision, standardise(x, eps, centre=True), weight, bias)


def _rms_norm(x: Array, weight: Array, *, eps: float) -> Array:
    return np.asarray(standardise(x, eps, centre=False).z * weight)


def _rms_norm_error(
    precision: Precision, y: Array, x: Array, weight: Array, *, eps: float
) -> Array:
    return _affine_error(precision, standardise(x, eps, centre=False), weight, 0)


def _leading(x: Array) -> tuple[int, ...]:
    return tuple(range(x.ndim - 1))


def _pull_back(standard: Standardised, weight: Array, dy: Array) -> tuple[Array, Array]:
    z, dz = standard.z, dy * weight
    dx = dz - z * moments.mean(dz * z, standard.axes)
    if standard.centre is not None:
        dx -= moments.mean(dz, standard.axes)
    return dx / standard.spread, (dy * z).sum(_leading(z))


def _pull_back_error(
    precision: Precision, standard: Standardised, weight: Array, dy: Array
) -> tuple[Array, Terms]:
    z, dz, axes = standard.z, dy * weight, standard.axes
    shift, stretch = standard.row_errors(precision)
    z_error = standard.error(precision)

    def mean_with_error(terms: Array, roundings: int) -> tuple[Array, Array]:
        rounding = roundings * precision.unit * moments.mean(np.abs(terms), axes) + precision.tiny
        error = moments.mean_error(precision, terms, axes) + rounding
        return np.abs(moments.mean(terms, axes)), error

    slope, slope_error = mean_with_error(dz * z, 4)
    slope_error += stretch * slope
    level = level_error = np.zeros_like(slope)
    if standard.centre is not None:
        level, level_error = mean_with_error(dz, 2)
        # PyTorch takes Σ dz·x − mean·Σ dz, whose sums are larger by the mean.
        slope_error += shift * level + 2 * np.abs(standard.centre) * level_error
        # Autodiff also takes away the mean of the slope's term, which is zero but for its errors.
        level_error += slope * (
            moments.mean(z_error, axes) + moments.mean_error(precision, z, axes)
        )
    terms = np.abs(dz) + level + np.abs(z) * slope
    inherited = level_error + z_error * slope + (np.abs(z) + z_error) * slope_error
    inherited += precision.tiny * (3 + np.abs(z))
    dx = (inherited * (1 + stretch) + (stretch + 5 * precision.unit) * terms) / standard.spread
    return dx, precision.weighted_sum(z, z_error, dy, _leading(z))


def _layer_norm_grad(x: Array, weight: Array, dy: Array, *, eps: float) -> tuple[Array, ...]:
    return *_pull_back(standardise(x, eps, centre=True), weight, dy), dy.sum(_leading(dy))


def _layer_norm_grad_error(
    precision: Precision, gradients: Any, x: Array, weight: Array, dy: Array, *, eps: float
) -> tuple[Array, Terms, Terms]:
    standard = standardise(x, eps, centre=True)
    return *_pull_back_error(precision, standard, weight, dy), precision.sum(dy, _leading(dy))


def _rms_norm_grad(x: Array, weight: Array, dy: Array, *, eps: float) -> tuple[Array, Array]:
    return _pull_back(standardise(x, eps, centre=False), weight, dy)


def _rms_norm_grad_error(
    precision: Precision, gradients: Any, x: Array, weight: Array, dy: Array, *, eps: float
) -> tuple[Array, Terms]:
    return _pull_back_error(precision, standardise(x, eps, centre=False), weight, dy)


def _per_channel(x: Array, *parameters: Array) -> list[Array]:
    return [each.reshape(each.shape + (1,) * (x.ndim - 2)) for each in parameters]


def _grouped(x: Array, weight: Array, bias: Array, groups: int) -> list[Array]:
    """With a row for each group of each sample."""
    shape = (len(x), groups, moments.length(x, tuple(range(1, x.ndim))) // groups)
    return [a.reshape(shape) for a in np.broadcast_arrays(x, *_per_channel(x, weight, bias))]


def _group_norm(x: Array, weight: Array, bias: Array, *, groups: int, eps: float) -> Array:
    return _layer_norm(*_grouped(x, weight, bias, groups), eps=eps).reshape(x.shape)


def _group_norm_error(
    precision: Precision, y: Array, x: Array, weight: Array, bias: Array, *, groups: int, eps: float
) -> Array:
    grouped = _grouped(x, weight, bias, groups)
    return _layer_norm_error(precision, y, *grouped, eps=eps).reshape(x.shape)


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


def _over_logits(name: str, reference: Any, error: Any) -> Op:
    return Op(
        name,
        reference,
        error,
        (Input("x", samples.logits()),),
        attrs=(attrs.axis_attr(-1),),
        geometry=Rowwise(),
        conventions=logits.ROW_CONVENTIONS,
        masks=True,
    )


softmax = _over_logits("softmax", _softmax, _softmax_error)
log_softmax = _over_logits("log_softmax", _log_softmax, _log_softmax_error)
softmax_grad = gradient_of(
    softmax, "y dy", _softmax_grad, _softmax_grad_error, data=data.SOFTMAX_GRADIENT
)
log_softmax_grad = gradient_of(
    log_softmax, "y dy", _log_softmax_grad, _log_softmax_grad_error, data=data.LOG_SOFTMAX_GRADIENT
)

_X, _WEIGHT, _BIAS = (
    Input("x", data.ROWS),
    Input("weight", data.WEIGHTS),
    Input("bias", data.BIASES),
)
_ANY_WEIGHT = Input("weight", data.WEIGHTS, optional=True, neutral=1)
layer_norm = Op(
    "layer_norm",
    _layer_norm,
    _layer_norm_error,
    (_X, _ANY_WEIGHT, Input("bias", data.BIASES, optional=True, neutral=0)),
    attrs=(attrs.eps_attr(1e-5),),
    geometry=OverLastAxis(),
    aliases=("layer_normalization",),
)
rms_norm = Op(
    "rms_norm",
    _rms_norm,
    _rms_norm_error,
    (_X, _ANY_WEIGHT),
    attrs=(attrs.eps_attr(1e-6),),
    geometry=OverLastAxis(),
    aliases=("rms_normalization",),
    growth=Growth(
        outputs=(
            composed(
                "rstd",
                {"rstd": "rsqrt(mean(x**2, axis=-1) + eps)"},
                outputs=(Output("rstd", "working"),),
                attrs=(attrs.eps_attr(1e-6),),
                gradient=False,
            ),
        )
    ),
)
fused_add_rms_norm = composed(
    "fused_add_rms_norm",
    {"h": "x + residual", "y": "rms_norm(h, weight + offset, eps=eps)"},
    inputs=(_X, Input("residual", data.ROWS), _WEIGHT),
    outputs=("y", "h"),
    attrs=(attrs.eps_attr(1e-6), Attr("offset", attrs.real, 0.0, examples=(0, 1))),
    gradient_data=data.NORM_GRADIENT | {"residual": data.NORM_GRADIENT["x"]},
)
layer_norm_grad = gradient_of(
    layer_norm, "x weight dy", _layer_norm_grad, _layer_norm_grad_error, data=data.NORM_GRADIENT
)
rms_norm_grad = gradient_of(
    rms_norm, "x weight dy", _rms_norm_grad, _rms_norm_grad_error, data=data.NORM_GRADIENT
)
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
    attrs=(_GROUPS, attrs.eps_attr(1e-5)),
    geometry=InGroups(),
    aliases=("group_normalization",),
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
    attrs=(attrs.eps_attr(1e-5),),
    geometry=PerChannel(),
    aliases=("batch_normalization",),
)
