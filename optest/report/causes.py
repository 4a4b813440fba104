"""Puts the cause of some failures into words that say no more than the results support."""

from collections.abc import Iterator, Sequence

from optest.frozen import frozen
from optest.report.conditions import Condition, TestSet, within
from optest.report.separation import Cause
from optest.report.statements import NONEMPTY

_MOST_RIVALS = 2
_RIVAL_BITS = 2.5
"""By which another condition may be more far-fetched than the one that is named."""
_LEAD_BITS = 8
"""A condition that is more far-fetched is not worth a guess."""
_MOST = 0.75
"""The share of the tests that must fail, for the few that pass to need no explanation."""


@frozen
class Outcomes:
    """Those of one kernel's tests."""

    conditions: Sequence[Condition]
    failures: TestSet
    passes: TestSet
    noun: str
    """What to call one of the tests."""

    def where(self, cause: Cause) -> str:
        """`only` takes all of the kernel's failures inside, and a pass outside each condition."""
        texts, count = [each.text for each in cause.conditions], cause.failures.bit_count()
        total = (self.failures | self.passes).bit_count()
        is_alone = cause.failures == self.failures
        if texts == [NONEMPTY] and is_alone and not within(cause.conditions, self.passes):
            return f"in every {self.noun} that has no empty tensor"
        if texts and texts != [NONEMPTY]:
            is_only = all(
                not self.failures & ~each.met and self.passes & each.unmet
                for each in cause.conditions
            )
            scope = f", among {self.noun}s" * (self.noun != "test")
            return f"{'only ' * is_only}where {' and '.join(texts)}{scope}"
        if count == total:
            return f"in every {self.noun}" if count > 1 else f"in the only {self.noun} that ran"
        share = f"in {count:,} of {total:,} {self.noun}s"
        if count >= _MOST * total or not self.passes:
            return share
        return f"{share}, with nothing clear to set {'them' if count > 1 else 'it'} apart"

    def doubt(self, cause: Cause) -> str:
        """What else the results allow: a rival of the cause, or a lead where there is no cause."""
        if cause.conditions:
            return "; ".join(self._rivals(cause))
        others = self.passes | (self.failures ^ cause.failures)
        leads = [
            each
            for each in self._shared(cause)
            if each.bits <= _LEAD_BITS and not within([each], others)
        ]
        if not leads or not self.passes or any(lead.text == NONEMPTY for lead in leads):
            return ""
        they = "it is the only one" if cause.failures.bit_count() == 1 else "they are the only ones"
        return (
            f"it may be chance, but {they} where {', or where '.join(_one_for_each_topic(leads))}"
        )

    def _shared(self, cause: Cause) -> list[Condition]:
        return [each for each in self.conditions if not cause.failures & ~each.met]

    def _rivals(self, cause: Cause) -> Iterator[str]:
        inside = within(cause.conditions, self.passes).bit_count()
        for named in (each for each in cause.conditions if each.text != NONEMPTY):
            others = within((c for c in cause.conditions if c is not named), self.passes)
            rivals = [
                each
                for each in self._shared(cause)
                if each.topic != named.topic
                and each.bits <= named.bits + _RIVAL_BITS
                and within([each], others).bit_count() <= inside < others.bit_count()
            ]
            if texts := _one_for_each_topic(rivals):
                listed = " or ".join(f'"{text}"' for text in texts)
                yield f'these tests cannot tell "{named.text}" from {listed}'


def _one_for_each_topic(conditions: Sequence[Condition]) -> list[str]:
    """The least far-fetched."""
    texts: dict[str, str] = {}
    for condition in sorted(conditions, key=lambda each: each.bits):
        texts.setdefault(condition.topic, condition.text)
    return list(texts.values())[:_MOST_RIVALS]
