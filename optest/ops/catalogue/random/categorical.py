"""`multinomial`, which draws places along the last axis in proportion to their weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw, portable_exp
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.random.records import SEED
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.distributions import Rank, Standing
from optest.ops.core.geometry import Geometry, Shapes
from optest.ops.core.recipes import Site
from optest.ops.core.record import DomainError, Input, Op, Output
from optest.ops.core.templates import COUNT, LENGTH, WIDTH, SizeClass, Template

_MANY_ROWS = (SizeClass("many rows", (1024, 2051)),)
_SOME_PLACES = tuple(replace(each, values=each.values[:3]) for each in WIDTH)
_PLACES = tuple(each for each in LENGTH if each.values != (0,))


class Sampling(Geometry):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, count = shapes["x"], attrs["num_samples"]
        if len(x) not in (1, 2) or not x[-1]:
            raise ValueError(f"x is {list(x)}, but must be one or more rows of weights")
        if count > x[-1] and not attrs["replacement"]:
            raise ValueError(f"{count} samples of {x[-1]} places need `replacement: true`")
        return ((*x[:-1], count),)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(1,), (67,), (2051, 2), (1031, 33), (3, 4099)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        """Each draws enough for a wrong distribution to show, from many rows or from a few."""
        by_rows = {"M": _MANY_ROWS, "N": _SOME_PLACES}
        by_samples = {"M": COUNT, "N": _PLACES}
        return [
            Template("M,N", {"num_samples": 1}, by_rows),
            Template("M,N", {"num_samples": 3}, by_rows),
            Template("M,N", {"num_samples": 4099, "replacement": True}, by_samples),
            Template("N", {"num_samples": 16_384, "replacement": True}, by_samples),
        ]


def _check_weights(x: Array, num_samples: int, replacement: bool) -> None:
    if not (np.isfinite(x) & (x >= 0)).all():
        raise DomainError("multinomial's weights must be finite, and not negative")
    needed = 1 if replacement else num_samples
    if (fewest := np.count_nonzero(x, axis=-1).min(initial=needed)) < needed:
        raise DomainError(f"a row of x has {fewest} weights above 0, and needs {needed}")


def _multinomial(x: Array, *, num_samples: int, replacement: bool, seed: int) -> Array:
    _check_weights(x, num_samples, replacement)
    rows = x.reshape(-1, x.shape[-1])
    if replacement:
        totals = rows.cumsum(-1)
        shares = Draw(seed, 0, len(rows) * num_samples).uniform().reshape(-1, num_samples)
        pairs = zip(totals, shares, strict=True)
        drawn = np.array([total.searchsorted(share * total[-1], "right") for total, share in pairs])
    else:  # the order in which clocks with these rates ring
        times = -np.log1p(-Draw(seed, 0, x.size).uniform().reshape(rows.shape)) / rows
        drawn = np.argsort(times, -1)[:, :num_samples]
    return drawn.reshape((*x.shape[:-1], num_samples)).astype(np.int64)


def _rank(weights: Array, drawn: Array, replacement: bool) -> Rank:
    """Of each draw among the places that were left for it, in the order of `weights`."""
    own = np.take_along_axis(weights, drawn, -1)
    if replacement:
        totals = weights.cumsum(-1)
        below, total = np.take_along_axis(totals, drawn, -1) - own, totals[..., -1:]
        return Rank(below / total, own / total)
    # The last draw first, putting each back: taking weights off a total would cancel.
    left = weights.copy()
    np.put_along_axis(left, drawn, 0, -1)
    totals = left.cumsum(-1)
    below = np.take_along_axis(totals, drawn, -1)
    for turn in range(1, drawn.shape[-1]):
        below[..., :turn] += own[..., turn, None] * (drawn[..., turn, None] < drawn[..., :turn])
    total = totals[..., -1:] + own[..., ::-1].cumsum(-1)[..., ::-1]
    return Rank(below / total, own / total)


def _repeated(drawn: Array) -> Array:
    order = np.argsort(drawn, -1, kind="stable")
    again = np.diff(np.take_along_axis(drawn, order, -1), prepend=-1) == 0
    return np.take_along_axis(again, np.argsort(order, -1), -1)


def _standing(
    precision: Precision, y: Array, x: Array, *, num_samples: int, replacement: bool, seed: int
) -> Standing:
    _check_weights(x, num_samples, replacement)
    count = x.shape[-1]
    if (outside := (y < 0) | (y >= count)).any():
        return Standing({f"outside [0, {count - 1}]": outside}, {})
    impossible = {"at a weight of 0": np.take_along_axis(x, y, -1) == 0}
    if not replacement:
        impossible["drawn twice in one row"] = _repeated(y)
    if any(marked.any() for marked in impossible.values()):
        return Standing(impossible, {})
    # By place, rows with weights in any order would hide a kernel that favours the heavy ones.
    order = np.argsort(x, -1, kind="stable")
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(count), -1)
    in_order = np.take_along_axis(x, order, -1), np.take_along_axis(places, y, -1)
    ranks = {"by place": _rank(x, y, replacement), "by weight": _rank(*in_order, replacement)}
    return Standing(impossible, ranks, slack=8 * precision.unit + 2 * count * precision.work)


def _weights(draw: Draw, site: Site) -> Array:
    """They do not add up to 1."""
    return portable_exp(1.5 * draw.normal() - 2)


def _sparse_weights(draw: Draw, site: Site) -> Array:
    """Most are 0, as after a top-k filter, but each row keeps enough to draw from."""
    count = site.shape[-1]
    needed = 1 if site.attrs["replacement"] else site.attrs["num_samples"]
    row, place = np.divmod(draw.position, count)
    is_kept = ((place + row + 1) % count < needed) | (draw.uniform() < 0.2)
    return np.where(is_kept, _weights(draw, site) + 1e-3, 0)


multinomial = Op(
    "multinomial",
    _multinomial,
    None,
    (Input("x", {"random": _weights, "edge": _sparse_weights}, may_repeat=False),),
    (Output("y", "int64"),),
    (
        Attr("num_samples", attrs.positive_count, 1, examples=(1, 3)),
        Attr("replacement", attrs.flag, False),
        SEED,
    ),
    Sampling(),
    distribution=_standing,
    is_worth_drawing=lambda step, data: data in ("random", "edge"),
)
