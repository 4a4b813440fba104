"""Finds the kernels that a backend has, each with the dtypes and conditions of its exam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optest.backends.contract import Inventory, Request
from optest.backends.files.format.reading import read_backend_file
from optest.backends.files.plan.matching import usual_dtypes
from optest.engine.session import Session
from optest.ops.registry import catalogue
from optest.spec.exams.fitting import Conditions
from optest.tools.check import conditions


@dataclass(frozen=True)
class Subject:
    """One kernel: an entry of a backend file, a function, or a framework's op."""

    op: str
    file: str
    line: int
    dtypes: Sequence[str]
    """Empty where it does not say."""
    conditions: Conditions
    spelling: str = ""

    def serves(self, op: str) -> bool:
        return op in (self.op, self.spelling)


def _subjects(
    request: Request, inventory: Inventory | None, wanted: Sequence[str]
) -> Iterator[Subject]:
    """Code that lists no kernels is taken to have those that are wanted, or else every op."""
    if inventory is None:
        file = read_backend_file(request.target)
        for entry in file.entries:
            own = conditions.of_entry(file, entry)
            yield Subject(
                entry.op, request.target, entry.line, usual_dtypes(entry), own, entry.spelling
            )
        return
    lines = inventory.ops if inventory.ops is not None else dict.fromkeys(wanted or catalogue(), 0)
    for op, line in lines.items():
        yield Subject(op, request.target, line, (), conditions.of_inventory(inventory))


def subjects_by_backend(session: Session, wanted: Sequence[str]) -> dict[Request, list[Subject]]:
    pairs = zip(session.requests, session.inventories(wanted), strict=True)
    return {request: list(_subjects(request, inventory, wanted)) for request, inventory in pairs}
