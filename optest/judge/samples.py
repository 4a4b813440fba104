"""Whether a kernel's random numbers follow their distribution, each apart from the others.

An element's rank in its own distribution is uniform between 0 and 1, whatever that distribution
is. So one set of tests serves every op.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import widen
from optest.data.streams import Draw, stream_key
from optest.judge.examination import Task
from optest.judge.statistics import Coin, structure_faults, surprise, too_alike
from optest.model.programs import Step
from optest.ops.core.bounds import precision_of
from optest.ops.core.distributions import Rank, Standing
from optest.ops.registry import op_of

_RISK = 1e-9 / 10
"""For each test. There are at most ten."""
_TAIL = 2.0 ** -np.arange(20, 5, -1)
_EDGES = np.concatenate([[0], _TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1], [1]])
_MOST_COMPARED = 1 << 20
"""Among many more, even sound float32 values nearly all repeat."""


@dataclass(frozen=True)
class Sample:
    values: Array
    standing: Standing
    ranks: dict[str, Array]
    """By order, a number for each element that is uniform between 0 and 1."""

    @property
    def coin(self) -> Coin:
        slack = min(self.standing.slack, 0.5)
        return Coin(0.5, slack, "the output", "are in the upper half of the distribution", _RISK)

    def faults(self) -> Iterator[str]:
        """The plainest first."""
        for what, marked in self.standing.impossible.items():
            if count := int(marked.sum()):
                at = [int(i) for i in np.unravel_index(marked.argmax(), marked.shape)]
                first = f"the first, at {at}, is {self.values[tuple(at)]:.7g}"
                yield f"{count:,} of {marked.size:,} elements are {what}: {first}"
        if not self.values.size:
            return
        for order, ranks in self.ranks.items():
            yield from _wrong_shares(ranks, order, self.standing.slack)
        if self.ranks:
            ranks, coin = next(iter(self.ranks.values())), self.coin
            known = np.ones(ranks.shape, bool)
            yield from structure_faults(ranks > 0.5, known, coin)
            # Values may share their sizes and not their signs.
            outer = replace(coin, slack=min(2 * coin.slack, 0.5), verb="are in an outer quarter")
            yield from structure_faults(np.abs(ranks - 0.5) > 0.25, known, outer)
            yield from _repeats(self.values, self.standing.likeliest)

    def is_much_like(self, other: "Sample") -> bool:
        """Whether two seeds gave values that agree more than chance allows."""
        if not (self.ranks and other.ranks):
            return False
        order, first = next(iter(self.standing.ranks.items()))
        if np.array_equal(self.values, other.values):
            # One place may take all the weight, and then it must come every time.
            each = first.own + 2 * self.standing.slack if np.ndim(first.own) else 1.0
            chances = np.broadcast_to(np.minimum(each, self.standing.likeliest), self.values.shape)
            if np.log(chances).sum() < math.log(_RISK):
                return True
        ours, theirs = (sample.ranks[order] > 0.5 for sample in (self, other))
        return too_alike(ours, theirs, np.ones(ours.shape, bool), self.coin)


def read_sample(task: Task, step: Step, output: Array, precision: str, run: int = 0) -> Sample:
    distribution, values = op_of(step).distribution, widen(output)
    assert distribution is not None
    inputs = (widen(task.inputs[tensor.key]) for tensor in step.inputs.values())
    with np.errstate(all="ignore"):
        model = precision_of(DTYPES[step.dtype], precision)
        standing = distribution(model, values, *inputs, **step.attrs)
    is_possible = not any(marked.any() for marked in standing.impossible.values())
    ranks = standing.ranks.items() if is_possible else ()
    return Sample(values, standing, {order: _spread(rank, run) for order, rank in ranks})


def _spread(rank: Rank, run: int) -> Array:
    """A value that has a probability of its own gets a place within it at random."""
    if not np.ndim(rank.own):
        return rank.below
    shares = Draw(stream_key(run, "ranks"), 0, rank.below.size).uniform()
    return np.asarray(rank.below + rank.own * shares.reshape(rank.below.shape))


def _wrong_shares(ranks: Array, order: str, slack: float) -> Iterator[str]:
    """Between every two of the edges."""
    cells = np.bincount(
        _EDGES[1:-1].searchsorted(ranks.ravel(), "right"), minlength=len(_EDGES) - 1
    )
    below, (low, high) = np.append(0, cells.cumsum()), np.triu_indices(len(_EDGES), 1)
    counts, shares = below[high] - below[low], _EDGES[high] - _EDGES[low]
    inner_edges = (low > 0) * 1 + (high < len(_EDGES) - 1)
    found = surprise(counts, ranks.size, shares, slack * inner_edges)
    if found.max() > math.log(2 * found.size / _RISK):
        at = int(found.argmax())
        part = f"between the quantiles {_EDGES[low[at]]:.6g} and {_EDGES[high[at]]:.6g} {order}"
        seen = f"{counts[at]:,} of {ranks.size:,} elements ({100 * counts[at] / ranks.size:.3g}%)"
        yield f"{seen} lie {part}, not about {100 * shares[at]:.3g}%"


def _repeats(values: Array, likeliest: float) -> Iterator[str]:
    """Element n equals an earlier one with a probability of at most n times `likeliest`."""
    total = min(values.size, _MOST_COMPARED, int(0.25 / likeliest))
    if total < 2:
        return
    repeats, chance = total - np.unique(values.flat[:total]).size, likeliest * (total - 1) / 2
    if repeats > total * chance and surprise(repeats, total, chance) > math.log(1 / _RISK):
        seen = f"{repeats:,} of the first {total:,} values repeat an earlier one"
        yield f"{seen}: the generator has too few bits, or a short period"
