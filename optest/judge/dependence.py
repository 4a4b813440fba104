"""Finds the parts of a test's inputs on which its wrong elements depend."""

from collections.abc import Iterator, Mapping, Sequence

from optest.data.dtypes import Array
from optest.model.programs import Program
from optest.model.results import OutputResult
from optest.ops.reference.blocks import finest
from optest.ops.reference.computation import computation_of


def inputs_behind_errors(
    program: Program, inputs: Mapping[int, Array], outputs: Sequence[OutputResult]
) -> Iterator[dict[int, Array]]:
    """For each of the worst elements, a view of every input: one element, a row, or more.

    Gives nothing for an element that depends on all of the inputs.
    """
    wrong = {output.name: output.evidence.worst for output in outputs if output.evidence}
    if not wrong:
        return
    tiling = finest(computation_of(program))
    domain, maps = tiling.domain, tiling.maps
    places: dict[tuple[tuple[int, int], ...], None] = {}
    for tensor in program.outputs:
        for element in wrong.get(tensor.name, ()):
            axes = zip(maps.get(tensor.key, ()), element.index, tensor.shape, strict=False)
            places[tuple((a, at * domain[a] // n) for a, at, n in axes if a is not None)] = None
    for place in filter(None, places):
        box = [slice(0, size) for size in domain]
        for axis, at in place:
            box[axis] = slice(at, at + 1)
        yield {key: array[tiling.region(key, tuple(box))] for key, array in inputs.items()}
