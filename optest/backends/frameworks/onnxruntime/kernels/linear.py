"""Products, recurrent cells and attention."""

from typing import Any

import numpy as np

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Function, Kernels
from optest.backends.frameworks.onnxruntime.graph import Value


def _matmul(a: Value, b: Value, to: str | None = None) -> Any:
    if to and (to != "int32" or a.dtype not in ("int8", "uint8")):
        raise Skip("ONNX widens only a product of 8-bit integers, to int32")
    return a.into("MatMulInteger" if to else "MatMul", b)


def _linear(x: Value, weight: Value, bias: Value | None) -> Any:
    product = x.into("MatMul", weight.into("Transpose"))
    return product if bias is None else bias.into("Add", product)


def _gemm(a: Value, b: Value, c: Value | None, trans_a: bool, trans_b: bool, **scales: Any) -> Any:
    return a.into("Gemm", b, *filter(None, [c]), transA=trans_a, transB=trans_b, **scales)


def _einsum(*operands: Any, equation: str) -> Any:
    first, *others = given = [each for each in operands if each is not None]
    terms = zip(equation.partition("->")[0].split(","), given, strict=True)
    if len({len(each.shape) - len(term) for term, each in terms if "..." in term}) > 1:
        raise Skip("in ONNX, every ellipsis stands for the same number of axes")
    if "..." in equation and "->" in equation and "..." not in equation.partition("->")[2]:
        raise Skip("ONNX's Einsum does not sum over an ellipsis")
    return first.into("Einsum", *others, equation=equation)


def _cell(op: str, gates: tuple[int, ...], **attrs: Any) -> Function:
    """A sequence of one step. `gates` lists PyTorch's gates in ONNX's order."""

    def kernel(x: Value, *others: Any) -> Any:
        if x.dtype == "float64":
            raise Skip(f"onnxruntime's {op} does not take float64")
        *states, weight_ih, weight_hh, bias_ih, bias_hh = others
        node, hidden, front = x.graph.node, states[0].shape[1], x.constant([0], "int64")
        rows = x.constant(
            np.add.outer(np.array(gates) * hidden, np.arange(hidden)).ravel(), "int64"
        )
        ordered = [each.into("Gather", rows) for each in (weight_ih, weight_hh, bias_ih, bias_hh)]
        given = (x, *ordered[:2], node("Concat", *ordered[2:], axis=0), *states)
        lifted = [node("Unsqueeze", each, front) for each in given]
        settings = {"hidden_size": hidden, "outputs": 1 + len(states), **attrs}
        _, *last = node(op, *lifted[:4], "", *lifted[4:], **settings)
        return [node("Squeeze", each, front) for each in last]

    return kernel


def _attention(
    q: Value, k: Value, v: Value, causal: bool, mask: Value | None = None, **attrs: Any
) -> Any:
    masks = []
    if mask is not None:  # ONNX Runtime broadcasts it over the batch and the heads only
        masks = [mask.into("Expand", q.constant([*q.shape[:3], k.shape[2]], "int64"))]
    return q.into("Attention", k, v, *masks, is_causal=causal, **attrs)


def _rope(
    x: Value, cos: Value, sin: Value, interleaved: bool, positions: Value | None = None
) -> Any:
    rows = positions.shape if positions else cos.shape[:-1]
    if len(x.shape) != 4 or len(cos.shape) != 2 or cos.shape != sin.shape or rows != x.shape[2:3]:
        raise Skip("ONNX's RotaryEmbedding takes a 4-d x, and an angle for each position and pair")
    places = np.tile(np.arange(x.shape[2]), (x.shape[0], 1))
    ids = x.constant(places, "int64")
    ids = positions.into("Expand", x.constant(places.shape, "int64")) if positions else ids
    width = 2 * cos.shape[1] * (2 * cos.shape[1] < x.shape[3])
    return x.into(
        "RotaryEmbedding", cos, sin, ids, interleaved=interleaved, rotary_embedding_dim=width
    )


KERNELS: Kernels = {
    "matmul": _matmul,
    "linear": Composed(_linear),
    "gemm": _gemm,
    "einsum": _einsum,
    "lstm_cell": _cell("LSTM", (0, 3, 1, 2)),
    "gru_cell": _cell("GRU", (1, 0, 2), linear_before_reset=1),
    "attention": _attention,
    "rope": _rope,
}
TAKES = {
    "attention": ("mask", "softcap"),
    "rope": ("positions", "partial_rotation"),
    "matmul": ("to",),
    "linear": ("no_bias",),
    "gemm": ("no_c",),
    "einsum": ("no_b", "more_inputs"),
}
