"""Convolutions and pools of every rank, against PyTorch and ONNX."""

import itertools
from functools import partial

import numpy as np
import pytest
from harness import needs
from ops.library_answers import assert_like_torch, assert_refused, computed, in_onnx

import optest

RANKS = pytest.mark.parametrize("rank", [1, 2, 3])


@needs("torch")
class TestLikeTorch:
    @RANKS
    def test_convolutions(self, rank):
        from torch.nn import functional

        x, window = (2, 4, *(9, 11, 7)[:rank]), (3, 2, 2)[:rank]
        choices = [[1, (3, 2, 1)[:rank]], [0, (1, 4, 2)[:rank]], [1, (2, 3, 1)[:rank]], [1, 2]]
        for values in itertools.product(*choices):
            attrs = dict(zip(("stride", "padding", "dilation", "groups"), values, strict=True))
            name, weight = f"conv{rank}d", (6, 4 // attrs["groups"], *window)
            assert_like_torch(
                name, partial(getattr(functional, name), **attrs), [x, weight], **attrs
            )
            name = f"conv_transpose{rank}d"
            attrs["output_padding"] = 0 if values[0] == values[2] == 1 else (1, 1, 0)[:rank]
            function = partial(getattr(functional, name), **attrs)
            assert_like_torch(name, function, [x, (4, 3, *window)], **attrs)

    @pytest.mark.filterwarnings("ignore:Using padding='same'")
    @pytest.mark.parametrize("padding", ["same", "valid", (0, 3, 2, 1)])
    def test_paddings(self, padding):
        from torch.nn.functional import conv2d, pad

        def convolve(x, weight):
            if isinstance(padding, str):
                return conv2d(x, weight, padding=padding, dilation=(1, 3))
            return conv2d(pad(x, (2, 1, 0, 3)), weight, dilation=(1, 3))

        shapes = [(2, 3, 7, 9), (4, 3, 4, 2)]
        assert_like_torch("conv2d", convolve, shapes, padding=padding, dilation=(1, 3))

    @RANKS
    def test_pools(self, rank):
        from torch.nn import functional

        highest, mean = f"max_pool{rank}d", f"avg_pool{rank}d"
        choices = [[2, (3, 4, 2)[:rank]], [None, 1, (2, 3, 1)[:rank]], [0, 1], [False, True]]
        for (kernel, stride, padding, ceil), x in itertools.product(
            itertools.product(*choices), [(2, 3, *(7, 9, 6)[:rank]), (1, 1, *[4] * rank)]
        ):
            attrs = {"padding": padding, "ceil_mode": ceil} | ({"stride": stride} if stride else {})
            for name, more in [
                (highest, {"dilation": 1 + (kernel == 2)}),
                (highest, {}),
                (mean, {"count_include_pad": False}),
                (mean, {"count_include_pad": True}),
            ]:
                pool = partial(getattr(functional, name), kernel_size=kernel, **attrs, **more)
                assert_like_torch(name, pool, [x], kernel=kernel, **attrs, **more)

    def test_im2col(self):
        from torch.nn.functional import unfold

        for attrs in ({}, {"stride": (2, 1), "padding": (3, 1), "dilation": (1, 2)}):
            function = partial(unfold, kernel_size=(2, 3), **attrs)
            assert_like_torch("im2col", function, [(2, 3, 5, 7)], kernel=(2, 3), **attrs)


@needs("onnx")
@pytest.mark.parametrize("padding", ["same", (0, 2, 1, 0)])
def test_strided_windows_are_padded_as_in_onnx(padding):
    x, weight = (np.random.default_rng(0).normal(size=s) for s in [(1, 2, 8, 9), (2, 2, 3, 4)])
    ours, theirs = {"stride": (2, 3), "padding": padding}, {"strides": (2, 3)}
    theirs |= {"auto_pad": "SAME_UPPER"} if padding == "same" else {"pads": (0, 1, 2, 0)}
    pairs = [(computed("conv2d", [x, weight], **ours), in_onnx("Conv", [x, weight], **theirs))]
    if padding != "same":
        transposed = computed("conv_transpose2d", [x, weight], **ours)
        pairs.append((transposed, in_onnx("ConvTranspose", [x, weight], **theirs)))
    for counts in (False, True):
        mean = computed("avg_pool2d", [x], kernel=(3, 4), count_include_pad=counts, **ours)
        attrs = {"kernel_shape": (3, 4), "count_include_pad": int(counts), **theirs}
        pairs.append((mean, in_onnx("AveragePool", [x], **attrs)))
    for mine, other in pairs:
        np.testing.assert_allclose(mine, other, atol=1e-6)


@pytest.mark.parametrize(
    ("indices", "status"), [([0, 2], "pass"), ([1, 2], "pass"), ([2, 2], "fail"), ([0, 3], "fail")]
)
def test_any_tied_pixel_of_the_window_is_a_right_index(project, indices, status):
    kernel = f"def max_pool1d(x, **_): return x[..., ::2].copy(), numpy.array([[{indices}]])"
    project.write("k.py", f"import numpy\nTAKES = ['indices']\n{kernel}")
    case = (
        "op: max_pool1d\nattrs: {kernel: 2}\noutputs: [y, indices]\ninputs: {x: [[[5, 5, 5, 1]]]}"
    )
    project.write("cases/a.yaml", case)
    assert project.run("-b", "k.py").statuses == [status]


@pytest.mark.parametrize(
    ("dx", "status"),
    [
        ([4, 0, 2, 0], "pass"),
        ([2, 2, 1, 1], "pass"),
        ([4, 4, 2, 2], "fail"),
        ([4, 0, 0, 2], "fail"),
    ],
)
def test_the_gradient_at_ties_must_follow_one_convention(project, dx, status):
    kernel = f"def max_pool1d_grad(x, dy, **_): return numpy.array([[{dx}]], x.dtype)"
    project.write("k.py", f"import numpy\n{kernel}")
    inputs = "{x: [[[5, 5, 1, 1]]], dy: [[[4, 2]]]}"
    project.write("cases/a.yaml", f"op: max_pool1d_grad\nattrs: {{kernel: 2}}\ninputs: {inputs}")
    assert project.run("-b", "k.py").statuses == [status]


def test_other_paddings_reach_only_kernels_that_take_them(project):
    project.write("k.py", "TAKES = ['side_padding']\ndef max_pool2d(x, **_): return x.copy()")
    attrs = "[{kernel: 1, padding: valid}, {kernel: 1, padding: [0, 0, 0, 0]}]"
    project.write("cases/a.yaml", f"op: max_pool2d\nshape: [1, 2, 3, 4]\nattrs: {attrs}")
    assert project.run("-b", "k.py").statuses == ["skip", "pass"]


def test_what_an_op_cannot_take_is_explained(project):
    line = "shape: [1, 1, 2], attrs:"
    causes = {
        "op: conv3d, shape: [1, 1, 5, 5]": "[batch, channels, depth, height, width]",
        f"op: conv1d, {line} {{padding: full}}": "same, valid, or a size before and after",
        f"op: conv_transpose1d, {line} {{output_padding: 1}}": "below the stride or the dilation",
        f"op: conv_transpose1d, {line} {{padding: 2}}": "leaves nothing of an output of 4",
        f"op: max_pool1d, {line} {{kernel: 2, padding: [2, 0]}}": "nothing but padding",
    }
    assert_refused(project, causes)


def test_in_a_chain_an_added_attr_yields_to_an_op_that_always_had_it(project):
    case = "op: [conv2d, max_pool2d]\nshape: [1, 2, 9, 9]\nattrs: {dilation: 2, kernel: 2}"
    (test,) = optest.load_cases(project.write("a.yaml", case))
    assert [step.attrs.get("dilation") for step in test.program.forward] == [2, None]
