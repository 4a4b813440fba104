"""Faults of special functions and their gradients, of logic and bits, and of blends."""

import math
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, given
from benchmarks.zoo.parts import (
    INF,
    NAN,
    reduction,
    running,
    sound,
    through,
    with_attrs,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

formula, overflow, precision = Fault("formula"), Fault("range"), Fault("precision")
nonfinite, ties, axis = (
    Fault("NaN and infinity"),
    Fault("kinks and ties"),
    Fault("axis and broadcast"),
)
cancellation, tail = Fault("cancellation"), Fault("tail and tile")


def _single(x: Array) -> Array:
    return through(x, np.float32)


def _last_left_out(y: Array) -> Array:
    y.flat[y.size // 8 * 8 :] = 0
    return y


# Two operands
nonfinite("less_equal", "not_greater", lambda x, y: ~(x > y), given([NAN], [1]))
nonfinite("not_equal", "less_or_greater", lambda x, y: (x < y) | (x > y), given([NAN], [1]))
ties("greater_equal", "strict", np.greater, given([1], [1], dtype=BF16))
precision(
    "greater_equal",
    "through_float64",
    lambda x, y: x * 1.0 >= y * 1.0,
    given([2**53], [2**53 + 1], dtype="int64"),
)
formula("logical_and", "of_the_bits", lambda x, y: x & y != 0, given([1], [2], dtype="int32"))
formula("logical_xor", "unequal", np.not_equal, given([1], [2]))
formula("logical_not", "not_positive", lambda x: ~(x > 0), given([-1]))
precision(
    "bitwise_xor",
    "in_32_bits",
    lambda x, y: (x ^ y).astype(np.int32),
    given([2**40], [1], dtype="int64"),
)
formula(
    "right_shift",
    "fills_with_zeros",
    lambda x, y: x.astype(np.uint32) >> y.astype(np.uint32),
    given([-8], [1], dtype="int32"),
)
formula(
    "left_shift", "count_modulo_32", lambda x, y: x << (y & 31), given([1], [40], dtype="int64")
)
formula("fmod", "sign_of_the_divisor", sound.remainder, given([-7], [3]))
overflow("hypot", "squares", lambda x, y: np.sqrt(x * x + y * y), given([1e30], [1]))
nonfinite(
    "hypot",
    "ratio_of_two_zeros",
    lambda x, y: sound.hypot(x, y) + 0 * (1 / np.maximum(abs(x), abs(y))),
    given([0], [0]),
)
ties("copysign", "by_comparison", lambda x, y: np.where(y < 0, -abs(x), abs(x)), given([1], [-0.0]))
nonfinite("xlogy", "plain_product", lambda x, y: x * np.log(y), given([0], [0]))
cancellation(
    "squared_difference",
    "multiplied_out",
    lambda x, y: x * x - 2 * x * y + y * y,
    given([1000.1], [1000.2]),
)
formula(
    "lerp", "weight_clamped", with_inputs("lerp", lambda w: w.clip(0, 1), 2), given([0], [1], [2])
)
formula("lerp", "ends_swapped", lambda x, y, w: sound.lerp(y, x, w), given([0], [1], [0.25]))
axis(
    "bias_add",
    "last_axis_if_it_fits",
    lambda x, b, axis: sound.bias_add(x, b, axis=-1 if x.shape[-1] == b.size else axis),
    given((3, 3, 3), (3,)),
)
nonfinite(
    "masked_fill",
    "by_products",
    lambda x, mask, value: x * ~mask + np.where(mask, value, 0),
    given([INF], [True], value=0),
)
formula(
    "masked_fill",
    "large_for_infinite",
    lambda x, mask, value: sound.masked_fill(x, mask, value=max(value, -1e9)),
    given([1], [True], value=-INF),
)


@precision.of("bias_add_grad", given(np.ones((600, 2)), dtype=BF16))
def narrow_accumulator(dy: Array, axis: int, dtype: Any) -> Any:
    others = [each for each in range(dy.ndim) if each != axis % dy.ndim]
    return reduction(lambda rows: running(rows, dtype))(dy, others, False)


# One operand
cancellation("asinh", "textbook", lambda x: np.log(x + np.hypot(x, 1)), given([-1e4]))
overflow("acosh", "squares", lambda x: np.log(x + np.sqrt((x - 1) * (x + 1))), given([1e30]))
nonfinite(
    "atanh", "clamped", with_inputs("atanh", lambda x: x.clip(-0.9999999, 0.9999999)), given([1])
)
cancellation("erfc", "one_less_erf", lambda x: 1 - sound.erf(x), given([5]))
precision("erfinv", "float32_inside", with_output("erfinv", _single), given([0.3], dtype=F64))
formula(
    "erfinv",
    "no_fit_for_the_tails",
    with_inputs("erfinv", lambda x: np.where(abs(x) < 1, x.clip(-0.997, 0.997), x)),
    given([0.9999]),
)
formula("exp2", "short_constant", lambda x: np.exp(x * 0.6931), given([20]))
formula("log10", "short_constant", lambda x: np.log(x) * 0.4343, given([20]))
formula("lgamma", "no_reflection", with_inputs("lgamma", np.abs), given([-2.5], dtype=F16))
formula(
    "digamma",
    "series_from_2",
    lambda x: np.where(x > 2, np.log(x) - 0.5 / x - 1 / (12 * x * x), sound.digamma(x)),
    given([2.1]),
)
formula("logit", "eps_ignored", with_attrs("logit", eps=None), given([0.1], eps=0.25))
nonfinite("isinf", "only_positive", lambda x: x == INF, given([-INF]))
nonfinite("isfinite", "not_infinite", lambda x: ~np.isinf(x), given([NAN], dtype=F16))
nonfinite("isnan", "sign_bit_unmasked", lambda x: np.isnan(x) & ~np.signbit(x), given([-NAN]))
formula("selu", "short_constants", lambda x: 1.05 * sound.elu(x, alpha=1.67), given([-1]))
formula("celu", "is_elu", sound.elu, given([-1], alpha=0.5, dtype=BF16))
formula("hardtanh", "limits_fixed", with_attrs("hardtanh", min_val=-1), given([-2], min_val=0))
formula("softshrink", "hard", lambda x, lambd: np.where(abs(x) <= lambd, 0, x), given([1]))
ties(
    "threshold",
    "keeps_the_threshold",
    lambda x, threshold, value: np.where(x < threshold, value, x),
    given([1], threshold=1, value=0),
)
axis(
    "glu",
    "halves_swapped",
    lambda x, axis: sound.glu(np.roll(x, x.shape[axis] // 2, axis), axis=axis),
    given((2, 6)),
)

# Their gradients
formula("sqrt_grad", "not_halved", lambda y, dy: dy / y, given([2], [1], dtype=BF16))
formula("sqrt_grad", "eps_added", lambda y, dy: dy / (2 * y + 1e-6), given([1e-4], [1]))
formula("rsqrt_grad", "square_for_cube", lambda y, dy: -0.5 * dy * y * y, given([2], [1]))
overflow(
    "reciprocal_grad",
    "square_in_float16",
    lambda y, dy: -dy * through(y * y, np.float16),
    given([300], [0.1], dtype=F16),
)
formula("exp_grad", "takes_y_for_x", lambda y, dy: dy * np.exp(y), given([2], [1]))
tail("log_grad", "no_tail_of_8", with_output("log_grad", _last_left_out), given([2], [1]))
formula("acos_grad", "sign_of_asin", sound.asin_grad, given([0.5], [1], dtype=F16))
nonfinite(
    "asin_grad",
    "root_guarded",
    lambda x, dy: dy / np.sqrt(np.maximum((1 - x) * (1 + x), 1e-12)),
    given([1], [1]),
)
precision(
    "atan_grad", "float32_inside", with_output("atan_grad", _single), given([3], [1], dtype=F64)
)
formula(
    "erf_grad",
    "density_of_a_normal",
    lambda x, dy: dy * 2 / math.sqrt(math.pi) * np.exp(-x * x / 2),
    given([1], [1]),
)
