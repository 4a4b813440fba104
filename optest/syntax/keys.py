"""A key of a user's file, said once for its reader, its JSON Schema and the manual."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from optest.frozen import frozen

Schema = dict[str, Any]

TEXT: Schema = {"type": ["string", "number", "boolean"]}
"""optest reads `name: 7` as text, which an editor takes for a number."""
FLAG: Schema = {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]}]}
NUMBER: Schema = {
    "type": ["number", "string"],
    "pattern": r"^[-+]?\.?[0-9]|[nN][aA][nN]|[iI][nN][fF]",
}
"""Some parsers take `1e-5` and `nan` for text."""
COUNT: Schema = {"type": "integer", "minimum": 0}


def ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_or_more(item: Schema) -> Schema:
    return either(item, list_of(item))


def by_name(value: Schema, names: Iterable[str] = ()) -> Schema:
    """A map with any keys, of which `names` are offered."""
    offered = dict.fromkeys(sorted(names), value)
    return {"type": "object", "properties": offered, "additionalProperties": value}


@frozen
class Key:
    meaning: str
    """In Markdown, with links that count from the manual's pages."""
    schema: Schema
    default: str = ""
    spellings: tuple[str, ...] = ()


def record(keys: Mapping[str, Key]) -> Schema:
    """A map with no keys but these, each with its description."""
    properties = {}
    for name, key in keys.items():
        text = re.sub(r"\[([^\]]+)\]\([^)]*\)", r"\1", key.meaning)
        text += f". Default: {key.default}" * bool(key.default)
        # Draft 7 ignores what stands beside a `$ref`.
        properties[name] = {"description": text, "allOf": [key.schema]}
        for other in key.spellings:
            properties[other] = {"description": f"The same as `{name}`", "allOf": [key.schema]}
    return {"type": "object", "properties": properties, "additionalProperties": False}
