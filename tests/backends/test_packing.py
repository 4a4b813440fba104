"""Packed and block-scaled operands, from `bind` to the kernel and back."""

import json

import numpy as np
import pytest
from harness import ROOT, kinds, needs

from optest.backends.files.plan.arrangements import as_it_is
from optest.backends.files.plan.packing import WORDS, bind_functions
from optest.data.dtypes import DTYPES
from optest.data.rounding import narrow, widen
from optest.syntax.expressions import ExpressionError, evaluate, parse


def bound(expression, **arrays):
    """The buffer, once it is shown to give its sources back."""
    tensors = {name: as_it_is(name, a.shape, a.dtype.name) for name, a in arrays.items()}
    names = {word: word for word in WORDS} | tensors
    arrangement = evaluate(parse(expression), names, bind_functions("float32"))
    buffer = np.ascontiguousarray(arrangement.pack(arrays))
    assert (buffer.shape, buffer.dtype.name) == (arrangement.shape, arrangement.dtype)
    for name, part in arrangement.unpack(buffer):
        assert np.array_equal(
            widen(narrow(widen(part), DTYPES[arrays[name].dtype.name])), widen(arrays[name])
        )
    return buffer


def of(dtype, values):
    return narrow(np.array(values), DTYPES[dtype])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("pack(w)", [0x10, 0x32, 0x54, 0xF6]),
        ("pack(w, order='high_first')", [0x01, 0x23, 0x45, 0x6F]),
        ("pack(w, offset=8)", [0x98, 0xBA, 0xDC, 0x7E]),
        ("pack(w, into=uint32)", [0xF6543210]),
        ("pack(w, into=int32)", [0xF6543210 - (1 << 32)]),
        ("pack(w, into=uint32, order='awq')", [0xF5316420]),
        ("pack(w, into=uint16, order=(3, 0, 1, 2))", [0x2103, 0x654F]),
        ("pack(w, order='halves')", [0x40, 0x51, 0x62, 0xF3]),
        ("pack(w, order='halves', span=4)", [0x20, 0x31, 0x64, 0xF5]),
        ("pack(w, into=uint64)", [0xF6543210]),
        ("pack(int8(w), into=uint32)", [0x03020100, 0xFF060504]),
        ("int8(w)", [0, 1, 2, 3, 4, 5, 6, -1]),
        ("bits(w)", [0, 1, 2, 3, 4, 5, 6, 15]),
        ("bits(uint4(w))", [0, 1, 2, 3, 4, 5, 6, 15]),
        ("pad(int8(w), 5)", [0, 1, 2, 3, 4, 5, 6, -1, 0, 0]),
    ],
)
def test_each_order_and_word_has_the_bits_that_its_format_states(expression, expected):
    assert bound(expression, w=of("int4", [0, 1, 2, 3, 4, 5, 6, -1])).tolist() == expected


def test_any_axis_packs_and_an_odd_one_is_filled_up():
    w = of("uint4", [[1, 2], [3, 4], [5, 6]])
    assert bound("pack(w, axis=0)", w=w).tolist() == [[0x31, 0x42], [0x05, 0x06]]
    assert bound("pack(transpose(w))", w=w).tolist() == [[0x31, 0x05], [0x42, 0x06]]
    assert bound("pack(w)", w=w[:0]).shape == (0, 1)
    assert bound("pack(w, order='halves')", w=w[:, :0]).shape == (3, 0)


def test_swizzled_scales_lie_where_nvidias_offset_formula_puts_them():
    scale = np.arange(1.0, 130 * 5 + 1).reshape(130, 5)
    flat, (row, column) = bound("swizzle(scale)", scale=scale).ravel(), np.indices(scale.shape)
    tile = row // 128 * 2 + column // 4
    assert np.array_equal(
        flat[tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4], scale
    )
    assert (flat.size, np.count_nonzero(flat)) == (256 * 8, scale.size)


