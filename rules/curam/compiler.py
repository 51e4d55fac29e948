"""Turns each attribute's expression into closures, the first time that it is needed."""

import operator
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from typing import Any

from rules.curam import dates, lists, numbers, timelines
from rules.curam.failures import Failure
from rules.curam.messages import message, text_of
from rules.curam.model import Attribute, Gap, Node, RuleClass, Run
from rules.curam.operands import gather, strict
from rules.curam.plugins import invoke
from rules.curam.rates import cell_of
from rules.curam.session import Scope, Session, lacking
from rules.curam.values import Code, RuleObject, expect, ranks
from rules.program import Branch, Coverage

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Compiler:
    def __init__(self, attributes: Iterable[Attribute], coverage: Coverage | None = None) -> None:
        self._runs: dict[Attribute, Run] = {}
        self._coverage = coverage
        self._branches = dict(pair for each in attributes for pair in _branches(each)) if coverage else {}
        if coverage:
            coverage.branches.update(self._branches.values())

    def __call__(self, attribute: Attribute) -> Run:
        if attribute not in self._runs:
            assert attribute.derivation is not None
            for node in reversed(list(attribute.derivation.walk())):
                node.run = self._compile(node)
            self._runs[attribute] = attribute.derivation.run
        return self._runs[attribute]

    def _compile(self, node: Node) -> Run:
        run = _gap(node) if isinstance(node.target, Gap) else _BUILDERS[node.tag](node)
        if self._coverage is None or node not in self._branches:
            return run
        taken, branch = self._coverage.taken, self._branches[node]

        def marked(scope: Scope) -> Any:
            taken.add(branch)
            return run(scope)

        return marked


def _branches(attribute: Attribute) -> Iterable[tuple[Node, Branch]]:
    choices = [node for node in attribute.derivation.walk() if node.tag == "choose"] if attribute.derivation else []
    for number, node in enumerate(choices, 1):
        _, whens, otherwise = parts_of_choose(node)
        values = {f"when {at}": value for at, (_, value) in enumerate(whens, 1)} | {"otherwise": otherwise}
        for label, value in values.items():
            if value is not None:
                yield value, Branch(attribute.owner.file, value.line, attribute.qualified, f"choose {number}, {label}")


def parts_of_choose(node: Node) -> tuple[Node | None, list[tuple[Node, Node]], Node | None]:
    rest = list(node.children)
    test = rest.pop(0) if node.options["test"] else None
    otherwise = rest.pop() if node.options["otherwise"] else None
    return test, list(zip(rest[::2], rest[1::2], strict=True)), otherwise


def _gap(node: Node) -> Run:
    def run(scope: Scope) -> Any:
        raise lacking(node.target).but(line=node.line)

    return run


def _constant(value: Any) -> Run:
    return lambda scope: value


def _rate(node: Node) -> Run:
    cell = cell_of(node)
    return lambda scope: scope.session.rates.read(cell, scope.session.reading)


def _arithmetic(node: Node) -> Run:
    options = node.options
    apply = numbers.operation(options["operation"], options.get("decimalPlaces"), options.get("rounding", ""))
    what = f"Each side of {options['operation']}"
    return strict(node, lambda _, left, right: apply(expect(left, Decimal, what), expect(right, Decimal, what)))


def _compare(node: Node) -> Run:
    holds = COMPARISONS[node.options["comparison"]]
    return strict(node, lambda _, *sides: holds(*ranks(sides, "<compare>")))


def _periodlength(node: Node) -> Run:
    unit, inclusive = node.options["unit"], node.options["endDateInclusion"] == "inclusive"

    def length(_: Session, *ends: Any) -> Decimal:
        start, end = (expect(each, date, "Each end of a period") for each in ends)
        return Decimal(dates.period_length(start, end, unit, inclusive=inclusive))

    return strict(node, length)


