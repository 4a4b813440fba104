"""The source's constants, `setup`, spread lists and globs, in C, C++ and CUDA."""

import subprocess

import cuda_harness as cuda
import pytest
from cuda_harness import CONSTANTS, SET_UP
from harness import needs

pytestmark = needs(programs=["cc", "c++"])
C = """
#include <stddef.h>
enum mode { copy, relu };
#define SLOPE 0.25f
#define WIDE (1LL << 40)
#define TILE 8
#define LANES (16 / sizeof(OPTEST_T))
typedef struct { short rows; long cols; } size;
static struct { float floor; int is_on; } config = {-5, 0};
static const size *known;
static size own;
int runs;

static int start(int is_on) { config.is_on = is_on; return 7; }
static const size *sized(int rows, int cols) { own.rows = rows, own.cols = cols; return &own; }
void apply(const float *x, float *y, size_t rows, unsigned char cols, enum mode mode) {
  for (size_t i = 0; i < rows * cols; i++) y[i] = mode == relu && x[i] < 0 ? 0 : x[i];
}
void by_struct(const float *x, float *y, size s) { apply(x, y, s.rows, s.cols, relu); }
void leaky(const float *x, float *y, long n, double slope, long long wide) {
  while (n--) y[n] = x[n] < 0 && wide == WIDE ? x[n] * slope : x[n];
}
void tiles(const float *x, float *y, float *work, int whole, int rest) {
  for (int i = 0; i < TILE; i++) work[i] = 0;
  apply(x, y, whole * TILE + rest, 1, relu);
}
int configured(const float *x, float *y) {
  for (long n = known->rows * known->cols; n--;) y[n] = x[n] < 0 ? config.floor : x[n];
  return !config.is_on;
}
void by_own(const float *x, float *y) { by_struct(x, y, own); }
"""
CPP = """
namespace ops {
enum class Mode : unsigned char { Copy, Relu };
constexpr int lanes = 4;
struct Size { int rows, cols; };
template <class T> void deduced(const T *x, T *y, long rows, long cols, Mode mode) {
  for (long i = 0; i < rows * cols; i++) y[i] = mode == Mode::Relu && x[i] < 0 ? 0 : x[i];
}
void plain(const float *x, float *y, int n, Mode mode) { deduced(x, y, n, 1, mode); }
}
"""
BARE = "call: apply(x, y, *x.shape, RELU)\ngrid: ceil_div(x.size, BLOCK)\nblock: BLOCK"
SETUP = "setup: [start(int32(1)), 'known = sized(*x.shape)', config.floor = 0.0]\nsuccess: 0\n"
IN_CPP = "type: cpp\nsource: ops.cpp\ncall: "
LIBRARY = "library: libops.so\ncall: "
RIGHT = {
    "enum": "call: apply(x, y, *x.shape, relu)",
    "cast": "call: apply(x, y, size_t(x.shape[0]), *uint8(x.shape[1:]), int32(relu))",
    "struct": "call: by_struct(x, y, struct(*x.shape))",
    "macros": (
        "op: leaky_relu\ncall: leaky(x, y, int64(x.size), SLOPE, WIDE)",
        {"attrs": {"alpha": 0.25}},
    ),
    "arithmetic": (
        "scratch: {work: 'T[2 * LANES]'}\n"
        "call: tiles(x, y, work, int32(x.size // TILE), int32(x.size % TILE))"
    ),
    "setup": SETUP + "call: configured(x, y)",
    "setup_struct": (
        "setup: own = struct(cols=int64(x.shape[1]), rows=int16(x.shape[0]))\ncall: by_own(x, y)"
    ),
    "scoped": IN_CPP + "ops::plain(x, y, int32(x.size * ops::lanes // 4), ops::Mode::Relu)",
    "deduced": IN_CPP + "ops::deduced(x, y, *x.shape, ops::Mode::Relu)",
    "glob": "source: [parts/**/*.c]\ncall: outer(x, y, int32(x.size), ONLY_HERE)",
    "library": LIBRARY + "apply(x, y, *size_t(x.shape), int32(1))",
}
WRONG = {
    "other_enum": "call: apply(x, y, *x.shape, copy)",
    "half_set_up": SETUP.replace(", config.floor = 0.0", "") + "call: configured(x, y)",
}
MISTAKES = {
    "unknown": ("call: apply(x, y, *x.shape, RELU)", "unknown name 'RELU'; the source has no"),
    "scoped_unknown": (IN_CPP + "ops::plain(x, y, int32(1), ops::Gelu)", "name 'ops::Gelu'"),
    "too_large": ("call: apply(x, y, int64(1), WIDE, relu)", "WIDE does not fit `unsigned char"),
    "fraction": ("call: apply(x, y, SLOPE, TILE, relu)", "that cannot hold 0.25"),
    "count": ("call: apply(x, y, *x.shape, *x.shape)", "the call has 6 arguments"),
    "not_a_list": ("call: apply(x, y, *x.size)", "* spreads a list, which x.size is not"),
    "cast_of_many": ("call: by_struct(x, y, &struct(int32(*x.shape)))", "as in *int32(x.shape)"),
    "no_global": ("setup: missing = 1\ncall: by_own(x, y)", "missing"),
    "no_prototype": (LIBRARY + "apply(x, y, *x.shape, int32(1))", "'*x.shape' has no C type"),
}


