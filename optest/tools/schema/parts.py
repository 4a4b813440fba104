"""What the schemas of several kinds of file share."""

from collections.abc import Iterable, Mapping
from typing import Any

from optest.data.dtypes import DTYPE_SPELLINGS, DTYPES
from optest.data.layouts import LAYOUTS
from optest.ops.registry import catalogue
from optest.spec.rules import RULE_KEYS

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


def record(keys: Mapping[str, tuple[str, Schema]]) -> Schema:
    """A map with no keys but these, each with its description."""
    # Draft 7 ignores what stands beside a `$ref`.
    properties = {key: {"description": text, "allOf": [each]} for key, (text, each) in keys.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _spelt(names: Iterable[str], others: Iterable[str], before: str, between: str = "") -> Schema:
    """Offers the names, and accepts them and the others in any case."""
    names = sorted(names)
    words = (word.replace("_", "") if between else word for word in (*names, *others))
    letters = ([f"[{c}{c.upper()}]" if c.isalpha() else c for c in word.lower()] for word in words)
    pattern = f"^{before}({'|'.join(dict.fromkeys(between.join(each) for each in letters))})$"
    return either({"enum": names}, {"type": "string", "pattern": pattern})


def _rules(kind: str) -> Schema:
    keys = {
        "reason": ("Why. Reports show it.", TEXT),
        "backend": ("Globs. `torch` also matches `torch:compile`.", one_or_more(TEXT)),
        "dtype": ("Dtypes or globs.", one_or_more(either({"enum": list(DTYPES)}, TEXT))),
        "id": ("Globs of test ids, with or without their file.", one_or_more(TEXT)),
        "strict": ("With false, a pass stays a pass.", FLAG),
    }
    rule = record({key: keys[key] for key in RULE_KEYS[kind]}) | {"required": ["reason"]}
    return one_or_more(either(TEXT, {"type": "null"}, rule))


def _tolerance() -> Schema:
    rule = {
        "rtol": ("Allowed error, as a share of the expected value.", NUMBER),
        "atol": ("Allowed error on top of that.", NUMBER),
        "equal_nan": ("Whether NaN may meet NaN.", FLAG),
        "ulp": ("Allowed error, in units in the last place.", NUMBER),
        "auto": ("Adds rtol and atol to the derived bound.", either(FLAG, ref("tolerance"))),
    }
    by_dtype_or_output = {"additionalProperties": ref("tolerance")}
    return either({"enum": ["auto", "exact"]}, record(rule) | by_dtype_or_output)


def document(title: str, top: Schema, **own: Schema) -> Schema:
    aliases = [alias for op in catalogue().values() for alias in op.aliases]
    shared = {
        "op": _spelt(catalogue(), aliases, "", between="[-_ ]?"),
        "dtype": _spelt(DTYPES, DTYPE_SPELLINGS, r"(\w+\.)*"),
        "layout": {"enum": list(LAYOUTS)},
        "tolerance": _tolerance(),
        **{kind: _rules(kind) for kind in RULE_KEYS},
    }
    used = {name: each for name, each in shared.items() if str(ref(name)) in str([top, own])}
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, "title": title, **top, "definitions": own | used}
