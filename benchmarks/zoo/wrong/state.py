"""Results cached under too small a key, and races."""

import itertools
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import F16, Fault, Function, given
from benchmarks.zoo.parts import (
    SOUND,
    average,
    flat_index,
    in_blocks,
    layer_norm_with,
    scattered,
    sound,
    total,
    two_pass,
)
from optest.data.dtypes import Array

wrong = Fault("state")


def cached(op: str, which: int) -> Function:
    """Keeps a packed copy of one input."""
    kept: dict[Any, Array] = {}

    def kernel(*inputs: Array, **attrs: Any) -> Any:
        x = inputs[which]
        copy = kept.setdefault(x.shape, x.copy())
        return SOUND[op](*inputs[:which], copy, *inputs[which + 1 :], **attrs)

    return kernel


def planned(op: str, attr: str) -> Function:
    """Compiles a plan for each shape, with an attr baked in that the key leaves out."""
    kept: dict[Any, Any] = {}

    def kernel(*inputs: Array, **attrs: Any) -> Any:
        key = (
            *(x.shape for x in inputs),
            *(value for name, value in attrs.items() if name != attr),
        )
        return SOUND[op](*inputs, **attrs | {attr: kept.setdefault(key, attrs[attr])})

    return kernel


def stale_plan(op: str, attr: str, first: Any, second: Any, *inputs: Any, **settings: Any) -> None:
    before = given(*inputs, **settings, **{attr: first})
    proof = given(*inputs, **settings, **{attr: second}, after=before)
    wrong(op, f"plan_without_{attr}", planned(op, attr), proof)


def sometimes(op: str, past: int, period: int) -> Function:
    """A race between blocks, which loses one block's first element on every `period`-th launch."""
    launches = itertools.count(1)

    def kernel(x: Array, *others: Array, **attrs: Any) -> Any:
        if x.size > past and next(launches) % period == 0:
            x = np.where(flat_index(x) == past, 0, x)
        return SOUND[op](x, *others, **attrs)

    return kernel


def workspace_not_cleared() -> Function:
    """Partial sums go to a buffer that only grows, and all of it is added up."""
    partials = np.zeros(1024, np.float32)

    def kernel(x: Array, axis: Any, keepdims: bool) -> Array:
        y = sound.sum(x, axis=axis, keepdims=keepdims)
        if y.size != 1 or not 256 < x.size <= 256 * len(partials) or not np.isfinite(y).all():
            return y
        sums = total(in_blocks(x.ravel(), 256))[:, 0]
        partials[: len(sums)] = sums
        return partials.sum().reshape(y.shape)

    return kernel


stale_plan("leaky_relu", "alpha", 0.1, 0.2, (9,))
stale_plan("gelu", "approximate", "none", "tanh", (9,))
stale_plan("softmax", "axis", 0, 1, (3, 3))
stale_plan("cumsum", "axis", 0, 1, (3, 3))
stale_plan("layer_norm", "eps", 1e-5, 0.1, (2, 4), (4,), (4,))
stale_plan("var", "correction", 0, 1, (9,))
stale_plan("attention", "causal", False, True, *[(1, 1, 4, 4)] * 3, dtype=F16)
stale_plan("avg_pool2d", "count_include_pad", True, False, (1, 1, 4, 4), kernel=3, padding=1)
stale_plan("tril", "k", 0, 1, (3, 3))
stale_plan("quantize", "scale", 0.1, 0.2, (9,))
stale_plan("dropout_grad", "p", 0.1, 0.5, (4,), [True] * 4)
wrong(
    "linear",
    "weight_cached_by_shape",
    cached("linear", 1),
    given((2, 2), [[1.0, 2]], (1,), after=given((2, 2), [[3.0, 4]], (1,))),
)
wrong(
    "conv2d",
    "weight_cached_by_shape",
    cached("conv2d", 1),
    given((1, 1, 2, 2), [[[[1.0]]]], after=given((1, 1, 2, 2), [[[[2.0]]]])),
)
wrong(
    "rope",
    "table_cached_by_shape",
    cached("rope", 1),
    given((1, 1, 1, 2), [[1.0]], [[0.0]], after=given((1, 1, 1, 2), [[0.0]], [[1.0]])),
)
wrong(
    "sum",
    "workspace_not_cleared",
    workspace_not_cleared(),
    given(np.ones(300), after=given(np.ones(900))),
)
wrong(
    "mean",
    "race_every_other_launch",
    sometimes("mean", 1024, 2),
    given(np.ones(1030), after=given(np.ones(1030))),
)
wrong(
    "matmul",
    "race_every_other_launch",
    sometimes("matmul", 4096, 2),
    given(np.ones((65, 64)), (64, 2), after=given(np.ones((65, 64)), (64, 2))),
)
wrong(
    "layer_norm",
    "no_barrier_after_mean",
    layer_norm_with(
        lambda x: (
            np.where(
                np.arange(x.shape[-1]) < 32, total(x[..., :1024]) / max(x.shape[-1], 1), average(x)
            ),
            two_pass(x)[1],
        )
    ),
    given(np.arange(2000.0)[None], (2000,), (2000,)),
)


@wrong.of("scatter_add", given([0.0], [0, 0], [1.0, 1]))
def no_atomics(x: Array, index: Array, src: Array, axis: int) -> Array:
    y = x.copy()
    y[scattered(index, axis)] += src[tuple(map(slice, index.shape))]
    return y
