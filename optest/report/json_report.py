"""The JSON report. It is strict JSON, so NaN and infinities have other spellings."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

from optest.model.results import UNREPORTED, Element, Report
from optest.report.faults import Fault, faults_of

VERSION = 1


def render_json(report: Report) -> bytes:
    document = {
        "version": VERSION,
        "environment": report.environment,
        "summary": report.summary,
        "backends": report.backends,
        "seconds": report.seconds,
        "interrupted": report.interrupted,
        "not_run": report.not_run,
        "warnings": report.warnings,
        "max_skips": report.max_skips,
        "shard": report.shard,
        "entries": report.entries,
        "sources": report.sources,
        "unexamined": report.unexamined,
        "faults": list(map(_fault, faults_of(report))),
    }
    head = json.dumps(_plain(document), indent=1, allow_nan=False).removesuffix("\n}")
    # A line for each result: quick to write, and easy to grep and to diff.
    results = ",\n".join(json.dumps(_plain(result), allow_nan=False) for result in report.results)
    text = f'{head},\n "results": [\n{results}\n]}}\n'
    return text.replace("##", "#\\u0023").encode()  # a CI runner obeys `##[` in what a job prints


def _fault(fault: Fault) -> dict[str, Any]:
    return {
        "backend": fault.smallest.backend,
        "op": fault.op,
        "cause": fault.cause,
        "smallest": fault.smallest.id,
        "ids": [result.id for result in fault.results],
        "passing": fault.passing,
        "ruled_out_by": fault.ruled_out_by,
        "doubt": fault.doubt,
        "hint": fault.hint,
    }


def _plain(value: Any, *, spell: bool = False) -> Any:
    """An element's own values become "nan", "inf" or "-inf"; any other such figure is null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value) if spell else None
    if isinstance(value, list):
        return [_plain(item, spell=spell) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, spell=spell) for key, item in value.items()}
    if isinstance(value, str | int) or not is_dataclass(value):
        return value
    spell = isinstance(value, Element)
    names = (field.name for field in fields(value) if field.metadata != UNREPORTED)
    return {name: _plain(getattr(value, name), spell=spell) for name in names}
