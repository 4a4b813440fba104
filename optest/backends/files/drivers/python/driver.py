"""Runs the entries of `type: python`."""

import inspect
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from optest.backends.allocations.guard import GuardedAllocations
from optest.backends.arrays import ARRAYS, NumpyArrays, require
from optest.backends.autograd import Differentiable, Ends
from optest.backends.contract import Kernel, KernelError, Request, RuledOut, Skip
from optest.backends.files.backend import Driver
from optest.backends.files.drivers.fences import FencedKernel, Fences
from optest.backends.files.drivers.python.calling import Calls, Held
from optest.backends.files.drivers.python.lookup import find, find_callee, find_variable
from optest.backends.files.format.calls import as_written
from optest.backends.files.format.entries import Call, Entry, Text, kernel_error
from optest.backends.files.format.fitting import (
    kept_names,
    makes_objects,
    passed_names,
    returned_names,
)
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Lookup, Pointer
from optest.backends.outputs import check_form, unpack
from optest.backends.triton_launches import watching_triton
from optest.backends.user_kernel import declined, globals_of
from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Tensor
from optest.model.results import Finding
from optest.syntax.problems import InputError, Problems

_TRITON_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_MOST_INTERPRETED = 5000
"""Programs, for a `grid` that the backend file states."""
_LIBRARY_ALIGNMENT = 64
"""What a function may expect of a contiguous array, since the libraries allocate so."""


class PythonDriver(Driver):
    def __init__(self, entries: Sequence[Entry], request: Request) -> None:
        self.libraries: dict[str, NumpyArrays] = {}
        for name in dict.fromkeys(map(_library, entries)):
            self.libraries[name] = ARRAYS[name](request.device)
        self.interprets = request.mode == "interpret" or os.environ.get("TRITON_INTERPRET") == "1"
        if any(entry.takes_pointers for entry in entries):
            require("triton", "Triton (pip install triton)")
        self.functions: dict[Entry, list[Any]] = {}
        problems = Problems()
        for entry in entries:
            with problems.gathering():
                self.functions[entry] = [_callee(entry, call) for call in entry.calls]
        problems.raise_any()

    def environment(self) -> dict[str, Any]:
        found = {
            k: v for arrays in self.libraries.values() for k, v in arrays.environment().items()
        }
        triton = sys.modules.get("triton")
        return found | ({"triton": triton.__version__} if triton else {})

    def is_spoilt(self) -> bool:
        return any(arrays.is_spoilt() for arrays in self.libraries.values())

    def constants(self, plan: Plan, names: Sequence[Text]) -> Sequence[Any]:
        return [self._constant(plan, name) for name in names]

    def _constant(self, plan: Plan, place: Text) -> Any:
        name = as_written(place.text)
        first = name.partition(".")[0]
        if isinstance(plan.scope.names.get(first), Pointer | Lookup) or first in plan.entry.scratch:
            return Lookup(name)
        if name in DTYPES:
            return Held(self.libraries[_library(plan.entry)].example(name).dtype)
        try:
            found = find(plan.entry, place, name, "constant")
        except InputError as error:
            raise KernelError(str(error)) from None
        return found if isinstance(found, int | float | str) else Held(found)

    def kernel(self, plan: Plan) -> Kernel:
        arrays = self.libraries[_library(plan.entry)]
        tensors = [Tensor(0, b.name, b.shape, b.dtype) for b in plan.buffers.values()]
        for name, dtype in ((tensor.name, DTYPES[tensor.dtype]) for tensor in tensors):
            if dtype.is_nibble and not arrays.holds(dtype):
                fix = f"write pack({name}) or bits({name}) under `bind`"
                raise Skip(f"{arrays.name} has no {dtype.name}; {fix}")
        for layout in plan.step.layouts(plan.layout):
            arrays.check(tensors, layout)
        programs = sum(math.prod(each.grid) for each in plan.launches if each.grid)
        if self.interprets and programs > _MOST_INTERPRETED:
            raise Skip(f"over {_MOST_INTERPRETED:,} programs are too slow without a GPU")
        return _PythonKernel(plan, self.functions[plan.entry], arrays)


def _library(entry: Entry) -> str:
    return entry.arrays or ("torch" if entry.takes_pointers else "numpy")


def _callee(entry: Entry, call: Call) -> Any:
    """None for one that an earlier call makes."""
    if call.variable:
        find_variable(entry, call)
    if not call.name:
        return lambda value: value
    return None if call.name.partition(".")[0] in kept_names(entry) else find_callee(entry, call)


def _keywords(plan: Plan, launch: Launch, function: Any) -> dict[str, Any]:
    """Raises KernelError where the call does not fit. `tune` goes to parameters of its names."""
    if launch.call.is_setup or function is None:
        return dict(launch.keywords)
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


