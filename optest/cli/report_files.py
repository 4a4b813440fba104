"""The options that name report files, and the writing of them."""

import os
import pkgutil
import sys
from pathlib import Path
from typing import NoReturn

import click

from optest.cli.options import Command
from optest.cli.report_places import ReportFiles, check_unread
from optest.model.files import replacing
from optest.model.results import Report
from optest.report.console import print_report
from optest.report.terminal import Terminal
from optest.syntax.problems import InputError, Problem, Problems

FORMATS = {
    "json": ("optest.report.json_report:render_json", "Write a JSON report."),
    "junit": ("optest.report.junit:render_junit", "Write a JUnit XML report."),
    "markdown": ("optest.report.markdown:render_markdown", "Write a summary for a CI job."),
    "html": ("optest.report.html_report:render_html", "Write a self-contained page."),
}


def writes_reports(command: Command) -> Command:
    """Gives the command a keyword for each format."""
    for name, (_, help_text) in reversed(FORMATS.items()):
        path = click.Path(dir_okay=False, readable=False, path_type=Path)
        command = click.option(f"--{name}", type=path, metavar="FILE", help=help_text)(command)
    return command


def conclude(report: Report, files: ReportFiles, terminal: Terminal, verbosity: int) -> NoReturn:
    """Writes the files, prints the report, and exits with its code."""
    try:
        write_reports(report, files)
    finally:
        if os.environ.get("GITHUB_ACTIONS", "").lower() not in ("", "false", "0"):
            from optest.report.annotations import annotations

            for command in annotations(report, os.environ.get("GITHUB_WORKSPACE")):
                click.echo(command)
        print_report(terminal, report, verbosity=verbosity)
    sys.exit(report.exit_code)


def write_reports(report: Report, files: ReportFiles) -> None:
    problems = Problems()
    for name, path in files.items():
        if path is not None:
            with problems.gathering():
                check_unread({name: path}, report.files_read)
                write_file(path, pkgutil.resolve_name(FORMATS[name][0])(report))
    problems.raise_any()


def write_file(path: Path, content: bytes) -> None:
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(content)
        else:
            with replacing(path) as file:
                file.write(content)
    except OSError as error:
        raise InputError(Problem(str(path), 0, f"cannot be written: {error.strerror}")) from None
