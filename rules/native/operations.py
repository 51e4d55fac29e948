"""The operators and built-in functions: which types each takes, and the checked node that it makes."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from rules.native import arithmetic
from rules.native.tree import Apply, Const, Each, Junction, Node
from rules.native.types import BOOLEAN, DATE, DATETIME, DAYS, DECIMAL, INTEGER, SECONDS, STRING, Type, common
from schemas.limits import NUMBER_DIGITS


class Mistyped(Exception):
    def __init__(self, message: str, code: str = "TYPE_ERROR") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_RATIOS = {
    "+": arithmetic.add_ratios,
    "-": arithmetic.subtract_ratios,
    "*": arithmetic.multiply_ratios,
    "/": arithmetic.divide_ratios,
}
_FIXED: dict[str, tuple[Callable[..., Any], tuple[Type, ...], Type]] = {
    "add_days": (arithmetic.add_days, (DATE, DAYS), DATE),
    "add_months": (arithmetic.add_months, (DATE, INTEGER), DATE),
    "add_years": (arithmetic.add_years, (DATE, INTEGER), DATE),
    "add_seconds": (arithmetic.add_seconds, (DATETIME, SECONDS), DATETIME),
    "days_between": (arithmetic.days_between, (DATE, DATE), DAYS),
    "months_between": (arithmetic.months_between, (DATE, DATE), INTEGER),
    "years_between": (arithmetic.years_between, (DATE, DATE), INTEGER),
    "seconds_between": (arithmetic.seconds_between, (DATETIME, DATETIME), SECONDS),
    "hours": (partial(arithmetic.multiply_integers, 3600), (INTEGER,), SECONDS),
    "minutes": (partial(arithmetic.multiply_integers, 60), (INTEGER,), SECONDS),
    "year": (operator.attrgetter("year"), (DATE,), INTEGER),
    "month": (operator.attrgetter("month"), (DATE,), INTEGER),
    "day": (operator.attrgetter("day"), (DATE,), INTEGER),
    "starts_with": (str.startswith, (STRING, STRING), BOOLEAN),
}
BUILT_IN = (*_FIXED, *arithmetic.ROUNDINGS, "min", "max", "abs", "sum", "count", "any", "all", "date_of", "amount")


def apply(type_: Type, function: Callable[..., Any], *args: Node) -> Node:
    return Apply(type_, any(arg.secret for arg in args), function, args)


def widen(node: Node, type_: Type) -> Node:
    """The node, as a value of a type that `common` gave for it."""
    if node.type.kind != "INTEGER" or type_.kind == "INTEGER":
        return node
    return Const(type_, False, Decimal(node.value)) if isinstance(node, Const) else apply(type_, Decimal, node)


def unite(nodes: Sequence[Node], what: str) -> tuple[Type, list[Node]]:
    type_ = nodes[0].type
    for node in nodes[1:]:
        if (both := common(type_, node.type)) is None:
            raise Mistyped(f"{what} must be of one type, but {type_} and {node.type} are mixed.")
        type_ = both
    return type_, [widen(node, type_) for node in nodes]


def convert(node: Node, wanted: Type, what: str) -> Node:
    """The node as an argument. An ENUM keeps its own values, so that tests of it can still be checked."""
    both = common(node.type, wanted)
    if both is None or (wanted.is_number and (both.kind, both.unit) != (wanted.kind, wanted.unit)):
        raise Mistyped(f"{what} must be {wanted}, but is {node.type}.")
    return replace(widen(node, both), type=both) if wanted.is_number else node


def make_list(items: Sequence[Node]) -> Node:
    if not items:
        raise Mistyped("A list that is written out needs at least one item.")
    type_, items = unite(items, "The items of a list")
    constants = tuple(item.value for item in items if isinstance(item, Const))
    if len(constants) == len(items):
        return Const(list_of(type_), False, constants)
    return apply(list_of(type_), _listed, *items)


def _listed(*values: Any) -> tuple[Any, ...]:
    return values


def list_of(item: Type) -> Type:
    """Lists of lists could double in size with each statement."""
    if item.kind == "LIST":
        raise Mistyped("A rule cannot build a list of lists.")
    return Type("LIST", item=item)


def negate(operand: Node) -> Node:
    if isinstance(operand, Const) and operand.type.is_number:
        value = operand.value
        return replace(operand, value=value.copy_negate() if isinstance(value, Decimal) else -value)
    return calculate("-", Const(INTEGER, False, 0), operand)


def calculate(mark: str, left: Node, right: Node) -> Node:
    type_ = _result_type(mark, left.type, right.type)
    exact = not (left.type.ratio or right.type.ratio)
    if mark == "/" and isinstance(right, Const):
        if not right.value:
            raise Mistyped("This divides by zero.")
        if exact and (factor := arithmetic.reciprocal(right.value)):
            return apply(type_, operator.mul, left, Const(DECIMAL, False, factor))
    if mark == "/" or not exact:
        return apply(replace(type_, ratio=True), _ON_RATIOS[mark], _ratio(left), _ratio(right))
    if mark == "*" and type_.kind == "INTEGER":
        return apply(type_, arithmetic.multiply_integers, left, right)
    left, right = (widen(side, type_) if isinstance(side, Const) else side for side in (left, right))
    return apply(type_, _OPERATORS[mark], left, right)


def _result_type(mark: str, left: Type, right: Type) -> Type:
    both = common(left, right) if left.is_number and right.is_number else None
    if mark == "/" and both and (left.unit or right.kind != "AMOUNT"):
        return Type("AMOUNT", left.unit) if left.kind == "AMOUNT" and not right.unit else DECIMAL
    if mark == "*" and "AMOUNT" in (left.kind, right.kind) and left.is_number and right.is_number:
        both = None if left.kind == right.kind else Type("AMOUNT", (left if left.kind == "AMOUNT" else right).unit)
    elif mark == "/" and left.kind == "AMOUNT" and right.is_number and right.kind != "AMOUNT":
        return Type("AMOUNT", left.unit)
    if both is None or mark == "/":
        hint = " Use add_days, days_between and the like." if left.kind.startswith("DATE") else ""
        raise Mistyped(f"`{mark}` cannot join {left} and {right}.{hint}")
    return both


def _ratio(node: Node) -> Node:
    return node if node.type.ratio else apply(node.type, arithmetic.as_ratio, node)


def call(name: str, args: list[Node], timezone: str) -> Node:
    if name in _FIXED:
        function, wanted, type_ = _FIXED[name]
        need(name, args, len(wanted))
        pairs = enumerate(zip(args, wanted, strict=True), 1)
        return apply(type_, function, *(convert(arg, kind, f"Argument {n} of {name}") for n, (arg, kind) in pairs))
    if name in arithmetic.ROUNDINGS:
        return _round(name, args)
    if name in ("min", "max"):
        return _extreme(name, args)
    if name == "amount":
        return _amount(args)
    need(name, args, 1)
    (arg,) = args
    item = arg.type.item
    if name == "date_of":
        zone = ZoneInfo(timezone)
        return apply(DATE, lambda at: datetime.astimezone(at, zone).date(), convert(arg, DATETIME, "Its argument"))
    if name == "abs" and arg.type.is_number:
        return apply(arg.type, abs, arg)
    if name == "count" and item:
        return apply(INTEGER, len, arg)
    if name == "sum" and item and item.is_number:
        total = apply(item, sum, arg, widen(Const(INTEGER, False, 0), item))
        return replace(total, secret=total.secret or item.sensitive)
    if name in ("any", "all") and item and item.kind == "BOOLEAN":
        if isinstance(arg, Each):
            return replace(arg, type=item, stop=name == "any")
        if isinstance(arg, Apply) and arg.function is _listed:
            return Junction(BOOLEAN, arg.secret, name == "any", arg.args, thorough=name == "all")
        return replace(apply(item, any if name == "any" else all, arg), secret=arg.secret or item.sensitive)
    raise Mistyped(f"{name} cannot take {arg.type}.")


def need(name: str, args: Sequence[Node], count: int) -> None:
    if len(args) != count:
        raise Mistyped(f"{name} takes {count} argument{'s' * (count != 1)}, but is given {len(args)}.")


def _amount(args: list[Node]) -> Node:
    currency = args[1] if len(args) == 2 else Const(STRING, False, "USD")
    unit = currency.value if isinstance(currency, Const) and isinstance(currency.value, str) else ""
    if len(args) not in (1, 2) or not re.fullmatch("[A-Z]{3}", unit):
        raise Mistyped('amount takes a number and, unless it is in dollars, a currency: amount(25, "EUR").')
    return convert(args[0], Type("AMOUNT", unit), "The argument of amount")


def _round(name: str, args: list[Node]) -> Node:
    last = args[1] if len(args) == 2 else Const(INTEGER, False, 0)
    places = last.value if isinstance(last, Const) and last.type.kind == "INTEGER" else -1
    if len(args) not in (1, 2) or not args[0].type.is_number or not 0 <= places <= NUMBER_DIGITS:
        raise Mistyped(f"{name} takes a number and, perhaps, how many decimal places to keep: {name}(x, 2).")
    value = args[0]
    type_ = Type("AMOUNT" if value.type.kind == "AMOUNT" else "DECIMAL", value.type.unit)
    match value:
        case Apply(
            function=arithmetic.divide_ratios,
            args=(Apply(function=arithmetic.as_ratio, args=(dividend,)), Apply(args=(Const() as divisor,))),
        ):
            value = apply(type_, arithmetic.roundable_quotient, dividend, widen(divisor, DECIMAL))
        case _ if value.type.ratio:
            value = apply(type_, arithmetic.roundable, value, last)
    step = Const(DECIMAL, False, Decimal((0, (1,), -places)))
    rounded = apply(type_, arithmetic.ROUNDINGS[name].quantize, value, step)
    return rounded if places or type_.kind == "AMOUNT" else apply(Type("INTEGER", type_.unit), int, rounded)


def _extreme(name: str, args: list[Node]) -> Node:
    if len(args) == 1 and (item := args[0].type.item):
        node = apply(item, arithmetic.least if name == "min" else arithmetic.greatest, args[0])
        node = replace(node, secret=node.secret or item.sensitive)
    elif len(args) > 1:
        type_, args = unite(args, f"The arguments of {name}")
        node = apply(type_, min if name == "min" else max, *args)
    else:
        raise Mistyped(f"{name} takes a list, or two or more values.")
    if not (node.type.is_number or node.type.kind in ("DATE", "DATETIME")):
        raise Mistyped(f"{name} takes numbers or dates, not {node.type}.")
    return node
