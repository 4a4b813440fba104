"""What spares a large test time and memory changes no verdict."""

from dataclasses import replace

import numpy as np
import pytest

import optest
from optest.data.rounding import widen
from optest.golden.expected import expected_outputs
from optest.judge.verdict import Trial, judge
from optest.ops.catalogue.linear import attention_bands, products
from optest.ops.core.conventions import Choices
from optest.ops.reference import blocks, stages
from optest.ops.reference.evaluation import FULL, Effort, evaluate, first_effort

SKETCHED = {
    "rms_norm": "op: rms_norm, shape: [9, 300]",
    "cross_entropy": "op: cross_entropy, shape: [19, 300], attrs: [{reduction: none}, {reduction: sum}]",
    "matmul": "op: matmul, shape: {a: [70, 1100], b: [1100, 33]}",
    "linear": "op: linear, shape: {x: [2, 35, 1100], weight: [33, 1100]}",
    "attention": "op: attention, shape: {q: [1, 2, 150, 32], k: [1, 1, 150, 32]}, "
    "attrs: [{}, {causal: true}, {window: 90, softcap: 5}]",
    "varlen_attention": "op: varlen_attention, shape: {q: [150, 2, 32], k: [150, 1, 32]}",
    "paged_attention": "op: paged_attention, shape: {q: [5, 4, 32], k_cache: [17, 16, 2, 32]}",
}


def loaded(project, case):
    return optest.load_cases(project.write("a.yaml", f"{{{case}, golden: live}}"))


def estimates_of(test, precision, effort=FULL):
    arrays = zip(test.program.inputs, optest.make_inputs(test), strict=True)
    inputs = {tensor.key: widen(array) for tensor, array in arrays}
    is_random = "edge" not in test.id
    return evaluate(
        test.program, inputs, Choices(), precision, independent=is_random, effort=effort
    )


@pytest.mark.parametrize("op", SKETCHED)
@pytest.mark.parametrize(
    ("dtype", "precision"), [("bfloat16", "storage"), ("float32", "working"), ("float32", "tf32")]
)
def test_a_sketch_is_never_wider_than_the_bound(project, op, dtype, precision):
    differs = False
    for test in loaded(project, f"{SKETCHED[op]}, dtype: {dtype}, data: [random, edge]"):
        both = [estimates_of(test, precision, e) for e in (FULL, Effort(sketch=True))]
        for full, sketch in zip(*both, strict=True):
            assert (sketch.bound() <= full.bound()).all(), test.id
        differs |= bool((sketch.bound() < full.bound()).any())
        if op in ("matmul", "linear", "attention") and (scatter := full.scatter()):
            for part in ("steady", "variance", "along_rows", "across_rows"):
                assert np.all(getattr(sketch.scatter(), part) <= 1.001 * getattr(scatter, part))
    assert differs


def test_what_only_the_full_bound_admits_is_green_and_what_it_does_not_is_red(project):
    (test,) = loaded(project, SKETCHED["matmul"])
    (full,), (sketch,) = (estimates_of(test, "working", e) for e in (FULL, Effort(sketch=True)))
    assert (3 * sketch.bound() < full.bound()).any()
    for share, is_red in ((0.8, False), (1.3, True)):
        out = [(full.value + share * full.bound()).astype(np.float32)]
        (verdict,) = judge(test, optest.make_inputs(test), {}, [Trial(out, out)])
        assert bool(verdict.findings) == is_red


@pytest.mark.parametrize(
    "attrs", ["causal: true", "window: 7", "causal: true, window: 9, bottom_right: true"]
)
@pytest.mark.parametrize("keys", [23, 61])
def test_keys_out_of_reach_may_be_left_out(project, monkeypatch, attrs, keys):
    shape = f"{{q: [1, 4, 40, 8], k: [1, 2, {keys}, 8]}}"
    case = f"op: attention, shape: {shape}, attrs: {{{attrs}}}, dtype: float64, backward: true"
    for test in loaded(project, case):
        whole = expected_outputs(test, inputs := optest.make_inputs(test), {})
        with monkeypatch.context() as patch:
            patch.setattr(attention_bands, "_BAND_SCORES", 300)
            for a, b in zip(whole, expected_outputs(test, inputs, {}), strict=True):
                np.testing.assert_allclose(a, b, 1e-10, 1e-13)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(products, "_LARGE_FACTOR", 100)
    monkeypatch.setattr(blocks, "_CROSSED_LOAD", 3000)
    monkeypatch.setattr(stages, "HEAVY_BYTES", 1)
    for module in (blocks, stages):
        monkeypatch.setattr(module, "BLOCK_ELEMENTS", 500)
    return monkeypatch


