"""Faults of the norms over channels and of their gradients, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, given
from benchmarks.zoo.parts import (
    group_norm_with,
    one_pass,
    per_channel,
    running,
    sound,
    through,
    two_pass,
    whole_blocks,
    with_attrs,
    with_output,
)
from optest.data.dtypes import Array

formula, tail, guard = Fault("formula"), Fault("tail and tile"), Fault("guard terms")
precision, cancellation = Fault("precision"), Fault("cancellation")
overflow, axis = Fault("range"), Fault("axis and broadcast")


def _channels(x: Array) -> Array:
    return x.swapaxes(0, 1).reshape(x.shape[1], -1)


def _training(moments: Any = two_pass, correction: int = 1) -> Any:
    def kernel(x: Array, w: Array, b: Array, *old: Array, eps: float, momentum: float) -> Any:
        count = x.size // x.shape[1]
        mean, variance = (each[:, 0] for each in moments(_channels(x)))
        new = mean, variance * (count / (count - correction))
        updated = (a + momentum * (b - a) for a, b in zip(old, new, strict=True))
        return sound.batch_norm(x, w, b, mean, variance, eps=eps), *updated

    return kernel


def _batch(x: Any = (3, 2, 4), **settings: Any) -> Any:
    ones = [1] * (x[1] if isinstance(x, tuple) else len(x[0]))
    return given(x, ones, ones, ones, ones, **settings)


def _by_running_statistics(x: Array, *parameters: Array, eps: float, momentum: float) -> Any:
    _, mean, var = sound.batch_norm_train(x, *parameters, eps=eps, momentum=momentum)
    return sound.batch_norm(x, *parameters[:2], mean, var, eps=eps), mean, var


formula("batch_norm_train", "biased_running_variance", _training(correction=0), _batch())
formula(
    "batch_norm_train",
    "momentum_weighs_the_old",
    lambda *inputs, eps, momentum: sound.batch_norm_train(*inputs, eps=eps, momentum=1 - momentum),
    _batch(dtype=BF16),
)
formula("batch_norm_train", "by_running_statistics", _by_running_statistics, _batch())
cancellation(
    "batch_norm_train",
    "mean_of_squares",
    _training(one_pass),
    _batch([[8191], [8193]], eps=0),
)
tail(
    "batch_norm_train",
    "partial_block_left_out",
    _training(lambda rows: two_pass(whole_blocks(rows, 256))),
    _batch((3, 2, 100), dtype=F16),
)


def _with_fixed_statistics(x: Array, weight: Array, dy: Array, eps: float) -> Any:
    _, *others = sound.batch_norm_grad(x, weight, dy, eps=eps)
    return dy * per_channel(weight / np.sqrt(_channels(x).var(-1) + eps), x), *others


def _bias_in_half(x: Array, weight: Array, dy: Array, dtype: Any, eps: float) -> Any:
    dx, dweight, _ = sound.batch_norm_grad(x, weight, dy, eps=eps)
    return dx, dweight, running(_channels(dy), dtype)[:, 0]


formula(
    "batch_norm_grad",
    "statistics_held_fixed",
    _with_fixed_statistics,
    given((3, 2, 4), (2,), (3, 2, 4)),
)
precision(
    "batch_norm_grad",
    "half_accumulator",
    _bias_in_half,
    given((3, 1), [1], [[256], [1], [1]], dtype=BF16),
)
guard(
    "batch_norm_grad",
    "no_eps",
    with_attrs("batch_norm_grad", eps=0),
    given([[0], [1e-3], [3e-3]], [1], (3, 1), dtype=F16),
)


def _weight_after_the_means(x: Array, weight: Array, dy: Array, **attrs: Any) -> Any:
    dx, *others = sound.group_norm_grad(x, np.ones_like(weight), dy, **attrs)
    return dx * per_channel(weight, x), *others


def _last_sample_alone(x: Array, weight: Array, dy: Array, **attrs: Any) -> Any:
    dx, _, dbias = sound.group_norm_grad(x, weight, dy, **attrs)
    return dx, sound.group_norm_grad(x[-1:], weight, dy[-1:], **attrs)[1], dbias


_GROUPS = given((2, 4, 3), (4,), (2, 4, 3), groups=2)
formula("group_norm_grad", "weight_after_the_means", _weight_after_the_means, _GROUPS)
axis("group_norm_grad", "dweight_not_summed_over_the_batch", _last_sample_alone, _GROUPS)
Fault("drift")(
    "group_norm_grad",
    "dx_two_percent_large",
    with_output("group_norm_grad", lambda dx: dx * 1.02),
    given((2, 4, 3), (4,), (2, 4, 3), groups=2, dtype=BF16),
)
axis(
    "instance_norm",
    "over_all_channels",
    lambda *inputs, eps: sound.group_norm(*inputs, groups=1, eps=eps),
    given((2, 3, 4), (3,), (3,)),
)
cancellation(
    "instance_norm",
    "mean_of_squares",
    lambda x, *affine, eps: group_norm_with(one_pass)(x, *affine, x.shape[1], eps),
    given([[[1e4, 1e4 + 1, 1e4 + 2]]], [1], [0]),
)
formula(
    "local_response_norm",
    "alpha_not_divided",
    lambda x, size, alpha, **rest: sound.local_response_norm(
        x, size=size, alpha=alpha * size, **rest
    ),
    given((1, 5, 2), size=3, alpha=1, dtype=BF16),
)
formula(
    "local_response_norm",
    "even_window_leans_forward",
    lambda x, **attrs: sound.local_response_norm(x[:, ::-1], **attrs)[:, ::-1],
    given((1, 5, 2), size=2, alpha=1),
)
overflow(
    "local_response_norm",
    "squares_overflow_half",
    lambda x, **attrs: np.where(
        np.isinf(through(x * x, np.float16)), 0, sound.local_response_norm(x, **attrs)
    ),
    given([[[300]]], size=1, alpha=1, dtype=F16),
)
formula(
    "local_response_norm_grad",
    "neighbours_left_out",
    lambda x, dy, **attrs: dy * sound.local_response_norm(x, **attrs) / np.where(x == 0, 1, x),
    given((1, 5, 2), (1, 5, 2), size=3, alpha=1),
)
