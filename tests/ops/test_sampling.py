"""The ops that choose experts and tokens, against PyTorch in float64, and at their cuts."""

import pytest
from harness import ROOT, needs
from ops.torch_definitions import assert_like_torch

import optest


def moe_topk(x, k, renormalize, scoring):
    scores = x.softmax(-1) if scoring == "softmax" else x.sigmoid()
    weights, indices = (part[..., :k] for part in scores.sort(descending=True, stable=True))
    return weights / weights.sum(-1, keepdim=True) if renormalize else weights, indices


def top_k_filter(x, k):
    ranked = x.sort(descending=True).values
    least = ranked.gather(-1, k.clamp(max=x.shape[-1])[..., None] - 1)
    return x.masked_fill(x < least, -float("inf"))


def top_p_filter(x, p):
    ranked, order = (part.flip(-1) for part in x.sort(descending=True, stable=True))
    is_dropped = ranked.softmax(-1).cumsum(-1) <= 1 - p[..., None]
    is_dropped[..., -1] = False
    return x.masked_fill(is_dropped.scatter(-1, order, is_dropped), -float("inf"))


def grouped_matmul(a, b, offsets):
    return (a[:, None] @ b.repeat_interleave(offsets.diff(), 0))[:, 0]


@needs("torch")
@pytest.mark.parametrize("function", [moe_topk, top_k_filter, top_p_filter, grouped_matmul])
def test_references_and_gradients_agree_with_pytorch(function):
    tests = [t for t in optest.load_cases(ROOT / "cases" / "sampling") if t.op == function.__name__]
    assert tests
    for test in tests:
        assert_like_torch(test, function)


def test_any_choice_among_equals_is_right_and_nothing_else(project):
    project.write(
        "a.yaml",
        """
        cases:
          - {op: top_k_filter, inputs: {x: [[2, 1, 1, 1, 0]], k: [2]}}
          - {op: top_p_filter, inputs: {x: [[0, 0, 0, 0, -50]], p: [0.5]}}
          - {op: moe_topk, inputs: {x: [[0, -200, -300, -inf]]}}
        """,
    )
    kernels = """
        import numpy as np
        def top_k_filter(x, k): return np.where(np.array({}, bool), x, -np.inf)
        def top_p_filter(x, p): return np.where(np.array({}, bool), x, -np.inf)
        def moe_topk(x, **attrs): return np.float32([[1, 0]]), np.int32([{}])
        """
    answers = {
        ((1, 0, 0, 1, 0), (0, 1, 0, 1, 0), (0, 3)): "pass",
        ((1, 1, 1, 1, 0), (1, 1, 1, 0, 0), (0, 2)): "pass",
        ((1, 0, 0, 0, 0), (1, 0, 0, 0, 0), (0, 0)): "fail",
        ((1, 1, 1, 1, 1), (1, 1, 1, 1, 1), (1, 2)): "fail",
        ((0, 1, 1, 1, 0), (0, 0, 0, 0, 0), (0, 4)): "fail",
    }
    for number, (answer, status) in enumerate(answers.items()):
        file = project.write(f"k{number}.py", kernels.format(*answer))
        assert project.run("a.yaml", "-b", file, "-j", 1).statuses == [status] * 3, answer


def test_settings_with_no_right_answer_are_errors(project):
    cases = """
        cases:
          - {op: top_k_filter, inputs: {x: [[1, 2]], k: [0]}}
          - {op: top_p_filter, inputs: {x: [[1, 2]], p: [1.5]}}
          - {op: grouped_matmul, inputs: {a: [[1], [2]], b: [[[1]]], offsets: [0, 1]}}
        """
    finished = project.run(project.write("a.yaml", cases), "-j", 1)
    assert finished.statuses == ["error"] * 3
    for cause in ("at least 1", "from 0 to 1", "offsets must rise"):
        assert cause in finished.text


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: moe_topk, attrs: {k: 6}", "k is 6"),
        ("op: moe_topk, attrs: {scoring: tanh}", "softmax or sigmoid"),
        ("op: top_p_filter, inputs: {p: {shape: [5]}}", "p must be [3]"),
        ("op: grouped_matmul, inputs: {b: {shape: [2, 4, 7]}}", "has 4 rows"),
    ],
)
def test_bad_shapes_and_attrs_are_refused(project, case, cause):
    with pytest.raises(optest.InputError) as raised:
        optest.load_cases(project.write("a.yaml", f"{{shape: [3, 5], {case}}}"))
    assert cause in str(raised.value)
