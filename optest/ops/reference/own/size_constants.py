"""Runs a Python file with other values for the whole numbers that it assigns at its top level."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from optest.model.files import locate
from optest.syntax import expressions

_GIVEN = "__optest_sizes__"


class SizeConstants:
    def __init__(self, file: str, members: Mapping[str, Any]) -> None:
        """`members` are the unchanged file's. `shape = (4, 8)` gives shape_0 and shape_1."""
        path = locate(file)
        tree = ast.parse(path.read_bytes(), path)
        self._start = {name: members.get(name) for name in ("__name__", "__file__", "__package__")}
        last: dict[str, tuple[ast.expr, int]] = {}
        for statement in tree.body:
            if isinstance(statement, ast.Assign):
                last |= _numbers(statement.targets[0], statement.value)
            elif isinstance(statement, ast.AnnAssign) and statement.value:
                last |= _numbers(statement.target, statement.value)
        self.stated = {name: value for name, (_, value) in last.items()}
        tree = _Lookups({id(node): name for name, (node, _) in last.items()}).visit(tree)
        self._code = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)

    def run(self, sizes: Mapping[str, int]) -> dict[str, Any]:
        members = {**self._start, _GIVEN: {**self.stated, **sizes}}
        exec(self._code, members)
        return members


def _numbers(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, tuple[ast.expr, int]]]:
    if isinstance(value, ast.Tuple | ast.List):
        if isinstance(target, ast.Name):
            target = ast.Tuple([ast.Name(f"{target.id}_{n}") for n in range(len(value.elts))])
        for pair in zip(getattr(target, "elts", ()), value.elts, strict=False):
            yield from _numbers(*pair)
    elif isinstance(target, ast.Name):
        with suppress(expressions.ExpressionError):
            if (
                type(number := expressions.evaluate(expressions.parse(ast.unparse(value)), {}, {}))
                is int
            ):
                yield target.id, (value, number)


class _Lookups(ast.NodeTransformer):
    def __init__(self, names: Mapping[int, str]) -> None:
        self.names = names

    def visit(self, node: ast.AST) -> Any:
        if id(node) not in self.names:
            return self.generic_visit(node)
        key = ast.Constant(self.names[id(node)])
        return ast.copy_location(ast.Subscript(ast.Name(_GIVEN, ast.Load()), key, ast.Load()), node)
