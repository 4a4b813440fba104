"""Lets a large mean be judged in blocks, as its sum over a count that no block knows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Program
from optest.ops.core.bounds import Cancelling, Terms
from optest.ops.core.scatter import Scatter
from optest.ops.reference.estimates import Estimate
from optest.ops.registry import op_of


def as_sum(program: Program, inputs: Mapping[int, Array]) -> tuple[Program, float] | None:
    """For a program of one mean. The sum's bound over the divisor lacks the division's rounding."""
    step, *others = program.steps
    if others or op_of(step).decomposition or not op_of(step).geometry.is_mean(step.attrs):
        return None
    given = {name: inputs[tensor.key] for name, tensor in step.inputs.items()}
    attrs, divisor = op_of(step).geometry.as_sum(given, step.attrs)
    if not 1 <= divisor < 2**53:
        return None
    return Program(program.inputs, program.outputs, (replace(step, attrs=attrs),)), divisor


def divided(estimate: Estimate, divisor: float) -> Estimate:
    """Of a step whose inputs are exact."""

    def part(whole: Any) -> Any:
        return None if whole is None else whole / divisor

    def error() -> tuple[Any, Array | None]:
        own = estimate.settled().error
        return _divided_terms(own, divisor) if isinstance(own, Terms) else part(own), part(
            estimate.other
        )

    def scattering() -> Scatter | None:
        own = estimate.scatter()
        return own and replace(own, steady=part(own.steady), variance=part(part(own.variance)))

    return Estimate(
        np.asarray(estimate.value / divisor),
        error,
        flushed=part(estimate.flushed),
        scattering=scattering if estimate.scattering else None,
    )


def _divided_terms(terms: Terms, divisor: float) -> Terms:
    sizes = {
        name: getattr(terms, name) / divisor
        for name in ("magnitude", "total", "drift", "inherited")
    }
    if (own := terms.cancelling) is not None:
        variance, *shared = (v / divisor**2 for v in (own.variance, own.shared, own.in_lines))
        sizes["cancelling"] = Cancelling(
            own.worst / divisor, variance, own.lean, own.offset / divisor, *shared
        )
    return replace(terms, **sizes)
