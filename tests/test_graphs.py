"""Cases with `graph`, and chains whose later ops take further inputs."""

import numpy as np
import pytest
from harness import needs

import optest
from optest.ops.reference.blocks import tile
from optest.ops.reference.computation import computation_of

ADD_NORM = """
    op: add_norm
    graph: {h: "add(x, residual)", y: "rms_norm(h, weight, eps=eps)"}
    outputs: [y, h]
    attrs: {eps: 1e-6}
    shapes: [[5, 37], [300, 260]]
    dtypes: [float16, float32]
    backward: true
    """
FUSED = """
    import numpy as np
    def add_norm(x, residual, weight, eps):
        h = x.astype("f") + residual
        y = h / np.sqrt((h * h).mean(-1, keepdims=True) + eps) * weight
        return y.astype(x.dtype), h.astype(x.dtype)
    def add_norm_grad(x, residual, weight, dy, dh, eps):
        h, flowing = x.astype("f") + residual, dy.astype("f") * weight
        rstd = 1 / np.sqrt((h * h).mean(-1, keepdims=True) + eps)
        dx = rstd * (flowing - h * rstd**2 * (flowing * h).mean(-1, keepdims=True)) + dh
        return [each.astype(x.dtype) for each in (dx, dx, (dy * h * rstd).sum(0))]
    """


def failed_outputs(finished):
    return {f["tensor"] for result in finished.results for f in result["findings"]}


def test_a_fused_kernel_is_found_by_the_graphs_name(project):
    project.write("a.yaml", ADD_NORM)
    right = project.run("a.yaml", "-b", project.write("right.py", FUSED))
    assert (right.statuses, right.results[0]["notes"]) == (["pass"] * 8, []), right.text
    wrong = project.write("wrong.py", FUSED.replace(" + dh", "").replace("y = h /", "y = x /"))
    assert failed_outputs(project.run("a.yaml", "-b", wrong)) == {"y", "dx", "dresidual"}


@needs(programs=["cc"])
def test_a_backend_file_offers_a_fused_kernel(project):
    project.write("a.yaml", 'op: axpy\ngraph: {out: "2.5 * x + y"}\nshape: [99]')
    project.write("k.c", "void f(float*x,float*y,float*o,int n){while(n--)o[n]=2.5f*x[n]+y[n];}")
    project.write("k.yaml", "type: c\nsource: k.c\nop: axpy\ncall: f(x, y, out, int32(x.size))")
    assert project.run("a.yaml", "-b", "k.yaml").statuses == ["pass"]


def test_without_one_it_runs_step_by_step_and_says_so(project):
    finished = project.run(project.write("a.yaml", ADD_NORM))
    assert finished.statuses == ["pass"] * 8, finished.text
    assert finished.results[0]["notes"] == ["add_norm ran step by step"]


@pytest.mark.parametrize("backend", [pytest.param(n, marks=needs(n)) for n in ("torch", "jax")])
def test_frameworks_get_it_whole(project, backend):
    finished = project.run(project.write("a.yaml", ADD_NORM), "-b", backend, "--device", "cpu")
    assert finished.statuses == ["pass"] * 8, finished.text


def test_later_ops_of_a_chain_bring_their_own_inputs(project):
    cases = "shape: [5, 33]\ncases: [op: [silu, mul], op: [rms_norm, matmul], op: [linear, linear]]"
    tests = optest.load_cases(project.write("a.yaml", cases))
    assert [" ".join(tensor.name for tensor in test.program.inputs) for test in tests] == [
        "x y",
        "x weight b",
        "x weight bias weight2 bias2",
    ]
    assert project.run("a.yaml").statuses == ["pass"] * 3
    kernels = "import numpy as np\ndef silu(x): return x / (1 + np.exp(-x))\nmul = lambda x, y: x * y * {}"
    for factor, status in (("1", "pass"), ("1.0001", "fail")):
        assert (
            project.run("a.yaml", "-b", project.write("k.py", kernels.format(factor))).statuses[0]
            == status
        )


def test_the_bound_does_not_blow_up_with_depth(project):
    graph = "\n".join(f"  h{n + 1}: tanh(h{n} @ w{n})" for n in range(6))
    weights = "\n".join(
        f"  w{n}: {{shape: [64, 64], gen: gaussian, sigma: 0.125}}" for n in range(6)
    )
    project.write("a.yaml", f"op: deep\ngraph:\n{graph}\nshape: [32, 64]\ninputs:\n{weights}")
    kernel = """
        import numpy as np
        def deep(h, *weights):
            for w in weights:
                h = np.tanh(h @ w)
            return h * {}
        """
    assert project.run("a.yaml", "-b", project.write("right.py", kernel.format(1))).code == 0
    assert project.run("a.yaml", "-b", project.write("wrong.py", kernel.format(1.01))).code == 1


