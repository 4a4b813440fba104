"""GitHub Actions' workflow commands that mark the line of each failing case."""

import os
from collections.abc import Iterator
from pathlib import Path

from optest.model.results import RED, Report, Result
from optest.report.facts import alerts
from optest.report.wording import counted, failure_lines, printable, remarks

_MOST = 10
"""GitHub drops a step's further errors."""
_LONGEST = 3_000


def annotations(report: Report, workspace: str | None) -> Iterator[str]:
    """One for each case and backend. GitHub counts paths from the `workspace`."""
    if said := alerts(report):
        yield "::error title=optest::" + _data("\n".join(said)[:_LONGEST])
    cases: dict[tuple[str, int, str], list[Result]] = {}
    for result in report.results:
        if result.status in RED:
            cases.setdefault((result.file, result.line, result.backend), []).append(result)
    room = _MOST - bool(said)
    shown = list(cases.values())[: room - (len(cases) > room)]
    for result, *others in shown:
        lines = [result.id, "\n".join(failure_lines(result))[:_LONGEST], *remarks(result)]
        lines.append(f"rerun: {result.rerun}")
        if others:
            lines.append(f"and {counted(len(others), 'more test')} of this case")
        properties = {
            "file": _from(workspace, result.file),
            "line": str(result.line),
            "title": f"optest {result.status}: {result.op} on {result.backend}",
        }
        listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items())
        yield f"::error {listed}::" + _data("\n".join(lines))
    if rest := len(cases) - len(shown):
        yield f"::error title=optest::and {counted(rest, 'more failing case')}; see the log"


def _from(workspace: str | None, file: str) -> str:
    path, root = Path(os.path.abspath(file)), os.path.realpath(workspace or ".")
    return str(path.relative_to(root)) if path.is_relative_to(root) else file


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
