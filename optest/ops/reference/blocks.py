"""Cuts a computation into cache-sized blocks that its references can compute one at a time."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from types import EllipsisType

from optest import host
from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.frozen import frozen
from optest.model.programs import Shape, Step, Tensor
from optest.ops.core.geometry import AxisMap, Merge, Split
from optest.ops.reference.axes import independent_axes, split_of
from optest.ops.reference.computation import Computation

BLOCK_ELEMENTS = 1 << 16
_DOUBLED_FROM = 1 << 22
"""Elements. A test this large runs on threads, which overlap better in longer NumPy calls."""
_CROSSED_LOAD = 7 << 20
"""Elements. Reading two factors for 512 by 512 results costs a fifth of multiplying them."""
_BYTES_PER_ELEMENT = 8 * 4
"""A reference and its bound hold about four float64 arrays for each tensor of a block."""
_SUMMED_BYTES = 8 * 8
"""For an element that blocks add up to: its value, and the terms of its bound."""
_SHARE_FOR_THREADS = 1 / 8
"""Of the memory, for blocks that are worked at once."""
Box = tuple[slice, ...]
Region = tuple[slice | EllipsisType, ...]
"""Ends in an ellipsis, so that it gives an array even of a 0-d tensor."""


@frozen
class Tiling:
    """With the defaults, the whole computation is one block."""

    computation: Computation
    domain: Shape = ()
    tile: Shape = ()
    maps: Mapping[int, AxisMap] = field(default_factory=dict)
    tensors: Mapping[int, Tensor] = field(default_factory=dict)
    """By key, with those between the steps."""
    splits: Sequence[tuple[Split, AxisMap]] = ()
    """For each step, with the axes that its own domain runs along."""
    merges: Mapping[int, Merge] = field(default_factory=dict)
    """For the outputs whose shares are not added."""

    def boxes(self) -> Iterator[Box]:
        cuts = [
            [slice(start, start + step) for start in range(0, size, step)]
            for size, step in zip(self.domain, self.tile, strict=True)
        ]
        return itertools.product(*cuts)

    def _cuts(self, shape: Shape, along: AxisMap, box: Box) -> Iterator[slice]:
        for size, axis in zip(shape, along, strict=True):
            if axis is None:
                yield slice(0, size)
            else:
                run = size // self.domain[axis]
                yield slice(run * box[axis].start, min(run * box[axis].stop, size))

    def region(self, key: int, box: Box) -> Region:
        if key not in self.maps:
            return (...,)
        return (*self._cuts(self.tensors[key].shape, self.maps[key], box), ...)

    def within(self, box: Box) -> Computation:
        """With the attrs that its steps have in this block."""
        if not any(split.within for split, _ in self.splits):
            return self.computation

        def placed(step: Step, split: Split, along: AxisMap) -> Step:
            if split.within is None:
                return step
            own = split.within(tuple(self._cuts(split.domain, along, box)))
            return replace(step, attrs={**step.attrs, **own})

        pairs = zip(self.computation.steps, self.splits, strict=True)
        return replace(self.computation, steps=[placed(step, *pair) for step, pair in pairs])

    def block_size(self, tensor: Tensor, tile: Sequence[int]) -> int:
        """The tensor's elements in one block of this shape. One that has no map is not cut."""
        cut = [axis for axis in self.maps.get(tensor.key, ()) if axis is not None]
        whole = math.prod(self.domain[axis] for axis in cut)
        return tensor.size // whole * math.prod(tile[axis] for axis in cut)

    def is_summed(self, key: int) -> bool:
        """Whether several blocks have a share in one element of this output."""
        cut = [axis for axis, size in enumerate(self.domain) if self.tile[axis] < size]
        return any(axis not in self.maps[key] for axis in cut)

    @property
    def block_bytes(self) -> int:
        """About how much memory the work on one block takes."""
        tensors = (self.tensors or self.computation.tensors).values()
        return _BYTES_PER_ELEMENT * sum(self.block_size(tensor, self.tile) for tensor in tensors)

    @property
    def working_bytes(self) -> int:
        summed = (t.size for t in self.computation.outputs if self.is_summed(t.key))
        return self.block_bytes + _SUMMED_BYTES * sum(summed)

    def most_at_once(self) -> int:
        """How many blocks may be worked at a time, if there are the cores for it."""
        if not self.domain:
            return 1
        return max(1, int(host.usable_memory() * _SHARE_FOR_THREADS) // max(self.block_bytes, 1))

    def load(self, arrays: Mapping[int, Array], box: Box) -> dict[int, Array]:
        """Those that the steps read, widened."""
        return {
            key: widen(array[self.region(key, box)])
            for key, array in arrays.items()
            if key in self.tensors or not self.tensors
        }


def finest(computation: Computation) -> Tiling:
    """With each axis that every step can take in parts, and one element of it to a block."""
    steps, splits = computation.steps, list(map(split_of, computation.steps))
    domain, maps, along = independent_axes(steps, splits, computation.outputs)
    if not domain or 0 in domain:
        return Tiling(computation, tensors=computation.tensors)
    merges = {
        tensor.key: split.merge
        for step, split in zip(steps, splits, strict=True)
        for tensor in step.outputs.values()
        if split.merge
    }
    placed = list(zip(splits, along, strict=True))
    ones = (1,) * len(domain)
    return Tiling(computation, domain, ones, maps, computation.tensors, placed, merges)


def tile(computation: Computation) -> Tiling:
    if computation.largest <= BLOCK_ELEMENTS:
        return Tiling(computation)
    if not (tiling := finest(computation)).domain:
        return tiling
    is_crossed = any(split.is_crossed for split, _ in tiling.splits)
    return replace(tiling, tile=(_square_shape if is_crossed else _tile_shape)(tiling))


def _tile_shape(whole: Tiling) -> Shape:
    domain, maps, tensors = whole.domain, whole.maps, whole.tensors
    shape = [1] * len(domain)
    usual = BLOCK_ELEMENTS << any(tensor.size >= _DOUBLED_FROM for tensor in tensors.values())
    # A part that cannot be cut, such as a matrix's other factor, is worth a block of its own size.
    budget = max(usual, *(whole.block_size(tensors[key], shape) for key in maps))
    for axis in reversed(range(len(domain))):
        cut = (tensors[key] for key in maps if axis in maps[key])
        each = max([1, *(whole.block_size(tensor, shape) for tensor in cut)])
        shape[axis] = max(1, min(domain[axis], budget // each))
        if shape[axis] < domain[axis]:
            shape[axis] = math.ceil(domain[axis] / math.ceil(domain[axis] / shape[axis]))
            break
    return tuple(shape)


def _square_shape(whole: Tiling) -> Shape:
    """Halves the axis that saves the most, until a block is small enough or no halving pays."""
    domain, maps, tensors = whole.domain, whole.maps, whole.tensors
    long = {axis for axis, size in enumerate(domain) if size > 1}

    def load(shape: Sequence[int]) -> int:
        # A bound keeps many arrays the size of a result, and few the size of a factor.
        weights = {key: 8 if long <= set(maps[key]) else 1 for key in maps}
        return sum(weights[key] * whole.block_size(tensors[key], shape) for key in maps)

    shape = domain
    while load(shape) > _CROSSED_LOAD:
        halved = ((*shape[:at], -(-shape[at] // 2), *shape[at + 1 :]) for at in range(len(shape)))
        if load(best := min(halved, key=load)) > 0.9 * load(shape):
            break
        shape = best
    return shape


def region_key(region: Region) -> tuple[int, ...]:
    """Where the region starts. Unlike the region, this can be a dict's key."""
    return tuple(part.start or 0 for part in region if isinstance(part, slice))
