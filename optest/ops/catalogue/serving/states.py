"""What is kept between calls of attention: partial results, and the cache."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.dot_product_attention import NO_KEYS
from optest.ops.catalogue.reduction.logits import exp_error
from optest.ops.catalogue.serving import layouts
from optest.ops.catalogue.serving.attention import PAGE, check_ranks
from optest.ops.core.bounds import Precision
from optest.ops.core.conventions import Choices
from optest.ops.core.geometry import Geometry, Shapes, Split, align, common_shape
from optest.ops.core.recipes import Recipes, Site, ordinary, pointwise, sprinkled
from optest.ops.core.record import ANY_KIND, DomainError, Input, Op, Output, gradient_of
from optest.ops.core.templates import COUNT, ROWS, WIDTH, Template, templates


class Merging(Geometry):
    """Each `lse` has the shape of the outputs, less their width."""

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {"lse_a": main[:-1], "lse_b": main[:-1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        out = common_shape({name: shapes[name] for name in ("out_a", "out_b")})
        if not out or not shapes["lse_a"] == shapes["lse_b"] == out[:-1]:
            raise ValueError(f"lse_a and lse_b must be {list(out[:-1])}: one for each row of out_a")
        return out, out[:-1]

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        rows = align(shapes["lse_a"], shapes["lse_a"])
        maps = {name: (*rows, None)[: len(shape)] for name, shape in shapes.items()}
        return Split(shapes["lse_a"], maps, (maps["out_a"], rows))

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        return [(1, 1, 1), (9, 3, 8), (67, 2, 136), (0, 2, 8), (2, 3, 5, 7), (33,)]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("M,G,D", "B,G,M,D")


def _shares(lse_a: Array, lse_b: Array) -> tuple[Array, Array, Array]:
    lse = np.logaddexp(lse_a, lse_b)
    a, b = (np.where(lse == -np.inf, 0, np.exp(each - lse))[..., None] for each in (lse_a, lse_b))
    return a, b, lse


def _merge(
    out_a: Array, lse_a: Array, out_b: Array, lse_b: Array, *, follow: Choices
) -> tuple[Array, Array]:
    a, b, lse = _shares(lse_a, lse_b)
    is_empty = (lse == -np.inf)[..., None]
    return follow.patch(NO_KEYS, is_empty, a * out_a + b * out_b, no_keys_nan=np.nan), lse


def _merge_error(
    precision: Precision,
    _: tuple[Array, Array],
    out_a: Array,
    lse_a: Array,
    out_b: Array,
    lse_b: Array,
) -> tuple[Array, Array]:
    """A kernel may subtract the merged lse, which is rounded at its own size."""
    a, b, lse = _shares(lse_a, lse_b)
    of_lse = 4 * precision.work * np.where(np.isfinite(lse), np.abs(lse), 0) + exp_error(
        precision, np.ones(())
    )
    error = np.zeros_like(out_a)
    for share, out in ((a, out_a), (b, out_b)):
        distance = np.where(share > 0, -np.log(share), 0)
        relative = of_lse[..., None] + exp_error(precision, distance) + 4 * precision.unit
        error += (share * relative + precision.tiny) * np.abs(out)
    return error, of_lse


def _log_sums(draw: Draw, site: Site) -> Array:
    """Far past where exp overflows or underflows, and −inf for a part with no keys."""
    values = ordinary(draw, site, 3) + draw.pick((0.0, 0.0, 200.0, -200.0, 1000.0))
    return sprinkled(draw, values, np.array(-np.inf), 0.2)


_LSE: Recipes = {"random": lambda draw, site: ordinary(draw, site, 3), "edge": _log_sums}
_PARTS: Recipes = {"random": ordinary}
merge_attention_states = Op(
    "merge_attention_states",
    _merge,
    _merge_error,
    (
        *(Input("out_a", _PARTS), Input("lse_a", _LSE, "float32")),
        *(Input("out_b", _PARTS), Input("lse_b", _LSE, "float32")),
    ),
    (Output("out"), Output("lse", "float32", optional=True)),
    geometry=Merging(),
    conventions=(NO_KEYS,),
    aliases=("merge_attn_states", "merge_state"),
    masks=True,
)


class MergingBack(Merging):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        return {**super().derive(main, given, attrs), "dlse": main[:-1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if (shapes["dout"], shapes["dlse"]) != (outputs := super().infer(shapes, attrs)):
            raise ValueError("dout must have the shape of out_a, and dlse that of lse_a")
        return outputs * 2

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        split = super().split(shapes, attrs)
        return split and replace(split, outputs=split.outputs * 2)


def _merge_grad(*inputs: Array) -> tuple[Array, ...]:
    out_a, lse_a, out_b, lse_b, dout, dlse = inputs
    a, b, _ = _shares(lse_a, lse_b)
    shift = (a * b * dout * (out_a - out_b)).sum(-1)
    return a * dout, a[..., 0] * dlse + shift, b * dout, b[..., 0] * dlse - shift


def _merge_grad_error(precision: Precision, _: Any, *inputs: Array) -> tuple[Array, ...]:
    """A kernel may take each part's distance from the merged output, which cancels."""
    out_a, lse_a, out_b, lse_b, dout, dlse = inputs
    a, b = _shares(lse_a, lse_b)[:2]
    ones, zeros = np.ones_like(a), np.zeros_like(a)
    of_merged = _merge_error(precision, _, out_a, lse_a, out_b, lse_b)[0]
    errors: list[Array] = []
    for share, own, parts in ((a, out_a, (ones, zeros)), (b, out_b, (zeros, ones))):
        of_share = _merge_error(precision, _, parts[0], lse_a, parts[1], lse_b)[0]
        terms = np.abs(dout) * (np.abs(own) + np.abs(a * out_a + b * out_b))
        of_terms = precision.sum(terms, (terms.ndim - 1,), roundings=2).bound()[..., 0]
        of_terms += (np.abs(dout) * of_merged).sum(-1)
        size = terms.sum(-1) + np.abs(dlse)
        of_sum = of_share[..., 0] * size + share[..., 0] * of_terms
        errors += of_share * np.abs(dout), of_sum
    return tuple(errors)


