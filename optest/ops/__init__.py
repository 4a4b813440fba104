"""One record per op, one module per family, and the means to evaluate them.

The names below are the public API with which users write a full record for an op of their own.
"""

from optest.ops.attrs import Attr
from optest.ops.bounds import Precision, Terms, relative
from optest.ops.conventions import Choices, Convention
from optest.ops.geometry import Broadcasting, Elementwise, Geometry, Reducing, Rowwise, Split
from optest.ops.record import ANY_KIND, FLOATS, NUMBERS, Input, Op, Output, gradient_of
from optest.ops.row_samples import by_row
from optest.ops.samples import pointwise

__all__ = [
    "ANY_KIND",
    "FLOATS",
    "NUMBERS",
    "Attr",
    "Broadcasting",
    "Choices",
    "Convention",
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
    "gradient_of",
    "pointwise",
    "relative",
]
