"""The `optest` command, and how each way of going wrong becomes an exit code."""

import errno
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from optest import __version__, host
from optest.engine.process.children import start_spare_worker
from optest.syntax.problems import InputError, suggest

COMMANDS = {
    "check": "optest.cli.check:check",
    "run": "optest.cli.run:run",
    "gen-golden": "optest.cli.gen_golden:gen_golden",
    "report": "optest.cli.report:report",
    "audit": "optest.cli.audit:audit",
    "fuzz": "optest.cli.fuzz:fuzz",
    "record": "optest.cli.record:record",
    "bench": "optest.cli.bench:bench",
    "list": "optest.cli.listings:list_tests",
    "validate": "optest.cli.listings:validate",
    "ops": "optest.cli.listings:ops",
    "backends": "optest.cli.listings:backends",
    "init": "optest.cli.init:init",
    "schema": "optest.cli.editors:schema",
    "completion": "optest.cli.editors:completion",
}
"""Imported on use, so that one command does not pay for the others."""
_MOST_PROBLEMS = 200
_SWITCH_SECONDS = 0.0005
"""How long a runner process may wait for the thread that serves it, while another one judges."""
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF, errno.EPIPE)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        gc.disable()  # imports make little garbage, and looking for it costs a tenth of a short run
        if not ctx.resilient_parsing:
            if args[0] not in COMMANDS and not args[0].startswith("-"):
                ctx.fail(f"there is no command {args[0]!r}; {suggest(args[0], COMMANDS)}")
            if args[0] in ("run", "check"):
                start_spare_worker()
            _import_numpy_single_threaded()
        resolved = super().resolve_command(ctx, args)
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(_SWITCH_SECONDS)
        return resolved

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        _fill_closed_streams()
        try:
            try:
                return super().main(*arguments, **keywords)
            finally:
                sys.stdout.flush()
        except OSError as error:
            if error.filename is not None or error.errno not in _OUTPUT_ERRORS:
                raise
            _drop_output()
            if error.errno == errno.EPIPE:
                sys.exit(128 + signal.SIGPIPE)
            with suppress(OSError):
                os.write(2, f"error: cannot write the output: {error.strerror}\n".encode())
            os.dup2(1, 2)
            sys.exit(2)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        host.keep_freed_memory()
        host.share_freed_memory()
        for number in host.INTERRUPTS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except InputError as error:
            _print_problems(error)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(130)
        except BrokenPipeError:  # as in `optest list | head`
            _drop_output()
            ctx.exit(128 + signal.SIGPIPE)


def _fill_closed_streams() -> None:
    """Else the next file that is opened would take a closed stream's number, and its text."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.dup(descriptor), "w"))
    os.close(descriptor)


def _drop_output() -> None:
    """Python would try again to write what is buffered, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _import_numpy_single_threaded() -> None:
    """References are spread over blocks and runners, so BLAS's own threads would only spin."""
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        importlib.import_module("numpy")
        del os.environ["OPENBLAS_NUM_THREADS"]


def _print_problems(error: InputError) -> None:
    from optest.report.wording import printable

    for problem in error.problems[:_MOST_PROBLEMS]:
        click.echo("error: " + printable(str(problem)).replace("\n", "\n  "), err=True)
    if len(error.problems) > _MOST_PROBLEMS:
        click.echo(f"and {len(error.problems) - _MOST_PROBLEMS:,} more", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="optest")
def main() -> None:
    """Test tensor kernels against NumPy references: green means right, red means wrong."""
