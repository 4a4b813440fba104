"""Checks an entry against its op's signature, which needs no test."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from optest.backends.files.format.calls import (
    DOT,
    as_written,
    names_in,
    placeholders,
    read_expression,
)
from optest.backends.files.format.entries import Call, Entry, Expression, Text
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.plan.packing import WORDS, bind_functions
from optest.backends.files.plan.values import ARITHMETIC, call_functions
from optest.model.programs import Step
from optest.ops.core.features import COUNT, further_outputs
from optest.ops.core.forms import inputs_of
from optest.ops.core.record import Op
from optest.syntax.expressions import ATTRIBUTES
from optest.syntax.problems import Problems, error_at, suggest

_CONSTANTS = ("true", "false", "null", "inf", "nan")
OF_A_TENSOR = ("dtype", "device")
"""What a Python call may also ask of a tensor."""
COMMAND_NAMES = ("manifest", "folder", "op", "python")


@dataclass(frozen=True)
class Signature:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    optional: tuple[str, ...]
    attrs: tuple[str, ...]
    overwrites: Mapping[str, str]

    def __str__(self) -> str:
        attrs = "; " + ", ".join(self.attrs) if self.attrs else ""
        return f"{', '.join(self.inputs)}{attrs} -> {', '.join(self.outputs)}"


def signature_of(op: Op | Step, entry: Entry) -> Signature:
    """With those of the op's added parts that the entry asks for."""
    if isinstance(op, Step):
        outputs, inputs = op.outputs.items(), dict.fromkeys([*(op.order or ()), *op.inputs])
        optional = tuple(name for name, tensor in outputs if tensor.optional)
        overwrites = {name: tensor.overwrites for name, tensor in outputs if tensor.overwrites}
        return Signature(tuple(inputs), tuple(op.outputs), optional, tuple(op.attrs), overwrites)
    asked = asked_names(entry)
    added = tuple(name for name in op.added_outputs if name in asked)
    added += (COUNT,) * (COUNT in asked and any(output.is_counted for output in op.outputs))
    return Signature(
        inputs_of(op, list(asked)),
        (*(output.name for output in op.outputs), *further_outputs(op, asked), *added),
        (*(output.name for output in op.outputs if output.optional), *added),
        tuple(attr.name for attr in op.all_attrs if attr in op.attrs or attr.name in asked),
        {output.name: output.overwrites for output in op.outputs if output.overwrites},
    )


def asked_names(entry: Entry) -> set[str]:
    """Those that the entry takes or uses, and does not define itself."""
    expressions = [*entry.arguments(), *entry.geometry(), *entry.bind.values()]
    expressions += [each for word in entry.command for each in placeholders(word)]
    used = {
        name for each in filter(None, [*expressions, entry.when]) for name in names_in(each.tree)
    }
    rebound = {name for name, each in entry.bind.items() if name in names_in(each.tree)}
    used |= set(returned_names(entry)) - set(kept_names(entry))
    own = {*entry.scratch, *entry.defines, *entry.tune, *entry.bind.keys() - rebound}
    own |= set(kept_names(entry))
    return {*entry.takes, *used} - own


def inplace_of(entry: Entry, overwrites: Mapping[str, str]) -> Mapping[str, str]:
    """Unless the entry says otherwise, what an op mutates is overwritten."""
    if "inplace" in entry.lines or not overwrites:
        return entry.inplace
    passed = [*passed_names(entry), *returned_names(entry)]
    return {output: name for output, name in overwrites.items() if output not in passed}


def passed_names(entry: Entry) -> list[str]:
    """The names that the calls hand over or assign to: every buffer that the kernel can reach."""
    results = returned_names(entry) if KINDS[entry.type].compiled else ()
    kept = kept_names(entry)
    return [n for n in dict.fromkeys([*_argument_names(entry), *results]) if n not in kept]


def returned_names(entry: Entry) -> list[str]:
    """Those before an `=` in `call`."""
    return [name for call in entry.calls if not call.is_setup for name in call.target_names]


def kept_names(entry: Entry) -> list[str]:
    """Those under which one Python call hands a value to a later one."""
    if entry.type != "python":
        return []
    kept, assigned = list[str](), set[str]()
    for call in entry.calls:
        used = [name for each in call.expressions() for name in names_in(each.tree)]
        roots = (as_written(name).partition(".")[0] for name in (call.name, *used))
        kept += assigned.intersection(roots)
        assigned.update(() if call.is_setup else call.target_names)
    return kept


def makes_objects(entry: Entry) -> bool:
    """It calls what an earlier call made, so its inputs may be that object's parameters."""
    kept = kept_names(entry)
    return any(c.calls_its_value or c.name.partition(".")[0] in kept for c in entry.calls)


def source_constants(entry: Entry, own: Collection[str]) -> list[Text]:
    """`own` are the names of the op and the entry."""
    return [each for each in entry.constants if each.text not in own]


