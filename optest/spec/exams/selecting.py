"""Draws only the exams that a run asks for, since drawing all takes a while."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from optest.frozen import frozen
from optest.model.tests import Test
from optest.spec.cases import Case
from optest.spec.contents import ops_in
from optest.spec.exams.levels import AUTO, LEVELS
from optest.spec.selection import Selection
from optest.syntax.problems import Problems, suggest, usage_error


@frozen
class Exam:
    """One that is not drawn yet."""

    id: str
    """With which the ids of its tests start."""
    case: Case
    seed: int | None
    known_ops: dict[str, list[str]] = field(default_factory=dict, compare=False)
    """Those of each part of its file's exams that was drawn before, perhaps in an earlier run."""

    @property
    def local_id(self) -> str:
        return self.id.rpartition("::")[2]

    @property
    def ops(self) -> list[str] | None:
        """None where only its tests can tell."""
        case = self.case
        if case.backward or case.chain[0].graph:
            return None
        return [case.op_label, *(step.op.name for step in case.chain)]


@dataclass
class Exams:
    level: str | None = None
    """In place of each exam's own."""
    selection: Selection = field(default_factory=Selection)
    is_drawing: bool = True
    kernels: Callable[[], Collection[str] | None] = lambda: None
    """Gives the catalogue's ops that some backend has, or None where that may be any."""
    is_for_built_ins: bool = False
    """Only backends that come with optest will run the tests."""
    may_pass_over: bool = False
    """Files that are known to have no test of the selection's ops need not be read."""
    on_tests: Callable[[int], None] | None = None
    """Is told about how many tests a case will give, before they are made."""
    is_lowered: bool = False
    """Some exam was drawn as a quick one for that reason."""
    partial: set[str] = field(default_factory=set)
    """The local ids of the exams that were not drawn as their cases have them."""

    def __post_init__(self) -> None:
        if self.level is not None and self.level not in LEVELS:
            raise usage_error(f"there is no exam '{self.level}'", suggest(self.level, LEVELS))

    def expand(
        self, items: Iterable[Test | Exam], problems: Problems, wanted: str = ""
    ) -> list[Test]:
        """With `wanted`, only the exams that may hold an id which starts so."""
        tests: list[Test] = []
        for item in items:
            if isinstance(item, Test):
                tests.append(item)
            else:
                with problems.gathering():
                    tests += self._draw(item, wanted)
        return tests

    def _dtypes(self, exam: Exam, wanted: str) -> list[str]:
        case, start = exam.case, wanted.rstrip("/") + "/" * bool(wanted)
        stems = {dtype: f"{exam.local_id}/{dtype}/" for dtype in case.dtypes * self.is_drawing}
        named = (d for d, stem in stems.items() if stem.startswith(start) or start.startswith(stem))
        dtypes = [dtype for dtype in named if self.selection.may_want(exam.ops, dtype, case.tags)]
        if not dtypes or exam.ops is None or any(step.user for step in case.chain):
            return dtypes
        offered = self.kernels()
        return dtypes if offered is None or not set(exam.ops).isdisjoint(offered) else []

    def _draw(self, exam: Exam, wanted: str) -> Iterator[Test]:
        case, dtypes = exam.case, self._dtypes(exam, wanted)
        own = "standard" if case.exam == AUTO else case.exam
        is_lowered = case.exam == AUTO and self.is_for_built_ins and not self.level
        level = "quick" if is_lowered else self.level or own
        assert level is not None
        parts = {dtype: f"{exam.local_id} {level} {dtype}" for dtype in dtypes}
        dtypes = [
            dtype
            for dtype, part in parts.items()
            if self.selection.may_want(exam.known_ops.get(part), dtype, case.tags)
        ]
        self.is_lowered |= is_lowered and bool(dtypes)
        if dtypes != case.dtypes or level != own:
            self.partial.add(exam.local_id)
        if not dtypes:
            return
        from optest.spec.exams.drawing import as_input_error, draw_exam
        from optest.spec.exams.fitting import Conditions, NoFit

        failures = []
        for dtype in dtypes:
            try:
                tests = draw_exam(case, exam.id, dtype, level, exam.seed, Conditions())
            except NoFit as failure:
                failures.append(failure)
                continue
            if exam.ops is None and (ops := ops_in(tests)):
                exam.known_ops[parts[dtype]] = ops
            yield from tests
        # `require` may rule out a dtype, but not all of them.
        if len(failures) == len(case.dtypes) or any(not each.unmet for each in failures):
            raise as_input_error(case, min(failures, key=lambda each: len(each.unmet)))
