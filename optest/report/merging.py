"""Joins shards into their run, and runs into one report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optest.model.results import Report, Result, Shard
from optest.report.facts import backend_facts, runs_of
from optest.report.quorum import with_quorum
from optest.syntax.problems import InputError, Problem, Problems, usage_error

Named = tuple[str, Report]
"""A report, with the name of its file."""
_MISSING_SHOWN = 10


def merge(reports: Sequence[Named]) -> Report:
    """Raises InputError unless each result is there exactly once."""
    groups: dict[object, list[Named]] = {}
    for number, (file, report) in enumerate(reports):
        same_run = (tuple(report.backends), _setting(report, "device"))
        groups.setdefault(same_run if report.shard else number, []).append((file, report))
    problems, runs = Problems(), []
    for group in groups.values():
        with problems.gathering():
            runs.append((group[0][0], _whole_run(group)) if group[0][1].shard else group[0])
    problems.raise_any()
    return runs[0][1] if len(runs) == 1 else _side_by_side(runs)


def _setting(report: Report, name: str) -> str:
    return "" if (value := report.environment.get(name)) is None else str(value)


def _whole_run(group: Sequence[Named]) -> Report:
    shards = [(file, report, report.shard) for file, report in group if report.shard]
    _check_complete([(file, shard) for file, _, shard in shards], group[0][1].backends)
    _check_same_kernels(group)
    placed: list[tuple[int, Result]] = []
    for _, report, shard in shards:
        places = dict(zip(dict.fromkeys(r.id for r in report.results), shard.places, strict=True))
        placed += [(places[result.id], result) for result in report.results]
    reports = [report for _, report, _ in sorted(shards, key=lambda each: each[2].index)]
    limits = [report.max_skips for report in reports if report.max_skips is not None]
    results = [result for _, result in sorted(placed, key=lambda each: each[0])]
    merged = _joined(reports, results, min(limits, default=None))
    accounted = len({place for place, _ in placed}) + merged.not_run
    if accounted != shards[0][2].suite_size:
        cause = f"the shards account for {accounted:,} of {shards[0][2].suite_size:,} tests"
        raise usage_error(cause, "run them all with the same optest and the same arguments")
    return with_quorum(merged, shards[0][2].problems)


def _check_complete(shards: Sequence[tuple[str, Shard]], backends: Sequence[str]) -> None:
    (first_file, first), seen = shards[0], dict[int, str]()
    for file, shard in shards:
        if (shard.suite, shard.count) != (first.suite, first.count):
            differs = "suite, selection or seed" if shard.count == first.count else "shard count"
            cause = f"shard {shard} is of a different {differs} than {first} in {first_file}"
            raise InputError(Problem(file, 0, cause))
        if shard.index in seen:
            raise InputError(Problem(file, 0, f"shard {shard} is repeated: {seen[shard.index]}"))
        seen[shard.index] = file
    candidates = range(1, min(first.count, len(seen) + _MISSING_SHOWN) + 1)
    if missing := [f"{index}/{first.count}" for index in candidates if index not in seen]:
        more = ", ..." * (len(missing) < first.count - len(seen))
        raise usage_error(f"missing shard {', '.join(missing)}{more} on {', '.join(backends)}")


def _check_same_kernels(group: Sequence[Named]) -> None:
    """Shards read different files, so only one that two of them have read can disagree."""
    seen: dict[tuple[str, str], tuple[object, str]] = {}
    for file, report in group:
        for backend in report.backends:
            facts, library = backend_facts(report.environment).get(backend), backend.split(":")[0]
            versions: dict[str, object] = dict(report.sources.get(backend, {}))
            if isinstance(facts, dict) and library in facts:
                versions[f"the version of {library}"] = facts[library]
            for name, version in versions.items():
                earlier, other = seen.setdefault((backend, name), (version, file))
                if version != earlier:
                    cause = f"this shard tested other kernels than {other}: {name} differs"
                    raise InputError(Problem(file, 0, cause, "run all shards on the same code"))


def _side_by_side(runs: Sequence[Named]) -> Report:
    reports = [_with_settings_in_names(report, [r for _, r in runs]) for _, report in runs]
    seen: dict[tuple[str, str], str] = {}
    for (file, _), report in zip(runs, reports, strict=True):
        keys = [(result.id, result.backend) for result in report.results]
        if twice := next((key for key in keys if key in seen), None):
            cause = f"the result of {twice[0]} on {twice[1]} is repeated: {seen[twice]}"
            raise InputError(Problem(file, 0, cause, "give each run once"))
        seen |= dict.fromkeys(keys, file)
    # Each run's limit is for its own skips, so only one that was passed still counts.
    limit = next((report.max_skips for report in reports if report.skipped_too_many), None)
    return _joined(reports, [result for report in reports for result in report.results], limit)


def _with_settings_in_names(report: Report, everyone: Sequence[Report]) -> Report:
    """One backend with two devices or seeds gets a column for each."""
    names = {}
    for backend in report.backends:
        peers = [other for other in everyone if backend in other.backends]
        labels = [
            f"{setting} {_setting(report, setting)}"
            for setting in ("device", "seed")
            if _setting(report, setting) and len({_setting(peer, setting) for peer in peers}) > 1
        ]
        names[backend] = f"{backend} ({', '.join(labels)})" if labels else backend
    results = [replace(result, backend=names[result.backend]) for result in report.results]
    return replace(
        report,
        results=results,
        backends=list(names.values()),
        entries={names.get(name, name): each for name, each in report.entries.items()},
        sources={names.get(name, name): each for name, each in report.sources.items()},
    )


def _joined(reports: Sequence[Report], results: list[Result], max_skips: int | None) -> Report:
    runs = [run for report in reports for run in runs_of(report.environment)]
    environment: dict[str, Any] = {
        key: value for key, value in runs[0].items() if all(run.get(key) == value for run in runs)
    }
    environment["backends"] = {k: v for run in runs for k, v in backend_facts(run).items()}
    sources: dict[str, dict[str, str]] = {}
    for backend, digests in (item for report in reports for item in report.sources.items()):
        sources.setdefault(backend, {}).update(digests)
    return Report(
        results=results,
        backends=list(dict.fromkeys(name for report in reports for name in report.backends)),
        environment=environment | {"runs": runs},
        seconds=sum(report.seconds for report in reports),
        interrupted=any(report.interrupted for report in reports),
        not_run=sum(report.not_run for report in reports),
        warnings=list(dict.fromkeys(text for report in reports for text in report.warnings)),
        max_skips=max_skips,
        entries={name: each for report in reports for name, each in report.entries.items()},
        sources=sources,
        unexamined=list(dict.fromkeys(text for report in reports for text in report.unexamined)),
    )
