"""Inside a worker: calls the backend, and turns whatever that does into an answer."""

import time
import traceback
from contextlib import suppress
from pathlib import Path

from optest.backends import asides, process_state
from optest.backends.contract import (
    Backend,
    CannotRun,
    Crash,
    Declaration,
    Kernel,
    KernelError,
    Refusal,
    RuledOut,
    RunAgain,
    Skip,
    WrongOutput,
)
from optest.backends.outputs import check_form
from optest.backends.thread_pools import use_threads
from optest.data.dtypes import load_dtypes
from optest.data.poison import OUTPUT_BANDS
from optest.engine.process.arena import Arena
from optest.engine.process.protocol import (
    ListTunables,
    Prepare,
    Ran,
    Run,
    Stopped,
    TakeInventory,
    Timed,
    TimeLaunches,
    Turn,
)
from optest.model.programs import Program
from optest.model.results import BUILT
from optest.syntax.problems import InputError

Question = Prepare | Run | TimeLaunches | ListTunables | TakeInventory
_SLIPS = (NameError, AttributeError, ImportError, SyntaxError, MemoryError, RecursionError)
"""These mean broken code or a starved machine, not a kernel that refuses its input."""
_BUILD_ERRORS = {"CompilationError", "CompileException", "NVRTCError", "PTXASError", "TypingError"}
"""Of Triton, CuPy and Numba, which compile a kernel when it is first called."""
_PACKAGE = Path(__file__).parents[2]
_QUICK_SECONDS = 0.002
"""Two runs in one round trip have one timeout, so the first must take next to none of it."""


class Server:
    kernel: Kernel
    program: Program
    build_only = False

    def __init__(self, backend: Backend, inputs: Arena, outputs: Arena) -> None:
        self.backend = backend
        self.inputs = inputs
        self.outputs = outputs
        self.launching = False

    def answer(self, message: Question) -> object:
        self.launching = False
        if isinstance(message, Prepare | ListTunables):
            self.program = message.program
        try:
            if isinstance(message, TakeInventory):
                return self.backend.inventory(message.wanted)
            if isinstance(message, TimeLaunches):
                return Timed(self.kernel.timed(message.launches), self.kernel.clock)
            if isinstance(message, Prepare | ListTunables):
                self.backend.admit(message.program)
            if isinstance(message, ListTunables):
                return self.backend.tunable(message.program, message.layout)
            if isinstance(message, Prepare) and self.build_only:
                self.backend.build_only(message.program, message.layout)
                return Stopped("skip", BUILT)
            if isinstance(message, Prepare):
                return self._prepare(message)
            return self._run(message)
        except Skip as skip:
            is_blocked = self.backend.is_users and not isinstance(skip, RuledOut)
            op = skip.op or self.program.steps[0].op
            return Stopped("skip", str(skip), blocked=op if is_blocked else None)
        except WrongOutput as wrong:
            return Ran(0.0, None, [wrong.finding])
        except (KernelError, InputError, Refusal) as error:
            reached = not isinstance(message, Prepare) and not isinstance(error, CannotRun)
            refused, spoilt = isinstance(error, Refusal), self.backend.is_spoilt()
            return Stopped("error", str(error), refused, spoilt, excusable=reached or refused)
        except Crash as crash:
            return Stopped("crash", str(crash), spoilt=True)
        except SystemExit as leaving:
            return Stopped("crash", f"the kernel called exit({leaving.code!r})", spoilt=True)
        except BaseException as error:
            _print_traceback(error)
            spoilt = self.backend.is_spoilt()
            unbuilt = self.backend.is_users and (isinstance(message, Prepare) or _is_unbuilt(error))
            refused = self.launching and not (spoilt or unbuilt or isinstance(error, _SLIPS))
            cause = f"{type(error).__name__}: {error}".rstrip(": ")
            return Stopped("error", cause, refused, spoilt, excusable=not unbuilt)

    def lay(self, turn: Turn) -> list[bytes]:
        """Does to the shared memory what the runner would. Returns a snapshot of the inputs."""
        self.inputs.reserve(turn.run.inputs)
        for slot, image in zip(turn.run.inputs, turn.images, strict=True):
            self.inputs.place(slot, image)
        for run in turn.run.both:
            self.outputs.reserve(run.outputs)
            for slot in run.outputs:
                self.outputs.poison(slot, run.run)
        return self.inputs.snapshot(turn.run.inputs)

    def is_in_order(self, first: Run, ran: Ran, given: list[bytes]) -> bool:
        """Whether both runs gave outputs, and the runner would find no guard disturbed."""
        if ran.following is None or ran.following.present is None or ran.following.findings:
            return False
        return self.inputs.snapshot(first.inputs) == given and not any(
            self.outputs.overrun(slot, OUTPUT_BANDS[run.run], "")
            for run in first.both
            for slot in run.outputs
        )

    def add_copies(self, first: Run, ran: Ran) -> None:
        for run, each in zip(first.both, ran.both, strict=True):
            each.copies = [bytearray(self.outputs.contents(slot)) for slot in run.outputs]

    def _prepare(self, message: Prepare) -> Declaration:
        vars(self).pop("kernel", None)  # its memory goes before the next one's is taken
        load_dtypes(self.program.dtypes)
        asides.wishes = message.wishes
        self.kernel = self.backend.prepare(message.program, message.layout)
        use_threads(message.wishes.threads)
        return self.kernel.declaration

    def _run(self, message: Run) -> Ran:
        self.inputs.reserve(message.inputs)
        if message.following is None:
            return self._launch(message)
        given, started = self.inputs.snapshot(message.inputs), time.perf_counter()
        ran = self._launch(message)
        if ran.present is None or ran.findings or time.perf_counter() - started > _QUICK_SECONDS:
            return ran
        if self.inputs.snapshot(message.inputs) == given:
            ran.following = self._launch(message.following)
        return ran

    def _launch(self, message: Run) -> Ran:
        while True:
            with suppress(RunAgain):
                return self._launch_once(message)

    def _launch_once(self, message: Run) -> Ran:
        self.outputs.reserve(message.outputs)
        targets = [self.outputs.array(slot) for slot in message.outputs]
        self.kernel.bind([self.inputs.array(slot) for slot in message.inputs], targets, message.run)
        self.launching, started = True, time.perf_counter()
        with process_state.Restored():
            self.kernel.launch()
        self.launching, seconds = False, time.perf_counter() - started
        arrays = self.kernel.collect()
        for array, target, tensor in zip(arrays, targets, self.program.outputs, strict=True):
            check_form(array, tensor)
            if array is not None and array is not target:
                target[...] = array
        return Ran(seconds, [array is not None for array in arrays], self.kernel.findings())


def _is_unbuilt(error: BaseException) -> bool:
    """Whether the error, or one that it wraps, says that the kernel's code is not even whole."""
    names = {kind.__name__ for kind in type(error).__mro__}
    if "CompileTimeAssertionFailure" in names:  # how a Triton kernel declines a size
        return False
    if names & _BUILD_ERRORS or isinstance(error, NameError | ImportError | SyntaxError):
        return True
    if str(error).startswith("Error building extension"):
        return True
    return error.__cause__ is not None and _is_unbuilt(error.__cause__)


def _print_traceback(error: BaseException) -> None:
    """From the first frame that is not optest's own, if there is one."""
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames or error.__traceback__)
