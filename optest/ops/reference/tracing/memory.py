"""Lets a reference work in place and through views, though each value of a graph is made once."""

from dataclasses import dataclass, field

from optest.ops.reference.graph import Value
from optest.ops.reference.tracing import moves
from optest.ops.reference.tracing.strides import Layout


@dataclass(eq=False)
class Memory:
    """What one allocation of the reference holds now. Its tensors are layouts within it."""

    value: Value
    dtype: str
    """The reference's own."""
    is_written: bool = False
    _views: dict[Layout, Value] = field(default_factory=dict)

    def read(self, layout: Layout) -> Value:
        if layout not in self._views:
            self._views[layout] = moves.view(self.value, layout)
        return self._views[layout]

    def write(self, layout: Layout, new: Value) -> None:
        self.value = moves.written(self.value, layout, new)
        self.is_written, self._views = True, {}
