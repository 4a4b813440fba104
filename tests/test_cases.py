"""What the keys of a case file mean."""

import shlex

import numpy as np
import pytest
from harness import kinds

import optest


def ids(project, text):
    return [test.local_id for test in optest.load_cases(project.write("case.yaml", text))]


def test_a_case_is_the_product_of_its_sweeps(project):
    text = """
        op: softmax
        dtypes: [float16, float32]
        shapes: [[2, 3], [4, 1], [0, 2]]
        attrs: [{axis: 0}, {axis: -1}]
        data: [random, edge]
        layouts: [contiguous, strided]
        backward: true
        """
    found = ids(project, text)
    assert len(set(found)) == 2 * 3 * 2 * 2 * 2 * 2
    assert "softmax/float16/0x2/axis=-1/edge/strided/backward" in found


def test_ids_are_unique_safe_in_a_shell_and_unmoved_by_other_cases(project):
    cases = [
        '{name: "it\'s $(bad) ~ [x] é", shape: [2]}',
        "{shape: [2], inputs: {x: {gen: uniform}}}",
        "{shape: [2], inputs: {x: {gen: gaussian}}}",
        "{shape: [2, 2], attrs: {axis: [0, 1], keepdims: true}}",
    ]
    before = ids(project, f"op: sum\ncases: [{', '.join(cases)}]")
    assert len(set(before)) == 4
    assert all(shlex.quote(name) == name for name in before)
    after = ids(project, f"op: sum\ncases: [{{shape: [2], seed: 4}}, {', '.join(cases[::-1])}]")
    assert after[1:] == before[::-1]
    assert len(set(ids(project, "op: sum\nshape: [2]\ncases: [{}, {}]"))) == 2


def test_defaults_are_replaced_but_inputs_merge_by_name(project):
    text = """
        op: maximum
        dtypes: [float16, float64]
        shape: [2]
        inputs:
          x: {gen: constant, value: 1}
          y: {gen: constant, value: 2}
        cases:
          - dtype: int8
            inputs:
              y: {values: [[3], [4]]}
              x: {shape: [3]}
        """
    (test,) = optest.load_cases(project.write("case.yaml", text))
    x, y = optest.make_inputs(test)
    assert (x.dtype, x.tolist(), y.tolist()) == (np.int8, [1, 1, 1], [[3], [4]])


def test_files_and_expressions(project):
    values = np.array([[1.5, -2, 3], [4, 5, -6]])
    (project.folder / "data é").mkdir()
    np.save(project.folder / "data é/x.npy", np.asfortranarray(values).astype(">f8"))
    (-values).astype(np.float16).tofile(project.folder / "data é/y.bin")
    text = """
        op: maximum_grad
        dtype: float16
        inputs:
          x: {file: ../data é/x.npy}
          y: {file: ../data é/y.bin, shape: [2, 3]}
          dout: {expr: maximum(x, y) * 2 + sum(x, axis=0)}
        """
    (test,) = optest.load_cases(project.write("cases/case.yaml", text))
    expected = np.float16([values, -values, 2 * abs(values) + values.sum(0)])
    assert optest.compare_tensor(np.array(optest.make_inputs(test)), expected, 0, 0)


def test_layouts_reach_the_kernel(project):
    text = "op: relu\nshape: [3, 4]\nlayouts: [contiguous, transposed, strided, offset, broadcast]"
    project.write("cases/a.yaml", text)
    project.write("tell.py", "def relu(x):\n    raise ValueError(x.strides, x.ctypes.data % 64)\n")
    assert [result["message"] for result in project.run("-b", "tell.py").results] == [
        f"ValueError: {seen}"
        for seen in [((16, 4), 0), ((4, 12), 0), ((36, 8), 0), ((16, 4), 4), ((0, 4), 0)]
    ]
    blind = """
        import numpy as np
        def relu(x):
            return np.maximum(np.lib.stride_tricks.as_strided(x, x.shape, (16, 4)), 0)
        """
    project.write("blind.py", blind)
    assert project.run("-b", "blind.py").statuses == ["pass", "fail", "fail", "pass", "fail"]
    assert project.run().statuses == ["pass"] * 5


