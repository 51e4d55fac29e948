"""Turns the grounds of an outcome into reasons: each deciding comparison with its value, its limit and the margin."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from msgspec import Raw

from rules.native.tree import Ground, Why
from rules.native.types import Type, amount_text, decimal_text, writer
from schemas import jsonio
from schemas.codes import WarningCode
from schemas.parts import Comparison, Notice, Reason

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))
_MICROSECOND = timedelta(microseconds=1)
_AT_THE_LIMIT = "exactly at the limit"

StepRow = list[Any]
"""A `Step` as it is written: key, results, and then the status and comparisons where they are not the defaults."""

Private = dict[str, list[Comparison]]
"""By rule, the deciding comparisons that only the trace may hold."""


def reasons(why: Why, private: Private) -> list[Reason]:
    """In the order of the grounds, each rule once. A comparison that reads a sensitive fact goes to `private`."""
    found: dict[str, Any] = {}
    for ground, measured, limit, holds in why:
        key, type_ = ground.key, ground.type
        reason: Any = found.get(key)
        if reason is None:
            reason = found[key] = ground.reason.copy()
        if type_ is None:
            continue
        comparison = (_of_amounts if type_.kind == "AMOUNT" else _of_others)(ground, type_, measured, limit, holds)
        if ground.secret:
            if comparison not in private.setdefault(key, []):
                private[key].append(comparison)
        elif "comparisons" not in reason:
            reason["comparisons"] = [comparison]
        elif comparison not in reason["comparisons"]:
            reason["comparisons"].append(comparison)
    return [*found.values()]


def written(steps: list[StepRow], private: Private) -> Raw:
    """The steps as JSON, each with its rule's private comparisons."""
    for step in steps:
        if step[0] in private:
            step[2:] = step[2] if step[2:] else "applied", private[step[0]]
    return Raw(jsonio.dumps(steps))


def provisional_notices(notes: list[str]) -> list[Notice]:
    return [{"code": WarningCode.PROVISIONAL_FIGURE, "message": note} for note in dict.fromkeys(notes)]


def _of_amounts(ground: Ground, type_: Type, measured: Any, limit: Any, holds: bool) -> Comparison:
    margin, unit = amount_text(measured - limit), type_.unit
    size = margin.removeprefix("-")
    side = "over" if size == margin else "under"
    if len(size) > 3 and "." not in size[:4]:
        size = _grouped(size)
    return {
        "name": ground.name,
        "value": amount_text(measured),
        "operator": ground.operator,  # type: ignore[typeddict-item]
        "limit": amount_text(limit),
        "holds": holds,
        "margin": margin,
        "unit": unit,
        "text": _AT_THE_LIMIT if margin == "0" else f"${size} {side}" if unit == "USD" else f"{size} {unit} {side}",
    }


def _of_others(ground: Ground, type_: Type, measured: Any, limit: Any, holds: bool) -> Comparison:
    kind, unit = type_.kind, type_.unit
    comparison: Comparison = {
        "name": ground.name,
        "value": _text(type_, measured, ", "),
        "operator": ground.operator,  # type: ignore[typeddict-item]
        "limit": _text(type_, limit),
        "holds": holds,
    }
    if kind not in ("INTEGER", "DECIMAL", "DATE", "DATETIME"):
        return comparison
    difference = measured - limit
    if kind == "DATE":
        unit, difference = "days", difference.days
    elif kind == "DATETIME":
        unit, difference = "seconds", Decimal(difference // _MICROSECOND).scaleb(-6)
    comparison["margin"] = decimal_text(difference)
    if unit:
        comparison["unit"] = unit
    size = _duration(abs(difference)) if unit == "seconds" else _count(abs(difference), unit.removesuffix("s"))
    sides = ("before", "after") if kind.startswith("DATE") else ("under", "over")
    comparison["text"] = f"{size} {sides[difference > 0]}" if difference else _AT_THE_LIMIT
    return comparison


def _text(type_: Type, value: Any, joint: str = " or ") -> str:
    if type(value) is bool:
        return "true" if value else "false"
    type_ = type_.item or type_
    if type(value) is tuple:
        return joint.join([_text(type_, item) for item in value]) or "none"
    write = decimal_text if type_.kind == "INTEGER" else writer(type_)
    return str(write(value) if write else value)


def _grouped(number: str) -> str:
    if len(number) < 4:
        return number
    whole, point, part = number.partition(".")
    return f"{int(whole):,}{point}{part}"


def _count(number: int | Decimal, noun: str) -> str:
    return f"{_grouped(decimal_text(number))} {noun}{'s' * (number != 1)}" if noun else _grouped(decimal_text(number))


def _duration(seconds: int | Decimal) -> str:
    words = []
    for noun, length in _SPANS:
        count, seconds = divmod(seconds, length)
        if count:
            words.append(_count(count, noun))
    return " ".join([*words, _count(seconds, "second")] if seconds or not words else words)
