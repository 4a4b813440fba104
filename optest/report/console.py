"""What `optest run` prints: the table, each fault, what qualifies the verdicts, and a summary."""

from collections.abc import Sequence

from optest.model.results import Report, Result
from optest.report.facts import alerts, grouped_remarks
from optest.report.fault_words import extent, heading, overview
from optest.report.faults import Fault, faults_of
from optest.report.skips import folded_skips
from optest.report.table import print_table
from optest.report.terminal import Terminal
from optest.report.wording import counted, failure_lines, one_line, summary_line

_MOST_SHOWN = 25
_MOST_REMARKS = 12
_LOG_LINES = 30


def print_report(terminal: Terminal, report: Report, *, verbosity: int = 0) -> None:
    """At -1 there is no table, and at 1 nothing is folded or left out."""
    if verbosity >= 0:
        print_table(terminal, report, unfold=verbosity > 0)
    _print_faults(terminal, faults_of(report), verbosity > 0)
    _print_remarks(terminal, report, verbosity)
    if verbosity >= 0 or report.exit_code:
        terminal.line()
    for line in overview(report):
        terminal.paragraph(one_line(line), "bold")
    for alert in alerts(report):
        terminal.paragraph(one_line(alert), "bold red")
    terminal.paragraph(summary_line(report), "bold red" if report.exit_code else "bold green")


def print_failures(terminal: Terminal, red: Sequence[Result], everything: bool) -> None:
    """Each one in full, with no cause. An error that stops many tests is worth reading once."""
    groups: dict[object, list[Result]] = {}
    for result in red:
        same = (result.backend, result.message) if result.status == "error" else id(result)
        groups.setdefault(same, []).append(result)
    shown = list(groups.values())[: None if everything else _MOST_SHOWN]
    for result, *others in shown:
        terminal.line()
        _print_failure(terminal, result, everything)
        if others:
            stopped = counted(len(others), "more test")
            terminal.paragraph(f"the same error stopped {stopped}", indent=2)
    _print_rest(terminal, len(red) - sum(map(len, shown)), "failure")


def _print_faults(terminal: Terminal, faults: Sequence[Fault], everything: bool) -> None:
    shown = faults[: None if everything else _MOST_SHOWN]
    for fault in shown:
        terminal.line()
        terminal.paragraph(f"FAULT {one_line(heading(fault))}", "bold red")
        count, *details = map(one_line, extent(fault))
        if len(fault.results) > 1 and not everything:
            count += "; the smallest follows, and -v shows all"
        terminal.paragraph("\n".join([count, *details]), indent=2)
        if everything:
            print_failures(terminal, fault.results, everything)
        else:
            _print_failure(terminal, fault.smallest, everything)
    _print_rest(terminal, len(faults) - len(shown), "fault")


def _print_rest(terminal: Terminal, count: int, noun: str) -> None:
    if count:
        terminal.line()
        terminal.paragraph(f"{counted(count, 'more ' + noun)}; -v shows them all", "bold red")


def _print_failure(terminal: Terminal, result: Result, everything: bool) -> None:
    terminal.paragraph(f"{result.status.upper()} {result.id} on {one_line(result.backend)}", "red")
    terminal.paragraph(one_line(f"case {result.name} at {result.file}:{result.line}"), "dim", 2)
    terminal.paragraph("\n".join(failure_lines(result)), indent=2)
    if result.log:
        log = result.log.strip("\n").split("\n")[0 if everything else -_LOG_LINES :]
        terminal.paragraph("the kernel printed:", "dim", 2)
        terminal.paragraph("\n".join(log), "dim", 4)
    terminal.line(f"  rerun: {result.rerun}", "cyan")


def _print_remarks(terminal: Terminal, report: Report, verbosity: int) -> None:
    kinds = grouped_remarks(report)
    if verbosity <= 0:
        kinds["skip"] = list(folded_skips(report))
    if verbosity < 0 and not report.idle_backends:
        del kinds["skip"], kinds["convention"]
    if any(kinds.values()):
        terminal.line()
    for kind, lines in kinds.items():
        shown = lines if verbosity > 0 or kind in ("note", "skip") else lines[:_MOST_REMARKS]
        for line in shown:
            prefix, style = ("warning: ", "yellow") if kind == "warning" else ("", "dim")
            terminal.paragraph(prefix + one_line(line), style)
        if len(lines) > len(shown):
            terminal.paragraph(
                f"{counted(len(lines) - len(shown), 'more ' + kind)}; -v shows them", "dim"
            )
