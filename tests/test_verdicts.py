"""Wrong kernels turn the run red with the right finding, and sound ones stay green."""

import pytest
from harness import ROOT, kinds, needs

STARTER = ROOT / "cases/starter"
PRELUDE = """
import numpy as np
F = np.float32
def _prelu_grad(dy, x, w, leaks):
    terms = np.where(x < 0, dy.astype(float) * x, 0)
    dw = terms.sum((0, 2, 3) if w.size > 1 else None).reshape(w.shape)
    return np.where(leaks, dy * w.reshape(-1, 1, 1), dy), dw.astype(w.dtype)
def _mask(x, p, seed): return np.random.default_rng(seed).random(x.shape) >= p
def relu(x): return np.maximum(x, 0)
def relu_grad(x, dy): return np.where(x > 0, dy, 0)
def dropout(x, p, seed): return x * _mask(x, p, seed) / (1 - p), _mask(x, p, seed)
def dropout_grad(dy, mask, p): return dy * mask / (1 - p)
"""


def run_with(project, kernels, *arguments):
    project.write("kernels.py", PRELUDE + kernels + "\n")
    return project.run(*arguments, "-b", "kernels.py")


def found(finished):
    return {kind for result in finished.results for kind in kinds(result)}


WRONG_STARTERS = [
    ("hswish", "def hswish(x): return x * np.clip(x + 3, 0, 6) / 6.1", "mismatch"),
    ("hswish", "def hswish_grad(x, dy): return dy * np.clip(x / 6 + 0.5, 0, 1)", "mismatch"),
    ("hswish", "def hswish(x): return x.astype(float) * np.clip(x + 3, 0, 6) / 6", "dtype"),
    ("tanh_grad", "def tanh_grad(y, dy): return dy * (1 - np.tanh(y) ** 2)", "mismatch"),
    ("tanh_grad", "def tanh_grad(y, dy): return (dy * (1 - y * y)).ravel()", "shape"),
    ("maximum_grad", "def maximum_grad(x, y, dout): return dout * (x < y), dout * (x > y)", "shape"),
    ("maximum_grad", "def maximum_grad(x, y, dout): return 0 * x, 0 * y", "mismatch"),
    ("prelu_grad", "def prelu_grad(dy, x, w): return _prelu_grad(dy, x, w, dy < 0)", "mismatch"),
    ("prelu_grad", "def prelu_grad(dy, x, w): return _prelu_grad(dy, x, w, x < 0)[0]", "shape"),
    ("dropout", "def relu(x): return abs(x)", "mismatch"),
    ("dropout", "def dropout_grad(dy, mask, p): return dy * _mask(dy, p, 1) * 2", "mismatch"),
    ("dropout", "def dropout(x, p, seed): return x * _mask(x, p, seed)", "mismatch"),
    ("dropout", "def dropout(x, p, seed): return x * 2", "distribution"),
]  # fmt: skip


@pytest.mark.parametrize(("file", "kernel", "kind"), WRONG_STARTERS)
def test_a_wrong_kernel_fails_the_starter_file(project, file, kernel, kind):
    finished = run_with(project, kernel, STARTER / f"{file}.yaml")
    assert finished.code == 1
    assert kind in found(finished)


GUARD_FAULTS = {
    "tail": ("y = np.empty_like(x); y[:-1] = np.maximum(x[:-1], 0); return y", "unwritten"),
    "added_to": ("y = np.empty(x.shape, x.dtype); y += np.maximum(x, 0); return y", "unwritten"),
    "no_return": ("np.maximum(x, 0)", "unwritten"),
    "in_place": ("return np.maximum(x, 0, out=x)", "input_changed"),
    "restored": ("x *= -1; return np.maximum(-x, 0)", "input_changed"),
    "past_input": ("wide(x, x.size + 1)[-1] = 1; return np.maximum(x, 0)", "out_of_bounds"),
    "past_output": (
        "y = np.empty_like(x); wide(y, x.size + 1)[:] = np.maximum(wide(x, x.size + 1), 0); return y",
        "out_of_bounds",
    ),
    "second_run": ("return np.maximum(x, 0) + F(next(calls) % 2)", "nondeterministic"),
}  # fmt: skip


@pytest.mark.parametrize("fault", GUARD_FAULTS)
def test_each_guard_names_its_fault(project, fault):
    body, kind = GUARD_FAULTS[fault]
    project.write("cases/a.yaml", "op: relu\nshape: [33]\n")
    kernel = f"""
calls = iter(range(9))
def wide(a, n): return np.lib.stride_tricks.as_strided(a, (n,))
def relu(x): {body}"""
    (result,) = run_with(project, kernel).results
    assert (result["status"], kinds(result)[0]) == ("fail", kind)


