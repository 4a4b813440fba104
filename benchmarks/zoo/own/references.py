"""Fused ops, written as their users would. Each kernel of `kernels.py` is an edit of one."""

import torch
import torch.nn.functional as F

ARRAYS = "torch"


def offset_norm(x, residual, weight, eps=1e-6):
    h = x.float() + residual.float()
    y = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)
    return (y * (1 + weight.float())).to(x.dtype), h.to(x.dtype)


def llama_norm(x, weight, eps=1e-5):
    h = x.to(torch.float32)
    variance = (h * h).mean(-1, keepdim=True)
    return weight * (h * torch.rsqrt(variance + eps)).to(x.dtype)


def plain_layer_norm(x, weight, bias, eps=1e-5):
    h = x.float()
    mean = h.mean(-1, keepdim=True)
    variance = ((h - mean) ** 2).mean(-1, keepdim=True)
    return ((h - mean) / torch.sqrt(variance + eps)).to(x.dtype) * weight + bias


def gated_norm(x, gate, weight, eps=1e-6):
    h = x.float()
    y = (h * torch.rsqrt(h.square().mean(-1, keepdim=True) + eps)).to(x.dtype)
    return y * weight * F.silu(gate)


def grouped_norm(x, weight, eps=1e-6):
    h = x.float().reshape(len(x), 4, x.shape[1] // 4)
    h = h / (h.pow(2).mean(-1, keepdim=True) + eps).sqrt()
    return h.flatten(1).to(x.dtype) * weight


def modulated_norm(x, scale, shift, eps=1e-6):
    y = F.layer_norm(x, x.shape[-1:], eps=eps)
    return y * (1 + scale[:, None]) + shift[:, None]


def unit_rows(x, eps=1e-4):
    h = x.float()
    return (h / h.norm(dim=-1, keepdim=True).clamp_min(eps)).to(x.dtype)


def geglu(x):
    gate, up = x.chunk(2, dim=-1)
    return F.gelu(gate, approximate="tanh") * up


def clamped_swiglu(gate, up, alpha=1.702, limit=7.0):
    gate, up = gate.clamp(max=limit), up.clamp(-limit, limit)
    return gate * torch.sigmoid(alpha * gate) * (up + 1)


def bias_gelu(x, bias):
    h = x + bias
    return 0.5 * h * (1 + torch.tanh(0.7978845608028654 * (h + 0.044715 * h * h * h)))


def squared_relu(x, scale=0.8944):
    return scale * torch.relu(x) ** 2


def softcap(x, cap=30.0):
    return cap * torch.tanh(x / cap)


def dynamic_tanh(x, alpha, weight, bias):
    return torch.tanh(alpha * x) * weight + bias


def masked_softmax(x, mask, scale=0.125):
    scores = (x.float() * scale).masked_fill(~mask, float("-inf"))
    return torch.softmax(scores, -1).to(x.dtype)


def causal_softmax(x):
    visible = torch.ones(x.shape[-2:], dtype=torch.bool).tril()
    scores = torch.where(visible, x.float(), float("-inf"))
    weights = torch.exp(scores - scores.amax(-1, keepdim=True).detach())
    return (weights / weights.sum(-1, keepdim=True)).to(x.dtype)


def sink_softmax(x, sink):
    scores = torch.cat([x, sink[:, None]], -1).float()
    return scores.softmax(-1)[:, :-1].to(x.dtype)


def smoothed_loss(logits, labels, smoothing=0.1):
    logs = F.log_softmax(logits.float(), -1)
    picked = logs.gather(-1, labels[:, None]).squeeze(-1)
    return -(1 - smoothing) * picked - smoothing * logs.mean(-1)


def z_loss(logits, labels, weight=0.01):
    h = logits.float()
    losses = F.cross_entropy(h, labels, reduction="none")
    return losses + weight * torch.logsumexp(h, -1) ** 2 * (labels != -100)


def distil_loss(student, teacher, temperature=2.0):
    ours = F.log_softmax(student.float() / temperature, -1)
    theirs = F.log_softmax(teacher.float() / temperature, -1)
    return (theirs.exp() * (theirs - ours)).sum(-1) * temperature**2


def binary_loss(p, target):
    p, target = p.float(), target.float()
    return -(target * torch.log(p) + (1 - target) * torch.log(1 - p))


def huber(x, target, delta=1.5):
    gap = (x.float() - target.float()).abs()
    losses = torch.where(gap < delta, 0.5 * gap**2, delta * (gap - 0.5 * delta))
    return losses.mean(-1)


def rotate_halves(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def rotate_pairs(x, positions, base=10000.0):
    rates = base ** (-torch.arange(0, x.shape[-1], 2).float() / x.shape[-1])
    angles = positions[:, None].float() * rates
    even, odd = x[:, 0::2].float(), x[:, 1::2].float()
    out = torch.empty_like(x)
    out[:, 0::2] = even * angles.cos() - odd * angles.sin()
    out[:, 1::2] = even * angles.sin() + odd * angles.cos()
    return out


def linear_gelu(x, weight, bias):
    return F.gelu(x @ weight.T + bias)


def lora(x, weight, down, up, scale=0.5):
    return x @ weight + scale * ((x @ down) @ up)


def gated_projection(x, gate, up):
    return F.silu(F.linear(x, gate)) * F.linear(x, up)


def capped_attention(q, k, v, cap=20.0):
    scores = q.float() @ k.float().transpose(-1, -2) * q.shape[-1] ** -0.5
    weights = (cap * torch.tanh(scores / cap)).softmax(-1)
    return weights.to(q.dtype) @ v


def merge_states(a, b, log_a, log_b):
    peak = torch.maximum(log_a, log_b).float().detach()
    share_a, share_b = torch.exp(log_a - peak), torch.exp(log_b - peak)
    merged = (a * share_a[:, None] + b * share_b[:, None]) / (share_a + share_b)[:, None]
    return merged.to(a.dtype)


def quantise_rows(x):
    h = x.float()
    scale = h.abs().amax(-1, keepdim=True).clamp(min=1e-6) / 127
    return (h / scale).round().clamp(-127, 127).to(torch.int8), scale


def through_float8(x, scale=0.5):
    stored = (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn)
    return (stored.float() * scale).to(x.dtype)


def dequantised_product(x, levels, scales):
    return x @ (levels.to(x.dtype) * scales[:, None]).T


def adam_step(p, g, m, v, rate=0.1, beta1=0.9, beta2=0.99, eps=1e-4):
    new_m = beta1 * m.float() + (1 - beta1) * g.float()
    new_v = beta2 * v.float() + (1 - beta2) * g.float() ** 2
    step = rate * new_m / (new_v.sqrt() + eps)
    return (p - step).to(p.dtype), new_m.to(p.dtype), new_v.to(p.dtype)


def causal_conv(x, weight, bias):
    padded = F.pad(x, (weight.shape[-1] - 1, 0))
    return F.silu(F.conv1d(padded, weight[:, None], bias, groups=len(weight)))


def decaying_scan(x, gate):
    state, states = torch.zeros(len(x)), []
    for t in range(x.shape[1]):
        keep = torch.sigmoid(gate[:, t].float())
        state = keep * state + (1 - keep) * x[:, t]
        states.append(state)
    return torch.stack(states, 1).to(x.dtype)


def route(logits):
    weights = torch.softmax(logits.float(), -1).topk(2).values
    return (weights / weights.sum(-1, keepdim=True)).to(logits.dtype)


def scaled_embedding(table, tokens, positions):
    return table[tokens] * table.shape[1] ** 0.5 + positions
