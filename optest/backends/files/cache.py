"""Builds, kept under a digest of all that went into them, and shared between workers and runs."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

from optest import host
from optest.backends.contract import KernelError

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


def cached_build(ingredients: Iterable[str | bytes], build: Callable[[Path], None]) -> Path:
    """The folder that `build` has filled, now or earlier. It is moved once `build` returns.

    `ingredients` must hold all that the result depends on. A KernelError from `build` is raised
    again for the same ingredients, with no second try in this process.
    """
    digest = xxhash.xxh3_128()
    for ingredient in ingredients:
        digest.update(xxhash.xxh3_128_digest(os.fsencode(ingredient)))
    key = digest.hexdigest()
    if key in _failures:
        raise _failures[key].with_traceback(None)
    folder = cache_folder() / key
    if not folder.is_dir():
        lock_path = folder.with_suffix(".lock")
        with lock_path.open("w") as lock:
            with suppress(OSError):  # with no locks, as on some network disks, work is only doubled
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.is_dir():
                _build_into(folder, build)
            lock_path.unlink(missing_ok=True)
    return folder


def _build_into(folder: Path, build: Callable[[Path], None]) -> None:
    partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
    try:
        build(partial)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    except KernelError as error:
        _failures[folder.name] = error
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
