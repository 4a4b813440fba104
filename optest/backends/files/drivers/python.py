"""`type: python`: a function, or a Triton kernel, on NumPy, torch, CuPy or JAX arrays."""

import inspect
import math
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from importlib import import_module
from typing import Any

from optest.backends.allocations.guard import GuardedAllocations
from optest.backends.arrays import ARRAYS, NumpyArrays, require
from optest.backends.contract import Kernel, Request
from optest.backends.files.backend import Driver
from optest.backends.files.drivers.fences import FencedKernel, Fences
from optest.backends.files.format.entries import Call, Entry, kernel_error
from optest.backends.files.format.fitting import passed_names
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Number, Pointer, Struct
from optest.backends.functions import declined, globals_of
from optest.backends.outputs import check_form, unpack
from optest.backends.triton_launches import too_many_programs, watching_triton
from optest.data.dtypes import Array
from optest.model import readings
from optest.model.files import import_file, locate
from optest.model.programs import Tensor
from optest.model.results import Finding
from optest.syntax.problems import Problems, error_at, error_in_code, suggest

_TRITON_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_MOST_INTERPRETED = 5000
"""Programs, for a `grid` that the backend file states."""
_LIBRARY_ALIGNMENT = 64
"""What a function may expect of a contiguous array, since the libraries allocate so."""
_import_once = cache(import_file)


class PythonDriver(Driver):
    def __init__(self, entries: Sequence[Entry], request: Request) -> None:
        self.libraries: dict[str, NumpyArrays] = {}
        for name in dict.fromkeys(map(_library, entries)):
            self.libraries[name] = ARRAYS[name](request.device)
        if "torch" in self.libraries and self.libraries["torch"].shares_host_memory:
            os.environ.setdefault("TRITON_INTERPRET", "1")
        if any(entry.takes_pointers for entry in entries):
            require("triton", "Triton (pip install triton)")
        self.functions: dict[Entry, list[Any]] = {}
        problems = Problems()
        for entry in entries:
            with problems.gathering():
                self.functions[entry] = [_find(entry, call) for call in entry.calls]
        problems.raise_any()

    def environment(self) -> dict[str, Any]:
        found = {
            k: v for arrays in self.libraries.values() for k, v in arrays.environment().items()
        }
        triton = sys.modules.get("triton")
        return found | ({"triton": triton.__version__} if triton else {})

    def is_spoilt(self) -> bool:
        return any(arrays.is_spoilt() for arrays in self.libraries.values())

    def kernel(self, plan: Plan) -> Kernel:
        arrays = self.libraries[_library(plan.entry)]
        tensors = [Tensor(0, b.name, b.shape, b.dtype) for b in plan.buffers.values()]
        for layout in plan.step.layouts(plan.layout):
            arrays.check(tensors, layout)
        programs = sum(math.prod(each.grid) for each in plan.launches if each.grid)
        if arrays.shares_host_memory and programs > _MOST_INTERPRETED:
            raise too_many_programs(_MOST_INTERPRETED)
        return _PythonKernel(plan, self.functions[plan.entry], arrays)


def _library(entry: Entry) -> str:
    return entry.arrays or ("torch" if entry.takes_pointers else "numpy")


def _module(entry: Entry, source: str) -> Any:
    path = os.path.join(os.path.dirname(entry.file), source)
    if source.endswith(".py"):
        readings.note(locate(path), code=True)
    try:
        return _import_once(path) if source.endswith(".py") else import_module(source)
    except (Exception, SystemExit) as error:
        if source.endswith(".py"):
            raise error_in_code(os.path.normpath(path), error) from None
        raise error_at(entry.at("source"), f"cannot import {source}: {error}") from None


def _member(owner: Any, name: str) -> Any:
    """A package has a submodule as an attribute only once that has been imported."""
    if not hasattr(owner, name) and hasattr(owner, "__path__"):
        return import_module(f"{owner.__name__}.{name}")
    return getattr(owner, name)


def _find(entry: Entry, call: Call) -> Any:
    """In `source`, and else by its full name, as `torch.ops.mine.relu` is found."""
    if str(entry.folder) not in sys.path:
        sys.path.append(str(entry.folder))
    modules = [_module(entry, source) for source in entry.source]
    first, *rest = call.name.split(".")
    try:
        home = next((module for module in modules if hasattr(module, first)), None)
        found = reduce(_member, rest, getattr(home, first) if home else import_module(first))
    except (AttributeError, ImportError, ValueError) as error:
        names = [name for module in modules for name, f in vars(module).items() if callable(f)]
        fix = str(error) if rest else suggest(first, names) or "name its file under `source`"
        raise error_at(call, f"there is no function {call.name}", fix) from None
    is_triton = type(found).__module__.startswith("triton.")
    if is_triton != (call.grid is not None) or not (is_triton or callable(found)):
        what = "a function" if call.grid is None else "a Triton kernel"
        fix = "add `grid`" if is_triton else "remove `grid`" if call.grid else ""
        raise error_at(call, f"{call.name} is not {what}", fix)
    return found


