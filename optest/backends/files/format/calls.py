"""Reads `call` and other expressions from their text."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from optest.backends.files.format.entries import Arguments, Call, Expression, Sequel, Text
from optest.syntax.expressions import ATTRIBUTES, ExpressionError, checked, syntax_tree
from optest.syntax.problems import InputError, Located, error_at

_WORD = r"[^\W\d]\w*"
_DOTTED = rf"(?:::)?{_WORD}(?:(?:::|\.){_WORD})*"
_NAME = re.compile(_DOTTED)
_TARGETS = re.compile(rf"\(?\s*(\*?{_DOTTED}(?:\s*,\s*\*?{_WORD})*\s*,?)\s*\)?\s*=(?!=)\s*")
_ADDRESS_OF = re.compile(r"([(,=]\s*)&\s*(\w+)\s*\(")
_NAMESPACE = re.compile(r"""(\[[^][]*\]|'[^']*'|"[^"]*")|(?<=\w)::(?=[^\W\d])""")
# These may stand in a name, so `ops::RELU` and `torch.half` can each be one.
_COLONS, DOT = "\N{UNDERTIE}", "\N{MIDDLE DOT}"
_C_HABITS = {
    r"&&|\|\||!(?!=)": "write and, or, not",
    r"\?": "write `a if condition else b`",
    r"\(\s*(unsigned|u?int\w*|long|float|double|size_t)\s*\*?\s*\)\s*[\w(]": "cast as in int32(n)",
}
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
"""In the words of a command."""


def as_written(text: str) -> str:
    """The user's spelling of a name or expression that was changed to be parsed."""
    return re.sub(r"\bref_(?=\w+\()", "&", text).replace(_COLONS, "::").replace(DOT, ".")


def is_qualified(name: str) -> bool:
    return _COLONS in name or DOT in name


def read_expression(place: Located, text: str) -> Expression:
    return replace(_expression(place, _tree(place, text, text), text), text=text)


def _tree(place: Located, text: str, written: str) -> ast.expr:
    # C's `&struct(...)` is not in the syntax of expressions, so it becomes `ref_struct(...)`.
    text = _ADDRESS_OF.sub(r"\1ref_\2(", _NAMESPACE.sub(lambda m: m[1] or _COLONS, text))
    try:
        return syntax_tree(text, written)
    except ExpressionError as error:
        raise _unreadable(place, written, str(error)) from None


def _expression(place: Located, tree: ast.expr, written: str) -> Expression:
    try:
        checked(tree, written)
    except ExpressionError as error:
        raise _unreadable(place, written, str(error)) from None
    text = as_written(ast.unparse(tree))
    if isinstance(tree, ast.Starred):
        tree = ast.List([tree], ast.Load())
    return Expression(place.file, place.line, text, tree)


def spreads(argument: Expression) -> bool:
    return argument.text.startswith("*")


def _unreadable(place: Located, text: str, cause: str) -> InputError:
    fix = next((fix for habit, fix in _C_HABITS.items() if re.search(habit, text)), "")
    return error_at(place, cause, fix)


def read_call(place: Located, text: str, *, is_python: bool = False) -> Call:
    """`name(arguments)`, with any names before `=`, namespaces and template arguments."""
    call, text = _with_targets(place, text)
    if "<<<" in text:
        raise error_at(place, "a call has no <<<...>>>", "write `grid` and `block` beside it")
    name = _NAME.match(text)
    rest, template = text[name.end() :].lstrip() if name else "", None
    if rest.startswith("<"):
        pieces, rest = _template_arguments(rest)
        template = tuple(Text(place.file, place.line, piece) for piece in pieces)
    if name is None or not rest.startswith("("):
        raise error_at(place, f"'{text}' is not a call", "write it as relu(x, y, int32(x.size))")
    first, *sequels = _Chain(place, text, is_python).links(_tree(place, "f" + rest, text))
    if sequels and not is_python:
        raise error_at(place, f"'{text}' is not one call", "write several calls as a list")
    assert isinstance(first, Arguments)
    return replace(call, name=name[0], template=template, arguments=first, sequels=tuple(sequels))


