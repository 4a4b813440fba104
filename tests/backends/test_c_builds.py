"""The build cache never serves yesterday's kernel, and never builds twice."""

import pytest
from harness import needs

pytestmark = needs(programs=["cc", "sh"])


@pytest.fixture
def run(project):
    """Runs with a compiler that keeps count, and gives the statuses and the new compilations."""
    log = project.write("compilations", "")
    counting = f'#!/bin/sh\ncase " $* " in *" -c "*) echo >> "{log}";; esac\nexec cc "$@"\n'
    project.write("counting-cc", counting).chmod(0o755)
    project.write("cases.yaml", "op: relu\nshapes: [[3], [40], [7, 9], [2, 2]]")
    project.write("my código/inc/floor.h", "#ifndef FLOOR\n#define FLOOR 0\n#endif\n")
    project.write(
        "my código/relu.c",
        """
        #include "floor.h"
        void relu(const float *x, float *y, int n) { while (n--) y[n] = x[n] > 0 ? x[n] : FLOOR; }
        """,
    )

    def run(keys="", *arguments):
        head = "type: c\nsource: relu.c\ninclude: inc\nop: relu\ncall: relu(x, y, int32(x.size))\n"
        project.write("my código/k.yaml", head + keys)
        log.write_text("")
        env = {"CC": "./counting-cc", "OPTEST_CACHE_DIR": "cache"}
        finished = project.run("cases.yaml", "-b", "my código/k.yaml", *arguments, env=env)
        return finished, len(log.read_text())

    return run


def test_a_build_follows_the_content(project, run):
    def outcome(*arguments):
        finished, compilations = run(*arguments)
        return finished.code, compilations

    assert outcome("", "-j", 2) == (0, 1)
    assert outcome() == (0, 0)
    assert outcome("tune: {FLOOR: [1, 0]}") == (1, 1)
    assert outcome("flags: -O1") == (0, 1)
    project.write("my código/inc/floor.h", "#define FLOOR 2\n")
    assert outcome() == (1, 1)
    compiler = project.folder / "counting-cc"
    compiler.write_text(compiler.read_text() + "# a new release\n")
    assert outcome() == (1, 1)


def test_a_compile_error_is_met_and_shown_once(project, run):
    project.write("my código/inc/floor.h", "#define FLOOR basement\n")
    finished, compilations = run("", "-j", 1)
    # One try at the function's address and one at a generated call, for all four tests.
    assert (finished.statuses, compilations) == (["error"] * 4, 2)
    assert finished.out.count("the build of relu.c failed") == 1
    assert "basement" in finished.out
    assert "optest_entry" not in finished.out


def test_a_missing_compiler_is_not_a_green_run(project):
    project.write("cases.yaml", "op: relu\nshape: [3]")
    project.write("relu.c", "")
    project.write("k.yaml", "type: c\nsource: relu.c\nop: relu\ncall: relu(x, y)")
    finished = project.run("cases.yaml", "-b", "k.yaml", env={"CC": "no-such-cc"})
    assert finished.code == 2
    assert "k.yaml:1: there is no compiler 'no-such-cc'; install one" in finished.err


def test_bfloat16_in_c_is_computed_or_skipped(project):
    project.write("cases.yaml", "op: neg\nshape: [9]\ndtypes: [bfloat16, float64, int8]")
    project.write("neg.c", "void neg(OPTEST_T *x, int n) { while (n--) x[n] = -x[n]; }")
    project.write(
        "k.yaml", "type: c\nsource: neg.c\nop: neg\ninplace: {y: x}\ncall: neg(x, int(9))"
    )
    narrow, *others = project.run("cases.yaml", "-b", "k.yaml").results
    assert [result["status"] for result in others] == ["pass", "pass"]
    assert narrow["status"] == "pass" or "the compiler has no bfloat16" in narrow["message"]
    assert narrow["status"] in ("pass", "skip")
