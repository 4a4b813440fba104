"""GitHub Actions' workflow commands that mark the line of each fault's smallest test."""

import os
from collections.abc import Iterator
from pathlib import Path

from optest.model.results import Report
from optest.report.facts import alerts
from optest.report.fault_words import extent
from optest.report.faults import faults_of
from optest.report.wording import counted, failure_lines, printable, remarks

_MOST = 10
"""GitHub drops a step's further errors."""
_LONGEST = 3_000


def annotations(report: Report, workspace: str | None) -> Iterator[str]:
    """One for each fault. GitHub counts paths from the `workspace`."""
    if said := alerts(report):
        yield "::error title=optest::" + _data("\n".join(said)[:_LONGEST])
    faults, room = faults_of(report), _MOST - bool(said)
    shown = faults[: room - (len(faults) > room)]
    for fault in shown:
        result = fault.smallest
        lines = [fault.cause, *extent(fault), result.id]
        lines += ["\n".join(failure_lines(result))[:_LONGEST], *remarks(result)]
        lines.append(f"rerun: {result.rerun}")
        properties = {
            "file": _from(workspace, result.file),
            "line": str(result.line),
            "title": f"optest {result.status}: {fault.op} on {result.backend}",
        }
        listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items())
        yield f"::error {listed}::" + _data("\n".join(lines))
    if rest := len(faults) - len(shown):
        yield f"::error title=optest::and {counted(rest, 'more fault')}; see the log"


def _from(workspace: str | None, file: str) -> str:
    path, root = Path(os.path.abspath(file)), os.path.realpath(workspace or ".")
    return str(path.relative_to(root)) if path.is_relative_to(root) else file


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
