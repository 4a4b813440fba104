"""Each ATen op as the catalogue's op that a kernel for it would be tested against.

Tracing's formulas serve for the rest. They take many ops apart, for the sake of a bound or a
gradient, which a recorded case must not.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import aten, layers, moves
from optest.ops.reference.tracing.formulas import Formula, direct
from optest.ops.reference.tracing.tape import Tape, kind_of
from optest.tools.record import layer_formulas

_SELU = (1.6732632423543772, 1.0507009873554805)
"""ATen runs it as an elu with this alpha and scale."""
_SAME_NAME = (
    *("asinh", "acosh", "atanh", "exp2", "log10", "erfc", "erfinv", "lgamma", "digamma", "isnan"),
    *("isinf", "hypot", "copysign", "xlogy", "fmod", "lerp", "masked_select", "nonzero"),
    *(f"{kind}_{how}" for kind in ("logical", "bitwise") for how in ("and", "or", "xor", "not")),
)
_RENAMED = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "gt": "greater",
    "le": "less_equal",
    "ge": "greater_equal",
    "_int_mm": "int_matmul",
    **dict.fromkeys(("bitwise_left_shift", "__lshift__", "__ilshift__"), "left_shift"),
    **dict.fromkeys(("bitwise_right_shift", "__rshift__", "__irshift__"), "right_shift"),
}


def _with_attrs(op: str, *attrs: str, **fixed: Any) -> Formula:
    """For a call of one tensor and then these attrs, of which the last may be left out."""

    def formula(tape: Tape, x: Value, *given: Any) -> Any:
        return tape.call(op, x, **fixed | dict(zip(attrs[: len(given)], given, strict=True)))

    return formula


def _reducing(op: str) -> Formula:
    def formula(tape: Tape, x: Value, dim: Any = None, keepdim: bool = False, **attrs: Any) -> Any:
        attrs = {name: value for name, value in attrs.items() if value is not None}
        return tape.call(op, x, axis=None if dim == [] else dim, keepdims=keepdim, **attrs)

    return formula


def _arithmetic(op: str, tape: Tape, x: Any, y: Any, alpha: float = 1) -> Any:
    """Tracing drops a sum with 0 and a product with 1, but a kernel runs for them."""
    if alpha != 1:
        raise tape.refuse("a scaled term")
    return aten.COMPUTING[op](tape, x, y) if kind_of(x) == "bool" else tape.call(op, x, y)


def _norm(tape: Tape, x: Value, order: float = 2, *rest: Any) -> Any:
    if order == 2:
        return _reducing("l2_norm")(tape, x, *rest)
    return _reducing("p_norm")(tape, x, *rest, p=order)


def _median(tape: Tape, x: Value, dim: int | None = None, keepdim: bool = False) -> Any:
    x = moves.reshape(x, (x.size,)) if dim is None else x
    return tape.call("median", x, axis=dim or 0, keepdims=keepdim)


def _elu(tape: Tape, x: Value, *given: float) -> Any:
    if len(given) == 2 and all(map(partial(math.isclose, rel_tol=1e-6), given, _SELU)):
        return tape.call("selu", x)
    return aten.COMPUTING["elu"](tape, x, *given)


def _hardtanh(tape: Tape, x: Value, low: float = -1, high: float = 1) -> Any:
    if (low, high) == (0, 6):
        return tape.call("relu6", x)
    return tape.call("hardtanh", x, min_val=low, max_val=high)


def _index(tape: Tape, x: Value, indices: Sequence[Value | None]) -> Any:
    ((axis, index),) = ((n, each) for n, each in enumerate(indices) if each is not None)
    if kind_of(index) != "bool":
        return tape.call("take", x, index, axis=axis)
    if index.shape != x.shape:
        raise tape.refuse("a mask of some axes")
    return tape.call("masked_select", x, index)


def _index_put(
    tape: Tape, x: Value, indices: Sequence[Value | None], values: Value, adds: bool = False
) -> Any:
    if any(each is None or kind_of(each) == "bool" for each in indices):
        raise tape.refuse("a slice or a mask among the indices")
    return tape.call("index_put", x, values, *indices, accumulate=adds)


def _scatter(op: str, tape: Tape, x: Value, dim: int, index: Value, src: Any) -> Any:
    src = src if isinstance(src, Value) else moves.filled(x, index.shape, src)
    return tape.call(op, x, index, src, axis=dim)


def _searchsorted(
    tape: Tape, x: Value, values: Any, *, right: bool = False, side: str = "", out_int32: Any = None
) -> Any:
    return tape.call("searchsorted", x, values, right=right or side == "right")


def _topk(tape: Tape, x: Value, k: int, dim: int = -1, largest: bool = True, _: Any = None) -> Any:
    if not largest:
        raise tape.refuse("the smallest k")
    return tape.call("topk", x, k=k, axis=dim)


def _bincount(tape: Tape, x: Value, weights: Value | None = None, length: int = 0) -> Any:
    """Without `minlength`, only the data say how many bins there are."""
    if not length:
        raise tape.refuse("bincount without minlength")
    if weights is None:
        return tape.call("bincount", x, length=length)
    return tape.call("segment_sum", weights, x, num_segments=length)


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _scaled_matmul(
    tape: Tape,
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    bias: Value | None = None,
    result_scale: Value | None = None,
    to: Any = None,
    is_fast: bool = False,
) -> Any:
    if result_scale is not None:
        raise tape.refuse("a scale of the result")
    to = _dtype_name(to or a.tensor.dtype)
    return tape.call("scaled_matmul", a, b, a_scale, b_scale, bias, to=to)


def _fake_quantize(tape: Tape, x: Value, scale: Any, zero: Any, axis: Any, *limits: int) -> Any:
    low, high = limits
    return tape.call("fake_quantize", x, scale, zero, axis=axis, quant_min=low, quant_max=high)


_MOVING: dict[str, Formula] = {
    "cat": lambda tape, parts, dim=0: tape.call("concat", *parts, axis=dim),
    "stack": lambda tape, parts, dim=0: tape.call("stack", *parts, axis=dim),
    "constant_pad_nd": _with_attrs("pad", "pads", "value"),
    **{
        f"{kind}_pad{rank}d": _with_attrs("pad", "pads", mode=mode)
        for kind, mode in (("reflection", "reflect"), ("replication", "edge"))
        for rank in (1, 2, 3)
    },
    **{name: _with_attrs(name, "k") for name in ("tril", "triu")},
    "flip": _with_attrs("flip", "axis"),
    "roll": lambda tape, x, shifts, dims=(): tape.call("roll", x, shift=shifts, axis=dims or None),
    "repeat": _with_attrs("tile", "reps"),
    "pixel_shuffle": _with_attrs("pixel_shuffle", "factor"),
    "pixel_unshuffle": _with_attrs("space_to_depth", "block", mode="CRD"),
    "masked_fill": lambda tape, x, mask, value: (
        tape.call("where", mask, value, x)
        if isinstance(value, Value)
        else tape.call("masked_fill", x, mask, value=value)
    ),
    "embedding": lambda tape, table, index, padding=-1, *rest: tape.call(
        "embedding", index, table, padding_idx=None if padding < 0 else padding
    ),
    "index": _index,
    "index_select": lambda tape, x, dim, index: tape.call("take", x, index, axis=dim),
    "index_put": _index_put,
    "gather": lambda tape, x, dim, index, sparse_grad=False: tape.call(
        "gather", x, index, axis=dim
    ),
    **{name: partial(_scatter, name) for name in ("scatter", "scatter_add")},
    "topk": _topk,
    "sort": lambda tape, x, dim=-1, descending=False, stable=None: tape.call(
        "sort", x, axis=dim, descending=descending
    ),
    "_unique2": lambda tape, x, *wanted: tape.call("unique", x),
    "searchsorted": _searchsorted,
    "bucketize": lambda tape, values, x, **settings: _searchsorted(tape, x, values, **settings),
    "_to_copy": lambda tape, x, dtype, **_: tape.call("cast", x, to=_dtype_name(dtype)),
}

FORMULAS: dict[str, Formula] = {
    **aten.WHOLE,
    **aten.COMPUTING,
    **_MOVING,
    **layer_formulas.FORMULAS,
    **{name: direct(name) for name in _SAME_NAME},
    **{name: direct(op) for name, op in _RENAMED.items()},
    **{name: partial(_arithmetic, name) for name in ("add", "sub", "mul")},
    "pow": lambda tape, x, y: x**y,  # which makes a square of a power of 2
    "nan_to_num": _with_attrs("nan_to_num", "nan", "posinf", "neginf"),
    "logit": _with_attrs("logit", "eps"),
    "elu": _elu,
    "celu": _with_attrs("celu", "alpha"),
    "hardtanh": _hardtanh,
    "softshrink": _with_attrs("softshrink", "lambd"),
    "threshold": _with_attrs("threshold", "threshold", "value"),
    "glu": _with_attrs("glu", "axis"),
    "log_sigmoid_forward": direct("logsigmoid"),
    "_prelu_kernel": lambda tape, x, w: tape.call("prelu", x, moves.reshape(w, (w.size,))),
    "_safe_softmax": aten.WHOLE["softmax"],
    **{name: _reducing(name) for name in ("all", "any", "std", "count_nonzero")},
    **dict.fromkeys(("linalg_vector_norm", "norm"), _norm),
    **{name: _with_attrs(name, "axis") for name in ("cumprod", "cummax", "logcumsumexp")},
    "median": _median,
    "bincount": _bincount,
    "mse_loss": lambda tape, x, target, how=1: tape.call(
        "mse_loss", x, target, reduction=layers.REDUCTIONS[how]
    ),
    "native_dropout": lambda tape, x, p, _: tape.call("dropout", x, p=p, seed=1),
    "multinomial": _with_attrs("multinomial", "num_samples", "replacement", seed=1),
    "_scaled_mm": _scaled_matmul,
    "_grouped_mm": direct("grouped_matmul"),
    "fake_quantize_per_channel_affine_cachemask": _fake_quantize,
    "fake_quantize_per_tensor_affine_cachemask": lambda tape, x, scale, zero, *limits: (
        _fake_quantize(tape, x, scale, zero, None, *limits)
    ),
}
