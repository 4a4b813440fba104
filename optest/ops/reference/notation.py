"""Graphs in writing: each name stands for an expression of inputs, attrs, other names and ops."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from optest.ops.core.attrs import FROM_CASE_SEED, NO_DEFAULT, with_defaults
from optest.ops.core.record import Op
from optest.ops.reference.graph import Graph, ShapeError, Value
from optest.ops.registry import catalogue, find_op
from optest.syntax import expressions
from optest.syntax.expressions import ExpressionError

Functions = Mapping[str, Callable[..., Any]]


class NodeError(ExpressionError, ValueError):
    def __init__(self, node: str, cause: str) -> None:
        super().__init__(cause)
        self.node = node


def results_of(key: str) -> list[str]:
    """One key may name several outputs of an op, as `values, indices` does."""
    return [name.strip() for name in key.split(",")]


def names_in(expression: str) -> list[str]:
    """The tensors and attrs that it mentions, from left to right."""
    nodes = list(ast.walk(expressions.parse(expression, of_tensors=True)))
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in callees]
    written = (node.id for node in sorted(names, key=lambda node: node.col_offset))
    return [name for name in dict.fromkeys(written) if name not in expressions.CONSTANTS]


def bind(op: Op, operands: Sequence[Any], given: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
    """A call's inputs and attrs, by name. Raises TypeError or ValueError."""
    names, keywords, attrs = list(op.input_names), dict(given), {}
    if op.inputs and op.inputs[-1].variadic:
        names += [f"{names[-1]}{number}" for number in range(2, len(operands) - len(names) + 2)]
    names += [operand.name for operand in op.growth.inputs]
    inputs = dict(zip(names, operands, strict=False))
    inputs |= {name: keywords.pop(name) for name in names[len(operands) :] if name in keywords}
    for attr in op.all_attrs:
        for spelling in keywords.keys() & {attr.name, *attr.spellings}:
            try:
                attrs[attr.name] = attr.spellings.get(spelling, attr.convert)(
                    keywords.pop(spelling)
                )
            except ValueError as error:
                raise ValueError(f"{spelling} {error}") from None
    attrs = with_defaults(op.all_attrs, attrs)
    is_short = any(operand.name not in inputs and not operand.optional for operand in op.inputs)
    is_open = any(value is NO_DEFAULT or value is FROM_CASE_SEED for value in attrs.values())
    if keywords or len(operands) > len(names) or is_short or is_open:
        raise TypeError(f"{op.name} takes {op.signature}")
    return inputs, attrs


class OpFunctions(Functions):
    """The catalogue as functions of expressions. Only the ops that are used are imported."""

    def __init__(self, call: Callable[..., Any], others: Functions | None = None) -> None:
        self.call = call
        self.others = others or {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name in self.others:
            return self.others[name]
        if (op := find_op(name)) is None:
            raise KeyError(name)
        return partial(self._call, op)

    def _call(self, op: Op, /, *operands: Any, **given: Any) -> Any:
        if op.is_random:
            place = "in a chain" if op.random else "alone"
            raise ValueError(f"{op.name} is random, so it can stand only {place}")
        results = self.call(op, *bind(op, operands, given))
        return results[0] if len(results) == 1 else tuple(results)

    def __iter__(self) -> Iterator[str]:
        return iter(catalogue())

    def __len__(self) -> int:
        return len(catalogue())


def build(
    graph: Graph,
    nodes: Mapping[str, str],
    names: Mapping[str, Any],
    functions: Functions | None = None,
) -> dict[str, Any]:
    """Adds the nodes' steps, and gives `names` with theirs. Raises ShapeError or NodeError."""
    known, ops = dict(names), OpFunctions(graph.apply, functions)
    for key, expression in nodes.items():
        try:
            value = expressions.evaluate(expressions.parse(expression, of_tensors=True), known, ops)
        except ExpressionError as error:
            if isinstance(error.__context__, ShapeError):
                raise error.__context__ from None
            raise NodeError(key, str(error)) from None
        results = results_of(key)
        values = value if len(results) > 1 and isinstance(value, tuple) else (value,)
        if len(values) != len(results):
            raise NodeError(key, f"'{expression}' does not give {len(results)} results")
        known |= zip(results, values, strict=True)
    return known


def decomposition_of(
    nodes: Mapping[str, str], inputs: Sequence[str], outputs: Sequence[str]
) -> Callable[..., tuple[Value, ...]]:
    def decomposition(graph: Graph, /, *values: Any, **attrs: Any) -> tuple[Value, ...]:
        known = build(graph, nodes, {**attrs, **dict(zip(inputs, values, strict=True))})
        for name in outputs:
            if not isinstance(known[name], Value):
                fix = "; name each of its results, as in `values, indices`"
                raise NodeError(
                    name, f"{name} is not a tensor" + fix * (type(known[name]) is tuple)
                )
        return tuple(known[name] for name in outputs)

    return decomposition
