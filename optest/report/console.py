"""What `optest run` prints: the table, each failure, what qualifies the verdicts, and a summary."""

from optest.model.results import RED, Report, Result
from optest.report.facts import alerts, by_cause, grouped_remarks
from optest.report.table import print_table
from optest.report.terminal import Terminal
from optest.report.wording import counted, failure_lines, one_line, summary_line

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
    for alert in alerts(report):
        terminal.paragraph(one_line(alert), "bold red")
    terminal.paragraph(summary_line(report), "bold red" if report.exit_code else "bold green")


def print_failures(terminal: Terminal, red: list[Result], everything: bool) -> None:
    shown = by_cause(red)[: None if everything else _MOST_FAILURES]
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
    kinds = grouped_remarks(report)
    if verbosity < 0 and not report.idle_backends:
        del kinds["skip"], kinds["convention"]
    if any(kinds.values()):
        terminal.line()
    for kind, lines in kinds.items():
        shown = lines if verbosity > 0 or kind == "note" else lines[:_MOST_REMARKS]
        for line in shown:
            prefix, style = ("warning: ", "yellow") if kind == "warning" else ("", "dim")
            terminal.paragraph(prefix + one_line(line), style)
        if len(lines) > len(shown):
            terminal.paragraph(
                f"{counted(len(lines) - len(shown), 'more ' + kind)}; -v shows them", "dim"
            )
