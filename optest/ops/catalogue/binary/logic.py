"""Ops on truth values and on the bits of whole numbers."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.catalogue.binary.operands import FIRST, SECOND, binary_op
from optest.ops.core.recipes import Recipe, Recipes, Site, sprinkled
from optest.ops.core.record import ANY_KIND, Input, Op, Output


def _often_false(recipes: Recipes) -> Recipes:
    def with_zeros(recipe: Recipe) -> Recipe:
        def values(draw: Draw, site: Site) -> Array:
            drawn = recipe(draw, site)
            share = 0.4 * (site.dtype.kind != "bool")
            return sprinkled(draw, drawn, np.zeros_like(drawn), share)

        return values

    return {name: with_zeros(recipe) for name, recipe in recipes.items()}


_LOGICAL: dict[str, Any] = {"kinds": ANY_KIND, "usual_dtypes": ("bool", "int32", "float32")}


def _logical(name: str, reference: np.ufunc, alias: str) -> Op:
    x, y = _often_false(FIRST), _often_false(SECOND)
    return binary_op(name, reference, None, x, y, dtype="bool", aliases=(alias,), **_LOGICAL)


logical_and = _logical("logical_and", np.logical_and, "and")
logical_or = _logical("logical_or", np.logical_or, "or")
logical_xor = _logical("logical_xor", np.logical_xor, "xor")
logical_not = Op(
    "logical_not",
    np.logical_not,
    None,
    (Input("x", _often_false(FIRST)),),
    (Output("y", "bool"),),
    aliases=("not",),
    **_LOGICAL,
)


def _any_bits(draw: Draw, site: Site) -> Array:
    return draw.integers(int(site.dtype.lowest), int(site.dtype.highest) + 1)


def _bit_patterns(recipes: Recipes) -> Recipes:
    return {"random": _any_bits, "edge": recipes["extreme"]}


_X, _Y = _bit_patterns(FIRST), _bit_patterns(SECOND)
_WHOLE_DTYPES = ("uint8", "int32", "int64")
_BITWISE: dict[str, Any] = {"kinds": ("int", "uint", "bool"), "usual_dtypes": _WHOLE_DTYPES}
bitwise_and = binary_op("bitwise_and", np.bitwise_and, None, _X, _Y, **_BITWISE)
bitwise_or = binary_op("bitwise_or", np.bitwise_or, None, _X, _Y, **_BITWISE)
bitwise_xor = binary_op("bitwise_xor", np.bitwise_xor, None, _X, _Y, **_BITWISE)
bitwise_not = Op("bitwise_not", np.invert, None, (Input("x", _X),), aliases=("invert",), **_BITWISE)


def _width(site: Site) -> int:
    return (int(site.dtype.highest) - int(site.dtype.lowest)).bit_length()


# Only counts below the width, since C leaves the others undefined.
_COUNTS: Recipes = {
    "random": lambda draw, site: draw.integers(0, _width(site)),
    "edge": lambda draw, site: draw.pick((0, 1, _width(site) // 2, _width(site) - 1)),
}


def _shift(name: str, reference: np.ufunc) -> Op:
    return binary_op(
        name,
        reference,
        None,
        _X,
        _COUNTS,
        kinds=("int", "uint"),
        usual_dtypes=_WHOLE_DTYPES,
        aliases=("bitwise_" + name,),
    )


left_shift = _shift("left_shift", np.left_shift)
right_shift = _shift("right_shift", np.right_shift)
