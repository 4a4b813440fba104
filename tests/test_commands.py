"""Selection, exit codes, and the commands that only list."""

import shlex

import pytest
from harness import ROOT

import optest

SUITE = """
shape: [3]
dtypes: [float16, float32]
cases:
  - {name: first, op: relu, tags: [quick]}
  - {name: second, op: hswish, tags: [quick, flaky], backward: true}
  - {name: third, op: [relu, tanh]}
"""


@pytest.fixture
def suite(project):
    project.write("cases/a b.yaml", SUITE)
    project.write("cases/backend.yaml", "type: c\nkernels: []\n")
    project.write("cases/known.yaml", "xfail: [{reason: r, id: x}]\n")
    return project


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ([], 8),
        (["cases", "cases/a b.yaml"], 8),
        (["-k", "second and not backward"], 2),
        (["-k", "first/*16 or THIRD"], 3),
        (["-k", "not (second or third) or (second and backward)"], 4),
        (["--op", "HardSwish"], 4),
        (["--op", "hswish_grad"], 2),
        (["--op", "relu", "--dtype", "half"], 2),
        (["--tag", "quick", "--exclude-tag", "flaky"], 2),
        (["cases/a%20b.yaml::hswish/second/float16/3"], 1),
        (["cases/a b.yaml::hswish"], 4),
        (["--tag", "absent"], 0),
    ],
)
def test_selection(suite, arguments, count):
    finished = suite.optest("list", *arguments)
    assert (len(finished.out.split()), finished.code) == (count, 0 if count else 5)


def test_exit_codes(suite):
    suite.write("some.py", "def relu(x): return x.clip(0)\n")
    suite.write("none.py", "")
    suite.write("wrong.py", "def relu(x): return x + 1\n")
    assert suite.run("-b", "some.py").code == 0
    assert suite.run("-b", "some.py", "--max-skips", "6").code == 0
    assert suite.run("-b", "some.py", "--max-skips", "5").code == 1
    assert suite.run("-k", "absent").code == 5
    idle = suite.run("-b", "numpy", "-b", "none.py")
    assert idle.code == 5
    assert "nothing ran on none.py" in idle.out
    stopped = suite.run("-b", "wrong.py", "-x", "-j", "1")
    assert (stopped.code, stopped.statuses, stopped.report["not_run"]) == (1, ["fail"], 7)


def test_the_rerun_command_repeats_just_that_failure(suite):
    suite.write("my kernels.py", "def relu(x): return x + 1\n")
    failure = suite.run("-b", "my kernels.py", "--seed", "7").results[1]
    assert failure["rerun"] in suite.optest("run", "-b", "my kernels.py", "--seed", "7", "-v").out
    (again,) = suite.run(*shlex.split(failure["rerun"])[2:]).results
    assert (again["id"], again["outputs"]) == (failure["id"], failure["outputs"])
    assert suite.run("-b", "my kernels.py").results[1]["outputs"] != failure["outputs"]


def test_the_number_of_workers_changes_no_result(project):
    def results(jobs):
        found = project.run(ROOT / "cases/starter", "-j", jobs).results
        return [{**result, "seconds": 0} for result in found]

    assert results(1) == results(3)


def test_listings(suite):
    assert suite.optest("validate").out == "8 tests in 1 file, no problems\n"
    assert "dy, x, w -> dx, dw" in suite.optest("ops").out
    assert "positive, negative" in suite.optest("ops", "PReLUGrad").out
    rows = {line.split()[0]: line for line in suite.optest("backends").out.splitlines()}
    assert " yes " in rows["numpy"]


def test_a_backend_that_cannot_run_is_never_green(suite):
    finished = suite.optest("run", "-b", "numpy", "-b", "cupy", env={"CUDA_VISIBLE_DEVICES": ""})
    assert finished.code == 2
    assert "cuda12" in finished.err or "GPU" in finished.err


def test_the_library(suite):
    tests = optest.Selection(dtypes=["fp16"]).apply(optest.load_cases(suite.folder / "cases"))
    wrong = suite.write("wrong.py", "def relu(x): return x + 1\n")
    report = optest.run_tests(tests, optest.Options(backends=["numpy", str(wrong)]))
    assert (report.summary, report.exit_code) == ({"pass": 4, "fail": 1, "skip": 3}, 1)
    with pytest.raises(optest.InputError, match="unknown backend"):
        optest.run_tests(tests, optest.Options(backends=["absent"]))
