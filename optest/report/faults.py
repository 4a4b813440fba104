"""Groups the red results into faults, each with its cause and its smallest test."""

import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from optest.model.results import RED, Report, Result
from optest.report.conditions import (
    NONEMPTY,
    TestSet,
    conditions_on,
    places_in,
    set_of,
    traits_or_outline,
)
from optest.report.separation import Cause, Separator, within
from optest.report.symptoms import sort_of, symptom_of
from optest.report.wording import counted

Key = TypeVar("Key")
RULED_OUT = {"finite": "NaN or infinity", "nonempty": "empty tensors", "moderate": "extreme values"}
"""By the assumption that does so."""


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
    hint: str = ""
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
        for count in range(1, len(RULED_OUT) + 1):
            for names in itertools.combinations(RULED_OUT, count):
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


def _size(result: Result) -> tuple[int, int]:
    elements = sum(math.prod(tensor.shape) for tensor in traits_or_outline(result).inputs)
    return elements, len(result.shape)


def _evident_faults(red: Sequence[Result]) -> Iterator[Fault]:
    """Those that take no comparison with the tests that pass."""
    stale = (result for result in red if result.after)
    for (_, kernel), group in _grouped(stale, lambda r: (r.backend, _kernels(r)[0])).items():
        cause = "only after another call in the same process, as from stale state"
        yield Fault(cause, sorted(group, key=_size), (kernel,))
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
    """The `guests` have no say in the causes, and each joins the first whose conditions it meets."""
    if not (failures := set_of([result.status in RED for result in pool])):
        return
    tests, passes = [*pool, *guests], ((1 << len(pool)) - 1) ^ failures
    waiting = ((1 << len(guests)) - 1) << len(pool)
    red = {place: pool[place] for place in places_in(failures)}
    has_entry = any(kernel.entry for result in red.values() for kernel in result.kernels)
    # Without a failure at an offset, a size's remainder is the likelier cause than its alignment.
    fails_at_offset = any(
        tensor.layout == "offset" for r in red.values() for tensor in traits_or_outline(r).inputs
    )
    conditions = conditions_on(tests, fenced=has_entry and fails_at_offset)
    causes = Separator(
        conditions, failures, passes, _sets(red, sort_of), _sets(red, symptom_of)
    ).causes()
    is_backward = all(traits_or_outline(result).backward for result in pool)
    for cause in causes:
        # A test that another fault spoils too shows this one less clearly.
        shared = 0
        for other in causes:
            if other is not cause and other.conditions:
                shared |= within(other.conditions, cause.failures)
        places = sorted(places_in(cause.failures), key=lambda n: (shared >> n & 1, _size(pool[n])))
        joining = waiting if cause.conditions else 0
        for condition in cause.conditions:
            joining &= condition.met
        waiting ^= joining
        results = [tests[place] for place in (*places, *places_in(joining))]
        passing = within(cause.conditions, passes).bit_count()
        where = _where(cause, failures, passes, "backward test" if is_backward else "test")
        hint = _alignment_hint(cause, results) if has_entry else ""
        yield Fault(where, results, kernels, bool(cause.conditions), passing, hint)


def _sets(red: dict[int, Result], key: Callable[[Result], str]) -> list[TestSet]:
    found: dict[str, TestSet] = {}
    for place, result in red.items():
        name = key(result)
        found[name] = found.get(name, 0) | 1 << place
    return list(found.values())


def _where(cause: Cause, failures: TestSet, passes: TestSet, test: str) -> str:
    """`only` takes all of the kernel's failures inside, and a pass outside each condition."""
    texts, is_alone = [each.text for each in cause.conditions], cause.failures == failures
    if texts == [NONEMPTY] and is_alone and not within(cause.conditions, passes):
        return f"in every {test} that has no empty tensor"
    if texts:
        is_only = all(not failures & ~c.met and passes & c.unmet for c in cause.conditions)
        scope = f", among {test}s" * (test != "test")
        return f"{'only ' * is_only}where {' and '.join(texts)}{scope}"
    if passes:
        return f"nothing clear sets its tests apart from the {test}s that pass"
    if not is_alone:
        return f"no {test} passes to compare it with"
    return f"in every {test}" if failures.bit_count() > 1 else f"in the only {test} that ran"


def _alignment_hint(cause: Cause, results: Sequence[Result]) -> str:
    width = max((condition.alignment for condition in cause.conditions), default=0)
    if width and all(result.status in ("crash", "error") for result in results):
        return f"if the kernel needs aligned pointers, declare `align: {width}`"
    return ""
