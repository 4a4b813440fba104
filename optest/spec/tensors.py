"""Makes the values of a test's inputs, and of what it says to expect."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optest.data.domains import keep_within
from optest.data.dtypes import DTYPES, Array
from optest.data.generators import LegacyDraw, exact_array, generate, to_dtype
from optest.data.layouts import repeat_first_slice
from optest.data.lookup import WORTHWHILE, tabulated
from optest.data.rounding import narrow, widen
from optest.data.streams import Draw, stream_key
from optest.data.threads import in_order
from optest.model.programs import Attrs, Shape, Step
from optest.model.tests import Computed, DataFile, Generated, Made, NamedData, Planned, Test, Values
from optest.ops.core.conventions import Choices
from optest.ops.core.forms import form_of, inputs_of, outputs_of
from optest.ops.core.recipes import UPSTREAM, Site, is_ordinary
from optest.ops.core.record import Op
from optest.ops.reference.notation import OpFunctions
from optest.ops.registry import recipes_of
from optest.spec import makers
from optest.spec.data_files import load_file
from optest.syntax import expressions

_BLOCK = 1 << 18
"""Elements. Drawing makes many short calls, and threads need them long to overlap."""


def layout_of(planned: Planned, layout: str) -> str:
    """A stride of 0 would change values that the case spells out, so those stay contiguous."""
    layout = planned.layout or layout
    drawn = isinstance(planned.source, Generated | NamedData)
    return layout if drawn or layout != "broadcast" else "contiguous"


def make_inputs(test: Test, into: Mapping[str, Array] | None = None) -> list[Array]:
    """The program's inputs, written straight into the arrays of `into` where it has them."""
    maker = TensorMaker(test.program.forward, test.seed, test.legacy_rng, test.layout)
    made = maker.make(test.inputs, into or {})
    return [made[tensor.name] for tensor in test.program.inputs]


def _given_values(planned: Planned) -> Array:
    """For a tensor that comes from `values` or `file`."""
    dtype = DTYPES[planned.dtype]
    if isinstance(planned.source, DataFile):
        return load_file(planned.source, planned.shape, dtype)
    assert isinstance(planned.source, Values)
    return narrow(exact_array(planned.source.flat, dtype), dtype).reshape(planned.shape)


