"""Losses that compare each element of `x` with that of `target`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.loss import recipes as data
from optest.ops.catalogue.loss.reducing import (
    REDUCTION,
    reduced,
    reduced_error,
    reduction_attr,
    upstream_of,
)
from optest.ops.catalogue.loss.shapes import Paired
from optest.ops.catalogue.reduction import logits, moments
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import ZERO_TIMES_NONFINITE, Choices, masked_product
from optest.ops.core.geometry import Whole
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import DomainError, Growth, Input, Op, Output, gradient_of

_LOWEST_LOG = -100
_LEAST_VARIANCE = float(np.float32(1e-12))
"""Where PyTorch's binary_cross_entropy clamps its logarithms, and the divisor of its gradient."""


def _count(x: Array, whole: Whole | None) -> int:
    return whole.count if whole else x.size


def _mse_loss(x: Array, target: Array, *, reduction: str, whole: Whole | None = None) -> Array:
    difference = np.asarray(x - target)
    if reduction != "mean":
        squares = np.square(difference)
        return np.asarray(squares.sum() if reduction == "sum" else squares)
    axes = tuple(range(x.ndim))
    scale = moments.scale_of(difference, axes)
    total = np.square(difference / scale).sum(keepdims=True)
    return np.reshape(total / _count(x, whole) * scale * scale, ())


def _mse_loss_error(
    precision: Precision,
    y: Array,
    x: Array,
    target: Array,
    *,
    reduction: str,
    whole: Whole | None = None,
) -> Array | Terms:
    # The difference counts twice, and the square once.
    if reduction == "none":
        return 3 * precision.unit * y
    if reduction == "sum":
        return precision.sum(np.asarray(np.square(x - target)), range(x.ndim), roundings=3)
    # No term is negative, so the sum's error is relative too; then the division.
    error = np.asarray((5 * precision.unit + (_count(x, whole) + 2) * precision.work) * y)
    return precision.sum(y, ()).plus(error) if whole else error


def _mse_loss_grad(
    x: Array, target: Array, dy: Array, *, reduction: str, whole: Whole | None = None
) -> tuple[Array, Array]:
    dx = np.asarray(
        (x - target) * (dy / max(_count(x, whole), 1) if reduction == "mean" else dy) * 2
    )
    return dx, -dx


def _mse_loss_grad_error(
    precision: Precision, gradients: Any, x: Array, target: Array, dy: Array, **attrs: Any
) -> tuple[Array, Array]:
    """The difference, 2 / n and the two products. Whichever is formed first may underflow."""
    gap, upstream = np.abs(x - target), np.abs(dy)
    underflow = 2 * precision.tiny * (gap + upstream + gap * upstream)
    error = 4 * precision.unit * np.abs(gradients[0]) + underflow
    return error, error


mse_loss = Op(
    "mse_loss",
    _mse_loss,
    _mse_loss_error,
    (Input("x", data.PREDICTIONS), Input("target", data.OBSERVATIONS)),
    attrs=(REDUCTION,),
    geometry=Paired(),
    aliases=("mse", "mean_squared_error"),
)
mse_loss_grad = replace(
    gradient_of(
        mse_loss, "x target dy", _mse_loss_grad, _mse_loss_grad_error, data={"dy": data.PLAIN}
    ),
    outputs=(Output("dx"), Output("dtarget", optional=True)),
)


def _paired(
    name: str,
    each: Callable[..., Array],
    each_error: Callable[..., Array],
    recipes: tuple[Recipes, Recipes],
    slopes: dict[str, str],
    **fields: Any,
) -> Op:
    """From `each(x, target)`, its `each_error(precision, losses, x, target)`, and its slopes."""

    def weighted(losses: Array, weight: Array | None) -> Array:
        return losses if weight is None else losses * weight

    def reference(
        *pair: Array, reduction: str, weight: Any = None, whole: Any = None, **own: Any
    ) -> Array:
        return reduced(weighted(each(*pair, **own), weight), reduction, whole and whole.divisor)

    def error(
        precision: Precision,
        y: Array,
        *pair: Array,
        reduction: str,
        weight: Any = None,
        whole: Any = None,
        **own: Any,
    ) -> Array | Terms:
        losses = each(*pair, **own, **op.first_conventions())
        errors = each_error(precision, losses, *pair, **own) + precision.tiny
        if weight is not None:
            errors = (errors + precision.unit * np.abs(losses)) * np.abs(weight) + precision.tiny
        return reduced_error(
            precision, weighted(losses, weight), errors, reduction, whole and whole.divisor
        )

    inputs = (Input("x", recipes[0]), Input("target", recipes[1]))
    fields.setdefault("attrs", (REDUCTION,))
    derivative = {"up": upstream_of("x"), **slopes}
    op = Op(name, reference, error, inputs, geometry=Paired(), derivative=derivative, **fields)
    return op


l1_loss = _paired(
    "l1_loss",
    lambda x, target: np.abs(x - target),
    lambda precision, losses, x, target: precision.unit * losses,
    (data.DISTANT, data.NEARBY),
    {
        "slope": "up * (where(x > target, 1, 0) - where(x < target, 1, 0))",
        "x": "slope",
        "target": "-slope",
    },
    aliases=("mae", "mean_absolute_error", "l1"),
)


def _smooth_l1(x: Array, target: Array, *, beta: float) -> Array:
    gap = np.abs(x - target)
    return np.asarray(np.where(gap < beta, gap * gap / (2 * beta), gap - beta / 2))


