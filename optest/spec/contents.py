"""Remembers which ops the case files of a folder test, so that `--op` can pass over the others.

Only planning a test tells which ops its gradient or its graph uses. A case is passed over only if
its file was read without a problem, and neither that, nor what it includes, nor optest has changed.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypedDict

import xxhash

from optest import host
from optest.model.files import content_digest, replacing
from optest.model.tests import DataFile, Made, Test
from optest.ops.registry import added_ops
from optest.spec.selection import op_names

FEWEST_FILES = 16
"""A smaller folder is quick to read."""
_PACKAGE = Path(__file__).parents[1]


class Entry(TypedDict):
    digests: dict[str, str]
    """Of the file and those that it includes, by path."""
    ops: dict[str, list[str] | None]
    """Those that its cases use, by their `op`. None where they must be read to tell."""
    cases: list[str]
    """The `op` of each, in order. Cases with one `op` stay together, since their ids may repeat."""
    exams: dict[str, list[str]]
    """The ops of each part of an exam that was drawn."""


@cache
def _version() -> str:
    """Of the code that turns a case into steps."""
    marks = []
    for package in ("data", "model", "ops", "spec", "syntax"):
        for folder, _, names in os.walk(_PACKAGE / package):
            for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
                marks.append((path, (status := os.stat(path)).st_size, status.st_ctime_ns))
    return xxhash.xxh3_64_hexdigest(ascii(sorted(marks)).encode())


def ops_in(tests: Iterable[Test]) -> list[str] | None:
    """None where they depend on more than case files."""
    found: set[str] = set()
    for test in tests:
        sources = (planned.source for planned in test.inputs + test.expected)
        if any(step.user for step in test.program.forward) or any(
            isinstance(source, DataFile | Made) for source in sources
        ):
            return None
        found.update(op_names(test))
    return sorted(found)


class Contents:
    def __init__(self, folder: str, files: Sequence[str]) -> None:
        """Make it before the files are read, so that an edit in between leaves an entry stale."""
        name = xxhash.xxh3_64_hexdigest(os.fsencode(os.path.abspath(folder)))
        self._path = host.cache_folder() / "contents" / f"{name}.json"
        self._digest = cache(_digest)
        self._saved, stored = b"", {}
        with suppress(OSError):
            self._saved = self._path.read_bytes()
        seal, _, body = self._saved.partition(b"\n")
        if seal == _seal(body):
            stored = json.loads(body)
        self._entries: dict[str, Entry] = {}
        for path in map(_whole, files):
            self._digest(path)
            entry = stored.get(path)
            if entry and all(self._digest(p) == known for p, known in entry["digests"].items()):
                self._entries[path] = entry

    def cases_lacking(self, file: str, ops: set[str]) -> list[bool] | None:
        """For each of its cases, whether it has no test of these ops. None for an unknown file."""
        if (entry := self._entries.get(_whole(file))) is None:
            return None
        used = (entry["ops"].get(label) for label in entry["cases"])
        return [bool(ops) and own is not None and ops.isdisjoint(own) for own in used]

    def included_by(self, file: str) -> list[str]:
        return [path for path in self._entries[_whole(file)]["digests"] if path != _whole(file)]

    def note(
        self, file: str, included: Iterable[str], cases: list[str], ops: dict[str, list[str] | None]
    ) -> None:
        """For a file that has no problem."""
        digests = {path: self._digest(path) for path in map(_whole, (file, *included))}
        self._entries[_whole(file)] = Entry(digests=digests, ops=ops, cases=cases, exams={})

    def exams_of(self, file: str) -> dict[str, list[str]]:
        """The caller may add to it."""
        return self._entries[_whole(file)]["exams"]

    def save(self, on_growth: Callable[[int], None]) -> None:
        body = json.dumps(self._entries, sort_keys=True).encode()
        if (text := _seal(body) + b"\n" + body) != self._saved:
            with suppress(OSError), replacing(self._path) as file:
                file.write(text)
            on_growth(max(0, len(text) - len(self._saved)))


def may_remember(files: Sequence[str]) -> bool:
    """Another package's ops may change unseen."""
    return len(files) >= FEWEST_FILES and not added_ops()


def _whole(path: str) -> str:
    """Not normalised, since `..` may follow a link."""
    return os.path.join(os.getcwd(), path)


def _digest(path: str) -> str:
    try:
        return content_digest(path)
    except OSError:
        return ""


def _seal(body: bytes) -> bytes:
    """Fits neither a damaged file nor one that another optest wrote."""
    return xxhash.xxh3_128_hexdigest(_version().encode() + body).encode()
