"""Under a narrow precision, sound arithmetic passes and a few percent does not, at real sizes."""

import numpy as np
import pytest
from harness import ROOT, kinds

KERNELS = ROOT / "tests" / "samples" / "narrow_kernels.py"
PRODUCT = "{op: matmul, shape: {a: [128, 4096], b: [4096, 128]}"
ATTENTION = "{op: attention, shape: {q: [1, 2, 128, 128], k: [1, 2, 2048, 128]}"


def run(project, variant, *cases, dtype="bfloat16", precision="storage", options=()):
    listed = "".join(f"\n  - {case}}}" for case in cases)
    project.write("cases.yaml", f"dtypes: [{dtype}]\ngolden: live\ncases:{listed}\n".encode())
    settings = {"KERNEL": variant, "PRECISION": precision}
    return project.run("cases.yaml", "-b", KERNELS, "-j", 1, *options, env=settings)


@pytest.mark.parametrize(
    ("variant", "cases"),
    [
        ("two_percent", (PRODUCT, ATTENTION)),
        ("float8_operand", (PRODUCT, ATTENTION)),
        ("terms_left_out", (PRODUCT, ATTENTION)),
        ("float8_queries", (ATTENTION,)),
        ("scale_off", (ATTENTION,)),
        ("zeros", (ATTENTION,)),
    ],
)
def test_a_few_percent_is_drift(project, variant, cases):
    finished = run(project, variant, *cases)
    assert finished.code == 1
    assert all("drift" in kinds(result) for result in finished.results), finished.text


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("two_percent", "out is 2% too large on average"),
        ("float8_operand", "in root mean square"),
        ("offset", "out is off by +0.5 on average"),
        ("one_row", "the row at out[37, 0]"),
        ("one_column", "the column at out[0, 5]"),
        ("one_tile", "the tile at out[32, 64]"),
    ],
)
def test_drift_says_where_and_how_much(project, variant, words):
    (result,) = run(project, variant, PRODUCT).results
    assert kinds(result) == ["drift"]
    assert words in result["message"]


DATA = {
    "offset": "{gen: gaussian, mean: 1}",
    "positive": "{gen: uniform, low: 0, high: 1}",
    "small": "{gen: gaussian, sigma: 0.02}",
    "large": "{gen: gaussian, sigma: 2}",
}


def with_other_data(case, *names):
    """The case, and copies in which one or all of the inputs are drawn otherwise."""
    subsets = [*([name] for name in names), names]
    inputs = (", ".join(f"{n}: {data}" for n in some) for data in DATA.values() for some in subsets)
    return [case, *(f"{case}, inputs: {{{each}}}" for each in inputs)]


@pytest.mark.parametrize("variant", ["plain", "truncating", "split_k", "products_stored"])
def test_sound_arithmetic_does_not_drift(project, variant):
    product = "{op: matmul, shape: {a: [24, 1024], b: [1024, 200]}"
    attention = (
        "{op: attention, attrs: [{causal: true}, {scale: 0.13}], backward: true, "
        "shapes: [{q: [1, 1, 130, 64], k: [1, 1, 300, 64]}, {q: [2, 2, 1, 32], k: [2, 2, 999, 32]}]"
    )
    products = with_other_data(product, "a", "b")
    cases = (PRODUCT, ATTENTION, *products, *with_other_data(attention, "q", "k", "v"))
    finished = run(project, variant, *cases, dtype="bfloat16, float16")
    assert not any(result["warnings"] for result in finished.named("cases")[:4])
    assert finished.code == 0, finished.text


def test_split_k_may_add_its_parts_in_the_dtype(project):
    assert run(project, "split_k_atomics", PRODUCT).statuses == ["pass"]


def test_attentions_gradients_drift_too(project):
    finished = run(project, "four_percent", ATTENTION.replace("attention", "attention_grad"))
    drifting = [f["tensor"] for f in finished.results[0]["findings"] if f["kind"] == "drift"]
    assert drifting == ["dq", "dk", "dv"]


