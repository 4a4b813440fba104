"""Into blocks of narrow values with their scales, and back."""

from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.cast.records import dtype_attr
from optest.ops.catalogue.quantised import blocks, recipes
from optest.ops.catalogue.quantised.blocks import counted, extents_of, spread
from optest.ops.catalogue.quantised.quantising import (
    POWER_RULES,
    RULES,
    TIES,
    quantised,
    quantised_error,
)
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.geometry import Geometry, Shapes, Split
from optest.ops.core.record import NUMBERS, Growth, Input, Op, Output
from optest.ops.core.templates import Template, along_axes, templates

_EDGES = ((1, 1), (3, 32), (9, 33), (2, 5, 100), (130, 128), (4, 1031), (0, 32), (3, 0), (259,))
GLOBAL_SCALE = Input("global_scale", recipes.GLOBAL_SCALE, "float32")


class Quantising(Geometry):
    """`q` has the shape of `x`, and `scale` an element for each block."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"global_scale": ()}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        blocks.check_scales(shapes, ())
        rule, dtype = attrs.get("rule"), DTYPES[attrs.get("scale_dtype", "float32")]
        if dtype.is_exponent_only and rule not in (None, *POWER_RULES):
            raise ValueError(f"{dtype.name} holds only powers of two, which {rule} does not give")
        return shapes["x"], counted(shapes["x"], extents_of(shapes["x"], attrs))

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        x = shapes["x"]
        return blocks.split_between(extents_of(x, attrs), x, shapes, self.infer(shapes, attrs))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return _EDGES

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        if "block" in attrs:
            return templates("M,N", "N", "B,M,N")
        return [*along_axes({"M,N": -1, "B,M,N": -1, "N,M": 0}), Template("M,N", {"axis": None})]


def _one_of(names: Collection[str]) -> attrs.Converter:
    def convert(value: Any) -> str:
        if not isinstance(value, str) or value not in names:
            raise ValueError(f"must be one of {', '.join(names)}")
        return value

    return convert


def _not_negative(value: Any) -> float:
    if attrs.real(value) < 0:
        raise ValueError("must not be negative")
    return float(value)


def _is_symmetric(dtype: DType) -> bool:
    return dtype.lowest < 0 and dtype.itemsize <= (1 if dtype.is_float else 2)


def _suits_its_scale(step: Step, data: str) -> bool:
    """Leaves out pairs of dtypes for which most scales would underflow."""
    to, scale = (DTYPES[step.attrs[name]] for name in ("to", "scale_dtype"))
    return to.highest * scale.smallest_normal < 0.125


_TO = Attr(
    "to",
    dtype_attr(_is_symmetric, "int4, int8, int16, or a float8 or float4 with a sign"),
    "int8",
    examples=("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "int4", "float4_e2m1fn"),
)
_MIN_SCALE = Attr("min_scale", _not_negative, 0.0, examples=(1e-3,))
quantize_rows = Op(
    "quantize_rows",
    quantised,
    quantised_error,
    (Input("x", recipes.TO_QUANTIZE),),
    (Output("q", itemgetter("to")), Output("scale", "float32")),
    (_TO, Attr("axis", attrs.axes, -1, {"dim": attrs.axes}, role="axis")),
    Quantising(),
    aliases=("dynamic_quant", "per_token_quant", "quantize_rowwise"),
    growth=Growth(attrs=(_MIN_SCALE,)),
)
quantize_blocks = Op(
    "quantize_blocks",
    quantised,
    quantised_error,
    (Input("x", recipes.TO_QUANTIZE),),
    (Output("q", itemgetter("to")), Output("scale", itemgetter("scale_dtype"))),
    (_TO, blocks.block_attr(32, 16, 128), blocks.SCALE_DTYPE),
    Quantising(),
    aliases=("per_token_group_quant", "quantize_blockwise"),
    growth=Growth(
        inputs=(GLOBAL_SCALE,),
        attrs=(
            Attr("rule", attrs.or_null(_one_of(RULES)), None, examples=RULES[1:]),
            Attr("ties", _one_of(TIES), "even", examples=tuple(TIES)),
            *(_MIN_SCALE, blocks.BLOCK_ROWS),
        ),
    ),
    is_worth_drawing=_suits_its_scale,
)


class Dequantising(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        scale = given.get("scale", counted(main, extents_of(main, attrs)))
        return {"scale": scale, "zero_point": scale, "global_scale": ()}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        q = shapes["q"]
        blocks.check_scales(shapes, counted(q, extents_of(q, attrs)), "scale", "zero_point")
        return (q,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        q = shapes["q"]
        return blocks.split_between(extents_of(q, attrs), q, shapes, [q])

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return _EDGES

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", "N", "B,M,N", "q=M,N scale=")


def dequantised(
    q: Array,
    scale: Array,
    zero_point: Array | None = None,
    global_scale: Array | None = None,
    **settings: Any,
) -> Array:
    extents, values = extents_of(q.shape, settings), q.astype(np.float64, copy=False)
    if zero_point is not None:
        values = values - spread(zero_point, q.shape, extents)
    scale = scale if global_scale is None else scale * global_scale
    return np.asarray(values * spread(scale, q.shape, extents))


def before_cancelling(
    q: Array, scale: Array, zero_point: Array | None = None, **settings: Any
) -> Array:
    """The size of q·scale and zero_point·scale together, which a kernel may form apart."""
    added = None if zero_point is None else -np.abs(zero_point * 1.0)
    return np.abs(dequantised(np.abs(q * 1.0), scale, added, **settings))


def _dequantised_error(
    precision: Precision, y: Array, q: Array, scale: Array, **settings: Any
) -> Array:
    terms = before_cancelling(q, scale, **settings)
    # The scale may be rounded, and so may underflow.
    underflow = precision.tiny * before_cancelling(
        q, np.ones(()), **settings | {"global_scale": None}
    )
    return np.asarray(2 * precision.unit * (np.abs(y) + terms) + underflow)


dequantize_blocks = Op(
    "dequantize_blocks",
    dequantised,
    _dequantised_error,
    (Input("q", recipes.LEVELS), Input("scale", recipes.SCALES, itemgetter("scale_dtype"))),
    (Output("y", itemgetter("to")),),
    (blocks.block_attr(32, 16, 128, None), blocks.SCALE_DTYPE, blocks.TO_FLOAT),
    Dequantising(),
    kinds=NUMBERS,
    aliases=("dequantize_blockwise",),
    growth=Growth(
        inputs=(Input("zero_point", recipes.ZERO_POINTS), GLOBAL_SCALE),
        attrs=(blocks.BLOCK_ROWS,),
        values=(blocks.ONE_SCALE,),
    ),
    usual_dtypes=("int8", "int4", "uint4", "float8_e4m3fn", "float4_e2m1fn"),
    is_worth_drawing=blocks.suits_its_zero_point,
)
