"""From an entry's `source` or `library` to functions that can be called.

Each source is compiled with a few lines after it that take the address of each callee. That
reaches static and mangled functions, and makes the compiler describe their prototypes. What has no
single address (an overload, a deduced template, a macro) is called from a generated function.
"""

import ctypes
import os
import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from optest.backends.contract import KernelError, Skip
from optest.backends.files.cache import cached_build
from optest.backends.files.entries import Entry, kernel_error
from optest.backends.files.marshalling import natural_type
from optest.backends.files.plan import Launch, Plan
from optest.backends.files.prototypes import Prototype, read_prototypes
from optest.backends.files.toolchain import CompileError, Toolchain
from optest.backends.files.values import Argument, Number, Pointer, Struct
from optest.data.dtypes import DTYPES
from optest.model.files import content_digest
from optest.syntax.problems import error_at

_NARROW_TYPES = Path(__file__).with_name("narrow_types.h")
_FOR_THE_LINKER = (".s", ".S", ".o", ".a", ".so")
_EXPORTED = '__attribute__((visibility("default"), used))'
_STRICT = {
    "c": ("conversion", "incompatible-pointer-types", "implicit-function-declaration"),
    "cpp": ("conversion",),
}


@dataclass(frozen=True)
class Function:
    address: int
    prototype: Prototype | None = None
    takes_leaves: bool = False
    """It is a generated one, and takes the fields of each struct one by one."""


def leaves_of(arguments: Sequence[Argument]) -> Iterator[Pointer | Number]:
    for argument in arguments:
        if isinstance(argument, Struct):
            yield from leaves_of(argument.fields)
        elif argument is not None:
            yield argument


def in_libraries(entry: Entry) -> list[Function]:
    """For an entry with no source. Raises InputError."""
    libraries = []
    for name in entry.library:
        try:
            libraries.append(ctypes.CDLL(str(entry.folder / name)))
        except OSError as error:
            fix = "name its header under `source`" if name.endswith((".a", ".o")) else ""
            raise error_at(entry.at("library"), f"cannot load {name}: {error}", fix) from None
    functions = []
    for call in entry.calls:
        found = [library[call.name] for library in libraries if hasattr(library, call.name)]
        if not found or call.template is not None:
            fix = 'it must be exported, as extern "C"; or name its header under `source`'
            raise error_at(call, f"{', '.join(entry.library)} has no function {call.name}", fix)
        functions.append(Function(ctypes.cast(found[0], ctypes.c_void_p).value or 0))
    return functions


def _c_type(dtype: str, language: str) -> str:
    if DTYPES[dtype].kind in ("int", "uint"):
        return f"__{dtype.upper()}_TYPE__"
    boolean = "_Bool" if language == "c" else "bool"
    return {"float64": "double", "float32": "float", "bool": boolean}.get(dtype, f"optest_{dtype}")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"])', r"\\\1", text).replace("\n", " ") + '"'