class _PythonKernel(FencedKernel, Differentiable):
    def __init__(self, plan: Plan, functions: Sequence[Any], arrays: NumpyArrays) -> None:
        super().__init__(plan)
        self.functions = functions
        self.arrays = arrays
        self.clock = arrays.clock
        self.keywords = list(map(partial(_keywords, plan), plan.launches, functions))
        passed = {plan.inplace.get(name, name) for name in passed_names(plan.entry)}
        if makes_objects(plan.entry):
            passed |= {name for name, buffer in plan.buffers.items() if buffer.role == "input"}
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
        for tensor in self._leaves().values():
            tensor.requires_grad_()
        self.made = Calls(self.plan, self.arrays, self.tensors)
        launches = zip(self.plan.launches, self.functions, self.keywords, strict=True)
        self.set_calls([(each[0], self._bound(*each)) for each in launches])

    def _bound(self, launch: Launch, callee: Any, keywords: dict[str, Any]) -> Callable[[], Any]:
        call = self.made.bound(launch, callee, keywords)
        if not launch.call.variable:
            return call
        owner, name = find_variable(self.plan.entry, launch.call)
        return lambda: setattr(owner, name, call())

    def _handed(self, name: str) -> Any:
        buffer, tensor = self.plan.buffers[name], self._on_device(name)
        made_of = buffer.holds or buffer.gives
        if made_of and made_of.torch_dtype and self.arrays.name == "torch":
            return tensor.view(getattr(self.arrays.module, made_of.torch_dtype))
        return tensor

    def _on_device(self, name: str) -> Any:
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

    def _call_all(self) -> Any:
        for call in self.calls:
            call()
        return self.made.result

    def call(self) -> None:
        starts = {name: self.staging.arrays[name].ctypes.data for name in self.passed}
        spans = {
            n: range(at, at + self.plan.buffers[n].nbytes + self.plan.entry.overread)
            for n, at in starts.items()
        }
        watching = watching_triton(self.fences.run, spans)
        try:
            with watching, self.allocations.active(globals_of(self.functions[-1])):
                self.arrays.finish(self._call_all())
        except NotImplementedError as error:
            raise declined(self.plan.step, error) from None

    def timed(self, count: int) -> float:
        return self.arrays.timed(self._call_all, count)

    def _outputs(self) -> list[tuple[Tensor, Any]]:
        """Those with no name before an `=` are the last call's results, in the op's order."""
        named = returned_names(self.plan.entry)
        found = [(t, self.made.named[t.name]) for t in self.returned if t.name in named]
        rest = [tensor for tensor in self.returned if tensor.name not in named]
        if self.plan.entry.calls[-1].targets or all(tensor.optional for tensor in rest):
            return found
        return [*found, *zip(rest, unpack(self.made.result, rest), strict=True)]

    def collect(self) -> Sequence[Array | None]:
        self.arrays.write_back([flat for flat, _ in self.copies], [copy for _, copy in self.copies])
        absent = [tensor.name for tensor in self.returned]
        if outputs := self._outputs():
            given = list(self.tensors.values())
            self.allocations.account_for([value for _, value in outputs], given)
        for tensor, value in outputs:
            array = None if value is None else self.arrays.to_host(value)
            check_form(array, tensor)
            if array is not None:
                target = self.staging.arrays[tensor.name]
                target.view(array.dtype)[...] = array.reshape(target.shape)
                absent.remove(tensor.name)
        return self.staging.collect(absent)

    def _leaves(self) -> dict[str, Any]:
        return {
            name: tensor
            for name, tensor in self.tensors.items()
            if (holds := self.plan.buffers[name].holds) and set(holds.sources) & set(self.tracked)
        }

    def track(self, names: Sequence[str]) -> None:
        buffers = [self.plan.buffers[name] for name in self.passed]
        held = [buffer.holds for buffer in buffers if buffer.holds]
        sources = [source for each in held for source in each.sources]
        if self.plan.entry.takes_pointers or any(buffer.gives for buffer in buffers):
            raise RuledOut("autograd cannot follow a call that is passed its output")
        if any(each.repeats for each in held) or len(set(sources)) < len(sources):
            raise RuledOut("autograd cannot follow a `bind` that repeats an input")
        super().track(names)

    def ends(self, upstream: Mapping[str, Array]) -> Ends:
        results, seeds = [], []
        for tensor, value in self._outputs():
            gives = self.plan.buffers[tensor.name].gives
            if gives and value is not None and upstream.keys() & set(gives.sources):
                outputs = ((name, self.plan.step.outputs[name]) for name in gives.sources)
                zeros = {name: np.zeros(t.shape, DTYPES[t.dtype].numpy) for name, t in outputs}
                results.append(value)
                seed = gives.pack(zeros | dict(upstream))
                seeds.append(seed.copy() if f"d{tensor.name}" in self.plan.entry.clobbers else seed)
        return Ends(self._leaves(), results, seeds)

    def by_input(self, leaf: str, gradient: Array) -> Iterator[tuple[str, Array]]:
        holds = self.plan.buffers[leaf].holds
        assert holds is not None
        for name, part in holds.unpack(gradient):
            with np.errstate(all="ignore"):
                yield name, part.astype(DTYPES[self.plan.step.inputs[name].dtype].numpy)

    def findings(self) -> list[Finding]:
        return super().findings() + self.allocations.findings()
