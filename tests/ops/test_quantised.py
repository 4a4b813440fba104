"""The quantised family against gguf, torchao and PyTorch, whose own kernels are run as a user's."""

import numpy as np
import pytest
from harness import ROOT, kinds, needs

import optest
from optest.data.rounding import widen
from optest.ops.core.conventions import Choices
from optest.ops.reference.running import run_steps

GGUF = """
    import numpy as np
    from gguf import GGMLQuantizationType as Type, quants

    def kind(bits, scale_bits):
        return Type.Q8_0 if bits == "int8" else Type.MXFP4 if scale_bits == "float8_e8m0fnu" else Type.Q4_0

    def quantize(x, to, scale_dtype):
        return quants.quantize(np.ascontiguousarray(x), kind(to, scale_dtype))

    def dequantize(blocks, dtype, scale_dtype):
        return quants.dequantize(np.ascontiguousarray(blocks), kind(dtype, scale_dtype))

    def product(x, blocks, dtype, scale_dtype):
        return x @ dequantize(blocks, dtype, scale_dtype).T
"""
GGUF_ENTRIES = """
    type: python
    source: formats.py
    kernels:
      - op: quantize_blocks
        dtypes: [float32]
        takes: [rule, ties]
        bind: {blocks: "gguf(q, scale)"}
        call: blocks = quantize(x, to, scale_dtype)
      - op: dequantize_blocks
        bind: {blocks: "gguf(q, scale)"}
        call: dequantize(blocks, dtype, scale_dtype)
      - op: weight_only_matmul
        bind: {blocks: "gguf(weight, scale)"}
        call: product(x, blocks, weight_dtype, scale_dtype)
"""
GGUF_CASES = """
    data: [random, edge]
    cases:
      - op: quantize_blocks
        shape: [35, 256]
        attrs:
          - {scale_dtype: float16}
          - {to: int4, scale_dtype: float16, rule: signed_max}
          - {to: fp4, scale_dtype: e8m0, ties: toward_zero}
      - {op: quantize_blocks, name: other_ties, shape: [35, 256], data: edge, attrs: {to: fp4, scale_dtype: e8m0}}
      - {op: quantize_blocks, name: other_rule, shape: [35, 256], data: random, attrs: {to: int4, scale_dtype: float16}}
      - {op: dequantize_blocks, shape: [9, 96], dtypes: [int8, int4], attrs: {scale_dtype: float16}}
      - {op: dequantize_blocks, name: mx, shape: [9, 96], dtype: fp4, attrs: {scale_dtype: e8m0}}
      - op: weight_only_matmul
        shape: [5, 96]
        attrs: [{scale_dtype: float16}, {weight_dtype: fp4, scale_dtype: e8m0}]
"""


def reds(finished):
    assert "skip" not in finished.statuses, finished.text
    return {
        result["name"]: kinds(result) for result in finished.results if result["status"] != "pass"
    }


@needs("gguf")
def test_ggufs_own_quantisers_pass_in_its_own_bytes_and_only_under_its_own_rules(project):
    project.write("formats.py", GGUF)
    project.write("kernels.yaml", GGUF_ENTRIES)
    finished = project.run(project.write("a.yaml", GGUF_CASES), "-b", "kernels.yaml", "-j", 1)
    assert reds(finished) == {"other_ties": ["mismatch"], "other_rule": ["mismatch"] * 2}


