"""What spares a large test time and memory changes no verdict."""

import tracemalloc

import numpy as np
import pytest

import optest
from optest.data.rounding import widen
from optest.golden.expected import expected_outputs
from optest.judge.verdict import Trial, judge
from optest.ops.catalogue.linear import attention_bands, products
from optest.ops.core.conventions import Choices
from optest.ops.reference import blocks, plans
from optest.ops.reference.computation import computation_of
from optest.ops.reference.evaluation import FULL, Effort, evaluate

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
        computation_of(test.program),
        inputs,
        Choices(),
        precision,
        independent=is_random,
        effort=effort,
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
    monkeypatch.setattr(plans, "HEAVY_BYTES", 1)
    monkeypatch.setattr(blocks, "BLOCK_ELEMENTS", 500)
    return monkeypatch


@pytest.mark.parametrize(
    "case",
    [
        "op: matmul, shape: {a: [3, 37, 20], b: [20, 45]}, backward: true",
        "op: matmul, shape: {a: [1, 20], b: [2, 20, 145]}, backward: true",
        "op: linear, shape: {x: [2, 37, 20], weight: [45, 20]}",
        "op: attention, shape: {q: [1, 6, 20, 8], k: [1, 3, 30, 8]}, backward: true",
        "op: attention, shape: {q: [1, 6, 20, 8], k: [1, 2, 30, 8], mask: [1, 6, 20, 30]}",
        "op: attention, shape: {q: [1, 6, 20, 8], k: [1, 1, 30, 8], mask: [1, 6, 20, 30]}",
        "op: [neg, attention], shape: {x: [1, 6, 20, 8], k: [1, 2, 30, 8]}",
        "op: varlen_attention, shape: {q: [40, 6, 8], k: [40, 2, 8]}, backward: true",
        "op: paged_attention, shape: {q: [5, 4, 8], k_cache: [17, 16, 2, 8]}, backward: true",
        "op: grouped_matmul, shape: {a: [9, 20], b: [4, 20, 45]}, backward: true",
        "op: embedding, shape: {index: [3, 9], weight: [50, 45]}, backward: true",
        "op: matmul, shape: {a: [3, 37, 20], b: [20]}, backward: true",
        "op: matmul, shape: {a: [20], b: [3, 20, 45]}, backward: true",
        "op: gemm, shape: {a: [20, 37], b: [45, 20]}, attrs: {trans_a: true, trans_b: true}",
        "op: einsum, shape: {a: [3, 37, 20], b: [45, 20]}, attrs: {equation: 'bik,jk->jbi'}",
        "op: scaled_matmul, shape: {a: [37, 32], b: [32, 48]}, attrs: {block: 16, block_columns: 4, to: float64}",
        "op: weight_only_matmul, shape: {x: [2, 9, 64], weight: [48, 64]}, attrs: {block_rows: 4}",
        "op: tril, shape: [3, 801], attrs: {k: 600}, backward: true",
        "op: [neg, reshape], shape: [6, 1, 10, 35], attrs: {shape: [4, -1, 5, 7]}, backward: true",
        "op: store_kv, shape: {k: [9, 3, 8], k_cache: [7, 16, 3, 8]}",
    ],
)
def test_blocks_of_products_heads_and_tables_give_what_the_whole_gives(project, as_if_large, case):
    for test in loaded(project, case + ", dtype: float64"):
        inputs = optest.make_inputs(test)
        assert len(list(blocks.tile(computation_of(test.program)).boxes())) > 1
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
        assert plans.plan_of(computation_of(test.program)).stages
        inputs = optest.make_inputs(test)
        right = expected_outputs(test, inputs, {})
        for factor in (1, 1 + 1e-7, 1.002):
            outputs = [(each * np.float32(factor)).astype(each.dtype) for each in right]
            (verdict,) = judge(test, inputs, {}, [Trial(outputs, outputs)])
            assert len(verdict.findings) == len(right) * (factor > 1.001)


def verdicts_and_bounds(test, inputs, outputs, precision):
    (verdict,) = judge(test, inputs, {}, [Trial(outputs, outputs, precision=precision)])
    return [bool(each.mismatched) for each in verdict.outputs], [
        each.worst_allowed for each in verdict.outputs
    ]