def read_setup(place: Located, text: str, functions: list[str], *, is_python: bool) -> Call:
    """A call, or `global = value`. A value may use `functions`; any other name is the source's."""
    call, value = _with_targets(place, text)
    callee = re.match(rf"({_DOTTED})\s*(<.*>)?\s*\(", value)
    if call.targets and (callee is None or callee[1] in functions):
        arguments = _Chain(place, value, is_python).links(_tree(place, f"f({value})", value))[0]
        if not isinstance(arguments, Arguments) or len(arguments.positional) != 1:
            raise error_at(place, f"'{value}' is not one value")
        call = replace(call, arguments=arguments)
    else:
        call = read_call(place, text, is_python=is_python)
    if call.unpacks:
        raise error_at(place, "`setup` assigns to one global at a time")
    return replace(call, is_setup=True)


def _with_targets(place: Located, text: str) -> tuple[Call, str]:
    call, text = Call(place.file, place.line, ""), text.strip().rstrip("; ")
    if not (assigned := _TARGETS.match(text)):
        return call, text
    targets = tuple(filter(None, map(str.strip, assigned[1].split(","))))
    unpacks = "," in assigned[1]
    if sum(target.startswith("*") for target in targets) > unpacks:
        raise error_at(place, "only one of several names before `=` may start with *")
    return replace(call, targets=targets, unpacks=unpacks), text[assigned.end() :]


class _Chain(ast.NodeTransformer):
    """Takes `f(a)(b).c[0]` apart."""

    def __init__(self, place: Located, written: str, is_python: bool) -> None:
        self.place, self.written, self.is_python = place, written, is_python

    def links(self, tree: ast.expr) -> list[Sequel]:
        match tree:
            case ast.Name():
                return []
            case ast.Attribute(value=owner, attr=name):
                return [*self.links(owner), name]
            case ast.Subscript(value=owner, slice=index):
                return [*self.links(owner), self._part(index)]
            case ast.Call(func=owner, args=positional, keywords=keywords):
                if any(keyword.arg is None for keyword in keywords):
                    raise error_at(self.place, "a call has no **", "write each keyword out")
                named = {str(keyword.arg): self._part(keyword.value) for keyword in keywords}
                return [*self.links(owner), Arguments(tuple(map(self._part, positional)), named)]
        cause = f"'{self.written}' is not one call"
        raise error_at(self.place, cause, "write several calls as a list")

    def _part(self, node: ast.expr) -> Expression:
        return _expression(self.place, self.visit(node) if self.is_python else node, self.written)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        owner = self.visit(node.value)
        if isinstance(owner, ast.Name) and (node.attr not in ATTRIBUTES or DOT in owner.id):
            return ast.Name(owner.id + DOT + node.attr, ast.Load())
        return ast.Attribute(owner, node.attr, ast.Load())


def _template_arguments(text: str) -> tuple[list[str], str]:
    """The pieces between the leading `<` and its `>`, and what follows."""
    pieces, start, angles, brackets = [], 1, 0, 0
    for index, character in enumerate(text):
        brackets += (character in "([") - (character in ")]")
        if brackets:
            continue
        angles += (character == "<") - (character == ">")
        if angles == 0 or (angles == 1 and character == ","):
            pieces.append(text[start:index].strip())
            start = index + 1
        if angles == 0:
            return list(filter(None, pieces)), text[start:].lstrip()
    return [], ""


def placeholders(word: Text) -> Iterator[Expression]:
    for match in PLACEHOLDER.finditer(word.text):
        if match[1]:
            yield read_expression(word, match[1].strip())


def names_in(tree: ast.expr, *, measured: bool = True) -> list[str]:
    """Without `measured`, a tensor does not count where only its shape or the like is taken."""
    nodes = list(ast.walk(tree))
    passed_over = [node.func for node in nodes if isinstance(node, ast.Call)]
    if not measured:
        passed_over += [node.value for node in nodes if isinstance(node, ast.Attribute)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in passed_over]
