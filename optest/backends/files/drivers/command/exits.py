"""Runs a command, and tells its refusal of an input from a crash and from never starting."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO

from optest import host
from optest.backends.contract import CannotRun, Crash, Refusal

_KEPT_BYTES = 4000
_NOT_STARTED = (126, 127)
"""From a shell, `env` or the dynamic loader."""
_FATAL = ("SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE", "SIGKILL", "SIGSEGV", "SIGSYS")
_BEHIND_A_SHELL = {128 + signal.Signals[name]: signal.Signals[name] for name in _FATAL}
_CRASHED = re.compile(
    r"Segmentation fault|Bus error|Illegal instruction|Floating point exception|core dumped"
    r"|^Aborted$|^Killed$|\d+ (Aborted|Killed) |ERROR: \w+Sanitizer",
    re.MULTILINE,
)
_BROKEN = re.compile(
    r"(can't|cannot) open .*No such file|No module named|Cannot find module|: (command )?not found$"
    r"|^(Import|Syntax|Indentation|Tab|Name)Error\b|: [Ss]yntax error|while loading shared librar",
    re.MULTILINE | re.IGNORECASE,
)


def run_command(words: Sequence[str], folder: Path, success: Collection[int]) -> None:
    """Raises Refusal, Crash or CannotRun, and OSError where it cannot be started."""
    tail = bytearray()
    with host.taking_children_along():
        process = subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        # A thread, since a server that the command leaves running may keep the pipe open.
        reader = threading.Thread(target=_pass_on, args=(process.stderr, tail), daemon=True)
        reader.start()
        code = process.wait()
    reader.join(0.01 if code in success else 1)
    if code >= 0 and code in success:
        return
    program, said = words[0], tail.decode(errors="replace")
    if code < 0:
        raise Crash(f"{program} was killed by signal {-code} ({signal.strsignal(-code)})")
    ending = f"{program} ended with exit code {code}"
    if number := _BEHIND_A_SHELL.get(code):
        raise Crash(f"{ending}, as a shell does after {number.name} ({signal.strsignal(number)})")
    if crashed := _CRASHED.search(said):
        raise Crash(f"{ending}, after: {_line_of(crashed)}")
    if (broken := _BROKEN.search(said)) or code in _NOT_STARTED:
        raise CannotRun(f"{ending}: {_line_of(broken) if broken else 'it could not be started'}")
    raise Refusal(ending)


def _line_of(match: re.Match[str]) -> str:
    return match.string[match.string.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0].strip()


def _pass_on(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe, open(2, "wb", closefd=False) as log:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            tail[:] = (tail + chunk)[-_KEPT_BYTES:]
            log.write(chunk)
            log.flush()
