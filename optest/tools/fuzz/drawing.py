"""Draws valid inputs for any op, from its record, its boundary shapes and its shape rule."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS
from optest.model.programs import Attrs
from optest.ops.core.geometry import Shapes
from optest.ops.core.record import Op
from optest.ops.registry import gradient_op
from optest.syntax.problems import usage_error
from optest.tools.fuzz.attr_values import draw_attrs
from optest.tools.fuzz.draft import Draft

_DTYPE_WEIGHTS = {"float32": 8, "float16": 4, "bfloat16": 2, "float64": 2, "int32": 1, "int64": 1}
_DTYPE_WEIGHTS |= {"int8": 1, "uint8": 1, "bool": 1}
_MOST_TRIES = 2000


@dataclass(frozen=True)
class Space:
    """What to draw from. An empty field stands for the usual choice."""

    op: Op
    dtypes: Sequence[str]
    layouts: Sequence[str]
    data: Sequence[str]
    most_elements: int
    """In any one tensor."""

    def draw(self, seed: int, number: int) -> Draft:
        """Depends on nothing but the space and these two numbers."""
        random, op = Random(f"{seed}/{number}"), self.op
        usual = [name for name, weight in _DTYPE_WEIGHTS.items() for _ in range(weight)]
        dtype = DTYPES[
            random.choice(self.dtypes or [d for d in usual if DTYPES[d].kind in op.kinds])
        ]
        # Most libraries fail on `extreme`.
        data = random.choice(self.data or [name for name in op.data_names if name != "extreme"])
        layout = random.choice(self.layouts or ("contiguous",) * 3 + LAYOUTS)
        backward = dtype.is_float and gradient_op(op.name) is not None and random.random() < 0.25
        # How far a NaN or an infinity spreads through autodiff depends on the forward formula.
        backward = backward and data != "nonfinite"
        for _ in range(_MOST_TRIES):
            rank = random.choice((0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5))
            if (attrs := draw_attrs(op, dtype, rank, random)) is None:
                continue
            shapes, own_seed = self._shapes(attrs, rank, random), random.randrange(1000)
            draft = Draft(
                op, dtype.name, attrs, shapes, data, layout, backward, own_seed
            ).completed()
            if draft and self._fits(draft):
                return draft
        cause = f"found no shapes for {op.name} of at most {self.most_elements:,} elements"
        raise usage_error(cause, "raise --max-elements")

    def _fits(self, draft: Draft) -> bool:
        """An empty tensor counts by its other axes, for which a statistic still takes memory."""
        program = draft.program()
        sizes = (math.prod(filter(None, t.shape)) for t in program.inputs + program.outputs)
        return max(sizes) <= self.most_elements

    def _shapes(self, attrs: Attrs, rank: int, random: Random) -> Shapes:
        main = self.op.main_input
        if random.random() < 0.5:
            return {main: tuple(self._size(random) for _ in range(rank))}
        # A boundary shape shows which sizes must be equal, and so they are changed together.
        edge = random.choice(self.op.geometry.edges(attrs))
        shapes = edge if isinstance(edge, Mapping) else {main: edge}
        sizes = sorted({size for shape in shapes.values() for size in shape})
        new = {size: self._size(random) for size in sizes if random.random() < 0.5}
        return {name: tuple(new.get(s, s) for s in shape) for name, shape in shapes.items()}

    def _size(self, random: Random) -> int:
        kind, bits = random.random(), self.most_elements.bit_length()
        if kind < 0.02:
            return 0
        if kind < 0.55:
            return random.randint(1, 9)
        power = 1 << random.randint(1, bits)
        return power + random.choice((-1, 0, 0, 1, 3)) if kind < 0.8 else random.randint(1, power)
