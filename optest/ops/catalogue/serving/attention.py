"""Attention on packed tokens and on a paged cache, as in FlashAttention and vLLM."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.dot_product_attention import (
    NO_KEYS,
    QUERIES,
    SCALE,
    SOFTCAP,
    WINDOW,
    scores_fit,
)
from optest.ops.catalogue.serving import layouts
from optest.ops.catalogue.serving.sequences import Place, SequenceAttention
from optest.ops.core import attrs
from optest.ops.core.attrs import Attr
from optest.ops.core.geometry import AxisMap, Geometry, Shapes, Split
from optest.ops.core.recipes import UPSTREAM, Recipes, Site, ordinary
from optest.ops.core.record import DomainError, Input, Op, Output, gradient_of
from optest.ops.core.templates import COUNT, LENGTH, ONE, WIDTH, SizeClass, Template, templates

_LANDMARK = 128
SEQUENCES = (SizeClass("a few sequences", (3, 4, 6, 7)), ONE, SizeClass("many sequences", (17, 33)))
PAGE = (
    SizeClass("a usual page", (16, 32), is_aligned=True),
    SizeClass("an odd page", (3, 5)),
    ONE,
    SizeClass("a large page", (128, 256), is_aligned=True),
)
_PAGES = (SizeClass("a few pages", (2, 3, 5)), ONE, SizeClass("many pages", (17, 33, 67)))
_TOKENS = tuple(each for each in LENGTH if not each.is_very_long)


def check_ranks(shapes: Shapes, **axes: str) -> None:
    """Each of `axes` names an input's, with commas between."""
    for name, names in axes.items():
        if len(shapes[name]) != names.count(",") + 1:
            raise ValueError(f"{name} must be [{names}], but is {list(shapes[name])}")


def _check_heads(q: Shape, k: Shape, v: Shape) -> None:
    if k[:-1] != v[:-1] or q[-1] != k[-1] or not q[-1]:
        cause = "keys and values must agree but for their width, which is the queries' for keys"
        raise ValueError(f"{cause}; the three are {list(q)}, {list(k)} and {list(v)}")
    if not k[-2] or q[-2] % k[-2]:
        raise ValueError(f"the {q[-2]} heads of q do not divide among the {k[-2]} of the keys")


class _ByHeads(Geometry):
    """The first three inputs end in (heads, width), and the others say where sequences lie."""

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        maps: dict[str, AxisMap] = {name: (None,) * len(shape) for name, shape in shapes.items()}
        q, k, v = list(shapes)[:3]
        for name in (q, k, v):
            maps[name] = (*maps[name][:-2], 0, None)
        return Split(shapes[k][-2:-1], maps, (maps[q], maps[q][:-1]))


class Packed(_ByHeads):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        k = given.get("k", given.get("v", main))
        bounds = given.get("cu_seqlens_q", given.get("cu_seqlens_k", (5,)))
        return {"k": (*k[:-1], *main[-1:]), "v": k, "cu_seqlens_q": bounds, "cu_seqlens_k": bounds}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        check_ranks(
            shapes, **dict.fromkeys("qkv", "tokens, heads, width"), cu_seqlens_q="sequences + 1"
        )
        q, k, v, bounds = (shapes[name] for name in (*"qkv", "cu_seqlens_q"))
        _check_heads(q, k, v)
        if bounds != shapes["cu_seqlens_k"] or bounds[0] < 2:
            raise ValueError("cu_seqlens_q and cu_seqlens_k must have one length, of at least 2")
        return (*q[:2], v[2]), q[:2]

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        # Queries, keys, heads, heads of the keys, width, sequences.
        cases = [
            (1, 1, 1, 1, 1, 1),
            (19, 19, 4, 2, 8, 3),
            (5, 67, 2, 2, 16, 5),
            (37, 9, 3, 1, 8, 2),
        ]
        cases += [(259, 259, 2, 1, 64, 4), (3, 3, 2, 2, 8, 7), (0, 5, 2, 2, 8, 2)]
        return [
            {"q": (t, h, d), "k": (s, g, d), "cu_seqlens_q": (b + 1,)} for t, s, h, g, d, b in cases
        ]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        usual = "q=L,H*G,D k=S,H,D cu_seqlens_q=B+1"
        kinds = {"H": COUNT, "E": WIDTH, "B": SEQUENCES, "L": _TOKENS, "S": _TOKENS}
        across, widths = templates(usual, usual + " v=S,H,E", **kinds)
        return [replace(across, same={"L": "S"}), across, widths]


