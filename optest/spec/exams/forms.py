"""The arrangements of shapes that an exam draws from: the case's own, or else its op's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from optest.ops.core.attrs import with_defaults
from optest.ops.core.templates import LENGTH, ROWS, SizeKind, Template
from optest.spec.cases import Case
from optest.spec.sizes import Sizes, written_sizes


@dataclass(frozen=True, eq=False)
class Form:
    kinds: Mapping[str, SizeKind]
    """By the name of each size that is drawn."""
    template: Template | None = None
    """None where the case writes the shapes."""
    entry: int = 0
    """Which of the case's `shapes` it is, where there are any."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    same: Mapping[str, str] = field(default_factory=dict)
    """Sizes that take another's value."""

    def all_sizes(self, drawn: Sizes) -> dict[str, int]:
        return {**drawn, **{name: drawn[other] for name, other in self.same.items()}}

    def attrs_for(self, drawn: Sizes) -> Mapping[str, Any]:
        if self.template and self.attrs:
            return self.template.attrs_for(self.all_sizes(drawn))
        return self.attrs


def size_names(case: Case) -> set[str]:
    return {name for form in forms_of(case) for name in (*form.kinds, *form.same)}


def forms_of(case: Case) -> list[Form]:
    step = case.chain[0]
    attrs = with_defaults(step.op.all_attrs, case.attrs[0][0] | step.attrs)
    has_shaped_input = any(declared.shape is not None for declared in case.inputs.values())
    entries = [entry for entry, _ in case.shapes] or [{} if has_shaped_input else "edge"]
    forms: list[Form] = []
    for number, entry in enumerate(entries):
        if entry == "edge":
            forms += (form_of(each, attrs) for each in step.op.templates(attrs))
        else:
            forms.append(Form(dict(_written_kinds(case, number)), entry=number))
    return forms


def form_of(template: Template, attrs: Mapping[str, Any]) -> Form:
    kinds = {name: template.kind_of(name) for name in template.size_names(attrs)}
    drawn = {name: kind for name, kind in kinds.items() if name not in template.same}
    return Form(drawn, template, attrs=template.attrs, same=template.same)


def _written_kinds(case: Case, entry: int) -> Iterator[tuple[str, SizeKind]]:
    """A kernel is likeliest to tile, or sum over, an axis that is some input's last."""
    for name, is_last in written_sizes(case.leaf, entry).items():
        yield name, LENGTH if is_last else ROWS
