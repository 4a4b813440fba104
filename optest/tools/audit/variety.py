"""The kinds of shape and data that a test tries, and those that its op could be tried with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.layouts import LAYOUTS
from optest.data.rounding import widen
from optest.model.programs import Attrs, Shape, Step
from optest.model.tests import Test
from optest.ops.core.record import Op
from optest.ops.core.templates import Template
from optest.ops.reference.survey import complete_shapes
from optest.ops.registry import op_of

_TILE = 32
_LONG = 1024
_LARGE = 50
_NONFINITE = ("NaN", "an infinity")
_FINITE = ("a negative value", "a zero", "a large value")


def tried(test: Test, inputs: Sequence[Array]) -> set[str]:
    kinds = _shape_kinds([array.shape for array in inputs])
    for array in inputs:
        values = widen(array)
        sizes = np.abs(values[np.isfinite(values)] * 1.0)
        found = (np.isnan(values), np.isinf(values), values < 0, sizes == 0, sizes >= _LARGE)
        kinds |= {kind for kind, at in zip(_NONFINITE + _FINITE, found, strict=True) if at.any()}
    return kinds | {f"the {t.layout or test.layout} layout" for t in test.program.inputs}


def _shape_kinds(shapes: Sequence[Shape]) -> set[str]:
    sizes = {size for shape in shapes for size in shape}
    kinds = {
        "an empty tensor": 0 in sizes,
        "an axis of size 1": 1 in sizes,
        "axes of different sizes": any(len(set(shape) - {0, 1}) > 1 for shape in shapes),
        "a partial tile (an odd size past 32)": any(size > _TILE and size % 2 for size in sizes),
        "a long axis (past 1,024)": any(size > _LONG for size in sizes),
    }
    return {kind for kind, found in kinds.items() if found}


def _examples(op: Op, template: Template, attrs: Attrs) -> Iterator[Shape]:
    """Shapes that the op takes, with each size in each of its classes in turn."""
    names = template.size_names(attrs)
    plain = {name: template.kind_of(name)[0].values[0] for name in names}
    for name in names:
        for each in template.kind_of(name):
            sizes = plain | {name: each.values[-1]}
            attrs = {**attrs, **template.attrs_for(sizes)}
            given = template.shapes_for(op.main_input, sizes, attrs)
            with suppress(ValueError):
                shapes = complete_shapes(op, attrs, given)
                op.geometry.infer(shapes, attrs)
                yield from shapes.values()


def untried(steps: Sequence[Step], kinds: set[str]) -> list[str]:
    """For one op's steps in several tests, which between them try these kinds."""
    op, dtypes = op_of(steps[0]), [DTYPES[step.dtype] for step in steps]
    templates = op.templates(steps[0].attrs)
    shapes = [shape for each in templates for shape in _examples(op, each, steps[0].attrs)]
    possible = [*sorted(_shape_kinds(shapes)), *_FINITE]
    possible += _NONFINITE if any(dtype.is_float for dtype in dtypes) else ()
    possible += [f"the {layout} layout" for layout in LAYOUTS]
    missing = [kind for kind in possible if kind not in kinds]
    if op.geometry.elementwise and any(len(set(each.shapes.values())) > 1 for each in templates):
        same = all(len({tensor.shape for tensor in step.inputs.values()}) == 1 for step in steps)
        missing += ["inputs that broadcast"] * same
    for name in steps[0].attrs:
        if len({repr(step.attrs.get(name)) for step in steps}) == 1:
            missing.append(f"a second value of {name}")
    return missing
