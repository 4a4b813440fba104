"""Drives optest as its users do: through the command line, in a folder of their own."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "optest"]


def environment(**changes):
    """Runs the checkout's optest, whatever is installed, with no say for the caller's terminal."""
    unwanted = ("COLUMNS", "NO_COLOR", "FORCE_COLOR", "GITHUB_ACTIONS")
    kept = {key: value for key, value in os.environ.items() if key not in unwanted}
    return {**kept, "PYTHONPATH": str(ROOT), **changes}


def needs(*modules, programs=()):
    """Skips without these, except under OPTEST_FULL=1, as in CI, where that is a failure."""
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    missing += [name for name in programs if shutil.which(name) is None]
    skipped = bool(missing) and os.environ.get("OPTEST_FULL") != "1"
    return pytest.mark.skipif(skipped, reason=f"needs {', '.join(missing)}")


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout
    return not state.strip() or state.strip().startswith("Z")


def refuse_constant(word):
    raise AssertionError(f"{word} is not strict JSON")


@dataclass
class Finished:
    code: int
    out: str
    err: str
    report: dict | None = None

    @property
    def text(self):
        return self.out + self.err

    @property
    def results(self):
        assert self.report is not None, self.text
        return self.report["results"]

    @property
    def statuses(self):
        return [result["status"] for result in self.results]

    def named(self, name):
        return [result for result in self.results if result["name"] == name]

    def one(self, name):
        (result,) = self.named(name)
        return result


def kinds(result):
    return [finding["kind"] for finding in result["findings"]]


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)
        return path

    def optest(self, *arguments, env=None, timeout=900, **options):
        process = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=environment(**env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert "Traceback" not in process.stderr, process.stderr
        return Finished(process.returncode, process.stdout, process.stderr)

    def run(self, *arguments, **options):
        return self._reported("run", *arguments, **options)

    def check(self, *arguments, **options):
        return self._reported("check", *arguments, **options)

    def merge(self, *arguments, **options):
        return self._reported("report", *arguments, **options)

    def _reported(self, *arguments, **options):
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        finished = self.optest(*arguments, "--json", report, **options)
        if report.exists():
            finished.report = json.loads(report.read_text(), parse_constant=refuse_constant)
        return finished

    def plant(self, sample, old, new):
        """A copy of a file in tests/samples, with a piece of its text replaced."""
        text = (ROOT / "tests" / "samples" / sample).read_text()
        assert old in text
        return self.write(sample, text.replace(old, new).encode())
