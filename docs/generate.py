"""Writes docs/ops.md from the catalogue, and docs/run.svg from a real run."""

import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from optest.backends.frameworks.coverage import FRAMEWORKS, mapped_ops
from optest.ops.registry import by_family

DOCS = Path(__file__).resolve().parent
INTRODUCTION = """# Ops

<!-- Written by docs/generate.py. -->

Inputs are in call order, and attrs follow the semicolon, with their defaults. The main input is `x`
where there is one, else the first. An output in brackets is optional. Semantics are PyTorch's,
except where a family's page of bounds says otherwise, and NaN propagates as in NumPy. `numpy` and
`cupy` have every op. `optest ops NAME` also lists an op's data and conventions.
"""
CASE = "op: hswish\ndtypes: [float16, float32]\nshapes: [[256], [5, 67]]\n"
KERNEL = """
import numpy as np

def hswish(x):
    wide = x.astype(np.float32)
    y = (wide * np.clip(wide + 3, 0, 6) / 6).astype(x.dtype)
    if x.dtype == np.float32:
        y[..., x.shape[-1] // 4 * 4 :] = 0  # four at a time, and the rest forgotten
    return y
"""


def ops_page():
    lines = [INTRODUCTION]
    for family, ops in by_family().items():
        bounds = f"[Bounds and semantics](bounds/{family}.md)"
        lines += [f"## {family.capitalize()}", "", bounds, ""]
        lines += ["| op | signature | kinds of dtype | frameworks |", "| --- | --- | --- | --- |"]
        for op in ops:
            frameworks = ", ".join(name for name in FRAMEWORKS if op.name in mapped_ops(name))
            lines.append(f"| {op.name} | `{op.signature}` | {', '.join(op.kinds)} | {frameworks} |")
        lines.append("")
    return "\n".join(lines)


def picture():
    arguments = ["run", "tails.yaml", "-b", "kernels.py"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tails.yaml").write_text(CASE)
        Path(folder, "kernels.py").write_text(KERNEL)
        output = subprocess.run(
            [sys.executable, "-m", "optest", *arguments],
            cwd=folder,
            env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "88"},
            capture_output=True,
            text=True,
        ).stdout
    console = Console(record=True, width=88, file=io.StringIO())
    console.print(Text.from_ansi(f"$ optest {' '.join(arguments)}\n{output.rstrip()}"))
    # Without the web fonts, which a README's image may not load.
    return re.sub(r"@font-face \{.*?\}\s*", "", console.export_svg(title="optest"), flags=re.S)


if __name__ == "__main__":
    (DOCS / "ops.md").write_text(ops_page())
    (DOCS / "run.svg").write_text(picture())
