"""Matrix products and their gradients."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, find_dtype
from optest.data.threads import in_order
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear.sums import BIAS, are_moderate, factor, with_bias
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr, or_null
from optest.ops.core.bounds import Precision, Terms, sum_to
from optest.ops.core.flops import products
from optest.ops.core.geometry import Geometry, Shapes, Split, align, broadcast_shape, unlike
from optest.ops.core.glue import GLUE
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import NUMBERS, DomainError, Growth, Input, Op, Output, gradient_of
from optest.ops.core.templates import LENGTH, Template, templates

EDGE_SIZES = (
    *((1, 1, 1), (3, 5, 7), (16, 16, 16), (33, 17, 65), (1, 300, 37), (37, 300, 1)),
    *((130, 33, 67), (5, 4099, 6), (4, 0, 4), (0, 3, 5), (3, 5, 0)),
)
"""Rows, depth and columns."""
_LARGE_PRODUCT = 1 << 30
"""Multiplications."""
_BAND_ROWS = 256
_LARGE_FACTOR = 1 << 21
"""Elements. No block holds all of such a matrix."""
_SKETCHED_DEPTH, _SKETCHED_SHARE = 64, 16


def is_large(factor: Shape) -> bool:
    """Then a product is cut along its columns too."""
    return math.prod(factor) > _LARGE_FACTOR


def columns_for(first: Shape) -> int:
    return unlike(min(first[-2] if len(first) > 1 else 1, 256) + 2, first)


class MatrixProduct(Geometry):
    """`a @ b`, with broadcasting batches. A vector is one row of `a`, or one column of `b`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"b": (*main[:-2], main[-1], columns_for(main))} if main else {}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        a, b = shapes["a"], shapes["b"]
        if not a or not b:
            raise ValueError("a and b need at least one axis each")
        if a[-1] != b[-2:][0]:
            raise ValueError(
                f"a {list(a)} has {a[-1]} columns, but b {list(b)} has {b[-2:][0]} rows"
            )
        batch = broadcast_shape({"the batch of a": a[:-2], "the batch of b": b[:-2]})
        return (batch + a[-2:-1] + b[-2:][1:],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        a, b = shapes["a"], shapes["b"]
        if len(a) < 2 or len(b) < 2:
            out = self.infer(shapes, attrs)[0]
            along = align(out, out)
            of_b = (*along[:-1], None, *along[-1:]) if len(b) > 1 else (None,)
            return Split(out, {"a": (*along, None)[-len(a) :], "b": of_b}, (along,))
        if is_large(b[-2:]):
            whole = self.infer(shapes, attrs)[0]
            of_b = (*align(b[:-2], whole[:-2]), None, len(whole) - 1)
            crossed = {"a": (*align(a[:-1], whole[:-1]), None), "b": of_b}
            return Split(whole, crossed, (tuple(range(len(whole))),), is_crossed=True)
        domain = self.infer(shapes, attrs)[0][:-1]
        maps = {"a": (*align(a[:-1], domain), None), "b": (*align(b[:-2], domain[:-1]), None, None)}
        return Split(domain, maps, ((*align(domain, domain), None),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        pairs: list[tuple[Shape, Shape]] = [((m, k), (k, n)) for m, k, n in EDGE_SIZES]
        pairs += [((3, 5, 9), (3, 9, 7)), ((3, 5, 9), (9, 7)), ((5, 9), (3, 9, 7))]
        pairs += [((2, 1, 5, 9), (3, 9, 4)), ((9,), (9, 4)), ((5, 9), (9,)), ((33,), (33,))]
        return [{"a": a, "b": b} for a, b in pairs]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates(
            *("a=M,K b=K,N", "a=B,M,K b=B,K,N", "a=B,M,K b=K,N", "a=M,K b=B,K,N"),
            *("a=B,1,M,K b=G,K,N", "a=G,M,K b=B,G,K,N", "a=K b=K,N", "a=M,K b=K", "a=K b=K"),
            M=LENGTH,
        )


class _OneGradient(MatrixProduct):
    """Of one factor. No axis that it is summed over is cut."""

    def __init__(self, factor: str) -> None:
        self.factor = factor

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (shapes[self.factor],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        if len(shapes["a"]) < 2 or len(shapes["b"]) < 2:
            return None
        own = shapes[self.factor]
        first, second = len(own) - 2, len(own) - 1
        rows, depth, columns = (
            (first, second, None) if self.factor == "a" else (None, first, second)
        )
        matrices = {"a": (rows, depth), "b": (depth, columns), "dout": (rows, columns)}
        maps = {name: (*align(shapes[name][:-2], own[:-2]), *matrices[name]) for name in shapes}
        return Split(own, maps, (maps[self.factor],), is_crossed=True)


class Affine(Geometry):
    """`x` is (..., features), `weight` is (outputs, features) and `bias` is (outputs)."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        known = given.get("weight") or given.get("bias")
        outputs = known[0] if known else columns_for(main)
        return {"weight": (outputs, *main[-1:]), "bias": (outputs,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, weight, bias = shapes["x"], shapes["weight"], shapes.get("bias", shapes["weight"][:1])
        if not x:
            raise ValueError("x needs at least one axis")
        if weight[1:] != x[-1:]:
            raise ValueError(f"weight must be [outputs, {x[-1]}], but is {list(weight)}")
        if bias != weight[:1]:
            raise ValueError(f"bias must be [{weight[0]}], but is {list(bias)}")
        return (x[:-1] + bias,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        domain = shapes["x"][:-1]
        along = (*align(domain, domain), None)
        if is_large(weight := shapes["weight"]):
            maps = {"x": along, "weight": (len(domain), None), "bias": (len(domain),)}
            y = (*along[:-1], len(domain))
            return Split((*domain, weight[0]), maps, (y,), is_crossed=True)
        return Split(domain, {"x": along, "weight": (None, None), "bias": (None,)}, (along,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*({"x": (m, k), "weight": (n, k)} for m, k, n in EDGE_SIZES), (9,), (2, 3, 5, 11)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("x=M,K weight=N,K", "x=B,M,K weight=N,K", "x=K weight=N,K", M=LENGTH)


def matrix_factor(depth: rows.Axes, *, first: bool) -> Recipes:
    """With zeros that meet an infinity, whose NaN is lost by a kernel that skips them."""
    patterns = [rows.spike(-1, 0)] if first else [lambda block: block.at(-1, -np.inf), rows.plain]
    by_zero = rows.by_row([*patterns, rows.plain], depth)
    return {**factor(depth, first=first), "nonfinite_by_zero": by_zero}


def matrix_product(a: Array, b: Array) -> Array:
    """`a @ b`. A large one goes in bands of rows, for optest's threads: BLAS is given none."""
    if a.ndim < 2 or b.ndim < 2 or a.size * b.shape[-1] < _LARGE_PRODUCT:
        return np.asarray(a @ b)

    def band(start: int) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(a[..., start : start + _BAND_ROWS, :] @ b)

    return np.concatenate(list(in_order(band, range(0, a.shape[-2], _BAND_ROWS))), axis=-2)


def check_widening(factor: Array, to: str | None) -> None:
    if to and DTYPES[to].is_float != (factor.dtype.kind == "f"):
        kind = "an integer" if DTYPES[to].is_float else "a float"
        raise DomainError(f"to is {to}, but must be {kind} dtype, as that of the factors is")


def _matmul(a: Array, b: Array, to: str | None = None) -> Array:
    check_widening(a, to)
    return matrix_product(a, b)


def _understated_product(a: Array, b: Array) -> Array:
    """Of float32 factors with no sign."""
    return np.multiply(matrix_product(a, b), 0.99, dtype=np.float64)


def matmul_error(precision: Precision, out: Array, a: Array, b: Array, **_: Any) -> Terms:
    by_lines = b.ndim > 1 and a.shape[:-1] == out.shape[:-1]
    depth, product = a.shape[-1], matrix_product
    if precision.sketch and b.ndim > 1 and DTYPES[out.dtype.name].is_float:
        # Some of the terms are less than all. Where factors are cut, the errors need them all.
        if not (precision.operand or precision.short_accumulator):
            some = slice(max(_SKETCHED_DEPTH, depth // _SKETCHED_SHARE))
            a, b = a[..., some], b[..., some, :]
        if are_moderate(a, b):
            a, b, product = a.astype(np.float32), b.astype(np.float32), _understated_product
    return precision.contraction(product, a, b, out, depth, by_lines=by_lines)


@dataclass(frozen=True)
class _Pullback:
    """The bilinear map from dout and one factor to the other factor's gradient."""

    per_matrix: Callable[[Array, Array], Array]
    as_matrices: Shape
    shape: Shape

    def __call__(self, dout: Array, other: Array) -> Array:
        return self.summed(self.per_matrix(dout, other))

    def summed(self, parts: Array) -> Array:
        return sum_to(parts, self.as_matrices).reshape(self.shape)

    def is_shared(self, other: Array) -> bool:
        """Whether one matrix of this factor meets several of the other."""
        batch = np.broadcast_shapes(self.shape[:-2], other.shape[:-2])
        return math.prod(batch) > math.prod(self.shape[:-2])


def _pullbacks(a: Array, b: Array) -> dict[str, _Pullback]:
    left = a.shape if a.ndim > 1 else (1, *a.shape)
    right = b.shape if b.ndim > 1 else (*b.shape, 1)
    full = (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1])
    return {
        "a": _Pullback(
            lambda dout, b: matrix_product(dout.reshape(full), b.reshape(right).mT), left, a.shape
        ),
        "b": _Pullback(
            lambda dout, a: matrix_product(a.reshape(left).mT, dout.reshape(full)), right, b.shape
        ),
    }


def _gradient(factor: str, a: Array, b: Array, dout: Array, **_: Any) -> Array:
    return _pullbacks(a, b)[factor](dout, b if factor == "a" else a)


def _gradient_error(
    factor: str, precision: Precision, gradient: Array, a: Array, b: Array, dout: Array, **_: Any
) -> Terms:
    pullback, other = _pullbacks(a, b)[factor], b if factor == "a" else a
    count = dout.size * a.shape[-1] // max(gradient.size, 1)
    terms = precision.contraction(pullback, dout, other, gradient, count)
    if not (precision.dtype.is_narrow and pullback.is_shared(other)):
        return terms
    # Autodiff stores the gradient of each matrix of the batch, and then adds them up.
    parts = np.abs(pullback.per_matrix(dout, other))
    stored = precision.dtype.unit_roundoff * parts + precision.dtype.smallest_subnormal / 2
    return terms.plus(pullback.summed(stored))


def _matmul_grad(*inputs: Array, **_: Any) -> tuple[Array, ...]:
    return tuple(_gradient(factor, *inputs) for factor in "ab")


def _matmul_grad_error(
    precision: Precision, gradients: tuple[Array, Array], *inputs: Array, **_: Any
) -> tuple[Terms, ...]:
    pairs = zip("ab", gradients, strict=True)
    return tuple(_gradient_error(factor, precision, own, *inputs) for factor, own in pairs)


def _one_gradient(factor: str) -> Op:
    name = f"<matmul_d{factor}>"
    inputs = tuple(Input(n, role="shape" if n == factor else "value") for n in ("a", "b", "dout"))
    reference, error = partial(_gradient, factor), partial(_gradient_error, factor)
    outputs = (Output("d" + factor),)
    GLUE[name] = Op(name, reference, error, inputs, outputs, geometry=_OneGradient(factor))
    return GLUE[name]


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    y: Array = matrix_product(x, weight.T) + bias
    return y


def _linear_error(precision: Precision, y: Array, x: Array, weight: Array, bias: Array) -> Terms:
    return with_bias(matmul_error(precision, y - bias, x, weight.T), bias)


def _depth(step: Step) -> int:
    return step.inputs[step.main_input].shape[-1]


def _number_dtype(value: Any) -> str:
    dtype = find_dtype(value) if isinstance(value, str) else None
    if dtype is None or dtype.kind == "bool":
        raise ValueError("must be a dtype of numbers, such as float32 or int32")
    return dtype.name


def widens(step: Step, data: str) -> bool:
    """Whether `to` is absent, or of the factors' kind and wider than they are."""
    own, to = DTYPES[step.dtype], DTYPES.get(step.attrs.get("to") or "")
    return to is None or (to.is_float == own.is_float and to.itemsize > own.itemsize)


def dtype_of_product(attrs: Attrs) -> str:
    return attrs.get("to") or ""


_TO = or_null(_number_dtype)
TO = Attr("to", _TO, None, {"out_dtype": _TO, "preferred_element_type": _TO}, ("float32", "int32"))
matmul = Op(
    "matmul",
    _matmul,
    matmul_error,
    (
        Input("a", matrix_factor(lambda site: -1, first=True)),
        Input("b", matrix_factor(lambda site: -min(len(site.shape), 2), first=False)),
    ),
    (Output("out", dtype_of_product),),
    geometry=MatrixProduct(),
    kinds=NUMBERS,
    aliases=("mm", "bmm", "batch_matmul", "batch_matmul_v2", "matmul_v2"),
    flops=products("out", _depth),
    has_sketch=True,
    growth=Growth(attrs=(TO,)),
    is_worth_drawing=widens,
)
matmul_grad = gradient_of(
    matmul,
    "a b dout",
    _matmul_grad,
    _matmul_grad_error,
    flops=products("dout", lambda step: 2 * _depth(step)),
    # It says that dout is of that dtype, which only the `backward` of a widening product arranges.
    growth=Growth(attrs=(replace(TO, examples=()),)),
    apart={"da": _one_gradient("a"), "db": _one_gradient("b")},
)

linear = Op(
    "linear",
    _linear,
    _linear_error,
    (
        Input("x", matrix_factor(lambda site: -1, first=True)),
        Input("weight", matrix_factor(lambda site: -1, first=False)),
        Input("bias", BIAS, optional=True, neutral=0),
    ),
    geometry=Affine(),
    kinds=NUMBERS,
    aliases=("dense",),
    flops=products("y", _depth),
    has_sketch=True,
    derivative={
        "x": "dy @ weight",
        "weight": "transpose(matmul_grad(x, transpose(weight, axes=(1, 0)), dy)[1], axes=(1, 0))",
        "bias": "dy",
    },
)
