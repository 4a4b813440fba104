"""One test: a program, where its inputs come from, and how to judge it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from optest.frozen import frozen
from optest.model.programs import Program, Shape
from optest.model.tolerances import Tolerances

Number = bool | int | float


@frozen
class Generated:
    generator: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


@frozen
class NamedData:
    """The op's own data of this name, such as `edge`."""

    name: str
    """`edge+2` starts with the third of the patterns through which its rows take turns."""

    @property
    def recipe(self) -> str:
        return self.name.partition("+")[0]

    @property
    def turn(self) -> int:
        return int(self.name.partition("+")[2] or 0)


@frozen
class Values:
    flat: tuple[Number, ...]


@frozen
class DataFile:
    path: str
    digest: str
    bits: bool | None = field(default=None, repr=False)
    """Whether the file's integers are the dtype's bits. None where the case does not say."""
    key: str | None = field(default=None, repr=False)
    """Which tensor, in a file of several."""


@frozen
class Computed:
    expression: str


@frozen
class Made:
    """By the user's `function(rng, shape, dtype, **sizes)`."""

    path: str
    digest: str
    function: str
    sizes: Mapping[str, int] = field(default_factory=dict)


Source = Generated | NamedData | Values | DataFile | Computed | Made


@frozen
class Planned:
    """A tensor whose values are not made yet."""

    name: str
    shape: Shape
    dtype: str
    source: Source
    warning: str = field(default="", repr=False, compare=False)
    layout: str = ""
    """Its own, in place of the test's."""
    range: tuple[Number, Number] | None = None
    """Drawn values stay within these, which are included."""


@frozen
class Rule:
    """A `skip` or `xfail` rule. Each field lists globs, and an empty one matches everything."""

    reason: str
    backends: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    strict: bool = True
    """Whether a pass under this `xfail` is red."""

    def matches(self, test: "Test", backend: str) -> bool:
        return self.covers_backend(backend) and self.covers_test(test)

    def covers_backend(self, backend: str) -> bool:
        """`backend` is `name:mode`, and a glob with no mode covers all of them."""
        names = (backend, backend.rpartition(":")[0])
        return not self.backends or any(
            fnmatchcase(name, glob) or is_tail(glob, name)
            for glob in self.backends
            for name in names
        )

    def covers_test(self, test: "Test") -> bool:
        return (not self.dtypes or any(fnmatchcase(test.dtype, glob) for glob in self.dtypes)) and (
            not self.ids or any(_id_matches(glob, test) for glob in self.ids)
        )


def _id_matches(glob: str, test: "Test") -> bool:
    """An id may be written without its file, or with only the end of the file's path."""
    file, _, local = glob.rpartition("::")
    if file and fnmatchcase(test.local_id, local) and is_tail(unquoted(file), test.file):
        return True
    return fnmatchcase(test.id, glob) or fnmatchcase(test.local_id, glob)


def unquoted(file: str) -> str:
    """The path for which the first part of an id stands."""
    return unquote(file, errors="surrogateescape")


def is_tail(tail: str, path: str) -> bool:
    """Whether the whole path ends so, whichever folder is the current one."""
    return os.path.abspath(path).endswith(os.sep + os.path.normpath(tail).lstrip(os.sep))


@dataclass(frozen=True)
class Test:
    __test__ = False  # not a class for pytest to collect

    id: str
    file: str
    line: int
    name: str
    op: str
    dtype: str
    shape: Shape
    """The main input's."""
    variant: str
    """The attrs, data, layout and direction that tell this test from others of its shape."""
    program: Program
    inputs: tuple[Planned, ...]
    """In the order of drawing. May hold more than the program takes, where others depend on it."""
    tags: tuple[str, ...] = ()
    description: str = ""
    layout: str = "contiguous"
    seed: int = 0
    legacy_rng: bool = False
    tolerances: Tolerances = field(default_factory=Tolerances)
    expected: tuple[Planned, ...] = ()
    must_refuse: bool = False
    conventions: tuple[str, ...] = ()
    stored_golden: bool = True
    skip: tuple[Rule, ...] = ()
    xfail: tuple[Rule, ...] = ()
    timeout: float = 120.0
    deterministic: bool = False
    wiring: Mapping[str, Any] = field(default_factory=dict)
    """The case's keys that the steps do not give back: a `graph`, and inputs that are left out."""
    before: "Test | None" = None
    """Its kernel is called on this first, in the same process, and that call is not judged."""
    is_drawn: bool = False
    """It is one of an exam's many, among which an autotuned kernel's configurations are shared."""

    @property
    def warnings(self) -> list[str]:
        """What is doubtful in the case as it is written."""
        found = [each.warning for each in (*self.inputs, *self.expected) if each.warning]
        for step in self.program.steps:
            if step.user and step.user.untraced and not self.must_refuse:
                cause = f"{step.user.file} has {step.user.untraced}"
                found.append(f"untraced: {cause}, so the bound of {step.op} is only measured")
        return found

    @property
    def local_id(self) -> str:
        """The id without its file."""
        return self.id.rpartition("::")[2]
