"""Reads a case's `op`, `outputs` and `attrs`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.data.reading import read_dtype
from optest.data.streams import stream_key
from optest.frozen import frozen
from optest.model.files import content_digest
from optest.model.programs import UserOp
from optest.ops.core.attrs import FROM_CASE_SEED, NO_DEFAULT, Attr, with_defaults
from optest.ops.core.record import Op
from optest.ops.reference.wiring import Link
from optest.ops.registry import find_op, suggest_op
from optest.syntax.nodes import MapNode, Node, Scalar, as_map, describe, one_or_many, unknown_key
from optest.syntax.problems import Problems, error_at, suggest
from optest.syntax.scalars import read_plain, read_text


@frozen
class ChainStep:
    op: Op
    user: UserOp | None
    attrs: dict[str, Any]
    """Those written beside the op, in a chain."""
    node: Node
    outputs: tuple[str, ...] = ()
    graph: Mapping[str, Any] | None = None
    """The case's keys that define it, where `op` stands for a whole graph."""


def beside(node: Node, path: str) -> str:
    """A path that a file names, which counts from that file."""
    joined = os.path.join(os.path.dirname(node.file), path)
    return joined if os.path.exists(joined) else joined.replace("\\", "/")


def read_chain(node: Node, outputs: Node | None, arrays: str = "") -> list[ChainStep]:
    items = one_or_many(node)
    if not items:
        raise error_at(node, "`op` names no op")
    problems = Problems()
    steps = []
    for item in items:
        with problems.gathering():
            steps.append(_read_step(item, outputs if item is items[-1] else None, arrays))
    problems.raise_any()
    for step in steps if len(steps) > 1 else ():
        if step.op.distribution:
            cause = f"{step.op.name} is judged by its distribution, so it can stand only alone"
            raise error_at(step.node, cause, "put it in a case of its own")
    for index, step in enumerate(steps[1:], 1):
        is_random = any(earlier.op.random for earlier in steps[:index])
        if is_random and (step.op.random or not step.op.geometry.elementwise):
            cause = f"{step.op.name} would hide which elements the random op before it dropped"
            raise error_at(step.node, cause, "follow a random op with elementwise ops only")
    return steps


def _read_step(node: Node, outputs: Node | None, arrays: str) -> ChainStep:
    name_node, attrs_node = node, None
    if isinstance(node, MapNode):
        if len(node.values) != 1:
            raise error_at(node, "a step names one op", "write `- dropout: {p: 0.5}`")
        name_node, attrs_node = next(node.entries())
    spelling = read_text(name_node, "an op")
    file, _, function = spelling.rpartition(":")
    own = _own_op(name_node, file, function, outputs, arrays) if file else None
    op, user = own or (find_op(spelling), None)
    if op is None:
        fix = "write file.py:function" if spelling.endswith(".py") else suggest_op(spelling)
        raise error_at(name_node, f"unknown op '{spelling}'", fix or "`optest ops` lists them")
    chosen = () if outputs is None or op.tracer else _chosen_outputs(outputs, op)
    attrs = {} if attrs_node is None else read_attrs(attrs_node, [op])[0]
    return ChainStep(op, user, attrs, node, chosen)


def _chosen_outputs(node: Node, op: Op) -> tuple[str, ...]:
    """The usual ones, and the added ones that are listed."""
    if isinstance(node, MapNode) or not op.added_outputs:
        raise error_at(node, f"`outputs` is for your own function; {op.name} has its own")
    usual = [output.name for output in op.outputs]
    listed = {read_text(item, "an output"): item for item in one_or_many(node)}
    for name, item in listed.items():
        if name not in (known := [*usual, *op.added_outputs]):
            raise error_at(item, f"{op.name} has no output '{name}'", suggest(name, known))
    return (*usual, *(name for name in op.added_outputs if name in listed))


