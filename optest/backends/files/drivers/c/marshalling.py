"""Turns a call's arguments into what C takes, and refuses those that do not fit the prototype."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from optest.backends.contract import KernelError
from optest.backends.files.drivers.c.prototypes import VOID, CType, Member, Prototype
from optest.backends.files.format.entries import kernel_error
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Argument, Number, Pointer, Struct
from optest.data.dtypes import DTYPES, DType

_POINTER = CType("pointer", ctypes.sizeof(ctypes.c_void_p), "void *", target=VOID)
_INTEGERS = ("int", "uint", "bool")
_ALIGNMENT = 64
_WRAPPERS = {
    **dict.fromkeys(("__half", "__half2"), "float16"),
    **dict.fromkeys(("__nv_bfloat16", "__nv_bfloat162"), "bfloat16"),
    "__nv_fp8_e4m3": "float8_e4m3fn",
    "__nv_fp8_e5m2": "float8_e5m2",
    "__nv_fp8_e8m0": "float8_e8m0fnu",
    "__nv_fp4_e2m1": "float4_e2m1fn",
}
"""CUDA's narrow floats, whose bits alone would not tell them apart."""
_Leaf = tuple[int, CType, Argument]
"""A scalar or a pointer, with its offset in a struct."""


class _Misfit(Exception):
    """The argument is the likely fix."""


def natural_type(argument: Argument, *, inline: bool = False) -> CType:
    """The type that an argument has where no prototype says otherwise."""
    if isinstance(argument, Number) and not argument.by_address:
        dtype = DTYPES[argument.dtype]
        kind = "uint" if dtype.itemsize == 1 and not dtype.in_numpy else dtype.kind
        scalar = CType(kind, dtype.itemsize, dtype.name, "__bf16" * (dtype.name == "bfloat16"))
        if not isinstance(argument.value, tuple):
            return scalar
        if inline:
            return CType("array", argument.array().nbytes, "array", target=scalar)
    if isinstance(argument, Struct) and not argument.by_address:
        members, size, widest = [], 0, 1
        for name, field in zip_longest(argument.names, argument.fields):
            ctype = natural_type(field, inline=True)
            alignment = max(leaf.size for leaf in ctype.leaves())
            members.append(Member(name or "", ctype, size + -size % alignment))
            size, widest = members[-1].offset + ctype.size, max(widest, alignment)
        return CType("struct", size + -size % widest, "struct", members=tuple(members))
    return _POINTER


def _holds(ctype: CType, dtype: DType) -> bool:
    """Floats may also go as their bits: in any integer where C has no such type, else unsigned."""
    if ctype.size != dtype.itemsize:
        return False
    if ctype.kind == "float":
        return dtype.is_float and ("bf16" in ctype.base_name) == (dtype.name == "bfloat16")
    return ctype.kind in (("uint",) if dtype.is_float and dtype.itemsize > 2 else _INTEGERS)


def _dtype_name(ctype: CType) -> str | None:
    if ctype.base_name in _WRAPPERS:
        return _WRAPPERS[ctype.base_name]
    name = "bool" if ctype.kind == "bool" else f"{ctype.kind}{8 * ctype.size}"
    return "bfloat16" if "bf16" in ctype.base_name else name if name in DTYPES else None


def _advice(ctype: CType) -> str:
    if name := _dtype_name(ctype):
        return f"write {name}(...)"
    if ctype.kind == "pointer" and ctype.target:
        return "write struct(...)" if ctype.target.members else "pass a tensor, or null"
    advice = {"struct": "write struct(...)", "array": "cast a list, as in int64(x.shape)"}
    return advice.get(ctype.kind, "optest cannot pass this type")


def _shown(argument: Argument) -> str:
    if isinstance(argument, Pointer):
        return f"a pointer to {argument.dtype}"
    if isinstance(argument, Number):
        return (
            f"a list of {argument.dtype}" if isinstance(argument.value, tuple) else argument.dtype
        )
    return "null" if argument is None else "a struct"


