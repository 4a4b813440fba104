"""The framework backends, and what other packages add."""

import fnmatch
import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, environment, needs

from optest.backends.frameworks.coverage import mapped_ops

STARTER = ROOT / "cases" / "starter"
KNOWN = ROOT / "examples" / "known-failures"
COMPILED = ("torch:compile", "jax:jit", "mindspore:graph", "mindspore:fused")
# The known failures are those of the CPU's kernels.
ON_THE_CPU = ("--device", "cpu", "-j", 1)
# JAX truly fails the case that is left out: its autodiff sums the gradient too coarsely.
SELECTED = ("-k", "not shared_slope/float16/x=1x64x112x112", *ON_THE_CPU)
MODES = [
    pytest.param(f"{name}:{mode}", marks=needs(name))
    for name, modes in {
        "mindspore": ("pynative", "graph", "fused"),
        "torch": ("eager", "compile"),
        "jax": ("jit", "eager"),
    }.items()
    for mode in modes
]
FRAMEWORKS = [
    pytest.param(name, marks=needs(name)) for name in ("torch", "jax", "mindspore", "onnxruntime")
]
# oneDNN has other kernels, and so other faults, for each instruction set. Those of AVX2 and
# AVX-512 are listed; those of later extensions, such as AMX, are not.
LISTED_KERNELS = {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"}


def tags_of_other_cpus():
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text() if cpu.exists() else ""
    elsewhere = {
        "avx512": "avx512bw" not in flags,
        "avx512_vnni": "avx512_vnni" not in flags,
        "no_avx512": "avx512bw" in flags,
        "no_vnni": "vnni" in flags,
    }
    return [tag for tag, applies in elsewhere.items() if applies]


def conventions(run, op):
    return " ".join(r["convention"] or "" for r in run.results if r["op"] == op)


@pytest.mark.parametrize("backend", MODES)
def test_the_starter_files_pass_and_leave_nothing_behind(project, tmp_path_factory, backend):
    temporary = tmp_path_factory.mktemp("temporary")
    run = project.run(STARTER, "-b", backend, *SELECTED, env={"TMPDIR": str(temporary)})
    assert set(run.statuses) == {"pass"}, run.text
    assert ("negative" in conventions(run, "prelu_grad")) != backend.startswith("jax")
    assert os.listdir(project.folder) == ["report.json"]
    assert os.listdir(temporary) == []
    assert run.err == ""


def with_known_failures(project, backend, *selection):
    known = KNOWN / f"{backend.partition(':')[0]}.yaml"
    options = ("-b", backend, "--known", known, "-q", *ON_THE_CPU, *selection)
    run = project.run(ROOT / "cases", *options, env=LISTED_KERNELS)
    assert run.code == 0, run.text
    assert run.report["warnings"] == []
    assert all(r["message"] for r in run.results if r["status"] == "skip")
    return run


@pytest.mark.parametrize("backend", [mode for mode in MODES if mode.values[0] in COMPILED])
def test_level0_in_compiled_modes(project, backend):
    # Inductor runs a C++ compiler for each test. `.ci/frameworks` runs what is left out here.
    part = "--shard=1/64" if backend == "torch:compile" else "--shard=1/8"
    run = with_known_failures(project, backend, "--tag=level0", "--exclude-tag=starter", part)
    assert run.statuses.count("pass") > 0.7 * len(run.statuses)


@needs("torch")
def test_what_torch_cannot_compile_is_a_skip_with_its_own_reason(project):
    cases = "[{op: scaled_matmul, dtype: int8}, {op: quantize, attrs: {scale: 0.05}}]"
    project.write("cases/a.yaml", f"{{shape: [7, 128], cases: {cases}}}")
    finished = project.run("-b", "torch:compile", *ON_THE_CPU)
    assert finished.statuses == ["skip"] * 2, finished.text
    lacking, untraced = (result["message"] for result in finished.results)
    assert "takes only float8" in lacking
    assert untraced.startswith("torch.compile cannot trace it: ")


@needs("torch")
def test_inductor_is_given_the_layout_that_its_float8_product_needs(project):
    project.write("cases/a.yaml", "{op: scaled_matmul, dtype: float8_e4m3fn, shape: [7, 128]}")
    assert project.run("-b", "torch:compile", *ON_THE_CPU).statuses == ["pass"]


@pytest.mark.parametrize(
    ("backend", "faults"),
    [
        pytest.param(
            "torch",
            ["floor_divide/*/bfloat16", "floor_divide/*/float16", "hswish/nonfinite"],
            marks=needs("torch"),
        ),
        pytest.param(
            "mindspore", ["maximum/nonfinite", "logsigmoid/*/float32"], marks=needs("mindspore")
        ),
        pytest.param("onnxruntime", ["max/nonfinite"], marks=needs("onnxruntime")),
    ],
)
def test_the_suite_shows_a_librarys_faults(project, backend, faults):
    ops = [f"--op={fault.partition('/')[0]}" for fault in faults]
    run = with_known_failures(project, backend, "--exclude-tag=exam", *ops)
    red = [result["id"] for result in run.results if result["status"] == "xfail"]
    assert all(fnmatch.filter(red, f"*::{fault}/*") for fault in faults)


@pytest.mark.parametrize("backend", [each for each in FRAMEWORKS if each.values != ("jax",)])
def test_a_sample_of_the_suite_shows_no_other_faults(project, backend):
    run = with_known_failures(project, backend, "--exam=quick", "--shard=1/32")
    assert run.statuses.count("pass") > 5 * run.statuses.count("xfail") > 0


@pytest.mark.parametrize("backend", FRAMEWORKS)
def test_the_small_inputs_of_known_faults_are_red(project, backend):
    options = (
        "-b",
        backend,
        *ON_THE_CPU,
        *(f"--exclude-tag={tag}" for tag in tags_of_other_cpus()),
    )
    # Or each red test would be tried again in a new worker, which imports the library anew.
    options += ("--known", project.write("all.yaml", "xfail: [{reason: known, strict: false}]"))
    run = project.run(KNOWN / "smallest" / f"{backend}.yaml", *options, env=LISTED_KERNELS)
    red = {r["name"] for r in run.results if r["status"] == "xfail"}
    # These depend on the number of threads, and on what fresh memory holds.
    excused = {"sum_across_threads", "empty_result_unwritten"}
    if backend == "mindspore":
        # Each is right by chance where that memory holds zeros, as it may despite `before`.
        unwritten = {"mean_of_nothing", "truth_of_nothing", "gemm_of_no_depth"}
        assert red & unwritten
        excused |= unwritten
    if backend == "jax" and not importlib.metadata.version("jax").startswith("0.10."):
        excused |= {"max_drops_nan", "div_gradient_overflows"}  # mended by 0.12
    assert red >= {r["name"] for r in run.results} - excused


@pytest.mark.parametrize("backend", FRAMEWORKS)
def test_a_missing_dtype_is_a_skip_and_a_bad_input_is_a_refusal(project, backend):
    project.write(
        "cases.yaml",
        """
        cases:
          - {name: strided, op: relu, shape: [3, 5], layout: strided}
          - {name: narrow, op: softmax, shape: [3, 5], dtype: float8_e5m2}
          - {name: bad, op: matmul, shape: {a: [2, 3], b: [4, 5]}, expect: {error: true}}
        """,
    )
    run = project.run("cases.yaml", "-b", backend, *ON_THE_CPU)
    assert run.one("strided")["status"] == ("pass" if backend == "torch" else "skip")
    assert run.one("bad")["status"] == "pass"
    if backend != "jax":
        assert run.one("narrow")["status"] == "skip"


@needs("mindspore")
def test_a_skip_under_autodiff_spoils_no_later_gradient(project):
    project.write(
        "cases.yaml",
        """
        cases:
          - {op: local_response_norm_grad, shape: [3, 6, 5, 7], attrs: {size: 2}}
          - {op: layer_norm, shape: [3, 4, 5, 7], dtype: float16, attrs: {axis: -2}, backward: true}
        """,
    )
    run = project.run("cases.yaml", "-b", "mindspore", *ON_THE_CPU)
    assert run.statuses == ["skip", "pass", "pass"]


@needs("onnxruntime")
def test_inserted_casts_are_noted(project):
    project.write("cases.yaml", "{op: softplus, shape: [5], dtypes: [float16, float32]}")
    half, single = project.run("cases.yaml", "-b", "onnxruntime", "-j", 1).results
    assert "float32" in half["notes"][0]
    assert not single["notes"]


@pytest.mark.parametrize("name", ["torch", "jax", "mindspore", "onnxruntime"])
def test_a_missing_framework_says_what_to_install_and_is_still_listed(project, name):
    for module in (name, "onnx"):
        project.write(f"site/{module}.py", "raise ImportError('not here')")
    hidden = {"PYTHONPATH": f"{project.folder / 'site'}{os.pathsep}{ROOT}"}
    run = project.run(STARTER / "hswish.yaml", "-b", name, env=hidden)
    assert run.code == 2
    assert "pip install" in run.text
    assert name in project.optest("ops", "hswish", env=hidden).out


def test_ops_leaves_out_a_backend_that_lacks_the_op(project):
    described = project.optest("ops", "prelu_grad").out
    assert "mindspore" in described
    assert "onnxruntime" not in described


def test_another_package_adds_an_op_and_a_backend(project):
    project.write("site/acme-1.0.dist-info/METADATA", "Name: acme\nVersion: 1.0\n")
    project.write(
        "site/acme-1.0.dist-info/entry_points.txt",
        "[optest.ops]\nacme = acme\n[optest.backends]\nacme = acme:KIND\n",
    )
    project.write(
        "site/acme.py",
        """
        from optest.backends.arrays import NumpyArrays
        from optest.backends.functions import FunctionKernel
        from optest.backends.registry import Kind
        from optest.backends.stepwise import StepwiseBackend
        from optest.ops.record import Input, Op

        twice = Op("twice", lambda x: 2 * x, None, (Input("x"),))
        KIND = Kind("acme:Acme", "Acme's kernels", ("right", "wrong"))

        class Acme(StepwiseBackend):
            def __init__(self, request):
                self.factor = 3 if request.mode == "wrong" else 2

            def environment(self):
                return {}

            def prepare_step(self, step, layout):
                return FunctionKernel(lambda x: x * self.factor, step, NumpyArrays())
        """,
    )
    project.write("cases.yaml", "{op: twice, shape: [5]}")
    site = {"PYTHONPATH": f"{project.folder / 'site'}{os.pathsep}{ROOT}"}
    run = project.run("cases.yaml", "-b", "acme", "-b", "acme:wrong", env=site)
    assert run.statuses == ["pass", "fail"]
    assert "twice" in project.optest("ops", env=site).out
    assert project.optest("fuzz", "twice", "-b", "acme", "-n", 20, env=site).code == 0
    assert "wrote fuzz-twice" in project.optest("fuzz", "twice", "-b", "acme:wrong", env=site).out
    project.write("k.c", "void twice(float *x, float *y, int n) { while (n--) y[n] = 2 * x[n]; }")
    project.write("k.yaml", "{type: c, op: twice, source: k.c, call: 'twice(x, y, int32(x.size))'}")
    assert project.run("cases.yaml", "-b", "k.yaml", env=site).statuses == ["pass"]

    project.write("site/acme.py", "raise RuntimeError('broken')")
    broken = project.run("cases.yaml", env=site)
    assert broken.code == 2
    assert "uninstall acme" in broken.text
    assert project.run(STARTER / "hswish.yaml", env=site).code == 0


@pytest.mark.parametrize("backend", FRAMEWORKS)
def test_the_listed_ops_are_those_that_have_a_kernel(backend):
    package = f"optest.backends.frameworks.{backend}"
    code = f"import {package}.kernels as k; print(*k.KERNELS)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert set(printed.splitlines()[-1].split()) == mapped_ops(backend)
