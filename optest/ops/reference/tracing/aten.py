"""ATen's ops as formulas. Any other is traced through PyTorch's own decomposition of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import formulas, layers, moves
from optest.ops.reference.tracing.convolution import convolution
from optest.ops.reference.tracing.formulas import ELEMENTWISE, Formula, Indexing, direct, multiply
from optest.ops.reference.tracing.primitives import CUMPROD
from optest.ops.reference.tracing.tape import Tape, kind_of

_AS_IN_NUMPY = {
    **{name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "atan2", "atanh")},
    "abs": "absolute",
    "neg": "negative",
    "mul": "multiply",
    "pow": "power",
    "sgn": "sign",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "bitwise_not": "invert",
    "round": "rint",
    **dict.fromkeys(("__lshift__", "bitwise_left_shift"), "left_shift"),
    **dict.fromkeys(("__rshift__", "bitwise_right_shift"), "right_shift"),
}
_SOFTPLUS_THRESHOLD = 20
"""From here on, softplus and x differ by less than the catalogue's bound allows."""


def _scaled(tape: Tape, x: Any, alpha: float) -> Any:
    return x if alpha == 1 else multiply(tape, x, alpha) if isinstance(x, Value) else x * alpha


def _subtract(tape: Tape, x: Any, y: Any, alpha: float = 1) -> Any:
    return ELEMENTWISE["subtract"](tape, x, _scaled(tape, y, alpha))


