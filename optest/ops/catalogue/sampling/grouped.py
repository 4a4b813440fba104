"""A matrix product in which each group of rows meets a matrix of its own."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.sums import factor
from optest.ops.catalogue.serving import layouts
from optest.ops.catalogue.serving.attention import check_ranks
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.flops import products
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import Site
from optest.ops.core.record import DomainError, Input, Op, Output, gradient_of
from optest.ops.core.templates import LENGTH, ONE, WIDTH, SizeClass, Template, templates

_GROUPS = (SizeClass("a few groups", (3, 4, 5, 8)), ONE, SizeClass("many groups", (17, 33)))


class Grouped(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        groups = (given.get("b") or [(given.get("offsets") or [5])[0] - 1])[0]
        return {"b": (groups, *main[-1:], unlike(7, main)), "offsets": (groups + 1,)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        check_ranks(shapes, a="rows, depth", b="groups, depth, columns", offsets="groups + 1")
        a, b, offsets = shapes["a"], shapes["b"], shapes["offsets"]
        if a[1] != b[1]:
            raise ValueError(f"a {list(a)} has {a[1]} columns, but b {list(b)} has {b[1]} rows")
        if not b[0] or offsets[0] != b[0] + 1:
            raise ValueError(f"b {list(b)} needs a group, and offsets one item more than groups")
        return ((a[0], b[2]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        maps = {"a": (None, None), "b": (None, None, 0), "offsets": (None,)}
        return Split(shapes["b"][2:], maps, ((None, 0),), is_crossed=True)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        sizes = [(1, 1, 1, 1), (9, 3, 5, 7), (16, 4, 16, 16), (130, 5, 33, 17), (3, 17, 9, 4)]
        sizes += [(7, 3, 1031, 6), (0, 3, 5, 7), (5, 3, 0, 4)]
        return [{"a": (m, k), "b": (g, k, n)} for m, g, k, n in sizes]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("a=M,K b=G,K,N", M=LENGTH, G=_GROUPS, N=WIDTH)


def _groups(offsets: Array, rows: int) -> list[slice]:
    if offsets[0] != 0 or offsets[-1] != rows or (np.diff(offsets) < 0).any():
        raise DomainError(f"offsets must rise from 0 to the number of rows, {rows}")
    return [slice(*ends) for ends in pairwise(offsets)]


def _product(a: Array, b: Array, offsets: Array) -> Array:
    parts = zip(_groups(offsets, len(a)), b, strict=True)
    return np.concatenate([a[rows] @ matrix for rows, matrix in parts])


def _outer_sums(a: Array, dout: Array, offsets: Array) -> Array:
    return np.stack([a[rows].T @ dout[rows] for rows in _groups(offsets, len(a))])


def _product_error(precision: Precision, out: Array, a: Array, b: Array, offsets: Array) -> Terms:
    return precision.contraction(
        partial(_product, offsets=offsets), a, b, out, a.shape[1], by_lines=True
    )


def _gradients(a: Array, b: Array, offsets: Array, dout: Array) -> tuple[Array, Array]:
    return _product(dout, b.mT, offsets), _outer_sums(a, dout, offsets)


def _gradient_errors(
    precision: Precision,
    gradients: tuple[Array, Array],
    a: Array,
    b: Array,
    offsets: Array,
    dout: Array,
) -> tuple[Terms, Terms]:
    da, db = gradients
    longest = int(np.diff(offsets).max())
    of_b = precision.contraction(partial(_outer_sums, offsets=offsets), a, dout, db, longest)
    return _product_error(precision, da, dout, b.mT, offsets), of_b


def _offsets(site: Site, hard: bool) -> Array:
    """The hard ones have a group of one row and an empty one, and then may end in an empty one."""
    groups, rows = site.shape[0] - 1, site.shapes["a"][0]
    if hard and groups > 3:
        return np.append(layouts.offsets(groups - 1, rows, hard=True), rows)
    return layouts.offsets(groups, rows, hard=hard)


grouped_matmul = Op(
    "grouped_matmul",
    _product,
    _product_error,
    (
        Input("a", factor(lambda site: -1, first=True)),
        Input("b", factor(lambda site: -2, first=False)),
        Input("offsets", layouts.from_shapes(_offsets), "int32", "index", may_repeat=False),
    ),
    (Output("out"),),
    geometry=Grouped(),
    aliases=("grouped_gemm",),
    flops=products("out", lambda step: step.inputs["a"].shape[1]),
)
grouped_matmul_grad = gradient_of(
    grouped_matmul,
    "a b offsets dout",
    _gradients,
    _gradient_errors,
    wrt="a b",
    flops=products("dout", lambda step: 2 * step.inputs["a"].shape[1]),
)
