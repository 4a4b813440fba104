"""Kernels that add up: other orders, one-pass algorithms and stored intermediates."""

from functools import partial

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F32, F64, HALVES, Function, right, right_for
from benchmarks.zoo.parts import (
    LOG2E,
    along_axis,
    attention_with,
    flushed,
    group_norm_with,
    in_blocks,
    largest,
    layer_norm_grad_with,
    layer_norm_with,
    online_attention,
    online_softmax,
    per_channel,
    product_by_tiles,
    reduction,
    rms_norm_with,
    running,
    scattered,
    softmax_with,
    sound,
    through,
    total,
    two_pass,
    with_inputs,
)
from optest.data.dtypes import Array


def by_lanes(x: Array, lanes: int = 32) -> Array:
    """Each lane adds every 32nd term, as a warp does."""
    return total(running(in_blocks(x, lanes).swapaxes(-1, -2))[..., 0])


def pairwise(x: Array) -> Array:
    while x.shape[-1] > 1:
        x = total(in_blocks(x, 2))[..., 0]
    return total(x)


def blocked(x: Array) -> Array:
    return running(running(in_blocks(x, 128))[..., 0])


def welford(x: Array, lanes: int = 128) -> tuple[Array, Array]:
    """Welford's update in each lane, then Chan's merge of the lanes."""
    length = x.shape[-1]
    mean = np.zeros((*x.shape[:-1], min(lanes, length)), x.dtype)
    squares, counts = mean.copy(), np.zeros(mean.shape[-1], x.dtype)
    for start in range(0, length, lanes):
        part = x[..., start : start + lanes]
        live = slice(part.shape[-1])
        counts[live] += 1
        step = part - mean[..., live]
        mean[..., live] += step / counts[live]
        squares[..., live] += step * (part - mean[..., live])
    centre = total(mean * counts) / length
    return centre, total(squares + counts * np.square(mean - centre)) / length


def blocked_scan(x: Array) -> Array:
    scans = in_blocks(x, 64).cumsum(-1)
    scans[..., 1:, :] += scans[..., :-1, -1:].cumsum(-2)
    return scans.reshape(*x.shape[:-1], -1)[..., : x.shape[-1]]


def doubling_scan(x: Array) -> Array:
    """Hillis and Steele's."""
    y, step = x.copy(), 1
    while step < y.shape[-1]:
        y[..., step:] += y[..., :-step].copy()
        step *= 2
    return y


def variance_by(moments: Function) -> Function:
    return reduction(
        lambda x, correction: moments(x)[1] * x.shape[1] / max(x.shape[1] - correction, 0)
    )


def running_moments(x: Array) -> tuple[Array, Array]:
    return two_pass(x, lambda terms: running(terms) / terms.shape[-1])


right("sum", "running", reduction(running))
right("sum", "backwards", reduction(lambda x: running(x[:, ::-1])), (F32,))
right("sum", "pairwise", reduction(pairwise), (F32, F16))
right("sum", "by_lanes", reduction(by_lanes), (F32, BF16))
right("sum", "blocked", reduction(blocked), (F32, F64))
right(
    "mean",
    "running_times_reciprocal",
    reduction(lambda x: running(x) * (1 / x.dtype.type(x.shape[1]))),
)
right("var", "welford", variance_by(welford))
right("var", "running_two_pass", variance_by(running_moments), (F32,))
right("l2_norm", "textbook", reduction(lambda x: np.sqrt(running(x * x))))
right("prod", "by_lanes", reduction(lambda x: in_blocks(x, 8, 1).prod(1).prod(1)))
right(
    "logsumexp",
    "running",
    reduction(
        lambda x: (
            np.log(running(np.exp(x - (m := np.where(np.isinf(largest(x)), 0, largest(x)))))) + m
        )
    ),
)
right("cumsum", "blocked", along_axis(blocked_scan), (F32, F16))
right("cumsum", "doubling", along_axis(doubling_scan), (F32, F64))
right("softmax", "online", along_axis(lambda x: online_softmax(x, 128)))
right(
    "softmax",
    "exp2_running_flushed",
    softmax_with(add=running, exp=lambda x: flushed(np.exp2(x * LOG2E))),
    (F32, BF16),
)
right(
    "softmax",
    "stored_exp",
    lambda x, axis, dtype: softmax_with(exp=lambda t: through(np.exp(through(t, dtype)), dtype))(
        x, axis=axis
    ),
    HALVES,
    "storage",
)
right(
    "log_softmax",
    "running",
    along_axis(lambda x: x - largest(x) - np.log(running(np.exp(x - largest(x))))),
)
right("softmax_grad", "distributed", along_axis(lambda y, dy: y * dy - y * running(y * dy)))
right("layer_norm", "welford", layer_norm_with(welford))
right("layer_norm", "running", layer_norm_with(running_moments), (F32,))
right("rms_norm", "by_lanes", rms_norm_with(lambda x: by_lanes(x * x) / x.shape[-1]))
right(
    "rms_norm",
    "stored_before_weight",
    lambda x, weight, eps, dtype: (
        through(sound.rms_norm(x, np.ones_like(weight), eps=eps), dtype) * weight
    ),
    HALVES,
    "storage",
)
right("group_norm", "welford", group_norm_with(welford), (F32, F16))
right("layer_norm_grad", "running", layer_norm_grad_with(running_moments, running))
right("matmul", "tiles_of_16", partial(product_by_tiles, depth=16))
right(
    "matmul",
    "tf32",
    with_inputs(
        "matmul",
        lambda x: np.where(
            np.isnan(x), x, (x.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)
        ),
    ),
    (F32,),
    "tf32",
)
right(
    "linear",
    "stored_before_bias",
    lambda x, weight, bias, dtype: through(sound.matmul(x, weight.T), dtype) + bias,
    HALVES,
    "storage",
)
right("conv2d", "in_float64", with_inputs("conv2d", lambda x: x.astype(np.float64)), (F32,))
right("attention", "online", attention_with(mix=lambda s, v: online_attention(s, v, 32)))
right(
    "attention",
    "q_scaled_first",
    attention_with(scores=lambda q, k, scale: (q * scale) @ k.swapaxes(-1, -2)),
    (F32,),
)
right(
    "attention",
    "stored_weights",
    lambda q, k, v, dtype, **a: attention_with(
        mix=lambda s, v: through(sound.softmax(s, axis=-1), dtype) @ v
    )(q, k, v, **a),
    HALVES,
    "storage",
)
right(
    "mse_loss",
    "running",
    lambda x, target, reduction: (
        (x - target) ** 2
        if reduction == "none"
        else running((x - target).ravel() ** 2)[0] / (x.size if reduction == "mean" else 1)
    ),
)


@right_for("batch_norm")
def folded(x: Array, weight: Array, bias: Array, mean: Array, var: Array, eps: float) -> Array:
    factor = weight / np.sqrt(var + eps)
    return x * per_channel(factor, x) + per_channel(bias - mean * factor, x)


@right_for("scatter_add")
def atomics_in_reverse(x: Array, index: Array, src: Array, axis: int) -> Array:
    y, used = x.copy(), src[tuple(map(slice, index.shape))]
    np.add.at(y, tuple(np.flip(at) for at in scattered(index, axis)), np.flip(used))
    return y


@right_for("sort", dtypes=(F32, "int32"))
def last_of_equals_first(x: Array, axis: int, descending: bool) -> tuple[Array, Array]:
    values, indices = sound.sort(np.flip(x, axis), axis=axis, descending=descending)
    return values, x.shape[axis] - 1 - indices
