"""Writes ops.md and the tables of keys from the code. --picture also redraws run.svg."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from optest.backends.files.format.keys import ENTRY_KEYS
from optest.backends.frameworks.coverage import FRAMEWORKS, mapped_ops
from optest.ops import index
from optest.ops.registry import by_family, index_text
from optest.spec.keys import CASE_KEYS, FILE_KEYS, SOURCE_KEYS, TENSOR_KEYS

DOCS = Path(__file__).resolve().parent
TABLES = {
    "case keys": CASE_KEYS,
    "input keys": SOURCE_KEYS | FILE_KEYS | TENSOR_KEYS,
    "entry keys": ENTRY_KEYS,
}
INTRODUCTION = """# Ops

<!-- Written by docs/generate.py. -->

Inputs are in call order, and attrs follow the semicolon, with their defaults. The main input is `x`
where there is one, else the first. Brackets mark what is optional, and `...` an input that more may
follow. Semantics are PyTorch's,
except where a family's page of bounds says otherwise, and NaN propagates as in NumPy. `numpy` and
`cupy` have every op. Frameworks build a *composed* op from its parts where they lack it.
`optest ops NAME` also lists an op's data, features and conventions.
"""
EXAMPLE = DOCS.parent / "examples" / "c"
FAULT = ("-INFINITY", "0")
"""The maximum of a row starts at 0."""


def ops_page():
    lines = [INTRODUCTION]
    for family, ops in by_family().items():
        bounds = f"[Bounds and semantics](bounds/{family}.md)"
        lines += [f"## {family.capitalize()}", "", bounds, ""]
        lines += ["| op | signature | kinds of dtype | frameworks |", "| --- | --- | --- | --- |"]
        for op in ops:
            mapped = [name for name in FRAMEWORKS if op.name in mapped_ops(name)]
            frameworks = ", ".join(mapped + ["*composed*"] * bool(op.decomposition))
            lines.append(f"| {op.name} | `{op.signature}` | {', '.join(op.kinds)} | {frameworks} |")
        lines.append("")
    return "\n".join(lines)


def table(keys):
    has_defaults = any(key.default for key in keys.values())
    rows = [["key", "meaning", "default"], ["---"] * 3]
    for name, key in keys.items():
        rows.append([", ".join(f"`{n}`" for n in (name, *key.spellings)), key.meaning, key.default])
    return "".join(f"| {' | '.join(row[: 2 + has_defaults])} |\n" for row in rows)


def with_tables(text):
    marked = r"(<!-- table: (.*?) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda m: f"{m[1]}\n{table(TABLES[m[2]])}\n{m[3]}", text, flags=re.S)


def picture():
    arguments = ["check", "softmax", "-b", "kernels.yaml"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(EXAMPLE / "kernels.yaml", folder)
        Path(folder, "kernels.c").write_text((EXAMPLE / "kernels.c").read_text().replace(*FAULT))
        output = subprocess.run(
            [sys.executable, "-m", "optest", *arguments],
            cwd=folder,
            env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "100"},
            capture_output=True,
            text=True,
        ).stdout
    console = Console(record=True, width=100, file=io.StringIO())
    console.print(Text.from_ansi(f"$ optest {' '.join(arguments)}\n{output.rstrip()}"))
    # Without the web fonts, which a README's image may not load.
    return re.sub(r"@font-face \{.*?\}\s*", "", console.export_svg(title="optest"), flags=re.S)


if __name__ == "__main__":
    index.FILE.write_text(index_text())
    (DOCS / "ops.md").write_text(ops_page())
    for page in DOCS.glob("*.md"):
        page.write_text(with_tables(page.read_text()))
    if "--picture" in sys.argv:
        (DOCS / "run.svg").write_text(picture())
