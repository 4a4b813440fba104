"""Builds covering arrays: few rows in which every pair, or triple, of factors' values meets."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")
FORM = "form"
"""The factor that decides which others a row has."""
_RANDOM_TRIES = 6


@dataclass(eq=False, slots=True)
class Choice:
    """One value of one factor."""

    factor: str
    value: Any
    veil: str = ""
    """Set where it may hide a fault, as an empty tensor does, or be refused, as a layout may.

    A row covers some choices only if it has no veil but theirs.
    """
    is_long: bool = False
    forms: Collection[Any] | None = None
    """The values of FORM with which it can stand. None for all."""


Row = dict[str, Choice]
Factors = Mapping[str, Sequence[Choice]]
"""Each with its plainest choice first."""
Meeting = frozenset[Choice]


class Dice:
    """Python promises the same numbers in every version only for `random()`."""

    def __init__(self, seed: str) -> None:
        self.roll = Random(seed).random

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.roll() * len(items))]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.roll())


class Covering:
    """Grows by strength: the rows that cover pairs count towards triples."""

    def __init__(
        self,
        factors: Factors,
        *,
        focus: Collection[str] = (),
        plain_on_ties: Collection[str] = (),
    ) -> None:
        """With a `focus`, only choices that include one of those factors need to meet."""
        self.factors = factors
        self.focus = focus
        self.plain_on_ties = plain_on_ties
        self.rows: list[Row] = []

    def grow(
        self, strength: int, long_sizes: int, dice: Dice, realise: Callable[[Row], T | None]
    ) -> Iterator[T]:
        """`realise` gives None for a row that cannot be had."""
        self._strength, self._long_sizes, self._dice = strength, long_sizes, dice
        for veils, meetings in self._by_veils().items():
            self._veils, self._unmet = veils, set(meetings)
            for row in self.rows:
                self._strike(row)
            for meeting in meetings:
                if meeting in self._unmet and (found := self._row_with(meeting, realise)):
                    self.rows.append(found[0])
                    self._strike(found[0])
                    yield found[1]
                self._unmet.discard(meeting)

    def _by_veils(self) -> dict[frozenset[str], list[Meeting]]:
        """The meetings of the factors with most choices come first: they set the count of rows."""
        names = sorted(self.factors, key=lambda name: -len(self.factors[name]))
        found: dict[frozenset[str], list[Meeting]] = {frozenset(): []}
        for count in range(self._strength, 0, -1):
            for chosen in itertools.combinations(names, count):
                if not self.focus or any(name in self.focus for name in chosen):
                    every = itertools.product(*(self.factors[name] for name in chosen))
                    for choices in self._dice.shuffled(filter(self._can_meet, every)):
                        found.setdefault(_veils_of(choices), []).append(frozenset(choices))
        return dict(sorted(found.items(), key=lambda item: len(item[0])))

    def _can_meet(self, choices: Collection[Choice]) -> bool:
        is_short = sum(choice.is_long for choice in choices) <= self._long_sizes
        return is_short and any(_stands_with(form, choices) for form in self.factors[FORM])

    def _strike(self, row: Row) -> None:
        if _veils_of(row.values()) == self._veils:
            for count in range(1, self._strength + 1):
                self._unmet.difference_update(
                    map(frozenset, itertools.combinations(row.values(), count))
                )

    def _gain(self, choice: Choice, others: Collection[Choice]) -> int:
        return sum(
            frozenset((choice, *company)) in self._unmet
            for count in range(self._strength)
            for company in itertools.combinations(others, count)
        )

    def _options(self, name: str, form: Choice, others: Collection[Choice]) -> list[Choice]:
        may_be_long = sum(choice.is_long for choice in others) < self._long_sizes
        own = [
            each for each in self.factors[name] if each.forms is None or form.value in each.forms
        ]
        allowed = [each for each in own if not each.veil or each.veil in self._veils]
        return [each for each in allowed if may_be_long or not each.is_long] or own[:1]

    def _best(self, options: Sequence[Choice], others: Collection[Choice]) -> Choice:
        gains = [self._gain(choice, others) for choice in options]
        top = max(gains)
        best = [choice for choice, gain in zip(options, gains, strict=True) if gain == top]
        if top:
            return self._dice.pick(best)
        if options[0].factor in self.plain_on_ties:
            return best[0]
        return self._dice.pick([each for each in best if not (each.veil or each.is_long)] or best)

    def _filled(
        self,
        meeting: Meeting,
        form: Choice,
        choose: Callable[[Sequence[Choice], Collection[Choice]], Choice],
    ) -> Row:
        row = {choice.factor: choice for choice in meeting} | {FORM: form}
        for name in self._dice.shuffled(self.factors):
            if name not in row and (options := self._options(name, form, row.values())):
                row[name] = choose(options, row.values())
        return row

    def _row_with(
        self, meeting: Meeting, realise: Callable[[Row], T | None]
    ) -> tuple[Row, T] | None:
        forms = [form for form in self.factors[FORM] if _stands_with(form, meeting)]
        forms = [form for form in forms if not form.veil or form.veil in self._veils] or forms
        greedy = self._filled(meeting, self._best(forms, meeting), self._best)
        if (made := realise(greedy)) is not None:
            return greedy, made
        plain = (self._filled(meeting, form, lambda options, _: options[0]) for form in forms)
        drawn = (
            self._filled(meeting, self._dice.pick(forms), lambda each, _: self._dice.pick(each))
            for _ in range(_RANDOM_TRIES)
        )
        for row in itertools.chain(plain, drawn):
            if (made := realise(row)) is not None:
                return self._improved(row, made, meeting, realise)
        return None

    def _improved(
        self, row: Row, made: T, meeting: Meeting, realise: Callable[[Row], T | None]
    ) -> tuple[Row, T]:
        """One factor at a time, so that the row stays one that can be had."""
        for name in self.factors:
            if name in row and name != FORM and row[name] not in meeting:
                others = [choice for choice in row.values() if choice.factor != name]
                best = self._best(self._options(name, row[FORM], others), others)
                gains = self._gain(best, others) > self._gain(row[name], others)
                if gains and (better := realise(row | {name: best})) is not None:
                    row, made = row | {name: best}, better
        return row, made


def _veils_of(choices: Iterable[Choice]) -> frozenset[str]:
    return frozenset(choice.veil for choice in choices if choice.veil)


def _stands_with(form: Choice, choices: Iterable[Choice]) -> bool:
    return all(
        choice is form
        if choice.factor == FORM
        else choice.forms is None or form.value in choice.forms
        for choice in choices
    )
