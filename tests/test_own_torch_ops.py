"""PyTorch functions, modules and KernelBench's problems as references."""

import pytest
from harness import needs

pytestmark = needs("torch")

MODEL = """
import torch

ARRAYS = "torch"

def offset_norm(x, residual, weight, eps=1e-6):
    h = x.float() + residual.float()
    y = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)
    return (y * (1 + weight.float())).to(x.dtype), h.to(x.dtype)

def through_float8(x):
    return x.clamp(-448, 448).to(torch.float8_e4m3fn).to(x.dtype)

def decay(state, x):
    state.mul_(0.5).add_(x)
    return state.sum(-1)

def picked(x, labels):
    return torch.stack([row.log_softmax(0).gather(0, label[None])[0] for row, label in zip(x, labels)])

class Gate(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(width))
        self.register_buffer("shift", torch.zeros(width))

    def forward(self, x):
        return torch.sigmoid(x * self.scale + self.shift)
"""
CASES = """
data: [random, edge]
cases:
  - op: model.py:offset_norm
    shape: {x: [5, 67], residual: [5, 67], weight: [67]}
    dtypes: [float32, bfloat16]
    backward: true
  - {op: "model.py:through_float8", shape: [99]}
  - {op: "model.py:decay", shape: [4, 9]}
  - {op: "model.py:picked", shape: {x: [4, 9], labels: [4]}, inputs: {labels: {dtype: int64}}}
  - {op: "model.py:Gate", shape: [4, 9], attrs: {width: 9}, backward: true}
"""
FAULTS = {
    "offset_norm": ("h.pow(2).mean", "h.detach().pow(2).mean"),
    "through_float8": (".to(torch.float8_e4m3fn)", ""),
    "decay": ("state.mul_(0.5)", "state = state.mul(0.5)"),
    "picked": ("label[None]", "label[None].clamp(max=7)"),
    "Gate": ("x * self.scale", "x + 0 * self.scale"),
}
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width, out):
        super().__init__()
        self.linear = torch.nn.Linear(width, out)

    def forward(self, x):
        return self.linear(x.abs()).softmax(-1)

batch, width, out = 4096, 16384, 8192

def get_inputs():
    return [torch.rand(batch, width)]

def get_init_inputs():
    return [width, out]
"""
CANDIDATE = """
import torch

class ModelNew(torch.nn.Module):
    def __init__(self, width, out):
        super().__init__()
        self.dense = torch.nn.Linear(width, out)

    def forward(self, x):
        scores = torch.addmm(self.dense.bias, x.abs(), self.dense.weight.T)
        powers = (scores - scores.amax(-1, True)).exp()
        return powers / powers.sum(-1, True)
"""


@pytest.fixture(scope="module")
def judged(shared_project):
    wrong = MODEL
    for old, new in FAULTS.values():
        assert wrong.count(old) == 1
        wrong = wrong.replace(old, new)
    for name, text in {"model.py": MODEL, "right.py": MODEL, "wrong.py": wrong}.items():
        shared_project.write(name, text)
    shared_project.write("a.yaml", CASES)
    return shared_project.run("a.yaml", "-b", "right.py", "-b", "wrong.py", "-j", 1)


@pytest.mark.parametrize("op", FAULTS)
def test_a_reference_tells_its_copy_from_a_faulty_one(judged, op):
    own = [result for result in judged.results if result["op"] == op]
    right, wrong = (
        {r["status"] for r in own if r["backend"] == b} for b in judged.report["backends"]
    )
    assert right == {"pass"}, judged.text
    assert "fail" in wrong and wrong <= {"pass", "fail"}, judged.text
    assert not any(result["warnings"] for result in own)


def test_goldens_are_stored_as_any_others(project):
    project.write("model.py", MODEL)
    project.write(
        "a.yaml", "{op: 'model.py:Gate', shape: [4, 9], attrs: {width: 9}, golden: stored}"
    )
    assert project.optest("gen-golden", "a.yaml").code == 0
    (result,) = project.run("a.yaml", "-b", "model.py").results
    assert (result["status"], result["golden"]) == ("pass", "stored")


def check_candidate(project, old="", new=""):
    assert old in CANDIDATE
    project.write("problem.py", PROBLEM)
    project.write("candidate.py", CANDIDATE.replace(old, new))
    return project.check("problem.py", "-b", "candidate.py", "-j", 1, "-x")


def test_a_candidate_that_computes_it_another_way_is_green(project):
    finished = check_candidate(project)
    assert finished.code == 0, finished.text
    assert finished.statuses.count("pass") >= 30


def test_a_candidate_that_needs_the_problems_positive_inputs_is_red(project):
    assert "fail" in check_candidate(project, "x.abs()", "x").statuses


def test_a_candidate_that_refuses_most_sizes_has_no_verdict(project):
    finished = check_candidate(project, "scores = ", "assert len(x) == 3; scores = ")
    assert set(finished.statuses) == {"pass", "skip"}
    assert finished.code == 5


def test_small_constants_that_make_a_huge_output_are_no_small_problem(project):
    square = PROBLEM.replace("4096, 16384, 8192", "65536, 4, 4").replace(
        "self.linear(x.abs()).softmax(-1)", "self.linear(x) @ x.T"
    )
    project.write("problem.py", square)
    project.write("candidate.py", square + "ModelNew = Model\n")
    finished = project.check("problem.py", "-b", "candidate.py", "-j", 1)
    assert finished.code == 0, finished.text
    assert not any("stated" in result["id"] for result in finished.results)
