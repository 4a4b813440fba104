"""The functions of `bind` for packed and block-scaled operands, and the `nc1hwc0` format."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from optest.backends.files.plan.arrangements import (
    Arrangement,
    arranging_functions,
    as_tensor,
    reshape,
    through,
    transpose,
)
from optest.backends.files.plan.values import Sizes
from optest.data.dtypes import DTYPES, Array

PAIRS = "float4_e2m1fn_x2"
"""PyTorch's name for bytes of two float4 values. To any other kernel they are uint8."""
WORDS = (*(f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)), PAIRS)
CHANNEL_BLOCKS = "nc1hwc0"
_GGUF_BLOCK = 32
_GGUF_SCALES = {"int8": "float16", "int4": "float16", "float4_e2m1fn": "float8_e8m0fnu"}
"""Of Q8_0, Q4_0 and MXFP4."""


def _count(value: Any, what: str) -> int:
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"{what} must be a whole number from 1, but is {value}")
    return value


def _pad(tensor: Any, multiple: int, axis: int = -1) -> Arrangement:
    """With zero bits, up to a multiple."""
    axis = normalize_axis_index(axis, as_tensor(tensor).ndim)
    size, shape = tensor.shape[axis], list(tensor.shape)
    shape[axis] += -size % _count(multiple, "the multiple")
    kept = (*[slice(None)] * axis, slice(size))

    def padded(array: Array) -> Array:
        whole = np.zeros(shape, f"u{array.itemsize}").view(array.dtype)
        whole[kept] = array
        return whole

    return through(tensor, shape, padded, lambda array: array[kept])


def _bits(tensor: Any) -> Arrangement:
    own = DTYPES[as_tensor(tensor).dtype]
    seen = through(tensor, tensor.shape, lambda a: a.view(own.bits), lambda a: a.view(own.numpy))
    return replace(seen, dtype=own.bits.name, is_encoded=True)


def _order(order: Any, per_word: int, span: int | None, size: int) -> list[int]:
    """Which element of a run lies at each place, from the lowest bits of its first word."""
    if span is not None and order != "halves":
        raise ValueError("span goes with order='halves'")
    if order == "halves":
        run = _count(span, "span") if span is not None else max(size + -size % per_word, per_word)
        found = np.arange(run - run % 2).reshape(2, -1).T.ravel().tolist() + [run - 1] * (run % 2)
    else:
        places = list(range(per_word))
        named = {"low_first": places, "high_first": places[::-1], "awq": places[::2] + places[1::2]}
        if not isinstance(order, tuple) and order not in named:
            raise ValueError(f"order must be a list, or one of {', '.join([*named, 'halves'])}")
        found = list(order) if isinstance(order, tuple) else named[order]
    if not found or len(found) % per_word or sorted(found) != list(range(len(found))):
        raise ValueError(f"the order must fill whole words of {per_word}, with each index once")
    return found


