"""What `optest bench` prints."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from optest.model.programs import shape_text
from optest.report.console import print_failures
from optest.report.table import STYLES
from optest.report.terminal import Cell, Terminal
from optest.report.wording import counted, one_line
from optest.tools.bench.records import Benchmark, Measurement

_OPTIONAL = ("tune", "vs first", "vs baseline")
_HEADERS = ["op", "case", "dtype", "shape", "backend", "tune"]
_HEADERS += ["median", "spread", "GB/s", "GFLOP/s", "vs first", "vs baseline"]


def print_benchmark(terminal: Terminal, benchmark: Benchmark, warnings: Sequence[str]) -> None:
    _print_table(terminal, benchmark)
    failed = [replace(e.result, backend=_label(e)) for e in benchmark.failures]
    print_failures(terminal, failed, everything=False)
    terminal.line()
    remarks = Counter(remark for entry in benchmark.entries for remark in _remarks(entry))
    for remark, count in remarks.items():
        terminal.paragraph(one_line(f"{remark} ({counted(count, 'test')})"), "dim")
    for warning in warnings:
        terminal.paragraph(f"warning: {one_line(warning)}", "yellow")
    for entry in benchmark.entries:
        if entry.regression:
            line = f"{entry.result.id} on {_label(entry)}: {entry.regression}"
            terminal.paragraph(one_line(line), "bold red")
    for backend in benchmark.idle_backends:
        terminal.paragraph(f"nothing was timed on {one_line(backend)}", "bold red")
    terminal.paragraph(_summary(benchmark), "bold red" if benchmark.exit_code else "bold green")


def _print_table(terminal: Terminal, benchmark: Benchmark) -> None:
    shown = (entry for entry in benchmark.entries if entry.result.status != "skip")
    rows: list[dict[str, Cell]] = []
    for _, group in itertools.groupby(shown, key=lambda entry: entry.result.id):
        entries = list(group)
        first = entries[0].timing if len(entries) > 1 else None
        rows += [_row(entry, first.median if first else None) for entry in entries]
    if rows:
        headers = [h for h in _HEADERS if h not in _OPTIONAL or any(row.get(h) for row in rows)]
        cells = [[row.get(header, "") for header in headers] for row in rows]
        terminal.table(headers, cells, wrap=range(6))


def _row(entry: Measurement, first: float | None) -> dict[str, Cell]:
    result, timing = entry.result, entry.timing
    row: dict[str, Cell] = {
        "op": result.op,
        "case": f"{result.name} {result.variant}".rstrip(),
        "dtype": result.dtype,
        "shape": shape_text(tuple(result.shape)),
        "backend": result.backend,
        "tune": (f"#{entry.rank} " if entry.rank else "") + _tuning(entry),
    }
    if timing is None:
        untimed = "refused" if result.status == "pass" else result.status
        row["median"] = ("dropped", "yellow") if entry.dropped else (untimed, STYLES[result.status])
        return row
    row["median"] = _time(timing.median)
    row["spread"] = f"{timing.spread:.1%}"
    row["GB/s"] = _figure(timing.bytes_per_second / 1e9)
    if timing.flops_per_second is not None:
        row["GFLOP/s"] = _figure(timing.flops_per_second / 1e9)
    if first is not None:
        row["vs first"] = f"{_figure(timing.median / first)}x"
    if entry.baseline is not None:
        change = f"{timing.median / entry.baseline - 1:+,.0%}"
        row["vs baseline"] = (change, "bold red" if entry.regression else "")
    return row


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _time(seconds: float) -> str:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"))
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    return f"{_figure(seconds / size)} {unit}"


def _tuning(entry: Measurement) -> str:
    return " ".join(f"{name}={value}" for name, value in entry.tuning.items())


def _label(entry: Measurement) -> str:
    return f"{entry.result.backend} {_tuning(entry)}".rstrip()


def _remarks(entry: Measurement) -> list[str]:
    result = entry.result
    if result.status == "skip":
        return [f"{result.backend}: skip: {result.message}"]
    if entry.dropped:
        cause, *_ = entry.dropped.split("\n")
        return [f"{_label(entry)}: dropped: {cause}"]
    clocks = [f"timed by the {entry.timing.clock}'s clock"] if entry.timing else []
    return [f"{result.backend}: {remark}" for remark in (*result.notes, *clocks)]


def _summary(benchmark: Benchmark) -> str:
    entries = benchmark.entries
    counts = {
        "failed": len(benchmark.failures),
        "dropped": sum(bool(entry.dropped) for entry in entries),
        "skipped": sum(entry.result.status == "skip" for entry in entries),
        "regressed": sum(bool(entry.regression) for entry in entries),
    }
    timed = sum(entry.timing is not None for entry in entries)
    return ", ".join([f"{timed:,} timed", *(f"{n:,} {word}" for word, n in counts.items() if n)])
