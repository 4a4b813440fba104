"""Splits tests into parts of about equal cost, the same way on every machine."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import replace

import xxhash

from optest.model.files import content_digest
from optest.model.results import Report, Shard
from optest.model.tests import Test
from optest.tools.bench.work import count_flops

_ELEMENTS_PER_TEST = 20_000
"""What a test costs whatever its size, counted in elements."""
_FLOPS_PER_ELEMENT = 100


def estimated_cost(test: Test) -> int:
    program = test.program
    elements = sum(tensor.size for tensor in (*program.inputs, *program.outputs))
    flops = count_flops(program) or 0
    return _ELEMENTS_PER_TEST + elements * len(program.steps) + flops // _FLOPS_PER_ELEMENT


class Share:
    """The tests of shard `index` out of `count`, counted from 1.

    `origin` stands for the case files, where the tests come from none.
    """

    def __init__(
        self, suite: Sequence[Test], index: int, count: int, origin: str | None = None
    ) -> None:
        # Neither the checkout's place nor the order of the arguments has a say.
        files = {test.file for test in suite}
        contents = {file: origin or content_digest(file, text=True) for file in files}
        names = [(t.local_id, os.path.basename(t.file), contents[t.file], t.seed) for t in suite]
        costs = list(map(estimated_cost, suite))
        order = sorted(range(len(suite)), key=lambda n: (-costs[n], names[n], suite[n].file))
        loads = [(0, number) for number in range(1, min(count, len(suite)) + 1)]
        places = []
        for place in order:  # the dearest first, each to the shard that has least so far
            load, lightest = loads[0]
            heapq.heapreplace(loads, (load + costs[place], lightest))
            if lightest == index:
                places.append(place)
        self.tests = [suite[place] for place in sorted(places)]
        self._places = {suite[place].id: place for place in places}
        references = {s.user.digest for test in suite for s in test.program.forward if s.user}
        digest = xxhash.xxh3_64_hexdigest(ascii([*sorted(names), *sorted(references)]).encode())
        self._shard = Shard(index, count, digest, len(suite))

    def label(self, report: Report) -> Report:
        """The report of these tests, with what a merge needs to know."""
        ran = dict.fromkeys(self._places[result.id] for result in report.results)
        return replace(report, shard=replace(self._shard, places=list(ran)))
