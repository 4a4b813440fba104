"""What the zoo's kernels are built from. A wrong one is sound but for its one fault."""

import math
from collections.abc import Callable
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks.zoo.exhibits import Function
from optest.backends.builtin_arrays import array_kernels_by_op
from optest.data.dtypes import Array

NAN, INF = math.nan, math.inf
LOG2E = math.log2(math.e)
bfloat16 = ml_dtypes.bfloat16
SOUND = {op: partial(kernel, np) for op, kernel in array_kernels_by_op().items()}
sound = SimpleNamespace(**SOUND)


def through(x: Any, dtype: Any) -> Array:
    """Stored in this type and read back."""
    x = np.asarray(x)
    return x.astype(dtype).astype(x.dtype)


def flushed(x: Any) -> Array:
    x = np.asarray(x)
    return np.where(np.abs(x) < np.finfo(x.dtype).smallest_normal, x * 0, x)


def with_attrs(op: str, **fixed: Any) -> Function:
    """Takes no notice of what is asked for these attrs."""
    return lambda *inputs, **attrs: SOUND[op](*inputs, **attrs | fixed)


def with_inputs(op: str, change: Callable[[Array], Array], only: int | None = None) -> Function:
    """Reads its inputs, or one of them, through `change`."""
    return lambda *inputs, **attrs: SOUND[op](
        *(change(x) if only in (None, at) else x for at, x in enumerate(inputs)), **attrs
    )


def with_output(op: str, change: Callable[[Array], Array], which: int = 0) -> Function:
    def kernel(*inputs: Array, **attrs: Any) -> tuple[Array, ...]:
        result = SOUND[op](*inputs, **attrs)
        outputs = list(result) if isinstance(result, tuple) else [result]
        outputs[which] = change(np.array(outputs[which], order="C"))
        return tuple(outputs)

    return kernel


def only_when(op: str, taken: Callable[..., Any], path: Function) -> Function:
    """A fast path, which the inputs select."""
    return lambda *inputs, **attrs: (path if taken(*inputs) else SOUND[op])(*inputs, **attrs)


def written(y: Array, where: Any) -> Array:
    """A fresh buffer in which only these elements are set."""
    out = np.empty(y.shape, y.dtype)
    np.copyto(out, y, where=where)
    return out


def flat_index(y: Array) -> Array:
    return np.arange(y.size).reshape(y.shape)


def reduction(of_rows: Function) -> Function:
    """From a function of a matrix that gives one value for each row."""

    @wraps(of_rows, assigned=["__name__"], updated=[])
    def kernel(x: Array, axis: Any, keepdims: bool, **attrs: Any) -> Array:
        listed = range(x.ndim) if axis is None else np.atleast_1d(axis)
        axes = sorted(int(a) % x.ndim for a in listed) if x.ndim else []
        kept = [a for a in range(x.ndim) if a not in axes]
        sizes = [math.prod(x.shape[a] for a in part) for part in (kept, axes)]
        rows = np.ascontiguousarray(x.transpose(kept + axes).reshape(sizes))
        shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a in kept]
        return np.asarray(of_rows(rows, **attrs)).reshape(shape)

    return kernel


def along_axis(of_last: Function) -> Function:
    """From a function that works along the last axis and keeps the shape."""

    @wraps(of_last, assigned=["__name__"], updated=[])
    def kernel(*inputs: Array, axis: int) -> Array:
        if inputs[0].size == 0:
            return inputs[0].copy()
        moved = [np.ascontiguousarray(np.atleast_1d(x).swapaxes(axis, -1)) for x in inputs]
        return of_last(*moved).swapaxes(axis, -1).reshape(inputs[0].shape)

    return kernel


def total(x: Array) -> Array:
    return np.ascontiguousarray(x).sum(-1, keepdims=True)


def average(x: Array) -> Array:
    return total(x) / x.shape[-1]


def largest(x: Array) -> Array:
    return x.max(-1, keepdims=True, initial=-INF)


def running(x: Array, accumulator: Any = None) -> Array:
    """The sum along the last axis, one term after another."""
    if x.shape[-1] == 0:
        return total(x)
    return np.add.accumulate(x.astype(accumulator or x.dtype), -1)[..., -1:].astype(x.dtype)


