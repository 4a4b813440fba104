"""The shipped cases of the reductions, norms and losses, on kernels that they were not built from."""

import pytest
from harness import ROOT
from ops import row_variants as variants

HALVES, SINGLE = ["float16", "bfloat16"], ["float32"]
LONG = "/long_rows/ or /long_groups/ or /long/ and =mean or /many_classes/ and =none"
SHORT = "11x33/*edge or 4x9x11/*edge or /5x9/edge or 18x33/*=none or /7/*=mean/edge"
WRONG = [
    (variants.HalfAccumulator, HALVES, LONG),
    (variants.LosesTheLastOfALongRow, SINGLE, LONG),
    (variants.MeanOfSquares, ["bfloat16", "float32"], "/offset/*/8x24 or /offset/*/3x6x3x4"),
    (variants.SquaresInItsDtype, ["float16"], SHORT),
    (variants.EpsOutsideTheRoot, ["float16"], SHORT),
    (variants.FixedEps, SINGLE, "/eps/ and eps=0.5"),
    (variants.DividesByOneLess, ["float16"], SHORT),
    (variants.PeakStartsAtZero, ["float16"], SHORT),
    (variants.DropsNan, SINGLE, "/nonfinite_columns/"),
    (variants.LastOfEquals, SINGLE, "/ties"),
    (variants.CountsIgnoredSamples, SINGLE, "/ignore_index/"),
    (variants.Float32Inside, ["float64"], SHORT),
    (variants.IntegersThroughFloats, ["int64"], "/15x33/*edge"),
]


def run(project, kernels, dtypes, keywords):
    arguments = ["-j", 1, "-k", keywords]
    for variant in kernels:
        source = f"""
            import sys
            sys.path.insert(0, {str(ROOT / "tests")!r})
            from ops.row_variants import {variant.__name__} as _Kernels
            globals().update(_Kernels().members(_Kernels.ops))
        """
        arguments += ["-b", project.write(f"{variant.__name__}.py", source).name]
    for dtype in dtypes:
        arguments += ["--dtype", dtype]
    names = {op.removesuffix("_grad") for variant in kernels for op in variant.ops}
    files = [path for path in sorted(ROOT.glob("cases/*/*.yaml")) if path.stem in names]
    return project.run(*files, *arguments).results


@pytest.mark.parametrize(
    ("variant", "dtypes", "keywords"), WRONG, ids=[r[0].__name__ for r in WRONG]
)
def test_a_fault_is_caught_in_each_op_that_it_reaches(project, variant, dtypes, keywords):
    results = run(project, [variant], dtypes, keywords)
    caught = {(result["op"], result["dtype"]) for result in results if result["status"] == "fail"}
    assert {(op, dtype) for op in variant.ops for dtype in dtypes} - caught == set()


def test_sound_algorithms_pass(project):
    sound = variants.Sound.__subclasses__()
    results = run(project, sound, ["bfloat16", "float32"], f"{SHORT} or /8x257/*edge")
    assert [(r["backend"], r["id"]) for r in results if r["status"] not in ("pass", "skip")] == []
    passed = {(result["backend"], result["op"]) for result in results if result["status"] == "pass"}
    assert passed == {(f"{variant.__name__}.py", op) for variant in sound for op in variant.ops}
