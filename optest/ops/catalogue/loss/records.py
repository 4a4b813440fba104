"""Losses over classes, and their gradients."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs
from optest.ops.catalogue.loss import recipes as data
from optest.ops.catalogue.loss.reducing import REDUCTION, reduced, reduced_error
from optest.ops.catalogue.loss.shapes import Classifying, class_axis
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, masked_product
from optest.ops.core.geometry import GradientOf, Whole
from optest.ops.core.record import DomainError, Growth, Input, Op, gradient_of


def _at_targets(values: Array, target: Array, ignore_index: int) -> Array:
    axis = class_axis(values.shape)
    classes = np.where(target == ignore_index, 0, target)
    if (outside := classes[(classes < 0) | (classes >= values.shape[axis])]).size:
        raise DomainError(
            f"target holds {outside[0]}, which is neither ignore_index "
            f"nor one of the {values.shape[axis]} classes"
        )
    return np.take_along_axis(values, np.expand_dims(classes, axis), axis).squeeze(axis)


def _of_classes(weight: Array | None, x: Array) -> Array:
    """Along the class axis of `x`."""
    axis = class_axis(x.shape)
    weight = np.ones(x.shape[axis]) if weight is None else weight
    return weight.reshape(-1, *[1] * (x.ndim - axis - 1))


def _divisor(
    weight: Array | None, x: Array, target: Array, ignore_index: int, whole: Whole | None
) -> Any:
    """Of a mean: the sum of the weights of the samples' classes, less those that are ignored."""
    if whole:
        return whole.divisor
    found = _at_targets(np.broadcast_to(_of_classes(weight, x), x.shape), target, ignore_index)
    return np.where(target == ignore_index, 0, found).sum()


def _smoothed(
    scores: Array, target: Array, ignore_index: int, weight: Array | None, smoothing: float
) -> Array:
    """Each sample's weighted score at its target, mixed with its mean over the classes."""
    scores = scores if weight is None else scores * _of_classes(weight, scores)
    picked = _at_targets(scores, target, ignore_index)
    if not smoothing:
        return picked
    return np.asarray((1 - smoothing) * picked + smoothing * scores.mean(class_axis(scores.shape)))


def _loss_over(log_probabilities: Callable[[Array, Choices], Array]) -> Callable[..., Array]:
    def reference(
        x: Array,
        target: Array,
        *,
        reduction: str,
        ignore_index: int,
        follow: Choices,
        weight: Array | None = None,
        label_smoothing: float = 0,
        whole: Whole | None = None,
    ) -> Array:
        picked = _smoothed(
            log_probabilities(x, follow), target, ignore_index, weight, label_smoothing
        )
        losses = masked_product(0 - picked, np.asarray(target != ignore_index) * 1.0, follow)
        return reduced(losses, reduction, _divisor(weight, x, target, ignore_index, whole))

    return reference


def log_softmax_of(x: Array, follow: Choices) -> Array:
    return logits.log_probabilities(x, (class_axis(x.shape),), follow)


def _divisor_error(
    precision: Precision, weight: Array | None, target: Array, settings: Attrs
) -> float:
    """Relative, of the sum of the samples' weights."""
    samples: int = settings["whole"].count if "whole" in settings else target.size
    return samples * precision.work * (weight is not None and settings["reduction"] == "mean")


def _total_error(
    precision: Precision,
    losses: Array,
    each: Array,
    x: Array,
    target: Array,
    weight: Array | None,
    settings: Attrs,
) -> Array | Terms:
    counted = np.asarray(target != settings["ignore_index"])
    if settings["reduction"] == "none":
        return np.where(counted, each, 0)
    losses = np.asarray(losses)
    each = np.asarray(each + _divisor_error(precision, weight, target, settings) * np.abs(losses))
    divisor = _divisor(weight, x, target, settings["ignore_index"], settings.get("whole"))
    return reduced_error(precision, losses[counted], each[counted], settings["reduction"], divisor)


def _least_error(
    precision: Precision, y: Array, x: Array, target: Array, settings: Attrs
) -> Array | Terms:
    """The part of the bound that takes no look at the logits."""
    summing = 2 * precision.work * x.shape[class_axis(x.shape)] + precision.common
    each, relative = summing * (target != settings["ignore_index"]), 2 * precision.unit * np.abs(y)
    if settings["reduction"] == "none":
        return np.asarray(each + relative)
    if settings["reduction"] == "mean":
        each = each / _divisor(None, x, target, settings["ignore_index"], settings.get("whole"))
    return precision.sum(y, ()).plus(np.sum(each) + relative)