def test_an_unwritten_integer_shows_even_where_one_poison_is_the_right_value(project):
    project.write("cases/a.yaml", "op: relu\ndtype: uint8\ninputs: {x: {values: [165, 90]}}\n")
    (result,) = run_with(project, "def relu(x): return np.empty_like(x)").results
    assert "2 of 2 elements" in result["findings"][0]["message"]


def test_runs_may_differ_within_the_bound_unless_deterministic(project):
    project.write("cases/a.yaml", "op: sum\nshape: [999]\ncases: [{}, {deterministic: true}]\n")
    kernel = """
calls = iter(range(9))
def sum(x, axis, keepdims): return np.nextafter(x.sum(), F(next(calls) % 2 * 2e9 - 1e9))"""
    loose, strict = run_with(project, kernel, "-j", "1").results
    assert (loose["status"], kinds(strict)) == ("pass", ["nondeterministic"])


def test_a_changed_input_does_not_reach_the_next_backend(project):
    project.write("cases/a.yaml", "op: tanh\nshape: [33]\n")
    project.write("spoiler.py", "import numpy as np\ndef tanh(x): return np.tanh(x, out=x)\n")
    assert project.run("-b", "spoiler.py", "-b", "numpy").statuses == ["fail", "pass"]


@pytest.mark.parametrize(
    ("leaks", "pin", "status", "convention", "words"),
    [
        ("x < 0", "", "pass", "positive", ""),
        ("x <= 0", "", "pass", "negative", ""),
        ("x <= 0", "convention: positive", "fail", "positive", "it follows 'negative'"),
        # The two halves fall in different blocks of the reference.
        ("(x < 0) | (x == 0) & (np.arange(2) == 0).reshape(2, 1, 1, 1)", "", "fail", "positive", "mixes"),
    ],
)  # fmt: skip
def test_conventions(project, leaks, pin, status, convention, words):
    inputs = "inputs: {x: {gen: randint, low: -2, high: 3}}"
    project.write("cases/a.yaml", f"op: prelu_grad\nshape: [2, 4, 100, 100]\n{inputs}\n{pin}\n")
    kernel = f"def prelu_grad(dy, x, w): return _prelu_grad(dy, x, w, {leaks})"
    (result,) = run_with(project, kernel).results
    assert result["status"] == status
    assert words in result["message"]
    assert result["convention"] == convention or words == "mixes"


def test_a_tie_in_a_summed_gradient_follows_one_convention(project):
    inputs = "{x: {gen: bernoulli}, y: {gen: bernoulli}, dout: {gen: randint, low: 1, high: 9}}"
    project.write(
        "cases/a.yaml", f"op: maximum_grad\nshape: {{x: [900, 1], y: [99]}}\ninputs: {inputs}\n"
    )
    kernel = """
def maximum_grad(x, y, dout):
    to_x, to_y = (x > y) + F({}) * (x == y), (y > x) + F({}) * (x == y)
    return (dout * to_x).sum(1, keepdims=True), (dout * to_y).sum(0)"""
    for shares, convention in {(1, 0): "first", (0.5, 0.5): "split", (1, 1): None}.items():
        (result,) = run_with(project, kernel.format(*shares)).results
        assert (result["status"] == "pass" and result["convention"]) == (convention or False)


MASKS = {
    "right": ("rng.random(x.shape) >= p", None),
    "p_for_keep": ("rng.random(x.shape) < p", "were kept"),
    "rows_repeat": ("np.broadcast_to(rng.random(x.shape[-1]) >= p, x.shape)", "structure"),
    "whole_rows": ("np.broadcast_to(rng.random((x.shape[0], 1)) >= p, x.shape)", ""),
    "blocks_repeat": ("np.resize(rng.random(4099) >= p, x.shape)", "every 4,099"),
    "tail_kept": ("(rng.random(x.shape) >= p) | (np.arange(130) == 129)", "index 129 of axis 1"),
    "seed_ignored": ("np.random.default_rng(0).random(x.shape) >= p", "another seed"),
    "seed_unused": ("np.random.random(x.shape) >= p", "two masks"),
}


@pytest.mark.parametrize("name", MASKS)
def test_dropout_is_judged_by_its_properties(project, name):
    mask, words = MASKS[name]
    project.write("cases/a.yaml", "op: dropout\nshape: [300, 130]\nattrs: {p: 0.3}\n")
    kernel = f"""
def dropout(x, p, seed):
    rng = np.random.default_rng(seed)
    return np.where({mask}, x / (1 - p), 0)"""
    (result,) = run_with(project, kernel).results
    assert result["status"] == ("pass" if words is None else "fail")
    assert (words or "") in result["message"]


