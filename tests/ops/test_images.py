"""The images family: its references against PyTorch and ONNX, and the answers that it accepts."""

import itertools
from functools import partial

import numpy as np
import pytest
from harness import needs
from ops.library_answers import assert_like_torch, assert_refused, computed, in_onnx

CORNERS = ("half_pixel", "align_corners", "asymmetric")


@needs("torch")
class TestLikeTorch:
    @pytest.mark.parametrize("size", [(9,), (13, 4), (1, 14), (3, 10, 2)])
    def test_resize(self, size):
        from torch.nn.functional import interpolate

        x, linear = (2, 3, *(5, 7, 1)[: len(size)]), ("", "bi", "tri")[len(size) - 1] + "linear"
        for mode, corners, theirs in [
            ("linear", "half_pixel", {"mode": linear}),
            ("linear", "align_corners", {"mode": linear, "align_corners": True}),
            ("nearest", "asymmetric", {"mode": "nearest"}),
            ("nearest", "half_pixel", {"mode": "nearest-exact"}),
        ]:
            function = partial(interpolate, size=size, **theirs)
            assert_like_torch("resize", function, [x], size=size, mode=mode, corners=corners)

    def test_adaptive_pool(self):
        from torch.nn.functional import adaptive_avg_pool2d

        for size in (1, 3, (11, 4)):
            pool = partial(adaptive_avg_pool2d, output_size=size)
            assert_like_torch("adaptive_avg_pool2d", pool, [(2, 3, 7, 10)], output_size=size)

    @pytest.mark.parametrize("image", [(5, 7), (1, 2), (3, 4, 5)])
    def test_grid_sample(self, image):
        from torch.nn.functional import grid_sample

        shapes = [(2, 3, *image), (2, *(6, 9, 2)[: len(image)], len(image))]
        for mode, padding, aligned in itertools.product(
            ("linear", "nearest"), ("zeros", "border", "reflection"), (False, True)
        ):
            attrs = {"padding_mode": padding, "align_corners": aligned}
            function = partial(grid_sample, mode=mode.replace("linear", "bilinear"), **attrs)
            assert_like_torch("grid_sample", function, shapes, mode=mode, **attrs)

    def test_pixel_shuffle(self):
        from torch import pixel_shuffle

        for x in [(18, 4, 5), (2, 3, 9, 1, 2)]:
            assert_like_torch("pixel_shuffle", lambda x: pixel_shuffle(x, 3), [x], factor=3)


@needs("onnx")
class TestLikeOnnx:
    @pytest.mark.parametrize("corners", CORNERS)
    def test_resize(self, corners):
        x = np.random.default_rng(0).normal(size=(1, 2, 5, 8))
        for rounding in (None, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"):
            attrs = (
                {"mode": "nearest", "nearest_mode": rounding} if rounding else {"mode": "linear"}
            )
            inputs = [x, None, None, np.array([1, 2, 20, 4])]
            theirs = in_onnx("Resize", inputs, coordinate_transformation_mode=corners, **attrs)
            ours = computed("resize", [x], size=(20, 4), corners=corners, **attrs)
            np.testing.assert_allclose(ours, theirs, atol=1e-12)

    @pytest.mark.parametrize("aligned", [False, True])
    @pytest.mark.parametrize("ratio", [0, 2])
    def test_roi_align(self, aligned, ratio):
        x = np.random.default_rng(0).normal(size=(2, 2, 7, 9))
        rois = np.array([[1.3, 2.2, 15.1, 9.7], [-7, -5.1, 30, 17.2], [4, 4, 4.5, 4.25]])
        inputs, attrs = [x, rois, np.array([1, 0, 1])], {"spatial_scale": 0.5}
        attrs["sampling_ratio"], mode = ratio, "half_pixel" if aligned else "output_half_pixel"
        sizes = {"output_height": 2, "output_width": 3, "coordinate_transformation_mode": mode}
        ours = computed("roi_align", inputs, output_size=(2, 3), aligned=aligned, **attrs)
        np.testing.assert_allclose(ours, in_onnx("RoiAlign", inputs, **sizes, **attrs), atol=1e-6)

    @pytest.mark.parametrize("threshold", [0.0, 0.3])
    def test_nms(self, threshold):
        rng = np.random.default_rng(0)
        starts, scores = rng.uniform(0, 20, (60, 2)), rng.normal(size=60)
        boxes = np.concatenate([starts, starts + rng.uniform(2, 9, (60, 2))], 1)
        limits = [np.array([60]), np.array([threshold], np.float32)]
        theirs = in_onnx("NonMaxSuppression", [boxes[None], scores[None, None], *limits])[:, 2]
        assert 5 < len(theirs) < 55
        assert computed("nms", [boxes, scores], iou_threshold=threshold).tolist() == theirs.tolist()


@pytest.mark.parametrize(
    ("kept", "status"),
    [([0, 2], "pass"), ([1, 2], "pass"), ([2, 1], "fail"), ([0, 1], "fail"), ([0, 0], "fail")],
)
def test_nms_may_keep_either_of_two_equal_scores(project, kept, status):
    project.write("k.py", f"import numpy\ndef nms(boxes, scores, **_): return numpy.array({kept})")
    inputs = "{boxes: [[0, 0, 9, 9], [0, 0, 9, 8], [20, 0, 29, 9]], scores: [2, 2, 1]}"
    project.write("cases/a.yaml", f"op: nms\ninputs: {inputs}")
    assert project.run("-b", "k.py").statuses == [status]


@pytest.mark.parametrize(("length", "status"), [(6, "pass"), (4, "fail")])
def test_the_nearest_pixel_is_open_only_where_rounding_decides(project, length, status):
    kernel = "def resize(x, **_): return x[..., x.shape[-1] // 2 - 1, None].copy()"
    project.write("k.py", kernel)
    project.write("cases/a.yaml", f"op: resize\nshape: [2, 9, {length}]\nattrs: {{size: 1}}")
    assert project.run("-b", "k.py").statuses == [status]


def test_what_an_op_cannot_take_is_explained(project):
    causes = {
        "op: resize, shape: [1, 1, 5], attrs: {size: [2, 3]}": "x has 1 spatial axes",
        "op: resize, shape: [1, 1, 5], attrs: {size: 2, mode: cubic}": "nearest or linear",
        "op: grid_sample, shape: {x: [2, 1, 5, 5], grid: [2, 3, 3, 3]}": "[2, height, width, 2]",
        "op: roi_align, shape: {x: [1, 1, 5, 5], rois: [3, 5]}, attrs: {output_size: 2}": "[boxes, 4]",
        "op: nms, shape: [7, 5]": "[count, 4]",
        "op: pixel_shuffle, shape: [1, 6, 2, 2]": "squares of 4",
    }
    assert_refused(project, causes)


@pytest.mark.parametrize(
    ("name", "inputs", "cause"),
    [
        ("grid_sample", [np.ones((1, 1, 2, 2)), np.full((1, 1, 1, 2), np.nan)], "must be finite"),
        ("roi_align", [np.ones((1, 1, 2, 2)), np.ones((1, 4)), np.array([1])], "x has 1 images"),
        ("nms", [np.array([[3.0, 0, 1, 1]]), np.ones(1)], "x1 ≤ x2"),
    ],
)
def test_values_with_no_right_answer_are_refused(name, inputs, cause):
    with pytest.raises(ValueError, match=cause):
        computed(name, inputs, **({"output_size": 2} if name == "roi_align" else {}))
