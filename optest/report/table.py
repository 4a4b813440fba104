"""The table of a run: a row for each test that ran, or in a longer run for each case or op."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from optest.model.programs import shape_text
from optest.model.results import RED, STATUSES, Report, Result
from optest.report.terminal import Cell, Terminal
from optest.report.wording import counted, duration, error_against_allowed

_MOST_TESTS, _MOST_ABOVE_FAULTS, _MOST_CASE_ROWS = 40, 16, 12
"""A table with more is folded further."""
STYLES = {"pass": "green", "skip": "yellow", "xfail": "yellow"} | dict.fromkeys(RED, "bold red")

Row = list[list[Result]]
"""Tests, each with its result on every backend."""


def print_table(terminal: Terminal, report: Report, *, unfold: bool) -> None:
    tests: dict[str, list[Result]] = {}
    for result in report.results:
        tests.setdefault(result.id, []).append(result)
    rows = [[results] for results in tests.values()] if unfold else _folded(list(tests.values()))
    if not rows:
        return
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


def _folded(tests: Row) -> list[Row]:
    """Without the tests that every backend skipped. A case's red tests get a row of their own."""
    ran = [results for results in tests if any(result.status != "skip" for result in results)]
    if len(ran) <= (_MOST_ABOVE_FAULTS if any(map(_is_red, ran)) else _MOST_TESTS):
        return [[results] for results in ran]
    cases = _rows_by(ran, lambda first: (first.file, first.line, first.op, first.name))
    parts = ([t for t in case if _is_red(t) == red] for case in cases for red in (False, True))
    rows = list(filter(None, parts))
    return rows if len(rows) <= _MOST_CASE_ROWS else _rows_by(ran, lambda first: first.op)


def _is_red(results: Sequence[Result]) -> bool:
    return any(result.status in RED for result in results)


def _rows_by(tests: Row, key: Callable[[Result], Hashable]) -> list[Row]:
    rows: dict[Hashable, Row] = {}
    for results in tests:
        rows.setdefault(key(results[0]), []).append(results)
    return list(rows.values())


def _identity(row: Row) -> list[Cell]:
    first = row[0][0]
    dtypes = {results[0].dtype for results in row}
    shapes = {tuple(results[0].shape) for results in row}
    names = {results[0].name for results in row}
    case = first.name if len(names) == 1 else counted(len(names), "case")
    return [
        first.op,
        f"{case} {first.variant}".rstrip() if len(row) == 1 else case,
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
