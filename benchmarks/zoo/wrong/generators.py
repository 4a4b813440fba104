"""Random numbers with the wrong range, shape or independence."""

import math
from typing import Any

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, F64, Fault, Function, given
from benchmarks.zoo.parts import sound, through, with_attrs, with_inputs, with_output
from optest.data.dtypes import Array

wrong, formula, precision = Fault("random"), Fault("formula"), Fault("precision")
tail = Fault("tail and tile")

SHAPE = (256, 1024)
PROOF = given(SHAPE, seed=1)


def uniform_with(draw: Function) -> Function:
    """`draw(generator, shape)` gives numbers from 0 to 1."""
    return lambda x, low, high, seed: (
        low + (high - low) * np.broadcast_to(draw(np.random.default_rng(seed), x.shape), x.shape)
    )


def normal_with(draw: Function) -> Function:
    return lambda x, mean, std, seed: (
        mean + std * np.broadcast_to(draw(np.random.default_rng(seed), x.shape), x.shape)
    )


for op, build, name in (
    ("random_uniform", uniform_with, "random"),
    ("random_normal", normal_with, "standard_normal"),
):

    def draw(generator: Any, shape: Any, name: str = name) -> Any:
        return getattr(generator, name)(shape)

    def each_block(generator: Any, shape: Any, draw: Function = draw) -> Array:
        return np.resize(draw(generator, 4096), shape)

    wrong(op, "seed_ignored", with_attrs(op, seed=0), PROOF)
    wrong(op, "unseeded", with_attrs(op, seed=None), PROOF)
    wrong(op, "one_stream_for_all_rows", build(lambda g, s, d=draw: d(g, s[-1:])), PROOF)
    wrong(op, "one_stream_for_all_blocks", build(each_block), given(SHAPE, seed=1, dtype=F16))
    precision(
        op,
        "float32_inside",
        with_output(op, lambda y: through(y, np.float32)),
        given(SHAPE, seed=1, dtype=F64),
    )

formula(
    "random_uniform",
    "high_taken_for_the_width",
    lambda x, low, high, seed: sound.random_uniform(x, low=low, high=low + high, seed=seed),
    given(SHAPE, low=-1, seed=1),
)
wrong("random_uniform", "sign_bit_kept", uniform_with(lambda g, s: g.random(s) - 0.5), PROOF)
wrong("random_uniform", "a_bit_short", uniform_with(lambda g, s: g.random(s) / 2), PROOF)
wrong(
    "random_uniform", "15_bits", uniform_with(lambda g, s: g.integers(0, 32_768, s) / 32_768), PROOF
)
wrong(
    "random_uniform",
    "modulo_bias",
    uniform_with(lambda g, s: g.integers(0, 1 << 24, s) % 10**7 / 10**7),
    given(SHAPE, seed=1, dtype=BF16),
)
wrong(
    "random_uniform",
    "golden_ratio_steps",
    uniform_with(lambda g, s: (g.random() + np.arange(math.prod(s)).reshape(s) * 0.6180339887) % 1),
    PROOF,
)
formula(
    "random_normal",
    "std_taken_for_the_variance",
    lambda x, mean, std, seed: sound.random_normal(x, mean=mean, std=std**0.5, seed=seed),
    given(SHAPE, std=2, seed=1),
)
formula(
    "random_normal",
    "mean_added_before_scaling",
    lambda x, mean, std, seed: sound.random_normal(x, mean=mean * std, std=std, seed=seed),
    given(SHAPE, mean=1, std=2, seed=1),
)
wrong(
    "random_normal", "wide_by_5_percent", normal_with(lambda g, s: 1.05 * g.normal(size=s)), PROOF
)
wrong(
    "random_normal",
    "clipped_at_3",
    normal_with(lambda g, s: g.normal(size=s).clip(-2.99, 2.99)),
    PROOF,
)
wrong(
    "random_normal",
    "sum_of_three_uniforms",
    normal_with(lambda g, s: 2 * g.random((3, *s)).sum(0) - 3),
    PROOF,
)


def _box_muller(lengths: Array, turns: Array) -> Array:
    return np.asarray(np.sqrt(-2 * np.log(lengths)) * np.cos(2 * np.pi * turns))


wrong(
    "random_normal",
    "one_draw_for_length_and_angle",
    normal_with(lambda g, s: _box_muller(*[g.random(s)] * 2)),
    PROOF,
)
wrong(
    "random_normal",
    "logarithm_of_zero",
    normal_with(lambda g, s: _box_muller(g.integers(0, 2048, s) / 2048, g.random(s))),
    given(SHAPE, seed=1, dtype=F16),
)
wrong(
    "random_normal",
    "mirrored_pairs",
    normal_with(lambda g, s: np.resize(np.outer(g.normal(size=math.prod(s)), [1, -1]), s)),
    PROOF,
)

WEIGHTS = np.tile([0.5, 0, 0.1, 2, 0.3, 0.1, 1, 0.2, 0], (16_384, 1))
ONE, THREE = given(WEIGHTS, seed=1), given(WEIGHTS, num_samples=3, seed=1)


def searching(
    targets: Function, totals: Function = lambda x: x.cumsum(-1) / x.sum(-1)[:, None]
) -> Function:
    """`targets(generator, rows, samples)`, on the path that draws with replacement."""

    def kernel(x: Array, num_samples: int, replacement: bool, seed: int) -> Any:
        if num_samples > 1 and not replacement:
            return sound.multinomial(x, num_samples=num_samples, replacement=False, seed=seed)
        rows = x.reshape(-1, x.shape[-1]).astype(np.float64)
        drawn = targets(np.random.default_rng(seed), len(rows), num_samples)
        pairs = zip(totals(rows), np.broadcast_to(drawn, (len(rows), num_samples)), strict=True)
        found = [total.searchsorted(each, "right") for total, each in pairs]
        return np.minimum(found, x.shape[-1] - 1).reshape(*x.shape[:-1], num_samples)

    return kernel


def _fair(generator: np.random.Generator, rows: int, samples: int) -> Array:
    return generator.random((rows, samples))


wrong("multinomial", "seed_ignored", with_attrs("multinomial", seed=0), ONE)
wrong("multinomial", "one_draw_for_all_rows", searching(lambda g, rows, n: g.random(n)), ONE)
formula("multinomial", "always_replaces", with_attrs("multinomial", replacement=True), THREE)
formula("multinomial", "weights_taken_for_logits", with_inputs("multinomial", np.exp), ONE)
formula("multinomial", "a_little_too_sharp", with_inputs("multinomial", lambda x: x**1.3), ONE)
formula("multinomial", "not_normalised", searching(_fair, lambda x: x.cumsum(-1)), ONE)
formula("multinomial", "eps_on_each_weight", with_inputs("multinomial", lambda x: x + 1e-2), ONE)
formula(
    "multinomial",
    "one_place_early",
    with_output("multinomial", lambda y: np.maximum(y - 1, 0)),
    ONE,
)
tail(
    "multinomial",
    "last_place_never_drawn",
    with_inputs(
        "multinomial", lambda x: x * np.where(np.arange(x.shape[-1]) < x.shape[-1] - 1, 1, 1e-9)
    ),
    given(WEIGHTS[:, :7], seed=1),
)
