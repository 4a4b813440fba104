"""What NumPy and PyTorch both offer, in terms of the catalogue and the primitives."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES
from optest.ops.core.geometry import broadcast_shape, normalise_axes
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import moves
from optest.ops.reference.tracing.primitives import (
    BITWISE,
    BRANCH,
    CLASSIFY,
    COMPARE,
    NUMBER,
    RANKS,
    SHIFTED,
)
from optest.ops.reference.tracing.tape import Tape, kind_of
from optest.ops.reference.tracing.whole_numbers import ROUNDINGS

Formula = Callable[..., Any]
"""Takes the tape, and then values and numbers."""
_POWERS = {2: "square", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


def direct(name: str) -> Formula:
    return lambda tape, *operands: tape.call(name, *operands)


def is_number(operand: Any, number: float) -> bool:
    return not isinstance(operand, Value) and operand == number


def add(tape: Tape, x: Any, y: Any) -> Any:
    """A kernel may start a product's accumulator at the bias, so the two are one step."""
    for product, bias in ((x, y), (y, x)):
        if isinstance(product, Value) and is_number(bias, 0) and kind_of(product) != "bool":
            return product
        maker = tape.makers.get(product.tensor.key) if isinstance(product, Value) else None
        if maker and maker.op == "matmul" and isinstance(bias, Value):
            a, b = (Value(tape, tensor) for tensor in maker.inputs.values())
            if b.ndim == 2 and bias.shape == b.shape[1:] and kind_of(bias) == kind_of(product):
                return tape.call("linear", a, moves.permute(b, (1, 0)), bias)
        if maker and maker.op in ROUNDINGS and getattr(bias, "shape", None) != product.shape:
            shifted = tape.one(SHIFTED, Value(tape, maker.inputs["x"]), bias)
            return tape.call("add", tape.call(maker.op, shifted), bias)
    return tape.call("add", x, y)


def multiply(tape: Tape, x: Any, y: Any) -> Any:
    for one, other in ((x, y), (y, x)):
        if isinstance(one, Value) and is_number(other, 1) and kind_of(one) == "float":
            return one
    return tape.call("square", x) if x is y else tape.call("mul", x, y)


def power(tape: Tape, x: Any, y: Any) -> Any:
    if isinstance(y, Value) or not isinstance(x, Value):
        return tape.call("pow", x, y)
    if y in (1, 3):
        return x if y == 1 else tape.call("square", x) * x
    return tape.call(_POWERS[y], x) if y in _POWERS else tape.call("pow", x, y)


def compare(function: str) -> Formula:
    def formula(tape: Tape, x: Any, y: Any) -> Value:
        is_kink = tape.stand_ins and function not in ("equal", "not_equal")
        return tape.one(BRANCH if is_kink else COMPARE, x, y, function=function)

    return formula


def truth(tape: Tape, x: Any) -> Value:
    return tape.settled(tape.value(x), "bool")


def logical_not(tape: Tape, x: Any) -> Value:
    return tape.one(COMPARE, truth(tape, x), False, function="equal")


def _logical(function: str) -> Formula:
    return lambda tape, x, y: tape.one(BITWISE, truth(tape, x), truth(tape, y), function=function)


def _bitwise(function: str) -> Formula:
    return lambda tape, x, y: tape.one(BITWISE, x, y, function=function)


def _classify(function: str) -> Formula:
    return lambda tape, x: tape.one(CLASSIFY, x, function=function)


def _rounding(name: str) -> Formula:
    return lambda tape, x: tape.call(name, x) if kind_of(x) == "float" else x


def where(tape: Tape, condition: Any, x: Any, y: Any) -> Any:
    return tape.call("where", truth(tape, condition), x, y)


def clip(tape: Tape, x: Any, low: Any = None, high: Any = None) -> Any:
    limits = [each for each in (low, high) if each is not None]
    if kind_of(x) == "float" and not (tape.stand_ins or any(isinstance(n, Value) for n in limits)):
        return tape.call("clip", x, min=low, max=high)
    for name, limit in (("maximum", low), ("minimum", high)):
        x = x if limit is None else tape.call(name, x, _threshold(tape, x, limit))
    return x


def _threshold(tape: Tape, x: Any, limit: Any) -> Any:
    """In a gradient it is in doubt, so that each clamp may take either slope at a tie."""
    is_kink = tape.stand_ins and kind_of(x) == "float" and not isinstance(limit, Value)
    if not (is_kink and 0 < abs(limit) < math.inf):
        return limit
    off = abs(limit) * DTYPES[tape.dtype].working.unit_roundoff
    return tape.apply(NUMBER, {}, {"value": limit, "off": off}, dtype=tape.dtype)[0]


