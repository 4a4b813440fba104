"""The movement family: its references against PyTorch, and what its shipped suite tells apart."""

import numpy as np
import pytest
from harness import ROOT, needs

from optest.ops.core.conventions import Choices
from optest.ops.first_release import FIRST_RELEASE
from optest.ops.registry import by_family, catalogue

SUITE = ROOT / "cases" / "movement"
SOUND = "movement_kernels.py"


@needs("torch")
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_references_agree_with_torch(axis):
    import torch

    def check(name, theirs, *inputs, **attrs):
        op, arrays = catalogue()[name], [tensor.numpy() for tensor in inputs]
        ours = op.compute(arrays, attrs, Choices())
        shapes = {key: array.shape for key, array in zip(op.input_names, arrays, strict=True)}
        assert op.geometry.infer(shapes, attrs) == tuple(output.shape for output in ours)
        for mine, other in zip(ours, theirs, strict=False):
            np.testing.assert_array_equal(mine, other.numpy(), strict=True)

    generator = torch.Generator().manual_seed(0)
    x = torch.randint(-4, 5, (3, 5, 7), generator=generator).double()
    x[1, 2, 3], x[0, 2, 3], x[1, 2, 0] = np.nan, np.inf, -np.inf
    index = torch.randint(0, 3, (2, 4, 6), generator=generator)
    check("transpose", [x.permute(-1, 0, 1)], x, axes=(-1, 0, 1))
    check("concat", [torch.cat([x, -x], axis)], x, -x, axis=axis)
    check("tril", [x.tril(2 * axis)], x, k=2 * axis)
    check("take", [x.index_select(axis, index[0, 0])], x, index[0, 0], axis=axis)
    check("scatter_add", [x.scatter_add(axis, index, 3 * x)], x, index, 3 * x, axis=axis)
    check("topk", [x.topk(2, axis).values], x, k=2, axis=axis)
    for pads in [(1, 2), (0, 3, -1, 2), (-2, -1, 0, 0, 1, axis)]:
        check("pad", [torch.nn.functional.pad(x, pads, value=1.5)], x, pads=pads, value=1.5)
    for descending in (False, True):
        ranked = x.sort(dim=axis, descending=descending, stable=True)
        check("sort", ranked, x, axis=axis, descending=descending)


def test_sound_kernels_pass(project):
    run = project.run(SUITE, "-b", ROOT / "tests" / "samples" / SOUND, "-j1", "-k", "/dtypes/")
    assert run.code == 0, run.text
    assert {r["op"] for r in run.results if r["status"] == "pass"} == {
        op.name for op in by_family()["movement"] if op.name in FIRST_RELEASE
    }


RAW_MEMORY = "np.take(x.ravel('K').reshape(x.shape), index"
FIRST_EQUAL = "(x[..., None, :] == values[..., None]).argmax(-1).take("
FAULTS = {
    "int64 through a float": (
        "concat",
        "dtypes",
        "(x, y, axis)\n",
        "(x, (y * 1.0).astype(y.dtype), axis)\n",
    ),
    "strides ignored": ("take", "layouts", "np.take(x, index", RAW_MEMORY),
    "mask multiplied": ("tril", "nonfinite", "k, bool)] = 0", "k, bool)] *= 0"),
    "half accumulator": ("scatter_add", "accumulator", '("float16", "bfloat16")', "()"),
    "index repeated among equals": ("topk", "dtypes", "indices.take(", FIRST_EQUAL),
    "indices of other elements": ("sort", "smoke", "axis), order\n", "axis), places\n"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_turns_the_suite_red(project, fault):
    op, case, old, new = FAULTS[fault]
    kernels = project.plant(SOUND, old, new)
    run = project.run(SUITE / f"{op}.yaml", "-b", kernels, "-j1", "-x", "-k", f"/{case}/")
    assert "fail" in run.statuses, run.text


def test_a_chain_may_swap_what_its_first_step_cannot_tell_apart(project):
    """The second value is the larger, but the softmax of each is 0.5 in bfloat16."""
    project.write(
        "case.yaml",
        """
        op: [softmax, topk: {k: 1}]
        dtype: bfloat16
        cases:
          - {name: close, inputs: {x: {values: [0, 0.001]}}}
          - {name: apart, inputs: {x: {values: [0, 1]}}}
        """,
    )
    project.write(
        "kernels.py",
        """
        import numpy as np
        def softmax(x, axis):
            weights = np.exp(x.astype(np.float32))
            return (weights / weights.sum()).astype(x.dtype)
        def topk(x, k, axis):
            return x.max(keepdims=True), np.zeros(1, np.int64)
        """,
    )
    assert project.run("case.yaml", "-b", "kernels.py").statuses == ["pass", "fail"]


def test_an_index_out_of_range_is_the_cases_error(project):
    project.write("case.yaml", "{op: scatter_add, shape: [3], inputs: {index: {values: [0, -1]}}}")
    cause = "case.yaml:1: index holds -1, but must be from 0 to 2"
    (result,) = project.run("case.yaml").results
    assert (result["status"], result["message"]) == ("error", cause)
    assert cause in project.optest("gen-golden", "case.yaml").text
