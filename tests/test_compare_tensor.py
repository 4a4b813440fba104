import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optest import compare_tensor

# np.allclose overflows in the difference near float64's limit, where compare_tensor does not.
VALUES = st.floats(-1e300, 1e300) | st.sampled_from([np.nan, np.inf, -np.inf, 0.0, -0.0])
TOLERANCES = st.sampled_from([0.0, 1e-8, 1e-5, 0.25]) | st.floats(0, 10)


@st.composite
def pairs(draw):
    rtol, atol = draw(TOLERANCES), draw(TOLERANCES)
    expected = draw(st.lists(VALUES, max_size=4))
    actual = []
    for value in expected:
        with np.errstate(all="ignore"):
            edge = value + draw(st.sampled_from([-1, 1])) * (atol + rtol * abs(value))
            near = [value, edge, np.nextafter(edge, np.inf), np.nextafter(edge, -np.inf)]
        actual.append(draw(st.sampled_from(near) | st.just(value) | VALUES))
    return np.array(actual), np.array(expected), rtol, atol, draw(st.booleans())


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(pairs())
def test_agrees_with_allclose_on_float64(pair):
    assert compare_tensor(*pair) is bool(np.allclose(*pair))


def test_one_mismatch_anywhere_in_a_long_tensor_fails():
    for dtype in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int32):
        expected = (np.arange(300_001) % 97).astype(dtype)
        assert compare_tensor(expected.copy(), expected)
        for index in (0, 32_767, 32_768, 150_000, 300_000):
            actual = expected.copy()
            actual[index] += dtype(1)
            assert not compare_tensor(actual, expected)


def test_the_rule_is_asymmetric():
    assert compare_tensor(np.array([1.0]), np.array([2.0]), rtol=0.5, atol=0)
    assert not compare_tensor(np.array([2.0]), np.array([1.0]), rtol=0.5, atol=0)


def test_dtype_and_shape_must_match():
    assert not compare_tensor(np.ones(3, np.float32), np.ones(3))
    assert not compare_tensor(np.ones((1, 3)), np.ones(3))
    assert not compare_tensor(np.ones(()), np.ones(1))
    assert compare_tensor(np.ones((0, 3)), np.ones((0, 3)))


def test_nothing_overflows():
    big, small = np.array([60000], np.float16), np.array([-60000], np.float16)
    assert compare_tensor(big, small, rtol=2, atol=0)
    assert not compare_tensor(big, small, rtol=1.9, atol=0)
    assert compare_tensor([1.7e308], [-1.7e308], rtol=2.1)
    assert not compare_tensor([1.7e308], [-1.7e308], rtol=1.5)
    assert not compare_tensor([np.inf], [1.7e308], rtol=10)
    assert not compare_tensor(np.int8([127]), np.int8([-128]), rtol=0, atol=254)
    assert compare_tensor(np.uint8([0]), np.uint8([3]), rtol=0, atol=3)


def test_64_bit_integers_keep_their_last_digit():
    for dtype, value in ((np.int64, 2**62), (np.int64, -(2**63)), (np.uint64, 2**64 - 2)):
        actual, expected = np.array([value + 1], dtype), np.array([value], dtype)
        assert not compare_tensor(actual, expected, rtol=0, atol=0.99)
        assert compare_tensor(actual, expected, rtol=0, atol=1)


def test_strides_do_not_matter():
    square = np.arange(9.0).reshape(3, 3)
    assert compare_tensor(square.T, square.T.copy())
    assert not compare_tensor(square.T, square)


def test_a_negative_tolerance_is_refused():
    with pytest.raises(ValueError, match="negative"):
        compare_tensor([1.0], [1.0], rtol=-1)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_get_the_verdict_of_float64_at_the_boundary(dtype):
    rng = np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 4, 400)
    for expected in (sizes * rng.choice([-1, 1], sizes.size)).astype(dtype).reshape(-1, 1):
        actual = (expected.astype(float) * rng.choice([0, 0.5, 0.999, 1.000001, 1.01])).astype(
            dtype
        )
        gap, size = abs(float(actual[0]) - float(expected[0])), abs(float(expected[0]))
        for share in (1 - 1e-9, 1 + 1e-9):
            for rtol, atol in ((share * gap / size, 0), (0, share * gap)):
                assert compare_tensor(actual, expected, rtol, atol) is (share > 1 or gap == 0)
