"""One test does not change the next, or the report says that it did."""

import os
import shlex
import signal
import subprocess

import pytest
from harness import COMMAND, environment, eventually, is_gone, needs

C_KERNELS = """
    #define _GNU_SOURCE
    #include <fenv.h>
    #include <math.h>
    #include <stdlib.h>
    #include <unistd.h>
    static volatile float zero = 0, one = 1, tiny = 1e-40f;
    void meddle(float *x, float *y) { *y = fmaxf(*x, 0); MEDDLE; }
    void witness(float *x, float *y) {
      int sound = one + tiny == one && tiny * one > 0 && isinf(one / zero) && !access("k.c", F_OK);
      *y = sound ? -*x : 99;
    }
    """


@needs(programs=["cc"])
@pytest.mark.parametrize(
    ("meddling", "words"),
    [
        ("fesetround(FE_UPWARD)", "the rounding mode"),
        ("feenableexcept(FE_DIVBYZERO)", "the floating-point traps"),
        ("__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040)", "flush-to-zero"),
        ('if (chdir("/")) abort()', "the working folder"),
    ],
)
def test_the_processs_state_is_put_back_and_the_culprit_named(project, meddling, words):
    if words.endswith(("traps", "zero")) and os.uname().machine != "x86_64":
        pytest.skip("needs x86")
    project.write("k.c", C_KERNELS.replace("MEDDLE", meddling))
    project.write(
        "k.yaml",
        "{type: c, source: k.c, kernels: [{op: relu, call: 'meddle(x, y)'}, {op: neg, call: 'witness(x, y)'}]}",
    )
    project.write("cases/a.yaml", "{shape: [1], cases: [{op: relu}, {op: neg}, {op: [relu, neg]}]}")
    finished = project.run("-b", "k.yaml", "-j", 1)
    assert finished.statuses == ["pass"] * 3, finished.text
    assert [words in " ".join(result["warnings"]) for result in finished.results] == [
        True,
        False,
        True,
    ]


STALE = """
    import numpy as np
    seen = []
    def relu(x):
        seen.append(x.size)
        return np.maximum(x, 0) + (x.size == 7 and 3 in seen) + (x.size == 8)
    """


def test_a_test_that_is_red_only_after_another_says_so_and_reruns_with_it(project):
    project.write("k.py", STALE)
    project.write("cases/a.yaml", f"{{op: relu, shapes: {[[n] for n in range(1, 9)]}}}")
    finished = project.run("-b", "k.py", "-j", 1)
    *_, after, alone = finished.results
    assert finished.statuses == ["pass"] * 6 + ["fail"] * 2
    assert after["after"] == [finished.results[2]["id"]]
    assert "passes in a new process" in after["message"]
    assert "passes in a new process" in finished.out
    assert (alone["after"], "new process" in alone["message"]) == ([], False)
    assert project.run(*shlex.split(after["rerun"])[2:]).statuses == ["pass", "fail"]


def test_a_printing_kernel_fills_no_disk(project):
    kernel = """
        import os, stat
        def relu(x):
            assert not stat.S_ISREG(os.fstat(1).st_mode)
            for _ in range(50): os.write(1, b"x" * 1_000_000)
            print("the end", flush=True)
            return x + 1
        """
    project.write("k.py", kernel)
    project.write("cases/a.yaml", "{op: relu, shape: [3]}")
    (result,) = project.run("-b", "k.py").results
    assert result["status"] == "fail"
    assert result["log"].startswith("[99,992,016 bytes left out]") and result["log"].endswith(
        "the end\n"
    )
    assert len(result["log"]) < 10_000


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL])
def test_a_commands_programs_end_with_the_run(project, ending):
    project.write("cases/a.yaml", "{op: relu, shape: [3]}")
    project.write("k.sh", "sleep 300 & echo $! > new; mv new pid; wait")
    project.write("k.yaml", "{type: command, op: relu, command: 'sh k.sh {x} {y}'}")
    command = [*COMMAND, "run", "-b", "k.yaml"]
    with subprocess.Popen(
        command,
        cwd=project.folder,
        env=environment(),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        eventually((project.folder / "pid").exists)
        process.send_signal(ending)
    eventually(lambda: is_gone(int((project.folder / "pid").read_text())))
