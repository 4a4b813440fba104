"""Picks tests by id, op, dtype and tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from optest.data.dtypes import DTYPES, find_dtype
from optest.model.tests import Test
from optest.ops.registry import catalogue, find_op
from optest.syntax.problems import suggest, usage_error


@dataclass(frozen=True)
class Selection:
    """A test must satisfy every field that is set, and any one of a field's values."""

    keywords: Sequence[str] = ()
    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    tags: Sequence[str] = ()
    exclude_tags: Sequence[str] = ()

    def apply(self, tests: Sequence[Test]) -> list[Test]:
        in_use = {name for test in tests for name in _op_names(test)} if self.ops else set()
        ops = {op_name(spelling, in_use) for spelling in self.ops}
        dtypes = set(map(dtype_name, self.dtypes))
        return [
            test
            for test in tests
            if (not ops or not ops.isdisjoint(_op_names(test)))
            and (not dtypes or test.dtype in dtypes)
            and (not self.tags or any(tag in test.tags for tag in self.tags))
            and not any(tag in test.tags for tag in self.exclude_tags)
            and (not self.keywords or any(_has_words(test, words) for words in self.keywords))
        ]


def _op_names(test: Test) -> list[str]:
    return [test.op, *(step.op for step in test.program.forward + test.program.backward)]


def op_name(spelling: str, in_use: set[str]) -> str:
    if spelling in in_use:
        return spelling
    if op := find_op(spelling):
        return op.name
    raise usage_error(f"unknown op '{spelling}'", suggest(spelling, {*catalogue(), *in_use}))


def dtype_name(spelling: str) -> str:
    if dtype := find_dtype(spelling):
        return dtype.name
    raise usage_error(f"unknown dtype '{spelling}'", suggest(spelling, DTYPES))


def _has_words(test: Test, words: str) -> bool:
    """`-k`: text or a glob within the id or the name, joined by `and`, `or` and `not`."""
    text = f"{test.id} {test.name}".lower()

    def has(term: str) -> bool:
        if term.startswith("not "):
            return not has(term[4:].strip())
        return term in text or (
            any(sign in term for sign in "*?") and fnmatchcase(text, f"*{term}*")
        )

    alternatives = words.lower().split(" or ")
    return any(all(has(term.strip()) for term in either.split(" and ")) for either in alternatives)