def test_tolerances(project):
    text = """
        op: maximum_grad
        inputs: {x: {values: [1, 0]}, y: {values: [0, 1]}, dout: {values: [1, 1]}}
        cases:
          - {name: auto}
          - {name: exact, tolerance: exact}
          - {name: one_ulp, tolerance: {ulp: 1}}
          - {name: two_ulp, tolerance: {ulp: 2}}
          - {name: defaults, tolerance: {atol: 0}}
          - {name: by_output, tolerance: {dx: {ulp: 2}, dy: exact}}
          - {name: other_output, tolerance: {dy: {ulp: 2}}}
          - {name: nested, tolerance: {fp32: {dx: {ulp: 2}}, fp16: exact}}
          - {name: other_dtype, tolerance: {dx: {fp16: {ulp: 2}}}}
        """
    project.write("cases/a.yaml", text)
    kernel = """
        import numpy as np
        def maximum_grad(x, y, dout):
            return dout * (x > y) * np.float32(1 + 2**-22), dout * (y > x)
        """
    project.write("kernels.py", kernel)
    passed = [r["name"] for r in project.run("-b", "kernels.py").results if r["status"] == "pass"]
    assert passed == ["two_ulp", "defaults", "by_output", "nested"]


def test_expect_replaces_the_reference(project):
    text = """
        op: relu
        inputs: {x: {values: [-1, 2, nan]}}
        cases:
          - {name: same, expect: {y: {values: [0, 2, nan]}}}
          - {name: other, expect: {y: {values: [1, 2, nan]}}}
          - {name: nan_is_unequal, tolerance: {rtol: 1}}
        """
    project.write("cases/a.yaml", text)
    finished = project.run()
    assert finished.statuses == ["pass", "fail", "fail"]
    assert finished.one("other")["outputs"][0]["evidence"]["worst"][0]["expected"] == 1


def test_expect_error_needs_a_real_refusal(project):
    text = """
        expect: {error: true}
        cases:
          - {name: refuses, op: matmul, shape: {a: [2, 3], b: [4, 5]}}
          - {name: accepts, op: maximum, shape: {x: [2], y: [3]}}
          - {name: typo, op: relu, shape: [2]}
          - {name: signature, op: softmax, shape: [2]}
        """
    project.write("cases/a.yaml", text)
    kernels = """
        def matmul(a, b): return a @ b
        def maximum(x, y): return x
        def relu(x): return undefined
        def softmax(x): raise ValueError
        """
    project.write("kernels.py", kernels)
    finished = project.run("-b", "kernels.py")
    assert finished.statuses == ["pass", "fail", "error", "error"]
    assert "kernels.py:4: softmax is called as softmax(x, axis=...)" in finished.out


def test_skip_and_xfail(project):
    text = """
        op: relu
        shape: [4]
        dtypes: [float16, float32]
        cases:
          - {name: skipped, skip: not today}
          - {name: half, skip: [{reason: no half, dtype: fp16, backend: "kern*"}]}
          - {name: elsewhere, skip: {reason: r, backend: torch}}
          - {name: known, op: tanh, xfail: wrong}
          - {name: mended, xfail: {reason: was wrong, id: "*/float32/*"}}
          - {name: unwritten, op: hswish}
          - {name: missing, op: sum}
        """
    project.write("cases/a.yaml", text)
    kernels = """
        def relu(x): return x.clip(0)
        def tanh(x): return x.copy()
        def hswish(x): raise NotImplementedError("later")
        """
    project.write("kernels.py", kernels)
    finished = project.run("-b", "kernels.py")
    expected = "skip skip skip pass pass pass xfail xfail pass xpass skip skip skip skip"
    assert finished.statuses == expected.split()
    assert all(r["message"] for r in finished.results if r["status"] == "skip")
    assert finished.code == 1


OWN_OPS = """
    import numpy as np

    def scaled_norm(x, gain, *, eps=1e-6):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * gain

    def quantise(x, *, levels):
        scale = abs(x).max(-1, keepdims=True) / levels
        return np.rint(x / scale), scale

    def cube(x):
        return x**3

    def cube_grad(x, dy):
        return 3 * x * x * dy
    """
