"""Asks the linker what it read, since flags have too many ways to name a library."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

SEARCH_VARIABLES = ("LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "LD_RUN_PATH")
_LISTED = re.compile(r"^(\S.*):$", re.MULTILINE)
_LOOKED_FOR = re.compile(r"attempt to open (.+) failed$", re.MULTILINE | re.IGNORECASE)
_ASSEMBLER_READS = re.compile(r"""\.(incbin|include)\b\s*["\\]""", re.IGNORECASE)
_THIN_ARCHIVE = b"!<thin>\n"
_OPTION_FILES = ("--options-file", "-optf")


def asking_flags(listing: Path) -> list[str]:
    return ["-Xlinker", f"--dependency-file={listing}", "-Xlinker", "--verbose"]


def linker_inputs(listing: Path, said: str, home: Path) -> list[str] | None:
    """What it read, and where it looked in vain: a library put there would come first.

    None where it does not tell, or read a thin archive, whose members it does not list.
    """
    if not listing.is_file():
        return None
    names = _LISTED.findall(os.fsdecode(listing.read_bytes()))
    listing.unlink()
    names = [n if (home / n).exists() else re.sub(r"\\(.)", r"\1", n) for n in names]
    # The compiler's temporary objects are gone by now, and ours lie beside the listing.
    read = [n for n in names if (home / n).is_file() and (home / n).parent != listing.parent]
    for name in read:
        with (home / name).open("rb") as file:
            if file.read(len(_THIN_ARCHIVE)) == _THIN_ARCHIVE:
                return None
    return [*read, *_LOOKED_FOR.findall(said)] if read else None


def assembler_reads_files(texts: Iterable[str]) -> bool:
    """Neither the preprocessor nor the linker hears of those."""
    return any(map(_ASSEMBLER_READS.search, texts))


def files_in_flags(flags: Iterable[str], home: Path) -> Iterator[Path]:
    """Such as a linker script, or an `@file` and those that it names in turn."""
    waiting, before, seen = list(flags)[::-1], "", set[Path]()
    while waiting:
        for piece in re.split("[,=]", waiting.pop()):
            path = home / piece.removeprefix("@")
            if os.path.isfile(path) and path not in seen:
                seen.add(path)
                yield path
                if piece.startswith("@") or before in _OPTION_FILES:
                    waiting += _words(os.fsdecode(path.read_bytes()))[::-1]
            before = piece


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