TORCHAO = """
    import torch
    from torchao.prototype.mx_formats.mx_tensor import ScaleCalculationMode, to_dtype, to_mx
    from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, nvfp4_quantize
    from torchao.prototype.mx_formats.utils import to_blocked
    from torchao.quantization import quant_primitives as primitives

    MODES = {None: "floor", "ceil": "rceil", "rounded": "even"}

    def element(name):
        return torch.float4_e2m1fn_x2 if name == "float4_e2m1fn" else getattr(torch, name)

    def mx(x, to, block, rule):
        scale, q = to_mx(x, element(to), block, ScaleCalculationMode(MODES[rule]))
        return q, scale

    def nvfp4(x, global_scale):
        scale, q = nvfp4_quantize(x, 16, global_scale)
        return q, to_blocked(scale).reshape(-(-len(x) // 128) * 128, -1)

    def from_mx(q, scale, dtype, block):
        return to_dtype(q, scale, element(dtype), block, torch.float32)

    def from_nvfp4(q, scale, global_scale):
        tensor = NVFP4Tensor(q, scale, 16, torch.float32, global_scale, is_swizzled_scales=True)
        return tensor.dequantize(torch.float32)

    def rows(x, to):
        block = [1, x.shape[1]]
        if to == "int8":
            scale, zero = primitives.choose_qparams_affine(
                x, primitives.MappingType.SYMMETRIC, block, torch.int8, -127, 127, eps=1e-12
            )
            return primitives.quantize_affine(x, block, scale, zero, torch.int8, -127, 127), scale.reshape(-1, 1)
        scale = primitives._choose_scale_float8(x, block, element(to), hp_value_lb=1e-12)
        return primitives._quantize_affine_float8(x, scale, element(to)), scale
"""
TORCHAO_ENTRIES = """
    type: python
    source: formats.py
    arrays: torch
    kernels:
      - op: quantize_blocks
        when: scale_dtype == 'float8_e4m3fn'
        bind: {q: pack(q), scale: swizzle(scale)}
        call: q, scale = nvfp4(x, global_scale)
      - op: quantize_blocks
        when: to == 'float4_e2m1fn'
        bind: {q: pack(q)}
        call: q, scale = mx(x, to, block, rule)
      - op: quantize_blocks
        call: q, scale = mx(x, to, block, rule)
      - op: dequantize_blocks
        when: scale_dtype == 'float8_e4m3fn'
        bind: {q: pack(q), scale: swizzle(scale)}
        call: from_nvfp4(q, scale, global_scale)
      - op: dequantize_blocks
        dtype: float4_e2m1fn
        bind: {q: pack(q)}
        call: from_mx(q, scale, dtype, block)
      - op: dequantize_blocks
        call: from_mx(q, scale, dtype, block)
      - op: quantize_rows
        call: rows(x, to)
"""
TORCHAO_CASES = """
    data: [random, edge]
    shape: [131, 96]
    cases:
      - op: quantize_blocks
        dtypes: [bfloat16, float32]
        cases:
          - name: mx
            attrs:
              - {to: fp4, scale_dtype: e8m0}
              - {to: fp4, scale_dtype: e8m0, rule: ceil}
              - {to: fp4, scale_dtype: e8m0, rule: rounded}
              - {to: e4m3, scale_dtype: e8m0}
              - {to: e5m2, scale_dtype: e8m0, rule: ceil}
          - {name: nvfp4, attrs: {to: fp4, block: 16, scale_dtype: e4m3}}
          - {name: two_levels, inputs: {global_scale: {}}, attrs: {to: fp4, block: 16, scale_dtype: e4m3}}
      - {op: dequantize_blocks, name: mx, dtypes: [fp4, e4m3], attrs: {scale_dtype: e8m0}}
      - {op: dequantize_blocks, name: nvfp4, dtype: fp4, inputs: {global_scale: {}}, attrs: {block: 16, scale_dtype: e4m3}}
      - {op: quantize_rows, attrs: [{}, {to: e4m3}]}
"""


@needs("torch", "torchao")
def test_torchaos_own_quantisers_pass_with_packed_values_and_swizzled_scales(project):
    project.write("formats.py", TORCHAO)
    project.write("kernels.yaml", TORCHAO_ENTRIES)
    finished = project.run(project.write("a.yaml", TORCHAO_CASES), "-b", "kernels.yaml", "-j", 1)
    assert reds(finished) == {}


def by_pytorch(op, given, attrs):
    import torch

    def unscaled(q, scale, rows=1, zero_point=None):
        def each(values):
            values = values.reshape(values.shape or (1, 1)).double()
            tile = torch.ones(rows if scale.ndim else len(q), attrs["block"] or q.shape[1])
            return torch.kron(values.contiguous(), tile.double())[: len(q), : q.shape[1]]

        return (q - (0 if zero_point is None else each(zero_point))) * each(scale)

    outer, bias = given.get("global_scale", 1), given.get("bias", 0)
    rows, zero_point = attrs.get("block_rows", 1), given.get("zero_point")
    if op == "int_matmul":
        a, b = (given[name] - given.get(f"{name}_zero_point", 0) for name in "ab")
        return a @ b
    if op == "dequantize_blocks":
        return unscaled(given["q"], given["scale"], rows, zero_point) * outer
    if op == "weight_only_matmul":
        weight = unscaled(given["weight"], given["scale"], rows, zero_point) * outer
        return torch.nn.functional.linear(given["x"], weight) + bias
    b = unscaled(given["b"].T, given["b_scale"].t(), attrs.get("block_columns", 1))
    return unscaled(given["a"], given["a_scale"]) @ b.T * outer + bias


