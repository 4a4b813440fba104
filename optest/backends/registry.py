"""From what follows `-b` to a backend."""

import os
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from optest.backends import cache_space
from optest.backends.contract import Backend, Request
from optest.backends.files.format.kinds import MODES, TRITON_MODES
from optest.model.files import locate
from optest.model.results import KernelId
from optest.model.tests import Test
from optest.syntax.plugins import entry_points, load
from optest.syntax.problems import InputError, Problem, suggest, usage_error


@dataclass(frozen=True)
class Kind:
    factory: str
    """`module:class`, imported only in the worker. The class is called with the `Request`."""
    summary: str
    modes: tuple[str, ...] = ()


BUILT_IN = {
    "numpy": Kind("optest.backends.builtin_arrays:ArrayBackend", "optest's own array kernels"),
    "cupy": Kind("optest.backends.builtin_arrays:ArrayBackend", "the same kernels on a GPU"),
    "cuda": Kind(
        "optest.backends.files.drivers.cuda.driver:open_built_in",
        "optest's own .cu kernels",
        ("gpu", "emulate", "ptx", "source"),
    ),
    "torch": Kind(
        "optest.backends.frameworks.torch.backend:TorchBackend", "PyTorch", ("eager", "compile")
    ),
    "jax": Kind("optest.backends.frameworks.jax.backend:JaxBackend", "JAX", ("jit", "eager")),
    "mindspore": Kind(
        "optest.backends.frameworks.mindspore.backend:MindSporeBackend",
        "MindSpore",
        ("pynative", "graph", "fused"),
    ),
    "onnxruntime": Kind(
        "optest.backends.frameworks.onnxruntime.backend:OnnxRuntimeBackend", "ONNX Runtime"
    ),
}
_BACKEND_FILE = Kind("optest.backends.files.backend:FileBackend", "code as it already is", MODES)
BY_SUFFIX = {
    ".py": Kind(
        "optest.backends.functions:FunctionsBackend", "a function for each op", TRITON_MODES
    ),
    ".yaml": _BACKEND_FILE,
    ".yml": _BACKEND_FILE,
}


@cache
def added_backends() -> dict[str, Kind]:
    """From other packages. An entry point names a `Kind`, so its factory stays unimported."""
    found = {}
    for name, entry in entry_points("optest.backends").items():
        if not isinstance(kind := load(entry), Kind):
            raise usage_error(f"optest.backends entry point '{name}' ({entry.value}) is no Kind")
        if name not in BUILT_IN:
            found[name] = kind
    return found


def _kind(target: str) -> Kind | None:
    known = BUILT_IN.get(target.lower()) or BY_SUFFIX.get(os.path.splitext(target)[1].lower())
    return known or (None if ":" in target else added_backends().get(target))


def parse_request(text: str, device: str | None = None) -> Request:
    """Raises InputError for an unknown name, file or mode."""
    request = Request(text, None, device)
    if _kind(text) is None and ":" in text:
        target, _, mode = text.rpartition(":")
        request = replace(request, target=target, mode=mode.lower())
    if request.target.lower() in BUILT_IN:
        request = replace(request, target=request.target.lower())
    kind = _kind(request.target)
    if kind is None:
        cause = f"unknown backend '{request.target}' (and not a {' or '.join(BY_SUFFIX)} file)"
        raise usage_error(cause, suggest(request.target, BUILT_IN | added_backends()))
    if kind in BY_SUFFIX.values() and not os.path.isfile(locate(request.target)):
        raise InputError(Problem(request.target, 0, "no such backend file"))
    if request.mode is not None and request.mode not in kind.modes:
        fix = suggest(request.mode, kind.modes) or "it has no modes"
        raise usage_error(f"{request.target} has no mode '{request.mode}'", fix)
    return request


def name_with_mode(name: str, request: Request) -> str:
    """As rules see a backend: with its mode, even where that was left to the default."""
    kind = _kind(request.target)
    modes = kind.modes if kind and kind not in BY_SUFFIX.values() else ()
    mode = request.mode or (*modes, "default")[0]
    return f"{name.removesuffix(f':{mode}')}:{mode}"


def open_backend(request: Request) -> Backend:
    kind = _kind(request.target)
    assert kind is not None
    cache_space.size_limit()  # a wrong one is bad usage, and no error of some kernel
    if is_users(request):
        from optest.backends.triton_launches import route_triton

        request = replace(request, device="cpu") if request.mode else request
        route_triton(request)
    backend: Backend = pkgutil.resolve_name(kind.factory)(request)
    return backend


def backend_file_of(request: Request) -> str | None:
    return request.target if _kind(request.target) is _BACKEND_FILE else None


def is_users(request: Request) -> bool:
    return _kind(request.target) in BY_SUFFIX.values()


def check_against_tests(
    requests: Sequence[Request], tests: Sequence[Test]
) -> dict[Request, list[KernelId]]:
    """Gives what each backend file offers.

    Raises InputError for what is wrong with one only in the light of the tests.
    """
    offers = {}
    for request in requests:
        if _kind(request.target) is _BACKEND_FILE:
            from optest.backends.files.format.misspelling import check_op_names
            from optest.backends.files.format.reading import read_backend_file

            file = read_backend_file(request.target)
            steps = (step for test in tests for step in (*test.program.steps, test.program.fused))
            check_op_names(file, {step.op for step in steps if step})
            offers[request] = file.offers()
    return offers
