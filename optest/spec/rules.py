"""Reads `skip` and `xfail`."""

from optest.data.reading import read_dtype
from optest.model.tests import Rule
from optest.syntax.nodes import Node, Scalar, as_map, one_or_many
from optest.syntax.problems import Problems, error_at
from optest.syntax.scalars import read_flag, read_text, read_texts

_KEYS = ("reason", "backend", "dtype", "id")
RULE_KEYS = {"skip": _KEYS, "xfail": (*_KEYS, "strict")}
KNOWN_FILE_KEYS = ("xfail", "skip", "name", "description")


def read_rules(node: Node, what: str) -> tuple[Rule, ...]:
    """A reason, a rule, or a list of them."""
    problems = Problems()
    rules = []
    for item in one_or_many(node):
        with problems.gathering():
            word = item.text.lower() if isinstance(item, Scalar) and not item.quoted else None
            if word in ("true", "yes"):
                raise error_at(item, f"`{what}` needs a reason", f"write `{what}: why`")
            if word not in ("false", "no", "null"):
                rules.append(_read_rule(item, what, problems))
    problems.raise_any()
    return tuple(rules)


def _read_rule(node: Node, what: str, problems: Problems) -> Rule:
    if isinstance(node, Scalar):
        return Rule(read_text(node, f"the reason for `{what}`"))
    rule = as_map(node, f"a rule of `{what}`")
    rule.check_keys(RULE_KEYS[what], problems)
    given = rule.values
    if "reason" not in given:
        raise error_at(node, f"a rule of `{what}` needs a `reason`")
    for key in ("backend", "dtype", "id"):
        if key in given and not one_or_many(given[key]):
            raise error_at(given[key], f"`{key}` lists nothing", "leave it out to match all")
    return Rule(
        read_text(given["reason"], "the reason"),
        read_texts(given["backend"], "a backend") if "backend" in given else (),
        tuple(map(_dtype_glob, one_or_many(given["dtype"]))) if "dtype" in given else (),
        read_texts(given["id"], "an id") if "id" in given else (),
        read_flag(given["strict"], "`strict`") if "strict" in given else True,
    )


def _dtype_glob(node: Node) -> str:
    text = read_text(node, "a dtype")
    return text.lower() if any(sign in text for sign in "*?[") else read_dtype(node)
