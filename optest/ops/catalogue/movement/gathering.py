"""Ops that read by index, and `one_hot`."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.cast.records import dtype_attr
from optest.ops.catalogue.movement import indices, settings
from optest.ops.catalogue.movement.following import (
    call,
    read_by,
    summed_back,
    with_trailing_axes,
    zeros,
)
from optest.ops.catalogue.movement.shapes import Gathering, Tuples, shapes_of_rank, with_new_axis
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Geometry, Shapes, Split
from optest.ops.core.recipes import Site
from optest.ops.core.record import ANY_KIND, Input, Op, Output
from optest.ops.core.templates import LENGTH, Sized, Template
from optest.ops.reference.graph import Value


def _gather(x: Array, index: Array, *, axis: int) -> Array:
    return np.asarray(x[indices.key_along(index, x.shape[axis], axis)])


def _gather_back(step: Step, dy: Value, name: str, x: Value, index: Value) -> Any:
    return call("scatter_add", zeros(x), index, dy, **step.attrs)


gather = Op(
    "gather",
    _gather,
    None,
    (Input("x"), Input("index", indices.below(indices.size_along_axis), "int64", "index")),
    attrs=(attrs.axis_attr(0),),
    geometry=Gathering(),
    kinds=ANY_KIND,
    aliases=("gather_d", "gather_elements"),
    carry=read_by(_gather, lambda marks, x, axis: marks),
    pullback=_gather_back,
)


def _gather_nd(x: Array, index: Array, *, batch_dims: int) -> Array:
    return np.asarray(x[indices.key_of_tuples(index, x.shape, batch_dims)])


def _over_parts(marks: Array, x: Array, *, batch_dims: int) -> Array:
    return with_trailing_axes(np.asarray(marks.any(-1)), x.ndim - batch_dims - marks.shape[-1])


def _gather_nd_back(step: Step, dy: Value, name: str, x: Value, index: Value) -> Value:
    return summed_back(dy, x, lambda places: call("gather_nd", places, index, **step.attrs))


gather_nd = Op(
    "gather_nd",
    _gather_nd,
    None,
    (
        Input("x"),
        Input(
            "index", indices.below(indices.size_of_coordinate), "int64", "index", may_repeat=False
        ),
    ),
    attrs=(Attr("batch_dims", attrs.count, 0, examples=(0, 1)),),
    geometry=Tuples(),
    kinds=ANY_KIND,
    carry=read_by(_gather_nd, _over_parts),
    pullback=_gather_nd_back,
)


class Marking(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        for name in ("on", "off"):
            if not DTYPES[attrs["to"]].holds(attrs[name]):
                raise ValueError(
                    f"{name} is {attrs[name]}, which {attrs['to']} cannot hold; set to"
                )
        return (with_new_axis(shapes["index"], attrs["axis"], attrs["classes"]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        along = tuple(range(len(shapes["index"])))
        return Split(
            shapes["index"], {"index": along}, (with_new_axis(along, attrs["axis"], None),)
        )

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(), (37,), (4099,), *shapes_of_rank(2)[:5], (3, 0), (2, 3, 5)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        kinds = {"N": tuple(each for each in LENGTH if each.values != (0,))}
        classes = {} if isinstance(attrs.get("classes"), int) else {"classes": Sized("N")}
        axes = {"M": -1, "B,M": 2, "K": 0, "G,M": 1, "": -1}
        return [Template(text, {"axis": axis, **classes}, kinds) for text, axis in axes.items()]


def _one_hot(index: Array, *, classes: int, axis: int, on: float, off: float, to: str) -> Array:
    is_on = np.moveaxis(index[..., None] == np.arange(classes), -1, axis)
    return np.where(is_on, on, off)


def _one_hot_carry(errors: Sequence[Array], inputs: Sequence[Array], **attrs: Any) -> Array:
    gap = abs(float(attrs["on"]) - float(attrs["off"]))
    gaps = np.expand_dims(np.where(errors[0] > 0, gap, 0), attrs["axis"])
    return np.repeat(gaps, attrs["classes"], attrs["axis"])


def _usable_classes(draw: Draw, site: Site) -> int:
    return int(min(site.attrs["classes"], int(site.dtype.highest) + 1))


_CLASSES = dict.fromkeys(("num_classes", "depth"), attrs.positive_count)
_ELEMENT = settings.element
_TO = dtype_attr(lambda dtype: True, "a dtype, such as float32 or int64")
one_hot = Op(
    "one_hot",
    _one_hot,
    None,
    (Input("index", indices.below(_usable_classes), role="index"),),
    (Output("y", itemgetter("to")),),
    (
        Attr("classes", attrs.positive_count, spellings=_CLASSES, examples=(5, 1, 33)),
        attrs.axis_attr(-1),
        Attr("on", _ELEMENT, 1, {"on_value": _ELEMENT}, (1, 0.9, 3)),
        Attr("off", _ELEMENT, 0, {"off_value": _ELEMENT}, (0, 0.0125, -2)),
        Attr("to", _TO, "int64", {"dtype": _TO}, ("int64", "float32", "float16", "bfloat16")),
    ),
    Marking(),
    ("int", "uint"),
    usual_dtypes=("int64", "int32"),
    carry=_one_hot_carry,
)
