"""Turns the grounds of an outcome into reasons: each deciding comparison with its value, its limit and the margin."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from rules.dialect.tree import Ground, Why
from rules.dialect.types import Type, amount_text, decimal_text, writer
from schemas.parts import Comparison, Reason

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))
_MICROSECOND = timedelta(microseconds=1)

StepRow = list[Any]
"""A `Step` as it is written: key, results, and then the status and comparisons where they are not the defaults."""


def reasons(why: Why, steps: list[StepRow]) -> list[Reason]:
    """In the order of the grounds, each rule once. A comparison that reads a sensitive fact goes to its step."""
    found: dict[str, Any] = {}
    for ground, measured, limit, holds in why:
        reason: Any = found.get(ground.key)
        if reason is None:
            reason = found[ground.key] = ground.reason.copy()
        if ground.type is None:
            continue
        comparison = _comparison(ground, ground.type, measured, limit, holds)
        if ground.secret:
            _keep(comparison, next(step for step in steps if step[0] == ground.key))
        elif "comparisons" not in reason:
            reason["comparisons"] = [comparison]
        elif comparison not in reason["comparisons"]:
            reason["comparisons"].append(comparison)
    return list(found.values())


def _keep(comparison: Comparison, step: StepRow) -> None:
    step += ["applied", []][len(step) - 2 :]
    if comparison not in step[3]:
        step[3].append(comparison)


def _comparison(ground: Ground, type_: Type, measured: Any, limit: Any, holds: bool) -> Comparison:
    kind, unit = type_.kind, type_.unit
    if kind == "AMOUNT":
        measured, limit, margin = amount_text(measured), amount_text(limit), amount_text(measured - limit)
        size = _grouped(margin.lstrip("-"))
        size = f"${size}" if unit == "USD" else f"{size} {unit}"
    elif kind in ("INTEGER", "DECIMAL", "DATE", "DATETIME"):
        difference = measured - limit
        if kind == "DATE":
            unit, difference = "days", difference.days
        elif kind == "DATETIME":
            unit, difference = "seconds", Decimal(difference // _MICROSECOND).scaleb(-6)
        measured, limit, margin = _text(type_, measured), _text(type_, limit), decimal_text(difference)
        size = _duration(abs(difference)) if unit == "seconds" else _count(abs(difference), unit.removesuffix("s"))
    else:
        measured, limit, margin = _text(type_, measured, ", "), _text(type_, limit), ""
    comparison: Any = {"name": ground.name, "value": measured, "operator": ground.operator, "limit": limit}
    comparison["holds"] = holds
    if margin:
        comparison["margin"] = margin
        if unit:
            comparison["unit"] = unit
        if margin == "0":
            comparison["text"] = "exactly at the limit"
        elif kind[:4] == "DATE":
            comparison["text"] = f"{size} before" if margin[0] == "-" else f"{size} after"
        else:
            comparison["text"] = f"{size} under" if margin[0] == "-" else f"{size} over"
    return comparison  # type: ignore[no-any-return]


def _text(type_: Type, value: Any, joint: str = " or ") -> str:
    type_ = type_.item or type_
    if type(value) is tuple:
        return joint.join([_text(type_, item) for item in value])
    if type(value) is bool:
        return "true" if value else "false"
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
