"""An early return, or a wrong identity, for a zero-size axis."""

from typing import Any

from benchmarks.zoo.exhibits import BF16, F16, Fault, given
from benchmarks.zoo.parts import only_when, reduction, sound, total, with_output, written

wrong = Fault("empty")


def returns_early(op: str, *inputs: Any, which: int = 0, **settings: Any) -> None:
    """Leaves an output as it was allocated when any input is empty."""
    path = with_output(op, lambda y: written(y, False), which)
    kernel = only_when(op, lambda *arrays: any(x.size == 0 for x in arrays), path)
    wrong(op, "returns_early", kernel, given(*inputs, **settings))


returns_early("sum", (3, 0), axis=1)
returns_early("l2_norm", (3, 0), axis=1, dtype=F16)
returns_early("matmul", (4, 0), (0, 4))
returns_early("matmul_grad", (0, 3), (3, 4), (0, 4), which=1)
returns_early("add_grad", (0, 3), (3,), (0, 3), which=1)
returns_early("prelu_grad", (0, 3, 2), (0, 3, 2), (3,), which=1)
returns_early("layer_norm_grad", (0, 4), (4,), (0, 4), which=2)
returns_early("rms_norm_grad", (0, 4), (4,), (0, 4), which=1, dtype=BF16)
returns_early("conv2d_grad", (0, 1, 4, 4), (1, 1, 3, 3), (0, 1, 2, 2), which=1)
returns_early("concat", (0, 3), (2, 3))
returns_early("pad", (2, 0), pads=(1, 1))
returns_early("scatter_add", (3,), [], (0,))
returns_early("mse_loss", (0,), (0,), reduction="sum")
wrong(
    "prod",
    "of_nothing_is_0",
    reduction(lambda x: x.prod(1) * bool(x.shape[1])),
    given((2, 0), axis=1),
)
wrong(
    "mean",
    "of_nothing_is_0",
    reduction(lambda x: total(x) / max(x.shape[1], 1)),
    given((2, 0), axis=1),
)
wrong(
    "linear",
    "bias_lost",
    lambda x, weight, bias: sound.linear(x, weight, bias if x.shape[-1] else bias * 0),
    given((2, 0), (3, 0), (3,)),
)
