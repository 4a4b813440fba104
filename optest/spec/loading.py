"""Finds case files, and reads them into tests."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path

from optest.model.tests import Test, unquoted
from optest.ops.registry import find_op
from optest.spec.cases import Case, read_case
from optest.spec.chain import beside
from optest.spec.contents import Contents, may_remember, ops_in
from optest.spec.exams.levels import LEVELS
from optest.spec.exams.selecting import Exam, Exams
from optest.spec.expansion import count_tests, expand
from optest.spec.ids import case_label, display_path, file_prefix
from optest.spec.nesting import Flattener, Leaf
from optest.spec.rules import KNOWN_FILE_KEYS
from optest.spec.sizes import sized
from optest.syntax.documents import read_documents
from optest.syntax.nodes import MapNode, Node
from optest.syntax.problems import InputError, Problem, Problems, error_at, suggest
from optest.syntax.scalars import read_text

MAX_TESTS = 250_000
"""In one file."""
SUFFIXES = (".yaml", ".yml")


def load_cases(
    *targets: str | os.PathLike[str], seed: int | None = None, exam: str | Exams | None = None
) -> list[Test]:
    """The tests of some files, folders and ids. Raises InputError with every problem found.

    `seed` replaces the seed of each case, and `exam` the level of each exam.
    """
    problems, exams = Problems(), exam if isinstance(exam, Exams) else Exams(exam)
    reader, chosen = _Reader(seed, exams), dict[str, Test]()
    for target in targets:
        with problems.gathering():
            path, wanted = split_target(os.fspath(target))
            named, files = not os.path.isdir(path), list(case_files(path))
            remembers = exams.on_cached and not wanted and may_remember(files)
            contents = Contents(path, files) if remembers else None
            read = [reader.read(file, contents, named=named, whole=not wanted) for file in files]
            found = [item for items, own in read if not own.count for item in items]
            if wanted and not any(own.count for _, own in read):
                chosen |= {test.id: test for test in _matching(found, exams, wanted, path)}
            else:
                chosen |= {test.id: test for test in exams.expand(found, problems)}
            if contents is not None and exams.on_cached:
                contents.save(exams.on_cached)
    reader.add_problems_to(problems)
    problems.raise_any()
    return list(chosen.values())


class _Reader:
    """Reads each file once, however many targets hold it."""

    def __init__(self, seed: int | None, exams: Exams) -> None:
        self._seed = seed
        self._exams = exams
        self._flattener = Flattener()
        self._read: dict[tuple[str, bool, bool], tuple[list[Test | Exam], Problems]] = {}
        self._included_unread: set[str] = set()

    @cached_property
    def _ops(self) -> set[str]:
        """Empty for all. The fix for an unknown op may name the graph of any file."""
        selection = self._exams.selection
        return selection.op_spellings if all(map(find_op, selection.ops)) else set()

    def read(
        self, file: str, contents: Contents | None, *, named: bool, whole: bool
    ) -> tuple[list[Test | Exam], Problems]:
        """`whole` says that no id will pick among its tests."""
        if (key := (file, named, contents is None)) not in self._read:
            self._read[key] = [], (own := Problems())
            with own.gathering():
                self._read[key] = self._items(file, contents, own, named=named, whole=whole), own
        return self._read[key]

    def _items(
        self, file: str, contents: Contents | None, problems: Problems, *, named: bool, whole: bool
    ) -> list[Test | Exam]:
        lacking = contents.cases_lacking(file, self._ops) if contents else None
        if contents and lacking is not None and all(lacking):
            self._included_unread.update(contents.included_by(file))
            return []
        documents = _case_documents(file, problems, named=named)
        leaves = (leaf for each in documents for leaf in self._flattener.leaves(each, problems))
        passed_over = chain(lacking or (), repeat(False))
        cases = list(_within_limit((leaf for leaf in leaves if not next(passed_over)), problems))
        if whole and self._exams.on_tests:
            self._exams.on_tests(sum(count_tests(case) for _, own in cases for case in own))
        items = _expand_all(cases, documents[0], file, self._seed, problems) if documents else []
        if contents is None or problems.count:
            return items
        if lacking is None:
            _note(file, cases, items, contents)
        known = contents.exams_of(file)
        return [
            each if isinstance(each, Test) else replace(each, known_ops=known) for each in items
        ]

    def add_problems_to(self, problems: Problems) -> None:
        included = {*self._flattener.included, *map(os.path.realpath, self._included_unread)}
        for (file, named, _), (_, own) in self._read.items():
            # Shared cases lack an op of their own. Their real faults show where they are included.
            if own.count and (named or os.path.realpath(file) not in included):
                problems.include(own)


def _note(
    file: str, cases: list[tuple[Leaf, list[Case]]], items: list[Test | Exam], contents: Contents
) -> None:
    ways = {id(node): node for leaf, _ in cases for node in leaf.includes}.values()
    included = [beside(node, read_text(node, "`include`")) for node in ways]
    ops: dict[str, list[str] | None] = {}
    for item in items:
        label, own = item.op if isinstance(item, Test) else item.case.op_label, _ops_of(item)
        known = ops.get(label, [])
        ops[label] = None if known is None or own is None else sorted({*known, *own})
    contents.note(file, included, [own[0].op_label if own else "" for _, own in cases], ops)


def _ops_of(item: Test | Exam) -> list[str] | None:
    if isinstance(item, Test):
        return ops_in([item])
    return item.ops if item.is_plain else None


def included_under(folder: str) -> set[str]:
    """The real paths of the files that this folder's case files include."""
    flattener, ignored = Flattener(), Problems()
    for file in case_files(folder):
        with ignored.gathering():
            if os.path.isfile(file) and b"include" in Path(file).read_bytes().replace(b"\0", b""):
                for document in read_documents(file, ignored):
                    list(islice(flattener.leaves(document, ignored), MAX_TESTS))
    return set(flattener.included)


