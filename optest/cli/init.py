"""`optest init`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import click

import optest
from optest.model.files import replacing
from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line
from optest.syntax.problems import InputError, Problem

_PACKAGE = Path(optest.__file__).parent
_EXAMPLE = "examples/c"


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path)
)
def init(folder: Path) -> None:
    """Set up the shipped cases, their goldens and an example backend. Overwrites nothing.

    \b
    Example:
      optest init my-kernels
    """
    # A wheel holds these folders inside the package, and a checkout beside it.
    shipped = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
    terminal = Terminal()
    example = dict(_copies(shipped / _EXAMPLE, folder))
    for name in ("cases", "golden"):
        written = [_create(*copy) for copy in _copies(shipped / name, folder / name)]
        kept = f", kept {written.count(False):,} that were there" * (not all(written))
        terminal.line(
            f"{one_line(str(folder / name))}: wrote {counted(sum(written), 'file')}{kept}"
        )
    # Half an example would describe the user's own file of the same name.
    is_free = not any(_is_taken(p) and not _holds(p, content) for p, content in example.items())
    for path, content in example.items():
        outcome = "written" if is_free and _create(path, content) else "left as it is"
        terminal.line(f"{one_line(str(path))}: {outcome}")
    terminal.line("\nNext:")
    if folder != Path():
        terminal.line(f"  cd {shlex.quote(str(folder))}", "cyan")
    terminal.line("  optest check -b kernels.yaml", "cyan")
    terminal.line("  optest run cases/ --op softmax -b kernels.yaml", "cyan")


def _copies(source: Path, target: Path) -> Iterator[tuple[Path, bytes]]:
    if not source.is_dir():
        raise InputError(Problem(str(source), 0, "this optest lacks its suite", "reinstall it"))
    for path in sorted(source.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            content = path.read_bytes()
            if path.suffix == ".yaml":  # the example's comment says how to run it
                content = content.replace(f"-b {_EXAMPLE}/".encode(), b"-b ")
            yield target / path.relative_to(source), content


def _is_taken(path: Path) -> bool:
    return os.path.lexists(path) and (path.is_symlink() or not _holds(path, b""))


def _holds(path: Path, content: bytes) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and path.read_bytes() == content


def _create(path: Path, content: bytes) -> bool:
    """False where something is there already. An empty file is what a full disk leaves."""
    if _is_taken(path):
        return False
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise InputError(Problem(str(path), 0, f"cannot be written: {error.strerror}")) from None
    return True
