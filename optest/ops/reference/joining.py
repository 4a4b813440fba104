"""Joins the shares that several blocks have in one region of an output."""

from typing import Any

import numpy as np

from optest.ops.core.bounds import Terms
from optest.ops.core.geometry import Merge
from optest.ops.reference.blocks import Region, region_key
from optest.ops.reference.estimates import Estimate, Inherited, distance, is_zero

Sums = dict[tuple[int, tuple[int, ...]], tuple[Region, Estimate]]
"""What is joined so far, by an output's number and the start of a region."""


def add_share(sums: Sums, index: int, region: Region, share: Estimate, merge: Merge | None) -> None:
    """The share is settled. With no `merge`, it is added."""
    key = (index, region_key(region))
    sums[key] = region, _joined(sums[key][1] if key in sums else None, share, merge)


def _joined(earlier: Estimate | None, later: Estimate, merge: Merge | None) -> Estimate:
    with np.errstate(all="ignore"):
        inherited = later.inherited or Inherited(later.slack, later.slack)
        if later.flushed is not None:
            apart = distance(later.flushed, later.value)
            inherited = Inherited(
                inherited.limit + apart, inherited.lean + apart, inherited.variance
            )
        share = Estimate(later.value, later.error, inherited.limit, inherited=inherited)
        if earlier is None:
            return share
        return _merged(earlier, share, merge) if merge else _added(earlier, share)


def _added(earlier: Estimate, later: Estimate) -> Estimate:
    assert earlier.inherited and later.inherited
    first, inherited = earlier.error, earlier.inherited + later.inherited
    error = first.then(later.error) if isinstance(first, Terms) else first + later.error
    value = np.asarray(earlier.value + later.value)
    return Estimate(value, error, inherited.limit, inherited=inherited)


def _merged(earlier: Estimate, later: Estimate, merge: Merge) -> Estimate:
    value = np.asarray(merge(earlier.value, later.value))

    def reach(first: Any, second: Any) -> Any:
        """How far the result moves, at most, when the shares move this far."""
        if is_zero(first) and is_zero(second):
            return 0.0
        if value.dtype.kind == "b":
            return np.maximum(first, second)
        ends = (
            merge(earlier.value + sign * first, later.value + sign * second) for sign in (-1, 1)
        )
        return np.maximum(*(distance(np.asarray(end), value) for end in ends))

    error, slack = reach(earlier.own_bound(), later.own_bound()), reach(earlier.slack, later.slack)
    return Estimate(value, error, slack, inherited=Inherited(slack, slack))
