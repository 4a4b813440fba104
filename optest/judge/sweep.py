"""One block-wise pass of the reference, which judges the outputs of several kernels at once.

Each kernel starts with no convention chosen. Where the data calls on one, its reading forks, and
after each block only the readings with the fewest mismatches go on. So a test passes only if one
reading fits every block.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import rounded, spacing, widen
from optest.judge.comparison import Comparison, compare
from optest.judge.tally import Tally, tally
from optest.model.programs import Program
from optest.model.tolerances import Tolerance
from optest.ops.blocks import Box, Region, join, region_key, tile
from optest.ops.conventions import Choices, Question
from optest.ops.evaluation import Estimate, distance, evaluate

Chosen = Mapping[Question, str]
Observer = Callable[[int, Region, Comparison], None]


@dataclass(frozen=True)
class Task:
    """What the kernels were given, and what the case says of the answer."""

    program: Program
    inputs: Mapping[int, Array]
    given: Mapping[str, Array] = field(default_factory=dict)
    pinned: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    outputs: Sequence[Array | None]
    tolerances: Sequence[Tolerance]
    precision: str

    @property
    def model(self) -> str | None:
        """The precision for which error bounds are needed, if any are."""
        return self.precision if any(t.kind == "auto" for t in self.tolerances) else None


@dataclass(frozen=True)
class Reading:
    """An answer, as it fares under one choice of conventions."""

    chosen: Chosen
    tallies: tuple[Tally, ...]
    sums: Mapping[tuple[int, tuple[int, ...]], tuple[Region, Estimate]] = field(
        default_factory=dict
    )
    """The outputs that blocks add up to, by output and region, until all blocks are in."""

    @property
    def mismatched(self) -> int:
        return sum(each.mismatched for each in self.tallies)


@dataclass
class Outcome:
    readings: list[Reading]
    """The best ones, which fare equally."""
    zeros_pass: list[bool]
    """For each output: whether all zeros would have been accepted."""
    all_zero: list[bool]


class _Block:
    def __init__(self, task: Task, values: Mapping[int, Array]) -> None:
        self.task = task
        self.values = values
        self.known: list[tuple[str | None, Choices, list[Estimate]]] = []

    def forks(self, chosen: Chosen, model: str | None) -> Iterator[tuple[Chosen, list[Estimate]]]:
        follow, estimates = self._evaluated(chosen, model)
        question = next((asked for asked in follow.asked if asked not in chosen), None)
        if question is None:
            yield chosen, estimates
            return
        choices = question[1].choices
        for choice in [name for name in choices if name in self.task.pinned] or choices:
            yield from self.forks({**chosen, question: choice}, model)

    def _evaluated(self, chosen: Chosen, model: str | None) -> tuple[Choices, list[Estimate]]:
        for known_model, follow, estimates in self.known:
            if known_model == model and all(
                chosen.get(q, q[1].choices[0]) == follow.chosen.get(q, q[1].choices[0])
                for q in follow.asked
            ):
                return follow, estimates
        follow = Choices(chosen)
        self.known.append((model, follow, evaluate(self.task.program, self.values, follow, model)))
        return follow, self.known[-1][2]


class Sweep:
    def __init__(self, task: Task, observer: Observer | None = None) -> None:
        self.task = task
        self.observer = observer
        self.outputs = task.program.outputs
        self.tiling = tile(task.program)
        self.summed = [self.tiling.is_summed(tensor.key) for tensor in self.outputs]

    def run(self, answers: Sequence[Answer], start: Chosen | None = None) -> list[Outcome]:
        count = len(self.outputs)
        first = Reading(start or {}, (Tally(),) * count)
        outcomes = [Outcome([first], [True] * count, [True] * count) for _ in answers]
        for box in self.tiling.boxes():
            block = _Block(self.task, self.tiling.load(self.task.inputs, box))
            for answer, outcome in zip(answers, outcomes, strict=True):
                self._advance(answer, outcome, block, box)
        for answer, outcome in zip(answers, outcomes, strict=True):
            outcome.readings = _best([self._close(answer, outcome, r) for r in outcome.readings])
        return outcomes

    def _advance(self, answer: Answer, outcome: Outcome, block: _Block, box: Box) -> None:
        regions = [self.tiling.region(tensor.key, box) for tensor in self.outputs]
        actual = tuple(
            None if array is None or summed else widen(array[region])
            for array, region, summed in zip(answer.outputs, regions, self.summed, strict=True)
        )
        compared: dict[int, list[Tally]] = {}
        readings = []
        for reading in outcome.readings:
            for chosen, estimates in block.forks(reading.chosen, answer.model):
                if id(estimates) not in compared:
                    compared[id(estimates)] = self._tallies(
                        answer, outcome, actual, estimates, regions
                    )
                sums = dict(reading.sums)
                for index, region in enumerate(regions):
                    if self.summed[index]:
                        key = (index, region_key(region))
                        sums[key] = region, join(sums.get(key, (region, None))[1], estimates[index])
                tallies = tuple(map(Tally.__add__, reading.tallies, compared[id(estimates)]))
                readings.append(Reading(chosen, tallies, sums))
        outcome.readings = _best(readings)

    def _tallies(
        self,
        answer: Answer,
        outcome: Outcome,
        actual: tuple[Array | None, ...],
        estimates: Sequence[Estimate],
        regions: Sequence[Region],
    ) -> list[Tally]:
        check = estimates[-1].accepts
        accepted = check(actual) if check else {}
        return [
            Tally()
            if (values := actual[i]) is None
            else self._judge(answer, outcome, i, regions[i], values, estimates[i], accepted)
            for i in range(len(self.outputs))
        ]

    def _close(self, answer: Answer, outcome: Outcome, reading: Reading) -> Reading:
        tallies = list(reading.tallies)
        for (index, _), (region, estimate) in reading.sums.items():
            if (array := answer.outputs[index]) is not None:
                actual = widen(array[region])
                tallies[index] += self._judge(answer, outcome, index, region, actual, estimate, {})
        return Reading(reading.chosen, tuple(tallies))

    def _judge(
        self,
        answer: Answer,
        outcome: Outcome,
        index: int,
        region: Region,
        actual: Array,
        estimate: Estimate,
        accepted: Mapping[str, Array],
    ) -> Tally:
        tensor, tolerance = self.outputs[index], answer.tolerances[index]
        dtype, given = DTYPES[tensor.dtype], self.task.given.get(tensor.name)
        if given is not None:
            estimate = _as_given(estimate, widen(given[region]), tensor.dtype, tolerance)
        comparison = compare(actual, estimate, dtype, tolerance)
        if outcome.zeros_pass[index]:
            outcome.all_zero[index] &= not comparison.expected.any()
            outcome.zeros_pass[index] = _zeros_pass(comparison, estimate, tensor.dtype, tolerance)
        if given is None and tensor.name in accepted:
            wrong = ~accepted[tensor.name].reshape(-1)
            error = np.where(wrong, np.maximum(comparison.error, np.finfo(float).tiny), 0)
            comparison = replace(comparison, wrong=wrong, error=error, allowed=np.zeros(wrong.size))
        if self.observer:
            self.observer(index, region, comparison)
        return tally(comparison)


def _best(readings: list[Reading]) -> list[Reading]:
    fewest = min(reading.mismatched for reading in readings)
    return [reading for reading in readings if reading.mismatched == fewest]


def _zeros_pass(seen: Comparison, estimate: Estimate, dtype: str, tolerance: Tolerance) -> bool:
    sizes = np.abs(seen.expected.astype(np.float64, copy=False))
    if not seen.wrong.any() and 1e-30 < sizes.max(initial=0) > 4 * seen.allowed.max(initial=0):
        exempt = tolerance.kind == "auto" and (
            estimate.flushed is not None or np.ndim(estimate.slack)
        )
        if not exempt:
            return False
    return not compare(np.zeros_like(seen.actual), estimate, DTYPES[dtype], tolerance).wrong.any()


def _as_given(estimate: Estimate, given: Array, dtype_name: str, tolerance: Tolerance) -> Estimate:
    """Expected values from the case take the reference's place."""
    dtype = DTYPES[dtype_name]
    if tolerance.kind != "auto" or not dtype.is_float:
        return Estimate(given)
    with np.errstate(all="ignore"):
        agrees, bound = distance(rounded(estimate.value, dtype), given) == 0, estimate.bound()
        # Figures that differ from the reference came from a kernel too, with errors of its own.
        theirs = 2 * bound + (bound > 0) * spacing(np.abs(given), dtype) / 2
    return Estimate(np.where(agrees, estimate.value, given), np.where(agrees, bound, theirs))
