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
from dataclasses import dataclass, replace
from pathlib import Path

from optest.backends.contract import KernelError, Skip
from optest.backends.files.drivers.c import constants
from optest.backends.files.drivers.c.cache import cached_build
from optest.backends.files.drivers.c.link_inputs import assembler_reads_files
from optest.backends.files.drivers.c.marshalling import natural_type
from optest.backends.files.drivers.c.prototypes import Prototype, read_prototypes
from optest.backends.files.drivers.c.toolchain import CompileError, Toolchain
from optest.backends.files.format.calls import as_written
from optest.backends.files.format.entries import Entry, Text, kernel_error
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Argument, Number, Pointer, Struct
from optest.data.dtypes import DTYPES
from optest.model import readings
from optest.model.files import content_digest
from optest.syntax.problems import Located, error_at

_NARROW_TYPES = Path(__file__).with_name("narrow_types.h")
_FOR_THE_LINKER = (".s", ".S", ".o", ".a", ".so")
_EXPORTED = '__attribute__((visibility("default"), used))'
_LINE_MARKER = re.compile(r'\n# 1 "([^<"].*)" 1\b')
_STRICT = {
    "c": ("conversion", "incompatible-pointer-types", "implicit-function-declaration"),
    "cpp": ("conversion",),
    "cuda": ("conversion",),
}


@dataclass(frozen=True)
class Function:
    library: ctypes.CDLL
    address: int
    prototype: Prototype | None = None
    takes_leaves: bool = False
    """It is a generated one, and takes the fields of each struct one by one."""


def leaves_of(arguments: Sequence[Argument]) -> Iterator[Pointer | Number]:
    for argument in arguments:
        if isinstance(argument, Struct):
            yield from leaves_of(argument.fields)
        elif argument is not None and not (isinstance(argument, Number) and argument.spelling):
            yield argument


def passed_dtypes(plan: Plan) -> set[str]:
    return {leaf.dtype for launch in plan.launches for leaf in leaves_of(launch.arguments)}


def in_libraries(entry: Entry) -> list[Function]:
    """For an entry with no source. Raises InputError."""
    libraries = []
    for name in entry.library:
        readings.note(entry.folder / name, code=True)
        try:
            libraries.append(ctypes.CDLL(str(entry.folder / name)))
        except OSError as error:
            fix = "name its header under `source`" if name.endswith((".a", ".o")) else ""
            raise error_at(entry.at("library"), f"cannot load {name}: {error}", fix) from None
    functions = []
    for call in entry.calls:
        if call.variable:
            cause = f"the type of {call.variable} is not known"
            raise error_at(call, cause, "name the library's header under `source`")
        found = [library for library in libraries if hasattr(library, call.name)]
        if not found or call.template is not None:
            fix = 'it must be exported, as extern "C"; or name its header under `source`'
            raise error_at(call, f"{', '.join(entry.library)} has no function {call.name}", fix)
        address = ctypes.cast(found[0][call.name], ctypes.c_void_p).value or 0
        functions.append(Function(found[0], address))
    return functions


def c_type(dtype: str, language: str) -> str:
    if DTYPES[dtype].kind in ("int", "uint") and not DTYPES[dtype].is_nibble:
        return f"__{dtype.upper()}_TYPE__"
    boolean = "_Bool" if language == "c" else "bool"
    return {"float64": "double", "float32": "float", "bool": boolean}.get(dtype, f"optest_{dtype}")


def line_marker(place: Located) -> str:
    """Makes the compiler blame a line of the backend file."""
    quoted = re.sub(r'([\\"])', r"\\\1", place.file).replace("\n", " ")
    return f'#line {place.line} "{quoted}"\n'


