"""What `run` and `check` share: the options of a run, and its progress bar."""

import gc
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from optest import host
from optest.cli.options import Command, decorated
from optest.engine.job.attempt import is_small
from optest.engine.session import Session
from optest.model.results import RED, Report, Result
from optest.model.tests import Test
from optest.report.terminal import Terminal

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
FILE = click.Path(dir_okay=False, readable=False)

Part = tuple[int, int]


def _shard(context: click.Context, option: click.Parameter, text: str | None) -> Part | None:
    if text is None:
        return None
    match = re.fullmatch(r" *([0-9]{1,9}) */ *([0-9]{1,9}) *", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"'{text}' is not I/N with I from 1 to N, such as 1/4")
    return int(match[1]), int(match[2])


def controls_run(command: Command) -> Command:
    """Gives `seed`, `jobs`, `exitfirst`, `max_skips`, `known`, `dump`, `scheduler` and `shard`."""
    folder = click.Path(file_okay=False, readable=False, path_type=Path)
    dump = "Save each red test's tensors, with a case file that replays them."
    seed, skips = "Draw new inputs with this seed.", "Fail on more skips than N."
    known = "Take `xfail` and `skip` rules from it."
    return decorated(
        command,
        [
            click.option("--seed", type=click.IntRange(0, 2**32 - 1), help=seed),
            click.option(
                "-j", "--jobs", type=click.IntRange(1, 1024), help="Tests to run at once."
            ),
            click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure."),
            click.option("--max-skips", type=click.IntRange(0), metavar="N", help=skips),
            click.option("--known", type=FILE, multiple=True, help=known),
            click.option("--dump", type=folder, metavar="DIR", help=dump),
            click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
            click.option(
                "--shard", metavar="I/N", callback=_shard, help="Only part I of N, from 1."
            ),
        ],
    )


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Such as tests, among which the collector would look for garbage again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*usual)


def run_with_progress(
    session: Session,
    suite: Sequence[Test],
    terminal: Terminal,
    verbosity: int,
    shard: Part | None,
    origin: str | None = None,
) -> Report:
    """`origin` is as `Share` takes it."""
    tests, share = suite, None
    if shard:
        from optest.tools.shards import Share

        tests = (share := Share(suite, *shard, origin)).tests
    # The garbage of a large test is worth looking for, and that of small ones is not.
    collecting = making_lasting_objects() if all(map(is_small, tests)) else nullcontext()
    with collecting, _progress(terminal, len(tests), shown=verbosity >= 0) as advance:
        report = session.run(tests, advance, suite)
    if report.interrupted:  # a second Ctrl-C must not cost the reports
        for number in host.INTERRUPTS:
            signal.signal(number, signal.SIG_IGN)
    return share.label(report) if share else report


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
