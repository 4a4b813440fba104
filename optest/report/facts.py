"""What every report says beside its results: where it ran, and what qualifies its verdicts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from optest.model.results import Report
from optest.report.wording import counted, remarks

_MOST_LISTED = 3


def runs_of(environment: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The environment of each run that went into a report."""
    runs = environment.get("runs")
    found: list[Mapping[str, Any]] = runs if isinstance(runs, list) else []
    return [run for run in found if isinstance(run, dict)] or [environment]


def backend_facts(run: Mapping[str, Any]) -> Mapping[str, Any]:
    return backends if isinstance(backends := run.get("backends"), dict) else {}


def environment_facts(report: Report) -> list[tuple[str, str]]:
    """Versions, devices, seed and command, as names and values. Merged runs may repeat a name."""
    facts: dict[str, dict[str, None]] = {}
    for run in runs_of(report.environment):
        entries = {key: value for key, value in run.items() if key != "backends"}
        entries["seed"] = "each case's own" if run.get("seed") is None else run["seed"]
        entries |= {f"backend {name}": value for name, value in backend_facts(run).items()}
        for key, value in entries.items():
            if isinstance(value, dict):
                value = ", ".join(f"{name} {each}" for name, each in value.items())
            if value not in (None, ""):
                facts.setdefault(key, {})[str(value)] = None
    return [(key, value) for key, values in facts.items() for value in values]


def alerts(report: Report) -> list[str]:
    """Why a run is not green, other than its failures."""
    idle = () if report.interrupted else report.idle_backends
    found = [*report.unexamined, *(f"nothing ran on {backend}" for backend in idle)]
    for (backend, op), skips in report.untested.items():
        if backend not in idle:
            reason, _ = Counter(skip.message for skip in skips).most_common(1)[0]
            found.append(f"the kernel for {op} on {backend} was never tested: {reason}")
    if built := sum(result.was_only_built for result in report.results):
        found.append(f"{counted(built, 'test')} did not run, because of --build-only")
    if report.skipped_too_many:
        found.append(
            f"{report.summary['skip']:,} skipped, more than --max-skips {report.max_skips}"
        )
    return found


def grouped_remarks(report: Report) -> dict[str, list[str]]:
    """Lines by kind: `warning`, `skip`, `convention`, and `note` for what must always be shown."""
    notes: dict[tuple[str, str], Counter[str]] = {}
    for result in report.results:
        said = [f"skip: {result.message}"] if result.status == "skip" else remarks(result)
        for remark in said:
            notes.setdefault((result.backend, remark), Counter())[result.op] += 1
    kinds = {"warning": [*report.warnings, *_warnings(report)], "skip": [], "convention": []}
    kinds["note"] = list(_unused_entries(report))
    for (backend, remark), ops in notes.items():
        where = f" of {', '.join(ops)}" if len(ops) <= 3 else ""
        kind = next((kind for kind in ("skip", "convention") if remark.startswith(kind)), "note")
        kinds[kind].append(f"{backend}: {remark} ({counted(ops.total(), 'test')}{where})")
    return kinds


def _warnings(report: Report) -> Iterator[str]:
    """One that many tests of an op have stands once."""
    ids: dict[tuple[str, str, str], list[str]] = {}
    for result in report.results:
        for warning in result.warnings:
            ids.setdefault((result.backend, result.op, warning), []).append(result.id)
    for (backend, op, warning), own in ids.items():
        if len(own) <= _MOST_LISTED:
            yield from (f"{each} on {backend}: {warning}" for each in own)
        else:
            yield f"{op} on {backend}: {warning} ({counted(len(own), 'test')}, such as {own[0]})"


def _unused_entries(report: Report) -> Iterator[str]:
    """A line for each backend file. A shard leaves that to the merge."""
    for backend, offers in () if report.shard or report.not_run else report.entries.items():
        results = (r for r in report.results if r.backend == backend and r.status != "skip")
        used = {(kernel.entry, kernel.dtype) for result in results for kernel in result.kernels}
        busy = {entry for entry, _ in used}
        idle: dict[tuple[int, str], list[str]] = {}
        for offer in offers:
            key = (offer.entry, f"{offer.op} at line {offer.line}")
            if offer.entry not in busy:
                idle[key] = []
            elif offer.dtype and (offer.entry, offer.dtype) not in used:
                idle.setdefault(key, []).append(offer.dtype)
        named = [name + f" in {', '.join(ds)}" * bool(ds) for (_, name), ds in idle.items()]
        if named:
            yield f"{backend}: no test ran {'; '.join(named)}"


def counts_by_op(report: Report) -> dict[str, dict[str, Counter[str]]]:
    """For each op and backend, how many results have each status."""
    counts: dict[str, dict[str, Counter[str]]] = {}
    for result in report.results:
        if result.op not in counts:
            counts[result.op] = {backend: Counter() for backend in report.backends}
        counts[result.op][result.backend][result.status] += 1
    return counts