def _keywords(plan: Plan, launch: Launch, function: Any) -> dict[str, Any]:
    """Raises KernelError where the call does not fit. `tune` goes to parameters of its names."""
    options = {name: plan.scope.setting(text) for name, text in plan.entry.options.items()}
    keywords, innermost = options | dict(launch.keywords), function
    while launch.grid is not None and hasattr(innermost, "fn"):
        innermost = innermost.fn
    try:
        signature = inspect.signature(innermost)
    except (TypeError, ValueError):  # an extension, with no signature to check
        return keywords
    launcher = _TRITON_OPTIONS if launch.grid is not None else ()
    unfilled = [*list(signature.parameters)[len(launch.arguments) :], *launcher]
    keywords = {name: value for name, value in plan.tuning.items() if name in unfilled} | keywords
    # Triton's own options are open-ended, and its autotuner fills parameters in.
    own = {k: v for k, v in keywords.items() if not launcher or k in signature.parameters}
    is_filled_in = launcher and getattr(function, "fn", innermost) is not innermost
    try:
        (signature.bind_partial if is_filled_in else signature.bind)(*launch.arguments, **own)
    except TypeError as error:
        declared = f"{launch.callee}({', '.join(signature.parameters)})"
        raise kernel_error(launch.call, f"the call does not fit {declared}: {error}") from None
    return keywords


class _PythonKernel(FencedKernel):
    def __init__(self, plan: Plan, functions: Sequence[Any], arrays: NumpyArrays) -> None:
        super().__init__(plan)
        self.functions = functions
        self.arrays = arrays
        self.clock = arrays.clock
        self.keywords = list(map(partial(_keywords, plan), plan.launches, functions))
        passed = {plan.inplace.get(name, name) for name in passed_names(plan.entry)}
        self.passed = [name for name in plan.buffers if name in passed]
        self.returned = self._returned()

    def _returned(self) -> list[Tensor]:
        """The outputs that the function is to return, each under its buffer's name."""
        outputs, found = self.plan.step.outputs, []
        for name, buffer in self.plan.buffers.items():
            # Nothing can be written into a JAX array.
            if (gives := buffer.gives) and (name not in self.passed or self.arrays.name == "jax"):
                place = min(map(list(outputs).index, gives.sources))
                optional = all(outputs[source].optional for source in gives.sources)
                found.append(Tensor(place, name, tuple(gives.shape), gives.dtype, optional))
        return sorted(found, key=lambda tensor: tensor.key)

    def make_fences(self, run: int) -> Fences:
        align = 1 if self.plan.entry.takes_pointers else _LIBRARY_ALIGNMENT
        return Fences(self.plan, run, paged=self.arrays.shares_host_memory, align=align)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], run: int) -> None:
        self.arrays.adapt_to(self.plan.step)
        super().bind(inputs, outputs, run)
        self.allocations = GuardedAllocations(self.arrays, self.returned, run)
        self.copies: list[tuple[Array, Any]] = []
        self.tensors = {name: self._handed(name) for name in self.passed}
        self.calls: list[Callable[[], Any]] = []
        for launch, function, keywords in zip(
            self.plan.launches, self.functions, self.keywords, strict=True
        ):
            self.calls.append(
                partial(
                    function if launch.grid is None else function[launch.grid],
                    *map(self._value, launch.arguments),
                    **{name: self._value(value) for name, value in keywords.items()},
                )
            )

    def _handed(self, name: str) -> Any:
        """The bands go to the device too."""
        array, around = self.staging.arrays[name], self.fences.surroundings(name)
        if around is None or self.arrays.name in ("numpy", "jax"):
            return self.arrays.from_host(array)
        flat, start = around
        copy = self.arrays.from_host(flat)
        self.copies.append((flat, copy))
        if self.arrays.name == "torch":
            return copy[start:].as_strided(array.shape, self.plan.buffers[name].placement.strides)
        first = copy.data + start * array.itemsize
        return self.arrays.module.ndarray(array.shape, array.dtype, first, array.strides)

    def _value(self, value: Any) -> Any:
        if isinstance(value, Pointer):
            if value.name not in self.tensors:
                raise kernel_error(self.plan.entry.at("options"), "pass tensors in `call`")
            tensor = self.tensors[value.name]
            if value.offset:
                return tensor.reshape(-1)[value.offset :]
            return tensor if tuple(tensor.shape) == value.shape else tensor.reshape(value.shape)
        if isinstance(value, Struct):
            fields = tuple(map(self._value, value.fields))
            return dict(zip(value.names, fields, strict=True)) if value.names else fields
        if isinstance(value, tuple):
            return tuple(map(self._value, value))
        return value.value if isinstance(value, Number) else value

    def _call_all(self) -> Any:
        for launch, call in zip(self.plan.launches, self.calls, strict=True):
            self.result = call()
            if launch.grid is None:
                self.plan.check_status(launch.callee, self.result)
        return self.result

    def call(self) -> None:
        try:
            with watching_triton(), self.allocations.active(globals_of(self.functions[-1])):
                self.arrays.finish(self._call_all())
        except NotImplementedError as error:
            raise declined(self.plan.step, error) from None

    def timed(self, count: int) -> float:
        return self.arrays.timed(self._call_all, count)

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back([flat for flat, _ in self.copies], [copy for _, copy in self.copies])
        absent = [tensor.name for tensor in self.returned]
        if not all(tensor.optional for tensor in self.returned):
            values = unpack(self.result, self.returned)
            self.allocations.account_for(values, list(self.tensors.values()))
            for tensor, value in zip(self.returned, values, strict=True):
                array = None if value is None else self.arrays.to_host(value)
                check_form(array, tensor)
                if array is not None:
                    target = self.staging.arrays[tensor.name]
                    target.view(array.dtype)[...] = array.reshape(target.shape)
                    absent.remove(tensor.name)
        return self.staging.collect(absent)

    def findings(self) -> list[Finding]:
        return super().findings() + self.allocations.findings()
