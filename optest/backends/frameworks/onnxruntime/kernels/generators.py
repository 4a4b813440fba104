"""Random numbers."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.onnxruntime.graph import Value, element_type


def _seed(x: Value, seed: int) -> float:
    """ONNX's is a float32, which would round two large seeds to one."""
    if x.dtype == "float16":
        raise Skip("onnxruntime draws no random numbers in float16")
    return float(seed % (1 << 24))


def _uniform(x: Value, low: float, high: float, seed: int) -> Any:
    return x.into("RandomUniformLike", low=low, high=high, seed=_seed(x, seed))


def _normal(x: Value, mean: float, std: float, seed: int) -> Any:
    return x.into("RandomNormalLike", mean=mean, scale=std, seed=_seed(x, seed))


def _multinomial(x: Value, num_samples: int, replacement: bool, seed: int) -> Any:
    if len(x.shape) != 2 or (num_samples > 1 and not replacement):
        raise Skip("ONNX's Multinomial takes two axes, and draws with replacement")
    settings = {"sample_size": num_samples, "dtype": element_type("int64"), "seed": _seed(x, seed)}
    return x.graph.node("Multinomial", x.into("Log"), outputs=1, **settings)


KERNELS: Kernels = {
    "random_uniform": _uniform,
    "random_normal": _normal,
    "multinomial": Composed(_multinomial),
}
