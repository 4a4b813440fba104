"""Groups the red results into faults, each with its cause and its smallest test."""

import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from optest.model.results import RED, Report, Result
from optest.report.causes import Outcomes
from optest.report.conditions import TestSet, conditions_on, meeting, places_in, set_of, within
from optest.report.operands import traits_or_outline
from optest.report.separation import Cause, Separator
from optest.report.statements import NONEMPTY
from optest.report.symptoms import sort_of, symptom_of
from optest.report.wording import counted

Key = TypeVar("Key")
RULED_OUT = {
    "finite": ("NaN", "infinity"),
    "nonempty": ("empty tensors",),
    "moderate": ("extreme values",),
}
"""The inputs that each assumption rules out."""


@dataclass
class Fault:
    where: str
    results: list[Result]
    """The smallest first."""
    kernels: tuple[str, ...] = ()
    """The ops whose kernels may hold it."""
    has_conditions: bool = False
    passing: int = 0
    """Tests that pass, though the cause does not tell them from its own."""
    doubt: str = ""
    """What else the results allow."""
    hint: str = ""
    excuses: Sequence[str] = ()
    """The assumptions whose inputs may be what shows it."""
    indirect: list[Result] = field(default_factory=list)
    """Those of `results` that it spoils through a graph, whose inputs are not the kernel's."""

    @property
    def smallest(self) -> Result:
        return self.results[0]

    @property
    def op(self) -> str:
        own = (result.op for result in self.results if (result.op,) == self.kernels)
        return next(own, self.smallest.op)

    @property
    def cause(self) -> str:
        if not (self.indirect and self.has_conditions):
            return self.where
        fed = counted(len(self.indirect), "test")
        return f"{self.where.removeprefix('only ')}; also in {fed} where other ops feed it"

    @property
    def ruled_out_by(self) -> list[str]:
        """The fewest assumptions that skip all of its tests. Empty for an ordinary fault."""
        broken = {frozenset(traits_or_outline(result).breaks) for result in self.results}
        for count in range(1, len(self.excuses) + 1):
            for names in itertools.combinations(self.excuses, count):
                if not any(each.isdisjoint(names) for each in broken):
                    return list(names)
        return []


_known: dict[int, list[Fault]] = {}


def faults_of(report: Report) -> list[Fault]:
    """Found once for all the formats."""
    if id(report) not in _known:
        _known[id(report)] = find_faults(report.results)
        weakref.finalize(report, _known.pop, id(report))
    return _known[id(report)]


def find_faults(results: Sequence[Result]) -> list[Fault]:
    """Each red result is in just one. They come in the order of their first results."""
    red = [result for result in results if result.status in RED]
    faults = list(_evident_faults(red))
    order = {id(result): place for place, result in enumerate(red)}
    left = order.keys() - {id(result) for fault in faults for result in fault.results}
    compared = (r for r in results if r.status == "pass" or id(r) in left) if left else ()
    for of_backend in _grouped(compared, lambda result: result.backend).values():
        faults += _faults_of_backend(of_backend)
    return sorted(faults, key=lambda fault: min(order[id(result)] for result in fault.results))


def _grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def _kernels(result: Result) -> tuple[str, ...]:
    """In running order."""
    return tuple(dict.fromkeys([kernel.op for kernel in result.kernels] or result.op.split("+")))


def _size(result: Result) -> tuple[int, int, int]:
    """Of tests with as many elements, the one with the plainest shape and values comes first."""
    traits = traits_or_outline(result)
    elements = sum(math.prod(tensor.shape) for tensor in traits.inputs)
    return elements, len(result.shape), len(traits.breaks)


def _evident_faults(red: Sequence[Result]) -> Iterator[Fault]:
    """Those that take no comparison with the tests that pass."""
    stopped = (r for r in red if r.status in ("error", "xpass") and not r.after)
    for group in _grouped(stopped, lambda result: (result.backend, result.message)).values():
        group.sort(key=_size)
        if group[0].status == "xpass":
            yield Fault("an xfail rule covers tests that pass", group)
        elif not any(result.excusable for result in group):
            yield Fault("an error comes before the kernel can run", group)
        elif not set.intersection(*(set(_kernels(result)) for result in group)):
            yield Fault("one error stops several ops", group)


