"""Scaled dot-product attention and its gradient."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear.attention_bands import bands, gradients, joined
from optest.ops.catalogue.linear.attention_bounds import attention_error, attention_grad_error
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.recipes import UPSTREAM, Recipe, Recipes, ordinary
from optest.ops.core.record import Input, Op, Output, gradient_of
from optest.ops.core.templates import COUNT, WIDTH, Template, templates

NO_KEYS = Convention("a query with no key to attend to", ("no_keys_zero", "no_keys_nan"))
_STEEPEST, _LANDMARK = 600, 128


class Attending(Geometry):
    """Each is (batch, heads, length, width). A run of heads of `q` shares one of `k` and `v`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        if "k" in given or "v" in given:
            known = given["k"] if "k" in given else given["v"]
            return {"k": (*known[:-1], *main[-1:]), "v": known}
        _check_rank("q", main)
        k = (*main[:2], unlike(main[2] + 2, main), main[3])
        return {"k": k, "v": (*k[:3], unlike(main[3] + 1, (*main, k[2])))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        for name, shape in shapes.items():
            _check_rank(name, shape)
        q, k, v = shapes["q"], shapes["k"], shapes["v"]
        if (q[0], q[3]) != (k[0], k[3]):
            raise ValueError(f"q {list(q)} and k {list(k)} must agree in batch and width")
        if k[:3] != v[:3]:
            raise ValueError(f"k {list(k)} and v {list(v)} must agree in batch, heads and length")
        if not k[1] or q[1] % k[1]:
            raise ValueError(f"the {q[1]} heads of q do not divide among the {k[1]} of k and v")
        if not q[3]:
            raise ValueError("q and k need a width of at least 1")
        return ((*q[:3], v[3]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        q, shared = shapes["q"], shapes["q"][1] != shapes["k"][1]
        along = (0, None if shared else 1, None, None)
        return Split(q[: 1 if shared else 2], dict.fromkeys(shapes, along), (along,))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        # Batch, heads, heads of k and v, queries, keys, width.
        cases = [(1, 1, 1, 1, 1, 1), (2, 3, 3, 5, 7, 4), (2, 2, 2, 16, 16, 16), (2, 6, 2, 9, 5, 8)]
        cases += [(1, 4, 1, 1, 67, 32), (1, 1, 1, 131, 131, 64), (1, 2, 2, 7, 35, 136)]
        cases += [(1, 1, 1, 6, 1031, 8), (0, 2, 2, 3, 5, 8), (1, 2, 2, 0, 5, 8)]
        pairs = [{"q": (b, h, n, d), "k": (b, g, s, d)} for b, h, g, n, s, d in cases]
        return [*pairs, (2, 3, 5, 8)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        usual = "q=B,H*G,L,D k=B,H,S,D"
        across, widths = templates(usual, usual + " v=B,H,S,E", H=COUNT, E=WIDTH)
        return [across, replace(across, same={"L": "S"}), widths]


def _check_rank(name: str, shape: Shape) -> None:
    if len(shape) != 4:
        raise ValueError(f"{name} must be [batch, heads, length, width], but is {list(shape)}")


def _attention(q: Array, k: Array, v: Array, *, follow: Choices, **settings: Any) -> Array:
    parts = [
        follow.patch(NO_KEYS, band.peak == -np.inf, band.p @ v, no_keys_nan=np.nan)
        for band in bands(q, k, **settings)
    ]
    return joined(parts, (*q.shape[:3], v.shape[3]))


def _by_token(*patterns: rows.Pattern) -> Recipe:
    return rows.by_row(patterns, lambda site: -1)


def _steering(offset: float, slope: float = 1) -> rows.Pattern:
    """A query that adds an offset to all its scores, and a slope along them; see `_landmarks`."""
    return lambda block: np.where(block.column == 0, offset, block.at(1, slope))


def _landmarks(block: rows.Rows) -> Array:
    """Keys whose first feature is large and the same in all, and whose second rises along them."""
    length = block.site.shape[2]
    rising = np.where(block.column == 1, block.row % length * (8 / length) - 4, block.noise)
    return np.where(block.column == 0, _LANDMARK, rising)


def _unmasked(pattern: rows.Pattern) -> rows.Pattern:
    """Kernels that skip masked tiles and kernels that multiply by zero spread NaN differently."""
    return lambda block: block.noise if block.site.attrs["causal"] else pattern(block)


def _spoilt_key(block: rows.Rows) -> Array:
    """In the second head only, since it reaches every query."""
    return np.where(block.row == 2 * block.site.shape[2] - 1, block.at(-1, np.nan), block.noise)


def _spoilt_values(block: rows.Rows) -> Array:
    length = block.site.shape[2]
    values = np.where(block.row == length - 1, block.at(-1, np.nan), block.noise)
    return np.where((block.row == length // 2) & (block.column == 1), -np.inf, values)


_QUERIES: Recipes = {
    "random": ordinary,
    "edge": _by_token(
        _steering(0, 8),  # the running maximum keeps rising
        _steering(100),  # exp overflows
        _steering(-100),  # and underflows, as after a running maximum that starts at 0
        lambda block: np.zeros_like(block.noise),
        _steering(0, -80),
        _steering(_STEEPEST),  # q·k overflows float16
        _steering(0, 80),
        _steering(-_STEEPEST),  # below a mask of -10000
    ),
    "nonfinite": _by_token(rows.plain, rows.NONFINITE_ROWS[0], rows.plain, rows.plain),
    "extreme": _by_token(rows.plain, rows.subnormal),
}
_KEYS: Recipes = {
    "random": ordinary,
    "edge": _by_token(_landmarks),
    "nonfinite": _by_token(_unmasked(_spoilt_key)),
}
_VALUES: Recipes = {
    "random": ordinary,
    "edge": rows.by_row((rows.offset(100), rows.plain, rows.ramp, rows.constant), lambda site: 2),
    "nonfinite": _by_token(_unmasked(_spoilt_values)),
    "extreme": rows.by_row(rows.EXTREME_ROWS, lambda site: 2),
}


def _scale(value: Any) -> float | None:
    return None if value is None else attrs.real(value)


def _flops(step: Step) -> int | None:
    """Its two matrix products. How much of a causal one is left out is up to the kernel."""
    rows = step.inputs["q"].size + step.outputs["out"].size
    return None if step.attrs["causal"] else 2 * rows * step.inputs["k"].shape[-2]


def _scores_fit(step: Step, data: str) -> bool:
    """The largest scores of `edge` data pass float16's range only before they are scaled."""
    scale = step.attrs["scale"]
    scale = step.inputs["q"].shape[-1] ** -0.5 if scale is None else scale
    return data != "edge" or abs(scale) * _STEEPEST * _LANDMARK < 0.9 * DTYPES[step.dtype].highest


attention = Op(
    "attention",
    _attention,
    attention_error,
    (Input("q", _QUERIES), Input("k", _KEYS), Input("v", _VALUES)),
    (Output("out"),),
    (
        Attr("causal", attrs.flag, False, {"is_causal": attrs.flag}),
        Attr("scale", _scale, None, examples=(1, 0.5, 0.1, 0.037, 2)),
    ),
    Attending(),
    conventions=(NO_KEYS,),
    aliases=("scaled_dot_product_attention", "dot_product_attention", "sdpa", "flash_attention"),
    flops=_flops,
    is_worth_drawing=_scores_fit,
)
# With an infinity in v or dout, the textbook form and the one that reuses the output disagree on
# which gradients are NaN.
_FINITE = {
    name: {**recipes, "nonfinite": ordinary}
    for name, recipes in (("v", _VALUES), ("dout", UPSTREAM))
}
attention_grad = gradient_of(attention, "q k v dout", gradients, attention_grad_error, data=_FINITE)
