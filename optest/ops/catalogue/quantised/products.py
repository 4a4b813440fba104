"""Matrix products in which one factor is quantised, or both."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.cast.records import FLOAT_DTYPE, dtype_attr
from optest.ops.catalogue.linear import products as linear
from optest.ops.catalogue.linear.sums import BIAS, factor, with_bias
from optest.ops.catalogue.quantised import blocks, recipes
from optest.ops.catalogue.quantised.blocks import counted, extents_of
from optest.ops.catalogue.quantised.conversions import (
    GLOBAL_SCALE,
    before_cancelling,
    dequantised,
    dequantize_blocks,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr, with_defaults
from optest.ops.core.bounds import Cancelling, Precision, Terms
from optest.ops.core.flops import products
from optest.ops.core.geometry import AxisMap, Shapes, Split, align
from optest.ops.core.record import NUMBERS, Growth, Input, Op, Output
from optest.ops.core.scatter import rounding_variance
from optest.ops.core.templates import LENGTH, Template, templates
from optest.ops.reference.graph import Value

_product = linear.matmul.reference
_FLOPS_OF_OUT = products("out", lambda step: step.inputs["a"].shape[-1])
_DEPTHS = tuple(each for each in LENGTH if not each.is_very_long)
"""Over these, no sum of products of bytes outgrows int32."""
_SIDES = tuple(each for each in _DEPTHS if not (each.is_long and each.is_aligned))
_KINDS = {"M": _SIDES, "N": _SIDES, "K": _DEPTHS}


def _column_groups(columns: int, factor: Shape, alike: int) -> int:
    """Into how many parts the result's columns may be cut, where so many share their scales."""
    return columns // alike if linear.is_large(factor) and columns % alike == 0 else 1


class _TwoMatrices(linear.MatrixProduct):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if not len(shapes["a"]) == len(shapes["b"]) == 2:
            raise ValueError(f"a {list(shapes['a'])} and b {list(shapes['b'])} must be matrices")
        return super().infer(shapes, attrs)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        a, b = shapes["a"], shapes["b"]
        domain = (a[0], _column_groups(b[1], b, attrs.get("block_columns", 1)))
        rows, columns = align(domain, domain)

        def along(name: str, shape: Shape) -> AxisMap:
            is_left = name in ("a", "a_scale", "a_zero_point")
            axes = (rows, None) if is_left else (None, columns)
            return tuple(
                None if n == 1 else at for n, at in zip(shape, axes[2 - len(shape) :], strict=True)
            )

        maps = {name: along(name, shape) for name, shape in shapes.items()}
        return Split(domain, maps, ((rows, columns),), is_crossed=columns is not None)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        cases = [(1, 1, 1), (3, 32, 7), (33, 100, 17), (1, 1031, 5), (4, 0, 3), (0, 32, 5)]
        return [{"a": (m, k), "b": (k, n)} for m, k, n in cases]

    def _b(self, main: Shape, given: Shapes) -> Shape:
        if len(main) != 2:
            raise ValueError(f"a must be a matrix, but is {list(main)}")
        return given.get("b") or super().derive(main, given, {})["b"]


