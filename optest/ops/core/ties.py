"""Where a kernel may choose among equals: which gradients are right, whatever it chose."""

from typing import Any

import numpy as np

from optest.data.dtypes import Array

_FLUSHED_BELOW = 2.0**-126


def is_same(actual: Array, value: Array, slack: Any = 0.0) -> Array:
    """NaN is the same as NaN, and a float32 subnormal may have been flushed to 0."""
    if value.dtype.kind != "f":
        return np.asarray((actual == value) | np.isinf(slack))
    with np.errstate(all="ignore"):
        near = (actual == value) | (np.abs(actual - value) <= slack) | np.isinf(slack)
    flushed = (actual == 0) & (np.abs(value) < _FLUSHED_BELOW)
    return np.asarray(near | flushed | (np.isnan(actual) & np.isnan(value)))


class Equals:
    """The runs of equal keys in each row along `axis`. NaN equals NaN."""

    def __init__(self, keys: Array, axis: int) -> None:
        self.axis = axis
        self.keys = np.moveaxis(keys, axis, -1)
        self.order = np.argsort(self.keys, stable=True)
        ranked = np.take_along_axis(self.keys, self.order, -1)
        self.starts = np.ones(ranked.shape, bool)
        self.starts[..., 1:] = (ranked[..., 1:] != ranked[..., :-1]) & ~np.isnan(ranked[..., :-1])

    def largest(self, values: Any) -> Array:
        """For each element, the largest of the values that belong to its run."""
        shape = np.moveaxis(self.keys, -1, self.axis).shape
        rows = np.moveaxis(np.broadcast_to(values, shape), self.axis, -1)
        ranked, starts = np.take_along_axis(rows, self.order, -1).ravel(), self.starts.ravel()
        tops = np.maximum.reduceat(ranked, np.flatnonzero(starts))[starts.cumsum() - 1]
        return self._put_back(tops.reshape(rows.shape), self.order)

    def matched(self, actual: Array, expected: Array) -> Array:
        """The expected values, rearranged within each run to rank as the actual ones do."""
        actual, expected = (np.moveaxis(each, self.axis, -1) for each in (actual, expected))
        ranked = np.take_along_axis(expected, np.lexsort((expected, self.keys)), -1)
        return self._put_back(ranked, np.lexsort((actual, self.keys)))

    def _put_back(self, ranked: Array, order: Array) -> Array:
        rows = np.empty_like(ranked)
        np.put_along_axis(rows, order, ranked, -1)
        return np.moveaxis(rows, -1, self.axis)
