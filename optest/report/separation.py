"""Divides one kernel's failures by cause.

An account of the failures is a list of causes, each with up to three conditions. The best account
is the shortest, in bits: those that name its conditions, and those that then tell which of the
tests that meet them fail, and how. So a further cause or condition has to pay for itself.
"""

import heapq
import itertools
import math
from collections.abc import Sequence
from functools import lru_cache

from optest.frozen import frozen
from optest.report.conditions import Condition, TestSet, meeting, within

_MOST_CONDITIONS = 3
_MOST_CAUSES = 5
_BEAM = 5
_CAUSE_BITS = 4
"""For each further cause, since most wrong kernels have one bug."""
_MARGIN_BITS = 2
"""By which a condition must beat luck."""
_SYMPTOM_WEIGHT = 0.5
"""One bug has several symptoms, and its tests are much alike, so their symptoms count for less."""
_PURE = 0.8
"""The share of the tests under a cause that must fail, for it to stand apart from a similar one."""

Conditions = tuple[Condition, ...]


@frozen
class Cause:
    conditions: Conditions
    failures: TestSet


@lru_cache(1 << 16)
def _log_choices(count: int, chosen: int) -> float:
    ways = math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
    return ways / math.log(2)


def _repeats(cause: Cause, wider: Cause) -> bool:
    """Whether it only marks out a part of the wider one, as a higher limit on a size does."""
    topics = {condition.topic for condition in (*cause.conditions, *wider.conditions)}
    is_inside = meeting(wider.conditions, cause.failures) == cause.failures
    return topics == {"size"} and bool(wider.conditions) and is_inside


