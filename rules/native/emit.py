"""Pieces of a Python syntax tree, and the one place where such a tree becomes a function.

Names are numbered, and every value from a pack is a constant or an entry of the namespace, so no text of a rule is
ever read as code.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any

Expr = ast.expr
Block = list[ast.stmt]

_AT: dict[str, Any] = {"lineno": 1, "col_offset": 0}
_LOAD, _STORE = ast.Load(), ast.Store()


class Known(ast.Name):
    """A value that is known when compiling."""

    value: Any


class Module:
    """The variables and the namespace of one function."""

    def __init__(self) -> None:
        self._namespace: dict[str, Any] = {"__builtins__": {}}
        self._count = 0

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def constant(self, value: Any) -> Known | ast.Constant:
        if value is None or type(value) in (bool, int, str):
            return literal(value)
        known = Known(f"g{id(value)}", _LOAD, **_AT)
        known.value = self._namespace[known.id] = value
        return known

    def call(self, function: Callable[..., Any], *args: Expr) -> Expr:
        return ast.Call(self.constant(function), list(args), [], **_AT)

    def function(self, parameters: Sequence[str], body: Block) -> Any:
        arguments = ast.arguments([], [ast.arg(name, **_AT) for name in parameters], None, [], [], None, [])
        function = ast.FunctionDef(name="decide", args=arguments, body=body, decorator_list=[], **_AT)
        exec(compile(ast.Module([function], []), "<rules>", "exec"), self._namespace)  # noqa: S102
        return self._namespace["decide"]


KNOWN = (Known, ast.Constant)
"""The expressions that have a `value` when compiling."""


def load(name: str) -> ast.Name:
    return ast.Name(name, _LOAD, **_AT)


def literal(value: Any) -> ast.Constant:
    return ast.Constant(value, **_AT)


def tuple_of(*items: Expr) -> Expr:
    return ast.Tuple(list(items), _LOAD, **_AT)


def list_of(*items: Expr) -> Expr:
    return ast.List(list(items), _LOAD, **_AT)


def attribute(holder: Expr, name: str) -> Expr:
    return ast.Attribute(holder, name, _LOAD, **_AT)


def method(holder: Expr, name: str, *args: Expr) -> Expr:
    return ast.Call(attribute(holder, name), list(args), [], **_AT)


def start_of(items: Expr, length: int) -> Expr:
    return item(items, ast.Slice(None, literal(length), None, **_AT))


def dict_of(items: dict[str, Expr]) -> Expr:
    return ast.Dict([literal(key) for key in items], list(items.values()), **_AT)


def text_of(*parts: str | Expr) -> Expr:
    """The parts, joined as in an f-string."""
    values: list[Expr] = []
    for part in parts:
        if not isinstance(part, str):
            values.append(ast.FormattedValue(part, -1, None, **_AT))
        elif values and isinstance(last := values[-1], ast.Constant):
            last.value = f"{last.value!s}{part}"
        else:
            values.append(literal(part))
    return ast.JoinedStr(values, **_AT)


def item(holder: Expr, key: Expr) -> Expr:
    return ast.Subscript(holder, key, _LOAD, **_AT)


def choice(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    return ast.IfExp(test, then, otherwise, **_AT)


def negation(test: Expr) -> Expr:
    return ast.UnaryOp(ast.Not(), test, **_AT)


def either(*operands: Expr) -> Expr:
    return ast.BoolOp(ast.Or(), list(operands), **_AT) if len(operands) > 1 else operands[0]


def both(*operands: Expr) -> Expr:
    return ast.BoolOp(ast.And(), list(operands), **_AT) if len(operands) > 1 else operands[0]


def binary(left: Expr, operator: ast.operator | ast.cmpop, right: Expr) -> Expr:
    if isinstance(operator, ast.cmpop):
        return ast.Compare(left, [operator], [right], **_AT)
    return ast.BinOp(left, operator, right, **_AT)


def assign(name: str, value: Expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, _STORE, **_AT)], value, **_AT)


def store(holder: Expr, key: Expr, value: Expr) -> ast.stmt:
    return ast.Assign([ast.Subscript(holder, key, _STORE, **_AT)], value, **_AT)


def do(effect: Expr) -> ast.stmt:
    return ast.Expr(effect, **_AT)


def give(result: Expr) -> ast.stmt:
    return ast.Return(result, **_AT)


def loop(names: Sequence[str], items: Expr, body: Block) -> ast.stmt:
    targets: list[Expr] = [ast.Name(name, _STORE, **_AT) for name in names]
    target = targets[0] if len(names) == 1 else ast.Tuple(targets, _STORE, **_AT)
    return ast.For(target, items, body or [ast.Pass(**_AT)], [], **_AT)


def leave() -> ast.stmt:
    return ast.Break(**_AT)


def unpack(names: Sequence[str], value: Expr) -> ast.stmt:
    return ast.Assign([ast.Tuple([ast.Name(name, _STORE, **_AT) for name in names], _STORE, **_AT)], value, **_AT)


def add_to(name: str, value: Expr) -> ast.stmt:
    return ast.AugAssign(ast.Name(name, _STORE, **_AT), ast.Add(), value, **_AT)


def take_from(holder: Expr, name: str, value: Expr) -> ast.stmt:
    return ast.AugAssign(ast.Attribute(holder, name, _STORE, **_AT), ast.Sub(), value, **_AT)


def when(test: Expr, body: Block, otherwise: Block | None = None) -> ast.stmt:
    return ast.If(test, body or [ast.Pass(**_AT)], otherwise or [], **_AT)
