"""Last elements, rows or tiles missed or done twice, and paths taken only at some sizes."""

import math

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given
from benchmarks.zoo.parts import (
    INF,
    along_axis,
    attention_with,
    average,
    flat_index,
    group_norm_with,
    in_blocks,
    largest,
    layer_norm_with,
    online_attention,
    only_when,
    reduction,
    rms_norm_with,
    softmax_with,
    sound,
    summed_to,
    through,
    total,
    two_pass,
    whole_blocks,
    with_inputs,
    with_output,
    written,
)
from optest.data.dtypes import Array

wrong = Fault("tail and tile")


def no_tail(width: int, past: int = 0) -> Function:
    return lambda y: written(y, (flat_index(y) < y.size - y.size % width) | (y.size <= past))


def grid_of(limit: int) -> Function:
    """A capped grid with no loop over what is left."""
    return lambda y: written(y, flat_index(y) < limit)


def rows_up_to(limit: int) -> Function:
    return lambda y: written(y, flat_index(y) < limit * math.prod(y.shape[-1:]))


def whole_tiles(axis: int, width: int) -> Function:
    def change(y: Array) -> Array:
        if y.ndim < -axis or y.shape[axis] <= width:
            return y
        index = np.arange(y.shape[axis]).reshape(-1, *[1] * (-1 - axis))
        return written(y, index < y.shape[axis] // width * width)

    return change


def zeroed_past(limit: int, axis: int) -> Function:
    """An input of which only the start is read."""
    return lambda x: (
        x
        if x.ndim < -axis
        else np.where(np.arange(x.shape[axis]).reshape(-1, *[1] * (-1 - axis)) < limit, x, 0)
    )


def last_vector_lost(y: Array) -> Array:
    """`i + 8 < n` for `i + 8 <= n`, with the tail counted by `n % 8`."""
    return written(y, (flat_index(y) < y.size - 8) | bool(y.size % 8))


wrong("relu", "no_tail_of_4", with_output("relu", no_tail(4)), given([1.0] * 7))
wrong("exp", "no_tail_past_4096", with_output("exp", no_tail(8, 4096)), given((4099,), dtype=F16))
wrong(
    "add",
    "no_tail_past_16384",
    with_output("add", no_tail(4, 16384)),
    given((16387,), (16387,), dtype=BF16),
)
wrong("neg", "no_tail_of_16", with_output("neg", no_tail(16, 64)), given([2] * 67, dtype="int8"))
wrong("silu", "grid_of_65536", with_output("silu", grid_of(65536)), given((65600,)))
wrong(
    "mul", "grid_of_65536", with_output("mul", grid_of(65536)), given((65600,), (65600,), dtype=F16)
)
wrong(
    "gelu_grad",
    "grid_of_32768",
    with_output("gelu_grad", grid_of(32768)),
    given((32800,), (32800,)),
)
wrong("sqrt", "grid_of_262144", with_output("sqrt", grid_of(262144)), given(np.ones(262200)))
wrong("cast", "no_tail_past_1024", with_output("cast", no_tail(8, 1024)), given((1027,), to=F16))
wrong(
    "quantize", "grid_of_16384", with_output("quantize", grid_of(16384)), given((16500,), scale=0.1)
)
wrong("sigmoid", "last_vector_lost", with_output("sigmoid", last_vector_lost), given((16,)))
wrong(
    "where",
    "last_vector_lost",
    with_output("where", last_vector_lost),
    given([True] * 16, (16,), (16,)),
)
wrong(
    "tanh",
    "path_for_multiples_of_1024",
    only_when("tanh", lambda x: x.size % 1024 == 0, lambda x: through(np.tanh(x), np.float16)),
    given((1024,)),
)
wrong(
    "dropout_grad",
    "no_tail_past_1024",
    with_output("dropout_grad", no_tail(4, 1024)),
    given((1027,), [True] * 1027),
)
wrong(
    "sum",
    "no_tail_past_1024",
    reduction(lambda x: total(whole_blocks(x, 256, 1024))),
    given((1100,)),
)
wrong(
    "sum",
    "no_tail_past_8192",
    reduction(lambda x: total(whole_blocks(x, 4, 8192))),
    given([1.0] * 8190 + [-8190.0, 1, 1], dtype=F16),
)
wrong(
    "sum", "64_partial_sums", reduction(lambda x: total(x[:, : 64 * 1024])), given(np.ones(66000))
)
wrong(
    "mean",
    "divides_by_padded_length",
    reduction(lambda x: total(x) / (x.shape[1] + (x.shape[1] > 512) * (-x.shape[1] % 4))),
    given(np.ones(513)),
)
wrong(
    "max",
    "last_of_long_row_missed",
    reduction(lambda x: largest(x[:, :-1] if x.shape[1] > 1024 else x)),
    given(np.arange(1025.0)),
)
wrong(
    "min",
    "first_of_long_row_missed",
    reduction(lambda x: -largest(-x[:, x.shape[1] > 256 :])),
    given(np.arange(300.0)),
)
wrong(
    "argmax",
    "index_within_block",
    with_output("argmax", lambda i: i % 1024),
    given(np.arange(1030.0)),
)
wrong(
    "argmin",
    "no_tail_past_256",
    reduction(lambda x: whole_blocks(x, 32, 256).argmin(1)),
    given(-np.arange(260.0)),
)
wrong(
    "prod",
    "no_tail_past_128",
    reduction(lambda x: whole_blocks(x, 8, 128).prod(1)),
    given([1.0] * 130 + [2.0]),
)
wrong(
    "l2_norm",
    "last_vector_twice",
    reduction(
        lambda x: sound.l2_norm(
            np.hstack([whole_blocks(x, 8), x[:, -8:]])
            if x.shape[1] > 256 and x.shape[1] % 8
            else x,
            axis=1,
            keepdims=False,
        )
    ),
    given((259,)),
)
wrong(
    "logsumexp",
    "padded_with_0",
    reduction(
        lambda x: sound.logsumexp(
            in_blocks(x, 32) if x.shape[1] > 128 else x[:, None], axis=(1, 2), keepdims=False
        )
    ),
    given((130,)),
)
wrong("var", "rows_up_to_1024", with_output("var", grid_of(1024)), given((1030, 3), axis=1))
wrong(
    "softmax", "sum_of_first_4096", softmax_with(add=lambda w: total(w[..., :4096])), given((4200,))
)
wrong(
    "softmax",
    "no_tail_in_sum_past_1024",
    softmax_with(add=lambda w: total(whole_blocks(w, 8, 1024))),
    given([0.0] * 1026 + [5.0], dtype=BF16),
)
wrong(
    "softmax",
    "peak_of_first_1024",
    softmax_with(peak=lambda x: np.where(np.isfinite(p := largest(x[..., :1024])), p, largest(x))),
    given([0.0] * 1024 + [200.0]),
)
wrong(
    "log_softmax", "rows_up_to_1024", with_output("log_softmax", rows_up_to(1024)), given((1030, 4))
)
wrong(
    "softmax_grad",
    "dot_of_first_2048",
    along_axis(lambda y, dy: y * (dy - total((y * dy)[..., :2048]))),
    given((2100,), (2100,)),
)
wrong(
    "layer_norm",
    "padding_in_variance",
    layer_norm_with(
        lambda x: (
            m := average(x),
            two_pass(x)[1] + m * m * (-x.shape[-1] % 32) / max(x.shape[-1], 1),
        )
    ),
    given([[1.0, 2, 4]], (3,), (3,), dtype=F16),
)
wrong(
    "layer_norm",
    "moments_of_first_4096",
    layer_norm_with(lambda x: two_pass(x[..., :4096])),
    given((1, 5000), (5000,), (5000,)),
)
wrong(
    "rms_norm",
    "no_tail_past_2048",
    rms_norm_with(lambda x: total(whole_blocks(x * x, 8, 2048)) / x.shape[-1]),
    given([[0.1] * 2050 + [9.0]], (2051,), dtype=F16),
)
wrong(
    "rms_norm", "rows_up_to_1024", with_output("rms_norm", rows_up_to(1024)), given((1030, 4), (4,))
)
wrong(
    "group_norm",
    "moments_of_first_4096",
    group_norm_with(lambda x: two_pass(x[..., :4096])),
    given((1, 2, 2500), (2,), (2,), groups=1),
)
wrong(
    "matmul",
    "partial_row_tile",
    with_output("matmul", whole_tiles(-2, 128)),
    given((130, 4), (4, 4), dtype=F16),
)
wrong(
    "matmul",
    "partial_column_tile",
    with_output("matmul", whole_tiles(-1, 256)),
    given((4, 4), (4, 260)),
)
wrong(
    "matmul",
    "depth_up_to_4096",
    with_inputs("matmul", zeroed_past(4096, -1), 0),
    given((2, 4200), (4200, 2)),
)
wrong(
    "linear",
    "bias_for_each_depth_tile",
    lambda x, weight, bias: sound.linear(x, weight, bias * max(1, -(-x.shape[-1] // 512))),
    given((2, 520), (3, 520), (3,), dtype=BF16),
)
wrong(
    "matmul_grad",
    "partial_tile_of_db",
    with_output("matmul_grad", whole_tiles(-2, 64), 1),
    given((3, 70), (70, 3), (3, 3)),
)
wrong(
    "conv2d",
    "partial_channel_tile",
    with_output("conv2d", whole_tiles(-3, 32)),
    given((1, 2, 4, 4), (35, 2, 3, 3)),
)
wrong(
    "conv2d",
    "input_channels_up_to_64",
    with_inputs("conv2d", zeroed_past(64, -3), 1),
    given((1, 70, 3, 3), (2, 70, 3, 3), dtype=F16),
)
wrong(
    "conv2d",
    "partial_width_tile",
    with_output("conv2d", whole_tiles(-1, 64)),
    given((1, 1, 3, 70), (1, 1, 3, 3)),
)
wrong(
    "max_pool2d",
    "partial_width_tile",
    with_output("max_pool2d", whole_tiles(-1, 32)),
    given((1, 1, 2, 70), kernel=2),
)
wrong(
    "attention",
    "partial_key_tile",
    attention_with(
        mix=lambda s, v: (
            sound.softmax(t := whole_blocks(s, 128), axis=-1) @ v[..., : t.shape[-1], :]
        )
    ),
    given((1, 1, 2, 8), (1, 1, 140, 8), (1, 1, 140, 8), dtype=F16),
)
wrong(
    "attention",
    "output_not_rescaled",
    attention_with(mix=lambda s, v: online_attention(s, v, 256, rescale=False)),
    given((1, 1, 8, 8), (1, 1, 512, 8), (1, 1, 512, 8), dtype=BF16),
)
wrong(
    "attention",
    "mask_by_row_within_tile",
    attention_with(hidden=lambda r, c: np.arange(c) > np.arange(r)[:, None] % 128),
    given(*[(1, 1, 130, 4)] * 3, causal=True),
)
wrong(
    "attention",
    "width_up_to_128",
    attention_with(scores=lambda q, k, scale: q[..., :128] @ k[..., :128].swapaxes(-1, -2) * scale),
    given(*[(1, 1, 3, 160)] * 3),
)
wrong(
    "attention_grad",
    "partial_tile_of_dk",
    with_output("attention_grad", whole_tiles(-2, 64), 1),
    given(*[(1, 1, 70, 4)] * 4),
)
wrong(
    "rope",
    "partial_tile_of_positions",
    with_output("rope", whole_tiles(-2, 64)),
    given((1, 1, 70, 4), (70, 2), (70, 2)),
)
wrong(
    "transpose",
    "partial_tile",
    with_output("transpose", whole_tiles(-1, 32)),
    given((35, 3), axes=(1, 0), dtype=F16),
)
wrong("concat", "grid_of_16384", with_output("concat", grid_of(16384)), given((9000,), (9000,)))
wrong(
    "take",
    "rows_up_to_1024_wide",
    with_output("take", zeroed_past(1024, -1)),
    given((2, 1030), [1]),
)
wrong(
    "mse_loss",
    "grid_of_16384",
    lambda x, target, reduction: sound.mse_loss(
        np.where(flat_index(x) < 16384, x, target), target, reduction=reduction
    ),
    given((17000,), (17000,)),
)
wrong(
    "cross_entropy",
    "classes_up_to_8192",
    lambda x, target, **a: sound.cross_entropy(
        np.where(
            (np.arange(x.shape[1]) < 8192) | (np.arange(x.shape[1]) == target[:, None]), x, -INF
        )
        if x.ndim == 2
        else x,
        target,
        **a,
    ),
    given((2, 9000), [1, 2]),
)
wrong(
    "add_grad",
    "sums_first_1024",
    lambda x, y, dout: tuple(
        summed_to(dout, like, lambda g: total(g[:, :1024])) for like in (x, y)
    ),
    given((1030, 2), (2,), (1030, 2)),
)


@wrong.of("cumsum", given(np.ones(2100)))
@along_axis
def carry_from_one_block(x: Array) -> Array:
    scans = in_blocks(x, 1024).cumsum(-1)
    scans[..., 1:, :] += scans[..., :-1, -1:].copy()
    return scans.reshape(*x.shape[:-1], -1)[..., : x.shape[-1]]


@wrong.of("layer_norm_grad", given((260, 4), (4,), (260, 4)))
def dweight_of_first_256_rows(x: Array, weight: Array, dy: Array, eps: float) -> tuple[Array, ...]:
    dx, _, dbias = sound.layer_norm_grad(x, weight, dy, eps=eps)
    counted = np.where(flat_index(dy) < 256 * dy.shape[-1], dy, 0)
    return dx, sound.layer_norm_grad(x, weight, counted, eps=eps)[1], dbias


@wrong.of("prelu_grad", given((2, 1, 2500), (2, 1, 2500), (1,)))
def dw_of_first_4096(dy: Array, x: Array, w: Array) -> tuple[Array, ...]:
    counted = np.where(flat_index(dy) < 4096 * w.size, dy, 0)
    return sound.prelu_grad(dy, x, w)[0], sound.prelu_grad(counted, x, w)[1]


@wrong.of("topk", given(np.arange(2100.0), k=2))
def first_2048_only(x: Array, k: int, axis: int) -> tuple[Array, ...]:
    seen = x.swapaxes(0, axis)[: max(2048, k)].swapaxes(0, axis)
    return sound.topk(seen, k=k, axis=axis)


@wrong.of("sort", given((1100,)))
def blocks_not_merged(x: Array, axis: int, descending: bool) -> tuple[Array, ...]:
    if x.ndim == 0 or x.shape[axis] <= 1024:
        return sound.sort(x, axis=axis, descending=descending)
    first, rest = (
        sound.sort(p, axis=axis, descending=descending) for p in np.split(x, [1024], axis)
    )
    return np.concatenate([first[0], rest[0]], axis), np.concatenate(
        [first[1], rest[1] + 1024], axis
    )
