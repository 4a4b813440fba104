"""The values of `type`, and what each one takes."""

from optest.frozen import frozen


@frozen
class EntryType:
    driver: str
    """`module:class` of a `Driver`, imported only in the worker."""
    keys: tuple[str, ...]
    """Those that its entries may have, beyond the common ones."""
    compiled: bool = False
    """Takes pointers and cast scalars, and writes every output through a pointer."""
    modes: tuple[str, ...] = ()
    nulls: tuple[str, ...] = ()
    """Further names for the null pointer in a call."""


TRITON_MODES = ("emulate", "ptx", "interpret")
MEMORY_KEYS = ("layouts", "align", "overread")
COMPILED_KEYS = ("source", "library", "include", "flags", "defines", "setup", *MEMORY_KEYS)
_PYTHON_KEYS = ("source", "arrays", "options", "grid", "setup", *MEMORY_KEYS)
_NATIVE = "optest.backends.files.drivers.c.driver:NativeDriver"

KINDS = {
    "c": EntryType(_NATIVE, COMPILED_KEYS, compiled=True),
    "cpp": EntryType(_NATIVE, COMPILED_KEYS, compiled=True),
    "cuda": EntryType(
        "optest.backends.files.drivers.cuda.driver:open_driver",
        (*COMPILED_KEYS, "grid", "block", "shared"),
        compiled=True,
        modes=("emulate", "ptx", "source"),
        nulls=("stream",),  # the default stream, on which everything is waited for and timed
    ),
    "python": EntryType(
        "optest.backends.files.drivers.python.driver:PythonDriver", _PYTHON_KEYS, modes=TRITON_MODES
    ),
    "command": EntryType(
        "optest.backends.files.drivers.command.driver:CommandDriver", ("command", "files")
    ),
}
MODES = tuple(dict.fromkeys(mode for kind in KINDS.values() for mode in kind.modes))
