"""All that a fault's cause may say of a test, and how likely each is to be a kernel's weak spot."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.results import RED, Result
from optest.model.traits import HOLDINGS, Traits
from optest.report.operands import Operand, operands_by_name, traits_or_outline

Topic = Literal["history", "setting", "dtype", "layout", "values", "size"]
NONEMPTY = "no tensor is empty"
_NONFINITE = ("nan", "inf", "-inf")
_USUAL_HOLDINGS = {"nan": 3.5, "row<-100": 4, ">80": 4.5, "large": 4.5, "zero": 5, "tie": 5}
_TILES = {8: 4, 4: 4.5, 16: 5, 32: 5, 2: 5.5, 64: 5.5, 128: 6, 256: 7, 512: 7, 1024: 7}
_VECTOR_BYTES = 16
_MOST_VALUES = 40
"""A setting with more, such as a seed, tells tests apart and explains nothing."""
_BITS_AT_ERRORS, _BITS_ELSEWHERE = -1.5, 5
"""Added for values on which the wrong elements depend, and for values that lie elsewhere."""


class Statement(NamedTuple):
    text: str
    bits: float
    """How far-fetched it is as a cause, as -log2 of its chance."""
    met: Array
    known: Array | bool = True
    alignment: int = 0
    """For one that says that a buffer is unaligned, the bytes that would align it."""


def statements_about(results: Sequence[Result]) -> dict[Topic, list[Statement]]:
    traits = list(map(traits_or_outline, results))
    described = np.array([result.traits is not None for result in results])
    inputs = operands_by_name([each.inputs for each in traits])
    outputs = operands_by_name([each.outputs for each in traits])
    main = Operand([each.inputs[0] for each in traits])
    follows = np.array([bool(result.after) for result in results])
    found: dict[Topic, list[Statement]] = {
        # Such a test was made, or found by trial, to show just that.
        "history": [Statement("another call came first in the same process", -1, follows)],
        "setting": list(_settings(traits, described)),
        "dtype": list(_dtypes("the dtype", [result.dtype for result in results], 3)),
        "layout": list(_layouts_of_any(list(inputs.values()))),
        "values": list(_values_of_any(list(inputs.values()))),
        "size": list(_rows(traits, main)),
    }
    for name, operand in inputs.items():
        rarity = float(name != traits[0].inputs[0].name)
        of = f" of {name}" * (len(inputs) > 1)
        pairs = zip(main.shapes, operand.shapes, strict=True)
        differs = np.array([theirs not in (None, ours) for ours, theirs in pairs])
        found["setting"] += [
            Statement(f"{name} is given", 5, operand.present, described),
            Statement(f"{name} is left out", 5, ~operand.present, described),
        ]
        found["dtype"] += _dtypes(f"the dtype of {name}", operand.dtypes, 5)
        found["layout"] += _layouts(name, operand, rarity)
        found["values"] += _values(name, of, operand, rarity)
        found["size"] += [
            Statement(f"{name} is empty", 2 + rarity, operand.size == 0),
            Statement(f"the shape of {name} is not the main input's", 5, differs),
            *_shapes(name, of, operand, rarity),
        ]
    for name, operand in outputs.items():
        found["size"] += _shapes(name, f" of {name}", operand, 2.5)
    tensors = {**outputs, **inputs}
    is_empty = np.any([operand.size == 0 for operand in tensors.values()], 0)
    found["size"].append(Statement("a tensor is empty", 2.5, is_empty))
    found["size"].append(Statement(NONEMPTY, 4, ~is_empty, described))
    found["layout"] += _alignments(results, tensors, described)
    return found


def _marks(values: Sequence[str | None]) -> tuple[dict[str, Array], Array]:
    """For each value the tests that have it, and those that have any."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    coded = np.array([codes[value] for value in values])
    few = codes.items() if len(codes) <= _MOST_VALUES else ()
    return {v: coded == code for v, code in few if v is not None}, coded != codes.get(None, -1)


def _choices(subject: str, values: Sequence[str | None], bits: float) -> Iterator[Statement]:
    """Kernels are written for the usual value, and are seldom right for just a rare one."""
    marks, known = _marks(values)
    most = max(map(np.count_nonzero, marks.values()), default=0)
    for value, met in marks.items():
        rarity = math.log2(most / np.count_nonzero(met))
        yield Statement(f"{subject} is {value}", bits, met, known)
        yield Statement(f"{subject} is not {value}", bits + 0.5 + 2 * rarity, ~met, known)


