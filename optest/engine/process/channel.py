"""Pickled messages over a socket, each behind its length."""

import os
import pickle
import struct
from typing import Any

_LENGTH = struct.Struct("<Q")


def send(descriptor: int, message: object) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    unsent = memoryview(_LENGTH.pack(len(body)) + body)
    while unsent:
        unsent = unsent[os.write(descriptor, unsent) :]


def receive(descriptor: int) -> Any:
    """Raises EOFError where the other side has gone."""
    (length,) = _LENGTH.unpack(_read(descriptor, _LENGTH.size))
    return pickle.loads(_read(descriptor, length))


def whole_messages(written: bytes) -> tuple[list[Any], int]:
    """With how many bytes they take. The last may be only half written, and is then left."""
    messages, view, start = [], memoryview(written), 0
    while (body := start + _LENGTH.size) <= len(view):
        if (stop := body + _LENGTH.unpack_from(view, start)[0]) > len(view):
            break
        messages.append(pickle.loads(view[body:stop]))
        start = stop
    return messages, start


def _read(descriptor: int, length: int) -> bytes:
    parts = []
    while length:
        try:
            part = os.read(descriptor, min(length, 1 << 20))
        except ConnectionResetError:
            part = b""
        if not part:
            raise EOFError
        parts.append(part)
        length -= len(part)
    return b"".join(parts)
