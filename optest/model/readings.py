"""The user's files that this process has read.

No report may replace one, and shards must agree on those that are code.
"""

import os
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from typing import Any

from optest.model.files import ROOT_VARIABLE, content_digest

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SYSTEM = ["/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/cuda", "/usr/local/include"]
_SYSTEM += ["/lib", "/lib64", "/proc", "/sys", "/dev", "/etc"]
_LARGEST_TEXT = 4 << 20

_seen: dict[str, bool] = {}
"""By absolute path, whether it is code."""
_fresh: list[str] = []


@cache
def _not_the_users() -> tuple[str, ...]:
    installed = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return tuple(folder + os.sep for folder in (*_SYSTEM, *installed, _PACKAGE))


def note(path: str | os.PathLike[str], *, code: bool = False) -> bool:
    """False for a file that is installed, and so not the user's."""
    whole = os.path.abspath(path)
    if whole.startswith(_not_the_users()) or "/site-packages/" in whole:
        return False
    if whole not in _seen or code > _seen[whole]:
        _seen[whole] = code
        _fresh.append(whole)
    return True


def note_every_open() -> None:
    """For a process that runs the user's Python, which may read anything."""

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            with suppress(OSError, TypeError):
                if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
                    note(os.fsdecode(arguments[0]))

    _not_the_users()  # it reads files too
    sys.addaudithook(watch)


def _digest(path: str) -> str:
    return content_digest(path, text=os.path.getsize(path) < _LARGEST_TEXT)


def take() -> dict[str, str]:
    """What is new since the last call, as the client names it, with a digest where it is code."""
    found = {}
    while _fresh:
        path = _fresh.pop()
        with suppress(OSError):
            if os.path.isfile(path):
                digest = _digest(path) if _seen[path] else ""
                found[path.removeprefix(os.environ.get(ROOT_VARIABLE, ""))] = digest
    return found
