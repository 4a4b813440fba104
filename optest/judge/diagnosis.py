"""Says what a failing output's errors look like, and nothing where luck could have shaped them."""

from functools import partial

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType, dtype_of
from optest.data.poison import RUNS, poison_bits
from optest.data.rounding import rounded
from optest.judge.coincidence import RARE, Clue, Sample, chance_inside
from optest.judge.distortions import FEWEST, distortion
from optest.judge.evidence import Witness
from optest.judge.examination import Chosen, Task
from optest.judge.places import region_clue, value_clue
from optest.model.programs import Tensor
from optest.ops.core.conventions import Choices
from optest.ops.reference.computation import computation_of
from optest.ops.reference.plans import HEAVY_BYTES, plan_of
from optest.ops.reference.running import run_steps
from optest.ops.registry import op_of

_SMALLEST = 16
_MOST_SAMPLED = 4096


def diagnose(task: Task, seen: Witness, output: Array, chosen: Chosen) -> str | None:
    """`output` is what the kernel gave for the tensor that `seen` watched."""
    if seen.tensor.size < _SMALLEST:
        return None
    dtype, whole = DTYPES[seen.tensor.dtype], seen.sample()
    sample = whole.where(slice(None, None, 1 + whole.places.size // _MOST_SAMPLED))
    bits = output.flat[sample.places].view(dtype.bits)
    is_unwritten = any((bits == poison_bits(dtype, run)).all() for run in RUNS)
    with np.errstate(all="ignore"):
        said = _where(task, seen, sample)
        if not is_unwritten:
            rerun = partial(_from_rounded_inputs, task, seen.tensor, chosen, whole)
            said += filter(None, [distortion(sample, output, dtype, rerun)])
    return "; ".join(said) or None


def _where(task: Task, seen: Witness, sample: Sample) -> list[str]:
    """Of a place and a kind of value, the one that fits far better; else both."""
    values = [value_clue(seen.wrong, sample, _aligned_inputs(task, seen.tensor)), _nan_clue(seen)]
    by_value = min(filter(None, values), key=lambda clue: clue.chance, default=None)
    clues = list(
        filter(None, [region_clue(seen.wrong, _coupled_axes(task, seen.tensor)), by_value])
    )
    return [clue.text for clue in clues if 2 * clue.chance < min(each.chance for each in clues)]


def _nan_clue(seen: Witness) -> Clue | None:
    count = int(np.count_nonzero(seen.wrong))
    if seen.missed_nans < count:
        return None
    chance = chance_inside(count, seen.expected_nans, seen.tensor.size)
    return Clue(chance, "only where NaN is expected") if chance <= RARE else None


def _aligned_inputs(task: Task, output: Tensor) -> dict[str, Array]:
    """The inputs that have an element for each of the output's."""
    broadcasts = all(op_of(step).geometry.elementwise for step in task.program.forward)
    shape, aligned = output.shape, {}
    for tensor in task.program.inputs:
        sizes = zip(tensor.shape[::-1], shape[::-1], strict=False)
        fits = len(tensor.shape) <= len(shape) and all(own in (1, size) for own, size in sizes)
        if tensor.shape == shape or (fits and (broadcasts or tensor.size == 1)):
            aligned[tensor.name] = np.broadcast_to(task.inputs[tensor.key], shape)
    return aligned


def _coupled_axes(task: Task, output: Tensor) -> list[int]:
    """Those along which an input repeats itself, or the op mixes a row's elements."""
    coupled = set()
    for tensor in task.program.inputs:
        if tensor.shape == output.shape:
            strides = task.inputs[tensor.key].strides
            coupled |= {axis for axis, stride in enumerate(strides) if not stride}
    for step in task.program.steps:
        shapes = {name: tensor.shape for name, tensor in step.inputs.items()}
        if output.shape not in shapes.values():
            continue
        split = op_of(step).geometry.split(shapes, step.attrs)
        for tensor, along in zip(
            step.outputs.values(), split.outputs if split else (), strict=False
        ):
            if tensor.shape == output.shape:
                coupled |= {axis for axis, at in enumerate(along) if at is None}
    return [axis for axis in sorted(coupled) if output.shape[axis] > 1]


def _from_rounded_inputs(
    task: Task, output: Tensor, chosen: Chosen, sample: Sample, narrow: DType
) -> tuple[Sample, Array] | None:
    """Runs the reference on the first block only."""
    inputs, _, parts = plan_of(computation_of(task.program), may_stage=False).begin(task.inputs)
    tiling = next(part for part in parts if output in part.computation.outputs)
    if tiling.is_summed(output.key) or tiling.block_bytes > HEAVY_BYTES:
        return None
    values = tiling.load(inputs, box := next(tiling.boxes()))
    for key in values:
        if (dtype := dtype_of(inputs[key])) and dtype.is_float:
            values[key] = rounded(values[key], narrow)
    run_steps(tiling.within(box).steps, values, Choices(chosen))
    block = values[output.key]
    index = np.array(np.unravel_index(sample.places, output.shape))
    inside = (block.shape > index.T).all(1) & np.isfinite(sample.actual - sample.expected)
    if inside.sum() < FEWEST:
        return None
    return sample.where(inside), block[tuple(index[:, inside])]
