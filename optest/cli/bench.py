"""`optest bench`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import NumberRange, overrides_timeout, selects_backends, selects_tests
from optest.cli.report_files import write_file
from optest.cli.report_places import check_unread, check_writable, files_of
from optest.engine.job.jobs import Options
from optest.report.terminal import Terminal
from optest.report.wording import one_line
from optest.spec.exams.selecting import Exams
from optest.spec.loading import load_cases
from optest.spec.selection import Selection
from optest.tools.bench.baseline import read_baseline
from optest.tools.bench.display import print_benchmark
from optest.tools.bench.records import render_json
from optest.tools.bench.search import run_benchmark

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@selects_backends
@selects_tests
@click.option(
    "--time",
    "seconds",
    type=NumberRange(0, 3600),
    default=0.2,
    metavar="SECONDS",
    help="How long to sample each kernel.",
)
@overrides_timeout
@click.option("--tune/--no-tune", default=True, help="Try each combination under `tune`.")
@click.option("--json", "saved", type=_FILE, metavar="FILE", help="Save the timings.")
@click.option("--baseline", type=_FILE, metavar="FILE", help="Fail if slower than these timings.")
@click.option(
    "--max-slowdown",
    type=NumberRange(0, 1e9),
    default=10,
    metavar="PERCENT",
    help="What --baseline allows.",
)
def bench(
    *,
    targets: Sequence[str],
    selection: Selection,
    backends: Sequence[str],
    device: str | None,
    seconds: float,
    timeout: float | None,
    tune: bool,
    saved: Path | None,
    baseline: Path | None,
    max_slowdown: float,
) -> None:
    """Check each kernel, then time those that pass.

    \b
    Example:
      optest bench cases/ --op matmul -b kernels.yaml -b torch --json times.json
    """
    check_writable({"json": saved})
    earlier = read_baseline(baseline) if baseline else None
    # Exams are for verdicts, so one is timed only where its id or a tag picks it.
    exams = Exams(None, selection, is_drawing=bool(selection.tags))
    tests = selection.apply(load_cases(*targets, exam=exams))
    check_unread({"json": saved}, [*backends, *files_of(tests)])
    options = Options(backends or ["numpy"], device, timeout=timeout, golden="live")
    benchmark = run_benchmark(tests, options, seconds=seconds, tune=tune, on_step=_announce)
    benchmark.environment["command"] = shlex.join(["optest", *sys.argv[1:]])
    warnings: list[str] = []
    try:
        if earlier is not None:
            warnings = earlier.apply(benchmark, max_slowdown / 100)
    finally:
        print_benchmark(Terminal(), benchmark, warnings)
        if saved is not None:
            write_file(saved, render_json(benchmark))
    sys.exit(benchmark.exit_code)


def _announce(step: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"checking and timing {one_line(step)}", err=True)
