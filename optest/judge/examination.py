"""One block of a test: its references, and how each kernel's output fares against them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import partial

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import rounded, spacing, widen
from optest.frozen import frozen
from optest.judge import drift
from optest.judge.comparison import Comparison, compare, zeros_pass
from optest.judge.tally import Tally, tally
from optest.model.programs import Program
from optest.model.tolerances import Tolerance
from optest.ops.core.conventions import Choices, Question
from optest.ops.core.geometry import Merge
from optest.ops.reference.blocks import Box, Region, Tiling
from optest.ops.reference.estimates import Estimate, distance
from optest.ops.reference.evaluation import FULL, Effort, evaluate
from optest.ops.reference.stages import Staging

Chosen = Mapping[Question, str]
Observer = Callable[[int, Region, Comparison], None]
"""Is shown each region of each output once, by the output's number, in any order and thread."""


@frozen
class Task:
    """What the kernels were given, and what the case says of the answer."""

    program: Program
    inputs: Mapping[int, Array]
    given: Mapping[str, Array] = field(default_factory=dict)
    pinned: Sequence[str] = ()
    is_independent: Callable[[], bool] = lambda: False
    """Whether the data make roundings independent."""
    effort: Effort = FULL


@frozen
class Answer:
    outputs: Sequence[Array | None]
    tolerances: Sequence[Tolerance]
    precision: str

    @property
    def model(self) -> str | None:
        """The precision for which error bounds are needed, if any are."""
        return self.precision if any(t.kind == "auto" for t in self.tolerances) else None


@frozen
class Examiner:
    """Compares regions of one answer."""

    task: Task
    answer: Answer
    observer: Observer | None
    strong: list[bool]
    """For each output: whether some region is known in which all zeros would not pass."""

    def examine(
        self, index: int, region: Region, estimate: Estimate, accepted: Array | None = None
    ) -> Tally:
        array = self.answer.outputs[index]
        if array is None:
            return Tally()
        tensor, tolerance = self.task.program.outputs[index], self.answer.tolerances[index]
        dtype, given = DTYPES[tensor.dtype], self.task.given.get(tensor.name)
        if given is not None:
            estimate, accepted = _as_given(estimate, widen(given[region]), dtype, tolerance), None
        whole = accepted is not None
        actual = widen(array[region])
        comparison = compare(actual, estimate, dtype, tolerance, whole=whole)
        if accepted is not None:
            wrong = ~accepted.reshape(-1)
            error = np.where(wrong, np.maximum(comparison.error, np.finfo(float).tiny), 0)
            comparison = replace(comparison, wrong=wrong, error=error, allowed=np.zeros(wrong.size))
        if self.observer:
            self.observer(index, region, comparison)
        if whole:  # the op's own check allows no error of its own, though later steps must
            estimate = Estimate(estimate.value, slack=estimate.slack)
        strong, found = self.strong[index] or not zeros_pass(estimate, dtype, tolerance), None
        may_drift = estimate.may_scatter and tolerance.kind == "auto" and dtype.is_float
        if may_drift and actual.size and not (whole or self.observer):
            with np.errstate(all="ignore"):
                is_needed = not (strong and drift.is_rounded_once(actual, estimate, dtype))
                if is_needed and (allowance := drift.allowance_of(estimate, dtype, tolerance)):
                    found = drift.measure(actual, allowance, tensor, region)
                    strong = strong or allowance.zeros_fail(tensor)
        strong = strong or dtype.is_exponent_only  # which has no zero
        nonzero = not strong and bool(rounded(estimate.value, dtype).any())
        counted = tally(comparison, strong=strong, nonzero=nonzero)
        return counted if found is None else replace(counted, drift=found)


@frozen
class Examination:
    """One answer in one block, under the conventions of `follow`."""

    follow: Choices
    tallies: Sequence[Tally]
    shares: Mapping[int, Estimate]
    """By output, this block's part of those that several blocks add up to."""


