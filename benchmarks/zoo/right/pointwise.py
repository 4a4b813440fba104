"""Elementwise kernels: textbook formulas, fast instructions and other conventions."""

import math

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F32, F64, HALVES, NARROW, Function, right
from benchmarks.zoo.parts import (
    LOG2E,
    NAN,
    dropout_with,
    flushed,
    gelu_tanh,
    routed,
    running,
    sound,
    summed_to,
    through,
    uniform,
    with_inputs,
)
from optest.data.dtypes import Array


def flushing(op: str) -> Function:
    return lambda *inputs, **attrs: flushed(with_inputs(op, flushed)(*inputs, **attrs))


def logistic(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def textbook_gelu(x: Array, approximate: str) -> Array:
    return gelu_tanh(x) if approximate == "tanh" else 0.5 * x * (1 + sound.erf(x * 0.5**0.5))


right("exp", "by_exp2", lambda x: np.exp2(x * LOG2E), NARROW)
right("exp", "flushing", flushing("exp"), (F32, BF16))
right("log", "by_log2", lambda x: np.log2(x) * math.log(2))
right("log2", "by_log", lambda x: np.log(x) * LOG2E)
right(
    "rsqrt",
    "root_of_reciprocal",
    lambda x: np.where(
        x == 0, 1 / x, np.sqrt(abs(1 / x)) * np.where(x < 0, NAN, 1).astype(x.dtype)
    ),
    (F32, F16),
)
right("tan", "sin_over_cos", lambda x: np.sin(x) / np.cos(x))
right("sin", "in_float64", lambda x: np.sin(x.astype(np.float64)), NARROW)
right("mul", "flushing", flushing("mul"), (F32, BF16))
right("add", "flushing", flushing("add"), (F32, BF16))
right("div", "by_reciprocal", lambda x, y: x * (1 / y))
right("maximum", "other_zero", lambda x, y: np.where((x > y) | np.isnan(x), x, y))
right(
    "logaddexp",
    "by_softplus",
    lambda x, y: np.where(
        x == y, x + math.log(2), np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))
    ),
)
right("sigmoid", "textbook", logistic)
right("sigmoid", "by_exp2", lambda x: 1 / (1 + np.exp2(-x * LOG2E)), NARROW)
right("silu", "textbook", lambda x: x / (1 + np.exp(-x)))
right("swiglu", "textbook", lambda x, y: x * logistic(x) * y)
right("gelu", "textbook", textbook_gelu)
right("softplus", "linear_from_20", lambda x: np.where(x > 20, x, np.log1p(np.exp(x))), NARROW)
right("mish", "textbook", lambda x: x * np.tanh(np.log1p(np.exp(x))))
right("elu", "exp_minus_1", lambda x, alpha: np.where(x > 0, x, alpha * (np.exp(x) - 1)), NARROW)
right("hswish", "times_a_sixth", lambda x: x * np.clip(x + 3, 0, 6) * (1 / 6))
right("hsigmoid", "one_multiply_add", lambda x: np.clip(x * (1 / 6) + 0.5, 0, 1))
right("silu", "stored_sigmoid", lambda x, dtype: x * through(logistic(x), dtype), HALVES, "storage")
right(
    "swiglu",
    "stored_silu",
    lambda x, y, dtype: through(x * logistic(x), dtype) * y,
    HALVES,
    "storage",
)
right("relu_grad", "passes_at_0", lambda x, dy: np.where(x >= 0, dy, 0))
right("relu_grad", "times_mask", lambda x, dy: dy * (x > 0))
right("leaky_relu_grad", "alpha_at_0", lambda x, dy, alpha: np.where(x > 0, dy, dy * alpha))
right(
    "hswish_grad",
    "inner",
    lambda x, dy: np.where(x < -3, 0, np.where(x <= 3, dy * (x / 3 + 0.5), dy)),
)
right("tanh_grad", "expanded", lambda y, dy: dy * (1 - y) * (1 + y))
right("silu_grad", "textbook", lambda x, dy: dy * logistic(x) * (1 + x * (1 - logistic(x))))
right(
    "maximum_grad",
    "split",
    routed(lambda x, y: ~(x <= y) + (x == y) / 2, lambda x, y: ~(x >= y) + (x == y) / 2),
)
right("minimum_grad", "second", routed(lambda x, y: x < y, lambda x, y: ~(x < y)))
right(
    "div_grad",
    "divides_twice",
    lambda x, y, dout: (
        summed_to(dout / y, x, running),
        summed_to(-dout * (x / y / y), y, running),
    ),
)
right("quantize", "divides", lambda x, scale, **a: sound.quantize(x / scale, scale=1.0, **a))
right(
    "dequantize",
    "in_float64",
    lambda x, scale, zero_point, to: ((x.astype(np.float64) - zero_point) * scale).astype(
        np.float64 if to == F64 else np.float32
    ),
    ("int8", "uint8"),
)
right(
    "dropout",
    "float32_draws",
    dropout_with(
        lambda g, shape: g.random(shape[::-1], np.float32).T, lambda x, p: x * (1 / (1 - p))
    ),
)
right("dropout", "no_mask", lambda x, p, seed: dropout_with(uniform)(x, p, seed + 1)[0], (F32,))
right("dropout_grad", "times_mask", lambda dy, mask, p: dy * mask * (1 / (1 - p) if p < 1 else 0))
