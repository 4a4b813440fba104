"""Integer products, and scales for each block."""

from typing import Any

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.onnxruntime.graph import Value, element_type

_RANGES = {(-128, 127): "int8", (0, 255): "uint8"}


def _int_matmul(
    a: Value, b: Value, b_dtype: str, a_zero_point: Any = "", b_zero_point: Any = ""
) -> Any:
    return a.into("MatMulInteger", b, a_zero_point, b_zero_point)


def _dequantize_blocks(
    q: Value, scale: Value, block: int | None, scale_dtype: str, to: str, zero_point: Any = ""
) -> Any:
    if to != scale_dtype:
        raise Skip("ONNX's DequantizeLinear is mapped only into the scale's dtype")
    size = None if scale.shape in ((), (1,)) else block or q.shape[-1]
    return q.into("DequantizeLinear", scale, zero_point, axis=-1, block_size=size)


def _fake_quantize(
    x: Value,
    scale: Value,
    zero_point: Value,
    quant_min: int,
    quant_max: int,
    axis: int | None,
    block: int | None = None,
) -> Any:
    if x.dtype != "float32" or (quant_min, quant_max) not in _RANGES:
        raise Skip("ONNX's QuantizeLinear is mapped for float32, and the whole range of a byte")
    zero = zero_point.into("Cast", to=element_type(_RANGES[quant_min, quant_max]))
    where: dict[str, Any] = {"axis": -1 if block else axis, "block_size": block}
    levels = x.into("QuantizeLinear", scale, zero, **where)
    return x.graph.node("DequantizeLinear", levels, scale, zero, **where)


KERNELS: Kernels = {
    "int_matmul": _int_matmul,
    "dequantize_blocks": _dequantize_blocks,
    "fake_quantize": Composed(_fake_quantize),
}
TAKES = {
    **dict.fromkeys(("cast", "quantize", "dequantize"), ("float8_e4m3fnuz", "float8_e5m2fnuz")),
    "int_matmul": ("a_zero_point", "b_zero_point"),
    "dequantize_blocks": ("zero_point", "one_scale"),
    "fake_quantize": ("block",),
}
