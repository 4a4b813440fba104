"""Statements about tests as sets of bits, so that a search can try many of them together."""

from collections.abc import Iterable, Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.frozen import frozen
from optest.model.results import Result
from optest.report.statements import Topic, statements_about

TestSet = int
"""A bit for each of the tests, by its place among them."""


@frozen
class Condition:
    text: str
    topic: Topic
    bits: float
    """How far-fetched it is as a cause."""
    met: TestSet
    unmet: TestSet
    """Of a test that is in neither, it is not known."""
    alignment: int


def set_of(marks: Array | Sequence[bool]) -> TestSet:
    return int.from_bytes(np.packbits(np.asarray(marks, bool), bitorder="little"), "little")


def places_in(tests: TestSet) -> list[int]:
    data = np.frombuffer(tests.to_bytes(tests.bit_length() // 8 + 1, "little"), np.uint8)
    return list(map(int, np.flatnonzero(np.unpackbits(data, bitorder="little"))))


def within(conditions: Iterable[Condition], tests: TestSet) -> TestSet:
    """Those that are not known to miss a condition."""
    for condition in conditions:
        tests &= ~condition.unmet
    return tests


def meeting(conditions: Iterable[Condition], tests: TestSet) -> TestSet:
    """Those that are known to meet every condition."""
    for condition in conditions:
        tests &= condition.met
    return tests


def conditions_on(results: Sequence[Result]) -> list[Condition]:
    """Of those on one topic that divide the tests alike, the least far-fetched."""
    everyone = (1 << len(results)) - 1
    found: dict[tuple[Topic, TestSet, TestSet], Condition] = {}
    for topic, statements in statements_about(results).items():
        for text, bits, marks, known, alignment in statements:
            knowable = set_of(known) if isinstance(known, np.ndarray) else everyone
            met = set_of(marks) & knowable
            key = topic, met, (unmet := knowable & ~met)
            if met and unmet and (key not in found or bits < found[key].bits):
                found[key] = Condition(text, topic, bits, met, unmet, alignment)
    return list(found.values())
