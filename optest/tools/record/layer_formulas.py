"""The ATen ops behind a network's layers, losses and optimisers, as the catalogue's ops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import layers, moves
from optest.ops.reference.tracing.formulas import Formula
from optest.ops.reference.tracing.layers import REDUCTIONS, Optional
from optest.ops.reference.tracing.tape import Tape

_GRID_MODES, _GRID_PADDINGS = ("linear", "nearest", "bicubic"), ("zeros", "border", "reflection")
"""By ATen's numbers."""


def _attention(
    tape: Tape,
    q: Value,
    k: Value,
    v: Value,
    dropout: float = 0,
    causal: bool = False,
    *debugging: bool,
    attn_mask: Optional = None,
    scale: float | None = None,
) -> Any:
    if dropout:
        raise tape.refuse("attention with dropout")
    # By now PyTorch has made a boolean mask into a bias, which the catalogue's op does not take.
    mask = None if attn_mask is None else tape.take_input(replace(attn_mask.tensor, dtype="bool"))
    return tape.call("attention", q, k, v, mask, causal=causal, scale=scale)


def _attention_with_bias(
    tape: Tape, q: Value, k: Value, v: Value, bias: Any, _: bool, *rest: Any, **settings: Any
) -> Any:
    return _attention(tape, q, k, v, *rest, attn_mask=bias, **settings)


def _addmm(tape: Tape, c: Value, a: Value, b: Value, *, beta: float = 1, alpha: float = 1) -> Any:
    if (c.shape, alpha, beta) == (b.shape[1:], 1, 1):
        return tape.call("linear", a, moves.permute(b, (1, 0)), c)
    return tape.call("gemm", a, b, c, alpha=alpha, beta=beta)


def _batch_norm(tape: Tape, x: Value, weight: Optional, bias: Optional, *rest: Any) -> Any:
    rest = (None, None, *rest)[-5:]  # one overload has no running statistics
    mean, var, is_training, momentum, eps = rest
    if not is_training:
        return layers.batch_norm(tape, x, weight, bias, mean, var, False, momentum, eps)
    if mean is None and x.shape[0] == 1:  # which is how PyTorch runs an instance norm
        return tape.call("instance_norm", x, weight, bias, eps=eps)
    pairs = ((weight, 1), (bias, 0), (mean, 0), (var, 1))
    given = (moves.filled(x, x.shape[1:2], n) if each is None else each for each, n in pairs)
    return tape.call("batch_norm_train", x, *given, eps=eps, momentum=momentum)


