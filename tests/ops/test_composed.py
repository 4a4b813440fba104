"""Ops that have no hand-written bound: sound kernels pass, and each kind of fault is caught."""

import pytest
from harness import ROOT, kinds, needs

SOUND = "composed_kernels.py"
CASES = {
    "softsign": ROOT / "cases/activation/softsign.yaml",
    "fused_add_rms_norm": ROOT / "cases/normalisation/fused_add_rms_norm.yaml",
}
SIGN, SLOPE = "v * (1 / (1 + np.abs(v)))", "dx = gate * gate * wide(dy)"
NORMED = "y = h * (scale(h, eps) * (wide(weight) + offset))"
ADDED, TOTAL = "h = wide(x) + wide(residual)", "np.cumsum(rows, -1)[..., -1:]"
DX = "dx = wide(dh) + rstd * flowing - rstd * unit * mean(flowing * unit)"
SUMMED = "(wide(dy) * unit).sum(tuple(range(x.ndim - 1)))"
UNSTRIDED = "np.lib.stride_tricks.as_strided({0}, {0}.shape, np.empty_like({0}, order='C').strides)"
FAULTS = {
    "softsign": {
        "formula": (SIGN, "v / np.sqrt(1 + v * v)"),
        "constant": (SIGN, "v / (1.00001 + np.abs(v))"),
        "tail": (
            "    return y.astype(x.dtype)\n",
            "    y.flat[y.size // 8 * 8 :] = 0\n    return y.astype(x.dtype)\n",
        ),
        "fast_path": (
            SIGN,
            "v / (1 + (v if x.dtype == 'float16' and x.size % 1024 == 0 else abs(v)))",
        ),
        "drift": (SIGN, f"(1.01 if x.dtype.name == 'bfloat16' else 1) * {SIGN}"),
        "layout": ("v = wide(x)", "v = wide(x.ravel('K').reshape(x.shape))"),
        "range": (SIGN, "v * (1 + abs(v)) / wide(np.square(1 + abs(v)).astype(x.dtype))"),
        "cancellation": (SIGN, "np.sign(v) * (1 - 1 / (1 + abs(v)))"),
        "precision": (SIGN, "v / (1 + abs(v)).astype(np.float32)"),
        "nan": ("v = wide(x)", "v = np.fmax(wide(x), -np.inf)"),
        "empty": ("v = wide(x)", "v = wide(x) if x.size else wide(x).ravel()"),
        "memory": ("v = wide(x)", "v = wide(x); x[...] = 0"),
        "state": ("v = wide(x)", "v = vars(softsign).setdefault(str((x.shape, x.dtype)), wide(x))"),
    },
    "softsign_grad": {
        "formula": (SLOPE, "dx = gate * wide(dy)"),
        "kink": (SLOPE, "dx = gate * gate * wide(dy) * (x != 0)"),
        "range": (SLOPE, "dx = wide(dy) / wide((1 / gate**2).astype(x.dtype))"),
        "precision": (SLOPE, "dx = gate * wide(gate.astype(x.dtype)) * wide(dy)"),
        "nan": (SLOPE, "dx = np.nan_to_num(gate * gate) * wide(dy)"),
    },
    "fused_add_rms_norm": {
        "eps_outside": ("np.sqrt(mean(h * h) + eps)", "(np.sqrt(mean(h * h)) + eps)"),
        "eps_missing": ("mean(h * h) + eps", "mean(h * h) + 1e-30"),
        "attr_ignored": (NORMED, "y = h * scale(h, eps) * wide(weight)"),
        "normed_before_the_sum": (NORMED, NORMED.replace("scale(h", "scale(wide(x)")),
        "tail": (
            TOTAL,
            "rows[..., : 8192 if rows.shape[-1] > 8192 else None].sum(-1, keepdims=True)",
        ),
        "drift": (NORMED, NORMED + " * (1.02 if x.dtype.name == 'bfloat16' else 1)"),
        "layout": (ADDED, "h = wide(x) + wide(residual.ravel('K').reshape(x.shape))"),
        "range": (
            NORMED,
            NORMED.replace("scale(h, eps)", "(mean(wide((h * h).astype(x.dtype))) + eps) ** -0.5"),
        ),
        "accumulator": (
            TOTAL,
            "wide(np.cumsum(rows.astype('float16' if rows.max() < 9 else 'f8'), -1)[..., -1:])",
        ),
        "float32_in_float64": (
            ADDED,
            "h = (wide(x) + wide(residual)).astype(np.float32).astype(wide(x).dtype)",
        ),
        "nan": (TOTAL, "np.nansum(rows, -1, keepdims=True)"),
        "second_output": ("y.astype(x.dtype), h.astype(x.dtype)", "y.astype(x.dtype), x.copy()"),
        "memory": (ADDED, "residual += x; h = wide(residual)"),
    },
    "fused_add_rms_norm_grad": {
        "second_gradient_lost": (DX, DX.replace("wide(dh) + ", "")),
        "formula": (DX, DX.replace("mean(flowing * unit)", "mean(wide(dy) * unit)")),
        "attr_ignored": ("wide(dy) * (wide(weight) + offset)", "wide(dy) * wide(weight)"),
        "lost_row": (
            SUMMED,
            "(wide(dy) * unit).reshape(-1, x.shape[-1] or 1)[:2048].sum(0)[: x.shape[-1]]",
        ),
        "axis": (
            SUMMED,
            "(wide(dy) * unit)[(0,) * (x.ndim - 2)].sum(0) if x.ndim > 2 else " + SUMMED,
        ),
        "accumulator": (SUMMED, "(wide(dy) * unit).astype(x.dtype).sum(tuple(range(x.ndim - 1)))"),
        "drift": (DX, DX + "; dx *= 1.03 if x.dtype.name == 'bfloat16' else 1"),
    },
}


