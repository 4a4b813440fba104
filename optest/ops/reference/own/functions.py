"""A plain function as a reference: its parameters give the inputs and the attrs."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optest.model.programs import Attrs, Step
from optest.ops.core.attrs import NO_DEFAULT, Attr, as_given
from optest.ops.core.geometry import DependsOnData, Geometry
from optest.ops.core.recipes import Recipes
from optest.ops.core.record import Input
from optest.ops.core.templates import Template, templates

Call = Callable[[Mapping[str, Any]], Any]
"""Takes arrays by the inputs' names."""
State = tuple[tuple[str, str], ...]
_GUARD = 1e-3
"""A default below this is taken for an eps."""


class OwnShapes(DependsOnData):
    def templates(self, attrs: Attrs) -> Sequence[Template]:
        """Nothing says that the user's kernel takes any other number of axes."""
        return templates("M,N")


@dataclass(frozen=True)
class Signature:
    inputs: tuple[Input, ...]
    attrs: tuple[Attr, ...]

    def arguments(
        self, arrays: Mapping[str, Any], attrs: Attrs
    ) -> tuple[list[Any], dict[str, Any]]:
        named = {i.name: arrays[i.name] for i in self.inputs if i.by_keyword and i.name in arrays}
        positional = [arrays.get(i.name) for i in self.inputs if not i.by_keyword]
        return positional, named | {attr.name: attrs[attr.name] for attr in self.attrs}


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    every = inspect.signature(function).parameters.values()
    return [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def signature_of(parameters: Iterable[inspect.Parameter], library: str) -> Signature:
    inputs, attrs = list[Input](), list[Attr]()
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY or (library == "torch" and _is_setting(each)):
            attrs.append(attr_of(each))
        else:
            inputs.append(Input(each.name, optional=each.default is None, by_keyword=bool(attrs)))
    return Signature(tuple(inputs), tuple(attrs))


def _is_setting(parameter: inspect.Parameter) -> bool:
    """PyTorch's users write `eps=1e-6` and `heads: int` among the tensors."""
    if parameter.default is not None and parameter.default is not parameter.empty:
        return True
    words = set(re.findall(r"\w+", str(parameter.annotation)))
    return "Tensor" not in words and not words.isdisjoint(("int", "float", "bool", "str"))


def attr_of(parameter: inspect.Parameter) -> Attr:
    """With other values for an exam, where some are sure to make sense."""
    name, default = parameter.name, parameter.default
    examples: tuple[Any, ...] = ()
    if isinstance(default, bool):
        examples = (not default,)
    elif isinstance(default, float) and default:
        examples = (0.01,) if 0 < default < _GUARD else (default * 0.75,)
    given = NO_DEFAULT if default is parameter.empty else default
    return Attr(name, as_given, given, examples=examples)


class Reference:
    """Also the base of modules and problems."""

    usual_dtypes: tuple[str, ...] = ("float16", "bfloat16", "float32")

    def __init__(self, member: Any, file: str, library: str) -> None:
        self.member, self.file, self.library = member, file, library
        self.signature = signature_of(parameters_of(member), library)

    @property
    def geometry(self) -> Geometry:
        return OwnShapes()

    @property
    def line(self) -> int:
        return getattr(getattr(self.member, "__code__", None), "co_firstlineno", 0)

    def bound(self, attrs: Attrs) -> Call:
        def call(arrays: Mapping[str, Any]) -> Any:
            positional, keywords = self.signature.arguments(arrays, attrs)
            return self.member(*positional, **keywords)

        return call

    def found_state(self, attrs: Attrs) -> State:
        """Its inputs beyond those of the call: each one's name, with its kind and its own name."""
        return ()

    def with_state(self, state: State) -> "Reference":
        return self

    def data(self, step: Step, drawn: Mapping[str, Recipes]) -> Mapping[str, Recipes]:
        """By input, given what its graph asks for."""
        return drawn
