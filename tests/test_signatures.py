"""Optional, variadic, added and mutated parts of an op, and shapes that depend on the data."""

import pytest
from harness import ROOT, kinds, needs

FEATURES = ROOT / "cases/features.yaml"
LINEAR = "def linear(x, weight, bias{}):\n    y = x.astype('f') @ weight.astype('f').T\n"
LINEAR += "    return (y if bias is None else y + bias).astype(x.dtype)\n"
RMS_NORM = """
import numpy as np
TAKES = ["rstd"]
def rms_norm(x, weight, eps):
    rstd = 1 / np.sqrt((x.astype("f") ** 2).mean(-1) + np.float32(eps))
    return (x * rstd[..., None] * weight).astype(x.dtype), rstd * {}
"""


def statuses(project, op, kernels, *cases):
    finished = project.run(*cases or [FEATURES], "--op", op, "-b", kernels)
    return {(result["name"], result["status"]) for result in finished.results}


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (LINEAR.format(""), "skip"),
        (LINEAR.format("=None"), "pass"),
        (LINEAR.format("") + "TAKES = ['no_bias']", "pass"),
    ],
)
def test_an_input_is_left_out_only_for_a_kernel_that_takes_that(project, code, status):
    assert statuses(project, "linear", project.write("k.py", code)) == {("no_bias", status)}


def test_an_added_attr_reaches_only_a_kernel_that_names_it(project):
    body = "return np.pad(x, [(0, 0)] * (x.ndim - 2) + [pads[2:], pads[:2]], {})"
    project.write("a.yaml", "name: old\nop: pad\nshape: [3, 4]\nattrs: {pads: [1, 2, 0, 1]}")
    for parameters, mode, status in (("**_", "'constant'", "skip"), ("mode", "mode", "pass")):
        code = f"import numpy as np\ndef pad(x, pads, value, {parameters}): {body.format(mode)}"
        found = statuses(project, "pad", project.write("k.py", code), FEATURES, "a.yaml")
        assert found == {("old", "pass"), ("mode", status)}


def test_an_added_output_is_judged_where_the_case_lists_it(project):
    project.write(
        "a.yaml", "op: rms_norm\nshape: [3, 9]\ncases: [name: y, {name: both, outputs: [y, rstd]}]"
    )
    for factor, status in ((1, "pass"), (1.001, "fail")):
        kernels = project.write("k.py", RMS_NORM.format(factor))
        assert statuses(project, "rms_norm", kernels, "a.yaml") == {("y", "pass"), ("both", status)}


@needs(programs=["cc"])
def test_a_call_names_the_features_that_it_takes(project):
    project.write(
        "k.c",
        """
        #include <math.h>
        void norm(float *x, float *w, float *y, float *rstd, int rows, int n, float eps) {
          for (int r = 0; r < rows; r++, x += n, y += n) {
            float total = 0;
            for (int i = 0; i < n; i++) total += x[i] * x[i];
            rstd[r] = 1 / sqrtf(total / n + eps);
            for (int i = 0; i < n; i++) y[i] = x[i] * rstd[r] * (w ? w[i] : 1);
          }
        }
        """,
    )
    cases = "[name: old, {name: rstd, outputs: [y, rstd]}, {name: bare, inputs: {weight: null}}]"
    project.write("a.yaml", f"op: rms_norm\nshape: [3, 9]\ncases: {cases}")
    entry = "type: c\nsource: k.c\nop: rms_norm\n"
    entry += "call: norm(x, weight, y, rstd, int32(x.shape[0]), int32(x.shape[1]), float32(eps))\n"
    for keys, expected in (
        ("", "pass pass skip"),
        ("takes: [no_weight]", "pass pass pass"),
        ('scratch: {rstd: "float32[x.shape[0]]"}', "pass skip skip"),  # its own name wins
    ):
        finished = project.run("a.yaml", "-b", project.write("k.yaml", entry + keys))
        assert (finished.code, finished.statuses) == (0, expected.split()), finished.text


def test_more_inputs_go_by_position(project):
    code = "import numpy as np\ndef concat(*parts, axis): return np.concatenate(parts, axis)\n"
    assert statuses(project, "concat", project.write("k.py", code)) == {("more_inputs", "skip")}
    declared = project.write("k.py", code + "TAKES = 'more_inputs'")
    assert statuses(project, "concat", declared) == {("more_inputs", "pass")}


