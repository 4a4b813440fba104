"""Finds a way to judge a large program in little memory, where no axis runs through all of it.

The logits of a fused linear cross-entropy are found in a stage of their own, a few classes at a
time, and then read a few rows at a time. The two gradients of a product are judged one after the
other, each along its own axes.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from optest.data.dtypes import DTYPES, Array
from optest.frozen import frozen
from optest.model.programs import Step, Tensor
from optest.ops.reference import blocks
from optest.ops.reference.computation import Computation
from optest.ops.reference.evaluation import mixes
from optest.ops.reference.moves import after_moves, run_moves
from optest.ops.reference.wholes import weighed, with_wholes
from optest.ops.registry import op_of

HEAVY_BYTES = 1 << 28
"""A plan that takes less is good enough."""
_WORTH_A_CHANGE = 2 / 3
"""Of the memory. A plan with more pieces is chosen only if it takes no more than this."""
_MOST_STAGES = 8
_MOST_REPEATED = 3
"""Parts that share steps may do this many times the work of one."""
_HELD_BYTES = 3 * 8
"""For an element between stages: its value, and both parts of its doubt."""


@frozen
class Plan:
    moves: Sequence[Step]
    """These run first, whole."""
    stages: Sequence[Computation]
    """Each is computed in blocks, and its outputs are held whole for what follows."""
    parts: Sequence[Computation]
    """Each gives some of the program's outputs, and is judged in blocks."""

    def working_bytes(self) -> int:
        """About how much memory it takes, a block at a time."""
        moved = (tensor for step in self.moves for tensor in step.outputs.values())
        held = sum(tensor.size * DTYPES[tensor.dtype].itemsize for tensor in moved)
        held += _HELD_BYTES * sum(tensor.size for stage in self.stages for tensor in stage.outputs)
        return held + max(blocks.tile(each).working_bytes for each in (*self.stages, *self.parts))

    def begin(
        self, inputs: Mapping[int, Array]
    ) -> tuple[dict[int, Array], list[blocks.Tiling], list[blocks.Tiling]]:
        """The inputs with the moves' results beside them, and the stages and parts in blocks."""
        arrays = run_moves(self.moves, inputs)
        stages, parts = (
            [blocks.tile(weighed(each, arrays)) for each in some]
            for some in (self.stages, self.parts)
        )
        return arrays, stages, parts


def plan_of(computation: Computation, *, may_stage: bool = True) -> Plan:
    best = Plan((), (), (with_wholes(computation),))
    if computation.largest <= blocks.BLOCK_ELEMENTS:
        return best
    if any(op_of(step).is_random for step in computation.steps):  # its mask is read as a whole
        return best
    least, options = best.working_bytes(), _options(computation, may_stage)
    while least >= HEAVY_BYTES and (plan := next(options, None)):
        if (needed := plan.working_bytes()) <= _WORTH_A_CHANGE * least:
            best, least = plan, needed
    return best


def _options(computation: Computation, may_stage: bool) -> Iterator[Plan]:
    """The simpler ones first."""
    moves, rest = after_moves(computation)
    starts: list[tuple[Sequence[Step], Computation]] = [((), computation)]
    starts += [(moves, rest)] * bool(moves)
    if any(op_of(step).apart for step in computation.steps):
        starts += [(moves, _one_output_each(start)) for moves, start in starts]
    starts = [(moves, with_wholes(start)) for moves, start in starts]
    for most_held in (0, computation.largest // 4, computation.largest) if may_stage else (0,):
        for own_moves, start in starts:
            for stages, last in _staged(start, most_held) if most_held else [((), start)]:
                yield Plan(own_moves, stages, (last,))
                if parts := _by_output(last):
                    yield Plan(own_moves, stages, parts)


def _one_output_each(computation: Computation) -> Computation:
    def apart(step: Step) -> list[Step]:
        if not (ops := op_of(step).apart):
            return [step]
        return [replace(step, op=ops[n].name, outputs={n: t}) for n, t in step.outputs.items()]

    steps = list(itertools.chain.from_iterable(map(apart, computation.steps)))
    return computation.part(computation.outputs, steps)


def _staged(
    computation: Computation, most_held: int
) -> Iterator[tuple[Sequence[Computation], Computation]]:
    """With one stage more each time. A stage ends at a step that mixes elements."""
    stages, rest = list[Computation](), list(computation.steps)
    for step in filter(mixes, computation.steps):
        made = list(step.outputs.values())
        if len(stages) < _MOST_STAGES and not any(
            tensor.size > most_held or tensor in computation.outputs for tensor in made
        ):
            stages = [*stages, computation.part(made, rest)]
            rest = [each for each in rest if each is not step]
            yield stages, computation.part(computation.outputs, rest)


def _by_output(computation: Computation) -> list[Computation]:
    """A part for each step that makes outputs. Empty where there is one, or they share too much."""

    def work(steps: Sequence[Step]) -> int:
        return sum(tensor.size for step in steps for tensor in step.tensors)

    groups: list[list[Tensor]] = [
        [tensor for tensor in step.outputs.values() if tensor in computation.outputs]
        for step in computation.steps
    ]
    parts = [computation.part(outputs, computation.steps) for outputs in groups if outputs]
    repeated = sum(work(part.steps) for part in parts)
    return parts if len(parts) > 1 and repeated <= _MOST_REPEATED * work(computation.steps) else []
