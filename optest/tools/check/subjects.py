"""Finds the kernels that a backend has, each with the dtypes and conditions of its exam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optest.backends.contract import Inventory, Request
from optest.backends.files.format.reading import read_backend_file
from optest.backends.files.plan.matching import usual_dtypes
from optest.backends.registry import backend_file_of
from optest.engine.process.protocol import Stopped, TakeInventory
from optest.engine.process.worker import START_SECONDS, Worker
from optest.ops.registry import catalogue
from optest.spec.exams.fitting import Conditions
from optest.syntax.problems import usage_error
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


def subjects_of(worker: Worker, wanted: Sequence[str]) -> Iterator[Subject]:
    """Code that lists no kernels is taken to have those that are wanted, or else every op."""
    request: Request = worker.request
    if (path := backend_file_of(request)) is not None:
        file = read_backend_file(path)
        for entry in file.entries:
            own = conditions.of_entry(file, entry)
            yield Subject(
                entry.op, request.target, entry.line, usual_dtypes(entry), own, entry.spelling
            )
        return
    worker.ready()
    worker.send(TakeInventory(tuple(wanted)))
    inventory: Inventory | Stopped = worker.reply(START_SECONDS)
    if isinstance(inventory, Stopped):
        raise usage_error(f"{request} cannot list its kernels: {inventory.message}")
    lines = inventory.ops if inventory.ops is not None else dict.fromkeys(wanted or catalogue(), 0)
    for op, line in lines.items():
        yield Subject(op, request.target, line, (), conditions.of_inventory(inventory))
