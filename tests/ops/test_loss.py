import numpy as np
import pytest
from harness import needs
from ops.row_references import assert_close, normal, reference


@needs("torch")
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("shape", [(5,), (9, 5), (0, 5), (2, 5, 3, 4), (67, 1031)])
def test_references_match_torch(shape, reduction):
    import torch
    from torch.nn import functional

    x, other = normal(shape, shape)
    samples = shape[:1] + shape[2:] if len(shape) > 1 else ()
    target = np.arange(np.prod(samples, dtype=int)).reshape(samples) % 5
    for ignore_index in (-100, 0):
        attrs = {"reduction": reduction, "ignore_index": ignore_index}
        expected = functional.cross_entropy(torch.tensor(x), torch.tensor(target), **attrs)
        assert_close(reference("cross_entropy", x, target, **attrs), expected)
    expected = functional.mse_loss(torch.tensor(x), torch.tensor(other), reduction=reduction)
    assert_close(reference("mse_loss", x, other, reduction=reduction), expected)


def test_references_hold_across_the_range():
    assert_close(reference("mse_loss", [2e154, 0, 0, 0], np.zeros(4)), 1e308)
    assert_close(reference("cross_entropy", [[0, -1e308]] * 3, [1, 1, 1]), 1e308)
    assert_close(reference("cross_entropy", [50.0, 0.0], 0), np.exp(-50))


def test_a_target_outside_the_classes_is_never_green(project):
    project.write(
        "bad.yaml", "op: cross_entropy\nshape: [2, 3]\ninputs: {target: {values: [0, -1]}}"
    )
    finished = project.run("bad.yaml")
    assert finished.statuses == ["error"]
    assert "target holds -1" in finished.results[0]["message"]
