"""What must hold for every op, checked on the tests of the shipped suite."""

from functools import cache

import numpy as np
import pytest
from harness import ROOT

import optest
from optest.data.rounding import widen
from optest.golden.expected import expected_outputs, has_fixed_outputs
from optest.model.programs import Program
from optest.model.tests import NamedData
from optest.ops.core.conventions import Choices
from optest.ops.reference import blocks, plans
from optest.ops.reference.computation import computation_of
from optest.ops.reference.moves import after_moves, run_moves
from optest.ops.reference.running import run_steps
from optest.ops.registry import by_family, catalogue, find_op
from optest.spec.exams.selecting import Exams

GRADIENTS = [name for name, op in catalogue().items() if op.wrt]


@cache
def shipped():
    return optest.load_cases(ROOT / "cases", exam=Exams(is_drawing=False))


def sample(wanted, largest):
    """A dozen small, finite tests, spread over the attrs and shapes of those that are wanted."""
    found = {}
    for test in filter(wanted, shipped()):
        program = test.program
        sizes = [tensor.size for tensor in program.inputs]
        if (
            not test.must_refuse
            and "nonfinite" not in test.id
            and 0 < min(sizes) <= max(sizes) <= largest
        ):
            found[str(program.forward[0].attrs), tuple(t.shape for t in program.inputs)] = test
    assert found
    return list(found.values())[:: max(1, len(found) // 12)]


def is_random(test):
    return all(planned.source == NamedData("random") for planned in test.inputs)


def outputs_of(program: Program, inputs):
    values = {tensor.key: array for tensor, array in zip(program.inputs, inputs, strict=True)}
    for step in program.forward:
        if "mask" in step.outputs:
            mask = step.outputs["mask"]
            values[mask.key] = np.random.default_rng(0).integers(0, 2, mask.shape) * 1.0
    run_steps(program.forward + program.backward, values, Choices())
    return values


def check_against_finite_differences(test, step=1e-8):
    program, rng = test.program, np.random.default_rng(1)
    # Off the dtype's grid, so that no input sits on a kink or a tie.
    inputs = [widen(array) for array in optest.make_inputs(test)]
    inputs = [x + 1e-3 * rng.random(x.shape) if x.dtype.kind == "f" else x for x in inputs]
    values, upstream = outputs_of(program, inputs), inputs[len(program.operands) :]

    def weighted(moved):
        found = outputs_of(program, moved)
        pairs = zip(program.results, upstream, strict=True)
        return np.concatenate([(found[y.key] * dy).ravel() for y, dy in pairs])

    for tensor, gradient in zip(program.wrt, program.outputs[-len(program.wrt) :], strict=True):
        direction = rng.standard_normal(tensor.shape)
        ends = []
        for sign in (1, -1):
            moved = list(inputs)
            moved[tensor.key] = inputs[tensor.key] + sign * step * direction
            ends.append(weighted(moved))
        numeric = (ends[0] - ends[1]).sum() / (2 * step)
        terms = values[gradient.key] * direction
        noise = 1e-6 * np.abs(ends[0]).sum() / np.sqrt(ends[0].size)
        assert abs(numeric - terms.sum()) <= 1e-5 * np.linalg.norm(terms) + noise, test.id


WITH_PARTNER = {name.removesuffix("_grad") for name in GRADIENTS}
WITH_BACKWARD_CASE = {test.op for test in shipped() if test.program.backward} & set(catalogue())


STRAIGHT_THROUGH = {"fake_quantize"}
"""Their gradients are by definition not their slopes, so only PyTorch can check them."""


@pytest.mark.parametrize("name", sorted((WITH_PARTNER | WITH_BACKWARD_CASE) - STRAIGHT_THROUGH))
def test_gradient_agrees_with_finite_differences(name):
    for test in sample(lambda t: t.op == name and t.program.backward and is_random(t), 5000):
        check_against_finite_differences(test)


SETTINGS = {
    "cast": "attrs: {to: float32}",
    "transpose": "attrs: {axes: [1, -1, 0]}",
    **dict.fromkeys(
        ("sum", "mean", "logsumexp"), "attrs: [{}, {axis: 1}, {axis: [0, 2], keepdims: true}]"
    ),
    **dict.fromkeys(("asin", "acos"), "inputs: {x: {range: [-0.9, 0.9]}}"),
    **dict.fromkeys(("sub", "logaddexp", "where"), "inputs: {y: {shape: [4, 1]}}"),
}


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, op in catalogue().items()
        if set(op.derivative.values()) - {"0"} and name not in WITH_BACKWARD_CASE - WITH_PARTNER
    ],
)
def test_derivative_agrees_with_finite_differences(project, name):
    """Inside a composed op, where a formula comes before a `_grad` op."""
    op = catalogue()[name]
    case = f"{{op: {name}, shape: [3, 4, 5], dtype: float64, backward: true, {SETTINGS.get(name, '')}}}"
    if name in ("add", "mul", "div"):
        record = f'mine = composed("mine", {{"out": "{name}(x, y)"}})'
        project.write("ops.py", "from optest.ops import composed\n" + record)
        case = case.replace(f"op: {op.name}", "op: ops.py:mine, inputs: {y: {shape: [4, 1]}}")
    tests = [t for t in optest.load_cases(project.write("a.yaml", case)) if t.program.backward]
    assert tests
    for test in tests:
        # A cast is linear but for its rounding, which would swallow a small step.
        check_against_finite_differences(test, step=1 if name == "cast" else 1e-8)


