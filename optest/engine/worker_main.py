"""The process in which a backend's kernels run. It is never told an expected value."""

import faulthandler
import os
import resource
import socket
import time
import traceback
from pathlib import Path

from optest.backends import last_words
from optest.backends.contract import (
    Backend,
    Crash,
    Declaration,
    Kernel,
    KernelError,
    Refusal,
    Skip,
    WrongOutput,
)
from optest.backends.outputs import check_form
from optest.backends.registry import open_backend
from optest.data.dtypes import load_dtypes
from optest.engine.arena import Arena
from optest.engine.channel import receive, send
from optest.engine.protocol import (
    Launch,
    Launched,
    ListTunables,
    Prepare,
    Ready,
    Sample,
    Sampled,
    Stopped,
)
from optest.model.programs import Program
from optest.model.results import BUILT
from optest.syntax.problems import InputError, usage_error

_SLIPS = (NameError, AttributeError, ImportError, SyntaxError, MemoryError, RecursionError)
"""These mean broken code or a starved machine, not a kernel that refuses its input."""
_PACKAGE = Path(__file__).parents[1]


class _Server:
    kernel: Kernel
    program: Program
    build_only = False

    def __init__(self, backend: Backend, inputs: Arena, outputs: Arena) -> None:
        self.backend = backend
        self.inputs = inputs
        self.outputs = outputs
        self.launching = False

    def answer(self, message: Prepare | Launch | Sample | ListTunables) -> object:
        self.launching = False
        try:
            if isinstance(message, Sample):
                return Sampled(self.kernel.timed(message.launches), self.kernel.clock)
            if isinstance(message, ListTunables):
                return self.backend.tunable(message.program, message.layout)
            if isinstance(message, Prepare) and self.build_only:
                self.backend.build_only(message.program, message.layout)
                return Stopped("skip", BUILT)
            return self._prepare(message) if isinstance(message, Prepare) else self._launch(message)
        except Skip as skip:
            return Stopped("skip", str(skip))
        except WrongOutput as wrong:
            return Launched(0.0, None, [wrong.finding])
        except (KernelError, InputError, Refusal) as error:
            return Stopped(
                "error", str(error), isinstance(error, Refusal), self.backend.is_spoilt()
            )
        except Crash as crash:
            return Stopped("crash", str(crash), spoilt=True)
        except SystemExit as leaving:
            return Stopped("crash", f"the kernel called exit({leaving.code!r})", spoilt=True)
        except BaseException as error:
            _print_traceback(error)
            spoilt = self.backend.is_spoilt()
            refused = self.launching and not spoilt and not isinstance(error, _SLIPS)
            return Stopped(
                "error", f"{type(error).__name__}: {error}".rstrip(": "), refused, spoilt
            )

    def _prepare(self, message: Prepare) -> Declaration:
        vars(self).pop("kernel", None)  # its memory goes before the next one's is taken
        self.program = message.program
        load_dtypes(self.program.dtypes)
        self.kernel = self.backend.prepare(message.program, message.layout)
        return self.kernel.declaration

    def _launch(self, message: Launch) -> Launched:
        self.inputs.reserve(message.inputs)
        self.outputs.reserve(message.outputs)
        targets = [self.outputs.array(slot) for slot in message.outputs]
        self.kernel.bind([self.inputs.array(slot) for slot in message.inputs], targets, message.run)
        self.launching, started = True, time.perf_counter()
        self.kernel.launch()
        self.launching, seconds = False, time.perf_counter() - started
        arrays = self.kernel.collect()
        for array, target, tensor in zip(arrays, targets, self.program.outputs, strict=True):
            check_form(array, tensor)
            if array is not None and array is not target:
                target[...] = array
        return Launched(seconds, [array is not None for array in arrays], self.kernel.findings())


def _print_traceback(error: BaseException) -> None:
    """From the first frame that is not optest's own, if there is one."""
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames or error.__traceback__)


def main(channel: socket.socket) -> None:
    link, (inputs, outputs) = channel.fileno(), socket.recv_fds(channel, 1, 2)[1]
    for descriptor in (inputs, outputs):
        os.set_inheritable(descriptor, False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    faulthandler.enable(all_threads=False)
    request, own_pid = receive(link), os.getpid()
    try:
        backend = open_backend(request)
        send(link, Ready(backend.name or str(request), backend.environment()))
    except InputError as error:
        send(link, error)
        return
    except Exception as error:
        send(link, usage_error(f"{request} cannot start: {type(error).__name__}: {error}"))
        return
    last_words.listeners.append(lambda finding: send(link, Launched(0.0, None, [finding])))
    server = _Server(backend, Arena(inputs), Arena(outputs))
    server.build_only = request.build_only
    try:
        while True:
            reply = server.answer(receive(link))
            if os.getpid() != own_pid:  # a kernel forked, and its child came back here too
                os._exit(0)
            send(link, reply)
    except (EOFError, ConnectionError):
        return
