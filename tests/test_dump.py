"""`optest run --dump` saves what a red test saw, and a case file that fails in the same way."""

import shutil
from pathlib import Path

import numpy as np
import pytest

KERNELS = """
import os
import numpy as np
def relu(x): return np.maximum(x, 0)
def neg(x): return -x if x.flags.c_contiguous else x
def abs(x): return x if 0 in x.strides else np.abs(x)
def sign(x): return x
def sin(x): os.abort()
def cos(x): raise ValueError("no")
def tan(): pass
def exp(x): return np.exp(x) * 1.01
def cumsum(x, axis): return np.cumsum(x, -1)
def leaky_relu(x, alpha): return np.where(x > 0, x, alpha * x)
def leaky_relu_grad(x, dy, alpha): return np.where(x > 0, dy, 0.01 * dy)
def dropout(x, p, seed): return x * (np.random.default_rng(seed).random(x.shape) > p)
def split(x, gain): return x * gain, (x < 0).astype(np.int8)
def twice(x): return x
def sqrt(x): return np.sqrt(x)
def square(x): return x * x
"""
CASES = """
shape: [5, 7]
cases:
  - {name: green, op: relu}
  - {name: strided, op: neg, layout: strided}
  - {name: broadcast, op: abs, layout: broadcast, data: edge, seed: 3}
  - {name: legacy, op: abs, layout: broadcast, rng: legacy, inputs: {x: {gen: gaussian, sigma: 3}}}
  - {name: "../../../../escape\\n/", op: sign, dtype: bfloat16}
  - {name: fp8, op: sign, dtype: float8_e5m2, data: nonfinite}
  - {name: crash, op: sin}
  - {name: error, op: cos}
  - {name: unbuilt, op: tan}
  - {name: tolerance, op: exp, tolerance: {float32: {rtol: 1e-3, atol: 1e-2}}}
  - {name: chain, op: [relu, cumsum: {axis: 0}]}
  - {name: backward, op: leaky_relu, attrs: {alpha: 0.3}, backward: true}
  - {name: random, op: dropout, attrs: {p: 0.25}, seed: 9}
  - {name: own, op: "own.py:split", attrs: {gain: 2}, outputs: {h: same, q: int8}}
  - {name: neighbours, op: "needy.py:twice"}
  - {name: refuse, op: sqrt, expect: {error: true}}
  - {name: given, op: square, shape: [2], inputs: {x: [1, 2]}, expect: {y: [1, 5]}}
"""


@pytest.fixture(scope="module")
def first(shared_project):
    shared_project.write("kernels.py", KERNELS)
    shared_project.write("cases/all.yaml", CASES)
    shared_project.write("cases/own.py", "def split(x, *, gain=1): return x * gain, x > 0\n")
    shared_project.write("cases/constants.py", "TWO = 2\n")
    shared_project.write(
        "cases/needy.py", "from constants import TWO\ndef twice(x): return TWO * x\n"
    )
    return shared_project.run("-b", "kernels.py", "-j1", "-v", "--dump", "out/dump")


def folder_of(project, result):
    return (project.folder / result["dump"]).parent


def red(finished):
    return [result for result in finished.results if result["status"] != "pass"]


def test_each_red_test_gets_a_folder_inside_the_dump(first, shared_project):
    assert len(red(first)) == 16
    assert [result for result in first.results if result["dump"]] == red(first)
    folders = {folder_of(shared_project, result) for result in red(first)}
    assert folders == set((shared_project.folder / "out/dump").iterdir())
    assert len(folders) == 16
    assert all(result["dump"] in first.out for result in red(first))


def test_each_case_file_fails_as_its_test_did(first, shared_project):
    shutil.move(shared_project.folder / "cases/own.py", shared_project.folder / "gone.txt")
    again = shared_project.run("out/dump", "-b", "kernels.py", "-j1")
    replays = {Path(result["file"]): result for result in red(again)}
    assert len(red(again)) == len(replays) == 16, again.text
    for result in red(first):
        replay = replays[Path(result["dump"])]
        for key in ("op", "dtype", "shape", "status", "findings", "outputs"):
            assert replay[key] == result[key], result["id"]


def test_plain_numpy_reads_the_tensors(first, shared_project):
    for name in ("fp8", "../../../../escape\n/"):
        folder = folder_of(shared_project, first.one(name))
        x, actual, expected = (
            np.load(folder / f"{n}.npy") for n in ("input.x", "actual.y", "expected.y")
        )
        np.testing.assert_array_equal(actual, x)
        np.testing.assert_array_equal(expected, np.sign(x))


@pytest.mark.parametrize("name", ["crash", "error", "unbuilt"])
def test_with_no_output_the_inputs_are_saved(first, shared_project, name):
    folder = folder_of(shared_project, first.one(name))
    assert {path.name for path in folder.iterdir()} == {"case.yaml", "input.x.npy"}
    assert np.load(folder / "input.x.npy").shape == (5, 7)


def test_a_new_dump_leaves_no_output_of_the_old_one(project):
    project.write("cases/a.yaml", "op: neg\nshape: [3]")
    for body, saved in [("return x", True), ("raise ValueError", False)]:
        project.write("kernels.py", f"def neg(x): {body}\n")
        (result,) = project.run("-b", "kernels.py", "--dump", "out").results
        assert (folder_of(project, result) / "actual.y.npy").exists() == saved


def test_a_folder_that_cannot_be_made_is_refused_before_the_run(project):
    project.write("cases/a.yaml", "op: neg\nshape: [3]")
    finished = project.run("--dump", "cases/a.yaml/out")
    assert finished.code == 2
    assert "cannot be written" in finished.err
