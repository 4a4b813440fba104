"""The case that a command's flags stand for."""

from collections.abc import Mapping
from typing import Any

from optest.ops.core.record import Op
from optest.ops.core.templates import split_shapes
from optest.spec.cases import Case, read_case
from optest.spec.chain import read_chain
from optest.spec.nesting import Flattener
from optest.spec.sizes import sized
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar
from optest.syntax.problems import Problems, usage_error

_NO_GRADIENT = "const"


def with_model(spelling: str) -> str:
    """A file alone is a problem in KernelBench's form."""
    return spelling + ":Model" * spelling.endswith(".py")


def op_named(spelling: str, arrays: str) -> Op:
    return read_chain(_node(spelling), None, arrays)[0].op


def case_keys(
    spelling: str, op: Op, shapes: str | None, arrays: str, attrs: Mapping[str, str]
) -> dict[str, Any]:
    """`shapes` is as `x=M,N labels=M:int64 cos=N:const`."""
    keys: dict[str, Any] = {"op": spelling, **({"arrays": arrays} if arrays else {})}
    names = {spelt for attr in op.all_attrs for spelt in (attr.name, *attr.spellings)}
    if own := {name: _attr_value(text) for name, text in attrs.items() if name in names}:
        keys["attrs"] = own
    shaped, inputs = dict[str, list[str]](), dict[str, Any]()
    for word in [] if shapes is None else shapes.split() or [""]:
        text, *marks = word.split(":")
        ((name, items),) = split_shapes(text).items()
        shaped[name := name or op.main_input] = list(items)
        for mark in marks:
            declared = inputs.setdefault(name, {})
            declared |= {"gradient": False} if mark == _NO_GRADIENT else {"dtype": mark}
    if op.tracer and not op.geometry.follows_attrs:
        _check_shaped(op, shaped, shapes)
        inputs |= {
            each.name: None for each in op.inputs if each.optional and each.name not in shaped
        }
    if "dtype" in inputs.get(op.main_input, {}):  # which would otherwise be the test's
        keys["dtypes"] = list(op.usual_dtypes)
    return keys | ({"shape": shaped} if shaped else {}) | ({"inputs": inputs} if inputs else {})


def _attr_value(text: str) -> str | list[str]:
    return [item.strip() for item in text.strip("[]()").split(",")] if "," in text else text


def _check_shaped(op: Op, shaped: Mapping[str, Any], given: str | None) -> None:
    """A weight that took the shape of `x` would broadcast, and a right kernel would be red."""
    needed = [operand.name for operand in op.inputs if not operand.optional]
    missing = [name for name in needed if name not in shaped]
    if missing and (shaped or len(needed) > 1):
        main = ",".join(shaped.get(op.main_input, ["M", "N"]))
        words = [*filter(None, [given]), *(f"{name}={main}" for name in missing)]
        cause = f"{op.name} needs the shape of {' and '.join(missing)}"
        how = "with the sizes of each input and a name for each size that they share"
        fix = f'write --shapes "{" ".join(words)}", {how}'
        raise usage_error(cause, fix)


def case_from(keys: Mapping[str, Any], file: str = "", line: int = 0) -> Case:
    """Raises InputError."""
    document = _node(keys)
    document.file, document.line = file, line
    problems = Problems()
    (leaf,) = Flattener().leaves(document, problems)
    ((numbered, sizes),) = sized(leaf)
    case = read_case(numbered, sizes, problems)
    problems.raise_any()
    assert case is not None
    return case


def _node(value: Any) -> Node:
    """With no file or line, since it comes from the command line."""
    if isinstance(value, list | tuple):
        return ListNode("", 0, list(map(_node, value)))
    if not isinstance(value, Mapping):
        return Scalar("", 0, "null" if value is None else str(value))
    node = MapNode("", 0)
    for key, item in value.items():
        node.put(Scalar("", 0, key), _node(item))
    return node
