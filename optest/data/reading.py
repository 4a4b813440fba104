"""Dtypes and tolerances from YAML, for case files and backend files alike."""

from optest.data.dtypes import DTYPES, find_dtype
from optest.model.tolerances import Tolerance, ToleranceEntry, Tolerances
from optest.syntax.nodes import MapNode, Node, Scalar, as_map, unknown_key
from optest.syntax.problems import Problems, error_at, suggest
from optest.syntax.scalars import read_choice, read_flag, read_nonnegative, read_text

_RULE_KEYS = ("rtol", "atol", "equal_nan", "ulp")


def read_dtype(node: Node) -> str:
    spelling = read_text(node, "a dtype")
    if dtype := find_dtype(spelling):
        return dtype.name
    raise error_at(node, f"unknown dtype '{spelling}'", suggest(spelling, DTYPES))


def read_tolerances(node: Node) -> Tolerances:
    """Keys that are neither a rule's nor a dtype are output names, for the caller to check."""
    problems = Problems()
    entries = _entries(node, None, None, problems)
    problems.raise_any()
    return Tolerances(tuple(entries))


def _entries(
    node: Node, dtype: str | None, output: str | None, problems: Problems
) -> list[ToleranceEntry]:
    if isinstance(node, Scalar):
        with problems.gathering():
            return [ToleranceEntry(_named_rule(node), dtype, output, node.line)]
        return []
    rules = as_map(node, "a tolerance")
    entries = []
    if not rules.values or any(key in rules.values for key in _RULE_KEYS):
        entries.append(ToleranceEntry(_rule(rules, problems), dtype, output, node.line))
    for key, value in rules.entries():
        if key.text in _RULE_KEYS:
            continue
        named = find_dtype(key.text)
        is_rule = not isinstance(value, Scalar) or value.text.lower() in ("auto", "exact")
        if named and dtype is None:
            entries += _entries(value, named.name, output, problems)
        elif is_rule and not named and output is None:
            entries += _entries(value, dtype, key.text, problems)
        else:
            problems.add(unknown_key(key, _RULE_KEYS, "tolerance key"))
    return entries


def _named_rule(node: Scalar) -> Tolerance:
    if node.text[:1].isdigit() or node.text[:1] == ".":
        value = read_nonnegative(node, "a tolerance")
        cause = "a bare number does not say which tolerance it is"
        raise error_at(node, cause, f"write {{rtol: {value:g}}} or {{atol: {value:g}}}")
    exact = read_choice(node, "tolerance", ("auto", "exact")) == "exact"
    return Tolerance("exact" if exact else "auto")


def _rule(node: MapNode, problems: Problems) -> Tolerance:
    numbers = {}
    equal_nan = "ulp" in node.values
    for key, value in node.values.items():
        with problems.gathering():
            if key == "equal_nan":
                equal_nan = read_flag(value, key)
            elif key in _RULE_KEYS:
                numbers[key] = read_nonnegative(value, key)
    if "ulp" in numbers and len(numbers) > 1:
        problems.add(error_at(node, "ulp cannot be combined with rtol or atol", "keep one rule"))
    return Tolerance("ulp" if "ulp" in numbers else "close", equal_nan=equal_nan, **numbers)
