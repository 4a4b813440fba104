"""A NumPy function of the user's gets the exam of a catalogue op."""

import json
import os

import pytest
import yaml
from harness import ROOT

OPS = """
import numpy as np

def norm(x, weight, *, eps=1e-6):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight

def smooth(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x**3)))

def ema(v, g, *, beta=0.999):
    return beta * v + (1 - beta) * g * g

def project(x, w):
    return x @ w

def branching(x):
    return x * 2 if x.sum() > -1e30 else x
"""
NORM = """
import numpy as np

def scale(x, eps):
    return 1 / np.sqrt(np.square(x).mean(-1, keepdims=True) + eps)

def norm(x, weight, eps):
    return (x * scale(x.astype(float), eps) * weight).astype(x.dtype)

def norm_grad(x, weight, dy, eps):
    wide = x.astype(float)
    unit, pull = wide * scale(wide, eps), dy.astype(float) * weight
    dx = scale(wide, eps) * (pull - unit * (pull * unit).mean(-1, keepdims=True))
    return dx.astype(x.dtype), (dy * unit).sum(0).astype(x.dtype)
"""
SHAPES = ("--shapes", "x=M,N weight=N", "--dtype", "float32")


@pytest.fixture
def own(project):
    project.write("ops.py", OPS)
    return project


def check_norm(own, old="", new="", **options):
    assert old in NORM
    own.write("kernels.py", NORM.replace(old, new))
    return own.check("ops.py:norm", "-b", "kernels.py", *SHAPES, "--backward", "-x", **options)


def test_a_sound_kernel_passes_forward_and_backward_without_pytorch(own):
    own.write("site/torch.py", "raise ImportError('not here')")
    finished = check_norm(own, env={"PYTHONPATH": f"{own.folder / 'site'}{os.pathsep}{ROOT}"})
    assert set(finished.statuses) == {"pass"}, finished.text
    assert sum("backward" in result["id"] for result in finished.results) >= 30
    assert "untraced" not in finished.text


@pytest.mark.parametrize(
    ("old", "new"),
    [(" + eps)", ")"), ("(dy * unit).sum(0)", "(dy * unit)[:128].sum(0)")],
    ids=["no_eps", "gradient_of_few_rows"],
)
def test_the_exam_finds_a_fault(own, old, new):
    finished = check_norm(own, old, new)
    assert "fail" in finished.statuses, finished.text


def test_a_missing_shape_shows_the_flag(own):
    own.write("kernels.py", NORM)
    finished = own.check("ops.py:norm", "-b", "kernels.py", "--shapes", "x=M,N")
    assert finished.code == 2
    assert '--shapes "x=M,N weight=M,N"' in " ".join(finished.text.split())


def test_the_bound_admits_other_sound_algebra_and_a_float32_attr(own):
    own.write(
        "kernels.py",
        """
        import numpy as np
        def smooth(x):
            return x / (1 + np.exp(np.float32(-1.5957691216057308) * (x + np.float32(0.044715) * x**3)))
        def ema(v, g, beta):
            beta = np.float32(beta)
            return beta * v + (1 - beta) * g * g
        """,
    )
    own.write(
        "a.yaml",
        """
        shape: [64, 1024]
        cases:
          - {op: "ops.py:smooth", inputs: {x: {gen: gaussian, sigma: 3}}}
          - {op: "ops.py:ema", inputs: {v: {gen: constant, value: 0}}}
        """,
    )
    assert own.run("a.yaml", "-b", "kernels.py").statuses == ["pass", "pass"]


@pytest.mark.parametrize(("held", "status"), [("np.float32", "pass"), ("x.dtype", "fail")])
def test_storage_does_not_excuse_a_narrow_accumulator(own, held, status):
    own.write(
        "k.py",
        f"""
        import numpy as np
        def project(x, w):
            total = np.zeros((len(x), w.shape[1]), np.float32)
            for k in range(0, x.shape[1], 32):
                part = x[:, k : k + 32].astype(np.float32) @ w[k : k + 32].astype(np.float32)
                total = (total + part).astype({held}).astype(np.float32)
            return total.astype(x.dtype)
        """,
    )
    own.write(
        "k.yaml",
        "{type: python, source: k.py, precision: storage, op: project, call: 'project(x, w)'}",
    )
    own.write(
        "a.yaml", "{op: 'ops.py:project', dtype: bfloat16, shape: {x: [8, 4096], w: [4096, 16]}}"
    )
    assert own.run("a.yaml", "-b", "k.yaml").statuses == [status]


@pytest.mark.parametrize(("factor", "status"), [(2, "pass"), (2.001, "fail")])
def test_what_cannot_be_traced_is_named_and_still_judged(own, factor, status):
    own.write("kernels.py", f"def branching(x): return x * {factor}")
    own.write("a.yaml", "{op: 'ops.py:branching', shape: [99]}")
    (result,) = own.run("a.yaml", "-b", "kernels.py").results
    assert result["status"] == status
    (warning,) = result["warnings"]
    assert warning.startswith("untraced") and "branch on the data on line 16" in warning


def test_fuzz_shrinks_a_fault_to_a_case_that_fails_alone(own):
    own.write("kernels.py", NORM)
    arguments = ("fuzz", "ops.py:norm", "-b", "kernels.py", *SHAPES, "--seed", 1, "-n", 60)
    assert own.optest(*arguments).code == 0
    own.write("kernels.py", NORM.replace("np.square(x)", "np.square(x[:, :8])"))
    assert own.optest(*arguments, "-o", "found.yaml").code == 1
    inputs = yaml.safe_load((own.folder / "found.yaml").read_text())["inputs"]
    assert len(inputs["weight"]["values"]) == 9
    assert own.run("found.yaml", "-b", "kernels.py").statuses == ["fail"]


def test_audit_and_bench_take_an_own_op(own):
    own.write("kernels.py", NORM)
    case = "op: ops.py:norm\nshape: {x: [M, N], weight: [N]}\nsizes: {M: 4, N: 33}\n"
    own.write("a.yaml", case + "data: [random, edge]")
    own.write("loose.yaml", case + "tolerance: {rtol: 0.1}")
    assert own.optest("audit", "a.yaml").code == 0
    assert own.optest("audit", "loose.yaml").code == 1
    timed = own.optest("bench", "a.yaml", "-b", "kernels.py", "--time", 0, "--json", "times.json")
    assert timed.code == 0, timed.text
    assert "norm" in json.dumps(json.loads((own.folder / "times.json").read_text()))
