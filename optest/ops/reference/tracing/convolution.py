"""ATen's one op for every convolution, as the catalogue's op for its number of axes."""

from typing import Any

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing.tape import Tape

_SETTINGS = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")


def convolution(tape: Tape, x: Value, weight: Value, bias: Value | None, *given: Any) -> Any:
    if 0 in (*x.shape[1:], *weight.shape) or x.ndim not in (3, 4, 5):
        raise ValueError(f"x {list(x.shape)} does not fit the weight {list(weight.shape)}")
    rank = x.ndim - 2
    settings = {
        name: (*value, *value * (rank - 1))[:rank] if isinstance(value, list) else value
        for name, value in zip(_SETTINGS, given, strict=True)
    }
    if settings.pop("transposed"):
        return tape.call(f"conv_transpose{rank}d", x, weight, bias, **settings)
    del settings["output_padding"]
    return tape.call(f"conv{rank}d", x, weight, bias, **settings)