def _argument_names(entry: Entry) -> list[str]:
    return [name for each in entry.arguments() for name in names_in(each.tree, measured=False)]


def check_fit(
    entry: Entry, signature: Signature, problems: Problems, *, types: bool = True
) -> None:
    """Without `types`, only whether the entry is about these tensors and attrs."""
    _Fit(entry, signature, problems).check(types)


class _Fit:
    def __init__(self, entry: Entry, signature: Signature, problems: Problems) -> None:
        self.entry = entry
        self.signature = signature
        self.problems = problems
        self.tensors = (*signature.inputs, *signature.outputs)
        self.sources = {name: {name} for name in self.tensors}
        """The op's tensors behind each name of a buffer."""
        self.constants: list[str] = []
        self.scalars = (*signature.attrs, *entry.tune, "dtype")

    def check(self, types: bool) -> None:
        entry, before = self.entry, self.problems.count
        self._expressions(filter(None, [entry.when]), [*self.tensors, *self.scalars], ARITHMETIC)
        self._binds()
        known = [*self.sources, *self.scalars]
        for setting in entry.settings():
            if setting.mentions(set(known) - entry.tune.keys()):
                with self.problems.gathering():
                    expression = read_expression(setting, setting.text)
                    self._expressions([expression], [*known, *entry.defines, *entry.scratch])
        known += entry.defines
        constants = [each.text for each in entry.constants]
        self._expressions((each.shape for each in entry.scratch.values()), [*known, *constants])
        for name in entry.scratch.keys() & known:
            self._report("scratch", f"'{name}' is already a name", "call the buffer otherwise")
        known += [*entry.scratch, *KINDS[entry.type].nulls]
        self.constants = [each.text for each in source_constants(entry, known)]
        self._attributes(known)
        self._expressions(entry.geometry(), [*known, *constants])
        known += [*self.constants, *kept_names(entry)]
        self._expressions(entry.arguments(), known)
        for word in entry.command:
            self._expressions(placeholders(word), [*known, *COMMAND_NAMES])
        self._roles()
        if self.problems.count == before:
            self._outputs()
        if types and KINDS[entry.type].compiled:
            self._arguments(known)

    def _report(self, key: str, cause: str, fix: str = "") -> None:
        self.problems.add(error_at(self.entry.at(key), cause, fix))

    def _expressions(
        self,
        expressions: Iterable[Expression],
        names: Collection[str],
        functions: Collection[str] = tuple(call_functions("float32")),
    ) -> None:
        for expression in expressions:
            for name in names_in(expression.tree):
                if name not in names and name not in _CONSTANTS:
                    close = suggest(name, names)
                    fix = close if "mean" in close else f"{self.entry.op} has {self.signature}"
                    fix = "write null" if name in ("NULL", "nullptr") else fix
                    self.problems.add(
                        error_at(expression, f"unknown name '{as_written(name)}'", fix)
                    )
            for node in ast.walk(expression.tree):
                if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) not in functions:
                    fix = suggest(name, [f for f in functions if not f.startswith("ref_")])
                    cause = f"unknown function '{as_written(name + '(')[:-1]}'"
                    self.problems.add(error_at(expression, cause, fix))

    def _attributes(self, known: Collection[str]) -> None:
        for constant in source_constants(self.entry, known):
            owner, _, attribute = constant.text.partition(DOT)
            if owner in (*self.sources, *self.entry.scratch) and attribute not in OF_A_TENSOR:
                fix = suggest(attribute, [*ATTRIBUTES, *OF_A_TENSOR])
                cause = f"unknown attribute '{as_written(attribute)}'"
                self.problems.add(error_at(constant, cause, fix))

    def _binds(self) -> None:
        for name, expression in self.entry.bind.items():
            known = [*self.sources, *self.scalars, *WORDS]
            self._expressions([expression], known, bind_functions("bool"))
            used = names_in(expression.tree, measured=False)
            sources = {source for each in used for source in self.sources.get(each, ())}
            if sources & set(self.signature.inputs) and sources & set(self.signature.outputs):
                cause = f"{name} holds both inputs and outputs"
                self.problems.add(error_at(expression, cause, "bind them apart, and use `inplace`"))
            self.sources[name] = sources

    def _roles(self) -> None:
        entry, outputs = self.entry, set(self.signature.outputs)
        written = [name for name, sources in self.sources.items() if sources & outputs]
        read = [name for name in self.sources if name not in written]
        named_outputs = [rule.output for rule in entry.tolerance.entries]
        for key, names, options, what in (
            ("zero", entry.zero, [*written, *entry.scratch], "an output or a scratch buffer"),
            ("inplace", entry.inplace, written, "an output"),
            ("inplace", entry.inplace.values(), read, "an input"),
            ("clobbers", entry.clobbers, [*read, *(f"d{name}" for name in written)], "an input"),
            ("format", filter(None, entry.format), self.tensors, "a tensor"),
            ("tolerance", filter(None, named_outputs), self.signature.outputs, "an output"),
        ):
            for name in names:
                # A default may name what only some of the file's ops have.
                if name not in options and not (key in entry.inherited and key != "inplace"):
                    self._report(
                        key, f"'{name}' is not {what} of {entry.op}", suggest(name, options)
                    )
        for call in (call for call in entry.calls if call.result):
            self._result(call, written)
        if len(set(entry.inplace.values())) < len(entry.inplace):
            self._report("inplace", "two outputs overwrite the same input")
        for name in entry.inplace.keys() & set(entry.zero):
            self._report("zero", f"{name} overwrites an input, so it cannot start as zeros")

    def _result(self, call: Call, written: Collection[str]) -> None:
        entry, kept = self.entry, kept_names(self.entry)
        for name in call.target_names or ["_"] * KINDS[entry.type].compiled:
            if call.grid:
                cause, fix = "a kernel with a `grid` returns nothing", f"pass {name} to it"
            elif call.unpacks and KINDS[entry.type].compiled:
                cause, fix = "a compiled function returns one number", "pass the other outputs"
            elif name in (*self.sources, *self.scalars, *entry.scratch) and name not in written:
                cause, fix = f"'{name}' is not an output of {entry.op}", "name the value otherwise"
            elif name not in written and name not in kept:
                cause, fix = f"'{name}' is not an output of {entry.op}", suggest(name, written)
                if "mean" not in fix and entry.type == "python":
                    fix = "write _ for a value that is not used"
            elif name in (*_argument_names(entry), *entry.inplace) and name not in kept:
                cause, fix = f"{name} is both returned and passed", "keep one"
            else:
                continue
            self.problems.add(error_at(call, cause, fix))

    def _outputs(self) -> None:
        entry = self.entry
        passed = passed_names(entry)
        inplace = inplace_of(entry, self.signature.overwrites)
        reached = {*passed, *(name for name, over in inplace.items() if over in passed)}
        returned = returned_names(entry) if entry.type == "python" else []
        for output in self.signature.outputs:
            holders = sorted(name for name in reached if output in self.sources.get(name, ()))
            if len(holders) > 1:
                self._report("call", f"{output} is passed twice, as {' and '.join(holders)}")
            elif not holders and self._is_not_returned(output):
                cause = f"no call returns {output}, and none is passed it"
                self._report("call", cause, "name it before `=`")
            elif (
                not holders
                and entry.takes_pointers
                and not returned
                and output not in self.signature.optional
            ):
                overwritten = f"`inplace: {{{output}: {self.signature.inputs[0]}}}`"
                fix = f"pass it, or write {overwritten}, or `{output} =` before the call"
                self._report("call", f"the call has no place for the output {output}", fix)

    def _is_not_returned(self, output: str) -> bool:
        """Where the last call's results have names, no output is found by its place."""
        entry = self.entry
        if entry.type != "python" or output in self.signature.optional:
            return False
        named = any(output in self.sources.get(name, ()) for name in returned_names(entry))
        return not named and any(
            (entry.calls[-1].targets, entry.calls[-1].grid and returned_names(entry))
        )

    def _arguments(self, known: Collection[str]) -> None:
        for call in self.entry.calls:
            if call.arguments.keywords:
                self.problems.add(error_at(call, f"type {self.entry.type} takes no keywords"))
            for argument in call.arguments.positional if call.name else ():
                if all(name in (*known, *_CONSTANTS) for name in names_in(argument.tree)):
                    self._cast(argument, argument.tree)

    def _is_constant(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self.constants

    def _cast(self, argument: Expression, node: ast.expr) -> None:
        nulls = ("null", *KINDS[self.entry.type].nulls)
        match node:
            case ast.IfExp(body=body, orelse=otherwise):
                parts = [body, otherwise]
            case ast.Starred() | ast.List(elts=[ast.Starred()]):
                parts = []
            case ast.Name(id=name) if name in self.constants:
                parts = []
            case ast.BinOp(left=left, op=ast.Add()) if not self._is_constant(left):
                parts = [left]
            case ast.Call(func=ast.Name(id="struct" | "ref_struct")):
                parts = [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.Call(func=ast.Name(id=name)) if name not in (*ARITHMETIC, "tensor"):
                parts = []
            case ast.Name(id=name) if name in (*self.sources, *self.entry.scratch, *nulls):
                parts = []
            case _:
                text = as_written(ast.unparse(node))
                fix = f"cast it, as in int32({text}), int64({text}) or float32({text})"
                self.problems.add(error_at(argument, f"'{text}' has no C type", fix))
                parts = []
        for part in parts:
            self._cast(argument, part)
