"""Times whole processes, each baseline beside optest, and prints the table of docs/performance.md.

    python benchmarks/speed/measure.py [models] [large] [memory] [small] [start] [compare] [scaling]

It needs Linux, a C compiler with _Float16, pytest, PyTorch, and an otherwise idle machine.
"""

import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress
from pathlib import Path

import numpy as np

import optest

HERE = Path(__file__).resolve().parent
OPTEST = [sys.executable, "-m", "optest", "run"]
BATCH, PER_SAMPLE = 128, 64 * 112 * 112
C_TYPES = {"float16": "_Float16", "float32": "float"}
PRELU = """
op: prelu_grad
shape: [{batch}, 64, 112, 112]
dtype: {dtype}
inputs:
  dy: {{gen: gaussian, miu: -0.01, sigma: 0.001}}
  x: {{gen: gaussian, miu: 0, sigma: 0.001}}
  w: {{gen: uniform}}
tolerance: {tolerance}
"""
BY_HAND = "{float16: {rtol: 5e-3, atol: 2e-7}, float32: {rtol: 1e-4}}"
MODELS = {
    "matmul": ({"a": [4096, 4096], "b": [4096, 4096]}, {}),
    "attention": (dict.fromkeys("qkv", (1, 16, 2048, 128)), {"causal": True}),
    "cross_entropy": ({"x": [1024, 128256]}, {"reduction": "mean"}),
    "rms_norm": ({"x": [16384, 4096], "weight": [4096]}, {}),
    "linear_cross_entropy": ({"x": [64, 896], "weight": [151936, 896]}, {"reduction": "mean"}),
}


def seconds(command):
    """It must succeed."""
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def in_turns(commands, rounds):
    """The median time of each. They take turns, so that a slow spell of the machine hits all."""
    times = [[seconds(command) for command in commands] for _ in range(rounds)]
    return np.median(times, axis=0).tolist()


def memory_of(pid):
    """Bytes, by what holds them: a process and its children, and the files that they share."""
    found = {}
    with suppress(OSError, KeyError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        kibibytes = {name: int(size) for name, size in re.findall(r"(\w+): +(\d+) kB", rollup)}
        found[pid] = 1024 * (kibibytes["Pss"] - kibibytes["Pss_Shmem"])
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if link.readlink().name.startswith("memfd:"):
                    found["memfd", link.stat().st_ino] = 512 * link.stat().st_blocks
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found |= memory_of(child)
    return found


def peak_megabytes(command):
    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(memory_of(process.pid).values()))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6


def large_test(dtype, batch=BATCH, tolerance=BY_HAND):
    case = Path(f"prelu-{dtype}-{batch}-{tolerance == 'auto'}.yaml")
    case.write_text(PRELU.format(batch=batch, dtype=dtype, tolerance=tolerance))
    return [*OPTEST, case, "-b", HERE / "prelu_kernel.yaml"]


def small_tests(seeds=1):
    case, shapes = Path(f"small-{seeds}.yaml"), [[r, c] for r in range(1, 11) for c in range(1, 51)]
    ops = [
        f"{{op: {op}, seed: {seed}}}"
        for op in ("relu", "tanh", "maximum", "softmax", "sum")
        for seed in range(seeds)
    ]
    case.write_text(f"dtypes: [float32, float64]\nshapes: {shapes}\ncases: [{', '.join(ops)}]\n")
    return [*OPTEST, case, "-b", HERE / "small_kernels.py"]


def against(work, theirs, ours):
    return work, f"{theirs:.3g} s", f"{ours:.3g} s", f"{theirs / ours:.1f}× faster"


def model_test(op, shapes, attrs):
    case = Path(f"{op}.yaml")
    case.write_text(json.dumps({"op": op, "dtype": "bfloat16", "shape": shapes, "attrs": attrs}))
    return [*OPTEST, case, "-b", HERE / "model_kernels.py"]


def models():
    for op, (shapes, attrs) in MODELS.items():
        script = [sys.executable, HERE / "model_by_hand.py", op, *map(json.dumps, (shapes, attrs))]
        commands = script, model_test(op, shapes, attrs)
        yield against(f"{op}, {next(iter(shapes.values()))}", *in_turns(commands, 3))
        theirs, ours = map(peak_megabytes, commands)
        yield "its peak memory", f"{theirs:.0f} MB", f"{ours:.0f} MB", f"{ours / theirs:.2f}×"


