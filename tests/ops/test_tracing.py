"""A trace must give what the function itself gives, and so must its gradient."""

import numpy as np
import pytest
from harness import needs

from optest import load_cases
from optest.golden.expected import expected_outputs
from optest.model.files import import_file
from optest.ops.core.conventions import Choices
from optest.ops.reference.blocks import tile
from optest.ops.reference.computation import computation_of
from optest.ops.reference.running import run_steps
from optest.ops.reference.tracing.strides import Layout, viewed, within_blocks
from optest.spec.tensors import make_inputs

# x is 2×4×6×6, m is 6×6, w is 6, and i holds 6 indices below 6.
TORCH = """
F.rms_norm(x, (6,), w) + F.layer_norm(x, (6, 6), m, m) + F.group_norm(x, 2, w[:4], w[2:])
F.batch_norm(x, None, None, w[:4], w[1:5], True) + F.instance_norm(x) + F.batch_norm(x, w[:4].detach(), w[:4].detach().abs())
x.softmax(1) + x.log_softmax(-1) + x.logsumexp((1, 2), True) + F.softmin(x, 0)
F.gelu(x) + F.gelu(x, approximate="tanh") + F.silu(x) + F.mish(x) + F.elu(x, 0.5) + F.selu(x) + F.leaky_relu(x)
F.hardswish(x) + F.hardsigmoid(x) + F.relu6(4 * x) + F.hardtanh(x) + F.softplus(x, 2, 1) + F.logsigmoid(x) + F.prelu(x, w[:4])
F.glu(x) + F.softsign(x[..., :3]) + F.tanhshrink(x[..., 3:]) + F.softshrink(x[..., ::2]) + F.threshold(x[..., 1::2], 0.1, 2)
x.clamp(-0.5, 1) + x.clamp(min=w) + torch.minimum(x, m) + x.abs().sqrt() + x.erf() + x.erfc() + (x.sigmoid() * 0.9).atanh()
x**2 + x**3 + x.abs() ** 1.5 + 2**x + (1 - x) / (2 + m * m) + torch.lerp(x, m, 0.3) + torch.addcmul(x, m, w, value=2)
x.sum() + x.mean(1, keepdim=True) + x.var(-1, keepdim=True) + x.std((0, 1), correction=0) + x.norm(dim=0) + x.norm(1)
x.amax((1, 3), True) + x.min(2, True).values + x.max() + x.cumsum(1) + F.normalize(x) + torch.var_mean(x, 0)[1]
x @ m + F.linear(x, m, w) + (x @ m.T + w) + torch.einsum("abcd,ed->abec", x, m) + torch.addmm(w, m, m, beta=2) + m.mv(w)
F.conv2d(x, x[:, :, :3, :3], w[:2], padding=1) + F.conv2d(x, x[:, :2, :1, :1], groups=2)
F.conv1d(x[0], x[1, :, :, :3], w[:4], 2, 1) + F.conv3d(x[None], x[None, :, :1, :3, :2], stride=(1, 1, 2))[0, 0]
F.conv_transpose2d(x, x.transpose(0, 1)[..., :3, :2], w[:4], 2, 1, 1, 2)
F.max_pool2d(x, 2) + F.avg_pool2d(x, 3, 2, 1) + F.avg_pool2d(x, 3, 2, 0, True, False) + F.adaptive_avg_pool2d(x, 3)
F.max_pool3d(x, 3, 2, 1, ceil_mode=True).sum() + F.max_pool1d(x[0], 2, 1, 1, 2).sum() + F.avg_pool3d(x, 2, 2, 1, count_include_pad=False)
F.avg_pool1d(x[0], 3, 2, 1, True).sum() + F.avg_pool2d(x, 2, divisor_override=3) + F.adaptive_avg_pool3d(x, 1)[:, None, 0]
F.scaled_dot_product_attention(x, x.flip(2), x * w, is_causal=True) + F.scaled_dot_product_attention(x, x[:, :2], x[:, 2:], m, enable_gqa=True)
F.cross_entropy(m, i) + F.cross_entropy(m, i, w.abs().detach(), ignore_index=2) + F.cross_entropy(m, i, label_smoothing=0.1) + F.cross_entropy(m, m.softmax(1))
F.mse_loss(m, m.T) + F.smooth_l1_loss(m, x[0, 0]) + F.kl_div(m, x[0, 1].softmax(1), reduction="batchmean") + F.binary_cross_entropy_with_logits(m, m.T.sigmoid())
F.triplet_margin_loss(m, x[0, 0], x[1, 1]) + F.cosine_similarity(m, x[0, 2]) + F.l1_loss(m, m.T + 1) + F.huber_loss(m, x[1, 0])
torch.cat([-x[..., 3:], x[..., :3]], -1) + torch.stack(x.chunk(2, 1), 2).flatten(1, 2) + x.roll(1, 2) + m.tril() + m.triu(1)
F.pad(x, (1, -2, 2, 0), value=3)[..., 1:7, :1] + F.pad(x, (1, 1, 1, 1), "reflect")[..., 2:, :6] + w.repeat(6, 1) + x[:, :2].repeat_interleave(2, 1)
m[i] + m[:, i] + m[torch.arange(6), i] + m.gather(1, i[:, None]) + F.embedding(i, m) + x[:, i % 4, :, i][:, 0] + m.index_select(1, i)
m.index_add(0, i, m.T) + m.scatter_add(1, i.expand(6, 6), x[0, 0]) + m.scatter(1, i[:, None], 2.0) + F.one_hot(i, 6)
x.masked_fill(m > 0, -1) + torch.where((x >= 0.5) | ~(m < w), x, 0.0) + (x * 3).round() + (m > 1).any(0) + (i >> 1 & 1)
x.sort(2).values + x.topk(2).values.sum(-1, keepdim=True) + m.argmax(1) + m.argsort(0, descending=True)
x.transpose(1, 2).mul(2).transpose(1, 2).view(2, -1) + x.unfold(3, 3, 1).sum() + m.diagonal().sum() + x.permute(3, 2, 1, 0).reshape(2, -1)
x * torch.cos(torch.arange(6.0) * 4 ** (-torch.arange(6) / 2)).double().round() * torch.tensor(4.0).sqrt().item()
y = torch.zeros_like(x); y[:, 1:] = x[:, :-1]; y[0].mul_(m).add_(1); y[..., 2] += w; y[y > 1] = 0; return y
y = torch.empty(6, 6, dtype=x.dtype); h = w.clone(); [y[t].copy_(h.mul_(0.5).add_(m[t])) for t in range(6)]; return y.t()
y = m.clone(); z = y.T; y[torch.tensor([0, 2])] = w; torch.exp(y, out=y); return z, x.detach() * x
"""
NUMPY = """
x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w + x.var(1, ddof=1, keepdims=True) + np.std(x, (0, 1)) + np.linalg.norm(x, axis=0)
np.exp(x - x.max(-1, keepdims=True)) / np.exp(x).sum() + np.tanh(x) ** 3 + np.log1p(abs(x)) + np.maximum(x, m) + np.cumsum(x, 2)
x @ m + w + np.einsum("abcd,ed->abec", x, m) + np.einsum("...c,c,dc->...d", x, w, m) + m.dot(w) + np.outer(w, w) + np.einsum("ij->j", m)
np.concatenate([-x[..., 3:], x[..., :3]], -1) + np.stack(np.split(x, 2, 1), 2).reshape(x.shape) + np.roll(x, 1, 2) + np.tril(m) + x[..., ::-1]
np.pad(m, ((1, 0), (0, 2)))[:6, 2:] + np.pad(m, 1, "reflect")[2:, 2:] + np.tile(w, (6, 1)) + np.repeat(x[:, :2], 2, axis=1) + np.swapaxes(x, 2, 3)
m[i] + m[:, i] + m[np.arange(6), i] + np.take_along_axis(m, i[:, None], 1) + x[:, i % 4, :, i][:, 0] + x[0, :, i][:, :1] + m[[0, 0, 1, 2, 5, 4]]
np.where((x > 0.5) | ~(m < w), x, 0) + np.clip(x, -1, 0.5) + np.round(x, 1) + m.argmax(1) + (m > 1).any(0) + np.sort(x, 2) + i.astype(np.int8) // 2
x = np.asarray(x, np.float64); y = np.zeros(x.shape); y[:, 1:] = x[:, :-1]; y[0] *= m; y[y > 1] = 0; np.add.at(y, (0, 0, i), m); return y
y = np.empty_like(m); h = 0 * w; [y.__setitem__(t, h := h / 2 + row) for t, row in enumerate(m)]; return y.T, x.transpose(3, 2, 1, 0).ravel()
"""
SHAPES = "{x: {shape: [2, 4, 6, 6]}, m: {shape: [6, 6]}, w: {shape: [6]}, i: {shape: [6], dtype: int64, range: [0, 5]}}"
HEADS = {"torch": "import torch\nimport torch.nn.functional as F", "numpy": "import numpy as np"}


