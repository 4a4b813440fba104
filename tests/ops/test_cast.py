import re

import numpy as np
import pytest
from harness import ROOT
from ops import pointwise_exam as exam

TIE = (1 << 60) + (1 << 36)
"""Midway between two float32 values."""


@pytest.mark.parametrize(
    ("to", "x", "expected"),
    [
        ("float16", [2049.0, 2051, 2049 + 1e-9, 2.0**-25, 65520], [2048, 2052, 2050, 0, np.inf]),
        ("bfloat16", [257.0, 259, 257 + 1e-9], [256, 260, 258]),
        ("float8_e4m3fn", [17.0, 19, 464, 465], [16, 20, 448, np.nan]),
        ("float32", [TIE, TIE + 1, -TIE - 1], [2.0**60, 2.0**60 + 2**37, -(2.0**60) - 2**37]),
        ("int32", [-2.9, 2.9, 2147483647.5, np.nan], [-2, 2, 2147483647, 0]),
        ("int8", [(1 << 60) + 129, -129], [-127, 127]),
        ("uint64", [2.0**63 + 2048], [(1 << 63) + 2048]),
        ("bool", [0.0, -0.0, 1e-300, np.nan], [False, False, True, True]),
    ],
)
def test_cast_rounds_once(to, x, expected):
    np.testing.assert_array_equal(exam.reference("cast", x, to=to), expected)


def test_quantize_rounds_ties_to_even_and_saturates():
    x = [0.25, 0.75, -0.25, 1e30, -np.inf]
    levels = exam.reference("quantize", x, scale=0.5, zero_point=3, to="uint8")
    assert levels.tolist() == [3, 5, 3, 255, 0]


def test_sound_kernels_pass(project):
    exam.assert_sound_kernels_pass(project, "cast", "cast quantize dequantize")


def test_faulty_casts_show(project):
    faults = {
        "float32/1031/to=bfloat16": "(x.view('u4') >> 16).astype('u2').view(ml_dtypes.bfloat16)",
        "float32/1031/to=float16": "(x.astype(float) * (1 + 1e-12)).astype(to)",  # ties away
        "float64/1031/to=float16": "np.where(abs(x) < 2**-14, 0, x).astype(to)",
        "float32/1031/to=int32": "np.floor(x).astype(to)",
        "float32/1031/to=int64": "x.astype('i4').astype(to)",
        "int64/259/to=uint64": "x.astype(float).astype(to)",
        "int64/1031/to=float32": "x.astype(float).astype(to)",
    }
    kernel = f"""
        FAULTS = {faults}

        def cast(x, to):
            return eval(FAULTS[f"{{x.dtype}}/{{x.size}}/to={{to}}"])
    """
    parts = [f"/{part}/" for part in faults]
    statuses = exam.run_faulty(project, kernel, [ROOT / "cases/cast/cast.yaml"], parts)
    assert statuses == {part: {"fail"} for part in parts}


def test_faults_show(project):
    kernels = """
        def quantize(x, scale, zero_point, to):
            levels = np.floor(x.astype(float) / scale + 0.5) + zero_point
            return np.clip(levels, np.iinfo(to).min, np.iinfo(to).max).astype(to)

        def dequantize(x, scale, zero_point, to):
            return (x - x.dtype.type(zero_point)).astype(to) * np.float32(scale)
    """
    exam.assert_faults_show(project, "cast", kernels, quantize="values/float32", dequantize="smoke")


def test_bad_attrs_are_refused(project):
    cases = """
        shape: [3]
        cases:
          - {op: cast, attrs: {to: float12}}
          - {op: quantize, attrs: {scale: 0}}
          - {op: quantize, attrs: {scale: 1, to: float32}}
          - {op: gelu, attrs: {approximate: sigmoid}}
    """
    run = project.run(project.write("case.yaml", cases))
    assert run.code == 2
    causes = ("a dtype", "above 0", "an integer dtype", "none or tanh")
    for line, cause in enumerate(causes, 3):
        assert re.search(f"case.yaml:{line}.* must be {cause}", run.text), run.text
