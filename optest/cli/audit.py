"""`optest audit`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import overrides_exams, selects_tests
from optest.cli.report_files import write_file
from optest.cli.report_places import check_unread, check_writable, files_of
from optest.report.terminal import Terminal
from optest.spec.exams.selecting import Exams
from optest.spec.loading import load_cases
from optest.spec.selection import Selection
from optest.tools.audit.display import print_audit, render_json
from optest.tools.audit.probing import audit_tests


@click.command()
@selects_tests
@overrides_exams
@click.option("-v", "--verbose", is_flag=True, help="List all that each test lets through.")
@click.option(
    "--json",
    "saved",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="Write the findings as JSON.",
)
def audit(
    *,
    targets: Sequence[str],
    selection: Selection,
    exam: str | None,
    verbose: bool,
    saved: Path | None,
) -> None:
    """Show which wrong answers the cases would let through, and what they never try.

    No kernel runs. Exits with 1 if no test of an op and dtype catches some wrong answer, or if a
    written tolerance passes an answer that computes next to nothing.

    \b
    Example:
      optest audit cases/ --op softmax --json audit.json
    """
    check_writable({"json": saved})
    loaded = load_cases(*targets, exam=Exams(exam, selection))
    check_unread({"json": saved}, files_of(loaded))
    findings = audit_tests(selection.apply(loaded))
    try:
        if saved is not None:
            write_file(saved, render_json(findings))
    finally:
        print_audit(Terminal(), findings, verbose=verbose)
    sys.exit(findings.exit_code)
