"""Known-failure files: `xfail` and `skip` rules, kept apart from the suite that they mark."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optest.model.tests import Rule, Test, is_tail, unquoted
from optest.spec.loading import split_target
from optest.spec.rules import KNOWN_FILE_KEYS, RULE_KEYS, read_rules
from optest.syntax.documents import read_documents
from optest.syntax.nodes import MapNode, Node, as_map, one_or_many
from optest.syntax.problems import Problem, Problems


@dataclass(eq=False)
class _Claim:
    """A rule with at most one id, so that each id that has gone stale can be named."""

    kind: str
    rule: Rule
    node: Node
    matched: bool = False

    @property
    def glob(self) -> str:
        return self.rule.ids[0] if self.rule.ids else "*"


class KnownFailures:
    def __init__(self, *files: str | os.PathLike[str]) -> None:
        """Raises InputError with every problem in the files."""
        problems = Problems()
        self._claims: list[_Claim] = []
        self._files: set[str] = set()
        for file in files:
            with problems.gathering():
                for document in read_documents(os.fspath(file), problems):
                    self._claims += _read(as_map(document, "a file of known failures"), problems)
        problems.raise_any()

    def mark(self, tests: Sequence[Test]) -> list[Test]:
        """The same tests, each with the rules that cover it after its own."""
        # A written file can list thousands of ids, so plain ones are looked up, not tried.
        plain: dict[str, list[_Claim]] = {}
        globs = []
        for claim in self._claims:
            if any(sign in claim.glob for sign in "*?["):
                globs.append(claim)
            else:
                plain.setdefault(claim.glob.rpartition("::")[2], []).append(claim)
        self._files.update(test.file for test in tests)
        return [_marked(test, plain.get(test.local_id, []) + globs) for test in tests]

    def unmatched(
        self, backends: Sequence[str], targets: Sequence[str], undrawn: Collection[str] = ()
    ) -> list[str]:
        """Warnings of the rules that `mark` should have found a test for.

        A rule for another backend, or for a part of the suite that was not read, is not stale.
        `undrawn` has the local ids of the exams that were drawn only in part.
        """
        whole = all(os.path.isdir(t) and not _is_inside_a_suite(t) for t in targets)
        in_part = {os.path.abspath(path) for path, part in map(split_target, targets) if part}
        read = [file for file in self._files if os.path.abspath(file) not in in_part]
        warnings = []
        for claim in self._claims:
            if claim.matched or not any(map(claim.rule.covers_backend, backends)):
                continue
            file, _, local = map(unquoted, claim.glob.rpartition("::"))
            start = re.split(r"[*?\[]", local)[0]
            if any(start.startswith(exam + "/") or exam.startswith(start) for exam in undrawn):
                continue
            if whole or (file and any(is_tail(file, path) for path in read)):
                cause = f"this `{claim.kind}` rule matches no test"
                cause += f" with the id {claim.glob}" if claim.rule.ids else ""
                warnings.append(str(Problem(claim.node.file, claim.node.line, cause)))
        return warnings


def _read(document: MapNode, problems: Problems) -> Iterator[_Claim]:
    document.check_keys(KNOWN_FILE_KEYS, problems)
    for kind in RULE_KEYS:
        for item in one_or_many(document.values[kind]) if kind in document.values else ():
            with problems.gathering():
                for rule in read_rules(item, kind):
                    if rule.ids and isinstance(item, MapNode):
                        for glob, node in zip(
                            rule.ids, one_or_many(item.values["id"]), strict=True
                        ):
                            yield _Claim(kind, replace(rule, ids=(glob,)), node)
                    else:
                        yield _Claim(kind, rule, item)


def _marked(test: Test, candidates: list[_Claim]) -> Test:
    for claim in candidates:
        if claim.rule.covers_test(test):
            claim.matched = True
            # Without its id, the rule holds in whichever folder the test is run.
            rule = replace(claim.rule, ids=())
            if claim.kind == "skip":
                test = replace(test, skip=(*test.skip, rule))
            else:
                test = replace(test, xfail=(*test.xfail, rule))
    return test


def _is_inside_a_suite(folder: str) -> bool:
    path = Path(os.path.abspath(folder))
    return path.name != "cases" and "cases" in path.parts