@pytest.fixture(scope="module")
def results(shared_project, run_entries):
    project = shared_project
    project.write("ops.c", C)
    project.write("ops.cpp", CPP)
    project.write("parts/a/inner.c", "float inner(float x) { return x < 0 ? 0 : x; }")
    project.write(
        "parts/b.c",
        "#define ONLY_HERE 3\nfloat inner(float);\n"
        "void outer(const float *x, float *y, int n, int k) { while (n-- * k) y[n] = inner(x[n]); }",
    )
    project.write("parts/c.c", "int unrelated;")
    build = ["cc", "-shared", "-fPIC", "-o", "libops.so", "ops.c"]
    subprocess.run(build, cwd=project.folder, check=True)
    entries = RIGHT | WRONG | {name: entry for name, (entry, _) in MISTAKES.items()}
    return run_entries(project, {"type": "c", "source": "ops.c"}, entries)


@pytest.mark.parametrize("name", [*RIGHT, *WRONG])
def test_the_source_gets_the_values(results, name):
    assert results[name]["status"] == ("pass" if name in RIGHT else "fail"), results[name]


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_explained_at_its_line(results, name):
    message = results[name]["message"]
    assert results[name]["status"] == "error"
    assert message.startswith("kernels.yaml:") and MISTAKES[name][1] in message
    assert "ref_" not in message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("call: f(&struct(*[n for n in x.shape]), y)", "'f(&struct(*[n for n in x.shape]), y)'"),
        ("call: f(x, y, int32(x.size ^ 2))", "a power is written **"),
        ("call: f(x, y, &struct(int32(1),, x))", "cannot read 'f(x, y, &struct(int32(1),, x))'"),
        ("call: f(x, y, &int33(1))", "unknown function '&int33'"),
        ("call: f(x, y, int32(n))", "unknown name 'n'"),
        ("call: f(x, y, TILE + 1)", "'TILE + 1' has no C type"),
        ("call: f(x, y)[0]", "is not one call"),
        ("call: y, z = f(x)", "returns one number"),
        ("call: f(x, y)\nsetup: a, b = g()", "one global at a time"),
        ("call: f(x, y)\nsetup: a = n", "unknown name 'n'"),
        ("call: f(x, y)\nlibrary: ops.c\nsource: '*.cc'", "there is no '*.cc'"),
    ],
)
def test_a_slip_is_found_without_building(project, keys, words):
    project.write("ops.c", C)
    source = "" if "source" in keys else "source: ops.c\n"
    project.write("k.yaml", f"type: c\nop: relu\n{source}{keys}\n")
    finished = project.optest("validate", "-b", "k.yaml")
    assert finished.code == 2 and words in finished.err and "k.yaml:" in finished.err


def test_setup_is_not_timed(project):
    project.write(
        "ops.c",
        """
        #include <stdio.h>
        static void note(char what) { FILE *log = fopen(LOG, "a"); fputc(what, log); fclose(log); }
        void start(void) { note('s'); }
        void relu(const float *x, float *y) { note('c'); *y = *x < 0 ? 0 : *x; }
        """,
    )
    log = project.folder / "log"
    keys = f"defines: {{LOG: '\"{log}\"'}}\nsetup: start()\ncall: relu(x, y)"
    project.write("k.yaml", f"type: c\nop: relu\nsource: ops.c\n{keys}")
    project.write("c.yaml", "op: relu\nshape: [1]")
    assert project.optest("bench", "c.yaml", "-b", "k.yaml").code == 0
    assert log.read_text().startswith("sc") and "cccc" in log.read_text()


def test_emulated_cuda(project, run_entries):
    project.write("ops.cu", CONSTANTS)
    entries = {"bare": BARE, "setup": SET_UP, "unset": SET_UP.replace("config.floor = 0, ", "")}
    top = {"type": "cuda", "source": "ops.cu"}
    results = run_entries(project, top, entries, backend="kernels.yaml:emulate")
    assert [result["status"] for result in results.values()] == ["pass", "pass", "fail"]


@needs("cupy", "nvidia", programs=["nvcc"])
@pytest.mark.parametrize("env", [{}, cuda.WITHOUT_NVCC], ids=["nvcc", "nvrtc"])
def test_nvidias_compilers_give_the_constants(project, run_entries, env):
    kernel = (
        CONSTANTS.partition("__constant__")[0] + "__global__ void apply(float *, char, Mode) {}"
    )
    project.write("bare.cu", kernel)
    project.write("ops.cu", CONSTANTS)
    bare = "source: bare.cu\ngrid: 1\nblock: BLOCK\ncall: apply(y, {}, RELU)"
    entries = {
        "fits": bare.format("BLOCK"),
        "too_large": bare.format("int8(BLOCK * BLOCK)"),
        "unknown": bare.format("OTHER"),
        "setup": SET_UP,
    }
    top = {"type": "cuda", "source": "ops.cu"}
    results = run_entries(project, top, entries, "--build-only", env=env)
    assert results["fits"]["message"] == "built, but not run"
    assert "int8 cannot hold 1024" in results["too_large"]["message"]
    assert "unknown name 'OTHER'" in results["unknown"]["message"]
    assert ("there is no nvcc" if env else "built, but not run") in results["setup"]["message"]
