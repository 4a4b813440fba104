"""The one way in which jobs reach the user's files, and the one way in which files are written."""

import ast
import errno
import importlib
import os
import stat
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash

ROOT_VARIABLE = "OPTEST_FILES_ROOT"
"""Set on a remote worker, to the folder under which the files that it was sent are mirrored."""
TEMPORARY_SUFFIX = ".optest-partial"


def locate(path: str) -> Path:
    """Where a file that a test or a backend names is to be found in this process."""
    root = os.environ.get(ROOT_VARIABLE)
    if root and os.path.isabs(path) and os.path.exists(root + path):
        return Path(root + path)
    return Path(path).absolute()


def ordinary(path: Path) -> Path:
    """Raises OSError for a pipe or a device, on which a read could wait for ever."""
    if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        raise OSError(errno.EINVAL, "it is a pipe, socket or device, not a file", str(path))
    return path


def content_digest(path: str, *, text: bool = False) -> str:
    """With `text`, line endings make no difference, since git may change them."""
    file_path = ordinary(locate(path))
    if text:
        return xxhash.xxh3_128_hexdigest(file_path.read_bytes().replace(b"\r\n", b"\n"))
    digest = xxhash.xxh3_128()
    with file_path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def import_file(path: str) -> types.ModuleType:
    """Run one of the user's Python files as a module that can import its neighbours."""
    file = locate(path)
    tree = ast.parse(ordinary(file).read_bytes(), file)
    levels = [node.level for node in tree.body if isinstance(node, ast.ImportFrom)]
    if any(levels):
        return _import_in_package(Path(os.path.normpath(file)), max(levels))
    name = "optest_user_" + xxhash.xxh3_64_hexdigest(os.fsencode(file))
    module = types.ModuleType(name)
    module.__file__ = str(file)
    root = _above_packages(file.parent)
    module.__package__ = ".".join(file.parent.relative_to(root).parts)
    _search_too(file.parent, root)
    sys.modules[name] = module
    # Compiled from source each time: a .pyc misses an edit of the same size in the same second.
    exec(compile(tree, file, "exec", dont_inherit=True), module.__dict__)
    return module


def _search_too(*folders: Path) -> None:
    sys.path += [name for name in dict.fromkeys(map(str, folders)) if name not in sys.path]


def _above_packages(folder: Path) -> Path:
    return next((f for f in (folder, *folder.parents) if not (f / "__init__.py").exists()), folder)


def _import_in_package(file: Path, levels: int) -> types.ModuleType:
    """By its real name, so that it runs once even if its package imports it too."""
    root = _above_packages(file.parents[min(levels, len(file.parents) - 1)])
    name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    _search_too(file.parent, root)
    sys.path.insert(0, str(root))  # ahead of an installed copy, which would be tested in its place
    try:
        module = importlib.import_module(name)
    finally:
        sys.path.remove(str(root))
    if not file.samefile(module.__file__ or root):
        raise ImportError(f"{name} is already imported from {module.__file__}")
    return module


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all: until the block ends, the old one stays as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}-{os.urandom(4).hex()}{TEMPORARY_SUFFIX}")
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
