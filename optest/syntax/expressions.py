"""Arithmetic in Python's syntax, interpreted node by node: nothing here reaches `eval`."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from optest.syntax.problems import CaseError, suggest

MAX_LENGTH = 2000
_MAX_NODES = 300
_MAX_BITS = 4096
ATTRIBUTES = ("shape", "size", "ndim", "itemsize", "strides")
CONSTANTS = {"true": True, "false": False, "null": None, "inf": float("inf"), "nan": float("nan")}

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Invert: lambda value: not value if isinstance(value, bool) else ~value,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, among: item in among,
    ast.NotIn: lambda item, among: item not in among,
}
_STRUCTURE = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.keyword),
    *(ast.And, ast.Or, ast.Load, ast.Starred),
)
_REFUSED: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), "a loop"),
    **dict.fromkeys((ast.Dict, ast.Set), "braces"),
    ast.Lambda: "a function",
    ast.NamedExpr: "an assignment",
    ast.JoinedStr: "a formatted string",
    ast.BitXor: "^; a power is written **",
    ast.Invert: "~; write `not`",
}


class ExpressionError(CaseError):
    """An expression cannot be read or worked out."""


@lru_cache(maxsize=1024)
def parse(text: str, *, of_tensors: bool = False) -> ast.expr:
    """Only an expression of tensors may have ~, which is no `not` for a number."""
    return checked(syntax_tree(text, text), text, allowed=(ast.Invert,) * of_tensors)


def syntax_tree(text: str, written: str) -> ast.expr:
    """`written` is the user's own text, from which `text` was made."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression is limited to {MAX_LENGTH} characters")
    try:
        tree = ast.parse(" ".join(text.replace("−", "-").split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ExpressionError(f"cannot read '{written}': {getattr(error, 'msg', error)}") from None
    if len(list(ast.walk(tree))) > _MAX_NODES:
        raise ExpressionError(f"an expression is limited to {_MAX_NODES} parts")
    return tree


def checked(tree: ast.expr, written: str, allowed: tuple[type[ast.AST], ...] = ()) -> ast.expr:
    for node in ast.walk(tree):
        is_operator = type(node) in _OPERATORS and type(node) not in _REFUSED
        if not (is_operator or isinstance(node, (*_STRUCTURE, *allowed))):
            what = _REFUSED.get(type(node), "a statement of Python")
            raise ExpressionError(f"in '{written}', an expression cannot have {what}")
        if isinstance(node, ast.Attribute) and node.attr not in ATTRIBUTES:
            fix = suggest(node.attr, ATTRIBUTES)
            raise ExpressionError(f"unknown attribute '{node.attr}'; {fix}")
        if isinstance(node, ast.Call) and not isinstance(node.func, ast.Name):
            raise ExpressionError(f"'{written}' calls something that is not a plain name")
    return tree


def canonical(text: str) -> str:
    """One spelling for expressions of tensors that differ only in spaces and brackets."""
    return ast.unparse(parse(text, of_tensors=True))


def evaluate(
    tree: ast.expr, names: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]
) -> Any:
    try:
        return _Interpreter(names, functions).value(tree)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ExpressionError(f"cannot compute '{ast.unparse(tree)}': {error}") from None


def conjuncts(tree: ast.expr) -> list[ast.expr]:
    """The parts that `and` joins."""
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [part for value in tree.values for part in conjuncts(value)]
    return [tree]


def holds(
    tree: ast.expr, names: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]
) -> bool:
    """False too where it has no value."""
    try:
        return bool(evaluate(tree, names, functions))
    except ExpressionError:
        return False


def constants_in(tree: ast.expr) -> list[Any]:
    """The value of each part that needs no name, as of `2 * 64` and of its 2 and its 64."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant | ast.BinOp | ast.UnaryOp | ast.Tuple | ast.List):
            with suppress(ExpressionError):
                found.append(evaluate(node, {}, {}))
    return found


class _Interpreter:
    def __init__(
        self, names: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]
    ) -> None:
        self.names = names
        self.functions = functions

    def value(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=owner, attr=attribute):
                return getattr(self.value(owner), attribute)
            case ast.Subscript(value=owner, slice=index):
                return self.value(owner)[self.value(index)]
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(self.value(lower), self.value(upper), self.value(step))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(self._spread(items))
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self.value(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _arithmetic(op, self.value(left), self.value(right))
            case ast.BoolOp():
                return self._logic(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self.value(body if self.value(test) else otherwise)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
        return None

    def _spread(self, items: Sequence[ast.expr]) -> Iterator[Any]:
        for item in items:
            if not isinstance(item, ast.Starred):
                yield self.value(item)
            elif isinstance(value := self.value(item.value), tuple):
                yield from value
            elif hasattr(value, "spread"):
                yield from value.spread()
            else:
                raise TypeError(f"* spreads a list, which {ast.unparse(item.value)} is not")

    def _name(self, name: str) -> Any:
        if name in self.names:
            return self.names[name]
        if name in CONSTANTS:
            return CONSTANTS[name]
        raise ExpressionError(f"unknown name '{name}'; {suggest(name, self.names)}".rstrip("; "))

    def _logic(self, node: ast.BoolOp) -> Any:
        for operand in node.values:
            result = self.value(operand)
            if bool(result) == isinstance(node.op, ast.Or):
                break
        return result

    def _comparison(self, node: ast.Compare) -> Any:
        left, result = self.value(node.left), True
        for op, operand in zip(node.ops, node.comparators, strict=True):
            if not result:
                break
            right = self.value(operand)
            left, result = right, _OPERATORS[type(op)](left, right)
        return result

    def _call(self, name: str, node: ast.Call) -> Any:
        if name not in self.functions:
            fix = suggest(name, self.functions)
            raise ExpressionError(f"unknown function '{name}'; {fix}".rstrip("; "))
        keywords = {keyword.arg or "**": self.value(keyword.value) for keyword in node.keywords}
        return self.functions[name](*self._spread(node.args), **keywords)


def _arithmetic(op: ast.operator, left: Any, right: Any) -> Any:
    """Refuses the few operations that could take for ever or fill the memory."""
    sequences = [isinstance(side, str | bytes | tuple) for side in (left, right)]
    if any(sequences) and not isinstance(op, ast.Add):
        raise TypeError("text and lists take no arithmetic but +")
    if isinstance(left, int) and isinstance(right, int):
        bits = {ast.Pow: left.bit_length() * right, ast.LShift: right}.get(type(op), 0)
        if bits > _MAX_BITS:
            raise OverflowError("the number is too large")
    return _OPERATORS[type(op)](left, right)
