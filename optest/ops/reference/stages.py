"""Cuts a graph into stages, where no axis runs through all of it but each stage has one.

The logits of a fused linear cross-entropy are found a few classes at a time, and then read a few
rows at a time. Only what passes between the stages is held whole.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.data.threads import in_order
from optest.model.programs import Program, Step, Tensor, needed_for
from optest.ops.reference.blocks import BLOCK_ELEMENTS, Box, Tiling, tile
from optest.ops.reference.evaluation import Effort, evaluate_stage, mixes
from optest.ops.reference.graph import decomposed
from optest.ops.reference.means import as_sum
from optest.ops.reference.propagation import Doubt
from optest.ops.registry import op_of

HEAVY_BYTES = 1 << 28
"""A graph with lighter blocks stays whole."""
_MOST_STAGES = 8
_HELD_BYTES = 3 * 8
"""For an element between stages: its value, and both parts of its doubt."""


def _part(outputs: Sequence[Tensor], steps: Sequence[Step]) -> Program:
    needed = needed_for(outputs, steps)
    made = {tensor.key for step in needed for tensor in step.outputs.values()}
    read = {t.key: t for step in needed for t in step.inputs.values() if t.key not in made}
    return Program(tuple(read.values()), tuple(outputs), needed)


def working_bytes(stages: Sequence[Program]) -> int:
    """About how much memory it takes to judge them, a block at a time."""
    held = sum(tensor.size for stage in stages[:-1] for tensor in stage.outputs)
    return _HELD_BYTES * held + max(tile(stage).block_bytes(stage) for stage in stages)


def stages_of(program: Program) -> list[Program]:
    """The last gives the program's outputs. Just the program itself, unless cuts save much."""
    if all(tensor.size <= BLOCK_ELEMENTS for tensor in program.inputs):
        return [program]
    if (
        len(steps := decomposed(program.steps)) < 2
        or (whole := working_bytes([program])) < HEAVY_BYTES
    ):
        return [program]
    # Gradients of the user's function are bounded as a whole, and so are random choices.
    if any(op_of(step).is_random or (step.user and step.user.forward) for step in program.steps):
        return [program]
    largest = max(tensor.size for step in steps for tensor in step.tensors)
    stages, rest, options = list[Program](), list(steps), {whole // 2: [program]}
    for step in filter(mixes, steps):
        made = list(step.outputs.values())
        if len(stages) < _MOST_STAGES and not any(
            4 * tensor.size > largest or tensor in program.outputs for tensor in made
        ):
            tiling = tile(stage := _part(made, rest))
            if not any(tiling.is_summed(tensor.key) for tensor in made):
                stages, rest = [*stages, stage], [each for each in rest if each is not step]
                option = [*stages, _part(program.outputs, rest)]
                options.setdefault(working_bytes(option), option)
    return options[min(options)]


def _holds_subnormals(array: Array) -> bool:
    """Of the working type, which a kernel may read as 0."""
    dtype = dtype_of(array)
    if not (dtype and dtype.is_float and dtype.smallest_subnormal < dtype.working.smallest_normal):
        return False
    one, flags = dtype.bits.type(1), ["external_loop", "buffered", "zerosize_ok"]
    # Less its sign and then 1, a zero wraps round to the largest number.
    return dtype.is_exponent_only or any(
        ((bits << one) - one).min() < (2 << dtype.fraction_bits) - 1
        for bits in np.nditer(array.view(dtype.bits), flags, buffersize=BLOCK_ELEMENTS)  # type: ignore[arg-type]
    )


class _Ambiguous(Exception):
    """A stage's outputs have several right values, which only the whole graph can follow."""


class Staging:
    """The last stage of a program, with its inputs and their doubts."""

    divisor: float
    """Of the outputs, where a sum stands for a mean."""

    def __init__(
        self, program: Program, inputs: Mapping[int, Array], declared: str | None, effort: Effort
    ) -> None:
        *self._earlier, self.program = stages_of(program)
        self.inputs, self._effort = dict(inputs), effort
        self._doubts: dict[str | None, dict[int, Doubt]] = {}
        is_large = any(array.size > BLOCK_ELEMENTS for array in inputs.values())
        self.may_flush = not is_large or any(map(_holds_subnormals, inputs.values()))
        """One look at the narrow inputs spares each block a look at its wide ones."""
        try:
            if self._earlier and self.may_flush:
                raise _Ambiguous
            self._doubts_under(declared)
        except _Ambiguous:
            self._earlier, self.program, self.inputs = [], program, dict(inputs)
        summed = as_sum(program, inputs) if effort.sketch else None
        self.program, self.divisor = summed or (self.program, 1)
        self.tiling = tile(self.program)

    def load(self, box: Box) -> dict[int, Array]:
        if not self._earlier:
            return self.tiling.load(self.inputs, box)
        return _load(self.program, self.tiling, self.inputs, box)

    def doubts(self, box: Box, declared: str | None) -> dict[int, Doubt]:
        if not self._earlier:
            return {}
        try:
            return _in_box(self._doubts_under(declared), self.tiling, box)
        except _Ambiguous:  # only under this precision; with no doubts, the bound is no wider
            return {}

    def _doubts_under(self, declared: str | None) -> dict[int, Doubt]:
        if declared not in self._doubts:
            found: dict[int, Doubt] = {}
            for stage in self._earlier:
                found |= self._run(stage, declared, found)
            self._doubts[declared] = found
        return self._doubts[declared]

    def _run(
        self, stage: Program, declared: str | None, doubts: Mapping[int, Doubt]
    ) -> dict[int, Doubt]:
        tiling, tensors = tile(stage), stage.outputs
        values = {t.key: np.empty(t.shape, DTYPES[t.dtype].wide) for t in tensors}
        found = {t.key: Doubt(np.zeros(t.shape), np.zeros(t.shape)) for t in tensors}

        def fill(box: Box) -> None:
            given = _load(stage, tiling, self.inputs, box)
            own = _in_box(doubts, tiling, box)
            if (
                made := evaluate_stage(stage, given, declared, self._effort, lambda _: own)
            ) is None:
                raise _Ambiguous
            for key, (value, doubt) in zip(values, made, strict=True):
                values[key][region := tiling.region(key, box)] = value
                if doubt is not None:
                    found[key].limit[region], found[key].noise[region] = doubt.limit, doubt.noise

        list(in_order(fill, list(tiling.boxes()), tiling.most_at_once(stage)))
        self.inputs = values | self.inputs
        return {
            key: Doubt(d.limit, d.limit) if np.array_equal(d.limit, d.noise) else d
            for key, d in found.items()
            if d.limit.any()
        }


def _load(
    stage: Program, tiling: Tiling, arrays: Mapping[int, Array], box: Box
) -> dict[int, Array]:
    return tiling.load({tensor.key: arrays[tensor.key] for tensor in stage.inputs}, box)


def _in_box(doubts: Mapping[int, Doubt], tiling: Tiling, box: Box) -> dict[int, Doubt]:
    found = {}
    for key, doubt in doubts.items():
        limit = doubt.limit[region := tiling.region(key, box)]
        found[key] = Doubt(limit, limit if doubt.noise is doubt.limit else doubt.noise[region])
    return found
