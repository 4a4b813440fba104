"""Stands where a script would send the input to a simulator or a board."""

import json
import sys
from pathlib import Path

import numpy as np

manifest = json.loads(Path(sys.argv[1]).read_text())
x = np.load(manifest["inputs"]["x"]["path"]).astype(np.float32)
y = x * (np.clip(x + 3, 0, 6) / 6)
np.save(manifest["outputs"]["y"]["path"], y.astype(manifest["outputs"]["y"]["dtype"]))
