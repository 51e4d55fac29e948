"""Evidence: a supplied object that exists only between two dates."""

from datetime import date
from decimal import Decimal
from typing import Any

from rules.curam.failures import Failure, failure, invalid
from rules.curam.model import SCALARS, RuleClass
from rules.curam.session import unsupplied
from rules.curam.timelines import existence
from rules.curam.values import RuleObject, Timeline
from schemas.evaluation import FIRST_READING

_SUCCESSION_SETS = ("PropagatorRuleSet.ActiveSuccessionSet", "PropagatorRuleSet.ActiveInEditSuccessionSet")
OUTSIDE_LIFETIME: dict[str, Any] = {"DECIMAL": Decimal(0), "INTEGER": Decimal(0), "BOOLEAN": False}
NOT_YET = object()
"""A timeline's value before the first that was supplied."""


def bound(obj: RuleObject, reading: int) -> None:
    """Outside its lifetime, each timeline of a piece of evidence has its type's blank value."""
    values = obj.values
    values.update({name: None for name, value in values.items() if value == date.min})
    alive = _lifetime(obj)
    for name, timeline in list(values.items()):
        attribute = obj.cls.find(name)
        if attribute is None or type(timeline) is not Timeline:
            continue
        if isinstance(alive, Failure):
            if attribute.derivation is None or timeline.values[0] is NOT_YET:
                values[name] = alive
            continue
        item = attribute.type.item
        blank = "" if item.java == "String" else OUTSIDE_LIFETIME.get(SCALARS.get(item.java, ""))
        days = sorted({*alive.days, *timeline.days})
        within = [timeline.at(day) if alive.at(day) else blank for day in days]
        if any(value is NOT_YET for value in within):
            raise invalid(obj.path_of(name), "the timeline starts after the evidence does. Add its first value.")
        values[name] = Timeline(zip(days, [None if each == date.min else each for each in within], strict=True))
    has_lifetime = obj.cls.lifetime or reading > FIRST_READING  # with no dates, it always exists
    if (exists := obj.cls.find("exists")) is not None and exists.derivation is None and has_lifetime:
        values.setdefault("exists", alive)


def is_evidence(cls: RuleClass) -> bool:
    return cls.lifetime is not None or cls.descends_from(*_SUCCESSION_SETS)


def _lifetime(obj: RuleObject) -> Timeline | Failure:
    """From `exists` if it was supplied, and otherwise from the dates that the class's annotation names."""
    if type(exists := obj.values.get("exists")) is Timeline:
        return Timeline((day, value is True) for day, value in zip(exists.days, exists.values, strict=True))
    if (ends := obj.cls.dates()) is None:
        if (attribute := obj.cls.find("exists")) is not None and attribute.derivation is None:
            return unsupplied(obj, attribute)
        return failure(f"Nothing says when a {obj.cls.qualified} starts and ends. See `rules check`.")
    if absent := [each for each in ends if each and each.name not in obj.values]:
        return unsupplied(obj, absent[0]).but(missing=tuple(obj.path_of(each.name) for each in absent))
    try:
        phases = existence(*(obj.values[each.name] if each else None for each in ends))
    except Failure:
        raise invalid(obj.path, "the evidence ends before it starts. Correct its dates.") from None
    return Timeline((day, phase == 0) for day, phase in zip(phases.days, phases.values, strict=True))
