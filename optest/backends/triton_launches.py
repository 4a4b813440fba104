"""Watches what Triton launches, since a module's imports say nothing of what a test runs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from optest.backends import asides
from optest.backends.contract import Skip
from optest.model.user_imports import after_import

_INTERPRETED = "run by Triton's interpreter, not on a GPU"
_LACKING = ("bfloat16", "float8")
_MOST_PROGRAMS = 50_000
"""Each takes milliseconds, so that a larger grid would pass for a hang."""

_skips: list[Skip] = []


def too_many_programs(most: int) -> Skip:
    return Skip(f"over {most:,} programs are too slow without a GPU")


@contextmanager
def watching_triton() -> Iterator[None]:
    """A launch that cannot be made is a skip, even where the launcher falls back on other code."""
    after_import("triton.runtime.interpreter", _watch_interpreter)
    after_import("triton.runtime.jit", lambda jit: _unclock(jit.JITFunction, "_do_compile"))
    after_import("triton.compiler.compiler", _unclock_loading)
    _skips.clear()
    try:
        yield
    except Exception:
        if not _skips:
            raise
    if _skips:
        raise _skips[0]


def _refuse(skip: Skip) -> None:
    _skips.append(skip)
    raise skip


def _dtypes_in(arguments: Any) -> Iterator[str]:
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from _dtypes_in(argument)
        elif (dtype := getattr(getattr(argument, "base", argument), "dtype", None)) is not None:
            yield str(dtype).removeprefix("torch.")


def _watch_interpreter(interpreter: Any) -> None:
    launch, set_grid = (
        interpreter.GridExecutor.__call__,
        interpreter.InterpreterBuilder.set_grid_dim,
    )

    def checked_launch(executor: Any, *arguments: Any, **keywords: Any) -> Any:
        for dtype in _dtypes_in([*arguments, *keywords.values()]):
            if dtype.startswith(_LACKING):
                _refuse(Skip(f"Triton's interpreter has no {dtype} arithmetic; it needs a GPU"))
        asides.tell("note", _INTERPRETED)
        return launch(executor, *arguments, **keywords)

    def checked_grid(builder: Any, *sizes: int) -> None:
        if math.prod(sizes) > _MOST_PROGRAMS:
            _refuse(too_many_programs(_MOST_PROGRAMS))
        set_grid(builder, *sizes)

    interpreter.GridExecutor.__call__ = checked_launch
    interpreter.InterpreterBuilder.set_grid_dim = checked_grid


def _unclock(owner: type, name: str) -> None:
    if (method := getattr(owner, name, None)) is not None:
        setattr(owner, name, asides.off_the_clock()(method))


def _unclock_loading(compiler: Any) -> None:
    """A kernel's first launch builds a launcher in C. Every launch asks, so only that is told."""
    if (load := getattr(compiler.CompiledKernel, "_init_handles", None)) is None:
        return

    def load_off_the_clock(kernel: Any) -> None:
        if kernel.module is None:
            with asides.off_the_clock():
                load(kernel)

    compiler.CompiledKernel._init_handles = load_off_the_clock
