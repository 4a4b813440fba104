"""One test: a program, where its inputs come from, and how to judge it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from optest.model.programs import Program, Shape
from optest.model.tolerances import Tolerances

Number = bool | int | float


@dataclass(frozen=True, slots=True)
class Generated:
    generator: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class NamedData:
    """The op's own data of this name, such as `edge`."""

    name: str


@dataclass(frozen=True, slots=True)
class Values:
    flat: tuple[Number, ...]


@dataclass(frozen=True, slots=True)
class DataFile:
    path: str
    digest: str


@dataclass(frozen=True, slots=True)
class Computed:
    expression: str


Source = Generated | NamedData | Values | DataFile | Computed


@dataclass(frozen=True, slots=True)
class Planned:
    """A tensor whose values are not made yet."""

    name: str
    shape: Shape
    dtype: str
    source: Source


@dataclass(frozen=True, slots=True)
class Rule:
    """A `skip` or `xfail` rule. Each field lists globs, and an empty one matches everything."""

    reason: str
    backends: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()

    def matches(self, test: "Test", backend: str) -> bool:
        # `torch` covers `torch:compile`, and an id may be written without its file.
        return (
            _any_glob(self.backends, backend, backend.rpartition(":")[0])
            and _any_glob(self.dtypes, test.dtype)
            and _any_glob(self.ids, test.id, test.local_id)
        )


def _any_glob(globs: tuple[str, ...], *names: str) -> bool:
    return not globs or any(fnmatchcase(name, glob) for glob in globs for name in names)


@dataclass(frozen=True, slots=True)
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

    @property
    def local_id(self) -> str:
        """The id without its file."""
        return self.id.rpartition("::")[2]
