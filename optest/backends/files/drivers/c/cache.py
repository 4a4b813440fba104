"""Builds, kept under a digest of all that went into them, and shared between workers and runs."""

import fcntl
import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

from optest import host
from optest.backends import cache_space
from optest.backends.contract import KernelError
from optest.model import readings
from optest.model.files import content_digest

Build = Callable[[Path], list[str] | None]
"""Fills a folder. Gives the files that it read or looked for, or None where it cannot tell."""
_MANIFEST = "manifest.json"

_failures: dict[str, KernelError] = {}
"""Never on disk: a build can fail for reasons that its key does not hold."""


@cache
def cache_folder() -> Path:
    folder = host.cache_folder()
    with suppress(OSError):
        (folder / "builds").mkdir(parents=True, exist_ok=True)
    if not os.access(folder / "builds", os.W_OK):
        raise KernelError(
            f"cannot write builds to {folder}; set OPTEST_CACHE_DIR to another folder"
        )
    return folder / "builds"


def cached_build(ingredients: Iterable[str | bytes], build: Build, home: Path) -> Path:
    """The folder that `build` has filled, now or earlier. It is moved once `build` returns.

    `ingredients` must hold all that the result depends on, but for the files that `build` names,
    whose paths count from `home`. A KernelError from `build` is raised again for the same
    ingredients, with no second try in this process.
    """
    digest = xxhash.xxh3_128()
    for ingredient in ingredients:
        digest.update(xxhash.xxh3_128_digest(os.fsencode(ingredient)))
    key = digest.hexdigest()
    if key in _failures:
        raise _failures[key].with_traceback(None)
    cache_space.hold(folder := cache_folder() / key)
    if not _is_current(folder, home):
        lock_path = folder.with_suffix(".lock")
        with lock_path.open("w") as lock:
            with suppress(OSError):  # with no locks, as on some network disks, work is only doubled
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_current(folder, home):
                _build_into(folder, build, home)
            lock_path.unlink(missing_ok=True)
    return folder


def _state(path: Path) -> str | None:
    """The system's libraries are large and change only by being replaced."""
    if not path.is_file():
        return None
    if readings.note(path, code=True):
        return content_digest(str(path))
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}"


def _is_current(folder: Path, home: Path) -> bool:
    try:
        made, read = json.loads((folder / _MANIFEST).read_bytes())
        return all(content_digest(str(folder / name)) == made[name] for name in made) and all(
            _state(home / name) == state for name, state in read.items()
        )
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _build_into(folder: Path, build: Build, home: Path) -> None:
    cache_space.hold(partial := cache_space.partial_folder())
    partial.mkdir()
    try:
        started = partial.stat().st_ctime_ns
        read = build(partial)
        made = {path.name: content_digest(str(path)) for path in partial.iterdir()}
        states = {name: _state(home / name) for name in read or ()}
        changed = any((home / n).stat().st_ctime_ns > started for n in states if states[n])
        manifest = None if read is None or changed else [made, states]
        (partial / _MANIFEST).write_text(json.dumps(manifest))
        size = cache_space.bytes_in(partial)
        if not folder.is_dir():
            folder.unlink(missing_ok=True)
        folder.mkdir(exist_ok=True)
        for name in (*made, _MANIFEST):  # one by one, since other workers may be using the folder
            (partial / name).replace(folder / name)
        cache_space.grown(size)
    except KernelError as error:
        _failures[folder.name] = error
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
