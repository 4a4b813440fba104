"""Resampling and rearranging images, and picking boxes."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Kernels
from optest.backends.frameworks.onnxruntime.graph import Value
from optest.ops.catalogue.linear.windows import per_axis


def _resize(x: Value, size: Any, mode: str, corners: str, nearest_mode: str | None = None) -> Any:
    usual = "floor" if corners == "asymmetric" else "round_prefer_ceil"
    sizes = x.constant((*x.shape[:2], *per_axis(size, len(x.shape) - 2)), "int64")
    rule: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": corners}
    return x.into("Resize", "", "", sizes, nearest_mode=nearest_mode or usual, **rule)


def _adaptive_avg_pool(x: Value, output_size: Any) -> Any:
    if per_axis(output_size, 2) != (1, 1):
        raise Skip("ONNX's only adaptive pool is the global one")
    return x.into("GlobalAveragePool")


def _roi_align(
    x: Value, rois: Value, images: Value, output_size: Any, aligned: bool, **attrs: Any
) -> Any:
    attrs["output_height"], attrs["output_width"] = per_axis(output_size, 2)
    attrs["coordinate_transformation_mode"] = "half_pixel" if aligned else "output_half_pixel"
    x.graph.opset = 21  # the runtime has no kernel for the next version
    return x.into("RoiAlign", rois, images, **attrs)


def _nms(boxes: Value, scores: Value, iou_threshold: float) -> Any:
    def whole(*values: int) -> str:
        return boxes.constant(values, "int64")

    batched = boxes.into("Unsqueeze", whole(0)), scores.into("Unsqueeze", whole(0, 1))
    limits = whole(boxes.shape[0]), boxes.constant([iou_threshold], "float32")
    picked = boxes.graph.node("NonMaxSuppression", *batched, *limits)
    return boxes.graph.node("Gather", picked, boxes.constant(2, "int64"), axis=1)


def _pixel_shuffle(x: Value, factor: int) -> Any:
    if len(x.shape) != 4:
        raise Skip("ONNX's DepthToSpace takes a 4-d x")
    return x.into("DepthToSpace", blocksize=factor, mode="CRD")


KERNELS: Kernels = {
    "resize": _resize,
    "adaptive_avg_pool2d": _adaptive_avg_pool,
    "grid_sample": lambda x, grid, **attrs: x.into("GridSample", grid, **attrs),
    "roi_align": _roi_align,
    "nms": _nms,
    "pixel_shuffle": _pixel_shuffle,
}
TAKES = {"resize": ("nearest_mode",)}
