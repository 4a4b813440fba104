"""Text, numbers, flags and shapes, in the spellings that people use."""

import math
import re
from collections.abc import Collection
from typing import Any

from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, describe, one_or_many
from optest.syntax.problems import error_at, suggest

MAX_RANK = 32

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,400}(_[0-9]{3})*")
_HEXADECIMAL = re.compile(r"[-+]?0x[0-9a-f]{1,64}")
_REAL = re.compile(r"[-+]?([0-9]+(_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")
_SPECIAL = re.compile(r"([-+]?)(?:np\.|numpy\.|math\.|torch\.|\.)?(nan|inf)(?:inity)?")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(e[-+]?[0-9]+)?", re.IGNORECASE)


def parse_number(text: str) -> int | float | None:
    """Integers stay exact. Raises ValueError for a number that no float can hold."""
    word = text.strip().lower().replace("−", "-")
    if _INTEGER.fullmatch(word):
        return -0.0 if word == "-0" else int(word)
    if _REAL.fullmatch(word):
        if math.isinf(value := float(word)):
            raise ValueError(f"{text} is too large for any dtype")
        return value
    if special := _SPECIAL.fullmatch(word):
        return float(special[1] + special[2])
    return int(word, 16) if _HEXADECIMAL.fullmatch(word) else None


def _number_or_none(node: Scalar) -> int | float | None:
    if _DECIMAL_COMMA.fullmatch(node.text):
        fix = f"write {node.text.replace(',', '.')}, or a list in brackets"
        raise error_at(node, f"'{node.text}' has a decimal comma", fix)
    try:
        return parse_number(node.text)
    except ValueError as error:
        raise error_at(node, str(error), "write inf if you mean infinity") from None


def read_text(node: Node, what: str) -> str:
    if not isinstance(node, Scalar) or not node.text.strip():
        raise error_at(node, f"{what} must be text, not {describe(node)}")
    return node.text.strip()


def read_texts(node: Node, what: str) -> tuple[str, ...]:
    return tuple(read_text(item, what) for item in one_or_many(node))


def read_choice(node: Node, what: str, options: Collection[str]) -> str:
    word = read_text(node, what)
    if word.lower() not in options:
        raise error_at(node, f"unknown {what} '{word}'", suggest(word, options))
    return word.lower()


def read_flag(node: Node, what: str) -> bool:
    if isinstance(node, Scalar) and node.text.lower() in _FLAGS:
        return _FLAGS[node.text.lower()]
    raise error_at(node, f"{what} must be true or false, not {describe(node)}")


def read_number(node: Node, what: str) -> int | float:
    value = _number_or_none(node) if isinstance(node, Scalar) else None
    if value is None:
        raise error_at(node, f"{what} must be a number, not {describe(node)}")
    return value


def read_element(node: Node, what: str) -> bool | int | float:
    """One element of a tensor."""
    if isinstance(node, Scalar) and node.text.lower() in ("true", "false"):
        return read_flag(node, what)
    return read_number(node, what)


def read_nonnegative(node: Node, what: str) -> float:
    value = read_number(node, what)
    if not 0 <= value < 1e308:
        raise error_at(node, f"{what} must be finite and not negative, not {describe(node)}")
    return float(value)


def read_count(node: Node, what: str) -> int:
    value = read_number(node, what)
    if not 0 <= value < 1 << 64 or value != int(value):
        raise error_at(node, f"{what} must be a whole number from 0, not {describe(node)}")
    return int(value)


def read_shape(node: Node) -> tuple[int, ...]:
    """`[1, 64]`, `(1, 64)`, `(64,)`, `1x64` or `64`."""
    sizes: list[Node]
    if isinstance(node, ListNode):
        sizes = node.items
    elif isinstance(node, Scalar) and node.text.strip():
        inside = re.sub(r"^(torch\.Size)?[(\[]+|,?\s*[)\]]+$", "", node.text.strip())
        words = re.split(r"\s*[,xX×*]\s*", inside.strip()) if inside.strip() else []
        sizes = [Scalar(node.file, node.line, word) for word in words]
    else:
        raise error_at(node, f"a shape cannot be {describe(node)}", "write it as [2, 3]")
    if len(sizes) > MAX_RANK:
        raise error_at(node, f"a shape has at most {MAX_RANK} axes")
    for size in sizes:
        if not isinstance(size, Scalar) or not _is_size(size):
            shown = describe(node if isinstance(node, Scalar) else size)
            cause = f"a shape's sizes must be whole numbers from 0, and {shown} does not fit"
            is_name = isinstance(node, ListNode) and shown.strip("'").isidentifier()
            fix = (
                "give it a value under `sizes`" if is_name else "write it as [2, 3], (2, 3) or 2x3"
            )
            raise error_at(size, cause, fix)
    return tuple(int(read_number(size, "a size")) for size in sizes)


def _is_size(node: Scalar) -> bool:
    value = None if "x" in node.text.lower() else _number_or_none(node)
    return value is not None and 0 <= value < 1 << 63 and value == int(value)


def read_plain(node: Node) -> Any:
    """A value of unknown type, such as an attr, as Python data. Lists become tuples."""
    if isinstance(node, ListNode):
        return tuple(read_plain(item) for item in node.items)
    if isinstance(node, MapNode):
        return {key: read_plain(value) for key, value in node.values.items()}
    if node.is_null or (node.text == "None" and not node.quoted):
        return None
    if not node.quoted and node.text.lower() in _FLAGS:
        return _FLAGS[node.text.lower()]
    if re.fullmatch(r"\([-+0-9.e, ]*\)", node.text):
        words = [word.strip() for word in node.text[1:-1].split(",") if word.strip()]
        return tuple(read_number(Scalar(node.file, node.line, word), "each") for word in words)
    number = _number_or_none(node)
    return node.text if number is None else number
