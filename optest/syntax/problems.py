"""What is wrong with the user's files, and where."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Located(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, [place, self.cause])) + (f"; {self.fix}" if self.fix else "")


class InputError(Exception):
    """Bad files, bad usage or an unusable backend: the user's to mend, so no traceback."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class CaseError(Exception):
    """Something that a case asks for has no value. The caller knows the file and the line."""


def error_at(place: Located, cause: str, fix: str = "") -> InputError:
    return InputError(Problem(place.file, place.line, cause, fix))


def usage_error(cause: str, fix: str = "") -> InputError:
    return InputError(Problem("", 0, cause, fix))


def error_in_code(file: str, error: BaseException) -> InputError:
    """An exception from one of the user's Python files, at the line that raised it."""
    if isinstance(error, SyntaxError):
        return InputError(Problem(file, error.lineno or 0, f"SyntaxError: {error.msg}"))
    frames = traceback.extract_tb(error.__traceback__)
    whole = str(Path(file).absolute())  # on a cluster, it lies under another folder
    lines = [frame.lineno or 0 for frame in frames if str(Path(frame.filename)).endswith(whole)]
    return InputError(Problem(file, lines[-1] if lines else 0, f"{type(error).__name__}: {error}"))


class Problems:
    """Gathers problems, so that the user sees them all at once."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self.count = 0
        """Includes repeats, so that a reader can tell whether its own part went wrong."""

    def add(self, error: InputError) -> None:
        self._found.update(dict.fromkeys(error.problems))
        self.count += 1

    def include(self, others: "Problems") -> None:
        self._found |= others._found
        self.count += others.count

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self._found:
            raise InputError(*sorted(self._found, key=lambda problem: (problem.file, problem.line)))


def suggest(word: str, options: Iterable[str]) -> str:
    """The likely fix for a name that is none of the options."""
    known = list(options)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean '{close[0]}'?"
    return f"use one of: {', '.join(known)}" if 0 < len(known) <= 30 else ""
