"""Named sizes, and the keys of a single input."""

import numpy as np
import pytest
from harness import needs
from hypothesis import given, settings
from hypothesis import strategies as st

import optest
from optest.data.domains import held_range
from optest.data.dtypes import DTYPES
from optest.data.rounding import widen


def inputs_of(project, text):
    tests = optest.load_cases(project.write("a.yaml", text))
    return [[widen(array) for array in optest.make_inputs(test)] for test in tests]


def test_sizes_multiply_and_require_leaves_some_out(project):
    case = """
        op: matmul
        inputs: {a: {shape: [M, 2 * K]}, b: {shape: [2 * K, K / 4]}}
        sizes: [{M: [1, 3], K: [6, 8, 12]}, {M: 5, K: 4}]
        require: [K % 4 == 0, M * K < 30 or dtype == "float16"]
        dtypes: [float16, float32]
        """
    finished = project.run(project.write("a.yaml", case))
    found = {result["id"].split("/", 1)[1] for result in finished.results}
    both = ("M=1,K=8", "M=1,K=12", "M=3,K=8", "M=5,K=4")
    assert found == {"float16/M=3,K=12", *(f"float{n}/{s}" for n in (16, 32) for s in both)}
    assert (finished.code, finished.results[0]["outputs"][0]["shape"]) == (0, [1, 2])
    assert project.run(finished.results[-1]["id"]).statuses == ["pass"]


def test_require_sees_attrs(project):
    case = "op: topk\nshape: [N]\nsizes: {N: [2, 9]}\nattrs: [{k: 1}, {k: 5}]\nrequire: k <= N"
    assert project.run(project.write("a.yaml", case)).statuses == ["pass"] * 3


def test_drawn_values_stay_in_their_range_and_reach_its_ends(project):
    case = """
        op: take
        inputs: {x: {shape: [N, 300], range: [0.1, inf]}, index: {shape: [4000], range: [0, N - 1]}}
        sizes: {N: 500}
        dtypes: [bfloat16, float32]
        data: [random, edge, nonfinite]
        """
    for x, index in inputs_of(project, case):
        assert (x.min() >= 0.1, index.min(), index.max()) == (True, 0, 499)
        assert len(np.unique(x)) > 100


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.floats(-7e4, 7e4), st.floats(0, 10), st.sampled_from(["float16", "bfloat16"]))
def test_the_ends_of_a_range_are_the_dtypes_nearest_inside(low, width, name):
    with np.errstate(all="ignore"):
        every = widen(np.arange(1 << 16, dtype=np.uint16).view(DTYPES[name].numpy))
    inside = every[(every >= low) & (every <= low + width)]
    if inside.size:
        assert held_range(low, low + width, DTYPES[name]) == (inside.min(), inside.max())
    else:
        with pytest.raises(ValueError, match="has no value"):
            held_range(low, low + width, DTYPES[name])


def test_permutations_and_offsets(project):
    case = """
        op: concat
        dtype: int32
        sizes: {T: 50}
        inputs:
          x: {shape: [300000], gen: permutation}
          y: {shape: [9], gen: offsets, total: T, least: 2}
          y2: {shape: [20], gen: permutation, high: T}
        """
    ((whole, offsets, some),) = inputs_of(project, case)
    assert np.array_equal(np.sort(whole), np.arange(300000))
    assert (whole[1:] > whole[:-1]).mean() < 0.6
    assert (offsets[0], offsets[-1], np.diff(offsets).min() >= 2) == (0, 50, True)
    assert (len(set(some)), some.max() < 50, some.max() >= 20) == (20, True, True)


def test_make_gets_a_seeded_generator_and_the_sizes(project):
    project.write(
        "data.py", "def rows(rng, shape, dtype, N): return rng.integers(0, N, shape) + 0.5"
    )
    case = "op: relu\nsizes: {N: 3, M: 99}\ninputs: {x: {shape: [M], make: data.py:rows}}\n"
    ((x,),), ((again,),), ((other,),) = (inputs_of(project, case + s) for s in ("", "", "seed: 1"))
    assert (set(x), np.array_equal(x, again), np.array_equal(x, other)) == (
        {0.5, 1.5, 2.5},
        True,
        False,
    )


