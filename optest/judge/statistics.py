"""Whether a dropout mask, or any tensor of truth values, looks like independent coin flips.

Each test uses a proven tail bound, not an approximation, and takes a share of the total risk. So
a correct kernel fails less than once in 10⁹ tests.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.frozen import frozen

_RISK = 1e-9 / 5
_LAG_WINDOW = 1 << 20
_CHUNK = 1 << 22


@frozen
class Coin:
    keep: float
    """The probability of true."""
    slack: float = 0.0
    """How far a sound kernel's may be from that."""
    subject: str = "the mask"
    verb: str = "were kept"
    risk: float = _RISK
    """Of a false alarm, in each test."""


def surprise(kept: Any, total: Any, keep: Any, slack: Any = 0.0) -> Array:
    """Chernoff: a count this far out, on one side, has a probability below exp(−surprise)."""
    kept, total = np.asarray(kept), np.asarray(total)
    with np.errstate(all="ignore"):
        keep = np.clip(kept / np.maximum(total, 1), keep - slack, keep + slack)
        sides = ((kept, total * keep), (total - kept, total * (1 - keep)))
        return np.asarray(sum(np.where(n > 0, n * np.log(n / mean), 0) for n, mean in sides))


def wrong_share(kept: int, total: int, keep: float) -> str | None:
    if surprise(kept, total, keep) <= math.log(2 / _RISK):
        return None
    return f"{kept:,} of {total:,} elements ({kept / total:.1%}) were kept, not about {keep:.1%}"


def mask_faults(kept: Array, known: Array, keep: float) -> Iterator[str]:
    """`known` marks the elements whose fate could be seen. Yields the plainest fault first."""
    kept = kept & known
    if fault := wrong_share(int(kept.sum()), int(known.sum()), keep):
        yield fault
    yield from structure_faults(kept, known, Coin(keep))


def structure_faults(kept: Array, known: Array, coin: Coin) -> Iterator[str]:
    """Two tests."""
    if 0 < coin.keep < 1 and kept.size > 1:
        for fault in itertools.chain(
            _biased_slices(kept, known, coin), _correlations(kept, known, coin)
        ):
            yield f"{coin.subject} has structure: {fault}"


def _biased_slices(kept: Array, known: Array, coin: Coin) -> Iterator[str]:
    """Each slice across an axis, each line along one, and each stretch of the flat tensor."""
    groups: list[tuple[str, Array, Array]] = []
    for axis in range(kept.ndim if kept.ndim > 1 else 0):
        others = tuple(other for other in range(kept.ndim) if other != axis)
        if kept.size // kept.shape[axis] >= 16:
            groups.append((f"at index {{}} of axis {axis}", kept.sum(others), known.sum(others)))
        if kept.ndim > 2 and kept.shape[axis] >= 16:
            groups.append((f"in line {{}} along axis {axis}", kept.sum(axis), known.sum(axis)))
    for width in (64, 1024, 16384):
        starts = np.arange(kept.size % width, kept.size, width)  # so that the last ends the tensor
        if starts.size:
            sums = [
                part.reshape(-1)[starts[0] :].reshape(-1, width).sum(1) for part in (kept, known)
            ]
            groups.append((f"in stretch {{}} of {width} elements", sums[0], sums[1]))
    limit = math.log(2 * max(1, sum(counts.size for _, counts, _ in groups)) / coin.risk)
    for where, counts, totals in groups:
        found = surprise(counts.ravel(), totals.ravel(), coin.keep, coin.slack)
        if found.max() > limit:
            at = int(found.argmax())
            seen = f"{counts.flat[at]:,} of {totals.flat[at]:,} elements {coin.verb}"
            yield f"{where.format(at)}, {seen}, not about {coin.keep:.1%}"


def _limit(pairs: Array | int, coin: Coin, tests: int) -> Array:
    """Bernstein's bound on a sum of products of centred flips at one distance.

    The pairs fall into two sets, each independent within itself, which costs a factor of 2.
    Slack is only for a fair coin, whose products it leans and does not spread.
    """
    keep, lean, level = coin.keep, coin.slack**2, math.log(2 * tests / coin.risk)
    linear = 2 * (max(keep, 1 - keep) ** 2 + lean) * level / 3
    spread = np.sqrt(linear**2 + 4 * pairs * (keep * (1 - keep)) ** 2 * level)
    return np.asarray(pairs * lean + linear + spread)


def _correlations(kept: Array, known: Array, coin: Coin) -> Iterator[str]:
    """At every distance up to a window, and beyond it at each axis's stride and each power of 2."""
    flat_kept, flat_known, size = kept.reshape(-1), known.reshape(-1), kept.size

    def centred(start: int, stop: int) -> Array:
        values: Array = (flat_kept[start:stop] - coin.keep) * flat_known[start:stop]
        return values

    window = min(size, _LAG_WINDOW)
    strides = {math.prod(kept.shape[axis:]) for axis in range(1, kept.ndim)}
    far = sorted(n for n in strides | {1 << k for k in range(63)} if window // 2 < n < size)
    padded = 1 << (2 * window - 1).bit_length()

    def by_lag(values: Array) -> Array:
        return np.abs(np.fft.irfft(np.abs(np.fft.rfft(values, padded)) ** 2, padded)[1:window])

    seen = flat_known[:window]
    pairs = np.arange(window - 1, 0, -1) if seen.all() else by_lag(seen * 1.0)
    excess = by_lag(centred(0, window)) / _limit(pairs, coin, window + len(far))
    lags = [int(excess.argmax()) + 1] if excess.max() > 1 else []
    for lag in far:
        count = min(size - lag, _CHUNK)
        if abs(centred(0, count) @ centred(lag, lag + count)) > _limit(
            count, coin, window + len(far)
        ):
            lags.append(lag)
    for lag in lags:
        yield f"it repeats or alternates every {lag:,} elements"


def too_alike(first: Array, second: Array, known: Array, coin: Coin) -> bool:
    """Whether the masks of two seeds agree more often than chance allows."""
    total, chance = int(known.sum()), coin.keep**2 + (1 - coin.keep) ** 2 + 2 * coin.slack**2
    same = int(((first == second) & known).sum())
    return bool(same > total * chance and surprise(same, total, chance) > math.log(1 / coin.risk))
