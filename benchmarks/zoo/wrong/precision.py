"""A narrow accumulator or intermediate, or truncation where rounding is due."""

import math
from functools import partial
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, Function, given
from benchmarks.zoo.parts import (
    along_axis,
    attention_with,
    bfloat16,
    gelu_tanh,
    in_blocks,
    layer_norm_grad_with,
    layer_norm_with,
    only_when,
    per_channel,
    product_by_tiles,
    reduction,
    rms_norm_with,
    running,
    scattered,
    softmax_with,
    sound,
    summed_to,
    through,
    total,
    two_pass,
    with_inputs,
    with_output,
)
from optest.data.dtypes import Array

wrong = Fault("precision")

half_sum = partial(running, accumulator=np.float16)
brain_sum = partial(running, accumulator=bfloat16)
single = partial(through, dtype=np.float32)
halved = partial(through, dtype=np.float16)
ONES = np.ones(3000)


def chopped(x: Array, bits: int = 16) -> Array:
    """Float32 with its low bits cleared."""
    cut = (np.asarray(x, np.float32).view(np.uint32) >> np.uint32(bits) << np.uint32(bits)).view(
        np.float32
    )
    return np.where(np.isnan(x), x, cut)


def in_double(op: str) -> Function:
    return with_inputs(op, lambda x: x.astype(np.float64) if x.dtype.kind == "i" else x)


def partial_sums_in(dtype: Any) -> Function:
    """Blocks of 256 are summed in float32, then added atomically in the output's type."""
    return lambda x: running(total(in_blocks(x, 256))[..., 0], dtype)


