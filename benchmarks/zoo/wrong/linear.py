"""Faults of convolutions of other ranks, general products and recurrent cells, of several kinds."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, given
from benchmarks.zoo.parts import (
    NAN,
    only_when,
    sound,
    through,
    with_attrs,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

formula, tail, axis = Fault("formula"), Fault("tail and tile"), Fault("axis and broadcast")
overflow, precision, empty = Fault("range"), Fault("precision"), Fault("empty")
nonfinite, fast_path, drift = Fault("NaN and infinity"), Fault("fast path"), Fault("drift")
LINE, VOLUME = ((2, 4, 9), (3, 4, 3)), ((1, 2, 4, 5, 6), (3, 2, 3, 3, 3))
SPREAD, PRODUCT = ((1, 4, 4, 5), (4, 4, 3, 3)), ((5, 7), (7, 5), (5, 5))
LSTM = ((3, 4), (3, 5), (3, 5), (20, 4), (20, 5), (20,), (20,))
GRU = ((3, 4), (3, 5), (15, 4), (15, 5), (15,), (15,))

formula("conv1d", "window_flipped", with_inputs("conv1d", lambda w: w[..., ::-1], 1), given(*LINE))


@tail.of("conv1d", given((1, 33, 9), (3, 33, 3)))
def last_channels_missed(x: Array, weight: Array, **attrs: Any) -> Any:
    kept = np.arange(weight.shape[1]) < (weight.shape[1] // 32 * 32 or 32)
    return sound.conv1d(x, weight * kept[:, None], **attrs)


@axis.of("conv3d", given(*VOLUME, padding=(1, 1, 0)))
def depth_padded_by_its_edge(x: Array, weight: Array, padding: Any, **attrs: Any) -> Any:
    front, *rest = np.broadcast_to(padding, 3).tolist()
    x = x.take(np.arange(-front, x.shape[2] + front), 2, mode="clip")
    return sound.conv3d(x, weight, padding=(0, *rest), **attrs)


@precision.of("conv3d", given(*VOLUME, dtype=F16))
def half_total_over_depth(x: Array, weight: Array, dtype: Any, **attrs: Any) -> Any:
    total: Any = 0
    for plane in np.eye(weight.shape[2], dtype=weight.dtype):
        total = through(total + sound.conv3d(x, weight * plane[:, None, None], **attrs), dtype)
    return total


@formula.of("conv_transpose1d", given((1, 2, 5), (2, 3, 3), stride=2, padding=1, output_padding=1))
def output_padding_is_zeros(x: Array, weight: Array, output_padding: int, **attrs: Any) -> Any:
    y = sound.conv_transpose1d(x, weight, output_padding=output_padding, **attrs)
    y[..., y.shape[-1] - output_padding :] = 0
    return y


@axis.of("conv_transpose2d", given(*SPREAD, groups=2))
def groups_share_weights(x: Array, weight: Array, groups: int, **attrs: Any) -> Any:
    first = np.concatenate([weight[: len(weight) // groups]] * groups)
    return sound.conv_transpose2d(x, first, groups=groups, **attrs)


fast_path(
    "conv_transpose2d",
    "even_square_window_turned",
    only_when(
        "conv_transpose2d",
        lambda x, weight: weight.shape[2:] in ((2, 2), (4, 4)),
        with_inputs("conv_transpose2d", lambda weight: weight.mT, 1),
    ),
    given(SPREAD[0], (4, 3, 2, 2)),
)


@axis.of("im2col", given((1, 2, 4, 5), kernel=2))
def channels_innermost(x: Array, **attrs: Any) -> Any:
    y = sound.im2col(x, **attrs)
    by_channel = y.reshape(*x.shape[:2], y.shape[1] // x.shape[1], y.shape[2])
    return by_channel.swapaxes(1, 2).reshape(y.shape)


@nonfinite.of("gemm", given((1, 3), (3, 1), [[NAN]], beta=0))
def c_read_under_beta_zero(a: Array, b: Array, c: Array, beta: float, **attrs: Any) -> Any:
    return sound.gemm(a, b, beta * c, beta=1, **attrs)


@formula.of("gemm", given(*PRODUCT, alpha=2))
def alpha_scales_c_too(a: Array, b: Array, c: Array, alpha: float, **attrs: Any) -> Any:
    return sound.gemm(a, b, alpha * c, alpha=alpha, **attrs)


@axis.of("gemm", given((5, 7), (7, 5), (5, 1)))
def column_of_c_read_as_a_row(a: Array, b: Array, c: Array, **attrs: Any) -> Any:
    columns = b.shape[not attrs["trans_b"]]
    return sound.gemm(a, b, np.resize(c, columns) if c.shape[1:] == (1,) else c, **attrs)


@empty.of("gemm", given((5, 0), (0, 5), (5, 5)))
def no_depth_gives_zeros(a: Array, b: Array, c: Array, **attrs: Any) -> Any:
    return sound.gemm(a, b, c if a.size else None, **attrs)


@overflow.of("gemm", given([[300, 300]], [[300], [300]], [[0]], alpha=0.001, dtype=F16))
def stored_before_alpha(a: Array, b: Array, c: Array, dtype: Any, **attrs: Any) -> Any:
    product = through(sound.gemm(a, b, None, **attrs | {"alpha": 1}), dtype)
    return attrs["alpha"] * product + (attrs["beta"] * c if attrs["beta"] else 0)


@formula.of("einsum", given((5, 5), (5, 5), equation="kj,ik"))
def implicit_output_unsorted(a: Array, b: Array, equation: str) -> Any:
    once = "".join(each for each in equation if each.isalpha() and equation.count(each) == 1)
    return sound.einsum(a, b, equation=equation if "->" in equation else f"{equation}->{once}")


_CONTRACTION = given((5, 7), (7, 3), equation="ik,kj->ij", dtype=BF16)
drift("einsum", "two_percent_high", with_output("einsum", lambda y: y * 1.02), _CONTRACTION)
precision(
    "einsum",
    "float32_inside",
    with_inputs("einsum", lambda x: through(x, np.float32)),
    given((5, 7), (7, 3), equation="ik,kj->ij", dtype=F64),
)


@formula.of("lstm_cell", given(*LSTM))
def forget_bias_added(*inputs: Array) -> Any:
    *others, bias = inputs
    return sound.lstm_cell(*others, bias + (np.arange(len(bias)) * 4 // len(bias) == 1))


@overflow.of("lstm_cell", given(*LSTM[:2], np.full((3, 5), 200), *LSTM[3:]))
def tanh_by_two_exps(*inputs: Array) -> Any:
    h, c = sound.lstm_cell(*inputs)
    return h + 0 * (np.exp(c) - np.exp(-c)) / (np.exp(c) + np.exp(-c)), c


@formula.of("gru_cell", given(*GRU))
def bias_outside_the_reset(*inputs: Array) -> Any:
    *others, bias_ih, bias_hh = inputs
    return sound.gru_cell(*others, bias_ih + bias_hh, None)


drift(
    "gru_cell", "state_decays", with_output("gru_cell", lambda h: h * 0.98), given(*GRU, dtype=BF16)
)
formula("gemm", "beta_ignored", with_attrs("gemm", beta=1), given(*PRODUCT, beta=2))