def _cross_entropy_error(
    precision: Precision,
    y: Array,
    x: Array,
    target: Array,
    *,
    weight: Array | None = None,
    label_smoothing: float = 0,
    **settings: Any,
) -> Array | Terms:
    if precision.sketch and weight is None:
        return _least_error(precision, y, x, target, settings)
    sizes = None if weight is None else np.abs(weight)
    roundings = 1 + (weight is not None) + 4 * bool(label_smoothing)
    axes, scores = (class_axis(x.shape),), -log_softmax_of(x, Choices())
    errors = logits.log_probability_error(precision, -scores, x, axes)
    errors = errors + roundings * precision.unit * scores
    losses, each = (
        _smoothed(a, target, settings["ignore_index"], w, label_smoothing)
        for a, w in ((scores, weight), (errors, sizes))
    )
    if label_smoothing:  # the mean score may be taken as logsumexp − mean(x)
        terms = (np.abs(x) + scores) * _of_classes(sizes, x)
        each = each + label_smoothing * 2 * moments.mean_error(precision, terms, axes).squeeze(axes)
    return _total_error(precision, losses, each, x, target, weight, settings)


def _nll_loss_error(
    precision: Precision,
    y: Array,
    x: Array,
    target: Array,
    *,
    weight: Array | None = None,
    **settings: Any,
) -> Array | Terms:
    losses = np.asarray(-_smoothed(x, target, settings["ignore_index"], weight, 0))
    each = np.asarray(precision.unit * np.abs(losses) * (weight is not None))
    return _total_error(precision, losses, each, x, target, weight, settings)


_TARGET = Input("target", data.TARGETS, "int64", "index")
_ATTRS = (REDUCTION, Attr("ignore_index", attrs.integer, -100, examples=(-100, -1, 0, 1)))
_WEIGHTED = Growth(inputs=(Input("weight", data.WEIGHTS),))
_SMOOTHING = Attr("label_smoothing", attrs.probability, 0.0, examples=(0.1, 0.5))
CONVENTIONS = (*logits.ROW_CONVENTIONS, ZERO_TIMES_NONFINITE)
cross_entropy = Op(
    "cross_entropy",
    _loss_over(log_softmax_of),
    _cross_entropy_error,
    (Input("x", data.LOGITS), _TARGET),
    attrs=_ATTRS,
    geometry=Classifying(),
    conventions=CONVENTIONS,
    aliases=(
        *("cross_entropy_loss", "softmax_cross_entropy_loss"),
        "sparse_softmax_cross_entropy_with_logits",
    ),
    masks=True,
    has_sketch=True,
    growth=replace(_WEIGHTED, attrs=(_SMOOTHING,)),
)
nll_loss = Op(
    "nll_loss",
    _loss_over(lambda x, follow: x),
    _nll_loss_error,
    (Input("x", data.LOG_PROBABILITIES), _TARGET),
    attrs=_ATTRS,
    geometry=Classifying(),
    conventions=(ZERO_TIMES_NONFINITE,),
    aliases=("negative_log_likelihood_loss",),
    growth=_WEIGHTED,
)


def _labels(
    x: Array, target: Array, ignore_index: int, weight: Array | None, smoothing: float
) -> tuple[Array, Array]:
    """What each log-probability counts for in its loss: as the target, and by smoothing."""
    axis, weights = class_axis(x.shape), _of_classes(weight, x)
    classes = np.arange(x.shape[axis]).reshape(weights.shape)
    chosen = _at_targets(np.broadcast_to(classes, x.shape), target, ignore_index)
    is_target = classes == np.expand_dims(chosen, axis)
    return is_target * ((1 - smoothing) * weights), weights * (smoothing / weights.size)


def _upstream(x: Array, target: Array, dy: Array, weight: Array | None, settings: Attrs) -> Array:
    """The gradient of each sample's loss, with the class axis at size 1."""
    ignore_index, divisor = settings["ignore_index"], 1.0
    if settings["reduction"] == "mean":
        divisor = _divisor(weight, x, target, ignore_index, settings.get("whole"))
    return np.expand_dims(np.where(target == ignore_index, 0, dy / divisor), class_axis(x.shape))