class Block:
    def __init__(self, task: Task, staging: Staging, part: Tiling, box: Box) -> None:
        self.task = task
        self.staging = staging
        self.part = part
        self.box = box
        keys = [tensor.key for tensor in task.program.outputs]
        self.regions = {
            keys.index(t.key): part.region(t.key, box) for t in part.computation.outputs
        }
        """Of the part's outputs, by their numbers in the program."""
        self._values: Mapping[int, Array] = {}
        self._evaluations: list[tuple[str | None, Choices, list[Estimate]]] = []
        self._examinations: list[tuple[Examiner, Examination]] = []

    def forks(self, examiner: Examiner, chosen: Chosen) -> Iterator[tuple[Chosen, Examination]]:
        """`chosen`, completed in every way for the conventions that this block calls on."""
        examination = self._examined(examiner, chosen)
        question = next((asked for asked in examination.follow.asked if asked not in chosen), None)
        if question is None:
            yield chosen, examination
            return
        choices = question[1].choices
        for choice in [name for name in choices if name in self.task.pinned] or choices:
            yield from self.forks(examiner, {**chosen, question: choice})

    def merge_of(self, index: int) -> Merge | None:
        return self.part.merges.get(self.task.program.outputs[index].key)

    def shed(self) -> None:
        """Let the arrays go while they are warm in the cache. The examinations stay."""
        self._values, self._evaluations = {}, []

    def _examined(self, examiner: Examiner, chosen: Chosen) -> Examination:
        for known, examination in self._examinations:
            if known is examiner and _serves(examination.follow, chosen):
                return examination
        follow, estimates = self._evaluated(examiner.answer.model, chosen)
        accepted: Mapping[str, Array] = {}
        if check := estimates[-1].accepts:
            arrays = ((examiner.answer.outputs[index], at) for index, at in self.regions.items())
            accepted = check(tuple(None if a is None else widen(a[region]) for a, region in arrays))
        outputs, shares = self.task.program.outputs, {}
        tallies = [Tally()] * len(outputs)
        for (index, region), estimate in zip(self.regions.items(), estimates, strict=True):
            if self.part.is_summed(outputs[index].key):
                shares[index] = estimate.settled()
            else:
                right = accepted.get(outputs[index].name)
                tallies[index] = examiner.examine(index, region, estimate, right)
        self._examinations.append((examiner, Examination(follow, tallies, shares)))
        return self._examinations[-1][1]

    def _evaluated(self, model: str | None, chosen: Chosen) -> tuple[Choices, list[Estimate]]:
        for known, follow, estimates in self._evaluations:
            if known == model and _serves(follow, chosen):
                return follow, estimates
        self._values = self._values or self.part.load(self.staging.inputs, self.box)
        follow = Choices(chosen)
        independent = model not in (None, "working") and self.task.is_independent()
        estimates = evaluate(
            self.part.within(self.box),
            self._values,
            follow,
            model,
            independent=independent,
            effort=self.task.effort,
            earlier=partial(self.staging.doubts, self.part, self.box),
            may_flush=self.staging.may_flush,
        )
        self._evaluations.append((model, follow, estimates))
        return follow, estimates


def _serves(follow: Choices, chosen: Chosen) -> bool:
    """Whether a reference that followed one set of choices would give the same under another."""
    return all(
        chosen.get(asked, asked[1].choices[0]) == follow.chosen.get(asked, asked[1].choices[0])
        for asked in follow.asked
    )


def _as_given(estimate: Estimate, given: Array, dtype: DType, tolerance: Tolerance) -> Estimate:
    """Expected values from the case take the reference's place."""
    if tolerance.kind != "auto" or not dtype.is_float:
        return Estimate(given)
    with np.errstate(all="ignore"):
        agrees, bound = distance(rounded(estimate.value, dtype), given) == 0, estimate.bound()
        # Figures that differ from the reference came from a kernel too, with errors of its own.
        theirs = 2 * bound + (bound > 0) * spacing(np.abs(given), dtype) / 2
    return Estimate(np.where(agrees, estimate.value, given), np.where(agrees, bound, theirs))
