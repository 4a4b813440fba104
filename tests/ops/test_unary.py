import mpmath as mp
import numpy as np
import pytest
from ops import pointwise_exam as exam

from optest.ops.catalogue.unary.error_function import erfc

SMALL = [1e-300, -1e-20, 1e-9, -0.001953125, 0.3, -0.9999999999, 1 - 2**-53]
LARGE = [*SMALL, 3.141592653589793, -20.5, 88.7, -700.25]
POSITIVE = [5e-324, 1e-300, 1 - 2**-53, 1 + 2**-52, 7.5, 1.7e308]
HARD = {
    "rsqrt": (lambda x: 1 / mp.sqrt(x), POSITIVE),
    "exp": (mp.exp, [*LARGE, 709.7]),
    "expm1": (mp.expm1, LARGE),
    "log": (mp.log, POSITIVE),
    "log1p": (mp.log1p, [*SMALL, 1.7e308]),
    "log2": (lambda x: mp.log(x, 2), POSITIVE),
    "sin": (mp.sin, [*LARGE, 1e22]),
    "cos": (mp.cos, [*LARGE, 1.5707963267948966, 1e22]),
    "tan": (mp.tan, [*LARGE, 1.5707963267948966]),
    "asin": (mp.asin, SMALL),
    "acos": (mp.acos, SMALL),
    "atan": (mp.atan, [*LARGE, 1e300]),
    "sinh": (mp.sinh, [*LARGE, -710.4]),
    "cosh": (mp.cosh, [*LARGE, -710.4]),
    "erf": (mp.erf, [*LARGE, *np.linspace(-6.1, 6.1, 97)]),
}


@pytest.mark.parametrize("name", HARD)
def test_reference_at_hard_points(name):
    exam.assert_matches_mpmath(name, *HARD[name])


def test_erfc_keeps_its_digits_in_the_tail():
    # Midway between two knots is where the series is at its worst.
    points = np.array([-30, -2.2, 0, *(np.arange(0, 6700, 61) + 0.5) / 256])
    with mp.workprec(100):
        np.testing.assert_allclose(erfc(points), [float(mp.erfc(x)) for x in points], rtol=2e-15)
    np.testing.assert_array_equal(erfc(np.array([-np.inf, np.inf, np.nan])), [2, 0, np.nan])


def test_sound_kernels_pass(project):
    exam.assert_sound_kernels_pass(project, "unary", "exp log rsqrt erf asin acos sinh")


def test_faults_show(project):
    kernels = """
        exp = working(lambda x: np.exp(np.minimum(x, 88)))
        expm1 = working(lambda x: np.where(np.abs(x) < 1e-4, np.exp(x) - 1, np.expm1(x)))
        log = working(lambda x: np.log(x.astype(np.float32)))
        sqrt = working(lambda x: np.sqrt(np.fmax(x, 0)))
        cosh = working(lambda x: (np.exp(x) + np.exp(-x)) / 2)
        sin = working(lambda x: np.sin(np.where(np.abs(x) > 100, np.fmod(x, 2 * np.pi), x)))
        round = working(lambda x: np.floor(x + 0.5))
        trunc = working(lambda x: x.astype(np.int64))
        abs = lambda x: np.abs(x.astype(float)).astype(x.dtype)
        neg = lambda x: -x.ravel("K").reshape(x.shape)
        square = lambda x: x * x * (np.arange(x.size).reshape(x.shape) < 1 << 20)
    """
    exam.assert_faults_show(
        project,
        "unary",
        kernels,
        exp="values/float32",
        expm1="values/float32",
        log="values/float64",
        sqrt="nonfinite/float32",
        cosh="values/float32",
        sin="values/float32",
        round="smoke",
        trunc="values/float32",
        abs="integers/int64",
        neg="layouts/float32",
        square="large",
    )