def in_blocks(x: Array, width: int, fill: float = 0) -> Array:
    """The last axis, padded and split in two."""
    count = -(-x.shape[-1] // width)
    padding = np.full((*x.shape[:-1], count * width - x.shape[-1]), fill, x.dtype)
    return np.concatenate([x, padding], -1).reshape(*x.shape[:-1], count, width)


def whole_blocks(x: Array, width: int, past: int = 0) -> Array:
    """Less the partial block at the end of the last axis, if that is longer than `past`."""
    length = x.shape[-1]
    return x[..., : length - length % width] if length > max(past, width) else x


def softmax_with(
    peak: Function = largest, add: Function = total, exp: Function = np.exp
) -> Function:
    def of_last(x: Array) -> Array:
        weights = exp(x - peak(x))
        return weights / add(weights)

    return along_axis(of_last)


def two_pass(x: Array, mean: Function = average) -> tuple[Array, Array]:
    centre = mean(x)
    return centre, mean(np.square(x - centre))


def one_pass(x: Array) -> tuple[Array, Array]:
    centre = average(x)
    return centre, np.maximum(average(x * x) - centre * centre, 0)


def layer_norm_with(moments: Function) -> Function:
    def kernel(x: Array, weight: Array, bias: Array, eps: float) -> Array:
        centre, variance = moments(x)
        return (x - centre) * (1 / np.sqrt(variance + eps)) * weight + bias

    return kernel


def rms_norm_with(mean_square: Function) -> Function:
    return lambda x, weight, eps: x * (1 / np.sqrt(mean_square(x) + eps)) * weight


def per_channel(values: Array, x: Array) -> Array:
    return values.reshape(-1, *[1] * (x.ndim - 2))


def group_norm_with(moments: Function) -> Function:
    def kernel(x: Array, weight: Array, bias: Array, groups: int, eps: float) -> Array:
        rows = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
        normal = layer_norm_with(moments)(rows, 1, 0, eps).reshape(x.shape)
        return normal * per_channel(weight, x) + per_channel(bias, x)

    return kernel


def summed_to(gradient: Array, like: Array, add: Function = total) -> Array:
    """Undoes a broadcast."""
    lead = gradient.ndim - like.ndim
    axes = tuple(a for a in range(gradient.ndim) if a < lead or like.shape[a - lead] == 1)
    return reduction(add)(gradient, axes, False).reshape(like.shape)


def routed(to_x: Function, to_y: Function) -> Function:
    """A gradient of two operands, from the share of `dout` that each gets."""
    return lambda x, y, dout: tuple(
        summed_to(np.where(share == 0, 0, dout * share.astype(dout.dtype)), like)
        for share, like in ((np.asarray(to_x(x, y)), x), (np.asarray(to_y(x, y)), y))
    )


def product_by_tiles(a: Array, b: Array, depth: int, keep: Function = np.asarray) -> Array:
    """`keep` is applied to the accumulator after each tile of the shared axis."""
    out = sound.matmul(a[..., :0], b[:0] if b.ndim == 1 else b[..., :0, :])
    for start in range(0, a.shape[-1], depth):
        tile = slice(start, start + depth)
        out = keep(out + sound.matmul(a[..., tile], b[tile] if b.ndim == 1 else b[..., tile, :]))
    return out


def attention_with(
    hidden: Function = lambda rows, columns: np.arange(columns) > np.arange(rows)[:, None],
    share: Function = lambda x, times: np.repeat(x, times, 1),
    scores: Function = lambda q, k, scale: q @ k.swapaxes(-1, -2) * scale,
    mix: Function = lambda s, v: sound.softmax(s, axis=-1) @ v,
    fill: float = -INF,
) -> Function:
    def kernel(q: Array, k: Array, v: Array, causal: bool, scale: float | None) -> Array:
        if not (q.size and k.size):
            return sound.attention(q, k, v, causal=causal, scale=scale)
        k, v = (share(x, q.shape[1] // x.shape[1]) for x in (k, v))
        s = scores(q, k, q.shape[-1] ** -0.5 if scale is None else scale)
        return mix(np.where(hidden(*s.shape[-2:]), fill, s) if causal else s, v)

    return kernel


def online_attention(s: Array, v: Array, tile: int, rescale: bool = True) -> Array:
    """softmax(s) @ v in one pass over tiles of keys, as in FlashAttention."""
    peak = np.full_like(s[..., :1], -INF)
    mass, out = np.zeros_like(peak), np.zeros((*s.shape[:-1], v.shape[-1]), s.dtype)
    for start in range(0, s.shape[-1], tile):
        part = s[..., start : start + tile]
        new = np.maximum(peak, largest(part))
        shift = np.where(new == -INF, 0, new)
        weights, factor = np.exp(part - shift), np.exp(peak - shift)
        mass = mass * factor + total(weights)
        out = out * (factor if rescale else 1) + weights @ v[..., start : start + tile, :]
        peak = new
    return out / mass


def online_softmax(x: Array, tile: int, guard: bool = True) -> Array:
    """Without the guard, a first tile that is all −inf gives −inf − −inf."""
    peak, mass = np.full_like(x[..., :1], -INF), np.zeros_like(x[..., :1])
    for start in range(0, x.shape[-1], tile):
        part = x[..., start : start + tile]
        new = np.maximum(peak, largest(part))
        shift = np.where(guard & (new == -INF), 0, new)
        peak, mass = new, mass * np.exp(peak - shift) + total(np.exp(part - shift))
    return np.exp(x - peak) / mass


def gelu_tanh(x: Array, cubic: float = 0.044715, root: float = math.sqrt(2 / math.pi)) -> Array:
    return 0.5 * x * (1 + np.tanh(root * (x + cubic * x * x * x)))


def dropout_with(draw: Function, keep: Function = lambda x, p: x / (1 - p)) -> Function:
    """`draw(generator, shape)` gives a uniform number for each element."""

    def kernel(x: Array, p: float, seed: int) -> tuple[Array, Array]:
        mask = np.broadcast_to(draw(np.random.default_rng(seed), x.shape) >= p, x.shape).copy()
        return np.where(mask, keep(x, p), 0) if p < 1 else np.zeros_like(x), mask

    return kernel


def uniform(generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return generator.random(shape)


def layer_norm_grad_with(moments: Function = two_pass, add: Function = total) -> Function:
    """`add` sums over the rows."""

    def kernel(x: Array, weight: Array, dy: Array, eps: float) -> tuple[Array, ...]:
        centre, variance = moments(x)
        factor = 1 / np.sqrt(variance + eps)
        normal, g = (x - centre) * factor, dy * weight
        dx = (g - average(g) - normal * average(g * normal)) * factor
        return dx, summed_to(dy * normal, weight, add), summed_to(dy, weight, add)

    return kernel


def scattered(index: Array, axis: int) -> tuple[Array, ...]:
    """Where each element of a scatter goes."""
    places = list(np.indices(index.shape))
    places[axis] = index
    return tuple(places)
