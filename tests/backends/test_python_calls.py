"""Python callees as people write them: several results, classes, packages and autograd."""

import pytest
from harness import ROOT, kinds, needs

OPS = """
import enum

import torch
from torch import nn

FLOOR = 5
TILE = 4


class Mode(enum.Enum):
    COPY, RELU = range(2)


def several(x):
    return x.clamp(min=0), -x, {"y": x.clamp(min=0)}


def typed(x, dtype, mode=Mode.RELU, device=torch.device("cpu"), tiles=0):
    assert isinstance(dtype, torch.dtype) and isinstance(device, torch.device)
    return (x.clamp(min=0) if mode is Mode.RELU else x).to(dtype)


def floored(x):
    return x.clamp(min=FLOOR)


def leaky(x, slope):
    assert slope.ndim == 0
    return torch.where(x > 0, x, x * slope)


def norm(x, weight, eps):
    rstd = (x.square().mean(-1, keepdim=True) + eps).rsqrt()
    return x * rstd * weight, "unused", rstd.squeeze(-1), TILE


def norm_grad(dy, x, weight, rstd, tile):
    assert tile == TILE
    scaled, normal = dy * weight, x * rstd[..., None]
    dx = (scaled - normal * (scaled * normal).mean(-1, keepdim=True)) * rstd[..., None]
    return (dy * normal).sum(0), dx


class Norm(nn.Module):
    def __init__(self, size, eps):
        super().__init__()
        self.gamma, self.eps = nn.Parameter(torch.ones(size)), eps

    def forward(self, x):
        return norm(x, self.gamma, self.eps)[0]


def function(factor=1, writes=None):
    class Sigmoid(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(y := x.sigmoid())
            return y

        @staticmethod
        def backward(ctx, dy):
            (y,), dx = ctx.saved_tensors, torch.empty_like(dy)
            dx[:writes] = (dy * y * (1 - y) * factor)[:writes]
            return dx

    return Sigmoid.apply


def detached(x):
    return x.detach().sigmoid()


def through_numpy(x):
    return torch.from_numpy(x.numpy()).sigmoid()


def packed(both):
    gate, up = both.chunk(2, -1)
    return nn.functional.silu(gate) * up
"""
NORM, BACKWARD = "op: rms_norm\n", {"backward": True}
RIGHT = {
    "index": "call: several(x)[0]",
    "key": "call: several(x)[2]['y']",
    "names": "call: y, _, _ = several(x)",
    "star": "call: (y, *_) = several(x)",
    "one_name": "call: y = typed(x, torch.float32)",
    "constants": "call: typed(x, x.dtype, Mode.RELU, x.device, tiles=x.size // TILE)",
    "dtype": "call: typed(x, float32)",
    "setup": "setup: FLOOR = 0\ncall: floored(x)",
    "small": ("op: leaky_relu\ncall: leaky(x, tensor(alpha))", {"attrs": {"alpha": 0.3}}),
    "spread": "call: torch.relu(x).reshape(*x.shape)",
    "rstd": (NORM + "call: y, _, rstd, _ = norm(x, weight, eps)", {"outputs": ["y", "rstd"]}),
    "kept": (
        "op: rms_norm_grad\ncall:\n- _, _, saved, tile = norm(x, weight, eps)\n"
        "- dweight, dx = norm_grad(dy, x, weight, saved, tile)"
    ),
    "class": NORM + "call: torch.nn.RMSNorm(x.shape[-1], eps=eps)(x)",
    "renamed": NORM + "bind: {gamma: weight}\ncall: Norm(x.shape[-1], eps).forward(x)",
    "instance": NORM + "bind: {gamma: weight}\ncall: ['m = Norm(x.shape[-1], eps)', m(x)]",
}
WRONG = {
    "other_index": "call: several(x)[1]",
    "other_name": "call: _, y, _ = several(x)",
    "other_constant": "call: typed(x, torch.float32, Mode.COPY)",
}
MISTAKES = {
    "count": ("call: y, _ = several(x)", "several gave 3 values, for the names y, _"),
    "no_item": ("call: several(x)[3]", "cannot take the index 3 of what several gave"),
    "no_constant": ("call: typed(x, torch.float33)", "there is no constant torch.float33"),
    "no_parameter": (NORM + "call: Norm(x.shape[-1], eps)(x)", "Norm has no parameter weight"),
    "other_size": (NORM + "call: torch.nn.RMSNorm(3)(x)", "has the shape [3], not [37]"),
}
GRADIENTS = {
    "function": ("op: sigmoid\ncall: function()(x)", "pass"),
    "scaled": ("op: sigmoid\ncall: function(1.01)(x)", "fail"),
    "unwritten": ("op: sigmoid\ncall: function(writes=-1)(x)", "fail"),
    "parameter": (RIGHT["renamed"], "pass"),
    "packed": ("op: swiglu\nbind: {both: 'concat(x, y, axis=-1)'}\ncall: packed(both)", "pass"),
    "detached": ("op: sigmoid\ncall: detached(x)", "skip"),
    "through_numpy": ("op: sigmoid\ncall: through_numpy(x)", "skip"),
    "passed": ("op: sigmoid\ncall: torch.sigmoid(x, out=y)", "skip"),
}
TOP = {"type": "python", "arrays": "torch", "source": "ops.py"}


