"""Finds the catalogue's op, inputs and attrs that one ATen call amounts to."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from torch.utils._pytree import tree_map_only

from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS, place
from optest.model.programs import Step, Tensor, needed_for
from optest.ops.core.record import as_tuple
from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import aten, layers, moves
from optest.ops.reference.tracing.strides import Layout
from optest.ops.reference.tracing.tape import Tape, Untraceable
from optest.ops.registry import record_of
from optest.tools.record.watching import Call, Operand


def _attention(tape: Tape, q: Value, k: Value, v: Value, *rest: Any, **settings: Any) -> Any:
    return layers.attention(
        tape,
        q,
        k,
        v,
        settings.get("attn_mask"),
        *rest[:2],
        scale=settings.get("scale"),
        enable_gqa=True,
    )


def _attention_with_bias(
    tape: Tape, q: Value, k: Value, v: Value, bias: Any, _: bool, *rest: Any, **settings: Any
) -> Any:
    return _attention(tape, q, k, v, *rest, attn_mask=bias, **settings)


def _compared(name: str) -> Callable[..., Any]:
    return lambda tape, x, y: tape.call(name, x, y)


_FORMULAS: dict[str, Callable[..., Any]] = {
    **aten.WHOLE,
    **aten.COMPUTING,
    **{
        short: _compared(name)
        for short, name in (("eq", "equal"), ("lt", "less"), ("gt", "greater"))
    },
    **{f"_scaled_dot_product_flash_attention{end}": _attention for end in ("", "_for_cpu")},
    **{
        f"_scaled_dot_product_{kind}_attention": _attention_with_bias
        for kind in ("efficient", "cudnn")
    },
    **dict.fromkeys(("native_batch_norm", "cudnn_batch_norm"), layers.batch_norm),
    "_native_batch_norm_legit_no_training": lambda tape, *given: layers.batch_norm(
        tape, *given[:5], False, *given[5:]
    ),
    "native_layer_norm": layers.layer_norm,
    "_fused_rms_norm": layers.rms_norm,
    "native_group_norm": lambda tape, x, weight, bias, n, c, size, groups, eps: layers.group_norm(
        tape, x, groups, weight, bias, eps
    ),
    "max_pool2d_with_indices": aten.WHOLE["max_pool2d"],
    "_safe_softmax": aten.WHOLE["softmax"],
    "_prelu_kernel": lambda tape, x, w: tape.call("prelu", x, moves.reshape(w, (w.size,))),
    "log_sigmoid_forward": aten.WHOLE["log_sigmoid"],
    "masked_fill": aten.MOVING["masked_fill"],
    "native_dropout": lambda tape, x, p, _: tape.call("dropout", x, p=p, seed=1),
    "embedding": lambda tape, table, index, *rest: tape.call("take", table, index),
    "index_select": lambda tape, x, dim, index: tape.call("take", x, index, axis=dim),
    "scatter_add": lambda tape, x, dim, index, src: tape.call(
        "scatter_add", x, index, src, axis=dim
    ),
    "cat": lambda tape, parts, dim=0: tape.call("concat", *parts, axis=dim),
    "constant_pad_nd": lambda tape, x, pads, value=0: tape.call(
        "pad", x, pads=tuple(pads), value=value
    ),
    "tril": lambda tape, x, k=0: tape.call("tril", x, k=k),
    "topk": lambda tape, x, k, dim=-1: tape.call("topk", x, k=k, axis=dim),
    "sort": lambda tape, x, dim=-1, descending=False, stable=None: tape.call(
        "sort", x, axis=dim, descending=descending
    ),
    "_to_copy": lambda tape, x, dtype, **_: tape.call(
        "cast", x, to=str(dtype).removeprefix("torch.")
    ),
}


@dataclass(frozen=True)
class Translation:
    step: Step
    inputs: Mapping[str, Mapping[str, Any] | None]
    """As a case declares them."""


def translate(call: Call) -> Translation | None:
    """None where the call is no single op of the catalogue."""
    operands, keys = dict[int, Operand](), itertools.count()
    tape = Tape("float32", "numpy", {})

    def value(operand: Operand) -> Value:
        if DTYPES[operand.dtype].is_float and not any(
            DTYPES[o.dtype].is_float for o in operands.values()
        ):
            tape.dtype = tape.native = operand.dtype
        made = tape.take_input(Tensor(next(keys), "", operand.layout.shape, operand.dtype))
        operands[made.tensor.key] = operand
        return made

    try:
        args, kwargs = tree_map_only(Operand, value, (call.args, call.kwargs))
        made = _FORMULAS[call.op.overloadpacket.__name__.removesuffix("_")](tape, *args, **kwargs)
    except (KeyError, TypeError, ValueError, Untraceable):
        return None
    steps = needed_for([as_tuple(made)[0].tensor], tape.steps)
    own = [step for step in steps if not step.is_glue]
    if len(own) != 1 or any(step.op not in _BESIDE for step in steps if step.is_glue):
        return None
    if own[0].op == "group_norm" and "batch_norm" in str(call.op):  # as it is in training
        return None
    return Translation(own[0], dict(_declared(own[0], tape, operands)))


_BESIDE = ("<view>", "<constant>", "<copy>")


def _declared(
    step: Step, tape: Tape, operands: Mapping[int, Operand]
) -> Iterator[tuple[str, dict[str, Any] | None]]:
    for name, tensor in step.inputs.items():
        views = []
        while (maker := tape.makers.get(tensor.key)) and maker.inputs:
            views += [maker.attrs["layout"]] if "layout" in maker.attrs else []
            tensor = maker.inputs["x"]
        declared: dict[str, Any] = {"shape": list(step.inputs[name].shape)}
        if maker is not None:
            yield name, declared | {"gen": "constant", "value": maker.attrs["value"]}
            continue
        operand, layout = operands[tensor.key], operands[tensor.key].layout
        for view in reversed(views):
            layout = _through(view, layout)
        kind = _layout_name(layout)
        yield (
            name,
            declared
            | {"dtype": operand.dtype}
            | ({"layout": kind} if kind != "contiguous" else {}),
        )
    yield from (
        (each.name, None) for each in record_of(step).inputs if each.name not in step.inputs
    )


def _through(view: Layout, whole: Layout) -> Layout:
    """A view that only permutes axes keeps their strides. Any other is taken to be a copy."""
    strides = dict(
        zip(zip(*Layout.dense(whole.shape)[:2], strict=True), whole.strides, strict=True)
    )
    axes = list(zip(*view[:2], strict=True))
    if all(axis in strides for axis in axes):
        return Layout(view.shape, tuple(strides[axis] for axis in axes), whole.offset)
    return Layout.dense(view.shape)


def _layout_name(layout: Layout) -> str:
    """The one of a case's layouts that is most like these strides."""

    def traits(strides: Any, offset: int) -> tuple[Any, ...]:
        real = [
            (stride, size) for stride, size in zip(strides, layout.shape, strict=True) if size > 1
        ]
        reach = 1 + sum(stride * (size - 1) for stride, size in real)
        order = sorted(range(len(real)), key=lambda axis: -real[axis][0])
        last = real[-1][0] if real else 1
        return any(not s for s, _ in real), last == 1, order, reach == layout.size, bool(offset)

    wanted = traits(layout.strides, layout.offset)
    places = {name: place(layout.shape, name) for name in LAYOUTS}
    likeness = {
        name: [a == b for a, b in zip(traits(at.strides, at.offset), wanted, strict=True)]
        for name, at in places.items()
    }
    return max(LAYOUTS, key=likeness.__getitem__)
