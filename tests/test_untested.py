"""What was not tested is not green."""

import json
import sys

import numpy as np
import pytest
from harness import needs

KERNELS = """
    import numpy as np
    def relu(x): return np.maximum(x, 0)
    def neg(x): return -x
    def declines(x): raise NotImplementedError("later")
    """
CASES = "shapes: [[3], [4]]\ncases: [{op: relu}, {op: neg}]\n"


def with_neg(project, keys, cases=CASES):
    project.write("cases/a.yaml", cases)
    project.write("k.py", KERNELS)
    entries = f"- {{op: relu, call: relu(x)}}\n- {{op: neg, {keys}}}\n"
    project.write("k.yaml", f"type: python\nsource: k.py\nkernels:\n{entries}")


def test_a_kernel_that_when_keeps_from_every_test_exits_5_in_every_report(project):
    with_neg(project, "call: neg(x), when: x.size > 9")
    files = ("--junit", "r.xml", "--html", "r.html", "--markdown", "r.md")
    finished = project.run("-b", "k.yaml", *files, env={"GITHUB_ACTIONS": "true"})
    words = "the kernel for neg on k.yaml was never tested"
    assert (finished.code, finished.statuses) == (5, ["pass", "pass", "skip", "skip"])
    assert f"::error title=optest::{words}: k.yaml:5 needs x.size > 9" in finished.out
    assert all("was never tested" in (project.folder / name).read_text() for name in files[1::2])
    assert project.optest("report", "report.json").code == 5
    assert project.run("-b", "k.yaml", "--op", "relu").code == 0

    project.write("k.py", KERNELS.replace("x, 0", "x, 1"))
    assert project.run("-b", "k.yaml").code == 1


@pytest.mark.parametrize(
    ("keys", "case"),
    [
        ("call: declines(x)", "shape: [3]"),
        ("call: neg(x), dtypes: [float16]", "shape: [3]"),
        ("call: neg(x), assumes: nonempty", "shape: [0]"),
        ("call: neg(x), when: x.size > 9", "shape: [3], skip: later"),
    ],
)
def test_what_is_ruled_out_on_purpose_is_named_but_exits_0(project, keys, case):
    with_neg(project, keys, f"cases: [{{op: relu, shape: [3]}}, {{op: neg, {case}}}]")
    finished = project.run("-b", "k.yaml")
    assert (finished.code, finished.statuses) == (0, ["pass", "skip"])
    assert "no test ran neg at line 5" in finished.out


def test_a_declared_dtype_that_ran_nothing_is_named(project):
    with_neg(project, "call: neg(x), dtypes: [float32, float16]")
    assert "no test ran neg at line 5 in float16" in project.run("-b", "k.yaml").out


@pytest.mark.parametrize(("when", "code"), [("x.size == 4", 0), ("x.size > 9", 5)])
def test_shards_settle_it_when_they_are_merged(project, when, code):
    cases = (
        "cases: [{op: relu, shapes: [[1], [2], [3], [4], [5], [6]]}, {op: neg, shapes: [[3], [4]]}]"
    )
    with_neg(project, f"call: neg(x), when: {when}", cases)
    for part in (1, 2):
        assert (
            project.optest(
                "run", "-b", "k.yaml", "--shard", f"{part}/2", "--json", f"{part}.json"
            ).code
            == 0
        )
    assert project.optest("report", "1.json", "2.json").code == code


@pytest.mark.parametrize(
    ("assumption", "skipped"),
    [("finite", {"nan", "minus_inf"}), ("nonempty", {"empty"}), ("moderate", {"large", "offset"})],
)
def test_assumes_skips_only_what_breaks_it(project, assumption, skipped):
    rows = {
        "plain": [1, -2, 3, 0],
        "zeros": [0, 0, 0, 0],
        "very_negative": [-200, -200.5, -201, -200],
        "large": [1, 2e4, 3, 4],
        "offset": [1000, 1000.5, 1001, 1000],
        "nan": [1, ".nan", 3, 4],
        "minus_inf": [1, "-.inf", 3, 4],
    }
    cases = [{"name": name, "op": "neg", "inputs": {"x": [row]}} for name, row in rows.items()]
    cases += [{"name": "mask", "op": "softmax", "inputs": {"x": [rows["minus_inf"]]}}]
    cases += [{"name": "empty", "op": "neg", "shape": [0]}]
    project.write(
        "cases/a.yaml",
        json.dumps({"cases": cases}).replace('".nan"', ".nan").replace('"-.inf"', "-.inf"),
    )
    softmax = "def softmax(x, axis): return np.exp(x) / np.exp(x).sum(-1, keepdims=True)"
    project.write("k.py", f"{KERNELS}{softmax}\n    ASSUMES = ['{assumption}']\n")
    finished = project.run("-b", "k.py")
    assert {r["name"] for r in finished.results if r["status"] != "pass"} == skipped
    assert finished.code == 0
    assert f"assumes {assumption}" in finished.out


@needs(programs=["cc"])
def test_no_rule_excuses_a_kernel_that_does_not_compile(project):
    project.write("cases/a.yaml", "{op: relu, shape: [3], xfail: a known bug}")
    project.write("k.c", "void relu(float *x, float *y) { oops }")
    project.write("k.yaml", "{type: c, op: relu, source: k.c, call: 'relu(x, y)'}")
    known = project.write("known.yaml", "xfail: [{reason: by hand, id: tanh/*}]\n")
    finished = project.run("-b", "k.yaml", "--write-known", known)
    assert (finished.code, finished.statuses) == (1, ["error"])
    assert "by hand" in known.read_text()


