"""Reads one case's keys, each on its own, so that all its problems show at once."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from optest.data.layouts import LAYOUTS
from optest.data.reading import read_dtype, read_tolerances
from optest.frozen import frozen
from optest.model.programs import Shape
from optest.model.tests import Rule
from optest.model.tolerances import Tolerances
from optest.ops.core.features import further_inputs
from optest.ops.core.recipes import INITIAL, STANDARD_DATA
from optest.ops.core.record import Input, Op
from optest.ops.reference.wiring import possible_inputs
from optest.ops.registry import catalogue, gradient_op
from optest.spec.chain import ChainStep, read_attrs, read_chain, with_state
from optest.spec.exams.levels import AUTO, LEVELS
from optest.spec.graphs import read_graph
from optest.spec.keys import BEFORE_KEYS
from optest.spec.nesting import Leaf
from optest.spec.rules import read_rules
from optest.spec.sequences import Before
from optest.spec.sizes import Sizes
from optest.spec.sources import Declared, read_declared
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map, one_or_many, unknown_key
from optest.syntax.problems import Problems, error_at, suggest
from optest.syntax.scalars import (
    read_choice,
    read_count,
    read_flag,
    read_nonnegative,
    read_number,
    read_shape,
    read_text,
)

_ARRAYS = ("numpy", "torch")
T = TypeVar("T")
ShapeEntry = Mapping[str, Shape] | Literal["edge"]


@frozen
class Case:
    leaf: Leaf
    chain: list[ChainStep]
    name: str
    description: str
    tags: tuple[str, ...]
    dtypes: list[str]
    shapes: list[tuple[ShapeEntry, Node]]
    attrs: list[list[dict[str, Any]]]
    """For each entry of `attrs`, what it sets in each step."""
    data: list[str]
    layouts: list[str]
    inputs: dict[str, Declared]
    expected: dict[str, Declared]
    must_refuse: bool
    backward: bool
    seed: int
    legacy_rng: bool
    tolerances: Tolerances
    conventions: tuple[str, ...]
    stored_golden: bool
    skip: tuple[Rule, ...]
    xfail: tuple[Rule, ...]
    timeout: float
    deterministic: bool
    sizes: Sizes
    omitted: tuple[str, ...]
    exam: str | None
    before: Before | None

    @property
    def op_label(self) -> str:
        return "+".join(step.op.name for step in self.chain)

    def node_of(self, *keys: str) -> Node:
        """Where one of these keys is written, else the case itself."""
        settings = self.leaf.settings
        return next((settings[key].node for key in keys if key in settings), self.leaf.node)


class _Keys:
    """A key that cannot be read leaves a problem, and stands in with its default."""

    def __init__(self, leaf: Leaf, problems: Problems) -> None:
        self.nodes = {key: setting.node for key, setting in leaf.settings.items()}
        self.problems = problems

    def one(self, key: str, read: Callable[[Node, str], T], default: T) -> T:
        with self.problems.gathering():
            if key in self.nodes:
                return read(self.nodes[key], key)
        return default

    def each(self, key: str, read: Callable[[Node], T], *, may_be_empty: bool = False) -> list[T]:
        node = self.nodes.get(key) or self.nodes.get(key.removesuffix("s"))
        items = [] if node is None else one_or_many(node)
        if node is not None and not items and not may_be_empty:
            self.problems.add(error_at(node, f"`{key}` lists nothing, so there would be no test"))
        found = []
        for item in items:
            with self.problems.gathering():
                found.append(read(item))
        return found


def read_case(leaf: Leaf, sizes: Sizes, problems: Problems) -> Case | None:
    """None where the case is too broken for its shapes and values to be checked."""
    keys, before = _Keys(leaf, problems), problems.count
    chain: list[ChainStep]
    if "graph" in keys.nodes:
        chain = keys.one("graph", lambda *_: [read_graph(keys.nodes, list(leaf.inputs))], [])
    else:
        arrays = keys.one("arrays", lambda node, key: read_choice(node, key, _ARRAYS), "")
        outputs = keys.nodes.get("outputs")
        chain = keys.one("op", lambda node, _: read_chain(node, outputs, arrays), [])
    if not keys.nodes.keys() & {"op", "graph"} and not leaf.had_unknown_key:
        problems.add(error_at(leaf.node, "the case has no `op`", "add `op: relu`, say"))
    ops = [step.op for step in chain]
    attrs = keys.each("attrs", lambda node: read_attrs(node, ops)) if ops else []
    with problems.gathering():
        firsts = attrs[0] if attrs else [{}] * len(chain)
        chain = [with_state(step, sizes, own) for step, own in zip(chain, firsts, strict=True)]
    ops = [step.op for step in chain]
    shapes = _read_shapes(keys, ops)
    dtypes = keys.each("dtypes", read_dtype)
    inputs, omitted = _read_inputs(leaf, ops, sizes, problems)
    expected, must_refuse = keys.one("expect", _read_expect, (dict[str, Declared](), False))
    operands = possible_inputs(ops, ()).values()
    names = list(
        dict.fromkeys([*STANDARD_DATA, *(name for each in operands for name in each.data)])
    )
    if any(op.tracer for op in ops):  # its graph borrows the data of the ops in it
        names += [INITIAL, *(name for op in catalogue().values() for name in op.data_names)]
    data = keys.each("data", lambda node: _read_data(node, names)) if ops else []
    layouts = keys.each("layouts", lambda node: read_choice(node, "layout", LAYOUTS))
    main = inputs.get(ops[0].main_input) if ops else None
    exam = keys.one("exam", lambda node, key: read_choice(node, key, [*LEVELS, AUTO]), None)
    usual = list(ops[0].usual_dtypes) if ops and "exam" in keys.nodes else ["float32"]
    case = Case(
        leaf=leaf,
        chain=chain,
        name=keys.one("name", read_text, Path(leaf.home.file).stem),
        description=keys.one("description", _read_description, ""),
        tags=_read_tags(keys, leaf),
        dtypes=list(dict.fromkeys(dtypes)) or ([main.dtype] if main and main.dtype else usual),
        shapes=shapes,
        attrs=attrs or [[{} for _ in ops]],
        data=list(dict.fromkeys(data)) or ["random"],
        layouts=list(dict.fromkeys(layouts)) or ["contiguous"],
        inputs=inputs,
        expected=expected,
        must_refuse=must_refuse,
        backward=keys.one("backward", read_flag, False),
        seed=keys.one("seed", read_count, 0),
        legacy_rng=keys.one("rng", _either("default", "legacy"), False),
        tolerances=keys.one("tolerance", lambda node, _: read_tolerances(node), Tolerances()),
        conventions=tuple(keys.each("convention", lambda node: _read_convention(node, ops))),
        stored_golden=keys.one("golden", _either("live", "stored"), True),
        skip=keys.one("skip", read_rules, ()),
        xfail=keys.one("xfail", read_rules, ()),
        timeout=keys.one("timeout", _read_timeout, 120.0),
        deterministic=keys.one("deterministic", read_flag, False),
        sizes=sizes,
        omitted=omitted + _unnamed(chain, inputs, omitted, shapes),
        exam=exam,
        before=keys.one("before", lambda node, _: _read_before(node, ops), None),
    )
    for key in keys.nodes.keys() & {"expect", "before"} if exam else ():
        cause = f"an exam draws its own tests, so it takes no `{key}`"
        problems.add(error_at(keys.nodes[key], cause, "put that in a case of its own"))
    if case.legacy_rng and case.seed >= 1 << 32:
        problems.add(error_at(case.node_of("seed"), "`rng: legacy` takes seeds below 2^32"))
    if expected and any(op.is_random for op in ops):
        problems.add(error_at(case.node_of("expect"), "a random op has no fixed values to expect"))
    complete = len(inputs) + len(omitted) == len(leaf.inputs) and (
        attrs or "attrs" not in keys.nodes
    )
    if not ops or not complete:
        return None
    if "exam" in keys.nodes:
        return case if exam else None
    is_shaped = shapes or ops[0].geometry.follows_attrs
    if not is_shaped and all(declared.shape is None for declared in inputs.values()):
        if problems.count == before and not leaf.had_unknown_key:
            problems.add(error_at(leaf.node, "the case has no shape", "add `shapes: [[4, 33]]`"))
        return None
    return case


def _unnamed(
    chain: Sequence[ChainStep],
    inputs: Collection[str],
    omitted: Collection[str],
    shapes: Sequence[tuple[ShapeEntry, Node]],
) -> tuple[str, ...]:
    """In PyTorch code a default of None may be a mask or a number, so only the case can say."""
    if not (chain and chain[0].user and chain[0].user.arrays == "torch"):
        return ()
    named = {*inputs, *omitted, *(name for entry, _ in shapes if entry != "edge" for name in entry)}
    return tuple(
        each.name for each in chain[0].op.inputs if each.optional and each.name not in named
    )


def _either(off: str, on: str) -> Callable[[Node, str], bool]:
    return lambda node, key: read_choice(node, key, (off, on)) == on


def _read_data(node: Node, names: list[str]) -> str:
    if isinstance(node, Scalar) and (turned := re.fullmatch(r"(.+)\+([0-9]{1,4})", node.text)):
        name = read_choice(replace(node, text=turned[1]), "data", names)
        return f"{name}+{int(turned[2])}".removesuffix("+0")
    return read_choice(node, "data", names)


def _read_before(node: Node, ops: list[Op]) -> Before:
    given, problems = as_map(node, "`before`"), Problems()
    given.check_keys(BEFORE_KEYS, problems)
    problems.raise_any()
    fill = float(read_number(given.values["fill"], "fill")) if "fill" in given.values else None
    attrs = read_attrs(given.values["attrs"], ops) if ops and "attrs" in given.values else ()
    if "shape" not in given.values:
        return Before(None, fill, attrs)
    entry = _read_entry(given.values["shape"], ops)
    if entry == "edge":
        raise error_at(given.values["shape"], "`before` takes one shape, so not `edge`")
    return Before(dict(entry), fill, attrs)


def _read_tags(keys: _Keys, leaf: Leaf) -> tuple[str, ...]:
    tags = []
    for node in leaf.outer_tags:
        with keys.problems.gathering():
            tags.append(read_text(node, "a tag"))
    own = keys.each("tags", lambda node: read_text(node, "a tag"), may_be_empty=True)
    return (*tags, *(tag for tag in own if tag not in tags))


def _read_description(node: Node, key: str) -> str:
    return node.text.strip() if isinstance(node, Scalar) else read_text(node, key)


def _read_timeout(node: Node, key: str) -> float:
    if not (seconds := read_nonnegative(node, key)):
        raise error_at(node, "timeout must be more than 0 seconds")
    return seconds


def _read_convention(node: Node, ops: list[Op]) -> str:
    partners = [partner for op in ops if (partner := gradient_op(op.name))]
    partners += catalogue().values() if any(op.decomposition or op.tracer for op in ops) else ()
    names = {name: None for op in ops + partners for c in op.conventions for name in c.choices}
    if ops and not names:
        raise error_at(node, f"{ops[0].name} has no conventions to choose from")
    return read_choice(node, "convention", names) if ops else ""


def _read_entry(node: Node, ops: list[Op]) -> ShapeEntry:
    if isinstance(node, Scalar) and node.text.lower() == "edge":
        return "edge"
    if not isinstance(node, MapNode):
        return {ops[0].main_input if ops else "x": read_shape(node)}
    if not node.values:
        raise error_at(node, "this map names no input", "write [] for a 0-d shape")
    known = possible_inputs(ops, list(node.values))
    for key in node.keys.values():
        if ops and key.text not in known:
            raise unknown_key(key, known, f"input of {ops[0].name}")
    return {name: read_shape(value) for name, value in node.values.items()}


def _read_shapes(keys: _Keys, ops: list[Op]) -> list[tuple[ShapeEntry, Node]]:
    def entry(node: Node) -> tuple[ShapeEntry, Node]:
        return _read_entry(node, ops), node

    single, several = keys.nodes.get("shape"), keys.nodes.get("shapes")
    with keys.problems.gathering():
        if isinstance(single, ListNode) and any(not isinstance(i, Scalar) for i in single.items):
            raise error_at(single, "`shape` takes one shape", "write `shapes` for several")
        if single is not None:
            return [entry(single)]
        sizes = several.items if isinstance(several, ListNode) else []
        if sizes and all(isinstance(size, Scalar) and size.text.isdigit() for size in sizes):
            listed = ", ".join(size.text for size in sizes if isinstance(size, Scalar))
            cause = "`shapes` lists shapes, and these are bare numbers"
            raise error_at(sizes[0], cause, f"write [[{listed}]] for one shape")
        return keys.each("shapes", entry)
    return []


def _read_inputs(
    leaf: Leaf, ops: list[Op], sizes: Sizes, problems: Problems
) -> tuple[dict[str, Declared], tuple[str, ...]]:
    """With the names of those that are left out."""
    inputs, omitted, known = {}, [], possible_inputs(ops, list(leaf.inputs))
    for name, setting in leaf.inputs.items():
        with problems.gathering():
            node = setting.node
            is_null = isinstance(node, Scalar) and node.is_null and bool(node.text)
            if ops and name not in known:
                _check_upstream(name, node, ops, list(known), "backward" in leaf.settings)
            if not is_null:
                inputs[name] = read_declared(name, node, sizes)
            elif not ops or (name in known and _may_be_left_out(name, known[name], ops)):
                omitted.append(name)
            else:
                raise error_at(node, f"{name} cannot be left out", "write {} for the op's own data")
    return inputs, tuple(omitted)


def _may_be_left_out(name: str, operand: Input, ops: list[Op]) -> bool:
    is_added = any(operand in op.growth.inputs for op in ops)
    return operand.optional or is_added or bool(further_inputs(ops[0], [name]))


def _check_upstream(
    name: str, node: Node, ops: list[Op], inputs: list[str], has_backward: bool
) -> None:
    upstream = ["d" + output.name for output in ops[-1].outputs]
    if name not in upstream:
        known = inputs + upstream * has_backward
        raise error_at(node, f"{ops[0].name} has no input '{name}'", suggest(name, known))
    if not has_backward:
        raise error_at(node, f"{name} is the upstream gradient", "add `backward: true`")


def _read_expect(node: Node, key: str) -> tuple[dict[str, Declared], bool]:
    given = dict(as_map(node, "`expect`").values)
    must_refuse = "error" in given and read_flag(given.pop("error"), "error")
    if must_refuse and given:
        raise error_at(node, "a kernel that must refuse its input has no outputs to expect")
    problems = Problems()
    expected = {}
    for name, value in given.items():
        with problems.gathering():
            expected[name] = declared = read_declared(name, value, {})
            if not declared.is_spelled_out or declared.layout:
                raise error_at(value, f"the expected {name} takes `values` or `file`")
    problems.raise_any()
    return expected, must_refuse
