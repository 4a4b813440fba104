"""softmax and log_softmax, and their gradients."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.normalisation import recipes as data
from optest.ops.catalogue.reduction import logits
from optest.ops.catalogue.reduction import recipes as samples
from optest.ops.core import attrs
from optest.ops.core.bounds import Precision
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import Rowwise, normalise_axes
from optest.ops.core.record import Input, Op, gradient_of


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