def _own_op(
    node: Node, file: str, function: str, outputs: Node | None, arrays: str
) -> tuple[Op, UserOp]:
    from optest.ops.reference.own.records import library_of, user_op

    declared = []
    for key, value in as_map(outputs, "`outputs`").entries() if outputs else ():
        if not key.text.isidentifier():
            raise error_at(key, f"an output's name must be a plain word, not '{key.text}'")
        same = read_text(value, "an output's dtype").lower() == "same"
        declared.append((key.text, "same" if same else read_dtype(value)))
    path = beside(node, file)
    try:
        user = UserOp(path, content_digest(path, text=True), tuple(declared))
        user = replace(user, arrays=library_of(user, function, arrays))
        return user_op(user, function), user
    except (OSError, ValueError) as error:
        cause = f"cannot read {path}: {getattr(error, 'strerror', error)}"
        raise error_at(node, cause, "the path counts from the case file") from None
    except LookupError as error:
        raise error_at(node, str(error).rstrip("; ")) from None


def with_state(step: ChainStep, sizes: Mapping[str, int], attrs: Mapping[str, Any]) -> ChainStep:
    """An own op's attr takes the size of its name, and a module gains its parameters."""
    if step.user is None or step.op.tracer is None:
        return step
    from optest.ops.reference.own import records

    named = {attr.name: sizes[attr.name] for attr in step.op.attrs if attr.name in sizes}
    own = {name: size for name, size in named.items() if name not in attrs} | step.attrs
    user = records.with_state(step.user, step.op.name, {**attrs, **own})
    return replace(step, op=records.user_op(user, step.op.name), user=user, attrs=own)


def shared_attrs(op: Op, ops: Sequence[Op]) -> tuple[Attr, ...]:
    """Those that a chain's `attrs` set. An added attr yields to another op's usual one."""
    usual = {attr.name for each in ops for attr in each.attrs}
    return (*op.attrs, *(attr for attr in op.growth.attrs if attr.name not in usual))


def read_attrs(node: Node, ops: Sequence[Op]) -> list[dict[str, Any]]:
    """For each op, those of the map's attrs that it has."""
    found: list[dict[str, Any]] = [{} for _ in ops]
    if isinstance(node, Scalar) and node.is_null:
        return found
    spellings = [
        {key: a for a in shared_attrs(op, ops) for key in (a.name, *a.spellings)} for op in ops
    ]
    problems = Problems()
    for key, value in as_map(node, "attrs").entries():
        with problems.gathering():
            if not any(key.text in known for known in spellings):
                if not any(spellings):
                    raise error_at(key, f"{ops[0].name} takes no attrs, so not '{key.text}'")
                raise unknown_key(key, [name for known in spellings for name in known], "attr")
            for attrs, known in zip(found, spellings, strict=True):
                if attr := known.get(key.text):
                    if attr.name in attrs:
                        raise error_at(key, f"{attr.name} is set twice", "keep one spelling")
                    attrs[attr.name] = _convert(attr, key.text, value)
    problems.raise_any()
    return found


def _convert(attr: Attr, spelling: str, node: Node) -> Any:
    try:
        return attr.spellings.get(spelling, attr.convert)(read_plain(node))
    except ValueError as error:
        raise error_at(node, f"{spelling} {error}, but is {describe(node)}") from None


def make_links(
    steps: Sequence[ChainStep], swept: Sequence[dict[str, Any]], seed: int
) -> list[Link]:
    links = []
    for step, from_case in zip(steps, swept, strict=True):
        attrs = with_defaults(step.op.all_attrs, from_case | step.attrs)
        for name, value in attrs.items():
            if value is NO_DEFAULT:
                fix = (
                    f"add `attrs: {{{name}: ...}}`" if step.node.file else f"add --attr {name}=..."
                )
                fix += f", or call a size {name}" * bool(step.op.tracer)
                raise error_at(step.node, f"{step.op.name} needs the attr {name}", fix)
            if value is FROM_CASE_SEED:  # small enough for any C integer, with room for one more
                attrs[name] = 1 + stream_key(seed, name) % (1 << 30)
        links.append(Link(step.op, attrs, step.user, step.outputs, bool(step.graph)))
    return links
