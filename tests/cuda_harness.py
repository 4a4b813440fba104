"""What the tests of CUDA share, whether it is emulated, pretended or on a GPU."""

import json
import shlex
import shutil
import sys

from harness import ROOT, kinds

SAMPLES = ROOT / "tests" / "backends" / "cuda"
BUILT_IN = ROOT / "optest/backends/files/drivers/cuda/kernels"
EXAMPLE = ROOT / "examples" / "cuda" / "kernels.yaml"
BUILT_IN_OPS = ["relu", "hswish", "tanh", "prelu", "maximum", "minimum", "dropout", "softmax"]
BUILT_IN_OPS += [f"{op}_grad" for op in BUILT_IN_OPS] + ["sum", "matmul"]
NARROW_AND_SINGLE = {"float32", "float16", "bfloat16"}
WITHOUT_NVCC = {"NVCC": ""}
CONSTANTS = (SAMPLES / "constants.cu").read_text()
SET_UP = "setup: [config.floor = 0, count = x.size, threads = 8 * BLOCK]\ncall: launch(x, y)"


def shipped_cases(*ops):
    return [file for op in ops for file in sorted((ROOT / "cases").glob(f"*/{op}.yaml"))]


def run_built_in(project, backend, *arguments, **options):
    """Every op passes in every dtype, and a skip has one of the known reasons."""
    files = shipped_cases(*BUILT_IN_OPS)
    finished = project.run(*files, "-b", backend, "-j", "1", "-q", *arguments, **options)
    assert finished.code == 0, finished.text
    passed = [result for result in finished.results if result["status"] == "pass"]
    for op in BUILT_IN_OPS:
        forward = op.removesuffix("_grad")
        own = (
            r["dtype"]
            for r in passed
            if r["op"] == op or (r["op"] == forward and "backward" in r["variant"])
        )
        assert set(own) == NARROW_AND_SINGLE, op
    for result in finished.results:
        if result["status"] == "skip" and result["dtype"] in NARROW_AND_SINGLE:
            assert " takes no " in result["message"] or "has no kernel for" in result["message"]
    return finished


def run_sample(project, cases, backend, *arguments, **options):
    shutil.copytree(SAMPLES, project.folder, dirs_exist_ok=True)
    return project.run(cases, "-b", backend, "-j", "1", *arguments, **options)


def check_faults_that_bands_show(finished):
    def found(name):
        result = finished.one(name)
        assert result["status"] == "fail"
        return kinds(result)[0], result["findings"][0]["message"]

    assert found("unwritten_tail")[0] == "unwritten"
    assert found("write_before") == ("out_of_bounds", "wrote before the start of y, at element -1")
    assert found("write_after") == (
        "out_of_bounds",
        "wrote past the end of y, at element 303 of 303",
    )
    assert found("scratch_overrun") == (
        "out_of_bounds",
        "wrote past the end of spare, at element 4 of 4",
    )
    assert found("input_overwritten") == ("input_changed", "the kernel changed its input x")
    assert "adds to its output" in found("output_added_to")[1], found("output_added_to")
    assert found("missing_barrier")[0] in ("mismatch", "nondeterministic")
    assert finished.one("endless_loop")["status"] == "timeout"
    sound = [r["status"] for r in finished.results if r["name"].startswith("sound")]
    assert sound == ["pass"] * 4


def check_styles(finished):
    for name in ("struct", "list", "large_shared", "half", "vector", "refused"):
        assert finished.one(name)["status"] == "pass", finished.one(name)["message"]
    for name in ("wrong_half", "wrong_scalar", "large_block", "trap", "misaligned"):
        assert finished.one(name)["status"] == "error", name
    check_misfits(finished)


def check_misfits(finished):
    wrong_half, wrong_scalar = (finished.one(n)["message"] for n in ("wrong_half", "wrong_scalar"))
    assert "styles.yaml:16: x (a pointer to bfloat16) does not fit `const __half *" in wrong_half
    assert "styles.yaml:20: int64(x.size) does not fit `int" in wrong_scalar


class StandIn:
    """The environment for `stand_in/`, and what happened under it."""

    def __init__(self, project):
        command = shlex.join([sys.executable, str(SAMPLES / "stand_in" / "nvcc.py")])
        nvcc = project.write("bin/nvcc", f'#!/bin/sh\nexec {command} "$@"\n')
        nvcc.chmod(0o755)
        self.log = project.folder / "stand_in.log"
        self.env = {
            "PYTHONPATH": f"{ROOT}:{SAMPLES / 'stand_in'}",
            "STAND_IN_LOG": str(self.log),
            "NVCC": str(nvcc),
        }

    def events(self, key):
        return [e for e in map(json.loads, self.log.read_text().splitlines()) if key in e]
