import math

from optest.backends.array_kernels import Namespace, Tensor


def transpose(xp: Namespace, x: Tensor, *, axes: tuple[int, ...]) -> Tensor:
    return xp.moveaxis(x, axes, tuple(range(x.ndim))).copy()


def concat(xp: Namespace, *parts: Tensor, axis: int) -> Tensor:
    turned = [part.swapaxes(0, axis) for part in parts]
    out, start = xp.empty((sum(map(len, turned)), *turned[0].shape[1:]), parts[0].dtype), 0
    for part in turned:
        out[start : (start := start + len(part))] = part
    return out.swapaxes(0, axis)


def pad(
    xp: Namespace, x: Tensor, *, pads: tuple[int, ...], value: float, mode: str = "constant"
) -> Tensor:
    y = x.copy()
    for number, (before, after) in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        rows = y.swapaxes(0, -1 - number)
        kept = rows[max(-before, 0) : len(rows) - max(-after, 0)]
        grown = xp.full((len(rows) + before + after, *rows.shape[1:]), value, x.dtype)
        grown[max(before, 0) :][: len(kept)] = kept
        if mode != "constant":
            places, last = xp.arange(-before, len(rows) + after), len(rows) - 1
            grown = rows[places.clip(0, last) if mode == "edge" else last - abs(last - abs(places))]
        y = grown.swapaxes(0, -1 - number)
    return y


def tril(xp: Namespace, x: Tensor, *, k: int) -> Tensor:
    diagonal = xp.arange(x.shape[-1]) - xp.arange(x.shape[-2])[:, None]
    return xp.where(diagonal <= k, x, xp.zeros((), x.dtype))


def take(xp: Namespace, x: Tensor, index: Tensor, *, axis: int) -> Tensor:
    return x[(*[slice(None)] * (axis % x.ndim), index, ...)]


def scatter_add(xp: Namespace, x: Tensor, index: Tensor, src: Tensor, *, axis: int) -> Tensor:
    offsets = xp.zeros(index.shape, xp.int64)
    for at, along in enumerate(xp.indices(index.shape)):
        offsets += (index if at == axis % x.ndim else along) * math.prod(x.shape[at + 1 :])
    # CuPy's atomic adds take no narrow integers, and wrapping gives the same low bits.
    added = xp.zeros(x.size, x.dtype if x.dtype.kind == "f" else xp.uint64)
    used = src[tuple(map(slice, index.shape))]
    xp.add.at(added, offsets.ravel(), used.ravel().astype(added.dtype))
    return x + added.reshape(x.shape).astype(x.dtype)


def sort(xp: Namespace, x: Tensor, *, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    values, indices = xp.sort(x, axis), xp.argsort(x, axis)
    return (xp.flip(values, axis), xp.flip(indices, axis)) if descending else (values, indices)


def topk(xp: Namespace, x: Tensor, *, k: int, axis: int) -> tuple[Tensor, ...]:
    ranked = sort(xp, x, axis=axis, descending=True)
    return tuple(part.swapaxes(0, axis)[:k].swapaxes(0, axis) for part in ranked)