def _faults_of_backend(results: Sequence[Result]) -> list[Fault]:
    """A test of several kernels joins a fault that one of them shows alone, if any fits."""
    pools = _grouped(results, _kernels)
    joint = {kernels: pool for kernels, pool in pools.items() if len(kernels) > 1}
    unplaced = {id(r): r for pool in joint.values() for r in pool if r.status in RED}
    faults: list[Fault] = []
    for kernels, pool in pools.items():
        if len(kernels) == 1:
            guests = [result for result in unplaced.values() if _kernels(result)[0] in kernels]
            for fault in _faults_in(pool, kernels, guests):
                faults.append(fault)
                for result in fault.results:
                    unplaced.pop(id(result), None)
    for result in list(unplaced.values()):
        if host := _fault_upstream(result, faults):
            host.results.append(result)
            host.indirect.append(unplaced.pop(id(result)))
    for kernels, pool in joint.items():
        faults += _faults_in([r for r in pool if r.status == "pass" or id(r) in unplaced], kernels)
    return faults


def _fault_upstream(result: Result, faults: Sequence[Fault]) -> Fault | None:
    """Only the first kernel takes the test's inputs, so only its conditions can be checked."""
    first, *later = _kernels(result)
    suspects = [
        fault
        for fault in faults
        if fault.kernels[0] in later or (fault.kernels[0] == first and not fault.has_conditions)
    ]
    alike = [fault for fault in suspects if sort_of(fault.smallest) == sort_of(result)]
    return max(alike, key=lambda f: symptom_of(f.smallest) == symptom_of(result), default=None)


def _faults_in(
    pool: Sequence[Result], kernels: tuple[str, ...], guests: Sequence[Result] = ()
) -> Iterator[Fault]:
    """The `guests` have no say in the causes. Each joins the first whose conditions it meets."""
    if not (failures := set_of([result.status in RED for result in pool])):
        return
    tests, passes = [*pool, *guests], ((1 << len(pool)) - 1) ^ failures
    waiting = ((1 << len(guests)) - 1) << len(pool)
    red = {place: pool[place] for place in places_in(failures)}
    conditions = conditions_on(tests)
    sorts, symptoms = _sets(red, sort_of), _sets(red, symptom_of)
    causes = Separator(conditions, failures, passes, sorts, symptoms).causes()
    is_backward = all(traits_or_outline(result).backward for result in pool)
    outcomes = Outcomes(conditions, failures, passes, "backward test" if is_backward else "test")
    for cause in causes:
        # A test that another fault spoils too shows this one less clearly.
        shared = 0
        for other in causes:
            if other is not cause and other.conditions:
                shared |= within(other.conditions, cause.failures)
        places = sorted(places_in(cause.failures), key=lambda n: (shared >> n & 1, _size(pool[n])))
        joining = meeting(cause.conditions, waiting) if cause.conditions else 0
        waiting ^= joining
        yield Fault(
            where=outcomes.where(cause),
            results=[tests[place] for place in (*places, *places_in(joining))],
            kernels=kernels,
            has_conditions=any(each.text != NONEMPTY for each in cause.conditions),
            passing=meeting(cause.conditions, passes).bit_count(),
            doubt=outcomes.doubt(cause),
            hint=_alignment_hint(cause, pool[places[0]]),
            excuses=_excuses(cause) if passes else (),
        )


def _sets(red: dict[int, Result], key: Callable[[Result], str]) -> list[TestSet]:
    found: dict[str, TestSet] = {}
    for place, result in red.items():
        name = key(result)
        found[name] = found.get(name, 0) | 1 << place
    return list(found.values())


def _excuses(cause: Cause) -> list[str]:
    """Where an attr or a shape explains the failures, their tests' values are beside the point."""
    topics = {condition.topic for condition in cause.conditions}
    return list(RULED_OUT) if not topics or "values" in topics else ["nonempty"]


def _alignment_hint(cause: Cause, smallest: Result) -> str:
    width = max((condition.alignment for condition in cause.conditions), default=0)
    if width and any(kernel.entry for kernel in smallest.kernels):
        return f"if the kernel needs aligned pointers, declare `align: {width}`"
    return ""
