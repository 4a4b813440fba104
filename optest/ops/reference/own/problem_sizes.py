"""Finds the small sizes at which a problem's model still runs, by trying them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from optest.model.programs import Shape
from optest.ops.core.templates import ONE, SizeClass, SizeKind

Sizes = dict[str, int]
Probe = Callable[[Mapping[str, int]], Sequence[Shape] | None]
"""Gives the shapes of the inputs and the parameters. None where the model refuses the sizes."""
_LEAST_VARIED = 16
"""A smaller constant is a kernel's size, a count of colours or the like, unless it is the batch."""
_SMALL = (2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64)
_CLASSES = (
    SizeClass("a short axis", (3, 5, 7)),
    SizeClass("a whole tile", (16, 32, 64, 128), is_aligned=True),
    SizeClass("a size just above a tile", (17, 33, 65)),
    SizeClass("a long axis", (1031, 2056), is_long=True),
)
_BATCH = (replace(_CLASSES[0], values=(2, 3, 5)), ONE, *_CLASSES[1:3])


class ProblemSizes:
    def __init__(self, stated: Mapping[str, int], probe: Probe) -> None:
        """Raises ValueError."""
        self.stated, self.probe = stated, probe
        large = [name for name, size in stated.items() if size >= _LEAST_VARIED]
        sizes = self._first_fit(large)
        settings = [name for name in large if self._changes_no_shape(sizes, name)]
        sizes = self._first_fit([name for name in large if name not in settings])
        self.batch = next((name for name in stated if self._is_batch(sizes, name)), None)
        self.base = sizes | (
            {self.batch: sizes.get(self.batch, stated[self.batch])} if self.batch else {}
        )
        self.same: dict[str, str] = {}
        """Sizes that must be equal to another."""
        self._tie()
        for name in [*self.drawn, *self.drawn]:
            fitting = (n for n in _SMALL if n < self.base[name] and self._fits(name, n))
            self.base = self._with(name, next(fitting, self.base[name]))

    @property
    def drawn(self) -> list[str]:
        return [name for name in self.base if name not in self.same]

    def _first_fit(self, names: Sequence[str]) -> Sizes:
        tried = sorted(self._reductions(names), key=lambda sizes: math.prod(sizes.values()))
        for sizes in tried:
            if self.probe(sizes) is not None:
                return sizes
        raise ValueError("the model runs at none of the smaller sizes")

    def _reductions(self, names: Sequence[str]) -> Iterator[Sizes]:
        """A cap keeps equal sizes equal, and a common divisor keeps their ratios too."""
        for step in (1 << bits for bits in range(2, 15)):
            yield {name: min(self.stated[name], step) for name in names}
            yield {
                name: min(self.stated[name], max(self.stated[name] // (step // 2), 4))
                for name in names
            }

    def _changes_no_shape(self, sizes: Sizes, name: str) -> bool:
        others = (self.probe(sizes | {name: size}) for size in (sizes[name] // 2, sizes[name] * 2))
        return next(filter(None, others), None) == self.probe(sizes)

    def _is_batch(self, sizes: Sizes, name: str) -> bool:
        size, shapes = sizes.get(name, self.stated[name]), self.probe(sizes)
        if not shapes or shapes[0][:1] != (size,):
            return False
        others = self.probe(sizes | {name: size + 1})
        return bool(others and others[0] == (size + 1, *shapes[0][1:]))

    def _with(self, name: str, size: int) -> Sizes:
        tied = (other for other, leader in self.same.items() if leader == name)
        return self.base | dict.fromkeys([name, *tied], size)

    def _fits(self, name: str, size: int) -> bool:
        return self.probe(self._with(name, size)) is not None

    def _tie(self) -> None:
        stuck = [name for name, size in self.base.items() if not self._fits(name, 2 * size)]
        for size in dict.fromkeys(self.stated[name] for name in stuck):
            alike = [name for name in stuck if self.stated[name] == size]
            if self.probe(self.base | {name: 2 * self.base[name] for name in alike}) is not None:
                self.same |= dict.fromkeys(alike[1:], alike[0])

    def kind_of(self, name: str) -> SizeKind:
        """No larger than is stated. A class that no size fits takes a multiple of the least."""
        least, taken = self.base[name], set[int]()
        classes = []
        for each in _BATCH if name == self.batch else _CLASSES:
            multiple = -(-each.values[0] // least) * least
            for sizes in (each.values, (multiple, multiple + least)):
                within = (n for n in sizes if n not in taken and n <= max(self.stated[name], 5))
                if values := tuple(size for size in within if self._fits(name, size)):
                    classes.append(replace(each, values=values))
                    taken.update(values)
                    break
        return tuple(classes) or (SizeClass("the stated size", (least,)),)
