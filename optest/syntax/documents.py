"""Reads YAML from the parser's event stream, which builds no objects and never recurses."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, one_or_many
from optest.syntax.problems import InputError, Problem, Problems, error_at

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
MAX_NODES = 4_000_000
"""Counted with every alias expanded."""

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null")}
_PLAIN_TAGS |= {f"tag:yaml.org,2002:{name}" for name in ("seq", "map", "merge")}


def read_documents(file: str, problems: Problems) -> list[Node]:
    """The file's documents, less the empty ones. Raises where reading cannot go on."""
    text = read_file_text(file)
    try:
        return _Composer(file, text, problems).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, text, error) from None
    except yaml.YAMLError as error:
        bad = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, bad.start()) + 1 if bad else 1
        cause = f"control character U+{ord(bad[0]):04X} is not allowed" if bad else str(error)
        raise InputError(Problem(file, line, cause, "remove it")) from None


def read_file_text(file: str) -> str:
    try:
        with Path(file).open("rb") as stream:
            raw = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(Problem(file, 0, f"cannot be read: {error.strerror}")) from None
    if len(raw) > MAX_BYTES:
        cause = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise InputError(Problem(file, 1, cause, "move large tensors to .npy files"))
    text = re.sub(r"\r\n?", "\n", _decode(raw)).replace("\ufeff", "").rstrip("\x1a")
    # Text pasted from a web page or a word processor.
    return text.translate({0xA0: " ", 0x202F: " ", 0x200B: None})


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return raw.decode("utf-32", "replace")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", "replace")
    if b"\0" in raw[:2]:
        return raw.decode("utf-16-be" if raw[0] == 0 else "utf-16-le", "replace")
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def _syntax_error(file: str, text: str, error: yaml.MarkedYAMLError) -> InputError:
    lines = text.split("\n")
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark is not None]
    numbers = [min(mark.line, len(lines) - 1) for mark in marks] or [0]
    for number in numbers:
        if re.match(r"[ -]*\t", lines[number]):
            cause = "a tab is used for indentation, which YAML forbids"
            return InputError(Problem(file, number + 1, cause, "use spaces"))
    if "nesting depth" in (error.problem or ""):  # newer parsers look ahead, and stop first
        return InputError(Problem(file, numbers[0] + 1, _TOO_DEEP))
    cause = "not valid YAML: " + " ".join(filter(None, [error.problem, error.context]))
    if re.search("flow|quoted", error.context or ""):
        fix = "close the bracket or quote that opens here, or quote text that holds one"
        return InputError(Problem(file, numbers[-1] + 1, cause, fix))
    if "simple key" in (error.context or ""):
        return InputError(Problem(file, numbers[-1] + 1, cause, "write `key: value`"))
    fix = "check the indentation and the colons, and quote text that holds ': ' or starts with *"
    return InputError(Problem(file, numbers[0] + 1, cause, fix))


class _Composer:
    def __init__(self, file: str, text: str, problems: Problems) -> None:
        self.file = file
        self.text = text
        self.problems = problems
        self.events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.nodes = 0
        self.deepest = 0

    def documents(self) -> list[Node]:
        found = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self._node(next(self.events), depth=0, parent=None)
                if not (isinstance(root, Scalar) and root.is_null):
                    found.append(root)
        return found

    def _error(self, event: Any, cause: str, fix: str = "") -> InputError:
        return InputError(Problem(self.file, event.start_mark.line + 1, cause, fix))

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self.nodes += nodes
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        if self.nodes > MAX_NODES:
            cause = f"more than the limit of {MAX_NODES:,} values, with aliases expanded"
            raise self._error(event, cause, "move large tensors to .npy files")

    def _node(self, event: Any, depth: int, parent: Any) -> Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                cause = f"the alias *{event.anchor} has no finished anchor before it"
                raise self._error(event, cause, "quote text that starts with *")
            node, nodes, height = self.anchors[event.anchor]
            self._count(event, nodes, depth + height)
            return node
        if event.tag is not None and event.tag not in _PLAIN_TAGS:
            cause = f"the tag {event.tag} is not allowed: files hold only plain data"
            self.problems.add(self._error(event, cause, "remove it"))
        nodes_before, deepest_before, self.deepest = self.nodes, self.deepest, depth
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, parent)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._list(event, depth + 1)
        else:
            node = self._map(event, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.nodes - nodes_before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest_before)
        return node

    def _scalar(self, event: Any, parent: Any) -> Scalar:
        text, quoted, start = event.value, bool(event.style), event.start_mark.index
        if "(" in text and not quoted and parent is not None and parent.flow_style:
            text = self._rejoin(event, in_map=isinstance(parent, yaml.MappingStartEvent))
        tight = self.text[start - 1 : start] == ","
        return Scalar(self.file, event.start_mark.line + 1, text, quoted, tight)

    def _rejoin(self, first: Any, in_map: bool) -> str:
        """Inside brackets YAML splits `(1, 64)` and `maximum(x, y)` at the comma. Undo that."""
        text: str = first.value
        while text.count("(") > text.count(")"):
            event = next(self.events)
            if in_map and isinstance(event, yaml.ScalarEvent):
                next(self.events)  # each further piece came as a key with no value
            if not isinstance(event, yaml.ScalarEvent) or len(text) > 4096:
                raise self._error(first, f"the '(' in '{first.value}' is not closed", "quote it")
            text += ", " + event.value
        return text

    def _list(self, start: Any, depth: int) -> ListNode:
        node = ListNode(self.file, start.start_mark.line + 1)
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            node.items.append(self._node(event, depth, start))
        return node

    def _map(self, start: Any, depth: int) -> MapNode:
        node = MapNode(self.file, start.start_mark.line + 1)
        written: dict[str, int] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self._node(event, depth, None)
            value = self._node(next(self.events), depth, start)
            if not isinstance(key, Scalar):
                self.problems.add(error_at(key, "a key must be a name, not a list or a map"))
            elif key.text == "<<" and not key.quoted:
                self._merge(node, value)
            elif key.text in written:
                cause = f"the key '{key.text}' is repeated (first on line {written[key.text]})"
                self.problems.add(error_at(key, cause, "keep one of them"))
            else:
                written[key.text] = key.line
                node.put(key, value)
        return node

    def _merge(self, node: MapNode, merged: Node) -> None:
        for source in one_or_many(merged):
            if not isinstance(source, MapNode):
                self.problems.add(error_at(source, "`<<` can only merge maps"))
                continue
            for key, value in source.entries():
                if key.text not in node.values:
                    node.put(key, value)
