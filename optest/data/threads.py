"""Spreads the blocks of a large tensor over threads. How many there are changes no result."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from optest import host

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8
_WORTH_SECONDS = 0.004
"""Work that pays for handing it to a thread."""
_LONGEST_BATCH = 4
_state = threading.local()


def in_order(work: Callable[[T], R], items: Sequence[T], most: int | None = None) -> Iterator[R]:
    """Like `map`, but where the first item is slow, the others are worked ahead on threads."""
    threads = min(host.usable_cores(), _MOST_THREADS, most or _MOST_THREADS, len(items) - 1)
    if threads < 2 or hasattr(_state, "is_helper"):
        yield from map(work, items)
        return
    started = time.perf_counter()
    first = work(items[0])  # what it settles spares the other blocks work
    each = time.perf_counter() - started
    yield first
    if each * len(items) < _WORTH_SECONDS * threads:
        yield from map(work, items[1:])
    else:
        batch = _LONGEST_BATCH if each < _WORTH_SECONDS else 1
        yield from _on_threads(work, items[1:], threads, batch)


def _on_threads(
    work: Callable[[T], R], items: Sequence[T], threads: int, batch: int
) -> Iterator[R]:
    from concurrent.futures import Future, ThreadPoolExecutor

    ahead: deque[Future[list[R]]] = deque()
    with ThreadPoolExecutor(threads, "", setattr, (_state, "is_helper", True)) as executor:
        for start in range(0, len(items), batch):
            ahead.append(executor.submit(list, map(work, items[start : start + batch])))
            if len(ahead) > 2 * threads:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
