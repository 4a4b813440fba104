"""The shapes that an op can take, as named sizes, and the classes of value that each size has."""

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Any

from optest.frozen import frozen
from optest.model.programs import Attrs, Shape
from optest.syntax.expressions import evaluate, parse

MAIN = ""
"""Stands for the op's main input, whatever its name."""


@frozen
class SizeClass:
    """Sizes that a kernel is likely to treat alike."""

    name: str
    values: tuple[int, ...]
    """Rising."""
    is_long: bool = False
    is_aligned: bool = False
    """A fast path may ask for it."""
    hides: bool = False
    """A test with such a size says little of the rest of its input."""
    is_very_long: bool = False
    """Too costly to meet anything but each kind of data."""


SizeKind = tuple[SizeClass, ...]
"""The plainest class first."""

EMPTY = SizeClass("an empty tensor", (0,), hides=True)
ONE = SizeClass("an axis of size 1", (1,), is_aligned=True)
_ONLY_ONE = replace(ONE, hides=True)
_FEW = SizeClass("a short axis", (3, 4, 5, 7, 8, 9))
_HANDFUL = replace(_FEW, values=(2, 3, 4))
_BELOW = SizeClass("a size just below a tile", (15, 31, 63, 127, 255))
_TILE = SizeClass("a whole tile", (16, 32, 64, 128, 256), is_aligned=True)
_ABOVE = SizeClass("a size just above a tile", (17, 33, 65, 129, 257))
_UNEVEN = SizeClass("an aligned size that is no power of two", (1376,), True, True)
_LONG = SizeClass("a long axis", (2051, 4099, 8219), True)
_VERY_LONG = SizeClass("a very long axis", (65_543,), True, is_very_long=True)
_MODEL = SizeClass("a size of a model", (768, 1024, 2048, 4096, 5120, 11_008, 32_000), True, True)

LENGTH: SizeKind = (
    *(replace(_FEW, values=(2, *_FEW.values)), _BELOW, _TILE, _ABOVE),
    *(_UNEVEN, _LONG, _MODEL, _VERY_LONG, _ONLY_ONE, EMPTY),
)
"""What a kernel tiles or sums over."""
ROWS: SizeKind = (_FEW, ONE, _TILE, _ABOVE, replace(_LONG, values=(1031, 2051)), _VERY_LONG, EMPTY)
"""How many rows there are, each of which is worked on alone."""
SOME_ROWS: SizeKind = (_FEW, ONE, replace(_ABOVE, values=(17, 33)))
BATCH: SizeKind = (_HANDFUL, ONE, EMPTY)
COUNT: SizeKind = (_HANDFUL, ONE)
WIDTH: SizeKind = (
    *(_FEW, replace(_BELOW, values=(15, 31, 63)), _TILE, replace(_ABOVE, values=(17, 33, 65, 129))),
    *(SizeClass(_UNEVEN.name, (24, 40, 80, 96, 160), is_aligned=True), _ONLY_ONE),
)
"""Of a head, or of an image's channels."""
IMAGE: SizeKind = (
    *(replace(_FEW, values=(5, 6, 7, 9)), replace(_TILE, values=(8, 16, 32))),
    *(replace(_ABOVE, values=(17, 33, 67)), _ONLY_ONE),
)
WINDOW: SizeKind = (SizeClass("an odd window", (3, 5, 7)), SizeClass("an even window", (2, 4)), ONE)

_BY_LETTER = {"B": BATCH, "G": COUNT, "M": ROWS, "C": WIDTH, "D": WIDTH}


@frozen
class Sized:
    """A template's attr that follows from its sizes: an expression, as `(M, 2 * N)`."""

    text: str


@frozen
class Template:
    """One arrangement of an op's shapes. Inputs that it leaves out follow from the others."""

    text: str
    """As `a=M,K b=K,N`, or `M,N` for the main input. An item may be an expression with attrs."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Those that go with it, such as the axis along which `N` lies."""
    kinds: Mapping[str, SizeKind] = field(default_factory=dict)
    """Where they differ from: B a batch, G a count, M rows, C and D widths, any other a length."""
    same: Mapping[str, str] = field(default_factory=dict)
    """Sizes that take another's value, as a square's sides do."""

    @cached_property
    def shapes(self) -> dict[str, tuple[str, ...]]:
        return split_shapes(self.text)

    @cached_property
    def sized_attrs(self) -> dict[str, str]:
        return {name: each.text for name, each in self.attrs.items() if isinstance(each, Sized)}

    def attrs_for(self, sizes: Mapping[str, int]) -> dict[str, Any]:
        found = {n: evaluate(parse(text), sizes, {}) for n, text in self.sized_attrs.items()}
        return {**self.attrs, **found}

    def kind_of(self, name: str) -> SizeKind:
        return self.kinds.get(name) or _BY_LETTER.get(name, LENGTH)

    def size_names(self, attrs: Collection[str]) -> list[str]:
        texts = itertools.chain(*self.shapes.values(), self.sized_attrs.values())
        names = re.findall(r"[A-Za-z_]\w*", ",".join(texts))
        return [name for name in dict.fromkeys(names) if name not in attrs]

    def shapes_for(self, main: str, sizes: Mapping[str, int], attrs: Attrs) -> dict[str, Shape]:
        known = {**attrs, **sizes}
        return {
            name or main: tuple(
                sizes.get(item) or evaluate(parse(item), known, {}) for item in items
            )
            for name, items in self.shapes.items()
        }

    def of_input(self, name: str, attrs: Attrs) -> "Template":
        """Just this input, as the main one, with numbers in place of these attrs."""
        text = ",".join(self.shapes.get(name, self.shapes.get(MAIN, ())))
        text = re.sub(r"[A-Za-z_]\w*", lambda word: str(attrs.get(word[0], word[0])), text)
        names = Template(text).size_names(())
        same = {a: b for a, b in self.same.items() if a in names and b in names}
        return Template(text, kinds=self.kinds, same=same)


def split_shapes(text: str) -> dict[str, tuple[str, ...]]:
    words = (word.rpartition("=") for word in text.split() or [""])
    return {name: tuple(filter(None, items.split(","))) for name, _, items in words}


def templates(*texts: str, **kinds: SizeKind) -> list[Template]:
    return [Template(text, kinds=kinds) for text in texts]


def along_axes(axes: Mapping[str, Any], **kinds: SizeKind) -> list[Template]:
    """From each template's text to its `axis`."""
    return [Template(text, {"axis": axis}, kinds) for text, axis in axes.items()]


ANY_RANK = templates("N", "M,N", "G,M,N", "B,G,M,N", "B,G,C,M,N", "B,G,2,C,M,N")
