"""The serving family, and what attention and rope gained for it, against PyTorch in float64."""

import itertools
import math
from contextlib import suppress

import pytest
from harness import ROOT, needs
from ops.torch_definitions import assert_like_torch

import optest
from optest.spec.exams.selecting import Exams

with suppress(ImportError):  # the tests that use it say so
    import torch

FILES = ["serving", "features.yaml", "linear/gradients.yaml", "loss/gradients.yaml"]


def attention(
    q, k, v, mask=None, causal=False, scale=None, window=None, softcap=None, bottom_right=False
):
    from torch.nn.attention.flex_attention import create_mask

    shift = k.shape[2] - q.shape[2] if bottom_right else 0

    def is_seen(batch, head, query, key):
        back = query + shift - key
        return ((back >= 0) | (not causal)) & (back.abs() < (window or math.inf))

    seen = torch.ones(q.shape[2], k.shape[2], dtype=bool)
    seen = create_mask(is_seen, 1, 1, *seen.shape, device="cpu") if seen.numel() else seen
    seen = seen if mask is None else seen & mask.bool()
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * (scale or q.shape[3] ** -0.5)
    capped = softcap * torch.tanh(scores / softcap) if softcap else scores
    bias = torch.where(seen, capped - scores, -math.inf)
    out = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias, scale=scale)
    return out, (scores + bias).logsumexp(-1)


def one_sequence(q, k, v, attrs):
    out, lse = attention(*(x.transpose(0, 1)[None] for x in (q, k, v)), bottom_right=True, **attrs)
    return out[0].transpose(0, 1), lse[0].T


def varlen_attention(q, k, v, cu_seqlens_q, cu_seqlens_k, **attrs):
    cuts = (cu_seqlens_q, cu_seqlens_k, cu_seqlens_k)
    parts = (x.split(at.diff().tolist()) for x, at in zip((q, k, v), cuts, strict=True))
    found = [one_sequence(*each, attrs) for each in zip(*parts, strict=True)]
    return tuple(map(torch.cat, zip(*found, strict=True)))


def paged_attention(q, k_cache, v_cache, block_table, seq_lens, **attrs):
    found = [
        one_sequence(
            own.reshape(-1, *q.shape[-2:]),
            *(cache[pages].flatten(0, 1)[:length] for cache in (k_cache, v_cache)),
            attrs,
        )
        for own, pages, length in zip(q, block_table, seq_lens, strict=True)
    ]
    out, lse = map(torch.stack, zip(*found, strict=True))
    return out.reshape(*q.shape[:-1], -1), lse.reshape(q.shape[:-1])


def merge_attention_states(out_a, lse_a, out_b, lse_b):
    sums = torch.stack([lse_a, lse_b])
    shares = sums.softmax(0).nan_to_num()[..., None]
    return (shares * torch.stack([out_a, out_b])).sum(0), sums.logsumexp(0)


def store_kv(k, v, k_cache, v_cache, slots):
    return tuple(
        cache.flatten(0, 1).index_copy(0, slots[slots >= 0], x[slots >= 0]).view_as(cache)
        for cache, x in ((k_cache, k), (v_cache, v))
    )


def rope(x, cos, sin, interleaved, positions=None):
    turn = torch.complex(cos, sin) if positions is None else torch.complex(cos, sin)[positions]
    front, rest = x.tensor_split([2 * cos.shape[-1]], -1)
    pairs = (front[..., ::2], front[..., 1::2]) if interleaved else front.chunk(2, -1)
    turned = torch.view_as_real(torch.complex(*pairs) * turn)
    return torch.cat([(turned if interleaved else turned.mT).flatten(-2), rest], -1)


def references():
    f = torch.nn.functional
    written = (attention, varlen_attention, paged_attention, merge_attention_states, store_kv, rope)
    return {each.__name__: each for each in written} | {
        "geglu": lambda x, y, approximate: f.gelu(x, approximate=approximate) * y,
        "softcap": lambda x, cap: f.tanh(x / cap) * cap,
        "l2_normalize": lambda x, axis, eps: f.normalize(x, dim=axis, eps=eps),
        "embedding": lambda index, weight, padding_idx: f.embedding(index, weight, padding_idx),
        "cross_entropy": lambda x, target, **attrs: f.cross_entropy(x, target, **attrs),
        "linear_cross_entropy": lambda x, weight, target, **attrs: f.cross_entropy(
            f.linear(x, weight), target, **attrs
        ),
    }


@needs("torch")
@pytest.mark.parametrize(
    "op",
    [
        *("attention", "varlen_attention", "paged_attention", "merge_attention_states", "store_kv"),
        *("rope", "geglu", "softcap", "l2_normalize", "embedding"),
        *("cross_entropy", "linear_cross_entropy"),
    ],
)
def test_the_reference_and_its_gradients_are_pytorchs(op):
    files = (optest.load_cases(ROOT / "cases" / f, exam=Exams(is_drawing=False)) for f in FILES)
    tests = [
        test
        for test in itertools.chain(*files)
        if (test.op, test.dtype) == (op, "float32") and all(t.size for t in test.program.inputs)
    ]
    assert tests
    for test in tests:
        assert_like_torch(test, references()[op])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: varlen_attention, inputs: {cu_seqlens_q: {values: [0, 3, 2, 4, 5]}}", "must rise"),
        ("op: paged_attention, inputs: {seq_lens: {values: [1, 1, 1, 1, 49]}}", "holds 49"),
        ("op: store_kv, inputs: {slots: {values: [0, 1, 2, 3, 3]}}", "slots must differ"),
    ],
)
def test_indices_that_mean_nothing_are_an_error(project, case, cause):
    run = project.run(project.write("a.yaml", f"{{{case}, shape: [5, 2, 8], golden: live}}"))
    assert run.statuses == ["error"]
    assert cause in run.text


def test_offsets_and_slots_keep_their_values_under_a_stride_of_zero(project):
    cases = "cases: [op: varlen_attention, op: paged_attention, op: store_kv]"
    file = project.write("a.yaml", f"{{{cases}, shape: [9, 2, 8], layout: broadcast}}")
    assert project.run(file).statuses == ["pass"] * 3
