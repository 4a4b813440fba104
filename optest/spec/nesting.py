"""Flattens `cases` lists: each leaf gets the keys beside its list as defaults."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from optest.spec.sources import SOURCE_KEYS
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map
from optest.syntax.problems import Problems, error_at

KEYS = (
    *("op", "outputs", "name", "description", "tags", "dtypes", "dtype", "shapes", "shape"),
    *("inputs", "data", "attrs", "layouts", "layout", "seed", "rng", "tolerance", "expect"),
    *("backward", "convention", "golden", "skip", "xfail", "timeout", "deterministic", "cases"),
)
_TWINS = {"dtype": "dtypes", "shape": "shapes", "layout": "layouts"}
_TWINS |= {plural: single for single, plural in _TWINS.items()}


@dataclass(frozen=True)
class Setting:
    node: Node
    depth: int
    """0 at the top of a document, and one more inside each `cases`."""


@dataclass(frozen=True)
class Leaf:
    node: Node
    depth: int = -1
    settings: dict[str, Setting] = field(default_factory=dict)
    inputs: dict[str, Setting] = field(default_factory=dict)
    had_unknown_key: bool = False


def leaves(node: Node, problems: Problems, parent: Leaf | None = None) -> Iterator[Leaf]:
    if isinstance(node, ListNode) and parent is None:  # a document that is a list of cases
        for item in node.items:
            yield from leaves(item, problems, Leaf(node, 0))
        return
    with problems.gathering():
        case = as_map(node, "a case")
        leaf = _inherit(parent or Leaf(node), case, problems)
        children = case.values.get("cases")
        if children is None:
            yield leaf
        elif not isinstance(children, ListNode) or not children.items:
            raise error_at(children, "`cases` must list at least one case", "start each with '- '")
        else:
            for child in children.items:
                yield from leaves(child, problems, leaf)


def _inherit(parent: Leaf, case: MapNode, problems: Problems) -> Leaf:
    before, depth = problems.count, parent.depth + 1
    case.check_keys(KEYS, problems)
    settings, inputs = dict(parent.settings), dict(parent.inputs)
    for key, value in case.entries():
        twin = _TWINS.get(key.text, "")
        # A merged-in default gives way to a key written in the map itself, which stands later.
        if twin in case.values and case.keys[twin].line >= case.line and key.line >= case.line:
            cause = f"`{min(twin, key.text)}` and `{max(twin, key.text)}` are both given"
            problems.add(
                error_at(max(key, case.keys[twin], key=lambda k: k.line), cause, "keep one")
            )
        settings.pop(twin, None)
        settings[key.text] = Setting(value, depth)
    written = case.values.get("inputs")
    if written is not None and not (isinstance(written, Scalar) and written.is_null):
        with problems.gathering():
            for name, value in as_map(written, "`inputs`").values.items():
                inputs[name] = Setting(_over(inputs.get(name), value), depth)
    return Leaf(case, depth, settings, inputs, parent.had_unknown_key or problems.count > before)


def _over(default: Setting | None, own: Node) -> Node:
    """An entry that names no source of values changes the default; any other replaces it."""
    if default is None or not isinstance(default.node, MapNode) or not isinstance(own, MapNode):
        return own
    if any(key in own.values for key in SOURCE_KEYS):
        return own
    return replace(own, values=default.node.values | own.values, keys=default.node.keys | own.keys)
