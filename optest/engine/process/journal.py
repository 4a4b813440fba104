"""Where a worker writes its messages during a series.

Unlike the socket it wakes no one, and unlike the worker's memory it outlasts a crash. It is never
mapped, so no stray write can reach it.
"""

import os
from collections import deque
from typing import Any

from optest import host
from optest.engine.process.channel import whole_messages


class Journal:
    """The reader's side. The writer calls `send` on the descriptor."""

    def __init__(self) -> None:
        self.descriptor = host.anonymous_file()
        self.unread: deque[Any] = deque()
        self._place = 0

    def catch_up(self) -> bool:
        """Whether any message is unread."""
        size = os.fstat(self.descriptor).st_size - self._place
        messages, length = whole_messages(os.pread(self.descriptor, size, self._place))
        self.unread += messages
        self._place += length
        return bool(self.unread)

    def clear(self) -> None:
        """The writer must be idle. It shares the descriptor's position."""
        os.ftruncate(self.descriptor, 0)
        os.lseek(self.descriptor, 0, os.SEEK_SET)
        self.unread.clear()
        self._place = 0

    def close(self) -> None:
        os.close(self.descriptor)