def _max_pool(
    rank: int,
    tape: Tape,
    x: Value,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Any:
    sizes = _sizes(kernel=kernel, stride=stride or kernel, padding=padding, dilation=dilation)
    return tape.call(f"max_pool{rank}d", _batched(x, rank), **sizes, ceil_mode=ceil_mode)


def _avg_pool(
    rank: int,
    tape: Tape,
    x: Value,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    counts_padding: bool = True,
) -> Any:
    sizes = _sizes(kernel=kernel, stride=stride or kernel, padding=padding)
    flags = {"ceil_mode": ceil_mode, "count_include_pad": counts_padding}
    return tape.call(f"avg_pool{rank}d", _batched(x, rank), **sizes, **flags)


def _sizes(**given: Any) -> dict[str, Any]:
    """In ATen, a list of one stands for every axis."""
    return {n: v[0] if isinstance(v, list) and len(v) == 1 else v for n, v in given.items()}


def _batched(x: Value, rank: int) -> Value:
    return moves.reshape(x, (1, *x.shape)) if x.ndim == rank + 1 else x


def _resize(mode: str, corners: str, tape: Tape, x: Value, size: Sequence[int], *rest: Any) -> Any:
    if mode == "linear":
        corners, rest = "align_corners" if rest[0] else corners, rest[1:]
    for scale, old, new in zip(rest, x.shape[2:], size, strict=False):
        if scale and corners != "align_corners" and scale * old != new:
            raise tape.refuse("a scale that is not the ratio of the sizes")
    return tape.call("resize", x, size=size, mode=mode, corners=corners)


def _grid_sample(tape: Tape, x: Value, grid: Value, mode: int, padding: int, aligned: bool) -> Any:
    settings = {"mode": _GRID_MODES[mode], "padding_mode": _GRID_PADDINGS[padding]}
    return tape.call("grid_sample", x, grid, **settings, align_corners=aligned)


def _nll_loss(tape: Tape, x: Value, target: Value, weight: Optional, how: int, ignored: int) -> Any:
    return tape.call("nll_loss", x, target, weight, reduction=REDUCTIONS[how], ignore_index=ignored)


def _loss(op: str, count: int) -> Formula:
    """For a call of so many tensors, the last of them optional, and then the reduction."""

    def formula(tape: Tape, *given: Any) -> Any:
        how = given[count] if len(given) > count else 1
        return tape.call(op, *given[:count], reduction=REDUCTIONS[how])

    return formula


def _adam(
    op: str, tape: Tape, var: Value, grad: Value, m: Value, v: Value, *_: Any, **attrs: Any
) -> Any:
    """The count of steps is a tensor, whose values are not recorded, so the default stands."""
    switches = ["amsgrad", "maximize", *["weight_decay"] * (op == "adam")]
    if used := [name for name in switches if attrs.pop(name)]:
        raise tape.refuse(f"{op} with {used[0]}")
    return tape.call(op, var, m, v, grad, **attrs)


def _sgd(tape: Tape, var: Value, grad: Value, accum: Optional, **attrs: Any) -> Any:
    if attrs.pop("maximize"):
        raise tape.refuse("sgd with maximize")
    accum = moves.filled(var, var.shape, 0) if accum is None else accum
    return tape.call("sgd", var, grad, accum, first_step=attrs.pop("is_first_step"), **attrs)


FORMULAS: dict[str, Formula] = {
    **{f"_scaled_dot_product_flash_attention{end}": _attention for end in ("", "_for_cpu")},
    **{
        f"_scaled_dot_product_{kind}_attention": _attention_with_bias
        for kind in ("efficient", "cudnn")
    },
    "addmm": _addmm,
    **dict.fromkeys(
        ("native_batch_norm", "cudnn_batch_norm", "_native_batch_norm_legit"), _batch_norm
    ),
    "_native_batch_norm_legit_no_training": lambda tape, *given: _batch_norm(
        tape, *given[:5], False, *given[5:]
    ),
    "_batch_norm_with_update": lambda tape, *given: _batch_norm(tape, *given[:5], True, *given[5:]),
    "native_layer_norm": layers.layer_norm,
    "_fused_rms_norm": layers.rms_norm,
    "native_group_norm": lambda tape, x, weight, bias, n, c, size, groups, eps: layers.group_norm(
        tape, x, groups, weight, bias, eps
    ),
    **{f"max_pool{rank}d_with_indices": partial(_max_pool, rank) for rank in (2, 3)},
    **{f"avg_pool{rank}d": partial(_avg_pool, rank) for rank in (2, 3)},
    "_adaptive_avg_pool2d": lambda tape, x, size: tape.call(
        "adaptive_avg_pool2d", _batched(x, 2), output_size=size
    ),
    "im2col": lambda tape, x, kernel, dilation, padding, stride: tape.call(
        "im2col", _batched(x, 2), kernel=kernel, dilation=dilation, padding=padding, stride=stride
    ),
    **{f"upsample_nearest{n}d": partial(_resize, "nearest", "asymmetric") for n in (1, 2, 3)},
    **{
        f"_upsample_nearest_exact{n}d": partial(_resize, "nearest", "half_pixel") for n in (1, 2, 3)
    },
    **{
        f"upsample_{name}": partial(_resize, "linear", "half_pixel")
        for name in ("linear1d", "bilinear2d", "trilinear3d")
    },
    **dict.fromkeys(("grid_sampler_2d", "grid_sampler_3d"), _grid_sample),
    **dict.fromkeys(("nll_loss_forward", "nll_loss2d_forward"), _nll_loss),
    "binary_cross_entropy": _loss("binary_cross_entropy", 3),
    "binary_cross_entropy_with_logits": _loss("binary_cross_entropy_with_logits", 4),
    "smooth_l1_loss": lambda tape, x, target, how=1, beta=1.0: tape.call(
        "smooth_l1_loss", x, target, reduction=REDUCTIONS[how], beta=beta
    ),
    **{f"_fused_{name}": partial(_adam, name) for name in ("adam", "adamw")},
    "_fused_sgd": _sgd,
}
