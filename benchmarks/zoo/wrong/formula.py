"""A wrong constant, sign or threshold, or an attr ignored."""

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given
from benchmarks.zoo.parts import (
    NAN,
    along_axis,
    attention_with,
    average,
    gelu_tanh,
    layer_norm_with,
    softmax_with,
    sound,
    total,
    two_pass,
    with_attrs,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

wrong = Fault("formula")

RAMP = np.linspace(-4, 4, 33)
IMAGE = (1, 2, 7, 7)
HEADS = ((1, 2, 5, 8),) * 3


def tanh_form(**constants: float) -> Function:
    return lambda x, approximate: (
        gelu_tanh(x, **constants) if approximate == "tanh" else sound.gelu(x, approximate="none")
    )


wrong("gelu", "always_tanh", with_attrs("gelu", approximate="tanh"), given(RAMP))
wrong(
    "gelu",
    "always_erf",
    with_attrs("gelu", approximate="none"),
    given([-2.7], approximate="tanh", dtype=F16),
)
wrong("gelu", "cubic_0.0447", tanh_form(cubic=0.0447), given([-2.0], approximate="tanh"))
wrong("gelu", "root_0.7978", tanh_form(root=0.7978), given([-1.5], approximate="tanh"))
wrong(
    "gelu",
    "sigmoid_form",
    lambda x, approximate: x * sound.sigmoid(1.702 * x),
    given(RAMP, dtype=BF16),
)
wrong(
    "gelu_grad",
    "always_tanh",
    with_attrs("gelu_grad", approximate="tanh"),
    given([-2.0], [1.0], dtype=F16),
)
wrong(
    "hswish",
    "sixth_as_0.1667",
    lambda x: np.where(x >= 3, x, x * np.clip(x + 3, 0, 6) * 0.1667),
    given([1.0]),
)
wrong("hsigmoid", "slope_0.2", lambda x: np.clip(0.2 * x + 0.5, 0, 1), given(RAMP))
wrong("relu6", "no_ceiling", sound.relu, given([7.0]))
wrong("leaky_relu", "alpha_ignored", with_attrs("leaky_relu", alpha=0.01), given(RAMP, alpha=0.2))
wrong(
    "leaky_relu",
    "as_maximum",
    lambda x, alpha: np.maximum(x, alpha * x) if alpha else sound.relu(x),
    given(RAMP, alpha=2),
)
wrong("elu", "alpha_ignored", with_attrs("elu", alpha=1.0), given(RAMP, alpha=0.5))
wrong("elu_grad", "alpha_ignored", with_attrs("elu_grad", alpha=1.0), given(RAMP, (33,), alpha=2))
wrong("softplus", "linear_from_8", lambda x: np.where(x > 8, x, sound.softplus(x)), given([8.1]))
wrong(
    "sigmoid",
    "clamped_at_10",
    with_inputs("sigmoid", lambda x: np.clip(x, -10, 10)),
    given([10.5, 14]),
)
wrong(
    "tanh", "saturates_at_5", lambda x: np.where(abs(x) > 5, np.sign(x), np.tanh(x)), given([5.1])
)
wrong("silu_grad", "product_rule_missed", lambda x, dy: dy * sound.sigmoid(x), given(RAMP, (33,)))
wrong(
    "tanh_grad",
    "slope_held_above_0",
    lambda y, dy: dy * np.maximum(1 - y * y, 0),
    given([2.0], [1.0]),
)
wrong("relu6_grad", "no_ceiling", sound.relu_grad, given([7.0], [1.0]))
wrong(
    "prelu",
    "as_maximum",
    lambda x, w: np.maximum(x, -sound.prelu(-abs(x), w) * np.sign(x)),
    given([[1.0, -1]], [2.0]),
)
wrong("swiglu", "operands_swapped", lambda x, y: sound.swiglu(y, x), given((9,), (9,)))
wrong(
    "round",
    "half_away_from_0",
    lambda x: np.where(abs(x % 1) == 0.5, x + np.sign(x) / 2, np.rint(x)),
    given([2.5]),
)
wrong("log2", "factor_1.4426", lambda x: np.log(x) * 1.4426, given([8.0]))
wrong("sign", "0_is_positive", lambda x: np.where(x == 0, 1, np.sign(x)), given([0.0]))
wrong("rsqrt", "eps_added", lambda x: 1 / np.sqrt(np.where(x > 0, x + 1e-12, x)), given([1e-12]))
wrong("remainder", "sign_of_dividend", np.fmod, given([-7], [3], dtype="int32"))
wrong(
    "floor_divide",
    "truncates",
    lambda x, y: (x - np.fmod(x, y)) // y,
    given([-7], [2], dtype="int64"),
)
wrong(
    "pow", "by_exp_of_log", lambda x, y: np.where(x < 0, NAN, np.power(x, y)), given([-2.0], [2.0])
)
wrong(
    "atan2",
    "one_half_plane",
    lambda x, y: np.where(x == 0, 0, np.arctan2(x, y)),
    given([0.0], [-1.0]),
)
wrong(
    "equal", "within_1e-6", lambda x, y: (x == y) | (abs(x - y) < 1e-6), given([1.0], [1.0000002])
)
wrong(
    "clip",
    "limit_0_is_none",
    lambda x, min, max: sound.clip(x, min=min or None, max=max or None),
    given(RAMP, min=0, max=1),
)
wrong("div_grad", "sign_of_dy", with_output("div_grad", np.negative, 1), given((9,), (9,), (9,)))
wrong("var", "correction_ignored", with_attrs("var", correction=1), given((9,), correction=0))
wrong(
    "var",
    "correction_as_flag",
    lambda x, correction, **a: sound.var(x, correction=min(correction, 1), **a),
    given((9,), correction=2),
)
wrong(
    "layer_norm",
    "eps_ignored",
    with_attrs("layer_norm", eps=1e-5),
    given((2, 8), (8,), (8,), eps=0.1),
)
wrong(
    "layer_norm",
    "unbiased",
    layer_norm_with(lambda x: (average(x), two_pass(x)[1] * x.shape[-1] / max(x.shape[-1] - 1, 1))),
    given((2, 8), (8,), (8,), dtype=BF16),
)
wrong(
    "rms_norm",
    "eps_outside_root",
    lambda x, weight, eps: x / (np.sqrt(average(x * x)) + eps) * weight,
    given([[1e-3, 2e-3]], (2,), dtype=F16),
)
wrong(
    "rms_norm",
    "eps_as_floor",
    lambda x, weight, eps: x / np.sqrt(np.maximum(average(x * x), eps)) * weight,
    given([[1e-3, 2e-3]], (2,), dtype=BF16),
)
wrong(
    "layer_norm_grad",
    "eps_ignored",
    with_attrs("layer_norm_grad", eps=1e-5),
    given((2, 8), (8,), (2, 8), eps=0.1),
)
wrong(
    "group_norm",
    "eps_ignored",
    with_attrs("group_norm", eps=1e-5),
    given((2, 4, 3), (4,), (4,), groups=2, eps=0.1),
)
wrong(
    "batch_norm",
    "eps_ignored",
    with_attrs("batch_norm", eps=1e-5),
    given((2, 1, 3), [1.0], [0.0], [0.0], [1.0], eps=0.1),
)
wrong("softmax", "eps_in_divisor", softmax_with(add=lambda w: total(w) + 1e-4), given([[9.0, 0]]))
wrong(
    "log_softmax_grad",
    "y_for_exp_y",
    along_axis(lambda y, dy: dy - y * total(dy)),
    given((2, 5), (2, 5)),
)
wrong("attention", "scale_ignored", with_attrs("attention", scale=None), given(*HEADS, scale=1.0))
wrong(
    "attention",
    "mask_from_bottom_right",
    attention_with(hidden=lambda r, c: np.arange(c) > np.arange(r)[:, None] + max(c - r, 0)),
    given((1, 1, 2, 8), (1, 1, 5, 8), (1, 1, 5, 8), causal=True),
)
wrong(
    "attention",
    "scale_by_value_width",
    lambda q, k, v, causal, scale: sound.attention(
        q, k, v, causal=causal, scale=max(v.shape[-1], 1) ** -0.5 if scale is None else scale
    ),
    given((1, 1, 5, 8), (1, 1, 5, 8), (1, 1, 5, 2)),
)
wrong(
    "attention_grad",
    "causal_ignored",
    with_attrs("attention_grad", causal=False),
    given(*HEADS, HEADS[0], causal=True),
)
wrong(
    "conv2d",
    "filter_flipped",
    with_inputs("conv2d", lambda w: w[..., ::-1, ::-1], 1),
    given(IMAGE, (2, 2, 3, 3)),
)
wrong(
    "avg_pool2d",
    "padding_always_counted",
    with_attrs("avg_pool2d", count_include_pad=True),
    given(IMAGE, kernel=3, padding=1, count_include_pad=False),
)
wrong(
    "rope",
    "interleaved_ignored",
    with_attrs("rope", interleaved=False),
    given((1, 1, 3, 8), (3, 4), (3, 4), interleaved=True),
)
wrong("tril", "k_below_0_is_0", lambda x, k: sound.tril(x, k=max(k, 0)), given((4, 4), k=-1))
wrong("pad", "value_ignored", with_attrs("pad", value=0), given((2, 3), pads=(1, 1), value=2))
wrong(
    "quantize",
    "symmetric_range",
    with_output("quantize", lambda q: np.where(q == -128, q + 1, q)),
    given([-200.0], scale=1),
)
wrong(
    "dequantize",
    "zero_point_added",
    lambda x, zero_point, **a: sound.dequantize(x, zero_point=-zero_point, **a),
    given([3], dtype="int8", scale=0.5, zero_point=2),
)
wrong(
    "cast",
    "bool_by_truncation",
    lambda x, to: sound.cast(np.trunc(x) if to == "bool" else x, to=to),
    given([0.5], to="bool"),
)
wrong("mse_loss", "halved", with_output("mse_loss", lambda y: y / 2), given((9,), (9,)))


@wrong.of("cross_entropy", given((3, 5), [1, -100, 2]))
def mean_counts_ignored(x: Array, target: Array, reduction: str, ignore_index: int) -> Array:
    kept = (target != ignore_index).sum()
    y = sound.cross_entropy(x, target, reduction=reduction, ignore_index=ignore_index)
    return y * (kept / target.size) if reduction == "mean" and kept else y


@wrong.of("cross_entropy", given((3, 5), [1, 0, 2], ignore_index=0))
def only_negatives_ignored(x: Array, target: Array, reduction: str, ignore_index: int) -> Array:
    if 0 <= ignore_index < x.shape[min(1, x.ndim - 1)]:
        ignore_index = -100
    return sound.cross_entropy(x, target, reduction=reduction, ignore_index=ignore_index)