def test_features_are_listed_and_a_misspelt_one_is_refused(project):
    assert "feature no_bias: bias is left out" in project.optest("ops", "linear").out
    finished = project.run(FEATURES, "-b", project.write("k.py", "TAKES = ['nobias']"))
    assert (finished.code, "k.py:1" in finished.err, "'no_bias'" in finished.err) == (2, True, True)


def test_your_own_name_wins_over_an_op_that_was_added(project):
    project.write("ops.py", "def softsign(t, *, scale): return scale * t / (1 + abs(t))")
    project.write("own.yaml", "op: ops.py:softsign\nshape: [9]\nattrs: {scale: 2}")
    project.write("new.yaml", "op: softsign\nshape: [9]")
    project.write("k.py", "def softsign(t, scale): return scale * t / (1 + abs(t))")
    project.write("k.yaml", "type: python\nsource: k.py\nop: softsign\ncall: softsign(t, scale)")
    for backend in ("k.py", "k.yaml"):
        finished = project.run("own.yaml", "new.yaml", "-b", backend)
        assert (finished.code, finished.statuses) == (0, ["pass", "skip"]), finished.text


def test_your_own_function_may_have_optional_inputs(project):
    project.write("ops.py", "def shift(x, by=None): return x + (1 if by is None else by)")
    project.write(
        "a.yaml", "op: ops.py:shift\nshape: [9]\ncases: [name: a, {name: b, inputs: {by: null}}]"
    )
    assert project.run("a.yaml", "-b", "ops.py").statuses == ["pass"] * 2


STEP = """
    from optest.ops import Input, Output, composed
    step = composed(
        "step",
        {"updated": "w - 0.5 * g", "size": "abs(g)"},
        outputs=[Output("updated", overwrites="w"), "size"],
        gradient=False,
    )
    """


@pytest.mark.parametrize(
    ("body", "findings"),
    [
        ("w -= g / 2; return abs(g)", []),
        ("return w - g / 2, abs(g)", []),
        ("return abs(g)", ["mismatch"]),
        ("new = w - g / 2; w[...] = 0; return new, abs(g)", ["input_changed"]),
        ("w -= g / 2; size = abs(g); g[...] = 0; return size", ["input_changed"]),
    ],
)
def test_a_mutated_input_is_judged_as_an_output(project, body, findings):
    project.write("ops.py", STEP)
    project.write(
        "a.yaml", "op: ops.py:step\nshape: [4, 9]\nlayouts: [contiguous, strided, broadcast]"
    )
    finished = project.run("a.yaml", "-b", project.write("k.py", f"def step(w, g): {body}"))
    assert list(map(kinds, finished.results)) == [findings] * 3, finished.text


@needs(programs=["cc"])
def test_a_call_needs_no_place_for_a_mutated_input(project):
    project.write("ops.py", STEP)
    project.write("a.yaml", "op: ops.py:step\nshape: [4, 9]")
    project.write(
        "k.c",
        "void f(float*w,float*g,float*s,int n){while(n--)w[n]-=g[n]/2,s[n]=g[n]<0?-g[n]:g[n];}",
    )
    project.write("k.yaml", "type: c\nsource: k.c\nop: step\ncall: f(w, g, size, int32(w.size))")
    assert project.run("a.yaml", "-b", "k.yaml").statuses == ["pass"]


def test_an_outputs_shape_may_depend_on_the_data(project):
    project.write("ops.py", "def positives(x): return x[x > 0]")
    project.write(
        "a.yaml",
        """
        op: ops.py:positives
        shape: [7, 67]
        dtypes: [float16, float32]
        data: [random, edge, nonfinite, extreme]
        layouts: [contiguous, broadcast]
        """,
    )
    for arguments in ((), ("--seed", 5)):
        finished = project.run("a.yaml", "-b", "ops.py", *arguments)
        assert finished.statuses == ["pass"] * 16, finished.text
    wrong = project.run("a.yaml", "-b", project.write("k.py", "def positives(x): return x[x >= 0]"))
    assert {kind for result in wrong.results for kind in kinds(result)} == {"shape"}


def test_a_gradient_goes_through_each_output_that_your_partner_takes(project):
    code = """
        def both(x): return 2 * x, x * x
        def both_grad(x, da, db): return 2 * da + {} * x * db
        """
    project.write("ops.py", code.format(2))
    project.write(
        "a.yaml", "op: ops.py:both\noutputs: {a: same, b: same}\nshape: [9]\nbackward: true"
    )
    assert project.run("a.yaml", "-b", "ops.py").statuses == ["pass", "pass"]
    assert project.run("a.yaml", "-b", project.write("k.py", code.format(1))).statuses == [
        "pass",
        "fail",
    ]
