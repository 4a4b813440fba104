"""Asks backends which kernels they have."""

from collections.abc import Sequence

from optest.backends.contract import Inventory
from optest.backends.registry import backend_file_of
from optest.engine.process.protocol import Stopped, TakeInventory
from optest.engine.process.worker import START_SECONDS, Worker
from optest.syntax.problems import usage_error

Inventories = list[Inventory | None]
"""For each backend. None for a backend file, which can be read without a worker."""


def take_inventories(workers: Sequence[Worker], wanted: Sequence[str]) -> Inventories:
    """Raises InputError."""
    return [None if backend_file_of(each.request) else _ask(each, wanted) for each in workers]


def _ask(worker: Worker, wanted: Sequence[str]) -> Inventory:
    worker.ready()
    worker.send(TakeInventory(tuple(wanted)))
    inventory: Inventory | Stopped = worker.reply(START_SECONDS)
    if isinstance(inventory, Stopped):
        raise usage_error(f"{worker.request} cannot list its kernels: {inventory.message}")
    return inventory
