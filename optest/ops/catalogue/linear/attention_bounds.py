"""How far off any one element of attention, or of its gradients, may be."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.linear.attention_bands import Band, bands, joined, stacked
from optest.ops.catalogue.linear.attention_scatter import (
    gradient_scatters,
    least_output_scatter,
    output_scatter,
)
from optest.ops.catalogue.linear.sums import are_moderate, scaled_sum
from optest.ops.core.bounds import Either, Precision, Terms
from optest.ops.core.scatter import Scatter, Scattering


def _product_error(precision: Precision, a: Array, b: Array, roundings: int) -> Terms:
    each = roundings * precision.unit + 2 * precision.operand
    return scaled_sum(precision, a @ b, np.abs(a) @ np.abs(b), a.shape[-1], each)


def _score_errors(precision: Precision, band: Band) -> Array:
    # The scale may go into q, into both factors or into the score, which may then be stored.
    scores = _product_error(precision, band.q, band.k.mT, 2)
    off = scores.bound() + 3 * precision.unit * np.abs(scores.total)
    # A scaled factor may underflow.
    off += precision.tiny * (np.abs(band.q).sum(-1)[..., None] + np.abs(band.k).sum(-1)[:, :, None])
    if (cap := band.softcap) is None:
        return np.asarray(off)
    nearest = np.maximum(np.abs(scores.total) - off, 0) / cap
    carried = np.minimum(
        (off + precision.unit * np.abs(scores.total)) / np.cosh(nearest) ** 2, 2 * cap
    )
    # tanh may be a difference from 1, and is rounded before and after its factor.
    own = (3 * precision.unit + precision.tanh) * np.abs(np.tanh(scores.total / cap))
    return np.asarray(carried + cap * (own + 12 * precision.work))


def _weight_errors(precision: Precision, band: Band) -> tuple[Array, Array]:
    """The error of each exponent, and what it does to its own probability."""
    keys, live = band.k.shape[2], np.isfinite(band.scores - band.peak)
    gap, off = np.where(live, band.peak - band.scores, np.inf), _score_errors(precision, band)
    # As in softmax: the subtraction, exp or exp2, and the forms that subtract a logsumexp.
    size = np.abs(band.peak) + math.log(keys + 1)
    off = np.where(
        live, off + precision.unit * (gap + 1) + precision.work * (2 * (gap + size) + 8), 0
    )
    # This is p·off while that is small, and holds too where the error could change the winner.
    highest = np.exp(np.minimum(off + (band.p * off).sum(-1, keepdims=True) - gap, 700))
    own = np.minimum(highest * band.p.max(-1, keepdims=True, initial=0), 1) * -np.expm1(-off)
    return off, own


def _denominator_error(precision: Precision, own: Array) -> Array:
    """It has the weights' errors too, and may be a running sum, rescaled at each step."""
    rounding = 2 * own.shape[-1] * precision.work + 3 * precision.unit
    return np.asarray(own.sum(-1, keepdims=True) + rounding)


def _probability_error(precision: Precision, band: Band, own: Array) -> Array:
    error = np.minimum(own + band.p * _denominator_error(precision, own), 1)
    return np.asarray(error + np.isfinite(band.scores - band.peak) * precision.tiny)


def _band_error(precision: Precision, band: Band, v: Array) -> Array:
    off, own = _weight_errors(precision, band)
    if not off.max(initial=0) < 1:  # the errors may change which key wins
        spread = _probability_error(precision, band, own) @ np.abs(v)
        return np.asarray(spread + _product_error(precision, band.p, v, 1).bound())
    # The denominator's error stretches the whole result, and so does not grow where terms cancel.
    # Each probability is rounded, and the accumulator once more for each rescaling.
    out = _product_error(precision, band.p, v, 2)
    out = replace(out, count=4 * out.count)
    each = own + (off > 0) * precision.tiny
    stretch = _denominator_error(precision, own) * np.abs(out.total)
    return np.asarray(each @ np.abs(v) + stretch + out.bound())


