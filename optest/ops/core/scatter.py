"""What errors look like where the data make a kernel's narrow roundings independent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.frozen import frozen


@frozen
class Scatter:
    """An error as a part that may lean one way throughout, plus noise with a mean of zero.

    Each field is a number, or an array that broadcasts to the output.
    """

    steady: Any
    variance: Any
    along_rows: Any = 0.0
    """The share of the variance that the elements along the last axis may have in common."""
    across_rows: Any = 0.0
    """The same for the elements that stand at one place of different rows."""


@frozen
class Scattering:
    """From an error model that knows more of an output's errors than their worst case."""

    error: Any
    scatter: Callable[[], Scatter]


def rounding_variance(unit: float) -> float:
    """Of an error that is spread evenly over ±unit. Its tails are no heavier than a normal's."""
    return unit * unit / 3


def halved(bound: Any, steady_bound: Any) -> Scatter:
    """For an op that states only its worst case, with and without the narrow roundings.

    Half of those may go one way in every element, as rounded constants and row statistics do.
    """
    half = np.maximum(bound - steady_bound, 0) / 2
    return Scatter(bound - half, rounding_variance(1) * half * half)


def common_share(matrices: Array) -> Array:
    """How alike the columns of each matrix are: near 0 for noise, and 1 if all are parallel."""
    if not matrices.size:
        return np.ones((*matrices.shape[:-2], 1, 1))
    columns = np.nan_to_num(matrices / np.linalg.norm(matrices, axis=-2, keepdims=True))
    rows, width = columns.shape[-2:]
    gram = columns.mT @ columns if width <= rows else columns @ columns.mT
    return np.asarray(np.linalg.eigvalsh(gram)[..., -1:, None] / width)
