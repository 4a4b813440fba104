"""A kernel's faults cost its own test, and no process outlives the run."""

import json
import os
import signal
import subprocess

import pytest
from harness import COMMAND, environment, eventually, is_gone, kinds, needs

from optest import host

KERNELS = """
    import ctypes, os, subprocess, sys, time
    import numpy as np

    def relu(x):
        print("chatter", x.size)
        if x.size == 2: raise ValueError("no twos")
        if x.size == 4: ctypes.string_at(0)
        if x.size == 6: sys.exit(0)
        if x.size == 8: os._exit(0)
        if x.size == 10:
            child = subprocess.Popen(["sleep", "600"])
            with open("pids.tmp", "w") as file: print(os.getpid(), child.pid, file=file)
            os.rename("pids.tmp", "pids")
            while True: pass
        return np.maximum(x, 0)
    """


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_fault_costs_one_test(project, jobs):
    text = """
        op: relu
        cases:
          - shapes: [[1], [2], [3], [4], [5], [6], [7], [8], [9]]
          - {shape: [10], timeout: 2}
          - {shape: [11]}
        """
    project.write("cases/a.yaml", text)
    project.write("kernels.py", KERNELS)
    finished = project.run("-b", "kernels.py", "-j", jobs, "-v")
    assert finished.statuses[::2] == ["pass"] * 6
    assert finished.statuses[1::2] == ["error", "crash", "crash", "crash", "timeout"]
    assert "SIGSEGV" in finished.results[3]["message"]
    assert finished.code == 1
    assert all(f"chatter {size}\n" in finished.out for size in (2, 4, 6, 8, 10))
    assert not any(f"chatter {size}\n" in finished.text for size in (1, 3, 5, 7, 9, 11))
    for pid in (project.folder / "pids").read_text().split():
        eventually(lambda pid=pid: is_gone(pid))