def _divide(tape: Tape, x: Any, y: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "trunc" and "float" not in (kind_of(x), kind_of(y)):
        return (x - ELEMENTWISE["fmod"](tape, x, y)) // y
    quotient = tape.call("floor_divide" if rounding_mode == "floor" else "div", x, y)
    return tape.call("trunc", quotient) if rounding_mode == "trunc" else quotient


def _softplus(tape: Tape, x: Value, beta: float = 1, threshold: float = 20) -> Any:
    y = tape.call("softplus", x * beta) / beta
    if threshold >= _SOFTPLUS_THRESHOLD and tape.dtype != "float64":
        return y
    return tape.call("where", ELEMENTWISE["greater"](tape, x * beta, threshold), x, y)


def _elu(tape: Tape, x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    if input_scale != 1:
        raise tape.refuse("elu with an input scale")
    return tape.call("elu", x, alpha=alpha) * scale


def _hardtanh(tape: Tape, x: Value, low: float = -1, high: float = 1) -> Any:
    return tape.call("relu6", x) if (low, high) == (0, 6) else formulas.clip(tape, x, low, high)


def _reduction(name: str) -> Formula:
    def formula(tape: Tape, x: Value, dim: Any = None, keepdim: bool = False) -> Any:
        return formulas.reduce(name, tape, x, None if dim in ([], ()) else dim, keepdim)

    return formula


def _extreme(name: str) -> Formula:
    def formula(tape: Tape, x: Value, dim: int | None = None, keepdim: bool = False) -> Any:
        found = formulas.reduce(name, tape, x, dim, keepdim)
        return (
            found if dim is None else (found, formulas.reduce(f"arg{name}", tape, x, dim, keepdim))
        )

    return formula


def _variance(
    tape: Tape, x: Value, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Any:
    correction = 1 if correction is None else correction
    return formulas.reduce("var", tape, x, dim or None, keepdim, correction=correction)


def _deviation(tape: Tape, *operands: Any, **settings: Any) -> Any:
    return tape.call("sqrt", _variance(tape, *operands, **settings))


def _with_mean(spread: Formula) -> Formula:
    def formula(tape: Tape, x: Value, dim: Any = None, **settings: Any) -> Any:
        mean = formulas.reduce("mean", tape, x, dim or None, settings.get("keepdim", False))
        return spread(tape, x, dim, **settings), mean

    return formula


def _along(name: str) -> Formula:
    def formula(tape: Tape, x: Value, dim: int, _: Any = None) -> Value:
        return moves.reshape(tape.call(name, moves.reshape(x, x.shape or (1,)), axis=dim), x.shape)

    return formula


def _addmm(tape: Tape, bias: Value, a: Value, b: Value, *, beta: Any = 1, alpha: Any = 1) -> Any:
    return formulas.add(tape, (a @ b) * alpha, bias * beta) if beta else (a @ b) * alpha


def _linear(tape: Tape, x: Value, weight: Value, bias: Value | None = None) -> Any:
    if weight.ndim == 2 and (bias is None or bias.shape == weight.shape[:1]):
        return tape.call("linear", x, weight, bias)
    product = x @ moves.permute(weight, range(weight.ndim)[::-1])
    return product if bias is None else product + bias


def _cat(tape: Tape, parts: Sequence[Value], dim: int = 0) -> Value:
    return moves.join([part for part in parts if part.shape != (0,)] or parts, dim)


def _pad(tape: Tape, x: Value, pads: Sequence[int], value: float = 0) -> Value:
    return moves.padded(x, list(zip(pads[::2], pads[1::2], strict=True))[::-1], value)


def _cut_to(x: Value, index: Value, dim: int | None) -> Value:
    """The part of `x` that an index of smaller shape reaches."""
    kept = None if dim is None else dim % x.ndim
    cuts = tuple(slice(None if axis == kept else size) for axis, size in enumerate(index.shape))
    return moves.strided(x, lambda array: array[cuts])


def _scatter(adds: bool, tape: Tape, x: Value, dim: int, index: Value, new: Any) -> Value:
    if _cut_to(x, index, dim) is not x:
        raise tape.refuse("a scatter into part of a tensor")
    new = _cut_to(new, index, None) if isinstance(new, Value) else tape.value(new)
    return formulas.put_along(x, index, new, dim, adds=adds)


def _at(x: Value, dim: int, index: Value) -> Indexing:
    return Indexing(x, [*[None] * (dim % x.ndim), moves.reshape(index, (index.size,))])


def _embedding(tape: Tape, table: Value, index: Value, padding: int = -1, *rest: bool) -> Value:
    if tape.stand_ins and (padding >= 0 or any(rest)):
        raise tape.refuse("an embedding with a gradient of its own")
    return Indexing(table, [index]).read()


def _one_hot(tape: Tape, index: Value, count: int = -1) -> Any:
    if count < 0:
        raise tape.refuse("one_hot without num_classes")
    places = moves.reshape(moves.checked(index, count), (*index.shape, 1))
    return tape.settled(places == tape.value(range(count)), "int64")


def _sort(tape: Tape, x: Value, dim: int = -1, descending: bool = False, stable: Any = None) -> Any:
    return formulas.ranked(tape, x, dim, descending)


def _topk(
    tape: Tape, x: Value, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True
) -> Any:
    if k > x.shape[dim]:
        raise ValueError(f"there are not {k} elements along the axis")
    return tuple(moves.narrow(each, dim, 0, k) for each in formulas.ranked(tape, x, dim, largest))


def _truths(is_all: bool) -> Formula:
    return lambda tape, x, dim=None, keepdim=False: formulas.any_or_all(
        is_all, tape, x, dim, keepdim
    )


WHOLE: dict[str, Formula] = {
    **{name: direct(name) for name in ("matmul", "square", "relu6", "prelu")},
    **{name: _along(name) for name in ("softmax", "log_softmax")},
    **{f"max_pool{rank}d": partial(layers.max_pool, rank) for rank in (1, 2, 3)},
    **{f"avg_pool{rank}d": partial(layers.avg_pool, rank) for rank in (1, 2, 3)},
    "linear": _linear,
    "where": formulas.where,
    "log_sigmoid": direct("logsigmoid"),
    "layer_norm": layers.layer_norm,
    "rms_norm": layers.rms_norm,
    "group_norm": layers.group_norm,
    "batch_norm": layers.batch_norm,
    "instance_norm": layers.instance_norm,
    "cross_entropy_loss": layers.cross_entropy,
    "nll_loss_nd": layers.nll_loss,
    "scaled_dot_product_attention": layers.attention,
    "one_hot": _one_hot,
    "cosine_similarity": layers.cosine_similarity,
}
"""PyTorch would take these apart, and their parts have a worse bound or need the data."""

MOVING: dict[str, Formula] = {
    "clone": lambda tape, x, memory_format=None: x,
    "cat": _cat,
    "flip": lambda tape, x, dims: moves.flip(x, tuple(dims)),
    "constant_pad_nd": _pad,
    "tril": lambda tape, x, diagonal=0: formulas.triangle(tape, x, diagonal, lower=True),
    "triu": lambda tape, x, diagonal=0: formulas.triangle(tape, x, diagonal, lower=False),
    "masked_fill": lambda tape, x, mask, value: formulas.where(tape, mask, value, x),
    "fill": lambda tape, x, value: moves.broadcast(tape.value(value), x.shape),
    "zero": lambda tape, x: moves.filled(x, x.shape, 0),
    "gather": lambda tape, x, dim, index: formulas.take_along(_cut_to(x, index, dim), index, dim),
    "scatter": partial(_scatter, False),
    "scatter_add": partial(_scatter, True),
    "index": lambda tape, x, indices: Indexing(x, indices).read(),
    "index_put": lambda tape, x, at, new, adds=False: Indexing(x, at).written(new, adds=adds),
    "index_select": lambda tape, x, dim, index: _at(x, dim, index).read(),
    "index_copy": lambda tape, x, dim, index, new: _at(x, dim, index).written(new),
    "index_add": lambda tape, x, dim, index, new, alpha=1: _at(x, dim, index).written(
        new * alpha, adds=True
    ),
    "embedding": _embedding,
}
"""Each but `cat` gives the dtype of its first tensor."""

REARRANGING = frozenset(
    {"roll", "repeat", "pixel_shuffle", "pixel_unshuffle", "channel_shuffle"}
    | {f"{kind}_pad{rank}d" for kind in ("reflection", "replication") for rank in (1, 2, 3)}
    | {f"upsample_nearest{rank}d" for rank in (1, 2, 3)}
)
"""Run on the positions of the elements, these show where each goes."""

COMPUTING: dict[str, Formula] = {
    **ELEMENTWISE,
    **{name: ELEMENTWISE[own] for name, own in _AS_IN_NUMPY.items()},
    **{name: direct(name) for name in ("rsqrt", "erf", "sigmoid", "silu", "mish")},
    **{name: direct("matmul") for name in ("mm", "bmm", "mv", "dot", "_int_mm")},
    **{name: _reduction(name) for name in ("sum", "mean", "prod", "logsumexp", "argmax", "argmin")},
    **{f"a{name}": _reduction(name) for name in ("max", "min")},
    **{name: _extreme(name) for name in ("max", "min")},
    **{f"_{name}": _along(name) for name in ("softmax", "log_softmax")},
    **{f"_adaptive_avg_pool{rank}d": layers.adaptive_avg_pool for rank in (2, 3)},
    "add": lambda tape, x, y, alpha=1: formulas.add(tape, x, _scaled(tape, y, alpha)),
    "sub": _subtract,
    "rsub": lambda tape, x, y, alpha=1: _subtract(tape, y, x, alpha),
    "div": _divide,
    "erfc": lambda tape, x: 1 - tape.call("erf", x),
    "relu": lambda tape, x: (
        tape.call("relu", x) if kind_of(x) == "float" else formulas.clip(tape, x, 0)
    ),
    "hardswish": direct("hswish"),
    "hardsigmoid": direct("hsigmoid"),
    "gelu": lambda tape, x, approximate="none": tape.call("gelu", x, approximate=approximate),
    "leaky_relu": lambda tape, x, slope=0.01: tape.call("leaky_relu", x, alpha=slope),
    "elu": _elu,
    "softplus": _softplus,
    "hardtanh": _hardtanh,
    "clamp": formulas.clip,
    "clamp_min": formulas.clip,
    "clamp_max": lambda tape, x, high: formulas.clip(tape, x, None, high),
    "var": _variance,
    "std": _deviation,
    "var_mean": _with_mean(_variance),
    "std_mean": _with_mean(_deviation),
    "linalg_vector_norm": lambda tape, x, order=2, dim=None, keepdim=False: formulas.norm(
        tape, x, order, dim or None, keepdim
    ),
    "any": _truths(False),
    "all": _truths(True),
    "cumsum": _along("cumsum"),
    "cumprod": lambda tape, x, dim: tape.one(CUMPROD, x, axis=dim),
    "addmm": _addmm,
    "baddbmm": _addmm,
    "convolution": convolution,
    "mse_loss": lambda tape, x, target, reduction=1: tape.call(
        "mse_loss", x, moves.broadcast(target, x.shape), reduction=layers.REDUCTIONS[reduction]
    ),
    "xlogy": lambda tape, x, y: tape.call("where", tape.value(x) == 0, 0, x * tape.call("log", y)),
    "sort": _sort,
    "topk": _topk,
}
COUNTING = frozenset({"sum", "prod", "cumsum", "cumprod", "argmax", "argmin", "one_hot"})
"""Their integers are int64, whatever they are given. So are the indices that some ops add."""