@pytest.mark.parametrize("body", ["import absent_extension", "return misspelt"])
def test_nor_a_python_kernel_that_is_not_whole(project, body):
    project.write("cases/a.yaml", "{op: relu, shape: [3], xfail: a known bug}")
    project.write("k.py", f"def relu(x): {body}")
    assert project.run("-b", "k.py").statuses == ["error"]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "echo bad shapes >&2; exit 1"], "pass"),
        ([sys.executable, "absent.py"], "error"),
        (["sh", "absent.sh"], "error"),
        (["sh", "-c", "absent-program"], "error"),
        ([sys.executable, "-c", "import absent_module"], "error"),
        (["sh", "-c", "sh -c 'kill -SEGV $$'; exit $?"], "crash"),
        (["sh", "-c", "sh -c 'kill -ABRT $$' || exit 1"], "crash"),
    ],
)
def test_only_a_command_that_ran_can_refuse(project, command, status):
    project.write(
        "cases/a.yaml", "{op: matmul, shape: {a: [2, 3], b: [4, 5]}, expect: {error: true}}"
    )
    entry = {"type": "command", "op": "matmul", "command": [*command, "{a}", "{b}", "{out}"]}
    project.write("k.yaml", json.dumps(entry))
    assert project.run("-b", "k.yaml").statuses == [status]


@pytest.fixture
def c_kernel(project):
    project.write("cases/a.yaml", "{op: relu, shapes: [[3], [4], [5], [6]]}")
    project.write("floor.h", "#define FLOOR 0\n")
    body = "while (n--) y[n] = x[n] > FLOOR ? x[n] : FLOOR;"
    project.write("k.c", f'#include "floor.h"\nvoid relu(float *x, float *y, int n) {{ {body} }}\n')
    project.write("k.yaml", "{type: c, op: relu, source: k.c, call: 'relu(x, y, int32(x.size))'}")
    return project


def shard(project, part, backend, *options):
    return project.optest(
        "run", "-b", backend, "--shard", f"{part}/2", "--json", f"{part}.json", *options
    )


@needs(programs=["cc"])
def test_a_shard_that_only_built_is_not_green(c_kernel):
    assert (
        shard(c_kernel, 1, "k.yaml").code,
        shard(c_kernel, 2, "k.yaml", "--build-only").code,
    ) == (0, 0)
    merged = c_kernel.optest("report", "1.json", "2.json")
    assert merged.code == 5
    assert "2 tests did not run, because of --build-only" in merged.out


@needs(programs=["cc"])
@pytest.mark.parametrize(
    ("backend", "edited"), [("k.yaml", "floor.h"), ("k.yaml", "k.c"), ("k.py", "near.py")]
)
def test_shards_of_different_kernels_do_not_merge(c_kernel, backend, edited):
    c_kernel.write("k.py", "from near import relu")
    c_kernel.write("near.py", KERNELS)
    shard(c_kernel, 1, backend)
    path = c_kernel.folder / edited
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    shard(c_kernel, 2, backend)
    assert c_kernel.optest("report", "1.json", "2.json").code == 0
    path.write_text(path.read_text() + "\n#\n")
    shard(c_kernel, 2, backend)
    merged = c_kernel.optest("report", "1.json", "2.json")
    assert merged.code == 2
    assert f"{edited} differs" in merged.err


@pytest.mark.parametrize("mistake", [["absent.yaml"], ["--no-such-flag"], ["-b", "absent.py"]])
def test_a_run_that_exits_2_leaves_no_earlier_report(project, mistake):
    project.write("cases/a.yaml", CASES)
    files = ["--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html=r.html"]
    assert project.optest("run", *files).code == 0
    assert len(list(project.folder.glob("r.*"))) == 4
    assert project.optest("run", *mistake, *files).code == 2
    assert not list(project.folder.glob("r.*"))


def test_but_it_removes_nothing_else(project):
    project.write("cases/a.yaml", CASES)
    mine = project.write("mine.json", '{"version": 1}')
    assert project.optest("run", "absent.yaml", "--json", mine).code == 2
    shard(project, 1, "numpy"), shard(project, 2, "numpy")
    assert project.optest("report", "--json", "1.json", "2.json").code == 2
    assert project.optest("report", "1.json", "2.json", "--json", "all.json").code == 0
    assert project.optest("report", "all.json", "--json", "all.json").code == 0
    assert project.optest("report", "1.json", "--json", "all.json").code == 2
    assert {path.name for path in project.folder.glob("*.json")} == {
        "mine.json",
        "1.json",
        "2.json",
    }


def test_a_narrow_floats_bits_are_read_as_such_or_doubted(project):
    np.save(project.folder / "x.npy", np.array([0x3F80, 0xC000], ">u2"))
    case = "{{op: neg, dtype: bfloat16, inputs: {{x: {{file: x.npy{}}}}}, expect: {{y: [-1, 2]}}}}"
    project.write("a.yaml", case.format(""))
    for finished in (project.run("a.yaml"), project.optest("validate", "a.yaml")):
        assert "write `bits: true` if it is bfloat16's bits" in finished.text
    for bits, status in (("true", "pass"), ("false", "fail")):
        project.write("a.yaml", case.format(f", bits: {bits}"))
        (result,) = project.run("a.yaml").results
        assert (result["status"], result["warnings"]) == (status, [])
        project.optest("gen-golden", "a.yaml")

    project.write("a.yaml", case.format(", bits: true").replace("bfloat16", "float32"))
    assert (
        "a.yaml:1: x: x.npy holds uint16, but the bits of float32 are uint32"
        in project.run("a.yaml").err
    )
