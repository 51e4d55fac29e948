"""Names, amounts and times as a page writes them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from markupsafe import Markup

from rules.values.canonical import NONE
from schemas.dates import from_epoch_ms
from schemas.enriched import LANGUAGE_NAMES
from schemas.jsonio import as_text
from schemas.structure import Condition

_WORD_BREAK = re.compile(r"[_ $]+|(?<=[a-z])(?=[A-Z])")
_INITIALS = frozenset(("chip", "cofa", "id", "magi", "nyc", "snap", "ssi", "tanf"))
_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")


def words(name: str) -> str:
    """`earned_income` and `earnedIncome` as "Earned income"."""
    said = " ".join(word.upper() if word in _INITIALS else word for word in map(str.lower, _WORD_BREAK.split(name)))
    said = said.strip()
    return said[:1].upper() + said[1:]


def path(fact: str) -> str:
    """`members[p1].weekly_work_hours` as "p1: Weekly work hours"."""
    _, opening, rest = fact.partition("[")
    item, _, fields = rest.rpartition("]") if opening else ("", "", fact)
    if item.isdigit() or "[" in item:
        return fact
    return ": ".join(filter(None, (item, *map(words, fields.split(".")))))


def choice(value: str) -> str:
    """One of an ENUM's values. A code, such as NY, stays as it is."""
    return value if value.isupper() or not value.isidentifier() else words(value)


def language(code: str) -> str:
    return LANGUAGE_NAMES.get(code, code)


def money(amount: Decimal | int | str, currency: str = "USD") -> str:
    """Cents are shown if there are any, and nothing is rounded."""
    value = Decimal(amount)
    places = 0 if value == value.to_integral_value() else max(2, -int(value.normalize().as_tuple().exponent))
    sign, digits = "-" * (value < 0), f"{abs(value):,.{places}f}"
    return f"{sign}${digits}" if currency == "USD" else f"{sign}{digits} {currency}"


def shown(value: Any, condition: Condition | None = None) -> str:
    """A fact or an output on one line."""
    if value is None:
        return "None" if condition and condition.type.startswith("DATE") and not condition.absent else "Not known"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(shown(each, condition and (condition.item or condition)) for each in value) or "None"
    if isinstance(value, dict):
        if "$ref" in value:
            return as_text(value["$ref"])
        if value.keys() == {"from", "value"}:  # a step of a Cúram timeline
            return shown(value["value"], condition) + f" from {value['from']}" * bool(value["from"])
        return _record(value, condition)
    text = as_text(value)
    if condition and condition.type == "AMOUNT" and _NUMBER.fullmatch(text):
        return money(text, condition.currency)
    return choice(text) if condition and (condition.values or (condition.optional and text == NONE)) else text


def _record(value: dict[str, Any], condition: Condition | None) -> str:
    fields = (f"{words(name)}: {shown(each, field_of(condition, name))}" for name, each in value.items())
    return f"({'; '.join(fields)})"


def field_of(record: Condition | None, name: str) -> Condition | None:
    return next((each for each in record.fields if each.name == name), None) if record else None


def stretches(months: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Months such as `2026-03`, each with a value. Neighbours with one value are joined: "Mar 2026 to May 2026"."""
    dated = ((date.fromisoformat(f"{month[:7]}-01"), value) for month, value in months)
    runs = groupby(enumerate(dated), lambda at: (at[1][0].year * 12 + at[1][0].month - at[0], at[1][1]))
    named = (([f"{first:%b %Y}" for _, (first, _) in run], value) for (_, value), run in runs)
    return [(" to ".join(dict.fromkeys((names[0], names[-1]))), value) for names, value in named]


def moment(when: datetime | int | str) -> Markup:
    """A time in UTC, from milliseconds, ISO text or a datetime."""
    if isinstance(when, int):
        when = from_epoch_ms(when)
    elif isinstance(when, str):
        when = datetime.fromisoformat(when)
    when = when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)
    return Markup(f'<time datetime="{when:%Y-%m-%dT%H:%M:%SZ}">{when:%Y-%m-%d %H:%M} UTC</time>')