wrong("sum", "half_accumulator", reduction(half_sum), given(ONES, dtype=F16))
wrong(
    "sum",
    "partial_sums_in_bfloat16",
    reduction(partial_sums_in(bfloat16)),
    given([256.0] * 256 + [1.0] * 2560, dtype=BF16),
)
wrong("sum", "float32_accumulator", reduction(lambda x: single(total(x))), given((9,), dtype=F64))
wrong("sum", "int64_through_double", in_double("sum"), given([2**60, 1], dtype="int64"))
wrong(
    "mean",
    "bfloat16_accumulator",
    reduction(lambda x: brain_sum(x) / x.shape[1]),
    given(ONES, dtype=BF16),
)
wrong(
    "mean",
    "float32_reciprocal",
    reduction(lambda x: total(x) * (np.float32(1) / np.float32(x.shape[1]))),
    given((7,), dtype=F64),
)
wrong(
    "cumsum",
    "half_accumulator",
    along_axis(lambda x: x.astype(np.float16).cumsum(-1)),
    given(ONES, dtype=F16),
)
wrong(
    "l2_norm",
    "bfloat16_accumulator",
    reduction(lambda x: np.sqrt(brain_sum(x * x))),
    given(ONES, dtype=BF16),
)
wrong(
    "prod",
    "half_accumulator",
    reduction(
        lambda x: np.multiply.accumulate(
            np.hstack([np.ones((len(x), 1)), x]).astype(np.float16), 1
        )[:, -1]
    ),
    given([1.001] * 600, dtype=F16),
)
wrong("max", "int32_through_float", with_inputs("max", single), given([2**24 + 1], dtype="int32"))
wrong(
    "argmax", "compares_in_float32", with_inputs("argmax", single), given([1, 1 + 1e-12], dtype=F64)
)
wrong(
    "argmax",
    "index_in_float16",
    with_output("argmax", halved),
    given(np.arange(2052) == 2051, dtype=F16),
)
wrong("softmax", "half_accumulator", softmax_with(add=half_sum), given(ONES, dtype=F16))
wrong(
    "softmax", "float32_exp", softmax_with(exp=lambda x: single(np.exp(x))), given((9,), dtype=F64)
)
wrong(
    "layer_norm",
    "bfloat16_accumulator",
    layer_norm_with(lambda x: two_pass(x, lambda t: brain_sum(t) / t.shape[-1])),
    given((1, 3000), (3000,), (3000,), dtype=BF16),
)
wrong(
    "layer_norm",
    "float32_eps",
    lambda x, weight, bias, eps: sound.layer_norm(x, weight, bias, eps=float(np.float32(eps))),
    given([[1e-3, -1e-3]], [1.0, 1], [0.0, 0], dtype=F64),
)
wrong(
    "rms_norm",
    "partial_sums_in_bfloat16",
    rms_norm_with(lambda x: partial_sums_in(bfloat16)(x * x) / x.shape[-1]),
    given([[16.0] * 256 + [1.0] * 7936], (8192,), dtype=BF16),
)
wrong(
    "layer_norm_grad",
    "half_atomics",
    layer_norm_grad_with(add=half_sum),
    given((3000, 2), (2,), np.ones((3000, 2)), dtype=F16),
)
wrong(
    "matmul",
    "half_accumulator_by_tile",
    partial(product_by_tiles, depth=32, keep=halved),
    given([[64.0] * 32 + [1 / 32] * 640], np.ones((672, 1)), dtype=F16),
)
wrong(
    "matmul",
    "undeclared_tf32",
    with_inputs("matmul", partial(chopped, bits=13)),
    given((4, 8), (8, 4)),
)
wrong(
    "matmul",
    "tf32_past_64",
    only_when(
        "matmul", lambda a, b: min(a.shape[-2:] + b.shape[-2:]) >= 64, with_inputs("matmul", halved)
    ),
    given((64, 64), (64, 64)),
)
wrong(
    "matmul",
    "int32_through_float",
    with_inputs("matmul", lambda x: x.astype(np.float32)),
    given([[4097]], [[4097]], dtype="int32"),
)
wrong(
    "linear",
    "split_depth_in_bfloat16",
    lambda x, weight, bias: (
        product_by_tiles(x, weight.T, 256, partial(through, dtype=bfloat16)) + bias
    ),
    given([[256.0] * 256 + [1.0] * 2560], np.ones((1, 2816)), [0.0], dtype=BF16),
)
wrong(
    "conv2d",
    "undeclared_tf32",
    with_inputs("conv2d", partial(chopped, bits=13)),
    given((1, 2, 4, 4), (2, 2, 3, 3)),
)
wrong(
    "attention",
    "float32_scale",
    attention_with(scores=lambda q, k, scale: q @ k.swapaxes(-1, -2) * np.float32(scale)),
    given(*[(1, 1, 4, 8)] * 3, dtype=F64),
)
wrong(
    "add_grad",
    "half_atomics",
    lambda x, y, dout: (summed_to(dout, x, half_sum), summed_to(dout, y, half_sum)),
    given(ONES, [1.0], ONES, dtype=F16),
)
wrong(
    "prelu_grad",
    "half_atomics",
    lambda dy, x, w: (
        sound.prelu_grad(dy, x, w)[0],
        summed_to(
            np.where(x >= 0, 0, dy * x),
            per_channel(w, x) if w.size > 1 else w.reshape(()),
            half_sum,
        ).reshape(w.shape),
    ),
    given([ONES], [-ONES], [1.0], dtype=F16),
)
wrong(
    "mse_loss",
    "half_accumulator",
    only_when(
        "mse_loss",
        lambda x, target: x.size,
        lambda x, target, reduction: (
            (x - target) ** 2
            if reduction == "none"
            else half_sum((x - target).ravel() ** 2 / (x.size if reduction == "mean" else 1))[0]
        ),
    ),
    given(ONES, ONES * 0, reduction="sum", dtype=F16),
)
wrong("add", "bfloat16_truncated", with_output("add", chopped), given([1.0], [0.007], dtype=BF16))
wrong("gelu", "bfloat16_truncated", with_output("gelu", chopped), given((64,), dtype=BF16))
wrong(
    "cast",
    "bfloat16_truncated",
    lambda x, to: sound.cast(chopped(x) if to == BF16 else x, to=to),
    given([1.007], to=BF16),
)
wrong(
    "cast",
    "rounds_to_int",
    lambda x, to: sound.cast(np.rint(x) if "int" in to else x, to=to),
    given([1.7], to="int32"),
)
wrong(
    "cast",
    "int64_through_double",
    lambda x, to: sound.cast(through(x, np.float64) if "int" in to else x, to=to),
    given([2**60 + 1], to="int32", dtype="int64"),
)
wrong(
    "cast",
    "half_subnormals_flushed",
    lambda x, to: sound.cast(np.where(abs(x) < 2.0**-14, 0, x) if to == F16 else x, to=to),
    given([1e-5], to=F16),
)
wrong(
    "quantize",
    "truncates",
    lambda x, scale, zero_point, to: sound.quantize(
        np.trunc(x / scale) if "int" in to else x / scale, scale=1.0, zero_point=zero_point, to=to
    ),
    given([1.7], scale=1),
)
wrong(
    "exp",
    "float32_inside",
    with_output("exp", lambda y: np.where((y > 1e-30) & (y < 1e30), single(y), y)),
    given([1.0], dtype=F64),
)
wrong(
    "gelu",
    "float32_constant",
    lambda x, approximate: (
        x * (1 + sound.erf(x * np.float32(0.5**0.5))) / 2 if approximate == "none" else gelu_tanh(x)
    ),
    given([1.0], dtype=F64),
)
wrong(
    "leaky_relu",
    "float32_alpha",
    lambda x, alpha: sound.leaky_relu(x, alpha=float(np.float32(alpha))),
    given([-1.0], dtype=F64),
)
wrong(
    "sin",
    "float32_reduction",
    lambda x: np.sin(np.where(abs(x) > 100, np.fmod(x, 2 * math.pi), x)),
    given([10000.0]),
)
wrong(
    "rsqrt",
    "estimate_not_refined",
    with_output("rsqrt", partial(chopped, bits=9)),
    given([3.0, 3.1, 3.3]),
)
wrong(
    "round",
    "floor_of_plus_half",
    lambda x: np.where(abs(x % 1) == 0.5, np.rint(x), np.floor(x + 0.5)),
    given([0.49999997]),
)
wrong(
    "floor_divide",
    "quotient_rounded_first",
    lambda x, y: np.where(np.isfinite(x / y * y), np.floor(through(x / y, bfloat16)), x // y),
    given([560.0], [3.0], dtype=BF16),
)
wrong(
    "floor_divide",
    "int64_through_double",
    in_double("floor_divide"),
    given([2**60 + 1], [1], dtype="int64"),
)
wrong(
    "remainder",
    "by_quotient",
    lambda x, y: np.where(np.isfinite(x / y * y), x - np.floor(x / y) * y, x % y),
    given([1e9], [7.0]),
)
wrong(
    "pow",
    "int64_through_double",
    lambda x, y: np.where(y < 0, sound.pow(x, y), through(sound.pow(x, y), np.float64)),
    given([3], [39], dtype="int64"),
)
wrong(
    "equal", "int64_through_double", in_double("equal"), given([2**60], [2**60 + 1], dtype="int64")
)
wrong(
    "clip",
    "int64_through_double",
    with_output("clip", partial(through, dtype=np.float64)),
    given([2**60 + 1], min=0, dtype="int64"),
)
wrong(
    "sort",
    "keys_in_float32",
    lambda x, **a: (np.take_along_axis(x, i := sound.sort(single(x), **a)[1], a["axis"]), i),
    given([1 + 1e-12, 1], dtype=F64),
)
wrong(
    "dropout_grad",
    "half_scale",
    lambda dy, mask, p: np.where(mask, dy * halved(np.float32(1) / np.float32(1 - p)), 0),
    given((9,), [True] * 9, p=0.1),
)


@wrong.of("scatter_add", given([0.0], [0] * 3000, ONES, dtype=F16))
def half_atomics(x: Array, index: Array, src: Array, axis: int) -> Array:
    y = x.astype(np.float16)
    np.add.at(y, scattered(index, axis), src[tuple(map(slice, index.shape))].astype(np.float16))
    return y
