"""The wrong axis, or a broadcast misread."""

from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import F16, Fault, Function, given
from benchmarks.zoo.parts import (
    SOUND,
    attention_with,
    flat_index,
    only_when,
    sound,
    summed_to,
    total,
    with_attrs,
    with_inputs,
)
from optest.data.dtypes import Array

wrong = Fault("axis and broadcast")


def tiled(op: str) -> Function:
    """`y[i % y.size]`, which is right only where y's axes are the last ones."""

    def kernel(x: Array, y: Array) -> Array:
        shape = np.broadcast_shapes(x.shape, y.shape)
        return SOUND[op](x, np.resize(y, shape))

    return kernel


def first_only(x: Array) -> Array:
    """The first entry of a batch, for all of it."""
    return np.broadcast_to(x[:1], x.shape)


def first_of_pair(op: str, attr: str) -> Function:
    """Uses a window attr's height for its width too, within the right output shape."""

    def kernel(*inputs: Array, **attrs: Any) -> Array:
        y = SOUND[op](*inputs, **attrs)
        height, width = np.broadcast_to(attrs[attr], 2).tolist()
        if height >= width:
            return y
        return SOUND[op](*inputs, **attrs | {attr: (height, height)})[..., : y.shape[-1]]

    return kernel


wrong("add", "y_tiled", tiled("add"), given((3, 3), (3, 1)))
wrong("greater", "y_tiled", tiled("greater"), given([[1, 2], [1, 2]], [[0], [5]], dtype="int32"))
wrong(
    "sub",
    "scalar_moved_right",
    lambda x, y: y - x if x.ndim == 0 < y.ndim else x - y,
    given((), (3,)),
)
wrong(
    "div",
    "smaller_moved_right",
    lambda x, y: y / x if x.size < y.size else x / y,
    given((3,), (2, 3), dtype=F16),
)
wrong(
    "mul",
    "equal_sizes_taken_flat",
    lambda x, y: (
        np.resize(x.ravel() * y.ravel(), np.broadcast_shapes(x.shape, y.shape))
        if x.size == y.size
        else x * y
    ),
    given((3, 1), (1, 3)),
)
wrong(
    "maximum",
    "four_axes_at_most",
    lambda x, y: np.maximum(x, first_only(y) if y.ndim > 4 else y),
    given((2, 1, 2, 1, 2), (2, 2, 1, 2, 2)),
)
wrong(
    "where",
    "cond_tiled",
    lambda cond, x, y: np.where(
        np.resize(cond, np.broadcast_shapes(cond.shape, x.shape, y.shape)), x, y
    ),
    given([[True], [False]], (2, 2), (2, 2)),
)
wrong(
    "prelu",
    "channel_last_if_it_fits",
    only_when(
        "prelu",
        lambda x, w: x.ndim > 2 and x.shape[-1] == w.size,
        lambda x, w: np.where(x >= 0, x, x * w),
    ),
    given((2, 3, 3), (3,)),
)
wrong(
    "prelu_grad",
    "dw_of_first_sample",
    lambda dy, x, w: (
        sound.prelu_grad(dy, x, w)[0],
        sound.prelu_grad(*((dy[:1], x[:1]) if x.ndim > 1 else (dy, x)), w)[1],
    ),
    given((4, 3, 5), (4, 3, 5), (3,)),
)
wrong(
    "add_grad",
    "mean_for_sum",
    lambda x, y, dout: (
        summed_to(dout, x),
        summed_to(dout, y, lambda g: total(g) / max(g.shape[1], 1)),
    ),
    given((2, 3), (3,), (2, 3)),
)
wrong(
    "mul_grad",
    "dx_not_summed",
    lambda x, y, dout: (summed_to(dout * y, x, lambda g: total(g[:, :1])), summed_to(dout * x, y)),
    given((3,), (2, 3), (2, 3)),
)
wrong(
    "minimum_grad",
    "scalar_not_summed",
    lambda x, y, dout: sound.minimum_grad(
        x, y, np.where(flat_index(dout) == 0, dout, 0) if y.ndim == 0 else dout
    ),
    given((9,), (), (9,)),
)
wrong("softmax", "always_last_axis", with_attrs("softmax", axis=-1), given((3, 3), axis=0))
wrong(
    "log_softmax",
    "inner_axes_merged",
    lambda x, axis: (
        sound.log_softmax(x.reshape(*x.shape[:axis], -1), axis=-1).reshape(x.shape)
        if x.size > 1
        else sound.log_softmax(x, axis=axis)
    ),
    given((2, 3, 4), axis=1),
)
wrong(
    "softmax_grad",
    "always_last_axis",
    with_attrs("softmax_grad", axis=-1),
    given((3, 3), (3, 3), axis=0, dtype=F16),
)
wrong(
    "cumsum",
    "negative_axis_is_last",
    lambda x, axis: sound.cumsum(x, axis=max(axis, -1)),
    given((3, 3), axis=-2),
)
wrong(
    "max",
    "keepdims_ignored",
    with_attrs("max", keepdims=False),
    given((3, 4), axis=1, keepdims=True),
)
wrong(
    "batch_norm",
    "mean_of_first_channel",
    with_inputs("batch_norm", first_only, 3),
    given((2, 2, 3), (2,), (2,), (2,), [1.0, 2]),
)
wrong(
    "group_norm",
    "weight_by_group",
    lambda x, weight, bias, groups, eps: sound.group_norm(
        x, np.repeat(weight[:groups], len(weight) // groups), bias, groups=groups, eps=eps
    ),
    given((2, 4, 3), (4,), (4,), groups=2),
)
wrong(
    "matmul",
    "b_of_first_batch",
    with_inputs("matmul", lambda b: first_only(b) if b.ndim > 3 else b, 1),
    given((2, 2, 3, 4), (2, 2, 4, 3)),
)
wrong(
    "linear",
    "square_weight_not_transposed",
    with_inputs("linear", lambda w: w.T if w.shape[0] == w.shape[1] else w, 1),
    given((2, 4), (4, 4), (4,)),
)
wrong(
    "attention",
    "shared_heads_tiled",
    attention_with(share=lambda x, times: np.tile(x, (1, times, 1, 1))),
    given((1, 4, 3, 8), (1, 2, 3, 8), (1, 2, 3, 8), dtype=F16),
)
wrong(
    "conv2d",
    "stride_of_height",
    first_of_pair("conv2d", "stride"),
    given((1, 1, 7, 7), (1, 1, 3, 3), stride=(1, 2)),
)
wrong(
    "conv2d",
    "dilation_of_height",
    first_of_pair("conv2d", "dilation"),
    given((1, 1, 7, 7), (1, 1, 3, 3), dilation=(1, 2)),
)
wrong(
    "avg_pool2d",
    "stride_of_height",
    first_of_pair("avg_pool2d", "stride"),
    given((1, 1, 7, 7), kernel=2, stride=(1, 2)),
)
wrong(
    "transpose",
    "inverse_permutation",
    lambda x, axes: x.transpose(np.argsort([a % x.ndim for a in axes]).tolist()).reshape(
        [x.shape[a] for a in axes]
    ),
    given((3, 3, 3), axes=(1, 2, 0)),
)
wrong(
    "concat",
    "always_flat",
    lambda x, y, axis: np.append(x, y).reshape(sound.concat(x, y, axis=axis).shape),
    given((2, 3), (2, 3), axis=1),
)
wrong(
    "tril",
    "first_matrix_only",
    lambda x, k: np.where(flat_index(x) < x.shape[-1] * x.shape[-2], sound.tril(x, k=k), x),
    given((2, 3, 3)),
)
wrong(
    "pad",
    "ends_swapped",
    lambda x, pads, value: sound.pad(
        x, pads=tuple(pads[i ^ 1] for i in range(len(pads))), value=value
    ),
    given((2, 3), pads=(1, 2)),
)


@wrong.of("sum", given((2, 3, 4), axis=(0, 2)))
def axes_taken_as_adjacent(x: Array, axis: Any, keepdims: bool) -> Array:
    y = sound.sum(x, axis=axis, keepdims=keepdims)
    if (
        isinstance(axis, tuple)
        and x.size
        and np.diff(sorted(a % x.ndim for a in axis)).max(initial=1) > 1
    ):
        return total(x.reshape(y.size, -1)).reshape(y.shape)
    return y
