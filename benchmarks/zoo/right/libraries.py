"""Forms that production kernels take: fits, fused shifts and other orders of work."""

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F32, HALVES, NARROW, right
from benchmarks.zoo.parts import (
    LOG2E,
    along_axis,
    attention_with,
    average,
    largest,
    product_by_tiles,
    reduction,
    running,
    through,
    total,
    two_pass,
)
from optest.data.dtypes import Array


def erf_fit(x: Array) -> Array:
    """Abramowitz and Stegun's 7.1.26."""
    t, series = 1 / (1 + 0.3275911 * abs(x)), 0
    for term in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + term) * t
    return np.copysign(1 - series * np.exp(-x * x), x)


def logsumexp_of(x: Array) -> Array:
    return largest(x) + np.log(total(np.exp(x - largest(x))))


def scaled_first(x: Array) -> Array:
    t = x * LOG2E
    weights = np.exp2(t - largest(t))
    return weights * (1 / total(weights))


def by_logsumexp(s: Array, v: Array) -> Array:
    shares = np.exp(s - logsumexp_of(s))
    return product_by_tiles(shares, v, 64)


right(
    "gelu",
    "erf_by_fit",
    lambda x, approximate: (
        0.5 * x * (1 + erf_fit(x * 0.5**0.5))
        if approximate == "none"
        else x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x**3)))
    ),
    NARROW,
)
right("sigmoid", "by_tanh", lambda x: 0.5 * np.tanh(0.5 * x) + 0.5, NARROW)
right("tanh", "by_sigmoid", lambda x: 1 - 2 / (np.exp(2 * x) + 1), NARROW)
right("logsigmoid", "textbook", lambda x: np.minimum(x, 0) - np.log(1 + np.exp(-abs(x))), NARROW)
right("softmax", "scaled_first", along_axis(scaled_first), NARROW)
right("softmax", "by_logsumexp", along_axis(lambda x: np.exp(x - logsumexp_of(x))), NARROW)
right(
    "log_softmax",
    "stored_shift",
    lambda x, axis, dtype: along_axis(
        lambda t: (
            (d := through(t - largest(t), dtype))
            - through(np.log(total(through(np.exp(d), dtype))), dtype)
        )
    )(x, axis=axis),
    HALVES,
    "storage",
)
right(
    "mean",
    "each_term_scaled",
    reduction(lambda x: total(x * (1 / x.dtype.type(x.shape[1]))) if x.shape[1] else average(x)),
    (F32, F16),
)
right(
    "layer_norm",
    "folded",
    lambda x, weight, bias, eps: (
        x * (f := weight / np.sqrt(two_pass(x)[1] + eps)) + (bias - average(x) * f)
    ),
    (F32, F16),
)
right(
    "rms_norm",
    "weight_first",
    lambda x, weight, eps: x * weight / np.sqrt(running(x * x) / x.shape[-1] + eps),
    (F32, BF16),
)
right("attention", "by_logsumexp", attention_with(mix=by_logsumexp), (F32, F16))
right(
    "linear",
    "bias_first",
    lambda x, weight, bias: product_by_tiles(
        np.concatenate([np.ones((*x.shape[:-1], 1), x.dtype), x], -1),
        np.hstack([bias[:, None], weight]).T,
        8,
    ),
    (F32, F16),
)
