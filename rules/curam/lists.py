"""The expressions over lists, `all` and `any` among them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import reduce
from itertools import chain, groupby
from typing import Any

from rules.curam import numbers
from rules.curam.failures import Failure, Halt, joined
from rules.curam.model import Node, Run
from rules.curam.operands import gather, strict
from rules.curam.session import Scope, Session
from rules.curam.values import expect, ranks

MOST_SUBLIST_ITEMS = 16

_add = numbers.operation("+")


def _source(node: Node, scope: Scope) -> tuple[Any, ...]:
    try:
        items: tuple[Any, ...] = expect(node.children[0].run(scope), tuple, f"The list of <{node.tag}>")
    except Failure as error:
        raise error.but(survivors=()) from None
    scope.session.spend(len(items))
    return items


def _for_each(node: Node, scope: Scope, items: Iterable[Any], body: Node) -> Iterator[Run]:
    """Yields the body once for each item, with that item current until the next is asked for."""
    level = node.options["level"]
    for item in items:
        scope.items[level] = item
        yield body.run


def _members(node: Node, scope: Scope) -> Iterable[Run]:
    """The members of a `fixedlist` or a `dynamiclist`, not yet evaluated."""
    if node.tag == "dynamiclist":
        return _for_each(node, scope, _source(node, scope), node.children[1])
    scope.session.spend(len(node.children))
    return [child.run for child in node.children]


def _list(node: Node) -> Run:
    def run(scope: Scope) -> Any:
        paid = scope.session.paid
        return tuple(gather(lambda member: paid(member(scope)), _members(node, scope), members=True))

    return run


def _logic(node: Node) -> Run:
    """`any` is decided by a true member, and `all` by a false one, whatever becomes of the others."""
    deciding: bool = node.tag == "any"
    what = f"Each member of <{node.tag}>"
    operand = node.children[0]

    def decide(evaluate: Callable[[Any], Any], members: Iterable[Any], failures: list[Failure]) -> bool:
        for member in members:
            try:
                if expect(evaluate(member), bool, what) == deciding:
                    return deciding
            except Failure as error:
                failures.append(error)
        if failures:
            raise joined(failures, alternatives=True)
        return not deciding

    def written_here(scope: Scope) -> bool:
        return decide(lambda member: member(scope), _members(operand, scope), [])

    def computed(scope: Scope) -> bool:
        failures = []
        try:
            values: Sequence[Any] = expect(operand.run(scope), tuple, f"The operand of <{node.tag}>")
        except Failure as error:
            values = error.survivors if operand.tag == "reference" else ()
            failures.append(error)
        scope.session.spend(len(values))
        return decide(lambda value: value, values, failures)

    return written_here if operand.tag in ("fixedlist", "dynamiclist") else computed


def _filter(node: Node) -> Run:
    def run(scope: Scope) -> Any:
        items = _source(node, scope)
        tests = _for_each(node, scope, items, node.children[1])
        kept = gather(lambda test: expect(test(scope), bool, "The test of <filter>"), tests)
        return tuple([item for item, keep in zip(items, kept, strict=True) if keep])

    return run


def _sort(node: Node) -> Run:
    def split(scope: Scope, tied: Sequence[Any], body: Node, descending: bool) -> list[Sequence[Any]]:
        if len(tied) < 2:
            return [tied]
        keys = ranks(gather(lambda each: each(scope), _for_each(node, scope, tied, body)), "<sort>")
        order = sorted(range(len(tied)), key=keys.__getitem__, reverse=descending)
        return [[tied[at] for at in group] for _, group in groupby(order, keys.__getitem__)]

    def run(scope: Scope) -> Any:
        groups: list[Sequence[Any]] = [_source(node, scope)]
        for body, direction in zip(node.children[1:], node.options["directions"], strict=True):
            scope.session.spend(len(groups))
            groups = [part for tied in groups for part in split(scope, tied, body, direction == "descending")]
        return tuple(chain.from_iterable(groups))

    return run


def _whole(apply: Callable[[Node, Session, tuple[Any, ...]], Any]) -> Callable[[Node], Run]:
    """An expression whose one operand is a list, all of which it needs."""

    def build(node: Node) -> Run:
        what = f"The operand of <{node.tag}>"
        return strict(node, lambda session, items: apply(node, session, session.paid(expect(items, tuple, what))))

    return build


def _singleitem(node: Node, _: Session, items: tuple[Any, ...]) -> Any:
    if len(items) == 1:
        return items[0]
    action = node.options["onMultiple" if items else "onEmpty"]
    if action == "error":
        raise Failure(f"<singleitem> found {'several items' if items else 'an empty list'}.")
    return None if action == "returnNull" else items[0 if action == "returnFirst" else -1]


def _sum(node: Node, _: Session, items: tuple[Any, ...]) -> Any:
    return reduce(_add, [expect(item, Decimal, "Each item of <sum>") for item in items], Decimal(0))


def _extreme(node: Node, _: Session, items: tuple[Any, ...]) -> Any:
    keys = ranks(items, f"<{node.tag}>")
    return items[keys.index(min(keys) if node.tag == "min" else max(keys))] if items else None


def _joinlists(node: Node, _: Session, items: tuple[Any, ...]) -> Any:
    return tuple([item for each in items for item in expect(each, tuple, "Each item of <joinlists>")])


def _removeduplicates(node: Node, session: Session, items: tuple[Any, ...]) -> Any:
    firsts: dict[Any, Any] = {}
    for item in items:
        firsts.setdefault(session.key(item), item)
    return tuple(firsts.values())


def _sublists(node: Node, session: Session, items: tuple[Any, ...]) -> Any:
    if len(items) > MOST_SUBLIST_ITEMS:
        raise Halt(f"<sublists> of {len(items)} items is past the limit of {MOST_SUBLIST_ITEMS}: each doubles it.")
    found: list[tuple[Any, ...]] = [()]
    for item in items:
        found += [session.paid((*each, item)) for each in found]
    return tuple(found)


def _current(node: Node) -> Run:
    level = node.options["level"]
    return lambda scope: scope.items[level]


BUILDERS: dict[str, Callable[[Node], Run]] = {
    "fixedlist": _list,
    "dynamiclist": _list,
    "all": _logic,
    "any": _logic,
    "filter": _filter,
    "sort": _sort,
    "current": _current,
    "singleitem": _whole(_singleitem),
    "sum": _whole(_sum),
    "min": _whole(_extreme),
    "max": _whole(_extreme),
    "joinlists": _whole(_joinlists),
    "removeduplicates": _whole(_removeduplicates),
    "sublists": _whole(_sublists),
}
