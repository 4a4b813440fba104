"""One block-wise pass of the reference, which judges the outputs of several kernels at once.

Each kernel starts with no convention chosen. Where the data calls on one, its reading forks, and
after each block only the readings with the fewest mismatches go on. So a test passes only if one
reading fits every block.
"""

from collections.abc import Sequence
from dataclasses import field, replace
from functools import partial

from optest.data.threads import in_order
from optest.frozen import frozen
from optest.judge.examination import Answer, Block, Chosen, Examiner, Observer, Task
from optest.judge.tally import Tally
from optest.ops.reference.blocks import Box, Tiling
from optest.ops.reference.computation import Computation, computation_of
from optest.ops.reference.evaluation import FULL, first_effort
from optest.ops.reference.joining import Sums, add_share
from optest.ops.reference.stages import Staging


@frozen
class Reading:
    """An answer, as it fares under one choice of conventions."""

    chosen: Chosen
    tallies: tuple[Tally, ...]
    sums: Sums = field(default_factory=dict)
    """The outputs that blocks add up to, by output and region, until all blocks are in."""

    @property
    def mismatched(self) -> int:
        return sum(each.mismatched for each in self.tallies)

    @property
    def is_wrong(self) -> bool:
        return bool(self.mismatched) or any(t.drift and t.drift.describe("") for t in self.tallies)


def sweep(
    task: Task,
    answers: Sequence[Answer],
    start: Chosen | None = None,
    observer: Observer | None = None,
    *,
    until_wrong: bool = False,
) -> list[list[Reading]]:
    """For each answer, its best readings, which fare equally.

    `until_wrong` stops once every answer has a mismatch, and so leaves the tallies partial.
    """
    whole = computation_of(task.program)
    if observer or (effort := first_effort(whole)) == FULL:
        return _pass(task, whole, answers, start, observer, until_wrong)
    # What passes the narrower bound passes the full one, so only the rest needs that.
    quick = _pass(replace(task, effort=effort), whole, answers, start, None, until_wrong=True)
    doubtful = [answer for answer, found in zip(answers, quick, strict=True) if found[0].is_wrong]
    full = iter(_pass(task, whole, doubtful, start, None, until_wrong) if doubtful else ())
    return [next(full) if found[0].is_wrong else found for found in quick]


def _pass(
    task: Task,
    whole: Computation,
    answers: Sequence[Answer],
    start: Chosen | None,
    observer: Observer | None,
    until_wrong: bool,
) -> list[list[Reading]]:
    staging, count = Staging(whole, task.inputs, answers[0].model, task.effort), len(whole.outputs)
    examiners = [Examiner(task, answer, observer, [False] * count) for answer in answers]
    readings = [[Reading(start or {}, (Tally(),) * count)] for _ in answers]

    def examined_ahead(part: Tiling, box: Box) -> Block:
        """Threads only fill a block's cache, so their timing has no say in the verdict."""
        block = Block(task, staging, part, box)
        for examiner, current in zip(examiners, readings, strict=True):
            for reading in current:
                list(block.forks(examiner, reading.chosen))
        block.shed()
        return block

    for part in staging.parts:
        boxes = list(part.boxes())
        for block in in_order(partial(examined_ahead, part), boxes, part.most_at_once()):
            for number, examiner in enumerate(examiners):
                readings[number] = _advance(examiner, readings[number], block)
            if until_wrong and all(current[0].mismatched for current in readings):
                return readings
        for number, examiner in enumerate(examiners):
            readings[number] = _best([_close(examiner, reading) for reading in readings[number]])
    return [[each for each in best if not each.is_wrong] or best for best in readings]


def _advance(examiner: Examiner, readings: Sequence[Reading], block: Block) -> list[Reading]:
    advanced = []
    for reading in readings:
        for chosen, examination in block.forks(examiner, reading.chosen):
            sums = dict(reading.sums)
            for index, share in examination.shares.items():
                add_share(sums, index, block.regions[index], share, block.merge_of(index))
            tallies = tuple(map(Tally.__add__, reading.tallies, examination.tallies))
            advanced.append(Reading(chosen, tallies, sums))
    best = _best(advanced)
    for index in block.regions:
        examiner.strong[index] = all(reading.tallies[index].strong for reading in best)
    return best


def _close(examiner: Examiner, reading: Reading) -> Reading:
    if not reading.sums:
        return reading
    tallies = list(reading.tallies)
    for (index, _), (region, estimate) in reading.sums.items():
        tallies[index] += examiner.examine(index, region, estimate)
    return Reading(reading.chosen, tuple(tallies))


def _best(readings: list[Reading]) -> list[Reading]:
    if len(readings) == 1:
        return readings
    fewest = min(reading.mismatched for reading in readings)
    return [reading for reading in readings if reading.mismatched == fewest]
