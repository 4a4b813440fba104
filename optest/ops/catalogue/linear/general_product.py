"""gemm, the matrix product of BLAS: alpha · a @ b + beta · c, with either factor transposed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear import products as plain
from optest.ops.catalogue.linear.sums import BIAS, with_bias
from optest.ops.core import attrs, flops
from optest.ops.core.attrs import Attr, with_defaults
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Geometry, Shapes, Split, align
from optest.ops.core.recipes import NONFINITE, Site, ordinary, sprinkled
from optest.ops.core.record import Growth, Input, Op, Output
from optest.ops.core.templates import LENGTH, Template
from optest.ops.reference.graph import Value


def _turned(pair: Any, is_transposed: bool) -> Any:
    return pair[::-1] if is_transposed else pair


class GeneralProduct(Geometry):
    """`c` broadcasts to the product."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        if len(main) != 2:
            raise ValueError(f"a must be a matrix, but is {list(main)}")
        rows, depth = _turned(main, attrs["trans_a"])
        known = _turned(given.get("b", ()), attrs["trans_b"]) or given.get("c", ())
        columns = known[-1] if known else plain.columns_for((rows, depth))
        return {"b": _turned((depth, columns), attrs["trans_b"]), "c": (rows, columns)}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        a, b = (_turned(shapes[name], attrs["trans_" + name]) for name in "ab")
        if len(a) != 2 or len(b) != 2:
            raise ValueError("a and b must be matrices")
        if a[1] != b[0]:
            raise ValueError(f"as multiplied, a has {a[1]} columns, but b has {b[0]} rows")
        out, c = (a[0], b[1]), shapes.get("c", ())
        if len(c) > 2 or any(n not in (1, m) for n, m in zip(c[::-1], out[::-1], strict=False)):
            raise ValueError(f"c {list(c)} does not broadcast to the product, {list(out)}")
        return (out,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        (rows, columns), is_crossed = self.infer(shapes, attrs)[0], plain.is_large(shapes["b"])
        domain = (rows, columns if is_crossed else 1)
        out = align(domain, domain)
        maps = {
            "a": _turned((out[0], None), attrs["trans_a"]),
            "b": _turned((None, out[1]), attrs["trans_b"]),
            "c": align(shapes.get("c", ()), domain),
        }
        return Split(domain, maps, (out,), is_crossed)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [
            {"a": _turned((m, k), attrs["trans_a"]), "b": _turned((k, n), attrs["trans_b"])}
            for m, k, n in plain.EDGE_SIZES
        ]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        def template(trans_a: bool, trans_b: bool, c: str) -> Template:
            a, b = _turned("M,K", trans_a), _turned("K,N", trans_b)
            turns = {"trans_a": trans_a, "trans_b": trans_b}
            return Template(f"a={a} b={b} c={c}", turns, {"M": LENGTH})

        turns = [(a, b) for a in (False, True) for b in (False, True)]
        # One that the case has set must hold, or the shapes would not fit.
        turns = [(a or attrs["trans_a"], b or attrs["trans_b"]) for a, b in turns]
        forms = [(*turn, "M,N") for turn in dict.fromkeys(turns)]
        forms += [(*turns[1], "N"), (*turns[0], "M,1"), (*turns[0], "")]
        return [template(*form) for form in forms]


def _factors(a: Array, b: Array, settings: Attrs) -> tuple[Array, Array]:
    return a.T if settings["trans_a"] else a, b.T if settings["trans_b"] else b


def _gemm(a: Array, b: Array, c: Array | None, **settings: Any) -> Array:
    plain.check_widening(a, settings.get("to"))
    out = settings["alpha"] * plain.matrix_product(*_factors(a, b, settings))
    return np.asarray(out if c is None or not settings["beta"] else out + settings["beta"] * c)


def _gemm_error(
    precision: Precision, out: Array, a: Array, b: Array, c: Array | None, **settings: Any
) -> Terms:
    alpha, beta = settings["alpha"], settings["beta"]
    addend = None if c is None or not beta else beta * c
    product, (a, b) = out if addend is None else out - addend, _factors(a, b, settings)
    if alpha == 1:
        terms = plain.matmul_error(precision, product, a, b)
    else:  # alpha is rounded, and scales a factor, each partial sum or the whole
        terms = plain.matmul_error(replace(precision, rescaled=True), product, alpha * a, b)
        terms = terms.plus(2 * (precision.work * terms.magnitude + precision.narrow * abs(product)))
    if addend is None:
        return terms
    return with_bias(terms, addend).plus(2 * precision.unit * np.abs(addend) * (beta != 1))


def _gemm_back(step: Step, dout: Value, name: str, a: Value, b: Value, **_: Value) -> Any:
    if name == "c":
        return dout * step.attrs["beta"]
    trans_a, trans_b = step.attrs["trans_a"], step.attrs["trans_b"]
    if name == "a":
        left, right = ((b, trans_b), (dout, True)) if trans_a else ((dout, False), (b, not trans_b))
    else:
        left, right = ((dout, True), (a, trans_a)) if trans_b else ((a, not trans_a), (dout, False))
    given = {"alpha": step.attrs["alpha"], "trans_a": left[1], "trans_b": right[1]}
    operands, settings = {"a": left[0], "b": right[0]}, with_defaults(gemm.attrs, given)
    return dout.graph.apply(gemm, operands, settings, dtype=step.dtype)[0]


def _spoilt_addend(draw: Draw, site: Site) -> Array:
    """Under a beta of 0, c is not read, and may hold anything."""
    return sprinkled(draw, ordinary(draw, site), draw.pick(NONFINITE), 0.1)


def _depth(step: Step) -> int:
    return step.inputs["a"].shape[not step.attrs["trans_a"]]


def _transposing(factor: str) -> Attr:
    spellings = dict.fromkeys((f"transpose_{factor}", f"trans{factor.upper()}"), attrs.flag)
    return Attr(f"trans_{factor}", attrs.flag, False, spellings)


gemm: Op = Op(
    "gemm",
    _gemm,
    _gemm_error,
    (
        Input("a", plain.matrix_factor(lambda site: int(not site.attrs["trans_a"]), first=True)),
        Input("b", plain.matrix_factor(lambda site: int(site.attrs["trans_b"]), first=False)),
        Input("c", {**BIAS, "nonfinite": _spoilt_addend}, optional=True),
    ),
    (Output("out", plain.dtype_of_product),),
    (
        Attr("alpha", attrs.real, 1.0, examples=(0.3, -2)),
        Attr("beta", attrs.real, 1.0, examples=(0, -0.7)),
        *map(_transposing, "ab"),
    ),
    GeneralProduct(),
    flops=flops.products("out", _depth),
    growth=Growth(attrs=(plain.TO,)),
    is_worth_drawing=plain.widens,
    pullback=_gemm_back,
)
