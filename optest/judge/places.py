"""Where the wrong elements are: in one part of the tensor, or at one kind of value."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.judge.coincidence import RARE, Clue, Sample, chance_inside

_CHUNK = 1 << 18
_LARGE = 2
"""The least magnitude that counts as large."""
_CLEARLY_WRONG = 4
"""An error, as a multiple of its allowance."""


def region_clue(wrong: Array, coupled: Sequence[int]) -> Clue | None:
    """Along the `coupled` axes one cause spoils many elements, which therefore count as one."""
    along = {axis: _range_clue(wrong, axis, coupled) for axis in range(wrong.ndim)}
    found = [clue for clue in along.values() if clue]
    if wrong.ndim > 1 and len(found) != 1 and not coupled and (tail := _flat_tail(wrong)):
        return tail
    if not found:
        return _flat_tail(wrong) if not coupled else None
    text = "only " + " and ".join(clue.text for clue in found)
    return Clue(sum(clue.chance for clue in found), text)


def _flat_tail(wrong: Array) -> Clue | None:
    count, length = int(np.count_nonzero(wrong)), wrong.size - int(wrong.argmax())
    chance = chance_inside(count, length, wrong.size)
    if chance > RARE or 2 * length > wrong.size or 4 * count < length:
        return None
    return Clue(chance, f"only in the last {_elements(length)}, in C order")


def _elements(count: int) -> str:
    return "element" if count == 1 else f"{count:,} elements"


def _range_clue(wrong: Array, axis: int, coupled: Sequence[int]) -> Clue | None:
    if merged := tuple(other for other in coupled if other != axis):
        wrong = np.asarray(wrong.any(merged, keepdims=True))
    others = tuple(other for other in range(wrong.ndim) if other != axis)
    hit, size = np.asarray(wrong.any(others)) if others else wrong, wrong.shape[axis]
    start, stop = int(hit.argmax()), size - int(hit[::-1].argmax())
    count, across = int(np.count_nonzero(wrong)), wrong.size // size
    last, span = size - start, stop - start
    # Some of a tail's elements may be right by luck, so the tail is tried even if its end is.
    tail = chance_inside(count, last * across, wrong.size)
    if tail <= RARE and 4 * (size - stop) <= last and (stop == size or across == 1):
        if 2 * last <= size:
            return Clue(tail, f"in the last {last:,} of the {size:,} along axis {axis}")
        if 3 * count >= last * across and start > 1:
            return Clue(tail, f"from index {start:,} on along axis {axis}")
    chance = chance_inside(count, span * across, wrong.size) + math.log(size - span + 1)
    if chance > RARE or 2 * span > size:
        return None
    indices = f"index {start:,}" if span == 1 else f"indices {start:,} to {stop - 1:,}"
    return Clue(chance, f"at {indices} of axis {axis}")


@dataclass(frozen=True)
class _Trait:
    """Something about the input elements that stand at an output element."""

    text: str
    inputs: Sequence[Array]
    score: Callable[..., Any]
    """Whether they have the trait, or for a magnitude, how much of it."""

    def at(self, places: Array | slice) -> Array:
        # A slice of `flat` copies element by element.
        flat = (a.reshape(-1) if a.flags.c_contiguous else a.flat for a in self.inputs)
        return np.asarray(self.score(*(widen(np.asarray(each[places])) for each in flat)))

    def chunks(self, wrong: Array) -> Iterator[tuple[Array, Array]]:
        for start in range(0, wrong.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            yield self.at(part), wrong.reshape(-1)[part]


def value_clue(wrong: Array, sample: Sample, inputs: Mapping[str, Array]) -> Clue | None:
    """`inputs` have the output's shape. What the sample suggests is checked on every element."""
    count = int(np.count_nonzero(wrong))
    if count == wrong.size:
        return None
    found = [_kind_clue(trait, wrong, count, sample) for trait in _kinds(inputs)]
    found += [_size_clue(trait, wrong, count, sample) for trait in _sizes(inputs)]
    return min(filter(None, found), key=lambda clue: clue.chance, default=None)


def _kinds(inputs: Mapping[str, Array]) -> Iterator[_Trait]:
    for name, array in inputs.items():
        yield _Trait(f"{name} is NaN", [array], np.isnan)
        yield _Trait(f"{name} is infinite", [array], np.isinf)
        yield _Trait(f"{name} is 0", [array], lambda x: x == 0)
    for (first, a), (second, b) in itertools.combinations(inputs.items(), 2):
        yield _Trait(f"{first} and {second} tie", [a, b], np.equal)
    if inputs:
        every = list(inputs.values())
        yield _Trait("an input is NaN", every, lambda *xs: np.isnan(xs).any(0))
        yield _Trait("an input is NaN or infinite", every, lambda *xs: ~np.isfinite(xs).all(0))


def _sizes(inputs: Mapping[str, Array]) -> Iterator[_Trait]:
    for name, array in inputs.items():
        yield _Trait(f"|{name}| is large, from ", [array], lambda x: np.abs(x * 1.0))
        yield _Trait(f"{name} is large, from ", [array], lambda x: x * 1.0)
        yield _Trait(f"{name} is far below 0, from -", [array], lambda x: x * -1.0)


def _kind_clue(trait: _Trait, wrong: Array, count: int, sample: Sample) -> Clue | None:
    if not trait.at(sample.places).all():
        return None
    members = 0
    for has_it, spoilt in trait.chunks(wrong):
        if (spoilt & ~has_it).any():
            return None
        members += int(np.count_nonzero(has_it))
    chance = chance_inside(count, members, wrong.size)
    return Clue(chance, f"only where {trait.text}") if chance <= RARE else None


def _size_clue(trait: _Trait, wrong: Array, count: int, sample: Sample) -> Clue | None:
    sizes = trait.at(sample.places)
    if not sizes.min() >= _LARGE:
        return None
    # An error that grows with the value crosses the tolerance somewhere, but does not start there.
    nearest = sample.where(np.argsort(sizes)[:3])
    if (np.abs(nearest.actual - nearest.expected) < _CLEARLY_WRONG * nearest.allowed).any():
        return None
    least = np.min([size[spoilt].min(initial=np.inf) for size, spoilt in trait.chunks(wrong)])
    if not _LARGE <= least < np.inf:
        return None
    members = sum(int(np.count_nonzero(size >= least)) for size, _ in trait.chunks(wrong))
    chance = chance_inside(count, members, wrong.size)
    if chance > RARE or 2 * count < members:
        return None
    return Clue(chance, f"only where {trait.text}{least:.4g}")
