"""Scaled dot-product attention and its gradient."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.linear.attention_bands import (
    are_finite,
    bands,
    gradients,
    joined,
    log_sum,
)
from optest.ops.catalogue.linear.attention_bounds import (
    attention_error,
    attention_grad_error,
    log_sum_error,
)
from optest.ops.core import attrs
from optest.ops.core import row_recipes as rows
from optest.ops.core.attrs import Attr
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.forms import added_output
from optest.ops.core.geometry import (
    AxisMap,
    Geometry,
    GradientOf,
    Shapes,
    Split,
    broadcast_shape,
    unlike,
)
from optest.ops.core.glue import GLUE
from optest.ops.core.recipes import UPSTREAM, Recipe, Recipes, Site, ordinary
from optest.ops.core.record import Growth, Input, Op, Output, gradient_of
from optest.ops.core.templates import COUNT, WIDTH, Template, templates

NO_KEYS = Convention("a query with no key to attend to", ("no_keys_zero", "no_keys_nan"))
_STEEPEST, _LANDMARK = 600, 128


class Attending(Geometry):
    """Each is (batch, heads, length, width). A run of heads of `q` shares one of `k` and `v`."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        if "k" in given or "v" in given:
            v = given["k"] if "k" in given else given["v"]
            k = (*v[:-1], *main[-1:])
        else:
            _check_rank("q", main)
            k = (*main[:2], unlike(main[2] + 2, main), main[3])
            v = (*k[:3], unlike(main[3] + 1, (*main, k[2])))
        return {"k": k, "v": v, "mask": (*main[:1], 1, *main[2:3], *k[2:3])}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        q, k, v = shapes["q"], shapes["k"], shapes.get("v", shapes["k"])
        for name, shape in zip("qkv", (q, k, v), strict=True):
            _check_rank(name, shape)
        scores = (*q[:3], k[2])
        if broadcast_shape({"the scores": scores, "mask": shapes.get("mask", ())}) != scores:
            raise ValueError(
                f"mask {list(shapes['mask'])} is larger than the scores {list(scores)}"
            )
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
        along = (0, 1, None, None)
        maps: dict[str, AxisMap] = dict.fromkeys(shapes, along)
        if (mask := shapes.get("mask")) is not None:
            places = zip(mask, along[4 - len(mask) :], strict=True)
            maps["mask"] = tuple(None if size == 1 else axis for size, axis in places)
        return Split((shapes["k"][0], self._heads_apart(shapes)), maps, (along,))

    def _heads_apart(self, shapes: Shapes) -> int:
        return shapes["q"][1] if shapes["k"][1] == 1 else shapes["k"][1]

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


class _WithSharedKeys(Attending):
    """For the gradient, whose scatter needs all the heads that share keys in one block."""

    def _heads_apart(self, shapes: Shapes) -> int:
        return shapes["k"][1]


class _ForEachQuery(Attending):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return (super().infer(shapes, attrs)[0][:3],)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        whole = super().split(shapes, attrs)
        return whole and replace(whole, outputs=(whole.outputs[0][:3],))


def _check_rank(name: str, shape: Shape) -> None:
    if len(shape) != 4:
        raise ValueError(f"{name} must be [batch, heads, length, width], but is {list(shape)}")


def _attention(q: Array, k: Array, v: Array, *, follow: Choices, **settings: Any) -> Array:
    parts = [
        follow.patch(NO_KEYS, band.peak == -np.inf, band.p @ v[band.keys], no_keys_nan=np.nan)
        for band in bands(q, k, **settings, trim=are_finite(v))
    ]
    return joined(parts, (*q.shape[:3], v.shape[3]))


def _log_sums(q: Array, k: Array, **settings: Any) -> Array:
    return joined(list(map(log_sum, bands(q, k, **settings, trim=True))), q.shape[:3])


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


QUERIES: Recipes = {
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


def _hard_mask(draw: Draw, site: Site) -> Array:
    """Rows take turns: all keys, one, those after a first tile that is all masked, none, some."""
    length = max(site.shape[-1], 1) if site.shape else 1
    row, key = np.divmod(draw.position, length)
    some = draw.uniform() < 0.3
    return np.choose(row % 5, [key >= 0, key == length - 1, key >= 0.8 * length, key < 0, some])


def _some_keys(draw: Draw, site: Site) -> Array:
    return np.asarray(draw.uniform() < 0.7)


def _flops(step: Step) -> int | None:
    """Its two matrix products. How much of a causal one is left out is up to the kernel."""
    rows = step.inputs["q"].size + step.outputs["out"].size
    is_whole = not step.attrs["causal"] and {"window", "mask"}.isdisjoint(step.features)
    return None if not is_whole else 2 * rows * step.inputs["k"].shape[-2]


def scores_fit(step: Step, data: str) -> bool:
    """The largest scores of `edge` data pass float16's range only before they are scaled."""
    if data == "nonfinite" and {"window", "mask", "bottom_right"} & {*step.attrs, *step.inputs}:
        return False  # kernels that skip masked keys and kernels that weigh them by 0 differ
    scale = step.attrs["scale"]
    scale = step.inputs["q"].shape[-1] ** -0.5 if scale is None else scale
    return data != "edge" or abs(scale) * _STEEPEST * _LANDMARK < 0.9 * DTYPES[step.dtype].highest


SCALE = Attr("scale", attrs.or_null(attrs.real), None, examples=(1, 0.5, 0.1, 0.037, 2))
WINDOW = Attr("window", attrs.or_null(attrs.positive_count), None, examples=(1, 3, 16, 33, 100))
SOFTCAP = Attr("softcap", attrs.or_null(attrs.positive), None, examples=(30, 2))
_ATTRS = (Attr("causal", attrs.flag, False, {"is_causal": attrs.flag}), SCALE)
_MASK = Input("mask", {"random": _some_keys, "edge": _hard_mask}, "bool", "mask")
_GROWTH = Growth(inputs=(_MASK,), attrs=(WINDOW, SOFTCAP, Attr("bottom_right", attrs.flag, False)))
_LOG_SUMS = GLUE["<attention_lse>"] = Op(
    "<attention_lse>",
    _log_sums,
    log_sum_error,
    (Input("q"), Input("k")),
    (Output("lse", "working"),),
    _ATTRS,
    _ForEachQuery(),
    has_sketch=True,
    growth=_GROWTH,
)
attention = Op(
    "attention",
    _attention,
    attention_error,
    (Input("q", QUERIES), Input("k", _KEYS), Input("v", _VALUES)),
    (Output("out"),),
    _ATTRS,
    Attending(),
    conventions=(NO_KEYS,),
    aliases=("scaled_dot_product_attention", "dot_product_attention", "sdpa", "flash_attention"),
    flops=_flops,
    has_sketch=True,
    is_worth_drawing=scores_fit,
    growth=replace(_GROWTH, outputs=(added_output(_LOG_SUMS),)),
)
# With an infinity in v or dout, the textbook form and the one that reuses the output disagree on
# which gradients are NaN.
_FINITE = {
    name: {**recipes, "nonfinite": ordinary}
    for name, recipes in (("v", _VALUES), ("dout", UPSTREAM))
}
attention_grad = replace(
    gradient_of(attention, "q k v dout", gradients, attention_grad_error, data=_FINITE),
    geometry=GradientOf(_WithSharedKeys(), ("q", "k", "v", "mask"), ("q", "k", "v"), "dout"),
    growth=_GROWTH,
)
