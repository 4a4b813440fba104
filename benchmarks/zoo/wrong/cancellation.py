"""Formulas that subtract nearly equal numbers."""

import math

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, given
from benchmarks.zoo.parts import (
    along_axis,
    group_norm_with,
    largest,
    layer_norm_grad_with,
    layer_norm_with,
    one_pass,
    reduction,
    sound,
    total,
)
from optest.data.dtypes import Array

wrong = Fault("cancellation")

OFFSET = [[60.1, 60.7, 61.3, 62.2]]

wrong(
    "var",
    "one_pass",
    reduction(lambda x, correction: one_pass(x)[1] * x.shape[1] / max(x.shape[1] - correction, 0)),
    given(OFFSET),
)
wrong(
    "var",
    "one_pass_float64",
    reduction(lambda x, correction: one_pass(x)[1] * x.shape[1] / max(x.shape[1] - correction, 0)),
    given(np.array([0.0, 1, 2, 5]) + 1e9, dtype=F64),
)
wrong("layer_norm", "one_pass", layer_norm_with(one_pass), given(OFFSET, (4,), (4,)))
wrong(
    "layer_norm",
    "one_pass_float16",
    layer_norm_with(one_pass),
    given([[300.0] * 4 + [300.25] * 3], [1.0] * 7, [0.0] * 7, dtype=F16),
)
wrong("group_norm", "one_pass", group_norm_with(one_pass), given([OFFSET], (1,), (1,), groups=1))
wrong(
    "mse_loss",
    "square_expanded",
    lambda x, target, reduction: sound.mse_loss(
        np.where(
            np.isfinite(x - target),
            np.sqrt(abs(x * x - 2 * x * target + target * target)),
            x - target,
        ),
        np.zeros_like(x),
        reduction=reduction,
    ),
    given([4000.25], [4000.5]),
)
wrong("expm1", "exp_minus_1", lambda x: np.exp(x) - 1, given([1e-6]))
wrong("log1p", "log_of_1_plus", lambda x: np.log(1 + x), given([1e-9], dtype=BF16))
wrong(
    "sinh",
    "difference_of_exps",
    lambda x: np.where(abs(x) < 1, (np.exp(x) - np.exp(-x)) / 2, np.sinh(x)),
    given([1e-6]),
)
wrong(
    "acos",
    "right_angle_less_asin",
    lambda x: math.pi / 2 - np.arcsin(x),
    given([1 - 2.0**-50], dtype=F64),
)
wrong(
    "log_softmax",
    "peak_added_back_first",
    along_axis(lambda x: x - (largest(x) + np.log(total(np.exp(x - largest(x)))))),
    given([1e6, 1e6]),
)


@wrong.of("layer_norm_grad", given(OFFSET, (4,), (1, 4)))
def one_pass_moments(x: Array, weight: Array, dy: Array, eps: float) -> tuple[Array, ...]:
    return layer_norm_grad_with(one_pass)(x, weight, dy, eps)
