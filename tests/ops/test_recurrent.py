"""The recurrent layers against their definitions in PyTorch, in float64, with its gradients."""

from contextlib import suppress

import pytest
from harness import ROOT, needs
from ops.torch_definitions import assert_like_torch

import optest

with suppress(ImportError):  # the tests that use it say so
    import torch
    from torch.nn import functional


def causal_conv1d(x, weight, activation, bias=None, state=None):
    taps = weight.shape[1]
    history = functional.pad(x, (taps - 1, 0)) if state is None else torch.cat([state, x], 2)
    y = functional.conv1d(history, weight[:, None], bias, groups=len(weight))
    return functional.silu(y) if activation == "silu" else y, history[..., x.shape[2] :]


def selective_scan(u, delta, a, b, c, delta_softplus, d=None, z=None, delta_bias=None, state=0):
    delta = delta if delta_bias is None else delta + delta_bias[:, None]
    delta, ys = functional.softplus(delta, threshold=700) if delta_softplus else delta, []
    for u_t, step, b_t, c_t in zip(*(each.unbind(2) for each in (u, delta, b, c)), strict=True):
        state = (step[..., None] * a).exp() * state + (step * u_t)[..., None] * b_t[:, None]
        ys.append((state * c_t[:, None]).sum(2))
    y = torch.stack(ys, 2) + (0 if d is None else d[:, None] * u)
    return y if z is None else y * functional.silu(z), state


def gated_attention(q, k, v, g, scale, beta=None, state=None):
    """With the whole matrix by which a token turns the state."""
    state = q.new_zeros(len(q), *q.shape[2:], v.shape[3]) if state is None else state
    outs, one = [], torch.eye(q.shape[3], dtype=q.dtype)
    for t in range(q.shape[1]):
        key, value = k[:, t, ..., None], v[:, t, :, None]
        if beta is None:
            state = torch.diag_embed(g[:, t].exp()) @ state + key @ value
        else:
            rate, decay = beta[:, t, :, None, None], g[:, t, :, None, None].exp()
            state = decay * (one - rate * key @ key.mT) @ state + rate * key @ value
        outs.append(torch.einsum("bhk,bhkv->bhv", q[:, t], state))
    return torch.stack(outs, 1) * (scale or q.shape[3] ** -0.5), state


DEFINITIONS = {
    "causal_conv1d": causal_conv1d,
    "selective_scan": selective_scan,
    "gated_linear_attention": gated_attention,
    "gated_delta_rule": gated_attention,
}


@needs("torch")
@pytest.mark.parametrize("op", DEFINITIONS)
def test_the_reference_and_its_gradients_are_the_definitions(op):
    tests = [
        test
        for test in optest.load_cases(ROOT / "cases" / "recurrent")
        if test.op == op and all(tensor.size for tensor in test.program.inputs)
    ]
    assert any(t.program.backward and "state" in t.program.forward[0].inputs for t in tests)
    for test in tests:
        assert_like_torch(test, DEFINITIONS[op])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("op: gated_delta_rule, shape: {q: [1, 5, 2, 8], g: [1, 5, 2, 8]}", "g must be [batch = 1"),
        ("op: causal_conv1d, shape: {x: [1, 2, 8], weight: [2, 4], state: [1, 2, 4]}", "one token"),
        ("op: selective_scan, shape: {u: [1, 2, 8], a: [3, 4]}", "a must be [channels = 2"),
    ],
)
def test_shapes_that_disagree_are_refused_by_name(project, case, cause):
    run = project.run(project.write("a.yaml", f"{{{case}}}"))
    assert run.code == 2
    assert cause in run.text
