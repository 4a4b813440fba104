"""Finds the axes along which a whole graph can be computed in parts."""

import math
from collections.abc import Sequence

from optest.model.programs import Shape, Step, Tensor
from optest.ops.core.geometry import AxisMap, Split
from optest.ops.registry import op_of

_Axis = tuple[str, int, int]
"""Of a tensor, by its key, or of a step's domain, by the step's number."""
_WHOLE: _Axis = ("whole", 0, 0)
"""Stands for all the axes that cannot be cut."""


class _Groups:
    """Axes that run together."""

    def __init__(self) -> None:
        self._parents: dict[_Axis, _Axis] = {}

    def of(self, axis: _Axis) -> _Axis:
        while axis in self._parents:
            axis = self._parents[axis]
        return axis

    def join(self, one: _Axis, other: _Axis) -> None:
        one, other = self.of(one), self.of(other)
        if one != other:
            self._parents[other if one == _WHOLE else one] = one if one == _WHOLE else other

    def keep_repeats_whole(self, axes: Sequence[_Axis]) -> None:
        """Two axes of one tensor that run together would be cut to their diagonal."""
        groups = list(map(self.of, axes))
        for group in groups:
            if groups.count(group) > 1:
                self.join(group, _WHOLE)


def _axes(tensor: Tensor) -> list[_Axis]:
    return [("tensor", tensor.key, axis) for axis in range(len(tensor.shape))]


def split_of(step: Step) -> Split:
    shapes = {name: tensor.shape for name, tensor in step.inputs.items()}
    if split := op_of(step).geometry.split(shapes, step.attrs):
        return split
    whole = {name: (None,) * len(shape) for name, shape in shapes.items()}
    return Split((), whole, tuple((None,) * len(t.shape) for t in step.outputs.values()))


def independent_axes(
    steps: Sequence[Step], splits: Sequence[Split], outputs: Sequence[Tensor]
) -> tuple[Shape, dict[int, AxisMap], list[AxisMap]]:
    """Their sizes, and the ones that each tensor and each step's domain run along."""
    groups = _Groups()
    read = {tensor.key for step in steps for tensor in step.inputs.values()}
    domains = [[("step", n, axis) for axis in range(len(s.domain))] for n, s in enumerate(splits)]
    for step, split, domain in zip(steps, splits, domains, strict=True):
        made = list(zip(step.outputs.values(), split.outputs, strict=True))
        for tensor, along in [*((t, split.inputs[n]) for n, t in step.inputs.items()), *made]:
            for axis, size, place in zip(_axes(tensor), tensor.shape, along, strict=True):
                if size != 1:
                    groups.join(axis, _WHOLE if place is None else domain[place])
        for place, axis in enumerate(domain):
            # No step may read a sum that is not finished.
            if split.domain[place] == 1 or any(t.key in read and place not in a for t, a in made):
                groups.join(axis, _WHOLE)
    tensors = {tensor.key: tensor for step in steps for tensor in step.tensors}
    for axes in [*map(_axes, tensors.values()), *domains]:
        groups.keep_repeats_whole(axes)
    largest_first = sorted(
        zip(splits, domains, strict=True), key=lambda pair: -math.prod(pair[0].domain)
    )
    sizes: dict[_Axis, int] = {}
    for split, domain in largest_first:
        for group, size in zip(map(groups.of, domain), split.domain, strict=True):
            sizes[group] = math.gcd(size, sizes.get(group, 0))
    sizes.pop(_WHOLE, None)
    for step, domain in zip(steps, domains, strict=True):
        # An output of a step that an axis passes by would be counted once for each part.
        if any(tensor in outputs for tensor in step.outputs.values()):
            sizes = {
                group: size for group, size in sizes.items() if group in map(groups.of, domain)
            }
    places = {group: place for place, group in enumerate(sizes)}

    def map_of(axes: Sequence[_Axis]) -> AxisMap:
        return tuple(places.get(groups.of(axis)) for axis in axes)

    maps = {key: map_of(_axes(tensor)) for key, tensor in tensors.items()}
    return tuple(sizes.values()), maps, list(map(map_of, domains))
