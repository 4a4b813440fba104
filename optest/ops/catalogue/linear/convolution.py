"""Convolutions (correlations, as in every framework), plain and transposed, and their gradients."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.catalogue.linear import windows
from optest.ops.catalogue.linear.filters import Convolution, Filter, TransposedConvolution
from optest.ops.catalogue.linear.sums import BIAS, factor, with_bias
from optest.ops.catalogue.linear.windows import NAMED_PADDING, SIDE_PADDING, size_attr
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.flops import products
from optest.ops.core.recipes import Site
from optest.ops.core.record import Growth, Input, Op, gradient_of
from optest.ops.reference.composition import composed

PADDING_TIMES_NONFINITE = Convention(
    "padding times an infinity or NaN", ("padding_multiplied", "padding_skipped")
)
_Gradients = tuple[Array, Array]


def _per_channel(values: Array, like: Array) -> Array:
    return values.reshape(len(values), *[1] * (like.ndim - 2))


def _with_padding(skipped: Array, in_padding: Array, follow: Choices) -> Array:
    multiplied = np.where(in_padding, np.nan, skipped)
    return follow.patch(PADDING_TIMES_NONFINITE, in_padding, multiplied, padding_skipped=skipped)


def _to_y(maps: Filter, x: Array, weight: Array, follow: Choices) -> Array:
    y = maps.to_y(x, weight)
    if (spoilt := ~np.isfinite(weight) * 1.0).any():
        total = _per_channel(spoilt.sum(tuple(range(1, x.ndim))), y)
        return _with_padding(y, maps.to_y(np.ones(x.shape), spoilt) < total, follow)
    return y


def _to_weight(maps: Filter, y: Array, x: Array, follow: Choices) -> Array:
    weight = maps.to_weight(y, x)
    if (spoilt := ~np.isfinite(y) * 1.0).any():
        total = _per_channel(spoilt.sum((0, *range(2, x.ndim))), y)[:, None]
        return _with_padding(weight, maps.to_weight(spoilt, np.ones(x.shape)) < total, follow)
    return weight


def _convolve(
    x: Array, weight: Array, *, follow: Choices, bias: Array | None = None, **window: Any
) -> Array:
    y = _to_y(Filter.over(x.shape, weight.shape, window), x, weight, follow)
    return y if bias is None else y + _per_channel(bias, y)


def _convolve_back(
    x: Array, weight: Array, dy: Array, *, follow: Choices, **window: Any
) -> _Gradients:
    maps = Filter.over(x.shape, weight.shape, window)
    return maps.to_x(dy, weight), _to_weight(maps, dy, x, follow)


def _spread(x: Array, weight: Array, *, bias: Array | None = None, **window: Any) -> Array:
    y = Filter.giving(x.shape, weight.shape, window).to_x(x, weight)
    return y if bias is None else y + _per_channel(bias, y)


def _spread_back(
    x: Array, weight: Array, dy: Array, *, follow: Choices, **window: Any
) -> _Gradients:
    maps = Filter.giving(x.shape, weight.shape, window)
    return _to_y(maps, dy, weight, follow), _to_weight(maps, x, dy, follow)


def _error(
    precision: Precision,
    y: Array,
    x: Array,
    weight: Array,
    bias: Array | None = None,
    **window: Any,
) -> Terms:
    product: Callable[[Array, Array], Array]
    if "output_padding" in window:
        maps = Filter.giving(x.shape, weight.shape, window)
        product, depth = maps.to_x, maps.terms_of_x
    else:
        maps = Filter.over(x.shape, weight.shape, window)
        product, depth = maps.to_y, maps.terms_of_y
    if bias is None:
        return precision.contraction(product, x, weight, y, depth)
    bias = _per_channel(bias, y)
    return with_bias(precision.contraction(product, x, weight, y - bias, depth), bias)


def _convolve_back_error(
    precision: Precision, gradients: _Gradients, x: Array, weight: Array, dy: Array, **window: Any
) -> tuple[Terms, Terms]:
    maps, (dx, dweight) = Filter.over(x.shape, weight.shape, window), gradients
    return (
        precision.contraction(maps.to_x, dy, weight, dx, maps.terms_of_x),
        precision.contraction(maps.to_weight, dy, x, dweight, maps.terms_of_weight),
    )


def _spread_back_error(
    precision: Precision, gradients: _Gradients, x: Array, weight: Array, dy: Array, **window: Any
) -> tuple[Terms, Terms]:
    maps, (dx, dweight) = Filter.giving(x.shape, weight.shape, window), gradients
    return (
        precision.contraction(maps.to_y, dy, weight, dx, maps.terms_of_y),
        precision.contraction(maps.to_weight, x, dy, dweight, maps.terms_of_weight),
    )


def _past_the_first(site: Site) -> tuple[int, ...]:
    return tuple(range(1, len(site.shape)))


def _but_the_second(site: Site) -> tuple[int, ...]:
    return (0, *range(2, len(site.shape)))


def _filter_size(step: Step) -> int:
    return math.prod(step.inputs["weight"].shape[1:])


_X = Input("x", {**factor(_past_the_first, first=True), "nonfinite": windows.spoilt_pixels})
_BIAS = (Input("bias", BIAS),)
_GROUPS = Attr("groups", attrs.positive_count, 1, {"group": attrs.positive_count}, (1, 2, 3, 4))


def _gradient(forward: Op, rank: int, reference: Any, error: Any, narrow_side: str) -> Op:
    """`narrow_side` has an element for each place of the window."""
    axes = (0, *range(2, rank + 2))
    dbias = composed("dbias", {"dbias": f"sum(dy, axis={axes})"}, gradient=False)
    return gradient_of(
        forward,
        "x weight dy",
        reference,
        error,
        conventions=(PADDING_TIMES_NONFINITE,),
        flops=products(narrow_side, lambda step: 2 * _filter_size(step)),
        growth=Growth(outputs=(dbias,), values=forward.growth.values),
    )


def _plain(rank: int, *aliases: str) -> tuple[Op, Op]:
    forward = Op(
        f"conv{rank}d",
        _convolve,
        _error,
        (_X, Input("weight", factor(_past_the_first, first=False))),
        attrs=(
            *(size_attr("stride", rank), windows.padding_attr(rank)),
            *(size_attr("dilation", rank), _GROUPS),
        ),
        geometry=Convolution(rank),
        conventions=(PADDING_TIMES_NONFINITE,),
        aliases=aliases,
        flops=products("y", _filter_size),
        growth=Growth(inputs=_BIAS, values=(SIDE_PADDING, NAMED_PADDING)),
    )
    return forward, _gradient(forward, rank, _convolve_back, _convolve_back_error, "dy")


def _transposed(rank: int, *aliases: str) -> tuple[Op, Op]:
    extras = (0, 1, *([(0, 1, 0)[:rank], (1, 0, 1)[:rank]] if rank > 1 else [2]))
    forward = Op(
        f"conv_transpose{rank}d",
        _spread,
        _error,
        (_X, Input("weight", factor(_but_the_second, first=False))),
        attrs=(
            *(replace(size_attr("stride", rank), typical=2), windows.padding_attr(rank, ())),
            Attr("output_padding", windows.sizes(rank, 0), 0, examples=extras),
            *(size_attr("dilation", rank), _GROUPS),
        ),
        geometry=TransposedConvolution(rank),
        aliases=(f"conv{rank}d_transpose", *aliases),
        flops=products("x", _filter_size),
        growth=Growth(inputs=_BIAS, values=(SIDE_PADDING,)),
    )
    return forward, _gradient(forward, rank, _spread_back, _spread_back_error, "x")


conv1d, conv1d_grad = _plain(1)
conv2d, conv2d_grad = _plain(2, "conv")
conv3d, conv3d_grad = _plain(3)
conv_transpose1d, conv_transpose1d_grad = _transposed(1)
conv_transpose2d, conv_transpose2d_grad = _transposed(2, "conv_transpose", "deconvolution")
conv_transpose3d, conv_transpose3d_grad = _transposed(3)
