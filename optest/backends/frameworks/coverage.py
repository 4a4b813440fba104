"""Which ops a framework backend maps, found without importing the framework."""

import importlib
from functools import cache

FRAMEWORKS = ("torch", "jax", "mindspore", "onnxruntime")


@cache
def mapped_ops(framework: str) -> set[str]:
    return set(importlib.import_module(f"{__package__}.{framework}").OPS.split())
