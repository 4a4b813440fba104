"""The ops that move or pick elements: against PyTorch and ONNX, and as users' kernels meet them."""

import numpy as np
import pytest
from harness import ROOT, kinds, needs

import optest
from optest.ops.core.attrs import with_defaults
from optest.ops.core.conventions import Choices
from optest.ops.registry import find_op

FILES = ["reshaping", "slicing", "indexing", "selecting", "gradients"]


@needs("torch")
def test_the_written_cases_agree_with_pytorch(project):
    files = (ROOT / "cases" / "movement" / f"{name}.yaml" for name in FILES)
    finished = project.run(*files, "-b", "torch", "--device", "cpu", "-j", 1)
    others = {result["name"] for result in finished.results if result["status"] != "pass"}
    assert others == {"past_the_classes"}, finished.text  # which PyTorch refuses


def onnx_node(op, inputs, **attrs):
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    names = [f"x{at}" for at in range(len(inputs))]
    node = helper.make_node(op, names, ["y"], **attrs)
    return ReferenceEvaluator(node).run(None, dict(zip(names, inputs, strict=True)))[0]


X = np.arange(2 * 3 * 6 * 12.0).reshape(2, 3, 6, 12)
TUPLES = np.array([[[2, -1], [0, 3]], [[1, 5], [-3, 0]]])
CLASSES = np.array([[0, 4], [9, 2]])


@needs("onnx")
@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "theirs"),
    [
        ("SpaceToDepth", [X], {"block": 3}, lambda: onnx_node("SpaceToDepth", [X], blocksize=3)),
        (
            "GatherND",
            [X, TUPLES],
            {"batch_dims": 1},
            lambda: onnx_node("GatherND", [X, TUPLES], batch_dims=1),
        ),
        (
            "OneHot",
            [CLASSES[:1]],
            {"classes": 5, "axis": 1, "on": 3, "off": -2},
            lambda: onnx_node("OneHot", [CLASSES[:1], np.array(5), np.array([-2, 3])], axis=1),
        ),
    ],
)
def test_what_pytorch_lacks_agrees_with_onnx(op, inputs, attrs, theirs):
    record = find_op(op)
    (mine,) = record.compute(inputs, with_defaults(record.attrs, attrs), Choices())
    np.testing.assert_array_equal(mine, theirs())


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("GatherV2", "take"),
        ("GatherD", "gather"),
        ("StridedSliceGrad", "slice_grad"),
        ("Pack", "stack"),
    ],
)
def test_mindspores_names_resolve(theirs, ours):
    assert find_op(theirs).name == ours


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: reshape, attrs: {shape: [4, -1]}", "cannot become [4, -1]"),
        ("op: reshape, attrs: {shape: [-1, -1]}", "leaves the size of -1 open"),
        ("op: broadcast_to, attrs: {shape: [-1, 3, 5]}", "does not broadcast"),
        ("op: slice, attrs: {begin: [0], end: [1, 2]}", "end must have 1 items"),
        ("op: slice, attrs: {begin: [0], end: [1], strides: [0]}", "must not hold 0"),
        ("op: split, attrs: {sizes: [1, 1]}", "must add up to 3"),
        ("op: stack, attrs: {axis: 3}", "no place for a new axis 3"),
        ("op: roll, attrs: {shift: [1, 2], axis: 0}", "one for each axis"),
        ("op: diagonal, attrs: {axis2: -2}", "names one axis twice"),
        ("op: gather, inputs: {index: {shape: [4]}}", "is called take"),
        ("op: gather_nd, inputs: {index: {shape: [4, 3]}}", "from 1 to 2 coordinates"),
        ("op: scatter_nd, inputs: {updates: {shape: [9]}}", "updates must be [2, 5]"),
        ("op: index_put, inputs: {values: {shape: [4, 2, 5]}}", "must broadcast to [2, 5]"),
        ("op: one_hot, dtype: int64, attrs: {classes: 3, on_value: 0.5}", "int64 cannot hold"),
        ("op: masked_select, inputs: {mask: {shape: [4]}}", "do not broadcast"),
        ("op: searchsorted, inputs: {values: {shape: [4, 2]}}", "all but the last"),
        ("op: space_to_depth", "[batch, channels, height, width]"),
    ],
)
def test_bad_shapes_and_attrs_are_refused(project, case, cause):
    with pytest.raises(optest.InputError) as raised:
        optest.load_cases(project.write("a.yaml", f"{{shape: [3, 5], {case}}}"))
    assert cause in str(raised.value)


