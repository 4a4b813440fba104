"""The layers of a language model that people fuse."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.activation import records as activation
from optest.ops.catalogue.loss import records as loss
from optest.ops.catalogue.loss.recipes import targets_among
from optest.ops.catalogue.normalisation import recipes as normalised
from optest.ops.catalogue.serving.attention import check_ranks
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.bounds import Precision, Terms
from optest.ops.core.geometry import Elementwise, Geometry, Rowwise, Shapes, Split, unlike
from optest.ops.core.recipes import Recipes, Site, ordinary, pointwise
from optest.ops.core.record import DomainError, Input, Op, gradient_of
from optest.ops.core.templates import LENGTH, ROWS, Template, templates
from optest.ops.reference.composition import composed

geglu = composed(
    "geglu",
    {"out": "gelu(x, approximate=approximate) * y"},
    activation.swiglu.inputs,
    attrs=activation.gelu.attrs,
    geometry=Elementwise(),
    conventions=activation.gelu.conventions,
    aliases=("gelu_and_mul", "gelu_mul"),
)
softcap = composed(
    "softcap",
    {"y": "cap * tanh(x / cap)"},
    (Input("x", pointwise(sigma=30)),),
    attrs=(Attr("cap", attrs.positive, 30.0, {"softcap": attrs.positive}, (30, 50, 1, 0.7)),),
    aliases=("soft_cap", "logit_softcap"),
)
l2_normalize = composed(
    "l2_normalize",
    {"y": "x / sqrt(maximum(sum(x**2, axis=axis, keepdims=true), eps * eps))"},
    (Input("x", normalised.ROWS),),
    attrs=(
        attrs.axis_attr(-1),
        Attr("eps", attrs.positive, 1e-12, {"epsilon": attrs.positive}, (1e-6, 0.1)),
    ),
    geometry=Rowwise(),
    aliases=("normalize",),
)


class LookingUp(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"weight": (rows := unlike(11, main), unlike(7, (*main, rows)))}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        check_ranks(shapes, weight="entries, width")
        if not (entries := shapes["weight"][0]):
            raise ValueError("weight has no entries")
        if not -entries <= (attrs["padding_idx"] or 0) < entries:
            raise ValueError(f"padding_idx is none of the {entries} entries")
        return ((*shapes["index"], shapes["weight"][1]),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        index = (None,) * len(shapes["index"])
        maps = {"index": index, "weight": (None, 0)}
        return Split(shapes["weight"][1:], maps, ((*index, 0),), is_crossed=True)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        pairs = [((1,), (2, 1)), ((9,), (5, 33)), ((3, 67), (259, 8)), ((4099,), (3, 4))]
        pairs += [((2, 5), (7, 1031)), ((0,), (5, 8))]
        return [(), *({"index": index, "weight": weight} for index, weight in pairs)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("index=M weight=V,N", "index=B,M weight=V,N", V=_NOT_EMPTY)


def _embedding(index: Array, weight: Array, *, padding_idx: int | None) -> Array:
    if (outside := index[(index < 0) | (index >= len(weight))]).size:
        raise DomainError(f"index holds {outside[0]}, but weight has {len(weight)} entries")
    return np.asarray(weight[index])


def _embedding_grad(index: Array, weight: Array, dy: Array, *, padding_idx: int | None) -> Array:
    _embedding(index, weight[:, :0], padding_idx=padding_idx)
    total = np.zeros(weight.shape)
    np.add.at(total, index, dy)
    if padding_idx is not None:
        total[padding_idx] = 0
    return total


def _embedding_grad_error(
    precision: Precision, total: Array, index: Array, weight: Array, dy: Array, **settings: Any
) -> Terms:
    count, magnitude, fractions = (
        _embedding_grad(index, weight, each, **settings)
        for each in (np.ones_like(dy), np.abs(dy), (dy != np.rint(dy)) * 1.0)
    )
    return Terms(
        precision, count, magnitude, total, np.abs(total), fractions > 0, np.zeros_like(total)
    )


def _any_entry(draw: Draw, site: Site) -> Array:
    return draw.integers(0, site.shapes["weight"][0])


def _few_entries(draw: Draw, site: Site) -> Array:
    """The ends, often, so that many gradients meet in one row."""
    last = site.shapes["weight"][0] - 1
    return np.choose(draw.integers(0, 4), [last, 0, min(1, last), _any_entry(draw, site)])


_NOT_EMPTY = tuple(each for each in LENGTH if each.values != (0,))
embedding = Op(
    "embedding",
    _embedding,
    None,
    (
        Input("index", {"random": _any_entry, "edge": _few_entries}, "int64", "index"),
        Input("weight"),
    ),
    attrs=(Attr("padding_idx", attrs.or_null(attrs.integer), None, examples=(0, 1, -1)),),
    geometry=LookingUp(),
    aliases=("embedding_lookup",),
)
embedding_grad = gradient_of(
    embedding, "index weight dy", _embedding_grad, _embedding_grad_error, wrt="weight"
)


class Projecting(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"weight": (unlike(19, main), *main[-1:]), "target": main[:1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        check_ranks(shapes, x="tokens, features", weight="classes, features", target="tokens")
        x, weight = shapes["x"], shapes["weight"]
        if x[1] != weight[1]:
            raise ValueError(f"x {list(x)} and weight {list(weight)} must agree in features")
        return loss.cross_entropy.geometry.infer(
            {"x": (x[0], weight[0]), "target": shapes["target"]}, attrs
        )

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        cases = [(1, 1, 1), (9, 33, 7), (5, 16, 1031), (130, 7, 3), (3, 260, 67)]
        return [{"x": (m, k), "weight": (n, k)} for m, k, n in cases]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("x=M,K weight=N,K", N=_NOT_EMPTY, K=_NOT_EMPTY, M=ROWS)


def _class_weights(spread: float) -> Any:
    """So that the logits have about this standard deviation, however many features there are."""
    return lambda draw, site: ordinary(draw, site, spread / np.sqrt(max(site.shape[-1], 1)))


_CLASS_WEIGHTS: Recipes = {"random": _class_weights(2), "edge": _class_weights(40)}
linear_cross_entropy = composed(
    "linear_cross_entropy",
    {
        "logits": "x @ transpose(weight, axes=(1, 0))",
        "y": "cross_entropy(logits, target, reduction=reduction, ignore_index=ignore_index)",
    },
    (
        *(Input("x", {"random": ordinary}), Input("weight", _CLASS_WEIGHTS)),
        Input("target", targets_among(lambda site: site.shapes["weight"][0]), "int64", "index"),
    ),
    attrs=loss.cross_entropy.attrs,
    geometry=Projecting(),
    aliases=("fused_linear_cross_entropy",),
)
