"""Ops that are judged by their distribution."""

import itertools

import numpy as np
import pytest
from harness import kinds

import optest
from optest.data.dtypes import DTYPES
from optest.judge.verdict import Trial, judge
from optest.ops.core.bounds import precision_of
from optest.ops.registry import find_op


def verdict_on(project, case, draw):
    """`draw(generator, x)` stands for a kernel."""
    (test,) = optest.load_cases(project.write("a.yaml", f"{{{case}, golden: live}}"))
    inputs, dtype = optest.make_inputs(test), DTYPES[test.program.outputs[0].dtype].numpy
    first, other = ([draw(np.random.default_rng(seed), *inputs).astype(dtype)] for seed in (0, 1))
    (verdict,) = judge(test, inputs, {}, [Trial(first, first, other)])
    return [finding.message for finding in verdict.findings]


UNIFORM, NORMAL = (f"op: random_{name}, shape: [257, 1021]" for name in ("uniform", "normal"))
PAIRS = "op: multinomial, shape: [8192, 4], attrs: {num_samples: 2}"


def by_clocks(generator, x):
    return np.argsort(generator.exponential(size=x.shape) / x)[:, :2]


@pytest.mark.parametrize(
    ("case", "draw", "said"),
    [
        (UNIFORM, lambda g, x: g.random(x.shape), None),
        (UNIFORM + ", dtype: bfloat16", lambda g, x: g.integers(0, 128, x.shape) / 128, None),
        (UNIFORM, lambda g, x: g.random(x.shape) * 1.0001, "outside [0, 1]"),
        (UNIFORM, lambda g, x: g.random(x.shape) * 0.999, "between the quantiles"),
        (UNIFORM, lambda g, x: (g.integers(0, 1 << 17, x.shape) + 0.5) / (1 << 17), ""),
        (UNIFORM, lambda g, x: np.resize(g.random(200_000), x.shape), "every 200,000 elements"),
        (UNIFORM, lambda g, x: np.random.default_rng(5).random(x.shape), "another seed"),
        (NORMAL, lambda g, x: g.normal(size=x.shape), None),
        (NORMAL, lambda g, x: g.normal(0.025, 1, x.shape), "between the quantiles"),
        (NORMAL, lambda g, x: g.normal(0, 1.02, x.shape), "between the quantiles"),
        (NORMAL, lambda g, x: g.normal(size=x.shape).clip(-3, 3), "between the quantiles"),
        (PAIRS, by_clocks, None),
        (PAIRS, lambda g, x: by_clocks(g, x)[:, ::-1], "between the quantiles"),
        (PAIRS, lambda g, x: by_clocks(g, x)[:, [0, 0]], "drawn twice in one row"),
        (PAIRS, lambda g, x: by_clocks(g, x) + 1, "outside [0, 3]"),
    ],
)
def test_what_is_said_of_a_sample(project, case, draw, said):
    found = verdict_on(project, case, draw)
    assert found == [] if said is None else said in found[0]


def test_ranks_without_replacement_tile_the_unit_interval():
    """Over every ordered triple, with the probabilities that drawing one at a time gives."""
    weights = np.array([0.5, 0, 3, 1, 1e-9, 2])
    triples = np.array(list(itertools.permutations(np.flatnonzero(weights), 3)))
    standing = find_op("multinomial").distribution(
        precision_of(DTYPES["float64"], "working"),
        triples,
        np.tile(weights, (len(triples), 1)),
        num_samples=3,
        replacement=False,
        seed=0,
    )
    rank = standing.ranks["by place"]
    for triple, below, own in zip(triples, rank.below, rank.own, strict=True):
        left = weights.copy()
        for turn, place in enumerate(triple):
            expected = left[:place].sum() / left.sum(), left[place] / left.sum()
            np.testing.assert_allclose((below[turn], own[turn]), expected, rtol=1e-12)
            left[place] = 0


def test_a_kernel_must_repeat_its_seed(project):
    project.write(
        "k.py",
        """
        import numpy as np

        def random_uniform(x, low, high, seed):
            return np.random.default_rng().random(x.shape, x.dtype)
        """,
    )
    case = project.write("a.yaml", "{op: random_uniform, shape: [64], golden: live}")
    assert kinds(project.run(case, "-b", "k.py", "-j", 1).results[0]) == ["nondeterministic"]


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("op: random_uniform, attrs: {low: 1}", "low 1 is not below high 1"),
        ("op: [softmax, multinomial]", "can stand only alone"),
        ("op: f, graph: {y: 'x + random_normal(x, seed=1)'}", "can stand only alone"),
        ("op: multinomial, attrs: {num_samples: 3}", "need `replacement: true`"),
        ("op: multinomial, inputs: {x: [1, -1]}", "must be finite, and not negative"),
        ("op: multinomial, inputs: {x: [0, 0]}", "has 0 weights above 0"),
    ],
)
def test_refusals(project, case, said):
    run = project.run(project.write("a.yaml", f"{{{case}, shape: [2], golden: live}}"), "-j", 1)
    assert run.code and said in run.text
