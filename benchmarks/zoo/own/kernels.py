"""Each kernel is its reference with some text replaced. In an edit, T is the test's dtype.

A fault whose name starts with `d_` shows only in the gradient, and one with `half_` only in a
16-bit type. Each reference, unedited, is a right kernel too.
"""

_MEAN_SQUARE = "h.pow(2).mean(-1, keepdim=True)"
_NORMALISED = f"h * torch.rsqrt({_MEAN_SQUARE} + eps)"

WRONG = {
    "offset_norm": {
        "no_offset": ("1 + weight", "weight"),
        "no_eps": (" + eps", ""),
        "eps_outside": (_NORMALISED, f"h / ({_MEAN_SQUARE}.sqrt() + eps)"),
        "tail": ("h.pow(2)", "without_tail(h.pow(2))"),
        "half_sum": (_MEAN_SQUARE, "narrow_sum(h * h, T) / h.shape[-1]"),
        "d_fixed_scale": ("+ eps)", "+ eps).detach()"),
    },
    "llama_norm": {
        "eps_ignored": ("+ eps", "+ 1e-5"),
        "one_fewer": (".mean(-1, keepdim=True)", ".sum(-1, True) / max(h.shape[-1] - 1, 1)"),
        "square_in_float16": ("(h * h)", "(h.half() * h.half()).float()"),
        "first_4096": ("(h * h).mean", "(h * h)[:, :4096].mean"),
        "d_weight_doubled": ("return weight", "return scaled_gradient(weight, 2)"),
    },
    "plain_layer_norm": {
        "raw_moments": (
            "((h - mean) ** 2).mean(-1, keepdim=True)",
            "((h * h).mean(-1, True) - mean**2).relu()",
        ),
        "no_eps": (" + eps", ""),
        "bias_first": ("* weight + bias", ".add(bias) * weight"),
        "mean_tail": ("mean = h.", "mean = without_tail(h, 8)."),
        "d_fixed_mean": ("mean = h.", "mean = h.detach()."),
    },
    "gated_norm": {
        "gate_first": (
            "h = x.float()",
            "h = x.float() * F.silu(gate)",
            " * F.silu(gate)\n#",
            "\n#",
        ),
        "sigmoid_gate": ("F.silu", "torch.sigmoid"),
        "exp_overflows": ("F.silu(gate)", "(gate * gate.float().exp() / (1 + gate.float().exp()))"),
        "tenfold_eps": ("+ eps", "+ 10 * eps"),
        "d_fixed_sigmoid": ("F.silu(gate)", "gate * gate.sigmoid().detach()"),
    },
    "grouped_norm": {
        "whole_row": ("mean(-1,", "mean((1, 2),"),
        "first_group": (_MEAN_SQUARE, "h[:, :1].pow(2).mean(-1, True)"),
        "no_eps": (" + eps", ""),
        "weight_of_group": ("* weight", "* weight[: len(weight) // 4].repeat(4)"),
    },
    "modulated_norm": {
        "first_batch": ("scale[:, None]", "scale[:1, None]"),
        "no_one": ("1 + scale", "scale"),
        "default_eps": ("eps=eps)", "eps=1e-5)"),
        "uncentred": ("F.layer_norm", "F.rms_norm"),
        "d_shift_averaged": (
            "shift[:, None]",
            "scaled_gradient(shift, 1 / max(x.shape[1], 1))[:, None]",
        ),
    },
    "unit_rows": {
        "no_eps": (".clamp_min(eps)", ""),
        "eps_added": (".clamp_min(eps)", ".add(eps)"),
        "half_sum": ("h.norm(dim=-1, keepdim=True)", "narrow_sum(h * h, T).sqrt()"),
        "d_fixed_norm": ("(eps))", "(eps).detach())"),
    },
    "geglu": {
        "swapped": ("gate, up =", "up, gate ="),
        "interleaved": ("x.chunk(2, dim=-1)", "x[:, ::2], x[:, 1::2]"),
        "quick_gelu": ('F.gelu(gate, approximate="tanh")', "gate * torch.sigmoid(1.702 * gate)"),
        "erf_form": ('"tanh"', '"none"'),
        "d_up_short": ("* up", "* scaled_gradient(up, 0.9)"),
    },
    "clamped_swiglu": {
        "gate_both_sides": ("gate.clamp(max=limit)", "gate.clamp(-limit, limit)"),
        "up_one_side": ("up.clamp(-limit, limit)", "up.clamp(max=limit)"),
        "alpha_fixed": ("alpha * gate", "1.702 * gate"),
        "no_one": ("(up + 1)", "up"),
        "d_through_clamp": (
            "up.clamp(-limit, limit)",
            "up.clamp(-limit, limit).detach() + (up - up.detach())",
        ),
    },
    "bias_gelu": {
        "constant": ("0.044715", "0.04715"),
        "square": ("h * h * h", "h * h"),
        "tanh_overflows": ("torch.tanh", "tanh_by_exp"),
        "bias_tail": ("+ bias", "+ without_tail(bias, 4)"),
        "d_fixed_tanh": ("h * h * h)))", "h * h * h)).detach())"),
    },
    "squared_relu": {
        "relu_last": ("torch.relu(x) ** 2", "torch.relu(x**2)"),
        "drops_nan": ("torch.relu(x)", "torch.where(x > 0, x, 0)"),
        "scale_squared": ("scale * torch.relu(x)", "torch.relu(scale * x)"),
        "d_no_two": ("torch.relu(x) ** 2", "torch.relu(x) * torch.relu(x).detach()"),
    },
    "softcap": {
        "clamps": ("cap * torch.tanh(x / cap)", "x.clamp(-cap, cap)"),
        "tanh_overflows": ("torch.tanh", "tanh_by_exp"),
        "cap_fixed": ("    return", "    cap = 30.0\n    return"),
        "d_passes": (
            "cap * torch.tanh(x / cap)",
            "(cap * torch.tanh(x / cap)).detach() + (x - x.detach())",
        ),
    },
    "dynamic_tanh": {
        "alpha_outside": ("torch.tanh(alpha * x)", "alpha * torch.tanh(x)"),
        "one_row": ("* weight", "* (weight if len(x) > 1 else 1)"),
        "last_rows": ("+ bias", "+ without_tail(bias.expand_as(x).T, 16).T"),
        "d_alpha_of_a_row": ("alpha * x", "torch.cat([alpha * x[:1], alpha.detach() * x[1:]])"),
    },
    "masked_softmax": {
        "finite_mask": ('float("-inf")', "-100.0"),
        "no_maximum": ("torch.softmax(scores, -1)", "softmax_from(scores)"),
        "maximum_from_0": ("torch.softmax(scores, -1)", "softmax_from(scores, 0)"),
        "first_mask": ("~mask", "~mask[:1]"),
        "d_no_scale": ("(x.float() * scale)", "scaled_gradient(x.float() * scale, 1 / scale)"),
    },
    "causal_softmax": {
        "one_more": ("tril()", "tril(1)"),
        "maximum_of_all": ("scores.amax", "x.float().amax"),
        "sum_tail": ("/ weights.sum", "/ without_tail(weights, 64).sum"),
        "d_fixed_sum": ("keepdim=True)).to", "keepdim=True).detach()).to"),
    },
    "sink_softmax": {
        "no_sink": ("sink[:, None]", "sink[:, None] - 1e4"),
        "first_sink": ("sink[:, None]", "sink[:1, None].expand(len(x), 1)"),
        "maximum_from_0": ("scores.softmax(-1)", "softmax_from(scores, 0)"),
        "d_sink_negated": ("sink[:, None]", "scaled_gradient(sink, -1)[:, None]"),
    },
    "smoothed_loss": {
        "other_classes": ("logs.mean(-1)", "(logs.sum(-1) - picked) / max(logs.shape[-1] - 1, 1)"),
        "log_of_softmax": ("F.log_softmax(logits.float(), -1)", "logits.float().softmax(-1).log()"),
        "labels_16_bit": ("labels[:, None]", "labels[:, None] % 16384"),
        "mean_tail": ("logs.mean", "without_tail(logs, 128).mean"),
        "d_no_smoothing": ("logs.mean(-1)", "logs.mean(-1).detach()"),
    },
    "z_loss": {
        "ignored_count": (" * (labels != -100)", ""),
        "no_maximum": ("torch.logsumexp(h, -1)", "h.exp().sum(-1).log()"),
        "no_square": (" ** 2", ".abs()"),
        "d_no_two": ("torch.logsumexp(h, -1)", "scaled_gradient(torch.logsumexp(h, -1), 0.5)"),
    },
    "distil_loss": {
        "reversed": ("theirs.exp() * (theirs - ours)", "ours.exp() * (ours - theirs)"),
        "one_temperature": ("teacher.float() / temperature", "teacher.float()"),
        "log_of_zero": ("(theirs - ours)", "(theirs.exp().log() - ours)"),
        "sum_tail": ("(theirs.exp() *", "(without_tail(theirs.exp()) *"),
    },
    "binary_loss": {
        "clamped": ("torch.log(p)", "torch.log(p.clamp_min(1e-4))"),
        "hard_labels": ("target.float()", "target.float().round()"),
        "eps_added": ("torch.log(1 - p)", "torch.log(1 - p + 1e-3)"),
        "d_one_term": ("torch.log(1 - p)", "torch.log(1 - p).detach()"),
    },
    "huber": {
        "threshold_1": ("gap < delta", "gap < 1"),
        "no_delta": ("delta * (gap - 0.5 * delta)", "gap - 0.5 * delta"),
        "half_sum": ("losses.mean(-1)", "narrow_sum(losses, T)[:, 0] / losses.shape[-1]"),
        "padded_count": ("losses.mean(-1)", "F.pad(losses, (0, -losses.shape[-1] % 4)).mean(-1)"),
    },
    "rotate_halves": {
        "sign": ("-second, first", "second, -first"),
        "first_position": ("* sin", "* sin[:1]"),
        "positions_wrap": ("x * cos", "x * cos[torch.arange(len(cos)) % 1024]"),
        "d_forward_rotation": ("first, second = x.", "first, second = scaled_gradient(x, -1)."),
    },
    "rotate_pairs": {
        "half_positions": ("positions[:, None].float()", "positions[:, None].to(T).float()"),
        "base_fixed": ("base **", "10000.0 **"),
        "in_place": ("even * angles.sin() + odd", "out[:, 0::2].clone() * angles.sin() + odd"),
        "half_angles": ("* rates", "* rates.to(T)"),
    },
    "linear_gelu": {
        "bias_last": (" + bias)", ") + bias"),
        "depth_tail": ("x @", "without_tail(x, 16) @"),
        "half_accumulator": ("x @ weight.T", "split_product(x, weight.T, T, 32)"),
        "through_float8": ("x @", "x.to(torch.float8_e4m3fn).to(x.dtype) @"),
        "d_bias_of_a_row": (
            "+ bias",
            "+ torch.where(torch.arange(len(x))[:, None] < 16, bias, bias.detach())",
        ),
    },
    "lora": {
        "scale_all": ("x @ weight + scale * (", "scale * (x @ weight + "),
        "rank_tail": ("(x @ down) @ up", "(x @ down)[:, :7] @ up[:7]"),
        "half_accumulator": ("x @ weight", "split_product(x, weight, T, 32)"),
        "d_no_path": ("(x @ down)", "(x.detach() @ down)"),
    },
    "gated_projection": {
        "swapped": ("x, gate)) * F.linear(x, up", "x, up)) * F.linear(x, gate"),
        "three_percent": ("return ", "return 1.03 * "),
        "last_columns": ("F.linear(x, up)", "without_tail(F.linear(x, up), 64)"),
        "d_one_path": ("F.linear(x, up)", "F.linear(x.detach(), up)"),
    },
    "capped_attention": {
        "no_cap": ("cap * torch.tanh(scores / cap)", "scores"),
        "scale_by_width": ("** -0.5", "** -1"),
        "key_block_lost": ("@ v", "@ (v * (torch.arange(v.shape[1]) // 64 != 3)[:, None])"),
        "first_head": ("k.float()", "k[:1].float()"),
        "d_no_cap": (
            "cap * torch.tanh(scores / cap)",
            "(cap * torch.tanh(scores / cap)).detach() + (scores - scores.detach())",
        ),
    },
    "merge_states": {
        "no_maximum": ("torch.maximum(log_a, log_b)", "torch.zeros_like(log_a)"),
        "base_two": (
            "torch.exp(log_a - peak), torch.exp(",
            "torch.exp2(log_a - peak), torch.exp2(",
        ),
        "peak_of_a": ("torch.maximum(log_a, log_b)", "log_a"),
        "d_fixed_total": ("(share_a + share_b)", "(share_a + share_b).detach()"),
    },
    "quantise_rows": {
        "truncates": (".round()", ".trunc()"),
        "zero_scale": (".clamp(min=1e-6)", ""),
        "signed_peak": ("h.abs().amax", "h.amax"),
        "peak_tail": ("h.abs()", "without_tail(h.abs())"),
        "levels_128": ("/ 127", "/ 128"),
    },
    "through_float8": {
        "identity": (".to(torch.float8_e4m3fn)", ""),
        "other_format": ("e4m3fn", "e5m2"),
        "limit_240": ("-448, 448", "-240, 240"),
        "flushes": ("(stored.float() *", "(F.hardshrink(stored.float(), 0.015) *"),
    },
    "dequantised_product": {
        "unsigned": ("levels.to", "levels.to(torch.uint8).to"),
        "symmetric": ("levels.to", "levels.clamp_min(-127).to"),
        "scale_of_tile": ("scales[:, None]", "scales[torch.arange(len(scales)) // 2 * 2, None]"),
        "depth_tail": ("x @", "without_tail(x, 128) @"),
    },
    "adam_step": {
        "eps_inside": ("new_v.sqrt() + eps", "(new_v + eps).sqrt()"),
        "no_eps": (" + eps)", ")"),
        "old_moment": ("rate * new_m", "rate * m"),
        "betas_mixed": ("(1 - beta2)", "(1 - beta1)"),
    },
    "causal_conv": {
        "flipped": ("weight[:, None]", "weight.flip(1)[:, None]"),
        "looks_ahead": ("- 1, 0))", "- 2, 1))"),
        "edge_padding": ("- 1, 0))", '- 1, 0), "replicate")'),
        "d_no_bias": (", bias, groups", ", scaled_gradient(bias, 0), groups"),
    },
    "decaying_scan": {
        "resets_at_32": ("keep * state", "keep * state * (t % 32 > 0)"),
        "starts_at_first": ("torch.zeros(len(x))", "x[:, 0].float()"),
        "no_complement": ("(1 - keep) * ", ""),
        "d_cut_at_16": ("keep * state", "keep * (state if t % 16 else state.detach())"),
    },
    "route": {
        "not_renormalised": ("weights / weights.sum(-1, keepdim=True)", "weights"),
        "first_64": ("logits.float()", "logits[:, :64].float()"),
        "no_maximum": ("torch.softmax(logits.float(), -1)", "softmax_from(logits.float())"),
        "sigmoid": ("torch.softmax(logits.float(), -1)", "logits.float().sigmoid()"),
    },
    "scaled_embedding": {
        "scales_the_sum": (
            "table[tokens] * table.shape[1] ** 0.5 + positions",
            "(table[tokens] + positions) * table.shape[1] ** 0.5",
        ),
        "pads_token_0": ("table[tokens]", "table[tokens] * (tokens != 0)[:, None]"),
        "tokens_16_bit": ("[tokens]", "[tokens % 65536]"),
        "d_no_scale": ("table[tokens]", "scaled_gradient(table, table.shape[1] ** -0.5)[tokens]"),
    },
}

