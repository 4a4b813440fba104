"""Resampling and rearranging images. roi_align and nms are torchvision's, and not PyTorch's."""

from typing import Any

from torch.nn import functional

from optest.backends.contract import Skip
from optest.backends.frameworks.base import InSteps, Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff
from optest.model.programs import Step


def _resize(x: Any, size: Any, mode: str, corners: str) -> Any:
    if mode == "linear" and corners != "asymmetric":
        name = ("linear", "bilinear", "trilinear")[x.ndim - 3]
        return functional.interpolate(x, size, mode=name, align_corners=corners == "align_corners")
    if mode == "nearest" and corners != "align_corners":
        name = "nearest" if corners == "asymmetric" else "nearest-exact"
        return functional.interpolate(x, size, mode=name)
    raise Skip(f"PyTorch's interpolate has no {mode} mode with {corners}")


def _stores_weights(step: Step, layout: str, device: str) -> bool:
    return bool(step.attrs["mode"] == "linear") and device == "cpu"


def _grid_sample(x: Any, grid: Any, mode: str, **edges: Any) -> Any:
    return functional.grid_sample(x, grid, "bilinear" if mode == "linear" else mode, **edges)


KERNELS: Kernels = {
    "resize": InSteps(_resize, _stores_weights),
    "resize_grad": autodiff(_resize),
    "adaptive_avg_pool2d": functional.adaptive_avg_pool2d,
    "adaptive_avg_pool2d_grad": autodiff(functional.adaptive_avg_pool2d),
    "grid_sample": _grid_sample,
    "grid_sample_grad": autodiff(_grid_sample),
    "pixel_shuffle": lambda x, factor: functional.pixel_shuffle(x, factor),
}