class TensorMaker:
    def __init__(self, steps: Sequence[Step], seed: int, legacy: bool, layout: str) -> None:
        self.takers: dict[str, tuple[Step, str]] = {}
        """By input: the first step that takes it, whose op's data it gets, and its name there."""
        made = {tensor.key for step in steps for tensor in step.outputs.values()}
        for step in steps:
            for name, tensor in step.inputs.items():
                if tensor.key not in made:
                    self.takers.setdefault(tensor.name, (step, name))
        self.seed = seed
        self.layout = layout
        self.legacy = np.random.RandomState(seed) if legacy else None

    def make(self, plans: Sequence[Planned], into: Mapping[str, Array]) -> dict[str, Array]:
        shapes = {planned.name: planned.shape for planned in plans}
        made: dict[str, Array] = {}
        for planned in plans:
            dtype, target = DTYPES[planned.dtype], into.get(planned.name)
            if isinstance(planned.source, Generated | NamedData):
                direct = target is not None and target.flags.c_contiguous
                values = target if direct else np.empty(planned.shape, dtype.numpy)
                assert values is not None
                self._draw(planned, self._site(planned, shapes), values)
            elif isinstance(planned.source, Made):
                values = makers.made(planned, planned.source, self.seed)
            elif isinstance(planned.source, Computed):
                values = _computed(planned, planned.source, made)
            else:
                values = _given_values(planned)
            if target is not None and values is not target:
                target[...] = values
            made[planned.name] = values
        return made

    def _site(self, planned: Planned, shapes: Mapping[str, Shape]) -> Site:
        if planned.name not in self.takers:
            return Site(planned.shape, DTYPES[planned.dtype], {}, shapes)
        step, name = self.takers[planned.name]
        own = {each: tensor.shape for each, tensor in step.inputs.items()}
        return Site(planned.shape, DTYPES[planned.dtype], step.attrs, {**shapes, **own}, name=name)

    def _draw(self, planned: Planned, site: Site, values: Array) -> None:
        make = self._block_maker(planned, site)
        key, flat = stream_key(self.seed, planned.name), values.reshape(-1)
        start_draw = partial(LegacyDraw, self.legacy, key) if self.legacy else partial(Draw, key)

        def fill(start: int) -> None:
            draw = start_draw(start, min(_BLOCK, flat.size - start))
            flat[start : start + draw.count] = make(draw)

        list(in_order(fill, range(0, flat.size, _BLOCK), most=1 if self.legacy else None))
        if layout_of(planned, self.layout) == "broadcast":
            repeat_first_slice(values)

    def _block_maker(self, planned: Planned, site: Site) -> Callable[[Draw], Array]:
        source, dtype = planned.source, site.dtype
        unrounded: Callable[[Draw], Array]
        if isinstance(source, Generated):
            unrounded = partial(generate, source, size=site.size, dtype=dtype)
            is_normal = source.generator == "gaussian"
        else:
            assert isinstance(source, NamedData)
            taker = self.takers.get(planned.name)
            recipes = recipes_of(*taker) if taker else UPSTREAM
            recipe = recipes.get(source.recipe, recipes["random"])
            site = replace(site, turn=source.turn) if source.turn else site
            unrounded, is_normal = lambda draw: recipe(draw, site), is_ordinary(recipe)

        def make(draw: Draw) -> Array:
            with np.errstate(all="ignore"):
                values = unrounded(draw)
                if planned.range:
                    hard = source != NamedData("random")
                    values = keep_within(values, draw, planned.range, dtype, hard=hard)
                return to_dtype(values, dtype)

        if (
            is_normal
            and not planned.range
            and dtype.is_narrow
            and not dtype.is_exponent_only
            and site.size >= WORTHWHILE
            and not self.legacy
        ):
            return tabulated(make, dtype)
        return make


def _computed(planned: Planned, source: Computed, earlier: Mapping[str, Array]) -> Array:
    values = compute(source, {name: widen(array) for name, array in earlier.items()})
    if values.ndim and values.shape != planned.shape:
        cause = (
            f"{planned.name} must be {list(planned.shape)}, but `expr` gives {list(values.shape)}"
        )
        raise expressions.ExpressionError(cause)
    dtype = DTYPES[planned.dtype]
    values = narrow(values, dtype) if dtype.is_float else to_dtype(values, dtype)
    return np.broadcast_to(values, planned.shape).copy()


def compute(source: Computed, inputs: Mapping[str, Array]) -> Array:
    with np.errstate(all="ignore"):
        result = expressions.evaluate(
            expressions.parse(source.expression, of_tensors=True), inputs, OpFunctions(_call)
        )
        if not isinstance(result, np.ndarray | np.generic | int | float):
            raise expressions.ExpressionError(f"'{source.expression}' does not give a tensor")
        values = np.asarray(result)
    if values.dtype.kind not in "fiub":
        raise expressions.ExpressionError(f"'{source.expression}' does not give real numbers")
    return values


def _call(op: Op, operands: Mapping[str, Any], attrs: Attrs) -> Sequence[Array]:
    arrays = {name: np.asarray(value) for name, value in operands.items() if value is not None}
    omitted = [
        operand.name for operand in op.inputs if operand.optional and operand.name not in arrays
    ]
    form = form_of(op, inputs_of(op, list(arrays), omitted), outputs_of(op, attrs, omitted))
    shapes = form.geometry.infer({name: arrays[name].shape for name in form.input_names}, attrs)
    if math.prod(shapes[0]) > 1 << 31:
        raise ValueError("the result is too large")
    return form.compute([arrays[name] for name in form.input_names], attrs, Choices())


def given_outputs(test: Test) -> dict[str, Array]:
    """The values of the case's `expect`."""
    return {planned.name: _given_values(planned) for planned in test.expected}