def loaded(tmp_path, library, body, keys=f"inputs: {SHAPES}\nbackward: true"):
    body = body if "return" in body else f"return {body}"
    (tmp_path / "ops.py").write_text(f"{HEADS[library]}\ndef f(x, m, w, i):\n    {body}\n")
    (tmp_path / "case.yaml").write_text(f"op: ops.py:f\narrays: {library}\ndtype: float64\n{keys}")
    return load_cases(tmp_path / "case.yaml"), import_file(str(tmp_path / "ops.py")).f


def by_graph(test):
    assert test.warnings == []
    inputs = make_inputs(test)
    values = {tensor.key: x for tensor, x in zip(test.program.inputs, inputs, strict=True)}
    run_steps(test.program.steps, values, Choices())
    return inputs, [values[tensor.key] for tensor in test.program.outputs]


def several(result):
    return result if isinstance(result, tuple) else (result,)


@needs("torch")
@pytest.mark.parametrize("body", TORCH.strip().split("\n"), ids=lambda body: body[:30])
def test_a_torch_trace_and_its_gradient_are_what_torch_gives(tmp_path, body):
    import torch

    (forward, backward), function = loaded(tmp_path, "torch", body)
    inputs, outputs = by_graph(forward)
    for ours, theirs in zip(outputs, several(function(*map(torch.tensor, inputs))), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-9, 1e-9, strict=True)
    if "out=" not in body:  # which autograd refuses
        inputs, gradients = by_graph(backward)
        leaves = [torch.tensor(x, requires_grad=True) for x in inputs[:3]]
        results = several(function(*leaves, torch.tensor(inputs[3])))
        seeds = list(map(torch.tensor, inputs[4:]))
        wanted = torch.autograd.grad(results, leaves, seeds, materialize_grads=True)
        for ours, theirs in zip(gradients, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-8, 1e-8, strict=True)


