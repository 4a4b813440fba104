"""Reads a test's traits off its program and the values of its inputs."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType
from optest.data.rounding import as_float32
from optest.judge.assumptions import broken_assumptions
from optest.judge.dependence import inputs_behind_errors
from optest.judge.rows import BLOCK, row_blocks
from optest.model.programs import Program, Tensor
from optest.model.results import OutputResult
from optest.model.tests import Test
from optest.model.traits import TensorTraits, Traits
from optest.ops.core.attrs import attr_text
from optest.ops.core.geometry import normalise_axes
from optest.ops.registry import op_of

_MOST_READ = 1 << 18
"""Elements of one input of a test that passes."""
_OFFSET = 15
"""A row's distance from 0, over the distance between its extremes."""
_EXTREME = frozenset({"large", "offset_row", "nan", "inf", "-inf"})


def traits_of(
    test: Test, inputs: Sequence[Array], outputs: Sequence[OutputResult], *, red: bool
) -> Traits:
    program, axes = test.program, _row_axes(test.program)
    arrays = {tensor.key: array for tensor, array in zip(program.inputs, inputs, strict=True)}
    main = program.main_input
    tensors = sorted(program.inputs, key=lambda tensor: tensor is not main)

    def read(parts: Mapping[int, Array]) -> dict[int, list[str]]:
        found = {}
        for tensor in (t for t in tensors if red or t.size <= _MOST_READ):
            part = parts[tensor.key]
            found[tensor.key] = _holdings(part, DTYPES[tensor.dtype], axes * (tensor is main))
            if tensor is not main and not axes and _ties(part, parts[main.key]):
                found[tensor.key].append("tie")
        return found

    holds = read(arrays)
    spots = list(map(read, inputs_behind_errors(program, arrays, outputs))) if red else []
    breaks = broken_assumptions(test, inputs) if red else []
    # Hard data mix all kinds of values. An error among the moderate ones clears the others.
    if any(all(map(_EXTREME.isdisjoint, spot.values())) for spot in spots):
        breaks = [name for name in breaks if name != "moderate"]

    def describe(tensor: Tensor) -> TensorTraits:
        layout, held = _layout(tensor, arrays[tensor.key], test.layout), holds.get(tensor.key)
        near = [name for name in held or () if any(name in spot[tensor.key] for spot in spots)]
        shape = list(tensor.shape)
        return TensorTraits(tensor.name, shape, tensor.dtype, layout, held, near if spots else None)

    return Traits(
        inputs=list(map(describe, tensors)),
        outputs=[TensorTraits(t.name, list(t.shape), t.dtype) for t in program.outputs],
        attrs=_attrs(program),
        row_axes=axes,
        backward=bool(program.backward),
        features=[feature for step in program.forward for feature in step.features],
        breaks=breaks,
    )


def _layout(tensor: Tensor, array: Array, usual: str) -> str:
    """Some shapes lie the same under any layout, as a vector does when transposed."""
    layout = tensor.layout or usual
    return "contiguous" if array.flags.c_contiguous and layout != "offset" else layout


def _attrs(program: Program) -> dict[str, str]:
    """Axes count from the end, so that the last is the same in every shape."""
    found: dict[str, str] = {}
    for step in program.forward:
        for attr in op_of(step).all_attrs if step.attrs and not step.is_glue else ():
            value = step.attrs.get(attr.name)
            if attr.role == "axis" and isinstance(value, int) and value >= 0:
                value -= len(step.inputs[step.main_input].shape)
            if attr.name in step.attrs:
                found.setdefault(attr.name, attr_text(value))
    return found


def _row_axes(program: Program) -> list[int]:
    shape, has_rows = program.main_input.shape, False
    for step in program.forward:
        if step.is_glue:
            continue
        op = op_of(step)
        has_rows |= not op.geometry.elementwise
        for attr in op.all_attrs:
            if attr.role == "axis" and step.inputs[step.main_input].shape == shape:
                try:
                    return sorted(normalise_axes(step.attrs.get(attr.name, -1), shape))
                except ValueError:  # it counts the output's axes, or the kernel is to refuse it
                    continue
    return [len(shape) - 1] if shape and has_rows else []


