"""The optimisers against PyTorch's and MindSpore's, and what they refuse."""

import numpy as np
import pytest
from harness import ROOT, needs

from optest.ops.registry import find_op

VAR, STATE, GRAD = np.random.default_rng(0).normal(size=(3, 50))
WRITTEN = "golden: live\nshape: [3, 67]\ntolerance: {rtol: %g, atol: %g}\ndtype: %s\ncases:\n"


def run_on(project, backend, header, cases):
    path = project.write("a.yaml", header + "".join(f"  - {case}\n" for case in cases))
    run = project.run(path, "-b", backend, "--device", "cpu", "-j", 1)
    assert run.statuses == ["pass"] * len(cases), run.text


@needs("torch")
def test_several_steps_follow_torch_optim():
    import torch

    decayed = {"lr": 0.1, "momentum": 0.5, "weight_decay": 0.3}
    for name, optimiser, settings in (
        ("sgd", torch.optim.SGD, {**decayed, "dampening": 0.2, "nesterov": False}),
        ("sgd", torch.optim.SGD, {**decayed, "dampening": 0, "nesterov": True}),
        ("momentum", torch.optim.SGD, {"lr": 0.1, "momentum": 0.5, "nesterov": True}),
        ("adagrad", torch.optim.Adagrad, {"lr": 0.1, "eps": 0.01}),
        ("adamw", torch.optim.AdamW, {"lr": 0.1, "eps": 0.01, "weight_decay": 0.3}),
    ):
        op, theirs = find_op(name), torch.tensor(VAR)
        stepper = optimiser([theirs], **settings)
        state = dict.fromkeys(op.input_names, np.zeros(50)) | {"var": VAR}
        for step in (1, 2, 3):
            state["grad"] = GRAD * step - STATE
            theirs.grad = torch.tensor(state["grad"])
            stepper.step()
            own = {
                "sgd": {"first_step": step == 1},
                "adamw": {"beta1": 0.9, "beta2": 0.999, "step": step},
            }.get(name, {})
            new = op.reference(*state.values(), **settings, **own)
            state |= zip((output.name for output in op.outputs), new, strict=True)
        np.testing.assert_allclose(state["var"], theirs.numpy(), rtol=1e-12, err_msg=name)


@needs("mindspore")
def test_one_step_agrees_with_mindspore(project):
    # Clear of its faults: ftrl takes every `linear` for positive, and from 8 elements on, rmsprop
    # adds eps outside the root.
    cases = [
        "{op: SGD, attrs: {lr: 0.1, momentum: 0.5, dampening: 0.2, weight_decay: 0.3}}",
        "{op: ApplyMomentum, attrs: {learning_rate: 0.1}}",
        "{op: ApplyAdam, attrs: {lr: 0.1, epsilon: 0.01, step: 3, use_nesterov: true}}",
        "{op: adamw, attrs: {lr: 0.1, eps: 0.01, weight_decay: 0.3, bias_correction: false}}",
        "{op: ApplyAdagradV2, attrs: {lr: 0.1, eps: 0.01}}",
        "{op: ApplyRMSProp, shape: [7], attrs: {lr: 0.1, momentum: 0.5, eps: 0.01}}",
        "{op: ApplyFtrl, attrs: {lr: 0.1, l2: 0.3, lr_power: -0.3}}",
        "{op: ApplyFtrl, attrs: {l1: 0.5}, inputs: {linear: {range: [9, 10]}, var: {range: [-1, 0]}}}",
    ]
    run_on(project, "mindspore", WRITTEN % (1e-4, 1e-5, "float32"), cases)


def test_ftrl_is_odd_in_its_signed_inputs():
    settings = {"lr": 0.1, "l1": 0.5, "l2": 0.3, "lr_power": -0.5}
    one, other = (
        find_op("ftrl").reference(sign * VAR, STATE**2, sign * STATE, sign * GRAD, **settings)[0]
        for sign in (1, -1)
    )
    assert (one == -other).all() and 0 < np.count_nonzero(one) < one.size


def test_a_kernel_that_works_in_place_passes_and_must_leave_the_gradient_alone(project):
    kernel = """
        def momentum(var, accum, grad, lr, momentum, nesterov):
            accum[...] = momentum * accum + grad
            var -= lr * (grad + momentum * accum if nesterov else accum)
            %s
            return var, accum
    """
    for name, last, status in (("good.py", "", "pass"), ("bad.py", "grad[...] = 0", "fail")):
        project.write(name, kernel % last)
        run = project.run(ROOT / "cases/optimiser", "-k", "momentum/defaults", "-b", name, "-j", 1)
        assert set(run.statuses) == {status}, run.text


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("op: adam, attrs: {beta2: 1}", "must be at least 0 and below 1"),
        ("op: adam, attrs: {step: 0}", "must be at least 1"),
        ("op: ftrl, attrs: {lr_power: 0.5}", "must not be above 0"),
        ("op: adagrad, inputs: {accum: [1, -2]}", "accum adds up squares, so it cannot hold -2"),
    ],
)
def test_refusals(project, case, said):
    run = project.run(project.write("a.yaml", f"{{{case}, shape: [2], golden: live}}"), "-j", 1)
    assert run.code and said in run.text
