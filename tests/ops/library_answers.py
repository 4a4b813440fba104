"""Holds a record's reference to PyTorch or ONNX, and its refusals to their wording."""

import numpy as np

from optest.ops.core.attrs import with_defaults
from optest.ops.core.conventions import Choices
from optest.ops.registry import catalogue


def computed(name, inputs, **given):
    """The reference's first output."""
    op = catalogue()[name]
    return op.compute(inputs, with_defaults(op.attrs, given) | given, Choices())[0]


def in_onnx(node, inputs, **attrs):
    """What ONNX's own reference gives for one node."""
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    names = ["" if each is None else f"x{place}" for place, each in enumerate(inputs)]
    evaluator = ReferenceEvaluator(helper.make_node(node, names, ["y"], **attrs))
    return evaluator.run(None, {name: x for name, x in zip(names, inputs, strict=True) if name})[0]


def assert_refused(project, causes):
    """From each case to the words that explain what is wrong with it."""
    project.write("bad.yaml", "".join(f"- {{{case}}}\n" for case in causes))
    finished = project.optest("validate", "bad.yaml")
    assert finished.code == 2
    assert [cause for cause in causes.values() if cause not in finished.text] == []


def assert_like_torch(name, function, shapes, **given):
    """The output, and the gradients where the op has them."""
    import torch

    op, rng = catalogue()[name], np.random.default_rng(0)
    attrs = with_defaults(op.attrs, given) | given
    inputs = [rng.normal(size=shape) for shape in shapes]
    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    out = function(*tensors)
    assert op.geometry.infer(dict(zip(op.input_names, shapes, strict=True)), attrs) == (out.shape,)
    ours, theirs = op.compute(inputs, attrs, Choices()), [out.detach()]
    if gradient := catalogue().get(name + "_grad"):
        upstream, named = rng.normal(size=out.shape), dict(zip(op.input_names, inputs, strict=True))
        taken = [named.get(each, upstream) for each in gradient.input_names]
        ours += gradient.compute(taken, attrs, Choices())
        wrt = [tensors[op.input_names.index(each)] for each in gradient.wrt]
        theirs += torch.autograd.grad(out, wrt, torch.tensor(upstream))
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other.numpy(), rtol=1e-11, atol=1e-12, strict=True)
