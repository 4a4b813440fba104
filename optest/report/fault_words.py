"""What every format says of a fault, and of all of a run's faults together."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from optest.model.results import Report, Result
from optest.report.faults import RULED_OUT, Fault, faults_of
from optest.report.symptoms import sort_of
from optest.report.wording import counted

_MOST_SORTS = 3


def heading(fault: Fault) -> str:
    return f"{fault.op} on {fault.smallest.backend}: {fault.cause}"


def extent(fault: Fault) -> list[str]:
    """How many tests it spoils, and what its smallest would not tell."""
    count = len(fault.results)
    line = counted(count, "test") + (" is" if count == 1 else " are") + " red"
    if not fault.kernels and len(ops := {result.op for result in fault.results}) > 1:
        line += f", of {len(ops)} ops"
    if names := fault.ruled_out_by:
        line += f", {'all ' * (count > 1)}with {_inputs(names)}"
    if fault.passing and fault.has_conditions:
        others = "more that meet this pass" if fault.passing > 1 else "more that meets this passes"
        line += f", and {fault.passing:,} {others}"
    sorts: dict[str, list[Result]] = {}
    for result in fault.results:
        sorts.setdefault(sort_of(result), []).append(result)
    lines = [line]
    for first, *rest in list(sorts.values())[1 : 1 + _MOST_SORTS]:
        example = first.message.strip().partition("\n")[0]
        lines.append(f"{1 + len(rest):,} of them in another way, such as {first.status}: {example}")
    return [*lines, *filter(None, [fault.doubt, fault.hint])]


def overview(report: Report) -> list[str]:
    """The faults by what it takes to show them, and the assumptions that would rule some out."""
    if not (faults := faults_of(report)):
        return []
    needs = Counter(tuple(fault.ruled_out_by) for fault in faults)
    if list(needs) == [()]:
        return [counted(len(faults), "ordinary fault")]
    parts = [
        f"{count:,} " * (len(needs) > 1) + (f"only with {_inputs(names)}" if names else "ordinary")
        for names, count in sorted(needs.items())
    ]
    return [f"{counted(len(faults), 'fault')}: {'; '.join(parts)}", *_offers(report, faults)]


def _inputs(assumptions: Sequence[str]) -> str:
    *first, last = (kind for name in assumptions for kind in RULED_OUT[name])
    return f"{', '.join(first)} or {last}" if first else last


def _offers(report: Report, faults: Sequence[Fault]) -> Iterator[str]:
    """A line replaces what the kernel assumes already, so it repeats that."""
    wanted: dict[tuple[str, int], set[str]] = {}
    for fault in faults:
        backend = fault.smallest.backend
        if backend in report.sources and (names := fault.ruled_out_by):
            for result in fault.results:
                # A test of several kernels is skipped if any of them rules it out.
                own = [kernel for kernel in result.kernels if kernel.op in fault.kernels]
                entry = (own or result.kernels)[0].line if result.kernels else 0
                wanted.setdefault((backend, entry), set()).update(names, result.assumes)
    places: dict[tuple[str, str], list[int]] = {}
    for (backend, entry), known in wanted.items():
        names = [name for name in RULED_OUT if name in known]
        line = f"assumes: [{', '.join(names)}]" if entry else f"ASSUMES = {json.dumps(names)}"
        places.setdefault((backend, line), []).append(entry)
    for (backend, line), entries in places.items():
        numbers = ", ".join(map(str, sorted(entries)))
        at = f"the entries at lines {numbers}" if entries[1:] else f"the entry at line {numbers}"
        place = f"{at} of {backend}" if entries[0] else backend
        yield f"if your callers never pass those, declare `{line}` in {place}"
