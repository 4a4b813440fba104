"""`bind` and `format`: a buffer as a rearrangement of the op's tensors, and the way back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from optest.backends.files.plan.values import ARITHMETIC, Measured, Sizes, dtype_names
from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import widen
from optest.model.programs import Shape

_AXIS_NAMES = ("nchw", "oihw", "kcrs", "ncw", "ncl", "ncdhw", "bhsd", "bhld")
"""The order in which ops have their axes, in each common lettering."""


@dataclass(frozen=True)
class Arrangement(Measured):
    shape: Sizes
    dtype: str
    sources: tuple[str, ...]
    pack: Callable[[Mapping[str, Array]], Array]
    unpack: Callable[[Array], Iterator[tuple[str, Array]]]
    """Each source's values, in the arrangement's dtype."""
    plain: bool = False
    """It is its one source, as it is."""
    repeats: bool = False
    """It holds elements more than once, so that it cannot be an output."""
    is_encoded: bool = False
    """Its elements hold the bits of its sources', and not their values."""
    has_structs: bool = False
    """Its bytes are those of an array of structs."""
    torch_dtype: str = ""
    """What PyTorch is to see it as, where optest has no such dtype."""


def as_it_is(name: str, shape: Shape, dtype: str) -> Arrangement:
    def unpack(array: Array) -> Iterator[tuple[str, Array]]:
        yield name, array

    return Arrangement(Sizes(shape), dtype, (name,), lambda arrays: arrays[name], unpack, True)


def format_axes(spelling: str) -> tuple[int, ...] | None:
    for names in _AXIS_NAMES:
        if sorted(names) == sorted(spelling):
            return tuple(map(names.index, spelling))
    return None


def as_tensor(value: Any) -> Arrangement:
    if not isinstance(value, Arrangement):
        raise TypeError(f"{value} is not a tensor")
    return value


def through(
    inner: Arrangement,
    shape: Sequence[int],
    there: Callable[[Array], Array],
    back: Callable[[Array], Array],
) -> Arrangement:
    return replace(
        inner,
        shape=Sizes(shape),
        pack=lambda arrays: there(inner.pack(arrays)),
        unpack=lambda array: inner.unpack(back(array)),
        plain=False,
    )


def _listed(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Takes `f(x, 1, 0)` and `f(x, (1, 0))` alike."""
    return items[0] if len(items) == 1 and isinstance(items[0], tuple) else items


def transpose(tensor: Any, *order: Any, axes: tuple[int, ...] = ()) -> Arrangement:
    """With no axes, swaps the last two."""
    count = as_tensor(tensor).ndim
    swapped = (*range(count - 2), *reversed(range(count)[-2:]))
    axes = normalize_axis_tuple(axes or _listed(order) or swapped, count)
    if len(axes) != count:
        raise ValueError(f"the tensor has {count} axes, not {len(axes)}")
    inverse = [axes.index(axis) for axis in range(count)]
    shape = [tensor.shape[axis] for axis in axes]
    return through(tensor, shape, lambda a: a.transpose(axes), lambda a: a.transpose(inverse))


def reshape(tensor: Any, *sizes: Any, shape: tuple[int, ...] = ()) -> Arrangement:
    shape = np.broadcast_to(0, as_tensor(tensor).shape).reshape(shape or _listed(sizes)).shape
    return through(tensor, shape, lambda a: a.reshape(shape), lambda a: a.reshape(tensor.shape))


def _broadcast_to(tensor: Any, shape: tuple[int, ...]) -> Arrangement:
    shape = np.broadcast_to(np.broadcast_to(0, as_tensor(tensor).shape), shape).shape
    spread = through(tensor, shape, lambda a: np.broadcast_to(a, shape), lambda a: a)
    return replace(spread, repeats=True)


def _cast(dtype: str, tensor: Any) -> Arrangement:
    if as_tensor(tensor).dtype == dtype:
        return as_tensor(tensor)
    own, wanted = DTYPES[tensor.dtype], DTYPES[dtype]

    def convert(array: Array) -> Array:
        """ml_dtypes has no cast between some of its types."""
        return (array if own.in_numpy or wanted.in_numpy else widen(array)).astype(wanted.numpy)

    def back(array: Array) -> Array:
        if tensor.is_encoded:  # what lies under it reads the bits
            return array.astype(own.numpy)
        return array if own.in_numpy or wanted.in_numpy else widen(array)

    return replace(through(tensor, tensor.shape, convert, back), dtype=dtype, torch_dtype="")


def _concat(*tensors: Any, axis: int = 0) -> Arrangement:
    parts = [as_tensor(tensor) for tensor in _listed(tensors)]
    axis = normalize_axis_index(axis, parts[0].ndim)
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    if any(part.shape != (*before, part.shape[axis], *after) for part in parts):
        raise ValueError(f"the shapes {' and '.join(str(list(p.shape)) for p in parts)} differ")
    if len({part.dtype for part in parts}) > 1:
        raise ValueError("the tensors differ in dtype")
    ends = np.cumsum([part.shape[axis] for part in parts]).tolist()

    def unpack(array: Array) -> Iterator[tuple[str, Array]]:
        for part, piece in zip(parts, np.split(array, ends[:-1], axis), strict=True):
            yield from part.unpack(piece)

    sources = tuple(source for part in parts for source in part.sources)
    return Arrangement(
        Sizes((*before, ends[-1], *after)),
        parts[0].dtype,
        sources,
        lambda arrays: np.concatenate([part.pack(arrays) for part in parts], axis),
        unpack,
        repeats=any(part.repeats for part in parts) or len(set(sources)) < len(sources),
        is_encoded=any(part.is_encoded for part in parts),
        torch_dtype=parts[0].torch_dtype,
    )


def _stack(*tensors: Any, axis: int = 0) -> Arrangement:
    parts = [as_tensor(tensor) for tensor in _listed(tensors)]
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return _concat(*(reshape(p, (*p.shape[:axis], 1, *p.shape[axis:])) for p in parts), axis=axis)


def arranging_functions(own: str) -> dict[str, Callable[..., Any]]:
    return {
        **ARITHMETIC,
        **{name: partial(_cast, dtype) for name, dtype in dtype_names(own).items()},
        "concat": _concat,
        "stack": _stack,
        "transpose": transpose,
        "reshape": reshape,
        "broadcast_to": _broadcast_to,
    }
