"""Reads einsum's equations, and gives the shapes that they take."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optest.model.programs import Attrs, Shape
from optest.ops.catalogue.linear.products import is_large
from optest.ops.core.geometry import Geometry, Shapes, Split, unlike
from optest.ops.core.templates import BATCH, LENGTH, SOME_ROWS, WIDTH, Template

_TERM = r"[A-Za-z]*(\.\.\.)?[A-Za-z]*"
_USUAL = (
    *("ik,kj->ij", "bhqd,bhkd->bhqk", "bik,bkj->bji", "ijk,kjl->li", "ij,ij->i", "i,j->ij"),
    *("...ik,jk->...ij", "kj,ik", "ij,k->i"),
)


def _terms(equation: str) -> tuple[list[str], str]:
    """Without an arrow, the output has the letters that occur once, in the order of ASCII."""
    left, arrow, right = equation.replace("...", ".").partition("->")
    once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
    return left.split(","), right if arrow else "." * ("." in left) + "".join(once)


def equation(value: Any) -> str:
    text = value.replace(" ", "") if isinstance(value, str) else "?"
    if not re.fullmatch(rf"{_TERM}(,{_TERM})*(->{_TERM})?", text):
        raise ValueError('must be letters for each input and the output, as "ik,kj->ij" is')
    inputs, output = _terms(text)
    for letter in output.replace(".", ""):
        if output.count(letter) > 1 or letter not in "".join(inputs):
            raise ValueError(f"must have its output's {letter} once there, and in some input")
    return text


def input_names(count: int) -> list[str]:
    return ["a", "b", *(f"b{number}" for number in range(2, count))][:count]


@dataclass(frozen=True)
class Subscripts:
    """An equation for inputs of known shapes, with letters in place of any ellipsis."""

    inputs: Sequence[str]
    output: str
    sizes: dict[str, int]

    @classmethod
    def of(cls, text: str, shapes: Sequence[Shape]) -> "Subscripts":
        terms, output = _terms(text)
        if len(terms) != len(shapes):
            fix = "; write `b: null` to leave b out" * (len(terms) == 1)
            raise ValueError(f"'{text}' is for {len(terms)} inputs, not {len(shapes)}{fix}")
        spare = "".join(letter for letter in string.ascii_letters if letter not in text)
        inputs, sizes, most = [], dict[str, int](), 0
        for name, term, shape in zip(input_names(len(terms)), terms, shapes, strict=True):
            hidden = max(len(shape) - len(term) + 1, 0) * ("." in term)
            letters, most = term.replace(".", spare[:hidden][::-1]), max(most, hidden)
            if len(letters) != len(shape):
                raise ValueError(f"{name} {list(shape)} does not fit '{term.replace('.', '...')}'")
            for letter, size in zip(letters, shape, strict=True):
                known = sizes.get(letter, 1)
                if size != shape[letters.index(letter)] or (
                    1 not in (size, known) and size != known
                ):
                    label = letter if letter in text else "an axis of ..."
                    raise ValueError(f"{label} is {known}, but also {size} in {name}")
                sizes[letter] = known if size == 1 else size
            inputs.append(letters)
        return cls(inputs, output.replace(".", spare[:most][::-1]), sizes)

    def __str__(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"

    @property
    def summed(self) -> list[str]:
        return [letter for letter in self.sizes if letter not in self.output]


class Contracting(Geometry):
    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        terms = _terms(attrs["equation"])[0]
        by_name = dict(zip(input_names(len(terms)), terms, strict=True))
        known: dict[str, Shape] = {}
        for name, shape in {"a": main, **given}.items():
            front, _, back = by_name.get(name, "").partition(".")
            known |= zip(front, zip(shape), strict=False)
            known |= zip(back[::-1], zip(shape[::-1]), strict=False)
            if "." in by_name.get(name, ""):
                known["."] = shape[len(front) : len(shape) - len(back)]
        for letter in "".join(terms):
            known.setdefault(letter, (unlike(3, sum(known.values(), ())),))
        return {name: sum((known[letter] for letter in term), ()) for name, term in by_name.items()}

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        found = Subscripts.of(attrs["equation"], list(shapes.values()))
        return (tuple(found.sizes[letter] for letter in found.output),)

    def split(self, shapes: Shapes, attrs: Attrs) -> Split | None:
        found = Subscripts.of(attrs["equation"], list(shapes.values()))
        is_crossed = len(shapes) > 1 and any(map(is_large, shapes.values()))
        cut = found.output if is_crossed else found.output[:-1]

        def along(letters: str, shape: Shape) -> tuple[int | None, ...]:
            pairs = zip(letters, shape, strict=True)
            return tuple(cut.index(at) if at in cut and size != 1 else None for at, size in pairs)

        maps = dict(zip(shapes, map(along, found.inputs, shapes.values()), strict=True))
        out = self.infer(shapes, attrs)[0]
        return Split(out[: len(cut)], maps, (along(found.output, out),), is_crossed)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        terms = _terms(attrs["equation"])[0]
        letters, found = list(dict.fromkeys("".join(terms)))[::-1], []
        for last in ((1, 1, 1), (7, 5, 3), (16, 16, 16), (65, 17, 9), (2, 259, 3), (4, 0, 3), (0,)):
            sizes = dict.fromkeys(letters, 2) | dict(zip(letters, last, strict=False))
            shapes = (tuple(sizes[letter] for letter in term) for term in terms)
            found.append(dict(zip(input_names(len(terms)), shapes, strict=True)))
        return found

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        given = attrs.get("equation")
        return list(map(_template, [given] if isinstance(given, str) else _USUAL))


def _template(text: str) -> Template:
    """The last size that is summed over may be long, and at most two others are wide."""
    terms, output = _terms(text)
    letters = list(dict.fromkeys("".join(terms)))
    summed = [letter for letter in letters if letter not in output]
    in_order = [*summed[-1:], *output[::-1], *summed[:-1]]
    names = dict(zip(in_order, "KNMPQRSTUVWXYZABCDEFGHIJLO", strict=False))
    kinds = dict.fromkeys(names.values(), BATCH) | {"K": LENGTH, "N": WIDTH, "M": SOME_ROWS}
    shapes = (",".join(names.get(letter, "2") for letter in term) for term in terms)
    words = map("=".join, zip(input_names(len(terms)), shapes, strict=True))
    return Template(" ".join(words), {"equation": text}, kinds)
