"""What every format says of a fault, and of all of a run's faults together."""

from collections import Counter

from optest.model.results import Report, Result
from optest.report.faults import RULED_OUT, Fault, faults_of
from optest.report.symptoms import sort_of
from optest.report.wording import counted

_MOST_OPS = 3
_MOST_SORTS = 3


def heading(fault: Fault) -> str:
    return f"{fault.op} on {fault.smallest.backend}: {fault.cause}"


def extent(fault: Fault) -> list[str]:
    """How many tests it spoils, and what its smallest would not tell."""
    count = len(fault.results)
    line = counted(count, "test") + (" is" if count == 1 else " are") + " red"
    if not fault.kernels and len(ops := {result.op for result in fault.results}) > 1:
        line += f", of {len(ops)} ops"
    if fault.passing:
        others = (
            f"{fault.passing:,} more that meet this"
            if fault.has_conditions
            else f"{fault.passing:,}"
        )
        line += (
            f", and {others} pass"
            if fault.passing > 1
            else f", and {others.replace('meet', 'meets')} passes"
        )
    sorts: dict[str, list[Result]] = {}
    for result in fault.results:
        sorts.setdefault(sort_of(result), []).append(result)
    lines = [line]
    for group in list(sorts.values())[1 : 1 + _MOST_SORTS]:
        example = group[0].message.strip().partition("\n")[0]
        lines.append(
            f"in {len(group):,} of them it shows otherwise, as {group[0].status}: {example}"
        )
    return lines + [fault.hint] * bool(fault.hint)


def overview(report: Report) -> list[str]:
    """The faults by what it takes to show them, and the assumptions that would rule some out."""
    if not (faults := faults_of(report)):
        return []
    needs = Counter(tuple(fault.ruled_out_by) for fault in faults)
    ordinary = needs.pop((), 0)
    parts = [f"{ordinary:,} ordinary"] * bool(ordinary)
    parts += [f"{count:,} that only {_inputs(names)} show" for names, count in needs.items()]
    return [f"{counted(len(faults), 'fault')}: {'; '.join(parts)}", *_offers(report, faults)]


def _inputs(assumptions: tuple[str, ...]) -> str:
    return " or ".join(RULED_OUT[name] for name in assumptions).replace(
        "NaN or infinity or", "NaN, infinity or"
    )


def _offers(report: Report, faults: list[Fault]) -> list[str]:
    """A line replaces what the kernel assumes already, so it repeats that."""
    wanted: dict[tuple[str, tuple[str, ...]], set[str]] = {}
    for fault in faults:
        backend = fault.smallest.backend
        if backend in report.sources and (names := fault.ruled_out_by):
            ops = fault.kernels or tuple(dict.fromkeys(result.op for result in fault.results))
            for scope in [(op,) for op in ops] if backend in report.entries else [()]:
                known = wanted.setdefault((backend, scope), set())
                known.update(names, *(result.assumes for result in fault.results))
    lines: dict[tuple[str, str], list[str]] = {}
    for (backend, scope), known in wanted.items():
        names = [name for name in RULED_OUT if name in known]
        line = f"assumes: [{', '.join(names)}]" if scope else f"ASSUMES = {names}".replace("'", '"')
        lines.setdefault((backend, line), []).extend(scope)
    return [
        f"to rule such inputs out, declare `{line}` in {backend}"
        + f" for {', '.join(ops)}" * bool(ops)
        for (backend, line), ops in lines.items()
    ]