merge_attention_states_grad = replace(
    gradient_of(merge_attention_states, "out_a lse_a out_b lse_b", _merge_grad, _merge_grad_error),
    inputs=(
        *merge_attention_states.inputs,
        *(Input("dout", _PARTS, role="upstream"), Input("dlse", _PARTS, "float32", "upstream")),
    ),
    outputs=tuple(Output("d" + each.name, each.dtype) for each in merge_attention_states.inputs),
    geometry=MergingBack(),
)


class Storing(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        pages = given.get("k_cache", given.get("v_cache", (sum(main[:1]) // 16 + 2, 16)))[:2]
        values = given.get("v", main)
        return {"k_cache": (*pages, *main[1:]), "v_cache": (*pages, *values[1:]), "slots": main[:1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        tokens, cache = "tokens, heads, width", "pages, page size, heads, width"
        check_ranks(shapes, k=tokens, v=tokens, k_cache=cache, v_cache=cache, slots="tokens")
        k, v, keys, values, slots = (shapes[n] for n in ("k", "v", "k_cache", "v_cache", "slots"))
        if not k[0] == v[0] == slots[0] or (k[1:], v[1:], keys[:2]) != (
            keys[2:],
            values[2:],
            values[:2],
        ):
            raise ValueError(
                "k, v and slots must agree in tokens, and each cache with its tokens and the other"
            )
        return keys, values

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        pairs = zip(shapes["k"][1:], shapes["v"][1:], strict=True)
        domain = tuple(ours if ours == theirs else 1 for ours, theirs in pairs)
        tokens, cache = (None, 0, 1), (None, None, 0, 1)
        maps = {"k": tokens, "v": tokens, "k_cache": cache, "v_cache": cache, "slots": (None,)}
        return Split(domain, maps, (cache, cache), is_crossed=True)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        odd = {"k": (9, 2, 7), "v": (9, 2, 5), "k_cache": (4, 3, 2, 7)}
        return [(1, 1, 1), (5, 2, 8), (67, 3, 136), (0, 2, 8), odd]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        usual = "k=M,G,D k_cache=M//S+2,S,G,D"
        return templates(usual, usual + " v=M,G,E", S=PAGE, E=WIDTH, G=COUNT, M=ROWS)


def _store(k: Array, v: Array, k_cache: Array, v_cache: Array, slots: Array) -> tuple[Array, Array]:
    kept, room = slots >= 0, k_cache.shape[0] * k_cache.shape[1]
    if (slots >= room).any() or len(np.unique(slots[kept])) < kept.sum():
        raise DomainError(f"slots must differ and be below {room}, or be negative for padding")
    keys, values, place = k_cache.copy(), v_cache.copy(), np.divmod(slots[kept], k_cache.shape[1])
    keys[place], values[place] = k[kept], v[kept]
    return keys, values


def _slots(site: Site, hard: bool) -> Array:
    """The hard ones have the first slot and the last, and padding."""
    room, slots = int(np.prod(site.shapes["k_cache"][:2])), np.full(site.size, -1)
    order = layouts.shuffled(room)
    order = (
        np.array([*dict.fromkeys([room - 1, 0][:room] + order.tolist())], int) if hard else order
    )
    slots[:room] = order[: site.size]
    if hard:
        slots[2::3] = -1
    return slots


store_kv = Op(
    "store_kv",
    _store,
    None,
    (
        *(Input("k"), Input("v", pointwise(kinks=(1,)))),
        *(Input("k_cache", _PARTS), Input("v_cache", _PARTS)),
        Input("slots", layouts.from_shapes(_slots), "int64", "index", may_repeat=False),
    ),
    (Output("k_cache", overwrites="k_cache"), Output("v_cache", overwrites="v_cache")),
    geometry=Storing(),
    kinds=ANY_KIND,
    aliases=("reshape_and_cache_flash", "append_paged_kv_cache"),
)
