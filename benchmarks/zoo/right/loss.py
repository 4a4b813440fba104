"""The losses, by other algebra and with running sums."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import HALVES, Function, right, right_for
from benchmarks.zoo.parts import running, sound, through
from optest.data.dtypes import Array


def _one_after_another(each: Function) -> Function:
    def kernel(x: Array, target: Array, reduction: str, **attrs: Any) -> Array:
        losses = np.asarray(each(x, target, **attrs))
        if reduction == "none":
            return losses
        count = {"sum": 1, "mean": losses.size, "batchmean": (*losses.shape, 1)[0]}[reduction]
        return running(losses.ravel())[0] / losses.dtype.type(count)

    return kernel


def _smooth_l1(x: Array, target: Array, beta: float) -> Array:
    gap = abs(x - target)
    return np.where(gap < beta, (gap / x.dtype.type(beta)) * gap / 2, gap - beta / 2)


def _kl_div(x: Array, target: Array, log_target: bool) -> Array:
    if log_target:
        return np.exp(target) * (target - x)
    return np.where(target > 0, target * (np.log(target) - x), 0)


def _with_logits(x: Array, target: Array) -> Array:
    return np.maximum(x, 0) - x * target + np.log(1 + np.exp(-abs(x)))


def _dense(x: Array, target: Array) -> Array:
    axis = min(1, x.ndim - 1)
    terms = np.where(target == 0, 0, target * -sound.log_softmax(x, axis=axis))
    return running(np.moveaxis(terms, axis, -1))[..., 0]


right("l1_loss", "running_sum", _one_after_another(lambda x, target: abs(target - x)))
right("smooth_l1_loss", "quotient_first", _one_after_another(_smooth_l1))
right("kl_div", "difference_first", _one_after_another(_kl_div))
right(
    "binary_cross_entropy_with_logits", "from_the_positive_part", _one_after_another(_with_logits)
)
right("softmax_cross_entropy", "running_sums", _one_after_another(_dense))
right(
    "binary_cross_entropy",
    "by_log1p",
    _one_after_another(lambda x, t: (t - 1) * np.log1p(-x).clip(-100) - t * np.log(x).clip(-100)),
)


@right_for("cosine_similarity")
def sums_first(x: Array, y: Array, axis: int, eps: float) -> Array:
    x, y = (np.moveaxis(v, axis, -1) for v in (x, y))
    a, b = (np.maximum(np.sqrt(running(v * v)), eps) for v in (x, y))
    return (running(x * y) / (a * b))[..., 0]


@right_for("mse_loss_grad", dtypes=HALVES, precision="storage")
def stored_gain(x: Array, target: Array, dy: Array, dtype: Any, reduction: str) -> Array:
    gain = through(dy * (2 / max(x.size, 1) if reduction == "mean" else 2), dtype)
    return through(x - target, dtype) * gain
