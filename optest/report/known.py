"""A run's failures as a file of `xfail` rules, under which the same run is green."""

import glob
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from optest.model.results import RED, Report, Result
from optest.model.tests import is_tail
from optest.report.wording import one_line

_LONGEST_REASON = 160


def render_known(report: Report, with_modes: Mapping[str, str]) -> bytes:
    """`with_modes` gives each backend's name as rules see it."""
    all_files = {result.file for result in report.results}
    red = [result for result in report.results if result.status in RED and result.excusable]
    files = {file: _own_tail(file, all_files) for file in {result.file for result in red}}
    backends = {name: _backend_glob(full, with_modes.values()) for name, full in with_modes.items()}
    rules: dict[tuple[str, str, bool], dict[str, Any]] = {}
    for result in red:
        reason, backend, strict = _reason(result), backends[result.backend], _is_sure(result)
        fresh = {"reason": reason, "backend": backend, **({} if strict else {"strict": False})}
        rule = rules.setdefault((reason, backend, strict), {**fresh, "id": []})
        file = quote(os.fsencode(files[result.file]), safe="/")
        rule["id"].append(f"{file}::{result.id.rpartition('::')[2]}")
    document = {"xfail": list(rules.values())}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1000).encode()


def _reason(result: Result) -> str:
    if result.status == "fail" and result.findings:
        return f"{result.op}: " + ", ".join(dict.fromkeys(each.kind for each in result.findings))
    cause = one_line(result.message.strip().partition("\n")[0])
    return f"{result.op}: {result.status}: {cause}"[:_LONGEST_REASON].rstrip(": ")


def _is_sure(result: Result) -> bool:
    """Whether the test is bound to go wrong again."""
    kinds = [finding.kind for finding in result.findings]
    comes_and_goes = "nondeterministic" in kinds or bool(result.after)
    return result.status not in ("xpass", "timeout") and not comes_and_goes


def _own_tail(path: str, among: Collection[str]) -> str:
    """The end of the path, from `cases` on if it lies there, and long enough to fit no other."""
    parts = Path(os.path.abspath(path)).parts
    others = [other for other in among if other != path]
    start = max((n for n, part in enumerate(parts) if part == "cases"), default=len(parts) - 1)
    while start and any(is_tail(os.path.join(*parts[start:]), other) for other in others):
        start -= 1
    return os.path.join(*parts[start:])


def _backend_glob(backend: str, backends: Collection[str]) -> str:
    name, _, mode = backend.rpartition(":")
    names = [other.rpartition(":")[0] for other in backends]
    tail = _own_tail(name, names) if os.path.isfile(name) else name
    # A tail is compared as it stands; only a declared name is taken as a glob.
    tail = tail if os.path.isfile(name) else glob.escape(tail)
    return tail if mode == "default" and names.count(name) == 1 else f"{tail}:{mode}"