class Paged(_ByHeads):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        table = given.get("block_table", (*main[:1], 3))
        usual = (int(np.prod(table)) + 2, 16, *main[-2:])
        cache = given.get("k_cache", given.get("v_cache", usual))
        keys = (*cache[:-1], *main[-1:])
        return {"k_cache": keys, "v_cache": cache, "block_table": table, "seq_lens": main[:1]}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        if len(q := shapes["q"]) != 4:
            check_ranks(shapes, q="batch, heads, width")
        cache = "pages, page size, heads, width"
        check_ranks(
            shapes, k_cache=cache, v_cache=cache, block_table="batch, pages", seq_lens="batch"
        )
        _check_heads(q, shapes["k_cache"], shapes["v_cache"])
        if not q[0] == shapes["block_table"][0] == shapes["seq_lens"][0]:
            raise ValueError("q, block_table and seq_lens must have one batch size")
        if 0 in shapes["k_cache"][:2]:
            raise ValueError("the cache needs at least one page, of at least one token")
        return (*q[:-1], shapes["v_cache"][3]), q[:-1]

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        # Queries, the cache less its width, and the pages that a sequence may have.
        cases = [((1, 1, 1), (1, 1, 1), 1), ((6, 4, 16), (20, 16, 2), 3), ((7, 2, 8), (9, 5, 2), 4)]
        cases += [
            ((2, 8, 128), (70, 1, 1), 33),
            ((3, 2, 64), (7, 256, 1), 2),
            ((0, 2, 8), (3, 4, 2), 2),
        ]
        several: list[Any] = [*cases, ((6, 3, 4, 16), (20, 16, 2), 3)]
        return [{"q": q, "k_cache": (*k, q[-1]), "block_table": (q[0], n)} for q, k, n in several]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        rest = "k_cache=B*P+2,S,H,D block_table=B,P"
        texts = (
            f"q=B,H*G,D {rest}",
            f"q=B,L,H*G,D {rest}",
            f"q=B,H*G,D {rest} v_cache=B*P+2,S,H,E",
        )
        return templates(*texts, B=SEQUENCES, H=COUNT, L=COUNT, E=WIDTH, S=PAGE, P=_PAGES)


def _ranges(name: str, bounds: Array, total: int) -> Iterator[Array]:
    if bounds[0] != 0 or bounds[-1] != total or (np.diff(bounds) < 0).any():
        raise DomainError(f"{name} must rise from 0 to the number of tokens, {total}")
    return (np.arange(start, end) for start, end in pairwise(bounds))


def _packed_places(q: Array, k: Array, of_q: Array, of_k: Array) -> Iterator[Place]:
    return zip(
        _ranges("cu_seqlens_q", of_q, len(q)), _ranges("cu_seqlens_k", of_k, len(k)), strict=True
    )


def _paged_places(q: Array, cache: Array, table: Array, lengths: Array) -> Iterator[Place]:
    for row, length in enumerate(lengths):
        if not 0 <= length <= table.shape[1] * cache.shape[1]:
            raise DomainError(f"seq_lens holds {length}, which block_table has no room for")
        page, within = np.divmod(np.arange(length), cache.shape[1])
        pages = table[row, page]
        if (outside := pages[(pages < 0) | (pages >= len(cache))]).size:
            raise DomainError(
                f"block_table holds {outside[0]}, but the cache has {len(cache)} pages"
            )
        yield row if q.ndim == 4 else np.array([row]), (pages, within)


def _landmarks(draw: Draw, site: Site) -> Array:
    """Keys whose first feature is large and the same in all, which steering queries pick up."""
    return np.where(draw.position % max(site.shape[-1], 1) == 0, _LANDMARK, ordinary(draw, site))


def _offsets_of(tokens: str) -> Recipes:
    return layouts.from_shapes(
        lambda site, hard: layouts.offsets(site.shape[0] - 1, site.shapes[tokens][0], hard=hard)
    )


def _records(
    name: str, way: SequenceAttention, inputs: tuple[Input, ...], **fields: Any
) -> tuple[Op, Op]:
    causal = Attr("causal", attrs.flag, fields.pop("causal"), {"is_causal": attrs.flag})
    forward = Op(
        name,
        way.outputs,
        way.errors,
        inputs,
        (Output("out"), Output("lse", "working", optional=True)),
        (causal, SCALE, WINDOW, SOFTCAP),
        conventions=(NO_KEYS,),
        has_sketch=True,
        is_worth_drawing=lambda step, data: scores_fit(
            replace(step, attrs={"scale": step.attrs["scale"]}), data
        ),
        **fields,
    )
    names, wrt = " ".join(forward.input_names), " ".join(forward.input_names[:3])
    upstream = {"dout": {**UPSTREAM, "nonfinite": ordinary}}
    gradient = gradient_of(
        forward, f"{names} dout", way.gradients, way.gradient_errors, wrt=wrt, data=upstream
    )
    return forward, gradient


_Q = Input("q", {**QUERIES, "nonfinite": ordinary})
_KEYS, _VALUES = {"random": ordinary, "edge": _landmarks}, {"random": ordinary}
varlen_attention, varlen_attention_grad = _records(
    "varlen_attention",
    SequenceAttention(_packed_places),
    (
        *(_Q, Input("k", _KEYS), Input("v", _VALUES)),
        *(
            Input(f"cu_seqlens_{each}", _offsets_of(each), "int32", "index", may_repeat=False)
            for each in "qk"
        ),
    ),
    causal=False,
    geometry=Packed(),
    aliases=("flash_attn_varlen_func", "flash_attn_varlen"),
)
_UNUSED = {"nonfinite": layouts.nan_where_unused}
_TABLE = layouts.from_shapes(lambda site, hard: layouts.block_table(site.shapes, hard=hard))
_LENGTHS = layouts.from_shapes(lambda site, hard: layouts.lengths(site.shapes, hard=hard))
paged_attention, paged_attention_grad = _records(
    "paged_attention",
    SequenceAttention(_paged_places),
    (
        *(_Q, Input("k_cache", _KEYS | _UNUSED), Input("v_cache", _VALUES | _UNUSED)),
        *(
            Input("block_table", _TABLE, "int32", "index", may_repeat=False),
            Input("seq_lens", _LENGTHS, "int32", "index", may_repeat=False),
        ),
    ),
    causal=True,
    geometry=Paged(),
    aliases=("paged_decode",),
)
