"""Faults of the losses and of their gradients, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given
from benchmarks.zoo.parts import (
    SOUND,
    running,
    sound,
    through,
    whole_blocks,
    with_attrs,
    with_output,
)
from optest.data.dtypes import Array

formula, tail, guard = Fault("formula"), Fault("tail and tile"), Fault("guard terms")
precision, overflow = Fault("precision"), Fault("range")
axis_fault = Fault("axis and broadcast")


def _with_each(each: Function) -> Function:
    def kernel(x: Array, target: Array, reduction: str, **attrs: Any) -> Array:
        losses = np.asarray(each(x, target, **attrs))
        if reduction == "batchmean":
            return losses.sum() / np.float32(len(losses) if losses.ndim else 1)
        if reduction == "mean":
            return losses.sum() / np.float32(losses.size)
        return losses.sum() if reduction == "sum" else losses

    return kernel


def _with_sum(op: str, add: Function) -> Function:
    """Right for each element, and `add(row, dtype)` adds them up."""

    def kernel(x: Array, target: Array, dtype: Any, reduction: str, **attrs: Any) -> Array:
        if reduction not in ("sum", "mean"):
            return SOUND[op](x, target, reduction=reduction, **attrs)
        losses = np.ravel(SOUND[op](x, target, reduction="none", **attrs))
        return add(losses, dtype).reshape(()) / np.float32(
            losses.size if reduction == "mean" else 1
        )

    return kernel


def _over_all_samples(x: Array, target: Array, reduction: str, ignore_index: int) -> Array:
    losses = sound.nll_loss(x, target, reduction="none", ignore_index=ignore_index)
    return _with_each(lambda x, target: losses)(x, target, reduction)


_SCORES = [[-1, -2], [-3, -4]]
formula("nll_loss", "mean_counts_the_ignored", _over_all_samples, given(_SCORES, [0, -100]))
formula(
    "nll_loss",
    "only_negative_targets_ignored",
    lambda x, target, reduction, ignore_index: sound.nll_loss(
        x,
        target,
        reduction=reduction,
        ignore_index=min(ignore_index, -1 - 99 * (ignore_index >= 0)),
    ),
    given(_SCORES, [0, 1], ignore_index=0),
)
formula(
    "nll_loss_grad",
    "upstream_ignored",
    lambda x, target, dy, **attrs: sound.nll_loss_grad(x, target, np.ones_like(dy), **attrs),
    given(_SCORES, [0, 1], 2.0, dtype=BF16),
)
formula(
    "mse_loss_grad",
    "factor_of_two_lost",
    with_output("mse_loss_grad", lambda dx: dx / 2),
    given((5,), (5,), 1.0, dtype=F16),
)
precision(
    "l1_loss",
    "half_accumulator",
    _with_sum("l1_loss", running),
    given([256, 1, 1], [0, 0, 0], reduction="sum", dtype=BF16),
)
tail(
    "l1_loss",
    "partial_block_left_out",
    _with_sum("l1_loss", lambda row, dtype: whole_blocks(row, 1024).sum()),
    given((1100,), (1100,), dtype=F16),
)
formula(
    "smooth_l1_loss",
    "huber",
    lambda *pair, beta, **rest: sound.smooth_l1_loss(*pair, beta=beta, **rest) * (beta or 1),
    given((5,), (5,), beta=2),
)
guard(
    "smooth_l1_loss",
    "blends_by_a_mask",
    _with_each(
        lambda x, target, beta: (
            (abs(x - target) < beta) * (x - target) ** 2 / np.float32(2 * beta)
            + (abs(x - target) >= beta) * (abs(x - target) - beta / 2)
        )
    ),
    given((5,), (5,), beta=0),
)
guard(
    "kl_div",
    "log_of_a_zero_target",
    _with_each(lambda x, t, log_target: np.exp(t) * (t - x) if log_target else t * (np.log(t) - x)),
    given([-1, -1], [0, 1]),
)
formula(
    "kl_div",
    "batchmean_is_mean",
    lambda *pair, reduction, **rest: sound.kl_div(
        *pair, reduction=reduction.removeprefix("batch"), **rest
    ),
    given(_SCORES, [[0.5] * 2] * 2, reduction="batchmean", dtype=BF16),
)
formula(
    "kl_div",
    "log_target_ignored",
    with_attrs("kl_div", log_target=False),
    given([-1], [-2], log_target=True),
)
guard(
    "binary_cross_entropy",
    "logarithms_unclamped",
    _with_each(lambda x, t: -t * np.log(x) - (1 - t) * np.log1p(-x)),
    given([0, 0.5], [0, 1]),
)
guard(
    "binary_cross_entropy",
    "probabilities_clamped",
    lambda x, *rest, **attrs: sound.binary_cross_entropy(x.clip(1e-7, 1 - 1e-7), *rest, **attrs),
    given([0], [1], dtype=F16),
)
overflow(
    "binary_cross_entropy_with_logits",
    "through_a_sigmoid",
    lambda x, target, **attrs: sound.binary_cross_entropy(1 / (1 + np.exp(-x)), target, **attrs),
    given([30], [0], dtype=BF16),
)
formula(
    "binary_cross_entropy_with_logits",
    "labels_rounded",
    lambda x, target, **attrs: sound.binary_cross_entropy_with_logits(x, np.rint(target), **attrs),
    given([3], [0.3], dtype=F16),
)


def _class_axis(x: Array) -> int:
    return min(1, x.ndim - 1)


def _at_the_likeliest(x: Array, target: Array, reduction: str) -> Array:
    likeliest = target.argmax(_class_axis(x))
    return sound.cross_entropy(x, likeliest, reduction=reduction, ignore_index=-1)


def _unshifted(x: Array, target: Array) -> Array:
    axis = _class_axis(x)
    return (target * (np.log(np.exp(x).sum(axis, keepdims=True)) - x)).sum(axis)


_LABELS = [[0.25, 0.75]]
formula("softmax_cross_entropy", "labels_made_hard", _at_the_likeliest, given([[0, 3]], _LABELS))
overflow("softmax_cross_entropy", "unshifted", _with_each(_unshifted), given([[100, 101]], _LABELS))
axis_fault(
    "softmax_cross_entropy",
    "mean_over_classes_too",
    lambda x, target, reduction: (
        sound.softmax_cross_entropy(x, target, reduction=reduction)
        / (x.shape[_class_axis(x)] if reduction == "mean" else 1)
    ),
    given([[0, 3]], _LABELS, dtype=BF16),
)


def _cosine(keep: Function = np.asarray, guarded: bool = True) -> Function:
    def kernel(x: Array, y: Array, axis: int, eps: float) -> Array:
        a, b = (np.sqrt(keep((v * v).sum(axis))).clip(eps * guarded) for v in (x, y))
        return (x * y).sum(axis) / a / b

    return kernel


guard("cosine_similarity", "no_eps", _cosine(guarded=False), given([[0, 0]], [[1, 2]]))
overflow(
    "cosine_similarity",
    "squares_stored_in_half",
    _cosine(lambda squares: through(squares, np.float16)),
    given([[300, 400]], [[3, 4]], dtype=F16),
)
guard(
    "cosine_similarity",
    "eps_bounds_the_product",
    lambda x, y, axis, eps: (
        (x * y).sum(axis)
        / np.maximum(np.linalg.norm(x, axis=axis) * np.linalg.norm(y, axis=axis), eps)
    ),
    given([[1e-5]], [[1e-5]]),
)
