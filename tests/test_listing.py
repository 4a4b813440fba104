"""`optest list` and `optest validate` do no work on large tensors."""

import numpy as np
from harness import needs

NUMPY = """
def small(x):
    assert x.size < 1 << 23, "ran at full size"
    return x

def rows(x):
    return small(x).sum(-1) if x.max() < 1e9 else x

def drawn(rng, shape, dtype):
    raise AssertionError("drawn at full size")
"""
CASES = """
dtype: float32
cases:
  - {op: own.py:rows, shape: [8192, 4096], inputs: {x: {make: own.py:drawn}}}
  - {op: [own.py:rows, softmax], shape: [8192, 4096], expect: {y: {file: y.npy}}}
  - {op: nonzero, shape: [8192, 4096], inputs: {x: {make: own.py:drawn}}}
  - {op: own.py:rows, shape: [M, N], exam: quick, sizes: {M: 4096, N: 2048}}
"""
TORCH = """
import resource
import torch

ARRAYS = "torch"

def pair(x):
    if x.max().item() < 1e9:
        raise AssertionError("ran at full size")
    return x.sum(-1), x.exp()

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self.linear = torch.nn.Linear(width, width)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 500_000

    def forward(self, x):
        return self.linear(x)

batch, width = 4096, 16384

def get_inputs():
    x = torch.rand(batch, width).tril()
    assert x.is_meta or batch < 4096
    return [x]

def get_init_inputs():
    return [width]
"""


def test_a_reference_whose_shapes_depend_on_the_data_is_not_run(project):
    project.write("own.py", NUMPY)
    project.write("cases.yaml", CASES)
    np.save(project.folder / "y.npy", np.zeros(8192, np.float32))
    listed = project.optest("list", "cases.yaml")
    assert listed.code == 0, listed.text
    assert listed.out.count("8192x4096") == 3 and "4096x2048" in listed.out
    validated = project.optest("validate", "cases.yaml")
    assert validated.code == 0 and validated.err.count("were not checked") == 4


def test_a_small_case_is_still_checked_in_full_and_a_large_ones_inputs(project):
    project.write("own.py", NUMPY)
    project.write("a.yaml", "{op: own.py:rows, shape: [2, 3], expect: {y: [1, 2, 3]}}")
    project.write("b.yaml", "{op: masked_select, shape: {x: [8192, 4096], mask: [7, 7]}}")
    validated = project.optest("validate", "a.yaml", "b.yaml")
    assert validated.code == 2
    assert "y must be [2]" in validated.err and "cannot take this shape" in validated.err


@needs("torch")
def test_nor_is_a_torch_reference_and_a_models_weights_are_not_drawn(project):
    project.write("own.py", TORCH)
    pair = "{op: own.py:pair, shape: [8192, 4096], backward: true, tolerance: {y2: exact}}"
    project.write("cases.yaml", f"cases: [{pair}, {{op: 'own.py:Model'}}]")
    listed = project.optest("list", "cases.yaml")
    assert listed.code == 0, listed.text
    assert [each.partition("float32/")[2] for each in listed.out.split()] == [
        *("8192x4096", "8192x4096/backward", "4096x16384")
    ]
