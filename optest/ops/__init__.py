"""One record for each op, and the means to evaluate them.

The names below are the public API with which users write a full record for an op of their own.
"""

import sys

from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms, relative
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.geometry import (
    Broadcasting,
    DependsOnData,
    Elementwise,
    Geometry,
    Reducing,
    Rowwise,
    Split,
)
from optest.ops.core.recipes import pointwise
from optest.ops.core.record import ANY_KIND, FLOATS, NUMBERS, Input, Op, Output, gradient_of
from optest.ops.core.row_recipes import by_row
from optest.ops.reference.composition import composed

__all__ = [
    "ANY_KIND",
    "FLOATS",
    "NUMBERS",
    "Attr",
    "Broadcasting",
    "Choices",
    "Convention",
    "DependsOnData",
    "Elementwise",
    "Geometry",
    "Input",
    "Op",
    "Output",
    "Precision",
    "Reducing",
    "Rowwise",
    "Split",
    "Terms",
    "by_row",
    "composed",
    "gradient_of",
    "pointwise",
    "relative",
]

# Records were first written against these modules, by these names.
for _released, _present in {
    **{name: name for name in ("attrs", "bounds", "conventions", "geometry", "record")},
    "samples": "recipes",
    "row_samples": "row_recipes",
}.items():
    globals()[_released] = sys.modules[f"{__name__}.core.{_present}"]
    sys.modules[f"{__name__}.{_released}"] = globals()[_released]
