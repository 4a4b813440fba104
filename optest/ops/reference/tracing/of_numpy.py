"""Traces a NumPy reference. It runs on stand-ins for arrays, which have a shape but no values."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Shape
from optest.ops.core.record import as_tuple
from optest.ops.reference.graph import Value
from optest.ops.reference.own.outputs import Result, Results
from optest.ops.reference.tracing import formulas, moves, numpy_functions
from optest.ops.reference.tracing.memory import Memory
from optest.ops.reference.tracing.strides import Layout
from optest.ops.reference.tracing.tape import Tape, kind_of, tape_of

_TAPE: ContextVar[Tape | None] = ContextVar("tape", default=None)
_REDUCING = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_MAKING = ("zeros", "ones", "full", "arange", "linspace", "eye")


def trace_numpy(
    tape: Tape,
    call: Callable[[Mapping[str, Any]], Any],
    inputs: Mapping[str, Value],
    names: MutableMapping[str, Any],
) -> Results[Value]:
    """`names` are the reference's globals. Raises Untraceable, or whatever the reference does."""
    names.update({name: _NUMPY for name, member in names.items() if member is np})
    token = _TAPE.set(tape)
    try:
        given = {n: Traced.of(x, DTYPES[x.tensor.dtype].wide.name) for n, x in inputs.items()}
        returned = [_lifted(tape, each) for each in as_tuple(call(given))]
    finally:
        _TAPE.reset(token)
    tape.native = ""
    return Results([Result(each.value, each.memory.dtype) for each in returned], {})


class _Numpy:
    """Stands for the module in a reference's file, so that arrays made there are traced too."""

    def __getattr__(self, name: str) -> Any:
        member, tape = getattr(np, name), _TAPE.get()
        if tape and name in ("asarray", "asanyarray", "ascontiguousarray", "array"):
            return partial(_as_array, member)
        if tape and name in (*_MAKING, "empty"):
            make = np.zeros if name == "empty" else member
            return lambda *operands, **settings: _lifted(tape, make(*operands, **settings))
        return member


_NUMPY = _Numpy()


def _as_array(function: Callable[..., Any], x: Any, dtype: Any = None, **settings: Any) -> Any:
    if isinstance(x, list | tuple) and any(isinstance(each, Traced) for each in x):
        x = np.stack(x)
    if not isinstance(x, Traced):
        return function(x, dtype, **settings)
    return x.astype(x.dtype if dtype is None else dtype, copy=function is np.array)


def _dtype_name(tape: Tape, dtype: Any) -> str:
    if (name := np.dtype(dtype).name) not in DTYPES or name == "uint64":
        raise tape.refuse(f"an array of {name}")
    return str(name)


def _lifted(tape: Tape, operand: Any) -> "Traced":
    if isinstance(operand, Traced):
        return operand
    array = np.asarray(operand)
    name = _dtype_name(tape, array.dtype)
    return Traced.of(tape.array(array.astype(DTYPES[name].wide)), name)


def _operand(tape: Tape, operand: Any) -> Any:
    if isinstance(operand, list | tuple):
        return type(operand)(_operand(tape, each) for each in operand)
    if isinstance(operand, np.generic):
        return operand.item()
    return _lifted(tape, operand).value if isinstance(operand, Traced | np.ndarray) else operand


def _example(operand: Any) -> Any:
    """Small and of the same dtype, so that NumPy itself can say what dtype a call gives."""
    return np.ones((1,), operand.dtype) if isinstance(operand, Traced | np.ndarray) else operand


