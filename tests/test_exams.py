"""Cases with `exam` and `before`, and the covering arrays behind exams."""

import itertools
import math

import numpy as np
import pytest
from harness import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

import optest
from optest.ops.registry import catalogue
from optest.spec.exams.covering import FORM, Choice, Covering, Dice
from optest.spec.exams.selecting import Exams

SHIPPED = ROOT / "cases/exams.yaml"


def drawn(project, case, **options):
    return optest.load_cases(project.write("a.yaml", case), **options)


def shapes_of(test):
    return {tensor.name: tensor.shape for tensor in test.program.inputs}


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 5), min_size=3, max_size=5), st.integers(1, 3), st.booleans())
def test_every_meeting_that_can_be_had_is_in_some_row(counts, strength, is_limited):
    factors = {FORM: [Choice(FORM, 0)]}
    factors |= {f"f{n}": [Choice(f"f{n}", v) for v in range(c)] for n, c in enumerate(counts)}
    factors["f2"][-1].veil = "rare" * (counts[2] > 1)

    def realise(row):
        return None if is_limited and row["f0"].value == row["f1"].value == 1 else row

    rows = list(Covering(factors).grow(strength, 1, Dice(str(counts)), realise))
    for names in itertools.combinations(factors, strength):
        for meeting in itertools.product(*(factors[name] for name in names)):
            values = {choice.factor: choice.value for choice in meeting}
            if not (is_limited and values.get("f0") == values.get("f1") == 1):
                plain = [row for row in rows if "f2" in names or not row["f2"].veil]
                assert any(set(meeting) <= set(row.values()) for row in plain)
    assert len(rows) <= 4 * math.prod(sorted(counts)[-strength:])


def test_every_op_has_a_shipped_exam():
    exams = Exams(is_drawing=False)
    optest.load_cases(SHIPPED, exam=exams)
    assert exams.partial == {f"{name}/exam" for name in catalogue()}


def test_an_auto_exam_is_quick_only_for_built_in_backends(project):
    case = project.write("a.yaml", "{op: neg, exam: auto, dtype: float32}")
    own = project.write("k.py", "def neg(x):\n    return -x")
    quick, standard = (len(optest.load_cases(case, exam=each)) for each in ("quick", "standard"))
    lowered, asked = project.run(case), project.run(case, "--exam=standard")
    assert len(lowered.results) == quick < standard == len(asked.results)
    assert "--exam standard" in lowered.text and "--exam standard" not in asked.text
    assert len(project.run(case, "-b", own).results) == standard
    assert len(project.run(case, "-b", own, "-b", "numpy").results) == 2 * standard


def test_each_dtype_has_every_pair_of_a_length_with_data_and_with_a_layout(project):
    tests = drawn(project, "{op: add, exam: standard, shape: {x: [M, N], y: [N]}}")
    lengths = [{1}, range(2, 10), {15, 31, 63, 127, 255}, {16, 32, 64, 128, 256}, {1376}]
    lengths += [{17, 33, 65, 129, 257}, {2051, 4099, 8219}]
    for dtype, length in itertools.product(["float16", "bfloat16", "float32"], lengths):
        own = [test for test in tests if test.dtype == dtype and test.shape[-1] in length]
        plain = [test for test in own if not any(each.layout for each in test.inputs)]
        assert {t.inputs[0].source.name for t in plain} >= {"random", "edge", "nonfinite", "counts"}
        layouts = {(each.name, each.layout) for test in own for each in test.inputs}
        assert layouts >= {("x", "sliced"), ("x", "transposed"), ("y", "strided"), ("y", "offset")}
    assert all(sum(size > 512 for size in test.shape) <= 1 for test in tests)
    large = [size for test in tests if (size := math.prod(test.shape)) > 1 << 19]
    assert len(large) == 3 and max(large) <= 1 << 21


def test_each_level_holds_the_one_below_and_a_seed_keeps_the_ids(project):
    case = "{op: gelu, exam: quick, dtype: float32}"
    quick, standard, thorough = (
        {test.id for test in drawn(project, case, exam=level)}
        for level in (None, "standard", "thorough")
    )
    assert quick < standard < thorough
    assert {test.id for test in drawn(project, case, seed=5)} == quick


