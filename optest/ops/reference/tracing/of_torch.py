"""Traces a PyTorch reference. It runs on tensors that are allocated but never filled or read."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from optest.data.dtypes import DTYPES
from optest.ops.reference.graph import Value
from optest.ops.reference.own.outputs import Result, Results
from optest.ops.reference.tracing import aten, moves
from optest.ops.reference.tracing.formulas import Formula
from optest.ops.reference.tracing.memory import Memory
from optest.ops.reference.tracing.primitives import DETACHED
from optest.ops.reference.tracing.strides import Layout
from optest.ops.reference.tracing.tape import Tape, kind_of

RANDOM = "random numbers"
_READING = ("numpy", "tolist", "__array__", "__dlpack__", "data_ptr")
"""These reach a tensor's memory without the dispatcher."""
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class PlainDispatchMode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first call imports Dynamo, which takes seconds."""
        return False


def name_of(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def trace_torch(
    tape: Tape, call: Callable[[Mapping[str, Any]], Any], inputs: Mapping[str, Value]
) -> Results[Value]:
    """Raises Untraceable, or whatever the reference does."""
    tracing = _Tracing(tape)
    with torch.inference_mode(), torch.enable_grad():
        given = {name: tracing.tensor_for(x, x.tensor.dtype) for name, x in inputs.items()}
        memories = {name: tracing.memory_of(tensor) for name, tensor in given.items()}
        with _Guard(tracing), tracing:
            returned = tensors_in(call(given))
        changed = {n: Result(m.value, m.dtype) for n, m in memories.items() if m and m.is_written}
        tape.native, held = "", []
        for tensor in returned:
            name = next((name for name in changed if given[name] is tensor), "")
            held.append(Result(tracing.read(tensor), name_of(tensor.dtype), name))
    casual = {name for name, memory in memories.items() if memory in tracing.cast_in_vain}
    return Results(held, changed, casual)


class _Guard(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, tracing: "_Tracing") -> None:
        super().__init__()
        self.tracing = tracing

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        memory = self.tracing.memory_of(args[0]) if args and torch.is_tensor(args[0]) else None
        if memory and name in _READING:
            raise self.tracing.tape.refuse(f"Tensor.{name}()")
        result = func(*args, **kwargs or {})
        if memory and name in ("float", "to", "type", "type_as") and result is args[0]:
            self.tracing.cast_in_vain.add(memory)
        return result


class _Tracing(PlainDispatchMode):
    """A tensor is traced if its storage has a `Memory`. Any other holds real values."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self.tape = tape
        self.memories: dict[int, tuple[Memory, Any]] = {}
        """With the storage itself, so that no other takes its address."""
        self.cast_in_vain: set[Memory] = set()
        self._decomposing: list[Any] = []

    def memory_of(self, tensor: Any) -> Memory | None:
        return self.memories.get(tensor.untyped_storage()._cdata, (None,))[0]

    def _remember(self, tensor: Any, value: Value) -> Memory:
        storage, memory = tensor.untyped_storage(), Memory(value, self._dtype(tensor.dtype))
        self.memories[storage._cdata] = memory, storage
        return memory

    def _dtype(self, dtype: Any) -> str:
        if (name := name_of(dtype)) not in DTYPES or name == "uint64":
            raise self.tape.refuse(f"a tensor of {name}")
        return name

    def tensor_for(self, value: Value, dtype: str) -> Any:
        tensor = torch.empty(value.shape, dtype=getattr(torch, dtype))
        self._remember(tensor, value)
        return tensor

    def read(self, tensor: Any) -> Value:
        if (memory := self.memory_of(tensor)) is None:
            is_float = DTYPES[self._dtype(tensor.dtype)].is_float
            return self.tape.array((tensor.double() if is_float else tensor).numpy(force=True))
        if memory.dtype != name_of(tensor.dtype):
            raise self.tape.refuse("Tensor.view(dtype)")
        return memory.read(_layout(tensor))

    def _write(self, tensor: Any, value: Value) -> Any:
        if (memory := self.memory_of(tensor)) is None:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            is_all = _layout(tensor).is_reshape_of(size)
            whole = tensor if is_all else tensor.as_strided((size,), (1,), 0)
            memory = self._remember(tensor, self.read(whole))
        memory.write(_layout(tensor), value)
        return tensor

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = dict(kwargs or {}), func.overloadpacket.__name__
        is_traced = any(map(self.memory_of, tensors_in((args, kwargs))))
        if is_traced and self.tape.stand_ins and not torch.is_grad_enabled():
            raise self.tape.refuse("a custom autograd.Function or no_grad()")
        if is_traced and name in aten.WHOLE and (name != "where" or len(args) == 3):
            return self._by_formula(name, aten.WHOLE[name], args, kwargs)
        if func.has_kernel_for_dispatch_key(_COMPOSITE):
            with self:
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise self.tape.refuse(RANDOM)
        stem = name if name.startswith("__") else name.removesuffix("_")
        # A kernel works out a table of floats with errors of its own, so that is traced too.
        is_inexact = stem in aten.COMPUTING and any(t.is_floating_point() for t in tensors_in(args))
        if not (is_traced or is_inexact) or name.endswith("_like") or name.startswith("new_"):
            result = func(*args, **kwargs)
            return result.zero_() if "empty" in name else result
        return self._traced(func, name, stem, args, kwargs)

    def _traced(self, func: Any, name: str, stem: str, args: Any, kwargs: dict[str, Any]) -> Any:
        tape, x = self.tape, args[0]
        if name == "_local_scalar_dense":
            return tape.known(self.read(x), "Tensor.item()").item()
        if stem == "detach" and tape.stand_ins:
            detached = tape.one(DETACHED, self.read(x))
            return (
                self.tensor_for(detached, name_of(x.dtype))
                if name == stem
                else self._write(x, detached)
            )
        if name in ("view", "_unsafe_view") and isinstance(args[1], list):
            return self._reshaped(x, args[1])
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if name == "_to_copy":
            new = self._dtype(kwargs.get("dtype") or x.dtype)
            return self.tensor_for(tape.converted(self.read(x), name_of(x.dtype), new), new)
        if name == "copy_":
            return self._write(x, self._converted(args[1], x))
        target = kwargs.pop("out", x if name != stem else None)
        if formula := aten.MOVING.get(stem) or aten.COMPUTING.get(stem):
            result = self._by_formula(stem, formula, args, kwargs)
        elif stem in aten.REARRANGING:
            moved = moves.rearranged(
                self.read(x),
                lambda at: func(torch.from_numpy(at * 1.0), *args[1:], **kwargs).long(),
            )
            result = self.tensor_for(moved, name_of(x.dtype))
        else:
            return self._decomposed(
                func, args, kwargs | ({} if name != stem or target is None else {"out": target})
            )
        return result if target is None else self._write(target, self._converted(result, target))

    def _reshaped(self, x: Any, shape: Sequence[int]) -> Any:
        try:
            return x.view(shape)
        except RuntimeError:  # here each result is in C order, which it may not be in PyTorch
            return self.tensor_for(self.read(x), name_of(x.dtype)).view(shape)

    def _converted(self, tensor: Any, like: Any) -> Value:
        return self.tape.converted(
            self.read(tensor), name_of(tensor.dtype), self._dtype(like.dtype)
        )

    def _decomposed(self, func: Any, args: Any, kwargs: Mapping[str, Any]) -> Any:
        in_parts = getattr(func, "impl_aten", None) or decomposition_table.get(func)
        if in_parts is None or func in self._decomposing:
            raise self.tape.refuse(str(self._decomposing[0] if self._decomposing else func))
        self._decomposing.append(func)
        try:
            with self:
                return in_parts(*args, **kwargs)
        finally:
            self._decomposing.pop()

    def _by_formula(self, name: str, formula: Formula, args: Any, kwargs: dict[str, Any]) -> Any:
        tape, asked = self.tape, kwargs.pop("dtype", None)
        asked = next((each for each in args if isinstance(each, torch.dtype)), asked)
        if name in ("index", "index_put"):
            name, formula, args = self._without_masks(name, formula, args)
        is_first = name in aten.MOVING and name != "cat"
        native = asked or _promoted(args[:1] if is_first else args[name == "where" :], name)
        tape.native = self._dtype(native)
        try:
            operands, settings = tree_map_only(torch.Tensor, self.read, (args, kwargs))
            made = formula(tape, *operands, **settings)
        except (TypeError, AssertionError):
            raise tape.refuse(f"aten.{name} with these arguments") from None
        results = []
        for place, value in enumerate(made if isinstance(made, tuple) else (made,)):
            dtype = tape.native if is_first or asked else _dtype_of(value, tape.native, name, place)
            results.append(self.tensor_for(tape.settled(value, dtype), dtype))
        tape.native = ""
        return tuple(results) if isinstance(made, tuple) else results[0]

    def _without_masks(self, name: str, formula: Formula, args: Any) -> tuple[str, Formula, Any]:
        x, indices, *rest = args
        places: list[Any] = []
        for index in indices:
            if index is None or index.dtype != torch.bool:
                places.append(index)
            elif name == "index_put" and len(indices) == len(rest) == 1 and rest[0].numel() == 1:
                mask = index.reshape(*index.shape, *[1] * (x.ndim - index.ndim))
                return "masked_fill", aten.MOVING["masked_fill"], (x, mask, rest[0].reshape(()))
            else:
                mask = self.tape.known(self.read(index), "indexing by a mask")
                places += map(torch.from_numpy, np.nonzero(mask))
        return name, formula, (x, places, *rest)


