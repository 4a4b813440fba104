"""Has the compiler work out the source's enum constants and macros, and reads their values."""

import ctypes
import io
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from optest.backends.contract import KernelError
from optest.backends.files.format.calls import as_written
from optest.backends.files.format.entries import Text, kernel_error
from optest.backends.files.format.fitting import signature_of
from optest.backends.files.plan.calls import Plan
from optest.backends.files.plan.values import Enumerator

_FIELDS = struct.Struct("dq")


def probe(index: int, name: Text, qualifiers: str) -> str:
    """A variable that holds the value twice, since a double lacks some whole numbers."""
    value = f"({as_written(name.text)})"
    is_small = f"(double){value} > -9e18 && (double){value} < 9e18"
    own, kind = f"optest_constant_{index}", f"struct optest_number_{index}"
    fields = f"(double){value}, {is_small} ? (long long){value} : 0"
    return f"{kind} {{ double real; long long whole; }}; {qualifiers} {kind} {own} = {{{fields}}};"


def in_library(built: Path, names: Sequence[Text]) -> list[int | float]:
    """From a build with a `probe` for each."""
    library, raw = ctypes.CDLL(str(built), os.RTLD_LAZY), ctypes.c_char * _FIELDS.size
    found = (raw.in_dll(library, f"optest_constant_{index}").raw for index in range(len(names)))
    return list(map(_number, found, names))


def in_cubin(cubin: bytes, name: Text) -> int | float:
    """From a build with one `probe`."""
    from elftools.elf.elffile import ELFFile

    file: Any = ELFFile(io.BytesIO(cubin))
    (symbol,) = file.get_section_by_name(".symtab").get_symbol_by_name("optest_constant_0")
    data = file.get_section(symbol["st_shndx"]).data()
    return _number(data[symbol["st_value"] :][: _FIELDS.size], name)


def _number(raw: bytes, name: Text) -> int | float:
    real, whole = _FIELDS.unpack(raw)
    if float(whole) != real:
        return float(real)
    value = Enumerator(whole)
    value.spelling = as_written(name.text)
    return value


def unknown_constant(plan: Plan, name: Text) -> KernelError:
    signature = signature_of(plan.step, plan.entry)
    fix = f"the source has no constant number of that name, and {plan.entry.op} has {signature}"
    return kernel_error(name, f"unknown name '{as_written(name.text)}'", fix)
