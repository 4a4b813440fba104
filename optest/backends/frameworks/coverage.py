"""Which ops a framework backend maps, found without importing the framework."""

import ast
from functools import cache
from pathlib import Path

FRAMEWORKS = ("torch", "jax", "mindspore", "onnxruntime")


@cache
def mapped_ops(framework: str) -> set[str]:
    """The keys of `KERNELS`, read from the source."""
    source = Path(__file__).with_name(f"{framework}_kernels.py").read_text(encoding="utf-8")
    (table,) = (
        statement.value
        for statement in ast.parse(source).body
        if isinstance(statement, ast.AnnAssign) and ast.unparse(statement.target) == "KERNELS"
    )
    assert isinstance(table, ast.Dict)
    return {str(key.value) for key in table.keys if isinstance(key, ast.Constant)}
