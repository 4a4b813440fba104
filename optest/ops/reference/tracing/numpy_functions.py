"""NumPy's functions as formulas. Each has its namesake's parameters, after the tape."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import formulas, moves
from optest.ops.reference.tracing.formulas import ELEMENTWISE, Formula, Indexing, direct
from optest.ops.reference.tracing.primitives import CUMPROD
from optest.ops.reference.tracing.tape import Tape

UFUNCS: dict[str, Formula] = {
    **ELEMENTWISE,
    "fabs": direct("abs"),
    "matmul": direct("matmul"),
    "clip": formulas.clip,
    "erf": direct("erf"),
    "expit": direct("sigmoid"),
}
"""The last two are SciPy's."""
VIEWING = frozenset(
    {"reshape", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "broadcast_to"}
    | {"ravel", "flip", "split", "array_split", "diagonal", "sliding_window_view"}
    | {"atleast_1d", "atleast_2d", "matrix_transpose", "permute_dims"}
)
REARRANGING = frozenset({"roll", "tile", "repeat"})
"""Run on the positions of the elements, these show where each goes."""
COUNTING = frozenset({"sum", "prod", "cumsum", "cumprod", "argmax", "argmin", "argsort"})
"""Their integers are int64, whatever they are given."""
METHODS = frozenset(
    {"sum", "mean", "prod", "max", "min", "argmax", "argmin", "var", "std", "any", "all"}
    | {"cumsum", "cumprod", "clip", "round", "dot", "take", "repeat", "argsort", "diagonal"}
)


def is_unfilled_pad(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    mode = args[2] if len(args) > 2 else kwargs.get("mode")
    return name == "pad" and mode in ("edge", "wrap", "reflect", "symmetric") and len(kwargs) < 2


def _reduction(name: str) -> Formula:
    return lambda tape, x, axis=None, *, keepdims=False: formulas.reduce(
        name, tape, x, axis, keepdims
    )


def _extreme(name: str) -> Formula:
    def formula(tape: Tape, x: Value, axis: Any = None, *, initial: Any = None, **own: Any) -> Any:
        found = _reduction(name)(tape, x, axis, **own)
        return found if initial is None else tape.call(f"{name}imum", found, initial)

    return formula


def _variance(
    tape: Tape, x: Value, axis: Any = None, *, ddof: int = 0, keepdims: bool = False
) -> Any:
    return formulas.reduce("var", tape, x, axis, keepdims, correction=ddof)


def _norm(tape: Tape, x: Value, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and not (isinstance(axis, int) or x.ndim == 1):
        raise tape.refuse("the norm of a matrix")
    return formulas.norm(tape, x, 2 if ord in (None, "fro") else ord, axis, keepdims)


def _along(formula: Formula, usual: int | None) -> Formula:
    """With no axis, NumPy works on the flattened array."""

    def along(tape: Tape, x: Value, axis: int | None = usual) -> Any:
        return (
            formula(tape, moves.reshape(x, (x.size,)), 0)
            if axis is None
            else formula(tape, x, axis)
        )

    return along


def _sorting(part: int) -> Formula:
    ranked = _along(lambda tape, x, axis: formulas.ranked(tape, x, axis, False)[part], -1)
    return lambda tape, x, axis=-1, kind=None, stable=None: ranked(tape, x, axis)


def _stack(tape: Tape, parts: Sequence[Any], axis: int = 0) -> Value:
    grown = (moves.strided(tape.value(x), lambda a: np.expand_dims(a, axis)) for x in parts)
    return moves.join(list(grown), axis)


def _pad(
    tape: Tape, x: Value, pad_width: Any, mode: str = "constant", constant_values: Any = 0
) -> Value:
    if mode != "constant" or np.ndim(constant_values):
        raise tape.refuse(f"numpy.pad with mode {mode}")
    return moves.padded(x, np.broadcast_to(pad_width, (x.ndim, 2)).tolist(), constant_values)


def _take(tape: Tape, x: Value, indices: Any, axis: int | None = None) -> Value:
    x, axis = (moves.reshape(x, (x.size,)), 0) if axis is None else (x, axis % x.ndim)
    return Indexing(x, [*[None] * axis, tape.value(indices)]).read()


def _dot(tape: Tape, a: Value, b: Value) -> Any:
    if b.ndim > 2:
        raise tape.refuse("numpy.dot with more than two axes")
    return a @ b if a.ndim and b.ndim else a * b


def _round(tape: Tape, x: Value, decimals: int = 0) -> Any:
    return ELEMENTWISE["rint"](tape, x * 10**decimals) / 10**decimals


def _einsum(tape: Tape, equation: str, *operands: Value, optimize: Any = False) -> Value:
    return formulas.einsum(tape, equation, *operands)


def _truths(is_all: bool) -> Formula:
    return lambda tape, x, axis=None, *, keepdims=False: formulas.any_or_all(
        is_all, tape, x, axis, keepdims
    )


FUNCTIONS: dict[str, Formula] = {
    **{name: _reduction(name) for name in ("sum", "mean", "prod", "argmax", "argmin")},
    **{prefix + name: _extreme(name) for name in ("max", "min") for prefix in ("", "a")},
    **dict.fromkeys(("round", "around"), _round),
    "var": _variance,
    "std": lambda tape, *operands, **own: tape.call("sqrt", _variance(tape, *operands, **own)),
    "norm": _norm,
    "any": _truths(False),
    "all": _truths(True),
    "cumsum": _along(lambda tape, x, axis: tape.call("cumsum", x, axis=axis), None),
    "cumprod": _along(lambda tape, x, axis: tape.one(CUMPROD, x, axis=axis), None),
    "sort": _sorting(0),
    "argsort": _sorting(1),
    "where": formulas.where,
    "clip": lambda tape, x, a_min=None, a_max=None: formulas.clip(tape, x, a_min, a_max),
    "concatenate": lambda tape, parts, axis=0: moves.join(list(map(tape.value, parts)), axis),
    "stack": _stack,
    "pad": _pad,
    "tril": lambda tape, x, k=0: formulas.triangle(tape, x, k, lower=True),
    "triu": lambda tape, x, k=0: formulas.triangle(tape, x, k, lower=False),
    "take": _take,
    "take_along_axis": lambda tape, x, indices, axis=-1: formulas.take_along(x, indices, axis),
    "dot": _dot,
    "outer": lambda tape, a, b: moves.reshape(a, (a.size, 1)) * moves.reshape(b, (b.size,)),
    "einsum": _einsum,
}
