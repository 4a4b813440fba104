"""Which jobs a runner takes next."""

import threading
from collections import deque
from collections.abc import Sequence

from optest import host
from optest.engine.job.attempt import is_small
from optest.engine.job.jobs import Job, Options, memory_needed

_BATCH = 64


def batches(jobs: Sequence[Job], options: Options, runners: int) -> deque[range]:
    """Small jobs travel together, while enough are left to keep every runner busy."""
    found: deque[range] = deque()
    start, small = 0, [is_small(job.test) for job in jobs]
    while start < len(jobs):
        most = 1 if options.stop_at_first_failure else (len(jobs) - start) // (8 * runners)
        stop = start + 1
        while stop < start + min(most, _BATCH) and small[start] and small[stop]:
            stop += 1
        found.append(range(start, stop))
        start = stop
    return found


class Dispatcher:
    """Hands out batches in order, and holds one back while the memory that it needs is taken."""

    def __init__(self, jobs: Sequence[Job], options: Options, backends: int) -> None:
        self._jobs = jobs
        self._waiting = batches(jobs, options, options.workers)
        self._backends = backends
        self._running: dict[range, int] = {}
        self._changed = threading.Condition()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def finished(self) -> bool:
        with self._changed:
            return not self._waiting and not self._running

    def take(self) -> range | None:
        with self._changed:
            while self._waiting:
                batch = self._waiting[0]
                needed = memory_needed(self._jobs[batch[0]].test, self._backends)
                # Half is left for the kernels' own temporaries.
                if (
                    not self._running
                    or sum(self._running.values()) + needed < host.usable_memory() / 2
                ):
                    self._running[batch] = needed
                    return self._waiting.popleft()
                self._changed.wait()
            return None

    def finish(self, batch: range) -> None:
        with self._changed:
            del self._running[batch]
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._waiting.clear()
            self._changed.notify_all()