def large():
    for dtype, c_type in C_TYPES.items():
        library = Path(f"{dtype}.so").absolute()
        build = ["cc", "-O2", "-march=native", "-shared", "-fPIC", f"-DOPTEST_T={c_type}"]
        seconds([*build, HERE / "prelu_grad.c", "-o", library])
        seconds(large_test(dtype, batch=1))  # builds the kernel, as the line above does
        script = [sys.executable, HERE / "prelu_by_hand.py", library, dtype, BATCH]
        commands = script, large_test(dtype), large_test(dtype, tolerance="auto")
        theirs, ours, with_auto = in_turns(commands, 3)
        yield against(f"prelu_grad, {dtype}", theirs, ours)
        yield against("the same, with `auto`", theirs, with_auto)


def memory():
    for dtype in C_TYPES:
        seconds(large_test(dtype, batch=1))
        tensors = 3 * BATCH * PER_SAMPLE * np.dtype(dtype).itemsize / 1e6
        peak = peak_megabytes(large_test(dtype))
        yield (
            f"its peak memory, {dtype}",
            f"{tensors:.0f} MB",
            f"{peak:.0f} MB",
            f"{peak / tensors:.2f}×",
        )


def small():
    pytest = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider"]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    commands = [*pytest, "--rootdir", HERE, HERE / "small_by_pytest.py"], small_tests()
    yield against("5,000 small tests", *in_turns(commands, 3))


def start():
    Path("one.yaml").write_text("op: softmax\nshape: [4, 33]\n")
    Path("later.yaml").write_text("op: softshrink\nshape: [4, 33]\n")
    kernels = (HERE / "small_kernels.py").read_text()
    Path("helped.py").write_text(
        kernels.replace("def relu(", "def helper(").replace("def softmax(", "def SoftMax(")
    )
    works = {
        "one small test": ["one.yaml"],
        "the same, of a later op": ["later.yaml"],
        "the same, from a kernels.py with helpers": ["one.yaml", "-b", "helped.py"],
    }
    commands = [[sys.executable, "-c", "import numpy"], *(OPTEST + own for own in works.values())]
    theirs, *times = in_turns(commands, 15)
    for work, ours in zip(works, times, strict=True):
        yield work, f"{theirs:.3g} s", f"{ours:.3g} s", f"{ours / theirs:.1f}× as long"
    cases = HERE.parents[1] / "cases"
    named = cases / "normalisation/softmax.yaml", f"{cases}/exams.yaml::softmax"
    os.environ["OPTEST_CACHE_DIR"] = os.path.abspath("cache")
    first = seconds([*OPTEST, cases, "--op=softmax"])
    theirs, ours = in_turns([[*OPTEST, *each, "--op=softmax"] for each in (named, [cases])], 7)
    for work, own in (("`--op softmax` in cases/", ours), ("the same, with an empty cache", first)):
        yield work, f"{theirs:.3g} s", f"{own:.3g} s", f"{own - theirs:+.2f} s"


def compare():
    exact = np.random.default_rng(0).standard_normal(1 << 25, np.float32)
    for dtype, rtol in (("float32", 1e-5), ("float16", 5e-3)):
        arguments = ((exact * (1 + rtol / 8)).astype(dtype), exact.astype(dtype), rtol, 1e-7)
        times = []
        for function in (np.allclose, optest.compare_tensor):
            assert function(*arguments)
            times.append(
                min(timeit.repeat(lambda f=function, a=arguments: f(*a), number=1, repeat=3))
            )
        yield against(f"`compare_tensor`, 32M {dtype}", *times)


def scaling():
    pairs = {
        "5,000 → 50,000 tests": (small_tests(), small_tests(10)),
        "prelu_grad float16, batch 32 → 320": (
            large_test("float16", 32),
            large_test("float16", 320),
        ),
    }
    for work, commands in pairs.items():
        for measure, unit in ((seconds, "s"), (peak_megabytes, "MB")):
            less, more = map(measure, commands)
            yield work, f"{less:.4g} {unit}", f"{more:.4g} {unit}", f"{more / less:.1f}× as much"


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (models, large, memory, small, start, compare, scaling)
    }
    chosen = [parts[name] for name in sys.argv[1:] or parts]
    compileall.compile_dir(Path(optest.__file__).parent, quiet=2)  # as installing a wheel does
    print("| work | baseline | optest | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in chosen:
            for row in part():
                print(f"| {' | '.join(row)} |", flush=True)
