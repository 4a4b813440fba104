"""All that a fault's cause may say of a test, and which of some tests each statement is true of."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.results import Result
from optest.model.traits import HOLDINGS, TensorTraits, Traits

TestSet = int
"""A bit for each of the tests, by its place among them."""

NONEMPTY = "no tensor is empty"
_NONFINITE = ("nan", "inf", "-inf")
_USUAL_HOLDINGS = {"nan": 3.5, "row<-100": 4, ">80": 4.5, "large": 4.5, "zero": 5, "tie": 5}
_TILES = {8: 4, 4: 4.5, 16: 5, 32: 5, 2: 5.5, 64: 5.5, 128: 6, 256: 7, 512: 7, 1024: 7}
_MOST_VALUES = 40
"""A setting with more, such as a seed, tells tests apart and explains nothing."""


@dataclass(frozen=True)
class Condition:
    text: str
    bits: float
    """How far-fetched it is, as −log₂ of its chance to be a kernel's weak spot."""
    met: TestSet
    unmet: TestSet
    """Of a test that is in neither, it is not known."""
    alignment: int = 0
    """For one that says that a buffer is unaligned, the bytes that would align it."""


class _Statement(NamedTuple):
    text: str
    bits: float
    met: Array
    known: Array | bool = True
    alignment: int = 0


def set_of(marks: Array | Sequence[bool]) -> TestSet:
    return int.from_bytes(np.packbits(np.asarray(marks, bool), bitorder="little"), "little")


