"""`optest fuzz` finds faults, shrinks them, and raises no false alarm."""

import math

import pytest
import yaml

from optest.engine.job.jobs import Options
from optest.engine.local.pool import Pool
from optest.ops.registry import catalogue
from optest.tools.fuzz.drawing import Space
from optest.tools.fuzz.search import Fuzzer

FAULTS = {
    "tail": ("relu", "def relu(x):\n y = np.maximum(x, 0).ravel()\n if y.size > 32: y[y.size // 32 * 32:] = 0\n return y.reshape(x.shape)"),
    "row_tail": ("matmul", "def matmul(a, b):\n a = a.copy()\n if a.shape[-1] > 16: a[..., a.shape[-1] // 16 * 16:] = 0\n return a @ b"),
    "nan": ("maximum", "def maximum(x, y): return np.fmax(x, y)"),
    "stride": ("neg", "def neg(x): return -x.ravel('K').reshape(x.shape)"),
    "rare_value": ("abs", "def abs(x): return np.where((x > 3.3) & (x < 3.5), 0, np.abs(x))"),
    "attr": ("conv2d", "from optest.ops.registry import catalogue\nfrom optest.ops.core.conventions import Choices\ndef conv2d(x, weight, **attrs):\n y = catalogue()['conv2d'].compute([x.astype(float), weight.astype(float)], attrs, Choices())[0]\n return (y * (attrs['groups'] == 1)).astype(x.dtype)"),
    "gradient": ("relu", "def relu(x): return np.maximum(x, 0)\ndef relu_grad(x, dy): return dy.copy()"),
    "crash": ("sign", "def sign(x): return os.abort() if x.ndim > 1 else np.sign(x)"),
}  # fmt: skip


def fuzz(project, op, kernel, *arguments):
    project.write("kernels.py", f"import os, time\nimport numpy as np\n{kernel}\n")
    usual = ("-b", "kernels.py", "--dtype", "float32", "--seed", 1, "-n", 300, "-o", "found.yaml")
    return project.optest("fuzz", op, *usual, *arguments)


def elements(values):
    return sum(map(elements, values)) if isinstance(values, list) else 1


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_shrinks_to_a_small_file_that_fails_on_its_own(project, name):
    assert fuzz(project, *FAULTS[name]).code == 1
    case = yaml.safe_load((project.folder / "found.yaml").read_text())
    assert sum(elements(tensor["values"]) for tensor in case["inputs"].values()) <= 64
    assert ("layout" in case) == (name == "stride")
    assert case.get("attrs") == ({"groups": 2} if name == "attr" else None)
    replay = project.run("found.yaml", "-b", "kernels.py", "-b", "numpy", "-j1")
    assert replay.statuses[-2:] == ["crash" if name == "crash" else "fail", "pass"]


def test_one_seed_gives_one_file_and_another_seed_another_search(project):
    runs = []
    for seed in (5, 5, 6):
        finished = fuzz(project, *FAULTS["nan"], "--seed", seed)
        found = next(line for line in finished.out.splitlines() if "then fail" in line)
        runs.append((found, (project.folder / "found.yaml").read_text()))
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[2][0]


def test_a_hang_is_a_finding_and_shrinking_has_a_limit(project):
    kernel = "def neg(x): time.sleep(600)"
    finished = fuzz(project, "neg", kernel, "--timeout", 0.2, "--shrink-time", 0)
    assert finished.code == 1
    assert "stopped early" in finished.out
    assert project.run("found.yaml", "-b", "kernels.py").statuses == ["timeout"]


def test_a_right_kernel_leaves_no_file_and_a_missing_one_is_not_green(project):
    finished = fuzz(project, "neg", "def neg(x): return -x", "-n", 10**9, "--time", 0.3)
    assert finished.code == 0
    assert not (project.folder / "found.yaml").exists()
    assert fuzz(project, "abs", "", "-n", 3).code == 5


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["sofmax"], "did you mean 'softmax'"),
        (["softmax", "--dtype", "int8"], "does not take int8"),
        (["softmax", "--data", "edgy"], "did you mean 'edge'"),
        (["softmax", "-o", "kernels.py"], "must end in .yaml"),
    ],
)
def test_bad_usage(project, arguments, said):
    finished = project.optest("fuzz", *arguments)
    assert finished.code == 2
    assert said in finished.err


def test_every_op_can_be_drawn_and_the_numpy_kernels_pass():
    """In one process, since starting the command for each op would take a minute."""
    with Pool(Options(jobs=1, golden="live")) as pool:
        for op in catalogue().values():
            fuzzer = Fuzzer(pool, timeout=120)
            failure = fuzzer.search(Space(op, (), (), (), 2000), 0, 8, math.inf)
            assert failure is None, (failure.draft.label, failure.result.message)
            assert fuzzer.passed >= 6, op.name


def test_an_empty_tensor_keeps_to_the_limit_in_its_other_axes():
    space = Space(catalogue()["softmax"], (), (), (), 300_000)
    shapes = [space.draw(0, number).shapes["x"] for number in range(1000)]
    empty = [math.prod(filter(None, shape)) for shape in shapes if 0 in shape]
    assert 1000 < max(empty) <= 300_000
