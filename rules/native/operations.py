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
from rules.native.syntax import Syntax
from rules.native.tree import Apply, Const, Each, Junction, Node
from rules.native.types import BOOLEAN, DATE, DATETIME, DAYS, DECIMAL, INTEGER, NO_ITEM, SECONDS, STRING, Type, common
from rules.values import NONE
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped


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
    "start_of_month": (arithmetic.start_of_month, (DATE,), DATE),
    "end_of_month": (arithmetic.end_of_month, (DATE,), DATE),
    "date": (arithmetic.make_date, (INTEGER, INTEGER, INTEGER), DATE),
    "age_on": (arithmetic.age_on, (DATE, DATE), INTEGER),
    "starts_with": (str.startswith, (STRING, STRING), BOOLEAN),
}
_ON_LISTS = ("sum", "count", "any", "all", "first", "unique", "take")
BUILT_IN = (*_FIXED, *arithmetic.ROUNDINGS, *_ON_LISTS, "min", "max", "abs", "date_of", "amount", "age")
RESERVED = frozenset(BUILT_IN) - {"start_of_month", "end_of_month", "date", "age", "age_on", "first", "unique", "take"}
"""A pack's own function may have any other name, since a stored pack may be older than the built-in one."""
GENERAL = frozenset(BUILT_IN) - {"age", "age_on"}
"""Those whose name alone does not say what a value is."""


def apply(type_: Type, function: Callable[..., Any], *args: Node) -> Node:
    return Apply(type_, any(arg.secret for arg in args), function, args)


def widen(node: Node, type_: Type) -> Node:
    """The node, as a value of a type that `common` gave for it."""
    if node.type.kind != "INTEGER" or type_.kind == "INTEGER":
        return node
    type_ = replace(type_, optional=node.type.optional, unlimited=node.type.unlimited)
    if isinstance(node, Const):
        return Const(type_, False, Decimal(node.value))
    return apply(type_, _decimal_or_none if type_.optional else Decimal, node)


def _decimal_or_none(value: Any) -> Any:
    return value if value == NONE else Decimal(value)


def some_or_none(value: Any) -> str:
    return NONE if value == NONE else "some"


def need_definite(nodes: Sequence[Node], written: Sequence[Syntax], *, unlimited: bool = False) -> None:
    for node, syntax in zip(nodes, written, strict=False):
        if node.type.optional:
            raise Mistyped(f"`{clipped(syntax.spelt())}` may be none. Follow it with `otherwise` and a value.")
        if node.type.unlimited and not unlimited:
            raise Mistyped(f"`{clipped(syntax.spelt())}` may be no limit, so it can only be compared, or used in min.")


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
    item, wanted_item = node.type.item or node.type, wanted.item or wanted
    if (
        both is None
        or (wanted.is_number and (both.kind, both.unit) != (wanted.kind, wanted.unit))
        or both.optional != wanted.optional
        or (wanted_item.people and item.people != wanted_item.people and item.kind not in ("NONE", "NOTHING"))
    ):
        raise Mistyped(f"{what} must be {wanted}, but is {node.type}.")
    return replace(widen(node, both), type=both) if wanted.is_number else node


def make_list(items: Sequence[Node]) -> Node:
    if not items:
        return Const(list_of(NO_ITEM), False, ())
    type_, items = unite(items, "The items of a list")
    constants = tuple(item.value for item in items if isinstance(item, Const))
    if len(constants) == len(items):
        return Const(list_of(type_), False, constants)
    return apply(list_of(type_), listed, *items)


def listed(*values: Any) -> tuple[Any, ...]:
    return values


def _joined(left: Any, right: Any) -> tuple[Any, ...]:
    return (*left, *right)


def _unique(items: Any) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))


def _take(items: Any, count: int) -> tuple[Any, ...]:
    return tuple(items)[: max(count, 0)]


def _first(items: Any) -> Any:
    return next(iter(items), NONE)


def list_of(item: Type) -> Type:
    """Lists of lists could double in size with each statement."""
    if item.kind == "LIST":
        raise Mistyped("A rule cannot build a list of lists. For one list, write a second `for` after the first.")
    if item.unlimited:
        raise Mistyped("A list cannot hold a value that may be no limit.")
    return Type("LIST", item=item)


def negate(operand: Node) -> Node:
    if isinstance(operand, Const) and operand.type.is_number:
        value = operand.value
        return replace(operand, value=value.copy_negate() if isinstance(value, Decimal) else -value)
    return calculate("-", Const(INTEGER, False, 0), operand)


def calculate(mark: str, left: Node, right: Node) -> Node:
    if mark == "+" and left.type.item and right.type.item and (both := common(left.type, right.type)):
        return apply(replace(both, choices=False, absent=None), _joined, left, right)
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


def call(name: str, args: list[Node], timezone: str, as_of: Node) -> Node:
    if name == "age":
        need(name, args, 1)
        name, args = "age_on", [*args, as_of]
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
    need(name, args, 2 if name == "take" else 1)
    arg = args[0]
    if name == "date_of":
        zone = ZoneInfo(timezone)
        return apply(DATE, lambda at: datetime.astimezone(at, zone).date(), convert(arg, DATETIME, "Its argument"))
    if name == "abs" and arg.type.is_number:
        return apply(arg.type, abs, arg)
    if (item := arg.type.item) and (node := _on_list(name, item, *args)):
        return replace(node, secret=node.secret or (item.sensitive and name != "count"))
    raise Mistyped(f"{name} cannot take {arg.type}.")


def _on_list(name: str, item: Type, items: Node, *more: Node) -> Node | None:
    if name == "count":
        return apply(INTEGER, len, items)
    if name == "take":
        return apply(list_of(item), _take, items, convert(more[0], INTEGER, "Argument 2 of take"))
    if name == "unique" and item.kind != "RECORD":
        return apply(list_of(item), _unique, items)
    if name == "first":
        found = replace(item, optional=True)
        is_one_loop = isinstance(items, Each) and not items.flat
        return replace(items, type=found, first=True) if is_one_loop else apply(found, _first, items)
    if name == "sum" and item.is_number and not item.optional:
        return apply(item, sum, items, widen(Const(INTEGER, False, 0), item))
    if name in ("any", "all") and item.kind == "BOOLEAN" and not item.optional:
        if isinstance(items, Each):
            return _quantified(items, name == "any")
        if isinstance(items, Apply) and items.function is listed:
            return Junction(BOOLEAN, items.secret, name == "any", items.args, thorough=name == "all")
        return apply(item, any if name == "any" else all, items)
    return None


def _quantified(loop: Each, stop: bool) -> Each:
    value = _quantified(loop.value, stop) if loop.flat and isinstance(loop.value, Each) else loop.value
    return replace(loop, type=BOOLEAN, value=value, stop=stop, flat=False)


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
        type_ = replace(type_, unlimited=all(arg.type.unlimited for arg in args))
        node = apply(type_, min if name == "min" else max, *args)
    else:
        raise Mistyped(f"{name} takes a list, or two or more values.")
    if node.type.optional or not (node.type.is_number or node.type.kind in ("DATE", "DATETIME")):
        raise Mistyped(f"{name} takes numbers or dates, not {node.type}.")
    return node
