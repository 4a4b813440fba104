"""`optest report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import sets_verbosity
from optest.cli.report_files import check_writable, conclude, writes_reports
from optest.report.json_reading import read_report
from optest.report.merging import merge
from optest.report.terminal import Terminal
from optest.syntax.problems import Problems


@click.command()
@click.argument(
    "sources", nargs=-1, required=True, metavar="JSON...", type=click.Path(readable=False)
)
@sets_verbosity
@writes_reports
def report(sources: Sequence[str], verbosity: int, **files: Path | None) -> None:
    """Merge the JSON reports of runs or shards into one table or report.

    \b
    Example:
      optest report shard-*.json --junit all.xml --html all.html
    """
    check_writable(files)
    problems, reports = Problems(), []
    for source in sources:
        with problems.gathering():
            reports.append((source, read_report(source)))
    problems.raise_any()
    conclude(merge(reports), files, Terminal(), verbosity)
