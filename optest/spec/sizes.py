"""Named sizes: a case is read once for each set of values, with the numbers put in their places."""

import ast
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.ops.reference.notation import names_in
from optest.spec.keys import SOURCE_KEYS
from optest.spec.nesting import Leaf, Setting
from optest.syntax import expressions
from optest.syntax.expressions import ExpressionError
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map, one_or_many
from optest.syntax.problems import error_at, suggest
from optest.syntax.scalars import read_count, read_text

Sizes = Mapping[str, int]
_MOST_COMBINATIONS = 250_000
_ANY_SIZE = 768
_FUNCTIONS: dict[str, Any] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil_div": lambda a, b: -(-a // b),
}


def sized(leaf: Leaf) -> Iterator[tuple[Leaf, Sizes]]:
    """Raises InputError."""
    if "exam" in leaf.settings:
        # Read once with any sizes, for its other keys. The exam puts in its own.
        some = {**dict.fromkeys(written_sizes(leaf), _ANY_SIZE), **next(given_sizes(leaf))}
        yield with_numbers(leaf, some), some
        return
    for sizes in given_sizes(leaf):
        # Shapes that a condition rules out need not even be whole numbers.
        if meets(leaf, sizes, partly=True):
            yield with_numbers(leaf, sizes), sizes


def given_sizes(leaf: Leaf) -> Iterator[Sizes]:
    setting = leaf.settings.get("sizes")
    return _combinations(setting.node) if setting else iter([{}])


def written_sizes(leaf: Leaf, entry: int | None = None) -> dict[str, bool]:
    """The names in its inputs' shapes, and in one entry of `shapes` or all.

    Each says whether it is in some shape's last axis.
    """
    leaf = leaf.as_written or leaf
    tensors = (each.node for each in leaf.inputs.values() if isinstance(each.node, MapNode))
    nodes = [tensor.values["shape"] for tensor in tensors if "shape" in tensor.values]
    if "shape" in leaf.settings:
        nodes.append(leaf.settings["shape"].node)
    elif "shapes" in leaf.settings:
        listed = one_or_many(leaf.settings["shapes"].node)
        nodes += listed if entry is None else listed[entry : entry + 1]
    found: dict[str, bool] = {}
    for node in nodes:
        for shape in node.values.values() if isinstance(node, MapNode) else [node]:
            items = shape.items if isinstance(shape, ListNode) else []
            for item in items:
                for name in _names(item.text) if isinstance(item, Scalar) else ():
                    found[name] = found.get(name, False) or item is items[-1]
    return found


def check_size_names(leaf: Leaf, names: Collection[str], attrs: Collection[str]) -> None:
    """For an exam, whose sizes these are."""
    for name in (name for sizes in given_sizes(leaf) for name in sizes if name not in names):
        fix = f"its sizes are {', '.join(sorted(names))}" if names else "its shapes name none"
        raise error_at(leaf.settings["sizes"].node, f"this exam has no size {name}", fix)
    known = [*sorted(names), *attrs, "dtype"]
    for node, text in _requirements(leaf):
        for name in (name for name in _names(text) if name not in known):
            raise error_at(node, f"unknown name '{name}'", suggest(name, known))


def _requirements(leaf: Leaf) -> Iterator[tuple[Node, str]]:
    setting = leaf.settings.get("require")
    for node in one_or_many(setting.node) if setting else ():
        yield node, read_text(node, "a condition")


def _conjuncts(leaf: Leaf) -> Iterator[tuple[Node, ast.expr]]:
    for node, text in _requirements(leaf):
        try:
            yield from ((node, part) for part in expressions.conjuncts(expressions.parse(text)))
        except ExpressionError as error:
            raise error_at(node, str(error)) from None


def requirement_constants(leaf: Leaf) -> list[Any]:
    return [value for _, part in _conjuncts(leaf) for value in expressions.constants_in(part)]


def unmet_requirements(leaf: Leaf, known: Mapping[str, Any]) -> Iterator[str]:
    """A condition on a size that this arrangement of shapes lacks is unmet."""
    for _, part in _conjuncts(leaf):
        if not expressions.holds(part, known, _FUNCTIONS):
            yield f"`{ast.unparse(part)}`"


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
    for node, text in _requirements(leaf):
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


def with_numbers(leaf: Leaf, sizes: Sizes) -> Leaf:
    leaf = leaf.as_written or leaf
    settings = dict(leaf.settings)
    for key in settings.keys() & {"shape", "shapes"}:
        settings[key] = Setting(_in_shapes(settings[key].node, sizes), settings[key].depth)
    inputs = {name: Setting(_in_tensor(s.node, sizes), s.depth) for name, s in leaf.inputs.items()}
    if (expect := settings.get("expect")) and isinstance(expect.node, MapNode):
        values = {name: _in_tensor(node, sizes) for name, node in expect.node.values.items()}
        settings["expect"] = Setting(replace(expect.node, values=values), expect.depth)
    if (before := settings.get("before")) and isinstance(before.node, MapNode):
        settings["before"] = Setting(_in_tensor(before.node, sizes), before.depth)
    return replace(leaf, settings=settings, inputs=inputs, as_written=leaf)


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
