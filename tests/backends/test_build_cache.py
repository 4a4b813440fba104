"""A change to anything that a build reads is tested, and not the build before it."""

import json
import os
import subprocess
import sys

import pytest
from harness import needs

pytestmark = needs(programs=["cc", "ar"])
KERNEL = "extern const int floor_value;\nvoid relu(float *x, float *y) { *y = *x > floor_value ? *x : floor_value; }\n"


def entry(project, **keys):
    project.write("cases/a.yaml", "{op: relu, inputs: {x: [-1]}}")
    project.write("k.c", KERNEL)
    project.write(
        "k.yaml",
        json.dumps({"type": "c", "op": "relu", "source": "k.c", "call": "relu(x, y)", **keys}),
    )


def archive(project, value, folder="lib", mode="rcs"):
    project.write(f"{folder}/f.c", f"const int floor_value = {value};")
    script = f"cc -fPIC -c f.c && rm -f libf.a && ar {mode} libf.a f.o"
    subprocess.run(script, shell=True, check=True, cwd=project.folder / folder)


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,--whole-archive,lib/libf.a,--no-whole-archive",
        "-Llib -l:libf.a",
        "-Wl,-L,lib -lf",
        "@options",
        "-lf",
    ],
)
def test_a_changed_static_library_is_linked_again(project, flags):
    entry(project, flags=flags)
    project.write("options", "-Llib -lf")
    env = {"LIBRARY_PATH": str(project.folder / "lib")} if flags == "-lf" else {}
    for value, status in ((0, "pass"), (1, "fail")):
        archive(project, value)
        assert project.run("-b", "k.yaml", env=env).statuses == [status]


def test_so_is_one_that_now_comes_first_and_a_thin_ones_member(project):
    entry(project, flags="-Lfirst -Llib -lf")
    (project.folder / "first").mkdir()
    for folder, value, mode in (("lib", 0, "rcs"), ("first", 1, "rcsT"), ("first", 0, "rcsT")):
        archive(project, value, folder, mode)
        assert project.run("-b", "k.yaml").statuses == ["fail" if value else "pass"]


@pytest.mark.parametrize(
    ("directive", "contents"),
    [(".include", (b".long 0\n", b".long 1\n")), (".incbin", (b"\0\0\0\0", b"\1\1\1\1"))],
)
@pytest.mark.parametrize("inline", [False, True])
def test_what_the_assembler_reads_counts(project, directive, contents, inline):
    assembly = f'.section .rodata\n.globl floor_value\n.balign 4\nfloor_value:\n{directive} "value"\n.text\n'
    source = project.write(
        "f.c" if inline else "f.s", f"__asm__({json.dumps(assembly)});" if inline else assembly
    )
    entry(project, source=["k.c", source.name])
    for content, status in zip(contents, ("pass", "fail"), strict=True):
        project.write("value", content)
        assert project.run("-b", "k.yaml").statuses == [status]


def test_a_build_is_reused_until_it_is_damaged(project):
    entry(project, flags="-Llib -lf")
    archive(project, 0)
    env = {"OPTEST_CACHE_DIR": str(project.folder / "cache")}

    def run():
        assert project.run("-b", "k.yaml", env=env).statuses == ["pass"]
        (library,) = (project.folder / "cache").rglob("kernel.so")
        return library, library.stat().st_mtime_ns

    library, built = run()
    assert run() == (library, built)
    for name in os.listdir(library.parent):
        (library.parent / name).write_bytes(b"damage")
        run()
        (library.parent / name).unlink()
        run()


@pytest.mark.parametrize("importer", ["k.py", "own.py"])
def test_an_imported_module_never_runs_from_stale_bytecode(project, importer):
    project.write("cases/a.yaml", "{op: '../own.py:shift', shape: [3]}")
    for name in ("k.py", "own.py"):
        start = "from near import STEP" if name == importer else "STEP = 1"
        project.write(name, f"{start}\ndef shift(x): return x + STEP\n")
    for step, status in ((1, "pass"), (2, "fail")):
        os.utime(project.write("near.py", f"STEP = {step}\n"), (1e9, 1e9))
        if step == 1:
            subprocess.run(
                [sys.executable, "-m", "compileall", "-q", "near.py"],
                cwd=project.folder,
                check=True,
            )
        assert project.run("-b", "k.py").statuses == [status]
