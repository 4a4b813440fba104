"""A failure says what its errors look like when that is clear, and nothing otherwise."""

from xml.etree import ElementTree

import pytest

PRELUDE = """
import numpy as np
from ml_dtypes import bfloat16
F = np.float32
def put(y, place, value):
    y = y.copy()
    y[place] = value
    return y
def noise(y, seed): return np.random.default_rng(seed).normal(size=y.shape)
def unwritten_tail(y):
    out = np.empty_like(y)
    out[:, :-3] = y[:, :-3]
    return out
"""
MATRIX = "shape: [37, 67]"
# Name: the reference, the rest of the case, the kernel (`y` is the right answer), the diagnosis.
CLEAR = {
    "tail": ("np.sin(x)", MATRIX, "put(y, np.s_[:, 64:], 0)", "only in the last 3 of the 67 along axis 1; the wrong values are 0"),
    "unwritten": ("np.sin(x)", MATRIX, "unwritten_tail(y)", "only in the last 3 of the 67 along axis 1"),
    "flat_tail": ("np.sin(x)", "shape: [41, 5]", "put(y.ravel(), np.s_[192:], 9).reshape(y.shape)", "only in the last 3 of the 41 along axis 0; the wrong values are 9"),
    "one_grid": ("np.sin(x)", "shape: [1000]", "put(y, np.s_[256:], np.nan)", "only from index 256 on along axis 0; the wrong values are nan"),
    "channel": ("np.sin(x)", "shape: [2, 7, 5, 9]", "put(y, np.s_[:, 3], -y[:, 3])", "only at index 3 of axis 1; the wrong values are -1 times the right ones"),
    "tile": ("np.sin(x)", "shape: [64, 64]", "put(y, np.s_[16:32, 32:48], noise(y, 0)[:16, :16])", "only at indices 16 to 31 of axis 0 and at indices 32 to 47 of axis 1"),
    "factor": ("np.sin(x)", MATRIX, "y * 1.25", "the wrong values are 1.25 times the right ones"),
    "half_factor": ("np.sin(x)", MATRIX + ", dtype: float16", "y / 2", "the wrong values are 0.5 times the right ones"),
    "offset": ("np.sin(x)", MATRIX, "y - 0.125", "the wrong values are the right ones minus 0.125"),
    "integer_offset": ("abs(x)", MATRIX + ", dtype: int32", "y + 1", "the wrong values are the right ones plus 1"),
    "transposed": ("np.sin(x)", "shape: [3, 16, 16]", "y.swapaxes(1, 2)", "the values are right, but with axes 1 and 2 transposed"),
    "strides_ignored": ("np.sin(x)", MATRIX + ", layout: transposed", "y.ravel('F').reshape(y.shape)", "the values are right, but with axes 0 and 1 transposed"),
    "shifted": ("np.sin(x)", MATRIX, "np.roll(y, 1, 1)", "the values are right, but shifted by +1 along axis 1"),
    "reversed": ("np.sin(x)", MATRIX, "y[::-1]", "the values are right, but reversed along axis 0"),
    "nan": ("np.maximum(x, 0)", MATRIX + ", data: nonfinite", "np.fmax(x, 0)", "only where x is NaN"),
    "nan_rows": ("x + x.sum(-1, keepdims=True)", "shape: [300, 2], data: nonfinite", "np.where(np.isnan(y), 0, y)", "only where NaN is expected"),
    "ties": ("(x >= w) * 1.0", MATRIX + ", data: edge", "x > w", "only where x and w tie"),
    "large": ("x + 0", MATRIX + ", inputs: {x: {gen: randint, low: -99, high: 100}}", "np.where(x >= 89, np.inf, y)", "only where x is large, from 89; the wrong values are inf"),
    "through_half": ("np.sin(x)", MATRIX, "np.sin(x.astype(np.float16))", "the wrong values all fit in float16, as if computed or stored in it"),
    "through_bfloat16": ("np.sin(x)", MATRIX, "y.astype(bfloat16)", "the wrong values all fit in bfloat16, as if computed or stored in it"),
    "float_in_double": ("np.sin(x)", MATRIX + ", dtype: float64", "np.sin(x.astype(F))", "the wrong values all fit in float32, as if computed or stored in it"),
    "half_inputs": ("np.exp(x)", MATRIX, "np.exp(x.astype(np.float16).astype(F))", "the wrong values are what the inputs give once rounded to float16"),
}  # fmt: skip
UNCLEAR = {
    "one_wrong": ("np.sin(x)", MATRIX, "put(y, (5, 5), 7)"),
    "last_of_few": ("np.sin(x)", "shape: [33]", "put(y, -1, 7)"),
    "tiny_factor": ("np.sin(x)", "shape: [5]", "y * 2"),
    "tiny_tail": ("np.sin(x)", "shape: [3, 4]", "put(y, np.s_[:, 3], 0)"),
    "tiny_transposed": ("np.sin(x)", "shape: [2, 2]", "y.T"),
    "scalar": ("np.sin(x)", "shape: []", "y + 1"),
    "factor_or_offset": ("x + 0", MATRIX + ", inputs: {x: {gen: constant, value: 2}}", "y * 2"),
    "shift_or_offset": ("x + 0", "shape: [99], inputs: {x: {gen: arange}}", "y + 1"),
    "factor_past_atol": ("x + 0", MATRIX + ", tolerance: {atol: 0.6}", "y * 1.25"),
    "other_formula": ("np.tanh(x)", MATRIX, "np.tanh(x + 3e-4 * x**3)"),
    "whole_numbers": ("x + 0", MATRIX + ", inputs: {x: {gen: gaussian, sigma: 20}}", "np.floor(x)"),
    "last_row_by_chance": ("np.sin(x)", "shape: [2, 99], layout: broadcast", "put(y, np.s_[:, -2:], noise(y, 0)[0, :2])"),
}  # fmt: skip
for seed, size in enumerate([1e-5, 3e-4, 3e-3, 0.1, 10]):
    for number, shape in enumerate(["[17]", "[4, 6]", "[9, 33]", "[3, 5, 7, 11]"]):
        case, draw = f"shape: {shape}", f"noise(y, {4 * seed + number})"
        UNCLEAR[f"added_{seed}_{number}"] = ("np.sin(x)", case, f"y + {size} * {draw}")
        UNCLEAR[f"scaled_{seed}_{number}"] = ("np.sin(x)", case, f"y * (1 + {size} * {draw})")
        spoilt = f"y + ({draw} >= np.sort({draw}, None)[-{1 + 2 * seed}]) * noise(y, 99)"
        UNCLEAR[f"scattered_{seed}_{number}"] = ("np.sin(x)", case, spoilt)


