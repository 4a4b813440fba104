"""Matrix products and their gradients."""

from collections.abc import Callable, Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops import row_samples as rows
from optest.ops.bounds import Precision, Terms, sum_to
from optest.ops.geometry import Geometry, Shapes, Split, align, broadcast_shape
from optest.ops.record import NUMBERS, Input, Op, Output, gradient_of
from optest.ops.samples import Recipes, ordinary, shrinking


class MatrixProduct(Geometry):
    """`a @ b`, with broadcasting batches. A vector is one row of `a`, or one column of `b`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        if not main:
            return {}
        # Columns unlike rows and depth: a square matrix would hide a mixed-up axis.
        columns = min(main[-2] if len(main) > 1 else 1, 256) + 2
        return {"b": (*main[:-2], main[-1], columns + (columns == main[-1]))}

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
            return None
        domain = self.infer(shapes, attrs)[0][:-1]
        maps = {"a": (*align(a[:-1], domain), None), "b": (*align(b[:-2], domain[:-1]), None, None)}
        return Split(domain, maps, ((*align(domain, domain), None),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        sizes = [(1, 1, 1), (3, 5, 7), (16, 16, 16), (33, 17, 65), (1, 300, 37), (37, 300, 1)]
        sizes += [(130, 33, 67), (5, 4099, 6), (4, 0, 4), (0, 3, 5), (3, 5, 0)]
        pairs: list[tuple[Shape, Shape]] = [((m, k), (k, n)) for m, k, n in sizes]
        pairs += [((3, 5, 9), (3, 9, 7)), ((3, 5, 9), (9, 7)), ((5, 9), (3, 9, 7))]
        pairs += [((2, 1, 5, 9), (3, 9, 4)), ((9,), (9, 4)), ((5, 9), (9,)), ((33,), (33,))]
        return [{"a": a, "b": b} for a, b in pairs]


def _matmul_error(precision: Precision, out: Array, a: Array, b: Array) -> Terms:
    return precision.contraction(np.matmul, a, b, out, a.shape[-1])


def _pullbacks(a: Array, b: Array) -> tuple[Callable[[Array, Array], Array], ...]:
    """The bilinear maps (dout, b) → da and (dout, a) → db."""
    left = a.shape if a.ndim > 1 else (1, *a.shape)
    right = b.shape if b.ndim > 1 else (*b.shape, 1)
    full = (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1])

    def to_a(dout: Array, other: Array) -> Array:
        return sum_to(dout.reshape(full) @ other.reshape(right).mT, left).reshape(a.shape)

    def to_b(dout: Array, other: Array) -> Array:
        return sum_to(other.reshape(left).mT @ dout.reshape(full), right).reshape(b.shape)

    return to_a, to_b


def _matmul_grad(a: Array, b: Array, dout: Array) -> tuple[Array, Array]:
    to_a, to_b = _pullbacks(a, b)
    return to_a(dout, b), to_b(dout, a)


def _matmul_grad_error(
    precision: Precision, gradients: tuple[Array, Array], a: Array, b: Array, dout: Array
) -> tuple[Terms, ...]:
    products = dout.size * a.shape[-1]
    return tuple(
        precision.contraction(pullback, dout, other, gradient, products // max(gradient.size, 1))
        for pullback, other, gradient in zip(_pullbacks(a, b), (b, a), gradients, strict=True)
    )


def factor(depth: rows.Axes, *, first: bool) -> Recipes:
    """Data for one side of a product that sums over the axes `depth`."""
    whole = rows.whole_numbers(balanced=not first, factors=2)
    others = (rows.offset(10), rows.many_magnitudes) if first else (rows.plain,)
    # Rows with NaN or an infinity are few, or they would leave no number to check.
    spoilt = rows.NONFINITE_ROWS[:5] if first else (rows.plain, rows.spike(-1, 0), rows.plain)
    return {
        "random": ordinary,
        "edge": rows.by_row((whole, *others), depth),
        "nonfinite": rows.by_row(spoilt, depth),
        "extreme": rows.by_row(rows.EXTREME_ROWS, depth) if first else shrinking,
    }


matmul = Op(
    "matmul",
    np.matmul,
    _matmul_error,
    (
        Input("a", factor(lambda site: -1, first=True)),
        Input("b", factor(lambda site: -min(len(site.shape), 2), first=False)),
    ),
    (Output("out"),),
    geometry=MatrixProduct(),
    kinds=NUMBERS,
)
matmul_grad = gradient_of(matmul, "a b dout", _matmul_grad, _matmul_grad_error)