@needs("torch")
@pytest.mark.parametrize(
    "op", ["int_matmul", "dequantize_blocks", "weight_only_matmul", "scaled_matmul"]
)
def test_the_written_cases_agree_with_pytorch_in_float64(op):
    import torch

    tests = [t for t in optest.load_cases(ROOT / "cases/quantised") if t.op == op]
    assert len(tests) >= 8
    for test in tests:
        step = test.program.forward[0]
        pairs = zip(test.program.inputs, optest.make_inputs(test), strict=True)
        values = {tensor.key: widen(array) for tensor, array in pairs}
        given = {name: torch.tensor(values[tensor.key]) for name, tensor in step.inputs.items()}
        run_steps([step], values, Choices())
        (output,) = step.outputs.values()
        expected = by_pytorch(op, given, step.attrs).numpy()
        np.testing.assert_allclose(values[output.key], expected, 1e-11, 1e-8, err_msg=test.id)


@needs("torch")
def test_fake_quantize_and_its_gradient_agree_with_pytorch(project):
    arguments = ("--op", "fake_quantize", "--op", "fake_quantize_grad", "-k", "not groups")
    finished = project.run(
        ROOT / "cases/quantised", *arguments, "-b", "torch", "--device", "cpu", "-j", 1
    )
    assert reds(finished) == {}
    assert any(result["id"].endswith("backward") for result in finished.results)


@pytest.mark.parametrize(
    ("guard", "attrs", "status"),
    [("1", "{}", "pass"), ("np.nan", "{}", "fail"), ("1", "{min_scale: 0.001}", "fail")],
)
def test_a_row_of_zeros_may_have_any_modest_scale_unless_there_is_a_least(
    project, guard, attrs, status
):
    kernel = f"""
        import numpy as np

        def quantize_rows(x, to, axis, min_scale=0):
            return np.zeros(x.shape, to), np.full((1, 1), {guard}, np.float32)
    """
    project.write("k.py", kernel)
    project.write("a.yaml", f"{{op: quantize_rows, inputs: {{x: [[0, 0]]}}, attrs: {attrs}}}")
    assert project.run("a.yaml", "-b", "k.py", "-j", 1).statuses == [status]


def test_a_norm_fused_with_its_quantiser_passes_and_a_wrong_scale_does_not(project):
    kernel = """
        import ml_dtypes, numpy as np

        def norm_quant(x, weight):
            x = x.astype(np.float32)
            h = x / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32(1e-6)) * weight.astype(np.float32)
            scale = np.abs(h).max(-1, keepdims=True) / np.float32({top})
            return (h / scale).astype(ml_dtypes.float8_e4m3fn), scale
    """
    case = """
        op: norm_quant
        dtypes: [bfloat16, float32]
        inputs: {x: {shape: [33, 1024]}, weight: {shape: [1024]}}
        graph:
          h: rms_norm(x, weight, eps=1e-6)
          q: quantize_rows(h, to='float8_e4m3fn')[0]
          scale: quantize_rows(h, to='float8_e4m3fn')[1]
        outputs: [q, scale]
    """
    project.write("a.yaml", case)
    for top, status in ((448, "pass"), (416, "fail")):
        project.write(f"k{top}.py", kernel.format(top=top))
        assert set(project.run("a.yaml", "-b", f"k{top}.py", "-j", 1).statuses) == {status}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (
            "op: quantize_rows, shape: [2, 8], attrs: {to: uint8}",
            "must be int4, int8, int16, or a float8",
        ),
        (
            "op: quantize_blocks, shape: [2, 8], attrs: {rule: absmax, scale_dtype: e8m0}",
            "only powers of two",
        ),
        ("op: quantize_blocks, shape: [8], attrs: {block_rows: 2}", "too few axes"),
        (
            "op: quantize_blocks, inputs: {x: [1], global_scale: {shape: [], gen: constant, value: 0}}",
            "above 0",
        ),
        (
            "op: dequantize_blocks, dtype: int4, inputs: {q: {shape: [2, 33]}, scale: {shape: [2, 1]}}",
            "scale must be [2, 2]",
        ),
        ("op: dequantize_blocks, dtype: int4, inputs: {q: [8], scale: [1]}", "int4 cannot hold 8"),
        ("op: int_matmul, dtype: int8, shape: [2, 3, 4]", "must be a matrix"),
        (
            "op: scaled_matmul, inputs: {a: {shape: [2, 4]}, b: {shape: [4, 3]}, b_scale: {shape: [3, 1]}}",
            "b_scale must be [1, 3]",
        ),
        ("op: fake_quantize, inputs: {x: [1, 2], scale: [1, 1], zero_point: [0, 0]}", "set `axis`"),
        (
            "op: fake_quantize, attrs: {axis: 0}, inputs: {x: [1], scale: [1], zero_point: [128]}",
            "zero_point holds 128",
        ),
    ],
)
def test_what_has_no_answer_is_refused_in_the_users_terms(project, case, cause):
    finished = project.run(project.write("a.yaml", f"{{{case}}}"), "-j", 1)
    assert finished.code not in (0, 5)
    assert cause in " ".join(finished.text.split())
