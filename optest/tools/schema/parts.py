"""What the schemas of several kinds of file share."""

from collections.abc import Iterable

from optest.data.dtypes import DTYPE_SPELLINGS, DTYPES
from optest.data.layouts import LAYOUTS
from optest.ops.registry import catalogue
from optest.spec.rules import RULE_KEYS
from optest.syntax.keys import FLAG, NUMBER, TEXT, Key, Schema, either, one_or_more, record, ref


def _spelt(names: Iterable[str], others: Iterable[str], before: str, between: str = "") -> Schema:
    """Offers the names, and accepts them and the others in any case."""
    names = sorted(names)
    words = (word.replace("_", "") if between else word for word in (*names, *others))
    letters = ([f"[{c}{c.upper()}]" if c.isalpha() else c for c in word.lower()] for word in words)
    pattern = f"^{before}({'|'.join(dict.fromkeys(between.join(each) for each in letters))})$"
    return either({"enum": names}, {"type": "string", "pattern": pattern})


def _rules(kind: str) -> Schema:
    keys = {
        "reason": Key("Why. Reports show it", TEXT),
        "backend": Key("Globs. `torch` also matches `torch:compile`", one_or_more(TEXT)),
        "dtype": Key("Dtypes or globs", one_or_more(either({"enum": list(DTYPES)}, TEXT))),
        "id": Key("Globs of test ids, with or without their file", one_or_more(TEXT)),
        "strict": Key("With false, a pass stays a pass", FLAG),
    }
    rule = record({key: keys[key] for key in RULE_KEYS[kind]}) | {"required": ["reason"]}
    return one_or_more(either(TEXT, {"type": "null"}, rule))


def _tolerance() -> Schema:
    rule = {
        "rtol": Key("Allowed error, as a share of the expected value", NUMBER),
        "atol": Key("Allowed error on top of that", NUMBER),
        "equal_nan": Key("Whether NaN may meet NaN", FLAG),
        "ulp": Key("Allowed error, in units in the last place", NUMBER),
        "auto": Key("Adds rtol and atol to the derived bound", either(FLAG, ref("tolerance"))),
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
