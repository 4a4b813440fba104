"""`optest bench`. No test depends on how long anything takes."""

import json

import pytest
from harness import needs, refuse_constant

CASES = """
cases:
  - {name: product, op: matmul, shape: {a: [3, 4, 5], b: [5, 6]}}
  - {name: rectifier, op: relu, shape: [7], dtype: float16}
  - {name: curve, op: tanh, shape: [7]}
  - {name: both, op: [relu, tanh], shape: [7], backward: true}
"""
KERNELS = """
import numpy as np
def matmul(a, b): return a @ b
def relu(x): return np.abs(x)
"""


def bench(project, *arguments):
    saved = project.folder / "times.json"
    saved.unlink(missing_ok=True)
    finished = project.optest("bench", "--time", "0.002", "--json", saved, *arguments)
    if saved.exists():
        finished.report = json.loads(saved.read_text(), parse_constant=refuse_constant)
    return finished


def entries(finished, name, backend=None):
    found = finished.report["benchmarks"]
    return [e for e in found if e["name"] == name and backend in (None, e["backend"])]


@pytest.fixture(scope="module")
def side_by_side(shared_project):
    shared_project.write("cases/a.yaml", CASES)
    shared_project.write("mine.py", KERNELS)
    return bench(shared_project, "-b", "numpy", "-b", "mine.py")


def test_only_kernels_that_pass_are_timed(side_by_side):
    mine = [entries(side_by_side, name, "mine.py")[0] for name in ("product", "rectifier", "curve")]
    assert [(e["status"], e["timing"] is not None) for e in mine] == [
        ("pass", True),
        ("fail", False),
        ("skip", False),
    ]
    assert side_by_side.code == 1
    assert "mismatch" in side_by_side.out
    assert "6 timed, 1 failed, 3 skipped" in side_by_side.out


def test_rates_follow_from_the_work_and_the_median(side_by_side):
    for entry in entries(side_by_side, "product"):
        timing = entry["timing"]
        assert timing["flops"] == 2 * 3 * 4 * 5 * 6
        assert timing["bytes"] == 4 * (60 + 30 + 72)
        assert timing["flops_per_second"] == timing["flops"] / timing["median"]
        assert timing["bytes_per_second"] == timing["bytes"] / timing["median"]
        order = [timing[k] for k in ("fastest", "lower_quartile", "median", "upper_quartile")]
        assert order == sorted(order)
        assert timing["samples"] >= 5
    assert "vs first" in side_by_side.out


def test_an_unknown_flop_count_is_left_blank(side_by_side):
    timing = entries(side_by_side, "curve", "numpy")[0]["timing"]
    assert (timing["flops"], timing["flops_per_second"], timing["bytes"]) == (None, None, 56)


def test_a_time_is_for_one_launch(project):
    """The kernel keeps the clock, and each launch takes one second by it."""
    project.write("cases/a.yaml", "{op: [relu, relu], shape: [3]}")
    project.write(
        "mine.py",
        """
        import time
        import numpy as np
        launches = 0
        time.perf_counter = lambda: launches
        def relu(x):
            global launches
            launches += 1
            return np.maximum(x, 0)
        """,
    )
    (entry,) = bench(project, "-b", "mine.py", "--time", "0.1").report["benchmarks"]
    assert (entry["timing"]["median"], entry["timing"]["spread"]) == (2, 0)


def test_a_kernel_that_crashes_while_it_is_timed_costs_one_test(project):
    project.write("cases/a.yaml", "{op: relu, shapes: [[3], [4]]}")
    project.write(
        "mine.py",
        """
        import os
        import numpy as np
        calls = []
        def relu(x):
            calls.append(x.size)
            if calls.count(3) > 4:
                os.abort()
            return np.maximum(x, 0)
        """,
    )
    finished = bench(project, "-b", "mine.py")
    crashed, timed = finished.report["benchmarks"]
    assert (crashed["status"], crashed["timing"], finished.code) == ("crash", None, 1)
    assert timed["timing"]


