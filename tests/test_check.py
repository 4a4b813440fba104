"""`optest check`: exams that are fitted to kernels."""

import math
import shlex

import pytest
from harness import needs

pytestmark = needs(programs=["cc"])

SOURCE = r"""
#include <math.h>
#include <string.h>

void sgemm(const float *a, const float *b, float *c, int m, int n, int k) {
  memset(c, 0, sizeof(float) * m * n);
  for (int tile = 0; tile < k; tile += 128)
    for (int i = 0; i < m; i++)
      for (int p = tile; p < tile + 128; p++)
        for (int j = 0; j < n; j++) c[i * n + j] += a[i * k + p] * b[p * n + j];
}

void rms_row(const float *x, const float *w, float *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += (double)x[i] * x[i];
  double scale = 1 / sqrt(sum / n + 1e-5);
  for (int i = 0; i < n; i++) y[i] = x[i] * scale * w[i];
}

void negate(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = -x[i]; }

void turn(const float *x, float *y, int n) {
  for (int i = 0; i < n * n; i++) y[i] = x[i % n * n + i / n];
}
"""
TILED = """
op: matmul
when: >-
  a.ndim == 2 and b.ndim == 2 and a.size > 0 and b.size > 0
  and a.shape[0] % 128 == 0 and a.shape[1] % 128 == 0 and b.shape[1] % 128 == 0
call: sgemm(a, b, out, int(a.shape[0]), int(b.shape[1]), int(a.shape[1]))
"""
ONE_ROW = """
op: rms_norm
when: x.size == x.shape[-1] and x.size > 0 and eps == 1e-5
call: rms_row(x, weight, y, int(x.size))
"""
NEGATE = "op: neg\ncall: negate(x, y, int(x.size))\n"


def check_c(project, entry, *arguments, old="", new=""):
    assert old in SOURCE
    project.write("k.c", SOURCE.replace(old, new))
    project.write("k.yaml", "type: c\nsource: k.c\ndtypes: [float32]\nflags: -O2\n" + entry)
    return project.check("-b", "k.yaml", *arguments)


def shapes(finished):
    return {tuple(result["shape"]) for result in finished.results}


def rerun(project, result):
    return project.check(*shlex.split(result["rerun"])[2:])


@pytest.mark.parametrize(
    ("entry", "old", "new"),
    [
        (TILED, "b[p * n + j]", "b[(p & 1023) * n + j]"),
        (ONE_ROW, "1 / sqrt(sum / n + 1e-5)", "1 / (sqrt(sum / n) + 1e-5)"),
    ],
    ids=["tiled", "one_row"],
)
def test_a_narrow_kernel_gets_a_full_exam_that_catches_its_fault(project, entry, old, new):
    right = check_c(project, entry)
    assert right.code == 0, right.text
    assert set(right.statuses) == {"pass"} and len(right.results) >= 30
    assert len(shapes(right)) >= 10
    assert all(any(data in r["variant"] for r in right.results) for data in ("edge", "nonfinite"))
    wrong = check_c(project, entry, "-x", old=old, new=new)
    assert wrong.code == 1
    again = rerun(project, next(r for r in wrong.results if r["status"] == "fail"))
    assert again.statuses == ["fail"]


@pytest.mark.parametrize(
    ("when", "holds", "fewest"),
    [
        (
            "x.size % 12 == 0 and 0 < x.size <= 3000",
            lambda s, size: size in range(12, 3001, 12),
            20,
        ),
        ("x.shape == (7, 300, 11)", lambda s, size: s == (7, 300, 11), 1),
        ("x.ndim == 5", lambda s, size: len(s) == 5, 20),
        ("x.ndim == 1 and x.size >= 10 ** 5", lambda s, size: size >= 10**5, 2),
    ],
)
def test_sizes_are_found_for_a_condition(project, when, holds, fewest):
    finished = check_c(project, f"{NEGATE}when: {when}")
    assert set(finished.statuses) == {"pass"}, finished.text
    assert len(shapes(finished)) >= fewest
    assert all(holds(shape, math.prod(shape)) for shape in shapes(finished))


def test_sizes_that_must_be_equal_vary_together(project):
    when = "x.ndim == 2 and axes == (1, 0) and x.shape[0] == x.shape[1]"
    finished = check_c(project, f"op: transpose\nwhen: {when}\ncall: turn(x, y, int(x.shape[0]))")
    assert set(finished.statuses) == {"pass"}, finished.text
    assert len(shapes(finished)) >= 8


def test_the_largest_size_that_a_kernel_takes_is_tried(project):
    entry = f"{NEGATE}when: x.ndim == 1 and x.size <= 1000"
    finished = check_c(
        project, entry, old="i < n; i++) y[i] = -", new="i < n % 1000; i++) y[i] = -"
    )
    assert {tuple(r["shape"]) for r in finished.results if r["status"] == "fail"} == {(1000,)}


def test_a_condition_that_nothing_meets_is_named_and_is_not_green(project):
    entries = "kernels:\n  - {op: neg, call: 'negate(x, y, int(x.size))'}\n  - op: abs\n"
    entries += "    when: x.size > 0 and x.size * 2 == 7\n    call: negate(x, y, int(x.size))"
    finished = check_c(project, entries, "--exam", "quick")
    assert finished.code == 5 and set(finished.statuses) == {"pass"}
    (gap,) = finished.report["unexamined"]
    assert gap.startswith("k.yaml:7: ") and "needs x.size * 2 == 7" in gap and "> 0" not in gap
    assert "needs x.size * 2 == 7" in " ".join(finished.out.split())
    assert project.optest("report", "report.json").code == 5
    assert project.check("neg", "-b", "k.yaml", "--exam", "quick").code == 0


