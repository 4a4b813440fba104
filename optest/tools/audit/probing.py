"""Feeds wrong answers to each test's own comparison, and adds up what gets through."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from optest.engine.job.jobs import too_large
from optest.judge.masks import random_step
from optest.judge.verdict import would_pass
from optest.model.programs import Step
from optest.model.tests import Test
from optest.model.tolerances import AUTO
from optest.spec.tensors import given_outputs, make_inputs
from optest.syntax.problems import CaseError, Problems, error_at
from optest.tools.audit.answers import GROSS, WRONG_ANSWERS, right_answer, wrong_answers
from optest.tools.audit.variety import tried, untried

_ELEMENTS_AT_ONCE = 1 << 24
_COPIES = 8
"""An audit holds about as much as a run on this many backends."""


@dataclass(frozen=True)
class Probe:
    """How one output of one test fares."""

    id: str
    file: str
    line: int
    op: str
    dtype: str
    output: str
    tolerance: str
    caught: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)

    @property
    def is_loose(self) -> bool:
        """`auto` lets through only what a sound kernel might give, so only the others count."""
        return self.tolerance != str(AUTO) and any(kind in GROSS for kind in self.passed)


@dataclass(frozen=True)
class Hole:
    """Wrong answers that no test of an op catches in one dtype."""

    op: str
    dtype: str
    output: str
    passed: list[str]
    tests: int


@dataclass(frozen=True)
class Audit:
    tests: int
    probes: list[Probe]
    holes: list[Hole]
    untried: dict[str, list[str]]
    """By op."""
    left_out: dict[str, str]
    """Why, by id."""

    @property
    def exit_code(self) -> int:
        if self.holes or any(probe.is_loose for probe in self.probes):
            return 1
        return 0 if self.probes else 5


def audit_tests(tests: Sequence[Test]) -> Audit:
    """Raises InputError for the tests whose inputs or reference cannot be computed."""
    problems = Problems()
    probes: list[Probe] = []
    left_out = {test.id: reason for test in tests if (reason := _why_not(test))}
    by_op: dict[str, list[Step]] = defaultdict(list)
    kinds: dict[str, set[str]] = defaultdict(set)
    for test in (test for test in tests if test.id not in left_out):
        with problems.gathering(), np.errstate(all="ignore"):
            try:
                found, of_test = _probe(test)
            except CaseError as error:
                raise error_at(test, str(error)) from None
            probes += found
            ends = (test.program.forward[0], *test.program.backward[-1:])
            for step in (step for step in ends if not step.is_glue):
                by_op[step.op].append(step)
                kinds[step.op] |= of_test
    problems.raise_any()
    gaps = {op: missing for op in by_op if (missing := untried(by_op[op], kinds[op]))}
    return Audit(len(tests) - len(left_out), probes, list(_holes(probes)), gaps, left_out)


def _why_not(test: Test) -> str | None:
    if test.must_refuse:
        return "it expects an error"
    if any(not rule.backends and rule.matches(test, "") for rule in test.skip + test.xfail):
        return "it is marked skip or xfail on every backend"
    return "it would not fit in memory" if too_large(test, _COPIES) else None


def _kernel_name(test: Test) -> str:
    """An op's backward tests and the tests of its `_grad` partner check one kernel."""
    backward = test.program.backward
    if len(backward) == 1 and not random_step(test.program):
        return backward[0].op
    return test.op + " backward" * bool(backward)


def _probe(test: Test) -> tuple[list[Probe], set[str]]:
    inputs, given = make_inputs(test), given_outputs(test)
    right = right_answer(test, inputs, given)
    place = test.id, test.file, test.line, _kernel_name(test), test.dtype
    probes = [
        Probe(*place, tensor.name, str(test.tolerances.select(test.dtype, tensor.name)))
        for tensor in test.program.outputs
    ]
    wrong = wrong_answers(test, inputs, right)
    at_once = 1 + _ELEMENTS_AT_ONCE // max(1, *(array.size for array in right))
    # Optional outputs are left out, as a kernel may: a right mask would give a wrong output away.
    rest = [None if t.optional else a for t, a in zip(test.program.outputs, right, strict=True)]
    while batch := list(itertools.islice(wrong, at_once)):
        answers = [[*rest[:index], array, *rest[index + 1 :]] for _, index, array in batch]
        verdicts = would_pass(test, inputs, given, answers)
        for (kind, index, _), passes in zip(batch, verdicts, strict=True):
            (probes[index].passed if passes else probes[index].caught).append(kind)
    return [probe for probe in probes if probe.passed or probe.caught], tried(test, inputs)


def _holes(probes: Sequence[Probe]) -> Iterator[Hole]:
    groups: dict[tuple[str, str, str], list[Probe]] = defaultdict(list)
    for probe in probes:
        groups[probe.op, probe.dtype, probe.output].append(probe)
    for key, group in groups.items():
        passed = {kind for probe in group for kind in probe.passed}
        passed -= {kind for probe in group for kind in probe.caught}
        if passed:
            yield Hole(*key, [kind for kind in WRONG_ANSWERS if kind in passed], len(group))