def test_each_input_may_have_its_own_layout(project):
    case = "op: add\nshape: [4, 6]\nlayout: offset\ninputs: {y: {layout: transposed}}"
    project.write("a.yaml", case)
    project.write(
        "k.py", "def add(x, y): return x + y * (x.flags.c_contiguous and y.flags.f_contiguous)"
    )
    entry = "type: python\nsource: k.py\nop: add\ncall: add(x, y)\n"
    for backend, status in (
        ("k.py", "pass"),
        (project.write("all.yaml", entry), "pass"),
        (project.write("dense.yaml", entry + "layouts: [contiguous, offset]"), "skip"),
    ):
        assert project.run("a.yaml", "-b", backend).statuses == [status]


def test_one_tensor_of_an_npz_file(project):
    np.savez(project.folder / "t.npz", a=np.arange(6.0).reshape(2, 3), b=np.ones(3))
    ((x, y),) = inputs_of(
        project, "op: add\ninputs: {x: {file: t.npz, key: a}, y: {file: t.npz, key: b}}"
    )
    assert (x + y).tolist() == [[1, 2, 3], [4, 5, 6]]


@needs("torch", "safetensors")
@pytest.mark.parametrize("stored", ["float32", "bfloat16", "float8_e4m3fn", "int8"])
def test_one_tensor_of_a_safetensors_file(project, stored):
    import torch
    from safetensors.torch import save_file

    tensors = {
        "other": torch.ones(3),
        "w": torch.tensor([[1, -2], [3, 0]]).to(getattr(torch, stored)),
    }
    save_file(tensors, project.folder / "m.safetensors", {"format": "pt"})
    case = "op: relu\ndtypes: [bfloat16, float32]\ninputs: {x: {file: m.safetensors, key: w}}"
    assert [x.tolist() for (x,) in inputs_of(project, case)] == [[[1, -2], [3, 0]]] * 2


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("shape: [M, 3]", 2, "give it a value under `sizes`"),
        ("shape: [M * K]\nsizes: {M: 2}", 2, "unknown name 'K'"),
        ("shape: [M / 2]\nsizes: {M: 3}", 2, "'1.5' does not fit"),
        ("shape: [M]\nsizes: {M: []}", 3, "there would be no test"),
        ("shape: [M]\nsizes: {M: 3}\nrequire: M > 5", 4, "no test meets `require`"),
        ("shape: [M]\nsizes: {M: 3}\nrequire: N > 5", 4, "unknown name 'N'"),
        ("shape: [2]\ninputs: {x: null}", 3, "x cannot be left out"),
        ("shape: [2]\ninputs: {x: {range: [2, 1]}}", 3, "cannot go from 2 to 1"),
        ("shape: [2]\ndtype: int8\ninputs: {x: {range: [0.2, 0.8]}}", 4, "int8 has no value"),
        ("inputs: {x: {values: [1], range: [0, 1]}}", 2, "is for drawn values"),
        ("inputs: {x: {values: [1, 2], layout: broadcast}}", 2, "a stride of 0"),
        ("inputs: {x: {file: t.npz}}", 2, "holds 2 tensors, so add `key`"),
        ("inputs: {x: {file: t.npz, key: wieght}}", 2, "did you mean 'weight'"),
        ("inputs: {x: {file: bad.safetensors}}", 2, "is not a .safetensors file"),
        ("shape: [2]\ninputs: {x: {make: data.py:rowz}}", 3, "did you mean 'rows'"),
        ("shape: [2]\ninputs: {x: {make: data.py:rows}}", 3, "missing a required argument: 'N'"),
        ("shape: [9]\ninputs: {x: {gen: permutation, high: 4}}", 3, "no 9 different numbers"),
    ],
)
def test_a_mistake_is_named_at_its_line(project, text, line, words):
    np.savez(project.folder / "t.npz", weight=[1], bias=[2])
    project.write("bad.safetensors", "not tensors")
    project.write("data.py", "def rows(rng, shape, dtype, N): ...")
    finished = project.run(project.write("a.yaml", "op: relu\n" + text).name)
    assert (finished.code, words in finished.err) == (2, True), finished.err
    assert f"a.yaml:{line}:" in finished.err
