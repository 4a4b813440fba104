"""Runs a few lines of PTX on arrays, in this process."""

import subprocess

import ml_dtypes
import numpy as np

from optest.backends.emulation.ptx.launches import Configuration, Run
from optest.backends.emulation.ptx.module import Memory, Module
from optest.backends.emulation.ptx.program import Program

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
FLOAT8S = {"e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
BLOCK = 64
RAN = []
"""Every kernel that was run, for the assembler to confirm that it is PTX."""


def kernel_text(body, inputs, output, name="k"):
    """`a`, `b`, `c` and `e` hold the thread's elements, and `d` is stored."""
    lines = [".reg .pred p, q; .reg .b32 t, i; .reg .b64 at, place;"]
    lines.append("mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, 64, t;")
    for letter, dtype in (*zip("abce", inputs, strict=False), ("d", output)):
        bits = 8 * dtype.itemsize
        lines.append(f".reg .b{max(bits, 16)} {letter}; ld.param.u64 at, [{letter}_];")
        lines.append(f"mad.wide.u32 place, i, {dtype.itemsize}, at;")
        lines.append(f"ld.global.b{bits} {letter}, [place];" * (letter != "d"))
    parameters = ", ".join(f".param .u64 {letter}_" for letter in (*"abce"[: len(inputs)], "d"))
    store = f"st.global.b{8 * output.itemsize} [place], d; ret;"
    return f".visible .entry {name}({parameters}) {{\n" + "\n".join([*lines, body, store]) + "\n}\n"


def module_text(*kernels, target="sm_89"):
    return f".version 8.4\n.target {target}\n.address_size 64\n" + "".join(kernels)


def run(body, output, *inputs):
    count, output = len(inputs[0]), np.dtype(output)
    padded = count + -count % BLOCK
    arrays = [*(np.resize(each, padded) for each in inputs), np.zeros(padded, output)]
    dtypes = [each.dtype for each in inputs]
    RAN.append(kernel_text(body, dtypes, output, f"k{len(RAN)}"))
    module = Module(module_text(kernel_text(body, dtypes, output)), lambda file: False)
    memories = [Memory("array", each.ctypes.data, each.nbytes) for each in arrays]
    arguments = [each.start.to_bytes(8, "little") for each in memories]
    launch = Configuration((padded // BLOCK, 1, 1), (BLOCK, 1, 1), 0)
    Run(0).launch(Program(module, "k"), launch, arguments, memories)
    return arrays[-1][:count]


def assembler_complaints(folder):
    (folder / "all.ptx").write_text(module_text(*RAN))
    command = ["nvcc", "-cubin", "-arch=sm_89", "-Xptxas=-O0", "all.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stderr if done.returncode else ""