def _fmod(tape: Tape, x: Any, y: Any) -> Any:
    sizes = (tape.call("abs", tape.value(each)) for each in (x, y))
    return tape.call("remainder", *sizes) * tape.call("sign", tape.value(x))


ELEMENTWISE: dict[str, Formula] = {
    **{
        name: direct(name)
        for name in (
            *("sign", "square", "reciprocal", "sqrt", "exp", "expm1", "log", "log1p", "log2"),
            *("sin", "cos", "tan", "sinh", "cosh", "tanh", "maximum", "minimum", "logaddexp"),
            *("floor_divide", "remainder"),
        )
    },
    **{f"arc{name}": direct(f"a{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc")},
    **{
        name: compare(name)
        for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
    },
    **{f"logical_{name}": _logical(f"logical_{name}") for name in ("and", "or", "xor")},
    **{f"bitwise_{name}": _bitwise(f"bitwise_{name}") for name in ("and", "or", "xor")},
    **{name: _bitwise(name) for name in ("left_shift", "right_shift")},
    **{name: _classify(name) for name in ("isnan", "isinf", "isfinite", "signbit")},
    "absolute": direct("abs"),
    "negative": direct("neg"),
    "positive": lambda tape, x: x,
    "rint": _rounding("round"),
    "add": add,
    "subtract": lambda tape, x, y: x if is_number(y, 0) else tape.call("sub", x, y),
    "multiply": multiply,
    "divide": direct("div"),
    "power": power,
    "fmod": _fmod,
    "logical_not": logical_not,
    "invert": lambda tape, x: logical_not(tape, x) if kind_of(x) == "bool" else -1 - x,
    "exp2": lambda tape, x: tape.call("pow", 2.0, x),
    "log10": lambda tape, x: tape.call("log", x) * (1 / math.log(10)),
    "arctanh": lambda tape, x: 0.5 * (tape.call("log1p", x) - tape.call("log1p", -x)),
    "hypot": lambda tape, x, y: tape.call("sqrt", tape.value(x) ** 2 + tape.value(y) ** 2),
}
"""By NumPy's names."""


def reduce(name: str, tape: Tape, x: Value, axis: Any, keepdims: bool, **attrs: Any) -> Any:
    """`axis` is None for all, or one, or several."""
    axis = tuple(axis) if isinstance(axis, list | tuple) else axis
    return tape.call(name, x, axis=axis if x.ndim else None, keepdims=bool(keepdims), **attrs)


def count_over(x: Value, axis: Any) -> int:
    axis = tuple(axis) if isinstance(axis, list) else axis
    return math.prod(x.shape[each] for each in normalise_axes(axis, x.shape))


def any_or_all(is_all: bool, tape: Tape, x: Value, axis: Any, keepdims: bool) -> Value:
    count = reduce("sum", tape, logical_not(tape, x) if is_all else truth(tape, x), axis, keepdims)
    return tape.one(COMPARE, count, 0, function="equal" if is_all else "not_equal")


def norm(tape: Tape, x: Value, order: float, axis: Any, keepdims: bool) -> Any:
    over = partial(reduce, tape=tape, axis=axis, keepdims=keepdims)
    if order == 2:
        return over("l2_norm", x=x)
    sizes = tape.call("abs", x)
    if math.isinf(order):
        return over("max" if order > 0 else "min", x=sizes)
    if order == 0:
        return over("sum", x=truth(tape, x))
    return power(tape, over("sum", x=power(tape, sizes, order)), 1 / order)


def triangle(tape: Tape, x: Value, diagonal: int, *, lower: bool) -> Any:
    below = np.tri(x.shape[-2], x.shape[-1], diagonal if lower else diagonal - 1, dtype=bool)
    return tape.call("where", tape.array(below == lower), x, False)


def along_last(x: Value, axis: int) -> Value:
    return moves.move_axes(x, [axis], x.ndim - 1)


def take_along(x: Value, index: Value, axis: int) -> Value:
    places = moves.checked(along_last(index, axis), x.shape[axis])
    taken = moves.take(along_last(x, axis), places, x.ndim - 1)
    return moves.move_axes(taken, [-1], axis % x.ndim)


