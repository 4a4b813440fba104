"""The reductions, norms and losses that came after the first release, against PyTorch in float64."""

import json
import re

import pytest
from harness import ROOT, needs

import optest
from optest.ops.registry import find_op, gradient_op
from optest.spec.exams.selecting import Exams

FILES = [
    *(f"reduction/{name}.yaml" for name in ("statistics", "scans", "segments", "gradients")),
    *(f"normalisation/{name}.yaml" for name in ("channels", "features")),
    *(f"loss/{name}.yaml" for name in ("pairs", "classes")),
]


@needs("torch")
def test_references_and_gradients_are_pytorchs(project):
    """Each written case in float64, within a fixed tolerance that owes nothing to the bounds."""
    files = []
    for number, file in enumerate(FILES):
        text = re.sub(
            r"dtypes: \[float[^]]*]", "dtype: float64", (ROOT / "cases" / file).read_text()
        )
        tolerance = "tolerance: {rtol: 1.0e-9, atol: 1.0e-11, equal_nan: true}\n"
        files.append(
            project.write(f"{number}.yaml", tolerance + text.replace("float32", "float64"))
        )
    # PyTorch's variance of data far from 0 keeps fewer digits.
    wanted = "not std/hard and not (layer_norm/statistics and edge)"
    run = project.run(*files, "-q", "-b", "torch", "--device", "cpu", "-j", "1", "-k", wanted)
    assert set(run.report["summary"]) == {"pass"}, run.out
    written = (optest.load_cases(ROOT / "cases" / f, exam=Exams(is_drawing=False)) for f in FILES)
    assert {r["op"] for r in run.results} == {test.op for tests in written for test in tests}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: median, shape: [3, 0]", "nothing to pick"),
        ("op: p_norm, shape: [0], attrs: {p: .inf}", "nothing to pick"),
        ("op: bincount, dtype: int32, shape: [2, 3], attrs: {length: 4}", "must have one axis"),
        (
            "op: segment_sum, shape: {x: [3, 2], segment_ids: [2]}, attrs: {num_segments: 2}",
            "one id for each row",
        ),
        ("op: batch_norm_train, shape: [1, 3]", "two values in each channel"),
        ("op: instance_norm, shape: [2, 3]", "at least two values"),
        ("op: local_response_norm, shape: [2, 3], attrs: {size: 3}", "(batch, channels, pixels"),
        ("op: layer_norm, shape: {x: [2, 3, 4], weight: [4]}, attrs: {axis: 1}", "must be [3, 4]"),
        ("op: rms_norm, shape: [2, 3], attrs: {axis: 2}", "no axis 2"),
        ("op: nll_loss, shape: {x: [2, 3], weight: [2]}", "has 3 classes"),
        ("op: binary_cross_entropy, shape: {x: [3], weight: [2, 3]}", "must broadcast"),
        ("op: softmax_cross_entropy, shape: {x: [2, 3], target: [2]}", "shapes must be equal"),
        ("op: cosine_similarity, shape: {x: [2, 3], y: [2, 1]}", "along axis 1"),
        ("op: l1_loss, shape: [3], attrs: {reduction: batchmean}", "mean, sum or none"),
    ],
)
def test_bad_shapes_and_attrs_are_explained(project, case, cause):
    with pytest.raises(optest.InputError) as refusal:
        optest.load_cases(project.write("a.yaml", f"{{{case}}}"))
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: bincount, dtype: int32, attrs: {length: 2}, inputs: {x: [0, 2]}", "from 0 to 1"),
        (
            "op: segment_max, attrs: {num_segments: 2}, inputs: {x: [1], segment_ids: [2]}",
            "there are 2 segments",
        ),
        ("op: binary_cross_entropy, inputs: {x: [1.5], target: [1]}", "must be a probability"),
        ("op: nll_loss, inputs: {x: [[0, 0]], target: [2]}", "one of the 2 classes"),
    ],
)
def test_values_that_mean_nothing_are_an_error(project, case, cause):
    run = project.run(project.write("a.yaml", f"{{{case}, golden: live}}"))
    assert run.statuses == ["error"]
    assert cause in " ".join(run.text.split())


def verdict(project, op, case, *outputs):
    arrays = "".join(f"np.array({json.dumps(v)}, dtype='{dtype}')," for v, dtype in outputs)
    kernel = f"import numpy as np\nInfinity = np.inf\ndef {op}(*inputs, **attrs): return ({arrays})"
    file = project.write("a.yaml", f"{{op: {op}, golden: live, {case}}}")
    (status,) = project.run(file, "-b", project.write("kernels.py", kernel)).statuses
    return status


@pytest.mark.parametrize(
    ("indices", "status"),
    [([0, 1, 1], "pass"), ([0, 0, 1], "pass"), ([1, 1, 1], "fail"), ([0, 1, 2], "fail")],
)
def test_cummax_may_point_at_any_equal_peak_so_far(project, indices, status):
    outputs = ([3, 3, 3], "float32"), (indices, "int64")
    assert verdict(project, "cummax", "inputs: {x: [3, 3, 1]}", *outputs) == status


@pytest.mark.parametrize(
    ("y", "status"),
    [
        ([-2, 0, 0], "pass"),
        ([-2, -65504, -65504], "pass"),
        ([-2, 0, -float("inf")], "fail"),
        ([-2, 7, 7], "fail"),
        ([0, 0, 0], "fail"),
    ],
)
def test_empty_segments_hold_one_of_the_usual_fillers(project, y, status):
    case = "dtype: float16, attrs: {num_segments: 3}, inputs: {x: [-3, -2], segment_ids: [0, 0]}"
    assert verdict(project, "segment_max", case, (y, "float16")) == status


def test_batch_norm_grad_is_the_gradient_of_training_alone():
    assert gradient_op("batch_norm_train") is find_op("BatchNormGrad")
    assert gradient_op("batch_norm") is None
