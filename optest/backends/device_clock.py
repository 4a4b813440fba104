"""Times launches on a GPU, whichever streams they use, with a cold L2 cache."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_EMPTY_SPANS = 3


@dataclass(frozen=True)
class DeviceClock:
    start: Any
    end: Any
    """Two events."""
    milliseconds: Callable[[Any, Any], float]
    wait: Callable[[], object]
    """For the whole device, since an event sees only its own stream."""
    flush: Callable[[], object]

    def timed(self, call: Callable[[], Any], count: int) -> float:
        """Seconds, less what the waiting itself takes."""
        idle, total = min(self._span(lambda: None) for _ in range(_EMPTY_SPANS)), 0.0
        for _ in range(count):
            self.flush()
            total += max(0.0, self._span(call) - idle)
        return total / 1e3

    def _span(self, call: Callable[[], Any]) -> float:
        self.wait()
        self.start.record()
        call()
        self.wait()
        self.end.record()
        self.end.synchronize()
        return float(self.milliseconds(self.start, self.end))
