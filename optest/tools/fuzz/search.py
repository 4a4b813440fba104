"""Runs drawn inputs until one fails, shrinks it, and saves it as a case file."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import xxhash

from optest.data.dtypes import Array
from optest.engine.local.pool import Pool
from optest.model.results import RED, Result
from optest.model.tests import Test
from optest.spec.loading import load_cases
from optest.spec.tensors import make_inputs
from optest.spec.writing import write_case
from optest.tools.fuzz import shrinking
from optest.tools.fuzz.draft import Draft
from optest.tools.fuzz.drawing import Space


@dataclass(frozen=True)
class Failure:
    draft: Draft
    result: Result


@dataclass
class Fuzzer:
    pool: Pool
    timeout: float
    passed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason."""

    def search(self, space: Space, seed: int, count: int | None, seconds: float) -> Failure | None:
        self.pool.backends()  # its start is no part of the time
        deadline = time.monotonic() + seconds
        for number in itertools.islice(itertools.count(), count):
            draft = space.draw(seed, number)
            if test := draft.test(self.timeout):
                if (result := self._run(test)).status in RED:
                    return Failure(draft, result)
                if result.status == "skip":
                    self.skipped[result.message] += 1
                else:
                    self.passed += 1
            if time.monotonic() >= deadline:
                break
        return None

    def _run(self, test: Test) -> Result:
        return self.pool.results([test])[0]

    def shrink(self, space: Space, failure: Failure, seconds: float) -> tuple[Failure, bool]:
        """With whether it came to its end, and not to the end of its time or to Ctrl-C."""
        deadline, best = time.monotonic() + seconds, failure
        tried: set[int] = set()

        def fails(draft: Draft) -> bool:
            nonlocal best
            if time.monotonic() >= deadline:
                raise TimeoutError
            if (key := _key(draft)) in tried:
                return False
            tried.add(key)
            test = draft.test(self.timeout)
            if test and _symptom(result := self._run(test)) == _symptom(failure.result):
                best = Failure(draft, result)
            return best.draft is draft

        stages = list(space.stages)
        try:
            # Fresh data for each shape keeps special values in a small tensor. A rare value
            # survives only if it is pinned, and the tensor cut around it.
            draft = shrinking.shrunk(failure.draft, stages, fails)
            drawn = best
            if draft.layout != "broadcast" and fails(replace(draft, values=self._inputs(draft))):
                pinned = shrinking.shrunk(best.draft, [*stages, shrinking.plainer_values], fails)
                is_long = any(a.size > shrinking.MOST_SPELLED for a in pinned.values.values())
                best = drawn if is_long and pinned.shapes == draft.shapes else best
        except (TimeoutError, KeyboardInterrupt):
            return best, False
        return best, True

    def _inputs(self, draft: Draft) -> dict[str, Array]:
        test = draft.test(self.timeout)
        assert test is not None
        names = (tensor.name for tensor in test.program.inputs)
        return dict(zip(names, make_inputs(test), strict=True))

    def save(self, draft: Draft, path: Path, description: str) -> Result:
        """Gives the result of the file itself, read back as `optest run` would read it."""
        test = draft.test(self.timeout)
        assert test is not None
        write_case(
            path,
            test,
            draft.values,
            description=description,
            prefix=f"{path.stem}.",
            most_inline=shrinking.MOST_SPELLED,
        )
        written = load_cases(path)[-1]  # after the forward test, where there is a backward one
        return self._run(written)


def _key(draft: Draft) -> int:
    values = b"".join(array.tobytes() for array in draft.values.values())
    return xxhash.xxh3_128_intdigest(f"{draft.label} {bool(draft.values)}".encode() + values)


def _symptom(result: Result) -> tuple[str, str]:
    """What must stay the same, so that shrinking does not slide to another fault."""
    if result.status == "error":
        return result.status, result.message.partition(":")[0]
    return result.status, result.findings[0].kind if result.status == "fail" else ""
