"""Named sizes: a case is read once for each set of values, with the numbers put in their places."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.ops.reference.notation import names_in
from optest.spec.keys import SOURCE_KEYS
from optest.spec.nesting import Leaf, Setting
from optest.syntax import expressions
from optest.syntax.expressions import ExpressionError
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map, one_or_many
from optest.syntax.problems import error_at
from optest.syntax.scalars import read_count, read_text

Sizes = Mapping[str, int]
_MOST_COMBINATIONS = 250_000
_FUNCTIONS: dict[str, Any] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil_div": lambda a, b: -(-a // b),
}


def sized(leaf: Leaf) -> Iterator[tuple[Leaf, Sizes]]:
    """Raises InputError."""
    setting = leaf.settings.get("sizes")
    for sizes in _combinations(setting.node) if setting else [{}]:
        # Shapes that a condition rules out need not even be whole numbers.
        if meets(leaf, sizes, partly=True):
            yield _with_numbers(leaf, sizes), sizes


def _combinations(node: Node) -> Iterator[Sizes]:
    if not one_or_many(node):
        raise error_at(node, "`sizes` lists nothing, so there would be no test")
    for item in one_or_many(node):
        lists = {}
        for key, value in as_map(item, "`sizes`").entries():
            if not key.text.isidentifier() or key.text in expressions.CONSTANTS:
                raise error_at(key, f"'{key.text}' cannot name a size", "write `N: 64`")
            if not one_or_many(value):
                raise error_at(value, f"{key.text} lists nothing, so there would be no test")
            lists[key.text] = dict.fromkeys(
                read_count(each, key.text) for each in one_or_many(value)
            )
        if math.prod(map(len, lists.values())) > _MOST_COMBINATIONS:
            raise error_at(item, f"these sizes make over {_MOST_COMBINATIONS:,} combinations")
        yield from (
            dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())
        )


def meets(leaf: Leaf, known: Mapping[str, Any], *, partly: bool = False) -> bool:
    """Whether `require` holds. `partly` passes over the conditions that need other names."""
    setting = leaf.settings.get("require")
    for node in one_or_many(setting.node) if setting else ():
        text = read_text(node, "a condition")
        if not (partly and set(_names(text)) - known.keys()) and not _value(node, text, known):
            return False
    return True


def _names(text: str) -> Sequence[str]:
    try:
        return names_in(text)
    except ExpressionError:  # it is for the key's own reader to judge
        return ()


def _value(node: Node, text: str, known: Mapping[str, Any]) -> Any:
    try:
        return expressions.evaluate(expressions.parse(text), known, _FUNCTIONS)
    except ExpressionError as error:
        raise error_at(node, str(error)) from None


def _with_numbers(leaf: Leaf, sizes: Sizes) -> Leaf:
    settings = dict(leaf.settings)
    for key in settings.keys() & {"shape", "shapes"}:
        settings[key] = Setting(_in_shapes(settings[key].node, sizes), settings[key].depth)
    inputs = {name: Setting(_in_tensor(s.node, sizes), s.depth) for name, s in leaf.inputs.items()}
    if (expect := settings.get("expect")) and isinstance(expect.node, MapNode):
        values = {name: _in_tensor(node, sizes) for name, node in expect.node.values.items()}
        settings["expect"] = Setting(replace(expect.node, values=values), expect.depth)
    return replace(leaf, settings=settings, inputs=inputs)


def _in_shapes(node: Node, sizes: Sizes) -> Node:
    if isinstance(node, MapNode):
        return replace(node, values={k: _in_shapes(v, sizes) for k, v in node.values.items()})
    if isinstance(node, Scalar):
        return node
    return replace(node, items=[_in_list(item, sizes) for item in node.items])


def _in_list(item: Node, sizes: Sizes) -> Node:
    if not isinstance(item, Scalar):
        return _in_shapes(item, sizes)
    return _number(item, sizes)


def _in_tensor(node: Node, sizes: Sizes) -> Node:
    """Its shape, its range and a generator's parameters."""
    if not isinstance(node, MapNode):
        return node
    values = dict(node.values)
    for key, value in values.items():
        if key == "shape":
            values[key] = _in_shapes(value, sizes)
        elif key == "range" and isinstance(value, ListNode):
            values[key] = replace(value, items=[_number(item, sizes) for item in value.items])
        elif "gen" in values and key not in (*SOURCE_KEYS, "dtype", "layout"):
            values[key] = _number(value, sizes)
    return replace(node, values=values)


def _number(node: Node, sizes: Sizes) -> Node:
    if not (sizes and isinstance(node, Scalar)) or sizes.keys().isdisjoint(_names(node.text)):
        return node
    return Scalar(node.file, node.line, str(_value(node, node.text, sizes)))