def test_workers_are_reused(project):
    project.write("cases/a.yaml", "op: relu\nshapes: [[1], [2], [3]]\n")
    project.write("kernels.py", "import os\ndef relu(x): raise NotImplementedError(os.getpid())\n")
    assert (
        len({result["message"] for result in project.run("-b", "kernels.py", "-j1").results}) == 1
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_leaves_no_worker_and_writes_the_reports(project, ending):
    project.write("cases/a.yaml", "op: relu\nshapes: [[1], [10], [3]]\n")
    project.write("kernels.py", KERNELS)
    arguments = ["run", "-b", "kernels.py", "-j", "1", "--json", "r.json", "--junit", "r.xml"]
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=project.folder,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    eventually((project.folder / "pids").exists)
    worker, child = (project.folder / "pids").read_text().split()
    process.send_signal(ending)
    output = process.communicate(timeout=120)[0]
    eventually(lambda: is_gone(worker))
    if ending == signal.SIGKILL:
        if not is_gone(child):
            os.kill(int(child), signal.SIGKILL)
        return
    eventually(lambda: is_gone(child))
    assert process.returncode == 130
    assert "1 passed, 2 not run" in output
    assert "Traceback" not in output
    report = json.loads((project.folder / "r.json").read_text())
    assert (report["summary"], report["interrupted"]) == ({"pass": 1}, True)
    assert 'tests="1"' in (project.folder / "r.xml").read_text()


def test_a_kernel_cannot_find_the_expected_values(project):
    text = "op: relu\ninputs: {x: {values: [1]}}\nexpect: {y: {values: [123456.5]}}\n"
    project.write("cases/a.yaml", text)
    search = """
        import gc
        import numpy as np
        def relu(x):
            names = {type(thing).__name__ for thing in gc.get_objects()}
            shared = np.asarray(x.base).tobytes()
            leaked = names & {"Test", "Planned", "Golden"} or np.float32(123456.5).tobytes() in shared
            raise NotImplementedError(f"leaked: {bool(leaked)} of {len(shared) > 4096}")
        """
    project.write("kernels.py", search)
    project.optest("gen-golden")
    assert project.run("-b", "kernels.py").results[0]["message"] == "leaked: False of True"


@pytest.mark.parametrize(
    ("body", "status", "found"),
    [
        ("x *= -1; return np.maximum(-x, 0)", "fail", ["input_changed"]),
        ("y = np.maximum(x, 0); x[0] += next(calls) % 2; return y", "fail", ["input_changed"]),
        ("return os.abort() if next(calls) % 2 else np.maximum(x, 0)", "crash", []),
    ],
    ids=["undone_by_the_second_run", "changed_in_the_second_run", "crash_in_the_second_run"],
)
def test_quick_runs_that_share_a_round_trip_are_each_guarded(project, body, status, found):
    project.write("a.yaml", f"op: relu\nshapes: {[[size] for size in range(8, 14)]}")
    head = "import itertools, os, numpy as np\ncalls = itertools.count()\n"
    project.write("k.py", f"{head}def relu(x):\n    {body}\n")
    results = project.run("a.yaml", "-b", "k.py", "-j", "1").results
    assert [(result["status"], kinds(result)) for result in results] == [(status, found)] * 6


def test_each_run_has_a_timeout_of_its_own(project):
    project.write("a.yaml", "op: relu\nshape: [8]\ntimeout: 4")
    project.write("k.py", "import time\ndef relu(x):\n    time.sleep(2.1)\n    return x * (x > 0)")
    assert project.run("a.yaml", "-b", "k.py").statuses == ["pass"]


def test_a_python_built_for_an_old_glibc_will_do(project):
    project.write("a.yaml", "op: relu\nshape: [8]")
    without = "import os; vars(os).pop('memfd_create', None); import optest.__main__"
    command = [COMMAND[0], "-c", without, "run", "a.yaml"]
    done = subprocess.run(command, cwd=project.folder, env=environment(), capture_output=True)
    assert (done.returncode, b"1 passed" in done.stdout) == (0, True), done.stderr


THREADS = """
    import threadpoolctl, torch
    ARRAYS = "torch"
    {setup}

    def relu(x):
        (blas,) = (p for p in threadpoolctl.threadpool_info() if p["internal_api"] == "openblas")
        with open("threads", "a") as file: print(x.numel(), torch.get_num_threads(), blas["num_threads"], file=file)
        return x.relu()
    """


@needs("torch")
@pytest.mark.skipif(host.usable_cores() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("size", "setup", "env", "expected"),
    [
        (8, "", {}, (2, 1)),
        (1 << 20, "", {}, (host.usable_cores(),) * 2),
        (1 << 20, "torch.set_num_threads(1)", {}, (1, host.usable_cores())),
        (1 << 20, "", {"OMP_NUM_THREADS": "1"}, (1, 1)),
    ],
)
def test_a_race_can_show_under_torch_and_a_lone_large_test_gets_every_core(
    project, monkeypatch, size, setup, env, expected
):
    for library in ("OMP", "MKL", "OPENBLAS"):
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    project.write("cases/a.yaml", f"{{op: relu, shape: [{size}]}}")
    project.write("kernels.py", THREADS.format(setup=setup))
    finished = project.run("-b", "kernels.py", "-j", host.usable_cores(), env=env)
    assert finished.statuses == ["pass"], finished.text
    seen = (project.folder / "threads").read_text().splitlines()
    assert set(seen) == {"{} {} {}".format(size, *expected)}


@pytest.mark.parametrize("jobs", [1, 2])
def test_inputs_drawn_ahead_serve_their_own_test_alone(project, jobs):
    """The first has no kernel, so its inputs are never used."""
    project.write("cases/a.yaml", "{shape: [1100, 1000], cases: [op: tanh, op: relu, op: neg]}")
    project.write("k.py", "def relu(x): return x * (x > 0)\ndef neg(x): return -abs(x)")
    first, second = (project.run("-b", "k.py", "-j", jobs, *k) for k in ((), ("--op", "neg")))
    assert first.statuses == ["skip", "pass", "fail"]
    assert first.results[2]["message"] == second.results[0]["message"]