def chosen(node: Node) -> Callable[[Scope], Node]:
    """Finds the value of a `choose` that applies, without evaluating it."""
    test, whens, otherwise = parts_of_choose(node)

    def pick(scope: Scope) -> Node:
        scope.session.spend(len(whens))
        wanted = None if test is None else scope.session.key(test.run(scope))
        for condition, value in whens:
            found = condition.run(scope)
            if expect(found, bool, "A condition") if test is None else scope.session.key(found) == wanted:
                return value
        if otherwise is None:
            raise Failure("No <when> of a <choose> applies, and it has no <otherwise>.")
        return otherwise

    return pick


def _choose(node: Node) -> Run:
    pick = chosen(node)
    return lambda scope: pick(scope).run(scope)


def _reference(node: Node) -> Run:
    name = node.options["attribute"]
    if not node.children:
        return lambda scope: scope.session.get(scope.this, name)
    what = f"The object whose {name} is read"
    return strict(node, lambda session, obj: session.get(expect(obj, RuleObject, what), name))


def argument_names(node: Node, cls: RuleClass) -> list[str]:
    """What each value of a `create` fills. Those for an ancestor that we cannot see come first, and get numbers."""
    known, named = cls.arguments(), node.options["names"]
    count = len(node.children) - len(named)
    return [*(f"#{at}" for at in range(count - len(known))), *known[:count], *named]


def _create(node: Node) -> Run:
    names = argument_names(node, node.target)
    return strict(node, lambda session, *values: session.create(node.target, dict(zip(names, values, strict=True))))


def _readall(node: Node) -> Run:
    cls = node.target
    if not node.children:
        return lambda scope: scope.session.every(cls)
    name = node.options["attribute"]

    def matching(session: Session, wanted: Any) -> tuple[RuleObject, ...]:
        def read() -> list[Any]:
            session.spend(len(objects := session.instances(cls)))
            return gather(lambda obj: session.get(obj, name), objects)

        found = session.paid(tuple(session.index(cls, name, read).get(session.key(wanted), ())))
        session.note_found(cls, name, found)
        return found

    return strict(node, matching)


def _java(node: Node) -> Run:
    def call(session: Session, *arguments: Any) -> Any:
        if node.tag == "property" and arguments[0] is None:
            raise Failure(f"The object whose {node.options['name']} is read is null.")
        return invoke(node.target, session, arguments)

    return strict(node, call)


def _xml_message(node: Node) -> Run:
    first, *rest = node.options["texts"]

    def fill(session: Session, *values: Any) -> Any:
        pairs = list(zip(values, rest, strict=True))
        return message(session, lambda locale: [first, *(text_of(session, v, locale) + after for v, after in pairs)])

    return strict(node, fill)


def _concat(session: Session, items: Any) -> Any:
    expect(items, tuple, "The operand of <concat>")
    return message(session, lambda locale: [text_of(session, item, locale) for item in items])


def _default_description(scope: Scope) -> Any:
    this = scope.this
    return message(scope.session, lambda _: [this.path if this.created else f"{this.cls.name} {this.path}".strip()])


_BUILDERS: dict[str, Callable[[Node], Run]] = {
    **dict.fromkeys(
        ("true", "false", "null", "String", "Number", "Date", "FrequencyPattern"),
        lambda node: _constant(node.options["value"]),
    ),
    "Code": lambda node: strict(node, lambda _, code: Code(node.options["table"], expect(code, str, "A code"))),
    "rate": _rate,
    "arithmetic": _arithmetic,
    "equals": lambda node: strict(node, lambda session, left, right: session.key(left) == session.key(right)),
    "compare": _compare,
    "not": lambda node: strict(node, lambda _, value: not expect(value, bool, "The operand of <not>")),
    "choose": _choose,
    "periodlength": _periodlength,
    "reference": _reference,
    "this": lambda node: lambda scope: scope.this,
    "create": _create,
    "readall": _readall,
    "property": _java,
    "call": _java,
    "XmlMessage": _xml_message,
    "ResourceMessage": lambda node: strict(node, lambda session, *values: node.target.format(session, values)),
    "concat": lambda node: strict(node, _concat),
    "defaultDescription": lambda node: _default_description,
    **lists.BUILDERS,
    **timelines.BUILDERS,
}
