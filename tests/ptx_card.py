"""Runs the same lines of PTX as `ptx_harness` does, on a GPU."""

import re
import subprocess

import numpy as np
from ptx_harness import BLOCK, kernel_text, module_text


def _kernel(form, number):
    text = kernel_text(form.body, [each.dtype for each in form.inputs], form.output, f"k{number}")
    return text.replace("\n", " ") + "\n"  # so that an error's line tells its kernel


def assemble(forms, folder, arch):
    """The forms that are PTX, with their kernels in all.cubin."""
    head = module_text(target=arch)
    (folder / "all.ptx").write_text(head + "".join(_kernel(f, n) for n, f in enumerate(forms)))
    command = ["nvcc", "-cubin", f"-arch={arch}", "all.ptx", "-o", "all.cubin"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.returncode:
        return forms
    refused = set(map(int, re.findall(r"line (\d+); (?:error|fatal)", done.stderr)))
    assert refused, done.stderr
    kept = [form for line, form in enumerate(forms, head.count("\n") + 1) if line not in refused]
    return assemble(kept, folder, arch)


def launch(kernel, output, inputs):
    import cupy

    result = cupy.zeros(len(inputs[0]), output)
    kernel((len(result) // BLOCK,), (BLOCK,), (*map(cupy.asarray, inputs), result))
    return np.asarray(result.get())


def results(forms, folder):
    import cupy

    forms = assemble(forms, folder, f"sm_{cupy.cuda.Device().compute_capability}")
    module = cupy.RawModule(path=str(folder / "all.cubin"))
    return {
        form: launch(module.get_function(f"k{number}"), form.output, form.inputs)
        for number, form in enumerate(forms)
    }
