"""Words and numbers as all reports write them."""

import math
import re

import numpy as np

from optest.model.results import Element, Report, Result
from optest.model.tests import Number

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|(##(?:vso)?)\[", re.MULTILINE)
_COUNTED = {"pass": "passed", "fail": "failed", "skip": "skipped", "crash": "crashed"}
_COUNTED |= {"timeout": "timed out", "xfail": "xfailed", "xpass": "xpassed"}


def printable(text: str) -> str:
    """Spells out what a terminal or a CI runner would obey, and what XML cannot hold.

    Keeps newlines and tabs.
    """
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return _RUNNER_COMMAND.sub(lambda m: f"{m[0][:-1]}\\x{ord(m[0][-1]):02x}", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def number(value: Number, dtype: str) -> str:
    """With just enough digits to tell it from its neighbours in the dtype."""
    if not isinstance(value, float):
        return str(value).lower()
    if dtype == "float64" or not math.isfinite(value) or abs(value) > 3.4028235e38:
        return repr(value)
    return str(np.float32(value)) if dtype == "float32" else f"{value:.5g}"


def magnitude(value: float) -> str:
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.2g}")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f}s" if seconds < 100 else f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 0.01 else f"{seconds * 1e3:.1f}ms"


def error_against_allowed(results: list[Result]) -> str:
    outputs = [output for result in results for output in result.outputs]
    if not outputs:
        return "-"
    worst = max(outputs, key=lambda output: (output.mismatched > 0, output.used))
    if not worst.worst_error and not worst.mismatched:
        return "0"
    return f"{magnitude(worst.worst_error)}/{magnitude(worst.worst_allowed)}"


def remarks(result: Result) -> list[str]:
    """What qualifies a verdict, and so must be seen beside it."""
    found = list(result.notes)
    if result.convention:
        found.append(f"convention {result.convention}")
    if result.precision != "working":
        found.append(f"precision {result.precision}")
    if result.backend_tolerance:
        found.append(f"the backend's tolerance {result.backend_tolerance}")
    if result.assumes:
        found.append(f"assumes {', '.join(result.assumes)}")
    found += [f"guard off: {guard}" for guard in result.guards_off]
    if result.golden == "stale":
        found.append("stale golden (run `optest gen-golden`)")
    return found


def element_line(element: Element, result: Result, dtype: str) -> str:
    inputs = [f"{name}={number(value, result.dtype)}" for name, value in element.inputs.items()]
    actual, expected = number(element.actual, dtype), number(element.expected, dtype)
    verdict = f"got {actual}, expected {expected} ±{magnitude(element.allowed)}"
    return "  ".join([str(element.index), *inputs, verdict])


def failure_lines(result: Result) -> list[str]:
    """Why a test is red, and its worst elements."""
    lines = [f"{finding.kind}: {finding.message}" for finding in result.findings]
    if result.findings and result.message.startswith(result.findings[0].message):
        lines += filter(
            None, [result.message.removeprefix(result.findings[0].message).lstrip("; ")]
        )
    else:
        lines.insert(0, result.message)
    for output in result.outputs:
        if output.diagnosis:
            lines.append(f"diagnosis of {output.name}: {output.diagnosis}")
        for element in output.evidence.worst if output.evidence else ():
            lines.append(f"  {output.name}{element_line(element, result, output.dtype)}")
    if result.dump:
        lines.append(f"saved with its tensors: {result.dump}")
    return lines


def summary_line(report: Report) -> str:
    parts = [
        f"{count:,} {_COUNTED[status]}" if status in _COUNTED else counted(count, status)
        for status, count in report.summary.items()
    ]
    if report.not_run:
        parts.append(f"{report.not_run:,} not run")
    ending = ", interrupted" if report.interrupted else ""
    ending += f" (shard {report.shard})" if report.shard else ""
    return f"{', '.join(parts) or 'no tests'} in {report.seconds:.2f} s{ending}"
