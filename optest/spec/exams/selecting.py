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

_PARTS_FOR_A_PROCESS = 8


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
    def is_plain(self) -> bool:
        """Drawing it runs none of the user's code, and reads none of the user's files."""
        return not (self.case.inputs or any(step.user for step in self.case.chain))

    @property
    def ops(self) -> list[str] | None:
        """None where only its tests can tell."""
        case = self.case
        if case.backward or case.chain[0].graph:
            return None
        return [case.op_label, *(step.op.name for step in case.chain)]


class _Part:
    """An exam in one dtype."""

    def __init__(self, exam: Exam, level: str, dtype: str) -> None:
        self.exam = exam
        self.level = level
        self.dtype = dtype
        self.name = f"{exam.local_id} {level} {dtype}"
        self.tests: list[Test] = []
        """Where they were drawn ahead."""

    def draw(self) -> list[Test]:
        from optest.spec.exams.drawing import draw_exam
        from optest.spec.exams.fitting import Conditions

        exam = self.exam
        return draw_exam(exam.case, exam.id, self.dtype, self.level, exam.seed, Conditions())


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
    on_cached: Callable[[int], None] | None = None
    """Allows the use of `Contents`, and is told by how many bytes the cache has grown."""
    processes: int = 1
    """How many may draw at once."""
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
        items, tests = list(items), list[Test]()
        parts: dict[int, list[_Part]] = {}
        for index, item in enumerate(items):
            if isinstance(item, Exam):
                with problems.gathering():
                    parts[index] = self._parts(item, wanted)
        self._draw_ahead([part for own in parts.values() for part in own])
        for index, item in enumerate(items):
            if isinstance(item, Test):
                tests.append(item)
            elif parts.get(index):
                with problems.gathering():
                    tests += _drawn(item, parts[index])
        return tests

    def _draw_ahead(self, parts: list[_Part]) -> None:
        plain = [part for part in parts if part.exam.is_plain]
        if (processes := min(self.processes, len(plain) // _PARTS_FOR_A_PROCESS)) > 1:
            from optest.spec.exams.forking import in_forks, may_fork

            if may_fork():
                for index, tests in in_forks([part.draw for part in plain], processes).items():
                    plain[index].tests = tests

    def _dtypes(self, exam: Exam, wanted: str) -> list[str]:
        case, start = exam.case, wanted.rstrip("/") + "/" * bool(wanted)
        stems = {dtype: f"{exam.local_id}/{dtype}/" for dtype in case.dtypes * self.is_drawing}
        named = (d for d, stem in stems.items() if stem.startswith(start) or start.startswith(stem))
        dtypes = [dtype for dtype in named if self.selection.may_want(exam.ops, dtype, case.tags)]
        if not dtypes or exam.ops is None or any(step.user for step in case.chain):
            return dtypes
        offered = self.kernels()
        return dtypes if offered is None or not set(exam.ops).isdisjoint(offered) else []

    def _parts(self, exam: Exam, wanted: str) -> list[_Part]:
        case, dtypes = exam.case, self._dtypes(exam, wanted)
        own = "standard" if case.exam == AUTO else case.exam
        is_lowered = case.exam == AUTO and self.is_for_built_ins and not self.level
        level = "quick" if is_lowered else self.level or own
        assert level is not None
        parts = [_Part(exam, level, dtype) for dtype in dtypes]
        may_want = self.selection.may_want
        parts = [p for p in parts if may_want(exam.known_ops.get(p.name), p.dtype, case.tags)]
        dtypes = [part.dtype for part in parts]
        self.is_lowered |= is_lowered and bool(dtypes)
        if dtypes != case.dtypes or level != own:
            self.partial.add(exam.local_id)
        return parts


def _drawn(exam: Exam, parts: list[_Part]) -> Iterator[Test]:
    from optest.spec.exams.drawing import as_input_error
    from optest.spec.exams.fitting import NoFit

    failures = []
    for part in parts:
        try:
            tests = part.tests or part.draw()
        except NoFit as failure:
            failures.append(failure)
            continue
        if exam.ops is None and (ops := ops_in(tests)):
            exam.known_ops[part.name] = ops
        yield from tests
    # `require` may rule out a dtype, but not all of them.
    if len(failures) == len(exam.case.dtypes) or any(not each.unmet for each in failures):
        raise as_input_error(exam.case, min(failures, key=lambda each: len(each.unmet)))
