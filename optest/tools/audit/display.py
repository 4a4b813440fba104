"""An audit on the console, and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line
from optest.tools.audit.answers import WRONG_ANSWERS
from optest.tools.audit.probing import Audit, Probe

VERSION = 1
_MOST_SHOWN = 20


def render_json(audit: Audit) -> bytes:
    document = {
        "version": VERSION,
        "tests": audit.tests,
        "holes": list(map(asdict, audit.holes)),
        "leaks": [{**asdict(p), "loose": p.is_loose} for p in audit.probes if p.passed],
        "untried": audit.untried,
        "left_out": audit.left_out,
    }
    return json.dumps(document, indent=1).encode() + b"\n"


def print_audit(terminal: Terminal, audit: Audit, *, verbose: bool) -> None:
    def section(title: str, style: str, lines: Sequence[str], most: int = _MOST_SHOWN) -> None:
        shown = lines if verbose else lines[:most]
        if shown:
            terminal.paragraph(title, style)
            terminal.paragraph("\n".join(map(one_line, shown)), indent=2)
            if hidden := len(lines) - len(shown):
                terminal.paragraph(f"and {hidden:,} more; -v shows them", "dim", 2)
            terminal.line()

    if audit.holes:
        terminal.paragraph("No test of the op would catch:", "bold red")
        rows = [(h.op, h.dtype, h.output, f"{h.tests:,}", _listed(h.passed)) for h in audit.holes]
        terminal.table(("op", "dtype", "output", "tests", "wrong answers"), rows, (0, 4))
        terminal.line()
    loose = [probe for probe in audit.probes if probe.is_loose]
    others = [probe for probe in audit.probes if probe.passed and not probe.is_loose]
    section("The tolerance is too loose to test anything:", "bold red", list(map(_leak, loose)))
    section("Single tests let through:", "bold", list(map(_leak, others)), _few(others))
    gaps = [f"{op}: {', '.join(kinds)}" for op, kinds in audit.untried.items()]
    section("The cases never try:", "bold", gaps)
    section("Not audited:", "bold", [f"{key}: {why}" for key, why in audit.left_out.items()])
    counts = [counted(len(audit.holes), "hole"), counted(len(loose), "loose tolerance")]
    counts.append(counted(len(others), "lesser leak") + " (-v lists them)" * (not _few(others)))
    summary = f"audited {counted(audit.tests, 'test')}: {', '.join(counts)}"
    if not audit.probes:
        summary = "nothing to audit: no test has an output that could be wrong"
    terminal.paragraph(summary, "bold red" if audit.exit_code else "bold green")


def _few(leaks: Sequence[Probe]) -> int:
    """In a large suite they are many and harmless, since other tests catch the same answers."""
    return _MOST_SHOWN if len(leaks) <= _MOST_SHOWN else 0


def _listed(kinds: Sequence[str]) -> str:
    return ", ".join(WRONG_ANSWERS[kind] for kind in kinds)


def _leak(probe: Probe) -> str:
    place = f"{probe.id} (line {probe.line}, tolerance: {probe.tolerance})"
    return f"{place} passes for {probe.output}: {_listed(probe.passed)}"
