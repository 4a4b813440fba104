"""Each wrong file gets its file, line, cause and likely fix, before any kernel runs."""

import numpy as np
import pytest

from optest import host

BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
HEAD = "op: relu\nshape: [2]\n"
WRONG = {
    "unknown_key": ("op: relu\nshpes: [[2]]", 2, "unknown key 'shpes'; did you mean 'shapes'?"),
    "repeated_key": (HEAD + "shape: [3]", 3, "'shape' is repeated (first on line 2)"),
    "both_forms": (HEAD + "shapes: [[3]]", 3, "`shape` and `shapes` are both given"),
    "unknown_op": ("op: sofmax\nshape: [2]", 1, "did you mean 'softmax'?"),
    "no_op": ("shape: [2]", 1, "has no `op`"),
    "no_shape": ("op: relu", 1, "has no shape"),
    "op_near_an_alias": ("op: ReduceSumD\nshape: [2]", 1, "did you mean 'sum'?"),
    "op_of_a_library": ("op: torch.nn.Hardswish\nshape: [2]", 1, "did you mean 'hswish'?"),
    "unknown_dtype": (HEAD + "dtype: flaot32", 3, "did you mean 'float32'?"),
    "dtype_for_op": ("op: softmax\nshape: [2]\ndtype: int8", 3, "softmax does not take int8"),
    "shape_for_op": ("op: matmul\nshapes:\n- {a: [2, 3], b: [4, 5]}", 3, "3 columns, but b"),
    "no_broadcast": ("op: maximum\nshape: {x: [2], y: [3]}", 2, "do not broadcast"),
    "slope_count": ("op: prelu\nshape: {x: [2, 3], w: [2]}", 2, "one for each channel"),
    "missing_axis": ("op: sum\nattrs: {axis: 2}\nshape: [2]", 3, "there is no axis 2"),
    "negative_size": ("op: relu\nshape: [2, -1]", 2, "whole numbers from 0"),
    "bare_sizes": ("op: relu\nshapes: [4, 33]", 2, "write [[4, 33]] for one shape"),
    "no_tests": (HEAD + "dtypes: []", 3, "lists nothing"),
    "comma": (HEAD + "tolerance:\n  rtol: 0,001", 4, "decimal comma; write 0.001"),
    "comma_in_map": (HEAD + "tolerance: {rtol: 0,001}", 3, "decimal comma"),
    "comma_in_list": ("op: relu\ninputs:\n  x: {values: [1,5, 2,25]}", 3, "decimal comma"),
    "too_large": ("op: relu\ndtype: fp16\ninputs:\n  x:\n    values:\n    - 1\n    - 70000", 7, "float16 cannot hold 70000"),
    "fraction": ("op: relu\ndtype: int32\ninputs: {x: {values: [1.5]}}", 3, "int32 cannot hold"),
    "range": (HEAD + "dtype: uint8\ninputs: {x: {gen: randint, high: 300}}", 4, "cannot hold 299"),
    "ragged": ("op: relu\ninputs:\n  x: {values: [[1, 2], [3]]}", 3, "ragged"),
    "value_count": ("op: relu\ninputs:\n  x: {shape: [2, 2], values: [1, 2]}", 3, "make [2]"),
    "tab": ("op: relu\ninputs:\n\tx: {values: [1]}", 3, "a tab is used for indentation"),
    "open_bracket": ("op: relu\nshape: [2, 3\ndtype: fp16", 2, "close the bracket"),
    "parameter": (HEAD + "inputs: {x: {gen: gaussian, sigm: 1}}", 3, "did you mean 'sigma'?"),
    "unknown_input": (HEAD + "inputs: {z: {gen: gaussian}}", 3, "relu has no input 'z'"),
    "forgot_backward": (HEAD + "inputs: {dy: {gen: gaussian}}", 3, "add `backward: true`"),
    "attr": ("op: softmax\nshape: [2]\nattrs: {axes: 1}", 3, "did you mean 'axis'?"),
    "attr_value": ("op: dropout\nshape: [2]\nattrs: {p: 1.5}", 3, "between 0 and 1"),
    "chain": ("op: [dropout, softmax]\nshape: [2]", 1, "would hide which elements"),
    "convention": ("op: prelu_grad\nshape: [2]\nconvention: postive", 3, "'positive'?"),
    "tolerance_output": (HEAD + "tolerance:\n  dw: exact", 4, "neither a dtype nor an output"),
    "tolerance_number": (HEAD + "tolerance: 1e-3", 3, "write {rtol: 0.001}"),
    "expect_shape": (HEAD + "expect: {y: {values: [1]}}", 3, "y must be [2]"),
    "no_reason": (HEAD + "skip: true", 3, "needs a reason"),
    "missing_file": (HEAD + "inputs: {x: {file: gone.npy}}", 3, "cannot read"),
    "pickle": ("op: relu\ninputs: {x: {file: ../objects.npy}}", 2, "not a .npy file of numbers"),
    "raw_size": (HEAD + "inputs: {x: {file: ../three.bin}}", 3, "holds 12 bytes"),
    "code": (HEAD + "inputs: {x: {expr: \"__import__('os').system('touch built')\"}}", 3, "not a plain name"),
    "expr_name": ("op: maximum\nshape: [2]\ninputs: {y: {expr: z + 1}}", 3, "unknown name 'z'"),
    "object": (HEAD + "name: !!python/object/apply:os.system ['touch built']", 3, "plain data"),
    "deep": ("op: " + "[" * 100_000, 1, "nested deeper than the limit of 64"),
    "aliases": (BOMB, 7, "with aliases expanded"),
    "cycle": (HEAD + "cases: &a [{cases: *a}]", 3, "no finished anchor"),
    "many_tests": (
        f"op: sum\nshapes: {[[n] for n in range(600)]}\nattrs: {[{'axis': 0}] * 600}",
        1,
        "limit of 250,000 tests",
    ),
    "huge_file": (HEAD + "# " + "x" * (17 << 20), 1, "limit of 16 MiB"),
    "control": (HEAD + "name: a\x07b", 3, "U+0007"),
}  # fmt: skip


