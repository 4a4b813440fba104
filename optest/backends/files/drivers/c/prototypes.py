"""C types, and the prototypes that the compiler wrote into a library's debug information.

The compiler has settled every typedef, macro and template there, and the layout of each struct.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

_DEEPEST = 5
_PLUS_CONSTANT = 0x23
_ENCODINGS: dict[int, "Kind"] = {2: "bool", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}
"""By DW_AT_encoding."""
_QUALIFIERS = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")

Kind = Literal["void", "bool", "int", "uint", "float", "pointer", "struct", "array", "other"]


@dataclass(frozen=True)
class CType:
    kind: Kind
    size: int
    spelling: str
    base_name: str = ""
    """What the typedefs come down to."""
    target: "CType | None" = None
    """Of a pointer or an array."""
    members: tuple["Member", ...] = ()
    const: bool = False

    def leaves(self) -> Iterator["CType"]:
        if self.kind == "array" and self.target:
            yield from self.target.leaves()
        elif self.members:
            yield from (leaf for member in self.members for leaf in member.type.leaves())
        else:
            yield self


@dataclass(frozen=True)
class Member:
    """A struct's field, or a parameter."""

    name: str
    type: CType
    offset: int = 0

    def __str__(self) -> str:
        spelling = self.type.spelling
        return f"{spelling}{'' if spelling[-1] in '*&' else ' '}{self.name}".strip()


@dataclass(frozen=True)
class Prototype:
    result: CType
    parameters: tuple[Member, ...]


VOID = CType("void", 0, "void")


def read_prototypes(library: Path, pointers: Sequence[tuple[str, str]]) -> list[Prototype] | None:
    """For pairs of a variable and the function that it points to. None if any is not described."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    found = {}
    with library.open("rb") as stream:
        try:
            # What is read here needs no relocation, and those of a cubin are unknown to elftools.
            for unit in ELFFile(stream).get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
                named = {_name(entry): entry for entry in unit.get_top_DIE().iter_children()}
                for variable, function in pointers:
                    if variable in named:
                        found[variable] = _prototype(named[variable], named.get(function))
        except (DWARFError, ELFError, KeyError, NotImplementedError):
            return None
    prototypes = list(filter(None, (found.get(variable) for variable, _ in pointers)))
    return prototypes if len(prototypes) == len(pointers) else None


def _prototype(variable: Any, function: Any) -> Prototype | None:
    signature = _inner(_inner(variable))
    while signature is not None and _tag(signature) in _QUALIFIERS:
        signature = _inner(signature)
    if signature is None or _tag(signature) != "subroutine_type":
        return None
    if _children(signature, "unspecified_parameters"):
        return None
    parameters = _children(signature, "formal_parameter")
    names = [_name(entry) for entry in _children(function, "formal_parameter")] if function else []
    is_stub = any(name.startswith("__cuda_") for name in names)  # nvcc's, for a kernel
    names = names if len(names) == len(parameters) and not is_stub else [""] * len(parameters)
    members = (Member(n, _ctype(_inner(p))) for n, p in zip(names, parameters, strict=True))
    return Prototype(_ctype(_inner(signature)), tuple(members))


def _tag(entry: Any) -> str:
    return str(entry.tag).removeprefix("DW_TAG_")


def _attribute(entry: Any, name: str, default: Any = None) -> Any:
    attribute = entry.attributes.get("DW_AT_" + name)
    return default if attribute is None else attribute.value


def _name(entry: Any) -> str:
    return str(_attribute(entry, "name", b"").decode(errors="replace"))


def _inner(entry: Any) -> Any:
    has_type = entry is not None and "DW_AT_type" in entry.attributes
    return entry.get_DIE_from_attribute("DW_AT_type") if has_type else None


def _children(entry: Any, *tags: str) -> list[Any]:
    return [child for child in entry.iter_children() if _tag(child) in tags]


def _ctype(entry: Any, depth: int = 0) -> CType:
    if entry is None or (_tag(entry), _name(entry)) == ("unspecified_type", "void"):
        return VOID
    tag, name, size = _tag(entry), _name(entry), _attribute(entry, "byte_size", 0)
    if tag in _QUALIFIERS:
        inner = _ctype(_inner(entry), depth)
        if tag == "const_type" and inner.kind != "pointer" and not inner.const:
            return replace(inner, spelling="const " + inner.spelling, const=True)
        return replace(inner, spelling=name or inner.spelling)
    if tag == "base_type":
        return CType(_ENCODINGS.get(_attribute(entry, "encoding"), "other"), size, name, name)
    if tag == "enumeration_type":
        return CType("int", size, name or "enum", name)
    if tag in ("pointer_type", "reference_type", "rvalue_reference_type"):
        target = _ctype(_inner(entry), depth + 1)
        mark = " *" if tag == "pointer_type" else " &"
        return CType("pointer", size or 8, target.spelling + mark, target=target)
    if tag == "array_type":
        target = _ctype(_inner(entry), depth)
        count = math.prod(map(_count, _children(entry, "subrange_type")))
        return CType("array", count * target.size, f"{target.spelling}[{count}]", target=target)
    if tag in ("structure_type", "class_type", "union_type"):
        members = tuple(_members(entry, depth + 1)) if depth < _DEEPEST else ()
        members = members[:1] if tag == "union_type" else members
        return CType("struct", size, name or "struct", name, members=members)
    return CType("other", size, name or "function")


def _count(subrange: Any) -> int:
    """0 where the length is known only at run time."""
    count, last = _attribute(subrange, "count"), _attribute(subrange, "upper_bound")
    return count if isinstance(count, int) else last + 1 if isinstance(last, int) else 0


def _members(struct: Any, depth: int) -> Iterator[Member]:
    for entry in _children(struct, "member", "inheritance"):
        if _attribute(entry, "external") or _attribute(entry, "declaration"):
            continue
        ctype, offset = _ctype(_inner(entry), depth), _attribute(entry, "data_member_location", 0)
        if isinstance(offset, list) and offset[0] == _PLUS_CONSTANT:  # DWARF 2, as in a cubin
            offset = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(offset[1:]))
        if _attribute(entry, "bit_size") or not isinstance(offset, int):
            yield Member(_name(entry), CType("other", 0, "bit-field"))
        elif _tag(entry) == "inheritance":
            yield from (replace(member, offset=offset + member.offset) for member in ctype.members)
        else:
            yield Member(_name(entry), ctype, offset)
