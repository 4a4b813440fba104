"""Reading a backend file, and choosing its entry for a test."""

import subprocess

import pytest
from harness import needs

BAD = """\
type: c
sorce: f.c
kernels:
  - op: Softmax
    source: ff.c
    call: softmax(x, out, x.size, int32(axes))
  - op: add
    source: f.c
    call: add(x, y, (int)x.size)
    grid: 3
  - op: add
    source: f.c
    dtypes: [flot32]
    when: x.size > 0 && true
    call: add(x, y, out)
  - op: add
    source: f.c
    call: add(x, y, int32(x.size))
  - op: add
    source: f.c
    bind: {both: "concat(x, out)"}
    zero: [x]
    inplace: {out: z}
    call: add(x, y, out, int33(1))
  - op: add
    library: f.c
    align: 12
    format: nhwx
    scratch: {tmp: float32}
    precision: low
    call: add(x, y, out, __import__('os').getpid())
  - source: f.c
"""


@pytest.mark.parametrize("command", ["run", "validate"])
def test_every_problem_is_reported_at_once(project, command):
    project.write("cases.yaml", "op: relu\nshape: [3]")
    project.write("f.c", "")
    project.write("k.yaml", BAD)
    finished = project.optest(command, "cases.yaml", "-b", "k.yaml")
    assert finished.code == 2
    for problem in [
        "2: unknown key 'sorce'; did you mean 'source'?",
        "5: there is no 'ff.c'; did you mean 'f.c'?",
        "6: unknown name 'out'; softmax has x; axis -> y",
        "6: unknown name 'axes'; did you mean 'axis'?",
        "6: 'x.size' has no C type; cast it",
        "9: cannot read 'add(x, y, (int)x.size)'",
        "10: `grid` is for type",
        "13: unknown dtype 'flot32'",
        "14: cannot read 'x.size > 0 && true': invalid syntax; write and, or, not",
        "18: the call has no place for the output out",
        "21: both holds both inputs and outputs",
        "22: 'x' is not an output or a scratch buffer of add",
        "23: 'z' is not an input of add",
        "24: unknown function 'int33'; did you mean 'int32'?",
        "27: `align` must be a power of two",
        "28: unknown format 'nhwx'",
        "29: tmp under `scratch` needs a dtype and a size",
        "30: unknown precision 'low'",
        "31: ",
        "32: `call` is missing",
        "32: `op` is missing",
    ]:
        assert f"k.yaml:{problem}" in finished.err, finished.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("op: relu\nshapes: [[3]]", "k.yaml:1: this is a case file"),
        ("", "k.yaml:1: the file holds no kernel"),
        ("type: python\nop: rellu\ncall: numpy.abs(x)", "k.yaml:2: unknown op 'rellu'; did you"),
        ("type: python\nop: relu\nsource: k.py\ncall: rellu(x)", "k.yaml:4: there is no function"),
        ("type: python\nop: sum\ncall: z = numpy.sum(x)", "k.yaml:3: 'z' is not an output of sum"),
        ("type: c\nop: sum\nsource: k.py\ncall: x = f(y)", "k.yaml:4: 'x' is not an output of sum"),
        (
            "type: c\nop: sum\nsource: k.py\ncall: y = f(x, y)",
            "k.yaml:4: y is both returned and passed",
        ),
        (
            "type: cuda\nop: sum\nsource: k.py\ngrid: 1\ncall: y = f(x)",
            "k.yaml:5: a kernel with a `grid`",
        ),
        ("type: command\nop: relu\ncommand: [./absent]", "k.yaml:3: there is no program"),
        ("type: c\nop: relu\nlibrary: k.py\ncall: relu(x, y)", "k.yaml:3: cannot load k.py"),
    ],
)
def test_a_file_that_cannot_run_stops_the_run(project, text, words):
    project.write("cases.yaml", "op: relu\nshape: [3]")
    project.write("k.py", "def relu(x): ...")
    project.write("k.yaml", text)
    finished = project.run("cases.yaml", "-b", "k.yaml")
    assert finished.code == 2
    assert words in finished.err


