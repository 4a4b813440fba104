"""Each call that `optest record` knows becomes a case of the op that computes the same."""

import numpy as np
import pytest
from harness import needs

pytestmark = needs("torch")

CALLS = {
    "asinh erfc exp2 log10 erfinv isnan": "x.asinh().erfc().exp2().log10(), p.erfinv().isnan()",
    "lgamma digamma logit nan_to_num": "p.lgamma(), p.digamma(), p.logit(0.3), x.nan_to_num(1, 2)",
    "selu elu celu glu": "F.selu(x), F.elu(x, 0.5), F.celu(x, 0.5), F.glu(x, 1)",
    "hardtanh relu6 softshrink threshold": "F.hardtanh(x, -0.5, 0.7), F.relu6(x), F.softshrink(x, 0.3), F.threshold(x, 0.1, 5)",
    "hypot copysign xlogy fmod lerp": "x.hypot(p), p.copysign(x), x.xlogy(p), x.fmod(p), x.lerp(p, 0.25)",
    "not_equal less_equal greater_equal": "x != p, x <= p, x >= 0",
    "add sub mul": "x + 0, x - p, x * 1, i * x[0, 0, 0, :3]",
    "pow square": "p ** x, 2 ** x, x ** 2",
    "logical_and logical_not bitwise_xor bitwise_not": "m.logical_and(m.logical_not()), i ^ ~i",
    "left_shift right_shift": "i << 2, i.bitwise_right_shift(i)",
    "all any std count_nonzero": "m.all(1), m.any(), x.std((1, 2), correction=0, keepdim=True), m.count_nonzero(1)",
    "l2_norm p_norm median": "x.norm(), x.norm(3, 1, True), x.median(2), x.median()",
    "cumprod cummax logcumsumexp": "x.cumprod(1), x.cummax(2), x.logcumsumexp(0)",
    "bincount segment_sum": "i.bincount(minlength=9), i.bincount(x[0, 0, 0, :3], 9)",
    "stack triu flip roll tile": "torch.stack([x, p, x], 1), x.triu(1), x.flip(1, 2), x.roll(2, 3), x.roll(5), x.repeat(2, 1, 1, 3)",
    "pad": "F.pad(x, (1, 2), value=3), F.pad(x, (1, 2, 0, 3), 'reflect'), F.pad(x[0], (2, 1), 'replicate')",
    "pixel_shuffle space_to_depth": "F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2)",
    "masked_fill masked_select nonzero unique": "x.masked_fill(m, -float('inf')), x[m], x.masked_select(m), m.nonzero(), i.unique()",
    "embedding take index_put": "F.embedding(i, w, 1), x[:, i], w.index_put((i, i), x[0, 0, 0, :3], True)",
    "gather scatter scatter_add": "w.gather(1, j), w.scatter(1, j, 2.0), w.scatter_add(1, j, w[:, :2])",
    "searchsorted topk": "torch.searchsorted(edges, x, side='right'), torch.bucketize(x, edges), x.topk(2, 1, sorted=True)",
    "attention": "F.scaled_dot_product_attention(x, p, x, is_causal=True, scale=0.3)",
    "linear gemm": "F.linear(x[0, 0], w, w[:, 0]), torch.addmm(x[0, 0], w.T, w, alpha=2, beta=3)",
    "batch_norm batch_norm_train instance_norm": "F.batch_norm(x, c, c), F.batch_norm(x, None, None, c, c, True, eps=0.1), F.instance_norm(x)",
    "max_pool2d max_pool3d": "F.max_pool2d(x, 2, 1, 1, 2, True), F.max_pool2d(x[0], (2, 3)), F.max_pool3d(x[None], 2)",
    "avg_pool2d avg_pool3d adaptive_avg_pool2d": "F.avg_pool2d(x, 3, 2, 1, True, False), F.avg_pool3d(x, 2), F.adaptive_avg_pool2d(x, (4, 5))",
    "conv1d conv_transpose2d im2col": "F.conv1d(x[0], p[0], c), F.conv_transpose2d(x, p.transpose(0, 1), None, 2, 1, 1), F.unfold(x, (2, 3), 2, 1, (1, 2))",
    "resize": "[F.interpolate(x, (5, 9), mode=how) for how in ('nearest', 'nearest-exact', 'bilinear')], F.interpolate(x[0], scale_factor=2, mode='linear', align_corners=True)",
    "grid_sample": "F.grid_sample(x, x[..., :2], 'bilinear', 'border', True)",
    "nll_loss": "F.nll_loss(w[:3, :4], i, c, ignore_index=1, reduction='sum'), F.nll_loss(x[:, :, :4, :2], j.expand(2, 4, 2))",
    "binary_cross_entropy binary_cross_entropy_with_logits": "F.binary_cross_entropy(p, p), F.binary_cross_entropy_with_logits(x, p, None, pos_weight=p, reduction='none')",
    "smooth_l1_loss mse_loss": "F.smooth_l1_loss(x, p, reduction='sum', beta=0.5), F.mse_loss(x, p)",
    "int_matmul": "torch._int_mm(q, q.T)",
    "fake_quantize": "torch.fake_quantize_per_tensor_affine(f, 0.125, 3, 0, 9), torch.fake_quantize_per_channel_affine(f, s, z, 1, -8, 7)",
}


