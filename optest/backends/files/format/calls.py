"""Reads `call` and other expressions from their text."""

import ast
import re
from collections.abc import Iterator

from optest.backends.files.format.entries import Call, Expression, Text
from optest.syntax.expressions import ExpressionError, parse
from optest.syntax.problems import InputError, Located, error_at

_NAME = re.compile(r"(?:::)?[^\W\d]\w*(?:(?:::|\.)[^\W\d]\w*)*")
_RESULT = re.compile(r"([^\W\d]\w*)\s*=\s*")
_ADDRESS_OF = re.compile(r"([(,=]\s*)&\s*(\w+)\s*\(")
_C_HABITS = {
    r"&&|\|\||!(?!=)": "write and, or, not",
    r"\?": "write `a if condition else b`",
    r"\(\s*(unsigned|u?int\w*|long|float|double|size_t)\s*\*?\s*\)\s*[\w(]": "cast as in int32(n)",
}
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
"""In the words of a command."""


def read_expression(place: Located, text: str) -> Expression:
    try:
        return Expression(place.file, place.line, text, parse(text))
    except ExpressionError as error:
        raise _unreadable(place, text, str(error)) from None


def _unreadable(place: Located, text: str, cause: str) -> InputError:
    fix = next((fix for habit, fix in _C_HABITS.items() if re.search(habit, text)), "")
    return error_at(place, cause, fix)


def read_call(place: Located, text: str) -> Call:
    """`name(arguments)` or `y = name(arguments)`, with any namespaces and template arguments."""
    text = text.strip().rstrip("; ")
    assigned = _RESULT.match(text)
    result, text = (assigned[1], text[assigned.end() :]) if assigned else (None, text)
    if "<<<" in text:
        raise error_at(place, "a call has no <<<...>>>", "write `grid` and `block` beside it")
    name = _NAME.match(text)
    rest, template = text[name.end() :].lstrip() if name else "", None
    if rest.startswith("<"):
        pieces, rest = _template_arguments(rest)
        template = tuple(Text(place.file, place.line, piece) for piece in pieces)
    if name is None or not rest.startswith("("):
        raise error_at(place, f"'{text}' is not a call", "write it as relu(x, y, int32(x.size))")
    # C's `&struct(...)` is not in the syntax of expressions, so it becomes `ref_struct(...)`.
    tree = read_expression(place, name[0].replace(":", "_").replace(".", "_") + _refs(rest)).tree
    if not isinstance(tree, ast.Call) or any(keyword.arg is None for keyword in tree.keywords):
        raise error_at(place, f"'{text}' is not one call", "write several calls as a list")

    def part(node: ast.expr) -> Expression:
        return Expression(place.file, place.line, ast.unparse(node).replace("ref_", "&"), node)

    keywords = {str(keyword.arg): part(keyword.value) for keyword in tree.keywords}
    arguments = tuple(map(part, tree.args))
    return Call(place.file, place.line, name[0], template, arguments, keywords, result=result)


def _refs(text: str) -> str:
    return _ADDRESS_OF.sub(r"\1ref_\2(", text)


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
