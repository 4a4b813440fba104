"""Brings what `--dump` saved on a Dask worker to the client, in pieces of a bounded size."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from optest.engine.job.dump import clear_folder, unsaved
from optest.model.files import replacing
from optest.model.results import Result

_PIECE_BYTES = 16 << 20

Piece = tuple[str, bytes, bool]
"""A file's name, the next of its bytes, and whether they are its last."""
Fetch = Callable[[str, int], list[Piece]]
"""`next_pieces`, on the worker."""


def place_in_mirror(dump: Path) -> Path:
    """Free of links, so that a way from there to one of the user's files holds on the client."""
    return Path(os.path.realpath(dump))


def next_pieces(folder: Path, offset: int) -> list[Piece]:
    """From `offset` in the first file that is left. A file goes once it has been read."""
    pieces, room = list[Piece](), _PIECE_BYTES
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        with path.open("rb") as file:
            file.seek(offset)
            content = file.read(room)
        is_last = offset + len(content) >= path.stat().st_size
        pieces.append((path.name, content, is_last))
        if not is_last:
            break
        path.unlink()
        offset, room = 0, room - len(content)
    if not pieces:
        shutil.rmtree(folder, ignore_errors=True)
    return pieces


def brought_home(result: Result, root: Path | None, fetch: Fetch) -> Result:
    """The result as a run on this machine would give it, with its files under `root`."""
    if root is None or not result.dump:
        return result
    case = Path(result.dump)
    folder = root / case.parent.name
    try:
        clear_folder(folder)
        _copy(folder, fetch)
    except Exception as error:  # Dask has no one type for a lost worker
        return unsaved(replace(result, dump=""), folder, error)
    return replace(result, dump=str(folder / case.name))


def _copy(folder: Path, fetch: Fetch) -> None:
    pieces = fetch(folder.name, 0)
    while pieces:
        with replacing(folder / Path(pieces[0][0]).name) as file:
            is_last = False
            while not is_last:
                _, content, is_last = pieces.pop(0)
                file.write(content)
                pieces = pieces or fetch(folder.name, 0 if is_last else file.tell())
