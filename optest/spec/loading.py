"""Finds case files, and reads them into tests."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from optest.model.tests import Test, unquoted
from optest.spec.cases import Case, read_case
from optest.spec.expansion import count_tests, expand
from optest.spec.ids import case_label, display_path, file_prefix
from optest.spec.nesting import leaves
from optest.spec.rules import KNOWN_FILE_KEYS
from optest.syntax.documents import read_documents
from optest.syntax.nodes import MapNode, Node
from optest.syntax.problems import InputError, Problem, Problems, error_at, suggest

MAX_TESTS = 250_000
"""In one file."""
SUFFIXES = (".yaml", ".yml")


def load_cases(*targets: str | os.PathLike[str], seed: int | None = None) -> list[Test]:
    """The tests of some files, folders and ids. Raises InputError with every problem found.

    `seed` replaces the seed of each case.
    """
    problems = Problems()
    by_file: dict[str, list[Test]] = {}
    chosen: dict[str, Test] = {}
    for target in targets:
        with problems.gathering():
            path, wanted = split_target(os.fspath(target))
            before, found = problems.count, list[Test]()
            for file in case_files(path):
                if file not in by_file:
                    by_file[file] = _load_file(file, seed, problems, named=not os.path.isdir(path))
                found += by_file[file]
            if wanted and problems.count == before:
                found = _matching(found, wanted, path)
            chosen |= {test.id: test for test in found}
    problems.raise_any()
    return list(chosen.values())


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


def _matching(tests: list[Test], wanted: str, path: str) -> list[Test]:
    """The test with this id, else all whose id starts with these parts."""
    exact = [test for test in tests if test.local_id == wanted]
    found = exact or [t for t in tests if t.local_id.startswith(wanted.rstrip("/") + "/")]
    if not found:
        fix = suggest(wanted, [test.local_id for test in tests[:2000]])
        raise InputError(Problem(path, 0, f"no test has the id '{wanted}'", fix))
    return found


def _is_another_kind(document: Node) -> bool:
    """Backend files and known-failure files may stand among the cases."""
    keys = set(document.values) if isinstance(document, MapNode) else set()
    is_backend = "kernels" in keys or ("type" in keys and bool(keys & {"call", "command"}))
    is_known = bool(keys & {"skip", "xfail"}) and keys <= set(KNOWN_FILE_KEYS)
    return is_known or (is_backend and not keys & {"cases", "shape", "shapes", "inputs"})


def _load_file(file: str, seed: int | None, problems: Problems, *, named: bool) -> list[Test]:
    with problems.gathering():
        if not named and os.path.exists(file) and not os.path.isfile(file):
            raise InputError(Problem(file, 0, "it is a pipe, socket or device, not a case file"))
        documents = read_documents(file, problems)
        if documents and all(map(_is_another_kind, documents)):
            return []
        if not documents and named:
            raise InputError(Problem(file, 1, "the file holds no case", "start with `op: relu`"))
        cases = list(_within_limit(documents, problems))
        return _expand_all(cases, documents, file, seed, problems)
    return []


def _within_limit(documents: Iterable[Node], problems: Problems) -> Iterator[Case]:
    total = 0
    for document in documents:
        for leaf in leaves(document, problems):
            case = read_case(leaf, problems)
            total += 1 if case is None else count_tests(case)
            if total > MAX_TESTS:
                cause = f"the file expands to more than the limit of {MAX_TESTS:,} tests"
                raise error_at(leaf.node, cause, "split it, or sweep less")
            if case is not None:
                yield case


def _expand_all(
    cases: list[Case], documents: list[Node], file: str, seed: int | None, problems: Problems
) -> list[Test]:
    tests: dict[str, Test] = {}
    repeats: dict[str, int] = {}
    for case in cases:
        label = case_label(case, stands_alone=case.leaf.node is documents[0])
        for test in expand(case, file_prefix(file) + label, seed, problems):
            # Cases that differ in nothing that an id shows are numbered in their order.
            repeats[test.id] = repeat = repeats.get(test.id, 0) + 1
            unique = test if repeat == 1 else replace(test, id=f"{test.id}/{repeat}")
            tests[unique.id] = unique
    return list(tests.values())
