"""An intermediate overflows though the result fits, or a running extreme starts too near 0."""

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, Function, given
from benchmarks.zoo.parts import (
    INF,
    NAN,
    attention_with,
    average,
    largest,
    layer_norm_with,
    reduction,
    rms_norm_with,
    softmax_with,
    sound,
    summed_to,
    through,
    total,
    two_pass,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

wrong = Fault("range")


def half(x: Array) -> Array:
    """Float16's range, without its rounding."""
    return np.where(abs(x) > 65504, x * INF, x)


def from_start(start: float) -> Function:
    return lambda x: np.maximum(largest(x), start)


wrong("softmax", "no_shift", softmax_with(peak=lambda x: 0), given([100.0, 99]))
wrong(
    "softmax",
    "peak_starts_at_0",
    softmax_with(peak=from_start(0)),
    given([-200.0, -201], dtype=F16),
)
wrong(
    "softmax", "peak_starts_at_-1e4", softmax_with(peak=from_start(-1e4)), given([-20000.0, -20100])
)
wrong(
    "softmax",
    "one_peak_for_all_rows",
    softmax_with(peak=lambda x: x.max(initial=-INF, where=np.isfinite(x))),
    given([[0.0, 1], [200, 201]]),
)
wrong(
    "log_softmax",
    "log_of_softmax",
    lambda x, axis: np.log(sound.softmax(x, axis=axis)),
    given([0.0, -200]),
)
wrong(
    "logsumexp",
    "no_shift",
    reduction(lambda x: np.log(total(np.exp(x)))),
    given([800.0, 799], dtype=F64),
)
wrong(
    "cross_entropy",
    "probability_floor",
    with_inputs(
        "cross_entropy", lambda x: np.maximum(x, x.max(min(1, x.ndim - 1), keepdims=True) - 87), 0
    ),
    given([[0.0, -200]], [1]),
)
wrong("max", "starts_at_0", reduction(from_start(0)), given([-1.0, -2]))
wrong("max", "starts_at_-1e9", reduction(from_start(-1e9)), given([-1e10, -2e10]))
wrong(
    "max",
    "starts_at_least_int32",
    reduction(lambda x: x.max(1, initial=-(2**31))),
    given([-(2**40)], dtype="int64"),
)
wrong(
    "min",
    "starts_at_65504",
    reduction(lambda x: x.min(1, initial=65504)),
    given([1e6, 2e6], dtype=BF16),
)
wrong("argmax", "starts_at_0", with_inputs("argmax", lambda x: np.maximum(x, 0)), given([-2.0, -1]))
wrong(
    "max_pool2d",
    "starts_at_0",
    with_output("max_pool2d", lambda y: np.maximum(y, 0)),
    given(-np.ones((1, 1, 2, 2)), kernel=2),
)
wrong(
    "sigmoid",
    "exp_over_1_plus_exp",
    lambda x: np.where(x == INF, 1, np.exp(x) / (1 + np.exp(x))),
    given([100.0]),
)
wrong(
    "tanh",
    "by_exp_of_2x",
    lambda x: np.where(x == INF, 1, np.expm1(2 * x) / (np.expm1(2 * x) + 2)),
    given([50.0], dtype=F16),
)
wrong("softplus", "unguarded", lambda x: np.log1p(np.exp(x)), given([100.0], dtype=BF16))
wrong("logsigmoid", "unguarded", lambda x: -np.log1p(np.exp(-x)), given([-200.0]))
wrong(
    "elu",
    "both_branches_multiplied",
    lambda x, alpha: np.where(np.isfinite(x) & np.isinf(np.exp(x)), NAN, sound.elu(x, alpha=alpha)),
    given([100.0]),
)
wrong(
    "softplus_grad",
    "exp_over_1_plus_exp",
    lambda x, dy: dy * np.where(x == INF, 1, np.exp(x) / (1 + np.exp(x))),
    given([100.0], [1.0]),
)
wrong(
    "hswish",
    "half_product",
    lambda x: half(x * np.clip(x + 3, 0, 6)) / 6,
    given([20000.0], dtype=F16),
)
wrong(
    "cosh",
    "halved_after_exp",
    lambda x: half(np.exp(abs(x))) / 2 + np.exp(-abs(x)) / 2,
    given([11.5], dtype=F16),
)
wrong(
    "exp", "clamped_at_80", lambda x: np.exp(np.where((x > 80) & (x < 88.7), 80, x)), given([85.0])
)
wrong(
    "floor",
    "through_int32",
    lambda x: np.where(np.isfinite(x), np.clip(np.floor(x), -(2.0**31), 2.0**31), x),
    given([1e10]),
)
wrong(
    "logaddexp",
    "no_shift",
    lambda x, y: np.where(
        np.maximum(x, y) > 88.7, np.log(np.exp(x) + np.exp(y)), np.logaddexp(x, y)
    ),
    given([100.0], [99.0]),
)
wrong(
    "div_grad",
    "half_square",
    lambda x, y, dout: (summed_to(dout / y, x), summed_to(-dout * x / half(y * y), y)),
    given([3000.0], [300.0], [1.0], dtype=F16),
)
wrong("less", "by_difference", lambda x, y: x - y < 0, given([-(2**31) + 1], [5], dtype="int32"))
wrong(
    "l2_norm",
    "half_squares",
    reduction(lambda x: np.sqrt(total(half(x * x)))),
    given([300.0, 400], dtype=F16),
)
wrong(
    "mean",
    "half_total",
    reduction(lambda x: half(total(x)) / x.shape[1]),
    given([40000.0] * 2, dtype=F16),
)
wrong(
    "var",
    "half_total",
    reduction(
        lambda x, correction: (
            half(total(np.square(x - average(x)))) / max(x.shape[1] - correction, 0)
        )
    ),
    given([100.0, -100] * 8, dtype=F16),
)
wrong(
    "rms_norm",
    "half_squares",
    rms_norm_with(lambda x: average(half(x * x))),
    given([[300.0, 400]], (2,), dtype=F16),
)
wrong(
    "layer_norm",
    "half_variance",
    layer_norm_with(lambda x: (average(x), half(two_pass(x)[1]))),
    given([[300.0, -400]], (2,), (2,), dtype=F16),
)
wrong(
    "mse_loss",
    "half_squares",
    lambda x, target, reduction: sound.mse_loss(
        np.where(abs(x - target) > 256, INF, x), target, reduction=reduction
    ),
    given([300.0, 0, 0, 0], [0.0] * 4, dtype=F16),
)
wrong(
    "avg_pool2d",
    "half_total",
    lambda x, kernel, **a: (
        half(
            sound.avg_pool2d(x, kernel=kernel, **a) * (n := int(np.broadcast_to(kernel, 2).prod()))
        )
        / n
    ),
    given(np.full((1, 1, 2, 2), 30000.0), kernel=2, dtype=F16),
)
wrong(
    "attention",
    "half_scores_before_scale",
    attention_with(scores=lambda q, k, scale: half(q @ k.swapaxes(-1, -2)) * scale),
    given(*[np.full((1, 1, 2, 64), 40.0)] * 3, dtype=F16),
)
wrong(
    "attention",
    "masked_with_-1e4",
    attention_with(fill=-1e4),
    given([[[[200.0], [1]]]], [[[[-200.0], [1]]]], [[[[1.0], [2]]]], causal=True),
)
wrong(
    "attention",
    "no_shift",
    attention_with(mix=lambda s, v: np.exp(s) / total(np.exp(s)) @ v),
    given(*[np.full((1, 1, 2, 4), 10.0)] * 3, dtype=BF16),
)
wrong(
    "quantize",
    "wraps",
    lambda x, scale, zero_point, to: (
        np.where(
            np.isfinite(x),
            (np.rint(x / scale) + zero_point).astype(np.int64).astype(to),
            sound.quantize(x, scale=scale, zero_point=zero_point, to=to),
        )
        if "int" in to
        else sound.quantize(x, scale=scale, zero_point=zero_point, to=to)
    ),
    given([200.0], scale=1),
)
wrong(
    "dequantize",
    "subtracts_in_int8",
    lambda x, scale, zero_point, to: sound.dequantize(
        x - np.array(zero_point).astype(np.int8), scale=scale, zero_point=0, to=to
    ),
    given([-128], dtype="int8", scale=1, zero_point=5),
)
wrong(
    "take",
    "index_in_int16",
    with_inputs("take", lambda i: through(i, np.int16), 1),
    given(np.arange(40000.0), [39999]),
)
