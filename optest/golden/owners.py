"""Which case files a golden belongs to, since several can share one golden file."""

import os
from collections.abc import Iterator
from pathlib import Path

from optest.golden.archive import USUAL_OWNER
from optest.golden.store import Store

_SUFFIXES = ("", ".yaml", ".yml")


def owner_name(case_file: str, golden_file: Path) -> str:
    usual = Store().path_for(case_file)
    in_cases = "cases" in Path(os.path.abspath(case_file)).parent.parts
    if in_cases and os.path.realpath(usual) == os.path.realpath(golden_file):
        return USUAL_OWNER
    return os.path.relpath(case_file, golden_file.parent)


def owner_file(name: str, golden_file: Path) -> Path:
    return Path(os.path.abspath(golden_file.parent / name))


def is_there(name: str, golden_file: Path) -> bool:
    if name == USUAL_OWNER:
        return any(file.is_file() for file in _unnamed_owners(golden_file))
    return owner_file(name, golden_file).is_file()


def _unnamed_owners(golden_file: Path) -> Iterator[Path]:
    """Older files name no owner, even for a case file outside `cases`."""
    stem = Path(os.path.abspath(golden_file)).with_suffix("")
    for store in (up for up in stem.parents if up.name == "golden"):
        for top in (store.parent / "cases", store.parent):
            yield from (top / f"{stem.relative_to(store)}{suffix}" for suffix in _SUFFIXES)
