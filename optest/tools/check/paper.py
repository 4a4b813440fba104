"""Sets each kernel's exam, as though a case file had asked for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optest.data.dtypes import DTYPES
from optest.engine.process.worker import Worker
from optest.model.tests import Test
from optest.ops.core.record import Op
from optest.ops.core.templates import split_shapes
from optest.ops.registry import find_op
from optest.spec.cases import Case, read_case
from optest.spec.chain import read_chain
from optest.spec.exams.drawing import as_input_error, draw_exam
from optest.spec.exams.fitting import NoFit
from optest.spec.exams.forms import size_names
from optest.spec.ids import case_label, file_prefix
from optest.spec.nesting import Flattener
from optest.spec.sizes import sized
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar
from optest.syntax.problems import Problem, Problems, usage_error
from optest.tools.check.subjects import Subject, subjects_of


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


@dataclass
class Paper:
    tests: dict[str, Test] = field(default_factory=dict)
    """By local id."""
    gaps: list[str] = field(default_factory=list)
    """Why a kernel has no exam."""
    remarks: list[str] = field(default_factory=list)


def set_paper(brief: Brief, workers: Sequence[Worker]) -> Paper:
    """Raises InputError."""
    named = {(op := read_chain(_node(each), None)[0].op).name: (each, op) for each in brief.ops}
    paper, sized_names = Paper(), set[str]()
    for worker in workers:
        subjects = list(subjects_of(worker, list(named)))
        for name in (name for name in named if not any(each.serves(name) for each in subjects)):
            others = ", ".join(dict.fromkeys(each.op for each in subjects))
            paper.gaps.append(
                f"{worker.request} has no kernel for {name}; it has {others or 'none'}"
            )
        if not subjects and not named:
            paper.gaps.append(f"{worker.request} has no kernel that is named like an op")
        for subject in subjects:
            for spelling, op in _ops_for(subject, named, paper):
                sized_names |= _add_exam(paper, brief, subject, spelling, op)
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
    keys: dict[str, Any] = {"name": "exam", "op": spelling, "exam": brief.level}
    if brief.shapes is not None:
        shapes = split_shapes(brief.shapes)
        keys["shape"] = {name or op.main_input: list(items) for name, items in shapes.items()}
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
    for unmet, own in failures.items():
        cause = f"found no {' or '.join(own)} input for {op.name} that fits: it {unmet}"
        fix = "give sizes that do with --size, or shapes with --shapes"
        # An entry that names no dtypes may choose among them under `when`.
        is_gap = subject.dtypes or sum(map(len, failures.values())) == len(dtypes)
        problem = Problem(subject.file, subject.line, cause, fix if is_gap else "")
        (paper.gaps if is_gap else paper.remarks).append(str(problem))
    return names


def _case(keys: Mapping[str, Any], subject: Subject) -> Case:
    """Its place is the kernel's, where annotations of its failures belong."""
    document = _node(keys)
    document.file, document.line = subject.file, subject.line
    problems = Problems()
    (leaf,) = Flattener().leaves(document, problems)
    ((numbered, sizes),) = sized(leaf)
    case = read_case(numbered, sizes, problems)
    problems.raise_any()
    assert case is not None
    return case


def _node(value: Any) -> Node:
    """With no file or line, since it comes from the command line."""
    if isinstance(value, list):
        return ListNode("", 0, list(map(_node, value)))
    if not isinstance(value, Mapping):
        return Scalar("", 0, str(value))
    node = MapNode("", 0)
    for key, item in value.items():
        node.put(Scalar("", 0, key), _node(item))
    return node
