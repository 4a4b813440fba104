"""Shape rules of the losses."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import (
    Elementwise,
    Geometry,
    Shapes,
    Split,
    Whole,
    align,
    broadcast_shape,
    collapsed,
    common_shape,
)
from optest.ops.core.templates import Template, templates


def class_axis(shape: Shape) -> int:
    return 1 if len(shape) > 1 else 0


def _without_classes(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    axis = class_axis(entries)
    return entries[:axis] + entries[axis + 1 :]


def _is_mean(attrs: Attrs) -> bool:
    return attrs["reduction"] not in ("sum", "none")


def _total_weight(ignore_index: int, target: Array, weight: Array | None = None) -> float:
    counted = target[widen(target) != ignore_index]
    return counted.size if weight is None else float(widen(weight).take(counted, mode="clip").sum())


class Paired(Geometry):
    """`x` and `target` of one shape, to which any weights broadcast."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"pos_weight": main[-1:]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        shape = common_shape({name: shapes[name] for name in ("x", "target")})
        if broadcast_shape(shapes) != shape:
            raise ValueError(f"the weights must broadcast to the shape of x, {list(shape)}")
        return (shape if attrs["reduction"] == "none" else (),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        if _is_mean(attrs) and "whole" not in attrs:
            return None
        return Split.aligned(shapes["x"], shapes, self.infer(shapes, attrs))

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        x, count = shapes["x"], math.prod(shapes["x"])
        divisor = x[0] if x and attrs["reduction"] == "batchmean" else count
        return Whole(count, count, divisor) if _is_mean(attrs) else None

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*Elementwise().edges(attrs), (4099,)]


class Classifying(Geometry):
    """`x` is (classes), or (batch, classes, ...); `target` is the same without the classes."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"target": _without_classes(main), "weight": main[class_axis(main) :][:1]}

    def _check_target(self, x: Shape, target: Shape) -> None:
        if target != _without_classes(x):
            raise ValueError(
                f"target is {list(target)}, but must be {list(_without_classes(x))}: "
                f"one class index for each sample of x {list(x)}"
            )

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x = shapes["x"]
        if not x or not (classes := x[class_axis(x)]):
            raise ValueError(f"x is {list(x)}, which has no classes")
        self._check_target(x, shapes["target"])
        if (weight := shapes.get("weight", (classes,))) != (classes,):
            raise ValueError(f"weight is {list(weight)}, but x {list(x)} has {classes} classes")
        return (_without_classes(x) if attrs["reduction"] == "none" else (),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        if _is_mean(attrs) and "whole" not in attrs:
            return None
        x = shapes["x"]
        domain = collapsed(x, (class_axis(x),))
        along = align(x, domain)
        samples = _without_classes(along)
        maps = {
            "x": along,
            "target": along if shapes["target"] == x else samples,
            "weight": (None,),
        }
        output = samples if attrs["reduction"] == "none" else ()
        return Split(domain, {name: maps[name] for name in shapes}, (output,))

    def whole(self, shapes: Shapes, attrs: Attrs) -> Whole | None:
        if not _is_mean(attrs):
            return None
        samples = math.prod(_without_classes(x := shapes["x"]))
        if "ignore_index" not in attrs:
            return Whole(math.prod(x), samples, samples)
        names = tuple(name for name in ("target", "weight") if name in shapes)
        weigh = partial(_total_weight, attrs["ignore_index"])
        return Whole(math.prod(x), samples, samples, weigh, names)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        shapes: list[Shape] = [(37,), (1, 1), (1, 5), (9, 2), (9, 9), (8, 32), (9, 33), (130, 7)]
        return [*shapes, (9, 1025), (3, 16_411), (4099, 3), (0, 5), (4, 4, 4), (2, 5, 3, 7)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", "N", "B,N,M", "B,N,G,3")


class WithDenseLabels(Classifying):
    """`target` has a probability for each class."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {}

    def _check_target(self, x: Shape, target: Shape) -> None:
        common_shape({"x": x, "target": target})
