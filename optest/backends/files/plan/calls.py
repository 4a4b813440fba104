"""One entry worked out for one test: its buffers, its macros and its calls' arguments."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from optest.backends.contract import Declaration, KernelError, Refusal, Skip
from optest.backends.files.format.calls import names_in
from optest.backends.files.format.entries import (
    Arguments,
    Call,
    Entry,
    Expression,
    Sequel,
    Text,
    Tuning,
    kernel_error,
)
from optest.backends.files.format.fitting import (
    asked_names,
    inplace_of,
    kept_names,
    makes_objects,
    passed_names,
    returned_names,
    source_constants,
)
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.plan.arrangements import (
    Arrangement,
    as_it_is,
    format_axes,
    transpose,
)
from optest.backends.files.plan.hints import hints_for
from optest.backends.files.plan.packing import (
    CHANNEL_BLOCKS,
    WORDS,
    bind_functions,
    in_channel_blocks,
)
from optest.backends.files.plan.values import (
    Lookup,
    Pointer,
    Scope,
    Sizes,
    as_argument,
    call_functions,
    macro_text,
)
from optest.data.dtypes import DTYPES
from optest.data.layouts import Placement, place
from optest.model.programs import Shape, Step
from optest.ops.core.features import unused_parts
from optest.ops.registry import record_of
from optest.syntax.problems import InputError


@dataclass(frozen=True)
class Buffer:
    """Memory that the kernel is handed."""

    name: str
    shape: Shape
    dtype: str
    placement: Placement
    holds: Arrangement | None = None
    """The inputs with which it starts. Without any it starts as poison, or as zeros."""
    gives: Arrangement | None = None
    """The outputs that are read from it afterwards."""
    zero: bool = False

    @property
    def role(self) -> Literal["input", "output", "inplace", "scratch"]:
        if self.holds is not None:
            return "input" if self.gives is None else "inplace"
        return "scratch" if self.gives is None else "output"

    @property
    def itemsize(self) -> int:
        return DTYPES[self.dtype].itemsize

    @property
    def nbytes(self) -> int:
        """From the first element to the end of the last."""
        return (self.placement.extent - self.placement.offset) * self.itemsize


@dataclass(frozen=True)
class Launch:
    call: Call
    callee: str
    """The name, with the values of its template arguments."""
    arguments: tuple[Any, ...]
    """Each an `Argument`, where the type is compiled. A `Pointer` names one of the buffers."""
    keywords: Mapping[str, Any]
    grid: tuple[int, ...] | None
    block: tuple[int, ...] | None
    shared: int
    written: tuple[str, ...] = ()
    """The text of each argument."""
    sequels: tuple[tuple[str, Any], ...] = ()
    """`call` with arguments and keywords, `index` with a value, or `attribute` with a name."""


Constants = Callable[["Plan", Sequence[Text]], Sequence[Any]]
"""The values that the source gives these names, under the plan's macros."""


class Outline:
    """What `when` may ask about: the tensors in their `format`, the attrs and the tuning."""

    def __init__(self, entry: Entry, step: Step, layout: str, tuning: Tuning) -> None:
        self.entry, self.step, self.layout = entry, step, layout
        self.tuning = {
            name: next((v for v in values if macro_text(v) == tuning.get(name)), values[0])
            for name, values in entry.tune.items()
        }
        tensors = {**step.inputs, **step.outputs}
        main = step.main_input
        orders = {name: self._order(name, len(t.shape), main) for name, t in tensors.items()}
        self.tensors: dict[str, Arrangement] = {}
        for name, tensor in tensors.items():
            plain, order = as_it_is(name, tensor.shape, tensor.dtype), orders[name]
            if len(order) > plain.ndim:
                self.tensors[name] = in_channel_blocks(plain)
            else:
                self.tensors[name] = plain if order == sorted(order) else transpose(plain, *order)
        self.attrs = dict(step.attrs)
        self.absent = dict.fromkeys(name for name in step.order or () if name not in step.inputs)
        """What the names of the op's parts stand for, where the test does not use them."""
        if step.user is None:
            self.absent |= unused_parts(record_of(step), step, asked_names(entry))
        if isinstance(axis := self.attrs.get("axis"), int | tuple):
            self.attrs["axis"] = _from_the_end(axis, orders[main])

    def _order(self, name: str, rank: int, main: str) -> list[int]:
        """For each axis that the kernel sees, the op's axis along which it runs."""
        if spelling := self.entry.format.get(name) or self.entry.format.get(None):
            order = (0, 1, 2, 3, 1) if spelling == CHANNEL_BLOCKS else format_axes(spelling) or ()
            if len(set(order)) == rank:
                return list(order)
            if name == main or name in self.entry.format:
                raise Skip(f"is for {name} with {len(set(order))} axes ({spelling})")
        return list(range(rank))

    def placement(self, tensor: Arrangement) -> Placement:
        if tensor.sources[0] not in self.step.inputs or tensor.has_structs:
            return place(tensor.shape, "contiguous")
        layout = self.step.inputs[tensor.sources[0]].layout or self.layout
        return place(tensor.shape, layout if tensor.plain or layout == "offset" else "contiguous")

    def scalars(self) -> dict[str, Any]:
        return {"dtype": self.step.dtype, **self.absent, **self.attrs, **self.tuning}

    def scope(self) -> Scope:
        pointers = {
            name: Pointer(
                name, t.dtype, t.shape, Sizes(self.placement(t).strides), has_structs=t.has_structs
            )
            for name, t in self.tensors.items()
        }
        return Scope(self.scalars() | pointers, call_functions(self.step.dtype))


