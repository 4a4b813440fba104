"""Expands a case into tests: dtypes × shapes × attrs × data × layouts."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from optest.model.programs import Shape
from optest.model.tests import Test
from optest.ops.reference.wiring import Link, ShapeError
from optest.spec.cases import Case
from optest.spec.chain import make_links
from optest.spec.ids import attrs_label, shapes_label
from optest.spec.planning import PlannedProgram, Planner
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
    tests: dict[str, Test] = {}
    for dtype, swept in itertools.product(case.dtypes, case.attrs):
        with problems.gathering():
            links = make_links(case.chain, swept, seed)
            main = links[0].op.main_input
            for entry, plan in _plans(Planner(case, links, dtype, seed), problems):
                shapes = {tensor.name: tensor.shape for tensor in plan.program.inputs}
                stem = f"{prefix}/{dtype}/{shapes_label(entry, shapes, main)}"
                for data, layout in itertools.product(case.data, case.layouts):
                    variant = _variant(attrs_label(swept), data, layout, plan)
                    test = Test(
                        id=f"{stem}/{variant}" if variant else stem,
                        file=case.leaf.node.file,
                        line=case.leaf.node.line,
                        name=case.name,
                        op=case.op_label,
                        dtype=dtype,
                        shape=shapes[main],
                        variant=variant,
                        program=plan.program,
                        inputs=plan.with_data(data),
                        tags=case.tags,
                        description=case.description,
                        layout=layout,
                        seed=seed,
                        legacy_rng=case.legacy_rng,
                        tolerances=case.tolerances,
                        expected=plan.expected,
                        must_refuse=case.must_refuse,
                        conventions=case.conventions,
                        stored_golden=case.stored_golden and reseed is None,
                        skip=case.skip,
                        xfail=case.xfail,
                        timeout=case.timeout,
                        deterministic=case.deterministic,
                    )
                    tests.setdefault(test.id, test)
    return list(tests.values())


def _variant(attrs: str, data: str, layout: str, plan: PlannedProgram) -> str:
    direction = "backward" if plan.program.backward else ""
    parts = (attrs, data, layout, direction)
    return "/".join(part for part in parts if part not in ("", "random", "contiguous"))


def _plans(
    planner: Planner, problems: Problems
) -> Iterator[tuple[Mapping[str, Shape], PlannedProgram]]:
    case = planner.case
    for entry, node in case.shapes or [({}, case.node_of("inputs"))]:
        found: list[tuple[Mapping[str, Shape], PlannedProgram]] = []
        with problems.gathering():
            refusal = "no edge shape fits"
            for shapes in _edge_entries(planner.links) if entry == "edge" else [entry]:
                try:
                    found += [(shapes, plan) for plan in planner.plans(shapes, node)]
                except ShapeError as error:
                    refusal = str(error)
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