def _pack(
    tensor: Any,
    axis: int = -1,
    into: str = "uint8",
    order: Any = "low_first",
    span: int | None = None,
    offset: int = 0,
) -> Arrangement:
    """Several elements to a word. Each is stored as its bits plus `offset`, less any carry."""
    own, axis = DTYPES[as_tensor(tensor).dtype], normalize_axis_index(axis, tensor.ndim)
    if into not in WORDS:
        raise ValueError(f"into must be an integer dtype, or {PAIRS}")
    word = DTYPES["uint8" if into == PAIRS else into]
    if own.width >= word.width:
        raise ValueError(f"{own.name} is not narrower than {word.name}; see `dtypes` and `when`")
    if not isinstance(offset, int) or (offset and own.is_float):
        raise ValueError("offset must be a whole number, and is for integers only")
    per_word, mask = word.width // own.width, (1 << own.width) - 1
    places = _order(order, per_word, span, tensor.shape[axis])
    padded = _pad(tensor, len(places), axis)
    others, size = (*padded.shape[:axis], *padded.shape[axis + 1 :]), padded.shape[axis]
    runs, words = (*others, size // len(places), len(places)), (*others, size // per_word, per_word)
    shifts = np.arange(0, word.width, own.width).astype(word.bits)

    def packed(array: Array) -> Array:
        codes = (np.moveaxis(array.view(own.bits), axis, -1) + (offset & mask)) & mask
        fields = codes.reshape(runs)[..., places].reshape(words).astype(word.bits)
        joined = np.bitwise_or.reduce(fields << shifts, axis=-1)
        return np.asarray(np.moveaxis(joined, -1, axis)).view(word.numpy)

    def unpacked(array: Array) -> Array:
        fields = np.moveaxis(array.view(word.bits), axis, -1)[..., None] >> shifts
        codes = (fields.astype(own.bits) - (offset & mask)) & mask
        in_order = codes.reshape(runs)[..., np.argsort(places)].reshape(*others, size)
        return np.asarray(np.moveaxis(in_order, -1, axis)).view(own.numpy)

    shape = (*others[:axis], size // per_word, *others[axis:])
    result = through(padded, shape, packed, unpacked)
    return replace(result, dtype=word.name, is_encoded=True, torch_dtype=PAIRS * (into == PAIRS))


def _swizzle(tensor: Any) -> Arrangement:
    """In tiles of 128 rows and 4 columns, within which rows that are 32 apart are neighbours."""
    if as_tensor(tensor).ndim < 2:
        raise ValueError("the scales need two axes: rows, and blocks")
    padded = _pad(_pad(tensor, 128, -2), 4)
    *outer, rows, columns = padded.shape
    tiles, first = reshape(padded, *outer, rows // 128, 4, 32, columns // 4, 4), len(outer)
    order = (*range(first), *(first + axis for axis in (0, 3, 2, 1, 4)))
    return reshape(transpose(tiles, order), tuple(padded.shape))


def _interleave(*tensors: Any, sizes: tuple[int, ...] = ()) -> Arrangement:
    """The bytes of an array of structs along the last axis. `sizes` are the fields' lengths."""
    if not isinstance(sizes, tuple) or len(sizes) != len(tensors) or not sizes:
        raise ValueError("sizes must say how many elements of each tensor a block holds")
    padded = [_pad(tensor, size) for tensor, size in zip(tensors, sizes, strict=True)]
    pairs = zip(padded, sizes, strict=True)
    parts = [reshape(p, (*p.shape[:-1], p.shape[-1] // size, size)) for p, size in pairs]
    if len({part.shape[:-1] for part in parts}) > 1:
        found = " and ".join(str(list(part.shape[:-1])) for part in parts)
        raise ValueError(f"the tensors make {found} blocks; say under `when` what `block` must be")
    ends = list(itertools.accumulate(part.shape[-1] * part.itemsize for part in parts))
    *outer, count = blocks = parts[0].shape[:-1]

    def pack(arrays: Mapping[str, Array]) -> Array:
        fields = [np.array(part.pack(arrays), order="C").view(np.uint8) for part in parts]
        return np.concatenate(fields, -1).reshape(*outer, count * ends[-1])

    def unpack(array: Array) -> Iterator[tuple[str, Array]]:
        fields = np.split(array.reshape(*blocks, ends[-1]), ends[:-1], -1)
        for part, field in zip(parts, fields, strict=True):
            yield from part.unpack(field.copy().view(DTYPES[part.dtype].numpy))

    sources = tuple(source for part in parts for source in part.sources)
    return Arrangement(
        Sizes((*outer, count * ends[-1])),
        "uint8",
        sources,
        pack,
        unpack,
        repeats=any(part.repeats for part in parts) or len(set(sources)) < len(sources),
        is_encoded=True,
        has_structs=True,
    )


def _gguf(values: Any, scale: Any) -> Arrangement:
    """Q8_0, Q4_0 or MXFP4, by the values' dtype."""
    dtypes = as_tensor(values).dtype, as_tensor(scale).dtype
    if dtypes not in _GGUF_SCALES.items():
        known = ", ".join(f"{own} with {other}" for own, other in _GGUF_SCALES.items())
        raise ValueError(f"GGUF has {known} scales, but not {' with '.join(dtypes)}")
    if values.dtype == "int8":
        return _interleave(scale, values, sizes=(1, _GGUF_BLOCK))
    offset = 8 * (values.dtype == "int4")
    nibbles = _pack(values, order="halves", span=_GGUF_BLOCK, offset=offset)
    return _interleave(scale, nibbles, sizes=(1, _GGUF_BLOCK // 2))


def in_channel_blocks(tensor: Any, c0: int | None = None) -> Arrangement:
    """Ascend's NC1HWC0: the channels in blocks of 16, or of 32 if each is a byte."""
    if as_tensor(tensor).ndim != 4:
        raise ValueError(f"{CHANNEL_BLOCKS} is for 4 axes, not {tensor.ndim}")
    c0 = (32 if tensor.itemsize == 1 else 16) if c0 is None else c0
    padded = _pad(tensor, c0, 1)
    batch, channels, height, width = padded.shape
    return transpose(reshape(padded, batch, channels // c0, c0, height, width), 0, 1, 3, 4, 2)


def bind_functions(own: str) -> dict[str, Callable[..., Any]]:
    return {
        **arranging_functions(own),
        "pad": _pad,
        "bits": _bits,
        "pack": _pack,
        "swizzle": _swizzle,
        "interleave": _interleave,
        "gguf": _gguf,
        CHANNEL_BLOCKS: in_channel_blocks,
    }
