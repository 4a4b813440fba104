"""Calls in the styles that C and C++ code has, and calls that do not fit their prototype."""

import subprocess
from pathlib import Path

import pytest
from harness import kinds, needs

pytestmark = needs(programs=["cc", "c++"])
SMALL = "struct(int32(x.size), float32(alpha))"


def leaky(params, small=SMALL, **case):
    return f"op: leaky_relu\nsuccess: 0\ncall: leaky({params}, {small}, int64(x.shape), y)", case


def returning(call, op="sum", code="source: sums.c", **case):
    return f"op: {op}\n{code}\ncall: y = {call}", {"attrs": {"axis": None}, **case}


@pytest.fixture(scope="module")
def results(shared_project, run_entries):
    project = shared_project
    project.write("styles.c", Path(__file__).with_name("styles.c").read_bytes())
    project.write("ready.c", "void ready(float *x, long n) { while (n--) x[n] *= x[n] > 0; }")
    project.write("ready.h", "void ready(float *x, long n);")
    compile_ready = ["cc", "-shared", "-fPIC", "-o", "libready.so", "ready.c"]
    subprocess.run(compile_ready, cwd=project.folder, check=True)
    project.write(
        "libm.c", "void erf(float *x, long n) { void ready(float *, long); ready(x, n); }"
    )
    project.write(
        "any.c",
        "void any(const OPTEST_T *x, OPTEST_T *y) {"
        " for (int i = 0; i < SIZE; i++) y[i] = x[i] > 0 ? x[i] : FLOOR; }",
    )
    project.write(
        "styles.cpp",
        """
        template <typename T> void deduced(const T *x, T *y, long n) {
          for (long i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : T(0);
        }
        struct Size { int rows, cols; };
        void overloaded(const double *, double *y, const Size &) { *y = 0; }
        void overloaded(const float *x, float *y, const Size &s) { deduced(x, y, s.rows * s.cols); }
        template <int N> static void fixed(const float *x, float *y) { deduced(x, y, N); }
        """,
    )
    project.write(
        "sums.c",
        """
        double total(const float *x, long n) { return n ? x[n - 1] + total(x, n - 1) : 0; }
        float half_total(const _Float16 *x, long n) { return n ? half_total(x + 1, n - 1) + *x : 0; }
        float single(const float *x, long n) { return (float)total(x, n); }
        int largest(const float *x, int n) {
          int at = 0;
          for (int i = 1; i < n; i++) at = x[i] > x[at] ? i : at;
          return at;
        }
        #define TOTAL(x, n) total(x, n)
        """,
    )
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "libsums.so", "sums.c"], cwd=project.folder, check=True
    )
    cpp, in_place = "type: cpp\nsource: styles.cpp\n", "inplace: {y: x}\n"
    params = "struct(bool(true), float64(alpha), int64(x.shape), x)"
    any_type = "source: any.c\ndefines: {SIZE: x.size, FLOOR: (OPTEST_T)0}\ncall: any(x, y)"
    argmax = "op: argmax\nbind: {y: int32(y)}\ncall: argmax(x, y, int32(%s), int32(x.shape[1]))"
    entries = {
        "static": "call: plain(x, y, int64(x.size))",
        "macro": "call: AS_MACRO(x, y, size_t(x.size))",
        "inline_void": "call: untyped(x, y, uint64(x.size))",
        "half_as_bits": ("call: half_bits(x, y, int32(x.size))", {"dtype": "float16"}),
        "structs": leaky(params),
        "named_fields": leaky(params, "struct(slope=float32(alpha), n=int32(x.size))"),
        "own_type": (any_type, {"dtype": "float16"}),
        "narrow_indices": argmax % "x.shape[0]",
        "two_calls": (
            "scratch: {t: 'T[x.size]'}\n"
            "call: ['plain(x, t, size_t(x.size))', 'plain(t, y, size_t(5))',"
            " 'plain(t + 5, y + 5, size_t(x.size - 5))']"
        ),
        "packed_both_ways": (
            "op: maximum_grad\nbind: {xy: 'stack(x, y, axis=-1)', dxy: 'concat(dx, dy)'}\n"
            "call: sides(xy, dout, dxy, int32(x.size))"
        ),
        "library": in_place + "library: libready.so\ncall: ready(x, int64(x.size))",
        "two_sources": in_place + "source: [ready.c, libm.c]\ncall: erf(y, int64(x.size))",
        "deduced": (cpp + "call: deduced(x, y, int32(x.size))", {"dtype": "bfloat16"}),
        "overloaded": cpp + "call: overloaded(x, y, struct(int32(x.shape[0]), int32(x.shape[1])))",
        "template_value": cpp + "call: fixed<x.size>(x, y)",
        "returned": returning("total(x, int64(x.size))"),
        "returned_half": returning("half_total(x, int64(x.size))", dtype="float16"),
        "returned_index": returning("largest(x, int32(x.size))", op="argmax", shape=[99], attrs={}),
        "returned_by_macro": returning("TOTAL(x, int64(x.size))"),
        "returned_by_library": returning("single(x, int64(x.size))", code="library: libsums.so"),
        "returned_wrong": returning("total(x, int64(x.size - 1))"),
        "returned_for_rows": returning("total(x, int64(x.size))", attrs={"axis": 1}),
        "returned_kind": returning("largest(x, int32(x.size))"),
        "refused": leaky(params.replace("true", "false")),
        "must_refuse": leaky(params.replace("true", "false"), expect={"error": True}),
        "indices_unwritten": argmax % "x.shape[0] - 1",
        "attr_ignored": (argmax % "x.shape[0]", {"attrs": {"axis": 0}, "shape": [9, 9]}),
        "count": "call: plain(x, y)",
        "width": "call: plain(x, y, int32(x.size))",
        "kind": "call: plain(x, y, float64(x.size))",
        "negative": "call: plain(x, y, int64(-1))",
        "swapped": "call: plain(y, x, size_t(x.size))",
        "dtype": ("call: plain(x, y, size_t(x.size))", {"dtype": "int32"}),
        "scalar_for_pointer": "call: plain(int64(0), y, size_t(x.size))",
        "field": leaky(params.replace("float64", "float32")),
        "fields": leaky("struct(bool(true))"),
        "no_status": "success: 0\ncall: plain(x, y, size_t(x.size))",
        "misspelt": "call: plane(x, y, size_t(x.size))",
        "header": in_place + "library: libready.so\nsource: ready.h\ncall: ready(x, int32(x.size))",
        "lossy": cpp + "call: deduced(x, y, float32(x.size))",
        "overflow": "call: half_bits(x, y, int8(200))",
    }
    return run_entries(project, {"type": "c", "source": "styles.c"}, entries)