def _layout(tensor: Any) -> Layout:
    return Layout(tuple(tensor.shape), tuple(tensor.stride()), tensor.storage_offset())


def _rank(dtype: Any) -> int:
    return 2 if dtype.is_floating_point else int(dtype != torch.bool)


def _promoted(operands: Sequence[Any], name: str) -> Any:
    """A 0-d tensor or a number has a say only where it is of a higher kind."""
    tensors = tensors_in(operands)
    numbers = [each for each in operands[:3] if isinstance(each, float)]
    groups = [[t.dtype for t in tensors if bool(t.ndim) == has_axes] for has_axes in (True, False)]
    groups.append([torch.get_default_dtype()] * len(numbers))
    has_whole = name not in aten.COUNTING and any(type(each) is int for each in operands[:2])
    groups.append([torch.int64] * has_whole)
    each_group = [functools.reduce(torch.promote_types, group) for group in groups if group]
    return max(each_group, key=_rank)


def _dtype_of(value: Value, promoted: str, name: str, place: int) -> str:
    kind = kind_of(value)
    if kind == "float":
        return promoted if DTYPES[promoted].is_float else name_of(torch.get_default_dtype())
    if kind == "bool":
        return "bool"
    return "int32" if name == "_int_mm" else "int64" if place or name in aten.COUNTING else promoted