def _smooth_l1_error(precision: Precision, losses: Array, *pair: Array, beta: float) -> Array:
    """The difference, which counts twice, beta, the square and the division."""
    return np.asarray(6 * precision.unit * losses + (precision.tiny / beta if beta else 0))


smooth_l1_loss = _paired(
    "smooth_l1_loss",
    _smooth_l1,
    _smooth_l1_error,
    (data.DISTANT, data.NEARBY),
    {
        "slope": "up * (clip((x - target) / beta, min=-1, max=1) if beta"
        " else where(x > target, 1, 0) - where(x < target, 1, 0))",
        "x": "slope",
        "target": "-slope",
    },
    attrs=(REDUCTION, Attr("beta", attrs.not_negative, 1.0, examples=(0.5, 2, 0.11, 0))),
    aliases=("smooth_l1",),
)


def _share_and_logarithm(target: Array, log_target: bool) -> tuple[Array, Array]:
    return (np.exp(target), target) if log_target else (target, np.log(target + (target == 0)))


def _kl_div(x: Array, target: Array, *, log_target: bool, follow: Choices) -> Array:
    share, logarithm = _share_and_logarithm(target, log_target)
    return masked_product(np.asarray(logarithm - x), share, follow)


def _kl_div_error(
    precision: Precision, losses: Array, x: Array, target: Array, *, log_target: bool
) -> Array:
    """t·log t and t·x may each be rounded before they cancel."""
    share, logarithm = _share_and_logarithm(target, log_target)
    sizes = np.abs(logarithm) + np.abs(x)
    error = np.abs(share) * (3 * precision.unit * sizes + 4 * precision.work * (sizes + 1))
    if log_target:
        error += (
            logits.exp_error(precision, np.abs(target)) * np.abs(losses) + precision.tiny * sizes
        )
    return np.asarray(error + 2 * precision.tiny)


kl_div = _paired(
    "kl_div",
    _kl_div,
    _kl_div_error,
    (data.LOG_PROBABILITIES, data.DISTRIBUTION),
    {
        "each": "dy / x.shape[0] if reduction == 'batchmean' and x.ndim and x.size else up",
        "x": "-each * (exp(target) if log_target else target)",
        "target": "each * exp(target) * (target - x) + each * exp(target) if log_target"
        " else each * log(target) + each * target / target - each * x",
    },
    attrs=(
        reduction_attr("mean", "batchmean", "sum", "none"),
        Attr("log_target", attrs.flag, False),
    ),
    conventions=(ZERO_TIMES_NONFINITE,),
    aliases=("kl_div_loss", "kl_divergence"),
)


def _binary_cross_entropy(x: Array, target: Array) -> Array:
    for name, values in (("x", x), ("target", target)):
        if (outside := values[(values < 0) | (values > 1)]).size:
            raise DomainError(f"{name} holds {outside[0]}, but must be a probability")
    hit, miss = (np.maximum(each, _LOWEST_LOG) for each in (np.log(x), np.log1p(-x)))
    return np.asarray(0 - target * hit - (1 - target) * miss)


def _binary_cross_entropy_error(precision: Precision, losses: Array, *pair: Array) -> Array:
    """1 − x may be rounded before its logarithm is taken."""
    return (3 * precision.unit + 4 * precision.work) * losses + precision.unit + 4 * precision.work


_WEIGHT = Input("weight", data.WEIGHTS)
_WEIGHED = {"each": "up if weight is null else up * weight"}
binary_cross_entropy = _paired(
    "binary_cross_entropy",
    _binary_cross_entropy,
    _binary_cross_entropy_error,
    (data.PROBABILITIES, data.BINARY_LABELS),
    {
        **_WEIGHED,
        "pull": "(1 - target) * x - target * (1 - x)",
        "x": f"each * (pull / maximum(x * (1 - x), {_LEAST_VARIANCE}))",
        "target": "each * (log(1 - x) - log(x))",
    },
    growth=Growth(inputs=(_WEIGHT,)),
    aliases=("bce", "bce_loss"),
)


def _with_logits(x: Array, target: Array, *, pos_weight: Any = 1) -> Array:
    hit, miss = np.logaddexp(0, -x), np.logaddexp(0, x)
    return np.asarray(pos_weight * target * hit + (1 - target) * miss)


def _with_logits_error(
    precision: Precision, losses: Array, x: Array, target: Array, *, pos_weight: Any = 1
) -> Array:
    """The usual stable forms cancel at the size of x, and may round 1 + exp(−|x|)."""
    size, gain = np.abs(x), np.abs(pos_weight * target) + np.abs(1 - target)
    of_exp = logits.exp_error(precision, size) * np.exp(-size)
    terms = (gain + 1) * np.logaddexp(0, -x) + np.abs(target) * size + np.maximum(x, 0)
    return np.asarray(
        3 * precision.unit * terms + gain * (precision.unit + of_exp + 4 * precision.work)
    )


binary_cross_entropy_with_logits = _paired(
    "binary_cross_entropy_with_logits",
    _with_logits,
    _with_logits_error,
    (data.BINARY_LOGITS, data.BINARY_LABELS),
    {
        **_WEIGHED,
        "gain": "1 if pos_weight is null else pos_weight",
        "x": "each * ((gain * target + (1 - target)) * sigmoid(x) - gain * target)",
        "target": "each * (gain * softplus(-x) - softplus(x))",
    },
    growth=Growth(inputs=(_WEIGHT, Input("pos_weight", data.WEIGHTS))),
    aliases=("bce_with_logits", "bce_with_logits_loss"),
)
