"""Simpler drafts to try in place of one that fails. Each is simpler, so shrinking ends."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import narrow, widen
from optest.model.programs import Attrs, Shape
from optest.ops.core.attrs import FROM_CASE_SEED, NO_DEFAULT, SameAs
from optest.ops.core.geometry import Shapes
from optest.tools.fuzz.draft import Draft

Moves = Callable[[Draft], Iterator[Draft]]
MOST_SPELLED = 256
"""The elements of a tensor that is still worth reading, and simplifying, value by value."""
_NAME_AXES = ("axis", "permutation")


def smaller_shapes(draft: Draft) -> Iterator[Draft]:
    seen = set()
    for shapes, attrs in itertools.chain(_shorter_axes(draft), _fewer_axes(draft)):
        main = {draft.op.main_input: shapes[draft.op.main_input]}
        # Where the other inputs no longer fit, they follow from the main one.
        for given in (shapes, main):
            smaller = replace(draft, shapes=given, attrs=attrs).completed()
            if smaller and _bulk(smaller) < _bulk(draft):
                if (key := repr((smaller.shapes, attrs))) not in seen:
                    seen.add(key)
                    yield from with_values_cut(smaller)
                break


def _bulk(draft: Draft) -> tuple[int, int]:
    return draft.elements, sum(len(shape) + sum(shape) for shape in draft.shapes.values())


def smaller_sizes(size: int) -> list[int]:
    powers = [1 << bit for bit in range(size.bit_length())]
    # Taking a power of two away keeps the remainder that a tile leaves.
    near = {*powers, *(power + 1 for power in powers), *(size - power for power in powers)}
    return sorted(each for each in {*near, size // 2, size // 3} if 0 < each < size)


def _shorter_axes(draft: Draft) -> Iterator[tuple[Shapes, Attrs]]:
    places = [
        (name, axis) for name, shape in draft.shapes.items() for axis in range(-len(shape), 0)
    ]
    for size in sorted({draft.shapes[name][axis] for name, axis in places}, reverse=True):
        alike = [(name, axis) for name, axis in places if draft.shapes[name][axis] == size]
        groups = [alike, *([p for p in alike if p[1] == axis] for _, axis in alike)]
        groups += [list(some) for count in (2, 1) for some in itertools.combinations(alike, count)]
        for group, new in itertools.product(groups, smaller_sizes(size)):
            shapes = {
                name: tuple(
                    new if (name, at) in group else shape[at] for at in range(-len(shape), 0)
                )
                for name, shape in draft.shapes.items()
            }
            yield shapes, draft.attrs


def _fewer_axes(draft: Draft) -> Iterator[tuple[Shapes, Attrs]]:
    rank = len(draft.shapes[draft.op.main_input])
    for axis in range(-max(map(len, draft.shapes.values())), 0):
        shapes = {
            name: tuple(shape[at] for at in range(-len(shape), 0) if at != axis)
            for name, shape in draft.shapes.items()
        }
        roles = {attr.name: attr.role for attr in draft.op.attrs if attr.role in _NAME_AXES}
        attrs = {
            name: _renumbered(value, axis + rank, rank) if name in roles else value
            for name, value in draft.attrs.items()
        }
        if all(attrs[name] != () for name, role in roles.items() if role == "axis"):
            yield shapes, attrs


def _renumbered(axes: Any, gone: int, rank: int) -> Any:
    if axes is None or gone < 0:
        return axes
    if isinstance(axes, tuple):
        return tuple(_renumbered(axis, gone, rank) for axis in axes if axis % rank != gone)
    return axes - (axes > gone) if axes >= 0 else axes + (axes + rank < gone)


def with_values_cut(draft: Draft) -> Iterator[Draft]:
    """Pinned values keep their start, or their end."""
    if not draft.values:
        yield draft
        return
    shapes = {tensor.name: tensor.shape for tensor in replace(draft, values={}).program().inputs}
    for from_end in (False, True):
        values = {name: _cut(draft.values[name], shape, from_end) for name, shape in shapes.items()}
        yield replace(draft, values=values)


def _cut(values: Array, shape: Shape, from_end: bool) -> Array:
    if values.ndim != len(shape) or np.less(values.shape, shape).any():
        return np.resize(values, shape)
    sizes = zip(values.shape, shape, strict=True)
    starts = [old - new if from_end else 0 for old, new in sizes]
    return np.asarray(values[tuple(map(slice, starts, np.add(starts, shape)))])


def plainer_attrs(draft: Draft) -> Iterator[Draft]:
    for attr in draft.op.attrs:
        now, order = draft.attrs[attr.name], attr.worth_trying(DTYPES[draft.dtype])
        if isinstance(now, tuple) and attr.role == "margins":
            nearer = [(*now[:at], 0, *now[at + 1 :]) for at in range(len(now)) if now[at]]
            order = [now[:-2], *nearer] if len(now) > 2 else nearer
        elif attr.role in _NAME_AXES:
            order = []
        if attr.default not in (NO_DEFAULT, FROM_CASE_SEED) and not isinstance(
            attr.default, SameAs
        ):
            order.insert(0, attr.default)
        for value in order[: order.index(now) if now in order else None]:
            changed = replace(draft, attrs={**draft.attrs, attr.name: value})
            main = {draft.op.main_input: draft.shapes[draft.op.main_input]}
            # A count such as `groups` can fall only with the axes that it divides.
            along = {
                name: tuple(value if size == now and type(value) is int else size for size in shape)
                for name, shape in draft.shapes.items()
            }
            fitted = (replace(changed, shapes=s).completed() for s in (draft.shapes, main, along))
            plainer = next(filter(None, fitted), None)
            if plainer and _bulk(plainer) <= _bulk(draft):
                yield from with_values_cut(plainer)


def plainer_settings(draft: Draft) -> Iterator[Draft]:
    if draft.layout != "contiguous":
        yield replace(draft, layout="contiguous")
    if draft.layout == "broadcast":  # under which values cannot be pinned
        yield from (replace(draft, layout=layout) for layout in ("transposed", "strided"))
    if draft.backward:
        yield from with_values_cut(replace(draft, backward=False))
    if draft.data != "random" and not draft.values:
        yield replace(draft, data="random")


def plainer_values(draft: Draft) -> Iterator[Draft]:
    """Runs of elements, the longest first, become 0, else 1, else whole."""
    for name, array in draft.values.items():
        if array.size > MOST_SPELLED:
            continue
        flat = widen(array).ravel()
        dtype = DTYPES[array.dtype.name]
        plain = [np.zeros_like(flat), np.where(flat == 0, flat, np.ones_like(flat))]
        plain += [np.rint(flat)] if dtype.is_float else []
        for length in (1 << bit for bit in range(flat.size.bit_length(), -1, -1)):
            for start, target in itertools.product(range(0, flat.size, length), plain):
                changed = flat.copy()
                changed[start : start + length] = target[start : start + length]
                if not np.array_equal(changed, flat, equal_nan=True):
                    values = narrow(changed, dtype).reshape(array.shape)
                    yield replace(draft, values={**draft.values, name: values})


def shrunk(draft: Draft, stages: list[Moves], fails: Callable[[Draft], bool]) -> Draft:
    """Takes the first simpler draft that still fails, until no stage has one."""
    while True:
        before = draft
        for moves in stages:
            while simpler := next(filter(fails, moves(draft)), None):
                draft = simpler
        if draft is before:
            return draft
