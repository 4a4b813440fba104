"""From a .cu file to a shared library: preprocess, rewrite, compile.

Rewriting the preprocessor's output settles macros, headers, comments and `#if` exactly, and its
line markers keep the user's files and lines in the compiler's messages.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from optest.backends.emulation.errors import CompileError, NotEmulated
from optest.backends.emulation.rewrite import rewrite
from optest.backends.emulation.tokens import Tokens
from optest.backends.emulation.unsupported import Library, library_of, refuse_unsupported

INCLUDE_DIR = Path(__file__).resolve().parent / "include"

_DEFAULT_FLAGS = ("-std=gnu++17", "-O1")
# These follow the user's flags, because emulation is wrong without them.
_REQUIRED_FLAGS = (
    "-fPIC",
    "-fvisibility=hidden",  # two builds in one process must share no state
    "-fsanitize=alignment",  # x86 would let a misaligned float4 through
    "-fno-strict-aliasing",  # CUDA code reinterprets pointers freely
    "-fwrapv",  # a 32-bit index must overflow as it does on a GPU
    "-ffp-contract=off",  # the same bits on every CPU
    "-fno-fast-math",
    "-fno-finite-loops",  # an endless loop must hang,
    "-fno-delete-null-pointer-checks",  # and a null pointer fault
    "-fno-threadsafe-statics",
    "-Wno-narrowing",  # only a warning in nvcc
    "-w",
)
# Naming the libraries keeps out the sanitizer's, whose one function the emulator defines itself.
_LINK_FLAGS = (
    "-shared",
    "-nodefaultlibs",
    *(
        ("-lc++", "-lSystem")
        if sys.platform == "darwin"
        else ("-lstdc++", "-lm", "-lc", "-lgcc_s", "-lgcc")
    ),
)

_MISSING_HEADER = re.compile(r"fatal error: (?:(.+): No such file|'(.+)' file not found)")
_ANGLE_INCLUDE = re.compile(r"^#include <(.+?)>", re.MULTILINE)
_SPENT_DIRECTIVE = re.compile(r"^[ \t]*#(?:include|pragma[ \t]+(?:unroll|nv_)).*", re.MULTILINE)
_REFUSED_BY_HEADER = re.compile(
    r"^(?:(.+:\d+):\d+: )?error: (?:static.assert|call to).*cannot be emulated: ([\w ]+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Translation:
    path: Path
    sources: tuple[Path, ...]
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    # False with Clang, whose sanitizer lets a whole float4 be copied from any address.
    checks_alignment: bool

    def command(self, library: Path) -> list[str]:
        files = [str(self.path), "-o", str(library)]
        return [*self.compiler, *files, *_with_own_flags(self.flags), *_LINK_FLAGS]

    def build(self, library: Path) -> None:
        compiled = _run(self.command(library))
        if refusal := _REFUSED_BY_HEADER.search(compiled.stderr):
            where, feature = refusal.groups()
            in_users_file = where and not where.startswith(str(INCLUDE_DIR))
            raise NotEmulated(feature, where if in_users_file else str(self.sources[0]))
        if compiled.returncode:
            raise CompileError(compiled.stderr.strip())


def translate(
    source: Path,
    folder: Path,
    *,
    compiler: Sequence[str] = ("c++",),
    flags: Sequence[str] = (),
    epilogue: str = "",
) -> Translation:
    """Write `source`, its headers and `epilogue` into `folder` as one C++ file.

    `flags` are the host compiler's (-I, -D, -std, -O), not nvcc's.
    """
    stand_ins = folder / "absent"
    shutil.rmtree(stand_ins, ignore_errors=True)
    stand_ins.mkdir(parents=True)
    command = [
        *compiler,
        *("-E", "-dI", "-I", str(INCLUDE_DIR), "-I", str(stand_ins), *_with_own_flags(flags)),
        *("-include", str(INCLUDE_DIR / "cuda_runtime.h"), "-include", str(source.absolute())),
        *("-x", "c++", "-"),
    ]
    exported = (
        '#pragma GCC visibility push(default)\n#line 1 "<call>"\n'
        f"{epilogue}\n#pragma GCC visibility pop\n"
    )
    text, libraries = _preprocess(command, exported, stand_ins)
    tokens = Tokens(_SPENT_DIRECTIVE.sub("", text), INCLUDE_DIR)
    refuse_unsupported(tokens, libraries)
    rewrite(tokens)
    path = folder / "emulated.ii"
    path.write_text(tokens.edited(), encoding="utf-8", errors="surrogateescape")
    files = [Path(name) for name in tokens.files]
    sources = tuple(file for file in files if file.is_file() and stand_ins not in file.parents)
    return Translation(
        path, sources, tuple(compiler), tuple(flags), "optest_built_by_clang" not in text
    )


def _with_own_flags(flags: Sequence[str]) -> list[str]:
    return [*_DEFAULT_FLAGS, *flags, *_REQUIRED_FLAGS]


def _preprocess(command: list[str], text: str, stand_ins: Path) -> tuple[str, list[Library]]:
    """Preprocess, putting an empty file in place of each header of a library that is lacking."""
    included: dict[str, Library] = {}
    while True:
        result = _run(command, text)
        missing = [gcc or clang for gcc, clang in _MISSING_HEADER.findall(result.stderr)]
        # A real copy on the include path is no use either, so found headers count too.
        new = {
            name: library
            for name in [*_ANGLE_INCLUDE.findall(result.stdout), *missing]
            if name not in included and ".." not in name and (library := library_of(name))
        }
        if not new:
            break
        for name in new:
            (stand_ins / name).parent.mkdir(parents=True, exist_ok=True)
            (stand_ins / name).touch()
        included |= new
    if result.returncode:
        raise CompileError(result.stderr.strip())
    return result.stdout, list(included.values())


def _run(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        )
    except OSError as error:
        raise CompileError(f"cannot run the C++ compiler {command[0]}: {error.strerror}") from error
