"""What `optest run --build-only` prints. No test has run, so nothing here is green or a pass."""

from optest.model.results import BUILT, RED, Report
from optest.report.console import print_failures
from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line


def build_exit_code(report: Report) -> int:
    """That of a run, except that a backend on which something was built is not idle."""
    busy = {result.backend for result in report.results if result.message == BUILT}
    return 0 if report.exit_code == 5 and busy == set(report.backends) else report.exit_code


def print_builds(terminal: Terminal, report: Report, *, verbosity: int) -> None:
    print_failures(terminal, [r for r in report.results if r.status in RED], verbosity > 0)
    for backend in report.backends:
        results = [result for result in report.results if result.backend == backend]
        built = sum(result.message == BUILT for result in results)
        failed = sum(result.status != "skip" for result in results)
        arch = report.environment["backends"][backend].get("arch")
        line = f"{one_line(backend)}: built the kernels of {counted(built, 'test')}"
        line += f" for {arch}" * bool(arch) + f", {failed:,} did not build" * bool(failed)
        if others := len(results) - built - failed:
            line += f", {others:,} had nothing to build"
        terminal.paragraph(line, "" if built and not failed else "bold red")
    terminal.paragraph("no test was run, because of --build-only", "bold yellow")
