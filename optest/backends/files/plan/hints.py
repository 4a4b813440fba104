"""The slips in a first backend file that would explain a failure."""

from collections.abc import Sequence

from optest.backends.files.format.entries import Entry
from optest.model.programs import Attrs, Step
from optest.ops.registry import record_of


def hints_for(entry: Entry, step: Step, attrs: Attrs, unpacked: Sequence[str]) -> tuple[str, ...]:
    """`unpacked` names the buffers of a 4-bit dtype."""
    hints = []
    if unused := _ignored(entry, step, attrs):
        advice = "pass it, or say under `when` what the kernel takes"
        hints.append(f"ignores {' and '.join(unused)}: {advice}")
    for name in unpacked:
        advice = f"if the kernel has two to a byte, write `bind: {{{name}: pack({name})}}`"
        hints.append(f"leaves each element of {name} in the low half of a byte: {advice}")
    return tuple(f"{entry.file}:{entry.line} {hint}" for hint in hints)


def _ignored(entry: Entry, step: Step, attrs: Attrs) -> list[str]:
    """The commonest slip: the kernel is for one value of an attr."""
    if step.user is not None or entry.command:
        return []
    texts = [*entry.arguments(), *entry.geometry(), *entry.settings(), *entry.bind.values()]
    texts += filter(None, [entry.when])
    defaults = {attr.name: attr.default for attr in record_of(step).attrs}
    defaults["keepdims"] = step.attrs.get("keepdims")  # it changes no value
    return [
        name
        for name, value in attrs.items()
        if value != defaults.get(name) and not any(text.mentions([name]) for text in texts)
    ]
