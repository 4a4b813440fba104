"""Dropout with the wrong scale, share or mask."""

import math

import numpy as np

from benchmarks.zoo.exhibits import BF16, F16, Fault, Function, given
from benchmarks.zoo.parts import dropout_with, sound, uniform
from optest.data.dtypes import Array

wrong = Fault("random")

ONES = np.ones((64, 2048))
PROOF = given(ONES, p=0.25, seed=1)


def repeating(period: int) -> Function:
    return lambda generator, shape: np.resize(generator.random(period), shape)


def in_pairs(generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """One draw for both halves of a half2."""
    return np.resize(np.repeat(generator.random(math.prod(shape)), 2), shape)


plain = dropout_with(uniform)
wrong("dropout", "not_scaled", dropout_with(uniform, lambda x, p: x), PROOF)
wrong("dropout", "scaled_by_p", dropout_with(uniform, lambda x, p: x / (p or 1)), PROOF)
wrong(
    "dropout", "one_mask_for_all_rows", dropout_with(lambda g, shape: g.random(shape[-1:])), PROOF
)
wrong("dropout", "repeats_every_1024", dropout_with(repeating(1024)), PROOF)
wrong(
    "dropout",
    "repeats_every_65536",
    dropout_with(repeating(65536)),
    given(ONES, p=0.25, seed=1, dtype=F16),
)
wrong(
    "dropout", "one_draw_for_a_pair", dropout_with(in_pairs), given(ONES, p=0.25, seed=1, dtype=F16)
)
wrong("dropout", "seed_ignored", lambda x, p, seed: plain(x, p, 0), PROOF)
wrong("dropout", "unseeded", lambda x, p, seed: plain(x, p, None), PROOF)
wrong(
    "dropout",
    "draws_of_4_bits",
    dropout_with(lambda g, shape: np.floor(g.random(shape) * 16) / 16),
    given(ONES, p=0.1, seed=1, dtype=BF16),
)
wrong(
    "dropout",
    "mask_of_another_draw",
    lambda x, p, seed: (plain(x, p, seed)[0], plain(x, p, seed + 7)[1]),
    PROOF,
)
wrong("dropout_grad", "not_scaled", lambda dy, mask, p: np.where(mask, dy, 0), given([1.0], [True]))
wrong(
    "dropout_grad",
    "scaled_by_p",
    lambda dy, mask, p: np.where(mask, dy / (p or 1), 0),
    given([1.0], [True], p=0.25, dtype=F16),
)


@wrong.of("dropout", PROOF)
def keeps_p(x: Array, p: float, seed: int) -> tuple[Array, Array]:
    mask = ~plain(x, p, seed)[1] if 0 < p < 1 else plain(x, p, seed)[1]
    return sound.dropout_grad(x, mask, p=p), mask
