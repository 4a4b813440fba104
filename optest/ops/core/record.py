"""All that optest knows of one op."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from optest.data.dtypes import DTYPES, Array, Kind
from optest.frozen import frozen
from optest.model.programs import Attrs, Shape, Step, UserOp, main_of
from optest.ops.core.attrs import Attr
from optest.ops.core.conventions import Choices, Convention
from optest.ops.core.distributions import Standing
from optest.ops.core.geometry import Elementwise, Geometry, GradientOf
from optest.ops.core.recipes import STANDARD_DATA, UPSTREAM, Recipes, pointwise
from optest.ops.core.templates import Template
from optest.syntax.problems import CaseError

FLOATS: tuple[Kind, ...] = ("float",)
NUMBERS: tuple[Kind, ...] = ("float", "int", "uint")
ANY_KIND: tuple[Kind, ...] = (*NUMBERS, "bool")


class DomainError(CaseError, ValueError):
    """From a reference: the case's values have no right answer, like an index out of range."""


@dataclass(frozen=True)
class Input:
    name: str
    data: Recipes = field(default_factory=pointwise)
    """By the name that a case's `data` gives. A name that is missing here means `random`."""
    dtype: str | Callable[[Attrs], str | None] | None = None
    """Where it does not follow the test's. A function may give None for the test's."""
    role: Literal["value", "index", "mask", "upstream", "shape", "parameter", "buffer"] = "value"
    optional: bool = False
    neutral: float | None = None
    """What the reference gets, as a 0-d array, where the input is left out. By default None."""
    variadic: bool = False
    """For the last input: any number more may follow it, named as `y2` and `y3` follow `y`."""
    by_keyword: bool = False
    may_repeat: bool = True
    """False where a stride of 0 would make its values invalid, as it would rising offsets."""

    def dtype_for(self, dtype: str, attrs: Attrs) -> str:
        return (self.dtype(attrs) if callable(self.dtype) else self.dtype) or dtype


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str | Callable[[Attrs], str | None] | None = None
    optional: bool = False
    overwrites: str = ""
    """The input that the op mutates into this output."""
    count: Callable[[Attrs], int] | None = None
    """For an op's only output: how many there are, named as `y2` and `y3` follow `y`."""
    is_counted: bool = False
    """The data decide the size of its first axis, and the geometry gives the most that can be."""

    def dtype_for(self, dtype: str, attrs: Attrs) -> str:
        if self.dtype == "working":
            return DTYPES[dtype].working.name
        return (self.dtype(attrs) if callable(self.dtype) else self.dtype) or dtype


@frozen
class Feature:
    """A dtype or a kind of value that an op once refused."""

    name: str
    summary: str
    is_used: Callable[[Step], bool]


@frozen
class Growth:
    """What an op has gained since its release. Only kernels that ask for it are given it."""

    inputs: tuple[Input, ...] = ()
    """The reference and the error model take these by keyword, with None for a default."""
    attrs: tuple[Attr, ...] = ()
    """They take these with defaults too."""
    outputs: tuple["Op", ...] = ()
    """Each is an op of one output, over some of this op's inputs and attrs."""
    values: tuple[Feature, ...] = ()