RIGHT = {
    "offset_norm": {
        "by_hand": (_NORMALISED, "NormByHand.apply(h, eps)"),
        "stored_sum": (
            "residual.float()\n",
            "residual.float()\n    h = h.to(T).float() if not h.requires_grad else h\n",
        ),
        "expanded": ("y * (1 + weight.float())", "y + y * weight.float()"),
    },
    "llama_norm": {
        "by_lanes": (
            "(h * h).mean(-1, keepdim=True)",
            "lane_sum(h * h) * (1 / max(h.shape[-1], 1))",
        ),
        "library": (
            "weight * (h * torch.rsqrt(variance + eps)).to(x.dtype)",
            "F.rms_norm(x, x.shape[-1:], weight, eps)",
        ),
    },
    "plain_layer_norm": {
        "library": (
            "((h - mean) / torch.sqrt(variance + eps)).to(x.dtype) * weight + bias",
            "F.layer_norm(h, h.shape[-1:], weight.float(), bias.float(), eps)",
        ),
        "reciprocal": ("/ torch.sqrt(", "* torch.rsqrt("),
    },
    "gated_norm": {
        "by_hand": (
            "h * torch.rsqrt(h.square().mean(-1, keepdim=True) + eps)",
            "NormByHand.apply(h, eps)",
        ),
        "regrouped": ("y * weight * F.silu(gate)", "y * (weight * (gate * torch.sigmoid(gate)))"),
    },
    "grouped_norm": {
        "library": (f"h / ({_MEAN_SQUARE} + eps).sqrt()", "F.rms_norm(h, h.shape[-1:], eps=eps)")
    },
    "modulated_norm": {"expanded": ("y * (1 + scale[:, None])", "y + y * scale[:, None]")},
    "unit_rows": {
        "library": (
            "h / h.norm(dim=-1, keepdim=True).clamp_min(eps)",
            "F.normalize(h, dim=-1, eps=eps)",
        ),
        "squares": (
            "h / h.norm(dim=-1, keepdim=True).clamp_min(eps)",
            "h * lane_sum(h * h).clamp_min(eps**2).rsqrt()",
        ),
    },
    "geglu": {
        "by_sigmoid": (
            'F.gelu(gate, approximate="tanh")',
            "(lambda g: g * torch.sigmoid(1.5957691216057308 * (g + 0.044715 * g**3)))(gate.float())",
        ),
    },
    "clamped_swiglu": {
        "by_silu": ("gate * torch.sigmoid(alpha * gate)", "F.silu(alpha * gate.float()) / alpha"),
        "by_where": ("gate.clamp(max=limit)", "torch.where(gate >= limit, limit, gate)"),
    },
    "bias_gelu": {
        "library": (
            "0.5 * h * (1 + torch.tanh(0.7978845608028654 * (h + 0.044715 * h * h * h)))",
            'F.gelu(h.float(), approximate="tanh")',
        ),
        "factored": (
            "h = x + bias",
            "h = (x + bias).float()",
            "(h + 0.044715 * h * h * h)",
            "h * (1 + 0.044715 * h * h)",
        ),
    },
    "squared_relu": {
        "regrouped": ("scale * torch.relu(x) ** 2", "(scale * torch.relu(x)) * torch.relu(x)")
    },
    "softcap": {"reciprocal": ("x / cap", "x * (1 / cap)")},
    "dynamic_tanh": {
        "fused": (
            "torch.tanh(alpha * x) * weight + bias",
            "torch.addcmul(bias, torch.tanh(alpha * x), weight)",
        )
    },
    "masked_softmax": {
        "base_two": ("torch.softmax(scores, -1)", "softmax_base_two(scores)"),
        "by_logarithm": ("torch.softmax(scores, -1)", "scores.log_softmax(-1).exp()"),
    },
    "causal_softmax": {
        "library": ("weights / weights.sum(-1, keepdim=True)", "scores.softmax(-1)"),
        "base_two": ("weights / weights.sum(-1, keepdim=True)", "softmax_base_two(scores)"),
    },
    "sink_softmax": {"base_two": ("scores.softmax(-1)", "softmax_base_two(scores)")},
    "smoothed_loss": {
        "library": (
            "-(1 - smoothing) * picked - smoothing * logs.mean(-1)",
            'F.cross_entropy(logits.float(), labels, reduction="none", label_smoothing=smoothing)',
        ),
        "by_logsumexp": (
            "F.log_softmax(logits.float(), -1)",
            "logits.float() - logits.float().logsumexp(-1, True)",
        ),
    },
    "z_loss": {
        "one_pass": (
            'F.cross_entropy(h, labels, reduction="none")',
            "(h.logsumexp(-1) - h.gather(1, labels.clamp_min(0)[:, None])[:, 0]) * (labels != -100)",
        )
    },
    "distil_loss": {
        "library": (
            "(theirs.exp() * (theirs - ours))",
            'F.kl_div(ours, theirs, reduction="none", log_target=True)',
        ),
        "two_sums": (
            "(theirs.exp() * (theirs - ours)).sum(-1)",
            "((theirs.exp() * theirs).sum(-1) - (theirs.exp() * ours).sum(-1))",
        ),
    },
    "binary_loss": {"log1p": ("torch.log(1 - p)", "torch.log1p(-p)")},
    "huber": {
        "library": (
            "losses.mean(-1)",
            'F.huber_loss(x.float(), target.float(), reduction="none", delta=delta).mean(-1)',
        ),
        "by_minimum": (
            "losses.mean(-1)",
            "(gap.clamp(max=delta) * (gap - 0.5 * gap.clamp(max=delta))).mean(-1)",
        ),
    },
    "rotate_halves": {
        "fused": (
            "x * cos + torch.cat([-second, first], -1) * sin",
            "torch.addcmul(x * cos, torch.cat([-second, first], -1), sin)",
        )
    },
    "rotate_pairs": {
        "by_exp": (
            "base ** (-torch.arange(0, x.shape[-1], 2).float() / x.shape[-1])",
            "torch.exp(torch.arange(0, x.shape[-1], 2) * (-math.log(base) / max(x.shape[-1], 1)))",
        ),
    },
    "linear_gelu": {
        "library": ("x @ weight.T + bias", "F.linear(x, weight, bias)"),
        "split_depth": ("x @ weight.T", "split_product(x, weight.T, depth=512)"),
    },
    "lora": {
        "scale_first": ("scale * ((x @ down) @ up)", "(scale * (x @ down)) @ up"),
        "merged": (
            "x @ weight + scale * ((x @ down) @ up)",
            "x.float() @ (weight + scale * down.float() @ up.float())",
        ),
    },
    "gated_projection": {
        "one_product": (
            "F.silu(F.linear(x, gate)) * F.linear(x, up)",
            "(lambda h: F.silu(h[:, : len(up)]) * h[:, len(up) :])(F.linear(x, torch.cat([gate, up])))",
        ),
    },
    "capped_attention": {
        "scaled_queries": (
            "q.float() @ k.float().transpose(-1, -2) * q.shape[-1] ** -0.5",
            "(q * q.shape[-1] ** -0.5).float() @ k.float().mT",
        ),
        "divides_last": (
            "(cap * torch.tanh(scores / cap)).softmax(-1)",
            "cap * torch.tanh(scores / cap)\n    weights = (weights - weights.logsumexp(-1, True).detach() + 1).exp()",
            "weights.to(q.dtype) @ v",
            "weights.to(q.dtype).float() @ v.float() / weights.sum(-1, True).clamp_min(1)",
        ),
    },
    "merge_states": {
        "by_sigmoid": (
            "(a * share_a[:, None] + b * share_b[:, None]) / (share_a + share_b)[:, None]",
            "(lambda gap: a * F.logsigmoid(gap).exp() + b * F.logsigmoid(-gap).exp())((log_a.float() - log_b)[:, None])",
        ),
    },
    "quantise_rows": {
        "reciprocal": ("h / scale", "h * (1 / scale)"),
        "ties_away": ("(h / scale).round()", "(h / scale + 0.5 * h.sign()).trunc()"),
    },
    "through_float8": {"reciprocal": ("x.float() / scale", "x.float() * (1 / scale)")},
    "dequantised_product": {
        "scales_last": (
            "x @ (levels.to(x.dtype) * scales[:, None]).T",
            "(x.float() @ levels.float().T) * scales",
        )
    },
    "adam_step": {
        "by_lerp": (
            "beta1 * m.float() + (1 - beta1) * g.float()",
            "m.float() + (1 - beta1) * (g.float() - m.float())",
        ),
        "float_attrs": (
            "    new_m =",
            "    beta1, beta2 = torch.tensor(beta1), torch.tensor(beta2)\n    new_m =",
        ),
    },
    "causal_conv": {
        # Without AVX-512, PyTorch adds a convolution's gradients up in the half type, which is wrong.
        "as_written": (
            "padded, weight[:, None], bias, groups=len(weight))",
            "padded.float(), weight[:, None].float(), bias.float(), groups=len(weight)).to(x.dtype)",
        ),
        "by_taps": (
            "F.conv1d(padded, weight[:, None], bias, groups=len(weight))",
            "sum((padded[..., t : t + x.shape[-1]].float() * weight[:, t, None] for t in range(4)), bias[:, None].float())",
        ),
    },
    "decaying_scan": {
        "by_lerp": ("keep * state + (1 - keep) * x[:, t]", "x[:, t] + keep * (state - x[:, t])")
    },
    "route": {
        "picks_first": (
            "torch.softmax(logits.float(), -1).topk(2).values",
            "logits.float().topk(2).values.softmax(-1)",
        )
    },
    "scaled_embedding": {
        # PyTorch adds a table's gradient up in the half type, where a thousand ones make 256.
        "as_written": ("table[tokens]", "table.float()[tokens].to(table.dtype)"),
        "library": ("table[tokens]", "F.embedding(tokens, table.float()).to(table.dtype)"),
    },
}
