"""Checks on indices, and data for them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.core.recipes import Recipes, Site, sprinkled
from optest.ops.core.record import DomainError


def check_indices(index: Array, size: int, lowest: int, name: str = "index") -> None:
    if (outside := index[(index < lowest) | (index >= size)]).size:
        raise DomainError(f"{name} holds {outside[0]}, but must be from {lowest} to {size - 1}")


def key_along(index: Array, size: int, axis: int) -> tuple[Array, ...]:
    """Each place of `index`, with the index itself along `axis`."""
    check_indices(index, size, 0)
    key: list[Array] = list(np.indices(index.shape, sparse=True))
    key[axis] = index
    return tuple(key)


def key_of_tuples(index: Array, shape: tuple[int, ...], batch_dims: int = 0) -> tuple[Array, ...]:
    """The last axis of `index` lists coordinates, for the axes after the first `batch_dims`."""
    coordinates = tuple(np.moveaxis(index, -1, 0))
    for each, size in zip(coordinates, shape[batch_dims:], strict=False):
        check_indices(np.asarray(each), size, -size)
    return (*np.indices(index.shape[:-1], sparse=True)[:batch_dims], *coordinates)


def below(size_of: Callable[[Draw, Site], Any]) -> Recipes:
    """Any indices below a size. Most of the `edge` ones go to the two ends."""

    def anywhere(draw: Draw, site: Site) -> Array:
        sizes = np.asarray(size_of(draw, site), np.uint64)
        return np.asarray(draw.bits() % sizes).view(np.int64)

    def crowded(draw: Draw, site: Site) -> Array:
        ends = draw.pick((0, 1)) * (size_of(draw, site) - 1)
        return sprinkled(draw, anywhere(draw, site), ends, 0.7)

    return {"random": anywhere, "edge": crowded}


def shuffled(numbers: Array, size: int, start: Any) -> Array:
    """Spreads numbers over a size, so that no two meet unless they are a multiple of it apart."""
    step = int(0.618 * size) or 1
    while math.gcd(step, size) > 1:
        step += 1
    return np.asarray((numbers % size * step + (start * size).astype(np.int64)) % size)


def size_along_axis(draw: Draw, site: Site) -> Any:
    return site.shapes["x"][site.attrs["axis"]]


def size_of_coordinate(draw: Draw, site: Site) -> Any:
    sizes = site.shapes["x"][site.attrs.get("batch_dims", 0) :]
    return np.asarray(sizes)[draw.position % site.shape[-1]]
