"""What `optest run` prints: the table, each failure, what qualifies the verdicts, and a summary."""

from collections import Counter

from optest.model.results import RED, Report, Result
from optest.report.table import print_table
from optest.report.terminal import Terminal
from optest.report.wording import counted, failure_lines, one_line, remarks, summary_line

_MOST_FAILURES = 25
_MOST_REMARKS = 12
_LOG_LINES = 30


def print_report(terminal: Terminal, report: Report, *, verbosity: int = 0) -> None:
    """At -1 there is no table, and at 1 nothing is folded or left out."""
    if verbosity >= 0:
        print_table(terminal, report, unfold=verbosity > 0)
    print_failures(terminal, [r for r in report.results if r.status in RED], verbosity > 0)
    _print_remarks(terminal, report, verbosity)
    if verbosity >= 0 or report.exit_code:
        terminal.line()
    for backend in report.idle_backends if not report.interrupted else ():
        terminal.paragraph(f"nothing ran on {one_line(backend)}", "bold red")
    terminal.paragraph(summary_line(report), "bold red" if report.exit_code else "bold green")


def print_failures(terminal: Terminal, red: list[Result], everything: bool) -> None:
    # One compile error stops many tests, and is worth reading once.
    groups: dict[object, list[Result]] = {}
    for result in red:
        same_cause = (result.backend, result.message) if result.status == "error" else id(result)
        groups.setdefault(same_cause, []).append(result)
    shown = list(groups.values())[: None if everything else _MOST_FAILURES]
    for result, *others in shown:
        terminal.line()
        terminal.paragraph(
            f"{result.status.upper()} {result.id} on {one_line(result.backend)}", "bold red"
        )
        terminal.paragraph(one_line(f"case {result.name} at {result.file}:{result.line}"), "dim", 2)
        terminal.paragraph("\n".join(failure_lines(result)), indent=2)
        if others:
            terminal.paragraph(
                f"the same error stopped {counted(len(others), 'more test')}", indent=2
            )
        if log := result.log.strip("\n").split("\n")[0 if everything else -_LOG_LINES :] * bool(
            result.log
        ):
            terminal.paragraph("the kernel printed:", "dim", 2)
            terminal.paragraph("\n".join(log), "dim", 4)
        terminal.line(f"  rerun: {result.rerun}", "cyan")
    if hidden := len(red) - sum(map(len, shown)):
        terminal.line()
        terminal.paragraph(f"{counted(hidden, 'more failure')}; -v shows them all", "bold red")


def _print_remarks(terminal: Terminal, report: Report, verbosity: int) -> None:
    weak = [f"{r.id} on {r.backend}: {warning}" for r in report.results for warning in r.warnings]
    notes: dict[tuple[str, str], Counter[str]] = {}
    for result in report.results:
        said = [f"skip: {result.message}"] if result.status == "skip" else remarks(result)
        for remark in said:
            notes.setdefault((result.backend, remark), Counter())[result.op] += 1
    kinds: dict[str, list[str]] = {"warning": report.warnings + weak}
    kinds |= {"skip": [], "convention": [], "": []}
    for (backend, remark), ops in notes.items():
        where = f" of {', '.join(ops)}" if len(ops) <= 3 else ""
        kind = next(kind for kind in ("skip", "convention", "") if remark.startswith(kind))
        kinds[kind].append(f"{backend}: {remark} ({counted(ops.total(), 'test')}{where})")
    if verbosity < 0 and not report.idle_backends:
        del kinds["skip"], kinds["convention"]
    if any(kinds.values()):
        terminal.line()
    for kind, lines in kinds.items():
        shown = lines if verbosity > 0 or not kind else lines[:_MOST_REMARKS]
        for line in shown:
            prefix, style = ("warning: ", "yellow") if kind == "warning" else ("", "dim")
            terminal.paragraph(prefix + one_line(line), style)
        if len(lines) > len(shown):
            terminal.paragraph(
                f"{counted(len(lines) - len(shown), 'more ' + kind)}; -v shows them", "dim"
            )
