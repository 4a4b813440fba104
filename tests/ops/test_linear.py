"""The linear family: its references against PyTorch, and what its shipped suite tells apart."""

import itertools
from functools import partial

import numpy as np
import pytest
from harness import ROOT, needs
from ops.library_answers import assert_like_torch, assert_refused, computed

from optest.ops.core.conventions import Choices
from optest.ops.core.record import as_tuple
from optest.ops.registry import catalogue

SUITE = ROOT / "cases" / "linear"
SOUND = "linear_kernels.py"


@needs("torch")
class TestReferences:
    def test_products(self):
        import torch

        for pair in catalogue()["matmul"].geometry.edges({}):
            assert_like_torch("matmul", torch.matmul, [pair["a"], pair["b"]])
        for x in [(7,), (3, 7), (2, 3, 7)]:
            assert_like_torch("linear", torch.nn.functional.linear, [x, (5, 7), (5,)])

    def test_gemm(self):
        from torch import addmm

        for trans_a, trans_b, c in itertools.product(
            [False, True], [False, True], [(), (3, 1), (5,)]
        ):

            def function(a, b, c, turns=(trans_a, trans_b)):
                a, b = (x.T if turn else x for x, turn in zip((a, b), turns, strict=True))
                return addmm(c, a, b, alpha=0.3, beta=-2)

            shapes = [(3, 7)[:: 1 - 2 * trans_a], (7, 5)[:: 1 - 2 * trans_b], c]
            attrs = {"alpha": 0.3, "beta": -2, "trans_a": trans_a, "trans_b": trans_b}
            assert_like_torch("gemm", function, shapes, **attrs)

    def test_einsum(self):
        from torch import einsum

        for equation, shapes in {
            "kj,ik": [(3, 4), (5, 3)],
            "Ba,Ab": [(3, 4), (5, 2)],
            "...ik,...kj": [(2, 1, 3, 4), (5, 4, 6)],
            "i...k,k->i": [(2, 3, 5, 4), (4,)],
            "iij,kj->ik": [(3, 3, 4), (5, 1)],
            ",i": [(), (3,)],
        }.items():
            assert_like_torch("einsum", partial(einsum, equation), shapes, equation=equation)

    @pytest.mark.parametrize("name", ["lstm_cell", "gru_cell"])
    def test_cells(self, name):
        import torch

        op, rng = catalogue()[name], np.random.default_rng(0)
        shapes = op.geometry.derive((3, 7), {}, {})
        inputs = [rng.normal(size=shapes[each]) for each in op.input_names]
        x, *states, weight_ih, weight_hh, bias_ih, bias_hh = map(torch.tensor, inputs)
        state = states if name == "lstm_cell" else states[0]
        theirs = getattr(torch, name)(x, state, weight_ih, weight_hh, bias_ih, bias_hh)
        ours = op.compute(inputs, {}, Choices())
        np.testing.assert_allclose(
            np.vstack(ours), torch.vstack(as_tuple(theirs)).numpy(), rtol=1e-11, atol=1e-12
        )

    @pytest.mark.parametrize(("queries", "keys"), [(5, 7), (7, 5), (259, 263)])
    def test_attention(self, queries, keys):
        from torch.nn.functional import scaled_dot_product_attention as attend

        for causal, scale, heads in itertools.product([False, True], [None, 0.3], [6, 2]):
            shapes = [(1, 6, queries, 4), (1, heads, keys, 4), (1, heads, keys, 3)]
            function = partial(attend, is_causal=causal, scale=scale, enable_gqa=True)
            assert_like_torch("attention", function, shapes, causal=causal, scale=scale)

    def test_rope_is_a_complex_product(self):
        import torch

        def halves(x, cos, sin):
            turned = torch.complex(*x.chunk(2, -1)) * torch.complex(cos, sin)
            return torch.cat([turned.real, turned.imag], -1)

        def neighbours(x, cos, sin):
            turned = torch.view_as_complex(x.unflatten(-1, (-1, 2))) * torch.complex(cos, sin)
            return torch.view_as_real(turned).flatten(-2)

        for table in [(5, 4), (2, 1, 5, 4), (4,)]:
            assert_like_torch("rope", halves, [(2, 3, 5, 8), table, table])
            assert_like_torch("rope", neighbours, [(2, 3, 5, 8), table, table], interleaved=True)


def test_sound_half_kernels_pass(project):
    kernels = ROOT / "tests" / "samples" / SOUND
    run = project.run(SUITE, "-b", kernels, "-j1", "--dtype", "float16", "--dtype", "bfloat16")
    assert run.code == 0, run.text
    assert {r["op"] for r in run.results if r["status"] == "pass"} >= {
        file.stem for file in SUITE.iterdir()
    } & set(catalogue())
    assert not any(result["warnings"] for result in run.results)