@pytest.fixture(scope="module")
def matched(shared_project):
    project = shared_project
    project.write("ops.py", "def scaled(v, *, by=2): return v * by\ndef other(v): return v")
    project.write(
        "cases.yaml",
        """
        shape: [4, 5]
        cases:
          - {name: last_axis, op: sum, attrs: {axis: 1}}
          - {name: first_axis, op: sum, attrs: {axis: 0}}
          - {name: all_axes, op: sum}
          - {name: other_dtype, op: sum, dtype: float64}
          - {name: other_layout, op: sum, layout: strided, attrs: {axis: 0}}
          - {name: other_op, op: exp}
          - {name: own, op: "ops.py:scaled", attrs: {by: 3}}
          - {name: own_misfit, op: "ops.py:other"}
          - {name: chain, op: [tanh, abs]}
          - {name: backward, op: tanh, backward: true}
          - {name: formatted, op: cumsum, attrs: {axis: 1}, shape: [2, 3, 4, 5]}
          - {name: other_rank, op: cumsum}
        """,
    )
    project.write("k.py", "import numpy as np\ndef slope(y, dy): return dy * (1 - y * y)")
    project.write(
        "k.yml",
        """
        name: mine
        type: python
        source: k.py
        dtype: fp32
        layouts: contiguous
        kernels:
          - op: sum
            when: axis == -1
            call: np.sum(x, axis=-1)
          - op: sum
            when: x.ndim == 2 and axis == -2
            call: np.sum(x, axis=0)
            precision: storage
            tolerance: {rtol: 1e-3}
          - {op: scaled, call: "np.multiply(v, by, out=y)"}
          - {op: other, call: np.copy(x)}
          - {op: Tanh, call: np.tanh(x)}
          - {op: abs, call: "np.abs(x, y)"}
          - {op: TanhGrad, call: "slope(y, dy)"}
          - {op: cumsum, format: nhwc, when: axis == -1, call: "np.cumsum(x, x.ndim - 1)"}
        """,
    )
    return project.run("cases.yaml", "-b", "k.yml", "-j", 1)


@pytest.mark.parametrize("name", ["last_axis", "first_axis", "own", "chain", "formatted"])
def test_the_first_entry_that_fits_runs(matched, name):
    result = matched.one(name)
    assert (result["status"], result["backend"]) == ("pass", "mine"), result["message"]


def test_gradients_go_through_their_own_entries(matched):
    assert [result["status"] for result in matched.named("backward")] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("all_axes", "k.yml:7 needs axis == -1; k.yml:10 needs axis == -2"),
        ("other_dtype", "k.yml has no float64 kernel for sum"),
        ("other_layout", "k.yml:10 takes no strided inputs"),
        ("other_op", "k.yml has no kernel for exp"),
        ("other_rank", "k.yml:20 is for x with 4 axes (nhwc)"),
    ],
)
def test_a_skip_says_why(matched, name, reason):
    assert (matched.one(name)["status"], matched.one(name)["message"]) == ("skip", reason)


def test_a_declaration_is_its_entrys_alone(matched):
    declared, plain = matched.one("first_axis"), matched.one("last_axis")
    assert (declared["precision"], plain["precision"]) == ("storage", "working")
    assert declared["backend_tolerance"].startswith("rtol=0.001")
    assert plain["backend_tolerance"] is None


def test_a_call_is_checked_against_the_users_own_op(matched):
    result = matched.one("own_misfit")
    assert result["status"] == "error"
    assert result["message"] == "k.yml:16: unknown name 'x'; other has v -> y"


@needs(programs=["cc"])
def test_a_library_must_have_the_function(project):
    project.write("cases.yaml", "op: relu\nshape: [3]")
    project.write("f.c", "void other(void) {}")
    subprocess.run(["cc", "-shared", "-o", "f.so", "f.c"], cwd=project.folder, check=True)
    project.write("k.yaml", "type: c\nop: relu\nlibrary: f.so\ncall: relu(x, y)")
    finished = project.run("cases.yaml", "-b", "k.yaml")
    assert finished.code == 2
    assert "k.yaml:4: f.so has no function relu" in finished.err
