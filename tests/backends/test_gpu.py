"""`pytest -m gpu`: what only a real device can show."""

import subprocess
import sys
from contextlib import suppress

import cuda_harness as cuda
import ptx_card
import ptx_harness
import pytest
from harness import ROOT, kinds, needs
from ptx_forms import every_form

from optest.backends.emulation import NotEmulated

pytestmark = pytest.mark.gpu


def skip_unless(check, reason):
    """In a process of its own, which leaves this one without a CUDA context."""
    if subprocess.run([sys.executable, "-c", check], capture_output=True).returncode:
        pytest.skip(reason)


@pytest.fixture(scope="module", autouse=True)
def gpu():
    skip_unless("import cupy; assert cupy.cuda.runtime.getDeviceCount()", "needs CuPy and a GPU")


def test_cupy(project):
    finished = project.run(
        ROOT / "cases", "-b", "cupy", "-k", "smoke or starter", "--exam", "quick", "-q"
    )
    assert finished.code == 0, finished.text


@needs(programs=["nvcc"])
def test_the_built_in_kernels(project):
    finished = cuda.run_built_in(project, "cuda")
    assert not any(result["notes"] for result in finished.results)


def test_the_built_in_kernels_through_nvrtc(project):
    cases = cuda.shipped_cases("sum", "matmul")
    finished = project.run(*cases, "-b", "cuda", "-j", "1", "-q", env=cuda.WITHOUT_NVCC)
    assert finished.code == 0, finished.text


@needs(programs=["nvcc"])
def test_the_example(project):
    finished = project.run(*cuda.shipped_cases("relu", "softmax"), "-b", cuda.EXAMPLE, "-q")
    assert finished.code == 0, finished.text


@needs(programs=["nvcc"])
def test_device_guards_and_a_new_worker_after_a_sticky_error(project):
    finished = cuda.run_sample(project, "fault_cases.yaml", "faults.yaml")
    cuda.check_faults_that_bands_show(finished)
    assert kinds(finished.one("read_past_end")) == ["mismatch"]
    assert "illegal memory access" in finished.one("null_dereference")["message"]


@needs(programs=["nvcc"])
def test_calls_of_every_style(project):
    cuda.check_styles(cuda.run_sample(project, "cases.yaml", "styles.yaml"))


@needs(programs=["nvcc"])
def test_setup_reaches_the_devices_globals(project, run_entries):
    project.write("ops.cu", cuda.CONSTANTS)
    results = run_entries(project, {"type": "cuda", "source": "ops.cu"}, {"setup": cuda.SET_UP})
    assert results["setup"]["status"] == "pass"


def test_bench_uses_device_events(project):
    project.write("cases/a.yaml", "{op: matmul, shape: [256, 256]}")
    finished = project.optest("bench", "-b", "cuda", "-b", "cupy")
    assert finished.code == 0, finished.text
    assert finished.out.count("timed by the device's clock") == 2
    assert "4 timed" in finished.out


def test_triton(project):
    skip_unless("import torch, triton; assert torch.cuda.is_available()", "needs Triton on CUDA")
    example = ROOT / "examples" / "triton" / "kernels.yaml"
    cases = cuda.shipped_cases("softmax")
    finished = project.run(*cases, "-b", example, "-k", "smoke or layouts", "-q")
    assert finished.code == 0, finished.text
    assert "interpreter" not in finished.out


ALLOCATING = """
    import {arrays} as xp
    ARRAYS = "{arrays}"

    def relu(x):
        y = xp.empty_like(x)
        y[x > 0] = x[x > 0]
        return y

    def neg(x):
        y = xp.empty_like(x)
        y[...] = -x
        return y
    """


@pytest.mark.parametrize("arrays", ["cupy", "torch"])
def test_poison_reaches_what_a_kernel_allocates_on_the_device(project, arrays):
    project.write(
        "cases/a.yaml",
        "{shape: [33, 65], dtypes: [float32, bfloat16], cases: [{op: relu}, {op: neg}]}",
    )
    project.write("k.py", ALLOCATING.format(arrays=arrays))
    finished = project.run("-b", "k.py", "--device", "cuda:0")
    assert [kinds(result)[:1] for result in finished.results] == [["unwritten"]] * 2 + [[]] * 2
    assert finished.statuses[2:] == ["pass"] * 2


def test_torch_declares_the_precision_of_its_cuda_kernels(project):
    cases = "[{op: softmax, shape: [64, 1000]}, {op: tanh, shape: [9999]}, {op: matmul, shape: {a: [16, 8192], b: [8192, 16]}}]"
    project.write(
        "cases/a.yaml", f"{{dtypes: [float16, bfloat16, float32], backward: true, cases: {cases}}}"
    )
    finished = project.run("-b", "torch", "--device", "cuda:0")
    assert set(finished.statuses) == {"pass"}, finished.text


@needs(programs=["nvcc", "c++"])
def test_the_emulator_gives_the_cards_bits(tmp_path):
    compared, differing = 0, []
    for form, theirs in ptx_card.results(list(every_form()), tmp_path).items():
        with suppress(NotEmulated):
            ours = ptx_harness.run(form.body, form.output, *form.inputs)
            compared += 1
            if form.values(ours).tobytes() != form.values(theirs).tobytes():
                differing.append(form.opcode)
    assert (compared > 1000, differing) == (True, [])