CUT_BY_A_PLAN = [
    "op: cross_entropy, data: [random, edge], backward: true",
    "op: cross_entropy, inputs: {weight: {}}, attrs: {label_smoothing: 0.1}, backward: true",
    "op: nll_loss, inputs: {weight: {}}, backward: true",
    "op: softmax_cross_entropy, backward: true",
    "op: mse_loss, backward: true",
    "op: l1_loss, backward: true",
    "op: kl_div, attrs: [{}, {reduction: batchmean}], backward: true",
    "op: mean, data: [random, edge], backward: true",
    "op: l2_norm, backward: true",
    "op: p_norm, attrs: [{p: 1.5}, {p: .inf}]",
    "op: logsumexp",
    "op: max",
    "op: min",
    "op: flip",
    "op: pad, attrs: {pads: [1, 2, 3, 4], value: 0.5}",
    "op: linear, backward: true",
    "op: gemm, backward: true",
    "op: centred, graph: {y: 'x - mean(x)'}",
    "op: peak, graph: {y: 'x / max(exp(x))'}",
]


@pytest.mark.parametrize("case", CUT_BY_A_PLAN)
@pytest.mark.parametrize(("dtype", "precision"), [("float32", "working"), ("float16", "storage")])
def test_a_plan_gives_the_verdicts_and_about_the_bounds_of_the_whole(
    project, request, case, dtype, precision
):
    seen = []
    for test in loaded(project, f"{case}, shape: [70, 60], dtype: {dtype}"):
        inputs = optest.make_inputs(test)
        right = expected_outputs(test, inputs, {})
        wrong = [np.asarray(each * each.dtype.type(1.5)) for each in right]
        seen.append(
            (test, inputs, right, wrong, verdicts_and_bounds(test, inputs, wrong, precision))
        )
    request.getfixturevalue("as_if_large")
    for test, inputs, right, wrong, (reds, bounds) in seen:
        plan = plans.plan_of(computation_of(test.program))
        assert max(len(list(blocks.tile(part).boxes())) for part in plan.parts) > 1
        for outputs in (right, expected_outputs(test, inputs, {})):
            assert not any(verdicts_and_bounds(test, inputs, outputs, precision)[0])
        own_reds, own_bounds = verdicts_and_bounds(test, inputs, wrong, precision)
        assert own_reds == reds, test.id
        if wrong[0].size == 1:
            assert own_bounds == pytest.approx(bounds, rel=0.25), test.id


@pytest.mark.parametrize("name", ["all", "any", "count_nonzero"])
def test_one_element_of_the_last_block_decides_a_truth(project, as_if_large, name):
    (test,) = loaded(project, f"op: {name}, shape: [4001], dtype: bool")
    x = np.full(4001, name == "all")
    x[-1] ^= True
    right = np.asarray(getattr(np, name)(x))
    for out, is_red in ((right, False), (np.asarray(getattr(np, name)(x[:-1])), True)):
        assert bool(judge(test, [x], {}, [Trial([out], [out])])[0].findings) == is_red


@pytest.mark.parametrize(
    "case",
    [
        "op: kl_div, shape: [1024, 2048], backward: true",
        "op: mean, shape: [16777216]",
        "op: pad, shape: [4096, 3000], attrs: {pads: [1, 2, 3, 4]}",
        "op: linear, shape: {x: [8192, 512], weight: [1024, 512]}, backward: true",
    ],
)
def test_a_large_test_is_judged_in_little_memory_when_it_fails_too(project, monkeypatch, case):
    monkeypatch.setattr(blocks.Tiling, "most_at_once", lambda self: 1)
    test = loaded(project, case)[-1]
    inputs = optest.make_inputs(test)
    wrong = [np.ones(tensor.shape, np.float32) for tensor in test.program.outputs]
    tracemalloc.start()
    try:
        (verdict,) = judge(test, inputs, {}, [Trial(wrong, wrong)])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert verdict.findings
    assert peak < 200e6


def test_a_subnormal_in_a_large_input_may_be_read_as_zero(project):
    (test,) = loaded(project, "op: mul, shape: [70000], dtype: bfloat16")
    x, y = (np.ones(70_000, each.dtype) for each in optest.make_inputs(test))
    y[:], out = 2.0**100, [np.full(70_000, 2.0**100, x.dtype)]
    out[0][-1] = 0
    for value, is_red in ((-(2.0**-127), False), (2.0**-133, False), (2.0**-126, True)):
        x[-1] = value
        assert bool(judge(test, [x, y], {}, [Trial(out, out)])[0].findings) == is_red