def _leaves(argument: Argument, ctype: CType, offset: int = 0) -> Iterator[_Leaf]:
    """Raises _Misfit."""
    if isinstance(argument, Number) and not argument.is_cast and (name := _dtype_name(ctype)):
        if not (DTYPES[name].is_float or DTYPES[name].holds(argument.value)):
            raise _Misfit(f"that cannot hold {argument.value}")
        argument = Number(name, argument.value)
    if ctype.kind == "pointer":
        _check_pointer(argument, ctype)
        yield offset, ctype, argument
    elif not isinstance(argument, Number | Struct) or argument.by_address:
        raise _Misfit(_advice(ctype))
    elif isinstance(argument, Struct):
        for field, member in _fields(argument, ctype):
            try:
                yield from _leaves(field, member.type, offset + member.offset)
            except _Misfit as misfit:
                raise _Misfit(f"its `{member}` is given {_shown(field)}; {misfit}") from None
    elif isinstance(argument.value, tuple):
        values = argument.array().reshape(-1).tolist()
        if ctype.kind != "array" or len(values) * DTYPES[argument.dtype].itemsize > ctype.size:
            raise _Misfit("the list is too long" if ctype.kind == "array" else _advice(ctype))
        element = next(ctype.leaves())
        for index, value in enumerate(values):
            yield from _leaves(
                Number(argument.dtype, value), element, offset + index * element.size
            )
    elif _WRAPPERS.get(ctype.base_name, argument.dtype) != argument.dtype:
        raise _Misfit(_advice(ctype))
    elif len(ctype.members) == 1:  # a wrapper, as C++ half types are
        yield from _leaves(argument, ctype.members[0].type, offset)
    else:
        _check_scalar(argument, ctype)
        yield offset, ctype, argument


def _fields(struct: Struct, ctype: CType) -> list[tuple[Argument, Member]]:
    if ctype.kind != "struct":
        raise _Misfit(_advice(ctype))
    members = {member.name: member for member in ctype.members}
    if len(struct.fields) != len(ctype.members) or not set(struct.names) <= set(members):
        raise _Misfit(f"its fields are ({', '.join(map(str, ctype.members))})")
    ordered = [members[name] for name in struct.names] or ctype.members
    return list(zip(struct.fields, ordered, strict=True))


def _check_scalar(number: Number, ctype: CType) -> None:
    dtype = DTYPES[number.dtype]
    as_bits = dtype.is_float and ctype.kind != "float"
    if not _holds(ctype, dtype) or (as_bits and dtype.itemsize > 2):
        raise _Misfit(_advice(ctype))
    if not dtype.is_float and not DTYPES[_dtype_name(ctype) or dtype.name].holds(number.value):
        raise _Misfit(f"that cannot hold {number.value}")


def _check_pointer(argument: Argument, ctype: CType) -> None:
    target = ctype.target or VOID
    if argument is None:
        return
    if isinstance(argument, Struct):
        if target.kind not in ("void", "struct"):
            raise _Misfit(_advice(ctype))
        list(_leaves(*_pointee(argument, ctype)))
        return
    is_reference = ctype.spelling.endswith("&")
    if natural_type(argument).kind != "pointer" and not is_reference:
        raise _Misfit(_advice(ctype))
    if target.kind == "void" or target.base_name in ("char", "byte"):
        return
    if isinstance(argument, Pointer) and argument.has_structs and target.kind == "struct":
        return
    wrapped = _WRAPPERS.get(target.base_name, argument.dtype)
    if wrapped != argument.dtype or not all(
        _holds(leaf, DTYPES[argument.dtype]) for leaf in target.leaves()
    ):
        name = _dtype_name(target)
        fix = f"check `dtypes` and the arguments' order, or cast it to {name} under `bind`"
        raise _Misfit(fix if name and isinstance(argument, Pointer) else _advice(target))


def _pointee(struct: Struct, pointer: CType) -> tuple[Struct, CType]:
    struct, target = replace(struct, by_address=False), pointer.target
    return struct, target if target and target.members else natural_type(struct)


def check_call(plan: Plan, launch: Launch, prototype: Prototype) -> None:
    """Raises KernelError."""
    call, parameters = launch.call, prototype.parameters
    declared = f"{launch.callee}({', '.join(map(str, parameters))})"
    if len(parameters) != len(launch.arguments):
        cause = f"the call has {len(launch.arguments)} arguments, but {declared} takes"
        raise kernel_error(call, f"{cause} {len(parameters)}")
    result = prototype.result
    if result.kind in ("struct", "other") or result.size > _POINTER.size:
        raise kernel_error(call, f"{call.name} returns {result.spelling}, which optest cannot take")
    is_one_of_several = result.kind == "void" and len(plan.launches) > 1
    if call.result:
        dtype = DTYPES[plan.buffers[call.result].dtype]
        is_float = result.kind == "float" and result.size >= 4
        if not (is_float if dtype.is_float else result.kind in _INTEGERS):
            cause = f"{call.name} returns {result.spelling}, but {call.result} is {dtype.name}"
            raise kernel_error(call, cause, "it must return a float or a double" * dtype.is_float)
    elif plan.entry.success and not (
        result.kind in _INTEGERS or is_one_of_several or call.is_setup
    ):
        cause = f"{call.name} returns {result.spelling}, which is no status"
        raise kernel_error(plan.entry.at("success"), cause, "remove `success`")
    misfits = []
    for written, argument, parameter in zip(
        launch.written, launch.arguments, parameters, strict=True
    ):
        try:
            _check_argument(plan, argument, parameter.type)
        except _Misfit as misfit:
            what = "struct(...)" if isinstance(argument, Struct) else written
            what += f" ({_shown(argument)})" * isinstance(argument, Pointer)
            cause = f"{what} does not fit `{parameter}` of {call.name}"
            misfits.append(str(kernel_error(call, cause, str(misfit))))
    if misfits:
        raise KernelError("\n".join(misfits))


