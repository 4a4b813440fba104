"""einsum: a sum of products of any number of inputs, whose axes an equation names."""

import math
import string
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Step
from optest.ops.catalogue.linear import equations
from optest.ops.catalogue.linear.equations import Contracting, Subscripts
from optest.ops.catalogue.linear.sums import factor
from optest.ops.catalogue.movement.following import call
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.recipes import Recipes, Site
from optest.ops.core.record import NUMBERS, Input, Op, Output
from optest.ops.reference.graph import Value


def _given(operands: tuple[Array | None, ...], equation: str) -> tuple[list[Array], Subscripts]:
    arrays = [each for each in operands if each is not None]
    return arrays, Subscripts.of(equation, [each.shape for each in arrays])


def _is_one_sum(found: Subscripts, shapes: Any) -> bool:
    """Whether every kernel adds up the same products, with no sum to take beforehand."""
    return len(shapes) == 2 and all(
        letter in letters and shape[letters.index(letter)] == found.sizes[letter]
        for letter in found.summed
        for letters, shape in zip(found.inputs, shapes, strict=True)
    )


def _einsum(*operands: Array | None, equation: str) -> Array:
    arrays, found = _given(operands, equation)
    return np.array(np.einsum(str(found), *arrays, optimize=len(arrays) > 1))


def _einsum_error(
    precision: Precision, out: Array, *operands: Array | None, equation: str
) -> Terms:
    arrays, found = _given(operands, equation)
    count = math.prod(found.sizes[letter] for letter in found.summed)

    def contracted(*factors: Array) -> Array:
        return _einsum(*factors, equation=equation)

    if _is_one_sum(found, [each.shape for each in arrays]):
        return precision.contraction(contracted, arrays[0], arrays[1], out, count)
    magnitude = contracted(*map(np.abs, arrays))
    if len(arrays) == 1:
        fractional = contracted((arrays[0] != np.rint(arrays[0])) * 1.0) > 0
        return Terms(precision, count, magnitude, out, np.abs(out), fractional, 0 * magnitude)
    # Sums within sums, in an order that is the kernel's. Any of them may be free of cancellation,
    # and be stored, and later factors scale what it lost by underflow.
    each = (2 * len(arrays) - 1) * precision.unit + 2 * (len(arrays) - 1) * precision.operand
    scale = math.prod(float(np.abs(x).max(initial=1, where=np.isfinite(x))) for x in arrays)
    lost = count * precision.tiny * scale / max(min(np.abs(x).max(initial=0) for x in arrays), 1)
    inherited = each * magnitude + lost
    return Terms(precision, count, magnitude, out, magnitude, np.array(True), inherited)


def _einsum_back(step: Step, dout: Value, name: str, **inputs: Value) -> Any:
    """The same equation, with dout and the input in each other's places."""
    found = Subscripts.of(step.attrs["equation"], [each.shape for each in inputs.values()])
    others = dict(zip(inputs, found.inputs, strict=True))
    own = others.pop(name)
    operands, terms = [dout, *(inputs[other] for other in others)], [found.output, *others.values()]
    reached = {
        pair
        for term, x in zip(terms, operands, strict=True)
        for pair in zip(term, x.shape, strict=True)
    }
    spare, result = (each for each in string.ascii_letters if each not in found.sizes), ""
    for letter in own:
        size = found.sizes[letter]
        if letter in result:  # a diagonal, whose other elements get nothing
            result += next(spare)
            operands.append(call("tril", call("triu", _ones(dout, size, size))))
            terms.append(letter + result[-1])
            continue
        result += letter
        if (letter, size) not in reached:  # a sum over this input alone
            operands.append(_ones(dout, size))
            terms.append(letter)
    return call("einsum", *operands, equation=f"{','.join(terms)}->{result}")


def _ones(like: Value, *shape: int) -> Any:
    one = like.graph.constant(1, like.tensor.dtype)
    return call("broadcast_to", one, shape=shape)


def _data(*, first: bool) -> Recipes:
    def summed_axes(site: Site) -> tuple[int, ...]:
        shapes = [
            site.shapes[n] for n in equations.input_names(len(site.shapes)) if n in site.shapes
        ]
        found = Subscripts.of(site.attrs["equation"], shapes)
        letters = found.inputs[0 if first else shapes.index(site.shape, 1)]
        return tuple(axis for axis, letter in enumerate(letters) if letter not in found.output)

    return factor(summed_axes, first=first)


def _is_settled(step: Step, data: str) -> bool:
    """Whether an infinity gives NaN may depend on which sum a kernel takes first."""
    shapes = [tensor.shape for tensor in step.inputs.values()]
    found = Subscripts.of(step.attrs["equation"], shapes)
    return not data.startswith("nonfinite") or len(shapes) == 1 or _is_one_sum(found, shapes)


def _flops(step: Step) -> int | None:
    shapes = [tensor.shape for tensor in step.inputs.values()]
    found = Subscripts.of(step.attrs["equation"], shapes)
    return 2 * math.prod(found.sizes.values()) if _is_one_sum(found, shapes) else None


einsum = Op(
    "einsum",
    _einsum,
    _einsum_error,
    (Input("a", _data(first=True)), Input("b", _data(first=False), optional=True, variadic=True)),
    (Output("out"),),
    (Attr("equation", equations.equation, examples=("ik,kj->ij",)),),
    Contracting(),
    NUMBERS,
    flops=_flops,
    is_worth_drawing=_is_settled,
    pullback=_einsum_back,
)