def _settings(traits: Sequence[Traits], described: Array) -> Iterator[Statement]:
    backward = np.array([each.backward for each in traits])
    yield Statement("the test is backward", 3, backward, described)
    yield Statement("the test is forward", 5, ~backward, described)
    has_rows = np.array([bool(each.row_axes) for each in traits])
    last = np.array([each.row_axes == [len(each.inputs[0].shape) - 1] for each in traits])
    yield Statement("rows do not run along the last axis", 4.5, ~last, has_rows)
    for name in dict.fromkeys(name for each in traits for name in each.attrs):
        values = [each.attrs.get(name) for each in traits]
        yield from _choices(name, values, 4)
        yield from _ranges(name, values)
    for name in dict.fromkeys(name for each in traits for name in each.features):
        yield Statement(f"the test uses {name}", 4, np.array([name in t.features for t in traits]))


def _ranges(name: str, values: Sequence[str | None]) -> Iterator[Statement]:
    """For an attr that is a number or a list of them."""
    numbers = {value: _numbers_in(value or "") for value in set(values)}
    known = np.array([value is not None for value in values])
    lows = np.array([min(numbers[value], default=math.nan) for value in values])
    highs = np.array([max(numbers[value], default=math.nan) for value in values])
    verb = "has an item" if any(len(each) > 1 for each in numbers.values()) else "is"
    yield Statement(f"{name} {verb} below 0", 4.75, lows < 0, known)
    yield Statement(f"{name} {verb} over 0", 4.75, highs > 0, known)
    yield Statement(f"{name} {verb} over 1", 4.75, highs > 1, known)
    yield Statement(f"the items of {name} differ", 4.75, lows < highs, known)


def _numbers_in(text: str) -> list[float]:
    try:
        return [float(item) for item in text.strip("[]").split(",")]
    except ValueError:
        return []


def _dtypes(subject: str, names: Sequence[str | None], bits: float) -> Iterator[Statement]:
    yield from _choices(subject, names, bits)
    marks, known = _marks(names)
    dtypes = [DTYPES[name] for name in marks if name in DTYPES]
    families = {
        "a float of under 32 bits": [d for d in dtypes if d.is_narrow],
        "a float": [d for d in dtypes if d.is_float],
        "an integer": [d for d in dtypes if d.kind in ("int", "uint")],
        "a signed integer": [d for d in dtypes if d.kind == "int"],
        "unsigned": [d for d in dtypes if d.kind == "uint"],
        "64 bits wide": [d for d in dtypes if d.itemsize == 8],
    }
    for family, members in families.items():
        if members:
            met = np.any([marks[dtype.name] for dtype in members], 0)
            yield Statement(f"{subject} is {family}", bits + 0.25, met, known)


def _layouts(name: str, operand: Operand, rarity: float) -> Iterator[Statement]:
    marks, known = _marks(operand.layouts)
    for layout, met in marks.items():
        bits = rarity + (6 if layout == "contiguous" else 3)
        alignment = _VECTOR_BYTES * (layout == "offset")
        yield Statement(f"{name} has the layout {layout}", bits, met, known, alignment)
    yield Statement(f"{name} is not contiguous", 3.25 + rarity, operand.has_gaps, known)


def _layouts_of_any(inputs: Sequence[Operand]) -> Iterator[Statement]:
    gaps = np.any([operand.has_gaps for operand in inputs], 0)
    yield Statement("an input is not contiguous", 4.5, gaps)
    offset = np.any([operand.is_offset for operand in inputs], 0)
    yield Statement("an input has the layout offset", 4.5, offset, alignment=_VECTOR_BYTES)


def _alignments(
    results: Sequence[Result], tensors: Mapping[str, Operand], described: Array
) -> Iterator[Statement]:
    """A backend file's buffers end at a page, so their sizes set their alignment too.

    A lost tail also fails at such sizes. Only a failure at an offset with no tail tells them apart.
    """
    red = np.array([r.status in RED and any(k.entry for k in r.kernels) for r in results])
    offset = np.any([operand.is_offset for operand in tensors.values()], 0)
    for width in (_VECTOR_BYTES, 32, 64, 8) if (red & offset).any() else ():
        tails = {name: operand.ends_unaligned(width) for name, operand in tensors.items()}
        if (red & offset & ~(any_tail := np.any(list(tails.values()), 0))).any():
            bits, unaligned = 3 + math.log2(width) / 8, f"is not aligned to {width} bytes"
            yield Statement(f"a buffer {unaligned}", bits, offset | any_tail, described, width)
            for name, operand in tensors.items():
                met = operand.is_offset | tails[name]
                yield Statement(f"{name} {unaligned}", bits + 1, met, described, width)


