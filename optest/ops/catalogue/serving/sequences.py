"""Attention over sequences that lie packed or in pages: each is one call of `attention`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.ops.catalogue.linear import dot_product_attention as dense
from optest.ops.catalogue.linear.attention_bands import bands, gradients, joined, log_sum
from optest.ops.catalogue.linear.attention_bounds import (
    attention_error,
    attention_grad_error,
    log_sum_error,
)
from optest.ops.core.bounds import Either, Precision, Terms
from optest.ops.core.conventions import Choices

Place = tuple[Any, Any]
"""Indices that give one sequence's queries and its keys, each as (length, heads, width)."""


def _heads_first(tokens: Array) -> Array:
    return tokens.swapaxes(0, 1)[None]


def _tokens_first(heads: Array) -> Array:
    return np.asarray(heads[0]).swapaxes(0, 1)


@dataclass(frozen=True)
class SequenceAttention:
    """References and error models. `places` takes q, k and the inputs that follow v."""

    places: Callable[..., Iterable[Place]]

    def _each(
        self, q: Array, k: Array, v: Array, *indices: Array
    ) -> Iterator[tuple[Place, list[Array]]]:
        for queries, keys in self.places(q, k, *indices):
            yield (queries, keys), [_heads_first(part) for part in (q[queries], k[keys], v[keys])]

    def outputs(self, *inputs: Array, follow: Choices, **settings: Any) -> tuple[Array, Array]:
        """The output, and the logsumexp of each query's scores."""
        (q, _, v, *_), settings = inputs, {**settings, "bottom_right": True}
        out, lse = np.zeros((*q.shape[:-1], v.shape[-1])), np.zeros(q.shape[:-1])
        for (queries, _), parts in self._each(*inputs):
            out[queries] = _tokens_first(
                dense.attention.reference(*parts, follow=follow, **settings)
            )
            sums = list(map(log_sum, bands(*parts[:2], **settings, trim=True)))
            lse[queries] = _tokens_first(joined(sums, parts[0].shape[:3]))
        return out, lse

    def errors(
        self, precision: Precision, outputs: tuple[Array, Array], *inputs: Array, **settings: Any
    ) -> tuple[Either, Array]:
        (out, lse), settings = outputs, {**settings, "bottom_right": True}
        precision = replace(precision, independent=False)
        bound, other, of_lse = np.zeros_like(out), out.copy(), np.zeros_like(lse)
        for (queries, _), parts in self._each(*inputs):
            error = attention_error(precision, _heads_first(out[queries]), *parts, **settings)
            if isinstance(error, Either):
                error, other[queries] = error.error, _tokens_first(error.other)
            bound[queries] = _tokens_first(np.asarray(error))
            sums = _heads_first(lse[queries])
            of_lse[queries] = _tokens_first(log_sum_error(precision, sums, *parts[:2], **settings))
        return Either(bound, other), of_lse

    def gradients(self, *inputs: Array, **settings: Any) -> tuple[Array, ...]:
        """`dout` comes last."""
        return self._gathered(
            lambda *parts: gradients(*parts, **settings, bottom_right=True), inputs
        )

    def gradient_errors(
        self, precision: Precision, _: tuple[Array, ...], *inputs: Array, **settings: Any
    ) -> tuple[Array, ...]:
        precision, settings = (
            replace(precision, independent=False),
            {**settings, "bottom_right": True},
        )

        def bounds(*parts: Array) -> Iterator[Array]:
            exact = gradients(*parts, **settings)
            errors = attention_grad_error(precision, exact, *parts, **settings)
            for gradient, error in zip(exact, errors, strict=True):
                # Sequences that share a page add their parts, each of which may be rounded.
                yield (
                    error.bound() if isinstance(error, Terms) else error
                ) + precision.unit * np.abs(gradient)

        return self._gathered(bounds, inputs)

    def _gathered(
        self, work: Callable[..., Iterable[Array]], inputs: tuple[Array, ...]
    ) -> tuple[Array, ...]:
        *forward, dout = inputs
        totals = tuple(np.zeros(each.shape) for each in forward[:3])
        for (queries, keys), parts in self._each(*forward):
            found = work(*parts, _heads_first(dout[queries]))
            for total, place, part in zip(totals, (queries, keys, keys), found, strict=True):
                np.add.at(total, place, _tokens_first(part))
        return totals
