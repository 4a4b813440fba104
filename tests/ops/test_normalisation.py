import numpy as np
import pytest
from harness import needs
from ops.row_references import assert_close, normal, reference


def leaves(*arrays):
    import torch

    return [torch.tensor(array, requires_grad=True) for array in arrays]


@needs("torch")
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_and_its_gradient_match_torch(name, axis):
    x, dy = normal((3, 5, 7), (3, 5, 7))
    tensor, upstream = leaves(x, dy)
    expected = getattr(tensor, name)(axis)
    expected.backward(upstream)
    y = reference(name, x, axis=axis)
    assert_close(y, expected)
    assert_close(reference(f"{name}_grad", y, dy, axis=axis), tensor.grad)


@needs("torch")
@pytest.mark.parametrize(("name", "count"), [("layer_norm", 2), ("rms_norm", 1)])
def test_norms_and_their_gradients_match_torch(name, count):
    from torch.nn import functional

    x, dy, *parameters = normal((3, 5, 7), (3, 5, 7), *[(7,)] * count)
    upstream, *tensors = leaves(dy, x, *parameters)
    expected = getattr(functional, name)(tensors[0], (7,), *tensors[1:], eps=0.25)
    expected.backward(upstream)
    assert_close(reference(name, x, *parameters, eps=0.25), expected)
    gradients = reference(f"{name}_grad", x, parameters[0], dy, eps=0.25)
    for gradient, tensor in zip(gradients, tensors, strict=True):
        assert_close(gradient, tensor.grad)


@needs("torch")
@pytest.mark.parametrize("shape", [(4, 6), (2, 6, 3, 5)])
def test_channel_norms_match_torch(shape):
    import torch
    from torch.nn import functional

    *arrays, spread = normal(shape, *[(6,)] * 4)
    arrays.append(spread**2)
    x, weight, bias, mean, var = map(torch.from_numpy, arrays)
    expected = functional.group_norm(x, 2, weight, bias, 0.25)
    assert_close(reference("group_norm", *arrays[:3], groups=2, eps=0.25), expected)
    expected = functional.batch_norm(x, mean, var, weight, bias, eps=0.25)
    assert_close(reference("batch_norm", *arrays, eps=0.25), expected)


def test_references_hold_across_the_range():
    ones, zeros = np.ones(2), np.zeros(2)
    assert_close(reference("rms_norm", [1e308, -1e308], ones), [1.0, -1.0])
    assert_close(reference("rms_norm", [1e-300, -1e-300], ones, eps=0), [1.0, -1.0])
    assert_close(reference("layer_norm", [1.7e308, 1.6e308], ones, zeros), [1.0, -1.0])
    assert_close(reference("layer_norm", [2.0**53, 2.0**53 - 1], ones, zeros, eps=0), [1.0, -1.0])
    assert_close(reference("log_softmax", [0.0, -50.0]), [-np.exp(-50), -50.0])


def test_bad_shapes_and_attrs_are_explained(project):
    project.write(
        "bad.yaml",
        """
        - {op: layer_norm, name: a, shape: {x: [2, 3], weight: [2]}}
        - {op: group_norm, name: b, shape: [2, 6, 3], attrs: {groups: 4}}
        - {op: batch_norm, name: c, shape: [6]}
        - {op: rms_norm, name: d, shape: [6], attrs: {eps: -1}}
        """,
    )
    finished = project.run("bad.yaml")
    assert finished.code == 2
    causes = ["weight is [2], but must be [3]", "6 channels do not divide into 4 groups"]
    causes += ["needs a batch axis and a channel axis", "eps must not be negative"]
    for line, cause in enumerate(causes, 1):
        assert any(f"bad.yaml:{line}" in t and cause in t for t in finished.err.splitlines())
