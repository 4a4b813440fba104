import mpmath as mp
import numpy as np
from ops import pointwise_exam as exam


def test_references_at_hard_points():
    x, y = [1e-300, -745, 1e308, 700, -3.5], [1e300, -746, 1e308, -700, 1e-9]
    exam.assert_matches_mpmath("logaddexp", lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), x, y)
    exam.assert_matches_mpmath("atan2", mp.atan2, x, y)
    exam.assert_matches_mpmath("pow", mp.power, [1 + 2**-52, -2, 1e-300], [1e15, -1073, -1.01])
    x, y = [1, -1e-30, 2.0**52 + 1, -7.5], [0.1, 3, -3, 2.5]
    exam.assert_matches_mpmath("floor_divide", lambda x, y: mp.floor(x / y), x, y, rtol=0)
    exam.assert_matches_mpmath("remainder", lambda x, y: x - mp.floor(x / y) * y, x, y, rtol=0)


def test_integer_references_are_exact():
    big = (1 << 62) + 1
    assert exam.reference("floor_divide", [big, -big], [3, 3]).tolist() == [big // 3, -big // 3]
    assert exam.reference("pow", [3, -1, -1, 2], [39, -3, -2, -1]).tolist() == [3**39, -1, 1, 0]
    assert exam.reference("clip", [big + 1, -9], min=-np.inf, max=big).tolist() == [big, -9]


def test_sound_kernels_pass(project):
    ops = "div pow floor_divide remainder logaddexp maximum"
    exam.assert_sound_kernels_pass(project, "binary", ops)


def test_either_side_of_a_step_passes_and_nothing_between(project):
    # In float32, 1/0.1 is a hair under 10, and 1/0.3 is near no step.
    cases = """
        op: [remainder]
        inputs: {x: {values: [1]}}
        cases:
          - {name: floor_near, op: floor_divide, inputs: {y: {values: [0.1]}}}
          - {name: floor_far, op: floor_divide, inputs: {y: {values: [0.3]}}}
          - {name: floor_exact, op: floor_divide, inputs: {y: {values: [0.1]}}, tolerance: exact}
          - {name: rest_near, inputs: {y: {values: [0.1]}}}
          - {name: rest_far, inputs: {y: {values: [0.3]}}}
    """
    kernels = "floor_divide = lambda x, y: x // y + {0}\nremainder = lambda x, y: x % y - {0} * y"
    shifts = {"across.py": 1, "between.py": 0.5, "away.py": -1}
    for name, shift in shifts.items():
        project.write(name, kernels.format(shift))
    run = project.run(
        project.write("steps.yaml", cases), "-j", 1, *(f"-b{name}" for name in shifts)
    )
    passed = {(r["backend"], r["name"]) for r in run.results if r["status"] != "fail"}
    assert passed == {("across.py", "floor_near"), ("across.py", "rest_near")}


def test_faults_show(project):
    kernels = """
        floor_divide = lambda x, y: np.floor(x / y)
        maximum = working(np.fmax)
        sub = lambda x, y: (x.astype(float) - y.astype(float)).astype(x.dtype)
        equal = lambda x, y: np.isclose(x, y)
        less = lambda x, y: x.astype(np.float32) < y.astype(np.float32)
        pow = working(lambda x, y: np.abs(x) ** y)
        atan2 = working(lambda x, y: np.arctan(x / y) + np.pi * (y < 0) * np.sign(x))
        logaddexp = working(lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-np.abs(x - y))))
        where = lambda cond, x, y: cond * x + ~cond * y
        clip = working(lambda x, min, max: np.clip(x, min or -np.inf, max or np.inf))
        minimum_grad = lambda x, y, dout: (dout * (x <= y), dout * (y <= x))
        div_grad = lambda x, y, dout: (dout / y, -dout * x / (y * y))

        def remainder(x, y):
            rest = np.fmod(x, y)
            return np.where((rest < 0) != (y < 0), rest + y, rest)

        def add_grad(x, y, dout):
            if x.shape != dout.shape:
                raise NotImplementedError
            return dout.copy(), dout.copy() if y.shape == x.shape else dout.cumsum(0)[-1]
    """
    exam.assert_faults_show(
        project,
        "binary",
        kernels,
        floor_divide="scalar_divisor/bfloat16",
        remainder="values/float32",
        maximum="nonfinite/float32",
        sub="integers/int64",
        equal="values/float32",
        less="values/float64",
        pow="values/float32",
        atan2="values/float32",
        logaddexp="nonfinite/float32",
        where="nonfinite/float32",
        clip="values/float32",
        minimum_grad="smoke/float32",
        div_grad="smoke/float16",
        add_grad="long_sum/float16",
    )
