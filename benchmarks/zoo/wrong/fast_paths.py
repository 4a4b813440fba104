"""Paths that a dtype, a shape or an attr selects, and that go wrong only there."""

import math
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, Function, given
from benchmarks.zoo.parts import SOUND, flat_index, with_output, written
from optest.data.dtypes import Array

wrong = Fault("tail and tile")


def last_lost(y: Array) -> Array:
    return written(y, flat_index(y) < y.size - 1)


def path(
    op: str, label: str, taken: Function, *inputs: Any, which: int = 0, **settings: Any
) -> None:
    """`taken(*inputs, **attrs)` selects a path that leaves the last element of an output."""

    def kernel(*arrays: Array, **attrs: Any) -> Any:
        chosen = with_output(op, last_lost, which) if taken(*arrays, **attrs) else SOUND[op]
        return chosen(*arrays, **attrs)

    wrong(op, f"path_for_{label}", kernel, given(*inputs, **settings))


def wide(limit: int, multiple: int = 1) -> Function:
    return lambda x, *_, **__: x.ndim > 0 and x.shape[-1] >= limit and x.shape[-1] % multiple == 0


def many_rows(limit: int) -> Function:
    return lambda x, *_, **__: math.prod(x.shape[:-1]) > limit


def along_columns(x: Array, *_: Array, axis: Any, **__: Any) -> bool:
    return x.ndim == 3 and axis in (1, -2)


def five_axes(x: Array, *_: Array, **__: Any) -> bool:
    return x.ndim >= 5


ROW = (1, 2048)
path("elu", "one_element", lambda x, alpha: x.size == 1, (1,), dtype=BF16)
path("silu", "five_axes", five_axes, (1, 2, 1, 2, 2))
path("cos", "long_float64", wide(8192), (8200,), dtype=F64)
path(
    "gelu",
    "long_tanh_form",
    lambda x, approximate: approximate == "tanh" and x.size > 4096,
    (4100,),
    approximate="tanh",
    dtype=F16,
)
path("swiglu", "whole_vectors", wide(1024, 8), ROW, ROW, dtype=BF16)
path("mul", "a_scalar", lambda x, y: y.size == 1 < x.size, (5,), (), dtype=BF16)
path(
    "add",
    "a_bias_row",
    lambda x, y: x.ndim == 2 and y.shape == x.shape[1:] and y.size % 4 == 0,
    (2, 8),
    (8,),
    dtype=F16,
)
path("sub", "long_integers", lambda x, y: x.size > 4096, [3] * 4100, [1] * 4100, dtype="int32")
path("sum", "a_middle_axis", along_columns, (2, 3, 4), axis=1, dtype=F16)
path("max", "many_rows", many_rows(256), (300, 2), axis=1, dtype=F16)
path("mean", "five_axes", five_axes, (1, 2, 1, 2, 2), axis=-1)
path("argmax", "long_integers", wide(2048), np.arange(2100), dtype="int32")
path("cumsum", "a_middle_axis", along_columns, (2, 3, 4), axis=1, dtype=BF16)
path("softmax", "many_rows", many_rows(128), (130, 2), dtype=F16)
path("softmax", "rows_of_1024", lambda x, axis: x.shape[-1:] == (1024,), (1, 1024), dtype=F16)
path("softmax", "a_vocabulary", wide(32000), (1, 32000), dtype=BF16)
path("log_softmax", "a_middle_axis", along_columns, (2, 3, 4), axis=1, dtype=F16)
path("layer_norm", "rows_of_8192", wide(8192, 8), (1, 8192), (8192,), (8192,), dtype=F16)
path("layer_norm", "many_rows", many_rows(1024), (1030, 2), (2,), (2,), dtype=BF16)
path(
    "rms_norm", "one_row", lambda x, weight, eps: x.size == weight.size > 1, (1, 8), (8,), dtype=F16
)
path("rms_norm_grad", "whole_vectors", wide(2048, 8), ROW, (2048,), ROW, which=1, dtype=BF16)
path(
    "group_norm",
    "one_channel_groups",
    lambda x, *_, groups, eps: groups == x.shape[1] > 1,
    (1, 2, 4),
    (2,),
    (2,),
    groups=2,
    dtype=F16,
)
path(
    "matmul",
    "whole_tiles_of_128",
    lambda a, b: (
        a.ndim == b.ndim == 2 and a.size > 0 and not any(n % 128 for n in a.shape + b.shape)
    ),
    (128, 128),
    (128, 128),
    dtype=F16,
)
path(
    "linear",
    "whole_tiles_of_16",
    lambda x, weight, bias: (
        x.ndim == 2 and x.size > 0 and not any(n % 16 for n in x.shape + weight.shape)
    ),
    (16, 16),
    (16, 16),
    (16,),
    dtype=BF16,
)
path(
    "conv2d",
    "1x1_filters",
    lambda x, weight, **_: weight.shape[2:] == (1, 1),
    (1, 2, 3, 3),
    (2, 2, 1, 1),
    dtype=F16,
)
path(
    "conv2d",
    "depthwise",
    lambda x, weight, groups, **_: groups == x.shape[1] > 1,
    (1, 2, 4, 4),
    (2, 1, 3, 3),
    groups=2,
    dtype=BF16,
)
path(
    "attention",
    "width_128",
    lambda q, k, v, **_: q.shape[-1] == 128,
    *[(1, 1, 2, 128)] * 3,
    dtype=BF16,
)
path(
    "attention", "width_64", lambda q, k, v, **_: q.shape[-1] == 64, *[(1, 1, 2, 64)] * 3, dtype=F16
)
path(
    "avg_pool2d",
    "a_whole_image",
    lambda x, kernel, **_: tuple(np.broadcast_to(kernel, 2)) == x.shape[-2:],
    (1, 2, 3, 3),
    kernel=3,
    dtype=F16,
)
path(
    "rope",
    "interleaved_width_128",
    lambda x, cos, sin, interleaved: interleaved and x.shape[-1] == 128,
    (1, 1, 2, 128),
    (2, 64),
    (2, 64),
    interleaved=True,
    dtype=BF16,
)
path("transpose", "five_axes", five_axes, (1, 2, 1, 2, 2), axes=(4, 3, 2, 1, 0))
path("topk", "large_k", lambda x, k, axis: k > 128, (200,), k=130, dtype=F16)
path("cross_entropy", "a_vocabulary", wide(32000), (1, 32000), [3], dtype=BF16)
path("dequantize", "long_bytes", lambda x, **_: x.size > 4096, [3] * 4100, scale=0.5, dtype="uint8")
