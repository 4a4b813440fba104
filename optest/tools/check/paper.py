"""Sets each kernel's exam, as though a case file had asked for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optest import host
from optest.data.dtypes import DTYPES
from optest.engine.job.jobs import too_large
from optest.engine.session import Session
from optest.model.tests import Test
from optest.ops.core.recipes import INITIAL
from optest.ops.core.record import Op
from optest.ops.registry import find_op
from optest.report.quorum import STATED
from optest.spec.cases import Case
from optest.spec.exams.drawing import as_input_error, draw_exam
from optest.spec.exams.fitting import NoFit
from optest.spec.exams.forms import size_names
from optest.spec.expansion import expand
from optest.spec.flags import case_from, case_keys, op_named, with_model
from optest.spec.ids import case_label, file_prefix
from optest.syntax.problems import Problem, Problems, suggest, usage_error
from optest.tools.check.subjects import Subject, subjects_by_backend

_STATED = {"name": STATED, "data": INITIAL, "golden": "live", "timeout": 1800}
_BYTES_PER_STATED = 24
"""For each element of an input or a parameter: the copies in the runner and in the worker."""


@dataclass(frozen=True)
class Brief:
    """What the user asks of the exams."""

    ops: Sequence[str]
    level: str = "standard"
    dtypes: Sequence[str] = ()
    sizes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    shapes: str | None = None
    backward: bool = False
    seed: int | None = None
    arrays: str = ""
    attrs: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Paper:
    tests: dict[str, Test] = field(default_factory=dict)
    """By local id."""
    gaps: list[str] = field(default_factory=list)
    """Why a kernel has no exam."""
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """The ops that are in KernelBench's form."""


def set_paper(brief: Brief, session: Session) -> Paper:
    """Raises InputError."""
    spellings = map(with_model, brief.ops)
    named = {(op := op_named(each, brief.arrays)).name: (each, op) for each in spellings}
    paper, sized_names = Paper(), set[str]()
    for request, subjects in subjects_by_backend(session, list(named)).items():
        for name in (name for name in named if not any(each.serves(name) for each in subjects)):
            others = ", ".join(dict.fromkeys(each.op for each in subjects))
            paper.gaps.append(f"{request} has no kernel for {name}; it has {others or 'none'}")
        if not subjects and not named:
            paper.gaps.append(f"{request} has no kernel that is named like an op")
        for subject in subjects:
            for spelling, op in _ops_for(subject, named, paper):
                sized_names |= _add_exam(paper, brief, subject, spelling, op)
    known = {
        name for _, op in named.values() for a in op.all_attrs for name in (a.name, *a.spellings)
    }
    for name in (name for name in brief.attrs if name not in known):
        raise usage_error(f"no op that is named has an attr {name}", suggest(name, sorted(known)))
    if sized_names and (unknown := sorted(brief.sizes.keys() - sized_names)):
        fix = f"the sizes are {', '.join(sorted(sized_names))}"
        raise usage_error(f"no exam has a size {unknown[0]}", fix)
    return paper


def _ops_for(
    subject: Subject, named: Mapping[str, tuple[str, Op]], paper: Paper
) -> Iterator[tuple[str, Op]]:
    if named:
        yield from (each for name, each in named.items() if subject.serves(name))
    elif op := find_op(subject.op):
        yield op.name, op
    else:
        fix = f"name its reference, as in `optest check model.py:{subject.op}`"
        cause = f"{subject.op} is not in the catalogue, so it has no exam"
        paper.gaps.append(str(Problem(subject.file, subject.line, cause, fix)))


def _add_exam(paper: Paper, brief: Brief, subject: Subject, spelling: str, op: Op) -> set[str]:
    """Gives the names of the exam's sizes."""
    dtypes = [each for each in brief.dtypes if not subject.dtypes or each in subject.dtypes]
    dtypes = dtypes if brief.dtypes else list(subject.dtypes or op.usual_dtypes)
    keys: dict[str, object] = {"name": "exam", "exam": brief.level}
    keys |= case_keys(spelling, op, brief.shapes, brief.arrays, brief.attrs)
    names = size_names(_case(keys, subject))
    if sizes := {name: list(values) for name, values in brief.sizes.items() if name in names}:
        keys["sizes"] = sizes
    failures: dict[str, list[str]] = {}
    if not (dtypes := [each for each in dtypes if DTYPES[each].kind in op.kinds]):
        cause = f"this {op.name} takes no {' or '.join(brief.dtypes or subject.dtypes)}"
        paper.remarks.append(str(Problem(subject.file, subject.line, cause)))
    for dtype in dtypes:
        backward = brief.backward and DTYPES[dtype].is_float and not op.wrt
        case = _case(keys | {"backward": backward}, subject)
        prefix = file_prefix(subject.file) + case_label(case, stands_alone=True)
        try:
            drawn = draw_exam(case, prefix, dtype, brief.level, brief.seed, subject.conditions)
        except NoFit as failure:
            if not failure.unmet:
                raise as_input_error(case, failure) from None
            failures.setdefault(" and ".join(failure.unmet), []).append(dtype)
        else:
            for test in drawn:
                paper.tests.setdefault(test.local_id, test)
            if op.geometry.follows_attrs:
                _add_stated_size(
                    paper, brief, _case(keys | _STATED | {"dtype": dtype}, subject, "exam", "sizes")
                )
    for unmet, own in failures.items():
        cause = f"found no {' or '.join(own)} input for {op.name} that fits: it {unmet}"
        fix = "give sizes that do with --size, or shapes with --shapes"
        # An entry that names no dtypes may choose among them under `when`.
        is_gap = subject.dtypes or sum(map(len, failures.values())) == len(dtypes)
        problem = Problem(subject.file, subject.line, cause, fix if is_gap else "")
        (paper.gaps if is_gap else paper.remarks).append(str(problem))
    return names


def _add_stated_size(paper: Paper, brief: Brief, case: Case) -> None:
    """A problem's own sizes, under `thorough` or where they are small."""
    from optest.ops.reference.own.problems import ProblemReference
    from optest.ops.reference.own.records import reference_of

    step = case.chain[0]
    assert step.user is not None
    problem = reference_of(step.user, step.op.name)
    assert isinstance(problem, ProblemReference)
    paper.problems.append(step.op.name)
    if brief.level != "thorough" and not problem.is_surely_small():
        return
    problems, tests = Problems(), list[Test]()
    if problem.stated_elements() * _BYTES_PER_STATED < host.usable_memory():
        prefix = file_prefix(case.leaf.home.file) + case_label(case, stands_alone=True)
        tests = [
            test for test in expand(case, prefix, brief.seed, problems) if not too_large(test, 1)
        ]
        problems.raise_any()
    paper.tests |= {test.local_id: test for test in tests}
    paper.remarks += [f"{step.user.file}: the stated size would not fit in memory"] * (not tests)


def _case(keys: Mapping[str, Any], subject: Subject, *without: str) -> Case:
    """Its place is the kernel's, where annotations of its failures belong."""
    kept = {key: value for key, value in keys.items() if key not in without}
    return case_from(kept, subject.file, subject.line)