def _holding(text: str, bits: float, operands: Sequence[Operand], *keys: str) -> Statement:
    """That any of the operands holds any of these."""
    met = np.any([operand.holds(keys) for operand in operands], 0)
    if (traced := met & np.any([operand.has_errors for operand in operands], 0)).any():
        at_errors = np.any([operand.holds(keys, at_errors=True) for operand in operands], 0)
        share = float(at_errors[traced].mean())
        is_rare = bool(met.mean() <= 0.5)  # what most tests hold lies under most errors too
        bits += is_rare * share * _BITS_AT_ERRORS + (1 - share) * _BITS_ELSEWHERE
    return Statement(text, bits, met, met | np.all([each.was_read for each in operands], 0))


def _values(name: str, of: str, operand: Operand, rarity: float) -> Iterator[Statement]:
    for key, words in HOLDINGS.items():
        bits = _USUAL_HOLDINGS.get(key, 5.5) + rarity
        yield _holding(words.format(name, of=of), bits, [operand], key)
    yield _holding(f"{name} holds NaN or infinity", 3 + rarity, [operand], *_NONFINITE)
    yield _holding(f"{name} holds an infinity", 4 + rarity, [operand], "inf", "-inf")
    yield Statement(f"{name} is finite", 6 + rarity, ~operand.holds(_NONFINITE), operand.was_read)
    for limit in (10, 80):
        text = f"{name} holds a magnitude over {limit}"
        yield _holding(text, 5.5 + rarity, [operand], f">{limit}", f"<-{limit}")


def _values_of_any(inputs: Sequence[Operand]) -> Iterator[Statement]:
    kinds = {"NaN or infinity": _NONFINITE, "NaN": ("nan",), "a magnitude over 10,000": ("large",)}
    for words, keys in kinds.items():
        yield _holding(f"an input holds {words}", 4.75, inputs, *keys)


def _rows(traits: Sequence[Traits], main: Operand) -> Iterator[Statement]:
    lengths = np.array([math.prod([t.inputs[0].shape[a] for a in t.row_axes]) for t in traits])
    lengths = np.where([bool(each.row_axes) for each in traits], lengths, -1)
    counts = np.where(lengths > 0, main.size // np.maximum(lengths, 1), -1)
    yield from _sizes("the length of a row", lengths, 0.25)
    yield from _sizes("the number of rows", counts, 1)


def _shapes(name: str, of: str, operand: Operand, rarity: float) -> Iterator[Statement]:
    yield from _sizes(f"the last axis{of}", operand.axis(-1), rarity)
    yield from _sizes(f"the size of {name}", operand.size, rarity + 0.5)
    yield from _sizes(f"the second last axis{of}", operand.axis(-2), rarity + 1.5)
    yield from _sizes(f"the first axis{of}", operand.axis(0), rarity + 2)
    yield from _sizes(f"the second axis{of}", operand.axis(1), rarity + 2.5)
    ranks = np.array([-1 if shape is None else len(shape) for shape in operand.shapes])
    yield Statement(f"{name} is a scalar", 4 + rarity, ranks == 0)
    for rank in range(1, int(ranks.max())):
        axes = "one axis" if rank == 1 else f"{rank} axes"
        yield Statement(f"{name} has more than {axes}", 5.5 + rarity, ranks > rank)
        yield Statement(f"{name} has {axes}", 7 + rarity, ranks == rank)


def _sizes(subject: str, sizes: Array, rarity: float) -> Iterator[Statement]:
    """A scalar has no last axis, so it is neither odd nor even."""
    has = sizes >= 0
    whole = np.minimum(sizes, 2.0**62).astype(np.int64)
    yield Statement(f"{subject} is 0", 4 + rarity, sizes == 0)
    yield Statement(f"{subject} is 1", 4 + rarity, sizes == 1)
    yield Statement(f"{subject} is over 1", 4.5 + rarity, sizes > 1)
    for tile, bits in _TILES.items():
        fits = (whole & (tile - 1)) == 0
        words = "odd" if tile == 2 else f"no multiple of {tile:,}"
        yield Statement(f"{subject} is {words}", bits + rarity, has & ~fits)
        is_multiple = (sizes > 0) & fits
        yield Statement(f"{subject} is a multiple of {tile:,}", bits + 1.5 + rarity, is_multiple)
    is_power = (whole & (whole - 1)) == 0
    yield Statement(f"{subject} is no power of 2", 6.5 + rarity, has & ~is_power)
    # Of limits that divide the tests alike, the first is kept: the one that claims least.
    limits = [1 << power for power in range(1, int(whole.max()).bit_length() + 1)]
    for limit in limits:
        yield Statement(f"{subject} is over {limit:,}", 6.5 + rarity, sizes > limit)
        yield Statement(f"{subject} is {limit:,} or more", 7.5 + rarity, sizes >= limit)
    for limit in reversed(limits):
        yield Statement(f"{subject} is below {limit:,}", 7 + rarity, has & (sizes < limit))
