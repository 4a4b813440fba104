"""The schemas of case files and of known-failure files."""

from optest.data.generators import GENERATORS, PARAMETER_SPELLINGS
from optest.ops.registry import catalogue
from optest.spec.keys import CASE_KEYS, FILE_KEYS, SOURCE_KEYS, TENSOR_KEYS
from optest.spec.rules import KNOWN_FILE_KEYS
from optest.syntax.keys import (
    COUNT,
    NUMBER,
    TEXT,
    Key,
    Schema,
    by_name,
    either,
    list_of,
    one_or_more,
    record,
    ref,
)
from optest.tools.schema.parts import document

_MAYBE_NULL = {"type": ["object", "null"]}


def known_schema() -> Schema:
    return document("optest known failures", record({k: CASE_KEYS[k] for k in KNOWN_FILE_KEYS}))


def case_schema() -> Schema:
    ops = catalogue().values()
    attrs = {name for op in ops for attr in op.all_attrs for name in (attr.name, *attr.spellings)}
    inputs = {name for op in ops for name in op.input_names}
    data = sorted({name for op in ops for name in op.data_names})
    conventions = sorted({name for op in ops for each in op.conventions for name in each.choices})
    op = either(ref("op"), {"type": "string", "pattern": r".:\w+$"})
    step = by_name(ref("attrs")) | {"minProperties": 1, "maxProperties": 1}
    case = record(CASE_KEYS) | {
        "if": {"required": ["graph"]},
        "else": {"properties": {"op": one_or_more(either(op, step))}},
    }
    return document(
        "optest cases",
        case | {"type": ["object", "array"], "items": ref("case")},
        case=case,
        ops=one_or_more(either(op, TEXT, step)),
        # A size may be a name. And in brackets, a parser splits `(1, 64)` at its comma.
        shape=one_or_more(either(COUNT, {"type": "string"})),
        shapes=either({"const": "edge"}, ref("shape"), by_name(ref("shape"), inputs)),
        inputs=by_name(either(ref("tensor"), {"type": "null"}), inputs) | _MAYBE_NULL,
        data=either({"enum": data}, TEXT),
        convention=either({"enum": conventions}, TEXT),
        attrs=by_name({}, attrs) | _MAYBE_NULL,
        values=either(NUMBER, {"type": "boolean"}, list_of(ref("values"))),
        tensor=either(list_of(ref("values")), _tensor()),
    )


def _tensor() -> Schema:
    parameters = {}
    for parameter in {name: None for each in GENERATORS.values() for name in each.defaults}:
        users = [name for name, generator in GENERATORS.items() if parameter in generator.defaults]
        spellings = tuple(other for other, name in PARAMETER_SPELLINGS.items() if name == parameter)
        parameters[parameter] = Key(f"For {', '.join(users)}", TEXT, "", spellings)
    return record(parameters | SOURCE_KEYS | FILE_KEYS | TENSOR_KEYS)