@pytest.fixture(scope="module")
def refusal(shared_project):
    for name, (text, _, _) in WRONG.items():
        shared_project.write(f"cases/{name}.yaml", text.encode())
    shared_project.write("cases/good.yaml", HEAD)
    shared_project.write("three.bin", bytes(12))
    np.save(shared_project.folder / "objects.npy", np.array([{}]), allow_pickle=True)
    shared_project.write("kernels.py", "def relu(x):\n    open('ran', 'w')\n")
    return shared_project.optest("run", "-b", "kernels.py")


@pytest.mark.parametrize("name", WRONG)
def test_message(refusal, name):
    _, line, words = WRONG[name]
    said = [text for text in refusal.err.splitlines() if f"cases/{name}.yaml" in text]
    assert any(f"{name}.yaml:{line}: " in text and words in text for text in said), said


def test_nothing_runs(refusal, shared_project):
    assert refusal.code == 2
    assert "good.yaml" not in refusal.text
    assert not (shared_project.folder / "ran").exists()
    assert not (shared_project.folder / "built").exists()


def test_all_problems_of_one_file_show_at_once(project):
    text = """
        op: matmul
        dtypes: [float32, flaot16]
        tolerence: exact
        timeout: soon
        shapes:
          - {a: [2, 3], b: [4, 5]}
          - [2, x]
        """
    project.write("case.yaml", text)
    finished = project.optest("validate", "case.yaml")
    assert finished.code == 2
    assert [line.split(":")[2] for line in finished.err.splitlines()] == ["2", "3", "4", "6", "7"]


def test_the_references_memory_counts_where_it_cannot_work_in_blocks(project):
    shape = f"shape: [{host.usable_memory() // 16 // 1024}, 1024]"
    project.write("rows.yaml", f"op: var\nattrs: {{axis: 1}}\n{shape}")
    project.write("mean.yaml", f"op: mean\n{shape}")
    project.write("all.yaml", f"op: var\n{shape}")
    assert project.optest("validate", "rows.yaml", "mean.yaml").code == 0
    assert "would not fit in memory" in project.optest("validate", "all.yaml").err


def test_a_test_too_large_for_memory_is_refused_alone(project):
    project.write("cases/a.yaml", "op: relu\nshapes: [[1000000, 1000000, 1000], [3]]\n")
    finished = project.run()
    assert finished.statuses == ["error", "pass"]
    assert "cases/a.yaml:1: " in finished.results[0]["message"]
    assert "would not fit in memory" in finished.results[0]["message"]
    assert project.optest("validate").code == 2
    assert "would not fit" in project.optest("gen-golden", "--max-size", "9999999GiB").err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["csaes"], "no such file or folder; did you mean 'cases'?"),
        (["cases/a.yaml::relu/float32/3"], "did you mean 'relu/float32/2'?"),
        (["-b", "nunpy"], "did you mean 'numpy'?"),
        (["-b", "numpy:fast"], "has no mode 'fast'"),
        (["-b", "gone.py"], "gone.py: no such backend file"),
        (["-b", "broken.py"], "broken.py:2: ZeroDivisionError"),
        (["-b", "dies.py"], "dies.py cannot start: killed by SIGABRT"),
        (["-b", "arrays.py"], "arrays.py:1: ARRAYS cannot be 'troch'; did you mean 'torch'?"),
        (["-k", "(relu and"], "cannot read -k"),
        (["--op", "rleu"], "did you mean 'relu'?"),
        (["--junit", "cases/a.yaml"], "would overwrite"),
    ],
)
def test_bad_usage(project, arguments, words):
    project.write("cases/a.yaml", HEAD)
    project.write("broken.py", "# comment\n1 / 0\n")
    project.write("dies.py", "import os\nos.abort()\n")
    project.write("arrays.py", "ARRAYS = 'troch'\n")
    finished = project.optest("run", *arguments)
    assert finished.code == 2
    assert words in finished.err


def test_a_backend_file_is_validated_in_a_project_with_no_cases(project):
    project.write("k.py", "def f(x): return x")
    project.write("k.yaml", "{type: python, source: k.py, op: relu, call: f(x)}")
    assert project.optest("validate", "-b", "k.yaml").out == "1 backend, no problems\n"
    assert project.optest("validate", "cases", "-b", "k.yaml").code == 2
    project.write("k.yaml", "{type: python, source: k.py, op: relu, cal: f(x)}")
    assert "k.yaml:1: " in project.optest("validate", "-b", "k.yaml").err
