"""How attention's errors scatter, where the data make its narrow roundings independent."""

import math
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.rounding import rounded
from optest.ops.catalogue.linear.attention_bands import (
    Band,
    bands,
    gradients,
    joined,
    scale_of,
    stacked,
)
from optest.ops.core.bounds import Precision
from optest.ops.core.scatter import Scatter, common_share, rounding_variance

_LINEAR = 0.06
"""Past this standard deviation of a score's error, exp bends it out of shape."""


def _variances(precision: Precision) -> tuple[float, float]:
    """Of one stored intermediate, and of a product whose two factors are cut."""
    return rounding_variance(precision.unit), 2 * rounding_variance(precision.operand / 2)


def _scale_error(precision: Precision, scale: float, width: int) -> float:
    """The share by which all scores may be off alike: the scale, as kernels may round it."""
    accumulated = 2 * precision.operand + (width + 8) * precision.work
    if not precision.narrow or not scale:
        return accumulated
    # Itself, in powers of two, as a divisor, and as a root that goes into both factors.
    forms = np.abs([scale, scale / math.log(2), 1 / scale, math.sqrt(abs(scale))])
    errors = np.abs(rounded(forms, precision.dtype) / forms - 1) * (1, 1, 1, 2)
    return accumulated + min(float(errors.max()), 2 * precision.unit)


def _exponent_variance(precision: Precision, band: Band) -> Array:
    """Of each weight's relative error. It is 0 for the masked ones."""
    stored, cut = _variances(precision)
    live = np.isfinite(band.scores - band.peak)
    scores = np.where(live, band.scores, 0)
    q_squares, k_squares = np.square(band.q), np.square(band.k)
    # Both factors may be scaled. The score is stored before and after its scale, and less the peak.
    variance = (2 * stored + cut) * (q_squares @ k_squares.mT)
    variance += stored * (2 * scores * scores + np.square(scores - band.peak) + 1)
    variance += precision.tiny**2 * k_squares.sum(-1)[:, :, None]
    return np.where(live, variance + (64 * precision.work) ** 2, 0)


def _beyond_linear(variance: Array) -> Array:
    return np.asarray(variance.max(-1, keepdims=True, initial=0) > _LINEAR**2)


def _accumulated(precision: Precision, count: int, total: Array, squares: Array) -> Array:
    """What a truncating accumulator that is rescaled at each step may lose."""
    return np.asarray(count * precision.work * (4 * np.abs(total) + 2 * np.sqrt(squares)))


def _with_underflow(steady: Array, variance: Array, underflow: Array) -> tuple[Array, Array]:
    """What underflow takes away follows the result, so it is noise only while it is little."""
    return np.where(underflow > variance, np.inf, steady), variance + underflow


def _band_scatter(precision: Precision, band: Band, v: Array, scale_error: float) -> list[Array]:
    stored, cut = _variances(precision)
    exponents, p_squares, v_squares = _exponent_variance(precision, band), band.p**2, v * v
    out, squares, weights = band.p @ v, p_squares @ v_squares, p_squares * exponents
    total = weights.sum(-1, keepdims=True)
    # A weight's error moves the result towards its own value, or away from it.
    of_weights = np.maximum(weights @ v_squares - 2 * out * (weights @ v) + total * out * out, 0)
    of_terms = of_weights + (2 * stored + cut) * squares
    of_denominator = 2 * stored * out * out
    tilted = band.p * np.where(exponents > 0, band.scores, 0)
    steady = scale_error * np.abs(tilted @ v - tilted.sum(-1, keepdims=True) * out)
    # Probabilities may be truncated, and where scores are flat all denominators round alike.
    steady += (1.5 * precision.unit + 2 * precision.operand) * np.abs(out)
    steady += _accumulated(precision, v.shape[2], out, squares)
    underflow = precision.tiny**2 * v_squares.sum(2, keepdims=True)
    steady += precision.tiny * np.abs(v.sum(2, keepdims=True))
    steady, variance = _with_underflow(steady, of_terms + of_denominator, underflow)
    heaviest = weights.max(-1, keepdims=True, initial=0) / total
    steady = np.where(_beyond_linear(exponents), np.inf, steady)
    return [steady, variance, (heaviest * of_terms + of_denominator) / variance]


def output_scatter(
    precision: Precision, out: Array, q: Array, k: Array, v: Array, **settings: Any
) -> Scatter:
    scale_error = _scale_error(precision, scale_of(q, settings["scale"]), q.shape[3])
    parts = [_band_scatter(precision, band, v, scale_error) for band in bands(q, k, **settings)]
    steady, variance, along = (np.concatenate(each, axis=2) for each in zip(*parts, strict=True))
    return _shared_out(precision, out, q, k, v, steady, variance, along)


