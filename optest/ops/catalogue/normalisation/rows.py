"""The errors of a standardised row with its weight and bias, and its gradient."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.reduction import moments
from optest.ops.catalogue.reduction.moments import Standardised
from optest.ops.core.bounds import Precision


def affine_error(precision: Precision, standard: Standardised, weight: Array, bias: Any) -> Array:
    terms = np.abs(standard.z * weight) + np.abs(bias)
    # The product with the weight and the sum with the bias. weight / spread may be formed first.
    folded = precision.tiny * np.abs(standard.z) * standard.spread
    rounding = (precision.unit + precision.work) * terms + folded
    return np.asarray(standard.error(precision) * np.abs(weight) + rounding)


def pull_back(standard: Standardised, dz: Array) -> Array:
    """The gradient of the rows, from that of `z`."""
    dx = dz - standard.z * moments.mean(dz * standard.z, standard.axes)
    if standard.centre is not None:
        dx -= moments.mean(dz, standard.axes)
    return np.asarray(dx / standard.spread)


def pull_back_error(precision: Precision, standard: Standardised, dz: Array) -> Array:
    z, axes = standard.z, standard.axes
    shift, stretch = standard.row_errors(precision)
    z_error = standard.error(precision)

    def mean_with_error(terms: Array, roundings: int) -> tuple[Array, Array]:
        rounding = roundings * precision.unit * moments.mean(np.abs(terms), axes) + precision.tiny
        error = moments.mean_error(precision, terms, axes) + rounding
        return np.abs(moments.mean(terms, axes)), error

    slope, slope_error = mean_with_error(dz * z, 4)
    slope_error += stretch * slope
    level = level_error = np.zeros_like(slope)
    if standard.centre is not None:
        level, level_error = mean_with_error(dz, 2)
        # PyTorch takes Σ dz·x − mean·Σ dz, whose sums are larger by the mean.
        slope_error += shift * level + 2 * np.abs(standard.centre) * level_error
        # Autodiff also takes away the mean of the slope's term, which is zero but for its errors.
        level_error += slope * (
            moments.mean(z_error, axes) + moments.mean_error(precision, z, axes)
        )
    terms = np.abs(dz) + level + np.abs(z) * slope
    inherited = level_error + z_error * slope + (np.abs(z) + z_error) * slope_error
    inherited += precision.tiny * (3 + np.abs(z))
    dx = (inherited * (1 + stretch) + (stretch + 5 * precision.unit) * terms) / standard.spread
    return np.asarray(dx)
