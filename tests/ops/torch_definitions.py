"""Holds a test's reference, or its gradient, to a definition that is written in PyTorch."""

import numpy as np

import optest
from optest.data.rounding import widen
from optest.ops.core.conventions import Choices
from optest.ops.reference.running import run_steps


def assert_like_torch(test, function):
    import torch

    program, (step,) = test.program, test.program.forward
    arrays = map(widen, optest.make_inputs(test))
    values = {tensor.key: array for tensor, array in zip(program.inputs, arrays, strict=True)}
    tensors = {key: torch.tensor(array) for key, array in values.items()}
    wrt = [tensors[tensor.key].requires_grad_() for tensor in program.wrt]
    out = function(**{name: tensors[t.key] for name, t in step.inputs.items()}, **step.attrs)
    theirs = list(out if isinstance(out, tuple) else [out])[: len(step.outputs)]
    if program.backward:
        upstream = [tensors[t.key] for t in program.inputs[len(program.operands) :]]
        theirs = torch.autograd.grad(theirs[: len(upstream)], wrt, upstream)
    with np.errstate(all="ignore"):
        run_steps(program.forward + program.backward, values, Choices())
    for mine, other in zip(program.outputs, theirs, strict=True):
        other = other.detach().numpy()
        room = 1e-10 * np.abs(other[np.isfinite(other)]).max(initial=1)
        np.testing.assert_allclose(values[mine.key], other, 1e-9, room, err_msg=test.id)