@pytest.mark.parametrize(
    "name",
    """static macro inline_void half_as_bits structs named_fields own_type narrow_indices two_calls
    packed_both_ways library two_sources deduced overloaded template_value must_refuse returned
    returned_half returned_index returned_by_macro returned_by_library""".split(),  # noqa: SIM905
)
def test_code_runs_as_it_is(results, name):
    assert results[name]["status"] == "pass", results[name]["message"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "count",
            "the call has 2 arguments, but plain(const float *x, float *y, size_t n) takes 3",
        ),
        ("width", "int32(x.size) does not fit `size_t n` of plain; write uint64(...)"),
        ("kind", "float64(x.size) does not fit `size_t n`"),
        ("negative", "cannot hold -1"),
        ("swapped", "an output cannot be const"),
        ("dtype", "x (a pointer to int32) does not fit `const float *x`"),
        ("scalar_for_pointer", "pass a tensor, or null"),
        ("field", "its `double slope` is given float32; write float64(...)"),
        ("fields", "double slope, int64_t[4] dims, const float *x)"),
        ("no_status", "plain returns void"),
        ("returned_kind", "largest returns int, but y is float32"),
        ("misspelt", "'plane'"),
        ("header", "int32(x.size) does not fit `long"),
        ("lossy", "the call does not fit the source"),
        ("overflow", "int8 cannot hold 200"),
    ],
)
def test_a_call_that_does_not_fit_is_an_error_with_its_line(shared_project, results, name, words):
    result = results[name]
    assert result["status"] == "error"
    assert words in result["message"]
    file, line, _ = result["message"].split(":", 2)
    written = (shared_project.folder / file).read_text().split("\n")[int(line) - 1]
    assert ('"success"' if name == "no_status" else '"call"') in written


def test_a_status_other_than_success_is_an_error(results):
    assert results["refused"]["status"] == "error"
    assert results["refused"]["message"] == "leaky returned -22, and success is 0"


def test_a_returned_number_is_judged_and_stands_for_one_element(results):
    assert kinds(results["returned_wrong"]) == ["mismatch"]
    assert results["returned_for_rows"]["status"] == "skip"
    assert "returns one number, and y has" in results["returned_for_rows"]["message"]


def test_a_converted_output_keeps_its_poison(results):
    assert kinds(results["indices_unwritten"])[0] == "unwritten"


def test_a_mismatch_points_to_an_ignored_attr(results):
    assert "ignores axis" in results["attr_ignored"]["message"]
    assert "ignores" not in results["indices_unwritten"]["message"]
