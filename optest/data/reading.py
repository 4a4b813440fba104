"""Dtypes, tolerances and precisions from YAML, for case files and backend files alike."""

from typing import Any

from optest.data.dtypes import DTYPES, find_dtype
from optest.model.tolerances import (
    PRECISIONS,
    Tolerance,
    ToleranceEntry,
    Tolerances,
    auto_plus,
    join_precisions,
)
from optest.syntax.nodes import MapNode, Node, Scalar, as_map, one_or_many, unknown_key
from optest.syntax.problems import Problems, error_at, suggest
from optest.syntax.scalars import read_choice, read_flag, read_nonnegative, read_text

_RULE_KEYS = ("rtol", "atol", "equal_nan", "ulp", "auto")


def read_dtype(node: Node) -> str:
    spelling = read_text(node, "a dtype")
    if dtype := find_dtype(spelling):
        return dtype.name
    raise error_at(node, f"unknown dtype '{spelling}'", suggest(spelling, DTYPES))


def read_precision(node: Node) -> str:
    """One or a list, or several joined by `+` as reports show them."""
    names = (
        read_choice(Scalar(item.file, item.line, word), "precision", PRECISIONS)
        for item in one_or_many(node)
        for word in read_text(item, "a precision").split("+")
    )
    return join_precisions(names)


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
    own = {key: value for key, value in rules.values.items() if _is_rule_key(key, value)}
    if own or not rules.values:
        entries.append(ToleranceEntry(_rule(rules, own, problems), dtype, output, node.line))
    for key, value in rules.entries():
        if key.text in own:
            continue
        named = find_dtype(key.text)
        if named and dtype is None:
            entries += _entries(value, named.name, output, problems)
        elif _is_rule(value) and not named and output is None:
            entries += _entries(value, dtype, key.text, problems)
        else:
            problems.add(unknown_key(key, _RULE_KEYS, "tolerance key"))
    return entries


def _is_rule(node: Node) -> bool:
    return not isinstance(node, Scalar) or node.text.lower() in ("auto", "exact")


def _is_rule_key(key: str, value: Node) -> bool:
    """The user's own op may have an output that is named `auto`."""
    return key in _RULE_KEYS and not (key == "auto" and _is_rule(value))


def _named_rule(node: Scalar) -> Tolerance:
    if node.text[:1].isdigit() or node.text[:1] == ".":
        value = read_nonnegative(node, "a tolerance")
        cause = "a bare number does not say which tolerance it is"
        raise error_at(node, cause, f"write {{rtol: {value:g}}} or {{atol: {value:g}}}")
    exact = read_choice(node, "tolerance", ("auto", "exact")) == "exact"
    return Tolerance("exact" if exact else "auto")


def _rule(node: MapNode, own: dict[str, Node], problems: Problems) -> Tolerance:
    numbers, flags = dict[str, Any](), dict[str, bool]()
    for key, value in own.items():
        with problems.gathering():
            if key in ("equal_nan", "auto"):
                flags[key] = read_flag(value, key)
            else:
                numbers[key] = read_nonnegative(value, key)
    if flags.get("auto"):
        if "ulp" in numbers or not flags.get("equal_nan", True):
            problems.add(error_at(node, "only rtol and atol can be added to auto", "keep one rule"))
        return auto_plus(numbers.get("rtol", 0.0), numbers.get("atol", 0.0))
    equal_nan = flags.get("equal_nan", "ulp" in own)
    if "ulp" in numbers and len(numbers) > 1:
        problems.add(error_at(node, "ulp cannot be combined with rtol or atol", "keep one rule"))
    return Tolerance("ulp" if "ulp" in numbers else "close", equal_nan=equal_nan, **numbers)
