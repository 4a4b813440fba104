"""The files that a run needs, packed by content for machines that share no file system."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from optest.backends.contract import Request
from optest.model.files import ROOT_VARIABLE
from optest.model.tests import DataFile, Made, Test
from optest.syntax.documents import read_documents
from optest.syntax.nodes import ListNode, Node, Scalar
from optest.syntax.problems import Problems, usage_error

_CODE = (
    ".py",
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".cu",
    ".h",
    ".hh",
    ".hpp",
    ".cuh",
    ".inc",
    ".inl",
    ".sh",
)
_MOST_CODE_FILES = 5000


@dataclass(frozen=True)
class FileBundle:
    folder: str
    """The current folder of the run."""
    files: dict[str, tuple[bytes, int]]
    """Content and mode, by absolute path."""
    detours: set[str]
    """Folders that a path enters only to leave by `..`, and that must be there all the same."""

    def unpack(self, root: Path) -> tuple[str, dict[str, str]]:
        """Mirror the files under `root`. Gives the folder and environment for a runner there.

        A file that an earlier bundle brought stays, since a worker may be reading it.
        """
        for path, (content, mode) in self.files.items():
            if not (target := mirrored(root, path)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
                target.chmod(mode)
        for folder in (self.folder, *self.detours):
            mirrored(root, folder).mkdir(parents=True, exist_ok=True)
        return str(mirrored(root, self.folder)), {ROOT_VARIABLE: str(root)}


def mirrored(root: Path, path: str | Path) -> Path:
    """Where one of the client's absolute paths lies on a worker."""
    return root / str(path).lstrip("/")


def pack(tests: Sequence[Test], requests: Sequence[Request]) -> FileBundle:
    """Data files; backend and op files with what they name; and the code beside and below those."""
    sources = [planned.source for test in tests for planned in test.inputs + test.expected]
    paths = {Path(source.path) for source in sources if isinstance(source, DataFile)}
    code = {Path(step.user.file) for test in tests for step in test.program.forward if step.user}
    code |= {Path(source.path) for source in sources if isinstance(source, Made)}
    for file in (Path(request.target) for request in requests if os.path.isfile(request.target)):
        code |= {file, *(_named_in(file) if file.suffix != ".py" else ())}
    folders = {os.path.abspath(path if path.is_dir() else path.parent) for path in code}
    paths |= {path for path in code if path.is_file()}
    paths |= {path for folder in folders for path in _code_below(folder)}
    files = {os.path.abspath(p): (p.read_bytes(), p.stat().st_mode & 0o777) for p in sorted(paths)}
    ways = (way for path in paths | code for way in (path, *path.parents))
    detours = {os.path.abspath(way.parent) for way in ways if way.name == ".."}
    return FileBundle(os.getcwd(), files, detours)


def _named_in(backend_file: Path) -> Iterator[Path]:
    """Relative paths only: an absolute one is taken to be installed on every machine."""
    for document in read_documents(str(backend_file), Problems()):
        for text in _texts(document):
            for word in {text, *text.split(), text.partition(":")[0]}:
                name = word.removeprefix("-I").removeprefix("-L")
                if name and not os.path.isabs(name) and os.path.exists(backend_file.parent / name):
                    yield backend_file.parent / name
                elif name.endswith(_CODE) and not os.path.isabs(name):
                    found = glob.glob(name, root_dir=backend_file.parent, recursive=True)
                    yield from (backend_file.parent / each for each in found)


def _texts(node: Node) -> Iterator[str]:
    if isinstance(node, Scalar):
        yield node.text
    else:
        for child in node.items if isinstance(node, ListNode) else node.values.values():
            yield from _texts(child)


def _code_below(top: str) -> list[Path]:
    found: list[Path] = []
    for folder, subfolders, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        found += filter(Path.is_file, (Path(folder, n) for n in names if n.endswith(_CODE)))
        if len(found) > _MOST_CODE_FILES:
            cause = (
                f"{top} holds more than {_MOST_CODE_FILES:,} source files to send to the cluster"
            )
            raise usage_error(cause, "keep the kernels in a folder of their own")
    return found
