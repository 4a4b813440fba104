"""Writes and checks the golden store."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from optest.engine.job.jobs import too_large
from optest.frozen import frozen
from optest.golden.archive import (
    USUAL_OWNER,
    DamagedGoldenError,
    Golden,
    read_archive,
    write_archive,
)
from optest.golden.expected import expected_outputs
from optest.golden.fingerprint import fingerprint
from optest.golden.owners import is_there, owner_file, owner_name
from optest.golden.store import Store, label_of, locked
from optest.judge.guards import same_bits
from optest.judge.verdict import Trial, judge
from optest.model.tests import Test
from optest.model.tolerances import Tolerances
from optest.ops.core.bounds import REFERENCE_PRECISION
from optest.spec.tensors import given_outputs, make_inputs
from optest.syntax.problems import CaseError, InputError, Problem, error_at


@frozen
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
    strays: list[str] = field(default_factory=list)
    """Unused here, but perhaps those of a case file that is somewhere else now."""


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
    store: Store, chosen: Sequence[Test], sharing: Sequence[Test], mode: Mode
) -> FileOutcome:
    """Bring the goldens of the chosen tests of one case file up to date, or only check them.

    `sharing` holds all the tests of that file, and of others known to use its golden file.
    """
    path = store.path_for(chosen[0].file)
    if not path.exists() and not any(map(store.keeps, chosen)):
        return FileOutcome(path, live=len(chosen))
    with _writing(path, mode):
        return _update(store, path, chosen, sharing, mode)


@contextmanager
def _writing(path: Path, mode: Mode) -> Iterator[None]:
    try:
        with nullcontext() if mode.check else locked(path.parent):
            yield
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise InputError(Problem(str(path), 0, cause, "the old goldens are untouched")) from None


def _update(
    store: Store, path: Path, chosen: Sequence[Test], sharing: Sequence[Test], mode: Mode
) -> FileOutcome:
    try:
        old = read_archive(path)
        lookups = store.match(chosen, path, old)
    except DamagedGoldenError:
        if not mode.force:
            raise
        old, lookups = {}, store.match(chosen, path, {})
    outcome, new, owner = FileOutcome(path), dict(old), owner_name(chosen[0].file, path)
    for test, lookup in zip(chosen, lookups, strict=True):
        reason: str = "forced" if mode.force and lookup.golden else lookup.state
        if mode.check and lookup.golden and disagreement(test, lookup.golden):
            reason = "changed"
        outcome.live += reason == "live"
        outcome.current += reason == "stored"
        if reason not in ("live", "stored"):
            outcome.changes.append((test.local_id, reason))
        if mode.check or reason == "live":
            continue
        key = fingerprint(test)
        owners = new[key].owners if key in new else frozenset()
        if reason != "stored":
            new[key] = replace(make_golden(test), owners=owners | {owner})
        elif owner not in owners and owners != {USUAL_OWNER}:
            new[key] = replace(new[key], owners=owners | {owner})
    _sweep(new, outcome, chosen[0].file, sharing, mode)
    if not mode.check:
        _save(path, old, new)
    return outcome


def _sweep(
    goldens: dict[str, Golden], outcome: FileOutcome, file: str, sharing: Sequence[Test], mode: Mode
) -> None:
    """Gives up the goldens that the file's tests no longer use."""
    owner, stored = owner_name(file, outcome.path), [t for t in sharing if t.stored_golden]
    own = {fingerprint(test): label_of(test.local_id) for test in stored if test.file == file}
    others = {fingerprint(test) for test in stored if test.file != file}
    replaced = {label_of(local_id) for local_id, reason in outcome.changes if reason == "stale"}
    still_stale = {label for key, label in own.items() if key not in goldens}
    for key, golden in list(goldens.items()):
        is_own, label = owner in golden.owners, label_of(golden.id)
        in_use = key in others or any(is_there(name, outcome.path) for name in golden.owners)
        if key in own or label in still_stale or (in_use and not is_own):
            continue
        is_sure = is_own or (mode.prune and mode.force)
        if label not in replaced:
            (outcome.orphans if is_sure else outcome.strays).append(golden.id)
        if label in replaced or (mode.prune and is_sure):
            _give_up(goldens, key, {owner} if is_own else set(golden.owners))


def _give_up(goldens: dict[str, Golden], key: str, owners: set[str]) -> None:
    if left := goldens[key].owners - owners:
        goldens[key] = replace(goldens[key], owners=left)
    else:
        del goldens[key]


def _save(path: Path, old: dict[str, Golden], new: dict[str, Golden]) -> None:
    if old and not new:
        path.unlink()
    elif new.keys() != old.keys() or any(new[key] is not old[key] for key in new):
        write_archive(path, new.values())


def sweep_folder(
    store: Store, folder: str, case_files: Sequence[str], mode: Mode
) -> Iterator[FileOutcome]:
    """For the golden files under a folder's mirror that none of these case files uses."""
    cases, goldens = store.roots(Path(folder))
    if cases.name != "cases":  # the mirror of another folder depends on the current one
        return
    top = Path(os.path.abspath(folder))
    used = {os.path.abspath(store.path_for(file)) for file in case_files}
    is_usual = os.path.realpath(goldens) == os.path.realpath(cases.parent / "golden")
    for path in sorted((goldens / top.relative_to(cases)).rglob("*.npz")):
        if os.path.abspath(path) not in used and _is_golden(path):
            with _writing(path, mode):
                outcome = _sweep_unused(path, top, is_usual, mode)
            yield outcome


def _sweep_unused(path: Path, top: Path, is_usual: bool, mode: Mode) -> FileOutcome:
    """A case file is surely gone only if it was under `top`."""
    old = read_archive(path)
    lost = {name for each in old.values() for name in each.owners if not is_there(name, path)}
    gone = {
        name
        for name in lost
        if (mode.prune and mode.force)
        or (is_usual if name == USUAL_OWNER else owner_file(name, path).is_relative_to(top))
    }
    new = dict(old)
    for key in (key for key in old if old[key].owners & gone):
        _give_up(new, key, gone)
    if mode.prune:
        _save(path, old, new)
    orphans = [old[key].id for key in old if key not in new] if new else ["all"]
    strays = [golden.id for golden in new.values() if golden.owners <= lost]
    return FileOutcome(path, orphans=orphans, strays=strays)


def _is_golden(path: Path) -> bool:
    try:
        return bool(read_archive(path))
    except InputError:  # perhaps the user's own .npz, which is not ours to remove
        return False
