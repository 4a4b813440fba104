import mpmath as mp
import pytest
from ops import pointwise_exam as exam

POINTS = [1e-300, -1e-9, 0.3, -2.5, 5.5, -12, 21, -37, 200, -700, 1e300, -1e300]


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log1p(mp.exp(x))


def gelu_tanh(x):
    return x * sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))


SMOOTH = [
    ("sigmoid", sigmoid, {}),
    ("logsigmoid", lambda x: -softplus(-x), {}),
    ("softplus", softplus, {}),
    ("silu", lambda x: x * sigmoid(x), {}),
    ("mish", lambda x: x * mp.tanh(softplus(x)), {}),
    ("elu", lambda x: x if x > 0 else 1.5 * mp.expm1(x), {"alpha": 1.5}),
    ("gelu", lambda x: x * mp.ncdf(max(min(x, 90), -90)), {"approximate": "none"}),
    ("gelu", gelu_tanh, {"approximate": "tanh"}),
]


@pytest.mark.parametrize(("name", "exact", "attrs"), SMOOTH)
def test_references_at_hard_points(name, exact, attrs):
    # In gelu's tail, the rounding of x/√2 is magnified by x².
    rtol = 3e-13 if name == "gelu" else 2e-15
    exam.assert_matches_mpmath(name, exact, POINTS, rtol=rtol, **attrs)
    if name not in ("sigmoid", "logsigmoid"):
        step = mp.mpf(2) ** -100
        exam.assert_matches_mpmath(
            f"{name}_grad",
            lambda x, dy: dy * (exact(x + step) - exact(x)) / step,
            POINTS,
            [3] * len(POINTS),
            rtol=2 * rtol,
            **attrs,
        )


def test_sound_kernels_pass(project):
    ops = "sigmoid logsigmoid tanh softplus silu mish hsigmoid elu gelu swiglu"
    exam.assert_sound_kernels_pass(project, "activation", ops)


def test_faults_show(project):
    kernels = """
        relu = working(lambda x: np.fmax(x, 0))
        logsigmoid = working(lambda x: -np.log1p(np.exp(-x)))
        softplus = working(lambda x: np.where(x > 10, x, np.log1p(np.exp(x))))
        sigmoid = working(lambda x: np.exp(x) / (1 + np.exp(x)))
        leaky_relu = working(lambda x, alpha: np.maximum(x, alpha * x))
        elu = working(lambda x, alpha: np.where(x > 0, x, np.expm1(x)))
        relu6_grad = working(lambda x, dy: dy * ((x > 0) & (x < 6)) + dy * 2 * (x == 0))

        def gelu(x, approximate):
            from ops.pointwise_sound import gelu
            return gelu(x, approximate="none")

        @working
        def hswish_grad(x, dy):
            slope = np.where(x <= -3, 0, np.where(x >= 3, 1, x / 3 + 0.5))
            in_tail = np.arange(x.size).reshape(x.shape) >= x.size // 32 * 32
            return dy * np.where(in_tail & np.isnan(x), 1, slope)

        def prelu_grad(dy, x, w):
            if w.size != 1:
                raise NotImplementedError
            terms = np.where(x < 0, x * dy, 0).astype(x.dtype).ravel()
            return np.where(x < 0, w[0] * dy, dy), terms.cumsum()[-1:]
    """
    exam.assert_faults_show(
        project,
        "activation",
        kernels,
        relu="nonfinite/float32",
        logsigmoid="smoke/float32",
        softplus="sweep/float32",
        sigmoid="smoke/float32",
        leaky_relu="values/float32",
        elu="values/float32",
        gelu="values/float16",
        relu6_grad="smoke/float32",
        hswish_grad="nonfinite/float32",
        prelu_grad="long_sum/float16",
    )


@pytest.mark.parametrize("leaks", ["x < 0", "x <= 0"])
def test_a_zero_may_count_towards_prelus_slope_gradient_or_not(project, leaks):
    kernel = f"""
        import numpy as np
        def prelu_grad(dy, x, w):
            return np.where({leaks}, w * dy, dy), np.where({leaks}, x * dy, 0).sum(0)
        """
    inputs = "{x: [[0, 1], [-1, -2]], dy: [[nan, nan], [1, 1]], w: [0.5, 0.5]}"
    project.write("cases/a.yaml", f"op: prelu_grad\ninputs: {inputs}")
    assert project.run("-b", project.write("k.py", kernel)).statuses == ["pass"]