@pytest.fixture(scope="module")
def results(shared_project, run_entries):
    shared_project.write("ops.py", OPS)
    entries = RIGHT | WRONG | {name: entry for name, (entry, _) in MISTAKES.items()}
    return run_entries(shared_project, TOP, entries)


@needs("torch")
@pytest.mark.parametrize("name", [*RIGHT, *WRONG])
def test_a_call_form_reaches_the_right_value(results, name):
    assert results[name]["status"] == ("pass" if name in RIGHT else "fail"), results[name]


@needs("torch")
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_explained_at_its_line(results, name):
    message = results[name]["message"]
    assert results[name]["status"] == "error"
    assert message.startswith("kernels.yaml:") and MISTAKES[name][1] in message


@needs("torch")
def test_backward_goes_through_autograd(project, run_entries):
    project.write("ops.py", OPS)
    results = run_entries(project, TOP, {n: (e, BACKWARD) for n, (e, _) in GRADIENTS.items()})
    assert all(result["id"].endswith("/backward") for result in results.values())
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {name: status for name, (_, status) in GRADIENTS.items()}
    assert kinds(results["unwritten"]) == ["unwritten", "mismatch"]
    assert "autograd has none: it does not reach x" in results["detached"]["message"]


@needs("torch")
def test_kernels_py_has_autograd_unless_it_has_the_gradient(project):
    project.write(
        "kernels.py",
        """
        import torch

        ARRAYS = "torch"
        relu = sigmoid = lambda x: x.relu()
        tanh = torch.tanh
        tanh_grad = lambda dy, y: dy

        def gated(x, w):
            return x.sigmoid() * w
        """,
    )
    project.write(
        "c.yaml",
        """
        backward: true
        shape: [3, 5]
        cases:
          - {op: relu}
          - {op: sigmoid}
          - {op: tanh}
          - {op: gated, graph: {y: sigmoid(x) * w}}
        """,
    )
    statuses = project.run("c.yaml", "-b", "kernels.py").statuses
    assert statuses == ["pass", "pass", "fail", "fail", "pass", "fail", "pass", "pass"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("out, _ = f(x)", "'out' is not an output of relu; write _"),
        ("y, x = f(x)", "'x' is not an output of relu; name the value otherwise"),
        ("_, _ = f(x)", "no call returns y"),
        ("y = f(x, y)", "y is both returned and passed"),
        ("f(x.shap)", "unknown attribute 'shap'; did you mean 'shape'?"),
        ("f(x, **x)", "a call has no **"),
        ("'*y, *_ = f(x)'", "only one of several names"),
    ],
)
def test_a_slip_is_found_without_importing(project, call, words):
    project.write("k.yaml", f"type: python\nop: relu\ncall: {call}\n")
    finished = project.optest("validate", "-b", "k.yaml")
    assert finished.code == 2 and "k.yaml:3: " in finished.err and words in finished.err


@pytest.mark.parametrize("marker", ["__init__.py", "other.py"])
def test_a_source_in_a_package_runs_once_and_is_not_an_installed_copy(project, marker):
    for root, floor in (("src", 0), ("installed", 1)):
        project.write(f"{root}/pack/{marker}", "from .ops import act")
        project.write(f"{root}/pack/limits.py", f"FLOOR = {floor}\nruns = []")
        project.write(
            f"{root}/pack/ops/act.py",
            """
            from ..limits import FLOOR, runs

            runs.append(1)
            relu = lambda x: x.clip(FLOOR) * len(runs)
            """,
        )
    project.write("k.yaml", "type: python\nop: relu\nsource: src/pack/ops/act.py\ncall: relu(x)")
    project.write("c.yaml", "op: relu\nshape: [9]")
    paths = {"PYTHONPATH": f"{ROOT}:{project.folder / 'installed'}"}
    for backend in ("k.yaml", "src/pack/ops/act.py"):
        assert project.run("c.yaml", "-b", backend, env=paths).statuses == ["pass"]
