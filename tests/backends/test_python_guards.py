"""Poison and guard bands reach the outputs that Python kernels allocate themselves."""

import pytest
from harness import kinds, needs

NUMPY = """
    import numpy as np
    from numpy import empty as renamed
    from numpy.lib.stride_tricks import as_strided

    def partly(x, y):
        np.copyto(y, x, where=x > 0)
        return y

    def beyond(x, y):
        y[...] = np.maximum(x, 0)
        as_strided(y.ravel(), (y.size + 1,))[-1] = 0
        return y

    def right(x, y):
        return np.maximum(x, 0, out=y)
    """
TORCH = """
    import torch, torch._dynamo
    from torch import empty_like as renamed
    import ctypes

    def partly(x, y):
        y[x > 0] = x[x > 0]
        return y

    def beyond(x, y):
        y.copy_(x.relu())
        ctypes.memset(y.data_ptr() + y.nbytes, 0, 4)
        return y

    def right(x, y):
        return torch.clamp(x, min=0, out=y)
    """
FAULTS = {"partly": ["unwritten", "mismatch"], "beyond": ["out_of_bounds"], "right": []}


def check_allocators(project, run_entries, source, arrays, allocators):
    names = {f"{fault}_{n}": (fault, a) for n, a in enumerate(allocators) for fault in FAULTS}
    lines = (f"    def {name}(x): return {fault}(x, {a})\n" for name, (fault, a) in names.items())
    project.write("k.py", source.rstrip(" ") + "".join(lines))
    top = {"type": "python", "source": "k.py", "arrays": arrays}
    results = run_entries(
        project, top, {name: f"call: {name}(x)" for name in names}, "--device", "cpu"
    )
    assert {name: kinds(result) for name, result in results.items()} == {
        n: FAULTS[f] for n, (f, _) in names.items()
    }
    assert not any(result["guards_off"] for result in results.values())


def test_however_numpy_allocates(project, run_entries):
    allocators = [
        "np.empty_like(x)",
        "renamed(x.shape, x.dtype)",
        "np.ndarray(x.shape, x.dtype)",
        "np.empty(x.size, x.dtype).reshape(x.shape)",
    ]
    check_allocators(project, run_entries, NUMPY, "numpy", allocators)


@needs("torch")
def test_however_torch_allocates(project, run_entries):
    allocators = [
        *("renamed(x)", "x.new_empty(x.shape)", "torch.empty_strided(x.shape, x.stride())"),
        *("torch.ops.aten.empty_like(x)", "torch.empty(x.numel()).view_as(x)"),
    ]
    check_allocators(project, run_entries, TORCH, "torch", allocators)


@needs("torch")
def test_the_guards_do_not_get_in_a_right_kernels_way(project, run_entries):
    project.write(
        "k.py",
        """
        import torch
        def resizes(x):
            y = torch.empty_like(x).resize_(4 * x.numel())
            return y[: x.numel()].view_as(x).copy_(x.relu())
        def fills(x):
            y = torch.zeros_like(x)
            return y.add_(x.relu())
        def differentiates(x):
            x = x.clone().requires_grad_()
            return torch.autograd.grad((x.relu() ** 2).sum() / 2, x)[0]
        compiled = torch.compile(lambda x: torch.empty_like(x).copy_(x.relu()), backend="aot_eager", fullgraph=True)
        scripted = torch.jit.trace(fills, torch.ones(3))
        """,
    )
    entries = {
        name: f"call: {name}(x)"
        for name in ("fills", "differentiates", "compiled", "scripted", "resizes")
    }
    results = run_entries(project, {"type": "python", "source": "k.py", "arrays": "torch"}, entries)
    assert {name: result["message"] for name, result in results.items()} == dict.fromkeys(
        entries, ""
    )
    assert results["resizes"]["guards_off"]


def test_a_guard_that_is_off_says_so(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    project.write(
        "k.py",
        "import numpy as np\nkept = np.empty(5, 'f4')\ndef relu(x): return np.maximum(x, 0, out=kept)",
    )
    finished = project.run("-b", "k.py")
    assert (finished.code, "guard off: no bands around outputs" in finished.out) == (0, True)


TRITON = """
    import torch, triton, triton.language as tl

    @triton.jit
    def kernel(x, y, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(y + at, tl.maximum(tl.load(x + at, at < n), 0))

    def overruns(x):
        y = torch.empty_like(x)
        kernel[(1,)](x, y, x.numel(), triton.next_power_of_2(x.numel()))
        return y

    def falls_back(x):
        try:
            return overruns(x)
        except Exception:
            return x.relu()

    def plain(x): return x.relu() + 1
    """


@needs("torch", "triton")
def test_what_is_launched_decides_and_not_what_is_imported(project, run_entries):
    project.write("k.py", TRITON)
    half = {"dtype": "bfloat16"}
    entries = {
        "overruns": "call: overruns(x)",
        "plain": ("call: plain(x)", half),
        "falls_back": ("call: falls_back(x)", half),
    }
    top = {"type": "python", "source": "k.py", "arrays": "torch"}
    results = run_entries(project, top, entries, "--device", "cpu", env={"TRITON_INTERPRET": "1"})
    assert kinds(results["overruns"]) == ["out_of_bounds"]
    assert (kinds(results["plain"]), results["plain"]["notes"]) == (["mismatch"], [])
    assert (results["falls_back"]["status"], results["falls_back"]["blocked"]) == ("skip", "relu")


@needs("triton")
def test_tritons_compiler_is_off_the_clock(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5], timeout: 2}")
    project.write(
        "k.py",
        """
        import time
        from triton.runtime.jit import JITFunction
        assert JITFunction._do_compile
        JITFunction._do_compile = lambda self: time.sleep(3)
        def relu(x):
            JITFunction._do_compile(None)
            return x.clip(0)
        """,
    )
    assert project.run("-b", "k.py").statuses == ["pass"]


@needs("jax")
def test_jax_has_64_bits_only_where_the_test_does(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5], dtypes: [float32, float64, float16]}")
    project.write(
        "k.py",
        """
        import os, jax
        ARRAYS = "jax"
        assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
        def relu(x):
            assert (jax.numpy.asarray(1.0).itemsize == 8) == (x.itemsize == 8)
            return jax.nn.relu(x)
        """,
    )
    assert project.run("-b", "k.py", "-j", 1).statuses == ["pass"] * 3


@pytest.mark.parametrize("call", ["gated(x, y)", "into(x, y, out)"])
def test_an_input_may_be_named_y(project, call):
    project.write(
        "ops.py", "def gated(x, y): return x * y\ndef into(x, y, out): out[...] = x * y\n"
    )
    project.write("a.yaml", "{op: 'ops.py:gated', shape: [5]}")
    project.write("k.yaml", f"{{type: python, source: ops.py, op: gated, call: '{call}'}}")
    assert project.run("a.yaml", "-b", "k.yaml").statuses == ["pass"]


def test_a_dotted_callee_reaches_a_submodule_that_is_not_imported_yet(project):
    project.write("cases/a.yaml", "{op: relu, shape: [5]}")
    project.write("package/__init__.py", "")
    project.write("package/ops/relu.py", "def relu(x): return x.clip(0)")
    project.write("prelude.py", "import package")
    project.write(
        "k.yaml", "{type: python, source: prelude.py, op: relu, call: package.ops.relu.relu(x)}"
    )
    assert project.run("-b", "k.yaml").statuses == ["pass"]
