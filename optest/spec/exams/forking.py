"""Spreads the drawing of exams over forked processes, since a case cannot be pickled."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, TypeVar

from optest import host

T = TypeVar("T")
_THREADED_LIBRARIES = ("torch", "jax")


def may_fork() -> bool:
    """A lock that another thread holds would stay locked in the child."""
    is_alone = threading.active_count() == 1 and sys.modules.keys().isdisjoint(_THREADED_LIBRARIES)
    return sys.platform == "linux" and is_alone


def in_forks(tasks: Sequence[Callable[[], T]], processes: int) -> dict[int, T]:
    """By the task's index. One that raised or was lost is left out, for the caller to do again."""
    with ExitStack() as children:
        pipes = []
        for number in range(1, processes):
            with suppress(OSError):
                pipes.append(children.enter_context(_forked(tasks, number, processes)))
        done = _share(tasks, 0, processes)
        for pipe in pipes:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(pipe)
    return done


def _share(tasks: Sequence[Callable[[], T]], number: int, processes: int) -> dict[int, T]:
    done = {}
    for index in range(number, len(tasks), processes):
        with suppress(Exception):
            done[index] = tasks[index]()
    return done


@contextmanager
def _forked(tasks: Sequence[Callable[[], T]], number: int, processes: int) -> Iterator[BinaryIO]:
    parent, (reading, writing) = os.getpid(), os.pipe()
    with open(reading, "rb") as answers:
        with open(writing, "wb") as outlet:
            if not (child := os.fork()):
                try:
                    host.die_with_parent(parent)
                    outlet.write(pickle.dumps(_share(tasks, number, processes)))
                    outlet.flush()
                finally:
                    os._exit(0)
        try:
            yield answers
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