def test_nothing_timed_is_not_a_success(project):
    project.write("cases/a.yaml", "{op: tanh, shape: [3]}")
    project.write("mine.py", KERNELS)
    finished = bench(project, "-b", "mine.py")
    assert finished.code == 5
    assert "nothing was timed on mine.py" in finished.out


@needs(programs=["cc"])
def test_tune_drops_the_wrong_combinations_and_ranks_the_rest(project):
    """A STEP of 2 misses the tail of the odd shape only, and one of 0 does not build."""
    project.write("cases/a.yaml", "{op: relu, name: a, shapes: [[6], [3]]}")
    project.write(
        "a.c",
        """
        _Static_assert(STEP > 0, "no step");
        void relu(const float *x, float *y, int n) {
          for (int i = 0; i + STEP <= n; i += STEP)
            for (int j = i; j < i + STEP; j++) y[j] = x[j] < 0 ? 0 : x[j];
        }
        """,
    )
    entry = "type: c\nop: relu\nsource: a.c\ncall: relu(x, y, int32(x.size))\n"
    project.write("a.yaml", entry + "tune: {STEP: [2, 1, 0, 3]}\n")
    finished = bench(project, "-b", "a.yaml")
    assert finished.code == 0, finished.text
    first, second, *dropped = entries(finished, "a")[:4]
    assert {first["tuning"]["STEP"], second["tuning"]["STEP"]} == {"1", "3"}
    assert (first["rank"], second["rank"]) == (1, 2)
    assert first["timing"]["median"] <= second["timing"]["median"]
    assert [(e["tuning"], e["status"], e["timing"]) for e in dropped] == [
        ({"STEP": "2"}, "pass", None),
        ({"STEP": "0"}, "error", None),
    ]
    assert "never written" in dropped[0]["dropped"]
    assert bench(project, "-b", "a.yaml", "--no-tune").code == 1


@pytest.fixture
def gate(project, side_by_side):
    """Runs against a baseline in which everything took `median` seconds."""
    project.write("cases/a.yaml", CASES)

    def run(median, upper_quartile, *arguments):
        saved = json.loads(json.dumps(side_by_side.report))
        for entry in saved["benchmarks"]:
            if entry["timing"]:
                entry["timing"] |= {"median": median, "upper_quartile": upper_quartile}
        project.write("old.json", json.dumps(saved))
        return bench(project, "--op", "matmul", "--baseline", "old.json", *arguments)

    return run


@pytest.mark.parametrize(
    ("median", "upper_quartile", "code"), [(1e-12, 1e-12, 1), (1e6, 1e6, 0), (1e-12, 1e6, 0)]
)
def test_the_gate_fails_on_a_slowdown_beyond_the_spread(gate, median, upper_quartile, code):
    finished = gate(median, upper_quartile)
    assert (finished.code, "slower than the baseline" in finished.out) == (code, bool(code))
    assert entries(finished, "product")[0]["baseline"] == median


def test_the_gate_fails_on_a_kernel_that_has_gone(project, gate):
    project.write("mine.py", "")
    finished = gate(1e6, 1e6, "-b", "mine.py")
    assert finished.code == 1
    assert "timed in the baseline, but not now" in finished.out


def test_a_baseline_of_other_kernels_is_an_error(project, gate):
    project.write("other.py", KERNELS)
    finished = gate(1e6, 1e6, "-b", "other.py")
    assert finished.code == 2
    assert "old.json: it holds none of these tests" in finished.err


@pytest.mark.parametrize(
    ("text", "cause"), [("{\n,", "old.json:2: not JSON"), ("[1]", "old.json: not a baseline")]
)
def test_a_damaged_baseline_is_named(project, text, cause):
    project.write("old.json", text)
    finished = bench(project, "--baseline", "old.json")
    assert finished.code == 2
    assert cause in finished.err
