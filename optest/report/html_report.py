"""One self-contained page. Results go in as JSON, and its script only ever sets them as text."""

import base64
import hashlib
import json
import math
import re
from dataclasses import replace
from importlib.resources import files
from typing import Any

from optest.model.programs import shape_text
from optest.model.results import RED, STATUSES, Evidence, OutputResult, Report, Result
from optest.report.facts import alerts, environment_facts, grouped_remarks
from optest.report.fault_words import extent, heading, overview
from optest.report.faults import faults_of
from optest.report.wording import (
    duration,
    error_against_allowed,
    failure_lines,
    magnitude,
    number,
    printable,
    remarks,
    summary_line,
)

_LONGEST_LOG = 10_000


def render_html(report: Report) -> bytes:
    parts = {name: _asset(f"page.{name}") for name in ("css", "js")}
    parts["policy"] = (
        f"default-src 'none'; style-src {_hash(parts['css'])}; script-src {_hash(parts['js'])}"
    )
    # With no `<`, nothing in it can end the element that holds it.
    parts["data"] = _compact(_data(report)).replace("<", "\\u003c").replace("##", "#\\u0023")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], _asset("page.html")).encode()


def _asset(name: str) -> str:
    return files("optest.report").joinpath("page", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _data(report: Report) -> dict[str, Any]:
    texts: dict[str, int] = {}
    rows, faults = [], faults_of(report)
    numbers = {id(r): str(n) for n, fault in enumerate(faults, 1) for r in fault.results}
    places = {id(result): place for place, result in enumerate(report.results)}
    for result in report.results:
        cells = _cells(result) | {"fault": numbers.get(id(result), "")}
        rows.append([texts.setdefault(text, len(texts)) for text in cells.values()])
    return {
        "summary": summary_line(report),
        "green": report.exit_code == 0,
        "statuses": STATUSES,
        "red": sorted(RED),
        "backends": _all_printable(report.backends),
        "alerts": _all_printable(alerts(report)),
        "overview": _all_printable(overview(report)),
        "faults": _all_printable(
            [[heading(fault), extent(fault), places[id(fault.smallest)]] for fault in faults]
        ),
        "remarks": _all_printable(grouped_remarks(report)),
        "facts": _all_printable(environment_facts(report)),
        # Most cells repeat, so each row holds places in `texts`.
        "columns": list(cells) if rows else [],
        "texts": list(map(printable, texts)),
        "rows": rows,
    }


def _all_printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_all_printable, value))
    return printable(value) if isinstance(value, str) else value


def _cells(result: Result) -> dict[str, str]:
    file, _, local_id = result.id.rpartition("::")
    went_wrong = result.status not in ("pass", "skip")
    return {
        "file": file,
        "id": local_id,
        "op": result.op,
        "dtype": result.dtype,
        "backend": result.backend,
        "status": result.status,
        "error": error_against_allowed([result]),
        "time": "-" if result.status == "skip" else duration(result.seconds),
        "origin": f"case {result.name} at {result.file}:{result.line}",
        "tags": " ".join(result.tags),
        "remarks": "\n".join([*remarks(result), *result.warnings]),
        "message": _causes(result) if went_wrong else result.message,
        # As text, so that the page parses only those that are opened.
        "details": _compact(_all_printable(_details(result))) if went_wrong else "",
    }


def _causes(result: Result) -> str:
    """Without the worst elements, which get a table."""
    outputs = [replace(output, evidence=None) for output in result.outputs]
    return "\n".join(failure_lines(replace(result, outputs=outputs)))


def _details(result: Result) -> dict[str, Any]:
    return {
        "rerun": result.rerun,
        "log": result.log[-_LONGEST_LOG:].strip("\n"),
        "outputs": [
            _output(each, each.evidence, result) for each in result.outputs if each.evidence
        ],
    }


def _output(output: OutputResult, evidence: Evidence, result: Result) -> dict[str, Any]:
    worst = [
        [
            f"{output.name}{element.index}",
            "  ".join(f"{k}={number(v, result.dtype)}" for k, v in element.inputs.items()),
            number(element.actual, output.dtype),
            number(element.expected, output.dtype),
            f"±{magnitude(element.allowed)}",
        ]
        for element in evidence.worst
    ]
    return {
        "title": f"{output.name}: {output.dtype} {shape_text(tuple(output.shape))}",
        "figures": f"{output.mismatched:,} of {output.size:,} wrong, largest error "
        f"{magnitude(output.max_abs_error)}, relative {magnitude(output.max_rel_error)}",
        "shape": output.shape,
        "map": ["".join(map(_shade, row)) for row in evidence.error_map],
        "axes": [[axis.width, axis.counts] for axis in evidence.axes],
        "histogram": list(evidence.histogram.items()),
        "worst": worst,
    }


def _shade(share: float) -> str:
    """A digit for each cell, rounded up so that one wrong element among millions shows."""
    return str(math.ceil(9 * min(max(0, share), 1)))
