"""Remembers what failed in this folder, for `--last-failed`. Nothing is written into it."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import xxhash

from optest import host
from optest.backends import cache_space
from optest.engine.job.jobs import Options
from optest.frozen import frozen
from optest.model.files import replacing
from optest.model.results import RED, Report
from optest.model.tests import unquoted

Setting = tuple[str, str | None, int | None]
"""A backend as it was asked for, the device and the seed."""


@frozen
class Retry:
    options: Options
    ids: frozenset[str]

    @property
    def files(self) -> list[str]:
        files = {unquoted(each.rpartition("::")[0]) for each in self.ids}
        return sorted(filter(os.path.isfile, files))


def _record() -> Path:
    name = xxhash.xxh3_64_hexdigest(os.getcwdb())
    return host.cache_folder() / "last-failed" / f"{name}.json"


def _recall() -> dict[Setting, set[str]]:
    """The latest stands last."""
    try:
        entries = json.loads(_record().read_bytes())
        return {(backend, device, seed): set(ids) for ids, backend, device, seed in entries}
    except (OSError, ValueError, TypeError):
        return {}


def remember(report: Report, backends: Sequence[str], options: Options) -> None:
    """A failure stays on record until the test runs again in the same way.

    When none is left, the latest setting that had one stays, so that no other backend is run.
    """
    before = _recall()
    after = dict(before)
    for name, backend in zip(report.backends, backends, strict=False):
        setting = (backend, options.device, options.seed)
        results = [result for result in report.results if result.backend == name]
        red = {result.id for result in results if result.status in RED}
        earlier = after.pop(setting, set()) if red else after.get(setting, set())
        after[setting] = red | (earlier - {result.id for result in results})
    left = {setting: ids for setting, ids in after.items() if ids} or {
        setting: set() for setting in list(before)[-1:]
    }
    if list(left.items()) != list(before.items()):
        record = json.dumps([[sorted(ids), *each] for each, ids in left.items()]).encode()
        with suppress(OSError), replacing(_record()) as file:  # a read-only home fails no run
            file.write(record)
        cache_space.hold(_record())
        cache_space.grown(len(record))


def retry(options: Options, backends: Sequence[str]) -> Retry | None:
    """The failures on these backends. What was not given is as in the latest run that failed."""
    fitting = {
        (backend, device, seed): ids
        for (backend, device, seed), ids in _recall().items()
        if (not backends or backend in backends)
        and options.device in (None, device)
        and options.seed in (None, seed)
    }
    if not fitting:
        return None
    _, device, seed = list(fitting)[-1]
    chosen = {setting[0]: ids for setting, ids in fitting.items() if setting[1:] == (device, seed)}
    options = replace(options, backends=backends or list(chosen), device=device, seed=seed)
    return Retry(options, frozenset().union(*chosen.values()))
