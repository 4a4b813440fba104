"""What the tests of the reductions, norms and losses share."""

import numpy as np

from optest.ops.core.conventions import Choices
from optest.ops.registry import catalogue


def reference(name, *inputs, **attrs):
    op = catalogue()[name]
    attrs = {attr.name: attr.default for attr in op.attrs} | attrs
    with np.errstate(all="ignore"):
        outputs = op.compute([np.asarray(each) for each in inputs], attrs, Choices())
    return outputs if len(outputs) > 1 else outputs[0]


def normal(*shapes):
    generator = np.random.default_rng(0)
    return [3 * generator.standard_normal(shape) + 1 for shape in shapes]


def assert_close(actual, expected):
    expected = expected.detach().numpy() if hasattr(expected, "detach") else np.asarray(expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-11, strict=True)