def put_along(x: Value, index: Value, new: Value, axis: int, *, adds: bool) -> Value:
    places = moves.checked(along_last(index, axis), x.shape[axis])
    new = along_last(
        moves.broadcast(new, broadcast_shape({"a": index.shape, "b": new.shape})), axis
    )
    changed = moves.put(along_last(x, axis), places, new, x.ndim - 1, adds=adds)
    return moves.move_axes(changed, [-1], axis % x.ndim)


def ranked(tape: Tape, x: Value, axis: int, descending: bool) -> tuple[Value, Value]:
    """Sorted values stay close where their order is in doubt, which taken ones would not."""
    places = tape.one(RANKS, x, axis=axis, descending=descending)
    if tape.stand_ins:
        return take_along(x, places, axis), places
    return tape.call("sort", x, axis=axis, descending=descending)[0], places


class Indexing:
    """By an array for some axes, and None for the others, as both libraries do it."""

    def __init__(self, x: Value, indices: Sequence[Value | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        self.axes, self.rank = list(given), x.ndim
        self.lead = self.axes[0] if self.axes[-1] - self.axes[0] < len(given) else 0
        self.trail = x.ndim - self.lead - len(given)
        self.x = moves.move_axes(x, self.axes, self.lead)
        flat: Any = 0
        for axis, index in given.items():
            flat = flat * x.shape[axis] + moves.checked(index, x.shape[axis])
        self.flat = moves.reshape(flat, (*[1] * self.lead, *flat.shape))

    def read(self) -> Value:
        return moves.take(self.x, self.flat, self.lead, self.trail)

    def written(self, new: Value, *, adds: bool = False) -> Value:
        changed = moves.put(self.x, self.flat, new, self.lead, self.trail, adds=adds)
        others = [axis for axis in range(self.rank) if axis not in self.axes]
        order = [*others[: self.lead], *self.axes, *others[self.lead :]]
        return moves.permute(changed, np.argsort(order).tolist())


def einsum(tape: Tape, equation: str, *operands: Value) -> Value:
    """Pair by pair, each as a product of batches of matrices."""
    left, arrow, wanted = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    spare = [chr(0x100 + n) for n in range(max(each.ndim for each in operands))]
    counts = [x.ndim - len(term) + 3 for term, x in zip(terms, operands, strict=True)]
    most = max((n for n, term in zip(counts, terms, strict=True) if "..." in term), default=0)
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in set(left) if c.isalpha() and left.count(c) == 1))
    wanted = wanted.replace("...", "".join(spare[:most]))
    terms = [
        t.replace("...", "".join(spare[most - n : most]))
        for t, n in zip(terms, counts, strict=True)
    ]
    if any(len(set(term)) != x.ndim for term, x in zip(terms, operands, strict=True)):
        raise tape.refuse("einsum with a repeated index")
    x, names = operands[0], terms[0]
    for number, (y, others) in enumerate(zip(operands[1:], terms[1:], strict=True), 2):
        x, names = _contracted(tape, x, names, y, others, wanted + "".join(terms[number:]))
    x, names = _summed(tape, x, names, wanted)
    return moves.permute(x, [names.index(name) for name in wanted])


def _summed(tape: Tape, x: Value, names: str, needed: str) -> tuple[Value, str]:
    if axes := tuple(axis for axis, name in enumerate(names) if name not in needed):
        x = tape.call("sum", x, axis=axes)
    return x, "".join(name for name in names if name in needed)


def _contracted(
    tape: Tape, a: Value, first: str, b: Value, second: str, needed: str
) -> tuple[Value, str]:
    (a, first), (b, second) = (
        _summed(tape, a, first, second + needed),
        _summed(tape, b, second, first + needed),
    )
    batch, depth = ([n for n in first if n in second and (n in needed) == k] for k in (True, False))
    rows, columns = [n for n in first if n not in second], [n for n in second if n not in first]

    def matrices(x: Value, names: str, down: list[str], across: list[str]) -> Value:
        sizes = dict(zip(names, x.shape, strict=True))
        x = moves.permute(x, [names.index(name) for name in (*batch, *down, *across)])
        sides = (math.prod(sizes[name] for name in side) for side in (down, across))
        return moves.reshape(x, (*x.shape[: len(batch)], *sides))

    left, right = matrices(a, first, rows, depth), matrices(b, second, depth, columns)
    product = left @ right if depth else left * right
    sizes = [*(a.shape[first.index(n)] for n in rows), *(b.shape[second.index(n)] for n in columns)]
    return moves.reshape(product, (*product.shape[:-2], *sizes)), "".join(batch + rows + columns)
