"""Reads a case's `graph` into one record, whose decomposition is the test's program."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.model.programs import UserOp
from optest.ops.core.attrs import Attr, anything
from optest.ops.core.forms import input_named
from optest.ops.core.record import Input, Op
from optest.ops.reference.composition import composed, open_names
from optest.ops.reference.notation import names_in, results_of
from optest.ops.reference.survey import GraphGeometry
from optest.spec.chain import ChainStep
from optest.syntax import expressions
from optest.syntax.nodes import MapNode, Node, as_map, one_or_many
from optest.syntax.problems import Problems, error_at, suggest
from optest.syntax.scalars import read_plain, read_text


def read_graph(keys: Mapping[str, Node], written_inputs: Sequence[str]) -> ChainStep:
    node = as_map(keys["graph"], "`graph`")
    graph = _read_nodes(node)
    entries = [each for each in one_or_many(keys.get("attrs", node)) if isinstance(each, MapNode)]
    attrs = {
        k: read_plain(v)
        for each in entries[::-1]
        if "attrs" in keys
        for k, v in each.values.items()
    }
    inputs = [name for name in open_names(graph) if name not in attrs]
    if not inputs:
        raise error_at(node, "the graph has no input")
    if set(inputs) <= set(written_inputs):
        inputs = [name for name in written_inputs if name in inputs]
    outputs = _read_outputs(keys.get("outputs"), graph)
    _check_names(node, graph, [*inputs, *attrs], outputs)
    name = read_text(keys["op"], "beside `graph`, `op`") if "op" in keys else "graph"
    if not name.isidentifier():
        raise error_at(keys["op"], f"beside `graph`, `op` is a plain name, not '{name}'")
    own_attrs = [Attr(each, anything) for each in attrs]
    op = composed(name, graph, inputs, outputs, own_attrs, gradient=False)
    user = UserOp(node.file, "") if "op" in keys else None
    written = {"graph": graph, "outputs": outputs, **({"op": name} if user else {})}
    return ChainStep(replace(op, inputs=_as_taken(op, attrs)), user, {}, node, graph=written)


def _read_nodes(node: MapNode) -> dict[str, str]:
    if not node.values:
        raise error_at(node, "`graph` is empty", 'write it as {y: "relu(x)"}')
    problems, graph = Problems(), {}
    for key, value in node.entries():
        with problems.gathering():
            if not all(name.isidentifier() for name in results_of(key.text)):
                raise error_at(key, f"'{key.text}' is not a plain name", "write `y: relu(x)`")
            try:
                graph[key.text] = expressions.canonical(read_text(value, key.text))
            except expressions.ExpressionError as error:
                raise error_at(value, str(error)) from None
    problems.raise_any()
    return graph


def _read_outputs(node: Node | None, graph: Mapping[str, str]) -> list[str]:
    if node is None:
        return results_of(list(graph)[-1])
    made, outputs = [name for key in graph for name in results_of(key)], []
    for item in one_or_many(node):
        if (name := read_text(item, "each of a graph's `outputs`")) not in made:
            raise error_at(item, f"the graph makes no '{name}'", suggest(name, made))
        outputs.append(name)
    if not outputs:
        raise error_at(node, "`outputs` lists nothing")
    return list(dict.fromkeys(outputs))


def _check_names(
    node: MapNode, graph: Mapping[str, str], given: Sequence[str], outputs: Sequence[str]
) -> None:
    used = {*outputs, *(name for expression in graph.values() for name in names_in(expression))}
    taken = set(given)
    for key in graph:
        for name in results_of(key):
            if name in taken and name != "_":
                cause = f"{name} is made here, but is already an input, an attr or an earlier name"
                raise error_at(node.keys[key], cause, "a name must stand above its uses")
            taken.add(name)
        if used.isdisjoint(results_of(key)):
            raise error_at(node.keys[key], f"nothing uses {key}", "list it under `outputs`")


def _as_taken(op: Op, attrs: Mapping[str, Any]) -> tuple[Input, ...]:
    """Each input has the data, and any fixed dtype, of the first op that takes it."""
    assert isinstance(op.geometry, GraphGeometry)
    found: dict[int, Input] = {}
    for user, step in op.geometry.uses(attrs):
        for name, tensor in step.inputs.items():
            operand = input_named(user, name)
            dtype = operand.dtype and operand.dtype_for("", step.attrs)
            found.setdefault(tensor.key, Input(tensor.name, operand.data, dtype, operand.role))
    return tuple(found.get(key, operand) for key, operand in enumerate(op.inputs))
