"""Scaled dot-product attention and its gradient."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape
from optest.ops import attrs
from optest.ops import row_samples as rows
from optest.ops.attrs import Attr
from optest.ops.bounds import Precision, Terms
from optest.ops.conventions import Choices, Convention
from optest.ops.families.linear.sums import scaled_sum
from optest.ops.geometry import Geometry, Shapes, Split, unlike
from optest.ops.record import Input, Op, Output, gradient_of
from optest.ops.samples import UPSTREAM, Recipe, Recipes, ordinary

NO_KEYS = Convention("a query with no key to attend to", ("no_keys_zero", "no_keys_nan"))
_BAND_SCORES = 1 << 18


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


def _check_rank(name: str, shape: Shape) -> None:
    if len(shape) != 4:
        raise ValueError(f"{name} must be [batch, heads, length, width], but is {list(shape)}")


@dataclass(frozen=True)
class _Band:
    """Some queries, few enough that their scores take little memory."""

    rows: tuple[Any, ...]
    q: Array
    """Already scaled."""
    k: Array
    visible: Array
    scale: float
    scores: Array
    peak: Array
    p: Array


def _stacked(queries: Array, k: Array) -> Array:
    """The heads that share keys, end to end as one long head."""
    batch, heads, length, width = queries.shape
    return queries.reshape(batch, k.shape[1], heads // k.shape[1] * length, width)


def _bands(q: Array, k: Array, *, causal: bool, scale: float | None) -> Iterator[_Band]:
    scale = 1 / math.sqrt(q.shape[3]) if scale is None else scale
    queries, step = _stacked(q, k), 1 + _BAND_SCORES // max(math.prod(k.shape[:3]), 1)
    places = np.arange(queries.shape[2])[:, None] % max(q.shape[2], 1)
    for start in range(0, max(len(places), 1), step):
        band = (..., slice(start, start + step), slice(None))
        visible = np.arange(k.shape[2]) <= places[band] if causal else np.array(True)
        scaled = scale * queries[band]
        scores = np.where(visible, scaled @ k.mT, -np.inf)
        peak = scores.max(-1, keepdims=True, initial=-np.inf)
        weights = np.exp(scores - peak)
        p = np.where(peak == -np.inf, 0, weights / weights.sum(-1, keepdims=True))
        yield _Band(band, scaled, k, visible, scale, scores, peak, p)


def _joined(bands: Sequence[Array], shape: Shape) -> Array:
    return np.concatenate(bands, axis=2).reshape(shape)


def _attention(q: Array, k: Array, v: Array, *, follow: Choices, **settings: Any) -> Array:
    parts = [
        follow.patch(NO_KEYS, band.peak == -np.inf, band.p @ v, no_keys_nan=np.nan)
        for band in _bands(q, k, **settings)
    ]
    return _joined(parts, (*q.shape[:3], v.shape[3]))


def _attention_grad(
    q: Array, k: Array, v: Array, dout: Array, **settings: Any
) -> tuple[Array, ...]:
    dq, dk, dv = [], np.zeros_like(k), np.zeros_like(v)
    for band in _bands(q, k, **settings):
        upstream = _stacked(dout, k)[band.rows]
        dp = upstream @ v.mT
        dscores = band.p * (dp - (band.p * dp).sum(-1, keepdims=True))
        dq.append(band.scale * dscores @ k)
        dk += dscores.mT @ band.q
        dv += band.p.mT @ upstream
    return _joined(dq, q.shape), dk, dv


def _product_error(precision: Precision, a: Array, b: Array, roundings: int) -> Terms:
    each = roundings * precision.unit + 2 * precision.operand
    return scaled_sum(precision, a @ b, np.abs(a) @ np.abs(b), a.shape[-1], each)


def _probability_error(precision: Precision, band: _Band) -> Array:
    keys, live = band.k.shape[2], np.isfinite(band.scores - band.peak)
    gap = np.where(live, band.peak - band.scores, np.inf)
    # The scale may go into q, into both factors or into the score, which may then be stored.
    scores = _product_error(precision, band.q, band.k.mT, 2)
    off = scores.bound() + 3 * precision.unit * np.abs(scores.total)
    # A scaled factor may underflow.
    off += precision.tiny * (np.abs(band.q).sum(-1)[..., None] + np.abs(band.k).sum(-1)[:, :, None])
    # As in softmax: the subtraction, exp or exp2, and the forms that subtract a logsumexp.
    size = np.abs(band.peak) + math.log(keys + 1)
    off = np.where(
        live, off + precision.unit * (gap + 1) + precision.work * (2 * (gap + size) + 8), 0
    )
    # This is p·off while that is small, and holds too where the error could change the winner.
    highest = np.exp(np.minimum(off + (band.p * off).sum(-1, keepdims=True) - gap, 700))
    own = np.minimum(highest * band.p.max(-1, keepdims=True, initial=0), 1) * -np.expm1(-off)
    # The denominator has those errors too, and may be a running sum, rescaled at each step.
    shared = own.sum(-1, keepdims=True) + 2 * keys * precision.work + 3 * precision.unit
    error: Array = np.minimum(own + band.p * shared, 1) + live * precision.tiny
    return error


def _attention_error(
    precision: Precision, out: Array, q: Array, k: Array, v: Array, **settings: Any
) -> Array:
    parts = [
        _probability_error(precision, band) @ np.abs(v)
        + _product_error(precision, band.p, v, 1).bound()
        for band in _bands(q, k, **settings)
    ]
    return _joined(parts, out.shape)


def _score_gradient(
    precision: Precision, band: _Band, p_error: Array, v: Array, upstream: Array
) -> tuple[Array, Array]:
    """The gradient of the scores, and its error."""
    dp = _product_error(precision, upstream, v.mT, 2)
    dp_error, out = dp.bound(), _product_error(precision, band.p, v, 1)
    mean = (band.p * dp.total).sum(-1, keepdims=True)
    # The mean is Σ p·dp, or, in a flash kernel, Σ dout·out with the output as it was saved.
    saved = precision.dtype.unit_roundoff * np.abs(out.total) + precision.dtype.smallest_subnormal
    mean_error = (p_error * np.abs(dp.total) + band.p * dp_error).sum(-1, keepdims=True)
    mean_error += (np.abs(upstream) * (out.bound() + saved)).sum(-1, keepdims=True)
    rounding = 2 * precision.unit * (np.abs(dp.total) + np.abs(mean))
    error = p_error * np.abs(dp.total - mean) + (band.p + p_error) * (
        dp_error + mean_error + rounding
    )
    # The gradient may underflow before or after it is scaled.
    underflow = precision.tiny * (2 + 1 / (abs(band.scale) or 1))
    return band.p * (dp.total - mean), error + band.visible * underflow


def _attention_grad_error(
    precision: Precision,
    gradients: tuple[Array, ...],
    q: Array,
    k: Array,
    v: Array,
    dout: Array,
    **settings: Any,
) -> tuple[Array, Terms, Terms]:
    def product(a: Array, a_error: Array, b: Array, roundings: int = 4) -> Terms:
        # The product and a result that is stored for each head; except in dv, the scale too.
        return _product_error(precision, a, b, roundings).plus(a_error @ np.abs(b))

    dq, dk, dv = list[Array](), list[Terms](), list[Terms]()
    for band in _bands(q, k, **settings):
        upstream, p_error = _stacked(dout, k)[band.rows], _probability_error(precision, band)
        dscores, error = _score_gradient(precision, band, p_error, v, upstream)
        dq.append(product(dscores, error, band.scale * k).bound())
        dk = [reduce(Terms.then, [*dk, product(dscores.mT, error.mT, band.q)])]
        dv = [reduce(Terms.then, [*dv, product(band.p.mT, p_error.mT, upstream, 2)])]
    return _joined(dq, q.shape), dk[0], dv[0]


def _by_token(*patterns: rows.Pattern) -> Recipe:
    return rows.by_row(patterns, lambda site: -1)


def _steering(offset: float, slope: float = 1) -> rows.Pattern:
    """A query that adds an offset to all its scores, and a slope along them; see `_landmarks`."""
    return lambda block: np.where(block.column == 0, offset, block.at(1, slope))


def _landmarks(block: rows.Rows) -> Array:
    """Keys whose first feature is large and the same in all, and whose second rises along them."""
    length = block.site.shape[2]
    rising = np.where(block.column == 1, block.row % length * (8 / length) - 4, block.noise)
    return np.where(block.column == 0, 128, rising)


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
        _steering(600),  # q·k overflows float16
        _steering(0, 80),
        _steering(-600),  # below a mask of -10000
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


attention = Op(
    "attention",
    _attention,
    _attention_error,
    (Input("q", _QUERIES), Input("k", _KEYS), Input("v", _VALUES)),
    (Output("out"),),
    (Attr("causal", attrs.flag, False, {"is_causal": attrs.flag}), Attr("scale", _scale, None)),
    Attending(),
    conventions=(NO_KEYS,),
    aliases=("scaled_dot_product_attention", "dot_product_attention", "sdpa", "flash_attention"),
)
# With an infinity in v or dout, the textbook form and the one that reuses the output disagree on
# which gradients are NaN.
_FINITE = {
    name: {**recipes, "nonfinite": ordinary}
    for name, recipes in (("v", _VALUES), ("dout", UPSTREAM))
}
attention_grad = gradient_of(
    attention, "q k v dout", _attention_grad, _attention_grad_error, data=_FINITE
)
