"""Case files as pytest's collectors, and each test on each backend as an item."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from optest.engine.job.jobs import Options
from optest.engine.local.pool import Pool
from optest.model.results import RED, Result
from optest.model.tests import Test
from optest.report.wording import failure_lines, one_line, printable, remarks
from optest.spec.known import KnownFailures
from optest.spec.loading import included_under, load_cases
from optest.syntax.problems import InputError

_ACTIVE_MARKERS = ("skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings")
_ACTIVE_MARKERS_OF_PLUGINS = ("timeout", "flaky", "xdist_group")


class Pools:
    """A pool for each backend, started by the first test that needs it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.backends = list(map(str, options.requests()))
        self._open: dict[str, Pool] = {}
        self._stack = ExitStack()

    def run(self, test: Test, backend: str) -> Result:
        if backend not in self._open:
            pool = Pool(replace(self.options, backends=[backend]))
            self._open[backend] = self._stack.enter_context(pool)
        return self._open[backend].results([test])[0]

    def close(self) -> None:
        self._stack.close()


@cache
def _included(root: Path) -> set[str]:
    return included_under(str(root))


class CaseFile(pytest.File):
    def __init__(self, *, pools: Pools, known: KnownFailures, **given: Any) -> None:
        super().__init__(**given)
        self._pools, self._known = pools, known

    def collect(self) -> Iterator[pytest.Item]:
        try:
            seed, exam = self._pools.options.seed, self.config.getoption("optest_exam")
            tests = self._known.mark(load_cases(self.path, seed=seed, exam=exam))
        except InputError as error:
            is_named = self.session.isinitpath(self.path)
            if not is_named and os.path.realpath(self.path) in _included(self.config.rootpath):
                return
            raise self.CollectError(printable(str(error))) from None
        markers = {tag: _marker(self.config, tag) for tag in {t for x in tests for t in x.tags}}
        for test in tests:
            for backend in self._pools.backends:
                name = f"{test.local_id}[{one_line(backend)}]"
                item = CaseItem.from_parent(
                    self, name=name, test=test, backend=backend, pools=self._pools
                )
                for marker in ("optest", *(markers[tag] for tag in test.tags)):
                    item.add_marker(marker)
                yield item


def _marker(config: pytest.Config, tag: str) -> str:
    """A tag is only a label, so one that pytest would act on or refuse gets a prefix."""
    name = re.sub(r"[^\w.+-]", "_", tag)
    if name.startswith("_") or name in _ACTIVE_MARKERS + _ACTIVE_MARKERS_OF_PLUGINS:
        name = f"tag_{name}"
    if (line := f"{name}: a tag in optest's case files") not in config.getini("markers"):
        config.addinivalue_line("markers", line)
    return name


class CaseItem(pytest.Item):
    def __init__(self, *, test: Test, backend: str, pools: Pools, **given: Any) -> None:
        super().__init__(**given)
        self._test, self._backend, self._pools = test, backend, pools

    def runtest(self) -> None:
        try:
            result = self._pools.run(self._test, self._backend)
        except InputError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        self.user_properties.append(("optest_backend", one_line(result.backend)))
        said = [*remarks(result), *result.warnings]
        self.user_properties += [("optest_remark", one_line(text)) for text in said]
        if result.status != "skip":
            self.user_properties += [("optest_reached", kernel.op) for kernel in result.kernels]
        elif result.blocked:
            self.user_properties.append(("optest_blocked", result.blocked))
        self.add_report_section("call", "kernel output", printable(result.log))
        if result.status == "skip":
            pytest.skip(one_line(result.message))
        if result.status == "xfail":
            pytest.xfail(one_line(result.message))
        if result.status in RED:
            lines = [*failure_lines(result), f"rerun: {result.rerun}"]
            place = f"{result.status} at {result.file}:{result.line}"
            pytest.fail(printable("\n".join([lines[0], place, *lines[1:]])), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._test.line - 1, self.name
