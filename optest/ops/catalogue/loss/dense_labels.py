"""The cross entropy with a probability for each class."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.loss import recipes as data
from optest.ops.catalogue.loss.records import CONVENTIONS, log_softmax_of
from optest.ops.catalogue.loss.reducing import REDUCTION, reduced, reduced_error
from optest.ops.catalogue.loss.shapes import WithDenseLabels, class_axis
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import Choices, masked_product
from optest.ops.core.record import Input, Op


def _dense_losses(x: Array, target: Array, follow: Choices) -> Array:
    terms = masked_product(-log_softmax_of(x, follow), target, follow)
    return np.asarray(terms.sum(class_axis(x.shape)))


def _softmax_cross_entropy(
    x: Array, target: Array, *, reduction: str, follow: Choices, whole: Any = None
) -> Array:
    return reduced(_dense_losses(x, target, follow), reduction, whole and whole.divisor)


def _softmax_cross_entropy_error(
    precision: Precision, y: Array, x: Array, target: Array, *, reduction: str, whole: Any = None
) -> Array | Terms:
    axes, log_p = (class_axis(x.shape),), log_softmax_of(x, Choices())
    errors = logits.log_probability_error(precision, log_p, x, axes) - 2 * precision.unit * log_p
    inherited = np.where(target == 0, 0, errors * np.abs(target) + precision.tiny)
    # The loss may be taken as logsumexp − Σ target·x, which counts on labels that sum to 1.
    terms = np.where(target == 0, 0, (np.abs(x) - log_p) * np.abs(target))
    summing = 2 * x.shape[axes[0]] * moments.mean_error(precision, terms, axes)
    short = np.minimum(np.abs(1 - target.sum(axes, keepdims=True)), precision.dtype.unit_roundoff)
    each = inherited.sum(axes, keepdims=True) + summing + short * terms.sum(axes, keepdims=True)
    losses = _dense_losses(x, target, Choices())
    return reduced_error(precision, losses, each.squeeze(axes), reduction, whole and whole.divisor)


softmax_cross_entropy = Op(
    "softmax_cross_entropy",
    _softmax_cross_entropy,
    _softmax_cross_entropy_error,
    (Input("x", data.LOGITS), Input("target", data.LABELS)),
    attrs=(REDUCTION,),
    geometry=WithDenseLabels(),
    conventions=CONVENTIONS,
    aliases=("softmax_cross_entropy_with_logits",),
    masks=True,
    derivative={
        "classes": "1 if x.ndim > 1 else 0",
        "log_p": "log_softmax(x, axis=classes)",
        "each": "spread(dy, x, classes, false) if reduction == 'none'"
        " else mean_grad(sum(x, axis=classes, keepdims=true), dy) if reduction == 'mean' else dy",
        "x": "log_softmax_grad(log_p, -target * each, axis=classes)",
        "target": "-log_p * each",
    },
)
