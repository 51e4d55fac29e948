"""The expressions that build and combine timelines.

`timelineoperation` cannot know its inputs beforehand: an `intervalvalue` may sit in a loop, in a branch or inside
another. So it finds the change dates as it goes. For `income + (student ? grant : 0)`:

    day            read                     earliest later change among those read
    start of time  income, student=false    1 March, when income changes
    1 March        income, student=false    1 September, when student changes
    1 September    income, student, grant   none, so it stops

A change of `grant` in May is never visited, and cannot matter, since no day before September reads it.
"""

from collections.abc import Callable
from datetime import date
from typing import Any

from rules.curam.failures import Failure, joined
from rules.curam.model import Node, Run
from rules.curam.operands import gather, strict
from rules.curam.session import Cursor, Scope, Session
from rules.curam.values import Interval, Timeline, Uncovered, covered, expect, in_order
from rules.values.timeline import LAST_DAY, START_OF_TIME
from schemas.evaluation import FIRST_READING

_NEVER = LAST_DAY + 1


def _timeline(node: Node) -> Run:
    def build(session: Session, *values: Any) -> Timeline:
        given = dict(zip(node.options["parts"], values, strict=True))
        listed = expect(given.get("intervals", ()), tuple, "The intervals of a <Timeline>")
        intervals = [expect(each, Interval, "Each interval of a <Timeline>") for each in session.paid(listed)]
        first = [(None, session.paid(given["initialvalue"]))] if "initialvalue" in given else []
        return Timeline.of([*first, *((each.start, each.value) for each in intervals)])

    return strict(node, build)


def _interval(session: Session, start: Any, value: Any) -> Interval:
    return Interval(None if start is None else expect(start, date, "The start of an interval"), session.paid(value))


def existence(first: date | None, last: date | None) -> Timeline:
    """-1 before the first day, 0 from then to the last day, both included, and 1 after."""
    if first is not None and last is not None and last < first:
        raise Failure("An existence timeline ends before it starts.")
    changes = [(START_OF_TIME, 0)] if first is None else [(START_OF_TIME, -1), (first.toordinal(), 0)]
    if last is not None and last < date.max:
        changes.append((last.toordinal() + 1, 1))
    return Timeline(changes)


def _existencetimeline(node: Node) -> Run:
    parts = dict(zip(node.options["parts"], node.children, strict=True))
    sides = {-1: parts["preExistenceValue"], 0: parts["existenceValue"], 1: parts["postExistenceValue"]}

    def run(scope: Scope) -> Timeline:
        def end(tag: str) -> Any:
            day = parts[tag].run(scope) if tag in parts else None
            if day == date.min and scope.session.reading > FIRST_READING:  # the blank date is no bound
                return None
            return None if day is None else expect(day, date, f"The <{tag}>")

        phases = existence(*gather(end, ("intervalfromdate", "intervaltodate")))
        values = gather(lambda phase: scope.session.paid(sides[phase].run(scope)), phases.values)
        return Timeline(zip(phases.days, values, strict=True))

    return run


def _timelineoperation(node: Node) -> Run:
    body = node.children[0].run

    def run(outer: Scope) -> Timeline:
        session = outer.session
        cursor = Cursor(START_OF_TIME, START_OF_TIME)
        scope = Scope(session, outer.this, outer.items, cursor)
        changes = []
        failures = []
        while cursor.next != _NEVER:
            cursor.day, cursor.next = cursor.next, _NEVER
            try:
                changes.append((cursor.day, session.paid(body(scope))))
            except Failure as error:
                if error.uncovered and not error.missing:
                    changes.append((cursor.day, Uncovered(error.message)))
                    continue
                failures.append(error)
                if not failures[0].missing:
                    break
        if failures:
            raise joined(failures)
        return Timeline(changes)

    return run


def _is_fixed(node: Node) -> bool:
    """Whether its value depends neither on the day nor on the item of a loop around it."""
    inner = list(node.walk())
    bound = {each.options["level"] for each in inner if each.tag in ("dynamiclist", "filter", "sort")}
    levels = {each.options["level"] for each in inner if each.tag == "current"}
    return levels <= bound and not any(each.tag == "intervalvalue" for each in inner)


def _intervalvalue(node: Node) -> Run:
    operand = node.children[0].run
    fixed, identity = _is_fixed(node.children[0]), id(node)

    def run(scope: Scope) -> Any:
        cursor = scope.cursor
        assert cursor is not None
        scope.session.spend(1)
        timeline = cursor.timelines.get(identity)
        if timeline is None:
            timeline = expect(operand(scope), Timeline, "The operand of <intervalvalue>")
            if fixed:
                cursor.timelines[identity] = timeline
        at = timeline.index(cursor.day)
        if at + 1 < len(timeline.days):
            cursor.next = min(cursor.next, timeline.days[at + 1])
        return covered(timeline.values[at])

    return run


def _legislation_change(session: Session, *values: Any) -> Timeline:
    eras = in_order(zip(values[::2], session.paid(values[1::2]), strict=True))
    ends = [day for day, _ in eras[1:]] + [_NEVER]
    changes = []
    for (first, value), end in zip(eras, ends, strict=True):
        changes += value.between(first, end) if type(value) is Timeline else [(first, value)]
    return Timeline(changes)


BUILDERS: dict[str, Callable[[Node], Run]] = {
    "Timeline": _timeline,
    "Interval": lambda node: strict(node, _interval),
    "existencetimeline": _existencetimeline,
    "timelineoperation": _timelineoperation,
    "intervalvalue": _intervalvalue,
    "legislationChange": lambda node: strict(node, _legislation_change),
}
