"""Each precision passes its own arithmetic and no worse, and a hint names the narrowest."""

import json

import pytest
from harness import ROOT, needs

NARROW = ROOT / "tests" / "samples" / "narrow_kernels.py"
PRODUCTS = "op: matmul\nshapes: [{a: [24, 8], b: [8, 40]}, {a: [64, 1024], b: [1024, 64]}]\n"
FAST_MATH = """
    import os
    import numpy as np

    PRECISION = os.environ["PRECISION"].split()
    np.seterr(all="ignore")

    def approx(x):
        wobble = np.where(x.view("u4") & 1, 1, -1) * 2.0 ** -float(os.environ.get("BITS", 11))
        return np.clip(np.tanh(x.astype("f8")) * (1 + wobble), -1, 1).astype("f4")

    def tanh(x): return approx(x)
    def sigmoid(x): return approx(x / 2) / 2 + 0.5
    def silu(x): return x * sigmoid(x)
    def gelu(x, approximate): return x / 2 * (1 + approx(0.7978845608 * (x + 0.044715 * x * x * x)))
    """
POINTWISE = """
    shape: [4096]
    inputs: {x: {gen: gaussian, sigma: 3}}
    cases: [{op: tanh}, {op: sigmoid}, {op: silu}, {op: gelu, attrs: {approximate: tanh}}]
    """


def product(project, variant, precision, dtype="float32", case=PRODUCTS):
    project.write("cases.yaml", f"{case}dtype: {dtype}\n")
    return project.run("cases.yaml", "-b", NARROW, env={"KERNEL": variant, "PRECISION": precision})


def pointwise(project, precision, **variables):
    project.write("cases.yaml", POINTWISE)
    project.write("k.py", FAST_MATH)
    return project.run("cases.yaml", "-b", "k.py", env={"PRECISION": precision, **variables})


def test_an_approximate_tanh_needs_fast_math(project):
    undeclared = pointwise(project, "working")
    assert undeclared.statuses == ["fail"] * 4
    assert all("`precision: fast_math`" in json.dumps(result) for result in undeclared.results)
    assert pointwise(project, "fast_math").statuses == ["pass"] * 4
    assert pointwise(project, "fast_math", BITS="8").statuses == ["fail"] * 4


def test_a_list_of_precisions_is_one_string_in_any_order(project):
    for spelling in ("fast_math tf32", "tf32 working fast_math"):
        finished = pointwise(project, spelling)
        assert {(r["status"], r["precision"]) for r in finished.results} == {
            ("pass", "tf32+fast_math")
        }


@needs(programs=["c++"])
def test_the_flag_implies_fast_math(project):
    project.write("cases.yaml", "{op: relu, shape: [1]}")
    project.write("a.cu", "__global__ void relu(float* x, float* y) { *y = fmaxf(*x, 0); }")
    entry = "type: cuda, op: relu, source: a.cu, grid: 1, block: 1, call: 'relu(x, y)'"
    project.write("a.yaml", f"{{{entry}, precision: storage, flags: --use_fast_math}}")
    (result,) = project.run("cases.yaml", "-b", "a.yaml:emulate").results
    assert (result["status"], result["precision"]) == ("pass", "storage+fast_math")


def test_three_tf32_products_are_not_one(project):
    assert product(project, "tf32x3", "tf32x3").statuses == ["pass"] * 2
    assert "`precision: tf32x3`" in product(project, "tf32x3", "working").out
    single = product(project, "tf32", "tf32x3")
    assert single.statuses == ["fail"] * 2
    assert "`precision: [tf32, tf32x3]`" in single.out


def test_a_short_fp8_accumulator_must_be_declared(project):
    case = "op: matmul\nshape: {a: [64, 4096], b: [4096, 64]}\n"
    arguments = {"dtype": "float8_e4m3fn", "case": case}
    assert product(project, "hopper_fp8", "fp8_accumulate", **arguments).statuses == ["pass"]
    assert (
        "`precision: fp8_accumulate`" in product(project, "hopper_fp8", "working", **arguments).out
    )
    assert product(project, "terms_left_out", "fp8_accumulate", **arguments).statuses == ["fail"]


@pytest.mark.parametrize(("factor", "status"), [(1, "pass"), (1.01, "fail")])
def test_a_float8_operand_does_not_make_a_float8_kernel(project, factor, status):
    project.write(
        "cases.yaml",
        "{op: dequantize, dtypes: [float8_e4m3fn, float8_e5m2], shape: [99], attrs: {scale: 0.3}}",
    )
    kernel = f"def dequantize(x, scale, zero_point, to): return ({factor} * scale * x.astype('f4')).astype(to)"
    project.write("k.py", f"PRECISION = 'storage'\n{kernel}\n")
    assert project.run("cases.yaml", "-b", "k.py").statuses == [status] * 2


@pytest.mark.parametrize("precision", ["working", "storage"])
def test_no_precision_is_advised_for_an_early_overflow_or_hides_it(project, precision):
    project.write("cases.yaml", "{op: cosh, dtypes: [bfloat16, float32], inputs: {x: [1, 89]}}")
    kernel = "def cosh(x): return (np.exp(x.astype('f4')) / 2 + np.exp(-x.astype('f4')) / 2).astype(x.dtype)"
    project.write("k.py", f"import numpy as np\nPRECISION = '{precision}'\n{kernel}\n")
    finished = project.run("cases.yaml", "-b", "k.py")
    assert finished.statuses == ["fail"] * 2
    assert "would explain" not in finished.out


def test_a_clamped_exp_is_told_what_to_declare_and_is_still_checked(project):
    project.write(
        "k.py",
        """
        import os
        import numpy as np
        def softmax(x, axis):
            powers = np.exp(np.maximum(x - x.max(-1, keepdims=True), -80))
            return powers / powers.sum(-1, keepdims=True) * float(os.environ.get("FACTOR", 1))
        """,
    )
    case, declaration = (
        "op: softmax\ninputs: {x: [[0, 1, -200]]}\n",
        "tolerance: {auto: true, atol: 1e-30}",
    )
    project.write("cases.yaml", case)
    assert f"declare `{declaration}`" in project.run("cases.yaml", "-b", "k.py").out
    project.write("cases.yaml", case + declaration)
    assert project.run("cases.yaml", "-b", "k.py").statuses == ["pass"]
    assert project.run("cases.yaml", "-b", "k.py", env={"FACTOR": "1.0001"}).statuses == ["fail"]