def test_the_gradients_of_shipped_graphs_and_features_agree_with_finite_differences():
    for test in sample(
        lambda t: {"graph", "feature"} & set(t.tags) and t.program.backward and is_random(t), 5000
    ):
        check_against_finite_differences(test)


@pytest.mark.parametrize("name", [name for name, op in catalogue().items() if not op.is_random])
def test_blocks_give_what_the_whole_gives(name, monkeypatch):
    for test in sample(lambda t: t.program.steps[-1].op == name and has_fixed_outputs(t), 2000):
        inputs = optest.make_inputs(test)
        whole = expected_outputs(test, inputs, {})
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "BLOCK_ELEMENTS", 23)
            patch.setattr(plans, "HEAVY_BYTES", 1)
            pieces = expected_outputs(test, inputs, {})
        for a, b in zip(map(widen, whole), map(widen, pieces), strict=True):
            assert optest.compare_tensor(a, b, rtol=1e-9, atol=1e-9, equal_nan=True), test.id


@pytest.mark.parametrize("name", [name for name, op in catalogue().items() if op.carry])
def test_moves_on_narrow_arrays_give_what_the_reference_gives(name):
    for test in sample(lambda t: t.program.steps[-1].op == name and has_fixed_outputs(t), 2000):
        arrays = zip(test.program.inputs, optest.make_inputs(test), strict=True)
        inputs = {tensor.key: array for tensor, array in arrays}
        moves, rest = after_moves(computation_of(test.program))
        moved = {key: widen(array) for key, array in run_moves(moves, inputs).items()}
        wide = {key: widen(array) for key, array in inputs.items()}
        run_steps(rest.steps, moved, Choices())
        run_steps(test.program.steps, wide, Choices())
        for tensor in test.program.outputs:
            np.testing.assert_array_equal(moved[tensor.key], wide[tensor.key], test.id)


def test_each_op_is_in_one_family():
    """A module that uses another family's record imports its module, and not the record."""
    assert sorted(op.name for ops in by_family().values() for op in ops) == sorted(catalogue())


def test_no_spelling_means_two_ops():
    ops = catalogue().values()
    assert [a for op in ops for a in (op.name, *op.aliases) if find_op(a) is not op] == []


def test_the_shipped_suite_is_green_on_numpy_and_never_weak(project):
    finished = project.run(ROOT / "cases", "-q", "--exclude-tag", "exam")
    assert set(finished.report["summary"]) == {"pass"}, finished.out
    assert [result["id"] for result in finished.results if result["warnings"]] == []
    assert {result["op"] for result in finished.results} >= set(catalogue())