def test_fields_interleave_as_a_struct_and_channels_as_ascends_blocks():
    q, scale = of("int8", [[1, 2, 3]]), np.array([[1, -2]], np.float32)
    found = bound("interleave(q, float16(scale), sizes=(2, 1))", q=q, scale=scale)
    assert found.tolist() == [[1, 2, 0x00, 0x3C, 3, 0, 0x00, 0xC0]]
    x = np.arange(2 * 20 * 6.0).reshape(2, 20, 3, 2)
    blocks = bound("nc1hwc0(x)", x=x)
    assert blocks.shape == (2, 2, 3, 2, 16)
    assert blocks[1, 1, 2, 0].tolist() == [*x[1, 16:, 2, 0], *[0] * 12]
    assert bound("nc1hwc0(int8(x))", x=x % 100).shape == (2, 1, 3, 2, 32)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("pack(scale)", "float16 is not narrower than uint8"),
        ("pack(w, order='marlin')", "one of low_first, high_first, awq, halves"),
        ("pack(w, order=(0, 0))", "each index once"),
        ("pack(w, order='halves', span=3)", "whole words of 2"),
        ("pack(w, span=32)", "span goes with"),
        ("pack(w, into=32)", "integer dtype"),
        ("interleave(scale, w)", "sizes must say"),
        ("gguf(w, scale)", "what `block` must be"),
        ("gguf(w, float32(scale))", "but not int4 with float32"),
        ("swizzle(w)", "two axes"),
    ],
)
def test_a_layout_that_cannot_be_is_refused(expression, cause):
    with pytest.raises(ExpressionError, match=cause):
        bound(expression, w=of("int4", [0] * 64), scale=np.ones(4, np.float16))


SOURCE = """
    #include <stdint.h>
    #ifndef __CUDACC__
    #define __global__
    #endif
    /* AWQ: eight columns to a word, in the order 0 2 4 6 1 3 5 7. */
    __global__ void awq(const float *x, const int32_t *w, const int32_t *zeros, const float *scales, float *y,
                        int rows, int columns, int depth, int group) {
      for (int m = 0; m < rows; m++)
        for (int n = 0; n < columns; n++) {
          int shift = 4 * (n % 8 / 2 + n % 2 * 4), words = columns / 8;
          float sum = 0;
          for (int k = 0; k < depth; k++)
            sum += x[m * depth + k] * scales[k / group * columns + n] *
                   ((w[k * words + n / 8] >> shift & 15) - (zeros[k / group * words + n / 8] >> shift & 15));
          y[m * columns + n] = sum;
        }
    }
    __global__ void to_nibbles(const float *x, uint8_t *y, int rows, int length, int written) {
      for (int row = 0; row < rows; row++)
        for (int i = 0; i < written; i++) {
          uint8_t *byte = y + row * ((length + 1) / 2) + i / 2, bits = (int)x[row * length + i] & 15;
          *byte = i % 2 ? (*byte & 15) | bits << 4 : (*byte & 0xf0) | bits;
        }
    }
    __global__ void add_by_channel(const float *x, const float *bias, float *y, int c, int c1, int pixels, int size) {
      for (int i = 0; i < size; i++) {
        int channel = i / (16 * pixels) % c1 * 16 + i % 16;
        if (channel < c) y[i] = x[i] > 0 ? x[i] : x[i] * bias[channel];
      }
    }
"""
AWQ = """
    op: weight_only_matmul
    bind:
      w: pack(transpose(weight), into=int32, order='{order}')
      zeros: pack(transpose(zero_point), into=int32, order='awq')
      scale: transpose(scale)
    call: awq(x, w, zeros, scale, y, *int32(y.shape), int32(x.shape[1]), int32(block))
"""
AWQ_CASE = {
    "attrs": {"weight_dtype": "uint4"},
    "inputs": {"weight": {"shape": [16, 70]}, "zero_point": {}},
}
NIBBLES = "op: cast\ntakes: [int4]\n{}\ncall: to_nibbles(x, y, *int32(x.shape), int32({}))"
TO_INT4 = {"attrs": {"to": "int4"}, "data": "edge"}
COMPILED = {
    "awq": (AWQ.format(order="awq"), {**AWQ_CASE, "shape": [2, 70]}),
    "gptq_order": (AWQ.format(order="low_first"), {**AWQ_CASE, "shape": [3, 70]}),
    "nibbles": (NIBBLES.format("bind: {y: pack(y)}", 37), TO_INT4),
    "last_nibble_left": (NIBBLES.format("bind: {y: pack(y)}", 36), TO_INT4),
    "not_bound": (NIBBLES.format("", 37), TO_INT4),
    "channel_blocks": (
        "op: prelu\nformat: nc1hwc0\nwhen: x.ndim == 5\n"
        "call: add_by_channel(x, w, y, int32(w.size), int32(x.shape[1]), int32(prod(x.shape[2:4])), int32(x.size))",
        {"shape": [2, 19, 3, 5]},
    ),
}


