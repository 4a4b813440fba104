"""Where a report may be written: never over a file that is read, nor over another report."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from optest.golden.store import Store
from optest.model import readings
from optest.model.tests import DataFile, Made, Test
from optest.syntax.problems import InputError, Problem

ReportFiles = Mapping[str, Path | None]
"""By the name of the option."""

_NEVER = (".yaml", ".yml", ".py")
_SOURCES = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".cuh", ".inc", ".inl", ".s"),
    *(".ptx", ".sh", ".o", ".a", ".so", ".npy", ".npz", ".bin", ".raw"),
)


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def check_writable(files: ReportFiles) -> None:
    """Before a long run, not after it."""
    check_distinct(files)
    for name, path in files.items():
        if path is None:
            continue
        check_place(path)
        suffixes = {path.suffix.lower(), Path(os.path.realpath(path)).suffix.lower()}
        # A forgotten file name, most likely.
        guarded = (*_SOURCES, *[".json"] * (name != "json")) if path.is_file() else ()
        if not suffixes.isdisjoint((*_NEVER, *guarded)):
            raise InputError(Problem(str(path), 0, "a report would overwrite this source file"))


def check_distinct(files: ReportFiles) -> None:
    taken: dict[str, str] = {}
    for name, path in files.items():
        if path is not None and not _is_stream(path):
            other = taken.setdefault(os.path.realpath(path), name)
            if other != name:
                cause = f"--{other} and --{name} name the same file"
                raise InputError(Problem(str(path), 0, cause, "give each its own"))


def check_place(path: Path) -> None:
    try:
        existing = next(up for up in (path.absolute(), *path.absolute().parents) if up.exists())
        longest = os.pathconf(existing, "PC_NAME_MAX") if existing.is_dir() else None
    except OSError as error:
        raise InputError(Problem(str(path), 0, f"cannot be written: {error.strerror}")) from None
    if longest and any(len(os.fsencode(part)) > longest for part in path.parts):
        raise InputError(Problem(str(path), 0, "cannot be written: File name too long"))
    if not os.access(existing, os.W_OK) or not (existing.is_dir() or path.exists()):
        raise InputError(Problem(str(path), 0, "the report cannot be written there"))


def check_unread(files: ReportFiles, read: Iterable[str | Path]) -> None:
    """Raises InputError for a report that would replace one of the files that are `read`."""
    places = {os.path.realpath(p): p for p in files.values() if p and not _is_stream(p)}
    for file in set(read) if places else ():
        if path := places.get(os.path.realpath(file)):
            cause = "a report would overwrite this file, which the run reads"
            raise InputError(Problem(str(path), 0, cause, "give the report another name"))


def files_of(tests: Sequence[Test], store: Store | None = None) -> Iterator[str | Path]:
    case_files = {test.file for test in tests}
    yield from case_files
    yield from map((store or Store()).path_for, case_files)
    yield from readings.take()  # included cases, and what the user's ops have imported
    for test in tests:
        yield from (step.user.file for step in test.program.forward if step.user)
        sources = (planned.source for planned in test.inputs + test.expected)
        yield from (source.path for source in sources if isinstance(source, DataFile | Made))