class IntegerProduct(_TwoMatrices):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        b = self._b(main, given)
        return {"b": b, "a_zero_point": (), "b_zero_point": b[-1:]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        outputs = super().infer(shapes, attrs)
        blocks.check_scales(shapes, (), "a_zero_point")
        blocks.check_scales(shapes, shapes["b"][1:], "b_zero_point")
        return outputs

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("a=M,K b=K,N", **_KINDS)


def _int_matmul(
    a: Array, b: Array, *, b_dtype: str | None, a_zero_point: Any = None, b_zero_point: Any = None
) -> Array:
    a, b = (x - (0 if at is None else at) for x, at in ((a, a_zero_point), (b, b_zero_point)))
    reach = np.abs(a * 1.0).max(initial=0) * np.abs(b * 1.0).max(initial=0) * len(b)
    if reach < 2.0**53:  # exact, and far quicker
        return np.asarray(_product(a * 1.0, b * 1.0).astype(np.int64))
    return np.asarray(a.astype(np.int64) @ b.astype(np.int64))


_INTEGER = dtype_attr(lambda dtype: dtype.kind in ("int", "uint"), "an integer dtype")
int_matmul = Op(
    "int_matmul",
    _int_matmul,
    None,
    (
        Input("a", recipes.quantised_factor(-1)),
        Input("b", recipes.quantised_factor(0), itemgetter("b_dtype")),
    ),
    (Output("out", "int32"),),
    (Attr("b_dtype", _INTEGER, "int8", examples=("uint8", "int4")),),
    IntegerProduct(),
    kinds=("int", "uint"),
    aliases=("int_mm", "matmul_integer"),
    flops=_FLOPS_OF_OUT,
    growth=Growth(
        inputs=(
            Input("a_zero_point", recipes.ZERO_POINTS),
            Input("b_zero_point", recipes.ZERO_POINTS, itemgetter("b_dtype")),
        )
    ),
    usual_dtypes=("int8", "uint8"),
)


def _scaled_error(
    precision: Precision, left: Array, right: Array, right_terms: Array, out: Array, bias: Any
) -> Terms:
    """Of `left @ right + bias`, where a kernel may apply each scale before or after it sums.

    `right_terms` is the size of what a kernel may add up to get `right`.
    """
    precision = replace(precision, rescaled=True)
    product = out if bias is None else out - bias
    depth, magnitude = len(right), _product(np.abs(left), right_terms)
    terms = precision.contraction(_product, left, right, product, depth, by_lines=True)
    # A zero point may be taken off after the sum, which then runs over larger terms.
    extra = np.maximum(magnitude - terms.magnitude, 0)
    terms = replace(terms, magnitude=magnitude, drift=terms.drift + extra)
    cancelling = None
    if precision.independent:
        unit = 4 * precision.narrow
        # Levels repeat, and so do their roundings, which add up where `left` has a mean.
        mean = np.abs(left.sum(-1, keepdims=True)) / max(depth, 1)
        variance = rounding_variance(unit / 2) * _product(left * left, right_terms * right_terms)
        offset = unit / 2 * mean * right_terms.sum(0)
        cancelling = Cancelling(unit * magnitude, 0.0, unit, offset, in_lines=variance)
    terms = terms.plus(4 * precision.unit * magnitude, cancelling)
    return terms if bias is None else with_bias(terms, bias)


class ScaledProduct(_TwoMatrices):
    """The blocks run along the depth: along the rows of `a`, and down the columns of `b`."""

    def _scales(self, a: Shape, b: Shape, attrs: Attrs) -> Shapes:
        b_extents = (attrs["block"], attrs.get("block_columns", 1))
        return {"a_scale": counted(a, (1, attrs["block"])), "b_scale": counted(b, b_extents)}

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        b = self._b(main, given)
        scales = self._scales(main, b, attrs) if len(b) == 2 else {}
        return {"b": b, **scales, "bias": b[-1:], "global_scale": ()}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        outputs, columns = super().infer(shapes, attrs), shapes["b"][1:]
        for name, wanted in self._scales(shapes["a"], shapes["b"], attrs).items():
            blocks.check_scales(shapes, wanted, name)
        if shapes.get("bias", columns) != columns:
            raise ValueError(f"bias must be {list(columns)}, but is {list(shapes['bias'])}")
        return outputs

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        whole = ("a=M,K b=K,N a_scale= b_scale=", "a=M,K b=K,N a_scale=")
        by_block = Template("a=M,K b=K,N", kinds=_KINDS)
        return [by_block, *(Template(text, {"block": None}, _KINDS) for text in whole)]


def _factors(a: Array, b: Array, a_scale: Array, b_scale: Array, settings: Attrs) -> list[Array]:
    block, rows = settings["block"], settings.get("block_columns", 1)
    return [
        dequantised(a, a_scale, None, settings.get("global_scale"), block=block),
        dequantised(b.T, b_scale.T, block=block, block_rows=rows).T,
    ]


def _scaled_matmul(
    a: Array, b: Array, a_scale: Array, b_scale: Array, bias: Any = None, **settings: Any
) -> Array:
    out: Array = _product(*_factors(a, b, a_scale, b_scale, settings))
    return out if bias is None else out + bias


def _scaled_matmul_error(
    precision: Precision, out: Array, *inputs: Array, bias: Any = None, **settings: Any
) -> Terms:
    a, b, a_scale, b_scale = inputs
    left, right = _factors(a, b, a_scale, b_scale, settings)
    return _scaled_error(precision, left, right, np.abs(right), out, bias)


scaled_matmul = Op(
    "scaled_matmul",
    _scaled_matmul,
    _scaled_matmul_error,
    (
        Input("a", recipes.quantised_factor(-1, has_nan=True)),
        Input("b", recipes.quantised_factor(0)),
        Input("a_scale", recipes.SCALES, itemgetter("scale_dtype")),
        Input("b_scale", recipes.SCALES, itemgetter("scale_dtype")),
    ),
    (Output("out", itemgetter("to")),),
    (blocks.block_attr(None, 32, 16, 128), blocks.SCALE_DTYPE, blocks.TO_FLOAT),
    ScaledProduct(),
    kinds=NUMBERS,
    aliases=("scaled_mm",),
    flops=_FLOPS_OF_OUT,
    growth=Growth(
        inputs=(Input("bias", BIAS, itemgetter("to")), GLOBAL_SCALE),
        attrs=(replace(blocks.BLOCK_ROWS, name="block_columns"),),
    ),
    usual_dtypes=("int8", "float8_e4m3fn", "float4_e2m1fn"),
)


class QuantisedAffine(linear.Affine):
    """As for `linear`, with the blocks along the rows of `weight`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        shapes = super().derive(main, given, attrs)
        weight = given.get("weight", shapes["weight"])
        scale = given.get("scale", counted(weight, extents_of(weight, attrs)))
        return {**shapes, "scale": scale, "zero_point": scale, "global_scale": ()}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        outputs, weight = super().infer(shapes, attrs), shapes["weight"]
        blocks.check_scales(
            shapes, counted(weight, extents_of(weight, attrs)), "scale", "zero_point"
        )
        return outputs

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        rows, weight = shapes["x"][:-1], shapes["weight"]
        groups = _column_groups(weight[0], weight, attrs.get("block_rows", 1))
        *along, columns = align(domain := (*rows, groups), domain)
        maps: dict[str, AxisMap] = {
            name: (columns, None)[: len(shape)] for name, shape in shapes.items()
        }
        maps["x"] = (*along, None)
        return Split(domain, maps, ((*along, columns),), is_crossed=columns is not None)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        cases = [(1, 1, 1), (3, 32, 7), (33, 100, 17), (1, 1031, 5), (4, 0, 3), (0, 32, 5)]
        return [*({"x": (m, k), "weight": (n, k)} for m, k, n in cases), (130,), (2, 3, 65)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        texts = ("x=M,K weight=N,K", "x=B,M,K weight=N,K", "x=K weight=N,K")
        return templates(*texts, "x=M,K weight=N,K scale=", **_KINDS)


def _weight_only_matmul(
    x: Array, weight: Array, scale: Array, bias: Any = None, **settings: Any
) -> Array:
    y: Array = _product(x, dequantised(weight, scale, **settings).T)
    return y if bias is None else y + bias


def _weight_only_error(
    precision: Precision, y: Array, *inputs: Array, bias: Any = None, **settings: Any
) -> Terms:
    x, weight, scale = inputs
    right, terms = (each(weight, scale, **settings).T for each in (dequantised, before_cancelling))
    return _scaled_error(precision, x, right, terms, y, bias)


def _through_frozen_weights(step: Step, dy: Value, name: str, **inputs: Value) -> Value | None:
    """The weights and their scales get no gradient."""
    if name != "x":
        return dy if name == "bias" else None
    settings = with_defaults(dequantize_blocks.all_attrs, step.attrs)
    settings |= {"to": step.dtype, "scale_dtype": inputs["scale"].tensor.dtype}
    operands = {"q": inputs["weight"], **inputs}
    (weight,) = dy.graph.apply(dequantize_blocks, operands, settings)
    return dy.graph.apply(linear.matmul, {"a": dy, "b": weight}, {})[0]


_WEIGHT = dtype_attr(
    lambda dtype: dtype.itemsize == 1 and dtype.kind != "bool", "a dtype of 4 or 8 bits"
)
_WEIGHT_DTYPES = ("uint4", "int8", "float8_e4m3fn", "float4_e2m1fn")
weight_only_matmul = Op(
    "weight_only_matmul",
    _weight_only_matmul,
    _weight_only_error,
    (
        Input("x", factor(lambda site: -1, first=True)),
        Input("weight", recipes.quantised_factor(-1), itemgetter("weight_dtype")),
        Input("scale", recipes.SCALES, itemgetter("scale_dtype")),
    ),
    attrs=(
        Attr("weight_dtype", _WEIGHT, "int4", examples=_WEIGHT_DTYPES),
        blocks.block_attr(32, 16, 128, None),
        Attr("scale_dtype", attrs.or_null(FLOAT_DTYPE), None, examples=blocks.SCALE_DTYPES),
    ),
    geometry=QuantisedAffine(),
    aliases=("weight_only_linear",),
    flops=products("y", lambda step: step.inputs["x"].shape[-1]),
    growth=Growth(
        inputs=(
            Input("zero_point", recipes.ZERO_POINTS, itemgetter("weight_dtype")),
            *(Input("bias", BIAS), GLOBAL_SCALE),
        ),
        attrs=(blocks.BLOCK_ROWS,),
        values=(blocks.ONE_SCALE,),
    ),
    is_worth_drawing=blocks.suits_its_zero_point,
    pullback=_through_frozen_weights,
)
