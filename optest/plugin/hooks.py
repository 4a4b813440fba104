"""What the plugin does once it is on."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from optest.engine.job.jobs import Options
from optest.plugin.items import CaseFile, Pools
from optest.spec.ids import display_path
from optest.spec.known import KnownFailures
from optest.spec.loading import SUFFIXES
from optest.syntax.problems import InputError

_NAMES_AN_OP = re.compile(rb"(^|[\s{,])[\"']?(op|graph)[\"']?\s*:")


class Hooks:
    def __init__(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "optest: a test from one of optest's case files")
        if (seed := config.getoption("optest_seed")) is not None and not 0 <= seed < 1 << 32:
            raise pytest.UsageError("--optest-seed must be from 0 and below 2^32")
        options = Options(
            backends=_setting(config, "optest_backend") or ["numpy"],
            device=config.getoption("optest_device"),
            # Each of xdist's workers runs one test at a time, on its share of the cores.
            jobs=getattr(config, "workerinput", {}).get("workercount", 1),
            seed=seed,
            known=_setting(config, "optest_known"),
        )
        try:
            self._pools, self._known = Pools(options), KnownFailures(*options.known)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        self._remarks = Counter[str]()
        self._has_run: dict[str, bool] = {}
        self._reached: set[tuple[str, str]] = set()
        self._blocked: set[tuple[str, str]] = set()

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if file_path.suffix.lower() not in SUFFIXES or file_path.name.startswith((".", "~$")):
            return None
        if not file_path.is_file():
            return None
        # A project holds other YAML too, which must not be reported as broken cases.
        folders = Path(os.path.relpath(file_path, parent.config.rootpath.parent)).parts
        meant = "cases" in folders or parent.session.isinitpath(file_path)
        if not meant and not _NAMES_AN_OP.search(file_path.read_bytes().replace(b"\0", b"")):
            return None
        return CaseFile.from_parent(parent, path=file_path, pools=self._pools, known=self._known)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Reports, unlike items, reach xdist's controller."""
        said = [(name, str(value)) for name, value in report.user_properties]
        if report.when == "call" and (backend := dict(said).get("optest_backend")):
            ran = not report.skipped or hasattr(report, "wasxfail")
            self._has_run[backend] = ran or self._has_run.get(backend, False)
            self._remarks.update(f"{backend}: {text}" for n, text in said if n == "optest_remark")
            self._reached |= {(backend, op) for name, op in said if name == "optest_reached"}
            self._blocked |= {(backend, op) for name, op in said if name == "optest_blocked"}

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._pools.close()
        is_controller = not hasattr(session.config, "workerinput")
        untested = self._blocked - self._reached or not all(self._has_run.values())
        if is_controller and session.exitstatus == 0 and untested:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [f"{remark} ({count:,}×)" for remark, count in self._remarks.items()]
        lines += [f"nothing ran on {backend}" for backend, ran in self._has_run.items() if not ran]
        lines += [
            f"the kernel for {op} on {backend} was never tested"
            for backend, op in sorted(self._blocked - self._reached)
            if self._has_run[backend]
        ]
        if lines:
            terminalreporter.section("optest")
            terminalreporter.write_line("\n".join(lines))


def _setting(config: pytest.Config, name: str) -> list[str]:
    """Files on the command line count from the current folder, and others from the root."""
    return config.getoption(name) or [
        display_path(config.rootpath / text) if re.search(r"\.\w+(:\w+)?$", text) else text
        for text in config.getini(name)
    ]