OWN_CASES = """
    shape: [5, 4096]
    dtypes: [float16, float32]
    cases:
      - {name: norm, op: "own.py:scaled_norm", attrs: {eps: 0.01}}
      - name: quantise
        op: own.py:quantise
        attrs: {levels: 127}
        outputs: {q: int8, scale: float32}
      - {name: chain, op: [relu, "own.py:cube"], backward: true}
    """
OWN_KERNELS = """
    import numpy as np
    F = np.float32

    def scaled_norm(x, gain, eps):
        total = np.cumsum(x.astype(F) ** 2, -1)[..., -1:]
        return (x * (1 / np.sqrt(total / F(x.shape[-1]) + F(eps))) * gain).astype(x.dtype)

    def quantise(x, levels):
        top = abs(x).max(-1, keepdims=True).astype(F)
        return np.rint(x * (levels / top)).astype(np.int8), top / levels

    def relu(x): return x.clip(0)
    def relu_grad(x, dy): return dy * (x > 0)
    def cube(x): return (x.astype(F) * x * x).astype(x.dtype)
    def cube_grad(x, dy): return (dy.astype(F) * x * x * 3).astype(x.dtype)
    """


def test_own_ops_pass_sound_kernels_and_fail_wrong_ones(project):
    project.write("cases/own.py", OWN_OPS)
    project.write("cases/a.yaml", OWN_CASES)
    project.write("kernels.py", OWN_KERNELS)
    assert project.run("-b", "kernels.py").statuses == ["pass"] * 8
    wrong = OWN_KERNELS.replace("+ F(eps))", ") + F(eps)").replace("np.rint", "np.trunc")
    project.write(
        "kernels.py",
        wrong.replace("(x.astype(F) * x * x)", "(x * x * x * 1.01)").replace("* 3", "* 2"),
    )
    assert [kinds(r) for r in project.run("-b", "kernels.py").results] == [["mismatch"]] * 8


def test_an_own_op_can_be_a_full_record(project):
    record = """
        import numpy as np
        from optest.ops import Input, Op, pointwise, relative

        softsign = Op("softsign", lambda x: x / (1 + abs(x)), relative(2), (Input("x", pointwise()),))
        """
    project.write("cases/own.py", record)
    project.write("cases/a.yaml", "op: own.py:softsign\nshapes: edge\ndata: edge\n")
    project.write("right.py", "def softsign(x):\n    return x / (1 + abs(x))\n")
    project.write("wrong.py", "def softsign(x):\n    return x / (1.000002 + abs(x))\n")
    assert project.run("-b", "right.py").code == 0
    assert project.run("-b", "wrong.py").code == 1


def test_a_broken_own_op_is_reported_at_its_line(project):
    project.write("cases/own.py", "def f(x):\n    return x.reshape(7)\n")
    project.write("cases/a.yaml", "op: own.py:f\nshape: [2]\n")
    finished = project.optest("run")
    assert finished.code == 2
    assert "cases/own.py:2: ValueError" in finished.err


def test_sliced_and_permuted_inputs_have_their_strides(project):
    project.write("a.yaml", "op: relu\nshape: [2, 3, 5, 4]\nlayouts: [sliced, permuted]")
    project.write(
        "k.py",
        """
        import numpy as np

        def relu(x):
            print([stride // x.itemsize for stride in x.strides])
            return np.maximum(np.lib.stride_tricks.as_strided(x, x.shape, (240, 80, 16, 4)), 0)
        """,
    )
    assert project.run("a.yaml").statuses == ["pass", "pass"]
    wrong = project.run("a.yaml", "-b", "k.py", "-v")
    assert wrong.statuses == ["fail", "fail"]
    assert "[300, 100, 20, 1]" in wrong.out and "[60, 4, 12, 1]" in wrong.out


@pytest.mark.parametrize("layout", ["sliced", "strided"])
def test_what_lies_between_the_rows_of_an_input_is_poisoned(project, layout):
    project.write("a.yaml", f"op: relu\nshape: [3, 4]\nlayouts: [{layout}]")
    project.write(
        "k.py",
        """
        import numpy as np

        def relu(x):
            past_first_row = np.lib.stride_tricks.as_strided(x, (5,), x.strides[1:])[-1]
            return np.maximum(x, 0) + 0 * past_first_row
        """,
    )
    assert project.run("a.yaml", "-b", "k.py").statuses == ["fail"]