@pytest.mark.parametrize(
    ("top", "backend"),
    [
        pytest.param({"type": "c", "source": "k.c"}, "kernels.yaml", marks=needs(programs=["cc"])),
        pytest.param(
            {"type": "cuda", "source": "k.cu", "grid": 1, "block": 1},
            "kernels.yaml:emulate",
            marks=needs(programs=["c++"]),
        ),
    ],
    ids=["c", "cuda"],
)
def test_a_compiled_kernel_reads_and_writes_packed_buffers(project, run_entries, top, backend):
    project.write(top["source"], SOURCE)
    results = run_entries(project, top, COMPILED, backend=backend)
    assert [name for name, r in results.items() if r["status"] == "pass"] == [
        "awq",
        "nibbles",
        "channel_blocks",
    ]
    assert kinds(results["gptq_order"]) == ["mismatch"]
    assert "5 of 185 elements of y, the first at [0, 36]" in json.dumps(results["last_nibble_left"])
    assert "bind: {y: pack(y)}" in json.dumps(results["not_bound"])


def test_a_program_gets_packed_files(project, run_entries):
    program = """
        import sys
        from pathlib import Path
        x = Path(sys.argv[1]).read_bytes()
        Path(sys.argv[2]).write_bytes(bytes(((b >> shift & 15 ^ 8) - 8) & 255 for b in x for shift in (4, 0)))
    """
    project.write("widen.py", program)
    entry = "op: cast\ndtype: int4\nbind: {x: \"pack(x, order='high_first')\"}\ncommand: ['{python}', -S, widen.py, '{x}', '{y}']"
    case = {"dtype": "int4", "shape": [3, 38], "attrs": {"to": "int8"}}
    results = run_entries(project, {"type": "command", "files": "raw"}, {"widened": (entry, case)})
    assert results["widened"]["status"] == "pass"


@needs("torch", "triton", programs=["c++"])
def test_triton_gets_bytes_and_pytorch_its_own_pairs(project, run_entries):
    source = """
        import torch, triton, triton.language as tl

        @triton.jit
        def mxfp4(q, scale, y, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            code = (tl.load(q + at // 2).to(tl.int32) >> (at % 2 * 4)) & 15
            half = (((code & 8) << 12) | ((code & 7) << 9)).to(tl.uint16).to(tl.float16, bitcast=True)
            power = (tl.load(scale + tl.program_id(0)).to(tl.int32) << 23).to(tl.float32, bitcast=True)
            tl.store(y + at, half.to(tl.float32) * 16384 * power)

        def same(x):
            assert x.dtype == torch.float4_e2m1fn_x2
            return x.view(torch.uint8).clone().view(x.dtype)
    """
    project.write("k.py", source)
    pairs = "pack({}, into=float4_e2m1fn_x2)"
    entries = {
        "triton": (
            "op: dequantize_blocks\nwhen: block == 32\nbind: {q: pack(q), scale: bits(scale)}\n"
            "grid: scale.size\ncall: mxfp4(q, scale, y, BLOCK=block)",
            {"dtype": "fp4", "shape": [3, 64], "attrs": {"scale_dtype": "e8m0"}, "data": "edge"},
        ),
        "pairs": (
            f"op: cast\ndtype: fp4\nbind: {{x: '{pairs.format('x')}', y: '{pairs.format('y')}'}}\ncall: same(x)",
            {"dtype": "fp4", "attrs": {"to": "fp4"}},
        ),
    }
    results = run_entries(project, {"type": "python", "source": "k.py", "arrays": "torch"}, entries)
    assert [result["status"] for result in results.values()] == ["pass", "pass"]


@needs(programs=["cc"])
def test_the_example_passes_its_exam_and_fails_with_its_nibbles_swapped(project):
    example = ROOT / "examples" / "quantised"
    finished = project.check("-b", example / "kernels.yaml", "--exam", "quick", "-j", 1)
    assert set(finished.statuses) == {"pass"}, finished.text
    assert {result["op"] for result in finished.results} == {
        "weight_only_matmul",
        "quantize_blocks",
    }
    project.write("kernels.c", (example / "kernels.c").read_text())
    swapped = (
        (example / "kernels.yaml")
        .read_text()
        .replace("pack(weight)", "\"pack(weight, order='high_first')\"")
    )
    project.write("kernels.yaml", swapped)
    assert (
        project.check("weight_only_matmul", "-b", "kernels.yaml", "--exam", "quick", "-j", 1).code
        == 1
    )
