"""How a kernel enters the zoo."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.ops.registry import catalogue

Function = Callable[..., Any]
F64, F32, F16, BF16 = FLOATS = ("float64", "float32", "float16", "bfloat16")
HALVES = (F16, BF16)
NARROW = (F32, *HALVES)
INDEX_WIDTH = "index width"
"""The kind of fault that only tensors of gigabytes can show, and that is counted apart."""


@dataclass(frozen=True)
class Proof:
    """A call that a wrong kernel gets wrong."""

    inputs: Sequence[Any]
    """Each is a shape, as a tuple, to fill with normal draws, or else the values."""
    dtype: str
    attrs: dict[str, Any]
    layout: Callable[[Array], Array] | None
    after: "Proof | None"
    """A call to make first."""


def given(
    *inputs: Any,
    dtype: str = F32,
    layout: Callable[[Array], Array] | None = None,
    after: Proof | None = None,
    **attrs: Any,
) -> Proof:
    return Proof(inputs, dtype, attrs, layout, after)


@dataclass(frozen=True)
class Exhibit:
    op: str
    label: str
    function: Function
    """Gets float inputs in working precision, and their own type if it has a parameter `dtype`."""
    dtypes: Sequence[str]
    kind: str | None = None
    """Of fault. None for a right kernel."""
    proof: Proof | None = None
    raw: bool = False
    """The function gets its inputs as they lie in memory."""
    precision: str = "working"

    @property
    def name(self) -> str:
        return f"{self.op}/{self.label}"

    @cached_property
    def _wants_dtype(self) -> bool:
        return (
            inspect.isfunction(self.function)
            and "dtype" in inspect.signature(self.function).parameters
        )

    def __call__(self, *inputs: Array, **attrs: Any) -> tuple[Array, ...]:
        """As a function of a kernels.py."""
        op = catalogue()[self.op]
        names = [each.name for each in op.inputs if each.role != "index"] or [op.main_input]
        typed = op.main_input if op.main_input in names else names[0]
        dtype = inputs[op.input_names.index(typed)].dtype
        extra = {"dtype": dtype} if self._wants_dtype else {}
        with np.errstate(all="ignore"):
            result = self.function(
                *(inputs if self.raw else map(working, inputs)), **attrs, **extra
            )
            outputs = zip(
                result if isinstance(result, tuple) else (result,), op.outputs, strict=False
            )
            return tuple(
                np.asarray(y).astype(DTYPES[output.dtype_for(dtype.name, attrs)].numpy, copy=False)
                for y, output in outputs
            )


def working(x: Array) -> Array:
    dtype = dtype_of(x)
    return x.astype(dtype.working.numpy, copy=False) if dtype and dtype.is_float else x


_ENTERED: dict[str, Exhibit] = {}


def _enter(exhibit: Exhibit) -> None:
    if _ENTERED.setdefault(exhibit.name, exhibit) is not exhibit:
        raise ValueError(f"two kernels are named {exhibit.name}")


@dataclass(frozen=True)
class Fault:
    """Enters wrong kernels of one kind. Each serves only the dtype of its proof."""

    kind: str

    def __call__(
        self, op: str, label: str, function: Function, proof: Proof, raw: bool = False
    ) -> None:
        _enter(Exhibit(op, label, function, (proof.dtype,), self.kind, proof, raw))

    def of(self, op: str, proof: Proof, raw: bool = False) -> Callable[[Function], None]:
        return lambda function: self(op, function.__name__, function, proof, raw)


def right(
    op: str,
    label: str,
    function: Function,
    dtypes: Sequence[str] = FLOATS,
    precision: str = "working",
) -> None:
    _enter(Exhibit(op, label, function, dtypes, precision=precision))


def right_for(op: str, **settings: Any) -> Callable[[Function], None]:
    return lambda function: right(op, function.__name__, function, **settings)


@cache
def exhibits() -> dict[str, Exhibit]:
    for half in ("wrong", "right"):
        package = importlib.import_module(f"{__package__}.{half}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return _ENTERED
