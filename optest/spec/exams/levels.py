"""How hard an exam is, and how much work one of its tests may be."""

from optest.frozen import frozen


@frozen
class Cost:
    elements: int
    """In the largest tensor."""
    work: int
    """The product of all named sizes, which for a matmul is its count of multiplications."""

    def within(self, budget: "Cost") -> bool:
        return self.elements <= budget.elements and self.work <= budget.work

    def with_room_for(self, smallest: "Cost") -> "Cost":
        """A kernel that takes only large inputs still gets several sizes."""
        return Cost(max(self.elements, 16 * smallest.elements), max(self.work, 32 * smallest.work))


@frozen
class Level:
    strength: int
    """In each dtype, every choice of this many factors' values is in some test."""
    budget: Cost
    long_sizes: int
    """The most that one test has."""


LEVELS = {
    "quick": Level(1, Cost(1 << 16, 1 << 21), 1),
    "standard": Level(2, Cost(1 << 19, 1 << 24), 1),
    "thorough": Level(3, Cost(1 << 22, 1 << 28), 2),
}
"""Each holds the tests of the one before it."""
AUTO = "auto"
"""In a case: `standard`, but `quick` where only backends that come with optest sit it."""
MODEST = Cost(1 << 15, 1 << 20)
"""A test above this takes smaller sizes of the same classes, where there are any."""
LARGE = Cost(1 << 21, 1 << 24)
"""For the one test that is past the grid, or the single thread, that serves smaller tensors."""
UNLIMITED = Cost(1 << 62, 1 << 62)
