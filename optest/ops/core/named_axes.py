"""A shape rule that is stated by naming each tensor's axes."""

from collections.abc import Sequence

from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import Geometry, Shapes, Split


class NamedAxes(Geometry):
    """Axes of one name have one size. `usual` has the sizes of those that a case leaves open."""

    def __init__(
        self, inputs: dict[str, str], outputs: Sequence[str], independent: str, **usual: int
    ) -> None:
        self.axes = {name: axes.split(", ") for name, axes in inputs.items()}
        self.outputs = [axes.split(", ") for axes in outputs]
        self.independent = independent.split(", ")
        self.usual = usual

    def sizes(self, shapes: Shapes) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for name, shape in shapes.items():
            axes = self.axes[name]
            if len(shape) != len(axes) or any(
                sizes.setdefault(axis, size) != size for axis, size in zip(axes, shape, strict=True)
            ):
                wanted = ", ".join(
                    f"{axis} = {sizes[axis]}" if axis in sizes else axis for axis in axes
                )
                raise ValueError(f"{name} must be [{wanted}], but is {list(shape)}")
        return sizes

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        sizes = self.usual | self.sizes({next(iter(self.axes)): main, **given})
        sizes = self.completed(sizes)
        return {name: tuple(sizes[axis] for axis in axes) for name, axes in self.axes.items()}

    def completed(self, sizes: dict[str, int]) -> dict[str, int]:
        """With those that follow from others."""
        return sizes

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        sizes = self.completed(self.sizes(shapes))
        return tuple(tuple(sizes[axis] for axis in axes) for axes in self.outputs)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        def along(axes: Sequence[str]) -> tuple[int | None, ...]:
            return tuple(self.independent.index(a) if a in self.independent else None for a in axes)

        sizes = self.sizes(shapes)
        return Split(
            tuple(sizes[axis] for axis in self.independent),
            {name: along(self.axes[name]) for name in shapes},
            tuple(map(along, self.outputs)),
        )