def _ties(array: Array, main: Array) -> bool:
    sizes = zip(reversed(array.shape), reversed(main.shape), strict=False)
    if array.dtype != main.dtype or any(a != b and 1 not in (a, b) for a, b in sizes):
        return False
    if array.shape != main.shape:
        if math.prod(np.broadcast_shapes(array.shape, main.shape)) > BLOCK:
            return False
        array, main = np.broadcast_arrays(array, main)
    pairs = zip(row_blocks(array, 1), row_blocks(main, 1), strict=True)
    with np.errstate(all="ignore"):
        return any(np.count_nonzero(ours == theirs) for ours, theirs in pairs)


def _holdings(array: Array, dtype: DType, axes: Sequence[int]) -> list[str]:
    if axes and axes[0] != array.ndim - len(axes):
        array = np.moveaxis(array, axes, range(-len(axes), 0))
    has_rows = bool(axes) and math.prod(array.shape[-len(axes) :]) <= BLOCK
    found: set[str] = set()
    for block in row_blocks(array, len(axes) or 1):
        if dtype.is_narrow:
            block = as_float32(block, dtype)
        elif not dtype.is_float:
            block = block.astype(np.float64)
        found.update(_among_elements(block, dtype))
        if has_rows:
            found.update(_among_rows(block, is_finite=found.isdisjoint(("nan", "inf", "-inf"))))
    return sorted(found)


def _among_elements(block: Array, dtype: DType) -> Iterator[str]:
    # On a small array, argmin takes a third of the time of min. Both stop at a NaN.
    flat = block.reshape(-1)
    low, high = flat.item(flat.argmin()), flat.item(flat.argmax())
    if not (math.isfinite(low) and math.isfinite(high)):
        if math.isnan(low):
            yield "nan"
        yield from (name for name in ("inf", "-inf") if (flat == float(name)).any())
        flat = flat[np.isfinite(flat)]
        if not flat.size:
            return
        low, high = float(flat.min()), float(flat.max())
    sizes = np.abs(flat)
    if not (least := sizes.item(sizes.argmin())):
        yield "zero"
        least = float(sizes.min(where=sizes > 0, initial=np.inf))
    largest = max(high, -low)
    facts = {
        "negative": low < 0,
        "tiny": least < 1e-6,
        "subnormal": least < dtype.smallest_normal,
        ">10": high > 10,
        ">80": high > 80,
        "<-10": low < -10,
        "<-80": low < -80,
        "large": largest > 1e4,
        "huge": largest > 1e18,
    }
    yield from filter(facts.get, facts)


def _among_rows(rows: Array, *, is_finite: bool) -> Iterator[str]:
    if len(rows) > rows.shape[1]:  # NumPy reduces many short rows faster across than along
        rows = np.asfortranarray(rows)
    peaks, floors = np.maximum.reduce(rows, 1), np.minimum.reduce(rows, 1)
    if np.count_nonzero(rows == peaks[:, None]) > np.count_nonzero(peaks == peaks):
        yield "tied_row"
    if not is_finite:
        if (peaks == -np.inf).any():
            yield from ("masked_row", "row<0")
        kept = np.isfinite(peaks)
        peaks, floors = peaks[kept], floors[kept]
        if not peaks.size:
            return
    lowest = peaks.item(peaks.argmin())
    yield from (f"row<{limit}" for limit in (0, -100, -10000) if lowest < limit)
    # A row that has both signs is neither constant nor far from 0.
    if rows.shape[1] > 1 and (lowest <= 0 or floors.item(floors.argmax()) >= 0):
        spread = peaks / 2 - floors / 2
        if np.count_nonzero(spread) < spread.size:
            yield "constant_row"
            if not peaks[spread == 0].all():
                yield "zero_row"
        if rows.shape[1] > 3 and np.count_nonzero(np.abs(peaks) / (2 * _OFFSET) > spread):
            yield "offset_row"
