"""Expands a case into tests: dtypes × shapes × attrs × data × layouts."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from optest.model.programs import Shape
from optest.model.tests import Test
from optest.ops.reference.graph import ShapeError
from optest.ops.reference.wiring import Link
from optest.spec.cases import Case
from optest.spec.chain import make_links
from optest.spec.ids import attrs_label, shapes_label
from optest.spec.planning import PlannedProgram, Planner, with_data
from optest.spec.sequences import Before, as_earlier
from optest.spec.sizes import meets
from optest.syntax.nodes import Node
from optest.syntax.problems import Problems, error_at

_EDGE_SHAPES = 20
"""About how many shapes `edge` stands for."""


def count_tests(case: Case) -> int:
    """Before expanding, and so only roughly where the shapes include `edge`."""
    shapes = sum(_EDGE_SHAPES if entry == "edge" else 1 for entry, _ in case.shapes) or 1
    sweeps = len(case.dtypes) * len(case.attrs) * len(case.data) * len(case.layouts)
    return shapes * sweeps * (1 + case.backward)


def expand(case: Case, prefix: str, reseed: int | None, problems: Problems) -> list[Test]:
    # Expected values belong to the case's own seed.
    reseed = None if case.expected else reseed
    seed = case.seed if reseed is None else reseed
    case = case if reseed is None else replace(case, stored_golden=False)
    tests: dict[str, Test] = {}
    for dtype, swept in itertools.product(case.dtypes, case.attrs):
        with problems.gathering():
            links = make_links(case.chain, swept, seed)
            attrs = {name: value for link in links for name, value in link.attrs.items()}
            if not meets(case.leaf, {"dtype": dtype, **attrs, **case.sizes}):
                continue
            main = links[0].op.main_input
            sizes_text, attrs_text = attrs_label([case.sizes]), attrs_label(swept)
            for planner, entry, data, layout, plan in _plans(case, links, dtype, seed, problems):
                shapes = {tensor.name: tensor.shape for tensor in plan.program.inputs}
                labels = [sizes_text] * bool(case.sizes)
                labels += [shapes_label(entry, shapes, main)] * bool(entry or not case.sizes)
                stem = "/".join([prefix, dtype, *labels])
                test = make_test(planner, plan, stem, (attrs_text, data, layout), data, layout)
                if case.before:
                    test = replace(test, before=_earlier(planner, test, case.before, data))
                tests.setdefault(test.id, test)
    return list(tests.values())


def make_test(
    planner: Planner,
    plan: PlannedProgram,
    stem: str,
    words: Sequence[str],
    data: str,
    layout: str = "contiguous",
) -> Test:
    """`words` follow `stem` in its id, less those that are the default."""
    case = planner.case
    words = (*words, "backward" if plan.program.backward else "")
    variant = "/".join(word for word in words if word not in ("", "random", "contiguous"))
    main = planner.links[0].op.main_input
    return Test(
        id=f"{stem}/{variant}" if variant else stem,
        file=case.leaf.home.file,
        line=case.leaf.home.line,
        name=case.name,
        op=case.op_label,
        dtype=planner.dtype,
        shape=next(tensor.shape for tensor in plan.program.inputs if tensor.name == main),
        variant=variant,
        program=plan.program,
        inputs=with_data(plan.inputs, data),
        tags=case.tags,
        description=case.description,
        layout=layout,
        seed=planner.seed,
        legacy_rng=case.legacy_rng,
        tolerances=case.tolerances,
        expected=plan.expected,
        must_refuse=case.must_refuse,
        conventions=case.conventions,
        stored_golden=case.stored_golden,
        skip=case.skip,
        xfail=case.xfail,
        timeout=case.timeout,
        deterministic=case.deterministic,
        wiring=_wiring(case, planner.links),
    )


def _earlier(planner: Planner, test: Test, before: Before, data: str) -> Test:
    if before.shapes is None and not before.attrs:
        return as_earlier(test, before.fill)
    case, node = planner.case, planner.case.node_of("before")
    # Values that are spelled out fit no other shape, so the op's own take their place.
    inputs = {
        name: replace(own, shape=None, source=None if own.is_spelled_out else own.source)
        for name, own in case.inputs.items()
    }
    case = replace(case, inputs=inputs, expected={})
    shapes = before.shapes or {tensor.name: tensor.shape for tensor in test.program.operands}
    changes = zip(planner.links, before.attrs or [{}] * len(planner.links), strict=True)
    links = [replace(link, attrs={**link.attrs, **own}) for link, own in changes]
    planner = Planner(case, links, planner.dtype, planner.seed, list(shapes))
    try:
        plans = list(planner.plans(shapes, node, data, test.layout))
    except ShapeError as error:
        raise error_at(node, str(error)) from None
    plan = plans[bool(test.program.backward)]
    return as_earlier(make_test(planner, plan, test.id, (), data, test.layout), before.fill)


def _wiring(case: Case, links: Sequence[Link]) -> dict[str, Any]:
    graph, last = case.chain[0].graph, links[-1]
    keys = {**graph, "attrs": dict(last.attrs)} if graph else {}
    keys |= {"outputs": list(last.outputs)} if last.outputs else {}
    return keys | ({"inputs": dict.fromkeys(case.omitted)} if case.omitted else {})


def _plans(
    case: Case, links: Sequence[Link], dtype: str, seed: int, problems: Problems
) -> Iterator[tuple[Planner, Mapping[str, Shape], str, str, PlannedProgram]]:
    """With the entry of `shapes`, the data and the layout that each is for."""
    sweep = list(itertools.product(case.data, case.layouts))
    planner_for = cache(partial(Planner, case, links, dtype, seed))
    for entry, node in case.shapes or [({}, case.node_of("inputs"))]:
        found = []
        with problems.gathering():
            refusal = "no edge shape fits"
            for shapes in _edge_entries(links) if entry == "edge" else [entry]:
                planner = planner_for(tuple(shapes))
                try:
                    first = list(planner.plans(shapes, node, *sweep[0]))
                    rest = [
                        list(planner.plans(shapes, node, *s)) if planner.varies else first
                        for s in sweep[1:]
                    ]
                except ShapeError as error:
                    refusal = str(error)
                    continue
                for alike in zip(first, *rest, strict=True):
                    pairs = zip(sweep, alike, strict=True)
                    found += [(planner, shapes, *s, plan) for s, plan in pairs]
            if not found:
                raise error_at(_blamed(case, node), refusal)
        yield from found


def _blamed(case: Case, node: Node) -> Node:
    """Where no `shapes` is to blame, the last input that sets its own shape is the likeliest."""
    shaped = [declared.node for declared in case.inputs.values() if declared.shape is not None]
    return shaped[-1] if shaped and not case.shapes else node


def _edge_entries(links: Sequence[Link]) -> list[Mapping[str, Shape]]:
    op = links[0].op
    entries = op.geometry.edges(links[0].attrs)
    return [entry if isinstance(entry, Mapping) else {op.main_input: entry} for entry in entries]
