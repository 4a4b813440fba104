import hashlib
import math

import numpy as np
import pytest
from harness import ROOT

import optest
from optest.data.lookup import WORTHWHILE
from optest.data.streams import Draw, portable_exp, portable_log

SOURCES = {
    "gaussian": "{gen: gaussian, miu: 1, sigma: 2}",
    "uniform": "{gen: uniform, low: -1, high: 3}",
    "loguniform": "{gen: loguniform, low: 1e-3, high: 10}",
    "randint": "{gen: randint, low: -3, high: 4}",
    "bernoulli": "{gen: bernoulli, p: 0.25}",
    "choice": "{gen: choice, values: [1, 2.5, -7]}",
    "constant": "{gen: constant, value: 0.1}",
    "arange": "{gen: arange, start: 5, step: 0.5}",
    "linspace": "{gen: linspace, start: -1, stop: 1}",
}
DIGESTS = {
    "gaussian": ["e686202840ca6a4d", "18a5dc4223964ebd"],
    "uniform": ["a939cf7524c45b83", "cb954e3e68f6a9a9"],
    "loguniform": ["e511fae144ef8c8d", "25985e91fadaa797"],
    "randint": ["f3dfd84ef9c051dd", "9be9e9bb7c0269ec"],
    "bernoulli": ["e4607e648057f891", "4c87a3551eb404cf"],
    "choice": ["9dc730b7a88e9ba9", "80f43eeb858cdc7f"],
    "constant": ["de0c4c2f988bfbe5", "5de284bd799b2b9c"],
    "arange": ["245af0a4f511b98d", "5778e3d08bb4f555"],
    "linspace": ["99c9cd8018d1afa7", "acab058386ec7804"],
}


def drawn(project, source, *, size=200_001, dtype="float64", extra=""):
    text = f"op: relu\nshape: [{size}]\ndtype: {dtype}\ninputs:\n  x: {source}\n{extra}"
    (test,) = optest.load_cases(project.write("case.yaml", text))
    return optest.make_inputs(test)[0]


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", SOURCES)
def test_streams_are_pinned(project, name):
    found = [digest(drawn(project, SOURCES[name], size=70_001, dtype=d)) for d in ("f64", "f16")]
    assert found == DIGESTS[name]


def largest_gap(sample, cdf):
    """Kolmogorov's statistic, scaled so that above 2.3 it has a probability below 1e-4."""
    ranks = np.arange(1, sample.size + 1) / sample.size
    return np.abs(cdf(np.sort(sample)) - ranks).max() * math.sqrt(sample.size)


def normal_cdf(x):
    return np.vectorize(lambda value: math.erfc(-value / math.sqrt(2)) / 2)(x)


def test_continuous_distributions(project):
    cdfs = {
        "gaussian": lambda x: normal_cdf((x - 1) / 2),
        "uniform": lambda x: (x + 1) / 4,
        "loguniform": lambda x: np.log(x / 1e-3) / np.log(1e4),
    }
    for name, cdf in cdfs.items():
        sample = drawn(project, SOURCES[name])
        assert largest_gap(sample, cdf) < 2.3
        assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 0.01
        assert np.unique(sample).size > 0.999 * sample.size


def test_the_normal_has_its_tails():
    sample = Draw(7, 0, 4_000_000).normal()
    for beyond in (2.5, 3, 3.5, 4):
        expected = sample.size * math.erfc(beyond / math.sqrt(2)) / 2
        for count in (np.sum(sample > beyond), np.sum(sample < -beyond)):
            assert abs(count - expected) < 5 * math.sqrt(expected)


def test_discrete_distributions(project):
    shares = {
        "randint": dict.fromkeys(range(-3, 4), 1 / 7),
        "bernoulli": {0: 0.75, 1: 0.25},
        "choice": dict.fromkeys([-7, 1, 2.5], 1 / 3),
    }
    for name, expected in shares.items():
        values, counts = np.unique(drawn(project, SOURCES[name]), return_counts=True)
        assert values.tolist() == list(expected)
        assert np.allclose(counts / counts.sum(), list(expected.values()), atol=0.005)


def test_sequences(project):
    assert drawn(project, SOURCES["arange"], size=3).tolist() == [5, 5.5, 6]
    assert drawn(project, SOURCES["linspace"], size=5).tolist() == [-1, -0.5, 0, 0.5, 1]
    big = drawn(project, f"{{gen: arange, start: {2**62 + 1}, step: -1}}", size=2, dtype="int64")
    assert big.tolist() == [2**62 + 1, 2**62]


def test_any_block_of_a_stream_can_be_drawn_alone():
    for method in ("normal", "uniform", "bits"):
        whole = getattr(Draw(3, 0, 1000), method)()
        for start, count in ((0, 1), (1, 2), (333, 400), (998, 2)):
            assert np.array_equal(getattr(Draw(3, start, count), method)(), whole[start:][:count])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_a_table_gives_the_numbers_of_the_long_way(project, dtype):
    bells = [
        "sigma: 1",
        "miu: -0.01, sigma: 0.001",
        "sigma: 0",
        "sigma: 1e-7",
        "miu: 400, sigma: 400",
    ]
    for source in ["{}", *(f"{{gen: gaussian, {bell}}}" for bell in bells)]:
        long_way, looked_up = (
            drawn(project, source, size=size, dtype=dtype) for size in (WORTHWHILE - 1, WORTHWHILE)
        )
        assert digest(looked_up[:-1]) == digest(long_way), source


def test_log_and_exp_need_no_libm():
    x = np.geomspace(1e-300, 1e300, 5001)
    assert np.allclose(portable_log(x), np.log(x), rtol=1e-14, atol=1e-15)
    assert np.allclose(portable_exp(np.log(x)), x, rtol=1e-12, atol=0)


def test_numbers_depend_on_seed_and_name_but_not_on_file_or_neighbours(project):
    alone = drawn(project, "{gen: gaussian}", size=50)
    other = project.write(
        "elsewhere/other.yml",
        """
        dtype: float64
        shape: [50]
        cases:
          - {op: tanh, seed: 1, inputs: {x: {gen: gaussian}}}
          - {op: maximum, inputs: {y: {gen: gaussian}, x: {gen: gaussian, mean: 0, std: 1}}}
        """,
    )
    (reseeded,), (x, y) = map(optest.make_inputs, optest.load_cases(other))
    assert np.array_equal(x, alone)
    assert not np.any(y == alone)
    assert not np.any(reseeded == alone)


def test_legacy_gives_the_numbers_of_np_random_seed(project):
    (test,) = optest.load_cases(ROOT / "cases/starter/tanh_grad.yaml")
    y, dy = optest.make_inputs(test)
    assert y.ravel()[:2].tolist() == np.float32([1.7640524, 0.4001572]).tolist()
    assert dy.ravel()[:2].tolist() == np.float32([1.1394007, -1.2348258]).tolist()
    text = """
        op: relu
        shape: [70001]
        backward: true
        rng: legacy
        seed: 9
        inputs:
          dy: {gen: gaussian, miu: 2, sigma: 0.1}
          x: {gen: uniform, low: -1, high: 0.3}
        """
    forward, backward = optest.load_cases(project.write("case.yaml", text))
    state = np.random.RandomState(9)
    dy, x = state.normal(2, 0.1, 70001), state.uniform(-1, 0.3, 70001)
    assert np.array_equal(optest.make_inputs(forward), np.float32([x]))
    assert np.array_equal(optest.make_inputs(backward), np.float32([x, dy]))
