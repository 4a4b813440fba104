"""The pytest plugin."""

import subprocess
import sys

import pytest
from harness import Finished, environment

CASES = """
    shape: [2]
    cases:
      - {op: relu, tags: [level0, skip, "two words"]}
      - {op: neg}
      - {op: tanh}
      - {op: abs}
      - {op: exp}
    """
KERNELS = """
    import os
    PRECISION = "storage"
    def relu(x): return x.clip(0)
    def neg(x): return x
    def abs(x): os._exit(3)
    def exp(x): return x
    """


@pytest.fixture
def suite(project):
    project.write("cases/a.yaml", CASES)
    project.write("mkdocs.yml", "site_name: !custom docs\n")
    project.write("known.yaml", "xfail: [{reason: bug, backend: k.py, id: exp/*}]\n")
    project.write("k.py", KERNELS)
    return project


def run_pytest(folder, *arguments):
    plugins = ("-p", "optest.plugin", "-p", "xdist.plugin", "--strict-markers", "-q")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *plugins, *arguments],
        cwd=folder,
        env=environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
        capture_output=True,
        text=True,
    )
    return Finished(process.returncode, process.stdout, process.stderr)


def test_when_off_it_collects_and_imports_nothing(suite):
    ours = "{name for name in sys.modules if name.startswith(('optest', 'numpy', 'yaml'))}"
    suite.write(
        "test_a.py", f"import sys\ndef test(): assert {ours} == {{'optest', 'optest.plugin'}}"
    )
    finished = run_pytest(suite.folder)
    assert (finished.code, finished.out.splitlines()[-1][:11]) == (0, "1 passed in")


def test_verdicts_and_remarks_cross_xdist(suite):
    backends = ("--optest-backend=k.py", "--optest-backend=numpy")
    finished = run_pytest(suite.folder, *backends, "--optest-known=known.yaml", "-n", "2")
    assert "2 failed, 6 passed, 1 skipped, 1 xfailed" in finished.out
    assert "FAILED cases/a.yaml::neg/float32/2[k.py]" in finished.out
    assert "crash at cases/a.yaml:6" in finished.out
    assert (
        "rerun: optest run cases/a.yaml::neg/float32/2 -b k.py --known known.yaml" in finished.out
    )
    assert "k.py: precision storage" in finished.out


def test_tags_are_markers_and_settings_count_from_the_root(suite):
    suite.write("pytest.ini", "[pytest]\noptest = true\noptest_backend = k.py\n")
    marked = run_pytest(suite.folder / "cases", "-m", "level0 and tag_skip and two_words")
    assert "1 passed, 4 deselected" in marked.out
    idle = run_pytest(suite.folder, "cases/a.yaml::tanh/float32/2[k.py]")
    assert (idle.code, "nothing ran on k.py" in idle.out) == (5, True)


def test_bad_files_and_backends_are_errors(suite):
    suite.write("broken.py", "raise ImportError('no driver')\n")
    unusable = run_pytest(suite.folder, "--optest-backend=broken.py")
    assert "5 failed" in unusable.out
    assert unusable.out.count("broken.py:1: ImportError: no driver") >= 5
    assert run_pytest(suite.folder, "--optest-backend=nunpy").code == 4
    suite.write("elsewhere/b.yml", "op: relu\nshap: [1]\n")
    finished = run_pytest(suite.folder, "--optest")
    assert (finished.code, "b.yml:2: unknown key 'shap'" in finished.out) == (2, True)


def test_a_kernel_that_no_test_reaches_is_not_green(suite):
    entries = "{op: relu, call: relu(x)}, {op: neg, call: neg(x), when: x.size > 9}"
    suite.write("k.yaml", f"{{type: python, source: k.py, kernels: [{entries}]}}")
    finished = run_pytest(suite.folder, "cases", "--optest-backend", "k.yaml")
    assert finished.code == 5
    assert "the kernel for neg on k.yaml was never tested" in finished.out