class Tracer(Protocol):
    """Of the user's own function, whose graph is known only once a step's shapes are."""

    def fitted(self, step: Step, operands: Callable[[Step], Sequence[Array]] | None) -> UserOp:
        """What a step with no outputs yet is to say of its reference. Raises ValueError."""

    def shapes(self, step: Step) -> Sequence[Shape]:
        """Of a traced step's outputs."""

    def steps(self, step: Step, keys: Iterator[int]) -> Sequence[Step]:
        """Those that stand for a traced step. The tensors between them take these keys."""

    def data(self, step: Step) -> Mapping[str, Recipes]:
        """By input."""

    def cost(self, step: Step) -> int:
        """Of judging a traced step, in elements."""


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    reference: Callable[..., Any]
    """`reference(*inputs, **attrs)` over float64, int64, uint64 or bool arrays, which it must not
    change. Gives the output or a tuple. An op with conventions is also handed `follow`."""
    error: Callable[..., Any] | None
    """`error(precision, outputs, *inputs, **attrs)`: how far a sound kernel may be off before it
    rounds its output, as an array, `Terms` or `Either` for each output. None if the op is exact."""
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...] = (Output("y"),)
    attrs: tuple[Attr, ...] = ()
    geometry: Geometry = field(default_factory=Elementwise)
    kinds: tuple[Kind, ...] = FLOATS
    conventions: tuple[Convention, ...] = ()
    wrt: tuple[str, ...] = ()
    """For `<op>_grad`: the forward inputs that its outputs are the gradients of."""
    accepts: Callable[..., Mapping[str, Array]] | None = None
    """For outputs with several right answers: `accepts(actual, expected, slack, *inputs, **attrs)`,
    with tuples of outputs, gives by output name the elements that are right, in place of comparing.
    `slack` is how far the errors of a chain's earlier steps may move each output."""
    random: bool = False
    """The op drops elements at random with probability `p`. The reference takes the kernel's
    choice, the output `mask`, as one more input: kept where it is above one half."""
    aliases: tuple[str, ...] = ()
    masks: bool = False
    """−inf in an input leaves that element out, as in a softmax."""
    arithmetic: Literal["", "sum", "product", "quotient"] = ""
    """It is one such operation, so it rounds even with no `error`, and a kernel may regroup it."""
    swing: Callable[[Array, Array], Array] | None = None
    """For a periodic op: `swing(x, error)` bounds the change that the ends of x ± error miss."""
    flops: Callable[[Step], int | None] | None = None
    """Only where the count is agreed: an `exp` has none."""
    derivative: Mapping[str, str] = field(default_factory=dict)
    """By input, its gradient as an expression of inputs, outputs, attrs and upstream gradients.
    Any other key names a value that they share. An input that is left out is null."""
    decomposition: Callable[..., Any] | None = None
    """`decomposition(graph, *inputs, **attrs)` over a graph's values. See `composed`."""
    partner: "Op | None" = None
    """The record of `<op>_grad`, where that is derived."""
    growth: Growth = field(default_factory=Growth)
    apart: Mapping[str, "Op"] = field(default_factory=dict)
    """By output, a step of glue that gives it alone, and splits along that output's own axes."""
    has_sketch: bool = False
    """Its error model heeds `Precision.sketch`."""
    usual_dtypes: tuple[str, ...] = ("float16", "bfloat16", "float32")
    """Those of an exam that names none."""
    is_worth_drawing: Callable[[Step, str], bool] = lambda step, data: True
    """False for a step and a name of data on which sound kernels need not agree."""
    carry: Callable[..., Array] | None = None
    """For an op that only moves elements: `carry(errors, inputs, **attrs)` moves their errors."""
    pullback: Callable[..., Any] | None = None
    """`pullback(step, upstream, name, **inputs)` gives that input's gradient, in a graph.
    `upstream` is a tuple where the output has a `count`."""
    tracer: "Tracer | None" = None
    forward: str = ""
    """The op whose gradient this is, where its name would suggest another."""
    distribution: Callable[..., Standing] | None = None
    """The op draws its one output at random, from its attr `seed`. In place of comparing,
    `distribution(precision, output, *inputs, **attrs)` says where a kernel's elements stand."""
    rounds_before_choosing: bool = False
    """Rounding decides which answers are right, so `accepts` is also handed `precision`."""

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(operand.name for operand in self.inputs)

    @cached_property
    def main_input(self) -> str:
        return main_of(self.input_names)

    @property
    def is_random(self) -> bool:
        return self.random or self.distribution is not None

    @property
    def upstream_name(self) -> str:
        return "d" + self.outputs[0].name

    @property
    def data_names(self) -> list[str]:
        own = [name for operand in self.inputs for name in operand.data]
        return list(dict.fromkeys([*STANDARD_DATA, *own]))

    @property
    def signature(self) -> str:
        inputs = [f"[{i.name}]" if i.optional else i.name + "..." * i.variadic for i in self.inputs]
        inputs += [f"[{operand.name}]" for operand in self.growth.inputs]
        attrs = "; " * bool(self.all_attrs) + ", ".join(map(str, self.all_attrs))
        outputs = [f"[{o.name}]" if o.optional else o.name for o in self.outputs]
        outputs[-1] += "..." * bool(self.outputs[-1].count)
        outputs += [f"[{name}]" for name in self.added_outputs]
        return f"{', '.join(inputs)}{attrs} -> {', '.join(outputs)}"

    @property
    def all_attrs(self) -> tuple[Attr, ...]:
        return self.attrs + self.growth.attrs

    @property
    def added_outputs(self) -> dict[str, "Op"]:
        return {op.outputs[0].name: op for op in self.growth.outputs}

    def templates(self, attrs: Attrs) -> list[Template]:
        """Its geometry's, less those that need a value which it refuses for an attr."""
        return [
            template
            for template in self.geometry.templates(attrs)
            if all(
                attr.accepts(template.attrs[attr.name])
                for attr in self.attrs
                if attr.name in template.attrs and attr.name not in template.sized_attrs
            )
        ]

    def first_conventions(self) -> dict[str, Choices]:
        """The keyword with which to call the reference where no convention is chosen."""
        return {"follow": Choices(op=self.name)} if self.conventions else {}

    def compute(self, inputs: Sequence[Array], attrs: Attrs, follow: Choices) -> tuple[Array, ...]:
        extra = (
            {"follow": Choices(follow.chosen, follow.asked, self.name)} if self.conventions else {}
        )
        return tuple(map(np.asarray, as_tuple(self.reference(*inputs, **attrs, **extra))))


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def gradient_of(
    forward: Op,
    inputs: str,
    reference: Callable[..., Any],
    error: Callable[..., Any] | None,
    *,
    wrt: str | None = None,
    conventions: tuple[Convention, ...] = (),
    data: Mapping[str, Recipes] | None = None,
    **fields: Any,
) -> Op:
    """The record of `<forward>_grad`, with the forward op's shapes, attrs and data.

    `inputs` lists, with spaces between, forward inputs, forward outputs and the upstream gradient.
    `wrt` defaults to all forward inputs. `data` replaces the recipes of some inputs.
    """
    known = {operand.name: operand for operand in forward.inputs}
    known[forward.upstream_name] = Input(forward.upstream_name, UPSTREAM, role="upstream")
    for name, recipes in (data or {}).items():
        known[name] = replace(known.get(name) or Input(name), data=recipes)
    differentiated = tuple(wrt.split()) if wrt else forward.input_names
    return Op(
        forward.name + "_grad",
        reference,
        error,
        inputs=tuple(known.get(name) or Input(name) for name in inputs.split()),
        outputs=tuple(Output("d" + name) for name in differentiated),
        attrs=forward.attrs,
        geometry=GradientOf(
            forward.geometry, forward.input_names, differentiated, forward.upstream_name
        ),
        conventions=conventions,
        wrt=differentiated,
        aliases=tuple(alias + "_grad" for alias in forward.aliases),
        masks=forward.masks,
        is_worth_drawing=forward.is_worth_drawing,
        **fields,
    )
