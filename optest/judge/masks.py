"""Reads a random op's choices off a kernel's output, so that the rest can be checked exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.rounding import spacing, widen
from optest.frozen import frozen
from optest.judge.comparison import compare
from optest.judge.examination import Task
from optest.judge.statistics import Coin, mask_faults, too_alike, wrong_share
from optest.model.programs import Program, Step
from optest.model.results import Finding
from optest.model.tolerances import AUTO
from optest.ops.core.conventions import Choices
from optest.ops.reference.blocks import tile
from optest.ops.reference.computation import computation_of
from optest.ops.reference.estimates import distance
from optest.ops.reference.evaluation import evaluate
from optest.ops.reference.running import mask_of
from optest.ops.registry import op_of


def random_step(program: Program) -> Step | None:
    return next((step for step in program.forward if op_of(step).is_random), None)


@frozen
class Mask:
    step: Step
    kept: Array
    known: Array
    """False where keeping and dropping give the same output, as they do for a zero."""

    @property
    def keep(self) -> float:
        return 1 - float(self.step.attrs["p"])

    def bound_into(self, task: Task) -> Task:
        codes = np.array([0.25, 0.75, 0, 1], np.float16)
        encoded = np.asarray(codes[self.known.view(np.uint8) * 2 + self.kept.view(np.uint8)])
        return replace(task, inputs={**task.inputs, mask_of(self.step).key: encoded})

    @property
    def all_dropped_would_pass(self) -> bool:
        seen = int(self.known.sum())
        return seen > 0 and self.keep > 0 and wrong_share(0, seen, self.keep) is None

    def findings(self, name: str, again: "Mask", reseeded: "Mask | None") -> list[Finding]:
        fault = next(mask_faults(self.kept, self.known, self.keep), None)
        found = [Finding("distribution", name, fault)] if fault else []
        if changed := int(((self.kept != again.kept) & self.known & again.known).sum()):
            message = f"one seed gave two masks, which differ in {changed:,} elements"
            found.append(Finding("nondeterministic", name, message))
        coin = Coin(self.keep)
        both = None if reseeded is None or fault else self.known & reseeded.known
        if reseeded and both is not None and too_alike(self.kept, reseeded.kept, both, coin):
            found.append(Finding("distribution", name, "another seed gave much the same mask"))
        return found


def read_mask(task: Task, step: Step, outputs: Sequence[Array | None], precision: str) -> Mask:
    program, mask = task.program, mask_of(step)
    for tensor, returned in zip(program.outputs, outputs, strict=True):
        if tensor.key == mask.key and returned is not None:
            return Mask(step, np.asarray(returned.view(np.uint8) != 0), np.ones(mask.shape, bool))
    y, actual = program.outputs[0], outputs[0]
    assert actual is not None
    forward, dtype = Program(program.inputs, (y,), program.forward), DTYPES[y.dtype]
    read = {tensor.key for each in program.forward for tensor in each.inputs.values()}
    inputs = {key: array for key, array in task.inputs.items() if key in read}
    forward = replace(forward, inputs=tuple(t for t in program.inputs if t.key in read))
    kept, known = np.empty(mask.shape, bool), np.empty(mask.shape, bool)
    tiling = tile(computation_of(forward))
    for box in tiling.boxes():
        values, region = tiling.load(inputs, box), tiling.region(y.key, box)
        shape, seen, block = kept[region].shape, widen(actual[region]), tiling.within(box)
        if_dropped, if_kept = (
            evaluate(block, {**values, mask.key: np.full(shape, fate)}, Choices(), precision)[0]
            for fate in (0.0, 1.0)
        )
        with np.errstate(all="ignore"):
            gap = distance(if_kept.value, if_dropped.value)
            blur = if_kept.bound() + if_dropped.bound() + dtype.working.smallest_normal
            blur = blur + (spacing(np.abs(if_dropped.value), dtype) if dtype.is_float else 0)
            apart = (gap > 2 * blur) & np.isfinite(gap)
            if if_kept.flushed is not None:
                apart &= distance(if_kept.flushed, if_dropped.value) > 2 * blur
            nearer_kept = distance(seen, if_kept.value) <= distance(seen, if_dropped.value)
            # A dropped infinity may come out as NaN, which is near neither.
            nearer_kept &= np.isfinite(distance(seen, if_kept.value))
        not_dropped = compare(seen, if_dropped, dtype, AUTO).wrong.reshape(shape)
        kept[region], known[region] = np.where(apart, not_dropped, nearer_kept), apart
    return Mask(step, kept, known)
