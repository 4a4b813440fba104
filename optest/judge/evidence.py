"""What a failing output looks like, gathered in a second pass while the tensors still exist."""

import math
import threading
from collections.abc import Mapping
from operator import itemgetter

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import widen
from optest.judge.coincidence import Sample
from optest.judge.comparison import Comparison
from optest.judge.examination import Answer, Chosen, Task
from optest.judge.sweep import sweep
from optest.model.programs import Program, Tensor
from optest.model.results import AxisCounts, Element, Evidence
from optest.model.tests import Number
from optest.ops.reference.blocks import Region, region_key
from optest.ops.registry import op_of

WORST_SHOWN = 5
_SAMPLED = 4096
_SAMPLED_IN_BLOCK = 32
_GOLDEN = (math.sqrt(5) - 1) / 2
_AXIS_BINS = 64
_MAP_SIDE = 32
_HISTOGRAM_EDGES = (0, 0.01, 0.1, 0.5, 1, 2, 10, 100, 1e4, 1e6, math.inf)


class Witness:
    """Watches the comparison of one output. The order in which it sees the blocks has no say."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.wrong = np.zeros(tensor.shape, bool)
        self.expected_nans = 0
        self.missed_nans = 0
        self._histogram = np.zeros(len(_HISTOGRAM_EDGES), np.int64)
        self._worst: list[tuple[tuple[float, float, list[int]], Element]] = []
        self._sampled: dict[tuple[int, ...], tuple[Array, ...]] = {}
        self._lock = threading.Lock()

    def see(self, region: Region, seen: Comparison) -> None:
        here, wrong = self.wrong[region], np.flatnonzero(seen.wrong)
        corner = np.array(region_key(region) or (0,) * here.ndim, np.int64)

        def index_of(some: Array) -> Array:
            """In the whole tensor, with a row for each axis."""
            places = some if seen.places is None else seen.places[some]
            within = np.unravel_index(places, here.shape) if here.ndim else np.empty((0, some.size))
            return np.asarray(corner[:, None] + within)

        marks = np.zeros(here.size, bool)
        marks[slice(None) if seen.places is None else seen.places] = seen.wrong
        here[...] = marks.reshape(here.shape)
        shares, nans = _shares(seen, wrong), np.isnan(seen.expected)
        above = [np.count_nonzero(shares > edge) for edge in _HISTOGRAM_EDGES]
        worst = _worst(seen, shares, wrong)
        elements = [
            ((-shares[at], -seen.error[at], index), _element(seen, at, index))
            for at, index in zip(worst, index_of(worst).T.tolist(), strict=True)
        ]
        if wrong.size and here.ndim:
            some = _spread(wrong, max(_SAMPLED_IN_BLOCK, _SAMPLED * here.size // self.tensor.size))
            values = (
                v[some].astype(np.float64) for v in (seen.actual, seen.expected, seen.allowed)
            )
            places = np.ravel_multi_index(tuple(index_of(some)), self.tensor.shape)
            self._sampled[region_key(region)] = (places, *values)
        with self._lock:
            self._histogram -= np.diff(above, prepend=here.size)
            self.expected_nans += int(np.count_nonzero(nans))
            self.missed_nans += int(np.count_nonzero(nans & seen.wrong))
            self._worst = sorted(self._worst + elements, key=itemgetter(0))[:WORST_SHOWN]

    def sample(self) -> Sample:
        blocks = [self._sampled[corner] for corner in sorted(self._sampled)]
        return Sample(*map(np.concatenate, zip(*blocks, strict=True)))

    def evidence(self, task: Task) -> Evidence:
        worst = [element for _, element in self._worst]
        for element in worst:
            element.inputs.update(_inputs_at(task, self.tensor, element.index))
        axes = [_along(self.wrong, axis) for axis in range(self.wrong.ndim)]
        bins = zip(_HISTOGRAM_EDGES, self._histogram.tolist(), strict=True)
        return Evidence(worst, axes, _error_map(self.wrong), {f"{e:g}": n for e, n in bins})


def _shares(seen: Comparison, wrong: Array) -> Array:
    """Each error as a share of its allowance: above 1 for the `wrong` elements, and only those."""
    with np.errstate(all="ignore"):
        ratios = np.fmax(seen.error / seen.allowed, 0)
    shares: Array = np.minimum(ratios, 1)
    shares[wrong] = np.maximum(ratios[wrong], 1.001)
    return shares


def _worst(seen: Comparison, shares: Array, wrong: Array) -> Array:
    if wrong.size > WORST_SHOWN:  # sorting them all would take most of the time
        ranked = shares[wrong]
        wrong = wrong[ranked >= np.partition(ranked, -WORST_SHOWN)[-WORST_SHOWN]]
    return wrong[np.lexsort((-seen.error[wrong], -shares[wrong]))[:WORST_SHOWN]]


def _element(seen: Comparison, at: int, index: list[int]) -> Element:
    values = seen.actual[at].item(), seen.expected[at].item(), float(seen.allowed[at])
    return Element(index, *values, {})


def _spread(places: Array, most: int) -> Array:
    """Not at even steps, which could keep to one column."""
    if places.size <= most:
        return places
    return places.take(np.unique((np.arange(most) * _GOLDEN % 1 * places.size).astype(int)))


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
    places = zip(along, index, output.shape, strict=True)
    at: dict[tuple[int | None, int], int] = {(a, n): i for a, i, n in places if a is not None}
    axes = zip(source.shape, split.inputs[names[source.key]], strict=True)
    place = [0 if size == 1 else at.get((axis, size), -1) for size, axis in axes]
    return None if -1 in place else place
