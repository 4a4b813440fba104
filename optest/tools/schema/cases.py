"""The schemas of case files and of known-failure files."""

from optest.data.generators import GENERATORS, PARAMETER_SPELLINGS, SPELLINGS
from optest.ops.registry import catalogue
from optest.tools.schema.parts import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Schema,
    by_name,
    document,
    either,
    list_of,
    one_or_more,
    record,
    ref,
)

_ABOUT = {
    "name": ("Shown in ids and reports.", TEXT),
    "description": ("For people.", either(TEXT, {"type": "null"})),
    "skip": ("A reason, or rules, for not running.", ref("skip")),
    "xfail": ("A reason, or rules, for tests that are known to fail.", ref("xfail")),
}


def known_schema() -> Schema:
    return document("optest known failures", record(_ABOUT))


def case_schema() -> Schema:
    ops = catalogue().values()
    attrs = {name for op in ops for attr in op.attrs for name in (attr.name, *attr.spellings)}
    # In brackets, a parser splits `(1, 64)` at its comma, so a size may be text too.
    shape = one_or_more(either(COUNT, {"type": "string"}))
    case = _case()
    return document(
        "optest cases",
        case | {"type": ["object", "array"], "items": ref("case")},
        case=case,
        shape=shape,
        attrs=by_name({}, attrs) | {"type": ["object", "null"]},
        values=either(NUMBER, {"type": "boolean"}, list_of(ref("values"))),
        tensor=either(list_of(ref("values")), _tensor()),
    )


def _case() -> Schema:
    ops = catalogue().values()
    inputs = {name for op in ops for name in op.input_names}
    data = sorted({name for op in ops for name in op.data_names})
    conventions = sorted({name for op in ops for each in op.conventions for name in each.choices})
    op = either(ref("op"), {"type": "string", "pattern": r".:\w+$"})
    step = by_name(ref("attrs")) | {"minProperties": 1, "maxProperties": 1}
    shape = either({"const": "edge"}, ref("shape"), by_name(ref("shape"), inputs))
    expect = by_name(ref("tensor")) | {"properties": {"error": FLAG}}
    outputs = by_name(either({"const": "same"}, ref("dtype")))
    named = either({"enum": data}, TEXT), either({"enum": conventions}, TEXT)
    return record(
        {
            "op": ("An op, file.py:function, or a chain of them.", one_or_more(either(op, step))),
            "outputs": ("For your own op: the names and dtypes of its outputs.", outputs),
            **_ABOUT,
            "tags": ("For --tag, and pytest's markers.", one_or_more(TEXT)),
            "dtypes": ("Each gives a test. By default float32.", one_or_more(ref("dtype"))),
            "dtype": ("One dtype.", one_or_more(ref("dtype"))),
            "shapes": ("Of the main input, or by input, or `edge`.", one_or_more(shape)),
            "shape": ("One shape.", shape),
            "inputs": (
                "Where each input's values come from.",
                by_name(ref("tensor"), inputs) | {"type": ["object", "null"]},
            ),
            "data": ("The op's own data, for the other inputs.", one_or_more(named[0])),
            "attrs": ("A map, or a list of them to sweep.", one_or_more(ref("attrs"))),
            "layouts": ("How the inputs lie in memory.", one_or_more(ref("layout"))),
            "layout": ("One layout.", one_or_more(ref("layout"))),
            "seed": ("For the inputs. By default 0.", COUNT),
            "rng": ("`legacy` draws as np.random.seed does.", {"enum": ["default", "legacy"]}),
            "tolerance": ("By default derived for each element.", ref("tolerance")),
            "expect": ("Outputs in place of the reference's, or `error: true`.", expect),
            "backward": ("Adds a test of the gradient.", FLAG),
            "convention": ("Pins what correct libraries disagree on.", one_or_more(named[1])),
            "golden": ("Whether expected values are stored.", {"enum": ["stored", "live"]}),
            "timeout": ("Seconds for one run of the kernel.", NUMBER),
            "deterministic": ("Whether two runs must agree bit for bit.", FLAG),
            "cases": ("Cases, with the keys beside them as defaults.", list_of(ref("case"))),
        }
    )


def _tensor() -> Schema:
    users: dict[str, list[str]] = {}
    for name, generator in GENERATORS.items():
        for parameter in generator.defaults:
            users.setdefault(parameter, []).append(name)
    texts = {parameter: f"For {', '.join(names)}." for parameter, names in users.items()}
    texts |= {spelling: f"The same as `{key}`." for spelling, key in PARAMETER_SPELLINGS.items()}
    return record(
        {
            **{key: (text, either(NUMBER, {"type": "boolean"})) for key, text in texts.items()},
            "gen": ("A generator, with its parameters.", {"enum": [*GENERATORS, *SPELLINGS]}),
            "values": ("Nested, or flat with `shape`; or those of `choice`.", ref("values")),
            "file": ("A .npy file, or a raw .bin with `shape`.", TEXT),
            "bits": ("Whether the file's integers are the dtype's bits.", {"type": "boolean"}),
            "expr": ("An expression of earlier inputs and ops.", TEXT),
            "shape": ("In place of the case's.", ref("shape")),
            "dtype": ("In place of the test's.", ref("dtype")),
        }
    )