def least_output_scatter(
    precision: Precision, out: Array, q: Array, k: Array, v: Array, squares: Array
) -> Scatter:
    """Less than `output_scatter`: it leaves out the errors of the scores. `squares` is p²·v²."""
    (stored, cut), total = _variances(precision), stacked(out, k)
    steady = (1.5 * precision.unit + 2 * precision.operand) * np.abs(total)
    steady += _accumulated(precision, v.shape[2], total, squares)
    variance = (2 * stored + cut) * squares + 2 * stored * total * total
    return _shared_out(precision, out, q, k, v, steady, variance, np.zeros_like(total))


def _shared_out(precision: Precision, out: Array, *arrays: Array) -> Scatter:
    q, k, v, steady, variance, along = arrays
    # A weight's error reaches its whole row, as far as v's columns are alike. A key's error
    # reaches all rows, as far as the queries are.
    along += common_share(v)
    across = np.broadcast_to(
        1.0 if precision.operand else common_share(stacked(q, k).mT), along.shape
    )
    return Scatter(*(each.reshape(out.shape) for each in (steady, variance, along, across)))


def _score_gradient_variance(
    precision: Precision, band: Band, weights: Array, v: Array, upstream: Array
) -> tuple[Array, Array, Array]:
    """The gradient of the scores, its variance, and that of the mean which a row's share."""
    stored, cut = _variances(precision)
    p_squares, dp = band.p**2, upstream @ v.mT
    mean = (band.p * dp).sum(-1, keepdims=True)
    of_dp = (2 * stored + cut) * (np.square(upstream) @ np.square(v).mT) + stored * dp * dp
    # The mean is Σ p·dp, or, in a flash kernel, Σ dout·out with the output as it was saved.
    saved = np.square(upstream * (band.p @ v)).sum(-1, keepdims=True)
    of_mean = 2 * (p_squares * (weights * dp * dp + of_dp)).sum(-1, keepdims=True)
    of_mean += 9 * (stored + cut) * (saved + mean * mean)
    own = weights * np.square(dp - mean) + of_dp + 3 * stored * (dp * dp + mean * mean)
    return band.p * (dp - mean), p_squares * own, of_mean


def gradient_scatters(
    precision: Precision,
    exact: tuple[Array, ...],
    q: Array,
    k: Array,
    v: Array,
    dout: Array,
    *,
    scale: float | None,
    **masking: Any,
) -> list[Scatter]:
    stored, cut = _variances(precision)
    scale = scale_of(q, scale)
    k_squares = np.square(scale * k)
    # For each gradient: the variance that its terms bring, their squares, and their factors'.
    dq_parts, dk, dv, bent = [], np.zeros((3, *k.shape)), np.zeros((3, *v.shape)), False
    for band in bands(q, k, scale=scale, **masking):
        upstream, p_squares = stacked(dout, k)[band.rows], band.p**2
        exponents = _exponent_variance(precision, band)
        bent |= bool(_beyond_linear(exponents).any())
        weights = exponents + (p_squares * exponents).sum(-1, keepdims=True) + 3 * stored
        ds, of_ds, of_mean = _score_gradient_variance(precision, band, weights, v, upstream)
        live = (exponents > 0) * 1.0
        dq = np.stack([of_ds, ds * ds, live]) @ k_squares
        dq[0] += of_mean * np.square(band.p @ (scale * k))
        dq_parts.append(dq)
        dk += np.stack([of_ds + p_squares * of_mean, ds * ds, live]).mT @ np.square(band.q)
        dv += np.stack([p_squares * weights, p_squares, live]).mT @ np.square(upstream)
    dq = np.stack([joined(each, q.shape) for each in zip(*dq_parts, strict=True)])
    shifted = scale * (1 + _scale_error(precision, scale, q.shape[3]))
    rescaled = gradients(q, k, v, dout, scale=shifted, **masking)
    queries = stacked(q, k).shape[2]
    # The scores' gradient may underflow before or after its scale, and so may the probabilities.
    v_mean_square = np.square(v).sum(2).max(initial=0) / max(v.shape[2], 1)
    largest_dp = np.sqrt(np.square(dout).sum(-1).max(initial=0) * v_mean_square)
    of_scores = precision.tiny * (2 + 1 / (abs(scale) or 1) + largest_dp)
    scatters = []
    for gradient, moved, (variance, squares, factors), count, lost in zip(
        exact,
        rescaled,
        (dq, dk, dv),
        (k.shape[2], queries, queries),
        (of_scores, of_scores, precision.tiny),
        strict=True,
    ):
        steady = np.abs(moved - gradient) + _accumulated(precision, count, gradient, squares)
        steady += (2 * precision.unit + 4 * precision.operand) * np.abs(gradient)
        # The products, and results that are stored for each head or stretch of keys.
        variance = variance + (3 * stored + cut) * (squares + gradient * gradient)
        steady, variance = _with_underflow(steady, variance, lost * lost * factors)
        scatters.append(Scatter(np.inf if bent else steady, variance, 1.0, 1.0))
    return scatters