@pytest.mark.parametrize("body", NUMPY.strip().split("\n"), ids=lambda body: body[:30])
def test_a_numpy_trace_is_what_numpy_gives_and_its_gradient_the_slope(tmp_path, body):
    (forward, backward), function = loaded(tmp_path, "numpy", body)
    inputs, outputs = by_graph(forward)
    for ours, theirs in zip(outputs, several(function(*inputs)), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-9, 1e-9, strict=True)
    inputs, gradients = by_graph(backward)
    directions = [np.random.default_rng(0).normal(size=x.shape) for x in inputs[:3]]

    def loss(step):
        moved = (x + step * d for x, d in zip(inputs, directions, strict=False))
        return sum(
            (y * dy).sum()
            for y, dy in zip(several(function(*moved, inputs[3])), inputs[4:], strict=True)
        )

    slope = sum((gradient * d).sum() for gradient, d in zip(gradients, directions, strict=True))
    assert slope == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-5)


@needs("torch")
def test_a_traced_op_is_judged_in_blocks_that_give_what_the_whole_gives(tmp_path):
    import torch

    body = "a, b = (x.float() @ m.T).chunk(2, -1); return F.rms_norm(a * b + w[i][:, None], (8,))"
    inputs = "inputs: {x: {shape: [9001, 12]}, m: {shape: [16, 12]}, w: {shape: [5]}, i: {shape: [9001], dtype: int64}}"
    (test,), _ = loaded(tmp_path, "torch", body, inputs)
    assert len(list(tile(computation_of(test.program)).boxes())) > 1
    arrays = make_inputs(test)
    x, m, w, i = map(torch.tensor, arrays)
    a, b = (x @ m.T).chunk(2, -1)
    wanted = torch.nn.functional.rms_norm(a * b + w[i][:, None], (8,))
    np.testing.assert_allclose(expected_outputs(test, arrays, {})[0], wanted, 1e-9, 1e-9)


def test_any_view_shows_the_elements_that_numpy_shows():
    random = np.random.default_rng(1)
    for _ in range(500):
        shape = tuple(random.integers(1, 5, random.integers(1, 5)).tolist())
        whole = part = np.arange(np.prod(shape)).reshape(shape)
        part = part.reshape(random.permutation(shape)) if random.random() < 0.3 else part
        for _ in range(3):
            cuts = [
                slice(None),
                slice(None),
                slice(1, None),
                slice(None, None, -1),
                slice(0, None, 2),
            ]
            part = part[tuple(cuts[n] for n in random.integers(0, 5, part.ndim))]
            part = part.transpose(random.permutation(part.ndim))
        offset = (part.ctypes.data - whole.ctypes.data) // 8
        layout = Layout(part.shape, tuple(stride // 8 for stride in part.strides), offset)
        np.testing.assert_array_equal(viewed(whole, *within_blocks(layout, shape)), part)
