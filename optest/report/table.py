"""The table of a run: a row for each test, or for each case where many tests pass."""

from collections import Counter
from collections.abc import Iterable, Sequence

from optest.model.programs import shape_text
from optest.model.results import RED, STATUSES, Report, Result
from optest.report.terminal import Cell, Terminal
from optest.report.wording import counted, duration, error_against_allowed

FOLD_ABOVE = 40
"""Tests; a longer run is folded."""
_RED_ROWS_PER_CASE = 8
STYLES = {"pass": "green", "skip": "yellow", "xfail": "yellow"} | dict.fromkeys(RED, "bold red")

Row = list[list[Result]]
"""Tests, each with its result on every backend."""


def print_table(terminal: Terminal, report: Report, *, unfold: bool) -> None:
    tests: dict[str, list[Result]] = {}
    for result in report.results:
        tests.setdefault(result.id, []).append(result)
    if not tests:
        return
    fold = len(tests) > FOLD_ABOVE and not unfold
    rows = _folded(tests.values()) if fold else [[results] for results in tests.values()]
    headers = ["op", "case", "dtype", "shape"]
    if len(report.backends) == 1:
        headers += ["backend", "error/allowed", "time", "status"]
        cells = [[*_identity(row), *_alone([results[0] for results in row])] for row in rows]
        terminal.table(headers, cells, wrap=(0, 1, 2, 3, 4))
        return
    roomy = terminal.console.width >= 50 + 22 * len(report.backends)
    cells = [
        [*_identity(row), *(_beside(row, name, roomy) for name in report.backends)] for row in rows
    ]
    terminal.table(headers + report.backends, cells, wrap=range(4 + len(report.backends)))


def _folded(tests: Iterable[list[Result]]) -> list[Row]:
    """For each case, a row for its quiet tests, then a row for each red one, up to a limit."""
    cases: dict[tuple[str, int, str, str], tuple[Row, Row]] = {}
    for results in tests:
        first = results[0]
        quiet, red = cases.setdefault((first.file, first.line, first.op, first.name), ([], []))
        (red if any(result.status in RED for result in results) else quiet).append(results)
    rows: list[Row] = []
    for quiet, red in cases.values():
        single = ([results] for results in red[:_RED_ROWS_PER_CASE])
        rows += filter(None, [quiet, *single, red[_RED_ROWS_PER_CASE:]])
    return rows


def _identity(row: Row) -> list[Cell]:
    first = row[0][0]
    dtypes = {results[0].dtype for results in row}
    shapes = {tuple(results[0].shape) for results in row}
    return [
        first.op,
        f"{first.name} {first.variant}".rstrip() if len(row) == 1 else first.name,
        first.dtype if len(dtypes) == 1 else counted(len(dtypes), "dtype"),
        shape_text(tuple(first.shape)) if len(shapes) == 1 else counted(len(shapes), "shape"),
    ]


def _status(results: Sequence[Result]) -> tuple[str, str]:
    counts = Counter(result.status for result in results)
    present = [status for status in STATUSES if status in counts]
    style = STYLES[next((status for status in present if status in RED), present[0])]
    if len(results) == 1:
        return present[0], style
    return ", ".join(f"{counts[status]} {status}" for status in present), style


def _alone(results: list[Result]) -> list[Cell]:
    ran = any(result.status != "skip" for result in results)
    seconds = duration(sum(result.seconds for result in results)) if ran else "-"
    return [results[0].backend, error_against_allowed(results), seconds, _status(results)]


def _beside(row: Row, backend: str, roomy: bool) -> Cell:
    results = [result for test in row for result in test if result.backend == backend]
    if not results:
        return "-"
    text, style = _status(results)
    if roomy and any(result.outputs for result in results):
        seconds = duration(sum(result.seconds for result in results))
        text += f" {error_against_allowed(results)} {seconds}"
    return text, style
