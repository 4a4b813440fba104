"""The check that a kernel's author writes: one run, the same op in float64, and `assert_close`."""

import json
import sys

import model_kernels
import torch

op, shapes, attrs = sys.argv[1], *map(json.loads, sys.argv[2:])
torch.manual_seed(0)
inputs = {name: torch.randn(shape, dtype=torch.bfloat16) for name, shape in shapes.items()}
if op.endswith("cross_entropy"):
    classes = shapes["weight"][0] if "weight" in shapes else shapes["x"][1]
    inputs["target"] = torch.randint(classes, shapes["x"][:1])
kernel = getattr(model_kernels, op)
actual = kernel(**inputs, **attrs)
wide = {name: x.double() if x.is_floating_point() else x for name, x in inputs.items()}
torch.testing.assert_close(actual, kernel(**wide, **attrs).bfloat16(), rtol=2e-2, atol=2e-2)