def test_sound_kernels_in_other_forms_pass(project):
    finished = project.run(*CASES.values(), "-b", ROOT / "tests/samples" / SOUND)
    assert set(finished.statuses) == {"pass"}, finished.text
    assert not any(result["warnings"] for result in finished.results)


@pytest.mark.parametrize(("op", "fault"), [(op, name) for op in FAULTS for name in FAULTS[op]])
def test_a_planted_fault_is_caught(project, op, fault):
    kernels = project.plant(SOUND, *FAULTS[op][fault])
    finished = project.run(
        CASES[op.removesuffix("_grad")], "--op", op, "-b", kernels, "-x", "-j", 1
    )
    assert "fail" in finished.statuses, finished.text
    assert "error" not in finished.statuses, finished.text


@needs("torch")
def test_torch_composes_them_with_no_false_alarm(project):
    finished = project.run(*CASES.values(), "-b", "torch", "--device", "cpu")
    assert set(finished.statuses) == {"pass"}, finished.text
    composed = {r["op"] for r in finished.results if "composed of torch's other ops" in r["notes"]}
    assert composed == {"fused_add_rms_norm", "fused_add_rms_norm_grad"}


def test_a_derived_bound_has_a_drift_check(project):
    project.write(
        "a.yaml", "op: swiglu\ndtype: bfloat16\nshape: [64, 1024]\ninputs: {x: {range: [1, 4]}}"
    )
    kernel = """
        import numpy as np
        PRECISION = "storage"
        def swiglu(x, y):
            gate = (1 / (1 + np.exp(-x.astype("f")))).astype(x.dtype)
            return ((x * gate).astype("f") * y.astype("f") * {}).astype(x.dtype)
        """
    assert project.run("a.yaml", "-b", project.write("right.py", kernel.format(1))).code == 0
    (result,) = project.run("a.yaml", "-b", project.write("wrong.py", kernel.format(1.024))).results
    assert "drift" in kinds(result)


def test_your_own_record_may_be_composed(project):
    project.write(
        "ops.py",
        """
        from optest.ops import Attr, composed
        capped = composed("capped", {"y": "cap * tanh(x / cap)"}, attrs=[Attr("cap", float, 30.0)])
        """,
    )
    project.write("a.yaml", "op: ops.py:capped\nshapes: edge\ndata: [random, edge]\nbackward: true")
    kernels = """
        import numpy as np
        def capped(x, cap): return np.tanh(x * np.float32(1 / cap)) * np.float32(cap)
        def capped_grad(x, dy, cap): return dy * (1 - np.tanh(x / np.float32(cap)) ** {})
        """
    assert project.run("a.yaml", "-b", project.write("right.py", kernels.format(2))).code == 0
    wrong = project.run("a.yaml", "-b", project.write("wrong.py", kernels.format(3)))
    assert {r["id"].endswith("backward") for r in wrong.results if r["status"] == "fail"} == {True}