@pytest.mark.parametrize(
    "case",
    [
        "op: matmul, shape: {a: [3, 37, 20], b: [20, 45]}, backward: true",
        "op: matmul, shape: {a: [1, 20], b: [2, 20, 145]}, backward: true",
        "op: linear, shape: {x: [2, 37, 20], weight: [45, 20]}",
        "op: attention, shape: {q: [1, 6, 20, 8], k: [1, 3, 30, 8]}, backward: true",
        "op: attention, shape: {q: [1, 6, 20, 8], k: [1, 2, 30, 8], mask: [1, 6, 20, 30]}",
        "op: [neg, attention], shape: {x: [1, 6, 20, 8], k: [1, 2, 30, 8]}",
        "op: varlen_attention, shape: {q: [40, 6, 8], k: [40, 2, 8]}, backward: true",
        "op: paged_attention, shape: {q: [5, 4, 8], k_cache: [17, 16, 2, 8]}, backward: true",
        "op: grouped_matmul, shape: {a: [9, 20], b: [4, 20, 45]}, backward: true",
        "op: embedding, shape: {index: [3, 9], weight: [50, 45]}, backward: true",
        "op: store_kv, shape: {k: [9, 3, 8], k_cache: [7, 16, 3, 8]}",
    ],
)
def test_blocks_of_products_heads_and_tables_give_what_the_whole_gives(project, as_if_large, case):
    for test in loaded(project, case + ", dtype: float64"):
        inputs = optest.make_inputs(test)
        assert len(list(blocks.tile(test.program).boxes())) > 1
        pieces = expected_outputs(test, inputs, {})
        for whole, joined in zip(estimates_of(test, None), pieces, strict=True):
            np.testing.assert_allclose(whole.value, joined, 1e-10, 1e-13)


def test_a_wrong_head_is_traced_to_the_keys_that_it_shares(project):
    """Only the second pair of heads meets the large keys, and only its last head is wrong."""
    project.write(
        "cases/a.yaml",
        "{op: attention, shape: {q: [1, 4, 300, 64], k: [1, 2, 300, 64]}, inputs: {k: {file: k.npy}}}",
    )
    keys = np.zeros((1, 2, 300, 64), "f4")
    keys[:, 0], keys[:, 1] = -1, 20
    np.save(project.folder / "cases/k.npy", keys)
    project.write(
        "k.py",
        """
        def attention(q, k, v, causal, scale):
            out = v.mean(2, keepdims=True).repeat(2, 1).repeat(300, 2)
            out[0, 3] += 1
            return out
        """,
    )
    (result,) = project.run("-b", "k.py").results
    assert result["outputs"][0]["mismatched"] == 300 * 64
    (traits,) = (each for each in result["traits"]["inputs"] if each["name"] == "k")
    assert {"negative", ">10"} <= set(traits["holds"])
    assert traits["at_errors"] == [name for name in traits["holds"] if name != "negative"]


def test_stages_give_the_verdicts_of_the_whole(project, as_if_large):
    case = "op: linear_cross_entropy, shape: {x: [4, 64], weight: [300, 64]}, backward: true"
    for test in loaded(project, case):
        assert len(stages.stages_of(test.program)) > 1
        inputs = optest.make_inputs(test)
        right = expected_outputs(test, inputs, {})
        for factor in (1, 1 + 1e-7, 1.002):
            outputs = [(each * np.float32(factor)).astype(each.dtype) for each in right]
            (verdict,) = judge(test, inputs, {}, [Trial(outputs, outputs)])
            assert len(verdict.findings) == len(right) * (factor > 1.001)


@pytest.mark.parametrize(
    "case",
    [
        "op: cross_entropy, data: [random, edge]",
        "op: cross_entropy, inputs: {weight: {}}, attrs: {label_smoothing: 0.1}",
        "op: nll_loss",
        "op: softmax_cross_entropy",
        "op: mse_loss",
        "op: kl_div, attrs: {reduction: batchmean}",
    ],
)
def test_a_large_mean_is_judged_in_blocks_as_a_sum(project, case):
    for test in loaded(project, case + ", shape: [700, 200], backward: true"):
        inputs = optest.make_inputs(test)
        right = expected_outputs(test, inputs, {})
        given = {t.key: x for t, x in zip(test.program.inputs, inputs, strict=True)}
        staging = stages.Staging(test.program, given, "working", first_effort(test.program))
        assert staging.divisor > 1 or test.program.backward
        for factor in (1, 1.05):
            outputs = [np.asarray(each * np.float32(factor)) for each in right]
            (verdict,) = judge(test, inputs, {}, [Trial(outputs, outputs)])
            assert bool(verdict.findings) == (factor > 1), test.id
        if staging.divisor > 1:
            summed = expected_outputs(replace(test, program=staging.program), inputs, {})
            np.testing.assert_allclose(summed[0] / staging.divisor, right[0], 1e-6, 1e-30)


def test_a_subnormal_in_a_large_input_may_be_read_as_zero(project):
    (test,) = loaded(project, "op: mul, shape: [70000], dtype: bfloat16")
    x, y = (np.ones(70_000, each.dtype) for each in optest.make_inputs(test))
    y[:], out = 2.0**100, [np.full(70_000, 2.0**100, x.dtype)]
    out[0][-1] = 0
    for value, is_red in ((-(2.0**-127), False), (2.0**-133, False), (2.0**-126, True)):
        x[-1] = value
        assert bool(judge(test, [x, y], {}, [Trial(out, out)])[0].findings) == is_red
