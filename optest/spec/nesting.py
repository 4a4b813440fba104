"""Flattens `cases` lists and included files: each leaf gets the keys around it as defaults."""

import os
from collections.abc import Iterator
from dataclasses import field, replace

from optest.frozen import frozen
from optest.model import readings
from optest.spec.chain import beside
from optest.spec.keys import CASE_KEYS, SOURCE_KEYS
from optest.syntax.documents import read_documents
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map, one_or_many
from optest.syntax.problems import Problems, error_at
from optest.syntax.scalars import read_text

_TWINS = {other: name for name, key in CASE_KEYS.items() for other in key.spellings}
_TWINS |= {plural: single for single, plural in _TWINS.items()}
_KEYS = (*CASE_KEYS, *(key for key in _TWINS if key not in CASE_KEYS))


@frozen
class Setting:
    node: Node
    depth: int
    """0 at the top of a document, and one more inside each `cases`."""


@frozen
class Leaf:
    node: Node
    depth: int = -1
    settings: dict[str, Setting] = field(default_factory=dict)
    inputs: dict[str, Setting] = field(default_factory=dict)
    had_unknown_key: bool = False
    includes: tuple[Node, ...] = ()
    """The way to it, from the outermost `include`."""
    outer_tags: tuple[Node, ...] = ()
    """Those in force at each `include`, which the included file can only add to."""
    as_written: "Leaf | None" = None
    """Where numbers have been put in place of its named sizes."""

    @property
    def home(self) -> Node:
        """Its place in the file whose tests it gives."""
        return self.includes[0] if self.includes else self.node


class Flattener:
    def __init__(self) -> None:
        self.included: dict[str, tuple[list[Node], Problems]] = {}
        """By real path. Each is read once, however many files include it."""

    def leaves(self, node: Node, problems: Problems, parent: Leaf | None = None) -> Iterator[Leaf]:
        if isinstance(node, ListNode) and parent is None:  # a document that is a list of cases
            for item in node.items:
                yield from self.leaves(item, problems, Leaf(node, 0))
            return
        with problems.gathering():
            case = as_map(node, "a case")
            leaf = _inherit(parent or Leaf(node), case, problems)
            if not case.values.keys() & {"include", "cases"}:
                yield leaf
            for key, value in case.values.items():
                if key == "include":
                    yield from self._included(value, leaf, problems)
                elif key == "cases":
                    if not isinstance(value, ListNode) or not value.items:
                        cause = "`cases` must list at least one case"
                        raise error_at(value, cause, "start each with '- '")
                    for child in value.items:
                        yield from self.leaves(child, problems, leaf)

    def _included(self, files: Node, leaf: Leaf, problems: Problems) -> Iterator[Leaf]:
        if not one_or_many(files):
            raise error_at(files, "`include` names no file")
        settings = dict(leaf.settings)
        tags = tuple(one_or_many(settings.pop("tags").node)) if "tags" in settings else ()
        for node in one_or_many(files):
            with problems.gathering():
                way = (*leaf.includes, node)
                parent = replace(
                    leaf, settings=settings, includes=way, outer_tags=leaf.outer_tags + tags
                )
                for case in self._cases_in(way, problems):
                    yield from self.leaves(case, problems, parent)

    def _cases_in(self, way: tuple[Node, ...], problems: Problems) -> list[Node]:
        path = beside(way[-1], read_text(way[-1], "`include`"))
        real = os.path.realpath(path)
        if not os.path.isfile(real):
            raise error_at(
                way[-1], f"there is no file {path}", "the path counts from the case file"
            )
        if any(os.path.realpath(node.file) == real for node in way):
            raise error_at(way[-1], f"{os.path.normpath(path)} would include itself")
        if real not in self.included:
            readings.note(real)
            own = Problems()
            shown = normal if os.path.realpath(normal := os.path.normpath(path)) == real else path
            self.included[real] = read_documents(shown, own), own
        documents, own = self.included[real]
        problems.include(own)
        if not (cases := [case for document in documents for case in one_or_many(document)]):
            raise error_at(way[-1], f"{os.path.normpath(path)} holds no case")
        return cases


def _inherit(parent: Leaf, case: MapNode, problems: Problems) -> Leaf:
    before, depth = problems.count, parent.depth + 1
    case.check_keys(_KEYS, problems)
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
    unknown = parent.had_unknown_key or problems.count > before
    return Leaf(case, depth, settings, inputs, unknown, parent.includes, parent.outer_tags)


def _over(default: Setting | None, own: Node) -> Node:
    """An entry that names no source of values changes the default; any other replaces it."""
    if default is None or not isinstance(default.node, MapNode) or not isinstance(own, MapNode):
        return own
    if any(key in own.values for key in SOURCE_KEYS):
        return own
    return replace(own, values=default.node.values | own.values, keys=default.node.keys | own.keys)
