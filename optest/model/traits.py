"""What a test's tensors and attrs are like, so that failures can be set against passes."""

from dataclasses import field

from optest.frozen import frozen


@frozen
class TensorTraits:
    name: str
    shape: list[int]
    dtype: str
    layout: str = "contiguous"
    holds: list[str] | None = None
    """Keys of `HOLDINGS`. None where the values were not looked at."""
    at_errors: list[str] | None = None
    """Those of `holds` that are true of the part on which the worst wrong elements depend."""


@frozen
class Traits:
    inputs: list[TensorTraits]
    """The main one first."""
    outputs: list[TensorTraits] = field(default_factory=list)
    attrs: dict[str, str] = field(default_factory=dict)
    row_axes: list[int] = field(default_factory=list)
    """Those of the main input along which a row runs. Empty for an elementwise op."""
    backward: bool = False
    features: list[str] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)
    """For a red result, the assumptions that would skip the test and may explain its failure."""


HOLDINGS = {
    "nan": "{} holds NaN",
    "inf": "{} holds +inf",
    "-inf": "{} holds -inf",
    "zero": "{} holds a 0",
    "negative": "{} holds a negative value",
    "tiny": "{} holds a magnitude between 0 and 1e-6",
    "subnormal": "{} holds a subnormal value",
    ">10": "{} holds a value over 10",
    ">80": "{} holds a value over 80",
    "<-10": "{} holds a value below -10",
    "<-80": "{} holds a value below -80",
    "large": "{} holds a magnitude over 10,000",
    "huge": "{} holds a magnitude over 1e18",
    "tie": "{} equals the main input somewhere",
    "row<0": "a whole row{of} is negative",
    "row<-100": "a whole row{of} is below -100",
    "row<-10000": "a whole row{of} is below -10,000",
    "masked_row": "a whole row{of} is -inf",
    "zero_row": "a whole row{of} is 0",
    "constant_row": "a row{of} is constant",
    "offset_row": "a row{of} lies far from 0 for its spread",
    "tied_row": "a row{of} has its largest value twice",
}
"""What an input's values may have among them, and the words for it."""
