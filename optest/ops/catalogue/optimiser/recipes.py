"""Weights, gradients and states on which a step shows, and whose accumulators are valid."""

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.ops.core.recipes import NONFINITE, Recipe, Recipes, Site, sprinkled

_SCALES = {
    "random": (1.0,),
    # At 0 and near eps, the guard terms decide the step.
    "edge": (1.0, 0.0, 1e-2, 1e-4, 1e-8, 8.0, 1e-6),
    # A gradient's square overflows float16, though a share of it does not.
    "extreme": (100.0, 1.0),
}


def _scale(draw: Draw, data: str) -> Array:
    """It goes by the place, so that a gradient meets a state of its own size."""
    scales = np.array(_SCALES[data])
    return np.asarray(scales[draw.position % len(scales)])


def _weights(draw: Draw, site: Site) -> Array:
    """Many are as small as a step, which would else be lost in their rounding."""
    step = site.attrs["lr"]
    return np.asarray(draw.normal() * draw.pick((step, step, step / 16, 0.0, 1.0, 1.0)))


def _signed(data: str) -> Recipe:
    return lambda draw, site: draw.normal() * _scale(draw, data)


def _hard_gradients(draw: Draw, site: Site) -> Array:
    """A gradient of 0 must still move the state on."""
    return sprinkled(draw, _signed("edge")(draw, site), np.zeros(draw.count), 0.1)


def _spoilt_gradients(draw: Draw, site: Site) -> Array:
    return sprinkled(draw, draw.normal(), draw.pick(NONFINITE), 0.1)


def _squares(data: str) -> Recipe:
    def recipe(draw: Draw, site: Site) -> Array:
        # Some are far below the gradient's square, as they are in the first steps.
        shares = (0.1 + draw.uniform()) * draw.pick((1.0, 1.0, 1e-3))
        squares = shares * _scale(draw, data) ** 2
        is_guarded = site.attrs.get("eps", 0) > 0
        return np.asarray(np.maximum(squares, 0 if is_guarded else max(site.small, 1e-4)))

    return recipe


WEIGHTS: Recipes = {"random": _weights}
MOMENTS: Recipes = {data: _signed(data) for data in _SCALES}
SQUARES: Recipes = {data: _squares(data) for data in _SCALES}
GRADIENTS: Recipes = {**MOMENTS, "edge": _hard_gradients, "nonfinite": _spoilt_gradients}
SUMMED_GRADIENTS: Recipes = {"random": MOMENTS["random"], "edge": _hard_gradients}
"""For a rule that adds up whole squares."""