@pytest.mark.parametrize(("declared", "status"), [("tf32", "pass"), ("working", "fail")])
def test_ten_bit_factors_need_their_declaration(project, declared, status):
    kernels = project.plant(SOUND, 'PRECISION = "storage"', f'PRECISION = "{declared}"')
    cut = "\n\ndef wide(x):\n    return (x.view(np.int32) & -8192).view(np.float32)\n"
    kernels.write_text(kernels.read_text() + cut)
    files = [SUITE / f"{op}.yaml" for op in ("matmul", "linear", "conv2d", "attention")]
    run = project.run(*files, "-b", kernels, "-j1", "-k", "/dtypes/float32/")
    ran = [result for result in run.results if result["status"] != "skip"]
    assert {result["op"] for result in ran} == {file.stem for file in files}
    assert {result["status"] for result in ran} == {status}


EACH_TILE = "@ wide(b[..., at : at + 64, :])"
HALF_TOTAL = (EACH_TILE, EACH_TILE + "; total = wide(total.astype(a.dtype))")
FAULTS = {
    "matmul half accumulator": ("matmul", "accumulator", *HALF_TOTAL),
    "attention half accumulator": (
        "attention",
        "over_keys",
        "peak = top",
        "peak, out = top, wide(out.astype(q.dtype))",
    ),
    "attention gradient half accumulator": ("attention", "gradient_over_queries", *HALF_TOTAL),
    "finite mask": ("attention", "dtypes", "scores, -np.inf)", "scores, -1e4)"),
    "float32 scale": ("attention", "dtypes", "(scale * 1.44", "(float(np.float32(scale)) * 1.44"),
    "NaN dropped": ("max_pool2d", "nonfinite", "part.max(0)", "np.fmax.reduce(part, 0)"),
    "overhang counted": (
        "avg_pool2d",
        "attrs",
        "min(start + kernel, size + padding)",
        "start + kernel",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_turns_the_suite_red(project, fault):
    op, case, old, new = FAULTS[fault]
    kernels = project.plant(SOUND, old, new)
    run = project.run(SUITE / f"{op}.yaml", "-b", kernels, "-j1", "-x", "-k", f"/{case}/")
    assert "fail" in run.statuses, run.text


def test_products_large_enough_to_go_in_bands(project):
    cases = """
        - {op: matmul, shape: {a: [1025, 1024], b: [1024, 1031]}, backward: true}
        - {op: linear, shape: {x: [2, 515, 1024], weight: [1031, 1024]}, data: nonfinite}
    """
    project.write("cases/a.yaml", cases)
    finished = project.run()
    assert (finished.statuses, finished.err) == (["pass"] * 3, "")


def test_shapes_that_an_op_cannot_take_are_explained(project):
    causes = {
        "op: conv2d, shape: [1, 3, 5, 5], attrs: {groups: 2}": "do not divide into 2 groups",
        "op: conv2d, shape: {x: [1, 1, 2, 2], weight: [1, 1, 3, 3]}": "the window spans 3",
        "op: conv2d, shape: [1, 1, 5, 5], attrs: {stride: [1, 0]}": "stride must be at least 1",
        "op: max_pool2d, shape: [1, 1, 5, 5], attrs: {kernel: 2, padding: 2}": "over half",
        "op: attention, shape: {q: [1, 3, 2, 4], k: [1, 2, 2, 4]}": "3 heads of q do not divide",
        "op: rope, shape: {x: [2, 8], cos: [2, 8]}": "need a last axis of 4",
        "op: linear, shape: {x: [2, 8], weight: [8, 3]}": "weight must be [outputs, 8]",
        "op: gemm, shape: {a: [2, 3], b: [3, 4]}, attrs: {trans_a: true}": "a has 2 columns",
        "op: gemm, shape: {a: [2, 3], b: [3, 4], c: [2]}": "does not broadcast to the product",
        "op: einsum, shape: {a: [2, 3], b: [4]}, attrs: {equation: 'ij,j'}": "j is 3, but also 4",
        "op: einsum, shape: [2, 2], attrs: {equation: ii}": "write `b: null`",
        "op: einsum, shape: [2], attrs: {equation: 'i,i->j'}": "its output's j once",
        "op: lstm_cell, shape: {x: [2, 3], h: [2, 5], weight_ih: [15, 3]}": "must be [20, 3]",
    }
    assert_refused(project, causes)


def test_a_product_cannot_change_its_kind():
    with pytest.raises(ValueError, match="must be a float dtype"):
        computed("matmul", [np.ones(2), np.ones(2)], to="int32")


@pytest.mark.parametrize(("score", "status"), [(-20, "pass"), (-1, "fail")])
def test_only_a_weight_that_may_underflow_makes_nan_of_an_infinite_value(project, score, status):
    kernel = "def attention(q, k, v, causal, scale): return v[:, :, 1:] * 0"
    project.write("k.py", f"PRECISION = 'storage'\n{kernel}")
    inputs = f"{{q: [[[[1]]]], k: [[[[0], [{score}]]]], v: [[[[1], [inf]]]]}}"
    project.write("cases/a.yaml", f"op: attention\ndtype: float16\ninputs: {inputs}")
    assert project.run("-b", "k.py").statuses == [status]
