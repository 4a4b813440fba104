"""Names what a reference returns and changes as the op's outputs."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from optest.data.dtypes import DTYPES
from optest.model.programs import Step, UserOp

T = TypeVar("T")


@dataclass(frozen=True)
class Result(Generic[T]):
    value: T
    dtype: str
    """The reference's own."""
    input: str = ""
    """The input that it is, where the reference returns one that it has changed."""


@dataclass
class Results(Generic[T]):
    """Of one call."""

    returned: list[Result[T]]
    changed: dict[str, Result[T]] = field(default_factory=dict)
    """By input."""
    casual: Collection[str] = ()
    """Inputs that a cast to their own dtype handed on, and that another dtype would have copied."""

    def named(self, step: Step) -> UserOp:
        """The step's `user`, with the outputs and the changes that its case leaves open."""
        user = step.user
        assert user is not None
        declared = [name for name, _ in user.outputs]
        meant = declared or [name for name in self.changed if name not in self.casual]
        overwritten = tuple(name for name in self.changed if name in meant)
        clobbered = tuple(name for name in self.changed if name not in meant)
        user = replace(user, overwritten=overwritten, clobbered=clobbered)
        if declared or (user.arrays == "numpy" and len(self.returned) == 1):
            return user
        stem, outputs = "out" if "y" in step.inputs else "y", dict[str, str]()
        for each in self.returned:
            count = sum(name not in overwritten for name in outputs)
            name = each.input if each.input in overwritten else stem + str(count + 1) * bool(count)
            outputs[name] = each.dtype
        outputs |= {name: self.changed[name].dtype for name in overwritten}
        usual = "float64" if user.arrays == "numpy" and DTYPES[step.dtype].is_float else step.dtype
        return replace(
            user, outputs=tuple((n, "same" if d == usual else d) for n, d in outputs.items())
        )

    def in_order(self, user: UserOp, op: str) -> list[Result[T]]:
        """One for each output. Raises ValueError."""
        names = [name for name, _ in user.outputs] or ["y"]
        others = [each for each in self.returned if each.input not in user.overwritten]
        if len(others) != (count := len(names) - len(user.overwritten)):
            raise MiscountError(f"{op} returns {len(others)} outputs, but the case expects {count}")
        return [self.changed[name] if name in user.overwritten else others.pop(0) for name in names]


class MiscountError(ValueError):
    pass
