"""Finds the parts of a test's inputs on which its wrong elements depend."""

from collections.abc import Iterator, Mapping, Sequence

from optest.data.dtypes import Array
from optest.model.programs import Program
from optest.model.results import OutputResult
from optest.ops.core.geometry import AxisMap
from optest.ops.reference.axes import independent_axes
from optest.ops.reference.blocks import Region
from optest.ops.reference.graph import decomposed


def inputs_behind_errors(
    program: Program, inputs: Mapping[int, Array], outputs: Sequence[OutputResult]
) -> Iterator[dict[int, Array]]:
    """For each of the worst elements, a view of every input: one element, a row, or more.

    Gives nothing for an element that depends on all of the inputs.
    """
    wrong = {output.name: output.evidence.worst for output in outputs if output.evidence}
    if not wrong:
        return
    _, maps = independent_axes(decomposed(program.steps), program.outputs)
    places: dict[tuple[tuple[int, int], ...], None] = {}
    for tensor in program.outputs:
        for element in wrong.get(tensor.name, ()):
            pairs = zip(maps.get(tensor.key, ()), element.index, strict=False)
            places[tuple((axis, at) for axis, at in pairs if axis is not None)] = None
    for place in filter(None, places):
        cuts: dict[int | None, slice] = {axis: slice(at, at + 1) for axis, at in place}
        yield {key: array[_region(maps.get(key, ()), cuts)] for key, array in inputs.items()}


def _region(along: AxisMap, cuts: Mapping[int | None, slice]) -> Region:
    return (*(cuts.get(axis, slice(None)) for axis in along), ...)