def test_a_comparison_within_error_of_flipping_may_go_either_way(project):
    project.write("a.yaml", 'op: f\ngraph: {y: "where(x * 0.1 * 10 > x, x, -x)"}\nshape: [999]')
    for sign, code in (("x", 0), ("-x", 0), ("4 * x", 1)):
        kernels = project.write("k.py", f"def f(x): return +{sign}")
        assert project.run("a.yaml", "-b", kernels).code == code


def test_sums_may_be_grouped_otherwise(project):
    project.write("a.yaml", "op: f\ngraph: {y: a + b + c}\nshape: [99999]")
    kernels = project.write("k.py", "def f(a, b, c): return a + (b + c)")
    assert project.run("a.yaml", "-b", kernels).statuses == ["pass"]


@pytest.mark.parametrize(
    ("graph", "axes"),
    [
        ("rms_norm(x + residual, weight + 1)", (300,)),
        ("exp(x) * mean(x, axis=0)", (260,)),
        ("x - mean(x)", ()),
        ("x @ transpose(x, axes=(1, 0))", ()),
        ("sum(x * x, axis=0)", (300, 260)),
    ],
)
def test_blocks_follow_the_axes_that_every_step_allows(project, graph, axes):
    case = project.write("a.yaml", f"graph:\n  y: {graph}\nshape: [300, 260]\nbackward: true")
    assert tile(computation_of(optest.load_cases(case)[0].program)).domain == axes
    assert project.run(case).statuses == ["pass"] * 2


def test_a_program_of_copies_alone_is_not_a_pass(project):
    finished = project.run(project.write("a.yaml", "op: sum\nshape: [9]\nbackward: true"))
    assert finished.statuses == ["pass", "skip"]


def test_a_dumped_graph_replays(project):
    project.write("a.yaml", ADD_NORM.replace(", [300, 260]", "").replace("float16, ", ""))
    wrong = project.write("wrong.py", FUSED.replace(" + dh", ""))
    dumped = project.run("a.yaml", "-b", wrong, "--dump", "dump").results[1]["dump"]
    assert project.run(dumped, "-b", wrong).statuses == ["pass", "fail"]
    assert project.run(dumped, "-b", project.write("right.py", FUSED)).code == 0


def test_its_golden_is_stored_and_follows_the_wiring(project):
    project.write(
        "cases/a.yaml", "graph: {y: a - b}\nshape: [3]\ninputs: {a: [1, 2, 3], b: [3, 3, 1]}"
    )
    project.optest("gen-golden")
    assert project.run().results[0]["golden"] == "stored"
    project.write(
        "cases/a.yaml", "graph: {y: b - a}\nshape: [3]\ninputs: {a: [1, 2, 3], b: [3, 3, 1]}"
    )
    assert project.run().results[0]["golden"] != "stored"


def test_an_index_input_keeps_its_dtype_and_data(project):
    case = project.write("a.yaml", 'graph: {y: "2 * take(x, rows)"}\nshape: [7, 5]')
    rows = optest.make_inputs(optest.load_cases(case)[0])[1]
    assert (rows.dtype, bool(np.abs(rows).max() <= 7)) == (np.int64, True)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("graph:\n  h: relu(x)\n  y: rellu(h)", 3, "did you mean 'relu'"),
        ("graph:\n  h: relu(x)\n  y: exp(x)", 2, "nothing uses h"),
        ("graph:\n  y: relu(h)\n  h: exp(x)\noutputs: y", 3, "must stand above its uses"),
        ("graph:\n  y: softmax(x, axes=1)", 2, "softmax takes x; axis=-1 -> y"),
        ("graph:\n  y: dropout(x)", 2, "only in a chain"),
        ("graph:\n  y: sort(x)", 2, "name each of its results"),
        ("graph: {y: x +}", 1, "cannot read 'x +'"),
        ("graph:\n  y: x\noutputs: [z]", 3, "makes no 'z'"),
        ("graph:\n  y: x if x else -x", 2, "where(cond, x, y)"),
        ("graph:\n  y, h: adagrad(x, a, g)\nbackward: true", 3, "needs the op adagrad_grad"),
        ("graph:\n  y: x @ x", 3, "matmul cannot take this shape"),
    ],
)
def test_a_mistake_is_named_at_its_line(project, text, line, words):
    finished = project.run(project.write("a.yaml", text + "\nshape: [2, 3]").name)
    assert (finished.code, words in finished.err) == (2, True), finished.err
    assert f"a.yaml:{line}:" in finished.err
