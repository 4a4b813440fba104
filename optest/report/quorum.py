"""How many tests of a problem in KernelBench's form must run for a verdict."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from optest.model.results import Report

STATED = "stated"
"""The name of the test at the sizes that a problem states."""
_FEWEST_RUN = 30


def with_quorum(report: Report, problems: Collection[str]) -> Report:
    """A candidate may refuse the sizes that its problem does not state, but not pass by it.

    A shard cannot tell, so it names the problems for the merge.
    """
    if report.shard:
        return replace(report, shard=replace(report.shard, problems=sorted(set(problems))))
    if report.not_run:
        return report
    return replace(report, unexamined=[*report.unexamined, *_too_few(report, problems)])


def _too_few(report: Report, problems: Collection[str]) -> Iterator[str]:
    results = report.results
    for op, backend in dict.fromkeys((r.op, r.backend) for r in results if r.op in problems):
        ran = [r for r in results if (r.op, r.backend) == (op, backend) and r.status != "skip"]
        if len(ran) < _FEWEST_RUN and not any(each.name == STATED for each in ran):
            yield (
                f"only {len(ran)} tests of {op} ran on {backend}, and a verdict takes {_FEWEST_RUN}"
                " or else the stated size, which --exam thorough adds"
            )
