"""What a failing output looks like, gathered in a second pass while the tensors still exist."""

import math
from collections.abc import Mapping

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.judge.coincidence import Sample
from optest.judge.comparison import Comparison
from optest.judge.examination import Answer, Chosen, Task
from optest.judge.sweep import sweep
from optest.model.programs import Program, Shape, Tensor
from optest.model.results import AxisCounts, Element, Evidence
from optest.model.tests import Number
from optest.ops.blocks import Region, region_key
from optest.ops.registry import op_of

WORST_SHOWN = 5
_SAMPLED = 4096
_SAMPLED_IN_BLOCK = 32
_GOLDEN = (math.sqrt(5) - 1) / 2
_AXIS_BINS = 64
_MAP_SIDE = 32
_HISTOGRAM_EDGES = (0, 0.01, 0.1, 0.5, 1, 2, 10, 100, 1e4, 1e6, math.inf)


class Witness:
    """Watches the comparison of one output."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.wrong = np.zeros(tensor.shape, bool)
        self.histogram = np.zeros(len(_HISTOGRAM_EDGES), np.int64)
        self.worst: list[tuple[tuple[float, float], Element]] = []
        self.expected_nans = 0
        self.missed_nans = 0
        self._sampled: list[tuple[Array, ...]] = []

    def see(self, region: Region, seen: Comparison) -> None:
        here = self.wrong[region]
        here[...] = seen.wrong.reshape(here.shape)
        with np.errstate(all="ignore"):
            shares = np.nan_to_num(seen.error / seen.allowed, nan=0, posinf=np.inf)
        shares = np.where(seen.wrong, np.maximum(shares, 1.001), np.minimum(shares, 1))
        bins = np.searchsorted(_HISTOGRAM_EDGES, shares)
        self.histogram += np.bincount(bins, minlength=len(_HISTOGRAM_EDGES))
        places = np.flatnonzero(seen.wrong)
        corner = np.array(region_key(region) or (0,) * here.ndim, np.int64)
        nans = np.isnan(seen.expected)
        self.expected_nans += int(np.count_nonzero(nans))
        self.missed_nans += int(np.count_nonzero(nans & seen.wrong))
        if places.size and here.ndim:
            self._keep_some(places, corner, here.shape, seen)
        if places.size > WORST_SHOWN:  # sorting them all would take most of the time
            ranked = shares[places]
            places = places[ranked >= np.partition(ranked, -WORST_SHOWN)[-WORST_SHOWN]]
        for at in places[np.lexsort((-seen.error[places], -shares[places]))[:WORST_SHOWN]]:
            index = (corner + np.unravel_index(at, here.shape)).tolist() if here.ndim else []
            values = seen.actual[at].item(), seen.expected[at].item(), float(seen.allowed[at])
            self.worst.append(((-shares[at], -seen.error[at]), Element(index, *values, {})))
        self.worst = sorted(self.worst, key=lambda ranked: ranked[0])[:WORST_SHOWN]

    def _keep_some(self, places: Array, corner: Array, block: Shape, seen: Comparison) -> None:
        quota = max(_SAMPLED_IN_BLOCK, _SAMPLED * seen.wrong.size // self.tensor.size)
        if places.size > quota:  # not at even steps, which could keep to one column
            places = places[np.unique((np.arange(quota) * _GOLDEN % 1 * places.size).astype(int))]
        index = corner[:, None] + np.unravel_index(places, block)
        values = (v[places].astype(np.float64) for v in (seen.actual, seen.expected, seen.allowed))
        self._sampled.append((np.ravel_multi_index(tuple(index), self.tensor.shape), *values))

    def sample(self) -> Sample:
        return Sample(*map(np.concatenate, zip(*self._sampled, strict=True)))

    def evidence(self, task: Task) -> Evidence:
        worst = [element for _, element in self.worst]
        for element in worst:
            element.inputs.update(_inputs_at(task, self.tensor, element.index))
        axes = [_along(self.wrong, axis) for axis in range(self.wrong.ndim)]
        bins = zip(_HISTOGRAM_EDGES, self.histogram.tolist(), strict=True)
        return Evidence(worst, axes, _error_map(self.wrong), {f"{e:g}": n for e, n in bins})


def witness(task: Task, answer: Answer, chosen: Chosen) -> list[Witness]:
    """`chosen` must settle every convention that the data calls on."""
    witnesses = [Witness(tensor) for tensor in task.program.outputs]
    firsts = {
        (step.op, convention): convention.choices[0]
        for step in task.program.steps
        for convention in op_of(step).conventions
    }
    sweep(
        task, [answer], {**firsts, **chosen}, lambda i, region, seen: witnesses[i].see(region, seen)
    )
    return witnesses


def _bin_starts(length: int, bins: int) -> Array:
    return np.arange(0, length, math.ceil(length / bins))


def _along(wrong: Array, axis: int) -> AxisCounts:
    counts = wrong.sum(tuple(other for other in range(wrong.ndim) if other != axis))
    binned = np.add.reduceat(counts, _bin_starts(counts.size, _AXIS_BINS))
    return AxisCounts(math.ceil(counts.size / _AXIS_BINS), binned.tolist())


def _error_map(wrong: Array) -> list[list[float]]:
    grid = wrong.reshape(-1, wrong.shape[-1] if wrong.ndim else 1)
    rows, columns = (_bin_starts(length, _MAP_SIDE) for length in grid.shape)
    widths = np.diff(columns, append=grid.shape[1])
    return [
        (np.add.reduceat(band.sum(0), columns) / (widths * len(band))).tolist()
        for band in np.split(grid, rows[1:])
    ]


def _inputs_at(task: Task, output: Tensor, index: list[int]) -> Mapping[str, Number]:
    found = {}
    for tensor in task.program.inputs:
        if (place := _place_in(task.program, tensor, output, index)) is not None:
            found[tensor.name] = widen(np.asarray(task.inputs[tensor.key][tuple(place)])).item()
    return found


def _place_in(
    program: Program, source: Tensor, output: Tensor, index: list[int]
) -> list[int] | None:
    """The one element of an input that stands at this place of an output, if there is one."""
    if source.size == 1:
        return [0] * len(source.shape)
    if source.shape == output.shape:
        return index
    step = program.steps[-1]
    names = {tensor.key: name for name, tensor in step.inputs.items()}
    shapes = {name: tensor.shape for name, tensor in step.inputs.items()}
    split = op_of(step).geometry.split(shapes, step.attrs) if source.key in names else None
    if split is None or output not in step.outputs.values() or not source.size:
        return None
    along = split.outputs[list(step.outputs.values()).index(output)]
    at = {axis: i for axis, i in zip(along, index, strict=True) if axis is not None}
    axes = zip(source.shape, split.inputs[names[source.key]], strict=True)
    place = [0 if size == 1 else at.get(-1 if axis is None else axis, -1) for size, axis in axes]
    return None if -1 in place else place
