"""Special functions against mpmath, and the gradients of elementwise ops against PyTorch."""

from functools import partial

import numpy as np
import pytest
from harness import ROOT, needs
from ops.torch_definitions import assert_like_torch

import optest
from optest.data.dtypes import DTYPES
from optest.ops.core.bounds import Either, precision_of
from optest.ops.core.conventions import Choices
from optest.ops.registry import find_op

GAMMA_POINTS = [*np.linspace(-9.95, 20, 97), 1e-300, -1e-9, 1e9, 1 + 1e-9, -3 + 1e-9, -1e6 - 0.5]
POINTS = {
    "erfinv": [*np.linspace(-0.999, 0.999, 64), 1e-300, 0.009, 0.011, 1 - 2.0**-53, 1 - 1e-9],
    "erfc": np.linspace(-6, 26, 97),
    **dict.fromkeys(("lgamma", "digamma", "digamma_grad"), GAMMA_POINTS),
}


@needs("mpmath")
@pytest.mark.parametrize("name", POINTS)
def test_a_reference_uses_under_half_of_its_float64_bound(name):
    import mpmath

    exact = {
        "lgamma": lambda x: mpmath.loggamma(x).real,
        "digamma_grad": lambda x: mpmath.psi(1, x) if x > 0 else reflected_trigamma(mpmath, x),
    }.get(name) or getattr(mpmath, name)
    op, x = find_op(name), np.array(POINTS[name])
    inputs = [x, np.ones_like(x)][: len(op.inputs)]
    with mpmath.workdps(40), np.errstate(all="ignore"):
        expected = np.array([float(exact(mpmath.mpf(each))) for each in x])
        (y,) = op.compute(inputs, {}, Choices())
        bound = op.error(precision_of(DTYPES["float64"], "working"), y, *inputs)
        bound = bound.error if isinstance(bound, Either) else bound
        assert list(x[~((np.abs(y - expected) <= bound / 2) | (y == expected))]) == []


def reflected_trigamma(mpmath, x):
    return (mpmath.pi / mpmath.sinpi(x)) ** 2 - mpmath.psi(1, 1 - x)


def by_position(function, /, **given):
    tensors = [name for name, value in given.items() if hasattr(value, "shape")]
    return function(*[given.pop(name) for name in tensors], **given)


@needs("torch")
def test_backward_agrees_with_autograd():
    import torch

    functions = {
        "squared_difference": lambda x, y: (x - y) ** 2,
        "add_n": lambda **terms: sum(terms.values()),
        "bias_add": lambda x, bias, axis: (x.movedim(axis, -1) + bias).movedim(-1, axis),
        "glu": lambda x, axis: torch.nn.functional.glu(x, axis),
        "celu": lambda x, alpha: torch.where(x > 0, x, alpha * torch.expm1(x / alpha)),
    }
    files = ["binary/functions", "binary/sums", "binary/masked_fill", "unary/special"]
    files += ["unary/special_values", "unary/gradients", "activation/shrinking"]
    seen = set()
    for test in (t for name in files for t in optest.load_cases(ROOT / f"cases/{name}.yaml")):
        if test.program.backward and not any(word in test.id for word in ("/edge/", "/nonfinite/")):
            own = getattr(torch.nn.functional, test.op, None) or getattr(torch, test.op, None)
            assert_like_torch(test, functions.get(test.op, partial(by_position, own)))
            seen.add(test.op)
    assert len(seen) >= 35


@needs("torch")
@pytest.mark.parametrize("name", ["sqrt", "rsqrt", "exp", "reciprocal"])
def test_a_gradient_from_the_output_agrees_with_autograd(name):
    import torch

    x, dy = torch.linspace(0.1, 5, 20, dtype=torch.float64).requires_grad_(), np.linspace(-2, 2, 20)
    y = getattr(torch, name)(x)
    (dx,) = torch.autograd.grad(y, x, torch.tensor(dy))
    np.testing.assert_allclose(find_op(name + "_grad").reference(y.detach().numpy(), dy), dx, 1e-13)


@needs("torch")
def test_shifts_past_the_width_and_bits_agree_with_torch(project):
    counts = "inputs: {x: [-77, 77, -1, 5, 3], y: [8, 100, -1, 7, 0]}"
    lines = ["golden: live", "dtypes: [int8, int64]", "cases:"]
    lines += [f"  - {{op: {name}_shift, {counts}}}" for name in ("left", "right")]
    lines += [f"  - {{op: bitwise_{name}, shape: [67]}}" for name in ("and", "or", "xor", "not")]
    run = project.run(project.write("a.yaml", "\n".join(lines)), "-b", "torch", "-j", 1)
    assert run.statuses == ["pass"] * 12, run.text


EXP = "import numpy as np\n\ndef exp(x):\n    return np.exp(x)\n\n"
MUL = "def mul(x, y):\n    return x * y\n\n"


@pytest.mark.parametrize(
    ("kernels", "status"),
    [
        (EXP + MUL, "pass"),
        # Written for an op of the user's own, before the catalogue had one of that name.
        (EXP + MUL + "def exp_grad(x, dy):\n    return dy * np.exp(x)\n", "pass"),
        (EXP + "def exp_grad(y, dy):\n    return dy * y\n", "pass"),
        (EXP + "def exp_grad(y, dy):\n    return dy * y * np.float32(1.01)\n", "fail"),
    ],
)
def test_backward_keeps_its_formula_and_else_takes_the_later_gradient(project, kernels, status):
    project.write("k.py", kernels)
    case = "{op: twice, graph: {y: exp(exp(x))}, shape: [67], backward: true, golden: live}"
    run = project.run(project.write("a.yaml", case), "-b", "k.py", "-j", 1)
    assert run.statuses == ["pass", status], run.text


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("op: glu, shape: [2, 3]", "is odd, so it has no halves"),
        ("op: hardtanh, shape: [2], attrs: {min_val: 2}", "is above max_val"),
        ("op: bias_add, shape: {x: [2, 3], bias: [2]}", "axis 1 of x has 3 channels"),
        ("op: masked_fill, shape: {x: [3], mask: [2, 3]}, attrs: {value: 0}", "does not broadcast"),
        ("op: masked_fill, shape: [3], dtype: int32, attrs: {value: 0.5}", "cannot write 0.5"),
        ("op: relu, shape: [N], sizes: {N: 3}, require: ~N", "write `not`"),
    ],
)
def test_refusals(project, case, said):
    run = project.run(project.write("a.yaml", f"{{{case}, golden: live}}"), "-j", 1)
    assert run.code and said in run.text