class Linker:
    """Builds one entry's sources, once for each set of macros and callees."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.toolchain = Toolchain(entry)
        self.sources = [name for name in entry.source if not name.endswith(_FOR_THE_LINKER)]
        self.others = [name for name in (*entry.source, *entry.library) if name not in self.sources]
        self._known: dict[tuple[str, ...], list[Function] | KernelError | Skip] = {}

    def functions(self, plan: Plan) -> list[Function]:
        """One for each launch. Raises KernelError or Skip."""
        callers = [self._caller(index, launch) for index, launch in enumerate(plan.launches)]
        key = (self._preamble(plan, plan.step.dtype), *callers)
        if key not in self._known:
            try:
                self._known[key] = self._link(plan, callers)
            except CompileError as error:
                self._known[key] = self._lacking_type(plan) or error
        if isinstance(known := self._known[key], Exception):
            raise known.with_traceback(None)
        return known

    def _link(self, plan: Plan, callers: Sequence[str]) -> list[Function]:
        preamble = self._preamble(plan, plan.step.dtype)
        units = [f'{preamble}#include "{source}"\n' for source in self.sources]
        homes = [self._home(launch, units) for launch in plan.launches]

        def built(endings: Sequence[str]) -> Path:
            ended = list(units)
            for home, launch, ending in zip(homes, plan.launches, endings, strict=True):
                ended[home] += f"#line {launch.call.line} {_quoted(launch.call.file)}\n{ending}\n"
            return self._build(ended, plan.launches)

        try:
            folder = built([self._pointer(n, each.callee) for n, each in enumerate(plan.launches)])
            prototypes = pickle.loads((folder / "prototypes.pickle").read_bytes())
        except CompileError:
            prototypes = None
        if prototypes is not None:
            return list(map(Function, self._addresses(folder), prototypes))
        return [Function(address, None, True) for address in self._addresses(built(callers))]

    def _preamble(self, plan: Plan, dtype: str) -> str:
        macros = {"OPTEST_T": _c_type(dtype, self.entry.type), **plan.defines}
        lines = [f"#define {name} {' '.join(text.splitlines())}\n" for name, text in macros.items()]
        used = {
            dtype,
            *(leaf.dtype for each in plan.launches for leaf in leaves_of(each.arguments)),
        }
        is_narrow = any(_c_type(name, "c").startswith("optest") for name in used)
        return f'#include "{_NARROW_TYPES}"\n' * is_narrow + "".join(lines)

    def _home(self, launch: Launch, units: Sequence[str]) -> int:
        """The unit that defines the callee, or else one that mentions it."""
        if len(units) == 1:
            return 0
        name = re.escape(launch.call.name.rpartition("::")[2])
        texts = list(map(self.toolchain.preprocess, units))
        patterns = (rf"\b{name}\s*\([^;{{}}]*\)[\w\s]*\{{", rf"\b{name}\b")
        found = (n for each in patterns for n, text in enumerate(texts) if re.search(each, text))
        return next(found, 0)

    def _pointer(self, index: int, callee: str) -> str:
        variable = f"__typeof__(&{callee}) optest_entry_{index}"
        # In C, an inline function has no address until it is declared extern.
        emitted = f"extern __typeof__({callee}) {callee}; " * (self.entry.type == "c")
        return f"{emitted}extern {variable}; {_EXPORTED} {variable} = &{callee};"

    def _caller(self, index: int, launch: Launch) -> str:
        """Here it is the compiler that objects to an argument that would lose its value."""
        language, parameters = self.entry.type, list[str]()

        def spelt(argument: Argument) -> str:
            if isinstance(argument, Struct):
                return "{" + ", ".join(map(spelt, argument.fields)) + "}"
            if argument is None:
                return "0" if language == "c" else "nullptr"
            is_pointer = natural_type(argument).kind == "pointer"
            name = f"optest_{len(parameters)}"
            parameters.append(f"{_c_type(argument.dtype, language)} {'*' * is_pointer}{name}")
            return name

        call = f"{launch.callee}({', '.join(map(spelt, launch.arguments))})"
        body = f"return (int){call};" if self.entry.success else f"{call}; return 0;"
        strict = [f'error "-W{name}"' for name in _STRICT[language]]
        pragmas = (f"GCC diagnostic {each}" for each in (*strict, 'ignored "-Wsign-conversion"'))
        place = f"#line {launch.call.line} {_quoted(launch.call.file)}"
        return "\n".join(
            [
                *(f"#pragma {pragma}" for pragma in pragmas),
                place,
                f"static int optest_call_{index}({', '.join(parameters) or 'void'}) {{ {body} }}",
                self._pointer(index, f"optest_call_{index}"),
            ]
        )

    def _build(self, units: Sequence[str], launches: Sequence[Launch]) -> Path:
        """The preprocessed text stands for every header and macro that had any effect."""
        texts = list(map(self.toolchain.preprocess, units))

        def build(folder: Path) -> None:
            self.toolchain.build(units, self.others, folder / "kernel.so")
            if list(map(self.toolchain.preprocess, units)) != texts:
                raise kernel_error(self.entry.at("source"), "the source changed while it was built")
            pointers = [(f"optest_entry_{n}", each.call.name) for n, each in enumerate(launches)]
            prototypes = read_prototypes(folder / "kernel.so", pointers)
            (folder / "prototypes.pickle").write_bytes(pickle.dumps(prototypes))

        described_by = content_digest(str(Path(__file__).with_name("prototypes.py")))
        return cached_build([described_by, *texts, *self.toolchain.ingredients(self.others)], build)

    def _addresses(self, folder: Path) -> list[int]:
        try:
            library = ctypes.CDLL(str(folder / "kernel.so"), os.RTLD_NOW)
        except OSError as error:
            cause = str(error).removeprefix(f"{folder / 'kernel.so'}: ")
            fix = "add what defines it to `source`, `library` or `flags`" * ("symbol" in cause)
            raise CompileError(str(kernel_error(self.entry.at("source"), cause, fix))) from None
        pointers = (f"optest_entry_{index}" for index in range(len(self.entry.calls)))
        return [ctypes.c_void_p.in_dll(library, name).value or 0 for name in pointers]

    def _lacking_type(self, plan: Plan) -> Skip | None:
        """Where the source is sound, but this compiler cannot compute in the test's dtype."""
        dtype = plan.step.dtype
        if not _c_type(dtype, "c").startswith("optest"):
            return None
        preambles = self._preamble(plan, dtype), self._preamble(plan, "float32")

        def compiles(*units: str) -> bool:
            try:
                for unit in units:
                    self.toolchain.check_syntax(unit)
            except CompileError:
                return False
            return True

        narrow, wide = ([f'{p}#include "{name}"\n' for name in self.sources] for p in preambles)
        computes = compiles(preambles[0] + "void f(OPTEST_T *x) { *x = *x * *x; }")
        if computes or compiles(*narrow) or not compiles(*wide):
            return None
        fix = "; use type cpp, GCC 13 or Clang 17" * (dtype == "bfloat16")
        return Skip(f"the compiler has no {dtype} arithmetic for OPTEST_T{fix}")
