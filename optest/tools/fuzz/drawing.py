"""Draws valid inputs for any op, from the templates and the attrs that its exams draw from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from optest.data.dtypes import DTYPES, DType
from optest.data.layouts import LAYOUTS
from optest.model.programs import Attrs
from optest.ops.core.attrs import FROM_CASE_SEED, with_defaults
from optest.ops.core.geometry import Shapes
from optest.ops.core.record import Op
from optest.ops.core.templates import SizeKind, Template
from optest.ops.registry import gradient_op, is_worth_drawing
from optest.spec.exams.space import is_nonfinite
from optest.syntax.problems import usage_error
from optest.tools.fuzz import shrinking
from optest.tools.fuzz.draft import Draft

_DTYPE_WEIGHTS = {"float32": 8, "float16": 4, "bfloat16": 2, "float64": 2, "int32": 1, "int64": 1}
_DTYPE_WEIGHTS |= {"int8": 1, "uint8": 1, "bool": 1}
MOST_TRIES = 2000


@dataclass(frozen=True)
class Space:
    """What to draw from. An empty field stands for the usual choice."""

    op: Op
    dtypes: Sequence[str]
    layouts: Sequence[str]
    data: Sequence[str]
    most_elements: int
    """In any one tensor."""
    stages: tuple[shrinking.Moves, ...] = (
        shrinking.smaller_shapes,
        shrinking.plainer_attrs,
        shrinking.plainer_settings,
    )
    """By which its drafts shrink."""

    def draw(self, seed: int, number: int) -> Draft:
        """Depends on nothing but the space and these two numbers."""
        random, op = Random(f"{seed}/{number}"), self.op
        usual = [name for name, weight in _DTYPE_WEIGHTS.items() for _ in range(weight)]
        dtype = DTYPES[
            random.choice(self.dtypes or [d for d in usual if DTYPES[d].kind in op.kinds])
        ]
        # Most libraries fail on `extreme`.
        choices = self.data or [name for name in op.data_names if name != "extreme"]
        data = random.choice(choices)
        layout = random.choice(self.layouts or ("contiguous",) * 3 + LAYOUTS)
        derives = dtype.is_float and gradient_op(op.name) is not None and random.random() < 0.25
        for _ in range(MOST_TRIES):
            # How far a NaN or an infinity spreads through autodiff depends on the forward formula.
            backward = derives and not is_nonfinite(data)
            attrs = self._attrs(dtype, random)
            template = random.choice(op.templates(with_defaults(op.attrs, attrs)))
            # A template's own attrs suit its shapes, but others may be legal too.
            is_suited, sizes = random.random() < 0.7, self._sizes(template, random)
            attrs = with_defaults(
                op.attrs, attrs | (template.attrs_for(sizes) if is_suited else {})
            )
            shapes, own_seed = self._shapes(template, sizes, attrs), random.randrange(1000)
            draft = Draft(
                op, dtype.name, attrs, shapes, data, layout, backward, own_seed
            ).completed()
            if draft and self._fits(draft):
                if self.data or is_worth_drawing(draft.program(), data):
                    return draft
                data = random.choice(choices)  # no attrs may suit this data, as with NaN for nms
        cause = f"found no shapes for {op.name} of at most {self.most_elements:,} elements"
        raise usage_error(cause, "raise --max-elements")

    def _fits(self, draft: Draft) -> bool:
        """An empty tensor counts by its other axes, for which a statistic still takes memory."""
        program = draft.program()
        sizes = (math.prod(filter(None, t.shape)) for t in program.inputs + program.outputs)
        return max(sizes) <= self.most_elements

    def _attrs(self, dtype: DType, random: Random) -> dict[str, Any]:
        drawn = {}
        for attr in self.op.attrs:
            options = attr.worth_trying(dtype)
            is_needed = attr.is_required or attr.default is FROM_CASE_SEED
            if options and (is_needed or random.random() < 0.6):
                drawn[attr.name] = random.choice(options)
        return drawn

    def _sizes(self, template: Template, random: Random) -> dict[str, int]:
        names = template.size_names([attr.name for attr in self.op.attrs])
        sizes = {name: self.size_of(template.kind_of(name), random) for name in names}
        return sizes | {name: sizes[other] for name, other in template.same.items()}

    def _shapes(self, template: Template, sizes: dict[str, int], attrs: Attrs) -> Shapes:
        shapes = template.shapes_for(self.op.main_input, sizes, attrs)
        return {name: shape for name, shape in shapes.items() if name in self.op.input_names}

    def size_of(self, classes: SizeKind, random: Random) -> int:
        """One of the exam's sizes, or any other between them."""
        if random.random() < 0.4:
            return random.choice(random.choice(classes).values)
        kind, bits = random.random(), self.most_elements.bit_length()
        if kind < 0.02:
            return 0
        if kind < 0.55:
            return random.randint(1, 9)
        power = 1 << random.randint(1, bits)
        return power + random.choice((-1, 0, 0, 1, 3)) if kind < 0.8 else random.randint(1, power)
