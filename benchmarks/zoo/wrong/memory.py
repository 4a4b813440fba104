"""Outputs left or added to, accesses outside a buffer, and inputs changed."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.zoo.exhibits import F16, Fault, Function, given, working
from benchmarks.zoo.parts import INF, SOUND, sound, with_output, written
from optest.data.dtypes import Array

wrong = Fault("memory")


def added_to(y: Array) -> Array:
    out = np.empty(y.shape, y.dtype)
    out += y
    return out


def times_beta_0(y: Array) -> Array:
    """A GEMM that reads C although beta is 0."""
    return y + 0 * np.empty(y.shape, y.dtype)


def whole_vectors(width: int, past: int = 0) -> Function:
    def change(y: Array) -> Array:
        out = written(y, True)
        if y.size > past:
            as_strided(out, (y.size + -y.size % width,), (y.itemsize,))[y.size :] = 0
        return out

    return change


def zeros_left(y: Array) -> Array:
    return written(y, y != 0)


def with_next(x: Array) -> Array:
    """The elements of a dense array, and the one after them."""
    return as_strided(x, (x.size + 1,), (x.itemsize,))


def in_place(op: str, which: int, scratch: Function, past: int = 0) -> Function:
    def kernel(*inputs: Array, **attrs: Any) -> Any:
        result = SOUND[op](*(working(x).copy() for x in inputs), **attrs)
        if (x := inputs[which]).size > past and x.flags.writeable:
            x[...] = scratch(x)
        return result

    return kernel


wrong("matmul", "added_to", with_output("matmul", added_to), given((2, 3), (3, 2)))
wrong(
    "linear",
    "reads_output_times_0",
    with_output("linear", times_beta_0),
    given((2, 3), (2, 3), (2,)),
)
wrong("sum", "added_to", with_output("sum", added_to), given([1, 2], dtype="int32"))
wrong(
    "prelu_grad", "dw_added_to", with_output("prelu_grad", added_to, 1), given((2, 3), (2, 3), (3,))
)
wrong(
    "rms_norm_grad",
    "dweight_added_to",
    with_output("rms_norm_grad", added_to, 1),
    given((2, 3), (3,), (2, 3)),
)
wrong("relu_grad", "zeros_left", with_output("relu_grad", zeros_left), given([-1.0], [1.0]))
wrong("tril", "zeros_left", with_output("tril", zeros_left), given((3, 3)))
wrong("greater", "false_left", with_output("greater", zeros_left), given([0.0], [1.0]))
wrong("argmax", "index_0_left", with_output("argmax", zeros_left), given([2.0, 1]))
wrong(
    "conv2d_grad",
    "unvisited_dx_left",
    with_output("conv2d_grad", zeros_left),
    given((1, 1, 4, 4), (1, 1, 1, 1), (1, 1, 2, 2), stride=2),
)
wrong(
    "cross_entropy",
    "ignored_rows_left",
    with_output("cross_entropy", zeros_left),
    given((2, 3), [1, -100], reduction="none"),
)
wrong("square", "stores_whole_vectors", with_output("square", whole_vectors(4)), given((5,)))
wrong(
    "add",
    "stores_whole_blocks_past_1024",
    with_output("add", whole_vectors(256, 1024)),
    given((1025,), (1025,)),
)
wrong("softmax", "stores_whole_vectors", with_output("softmax", whole_vectors(8)), given((5,)))
wrong(
    "quantize",
    "stores_whole_words",
    with_output("quantize", whole_vectors(4)),
    given((5,), scale=0.1),
)
wrong(
    "max",
    "reads_one_more",
    lambda x, axis, keepdims: np.maximum(
        sound.max(x, axis=axis, keepdims=keepdims),
        with_next(x)[-1] if axis is None and x.flags.c_contiguous else -INF,
    ),
    given([-1.0, -2]),
)
wrong(
    "sum",
    "reads_whole_vector_times_0",
    lambda x, **a: (
        sound.sum(x, **a) + (with_next(x)[-1] * 0 if x.size % 4 and x.flags.c_contiguous else 0)
    ),
    given((5,)),
)
wrong(
    "softmax", "shifts_input", in_place("softmax", 0, lambda x: x - x.max()), given((5,)), raw=True
)
wrong(
    "silu_grad",
    "dy_as_scratch",
    in_place("silu_grad", 1, lambda x: x / 2),
    given((5,), (5,), dtype=F16),
    raw=True,
)
wrong("topk", "sorts_long_input", in_place("topk", 0, np.sort, 1024), given((1030,), k=2), raw=True)
wrong(
    "cross_entropy",
    "ignored_targets_zeroed",
    in_place("cross_entropy", 1, lambda t: np.maximum(t, 0)),
    given((2, 3), [1, -100]),
    raw=True,
)
