"""PyTorch's norms, pools, losses and attention. Each function has its ATen op's parameters."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from optest.data.dtypes import DTYPES, Array
from optest.ops.catalogue.linear.windows import Slide
from optest.ops.core.geometry import broadcast_shape
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import formulas, moves
from optest.ops.reference.tracing.stand_ins import per_channel, reduced_loss
from optest.ops.reference.tracing.tape import Tape, kind_of

REDUCTIONS = ("none", "mean", "sum")
"""By ATen's numbers."""
Optional = Value | None


def _over_last(
    tape: Tape, name: str, x: Value, shape: Sequence[int], *rest: Any, eps: float
) -> Any:
    if x.shape[x.ndim - len(shape) :] != tuple(shape):
        raise ValueError(f"x {list(x.shape)} does not end in {list(shape)}")
    length = math.prod(shape)
    rows = moves.reshape(x, (*x.shape[: x.ndim - len(shape)], length))
    affine = (None if each is None else moves.reshape(each, (length,)) for each in rest)
    return moves.reshape(tape.call(name, rows, *affine, eps=eps), x.shape)


def layer_norm(
    tape: Tape,
    x: Value,
    shape: Sequence[int],
    weight: Optional = None,
    bias: Optional = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Any:
    return _over_last(tape, "layer_norm", x, shape, weight, bias, eps=eps)


def rms_norm(
    tape: Tape, x: Value, shape: Sequence[int], weight: Optional = None, eps: float | None = None
) -> Any:
    usual = 2 * DTYPES[tape.native].working.unit_roundoff
    return _over_last(tape, "rms_norm", x, shape, weight, eps=usual if eps is None else eps)


def _affine(y: Value, weight: Optional, bias: Optional) -> Any:
    y = y if weight is None else y * per_channel(weight, y)
    return y if bias is None else y + per_channel(bias, y)


def _or_neutral(x: Value, weight: Optional, bias: Optional) -> list[Value]:
    pairs = ((weight, 1), (bias, 0))
    return [moves.filled(x, x.shape[1:2], n) if each is None else each for each, n in pairs]


def group_norm(
    tape: Tape,
    x: Value,
    groups: int,
    weight: Optional = None,
    bias: Optional = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Any:
    if not tape.stand_ins:
        return tape.call("group_norm", x, *_or_neutral(x, weight, bias), groups=groups, eps=eps)
    rows = moves.reshape(x, (x.shape[0], groups, math.prod(x.shape[1:]) // groups))
    return _affine(moves.reshape(tape.call("layer_norm", rows, eps=eps), x.shape), weight, bias)


def batch_norm(
    tape: Tape, x: Value, weight: Optional, bias: Optional, mean: Value, var: Value, *rest: Any
) -> Any:
    """The running statistics are no output, so their update is left out."""
    is_training, _, eps, *_ = rest
    if not is_training:
        return tape.call("batch_norm", x, *_or_neutral(x, weight, bias), mean, var, eps=eps)
    swapped = moves.move_axes(x, [1], 0)
    rows = moves.reshape(swapped, (1, x.shape[1], x.shape[0] * math.prod(x.shape[2:])))
    y = group_norm(tape, rows, x.shape[1], weight, bias, eps)
    return moves.move_axes(moves.reshape(y, swapped.shape), [1], 0)


def instance_norm(tape: Tape, x: Value, weight: Optional, bias: Optional, *rest: Any) -> Any:
    _, _, by_own_statistics, _, eps, _ = rest
    if by_own_statistics:
        return group_norm(tape, x, x.shape[1], weight, bias, eps)
    return batch_norm(tape, x, weight, bias, *rest)


def _slides(x: Value, rank: int, *settings: Any, ceil_mode: bool) -> list[Slide]:
    """From the kernel, the stride, the padding and the dilation."""
    settings = (settings[0], settings[1] or settings[0], *settings[2:])
    each = (np.broadcast_to(setting, rank).tolist() for setting in settings)
    slides = [Slide(*own) for own in zip(x.shape[-rank:], *each, [ceil_mode] * rank, strict=True)]
    if any(2 * slide.padding > slide.kernel or not slide.size for slide in slides):
        raise ValueError("a pool needs pixels, and padding of at most half its window")
    return slides


def _span(slide: Slide) -> int:
    return slide.dilation * (slide.kernel - 1) + 1


def _margins(slide: Slide) -> tuple[int, int]:
    reach = (slide.places - 1) * slide.stride + _span(slide)
    return slide.padding, max(reach - slide.padding - slide.size, 0)


def _in_windows(padded: Array, slides: Sequence[Slide]) -> Array:
    axes = tuple(range(-len(slides), 0))
    windows = sliding_window_view(padded, [_span(slide) for slide in slides], axes)
    places = [slice(0, (slide.places - 1) * slide.stride + 1, slide.stride) for slide in slides]
    index: Any = (..., *places, *(slice(None, None, slide.dilation) for slide in slides))
    return np.asarray(windows[index])


def _pooled(tape: Tape, name: str, x: Value, slides: Sequence[Slide], fill: float) -> Any:
    padded = moves.padded(x, list(map(_margins, slides)), fill)
    windows = moves.strided(padded, lambda array: _in_windows(array, slides))
    return tape.call(name, windows, axis=tuple(range(-len(slides), 0)))


def _as_attrs(slides: Sequence[Slide]) -> dict[str, Any]:
    own = {n: tuple(getattr(s, n) for s in slides) for n in ("kernel", "stride", "padding")}
    return {**own, "ceil_mode": slides[0].ceil_mode}


def max_pool(
    rank: int,
    tape: Tape,
    x: Value,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Any:
    slides = _slides(x, rank, kernel, stride, padding, dilation, ceil_mode=ceil_mode)
    if (rank, x.ndim) == (2, 4) and not tape.stand_ins and all(s.dilation == 1 for s in slides):
        return tape.call("max_pool2d", x, **_as_attrs(slides))
    return _pooled(tape, "max", x, slides, -math.inf if kind_of(x) == "float" else -(1 << 63))


def avg_pool(
    rank: int,
    tape: Tape,
    x: Value,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Any:
    slides = _slides(x, rank, kernel, stride, padding, 1, ceil_mode=ceil_mode)
    if (rank, x.ndim) == (2, 4) and not (tape.stand_ins or divisor):
        return tape.call("avg_pool2d", x, **_as_attrs(slides), count_include_pad=counts_padding)
    shares = np.ones(())
    for slide in slides:
        places = np.arange(slide.places)[:, None] * slide.stride + np.arange(slide.kernel)
        reach = slide.padding * counts_padding
        counted = (places >= slide.padding - reach) & (places < slide.padding + slide.size + reach)
        shares = np.multiply.outer(shares, slide.kernel / (1 if divisor else counted.sum(1)))
    mean, shares = _pooled(tape, "mean", x, slides, 0), shares / (divisor or 1)
    return mean if (shares == 1).all() else mean * tape.array(np.asarray(shares))


def adaptive_avg_pool(tape: Tape, x: Value, sizes: Sequence[int]) -> Any:
    pairs = list(zip(x.shape[-len(sizes) :], sizes, strict=True))
    if any(old % new for old, new in pairs):
        raise tape.refuse("an adaptive pool with uneven windows")
    return avg_pool(len(sizes), tape, x, [old // new for old, new in pairs])


def nll_loss(
    tape: Tape,
    x: Value,
    target: Value,
    weight: Optional = None,
    reduction: int = 1,
    ignore_index: int = -100,
    smoothing: float = 0.0,
) -> Any:
    axis, ignored = int(x.ndim > 1), target == ignore_index
    if target.shape != x.shape[:axis] + x.shape[axis + 1 :]:
        raise ValueError(f"the target {list(target.shape)} does not fit x {list(x.shape)}")
    classes = moves.checked(tape.call("where", ignored, 0, target), x.shape[axis])
    x = x if weight is None else x * per_channel(weight, x)
    losses = -moves.take(formulas.along_last(x, axis), classes, target.ndim)
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * tape.call("mean", x, axis=axis)
    losses = tape.call("where", ignored, 0, losses)
    if REDUCTIONS[reduction] != "mean":
        return reduced_loss(tape, losses, REDUCTIONS[reduction])
    counts = tape.call("where", ignored, 0, 1 if weight is None else moves.take(weight, classes))
    return tape.call("sum", losses) / tape.call("sum", counts)


def cross_entropy(
    tape: Tape,
    x: Value,
    target: Value,
    weight: Optional = None,
    reduction: int = 1,
    ignore_index: int = -100,
    smoothing: float = 0.0,
) -> Any:
    axis, how = int(x.ndim > 1), REDUCTIONS[reduction]
    is_soft = kind_of(target) == "float"
    if not (is_soft or smoothing or tape.stand_ins) and weight is None:
        return tape.call("cross_entropy", x, target, reduction=how, ignore_index=ignore_index)
    logs = tape.call("log_softmax", x, axis=axis)
    if not is_soft:
        return nll_loss(tape, logs, target, weight, reduction, ignore_index, smoothing)
    if target.shape != x.shape:
        raise ValueError("class indices must have an integer dtype")
    terms = logs * (target * (1 - smoothing) + smoothing / x.shape[axis])
    terms = terms if weight is None else terms * per_channel(weight, x)
    return reduced_loss(tape, -tape.call("sum", terms, axis=axis), how)


def cosine_similarity(tape: Tape, x: Value, y: Value, dim: int = 1, eps: float = 1e-8) -> Any:
    shape = broadcast_shape({"x1": x.shape, "x2": y.shape})
    x, y = (
        each / formulas.clip(tape, formulas.norm(tape, each, 2, dim, True), eps)
        for each in (moves.broadcast(x, shape), moves.broadcast(y, shape))
    )
    return tape.call("sum", x * y, axis=dim)


def attention(
    tape: Tape,
    q: Value,
    k: Value,
    v: Value,
    mask: Optional = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if dropout:
        raise tape.refuse("attention with dropout")
    fits = q.ndim == k.ndim == 4 and q.shape[0] == k.shape[0] and k.shape[:3] == v.shape[:3]
    if fits and mask is None and (enable_gqa or q.shape[1] == k.shape[1]):
        return tape.call("attention", q, k, v, causal=is_causal, scale=scale)
    if enable_gqa:
        count = q.shape[-3] // k.shape[-3]
        k, v = (moves.rearranged(x, lambda a: a.repeat(count, -3)) for x in (k, v))
    scores = q @ moves.move_axes(k, [-1], k.ndim - 2)
    scores = scores * (q.shape[-1] ** -0.5 if scale is None else scale)
    mask = tape.array(np.tri(*scores.shape[-2:], dtype=bool)) if is_causal else mask
    if mask is not None:
        is_flags = kind_of(mask) == "bool"
        scores = tape.call("where", mask, scores, -math.inf) if is_flags else scores + mask
    return tape.call("softmax", scores, axis=-1) @ v
