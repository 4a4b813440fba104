"""From the outputs of a test's kernels to a verdict on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.frozen import frozen
from optest.judge import guards
from optest.judge.drift import Drift
from optest.judge.examination import Answer, Task
from optest.judge.independence import has_independent_data
from optest.judge.masks import random_step, read_mask
from optest.judge.sweep import Reading, sweep
from optest.model.programs import Step
from optest.model.results import Finding, OutputResult
from optest.model.tests import Test
from optest.model.tolerances import AUTO, Tolerances
from optest.ops.registry import op_of

Outputs = Sequence[Array | None]
_SMALL_SAMPLE = 1024


@frozen
class Trial:
    """What one backend gave."""

    first: Outputs
    second: Outputs
    reseeded: Outputs | None = None
    """For a random op, a third run with another seed."""
    precision: str = "working"
    tolerances: Tolerances = field(default_factory=Tolerances)
    """The backend's own, which apply where the case leaves `auto`."""


@dataclass
class Verdict:
    findings: list[Finding]
    outputs: list[OutputResult]
    convention: str | None
    warnings: list[str]
    hints: list[str]
    """What would explain the failure."""


def judge(
    test: Test, inputs: Sequence[Array], given: Mapping[str, Array], trials: Sequence[Trial]
) -> list[Verdict]:
    task = _task(test, inputs, given)
    if step := random_step(test.program):
        judge_one = _judge_mask if op_of(step).random else _judge_sample
        return [judge_one(test, task, step, trial) for trial in trials]
    answers = [_answer(test, trial, trial.first) for trial in trials]
    swept = sweep(task, answers) if trials else []
    return [
        _judge_runs(test, trial, (task, task), readings)
        for trial, readings in zip(trials, swept, strict=True)
    ]


def would_pass(
    test: Test,
    inputs: Sequence[Array],
    given: Mapping[str, Array],
    answers: Sequence[Outputs],
    precision: str = "working",
) -> list[bool]:
    """As `judge` would decide for kernels that always give these, without saying why."""
    trials = [Trial(outputs, outputs, precision=precision) for outputs in answers]
    if random_step(test.program):
        return [not verdict.findings for verdict in judge(test, inputs, given, trials)]
    swept = sweep(_task(test, inputs, given), [_answer(test, t, t.first) for t in trials])
    return [not readings[0].is_wrong for readings in swept]


def _task(test: Test, inputs: Sequence[Array], given: Mapping[str, Array]) -> Task:
    arrays = {tensor.key: array for tensor, array in zip(test.program.inputs, inputs, strict=True)}
    known: list[bool] = []

    def is_independent() -> bool:  # `cache` takes longer to set up than a small test to compare
        if not known:
            known.append(has_independent_data(test, inputs))
        return known[0]

    return Task(test.program, arrays, given, test.conventions, is_independent)


def _answer(test: Test, trial: Trial, outputs: Outputs) -> Answer:
    tolerances = []
    for tensor in test.program.outputs:
        own = test.tolerances.select(test.dtype, tensor.name)
        tolerances.append(trial.tolerances.select(test.dtype, tensor.name) if own == AUTO else own)
    return Answer(outputs, tolerances, trial.precision)


def _judge_sample(test: Test, task: Task, step: Step, trial: Trial) -> Verdict:
    from optest.judge.samples import read_sample

    (tensor,), (first,), (second,) = test.program.outputs, trial.first, trial.second
    assert first is not None and second is not None
    if not guards.same_bits(first, second):
        found = guards.unwritten(tensor, first, second)
        found = found or guards.differing(tensor, first, second, " with one seed")
        return Verdict([found], [], None, [], [])
    sample = read_sample(task, step, first, trial.precision)
    fault = next(sample.faults(), None)
    for other in trial.reseeded or ():
        if not fault and other is not None:
            is_alike = sample.is_much_like(read_sample(task, step, other, trial.precision, run=1))
            fault = "another seed gave much the same values" if is_alike else None
    findings = [Finding("distribution", tensor.name, fault)] if fault else []
    # A large sample always shows a constant, unless that is all that can be drawn.
    is_weak = tensor.size <= _SMALL_SAMPLE and bool(first.any())
    is_weak = is_weak and not any(
        read_sample(task, step, np.zeros_like(first), trial.precision).faults()
    )
    return Verdict(findings, [], None, [_weak(tensor.name)] * is_weak, [])