def _check_argument(plan: Plan, argument: Argument, ctype: CType) -> None:
    if isinstance(argument, Pointer) and ctype.target is not None:
        buffer = plan.buffers[argument.name]
        if buffer.role == "scratch" and buffer.dtype == "uint8":
            return  # a workspace in bytes
        if buffer.role == "output" and ctype.target.const and _is_only_call(plan):
            raise _Misfit("an output cannot be const, so check the arguments' order")
    list(_leaves(argument, ctype))
    _carrier(ctype)


def _is_only_call(plan: Plan) -> bool:
    return sum(not launch.call.is_setup for launch in plan.launches) == 1


def simple_type(ctype: CType) -> Any:
    """The ctypes type that travels in the same register."""
    if ctype.kind in ("pointer", "void"):
        return ctypes.c_void_p
    if ctype.kind == "float":
        return ctypes.c_double if ctype.size == 8 else ctypes.c_float
    return getattr(ctypes, f"c_{'int' if ctype.kind == 'int' else 'uint'}{8 * ctype.size}")


def _carrier(ctype: CType) -> Any:
    """A ctypes type that is passed by value as this one is. Raises _Misfit."""
    if ctype.kind == "array" and ctype.target:
        return _carrier(ctype.target) * (ctype.size // ctype.target.size)
    if ctype.kind != "struct":
        return simple_type(ctype)
    fields = [(f"f{index}", _carrier(member.type)) for index, member in enumerate(ctype.members)]
    carrier = type("Carrier", (ctypes.Structure,), {"_fields_": fields})
    offsets = [getattr(carrier, name).offset for name, _ in fields]
    is_usual = offsets == [m.offset for m in ctype.members] and ctypes.sizeof(carrier) == ctype.size
    if not is_usual:
        raise _Misfit("optest can pass a struct with this layout only through a pointer")
    return carrier


class Marshaller:
    """Must outlive the calls, since it owns what their pointers point to."""

    def __init__(self, addresses: Mapping[str, int], results: dict[str, float]) -> None:
        self.addresses = addresses
        self.results = results
        """Where a call leaves the number that it returns for an output."""
        self.kept: list[Any] = []

    def argument(self, argument: Argument, ctype: CType) -> Any:
        if ctype.kind == "pointer":
            return ctypes.c_void_p(self._address(argument, ctype))
        leaves, carrier = list(_leaves(argument, ctype)), _carrier(ctype)
        return carrier.from_buffer_copy(self._packed(leaves, ctypes.sizeof(carrier)))

    def _packed(self, leaves: Sequence[_Leaf], size: int) -> bytes:
        packed = bytearray(size)
        for offset, ctype, leaf in leaves:
            if ctype.kind != "pointer" and isinstance(leaf, Number):
                raw = leaf.array().tobytes()
            else:
                raw = bytes(ctypes.c_void_p(self._address(leaf, ctype)))
            packed[offset : offset + len(raw)] = raw
        return bytes(packed)

    def _address(self, argument: Argument, pointer: CType) -> int:
        if argument is None:
            return 0
        if isinstance(argument, Pointer):
            return self.addresses[argument.name] + argument.offset * argument.itemsize
        if isinstance(argument, Number):
            raw = argument.array().tobytes()
        else:
            struct, ctype = _pointee(argument, pointer)
            raw = self._packed(list(_leaves(struct, ctype)), ctype.size)
        return self.store(raw)

    def store(self, raw: bytes) -> int:
        """The address of a copy that the callee can read."""
        self.kept.append(memory := ctypes.create_string_buffer(len(raw) + _ALIGNMENT))
        address = ctypes.addressof(memory) + -ctypes.addressof(memory) % _ALIGNMENT
        ctypes.memmove(address, raw, len(raw))
        return address
