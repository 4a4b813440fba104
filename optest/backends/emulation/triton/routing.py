"""Sends each launch of a Triton kernel down a route, where no GPU is used."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from optest.backends import asides
from optest.backends.contract import KernelError, Skip, WrongOutput
from optest.backends.emulation.errors import NotEmulated
from optest.backends.emulation.triton import autotuning, caching, interpreter, pretence
from optest.backends.emulation.triton.driver import EmulatedDriver
from optest.backends.triton_launches import stopping


def emulate(triton: Any, mode: str | None, device: str | None, arch: str | None) -> None:
    if find_spec("torch") is None:
        return
    torch = import_module("torch")
    if (device or "cuda").lower() != "cpu" and (device or torch.cuda.is_available()):
        return
    caching.use_own_cache()
    driver = EmulatedDriver(int(arch.removeprefix("sm_").rstrip("af")) if arch else 89)
    triton.runtime.driver.set_active(driver)
    autotuning.take_turns(triton.runtime.Autotuner)
    kernel = triton.runtime.JITFunction
    kernel.run = _routed(kernel.run, mode)
    pretence.offer(torch, kernel, driver)


def _routed(compiled: Callable[..., Any], mode: str | None) -> Callable[..., Any]:
    def by_a_route(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        if mode == "interpret":
            return interpreter.run(compiled, kernel, *arguments, **keywords)
        try:
            return compiled(kernel, *arguments, **keywords)
        except NotEmulated as lack:
            if mode == "ptx":
                raise
            asides.tell("note", str(lack))
            try:
                return interpreter.run(compiled, kernel, *arguments, **keywords)
            except Skip:
                raise lack from None

    @wraps(compiled)
    def run(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        with stopping(Skip, WrongOutput, KernelError):
            return by_a_route(kernel, *arguments, **keywords)

    return run
