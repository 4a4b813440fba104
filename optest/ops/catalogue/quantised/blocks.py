"""How a tensor is cut into blocks, each of which has one scale."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.cast.records import FLOAT_DTYPE
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import Shapes, Split, normalise_axes
from optest.ops.core.record import Feature

Extents = tuple[int | None, ...]
"""A block's size along each axis. None is the whole axis."""

SCALE_DTYPES = ("float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e8m0fnu")
SCALE_DTYPE = Attr("scale_dtype", FLOAT_DTYPE, "float32", examples=SCALE_DTYPES)
TO_FLOAT = Attr(
    "to", FLOAT_DTYPE, "float32", {"out_dtype": FLOAT_DTYPE}, ("float16", "bfloat16", "float32")
)
BLOCK_ROWS = Attr("block_rows", attrs.positive_count, 1, examples=(4, 128))
ONE_SCALE = Feature(
    "one_scale", "scale is 0-d, for the whole tensor", lambda step: not step.inputs["scale"].shape
)


def block_attr(default: int | None, *examples: int | None) -> Attr:
    size = attrs.or_null(attrs.positive_count)
    return Attr("block", size, default, {"block_size": size, "group_size": size}, examples)


def extents_of(shape: Shape, settings: Attrs) -> Extents:
    """From `block` and `block_rows` where there is a `block`, else from `axis`."""
    if "block" not in settings:
        whole = normalise_axes(settings["axis"], shape)
        return tuple(None if axis in whole else 1 for axis in range(len(shape)))
    rows = settings.get("block_rows", 1)
    last = (settings["block"],) if rows == 1 else (rows, settings["block"])
    if len(shape) < len(last):
        raise ValueError(f"the shape {list(shape)} has too few axes to be cut into such blocks")
    return (1,) * (len(shape) - len(last)) + last


def counted(shape: Shape, extents: Extents) -> Shape:
    """How many blocks lie along each axis. The last of them may be part full."""
    pairs = zip(shape, extents, strict=True)
    return tuple(1 if extent is None else -(-size // extent) for size, extent in pairs)


def spread(scales: Array, shape: Shape, extents: Extents) -> Array:
    """Each block's value at each of its places, as far as broadcasting does not see to that."""
    for axis, extent in enumerate(extents if scales.ndim else ()):
        if extent not in (None, 1) and scales.shape[axis] != 1:
            scales = scales.take(np.arange(shape[axis]) // extent, axis)
    return scales


def largest(values: Array, extents: Extents) -> Array:
    """Of each block, and at least 0."""
    for axis, extent in reversed(list(enumerate(extents))):
        if extent is None:
            values = values.max(axis, keepdims=True, initial=0)
        elif extent > 1 and values.shape[axis]:
            values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], extent), axis)
    return np.asarray(np.maximum(values, 0))


def check_scales(shapes: Shapes, wanted: Shape, *names: str) -> None:
    """Each has a value for every block, or one for all."""
    for name in names:
        if shapes.get(name, ()) not in (wanted, (), (1,) * len(wanted)):
            cause = f"{name} must be {list(wanted)}, one for each block, or [] for the whole tensor"
            raise ValueError(f"{cause}, but is {list(shapes[name])}")
    if shapes.get("global_scale", ()) != ():
        raise ValueError(f"global_scale must be [], but is {list(shapes['global_scale'])}")


def split_between(extents: Extents, main: Shape, shapes: Shapes, outputs: Sequence[Shape]) -> Split:
    """Along the axes that no block spans."""
    domain = tuple(size if extent == 1 else 1 for size, extent in zip(main, extents, strict=True))
    return Split.aligned(domain, shapes, outputs)


def suits_its_zero_point(step: Step, data: str) -> bool:
    """Floats have none. And whether an infinity outlasts one depends on when it is taken off."""
    if "zero_point" not in step.inputs:
        return True
    return not (DTYPES[step.inputs["zero_point"].dtype].is_float or data == "nonfinite")