@pytest.fixture(scope="module")
def names():
    import torch

    torch.manual_seed(0)
    x, p, w, c = (
        torch.rand(shape, dtype=torch.float64) for shape in [(2, 4, 6, 6)] * 2 + [(4, 6), 4]
    )
    whole = {"i": torch.tensor([3, 1, 1]), "j": torch.tensor([[0, 3], [2, 1], [1, 3], [3, 0]])}
    narrow = {"f": (4 * x - 2).float(), "s": torch.full([4], 0.25), "z": torch.arange(4).int()}
    narrow |= {"q": (w * 99).to(torch.int8), "m": x > p, "edges": c.sort().values}
    return dict(torch=torch, F=torch.nn.functional, x=4 * x - 2, p=p, w=w, c=c, **whole, **narrow)


@pytest.mark.parametrize("ops", CALLS)
def test_a_call_gives_a_case_of_an_op_with_the_same_values(names, ops):
    import torch
    from torch.utils._pytree import tree_map_only

    from optest.ops.core.conventions import Choices
    from optest.ops.core.record import as_tuple
    from optest.ops.reference.running import run_steps
    from optest.ops.reference.tracing.of_torch import tensors_in
    from optest.tools.record.cases import cases_from
    from optest.tools.record.formulas import FORMULAS
    from optest.tools.record.translation import _OneCall
    from optest.tools.record.watching import Watch, _Watching

    calls = []

    class Keeping(_Watching):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = super().__torch_dispatch__(func, types, args, kwargs)
            calls.append((func.overloadpacket.__name__, args, kwargs or {}, tensors_in(result)))
            return result

    with Keeping(watch := Watch()):
        eval(CALLS[ops], dict(names))
    recorded = cases_from(watch)
    assert not recorded.lacking
    assert {case["op"] for case in recorded.cases} >= set(ops.split())
    for name, args, kwargs, results in (call for call in calls if call[0] in FORMULAS):
        tape, values = _OneCall("float64", "numpy", {}), {}

        def as_constant(tensor, tape=tape):
            return tape.array(tensor.numpy())

        args, kwargs = tree_map_only(torch.Tensor, as_constant, (args, kwargs))
        made = as_tuple(FORMULAS[name](tape, *args, **kwargs))[0]
        run_steps(tape.steps, values, Choices())
        actual, expected = values[made.tensor.key], results[0].numpy()
        np.testing.assert_allclose(actual.squeeze(), expected.squeeze(), 1e-9, err_msg=name)