def _cross_entropy_grad(
    x: Array,
    target: Array,
    dy: Array,
    *,
    follow: Choices,
    weight: Array | None = None,
    label_smoothing: float = 0,
    **settings: Any,
) -> Array:
    axis, log_p = class_axis(x.shape), log_softmax_of(x, follow)
    hard, soft = _labels(x, target, settings["ignore_index"], weight, label_smoothing)
    slopes = np.where(hard != 0, np.expm1(log_p), np.exp(log_p)) * hard.sum(axis, keepdims=True)
    if label_smoothing:
        slopes += np.exp(log_p) * soft.sum() - soft
    counted = np.expand_dims(target != settings["ignore_index"], axis)
    upstream = _upstream(x, target, dy, weight, settings)
    return np.asarray(masked_product(slopes, counted * 1.0, follow) * upstream)


def _cross_entropy_grad_error(
    precision: Precision,
    dx: Array,
    x: Array,
    target: Array,
    dy: Array,
    *,
    weight: Array | None = None,
    label_smoothing: float = 0,
    **settings: Any,
) -> Array:
    """Kernels take exp of a stored log-probability, and may scale it before they subtract."""
    axis, log_p = class_axis(x.shape), log_softmax_of(x, Choices())
    labels = np.abs(np.add(*_labels(x, target, settings["ignore_index"], weight, label_smoothing)))
    p, mass = np.exp(log_p), labels.sum(axis, keepdims=True)
    # The weight and the divisor; the shares of smoothing, and their sum over the classes.
    terms = x.shape[axis] * bool(label_smoothing)
    of_labels = precision.unit * ((weight is not None) + 3 * bool(terms)) + terms * precision.work
    of_labels += _divisor_error(precision, weight, target, settings)
    relative = logits.log_probability_error(precision, log_p, x, (axis,)) + of_labels
    relative = relative + logits.weight_errors(precision, x, (axis,)).each + 5 * precision.unit
    error = np.where(p > 0, p * np.expm1(np.minimum(relative, 50)), 0) + precision.tiny
    error = error * mass + (4 * precision.unit + of_labels) * labels
    upstream = np.abs(_upstream(x, target, dy, weight, settings))
    underflow = (
        2 * precision.tiny * (np.maximum(mass, 1) + terms * p * _of_classes(weight, x).max())
    )
    # Autodiff through the maximum hands the peak what the roundings of its row leave over.
    at_peak = x == logits.peak_of(x, (axis,))
    error += at_peak * 3 * precision.narrow * mass
    underflow = underflow + at_peak * x.shape[axis] * precision.tiny
    return np.asarray(error * upstream + underflow * (upstream > 0))


def _nll_loss_grad(
    x: Array, target: Array, dy: Array, *, weight: Array | None = None, **settings: Any
) -> Array:
    labels, _ = _labels(x, target, settings["ignore_index"], weight, 0)
    return np.where(labels == 0, 0, -labels * _upstream(x, target, dy, weight, settings))


def _nll_loss_grad_error(
    precision: Precision,
    dx: Array,
    x: Array,
    target: Array,
    dy: Array,
    *,
    weight: Array | None = None,
    **settings: Any,
) -> Array:
    relative = 3 * precision.unit + _divisor_error(precision, weight, target, settings)
    underflow = precision.tiny * (1 + np.abs(dy).max(initial=0)) * np.abs(_of_classes(weight, x))
    return np.asarray(relative * np.abs(dx) + underflow * (dx != 0))


def _with_gradient(loss: Op, reference: Any, error: Any, x: Any, **fields: Any) -> Op:
    recipes = {"x": x, "dy": data.PLAIN}
    return replace(
        gradient_of(loss, "x target dy", reference, error, wrt="x", data=recipes, **fields),
        geometry=GradientOf(Classifying(), ("x", "target", "weight"), ("x",)),
        growth=loss.growth,
    )


cross_entropy_grad = _with_gradient(
    cross_entropy,
    _cross_entropy_grad,
    _cross_entropy_grad_error,
    # How a row that is not finite spreads depends on the algebra, and so has no one answer.
    {**data.LOGITS, "nonfinite": data.LOGITS["masked"]},
    conventions=CONVENTIONS,
)
nll_loss_grad = _with_gradient(nll_loss, _nll_loss_grad, _nll_loss_grad_error, data.PLAIN)
