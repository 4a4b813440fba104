"""Takes optest's commands for nvcc, and builds for the CPU."""

import sys
from pathlib import Path

from optest.backends.emulation import Emulator

words = sys.argv[1:]
if "-shared" in words:
    emulator = Emulator(["c++"], ["-g", *(word for word in words if word.startswith("-I"))])
    units = [emulator.translate(Path(word).read_text()) for word in words if word.endswith(".cu")]
    emulator.build(units, Path(words[words.index("-o") + 1]))
