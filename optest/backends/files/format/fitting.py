"""Checks an entry against its op's signature, which needs no test."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from optest.backends.files.format.calls import names_in, placeholders, read_expression
from optest.backends.files.format.entries import Call, Entry, Expression
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.plan.arrangements import bind_functions
from optest.backends.files.plan.values import ARITHMETIC, call_functions
from optest.model.programs import Step
from optest.ops.core.forms import inputs_of
from optest.ops.core.record import Op
from optest.syntax.problems import Problems, error_at, suggest

_CONSTANTS = ("true", "false", "null", "inf", "nan")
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
    return Signature(
        inputs_of(op, list(asked)),
        (*(output.name for output in op.outputs), *added),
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
    own = {*entry.scratch, *entry.defines, *entry.tune, *entry.bind.keys() - rebound}
    return {*entry.takes, *used} - own


def inplace_of(entry: Entry, overwrites: Mapping[str, str]) -> Mapping[str, str]:
    """Unless the entry says otherwise, what an op mutates is overwritten."""
    if "inplace" in entry.lines or not overwrites:
        return entry.inplace
    passed = passed_names(entry)
    return {output: name for output, name in overwrites.items() if output not in passed}


def passed_names(entry: Entry) -> list[str]:
    """The names that the calls hand over or assign to: every buffer that the kernel can reach."""
    results = filter(None, (call.result for call in entry.calls))
    return list(dict.fromkeys([*_argument_names(entry), *results]))


def _argument_names(entry: Entry) -> list[str]:
    return [name for each in entry.arguments() for name in names_in(each.tree, measured=False)]


def check_fit(entry: Entry, signature: Signature, problems: Problems) -> None:
    _Fit(entry, signature, problems).check()


class _Fit:
    def __init__(self, entry: Entry, signature: Signature, problems: Problems) -> None:
        self.entry = entry
        self.signature = signature
        self.problems = problems
        self.tensors = (*signature.inputs, *signature.outputs)
        self.sources = {name: {name} for name in self.tensors}
        """The op's tensors behind each name of a buffer."""
        self.scalars = (*signature.attrs, *entry.tune, "dtype")

    def check(self) -> None:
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
        self._expressions((scratch.shape for scratch in entry.scratch.values()), known)
        for name in entry.scratch.keys() & known:
            self._report("scratch", f"'{name}' is already a name", "call the buffer otherwise")
        known += [*entry.scratch, *KINDS[entry.type].nulls]
        self._expressions([*entry.arguments(), *entry.geometry()], known)
        for word in entry.command:
            self._expressions(placeholders(word), [*known, *COMMAND_NAMES])
        self._roles()
        if self.problems.count == before:
            self._outputs()
        if KINDS[entry.type].compiled:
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
                    self.problems.add(error_at(expression, f"unknown name '{name}'", fix))
            for node in ast.walk(expression.tree):
                if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) not in functions:
                    fix = suggest(name, [f for f in functions if not f.startswith("ref_")])
                    self.problems.add(error_at(expression, f"unknown function '{name}'", fix))

    def _binds(self) -> None:
        for name, expression in self.entry.bind.items():
            self._expressions([expression], [*self.sources, *self.scalars], bind_functions("bool"))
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
        entry, name = self.entry, call.result or ""
        if call.grid:
            cause, fix = "a kernel with a `grid` returns nothing", f"pass {name} to it"
        elif not KINDS[entry.type].compiled:
            cause, fix = "a Python function's results need no names", f"remove '{name} ='"
        elif name not in written:
            cause, fix = f"'{name}' is not an output of {entry.op}", suggest(name, written)
        elif name in (*_argument_names(entry), *entry.inplace):
            cause, fix = f"{name} is both returned and passed", "keep one"
        else:
            return
        self.problems.add(error_at(call, cause, fix))

    def _outputs(self) -> None:
        entry = self.entry
        passed = passed_names(entry)
        inplace = inplace_of(entry, self.signature.overwrites)
        reached = {*passed, *(name for name, over in inplace.items() if over in passed)}
        for output in self.signature.outputs:
            holders = sorted(name for name in reached if output in self.sources.get(name, ()))
            if len(holders) > 1:
                self._report("call", f"{output} is passed twice, as {' and '.join(holders)}")
            elif not holders and entry.takes_pointers and output not in self.signature.optional:
                overwritten = f"`inplace: {{{output}: {self.signature.inputs[0]}}}`"
                fix = f"pass it, or write {overwritten}, or `{output} =` before the call"
                self._report("call", f"the call has no place for the output {output}", fix)

    def _arguments(self, known: Collection[str]) -> None:
        for call in self.entry.calls:
            if call.keywords:
                self.problems.add(error_at(call, f"type {self.entry.type} takes no keywords"))
            for argument in call.arguments:
                if all(name in (*known, *_CONSTANTS) for name in names_in(argument.tree)):
                    self._cast(argument, argument.tree)

    def _cast(self, argument: Expression, node: ast.expr) -> None:
        nulls = ("null", *KINDS[self.entry.type].nulls)
        match node:
            case ast.IfExp(body=body, orelse=otherwise):
                parts = [body, otherwise]
            case ast.BinOp(left=left, op=ast.Add()):
                parts = [left]
            case ast.Call(func=ast.Name(id="struct" | "ref_struct")):
                parts = [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.Call(func=ast.Name(id=name)) if name not in ARITHMETIC:
                parts = []
            case ast.Name(id=name) if name in (*self.sources, *self.entry.scratch, *nulls):
                parts = []
            case _:
                text = ast.unparse(node)
                fix = f"cast it, as in int32({text}), int64({text}) or float32({text})"
                self.problems.add(error_at(argument, f"'{text}' has no C type", fix))
                parts = []
        for part in parts:
            self._cast(argument, part)