@pytest.fixture(scope="module")
def finished(shared_project):
    ops, kernels, cases = [PRELUDE], [PRELUDE], ["cases:"]
    every = CLEAR | UNCLEAR
    # One op for each reference, since each op that fails costs a new worker.
    for number, reference in enumerate(dict.fromkeys(each[0] for each in every.values())):
        head = f"def op{number}({'x, w' if ' w' in reference else 'x'}, *, fault):"
        ops.append(f"{head} return {reference}")
        kernels.append(f"{head}\n y = {reference}")
        for name, (own, case, kernel, *_) in every.items():
            if own == reference:
                kernels.append(f" if fault == 'is_{name}': return np.asarray({kernel}, x.dtype)")
                cases.append(
                    f"- {{name: {name}, op: 'ops.py:op{number}', attrs: {{fault: is_{name}}}, {case}}}"
                )
    for name, lines in {"ops.py": ops, "kernels.py": kernels, "all.yaml": cases}.items():
        shared_project.write(name, "\n".join(lines) + "\n")
    return shared_project.run("all.yaml", "-b", "kernels.py", "-j1", "-v", "--junit", "junit.xml")


def diagnosis(result):
    assert result["status"] == "fail", result["message"]
    return result["outputs"][0]["diagnosis"]


@pytest.mark.parametrize("name", CLEAR)
def test_a_clear_pattern_is_named(finished, name):
    assert diagnosis(finished.one(name)) == CLEAR[name][3]


@pytest.mark.parametrize("name", UNCLEAR)
def test_noise_and_small_tensors_get_no_diagnosis(finished, name):
    assert diagnosis(finished.one(name)) is None


def test_the_console_and_junit_say_it_too(finished, shared_project):
    line = "diagnosis of y: " + CLEAR["factor"][3]
    failures = ElementTree.parse(shared_project.folder / "junit.xml").iter("failure")
    assert line in finished.out
    assert any(line in failure.text for failure in failures)


def test_a_tensor_of_many_blocks_and_a_row_that_fails_as_one(project):
    project.write(
        "kernels.py",
        """
        import numpy as np
        def neg(x):
            y = -x
            y[700:, 5] *= 3
            return y
        def softmax(x, axis):
            y = np.exp(x) / np.exp(x).sum(axis, keepdims=True)
            y[-1] = np.random.default_rng(0).random(x.shape[1])
            return y
        """,
    )
    project.write(
        "cases/a.yaml", "cases: [{op: neg, shape: [900, 300]}, {op: softmax, shape: [4, 99]}]"
    )
    blocks, rows = map(diagnosis, project.run("-b", "kernels.py", "-j1").results)
    where = "only in the last 200 of the 900 along axis 0 and at index 5 of axis 1"
    assert blocks == f"{where}; the wrong values are 3 times the right ones"
    assert rows is None


def test_the_evidence_of_a_test_on_threads_is_whole_and_in_order(project):
    project.write(
        "case.yaml", "op: neg\nshape: [40, 131072]\ninputs: {x: {gen: constant, value: 2}}"
    )
    project.write(
        "kernels.py",
        """
        def neg(x):
            y = -x
            y[::3, 7] = 1
            y[38, 5] = 9
            return y
        """,
    )
    (result,) = project.run("case.yaml", "-b", "kernels.py").results
    evidence = result["outputs"][0]["evidence"]
    assert [each["index"] for each in evidence["worst"]] == [
        [38, 5],
        [0, 7],
        [3, 7],
        [6, 7],
        [9, 7],
    ]
    assert evidence["axes"][0]["counts"] == [int(row % 3 == 0 or row == 38) for row in range(40)]
    counts = list(evidence["histogram"].values())
    assert (counts[0], sum(counts[5:]), sum(counts)) == (40 * 131072 - 15, 15, 40 * 131072)


def test_an_empty_output_beside_a_wrong_one(project):
    project.write("case.yaml", "op: prelu_grad\nshape: [0, 3]")
    project.write("kernels.py", "def prelu_grad(dy, x, w): return dy.copy(), w * 0 + 1")
    (result,) = project.run("case.yaml", "-b", "kernels.py").results
    assert [output["mismatched"] for output in result["outputs"]] == [0, 3]
