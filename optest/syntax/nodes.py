"""A YAML document as a tree that keeps each value's line and raw text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from optest.syntax.problems import InputError, Problems, error_at, suggest


@dataclass(slots=True, eq=False)
class Scalar:
    file: str
    line: int
    text: str
    quoted: bool = False
    tight: bool = False
    """Stands right behind a comma, with no space, as the decimals of `0,5` do."""

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text.lower() in ("", "~", "null")


@dataclass(slots=True, eq=False)
class ListNode:
    file: str
    line: int
    items: list["Node"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class MapNode:
    file: str
    line: int
    values: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Scalar] = field(default_factory=dict)

    def put(self, key: Scalar, value: "Node") -> None:
        self.keys[key.text] = key
        self.values[key.text] = value

    def entries(self) -> Iterator[tuple[Scalar, "Node"]]:
        return ((self.keys[name], value) for name, value in self.values.items())

    def check_keys(self, known: Collection[str], problems: Problems, what: str = "key") -> None:
        for key in self.keys.values():
            if key.text not in known:
                problems.add(unknown_key(key, known, what))


Node = Scalar | ListNode | MapNode


def unknown_key(key: Scalar, known: Collection[str], what: str = "key") -> InputError:
    if key.tight and key.text[:1].isdigit():
        return error_at(key, f"',{key.text}' looks like a decimal comma", "write it with a point")
    if ":" in key.text or "=" in key.text:
        return error_at(key, f"unknown {what} '{key.text}'", "write `key: value`, with the space")
    return error_at(key, f"unknown {what} '{key.text}'", suggest(key.text, known))


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        shown = node.text if len(node.text) <= 60 else node.text[:57] + "..."
        return f"'{shown}'" if node.text or node.quoted else "nothing"
    return "a list" if isinstance(node, ListNode) else "a map"


def as_map(node: Node, what: str) -> MapNode:
    if not isinstance(node, MapNode):
        raise error_at(node, f"{what} must be a map, not {describe(node)}", "write `key: value`")
    return node


def one_or_many(node: Node) -> list[Node]:
    return node.items if isinstance(node, ListNode) else [node]