@frozen
class Separator:
    conditions: Sequence[Condition]
    failures: TestSet
    passes: TestSet
    sorts: Sequence[TestSet]
    symptoms: Sequence[TestSet]

    def causes(self) -> list[Cause]:
        """Each failure is in just one."""
        found = []
        for cause in self._account(self.failures, self.passes, _MOST_CAUSES):
            sorts = [part for sort in self.sorts if (part := sort & cause.failures)]
            if len(sorts) == 1 or self._is_telling(cause):
                found.append(cause)
                continue
            for part in sorts:
                apart = self._account(part, self.passes, _MOST_CAUSES)
                if not apart[0].conditions:  # the other sort's tests may tell what passes cannot
                    apart = [self._one_cause(part, self.passes | (cause.failures ^ part))]
                found += apart
        return found

    def _account(self, failures: TestSet, passes: TestSet, most: int) -> list[Cause]:
        whole = self._one_cause(failures, passes)
        if most == 1 or (self._is_telling(whole) and not within(whole.conditions, passes)):
            return [whole]
        splits = []
        for first in self._partial_causes(failures, passes):
            left = passes & ~within(first.conditions, passes)
            rest = self._one_cause(failures & ~first.failures, left)
            splits.append((self._bits([first, rest], passes), first, rest, left))
        splits.sort(key=lambda split: split[0])
        accounts = [[first, rest] for _, first, rest, _ in splits]
        for _, first, rest, left in splits[: 1 + (most > _MOST_CAUSES - 2)]:
            accounts.append([first, *self._account(rest.failures, left, most - 1)])
        sound = [account for account in accounts if self._stand_apart(account, passes)]
        return min([[whole], *sound], key=lambda account: self._bits(account, passes))

    def _is_telling(self, cause: Cause) -> bool:
        """Whether it sets aside a good part of the tests, and most of the others fail."""
        inside = within(cause.conditions, self.passes)
        outside = (self.passes & ~inside).bit_count()
        count = cause.failures.bit_count()
        return 6 * outside >= count and inside.bit_count() <= count and bool(cause.conditions)

    def _stand_apart(self, account: Sequence[Cause], passes: TestSet) -> bool:
        """A bug that shows now and then has spots where it always does, which are no causes."""
        everyone = sum(cause.failures for cause in account)
        for cause in account:
            count, inside = cause.failures.bit_count(), within(cause.conditions, passes)
            others = everyone & ~cause.failures
            looks_alike = self._usual_symptom(cause.failures) == self._usual_symptom(others)
            if looks_alike and count < _PURE * (count + inside.bit_count()):
                return False
            passes &= ~inside
        return not any(_repeats(*pair) for pair in itertools.permutations(account, 2))

    def _usual_symptom(self, failures: TestSet) -> TestSet:
        return max(self.symptoms, key=lambda each: (each & failures).bit_count())

    def _one_cause(self, failures: TestSet, passes: TestSet) -> Cause:
        """With conditions that all of the failures meet."""
        shared = [c for c in self.conditions if not failures & ~c.met and passes & c.unmet]
        found = self._search(shared, failures, passes)
        for cause in found:
            inside = within(cause.conditions, passes).bit_count()
            # One that fits most of the passes, and more of them than failures, would mislead.
            if inside <= max(failures.bit_count(), passes.bit_count() // 2):
                return cause
        return Cause((), failures)

    def _partial_causes(self, failures: TestSet, passes: TestSet) -> list[Cause]:
        useful = [c for c in self.conditions if failures & c.met]
        found = self._search(useful, failures, passes)
        return [cause for cause in found if cause.failures != failures][: 3 * _BEAM]

    def _search(
        self, conditions: Sequence[Condition], failures: TestSet, passes: TestSet
    ) -> list[Cause]:
        """The most promising first, by a beam search."""
        scored: dict[tuple[TestSet, TestSet], tuple[float, Conditions]] = {}
        beam: list[tuple[tuple[TestSet, TestSet], tuple[float, Conditions]]]
        beam = [((failures, passes), (0, ()))]
        for _ in range(_MOST_CONDITIONS):
            longer: dict[tuple[TestSet, TestSet], tuple[float, Conditions]] = {}
            for (red, green), (_, chosen) in beam:
                for condition in conditions:
                    key = (red & condition.met, green & ~condition.unmet)
                    if not key[0] or key == (red, green):
                        continue
                    both = (*chosen, condition)
                    bits = sum(each.bits for each in both) + self._outcome_bits(*key)
                    bits += self._outcome_bits(failures ^ key[0], passes ^ key[1])
                    if key not in scored or bits < scored[key][0]:
                        scored[key] = longer[key] = (bits, both)
            beam = heapq.nsmallest(_BEAM, longer.items(), key=lambda item: item[1][0])
        best = heapq.nsmallest(8 * _BEAM, scored.items(), key=lambda item: item[1][0])
        causes = (Cause(chosen, red) for (red, _), (_, chosen) in best)
        return [cause for cause in causes if self._beats_luck(cause, failures, passes)]

    def _beats_luck(self, cause: Cause, failures: TestSet, passes: TestSet) -> bool:
        """Whether each condition sets more tests aside than one so far-fetched would by chance."""
        count = cause.failures.bit_count()
        # Failures of another look are tests that do not have this fault.
        unlike = sum(each for each in self.symptoms if not each & cause.failures)
        others = passes | (failures & unlike)
        for condition in cause.conditions:
            # A large test's values are not read, so its pass is no reason to name a size as well.
            without = meeting((c for c in cause.conditions if c is not condition), others)
            inside = within([condition], without).bit_count()
            luck = _log_choices(count + without.bit_count(), count)
            if luck - _log_choices(count + inside, count) < condition.bits + _MARGIN_BITS:
                return False
        return True

    def _bits(self, account: Sequence[Cause], passes: TestSet) -> float:
        bits = 0.0
        for cause in account:
            inside = within(cause.conditions, passes)
            bits += _CAUSE_BITS + sum(condition.bits for condition in cause.conditions)
            bits += self._outcome_bits(cause.failures, inside)
            passes ^= inside
        return bits

    def _outcome_bits(self, failures: TestSet, passes: TestSet) -> float:
        """To tell which of these tests fail, and with which symptom."""
        if not (count := failures.bit_count()):
            return 0
        total = count + passes.bit_count()
        bits = _log_choices(total, count) + math.log2(total) if passes else 0
        for symptom in self.symptoms:
            if alike := (failures & symptom).bit_count():
                bits += _SYMPTOM_WEIGHT * _log_choices(count, alike)
                count -= alike
        return bits