def _from_the_end(axis: Any, order: list[int]) -> Any:
    order = order or [0]
    rank = len(set(order))
    axes = axis if isinstance(axis, tuple) else (axis,)
    if not all(isinstance(each, int) and -rank <= each < rank for each in axes):
        return axis  # for the kernel to refuse
    counted = sorted(
        at - len(order) for each in axes for at, own in enumerate(order) if own == each % rank
    )
    return counted[0] if len(counted) == 1 else tuple(counted)


class Plan:
    """Making one raises KernelError, or Skip."""

    def __init__(self, outline: Outline, constants: Constants) -> None:
        self.entry = entry = outline.entry
        self.step, self.layout = outline.step, outline.layout
        self.attrs, self.tuning = outline.attrs, outline.tuning
        overwrites = {n: t.overwrites for n, t in self.step.outputs.items() if t.overwrites}
        self.inplace = inplace_of(entry, overwrites)
        self._bind(outline)
        self.scope = outline.scope()
        self._names = self.scope.names
        self._varying = self._names.keys() - self.tuning.keys()
        self._names |= dict.fromkeys(KINDS[entry.type].nulls)
        self.defines = {name: macro_text(value) for name, value in self.tuning.items()}
        """The macros of `tune` and `defines`. OPTEST_T is the driver's to add."""
        for name, text in entry.defines.items():
            self.defines[name] = self._as_c(text)
            try:
                self._names.setdefault(name, self.scope.setting(text))
            except (KernelError, InputError):  # it is C, over other macros
                self._names.setdefault(name, text.text)
        self.launches: tuple[Launch, ...] = ()
        kept = kept_names(entry)
        self._names |= {name: Lookup(name) for name in kept if name not in outline.tensors}
        if wanted := source_constants(entry, [*self._names, *entry.scratch]):
            self._names |= zip((t.text for t in wanted), constants(self, wanted), strict=True)
        self.buffers = self._buffers(outline)
        self.launches = tuple(map(self._launch, entry.calls))
        self.declaration = Declaration(
            entry.precision,
            entry.tolerance,
            hints=hints_for(outline.entry, outline.step, outline.attrs, self._unpacked()),
            assumes=entry.assumes,
        )

    def _unpacked(self) -> list[str]:
        return [name for name, each in self.buffers.items() if DTYPES[each.dtype].is_nibble]

    def _as_c(self, text: Text) -> str:
        if text.mentions(self._varying):
            return macro_text(self.scope.setting(text))
        return self.defines.get(text.text, text.text)

    def _bind(self, outline: Outline) -> None:
        for name, expression in self.entry.bind.items():
            if _lacks_a_part(expression, outline):
                outline.absent[name] = None
                continue
            names = {word: word for word in WORDS} | outline.scalars() | outline.tensors
            scope = Scope(names, bind_functions(self.step.dtype))
            if not isinstance(bound := scope.value(expression), Arrangement):
                raise kernel_error(expression, f"{name} is not made of tensors")
            if bound.repeats and bound.sources[0] in self.step.outputs:
                raise kernel_error(expression, f"{name} holds an output's elements more than once")
            outline.tensors[name] = bound

    def _buffers(self, outline: Outline) -> dict[str, Buffer]:
        entry, buffers = self.entry, {}
        for name, tensor in outline.tensors.items():
            buffer = Buffer(name, tuple(tensor.shape), tensor.dtype, outline.placement(tensor))
            if tensor.sources[0] in self.step.inputs:
                buffers[name] = replace(buffer, holds=tensor)
            else:
                zero = not set(entry.zero).isdisjoint((name, *tensor.sources))
                buffers[name] = replace(buffer, gives=tensor, zero=zero)
        for name, scratch in entry.scratch.items():
            shape, dtype = self.scope.sizes(scratch.shape), scratch.dtype or self.step.dtype
            dense = place(shape, "contiguous")
            buffers[name] = Buffer(name, shape, dtype, dense, zero=name in entry.zero)
            self._names[name] = Pointer(name, dtype, Sizes(shape), Sizes(dense.strides))
        for output, name in self.inplace.items():
            buffers[name] = self._overwritten(buffers[name], buffers.pop(output))
        return {name: buffers[name] for name in self._needed(buffers)}

    def _overwritten(self, buffer: Buffer, output: Buffer) -> Buffer:
        own, other = self._names[output.name], self._names[buffer.name]
        if (own.size, own.itemsize) != (other.size, other.itemsize):
            raise Skip(f"cannot fit {output.name} in the place of {buffer.name}")
        is_dense = buffer.placement.strides == place(buffer.shape, "contiguous").strides
        if 0 in other.strides or not (is_dense or own.shape == other.shape):
            raise Skip(f"cannot work in place on a {self.layout} input")
        strides = other.strides if own.shape == other.shape else own.strides
        self._names[output.name] = replace(own, name=buffer.name, strides=strides)
        return replace(buffer, gives=output.gives)

    def _needed(self, buffers: dict[str, Buffer]) -> list[str]:
        """Those that are passed, and where the kernel can return outputs, those for them too."""
        entry = self.entry
        passed = {self.inplace.get(name, name) for name in passed_names(entry)}
        needed = [name for name in buffers if name in passed]
        if entry.takes_pointers and entry.type != "python":
            return needed
        named = [name for name in returned_names(entry) if name in buffers]
        needed += [name for name in named if name not in needed]
        if entry.takes_pointers:
            return [name for name in buffers if name in needed]
        has_parameters = makes_objects(entry)
        covered = {source for name in needed for source in _sources(buffers[name])}
        for name in filter(buffers.__contains__, [*reversed(list(entry.bind)), *buffers]):
            sources = _sources(buffers[name])
            role = buffers[name].role
            wanted = entry.command or role == "output" or (has_parameters and role == "input")
            if wanted and name not in needed and covered.isdisjoint(sources):
                needed.append(name)
                covered.update(sources)
        return [name for name in buffers if name in needed]

    def _launch(self, call: Call) -> Launch:
        scope, callee = self.scope, call.name
        is_compiled = KINDS[self.entry.type].compiled
        if (
            is_compiled
            and call.result
            and (size := math.prod(self.buffers[call.result].shape)) != 1
        ):
            raise Skip(f"returns one number, and {call.result} has {size:,} elements")
        if call.template is not None:
            callee += f"<{', '.join(map(self._as_c, call.template))}>"
        arguments = scope.arguments(call.arguments, as_argument if is_compiled else _as_it_is)
        grid, block = (scope.sizes(each) if each else None for each in (call.grid, call.block))
        for sizes, expression in ((grid, call.grid), (block, call.block)):
            if expression and not 1 <= len(sizes or ()) <= 3:
                raise kernel_error(expression, f"'{expression.text}' must be one to three sizes")
        return Launch(
            call,
            callee,
            tuple(value for _, value in arguments),
            self._keywords(call.arguments),
            grid,
            block,
            sum(scope.sizes(call.shared)) if call.shared else 0,
            tuple(text for text, _ in arguments),
            tuple(map(self._sequel, call.sequels)),
        )

    def _keywords(self, written: Arguments) -> dict[str, Any]:
        return {name: self.scope.value(each) for name, each in written.keywords.items()}

    def _sequel(self, sequel: Sequel) -> tuple[str, Any]:
        if isinstance(sequel, str):
            return "attribute", sequel
        if isinstance(sequel, Expression):
            return "index", self.scope.value(sequel)
        positional = tuple(value for _, value in self.scope.arguments(sequel, _as_it_is))
        return "call", (positional, self._keywords(sequel))

    def macros(self, element_type: str) -> str:
        defines = {"OPTEST_T": element_type, **self.defines}.items()
        return "".join(f"#define {name} {' '.join(text.splitlines())}\n" for name, text in defines)

    def returned_dtype(self, launch: Launch) -> str:
        """What a function is taken to return where no prototype says."""
        if launch.call.result is None:
            return "int32"
        dtype = DTYPES[self.buffers[launch.call.result].dtype]
        return dtype.working.name if dtype.is_float else dtype.name

    def check_status(self, callee: str, status: Any) -> None:
        """Raises Refusal where `success` does not list what the kernel returned."""
        if self.entry.success is not None and status not in self.entry.success:
            wanted = " or ".join(map(str, self.entry.success))
            raise Refusal(f"{callee} returned {status}, and success is {wanted}")


def _as_it_is(value: Any) -> Any:
    return value


def _lacks_a_part(expression: Expression, outline: Outline) -> bool:
    """Whether a `bind` is made of a tensor that the test leaves out."""
    names = names_in(expression.tree, measured=False)
    return any(outline.absent.get(name, 0) is None for name in names)


def _sources(buffer: Buffer) -> list[str]:
    return [name for part in (buffer.holds, buffer.gives) if part for name in part.sources]
