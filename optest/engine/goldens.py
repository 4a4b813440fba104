"""Writes and checks the golden store."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from optest.engine.jobs import too_large
from optest.golden.archive import DamagedGoldenError, Golden, read_archive, write_archive
from optest.golden.expected import expected_outputs
from optest.golden.fingerprint import fingerprint
from optest.golden.store import Store, label_of, locked
from optest.judge.guards import same_bits
from optest.judge.verdict import Trial, judge
from optest.model.tests import Test
from optest.model.tolerances import Tolerances
from optest.ops.bounds import REFERENCE_PRECISION
from optest.spec.tensors import given_outputs, make_inputs
from optest.syntax.problems import CaseError, InputError, Problem, error_at


@dataclass(frozen=True)
class Mode:
    check: bool = False
    force: bool = False
    prune: bool = False


@dataclass
class FileOutcome:
    path: Path
    current: int = 0
    live: int = 0
    changes: list[tuple[str, str]] = field(default_factory=list)
    """Test ids, each with why it needs writing: `missing`, `stale`, `changed` or `forced`."""
    orphans: list[str] = field(default_factory=list)


def make_golden(test: Test) -> Golden:
    if problem := too_large(test, 1):
        raise InputError(problem)
    try:
        inputs = make_inputs(test)
        outputs = expected_outputs(test, inputs, given_outputs(test))
    except CaseError as error:
        raise error_at(test, str(error)) from None
    return Golden(
        test.local_id,
        fingerprint(test),
        {tensor.name: array for tensor, array in zip(test.program.inputs, inputs, strict=True)},
        {tensor.name: array for tensor, array in zip(test.program.outputs, outputs, strict=False)},
    )


def disagreement(test: Test, golden: Golden) -> str | None:
    """How a golden differs from what the reference gives for its inputs, past float64's error."""
    inputs, stored = list(golden.inputs.values()), list(golden.outputs.values())
    given = given_outputs(test)
    if all(map(same_bits, stored, expected_outputs(test, inputs, given))):
        return None
    trial = Trial(stored, stored, precision=REFERENCE_PRECISION)
    (verdict,) = judge(replace(test, tolerances=Tolerances()), inputs, given, [trial])
    for output in verdict.outputs:
        if output.mismatched:
            count = f"{output.mismatched:,} of {output.size:,} elements of {output.name}"
            return f"the golden of {test.local_id} is not what the reference gives, in {count}"
    return None


def update_file(
    store: Store, chosen: Sequence[Test], in_file: Sequence[Test], mode: Mode
) -> FileOutcome:
    """Bring the goldens of the chosen tests of one case file up to date, or only check them."""
    path = store.path_for(in_file[0].file)
    if not path.exists() and not any(map(store.keeps, chosen)):
        return FileOutcome(path, live=len(chosen))
    try:
        with nullcontext() if mode.check else locked(path.parent):
            return _update(store, path, chosen, in_file, mode)
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise InputError(Problem(str(path), 0, cause, "the old goldens are untouched")) from None


def _update(
    store: Store, path: Path, chosen: Sequence[Test], in_file: Sequence[Test], mode: Mode
) -> FileOutcome:
    try:
        old = read_archive(path)
        lookups = store.match(chosen, path, old)
    except DamagedGoldenError:
        if not mode.force:
            raise
        old, lookups = {}, store.match(chosen, path, {})
    outcome, new = FileOutcome(path), dict(old)
    claimed = {fingerprint(test) for test in in_file if test.stored_golden}
    for test, lookup in zip(chosen, lookups, strict=True):
        reason: str = "forced" if mode.force and lookup.golden else lookup.state
        if mode.check and lookup.golden and disagreement(test, lookup.golden):
            reason = "changed"
        if reason in ("live", "stored"):
            outcome.live += reason == "live"
            outcome.current += reason == "stored"
            continue
        outcome.changes.append((test.local_id, reason))
        for key, golden in old.items() if reason == "stale" else ():
            if key not in claimed and label_of(golden.id) == label_of(test.local_id):
                new.pop(key, None)
        if not mode.check:
            new[fingerprint(test)] = make_golden(test)
    outcome.orphans = [golden.id for key, golden in new.items() if key not in claimed]
    if mode.prune:
        new = {key: golden for key, golden in new.items() if key in claimed}
    if not mode.check and (outcome.changes or len(new) != len(old)):
        if new:
            write_archive(path, new.values())
        else:
            path.unlink()
    return outcome


def orphan_files(store: Store, folder: str, case_files: Sequence[str]) -> Iterator[Path]:
    """Golden files under the mirror of a folder that none of its case files owns."""
    cases, goldens = store.roots(Path(folder))
    if cases.name != "cases":  # other folders share one store, so a stranger may be another's
        return
    mirror = goldens / Path(os.path.abspath(folder)).relative_to(cases)
    owned = {store.path_for(file).absolute() for file in case_files}
    for path in sorted(mirror.rglob("*.npz")):
        if Path(os.path.abspath(path)) not in owned and _is_golden(path):
            yield path


def _is_golden(path: Path) -> bool:
    try:
        return bool(read_archive(path))
    except InputError:  # perhaps the user's own .npz, which is not ours to remove
        return False