def test_data_that_repeat_themselves_are_held_to_the_bound_alone(project):
    """Each of these products rounds the same way, so that the errors do not cancel."""
    np.save(project.folder / "a.npy", np.tile([1.0703125, -1.0], (64, 2048)))
    np.save(project.folder / "b.npy", np.tile([[1.0546875], [1.125]], (2048, 64)))
    case = "{op: matmul, inputs: {a: {file: a.npy}, b: {file: b.npy}}"
    (result,) = run(project, "products_stored", case).results
    assert result["status"] == "pass"
    assert result["outputs"][0]["max_rel_error"] > 0.5


def test_a_dump_replays_drift(project):
    (result,) = run(project, "two_percent", PRODUCT, options=("--dump", "saved")).results
    again = project.run(result["dump"], "-b", KERNELS, env={"KERNEL": "two_percent"})
    assert kinds(again.results[0]) == ["drift"]


def test_a_declared_error_is_no_drift(project):
    case = PRODUCT + ", tolerance: {auto: true, rtol: 0.02}"
    (result,) = run(project, "two_percent", case).results
    assert (result["status"], result["outputs"][0]["tolerance"]) == ("pass", "auto + rtol=0.02")
    assert run(project, "float8_operand", case).statuses == ["fail"]


@pytest.mark.parametrize(
    ("variant", "status"), [("tf32", "pass"), ("two_percent", "fail"), ("bfloat16_operand", "fail")]
)
def test_tf32_excuses_only_its_own_cut(project, variant, status):
    cases = [*with_other_data(PRODUCT, "a", "b"), ATTENTION] if status == "pass" else [PRODUCT]
    finished = run(project, variant, *cases, dtype="float32", precision="tf32")
    assert set(finished.statuses) == {status}, finished.text


ROW_KERNELS = """
import os
import numpy as np
from optest.backends.builtin_arrays import array_kernels_by_op

PRECISION = "storage"

def off(kernel):
    def stretched(*inputs, **attrs):
        given = kernel(np, *(x.astype("f4") for x in inputs), **attrs)
        *right, last = given if isinstance(given, tuple) else (given,)
        return tuple(y.astype(inputs[0].dtype) for y in (*right, float(os.environ["FACTOR"]) * last))
    return stretched

globals().update({op: off(kernel) for op, kernel in array_kernels_by_op().items()})
"""


@pytest.mark.parametrize(
    ("case", "factor"),
    [
        ("op: rms_norm, shape: [64, 4096]", 1.02),
        ("op: layer_norm, shape: [64, 4096]", 1.03),
        ("op: silu, shape: [64, 4096]", 1.03),
        ("op: conv2d, shape: {x: [2, 256, 12, 12], weight: [32, 256, 3, 3]}", 1.02),
        ("op: avg_pool2d, shape: [8, 256, 14, 14], attrs: {kernel: 14}", 1.03),
        ("op: mul_grad, shape: {x: [4096, 256], y: [256]}", 1.02),
        ("op: rms_norm_grad, shape: [2048, 512]", 1.08),
    ],
)
def test_other_ops_drift_too(project, case, factor):
    project.write("kernels.py", ROW_KERNELS)
    project.write("cases.yaml", f"{{{case}, dtype: bfloat16}}")
    (result,) = project.run("cases.yaml", "-b", "kernels.py", env={"FACTOR": str(factor)}).results
    assert "drift" in kinds(result)


def test_attention_over_no_keys_is_judged_without_a_warning(project):
    project.write("kernels.py", ROW_KERNELS)
    shape = "{q: [1, 2, 5, 8], k: [1, 2, 0, 8]}"
    project.write("cases.yaml", f"{{op: attention_grad, shape: {shape}, dtype: bfloat16}}")
    finished = project.run("cases.yaml", "-b", "kernels.py", env={"FACTOR": "1"})
    assert set(finished.statuses) == {"pass"}
    assert "Warning" not in finished.text