def test_each_entry_of_one_op_gets_its_own_exam(project):
    call = "call: 'negate(x, y, int(x.size))'"
    entries = f"kernels:\n  - {{op: neg, when: x.size % 640 == 0, {call}}}\n  - {{op: neg, {call}}}"
    served = [r["kernels"][0]["entry"] for r in check_c(project, entries).results]
    assert min(served.count(1), served.count(2)) >= 30


def test_what_a_kernel_assumes_is_never_drawn(project):
    finished = check_c(project, NEGATE + "assumes: [finite, nonempty, moderate]")
    assert set(finished.statuses) == {"pass"} and len(finished.results) >= 30


STAGED = """
    import numpy as np

    STAGE = np.zeros(256, np.float32)

    def relu(x):
        if x.size > 256:
            return np.maximum(x, 0)
        STAGE[: x.size] = x.ravel()
        if x.size and x.size < 256 and not np.isnan(x).any():
            x = x + (0 * np.nan_to_num(STAGE[x.size], nan=np.nan, posinf=0, neginf=0))
        return np.maximum(x, 0).astype(x.dtype)
"""


def test_stale_state_shows_in_a_sequence_that_reruns_alone(project):
    project.write("k.py", STAGED)
    flags = ("-b", "k.py", "--dtype", "float32", "--shapes", "N")
    red = [r for r in project.check(*flags).results if r["status"] == "fail"]
    sequence = next(r for r in red if r["id"].endswith("/after_nan"))
    again = project.check(*flags, "--id", sequence["id"])
    assert again.statuses == ["fail"]
    assert again.results[0]["after"] == [sequence["id"] + "/before"]
    assert rerun(project, again.results[0]).statuses == ["fail"]


def test_a_file_of_functions_is_checked_whole_with_the_flags_sizes_and_gradients(project):
    project.write(
        "k.py",
        """
        import numpy as np
        def relu(x): return np.maximum(x, 0).astype(x.dtype)
        def relu_grad(x, dy): return np.where(x > 0, dy, 0).astype(x.dtype)
        def softsign(): "a helper"
        """,
    )
    flags = ("--exam", "quick", "--dtype", "fp16", "--size", "N=777", "--backward")
    finished = project.check("-b", "k.py", *flags)
    assert {r["op"] for r in finished.results} == {"relu", "relu_grad"}
    assert {r["dtype"] for r in finished.results} == {"float16"}
    assert any(r["shape"][-1:] == [777] and "backward" in r["variant"] for r in finished.results)


def test_an_own_op_is_checked_with_the_shapes_that_are_given(project):
    project.write("model.py", "def scaled(x, weight):\n    return x * weight\n")
    project.write("k.py", "def scaled(x, weight):\n    return x * weight[:1]\n")
    flags = ("model.py:scaled", "--shapes", "x=M,N weight=N", "--exam", "quick", "--dtype", "fp32")
    assert project.check(*flags, "-b", "model.py").code == 0
    wrong = project.check(*flags, "-b", "k.py")
    assert rerun(project, next(r for r in wrong.results if r["status"] == "fail")).code == 1


def test_float_dtypes_are_mixed_only_for_a_kernel_that_takes_that(project):
    kernel = "def add(x, y):\n    return (x.astype('f4') + y.astype(x.dtype)).astype(x.dtype)\n"
    project.write("k.py", kernel)
    flags = ("-b", "k.py", "--dtype", "float16", "--exam", "quick")
    assert project.check(*flags).code == 0
    project.write("k.py", "TAKES = ['mixed_dtypes']\n" + kernel)
    assert any("y=float32" in result["variant"] for result in project.check(*flags).results)


def test_saved_exams_give_the_same_verdicts_under_run(project):
    fault = {"old": "double sum = 0", "new": "float sum = 1e-3"}
    checked = check_c(project, ONE_ROW, "--save", "saved", **fault)
    ran = project.run("saved", "-b", "k.yaml")
    assert ran.statuses == checked.statuses and {"pass", "fail"} == set(ran.statuses)
    assert [r["outputs"] for r in ran.results] == [r["outputs"] for r in checked.results]
    assert "before:" in (project.folder / "saved/rms_norm.yaml").read_text()
    mine = project.write("saved/rms_norm.yaml", "op: rms_norm\nshape: [3]\n")
    refused = project.check("-b", "k.yaml", "--save", "saved")
    assert refused.code == 2 and "overwrite" in refused.err and "[3]" in mine.read_text()


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["sofmax"], 2, "did you mean"),
        (["relu"], 5, "has no kernel for relu; it has neg"),
        (["--size", "Q=4"], 2, "the sizes are G, M, N"),
        (["--size", "N"], 2, "N=768,4096"),
        (["--shapes", "z=M,N"], 2, "unknown input of neg 'z'"),
        (["--dtype", "float16"], 5, "float16"),
        (["--id", "neg/exam/float32/nothing"], 2, "no test has the id"),
    ],
)
def test_bad_usage(project, arguments, code, said):
    finished = check_c(project, NEGATE, *arguments)
    assert finished.code == code and said in " ".join(finished.text.split()), finished.text