def places_in(tests: TestSet) -> list[int]:
    data = np.frombuffer(tests.to_bytes(tests.bit_length() // 8 + 1, "little"), np.uint8)
    return list(map(int, np.flatnonzero(np.unpackbits(data, bitorder="little"))))


def traits_or_outline(result: Result) -> Traits:
    """An older report has only the main input's shape and dtype."""
    return result.traits or Traits([TensorTraits("the main input", result.shape, result.dtype, "")])


def conditions_on(results: Sequence[Result], *, fenced: bool) -> list[Condition]:
    """Of those that divide the tests alike, the least far-fetched.

    `fenced` says that each buffer ends at a page, so that its size sets its alignment.
    """
    everyone, found = (1 << len(results)) - 1, dict[tuple[TestSet, TestSet], Condition]()
    for text, bits, marks, known, alignment in _statements(results, fenced):
        knowable = set_of(known) if isinstance(known, np.ndarray) else everyone
        met = set_of(marks) & knowable
        unmet = knowable & ~met
        if met and unmet and ((met, unmet) not in found or bits < found[met, unmet].bits):
            found[met, unmet] = Condition(text, bits, met, unmet, alignment)
    return list(found.values())


def _statements(results: Sequence[Result], fenced: bool) -> Iterator[_Statement]:
    traits = list(map(traits_or_outline, results))
    described = np.array([result.traits is not None for result in results])
    inputs, outputs = _by_name([t.inputs for t in traits]), _by_name([t.outputs for t in traits])
    main, alone = _Operand([each.inputs[0] for each in traits]), len(inputs) == 1
    yield from _dtypes("the dtype", [result.dtype for result in results], 3)
    backward = np.array([each.backward for each in traits])
    yield _Statement("the test is backward", 3, backward, described)
    yield _Statement("the test is forward", 5, ~backward, described)
    for name in dict.fromkeys(name for each in traits for name in each.attrs):
        yield from _settings(name, [each.attrs.get(name) for each in traits], 4)
    for name in dict.fromkeys(name for each in traits for name in each.features):
        yield _Statement(f"the test uses {name}", 4, np.array([name in t.features for t in traits]))

    for name, operand in inputs.items():
        rarity, of = float(name != traits[0].inputs[0].name), "" if alone else f" of {name}"
        yield _Statement(f"{name} is given", 5, operand.present, described)
        yield _Statement(f"{name} is left out", 5, ~operand.present, described)
        yield _Statement(f"{name} is empty", 2 + rarity, operand.size == 0)
        yield from _dtypes(f"the dtype of {name}", operand.dtypes, 5)
        yield from _layouts(name, operand.layouts, rarity)
        yield from _holdings(name, of, operand, rarity)
        yield from _shapes(name, of, operand, rarity)
        differs = [
            theirs not in (None, ours)
            for ours, theirs in zip(main.shapes, operand.shapes, strict=True)
        ]
        yield _Statement(f"the shape of {name} is not the main input's", 5, np.array(differs))
    for name, operand in outputs.items():
        yield from _shapes(name, f" of {name}", operand, 2.5)
    yield from _of_any_input(list(inputs.values()))
    tensors = [*inputs.items(), *outputs.items()]
    is_empty = np.any([operand.size == 0 for _, operand in tensors], 0)
    yield _Statement("a tensor is empty", 2.5, is_empty)
    yield _Statement(NONEMPTY, 4, ~is_empty, described)

    lengths = np.array([math.prod([t.inputs[0].shape[a] for a in t.row_axes]) for t in traits])
    lengths = np.where([bool(each.row_axes) for each in traits], lengths, -1)
    yield from _sizes("the length of a row", lengths, 0.25)
    yield from _sizes(
        "the number of rows", np.where(lengths > 0, main.size // np.maximum(lengths, 1), -1), 1
    )
    last = np.array([each.row_axes == [len(each.inputs[0].shape) - 1] for each in traits])
    yield _Statement("rows do not run along the last axis", 4.5, ~last, lengths >= 0)
    for width in (16, 32, 64, 8) if fenced else ():
        unaligned = {name: operand.unaligned(width) for name, operand in tensors}
        bits = 3 + math.log2(width) / 8
        yield _Statement(
            f"a buffer is not aligned to {width} bytes",
            bits,
            np.any(list(unaligned.values()), 0),
            described,
            width,
        )
        for name, marks in unaligned.items():
            yield _Statement(
                f"{name} is not aligned to {width} bytes", bits + 1, marks, described, width
            )


class _Operand:
    """One input or output through all the tests. A size is −1 where a test has no such thing."""

    def __init__(self, tensors: Sequence[TensorTraits | None]) -> None:
        self.present = np.array([t is not None for t in tensors])
        self.shapes = [t and t.shape for t in tensors]
        self.dtypes = [t and t.dtype for t in tensors]
        self.layouts = [(t and t.layout) or None for t in tensors]
        self.size = np.array([-1 if s is None else math.prod(s) for s in self.shapes], float)
        self.was_read = np.array([t is None or t.holds is not None for t in tensors])
        self._holders: dict[str, list[int]] = {}
        for place, tensor in enumerate(tensors):
            for name in (tensor and tensor.holds) or ():
                self._holders.setdefault(name, []).append(place)

    def holds(self, *names: str) -> Array:
        marks = np.zeros(len(self.present), bool)
        for name in names:
            marks[self._holders.get(name, [])] = True
        return marks

    def axis(self, at: int) -> Array:
        return np.array([s[at] if s and -len(s) <= at < len(s) else -1 for s in self.shapes])

    def unaligned(self, width: int) -> Array:
        itemsize = np.array(
            [DTYPES[name].itemsize if name in DTYPES else 0 for name in self.dtypes]
        )
        is_offset = np.array([layout == "offset" for layout in self.layouts])
        return np.asarray(np.where(is_offset, 1, self.size) * itemsize % width != 0)


def _by_name(tests: Sequence[Sequence[TensorTraits]]) -> dict[str, _Operand]:
    columns: dict[str, list[TensorTraits | None]] = {}
    for place, tensors in enumerate(tests):
        for tensor in tensors:
            if tensor.name not in columns:
                columns[tensor.name] = [None] * len(tests)
            columns[tensor.name][place] = tensor
    return {name: _Operand(column) for name, column in columns.items()}


def _marks(values: Sequence[str | None]) -> tuple[dict[str, Array], Array]:
    """For each value the tests that have it, and those that have any."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    coded = np.array([codes[value] for value in values])
    few = codes.items() if len(codes) <= _MOST_VALUES else ()
    return {v: coded == code for v, code in few if v is not None}, coded != codes.get(None, -1)


def _settings(subject: str, values: Sequence[str | None], bits: float) -> Iterator[_Statement]:
    marks, known = _marks(values)
    for value, met in marks.items():
        yield _Statement(f"{subject} is {value}", bits, met, known)
        yield _Statement(f"{subject} is not {value}", bits + 0.5, ~met, known)


def _dtypes(subject: str, names: Sequence[str | None], bits: float) -> Iterator[_Statement]:
    yield from _settings(subject, names, bits)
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
            yield _Statement(f"{subject} is {family}", bits + 0.25, met, known)


def _layouts(name: str, layouts: Sequence[str | None], rarity: float) -> Iterator[_Statement]:
    marks, known = _marks(layouts)
    for layout, met in marks.items():
        bits = rarity + (6 if layout == "contiguous" else 3)
        yield _Statement(
            f"{name} has the layout {layout}", bits, met, known, 16 * (layout == "offset")
        )
    yield _Statement(f"{name} is not contiguous", 3.25 + rarity, _has_gaps(layouts), known)


def _has_gaps(layouts: Iterable[str | None]) -> Array:
    return np.array([layout not in (None, "contiguous", "offset") for layout in layouts])


def _holdings(name: str, of: str, operand: _Operand, rarity: float) -> Iterator[_Statement]:
    read = operand.was_read
    for key, words in HOLDINGS.items():
        bits = _USUAL_HOLDINGS.get(key, 5.5) + rarity
        yield _Statement(words.format(name, of=of), bits, operand.holds(key), read)
    nonfinite = operand.holds(*_NONFINITE)
    yield _Statement(f"{name} holds NaN or infinity", 3 + rarity, nonfinite, read)
    yield _Statement(f"{name} holds an infinity", 4 + rarity, operand.holds("inf", "-inf"), read)
    yield _Statement(f"{name} is finite", 6 + rarity, ~nonfinite, read)
    for limit in (10, 80):
        met = operand.holds(f">{limit}", f"<-{limit}")
        yield _Statement(f"{name} holds a magnitude over {limit}", 5.5 + rarity, met, read)


def _of_any_input(inputs: Sequence[_Operand]) -> Iterator[_Statement]:
    read = np.all([operand.was_read for operand in inputs], 0)
    kinds = {"NaN or infinity": _NONFINITE, "NaN": ("nan",), "a magnitude over 10,000": ("large",)}
    for words, keys in kinds.items():
        met = np.any([operand.holds(*keys) for operand in inputs], 0)
        yield _Statement(f"an input holds {words}", 4.75, met, read | met)
    gaps = np.any([_has_gaps(operand.layouts) for operand in inputs], 0)
    yield _Statement("an input is not contiguous", 4.5, gaps)
    offset = np.any([[each == "offset" for each in operand.layouts] for operand in inputs], 0)
    yield _Statement("an input has the layout offset", 4.5, offset, alignment=16)


def _shapes(name: str, of: str, operand: _Operand, rarity: float) -> Iterator[_Statement]:
    yield from _sizes(f"the last axis{of}", operand.axis(-1), rarity)
    yield from _sizes(f"the size of {name}", operand.size, rarity + 0.5)
    yield from _sizes(f"the second last axis{of}", operand.axis(-2), rarity + 1.5)
    yield from _sizes(f"the first axis{of}", operand.axis(0), rarity + 2)
    yield from _sizes(f"the second axis{of}", operand.axis(1), rarity + 2.5)
    ranks = np.array([-1 if shape is None else len(shape) for shape in operand.shapes])
    yield _Statement(f"{name} is a scalar", 4 + rarity, ranks == 0)
    for rank in range(1, int(ranks.max())):
        axes = "one axis" if rank == 1 else f"{rank} axes"
        yield _Statement(f"{name} has more than {axes}", 5.5 + rarity, ranks > rank)
        yield _Statement(f"{name} has {axes}", 7 + rarity, ranks == rank)


def _sizes(subject: str, sizes: Array, rarity: float) -> Iterator[_Statement]:
    """A scalar has no last axis, so it is neither odd nor even."""
    has = sizes >= 0
    whole = np.minimum(sizes, 2.0**62).astype(np.int64)
    yield _Statement(f"{subject} is 0", 4 + rarity, sizes == 0)
    yield _Statement(f"{subject} is 1", 4 + rarity, sizes == 1)
    yield _Statement(f"{subject} is over 1", 4.5 + rarity, sizes > 1)
    for tile, bits in _TILES.items():
        fits = (whole & (tile - 1)) == 0
        words = "odd" if tile == 2 else f"no multiple of {tile:,}"
        yield _Statement(f"{subject} is {words}", bits + rarity, has & ~fits)
        yield _Statement(f"{subject} is a multiple of {tile:,}", bits + 1.5 + rarity, has & fits)
    is_power = (whole & (whole - 1)) == 0
    yield _Statement(f"{subject} is no power of 2", 6.5 + rarity, has & ~is_power)
    # Of limits that divide the tests alike, the first is kept: the one that claims least.
    limits = [1 << power for power in range(1, int(whole.max()).bit_length() + 1)]
    for limit in limits:
        yield _Statement(f"{subject} is over {limit:,}", 6.5 + rarity, sizes > limit)
        yield _Statement(f"{subject} is {limit:,} or more", 7.5 + rarity, sizes >= limit)
    for limit in reversed(limits):
        yield _Statement(f"{subject} is below {limit:,}", 7 + rarity, has & (sizes < limit))
