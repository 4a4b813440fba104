"""Runs a compiler, in the C locale so that its messages can be parsed."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path


def run_compiler(
    command: Sequence[str], folder: Path | None, text: str = ""
) -> subprocess.CompletedProcess[str]:
    """`text` is its standard input. Raises OSError where it cannot be started."""
    return subprocess.run(
        command,
        cwd=folder,
        input=text,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | {"LC_ALL": "C"},
        check=False,
    )
