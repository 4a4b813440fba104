"""Shape rules of the losses."""

from collections.abc import Mapping, Sequence
from typing import Any

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import (
    Elementwise,
    Geometry,
    Shapes,
    Split,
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


class _Loss(Geometry):
    def is_mean(self, attrs: Attrs) -> bool:
        return attrs["reduction"] not in ("sum", "none")


class Paired(_Loss):
    """`x` and `target` of one shape, to which any weights broadcast."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"pos_weight": main[-1:]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        shape = common_shape({name: shapes[name] for name in ("x", "target")})
        if broadcast_shape(shapes) != shape:
            raise ValueError(f"the weights must broadcast to the shape of x, {list(shape)}")
        return (shape if attrs["reduction"] == "none" else (),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        if self.is_mean(attrs):
            return None
        return Split.aligned(shapes["x"], shapes, self.infer(shapes, attrs))

    def as_sum(self, inputs: Mapping[str, Array], attrs: Attrs) -> tuple[Attrs, float]:
        x = inputs["x"]
        return {**attrs, "reduction": "sum"}, x.size if attrs["reduction"] == "mean" else len(x)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [*Elementwise().edges(attrs), (4099,)]


class Classifying(_Loss):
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
        if self.is_mean(attrs):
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

    def as_sum(self, inputs: Mapping[str, Array], attrs: Attrs) -> tuple[Attrs, float]:
        x, target, summing = inputs["x"], inputs["target"], {**attrs, "reduction": "sum"}
        if target.shape == x.shape:
            return summing, x.size // x.shape[class_axis(x.shape)]
        counted = target[widen(target) != attrs["ignore_index"]]
        if "weight" not in inputs:
            return summing, counted.size
        return summing, float(widen(inputs["weight"]).take(counted, mode="clip").sum())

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