class Linker:
    """Builds one entry's sources, once for each set of macros and callees."""

    def __init__(self, entry: Entry, toolchain: Toolchain) -> None:
        self.entry = entry
        self.toolchain = toolchain
        self.sources = [name for name in entry.source if not name.endswith(_FOR_THE_LINKER)]
        self.others = [name for name in (*entry.source, *entry.library) if name not in self.sources]
        self._known: dict[tuple[str, ...], list[Function] | KernelError | Skip] = {}
        self._constants: dict[tuple[str, ...], list[int | float] | KernelError] = {}

    def constants(self, plan: Plan, names: Sequence[Text]) -> list[int | float]:
        """Raises KernelError or Skip."""
        key = (self.preamble(plan, plan.step.dtype), *(name.text for name in names))
        if key not in self._constants:
            try:
                self._constants[key] = self._probed(plan, names)
            except KernelError as error:
                if lack := self.lacking_type(plan):
                    raise lack from None
                self._constants[key] = error
        if isinstance(known := self._constants[key], KernelError):
            raise known.with_traceback(None)
        return known

    def _probed(self, plan: Plan, names: Sequence[Text]) -> list[int | float]:
        plain = self._units(plan)
        qualifiers = _EXPORTED if self.entry.type == "c" else f'extern "C" {{ {_EXPORTED}'

        def build(chosen: Sequence[Text]) -> Path:
            units = list(plain)
            for index, name in enumerate(chosen):
                probe = constants.probe(index, name, qualifiers) + " }" * (self.entry.type != "c")
                units[self._knowing(name, plain)] += f"{line_marker(name)}{probe}\n"
            return self._build(units, ()) / "kernel.so"

        try:
            return constants.in_library(build(names), names)
        except OSError as error:
            raise kernel_error(self.entry.at("source"), str(error)) from None
        except CompileError:
            build(())  # for the source's own errors
            for name in names:
                try:
                    build([name])
                except CompileError:
                    raise constants.unknown_constant(plan, name) from None
            raise

    def _knowing(self, name: Text, units: Sequence[str]) -> int:
        """The first unit in which the name is a macro, or stands in the code."""
        word = as_written(name.text).rpartition("::")[2]
        for index, unit in enumerate(units[:-1]):
            # A macro leaves no trace in the preprocessed text, but for the error that this gives.
            try:
                text = self.toolchain.preprocess(f"{unit}#ifdef {word}\n#error\n#endif\n")
            except CompileError:
                return index
            if re.search(rf"(?<!#ifdef )\b{word}\b", text):
                return index
        return len(units) - 1

    def functions(self, plan: Plan) -> list[Function]:
        """One for each launch. Raises KernelError or Skip."""
        callers = [self._caller(plan, index, each) for index, each in enumerate(plan.launches)]
        key = (self.preamble(plan, plan.step.dtype), *callers)
        if key not in self._known:
            try:
                self._known[key] = self._link(plan, callers)
            except CompileError as error:
                self._known[key] = self.lacking_type(plan) or error
            except Skip as skip:
                self._known[key] = skip
        if isinstance(known := self._known[key], Exception):
            raise known.with_traceback(None)
        return known

    def _link(self, plan: Plan, callers: Sequence[str]) -> list[Function]:
        if functions := self.by_address(plan, plan.launches):
            return functions
        try:
            folder = self._ended_with(plan, plan.launches, callers)
        except CompileError as error:
            # GCC's __typeof__ fails on a template's address. A generated call goes before decltype,
            # as it converts arguments, but it cannot pass a tensor as the source's own half type.
            is_templated = any(each.call.template is not None for each in plan.launches)
            if is_templated and (functions := self._by_address(plan, plan.launches, "decltype")):
                return functions
            raise CompileError(self._without_generated_code(str(error))) from None
        return [replace(each, takes_leaves=True) for each in self._load(folder, len(callers))]

    def _without_generated_code(self, words: str) -> str:
        """The compiler takes that code for lines of the backend file, and would quote them."""
        heading, _, rest = words.partition("\n")
        own = re.escape(self.entry.file)
        about_source = re.split(rf"(?m)^{own}:", rest)[0]
        if ": error: " in about_source:
            return f"{heading}\n{about_source.rstrip()}"
        errors = re.findall(rf"(?m)^({own}:\d+):\d+: error: (.*?)(?: \[-W.*\])?$", rest)
        notes = re.findall(r"(?m)^.*: note: (?:candidate|expected).*$", rest)
        lines = (f"{place}: the call does not fit the source: {cause}" for place, cause in errors)
        return "\n".join([*lines, *notes]) if errors else words

    def by_address(self, plan: Plan, launches: Sequence[Launch]) -> list[Function] | None:
        """None unless each callee has one address, and a prototype."""
        return self._by_address(plan, launches, "__typeof__")

    def _by_address(
        self, plan: Plan, launches: Sequence[Launch], type_of: str
    ) -> list[Function] | None:
        pointers = [
            self._caller(plan, index, launch)
            if launch.call.variable
            else self._pointer(index, self.addressed(launch)).replace("__typeof__", type_of)
            for index, launch in enumerate(launches)
        ]
        try:
            folder = self._ended_with(plan, launches, pointers)
        except CompileError:
            return None
        if (prototypes := pickle.loads((folder / "prototypes.pickle").read_bytes())) is None:
            return None
        loaded = zip(launches, self._load(folder, len(launches)), prototypes, strict=True)
        return [
            replace(function, takes_leaves=True)
            if launch.call.variable
            else replace(function, prototype=prototype)
            for launch, function, prototype in loaded
        ]

    def _units(self, plan: Plan) -> list[str]:
        preamble = self.preamble(plan, plan.step.dtype)
        return [f'{preamble}#include "{source}"\n' for source in self.sources]

    def _ended_with(self, plan: Plan, launches: Sequence[Launch], endings: Sequence[str]) -> Path:
        units = self._units(plan)
        homes = [self._home(launch, units) for launch in launches]
        for home, launch, ending in zip(homes, launches, endings, strict=True):
            units[home] += f"{line_marker(launch.call)}{ending}\n"
        return self._build(units, launches)

    def type_of(self, dtype: str) -> str:
        return c_type(dtype, self.entry.type)

    def preamble(self, plan: Plan, dtype: str) -> str:
        is_narrow = any(c_type(n, "c").startswith("optest") for n in {dtype, *passed_dtypes(plan)})
        return f'#include "{_NARROW_TYPES}"\n' * is_narrow + plan.macros(self.type_of(dtype))

    def addressed(self, launch: Launch) -> str:
        return launch.callee

    def statement(self, plan: Plan, launch: Launch, arguments: str) -> str:
        """The body of a generated function."""
        call = f"{launch.callee}({arguments})"
        if variable := launch.call.variable:
            value = call if launch.callee else arguments
            first = None if launch.callee else launch.arguments[0]
            adapts = isinstance(first, Struct) or (isinstance(first, Number) and not first.is_cast)
            typed = f"(__typeof__({variable}))" * adapts
            return f"{self.assignment(variable, typed + value)} return 0;"
        if (plan.entry.success and not launch.call.is_setup) or launch.call.result:
            return f"return ({self.type_of(plan.returned_dtype(launch))}){call};"
        return f"{call}; return 0;"

    def assignment(self, variable: str, value: str) -> str:
        return f"{variable} = {value};"

    def _home(self, launch: Launch, units: Sequence[str]) -> int:
        """The unit that defines the callee, or else one that mentions it."""
        if len(units) == 1:
            return 0
        name = re.escape(
            (launch.call.variable or launch.call.name).rpartition("::")[2].split(".")[0]
        )
        texts = list(map(self.toolchain.preprocess, units))
        patterns = (rf"\b{name}\s*\([^;{{}}]*\)[\w\s]*\{{", rf"\b{name}\b")
        found = (n for each in patterns for n, text in enumerate(texts) if re.search(each, text))
        return next(found, 0)

    def _pointer(self, index: int, callee: str) -> str:
        variable = f"__typeof__(&{callee}) optest_entry_{index}"
        # In C, an inline function has no address until it is declared extern.
        emitted = f"extern __typeof__({callee}) {callee}; " * (self.entry.type == "c")
        return f"{emitted}extern {variable}; {_EXPORTED} {variable} = &{callee};"

    def _caller(self, plan: Plan, index: int, launch: Launch) -> str:
        """Here it is the compiler that objects to an argument that would lose its value."""
        language, parameters = self.entry.type, list[str]()

        def spelt(argument: Argument) -> str:
            if isinstance(argument, Struct):
                labels = [f".{name} = " for name in argument.names] or [""] * len(argument.fields)
                fields = map(str.__add__, labels, map(spelt, argument.fields))
                return "{" + ", ".join(fields) + "}"
            if isinstance(argument, Number) and argument.spelling:
                return argument.spelling
            if argument is None:
                return "0" if language == "c" else "nullptr"
            is_pointer = natural_type(argument).kind == "pointer"
            name = f"optest_{len(parameters)}"
            parameters.append(f"{self.type_of(argument.dtype)} {'*' * is_pointer}{name}")
            return name

        body = self.statement(plan, launch, ", ".join(map(spelt, launch.arguments)))
        result, listed = self.type_of(plan.returned_dtype(launch)), ", ".join(parameters) or "void"
        strict = [f'error "-W{name}"' for name in _STRICT[language]]
        pragmas = (f"GCC diagnostic {each}" for each in (*strict, 'ignored "-Wsign-conversion"'))
        return "\n".join(
            [
                *(f"#pragma {pragma}" for pragma in pragmas),
                line_marker(launch.call).rstrip(),
                f"static {result} optest_call_{index}({listed}) {{ {body} }}",
                self._pointer(index, f"optest_call_{index}"),
            ]
        )

    def _build(self, units: Sequence[str], launches: Sequence[Launch]) -> Path:
        """The preprocessed text stands for every header and macro that had any effect."""
        texts = list(map(self.toolchain.preprocess, units))

        included = {name for text in texts for name in _LINE_MARKER.findall(text)}
        for name in {*included, *self.sources} - {self.entry.file}:
            readings.note(self.entry.folder / name, code=True)

        def build(folder: Path) -> list[str] | None:
            read = self.toolchain.build(units, self.others, folder / "kernel.so")
            if list(map(self.toolchain.preprocess, units)) != texts:
                raise kernel_error(self.entry.at("source"), "the source changed while it was built")
            pointers = [(f"optest_entry_{n}", each.call.name) for n, each in enumerate(launches)]
            prototypes = read_prototypes(folder / "kernel.so", pointers)
            (folder / "prototypes.pickle").write_bytes(pickle.dumps(prototypes))
            assembled = (*texts, *self.toolchain.assembly(self.others))
            return None if assembler_reads_files(assembled) else read

        described_by = content_digest(str(Path(__file__).with_name("prototypes.py")))
        ingredients = [described_by, *texts, *self.toolchain.ingredients(self.others)]
        return cached_build(ingredients, build, self.entry.folder)

    def _load(self, folder: Path, count: int) -> list[Function]:
        try:
            library = ctypes.CDLL(str(folder / "kernel.so"), os.RTLD_NOW)
        except OSError as error:
            cause = str(error).removeprefix(f"{folder / 'kernel.so'}: ")
            fix = "add what defines it to `source`, `library` or `flags`" * ("symbol" in cause)
            raise CompileError(str(kernel_error(self.entry.at("source"), cause, fix))) from None
        pointers = (f"optest_entry_{index}" for index in range(count))
        return [
            Function(library, ctypes.c_void_p.in_dll(library, name).value or 0) for name in pointers
        ]

    def lacking_type(self, plan: Plan) -> Skip | None:
        """Where the source is sound, but this compiler cannot compute in the test's dtype."""
        dtype = plan.step.dtype
        if not c_type(dtype, "c").startswith("optest"):
            return None
        preambles = self.preamble(plan, dtype), self.preamble(plan, "float32")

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
