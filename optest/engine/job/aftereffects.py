"""Tells a test that is red by itself from one that earlier tests in its process made red."""

from collections import Counter
from collections.abc import Callable, Sequence

from optest.frozen import frozen
from optest.model.results import Result
from optest.model.tests import Test

_MOST_TRACED = 4
"""For failures of one sort. Each trial starts a process."""

Replay = Callable[[Sequence[Test]], bool]
"""Runs these tests in a new worker and then the red one, and says whether that is red again."""


@frozen
class Aftereffect:
    words: str
    culprits: Sequence[Test]


class Aftereffects:
    def __init__(self) -> None:
        self._red_alone: set[object] = set()
        self._traced = Counter[object]()
        self._latest: dict[object, Sequence[Test]] = {}

    def trace(self, result: Result, earlier: Sequence[Test], replay: Replay) -> Aftereffect | None:
        """None where the test is red alone, or one that failed in the same way was."""
        sort = (result.backend, result.op, result.status, *(f.kind for f in result.findings))
        if not earlier and sort not in self._latest:
            self._red_alone.add(sort)
        if not earlier or sort in self._red_alone:
            return None
        if self._traced[sort] >= _MOST_TRACED:
            words = "others that failed so passed in a new process, and this one was not tried"
            return Aftereffect(words, self._latest[sort])
        self._traced[sort] += 1
        if replay([]):
            if sort in self._latest:
                self._traced[sort] -= 1
            else:
                self._red_alone.add(sort)
            return None
        self._latest[sort] = culprits = _fewest(earlier, replay)
        if not culprits:
            words = "it then passed in a new process, alone and after the same tests"
            return Aftereffect(f"{words}: the fault comes and goes", ())
        named = culprits[0].id if len(culprits) == 1 else f"{len(culprits):,} earlier tests"
        words = f"it passes in a new process, and is red after {named}"
        return Aftereffect(f"{words}: look for stale state, a leak or a damaged heap", culprits)


def _fewest(earlier: Sequence[Test], replay: Replay) -> Sequence[Test]:
    """By halving, as far as one half is enough. Empty if even all of them are not."""
    if replay(earlier[-1:]):
        return earlier[-1:]
    if len(earlier) == 1 or not replay(earlier):
        return ()
    while len(earlier) > 1:
        middle = len(earlier) // 2
        if (half := next(filter(replay, (earlier[middle:], earlier[:middle])), None)) is None:
            break
        earlier = half
    return earlier
