"""Runs a plan up to its parts, and hands each of their blocks its inputs and their doubts."""

from collections.abc import Mapping

import numpy as np

from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.data.threads import in_order
from optest.ops.reference import blocks
from optest.ops.reference.blocks import Box, Region, Tiling
from optest.ops.reference.computation import Computation
from optest.ops.reference.estimates import Estimate
from optest.ops.reference.evaluation import Ambiguous, Effort, evaluate_stage, stage_doubt
from optest.ops.reference.joining import Sums, add_share
from optest.ops.reference.plans import Plan, plan_of
from optest.ops.reference.propagation import Doubt


def _holds_subnormals(array: Array) -> bool:
    """Of the working type, which a kernel may read as 0."""
    dtype = dtype_of(array)
    if not (dtype and dtype.is_float and dtype.smallest_subnormal < dtype.working.smallest_normal):
        return False
    one, flags = dtype.bits.type(1), ["external_loop", "buffered", "zerosize_ok"]
    # Less its sign and then 1, a zero wraps round to the largest number.
    return dtype.is_exponent_only or any(
        ((bits << one) - one).min() < (2 << dtype.fraction_bits) - 1
        for bits in np.nditer(array.view(dtype.bits), flags, buffersize=blocks.BLOCK_ELEMENTS)  # type: ignore[arg-type]
    )


class Staging:
    parts: list[Tiling]

    def __init__(
        self, whole: Computation, inputs: Mapping[int, Array], declared: str | None, effort: Effort
    ) -> None:
        self._effort = effort
        self._stages: list[Tiling] = []
        if whole.largest <= blocks.BLOCK_ELEMENTS:
            self.inputs, self.parts, self.may_flush = dict(inputs), [Tiling(whole)], True
            return
        self.may_flush = any(map(_holds_subnormals, inputs.values()))
        """One look at the narrow inputs spares each block a look at its wide ones."""
        try:
            self._begin(plan_of(whole, may_stage=not self.may_flush), inputs, declared)
        except Ambiguous:
            self._begin(plan_of(whole, may_stage=False), inputs, declared)

    def _begin(self, plan: Plan, inputs: Mapping[int, Array], declared: str | None) -> None:
        self.inputs, self._stages, self.parts = plan.begin(inputs)
        self._doubts: dict[str | None, dict[int, Doubt]] = {}
        self._doubts_under(declared)

    def doubts(self, part: Tiling, box: Box, declared: str | None) -> dict[int, Doubt]:
        if not self._stages:
            return {}
        try:
            return _in_box(self._doubts_under(declared), part, box)
        except Ambiguous:  # only under this precision; with no doubts, the bound is no wider
            return {}

    def _doubts_under(self, declared: str | None) -> dict[int, Doubt]:
        if declared not in self._doubts:
            found: dict[int, Doubt] = {}
            for stage in self._stages:
                found |= self._run(stage, declared, found)
            self._doubts[declared] = found
        return self._doubts[declared]

    def _run(
        self, stage: Tiling, declared: str | None, doubts: Mapping[int, Doubt]
    ) -> dict[int, Doubt]:
        tensors = stage.computation.outputs
        values = {t.key: np.empty(t.shape, DTYPES[t.dtype].wide) for t in tensors}
        found = {t.key: Doubt(np.zeros(t.shape), np.zeros(t.shape)) for t in tensors}

        def hold(index: int, region: Region, estimate: Estimate) -> None:
            values[key := tensors[index].key][region] = estimate.value
            if doubt := stage_doubt(stage.computation, tensors[index], estimate, declared):
                found[key].limit[region], found[key].noise[region] = doubt.limit, doubt.noise

        def shares_of(box: Box) -> list[tuple[int, Region, Estimate]]:
            """Holds what is finished, and gives the rest."""
            given, own = stage.load(self.inputs, box), _in_box(doubts, stage, box)
            made = evaluate_stage(stage.within(box), given, declared, self._effort, lambda _: own)
            shares = []
            for index, (tensor, estimate) in enumerate(zip(tensors, made, strict=True)):
                if stage.is_summed(tensor.key):
                    shares.append((index, stage.region(tensor.key, box), estimate.settled()))
                else:
                    hold(index, stage.region(tensor.key, box), estimate)
            return shares

        sums: Sums = {}
        for shares in in_order(shares_of, list(stage.boxes()), stage.most_at_once()):
            for index, region, share in shares:
                add_share(sums, index, region, share, stage.merges.get(tensors[index].key))
        for (index, _), (region, estimate) in sums.items():
            hold(index, region, estimate)
        self.inputs = values | self.inputs
        return {
            key: Doubt(d.limit, d.limit) if np.array_equal(d.limit, d.noise) else d
            for key, d in found.items()
            if d.limit.any()
        }


def _in_box(doubts: Mapping[int, Doubt], tiling: Tiling, box: Box) -> dict[int, Doubt]:
    found = {}
    for key in doubts.keys() & {tensor.key for tensor in tiling.computation.inputs}:
        doubt = doubts[key]
        limit = doubt.limit[region := tiling.region(key, box)]
        found[key] = Doubt(limit, limit if doubt.noise is doubt.limit else doubt.noise[region])
    return found