class Traced(NDArrayOperatorsMixin):
    def __init__(self, memory: Memory, whole: Array, places: Array) -> None:
        """`places` is a view of `whole`. NumPy works out views on these two, of one byte each."""
        self.memory, self._whole, self._places = memory, whole, places
        self.tape = tape_of(memory.value)
        self.shape: Shape = places.shape
        self.ndim, self.size, self.dtype = places.ndim, places.size, DTYPES[memory.dtype].numpy

    @classmethod
    def of(cls, value: Value, dtype: str) -> "Traced":
        whole = np.empty(value.shape, np.uint8)
        return cls(Memory(value, dtype), whole, whole)

    @property
    def _layout(self) -> Layout:
        return moves.layout_in(self._places, self._whole)

    @property
    def value(self) -> Value:
        return self.memory.read(self._layout)

    def _viewed(self, select: Callable[[Array], Any]) -> Any:
        found = select(self._places)
        if isinstance(found, list | tuple):
            return [Traced(self.memory, self._whole, part) for part in found]
        if found.size and not np.may_share_memory(found, self._whole):  # NumPy had to copy
            return self.copy()._viewed(select)
        return Traced(self.memory, self._whole, found)

    def _computed(self, call: str, dtype: Any, formula: Callable[..., Any], *operands: Any) -> Any:
        tape, name = self.tape, _dtype_name(self.tape, dtype)
        tape.native = name
        try:
            value = tape.settled(tape.value(formula(tape, *_operand(tape, operands))), name)
        except TypeError:
            raise tape.refuse(f"{call} with these arguments") from None
        tape.native = ""
        return Traced.of(value, name)

    def _assign(self, new: Any) -> "Traced":
        new = _lifted(self.tape, new).astype(self.dtype)
        self.memory.write(self._layout, new.value)
        return self

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **settings: Any) -> Any:
        name, (out,) = ufunc.__name__, settings.pop("out", (None,))
        if method == "reduce" and name in _REDUCING:
            return getattr(np, _REDUCING[name])(*operands, **{"axis": 0, **settings})
        if method == "outer":
            first = _lifted(self.tape, operands[0])[(..., *[None] * np.ndim(operands[1]))]
            return ufunc(first, operands[1])
        if (name, method) == ("add", "at") and isinstance(target := operands[0], Traced):
            return target._set(*operands[1:], adds=True)
        formula = numpy_functions.UFUNCS.get(name)
        if not formula or method != "__call__" or settings or isinstance(out, np.ndarray):
            raise self.tape.refuse(f"numpy.{name}" + f".{method}" * (method != "__call__"))
        with np.errstate(all="ignore"):
            dtype = ufunc(*map(_example, operands)).dtype
        result = self._computed(f"numpy.{name}", dtype, formula, *operands)
        return result if out is None else out._assign(result)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name, first = func.__name__, args[0]
        if name in ("shape", "ndim", "size"):
            return func(first._places, *args[1:], **kwargs)
        if name.endswith("_like"):
            make = np.zeros_like if name == "empty_like" else func
            like = np.broadcast_to(_example(first)[0], first.shape)
            return _lifted(self.tape, make(like, *args[1:], **kwargs))
        if name in numpy_functions.VIEWING:
            return first._viewed(lambda places: func(places, *args[1:], **kwargs))
        if name in numpy_functions.REARRANGING or numpy_functions.is_unfilled_pad(
            name, args, kwargs
        ):
            value = moves.rearranged(first.value, lambda at: func(at, *args[1:], **kwargs))
            return Traced.of(value, first.memory.dtype)
        if name == "copy":
            return first.copy()
        if (formula := numpy_functions.FUNCTIONS.get(name)) is None or "out" in kwargs:
            raise self.tape.refuse(f"{func.__module__}.{name}")
        settings = {key: _operand(self.tape, each) for key, each in kwargs.items()}
        if (asked := settings.pop("dtype", None)) is not None:
            return self._computed(f"numpy.{name}", asked, partial(formula, **settings), *args)
        return self._function(name, partial(formula, **settings), args)

    def _function(self, name: str, formula: Callable[..., Any], args: Any) -> "Traced":
        groups = (each if isinstance(each, list | tuple) else [each] for each in args)
        arrays = [
            each for group in groups for each in group if isinstance(each, Traced | np.ndarray)
        ]
        arrays = arrays[:1] if name.startswith("take") else arrays[name == "where" :]
        promoted = np.result_type(*map(_example, arrays), *[0] * (not arrays))
        self.tape.native = promoted.name
        try:
            value = formula(self.tape, *_operand(self.tape, args))
        except TypeError:
            raise self.tape.refuse(f"numpy.{name} with these arguments") from None
        self.tape.native, kind = "", kind_of(value)
        is_alike = DTYPES[promoted.name].kind.removeprefix("u") == kind
        if is_alike and (kind != "int" or name not in numpy_functions.COUNTING):
            return Traced.of(self.tape.settled(value, promoted.name), promoted.name)
        return Traced.of(value, {"float": "float64", "int": "int64"}.get(kind, "bool"))

    def _split_key(self, key: Any) -> tuple["Traced", list[Value | None]]:
        """The view that a key's slices give, and its arrays by the axes of that view."""
        parts: list[Any] = []
        for part in key if isinstance(key, tuple) else (key,):
            part = np.asarray(part) if isinstance(part, list | range) else part
            is_mask = isinstance(part, Traced | np.ndarray) and part.dtype == bool
            parts += np.nonzero(_known(part, "indexing by a mask")) if is_mask else [part]
        if not any(isinstance(part, Traced | np.ndarray) for part in parts):
            basic = (*parts, ...) if not any(part is ... for part in parts) else tuple(parts)
            return self._viewed(lambda places: places[basic]), []
        spread = self.ndim - sum(part is not None and part is not ... for part in parts)
        parts = [each for p in parts for each in ([slice(None)] * spread if p is ... else [p])]
        is_array = [part is not None and not isinstance(part, slice) for part in parts]
        pairs = list(zip(parts, is_array, strict=True))
        basic = tuple(slice(None) if by_array else part for part, by_array in pairs)
        indices = [_lifted(self.tape, p).value if by_array else None for p, by_array in pairs]
        return self._viewed(lambda places: places[basic]), indices

    def __getitem__(self, key: Any) -> "Traced":
        part, indices = self._split_key(key)
        if not indices:  # one element is a number, which later writes do not change
            return part if part.ndim else part.copy()
        return Traced.of(formulas.Indexing(part.value, indices).read(), self.memory.dtype)

    def _set(self, key: Any, new: Any, *, adds: bool = False) -> None:
        new = _lifted(self.tape, new).astype(self.dtype)
        if isinstance(key, Traced) and key.dtype == bool and not (new.ndim or adds):
            self._assign(np.where(key[(..., *[None] * (self.ndim - key.ndim))], new, self))
            return
        part, indices = self._split_key(key)
        if indices:
            changed = formulas.Indexing(part.value, indices).written(new.value, adds=adds)
            part.memory.write(part._layout, changed)
        else:
            part._assign(part + new if adds else new)

    def __setitem__(self, key: Any, new: Any) -> None:
        self._set(key, new)

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        if (name := _dtype_name(self.tape, dtype)) == self.memory.dtype:
            return self.copy() if copy else self
        return Traced.of(self.tape.converted(self.value, self.memory.dtype, name), name)

    def copy(self) -> "Traced":
        return Traced.of(self.value, self.memory.dtype)

    def flatten(self) -> Any:
        return self.copy().reshape(self.size)

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT"):
            return self._viewed(lambda places: getattr(places, name))
        if name in ("reshape", "transpose", "swapaxes", "squeeze", "ravel"):
            return lambda *a, **k: self._viewed(lambda places: getattr(places, name)(*a, **k))
        if name in numpy_functions.METHODS:
            return partial(getattr(np, name), self)
        if name in ("item", "tolist"):
            return getattr(_known(self, f"ndarray.{name}()"), name)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        raise self.tape.refuse(f"ndarray.{name}")

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[place] for place in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(_known(self, "a conversion to a NumPy array"), dtype or self.dtype)

    def __bool__(self) -> bool:
        return bool(_known(self, "a branch on the data"))

    def __float__(self) -> float:
        return float(_known(self, "float() of an array"))

    def __index__(self) -> int:
        return int(_known(self, "int() of an array").item())


def _known(operand: Any, call: str) -> Any:
    return operand.tape.known(operand.value, call) if isinstance(operand, Traced) else operand
