"""The router of a mixture of experts: each token's best experts, and their weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.activation import records as activations
from optest.ops.catalogue.movement import settings
from optest.ops.catalogue.movement.following import call
from optest.ops.catalogue.movement.ranking import is_only_use
from optest.ops.catalogue.movement.shapes import Ranking
from optest.ops.catalogue.normalisation import records as normalisations
from optest.ops.catalogue.sampling.scores import LOGITS
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import Shapes, Split
from optest.ops.core.record import Input, Op, Output
from optest.ops.core.templates import SizeClass, Template, templates
from optest.ops.reference.autodiff import pull_back
from optest.ops.reference.estimates import distance
from optest.ops.reference.graph import Value

_EXPERTS = (
    SizeClass("a few experts", (8, 9, 12)),
    SizeClass("a power of two of experts", (16, 32, 64, 128, 256), is_aligned=True),
    SizeClass("an uneven number of experts", (33, 60, 72, 160, 257, 384)),
    SizeClass("very many experts", (512, 1031)),
)


class Routing(Ranking):
    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        return super().infer(shapes, {**attrs, "axis": -1})

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        return super().split(shapes, {**attrs, "axis": -1})

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,E", E=_EXPERTS)


def _scores(x: Array, scoring: str, follow: Choices) -> Array:
    if scoring == "sigmoid":
        return np.asarray(activations.sigmoid.reference(x))
    return np.asarray(normalisations.softmax.reference(x, axis=-1, follow=follow))


def _moe_topk(
    x: Array, *, k: int, renormalize: bool, scoring: str, follow: Choices
) -> tuple[Array, Array]:
    indices = np.argsort(-x, stable=True)[..., :k]
    picked = np.take_along_axis(_scores(x, scoring, follow), indices, -1)
    return picked / picked.sum(-1, keepdims=True) if renormalize else picked, indices


class _Standings:
    """Every expert's score, and the interval in which a kernel may find it."""

    def __init__(self, precision: Precision, x: Array, scoring: str) -> None:
        self.scores = _scores(x, scoring, Choices())
        op, axis = (
            (activations.sigmoid, {})
            if scoring == "sigmoid"
            else (normalisations.softmax, {"axis": -1})
        )
        assert op.error is not None
        errors = op.error(precision, self.scores, x, **axis)
        self.errors = np.nan_to_num(errors) + precision.unit * self.scores + 4 * precision.tiny

    def at(self, indices: Array) -> tuple[Array, Array]:
        scores, errors = (np.take_along_axis(a, indices, -1) for a in (self.scores, self.errors))
        return scores, errors


def _moe_topk_error(
    precision: Precision, outputs: Any, x: Array, *, k: int, renormalize: bool, scoring: str
) -> tuple[Array, Array]:
    standings = _Standings(precision, x, scoring)
    scores, errors = standings.at(np.argsort(-x, stable=True)[..., : k + 1])
    is_close = np.zeros((*x.shape[:-1], k + 1), bool)
    is_close[..., 1 : scores.shape[-1]] = ~(-np.diff(scores) > errors[..., 1:] + errors[..., :-1])
    unsure = (is_close[..., 1:] | is_close[..., :-1]) * float(x.shape[-1])
    scores, errors = scores[..., :k], errors[..., :k]
    if renormalize:
        total, off = (each.sum(-1, keepdims=True) for each in (scores, errors))
        moved = (errors + outputs[0] * off) / np.maximum(total - off, precision.tiny)
        errors = moved + (3 * precision.unit + k * precision.work) * outputs[0]
    return errors, unsure


def _true_experts(
    actual: Any,
    expected: Any,
    slack: Any,
    x: Array,
    *,
    precision: Precision,
    renormalize: bool,
    scoring: str,
    k: int,
) -> dict[str, Array]:
    """An expert is right if it is chosen once, and rounding could give it the rank that it has."""
    is_valid, safe = is_only_use(actual[1], x.shape, -1)
    with np.errstate(all="ignore"):
        standings = _Standings(precision, x, scoring)
        (found, one), (due, other) = standings.at(safe), standings.at(expected[1])
        inherited = 2 * slack[0] * (due.sum(-1, keepdims=True) if renormalize else 1)
        is_misplaced = distance(found, due) > one + other + inherited
    return {"indices": is_valid & (~is_misplaced | (np.asarray(slack[1]) > 0))}


def _moe_topk_back(step: Step, dy: Value, name: str, x: Value) -> Value | None:
    """Through the experts that the kernel chose."""
    graph = dy.graph
    chosen = call("cast", Value(graph, step.outputs["indices"]), to="int64")
    upstream = dy if dy.tensor.dtype == step.dtype else call("cast", dy, to=step.dtype)
    start = len(graph.steps)
    weights = call("gather", call(step.attrs["scoring"], x), chosen, axis=-1)
    if step.attrs["renormalize"]:
        weights = weights / call("sum", weights, axis=-1, keepdims=True)
    return pull_back(graph, graph.steps[start:], [(weights.tensor, upstream)], [x.tensor])[0]


_SCORING = settings.one_of("softmax", "sigmoid")
_COUNT_SPELLINGS = dict.fromkeys(("topk", "top_k"), attrs.positive_count)
moe_topk = Op(
    "moe_topk",
    _moe_topk,
    _moe_topk_error,
    (Input("x", LOGITS),),
    (Output("weights", "working"), Output("indices", "int32")),
    (
        Attr("k", attrs.positive_count, 2, _COUNT_SPELLINGS, (2, 1, 3, 6, 8)),
        Attr("renormalize", attrs.flag, False),
        Attr("scoring", _SCORING, "softmax", {"scoring_func": _SCORING}, ("softmax", "sigmoid")),
    ),
    Routing(),
    conventions=normalisations.softmax.conventions,
    accepts=_true_experts,
    rounds_before_choosing=True,
    aliases=("topk_softmax", "fused_topk"),
    masks=True,
    pullback=_moe_topk_back,
)
