"""The controls of the emulated device inside a built library."""

import ctypes


class Device:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._set_order = library.optest_emulation_set_order
        self._set_order.argtypes = [ctypes.c_uint]
        self._set_order.restype = None
        self._take_error = library.optest_emulation_take_error
        self._take_error.argtypes = []
        self._take_error.restype = ctypes.c_char_p

    def set_order(self, order: int) -> None:
        """Take blocks, warps and lanes ascending (0), descending (1) or shuffled (any other seed).

        The poison in shared memory changes with the order.
        """
        self._set_order(order)

    def take_error(self) -> str | None:
        """End a run: return the first thing that went wrong, if any did, and reset the device.

        Call it after every run. It also frees the threads' stacks.
        """
        message: bytes | None = self._take_error()
        return None if message is None else message.decode(errors="replace")