def _judge_mask(test: Test, task: Task, step: Step, trial: Trial) -> Verdict:
    mask = read_mask(task, step, trial.first, trial.precision)
    repeats = all(map(guards.same_bits, trial.first, trial.second))
    again = mask if repeats else read_mask(task, step, trial.second, trial.precision)
    reseeded = read_mask(task, step, trial.reseeded, trial.precision) if trial.reseeded else None
    tasks = (mask.bound_into(task), again.bound_into(task))
    (readings,) = sweep(tasks[0], [_answer(test, trial, trial.first)])
    verdict = _judge_runs(test, trial, tasks, readings)
    # All zeros would be read as another mask, so only the statistics can turn them away.
    verdict.warnings = [_weak(test.program.outputs[0].name)] * mask.all_dropped_would_pass
    if all(finding.kind != "unwritten" for finding in verdict.findings):
        verdict.findings += mask.findings(test.program.outputs[0].name, again, reseeded)
    return verdict


def _judge_runs(
    test: Test, trial: Trial, tasks: tuple[Task, Task], readings: list[Reading]
) -> Verdict:
    """The second run is judged only where it differs from the first."""
    task, answer = tasks[0], _answer(test, trial, trial.first)
    pairs = zip(test.program.outputs, trial.first, trial.second, strict=True)
    changed = [(tensor, a, b) for tensor, a, b in pairs if not guards.same_bits(a, b)]
    left = [guards.unwritten(t, a, b) for t, a, b in changed if a is not None and b is not None]
    findings = [finding for finding in left if finding]
    if changed and not findings:
        second = _answer(test, trial, trial.second)
        (later,) = sweep(tasks[1], [second])
        wrong = [each[0].is_wrong for each in (readings, later)]
        if wrong[0] != wrong[1]:
            why = f", and only the {'second' if wrong[0] else 'first'} is right"
            findings.append(guards.differing(*changed[0], why))
        elif wrong[0] or test.deterministic:
            findings.append(guards.differing(*changed[0], ""))
        if wrong == [False, True]:
            task, answer, readings = tasks[1], second, later
    verdict = _describe(test, task, answer, readings)
    verdict.findings[:0] = findings
    return verdict


def _describe(test: Test, task: Task, answer: Answer, readings: list[Reading]) -> Verdict:
    best = readings[0]
    verdict = Verdict([], [], _convention(readings, test.conventions), [], [])
    for index, (tensor, tally) in enumerate(zip(test.program.outputs, best.tallies, strict=True)):
        if answer.outputs[index] is None:
            continue
        tolerance = str(answer.tolerances[index])
        verdict.outputs.append(
            OutputResult(
                name=tensor.name,
                shape=list(tensor.shape),
                dtype=tensor.dtype,
                size=tensor.size,
                tolerance=tolerance,
                mismatched=tally.mismatched,
                max_abs_error=tally.max_abs_error,
                max_rel_error=tally.max_rel_error,
                worst_error=tally.worst_error,
                worst_allowed=tally.worst_allowed,
            )
        )
        if tally.mismatched:
            count = f"{tally.mismatched:,} of {tensor.size:,} elements of {tensor.name}"
            verb = "is" if tally.mismatched == 1 else "are"
            message = f"{count} {verb} wrong (tolerance: {tolerance})"
            verdict.findings.append(Finding("mismatch", tensor.name, message))
        # Beside wrong elements, only what holds for the whole output is news.
        describe = Drift.of_whole if tally.mismatched else Drift.describe
        if tally.drift and (drifting := describe(tally.drift, tensor.name)):
            verdict.findings.append(Finding("drift", tensor.name, drifting))
        if tally.nonzero and not tally.strong:
            verdict.warnings.append(_weak(tensor.name))
    if best.is_wrong:
        _explain(verdict, test, task, answer, best)
    return verdict


def _explain(verdict: Verdict, test: Test, task: Task, answer: Answer, best: Reading) -> None:
    """Adds evidence, diagnoses and hints, whose imports a green run need not pay for."""
    from optest.judge.diagnosis import diagnose
    from optest.judge.evidence import witness
    from optest.judge.hints import convention_hints, declaration_hints

    if best.mismatched:
        witnesses = witness(task, answer, best.chosen)
        given = [
            (a, seen) for a, seen in zip(answer.outputs, witnesses, strict=True) if a is not None
        ]
        for index, (output, seen) in enumerate(given):
            if (result := verdict.outputs[index]).mismatched:
                evidence, diagnosis = seen.evidence(task), diagnose(task, seen, output, best.chosen)
                verdict.outputs[index] = replace(result, evidence=evidence, diagnosis=diagnosis)
        verdict.hints += convention_hints(task, answer, best.chosen, witnesses)
    verdict.hints += declaration_hints(task, answer, DTYPES[test.dtype], best)


def _weak(output: str) -> str:
    return f"weak: all zeros would pass for {output}"


def _convention(readings: list[Reading], pinned: Sequence[str]) -> str | None:
    """The pinned choices, and those that fit better than some other would."""
    names = list(pinned)
    for question, choice in readings[0].chosen.items():
        fitting = {reading.chosen.get(question) for reading in readings}
        if not fitting >= set(question[1].choices):
            names.append(choice)
    return ", ".join(dict.fromkeys(names)) or None
