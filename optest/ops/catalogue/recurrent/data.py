"""Sizes and data that the recurrent layers share."""

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.core.recipes import Recipes, Site, ordinary, sprinkled
from optest.ops.core.templates import EMPTY, LENGTH, SizeClass

TOKENS = (
    *(each for each in LENGTH if not each.is_long and each is not EMPTY),
    SizeClass("a long sequence", (523,), is_long=True),
)


def _uneven(draw: Draw, site: Site) -> Array:
    return np.asarray(ordinary(draw, site) * draw.pick((1.0, 1.0, 1.0, 0.0, 8.0, 1 / 64)))


PLAIN: Recipes = {"random": ordinary}
UNEVEN: Recipes = {"random": ordinary, "edge": _uneven}


def _some_decay(draw: Draw, site: Site) -> Array:
    return np.asarray(-draw.uniform() * draw.pick((0.02, 0.1, 0.5)))


def _steep_decay(draw: Draw, site: Site) -> Array:
    """A chunk's sum of these is past where exp underflows, so a kernel cannot divide by it."""
    return sprinkled(draw, _some_decay(draw, site), draw.pick((0.0, -8.0, -20.0)), 0.4)


LOG_DECAYS: Recipes = {
    "random": _some_decay,
    "edge": _steep_decay,
    "lasting": lambda draw, site: -draw.uniform() / 2048,
}
