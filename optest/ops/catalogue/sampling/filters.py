"""Filters that set all but the likeliest logits of each row to −inf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape, Step
from optest.ops.catalogue.movement.following import call, or_zero
from optest.ops.catalogue.reduction import logits
from optest.ops.catalogue.sampling.scores import LOGITS
from optest.ops.core.bounds import Either, Precision
from optest.ops.core.geometry import Geometry, Rowwise, Shapes, Split
from optest.ops.core.recipes import Site
from optest.ops.core.record import DomainError, Input, Op
from optest.ops.core.templates import LENGTH, Template, templates
from optest.ops.core.ties import is_same
from optest.ops.reference.graph import Value


class Filtering(Geometry):
    """Rows of logits, and a setting for each."""

    def __init__(self, setting: str) -> None:
        self.setting = setting

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {self.setting: main[:-1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        x, each = shapes["x"], shapes[self.setting]
        if not x or not x[-1]:
            raise ValueError(f"x {list(x)} needs a last axis with at least one logit")
        if each != x[:-1]:
            raise ValueError(f"{self.setting} must be {list(x[:-1])}, but is {list(each)}")
        return (x,)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        rows = tuple(range(len(shapes["x"]) - 1))
        return Split(shapes["x"][:-1], {"x": (*rows, None), self.setting: rows}, ((*rows, None),))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return Rowwise().edges(attrs)

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,N", N=tuple(each for each in LENGTH if each.values != (0,)))


@dataclass(frozen=True)
class Cut:
    """A sound kernel keeps the largest of each row, from `fewest` to `most`, and maybe equals."""

    x: Array
    ranked: Array
    """Each row, the largest first."""
    fewest: Array
    most: Array
    blur: Any = 0.0
    """Logits that are no further apart count as equal."""

    def may_keep(self) -> Array:
        last = np.take_along_axis(self.ranked, self.most - 1, -1)
        return np.asarray(~(self.x < last - self.blur))

    def must_keep(self) -> Array:
        """Those at the cut too, where there are no more of them than are needed."""
        last = np.take_along_axis(self.ranked, self.fewest - 1, -1)
        candidates = ~(self.x < last - self.blur)
        are_needed = candidates.sum(-1, keepdims=True) <= self.fewest
        return np.asarray((self.x > last + self.blur) | (candidates & are_needed))

    def either(self, y: Array) -> Either:
        other = np.where(y == -np.inf, self.x, -np.inf)
        return Either(0.0, np.where(self.may_keep() & ~self.must_keep(), other, y))

    def accepted(self, actual: Array, slack: Any) -> Array:
        is_kept, is_dropped = (
            is_same(actual, self.x, slack),
            is_same(actual, np.array(-np.inf), slack),
        )
        may_keep = self.may_keep() | np.isinf(slack)
        is_enough = (is_kept & may_keep).sum(-1, keepdims=True) >= self.fewest
        may_drop = ~self.must_keep() & (is_enough | ~may_keep)
        return np.asarray((is_kept & may_keep) | (is_dropped & may_drop))


def _ranked(x: Array) -> Array:
    return np.flip(np.sort(x), -1)


def _top_k(precision: Precision | None, x: Array, k: Array) -> Cut:
    if (k < 1).any():
        raise DomainError(f"k holds {k.min()}, but must be at least 1")
    count = np.minimum(k, x.shape[-1])[..., None]
    return Cut(x, _ranked(x), count, count)


def _top_p(precision: Precision | None, x: Array, p: Array) -> Cut:
    if (outside := p[~((p >= 0) & (p <= 1))]).size:
        raise DomainError(f"p holds {outside[0]}, but must be from 0 to 1")
    ranked = _ranked(x)
    weights = np.exp(ranked - ranked[..., :1])
    shares = weights / weights.sum(-1, keepdims=True)
    # From the small end, so that p = 1 keeps all that have any share.
    rest = np.flip(np.flip(shares, -1).cumsum(-1), -1) - (1 - p[..., None])
    doubt, blur = _doubts(precision, ranked, shares) if precision else (0.0, 0.0)
    fewest, most = (
        np.maximum(kept.sum(-1, keepdims=True), 1) for kept in (rest > doubt, ~(rest <= -doubt))
    )
    return Cut(x, ranked, fewest, most, blur)


def _doubts(precision: Precision, ranked: Array, shares: Array) -> tuple[Array, Array]:
    """How far a running sum of the shares may be off, and one share relative to another."""
    errors = logits.weight_errors(precision, ranked, (ranked.ndim - 1,))
    each = errors.each + 2 * precision.unit
    # An addition loses a rounding, or else its whole term. There are two sums, and one may rescale.
    summing = 3 * np.minimum(shares, precision.work).sum(-1, keepdims=True)
    stored = errors.stored_logsumexp + 3 * precision.unit
    doubt = 2 * (shares * each).sum(-1, keepdims=True) + summing + stored
    blur = 2 * np.where(shares > precision.tiny, each, 0).max(-1, keepdims=True)
    return np.nan_to_num(doubt), np.nan_to_num(blur)


def _filter_back(step: Step, dy: Value, name: str, x: Value, **_: Value) -> Value | None:
    if name != "x":
        return None
    y = Value(dy.graph, step.outputs["y"])
    is_masked = call("equal", x, -np.inf)
    passed = call("where", y > -np.inf, dy, call("where", is_masked, dy, 0))
    return or_zero(passed, is_masked)


def _filter(name: str, cut: Callable[..., Cut], setting: Input, *, keeps_equals: bool) -> Op:
    def reference(x: Array, each: Array) -> Array:
        exact = cut(None, x, each)
        kept = exact.may_keep()
        if not keeps_equals:
            ranks = np.argsort(np.argsort(-x, stable=True))
            kept = ranks < exact.most
        return np.where(kept, x, -np.inf)

    def accepts(actual: Any, _: Any, slack: Any, *inputs: Array, precision: Precision) -> Any:
        with np.errstate(all="ignore"):
            return {"y": cut(precision, *inputs).accepted(actual[0], slack[0])}

    return Op(
        name,
        reference,
        lambda precision, y, *inputs: cut(precision, *inputs).either(y),
        (Input("x", LOGITS), setting),
        geometry=Filtering(setting.name),
        accepts=accepts,
        rounds_before_choosing=True,
        masks=True,
        pullback=_filter_back,
    )


def _any_count(draw: Draw, site: Site) -> Array:
    length = site.shapes["x"][-1]
    return np.where(draw.position % 2, draw.integers(0, length), draw.integers(0, 50) % length) + 1


def _hard_count(draw: Draw, site: Site) -> Array:
    length = site.shapes["x"][-1]
    return draw.pick(np.clip([1, 2, 3, length // 2, length - 1, length], 1, length))


_COUNTS = {"random": _any_count, "edge": _hard_count}
top_k_filter = _filter(
    "top_k_filter", _top_k, Input("k", _COUNTS, "int32", "index"), keeps_equals=True
)
_SHARES = {
    "random": lambda draw, site: 0.05 + 0.94 * draw.uniform(),
    "edge": lambda draw, site: draw.pick((1e-9, 0.25, 0.5, 0.7, 0.9, 0.99, 1.0)),
}
top_p_filter = _filter("top_p_filter", _top_p, Input("p", _SHARES, "float32"), keeps_equals=False)