def test_values_with_no_right_answer_are_errors(project):
    cases = """
        - {op: gather, inputs: {x: [1, 2], index: [-1]}}
        - {op: scatter_nd, inputs: {x: [1, 2], index: [[2]], updates: [0]}}
        - {op: searchsorted, inputs: {x: [2, 1], values: [0]}}
        """
    finished = project.run(project.write("a.yaml", "        cases:" + cases), "-j", 1)
    assert finished.statuses == ["error"] * 3
    assert "must be from 0 to 1" in finished.text
    assert "must rise" in finished.text


COMPACT = """
    #include <stdint.h>
    int64_t compact(const float *x, const _Bool *mask, float *y, int64_t n) {{
        int64_t count = 0;
        for (int64_t i = 0; i < n; i++) y[count] = x[i], count += mask[i];
        return {};
    }}
    void locate(const float *x, int64_t *y, int32_t *count, int64_t n) {{
        int32_t found = 0;
        for (int64_t i = 0; i < n; i++) if (x[i] != 0) y[found++] = i;
        {}
    }}
    """
COUNTING = """
    type: c
    source: k.c
    kernels:
      - op: masked_select
        call: count = compact(x, mask, y, int64(x.size))
      - op: nonzero
        bind: {count: int32(count)}
        call: locate(x, y, count, int64(x.size))
    """


@needs(programs=["cc"])
@pytest.mark.parametrize(
    ("returned", "written", "findings"),
    [
        ("count", "*count = found;", []),
        ("count - 1", "*count = found + 1;", ["shape"]),
        ("n + 1", "", ["shape"]),
    ],
)
def test_a_c_kernel_gets_the_most_room_and_gives_a_count(project, returned, written, findings):
    project.write("k.c", COMPACT.format(returned, written))
    cases = "shape: [67]\ndata: [random, all, none]\ncases: [op: masked_select, op: nonzero]"
    project.write("a.yaml", cases)
    finished = project.run("a.yaml", "-b", project.write("k.yaml", COUNTING), "-j", 1)
    assert list(map(kinds, finished.results)) == [findings] * 6, finished.text
    assert set(finished.statuses) == {"fail" if findings else "pass"}


def test_a_python_kernel_of_unknown_length_gets_an_exam(project):
    project.write("right.py", "import numpy\ndef unique(x): return numpy.unique(x)")
    project.write("wrong.py", "import numpy\ndef unique(x): return numpy.unique(x)[:64]")
    right, wrong = (
        project.check("-b", f, "--exam", "quick", "-j", 1) for f in ("right.py", "wrong.py")
    )
    assert set(right.statuses) == {"pass"}
    assert any("broadcast" in result["id"] for result in right.results)
    assert {kind for result in wrong.results for kind in kinds(result)} == {"shape"}


def test_shapes_that_the_data_decide_can_be_listed_and_fuzzed(project):
    project.write("a.yaml", "{op: [relu, nonzero], shape: [5, 7]}")
    assert project.optest("list", "a.yaml").code == project.optest("validate", "a.yaml").code == 0
    assert project.run("a.yaml", "-j", 1).statuses == ["pass"]
    project.write("k.py", "import numpy\ndef nonzero(x): return numpy.argwhere(x > 0)")
    assert project.optest("fuzz", "nonzero", "-b", "k.py", "-n", 50, "--seed", 0).code == 1


@needs(programs=["cc"])
def test_a_c_kernel_is_given_as_many_parts_as_it_names(project):
    code = "void cut(float*x,float*y,float*z,int n,int m){for(int i=0;i<n;i++)*(i<m?y++:z++)=x[i];}"
    project.write("k.c", code)
    entry = "type: c\nsource: k.c\nop: split\ncall: cut(x, y, y2, int32(x.size), int32(y.size))"
    project.write("a.yaml", "{op: split, shape: [9, 5], attrs: [{sizes: [2, 7]}, {parts: 3}]}")
    finished = project.run("a.yaml", "-b", project.write("k.yaml", entry), "-j", 1)
    assert finished.statuses == ["pass", "skip"], finished.text


def verdicts(case, project, *answers):
    """Of each answer to a graph's one test, which a fused kernel gives."""
    project.write("a.yaml", case)
    statuses = []
    for answer in answers:
        code = f"import numpy\ndef mine_grad(x, dv): return numpy.array({answer}, x.dtype)"
        project.write("k.py", code)
        statuses += project.run("a.yaml", "-b", "k.py", "-j", 1).statuses[-1:]
    return statuses


def test_equals_may_swap_gradients_but_not_share_one(project):
    case = """
        op: mine
        graph: {"v, i": "topk(x, k=2)"}
        outputs: [v]
        backward: true
        inputs: {x: [1, 5, 1, 0], dv: [10, 20]}
        """
    answers = [20, 10, 0, 0], [0, 10, 20, 0], [20, 10, 20, 0], [10, 10, 10, 0]
    assert verdicts(case, project, *answers) == ["pass", "pass", "fail", "fail"]
