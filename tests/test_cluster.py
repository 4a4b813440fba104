"""Against a real Dask scheduler and two workers, on loopback."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from harness import COMMAND, ROOT, environment, eventually, is_gone, needs

from optest.engine.dask.cluster import _has_gpu

pytestmark = needs("distributed")

KERNELS = """
    import ctypes, os, pathlib, signal
    import numpy as np
    from neighbour import floor

    assert not pathlib.Path(__file__).is_relative_to(os.environ.get("FORBIDDEN", "/nowhere"))

    def relu(x):
        if x.size == 4: ctypes.string_at(0)
        return np.maximum(x, floor) + (x.size == 5)

    def twice(x): return x + x

    def tanh(x):
        victim = pathlib.Path(os.environ.get("VICTIM", "/nowhere"))
        if x.size > 20 and victim.exists():
            pid = int(victim.read_text())
            victim.unlink()
            os.kill(pid, signal.SIGKILL)
        return np.tanh(x)
    """


@contextmanager
def started(home, project):
    """The workers start in a folder of their own, and kernels refuse to load from the project's."""

    def start(*arguments, **variables):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        env = environment(FORBIDDEN=str(project.folder), TMPDIR=str(home), **variables)
        return subprocess.Popen(command, cwd=home, env=env, stderr=subprocess.DEVNULL)

    from distributed import Client

    worker = ("worker", "--nthreads", "1", "--no-nanny")
    processes = [
        start("scheduler", "--port", "0"),
        start(*worker, ACCELERATOR="yes"),
        start(*worker, VICTIM=str(home / "victim")),
    ]
    try:
        with Client(scheduler_file=str(home / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, home, processes[2], processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, shared_project):
    with started(tmp_path_factory.mktemp("cluster"), shared_project) as parts:
        yield parts[:3]


@pytest.fixture
def suite(shared_project):
    shared_project.write("kernels/mine.py", KERNELS)
    shared_project.write("kernels/neighbour.py", "floor = 0\n")
    return shared_project


def comparable(finished):
    return [{**result, "seconds": 0, "log": ""} for result in finished.results]


def test_results_equal_a_local_runs_and_a_crash_costs_one_test(cluster, suite):
    shutil.copytree(ROOT / "cases/starter", suite.folder / "cases/starter")
    suite.write("cases/own.py", "def twice(x): return 2 * x\n")
    np.save(suite.folder / "x.npy", np.arange(-3.0, 4))
    cases = "[{op: relu, shapes: [[3], [4], [5], [6]]}, {op: 'own.py:twice', inputs: {x: {file: ../x.npy}}}]"
    suite.write("cases/a.yaml", f"cases: {cases}\n")
    suite.optest("gen-golden", "cases/starter")
    arguments = ["cases", "-b", "numpy", "-b", suite.folder / "kernels/mine.py"]
    remote = suite.run(*arguments, "--scheduler", cluster[0])
    assert remote.statuses[1:10:2] == ["pass", "crash", "fail", "pass", "pass"]
    assert comparable(remote) == comparable(suite.run(*arguments))


@needs(programs=["cc"])
def test_c_sources_and_headers_travel(cluster, suite):
    suite.write("c/include/floor.h", "#define FLOOR 0.0f\n")
    body = "for (int i = 0; i < n; i++) y[i] = x[i] < FLOOR ? FLOOR : x[i];"
    suite.write(
        "c/src/relu.c",
        f'#include "floor.h"\nvoid relu(const float *x, float *y, int n) {{ {body} }}\n',
    )
    entry = "{op: relu, source: ../src/relu.c, include: [../include], call: 'relu(x, y, int32(x.size))'}"
    suite.write("c/spec/kernels.yaml", f"type: c\nkernels: [{entry}]\n")
    suite.write("relu.yaml", "op: relu\nshape: [9]\n")
    finished = suite.run("relu.yaml", "-b", "c/spec/kernels.yaml", "--scheduler", cluster[0])
    assert finished.statuses == ["pass"], finished.text


def test_tests_go_only_to_workers_that_can_run_the_backend(cluster, suite):
    suite.write("many.yaml", f"op: tanh\nshapes: {[[n] for n in range(1, 40)]}\n")
    suite.write("picky/some.py", "import os\nfrom numpy import tanh\nos.environ['ACCELERATOR']\n")
    suite.write("picky/none.py", "import absent_library\n")
    finished = suite.run("many.yaml", "-b", "picky/some.py", "--scheduler", cluster[0])
    assert finished.report["summary"] == {"pass": 39}
    finished = suite.run("many.yaml", "-b", "picky/none.py", "--scheduler", cluster[0])
    assert finished.code == 2
    assert "absent_library" in finished.err


def test_exams_are_drawn_as_here_and_only_for_the_backends_ops(cluster, suite):
    suite.write("lone/k.py", "from numpy import tanh\n")
    suite.write("exams.yaml", "{exam: auto, dtype: float32, cases: [{op: tanh}, {op: exp}]}")
    for backend in ("lone/k.py", "numpy"):
        arguments = ["exams.yaml", "-b", backend, "-j", 1]
        remote, local = suite.run(*arguments, "--scheduler", cluster[0]), suite.run(*arguments)
        assert comparable(remote) == comparable(local)
        assert remote.report["warnings"] == local.report["warnings"]
        assert {r["op"] for r in remote.results} == {"tanh", *["exp"] * (backend == "numpy")}


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_shards_of_check_with_a_traced_reference_give_a_local_runs_dumps(cluster, suite):
    (suite.folder / "empty").mkdir()
    suite.write("refs/gain.py", "GAIN = 3\n")
    suite.write("refs/model.py", "from gain import GAIN\ndef scaled(x): return GAIN * x\n")
    suite.write("fast/k.py", "def scaled(x): return 3 * x + (x.shape[-1] == 1)\n")
    arguments = [
        f"{suite.folder}/empty/../refs/model.py:scaled",
        "-b",
        "fast/k.py",
        "--exam",
        "quick",
    ]
    arguments += ["--dtype", "float32", "--dump", "red", "-j", 1]
    local = suite.check(*arguments)
    dumped = files_in((suite.folder / "red").rename(suite.folder / "local"))
    for index in (1, 2):
        sharding = ["--shard", f"{index}/2", "--json", f"{index}.json"]
        suite.optest("check", *arguments, *sharding, "--scheduler", cluster[0])
    merged = suite.merge("1.json", "2.json")
    assert merged.code == 1 and comparable(merged) == comparable(local)
    assert dumped and files_in(suite.folder / "red") == dumped
    assert set(suite.run("red", "-b", "fast/k.py").statuses) == {"fail"}


def test_a_dump_larger_than_a_piece_arrives_whole_and_replaces_a_stale_one(cluster, suite):
    suite.write("large/k.py", "def neg(x): return x\n")
    suite.write("large.yaml", "{op: neg, shape: [5000000], dtype: float32}")
    arguments = ["large.yaml", "-b", "large/k.py", "--dump", "big"]
    folder = (suite.folder / suite.run(*arguments).results[0]["dump"]).parent
    local = files_in(folder)
    for name in (*local, "second.y.npy"):
        (folder / name).write_text("stale")
    assert suite.run(*arguments, "--scheduler", cluster[0]).statuses == ["fail"]
    assert files_in(folder) == local


def test_only_a_real_accelerator_counts_as_a_gpu():
    devices = ["cpu", "CPU", "cpu (emulated CUDA)", "CPUExecutionProvider", "NVIDIA H100"]
    assert [_has_gpu({"b": {"device": device}}) for device in devices] == [False] * 4 + [True]


def test_a_worker_killed_midway_loses_no_test(cluster, suite):
    address, home, victim = cluster
    (home / "victim").write_text(str(victim.pid))
    suite.write("many.yaml", f"op: tanh\nshapes: {[[n] for n in range(1, 301)]}\n")
    finished = suite.run("many.yaml", "-b", "kernels/mine.py", "--scheduler", address)
    assert victim.wait(30) == -signal.SIGKILL
    assert finished.report["summary"] == {"pass": 300}


def test_a_killed_client_leaves_no_kernel_and_a_lost_scheduler_leaves_reports(
    project, tmp_path_factory
):
    pid = project.folder / "pid"
    project.write(
        "k.py",
        f"""
        import os, pathlib, time
        def relu(x):
            pathlib.Path("new").write_text(str(os.getpid()))
            os.rename("new", {str(pid)!r})
            time.sleep(600)
        """,
    )
    project.write("cases/a.yaml", "{op: relu, shape: [3], timeout: 600}")
    with started(tmp_path_factory.mktemp("own"), project) as (address, _, _, scheduler):
        command = [*COMMAND, "run", "-b", "k.py", "--scheduler", address, "--json", "r.json"]
        for loses_client in (True, False):
            pid.unlink(missing_ok=True)
            with subprocess.Popen(
                command, cwd=project.folder, env=environment(), stderr=subprocess.PIPE, text=True
            ) as client:
                eventually(pid.exists)
                (client if loses_client else scheduler).kill()
                _, said = client.communicate(timeout=120)
            eventually(lambda: is_gone(int(pid.read_text())))
    assert (client.returncode, said) == (1, "")
    (result,) = json.loads((project.folder / "r.json").read_text())["results"]
    assert (result["status"], "the cluster was lost" in result["message"]) == ("error", True)