def split_target(target: str) -> tuple[str, str]:
    """A path, and the part of an id that follows it."""
    path, wanted = target, ""
    if "::" in target and not os.path.exists(target):
        path, _, wanted = target.rpartition("::")
    if not os.path.exists(path):
        path = unquoted(path)
    if not os.path.exists(path):
        folder, name = os.path.split(path.rstrip("/"))
        beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
        fix = suggest(name, beside)
        raise InputError(Problem(path, 0, "no such file or folder", fix if "mean" in fix else ""))
    return path, wanted


def case_files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield display_path(path)
        return
    seen = set()
    for folder, subfolders, names in os.walk(path, onerror=_unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$")):
                yield display_path(Path(folder, name))


def _unreadable(error: OSError) -> None:
    raise InputError(Problem(error.filename, 0, f"cannot be read: {error.strerror}"))


def _matching(items: list[Test | Exam], exams: Exams, wanted: str, path: str) -> list[Test]:
    """The test with this id, else all whose id starts with these parts."""
    for drawing in (exams, *(Exams(level) for level in LEVELS)):
        problems = Problems()
        tests = drawing.expand(items, problems, wanted)
        problems.raise_any()
        exact = [test for test in tests if test.local_id == wanted]
        if found := exact or [t for t in tests if t.local_id.startswith(wanted.rstrip("/") + "/")]:
            return found
    labels = [each.local_id for each in (*items, *tests)]
    fix = suggest(wanted, labels[:2000])
    raise InputError(Problem(path, 0, f"no test has the id '{wanted}'", fix))


def _is_another_kind(document: Node) -> bool:
    """Backend files and known-failure files may stand among the cases."""
    keys = set(document.values) if isinstance(document, MapNode) else set()
    is_backend = "kernels" in keys or ("type" in keys and bool(keys & {"call", "command"}))
    is_known = bool(keys & {"skip", "xfail"}) and keys <= set(KNOWN_FILE_KEYS)
    return is_known or (is_backend and not keys & {"cases", "shape", "shapes", "inputs"})


def _case_documents(file: str, problems: Problems, *, named: bool) -> list[Node]:
    if not named and os.path.exists(file) and not os.path.isfile(file):
        raise InputError(Problem(file, 0, "it is a pipe, socket or device, not a case file"))
    documents = read_documents(file, problems)
    if not documents and named:
        raise InputError(Problem(file, 1, "the file holds no case", "start with `op: relu`"))
    return [] if all(map(_is_another_kind, documents)) else documents


def _within_limit(leaves: Iterable[Leaf], problems: Problems) -> Iterator[tuple[Leaf, list[Case]]]:
    """For each leaf, a case for each set of its sizes."""
    total = 0
    for leaf in leaves:
        cases, before = [], problems.count
        with problems.gathering():
            for numbered, sizes in sized(leaf):
                case = read_case(numbered, sizes, problems)
                total += 1 if case is None else count_tests(case)
                cases += [case] if case else []
                if total > MAX_TESTS or problems.count > before:
                    break
        if total > MAX_TESTS:
            cause = f"the file expands to more than the limit of {MAX_TESTS:,} tests"
            raise error_at(leaf.home, cause, "split it, or sweep less")
        if cases or problems.count == before:
            yield leaf, cases


def _expand_all(
    cases: Iterable[tuple[Leaf, list[Case]]],
    first: Node,
    file: str,
    seed: int | None,
    problems: Problems,
) -> list[Test | Exam]:
    tests: dict[str, Test | Exam] = {}
    repeats: dict[str, int] = {}
    for leaf, sized_cases in cases:
        before = len(tests), problems.count
        for case in sized_cases:
            label = case_label(case, stands_alone=leaf.node is first)
            prefix = file_prefix(file) + label
            items = (
                [Exam(prefix, case, seed)] if case.exam else expand(case, prefix, seed, problems)
            )
            for test in items:
                # Cases that differ in nothing that an id shows are numbered in their order.
                repeats[test.id] = count = repeats.get(test.id, 0) + 1
                unique = test if count == 1 else replace(test, id=f"{test.id}/{count}")
                tests[unique.id] = unique
        if "require" in leaf.settings and before == (len(tests), problems.count):
            problems.add(error_at(leaf.settings["require"].node, "no test meets `require`"))
    return list(tests.values())
