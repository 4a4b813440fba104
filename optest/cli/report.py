"""`optest report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import sets_verbosity
from optest.cli.report_files import conclude, writes_reports
from optest.cli.report_places import check_unread, check_writable
from optest.cli.stale_reports import MergingCommand
from optest.report.json_reading import read_report
from optest.report.merging import merge
from optest.report.terminal import Terminal
from optest.syntax.problems import Problems


@click.command(cls=MergingCommand)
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
    check_unread({**files, "json": None}, sources)  # a merged report holds all that it replaces
    problems, reports = Problems(), []
    for source in sources:
        with problems.gathering():
            reports.append((source, read_report(source)))
    problems.raise_any()
    conclude(merge(reports), files, Terminal(), verbosity)
