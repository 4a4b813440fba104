"""`optest gen-golden`."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import selects_tests, uses_store
from optest.engine.goldens import FileOutcome, Mode, sweep_folder, update_file
from optest.golden.store import Store
from optest.model.tests import Test
from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line
from optest.spec.exams.selecting import Exams
from optest.spec.ids import display_path
from optest.spec.loading import case_files, load_cases
from optest.spec.selection import Selection
from optest.syntax.problems import Problems


@click.command("gen-golden")
@selects_tests
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a golden is out of date.")
@click.option("--force", is_flag=True, help="Rewrite goldens that are up to date, or damaged.")
@click.option("--prune", is_flag=True, help="Remove goldens whose test is gone.")
@uses_store
def gen_golden(
    targets: Sequence[str],
    selection: Selection,
    store: Store,
    check: bool,
    force: bool,
    prune: bool,
) -> None:
    """Store the inputs and expected outputs of tests, where they are missing or stale.

    \b
    Example:
      optest gen-golden cases/ --check
    """
    if check and (force or prune):
        raise click.UsageError("--check writes nothing, so it cannot go with --force or --prune")
    exams = Exams(is_drawing=False)  # they have no stored goldens
    loaded = load_cases(*targets, exam=exams)
    chosen, in_files = _by_file(selection.apply(loaded)), _by_file(loaded)
    if any("::" in target for target in targets):  # orphans are judged by the whole file
        in_files = _by_file(load_cases(*in_files, exam=exams))
    sharing: dict[Path, list[Test]] = {}
    for file, tests in in_files.items():
        sharing.setdefault(store.path_for(file), []).extend(tests)
    mode = Mode(check, force, prune)
    terminal, problems, totals = Terminal(), Problems(), Counter[str]()
    for file, tests in chosen.items():
        with problems.gathering():
            outcome = update_file(store, tests, sharing[store.path_for(file)], mode)
            totals.update(_print_outcome(terminal, outcome, check, prune))
    folders = list(filter(os.path.isdir, targets))
    files = [*in_files, *(file for folder in folders for file in case_files(folder))]
    for folder in folders:
        with problems.gathering():
            for outcome in sweep_folder(store, folder, files, mode):
                totals.update(_print_outcome(terminal, outcome, check, prune))
    problems.raise_any()
    terminal.line(", ".join(f"{n:,} {what}" for what, n in totals.items() if n) or "no tests")
    sys.exit(1 if totals["out of date"] else 0 if totals.total() else 5)


def _by_file(tests: Sequence[Test]) -> dict[str, list[Test]]:
    groups: dict[str, list[Test]] = {}
    for test in tests:
        groups.setdefault(test.file, []).append(test)
    return groups


def _print_outcome(
    terminal: Terminal, outcome: FileOutcome, check: bool, prune: bool
) -> dict[str, int]:
    path = one_line(display_path(outcome.path))
    for local_id, reason in outcome.changes:
        if check:
            cause = "no longer what the reference gives" if reason == "changed" else reason
            terminal.line(f"{path}: {local_id} is {cause}", "red")
    if outcome.changes and not check:
        reasons = Counter(reason for _, reason in outcome.changes)
        terminal.line(f"wrote {path}: " + ", ".join(f"{n} {why}" for why, n in reasons.items()))
    for orphan in outcome.orphans:
        fate = "removed" if prune else "--prune removes it"
        terminal.line(f"{path}: orphan ({one_line(orphan)}); {fate}", "yellow")
    if outcome.strays:
        what = f"{counted(len(outcome.strays), 'golden')} of no known case file"
        terminal.line(f"{path}: keeps {what}; --prune --force removes such", "yellow")
    return {
        "out of date" if check else "written": len(outcome.changes),
        "up to date": outcome.current,
        "live by design": outcome.live,
        "pruned" if prune else "orphaned": len(outcome.orphans),
    }
