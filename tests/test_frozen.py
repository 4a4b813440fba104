"""`frozen` gives the methods that a frozen dataclass has."""

import inspect
import pickle
from dataclasses import field, replace

import pytest

from optest.frozen import frozen


@frozen
class Point:
    x: int
    tags: tuple = field(default_factory=tuple)
    note: str = field(default="", repr=False, compare=False)


@frozen
class Named(Point):
    name: str = "origin"

    def __repr__(self):
        return self.name


def test_equality_and_hashes_follow_the_compared_fields():
    assert len({Point(1), Point(1, note="other"), Point(2), Named(1), Named(1, name="a")}) == 4
    assert pickle.loads(pickle.dumps(Named(1))) == replace(Named(2), x=1)


def test_it_is_shown_and_called_as_a_dataclass_is():
    assert (repr(Point(1, note="hidden")), repr(Named(1))) == ("Point(x=1, tags=())", "origin")
    assert list(inspect.signature(Named).parameters) == ["x", "tags", "note", "name"]
    with pytest.raises(TypeError, match=r"Point.__init__\(\) missing 1 .* 'x'"):
        Point()
