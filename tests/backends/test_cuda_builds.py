"""`--build-only`, with the real nvcc and NVRTC. None of it needs a GPU."""

import os
import re
import shutil

import cuda_harness as cuda
import pytest
from harness import ROOT, needs

BOTH = "flags: [-gencode, 'arch=compute_80,code=sm_80', -gencode, 'arch=compute_90,code=sm_90']\n"


def built(finished):
    return [result for result in finished.results if result["message"] == "built, but not run"]


@needs(programs=["nvcc"])
def test_the_built_in_kernels_compile_for_sm_80_and_sm_90(project):
    """As one file with one `tune`, so that each dtype takes one build and not six."""
    shutil.copytree(cuda.BUILT_IN, project.folder, dirs_exist_ok=True)
    entries = (project.folder / "kernels.yaml").read_text()
    sources = sorted(file.name for file in cuda.BUILT_IN.glob("*.cu"))
    assert sorted(set(re.findall(r"source: (.+)", entries))) == sources
    project.write("all.cu", "".join(f'#include "{name}"\n' for name in sources))
    entries = re.sub(r" +(source|tune): .+\n", "", entries)
    project.write("kernels.yaml", f"source: all.cu\ntune: {{TILE: [64]}}\n{BOTH}{entries}")
    cases = "".join(f"  - op: {op}\n" for op in cuda.BUILT_IN_OPS)
    dtypes = sorted(cuda.NARROW_AND_SINGLE) if os.environ.get("OPTEST_FULL") else ["bfloat16"]
    project.write("cases/a.yaml", f"dtypes: {dtypes}\nshape: [2, 3]\ncases:\n{cases}")
    finished = project.run("-b", "kernels.yaml", "--build-only", "-j", "1")
    assert finished.code == 0, finished.text
    assert len(built(finished)) == len(dtypes) * len(cuda.BUILT_IN_OPS)


@needs(programs=["nvcc"])
@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_the_example_compiles_and_that_is_no_pass(project, arch):
    project.write("cases/a.yaml", "{shape: [5], cases: [{op: relu, dtype: bf16}, {op: softmax}]}")
    arguments = ["--build-only", "--arch", arch, "--junit", "a.xml", "-j", "1"]
    finished = project.run("-b", cuda.EXAMPLE, *arguments)
    assert (finished.code, finished.statuses) == (0, ["skip", "skip"]), finished.text
    assert f"built the kernels of 2 tests for {arch}\nno test was run" in finished.out
    assert "pass" not in finished.out.replace(str(ROOT), "")
    assert (project.folder / "a.xml").read_text().count("<skipped") == 2
    assert project.optest("report", "report.json").code == 5


@needs(programs=["nvcc"])
def test_nvcc_rebuilds_for_a_header_that_only_the_host_sees(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    project.write("a.yaml", "{type: cuda, op: relu, source: my file.cu, call: 'relu(x, y)'}")
    project.write(
        "my file.cu",
        """
        #ifdef __CUDA_ARCH__
        using Element = float;
        #else
        #include "on host.h"
        #endif
        void relu(Element* x, float* y) {}
        """,
    )
    project.write("on host.h", "using Element = float;\n")
    assert project.run("-b", "a.yaml", "--build-only").code == 0
    project.write("on host.h", "using Element = double;\n")
    finished = project.run("-b", "a.yaml", "--build-only")
    assert (finished.code, finished.statuses) == (1, ["error"])
    assert "x (a pointer to float32) does not fit" in finished.out


@needs("cupy", "nvidia")
def test_nvrtc_shows_the_compilers_words_for_the_chosen_arch(project):
    project.write("cases/a.yaml", "{op: relu, shapes: [[5], [6]]}")
    entry = "type: cuda, op: relu, source: a.cu, grid: 1, block: 1, call: 'relu(x, y)'"
    project.write("a.yaml", f"{{{entry}, flags: -DNEWEST=800 --use_fast_math -O3}}")
    kernel = "__global__ void relu(float* x, float* y) {}\n"
    project.write("a.cu", f"{kernel}#if __CUDA_ARCH__ > NEWEST\n#error too new\n#endif\n")

    def build(arch):
        return project.run("-b", "a.yaml", "--build-only", "--arch", arch, env=cuda.WITHOUT_NVCC)

    assert len(built(build("sm_80"))) == 2
    finished = build("sm_90")
    assert (finished.code, finished.statuses) == (1, ["error", "error"])
    assert finished.out.count("a.cu(3): catastrophic error: #error directive: too new") == 1


@needs("cupy", "nvidia")
@pytest.mark.parametrize("flags", ["-arch=sm_90a", "-gencode arch=compute_90,code=sm_90"])
def test_nvrtc_builds_for_the_target_in_flags_unless_one_is_forced(project, flags):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    entry = "type: cuda, op: relu, source: a.cu, grid: 1, block: 1, call: 'relu(x, y)'"
    project.write("a.yaml", f"{{{entry}, flags: '{flags}'}}")
    kernel = "__global__ void relu(float* x, float* y) {}\n"
    project.write("a.cu", f"{kernel}#if __CUDA_ARCH__ != 900\n#error not Hopper\n#endif\n")
    arguments = ("-b", "a.yaml", "--build-only")
    assert project.run(*arguments, env=cuda.WITHOUT_NVCC).code == 0
    assert "not Hopper" in project.run(*arguments, "--arch", "sm_80", env=cuda.WITHOUT_NVCC).out


@needs(programs=["cc"])
def test_c_is_built_and_not_run(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    project.write("a.c", "#include <stdlib.h>\nvoid relu(float *x, float *y) { abort(); }\n")
    project.write("a.yaml", "{type: c, op: relu, source: a.c, call: 'relu(x, y)'}")
    finished = project.run("-b", "a.yaml", "--build-only")
    assert (finished.code, len(built(finished))) == (0, 1)


def test_nothing_to_build_is_not_a_success(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    finished = project.run("--build-only")
    assert (finished.code, built(finished)) == (5, [])


def test_with_no_gpu_the_backend_is_an_error_that_says_what_to_do(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    finished = project.run("-b", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (finished.code, ":emulate" in finished.err) == (2, True)
