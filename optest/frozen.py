"""A dataclass that is quick to define and to make, for the modules that every run imports."""

from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")
_OPTIONS = {"__init__": "init", "__repr__": "repr", "__eq__": "eq", "__hash__": "unsafe_hash"}
_NO_METHODS: dict[str, Any] = dict.fromkeys(_OPTIONS.values(), False)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """In place of `dataclass(frozen=True)`, whose compiling took a quarter of a short run.

    Each method is compiled when it is first used. It is mypy that refuses an assignment to a field,
    since a check at run time makes `__init__` several times slower. So it is not for a class of
    the public API.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # else `dataclass` asks for the signature
    dataclass(cls, **_NO_METHODS)
    for name in _OPTIONS:
        if vars(cls).get(name) is None:
            setattr(cls, name, _Deferred(cls, name))
    return cls


class _Deferred:
    def __init__(self, owner: type, name: str) -> None:
        self.owner = owner
        self.name = name

    def __get__(self, instance: object, kind: type | None = None) -> Any:
        """Takes the method from a subclass with the same fields, and gives way to it."""
        about = ("__doc__", "__module__", "__qualname__")
        twin = type("Twin", (self.owner,), {name: getattr(self.owner, name) for name in about})
        dataclass(twin, **_NO_METHODS | {_OPTIONS[self.name]: True})
        setattr(self.owner, self.name, method := vars(twin)[self.name])
        return method.__get__(instance, kind)
