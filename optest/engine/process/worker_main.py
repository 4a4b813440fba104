"""The process in which a backend's kernels run. It is never told an expected value."""

import faulthandler
import gc
import importlib
import os
import pkgutil
import resource
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from optest import host
from optest.backends import asides, last_words, process_state, thread_pools
from optest.backends.contract import (
    Declaration,
)
from optest.backends.registry import is_users, open_backend
from optest.engine.process.arena import Arena
from optest.engine.process.channel import receive, send
from optest.engine.process.protocol import (
    Onward,
    Ran,
    Read,
    Ready,
    Series,
    Stopped,
)
from optest.engine.process.server import Question, Server
from optest.model import readings, user_imports
from optest.syntax.problems import InputError, usage_error

_LOG = 1


class _Voice:
    """Speaks over the socket, or during a series into the journal."""

    def __init__(self, link: int) -> None:
        self.link = self.outlet = link
        self._pid = os.getpid()
        self._sending = threading.RLock()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    def say(self, message: object) -> None:
        with self._sending:
            if not self.is_forked:
                send(self.outlet, message)

    def conclude(self, answer: object) -> None:
        with self._sending:
            self.outlet = self.link
            self.say(answer)


def _answer(server: Server, voice: _Voice, message: Question) -> object:
    with process_state.Restored():
        reply = server.answer(message)
    if voice.is_forked:  # a kernel forked, and its child came back here too
        os._exit(0)
    if server.backend.is_users and (files := readings.take()):
        voice.say(Read(files))
    return reply


def _take_turns(server: Server, voice: _Voice, series: Series) -> object:
    """Returns the last answer."""
    for turn in series.turns:
        reply = _answer(server, voice, turn.prepare)
        if isinstance(reply, Declaration) and turn.suits(reply):
            given = server.lay(turn)
            voice.say(reply)
            reply = _answer(server, voice, turn.run)
            is_plain = isinstance(reply, Ran) and server.is_in_order(turn.run, reply, given)
        else:
            is_plain = isinstance(reply, Stopped) and reply.status == "skip"
        # In this order: the log is left unread only until then.
        is_quiet = host.is_drained(_LOG) and time.monotonic() < series.until
        if not (is_plain and is_quiet) or turn is series.turns[-1]:
            break
        assert isinstance(reply, Ran | Stopped)
        if isinstance(reply, Ran):
            server.add_copies(turn.run, reply)
        voice.say(Onward(reply))
    return reply


def _import_while_idle(channel: socket.socket) -> None:
    """A spare worker is ready before its command is, and can guess what it will be asked for."""
    poller = select.poll()
    poller.register(channel, select.POLLIN)
    for module in _likely_modules():
        if poller.poll(0):
            return
        importlib.import_module(module)


def _likely_modules() -> Iterator[str]:
    yield from ("optest.backends.functions", "optest.backends.builtin_arrays")
    kernels = importlib.import_module("optest.backends.array_kernels")
    yield from (
        f"{kernels.__name__}.{each.name}" for each in pkgutil.iter_modules(kernels.__path__)
    )
    yield "optest.ops.registry"


def main(channel: socket.socket) -> None:
    _import_while_idle(channel)
    link, (inputs, outputs, journal) = channel.fileno(), socket.recv_fds(channel, 1, 3)[1]
    for descriptor in (inputs, outputs, journal):
        os.set_inheritable(descriptor, False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    faulthandler.enable(all_threads=False)
    # Or JAX would take three quarters of a GPU that the other workers need too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    request, voice = receive(link), _Voice(link)
    if is_users(request):
        user_imports.watch()
        readings.note_every_open()
        readings.note(request.target, code=True)
    else:
        thread_pools.keep_to_share()
    try:
        gc.disable()  # a framework's imports make little garbage, and very many objects
        backend = open_backend(request)
        gc.enable()
        process_state.keep()
        send(link, Ready(backend.name or str(request), backend.environment()))
    except InputError as error:
        send(link, error)
        return
    except Exception as error:
        send(link, usage_error(f"{request} cannot start: {type(error).__name__}: {error}"))
        return
    last_words.listeners.append(lambda finding: voice.conclude(Ran(0.0, None, [finding])))
    asides.listeners.append(voice.say)
    server = Server(backend, Arena(inputs), Arena(outputs))
    server.build_only = request.build_only
    with suppress(EOFError, ConnectionError):
        while True:
            if isinstance(message := receive(link), Series):
                voice.outlet = journal
                voice.conclude(_take_turns(server, voice, message))
            else:
                voice.conclude(_answer(server, voice, message))