def _score_gradient(
    precision: Precision, band: Band, p_error: Array, v: Array, upstream: Array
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
    dscores = band.p * (dp.total - mean)
    if band.softcap is not None:  # the slope is 1 − tanh², which cancels
        slope_error = 2 * _score_errors(precision, band) / band.softcap + 3 * precision.unit
        error = error * band.slope + (np.abs(dscores) + error) * np.minimum(slope_error, 1)
    return dscores * band.slope, error + band.visible * underflow


def _gradient_errors(
    precision: Precision,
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
    for band in bands(q, k, **settings):
        upstream = stacked(dout, k)[band.rows]
        p_error = _probability_error(precision, band, _weight_errors(precision, band)[1])
        dscores, error = _score_gradient(precision, band, p_error, v, upstream)
        dq.append(product(dscores, error, band.scale * k).bound())
        dk = [reduce(Terms.then, [*dk, product(dscores.mT, error.mT, band.q)])]
        dv = [reduce(Terms.then, [*dv, product(band.p.mT, p_error.mT, upstream, 2)])]
    return joined(dq, q.shape), dk[0], dv[0]


def _scatters(precision: Precision, settings: Mapping[str, Any]) -> bool:
    """The model of scatter knows nothing of a cap."""
    return precision.independent and settings.get("softcap") is None


def log_sum_error(precision: Precision, lse: Array, q: Array, k: Array, **settings: Any) -> Array:
    if precision.sketch:  # with exact scores; the result is no larger than `size` below
        least = (precision.unit + 8 * precision.work) * np.where(np.isfinite(lse), np.abs(lse), 0)
        return np.asarray(least + 2 * k.shape[2] * precision.work + 3 * precision.unit)
    parts = []
    for band in bands(q, k, **settings):
        off, own = _weight_errors(precision, band)
        # Whichever key wins, it moves by no more than the worst of the scores.
        worst = off.max(-1, keepdims=True, initial=0)
        moved = np.where(worst < 1, np.minimum(2 * own.sum(-1, keepdims=True), worst), worst)
        size = np.where(np.isfinite(band.peak), np.abs(band.peak), 0) + math.log(k.shape[2] + 1)
        summing = _denominator_error(precision, np.zeros_like(own))
        parts.append(moved + summing + (precision.unit + 8 * precision.work) * size)
    return joined(parts, lse.shape)


def _least_error(
    precision: Precision, out: Array, q: Array, k: Array, v: Array, **settings: Any
) -> Array | Scattering:
    """A part of the bound, worked out in float32: what is left with exact products of q and k."""
    narrow_q, narrow_k, sizes = (each.astype(np.float32) for each in (q, k, np.abs(v)))
    magnitudes, squares, v_squares = [], [], sizes * sizes
    for band in bands(narrow_q, narrow_k, **settings, trim=True):
        magnitudes.append(band.p @ sizes[band.keys])
        if precision.independent:
            squares.append(np.square(band.p) @ v_squares[band.keys])
    magnitude = np.multiply(joined(magnitudes, out.shape), 0.99, dtype=np.float64)
    each = 2 * precision.unit + 2 * precision.operand
    error = scaled_sum(precision, out, magnitude, k.shape[2], each).bound()
    if not _scatters(precision, settings):
        return error
    least = np.multiply(np.concatenate(squares, axis=2), 0.99, dtype=np.float64)
    return Scattering(error, partial(least_output_scatter, precision, out, q, k, v, least))


def attention_error(
    precision: Precision, out: Array, q: Array, k: Array, v: Array, **settings: Any
) -> Array | Either | Scattering:
    if precision.sketch and precision.dtype.name != "float64" and are_moderate(q, k, v):
        return _least_error(precision, out, q, k, v, **settings)
    parts = [_band_error(precision, band, v) for band in bands(q, k, **settings)]
    if (infinite := np.isinf(v)).any():
        # A weight may underflow to 0, which makes NaN of an infinite value.
        lost = [(band.p <= precision.tiny) @ infinite for band in bands(q, k, **settings)]
        return Either(joined(parts, out.shape), np.where(joined(lost, out.shape), np.nan, out))
    if not _scatters(precision, settings):
        return joined(parts, out.shape)
    scatter = partial(output_scatter, precision, out, q, k, v, **settings)
    return Scattering(joined(parts, out.shape), scatter)


def attention_grad_error(
    precision: Precision, gradients: tuple[Array, ...], *inputs: Array, **settings: Any
) -> tuple[Any, ...]:
    errors = _gradient_errors(precision, *inputs, **settings)
    if not _scatters(precision, settings):
        return errors
    scatters = cache(partial(gradient_scatters, precision, gradients, *inputs, **settings))

    def scatter(index: int) -> Scatter:
        return scatters()[index]

    bounds = (error.bound() if isinstance(error, Terms) else error for error in errors)
    return tuple(Scattering(bound, partial(scatter, n)) for n, bound in enumerate(bounds))