def test_ids_are_the_same_in_every_process_and_each_reruns_alone(project):
    project.write("cases/a.yaml", "{op: layer_norm, exam: quick, backward: true}")
    lists = [
        project.optest(
            "list", "--exam", "standard", "--dtype", "bf16", env={"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert lists[0].out == lists[1].out
    ids = lists[0].out.split()
    finished = project.run(ids[100], ids[-1])
    assert [(r["id"], r["status"]) for r in finished.results] == [
        (ids[n], "pass") for n in (100, -1)
    ]


def test_what_a_case_writes_is_kept_and_the_rest_is_drawn(project):
    tests = drawn(
        project,
        """
        op: rms_norm
        exam: standard
        dtype: float32
        attrs: {eps: 0.25}
        data: [edge]
        inputs:
          x: {shape: [M, 2 * N], range: [-N, N]}
          weight: {layout: offset}
        sizes: {M: 5, N: [50, 3000]}
        require: N % 10 == 0 and N > 0
        """,
    )
    assert {test.program.forward[0].attrs["eps"] for test in tests} == {0.25}
    assert {(5, 100), (5, 6000)} < {test.shape for test in tests}
    for test in tests:
        x, weight = test.inputs
        assert x.shape[1] % 20 == 0 and x.range == (-x.shape[1] // 2, x.shape[1] // 2)
        assert x.source.recipe == "edge" and weight.layout == "offset"
    assert len({test.shape[1] for test in tests}) >= 8


def test_graphs_and_chains_have_exams(project):
    project.write(
        "cases/a.yaml",
        """
        exam: quick
        dtype: float32
        cases:
          - {graph: {h: "add(x, r)", y: "rms_norm(h, w, eps=1e-6)"}, backward: true}
          - {op: [tanh, softmax]}
        """,
    )
    finished = project.run()
    assert set(finished.statuses) == {"pass"}, finished.text
    assert len(finished.results) > 60


def test_one_row_meets_every_pattern(project):
    tests = drawn(project, "{op: softmax, exam: standard, dtype: float32, shape: [N]}")
    rows = [optest.make_inputs(test)[0] for test in tests if "edge" in test.variant]
    assert any(row.max() < -100 for row in rows)
    assert any(row.size > 1 and np.ptp(row) == 0 for row in rows)


def test_a_run_draws_no_exam_for_an_op_that_its_backend_lacks(project):
    project.write("k.py", "def neg(x):\n    return -x\n")
    project.write("known.yaml", "xfail: [{reason: later, id: 'relu/exam/*'}]")
    project.write("cases/a.yaml", "name: exam\nexam: quick\ncases: [{op: neg}, {op: relu}]")
    finished = project.run("-b", "k.py", "--known", "known.yaml")
    assert {result["op"] for result in finished.results} == {"neg"}
    assert finished.code == 0 and finished.report["warnings"] == []


def test_before_calls_the_kernel_with_its_shape_and_fill_and_is_not_judged(project):
    project.write(
        "k.py",
        """
        import os
        def neg(x):
            print(x.shape, x.flat[0], file=open("calls.txt", "a"))
            if x.shape == (9,):
                os.abort()
            return x if x.shape == (4, 5) else -x
        """,
    )
    project.write(
        "cases/a.yaml",
        """
        op: neg
        inputs: {x: [1, 2]}
        cases:
          - {name: wrong, before: {shape: [4, 5], fill: nan}}
          - {name: crash, before: {shape: [9]}}
        """,
    )
    finished = project.run("-b", "k.py", "-j", 1)
    assert finished.statuses == ["pass", "crash"]
    assert "in the call before it" in finished.one("crash")["message"]
    calls = (project.folder / "calls.txt").read_text().splitlines()
    assert calls[:4] == ["(4, 5) nan"] * 2 + ["(2,) 1.0"] * 2


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("exam: hard", "quick"),
        ("exam: quick\nsizes: {Q: 4}", "no size Q"),
        ("exam: quick\nrequire: Z > 1", "unknown name 'Z'"),
        ("exam: quick\nrequire: N > 2 and N * 2 == 7", "meets `N * 2 == 7`;"),
        ("exam: quick\nexpect: {error: true}", "takes no `expect`"),
        ("exam: quick\nbefore: {}", "takes no `before`"),
        ("shape: [3]\nbefore: {fil: nan}", "fill"),
        ("shape: [3]\nbefore: {shape: []}", "cannot take"),
        ("shape: [3]\ndata: edgy+1", "edge"),
    ],
)
def test_a_bad_exam_is_refused_with_its_line(project, keys, said):
    with pytest.raises(optest.InputError) as caught:
        drawn(project, f"op: rms_norm\n{keys}\n")
    (problem,) = caught.value.problems
    assert problem.line == 2 + keys.count("\n") and said in str(problem)
