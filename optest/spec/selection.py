"""Picks tests by id, op, dtype and tag."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from optest.data.dtypes import DTYPES, find_dtype
from optest.model.tests import Test
from optest.ops.registry import find_op, suggest_op
from optest.syntax.problems import suggest, usage_error

Matcher = Callable[[str], bool]
_MOST_TOKENS = 200


@dataclass(frozen=True)
class Selection:
    """A test must satisfy every field that is set, and any one of a field's values."""

    keywords: Sequence[str] = ()
    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    tags: Sequence[str] = ()
    exclude_tags: Sequence[str] = ()

    @property
    def narrows(self) -> bool:
        return any(vars(self).values())

    @property
    def op_spellings(self) -> set[str]:
        """As they are given, and as the catalogue has them."""
        return {op.name for op in map(find_op, self.ops) if op} | {*self.ops}

    def may_want(self, ops: Sequence[str] | None, dtype: str, tags: Sequence[str]) -> bool:
        """Of tests that are not made yet. `ops` is None where they may use any."""
        named = self.op_spellings
        return (
            (not named or ops is None or not named.isdisjoint(ops))
            and (not self.dtypes or dtype in map(dtype_name, self.dtypes))
            and self._has_tags(tags)
        )

    def _has_tags(self, tags: Sequence[str]) -> bool:
        is_wanted = not self.tags or any(tag in tags for tag in self.tags)
        return is_wanted and not any(tag in tags for tag in self.exclude_tags)

    def apply(self, tests: Sequence[Test]) -> list[Test]:
        in_use = {name for test in tests for name in op_names(test)} if self.ops else set()
        ops = {op_name(spelling, in_use) for spelling in self.ops}
        keywords = list(map(_matcher, self.keywords))
        dtypes = set(map(dtype_name, self.dtypes))
        return [
            test
            for test in tests
            if (not ops or not ops.isdisjoint(op_names(test)))
            and (not dtypes or test.dtype in dtypes)
            and self._has_tags(test.tags)
            and (
                not self.keywords or any(has(f"{test.id} {test.name}".lower()) for has in keywords)
            )
        ]


def op_names(test: Test) -> list[str]:
    return [test.op, *(step.op for step in test.program.forward + test.program.backward)]


def op_name(spelling: str, in_use: set[str]) -> str:
    if spelling in in_use:
        return spelling
    if op := find_op(spelling):
        return op.name
    raise usage_error(f"unknown op '{spelling}'", suggest_op(spelling, in_use))


def dtype_name(spelling: str) -> str:
    if dtype := find_dtype(spelling):
        return dtype.name
    raise usage_error(f"unknown dtype '{spelling}'", suggest(spelling, DTYPES))


def _matcher(expression: str) -> Matcher:
    """`-k`: texts or globs, joined by `and`, `or`, `not` and brackets."""
    pieces = re.split(r"([()]|(?<![^\s()])(?:and|or|not)(?![^\s()]))", expression.lower())
    tokens = deque(filter(None, map(str.strip, pieces)))
    problem = usage_error(f"cannot read -k '{expression}'", "check its brackets, `and` and `or`")

    def joined(word: str, part: Callable[[], Matcher], rule: Callable[..., bool]) -> Matcher:
        parts = [part()]
        while tokens and tokens[0] == word:
            tokens.popleft()
            parts.append(part())
        return lambda text: rule(each(text) for each in parts)

    def alternatives() -> Matcher:
        return joined("or", lambda: joined("and", term, all), any)

    def term() -> Matcher:
        token = tokens.popleft() if tokens else ")"
        if token == "not":
            inner = term()
            return lambda text: not inner(text)
        if token == "(":
            inner = alternatives()
            if not tokens or tokens.popleft() != ")":
                raise problem
            return inner
        if token in (")", "and", "or"):
            raise problem
        is_glob = "*" in token or "?" in token
        return lambda text: token in text or (is_glob and fnmatchcase(text, f"*{token}*"))

    if len(tokens) > _MOST_TOKENS:
        raise problem
    whole = alternatives() if tokens else lambda text: True
    if tokens:
        raise problem
    return whole
