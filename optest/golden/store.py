"""Where goldens live, and which one belongs to a test."""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from optest.data.dtypes import DTYPES
from optest.frozen import frozen
from optest.golden.archive import Golden, damaged, read_archive
from optest.golden.expected import has_fixed_outputs
from optest.golden.fingerprint import fingerprint
from optest.model.files import TEMPORARY_SUFFIX
from optest.model.tests import Test

DEFAULT_MAX_SIZE = 1 << 20
State = Literal["stored", "missing", "stale", "live"]
"""`live` is by design: the test is marked so, is too large or was reseeded."""


@frozen
class Lookup:
    state: State
    path: Path | None = None
    golden: Golden | None = None


LIVE = Lookup("live")


def tensor_bytes(test: Test) -> int:
    tensors = (*test.program.inputs, *test.program.outputs)
    return sum(tensor.size * DTYPES[tensor.dtype].itemsize for tensor in tensors)


@frozen
class Store:
    folder: Path | None = None
    """In place of the `golden` beside the nearest `cases`."""
    max_size: int | None = None
    """Left open, larger tests are not stored, but a golden that exists is used."""

    def roots(self, folder: Path) -> tuple[Path, Path]:
        """For a folder of case files: the top of its cases, and the goldens that mirror it."""
        folder = Path(os.path.abspath(folder))
        cases = next((up for up in (folder, *folder.parents) if up.name == "cases"), None)
        if cases is not None:
            return cases, self.folder or cases.parent / "golden"
        top = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
        return top, self.folder or Path.cwd() / "golden"

    def path_for(self, case_file: str) -> Path:
        """Made from the file's path alone: no name inside a case has a say in it."""
        file = Path(os.path.abspath(case_file))
        cases, goldens = self.roots(file.parent)
        shares_stem = file.suffix != ".yaml" and file.with_suffix(".yaml").exists()
        name = file.name if shares_stem else file.stem
        path = Path(os.path.abspath(goldens / file.parent.relative_to(cases) / f"{name}.npz"))
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    def keeps(self, test: Test) -> bool:
        limit = DEFAULT_MAX_SIZE if self.max_size is None else self.max_size
        return test.stored_golden and tensor_bytes(test) <= limit

    def look_up(self, tests: Sequence[Test]) -> list[Lookup]:
        """For tests of one case file. Raises InputError where its golden file is damaged."""
        if not any(test.stored_golden for test in tests):
            return [LIVE] * len(tests)
        path = self.path_for(tests[0].file)
        return self.match(tests, path, read_archive(path))

    def match(self, tests: Sequence[Test], path: Path, goldens: dict[str, Golden]) -> list[Lookup]:
        labels = {label_of(golden.id) for golden in goldens.values()}
        found = []
        for test in tests:
            wanted = test.stored_golden if self.max_size is None else self.keeps(test)
            golden = goldens.get(fingerprint(test)) if goldens and wanted else None
            if golden is not None:
                _check_fit(test, golden, path)
                found.append(Lookup("stored", path, golden))
            elif self.keeps(test):
                found.append(
                    Lookup("stale" if label_of(test.local_id) in labels else "missing", path)
                )
            else:
                found.append(LIVE)
        return found


def label_of(local_id: str) -> str:
    """The id, less the digest that an unnamed case gets, which changes with its declaration."""
    return re.sub(r"@[0-9a-f]+", "", local_id)


def _check_fit(test: Test, golden: Golden, path: Path) -> None:
    outputs = test.program.outputs if has_fixed_outputs(test) else ()
    for tensors, stored in ((test.program.inputs, golden.inputs), (outputs, golden.outputs)):
        found = [(name, array.shape, array.dtype.name) for name, array in stored.items()]
        if found != [(tensor.name, tensor.shape, tensor.dtype) for tensor in tensors]:
            raise damaged(path, f"the tensors of {golden.id} are not those of the test")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. The lock is on the folder itself, so it leaves no file."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        for leftover in folder.glob(f".*{TEMPORARY_SUFFIX}"):  # of a writer that was killed
            leftover.unlink(missing_ok=True)
        yield
    finally:
        os.close(descriptor)
