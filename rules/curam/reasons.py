"""Why the outcome is what it is on one day: the attributes and comparisons that decided, and not the others."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from rules.curam import numbers
from rules.curam.compiler import chosen
from rules.curam.failures import Failure
from rules.curam.model import Attribute, Node
from rules.curam.session import Cursor, Scope, Session
from rules.curam.structure import formula
from rules.curam.values import RuleObject, plain
from schemas.parts import Comparison

MOST_REASONS = 20

_subtract = numbers.operation("-")


def deciding(
    session: Session, start: RuleObject, name: str, day: int, sensitive: Collection[Attribute]
) -> dict[Attribute, list[Comparison]]:
    """Starts from an attribute that has been computed, so all that it evaluates again is in the cache."""
    found: dict[Attribute, list[Comparison]] = {}
    queue = [(start, name)]
    for obj, name in queue:
        attribute = obj.cls.find(name)
        if attribute is None or attribute.derivation is None or attribute.derivation.run is None:
            continue
        if not any(each is obj and rule is attribute for each, rule, _ in session.computed):
            continue  # the caller supplied it
        comparisons = found.setdefault(attribute, [])
        scope = Scope(session, obj, {}, Cursor(day, day))
        with suppress(Failure):
            for node in _leaves(attribute.derivation, scope):
                if node.tag == "reference":
                    read = (node.children[0].run(scope) if node.children else obj, node.options["attribute"])
                    if read not in queue and len(queue) < MOST_REASONS:
                        queue.append(read)
                elif attribute not in sensitive and len(comparisons) < MOST_REASONS:
                    comparisons.append(_comparison(node, scope))
    return found


def _leaves(node: Node, scope: Scope) -> Iterator[Node]:
    """The references and comparisons on which a Boolean turns, each while the list item that it reads is current."""
    if node.tag in ("reference", "compare"):
        yield node
    elif node.tag in ("timelineoperation", "intervalvalue", "not"):
        yield from _leaves(node.children[0], scope)
    elif node.tag == "choose":
        yield from _leaves(chosen(node)(scope), scope)
    elif node.tag in ("all", "any") and node.children[0].tag in ("fixedlist", "dynamiclist"):
        result = node.run(scope)
        for member in _members(node.children[0], scope):
            if _value(member, scope) is result:
                yield from _leaves(member, scope)
                if result is (node.tag == "any"):
                    return


def _members(node: Node, scope: Scope) -> Iterator[Node]:
    if node.tag == "fixedlist":
        yield from node.children
        return
    for item in node.children[0].run(scope):
        scope.items[node.options["level"]] = item
        yield node.children[1]


def _value(node: Node, scope: Scope) -> Any:
    try:
        return node.run(scope)
    except Failure:
        return None


def _comparison(node: Node, scope: Scope) -> Comparison:
    measured = node.children[0]
    value, limit = (child.run(scope) for child in node.children)
    while measured.tag == "intervalvalue":
        measured = measured.children[0]
    comparison = Comparison(
        name=measured.options["attribute"] if measured.tag == "reference" else formula(measured),
        value=str(plain(value)),
        operator=node.options["comparison"],
        limit=str(plain(limit)),
        holds=node.run(scope),
    )
    if type(value) is Decimal:
        margin = _subtract(value, limit)
        comparison["margin"] = plain(margin)
        comparison["text"] = (
            f"{plain(margin.copy_abs())} {'over' if margin > 0 else 'under'}" if margin else "at the limit"
        )
    return comparison
