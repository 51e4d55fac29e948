"""Compiles checked nodes to closures that follow three-valued logic. This is the meaning of the language.

A missing fact is an `Unknown` that names it, and so is whatever needs it. With `assets` missing:

    categorical or assets <= 3000      true if categorical is; otherwise Unknown({assets})
    if assets > 0 then 5 else 5        5, since both ways agree
    assets + savings                   Unknown({assets, savings}) if both are missing

A boolean comes with its `Why`: for a false `and`, that of the first false operand; for a true one, that of them all.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from typing import Any

from rules.native import tree
from rules.native.tree import AS_OF, Node, Why
from schemas.codes import ReasonCode
from schemas.errors import Refused

MAX_ITEMS = 1_000_000
MAX_GROUNDS = 100


class Unknown:
    __slots__ = ("needs",)

    def __init__(self, needs: Iterable[str]) -> None:
        self.needs = frozenset(needs)


class Frame:
    """The state of one evaluation."""

    __slots__ = ("items", "provisional", "ran", "skipped", "values", "whys")

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.whys: dict[str, Why] = {}
        self.ran: dict[str, bool | Unknown] = {}
        self.skipped: set[str] = set()
        """The facts whose source failed under the policy `skip`."""
        self.provisional: list[str] = []
        self.items = 0


Value = Callable[[Frame], Any]
Explained = Callable[[Frame], tuple[Any, Why]]


def unknown_among(values: Iterable[Any]) -> Unknown | None:
    unknowns = [each.needs for each in values if type(each) is Unknown]
    return Unknown(frozenset().union(*unknowns)) if unknowns else None


def attempt(run: Explained, frame: Frame, doubt: Unknown) -> tuple[Any, Why]:
    """Run what may never have been meant to run, so that its failure is no fault of the request."""
    try:
        return run(frame)
    except (ArithmeticError, ValueError):
        return doubt, ()
    except Refused as refusal:
        if refusal.code is not ReasonCode.NO_RULES_IN_FORCE:
            raise
        return doubt, ()


def value(node: Node) -> Value:
    match node:
        case tree.Const(value=constant):
            return lambda frame: constant
        case tree.Read(slot=slot):
            return lambda frame: frame.values[slot]
        case tree.Apply(function=function, args=args):
            return _strict(lambda frame, values: function(*values), args)
        case tree.Lookup(table=table, keys=keys):
            return _strict(lambda frame, key: table.find(_day(frame), tuple(key), frame.provisional), keys)
        case tree.Field(record=record, name=name):
            absent = Unknown([f"{record.type.origin}.{name}"])
            return _strict(lambda frame, values: values[0].get(name, absent), (record,))
        case tree.Each(stop=None):
            return _listing(node)
    run = explained(node)
    return lambda frame: run(frame)[0]


def explained(node: Node) -> Explained:
    match node:
        case tree.Read(slot=slot):
            return lambda frame: (frame.values[slot], frame.whys.get(slot, ()))
        case tree.Compare():
            return _compare(node)
        case tree.Not(operand=operand):
            return _not(explained(operand))
        case tree.Junction(stop=stop, operands=operands):
            runs = [explained(operand) for operand in operands]
            return partial(_every, runs) if node.thorough else partial(_either, stop, runs)
        case tree.Each(stop=bool(stop)):
            items = _items(node)
            return lambda frame: _quantify(stop, items(frame))
        case tree.If():
            return _choose(explained(node.test), explained(node.then), explained(node.otherwise), node.exception)
        case tree.Otherwise(rule=rule):
            ran: Explained = lambda frame: (frame.ran.get(rule, False), ())  # noqa: E731
            return _choose(ran, explained(node.result), explained(node.fallback), False)
        case tree.Let():
            return _let(node)
        case tree.Skippable():
            return _skippable(explained(node.value), explained(node.fallback))
        case tree.Probe():
            return _probe(node)
    run = value(node)
    return lambda frame: (run(frame), ())


def _day(frame: Frame) -> date:
    day: date = frame.values[AS_OF]
    return day


def _counted(node: Node) -> Value:
    """Loops within loops over a long list must not hold a worker, so each use of a list counts its items."""
    inner = value(node)
    if node.type.item is None:
        return inner

    def run(frame: Frame) -> Any:
        items = inner(frame)
        frame.items += 0 if type(items) is Unknown else len(items)
        if frame.items > MAX_ITEMS:
            message = f"The rules went through more than {MAX_ITEMS:,} list items. Send shorter lists."
            raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
        return items

    return run


def _strict(finish: Callable[[Frame, list[Any]], Any], args: tuple[Node, ...]) -> Value:
    runs = [_counted(arg) for arg in args]

    def run(frame: Frame) -> Any:
        values = [each(frame) for each in runs]
        for each in values:
            if type(each) is Unknown:
                return unknown_among(values)
        return finish(frame, values)

    return run


def _compare(node: tree.Compare) -> Explained:
    ground, test, left, right = node.ground, node.test, _counted(node.left), _counted(node.right)

    def run(frame: Frame) -> tuple[Any, Why]:
        measured, limit = left(frame), right(frame)
        if type(measured) is Unknown or type(limit) is Unknown:
            return unknown_among((measured, limit)), ()
        holds = test(measured, limit)
        return holds, ((ground, measured, limit, holds),)

    return run


def _not(operand: Explained) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        truth, why = operand(frame)
        return truth if type(truth) is Unknown else not truth, why

    return run


def _either(stop: bool, runs: list[Explained], frame: Frame) -> tuple[Any, Why]:
    doubt: Unknown | None = None
    grounds: Why = ()
    for run in runs:
        truth, why = attempt(run, frame, doubt) if doubt else run(frame)
        if truth is stop:
            return stop, why
        if type(truth) is Unknown:
            doubt = unknown_among((doubt, truth))
        grounds = (grounds + why)[:MAX_GROUNDS]
    return (doubt, ()) if doubt else (not stop, grounds)


def _every(runs: list[Explained], frame: Frame) -> tuple[Any, Why]:
    parts: list[tuple[Any, Why]] = []
    settled: Unknown | None = None
    for run in runs:
        parts.append(attempt(run, frame, settled) if settled else run(frame))
        if parts[-1][0] is not True:
            settled = Unknown(())
    deciding = [part for part in parts if part[0] is False] or parts
    if doubt := unknown_among(truth for truth, _ in deciding):
        return doubt, ()
    return deciding[0][0], tuple(ground for _, why in deciding for ground in why)[:MAX_GROUNDS]


def _choose(test: Explained, then: Explained, otherwise: Explained, exception: bool) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        truth, because = test(frame)
        if type(truth) is not Unknown:
            result, why = then(frame) if truth else otherwise(frame)
            return result, (why + because)[:MAX_GROUNDS] if truth or not exception else why
        notes = len(frame.provisional)
        (first, why), (second, other) = attempt(then, frame, truth), attempt(otherwise, frame, truth)
        if type(first) is not Unknown and first == second:
            return first, (why + other)[:MAX_GROUNDS]
        del frame.provisional[notes:]
        return unknown_among((truth, first, second)), ()

    return run


def _let(node: tree.Let) -> Explained:
    bindings, body = [(slot, explained(bound)) for slot, bound in node.bindings], explained(node.body)

    def run(frame: Frame) -> tuple[Any, Why]:
        for slot, bound in bindings:
            frame.values[slot], frame.whys[slot] = bound(frame)
        return body(frame)

    return run


def _skippable(usual: Explained, fallback: Explained) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        result, why = usual(frame)
        return fallback(frame) if type(result) is Unknown and result.needs <= frame.skipped else (result, why)

    return run


def _probe(node: tree.Probe) -> Explained:
    test = explained(node.test)

    def run(frame: Frame) -> tuple[Any, Why]:
        truth, why = test(frame)
        if type(truth) is bool:
            node.taken.add(node.branches[truth])
        return truth, why

    return run


_Item = tuple[Unknown | None, Any, Why]
"""Any doubt as to whether an item is in the list, and its value."""


def _items(node: tree.Each) -> Callable[[Frame], Iterator[_Item]]:
    source, each, slot = _counted(node.source), explained(node.value), node.slot
    where = value(node.where) if node.where else None

    def run(frame: Frame) -> Iterator[_Item]:
        items = source(frame)
        if type(items) is Unknown:
            frame.values[slot] = items
            yield unknown_among((items, attempt(each, frame, items)[0], where and where_of(frame, items))), items, ()
            return
        for frame.values[slot] in items:
            kept = where(frame) if where else True
            if kept is True:
                yield None, *each(frame)
            elif kept is not False:
                yield kept, *attempt(each, frame, kept)

    def where_of(frame: Frame, doubt: Unknown) -> Any:
        return attempt(lambda frame: (where and where(frame), ()), frame, doubt)[0]

    return run


def _listing(node: tree.Each) -> Value:
    items = _items(node)

    def run(frame: Frame) -> Any:
        found = list(items(frame))
        return unknown_among(part for item in found for part in item[:2]) or tuple([item[1] for item in found])

    return run


def _quantify(stop: bool, items: Iterator[_Item]) -> tuple[Any, Why]:
    doubt: Unknown | None = None
    grounds: Why = ()
    for unsure, truth, why in items:
        if truth is stop and not unsure:
            return stop, why
        if truth is stop or type(truth) is Unknown:
            doubt = unknown_among((doubt, unsure, truth))
        grounds = (grounds + why)[:MAX_GROUNDS]
    return (doubt, ()) if doubt else (not stop, grounds)
