"""`optest run`."""

import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from optest.cli.options import selects_backends, selects_tests, uses_store
from optest.cli.report_files import check_writable, write_reports, writes_reports
from optest.engine.jobs import Options
from optest.engine.pool import open_session
from optest.golden.store import Store
from optest.model.results import RED, Result
from optest.report.console import print_report
from optest.report.terminal import Terminal
from optest.spec.loading import load_cases
from optest.spec.selection import Selection

_FILE = click.Path(dir_okay=False, readable=False)


@click.command()
@selects_backends
@selects_tests
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Draw new inputs with this seed.")
@click.option("-j", "--jobs", type=click.IntRange(1, 1024), help="Tests to run at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@click.option("-v", "--verbose", count=True, help="A row for each test, and every failure in full.")
@click.option("-q", "--quiet", count=True, help="No table: only failures and the summary.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e9, min_open=True),
    metavar="SECONDS",
    help="For each kernel, in place of the cases' own.",
)
@click.option("--max-skips", type=click.IntRange(0), metavar="N", help="Fail on more skips than N.")
@click.option("--known", type=_FILE, multiple=True, help="Take `xfail` and `skip` rules from it.")
@click.option("--write-known", type=_FILE, help="Write this run's failures as such rules.")
@click.option(
    "--golden",
    type=click.Choice(["auto", "require", "live"]),
    default="auto",
    help="`require` makes a missing or stale golden an error, and `live` ignores the store.",
)
@uses_store
@writes_reports
def run(
    *,
    targets: Sequence[str],
    selection: Selection,
    backends: Sequence[str],
    device: str | None,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    exitfirst: bool,
    verbose: int,
    quiet: int,
    timeout: float | None,
    max_skips: int | None,
    known: Sequence[str],
    write_known: str | None,
    golden: Literal["auto", "require", "live"],
    store: Store,
    **files: Path | None,
) -> None:
    """Run the tests of some case files, folders or ids (by default cases/).

    \b
    Example:
      optest run cases/ --op softmax -b kernels.py --junit report.xml
    """
    check_writable(files)
    options = Options(backends or ["numpy"], device, jobs, exitfirst, timeout, golden, store, seed)
    options = replace(options, known=known, scheduler=scheduler)
    terminal, known_files = Terminal(), None
    if known or write_known:
        from optest.cli.known_files import KnownFiles

        known_files = KnownFiles(known, write_known)
    with open_session(options) as pool:
        loaded = load_cases(*targets, seed=seed)
        tests = selection.apply(known_files.mark(loaded) if known_files else loaded)
        with _progress(terminal, len(tests), shown=not quiet) as advance:
            report = pool.run(tests, advance)
        if report.interrupted:  # a second Ctrl-C must not cost the reports
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
    report.environment["command"] = shlex.join(["optest", *sys.argv[1:]])
    try:
        if known_files:
            known_files.finish(report, pool.requests, targets)
        write_reports(report, files)
    finally:
        print_report(terminal, report, verbosity=verbose - quiet)
    skips = report.summary.get("skip", 0)
    if max_skips is not None and skips > max_skips:
        terminal.paragraph(f"{skips:,} skipped, more than --max-skips {max_skips}", "bold red")
        sys.exit(report.exit_code or 1)
    sys.exit(report.exit_code)


@contextmanager
def _progress(
    terminal: Terminal, total: int, *, shown: bool
) -> Iterator[Callable[[list[Result]], None] | None]:
    if not (shown and terminal.console.file.isatty() and terminal.console.is_interactive):
        yield None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "[red]{task.description}")
    with Progress(*columns, console=terminal.console, transient=True) as progress:
        task, red = progress.add_task("", total=total), 0

        def advance(results: list[Result]) -> None:
            nonlocal red
            red += sum(result.status in RED for result in results)
            progress.update(task, advance=1, description=f"{red} failed" if red else "")

        yield advance
