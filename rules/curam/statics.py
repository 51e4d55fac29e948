"""Cúram's own static methods, and `decisis.Timelines`: the helpers that agencies each write in Java."""

from collections.abc import Callable
from datetime import date
from itertools import pairwise
from typing import Any

from rules.curam import dates
from rules.curam.failures import Failure, failure
from rules.curam.java import functions
from rules.curam.model import RuleClass
from rules.curam.operands import gather
from rules.curam.session import Session
from rules.curam.timelines import existence
from rules.curam.values import RuleObject, Timeline, Uncovered, expect
from rules.values.timeline import START_OF_TIME

_NULL = type(None)
_LAST_MONTH = date.max.replace(day=1)


def _covered(session: Session, timeline: Timeline) -> list[tuple[date | None, Any]]:
    """Its intervals from the first for which the rates have figures. A later gap in them fails."""
    skipped = len(timeline.days) > 1 and type(timeline.values[0]) is Uncovered
    days = session.paid(timeline).days[skipped:]
    return [(date.fromordinal(day) if day else None, timeline.at(day)) for day in days]


def _first_date_true(session: Session, timeline: Timeline) -> date | None:
    """Null if it always was, and the blank date if it never is."""
    what = "Each value of the timeline"
    return next((start for start, value in _covered(session, timeline) if expect(value, bool, what)), date.min)


def _months_true(session: Session, timeline: Timeline) -> int:
    """The whole months of each period that has both a start and an end."""
    intervals = _covered(session, timeline)
    return sum(
        dates.period_length(start, end, "months")
        for (start, value), (end, _) in pairwise(intervals)
        if expect(value, bool, "Each value of the timeline") and start and end
    )


def _from_next_month(session: Session, timeline: Timeline) -> Timeline:
    """Of several changes in one month, the last wins."""
    changes = {START_OF_TIME: session.paid(timeline).values[0]}
    for day, value in zip(map(date.fromordinal, timeline.days[1:]), timeline.values[1:], strict=True):
        if day < _LAST_MONTH:
            changes[dates.first_of_next_month(day).toordinal()] = value
    return Timeline(changes.items())


def _true_between(_: Session, *ends: date | None) -> Timeline:
    """Both days count. Null and the blank date are no bound."""
    first, last = (None if day == date.min else day for day in ends)
    if first and last and last < first:
        return Timeline([(START_OF_TIME, False)])
    phases = existence(first, last)
    return Timeline((day, phase == 0) for day, phase in zip(phases.days, phases.values, strict=True))


def _distinct_items(session: Session, timeline: Timeline) -> tuple[Any, ...]:
    firsts: dict[Any, Any] = {}
    for _, items in _covered(session, timeline):
        for item in () if items is None else expect(items, tuple, "Each value of the timeline"):
            firsts.setdefault(session.key(item), item)
    return tuple(firsts.values())


def _parents(obj: RuleObject) -> tuple[RuleObject, ...]:
    if obj.parents is None:
        path = obj.path_of("$parent")
        raise failure(f"No value was supplied for {path}.", missing=() if obj.created else (path,))
    return obj.parents


def _parent(_: Session, evidence: RuleObject, name: str) -> RuleObject | None:
    found = [each for each in _parents(evidence) if any(cls.name == name for cls in each.cls.lineage())]
    if len(found) > 1:
        raise Failure(f"{evidence.path} has several parents of the type {name}.")
    return found[0] if found else None


def _children(session: Session, evidence: RuleObject, name: str) -> tuple[RuleObject, ...]:
    """Generated evidence has two classes of one name. The children are of the same kind as their parent."""

    def kind(cls: RuleClass) -> list[RuleClass]:
        return list(cls.lineage())[-2:]

    named = session.library.named(name)
    named = [cls for cls in named if kind(cls) == kind(evidence.cls)] or named
    if len(named) != 1:
        raise Failure(f"getChildList needs the one class of the evidence type {name}, but there are {len(named)}.")
    objects = session.paid(session.every(named[0]))
    return tuple(obj for obj, parents in zip(objects, gather(_parents, objects), strict=True) if evidence in parents)


def _constant(text: str) -> Callable[[Session], str]:
    return lambda _: text


_TIMELINES, _EVIDENCE = "decisis.Timelines", "curam.dynamicevidence.cer.impl.DynamicEvidenceStatics"
_SEVERITY = "curam.dynamicevidence.validation.impl.InformationalType"

STATICS = functions(
    (f"{_TIMELINES}.firstDateTrue", (Timeline,), _first_date_true),
    (f"{_TIMELINES}.monthsTrue", (Timeline,), _months_true),
    (f"{_TIMELINES}.fromNextMonth", (Timeline,), _from_next_month),
    *((f"{_TIMELINES}.trueBetween", (a, b), _true_between) for a in (date, _NULL) for b in (date, _NULL)),
    (f"{_TIMELINES}.distinctItems", (Timeline,), _distinct_items),
    (f"{_TIMELINES}.valueToday", (Timeline,), lambda session, timeline: timeline.on(session.as_of)),
    (f"{_EVIDENCE}.getParent", (RuleObject, str), _parent),
    (f"{_EVIDENCE}.getChildList", (RuleObject, str), _children),
    *((f"{_SEVERITY}.{name}", (), _constant(name)) for name in ("warning", "error", "fatalError")),
)