def test_dropout_has_no_false_alarm_over_many_seeds(project):
    seeds = ", ".join(f"{{p: {0.05 + seed % 10 / 10:.2f}, seed: {seed}}}" for seed in range(100))
    project.write("cases/a.yaml", f"op: dropout\nshapes: [[40], [9, 16, 33]]\nattrs: [{seeds}]\n")
    assert run_with(project, "").report["summary"] == {"pass": 200}


def test_sums_admit_any_order_but_no_half_accumulator(project):
    text = """
        op: sum
        shape: [6, 16384]
        attrs: {axis: -1}
        dtypes: [float16, float32]
        data: [random, edge]
        """
    project.write("cases/a.yaml", text)
    kernel = "def sum(x, axis, keepdims): return np.cumsum({}, -1, {})[:, -1].astype(x.dtype)"
    for order in ("x", "np.sort(x)", "x[:, ::-1]"):
        assert run_with(project, kernel.format(order, "F")).code == 0
    narrow = "PRECISION = 'storage'\n" + kernel.format("x", "np.float16")
    assert run_with(project, narrow, "-k", "edge").statuses == ["fail", "fail"]


def test_a_failure_that_a_declared_precision_would_explain_says_so(project):
    text = "cases: [{op: softmax, dtype: fp16, shape: [9, 300]}, {op: matmul, shape: [9, 64]}]\n"
    project.write("cases/a.yaml", text)
    kernels = """
def softmax(x, axis):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, F, keepdims=True).astype(x.dtype)
def matmul(a, b): return a.astype(np.float16).astype(F) @ b.astype(np.float16).astype(F)
"""
    softmax, matmul = run_with(project, kernels).results
    assert "precision: storage" in softmax["message"]
    assert "precision: tf32" in matmul["message"]
    finished = run_with(project, kernels + "PRECISION = 'storage'")
    assert finished.statuses == ["pass", "fail"]
    assert "precision storage" in finished.out
    assert run_with(project, kernels + "PRECISION = 'tf32'").statuses == ["fail", "pass"]


def test_what_auto_accepts_at_the_ends_of_a_dtype(project):
    text = """
        cases:
          - {name: flushed, op: prelu, inputs: {x: {values: [1e-40, -1e-40]}, w: {values: [1e30]}}}
          - {name: overflow, op: sum, dtype: fp16, inputs: {x: {values: [60000, 60000]}}}
          - {name: saturated, op: matmul, dtype: fp16, inputs: {a: [300], b: [300]}}
          - {name: half_flushed, op: relu, dtype: fp16, inputs: {x: {values: [1e-7]}}}
          - {name: one_below, op: maximum, inputs: {x: {values: [1]}, y: {values: [0]}}}
        """
    project.write("cases/a.yaml", text)
    kernels = """
def prelu(x, w): return 0 * x
def sum(x, axis, keepdims): return x.sum()
def matmul(a, b): return np.float16(65504)
def relu(x): return 0 * x
def maximum(x, y): return np.nextafter(x, y)"""
    assert run_with(project, kernels).statuses == ["pass", "pass", "fail", "fail", "fail"]


def test_weak_warning(project):
    text = """
        op: softmax
        shape: [2, 4096]
        dtype: float16
        inputs: {x: {gen: uniform}}
        cases:
          - {name: weak, tolerance: {atol: 1e-2}}
          - {name: auto}
          - {name: zero, op: relu, inputs: {x: {gen: constant, value: -1}}}
        """
    project.write("cases/a.yaml", text)
    finished = project.run()
    assert [bool(result["warnings"]) for result in finished.results] == [True, False, False]
    assert "weak: all zeros would pass" in finished.out


@pytest.mark.parametrize(
    ("arrays", "module"),
    [
        pytest.param("torch", "torch", marks=needs("torch")),
        pytest.param("jax", "jax.numpy", marks=needs("jax")),
    ],
)
def test_kernels_can_take_other_arrays(project, arrays, module):
    text = "op: maximum\nshapes: [[3, 5], [], [0]]\ndtypes: [bf16, f64, int64]\nlayouts: [contiguous, strided, offset]"
    project.write("cases/a.yaml", text)
    kernels = (
        f"import {module} as xp\nARRAYS = '{arrays}'\ndef maximum(x, y): return xp.maximum(x, y)"
    )
    summary = run_with(project, kernels, "-j", "1").report["summary"]
    assert summary == ({"pass": 27} if arrays == "torch" else {"pass": 9, "skip": 18})
