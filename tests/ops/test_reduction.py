import math

import numpy as np
import pytest
from harness import needs
from ops.row_references import assert_close, normal, reference


@needs("torch")
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [0, -1, (0, 2), None])
def test_references_match_torch(axis, keepdims):
    import torch

    (x,) = normal((3, 5, 7))
    tensor, dim = torch.from_numpy(x), (0, 1, 2) if axis is None else axis
    over = {"dim": dim, "keepdim": keepdims}
    product = tensor
    for each in np.ravel(dim):
        product = product.prod(int(each), keepdim=True)
    expected = {
        "sum": tensor.sum(**over),
        "mean": tensor.mean(**over),
        "prod": product if keepdims else product.squeeze(dim),
        "max": tensor.amax(**over),
        "min": tensor.amin(**over),
        "logsumexp": tensor.logsumexp(**over),
        "l2_norm": torch.linalg.vector_norm(tensor, **over),
        "var": tensor.var(**over),
    }
    for name, values in expected.items():
        assert_close(reference(name, x, axis=axis, keepdims=keepdims), values)
    biased = reference("var", x, axis=axis, keepdims=keepdims, correction=0)
    assert_close(biased, tensor.var(**over, correction=0))


@needs("torch")
@pytest.mark.parametrize("axis", [0, -1])
def test_ties_and_nonfinite_values_match_torch(axis):
    import torch

    inf, nan = math.inf, math.nan
    x = np.array([[1, 3, 3, 1], [2, nan, inf, nan], [-inf] * 4, [inf, 0, -inf, inf]])
    for name in ("argmax", "argmin", "cumsum", "logsumexp", "prod", "mean", "var"):
        assert_close(reference(name, x, axis=axis), getattr(torch, name)(torch.from_numpy(x), axis))


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("mean", [1.5e308, 1.7e308], 1.6e308),
        ("prod", [1e200, 1e200, 1e-300], 1e100),
        ("prod", [2.0**-600] * 700 + [2.0**600] * 700, 1.0),
        ("l2_norm", [3e300, -4e300], 5e300),
        ("l2_norm", [3e-300, 4e-300], 5e-300),
        ("var", [1e15, 1e15 + 1, 1e15 + 1], 1 / 3),
        ("var", [1.5e154] + [0.0] * 9, 2.25e307),
        ("logsumexp", [1e308, -1e308], 1e308),
        ("logsumexp", [0.0, -50.0], math.exp(-50)),
        ("sum", [], 0.0),
        ("prod", [], 1.0),
        ("mean", [], math.nan),
        ("logsumexp", [], -math.inf),
    ],
)
def test_references_hold_across_the_range(name, x, expected):
    assert_close(reference(name, x), expected)


@pytest.mark.parametrize("op", ["max", "argmin"])
def test_nothing_can_be_picked_from_an_empty_axis(project, op):
    project.write("empty.yaml", f"op: {op}\nshape: [3, 0]\n")
    finished = project.run("empty.yaml")
    assert finished.code == 2
    assert "empty.yaml:2" in finished.err
    assert "axis 1 of [3, 0] is empty" in finished.err
