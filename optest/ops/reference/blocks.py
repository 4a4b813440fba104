"""Cuts a program into cache-sized blocks that its references can compute one at a time."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from types import EllipsisType

import numpy as np

from optest import host
from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.frozen import frozen
from optest.model.programs import Program, Shape, Tensor
from optest.ops.core.bounds import Terms
from optest.ops.core.geometry import AxisMap
from optest.ops.reference.axes import independent_axes, split_of
from optest.ops.reference.estimates import Estimate, Inherited, distance
from optest.ops.reference.graph import decomposed

BLOCK_ELEMENTS = 1 << 16
_DOUBLED_FROM = 1 << 22
"""Elements. A test this large runs on threads, which overlap better in longer NumPy calls."""
_CROSSED_LOAD = 7 << 20
"""Elements. Reading two factors for 512 by 512 results costs a fifth of multiplying them."""
_BYTES_PER_ELEMENT = 8 * 4
"""A reference and its bound hold about four float64 arrays for each tensor of a block."""
_SHARE_FOR_THREADS = 1 / 8
"""Of the memory, for blocks that are worked at once."""
Box = tuple[slice, ...]
Region = tuple[slice | EllipsisType, ...]
"""Ends in an ellipsis, so that it gives an array even of a 0-d tensor."""


@frozen
class Tiling:
    """With the defaults, the whole program is one block."""

    domain: Shape = ()
    tile: Shape = ()
    maps: Mapping[int, AxisMap] = field(default_factory=dict)
    tensors: Mapping[int, Tensor] = field(default_factory=dict)
    """By key, with those between the steps."""

    def boxes(self) -> Iterator[Box]:
        cuts = [
            [slice(start, start + step) for start in range(0, size, step)]
            for size, step in zip(self.domain, self.tile, strict=True)
        ]
        return itertools.product(*cuts)

    def region(self, key: int, box: Box) -> Region:
        cuts = []
        for at, axis in enumerate(self.maps.get(key, ())):
            if axis is None:
                cuts.append(slice(None))
            else:
                run = self.tensors[key].shape[at] // (self.domain[axis] or 1)
                cuts.append(slice(run * box[axis].start, run * box[axis].stop))
        return (*cuts, ...)

    def block_size(self, tensor: Tensor, tile: Sequence[int]) -> int:
        """The tensor's elements in one block of this shape. One that has no map is not cut."""
        cut = [axis for axis in self.maps.get(tensor.key, ()) if axis is not None]
        whole = math.prod(self.domain[axis] for axis in cut)
        return tensor.size // whole * math.prod(tile[axis] for axis in cut)

    def is_summed(self, key: int) -> bool:
        """Whether several blocks add up to one element of this output."""
        cut = [axis for axis, size in enumerate(self.domain) if self.tile[axis] < size]
        return any(axis not in self.maps[key] for axis in cut)

    def block_bytes(self, program: Program) -> int:
        """About how much memory the work on one block takes."""
        tensors = self.tensors.values() or (*program.inputs, *program.outputs)
        return _BYTES_PER_ELEMENT * sum(self.block_size(tensor, self.tile) for tensor in tensors)

    def most_at_once(self, program: Program) -> int:
        """How many blocks may be worked at a time, if there are the cores for it."""
        if not self.domain:
            return 1
        room = int(host.usable_memory() * _SHARE_FOR_THREADS) // max(self.block_bytes(program), 1)
        return max(1, room)

    def load(self, arrays: Mapping[int, Array], box: Box) -> dict[int, Array]:
        return {key: widen(array[self.region(key, box)]) for key, array in arrays.items()}


def tile(program: Program) -> Tiling:
    """Cuts along each axis that every step can take in parts."""
    steps = decomposed(program.steps)
    tensors = {tensor.key: tensor for step in steps for tensor in step.tensors}
    if all(tensor.size <= BLOCK_ELEMENTS for tensor in tensors.values()):
        return Tiling()
    domain, maps = independent_axes(steps, program.outputs)
    if not domain or 0 in domain:
        return Tiling(tensors=tensors)
    shape_of = _square_shape if any(split_of(s).is_crossed for s in steps) else _tile_shape
    return Tiling(domain, shape_of(Tiling(domain, domain, maps, tensors)), maps, tensors)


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


def join(earlier: Estimate | None, later: Estimate) -> Estimate:
    """The sum of two blocks' shares of one region of a summed output."""
    with np.errstate(all="ignore"):
        inherited = later.inherited or Inherited(later.slack, later.slack)
        if later.flushed is not None:
            apart = distance(later.flushed, later.value)
            inherited = Inherited(
                inherited.limit + apart, inherited.lean + apart, inherited.variance
            )
        value, error = later.value, later.error
        if earlier is not None:
            first, value = earlier.error, np.asarray(earlier.value + value)
            error = first.then(error) if isinstance(first, Terms) else first + error
            inherited = (earlier.inherited or Inherited()) + inherited
        return Estimate(value, error, inherited.limit, inherited=inherited)


def region_key(region: Region) -> tuple[int, ...]:
    """Where the region starts. Unlike the region, this can be a dict's key."""
    return tuple(part.start or 0 for part in region if isinstance(part, slice))
