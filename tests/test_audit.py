"""`optest audit` shows what a suite would let through."""

import json

from harness import ROOT

LOOSE = "{name: loose, op: softmax, dtype: float16, shape: [4096], tolerance: {atol: 1e-2}}"
PEAKED = LOOSE.replace("shape", "inputs: {x: {gen: gaussian, sigma: 2}}, shape")


def audit(project, cases, *arguments):
    if cases:
        project.write("cases/a.yaml", "cases:\n" + "".join(f"- {case}\n" for case in cases))
    finished = project.optest("audit", *arguments, "--json", "audit.json")
    return finished, json.loads((project.folder / "audit.json").read_text())


def test_a_tolerance_that_zeros_would_pass_is_flagged(project):
    finished, found = audit(project, [LOOSE])
    (hole,) = found["holes"]
    assert finished.code == 1
    assert (hole["op"], hole["dtype"], hole["output"]) == ("softmax", "float16", "y")
    assert {"zeros", "constant", "one_percent", "last_output", "narrower"} <= set(hole["passed"])
    assert "all zeros" in finished.out
    assert "softmax/loose" in finished.out


def test_another_test_closes_the_hole_but_the_tolerance_is_still_flagged(project):
    # Here a few values are past atol, and they alone turn all zeros away.
    cases = [
        PEAKED,
        "{name: tight, op: softmax, dtype: float16, shape: [2, 4096]}",
    ]
    finished, found = audit(project, cases)
    assert (finished.code, found["holes"]) == (1, [])
    assert [(leak["line"], leak["loose"]) for leak in found["leaks"]] == [(2, True)]
    assert audit(project, cases, "-k", "tight")[0].code == 0


def test_holes_are_by_dtype_and_output_and_a_skipped_test_closes_none(project):
    case = "op: prelu_grad, shape: [4, 3, 9]"
    loose = (
        f"{{{case}, dtypes: [float32, float64], tolerance: {{float32: {{dw: {{rtol: 0.02}}}}}}}}"
    )
    finished, found = audit(project, [loose, f"{{{case}, name: off, skip: later}}"])
    (hole,) = found["holes"]
    assert (finished.code, hole["dtype"], hole["output"]) == (1, "float32", "dw")
    assert {"one_percent", "narrower"} <= set(hole["passed"])
    assert "zeros" not in hole["passed"]
    assert len(found["left_out"]) == 1


def test_an_answer_that_happens_to_be_right_is_not_counted(project):
    cases = ["{op: relu, inputs: {x: [1, 2, 0]}}", "{op: sign, inputs: {x: [0, 0]}}"]
    finished, found = audit(project, cases)
    assert (finished.code, found["holes"], found["leaks"]) == (0, [], [])


def test_a_sum_too_long_to_show_a_lost_element(project):
    _, found = audit(project, ["{op: sum, shape: [100000], inputs: {x: {gen: uniform}}}"])
    assert "last_input" in found["holes"][0]["passed"]


def test_dropout_needs_enough_elements_to_turn_zeros_away(project):
    cases = ["{op: dropout, shape: [8], dtype: float64}", "{op: dropout, shape: [4096]}"]
    _, found = audit(project, cases)
    assert [(hole["dtype"], hole["passed"]) for hole in found["holes"]] == [("float64", ["zeros"])]


def test_it_lists_what_the_cases_never_try(project):
    cases = ["{op: add, shape: [8, 8]}", "{op: softmax, shapes: edge, data: [edge, nonfinite]}"]
    finished, found = audit(project, cases)
    usual = {"NaN", "an empty tensor", "a large value", "a long axis (past 1,024)"}
    assert usual | {"inputs that broadcast", "the strided layout"} <= set(found["untried"]["add"])
    assert usual.isdisjoint(found["untried"]["softmax"])
    assert "a second value of axis" in found["untried"]["softmax"]
    assert finished.code == 0


def test_shipped_cases_have_no_hole(project):
    files = ["normalisation/softmax.yaml", "movement/topk.yaml", "starter/hswish.yaml"]
    finished, found = audit(project, [], *(ROOT / "cases" / file for file in files))
    assert (finished.code, found["holes"]) == (0, [])
    assert found["tests"] > 200


def test_nothing_to_audit_is_not_green_and_bad_values_are_an_error(project):
    assert audit(project, [LOOSE], "--dtype", "int8")[0].code == 5
    project.write("bad.yaml", "op: take\ninputs: {x: [1, 2], index: [7]}")
    finished = project.optest("audit", "bad.yaml")
    assert finished.code == 2
    assert "bad.yaml:1" in finished.err
