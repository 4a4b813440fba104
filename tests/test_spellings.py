"""Files as people type them give the clean file's result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import optest
from optest.syntax.scalars import parse_number

CLEAN = """\
# Größen
op: hswish
dtypes: [float16, bfloat16]
shapes: [[1, 64], [64], [0, 64]]
inputs:
  x: {gen: choice, values: [.nan, .inf, -.inf, 0.005, 2.5]}
tolerance: {rtol: 0.01, atol: 0.00001, equal_nan: true}
"""
TYPED = {
    "exponents": [("0.00001", "1e-5"), ("0.005", "5e-03"), ("0.01", "1E-2")],
    "nan and inf": [(".nan, .inf, -.inf", "nan, inf, -inf")],
    "NaN and Infinity": [(".nan, .inf, -.inf", "NaN, +Infinity, -np.inf")],
    "tuples": [("[[1, 64], [64], [0, 64]]", "[(1, 64), (64,), (0,64)]")],
    "tuples in a block": [(" [[1, 64], [64], [0, 64]]", "\n- (1, 64)\n- (64,)\n- (0, 64)")],
    "tuples in maps": [("[[1, 64], [64], [0, 64]]", "[{x: (1, 64)}, {x: (64,)}, {x: (0, 64)}]")],
    "crosses": [("[[1, 64], [64], [0, 64]]", "[1x64, 64, 0x64]")],
    "quotes": [("[1, 64]", '"1x64"'), ("0.01", "'0.01'"), ("hswish", '"hswish"')],
    **{name: [("[float16", f"[{name}")] for name in ("fp16", "half", "FLOAT16", "np.float16")},
    "torch.float16": [("[float16", "[torch.float16"), ("bfloat16", "torch.bfloat16")],
    "bf16": [("bfloat16", "bf16")],
    "HSwish": [("hswish", "HSwish")],
    "hardswish": [("hswish", "hardswish")],
    "True": [("true", "True")],
    "anchors": [("{rtol: 0.01,", "{<<: &loose {rtol: 0.01, atol: 1},")],
    "document marks": [("op:", "---\nop:"), ("true}\n", "true}\n...\n---\n")],
    "no final newline": [("true}\n", "true}")],
    "pasted": [("op: ", "op:\u00a0"), ("-.inf", "−inf")],
}
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
}


def typed(changes):
    text = CLEAN
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text.encode()


FILES = {f"{name}/case.yaml": typed(changes) for name, changes in TYPED.items()}
FILES |= {f"{name}/case.yaml": content for name, content in SAVED.items()}
FILES |= {"yml/case.yml": CLEAN.encode(), "dossier à moi/case.yaml": CLEAN.encode()}


@pytest.fixture(scope="module")
def outcomes(shared_project):
    for name, content in {**FILES, "clean/case.yaml": CLEAN.encode()}.items():
        shared_project.write(f"cases/{name}", content)
    finished = shared_project.run()
    assert finished.code == 0, finished.text
    found = {}
    for result in finished.results:
        same = {k: v for k, v in result.items() if k not in ("id", "file", "line", "seconds")}
        found.setdefault(result["file"], []).append(same)
    return found


@pytest.mark.parametrize("name", FILES)
def test_same_result_as_the_clean_file(outcomes, name):
    assert len(outcomes["cases/clean/case.yaml"]) == 6
    assert outcomes[f"cases/{name}"] == outcomes["cases/clean/case.yaml"]


def test_documents_anchors_and_merge_keys(project):
    text = """
        op: PReLUGrad
        shape: &shape 2x3
        ---
        cases:
          - &first {name: a, op: relu, shape: [4], dtype: fp16}
          - <<: *first
            name: b
            dtypes: [int8, int16]
        """
    tests = optest.load_cases(project.write("case.yaml", text))
    assert [test.local_id for test in tests] == [
        "prelu_grad/float32/2x3",
        "relu/a/float16/4",
        "relu/b/int8/4",
        "relu/b/int16/4",
    ]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.floats(allow_nan=False) | st.integers(-(2**64), 2**64), st.sampled_from(["", ".17e"]))
def test_numbers_read_back_as_written(value, style):
    assert parse_number(format(value, style)) == (float(value) if style else value)


FRAGMENTS = ["op", ": ", "relu", "sum", "\n", "  ", "- ", "[", "]", "{", "}", ", ", "(", ")", "3"]
FRAGMENTS += ["shape", "shapes", "edge", "inputs", "x", "values", "gen", "cases", "attrs", "axis"]
FRAGMENTS += ["&a ", "*a", "<<", "---", "'", "expr", "nan", "-1", "1e400", "null", "\t", "expect"]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from(FRAGMENTS)), max_size=4))
def test_any_typing_gives_tests_or_a_located_problem(shared_project, insertions):
    text = CLEAN
    for place, fragment in insertions:
        text = text[:place] + fragment + text[place:]
    path = shared_project.write("fuzzed.yaml", text.encode())
    try:
        assert optest.load_cases(path)
    except optest.InputError as error:
        assert all(p.file == str(path) and p.line >= 1 for p in error.problems)
