"""Markdown for a job's summary. Users' text stands only in code, where nothing is markup."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from optest.model.results import RED, STATUSES, Report
from optest.report.facts import alerts, counts_by_op, environment_facts, grouped_remarks
from optest.report.fault_words import extent, heading, overview
from optest.report.faults import Fault, faults_of
from optest.report.wording import counted, failure_lines, one_line, printable, remarks, summary_line

# Bytes for each part. GitHub drops a summary of more than 1 MiB whole.
_FAULTS, _TABLE, _LIST = 400_000, 200_000, 50_000
_LONGEST_LINE, _LONGEST_BLOCK = 1_000, 6_000
_LOG_LINES = 30
_OPEN_FAULTS = 10
_HEADINGS = {"warning": "Warnings", "convention": "Conventions", "skip": "Skips"}


def render_markdown(report: Report) -> bytes:
    kinds = grouped_remarks(report)
    parts = [f"## {'❌' if report.exit_code else '✅'} optest: {summary_line(report)}"]
    parts += filter(None, [_bullets(alerts(report)), _bullets(kinds["note"])])
    if faults := faults_of(report):
        parts += ["### Faults", _bullets(overview(report))]
        shown = list(_within(list(map(_fault, faults)), _FAULTS, "fault"))
        parts += shown[:_OPEN_FAULTS]
        if rest := shown[_OPEN_FAULTS:]:
            title = counted(len(faults) - _OPEN_FAULTS, "more fault")
            parts.append(_folded(title, "\n\n".join(rest)))
    if report.results:
        parts += ["### Ops", _table(report)]
    parts += [_folded(title, _bullets(kinds[k])) for k, title in _HEADINGS.items() if kinds[k]]
    facts = [f"{name}: {value}" for name, value in environment_facts(report)]
    parts.append(_folded("Environment", _bullets(facts)))
    return ("\n\n".join(parts) + "\n").encode()


def _within(pieces: Sequence[str], budget: int, noun: str) -> Iterator[str]:
    for number, piece in enumerate(pieces):
        if (budget := budget - len(piece.encode()) - 2) < 0:
            yield f"\n{counted(len(pieces) - number, 'more ' + noun)} left out; `--html` has all."
            return
        yield piece


def _fault(fault: Fault) -> str:
    result = fault.smallest
    lines = [f"case {result.name} at {result.file}:{result.line}", *failure_lines(result)]
    lines += remarks(result)
    if result.log.strip():
        lines += ["the kernel printed:", *result.log.strip("\n").split("\n")[-_LOG_LINES:]]
    parts = [f"#### {_code(heading(fault))}", _bullets(extent(fault))]
    parts.append(
        "The smallest: " * (len(fault.results) > 1) + f"**{result.status}** {_code(result.id)}"
    )
    return "\n\n".join([*parts, _block("\n".join(lines), "text"), _block(result.rerun, "sh")])


def _table(report: Report) -> str:
    """Ops with a failure come first."""
    rows = sorted(
        counts_by_op(report).items(),
        key=lambda row: not any(RED & counts.keys() for counts in row[1].values()),
    )
    lines = [_row(["op", *map(_code, report.backends)]), _row(["---"] * (1 + len(report.backends)))]
    lines += [_row([_code(op), *map(_cell, cells.values())]) for op, cells in rows]
    return "\n".join(_within(lines, _TABLE, "op"))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(counts: Counter[str]) -> str:
    words = [(f"{counts[s]:,} {s}", s in RED) for s in STATUSES if s in counts]
    return ", ".join(f"**{text}**" if red else text for text, red in words)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(_within([f"- {_code(line)}" for line in lines], _LIST, "line"))


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + " [...]"


def _code(text: str) -> str:
    text = _cut(one_line(text), _LONGEST_LINE).strip()
    if text and not re.search("[`|]", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[!-/:-@\[-`{-~]", lambda m: f"&#{ord(m[0])};", text) + "</code>"


def _block(text: str, language: str) -> str:
    text = _cut(printable(text), _LONGEST_BLOCK)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
