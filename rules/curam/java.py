"""The built-in replacements for Java's methods on lists, numbers, text and dates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from rules.curam import dates, numbers
from rules.curam.failures import Failure
from rules.curam.messages import text_of
from rules.curam.session import Session
from rules.curam.values import (
    Code,
    Timeline,
    kind_of,
)
from schemas.evaluation import FIRST_READING

OLDEST_AGE = 130


@dataclass(frozen=True)
class Typed:
    """A built-in function that checks its arguments. `int` stands for a whole Number, and `object` for anything."""

    name: str
    overloads: tuple[tuple[tuple[type, ...], Callable[..., Any]], ...]

    def __call__(self, session: Session, *values: Any) -> Any:
        for kinds, function in self.overloads:
            if len(kinds) == len(values) and all(map(_fits, values, kinds)):
                given = [int(value) if kind is int else value for value, kind in zip(values, kinds, strict=True)]
                return function(session, *given)
        raise Failure(f"{self.name} does not take {', '.join(map(kind_of, values)) or 'no arguments'}.")

    def may_suit(self, receiver: type | None, count: int) -> bool:
        """For `count` values, of which the first is declared as `receiver`. None is a class that we do not model."""
        return any(
            len(kinds) == count and (receiver is object or kinds[0] in (object, receiver))
            for kinds, _ in self.overloads
        )


def _fits(value: Any, kind: type) -> bool:
    if kind is int:
        return type(value) is Decimal and value == int(value)
    return kind is object or type(value) is kind


def functions(*rows: tuple[str, tuple[type, ...], Callable[..., Any]]) -> dict[str, Typed]:
    return {name: Typed(name, tuple(row[1:] for row in rows if row[0] == name)) for name, _, _ in rows}


def _index_of(session: Session, items: Iterable[Any], wanted: Any) -> int:
    target = session.key(wanted)
    return next((at for at, item in enumerate(items) if session.key(item) == target), -1)


def _last_index_of(session: Session, items: tuple[Any, ...], wanted: Any) -> int:
    return -1 if (at := _index_of(session, reversed(items), wanted)) < 0 else len(items) - 1 - at


def _sub_list(session: Session, items: tuple[Any, ...], first: int, end: int) -> tuple[Any, ...]:
    if not 0 <= first <= end <= len(items):
        raise Failure("An index is outside the list.")
    return session.paid(items[first:end])


def _date(session: Session, year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise Failure("The year, month and day are not a date.") from None


def _is_blank(session: Session, day: date) -> bool:
    return day == date.min and session.reading > FIRST_READING


def _moved(move: Callable[..., date]) -> Callable[..., date]:
    """The blank date stands for "never", which no arithmetic moves."""
    return lambda session, day, *count: day if _is_blank(session, day) else move(day, *count)


def _refuse_blank(session: Session, *days: date) -> None:
    if any(_is_blank(session, day) for day in days):
        raise Failure("No age or length of time can be counted from the blank date, 0001-01-01.")


def _age_timeline(session: Session, born: date) -> Timeline:
    """0 until the first birthday, and no older than `OLDEST_AGE`."""
    _refuse_blank(session, born)
    ages = range(1, min(OLDEST_AGE, date.max.year - born.year) + 1)
    birthdays = [(dates.add_months(born, 12 * age), Decimal(age)) for age in ages]
    return session.paid(Timeline.of([(None, Decimal(0)), *birthdays]))


def _between(unit: str) -> Callable[[Session, date, date], int]:
    def between(session: Session, start: date, end: date) -> int:
        _refuse_blank(session, start, end)
        return dates.period_length(start, end, unit)

    return between


def _days_since(session: Session, day: date) -> int:
    _refuse_blank(session, day)
    return (session.as_of - day).days


def _narrowed(bits: int) -> Callable[[Session, Decimal], Decimal]:
    return lambda _, number: numbers.truncated(number, bits)


_DATE_METHODS: tuple[tuple[str, tuple[type, ...], Callable[..., Any]], ...] = (
    ("addDays", (date, int), _moved(dates.add_days)),
    ("addMonths", (date, int), _moved(dates.add_months)),
    ("addYears", (date, int), _moved(lambda day, count: dates.add_months(day, 12 * count))),
)

PROPERTIES = functions(
    ("size", (tuple,), lambda _, items: len(items)),
    ("isEmpty", (tuple,), lambda _, items: not items),
    ("isEmpty", (str,), lambda _, text: not text),
    ("get", (tuple, int), lambda session, items, at: _sub_list(session, items, at, at + 1)[0]),
    ("contains", (tuple, object), lambda session, items, item: _index_of(session, items, item) >= 0),
    ("contains", (str, str), lambda _, text, part: part in text),
    (
        "containsAll",
        (tuple, tuple),
        lambda session, items, some: {*map(session.key, some)} <= {*map(session.key, items)},
    ),
    ("indexOf", (tuple, object), _index_of),
    ("lastIndexOf", (tuple, object), _last_index_of),
    ("subList", (tuple, int, int), _sub_list),
    ("byteValue", (Decimal,), _narrowed(8)),
    ("shortValue", (Decimal,), _narrowed(16)),
    ("intValue", (Decimal,), _narrowed(32)),
    ("longValue", (Decimal,), _narrowed(64)),
    ("floatValue", (Decimal,), lambda _, number: number),
    ("doubleValue", (Decimal,), lambda _, number: number),
    ("toString", (object,), text_of),
    ("length", (str,), lambda _, text: len(text.encode("utf-16-le", "surrogatepass")) // 2),
    ("getCode", (Code,), lambda _, item: item.code),
    ("valueOn", (Timeline, date), lambda _, timeline, day: timeline.on(day)),
    ("valueOn", (Timeline, type(None)), lambda _, timeline, day: timeline.at(0)),
    ("before", (date, date), lambda _, day, other: day < other),
    ("after", (date, date), lambda _, day, other: day > other),
    *_DATE_METHODS,
)

HELPERS = functions(
    ("getCurrentDate", (), lambda session: session.as_of),
    ("getCurrentDateTime", (), lambda session: session.now),
    *_DATE_METHODS,
    ("date", (int, int, int), _date),
    ("year", (date,), lambda _, day: day.year),
    ("month", (date,), lambda _, day: day.month),
    ("dayOfMonth", (date,), lambda _, day: day.day),
    ("firstDayOfMonth", (date,), lambda _, day: day.replace(day=1)),
    ("lastDayOfMonth", (date,), _moved(lambda day: day.replace(day=dates.month_length(day.year, day.month)))),
    ("firstDayOfNextMonth", (date,), _moved(dates.first_of_next_month)),
    ("isFirstDayOfMonth", (date,), lambda _, day: day.day == 1),
    ("daysSince", (date,), _days_since),
    ("daysBetween", (date, date), _between("days")),
    ("monthsBetween", (date, date), _between("months")),
    ("yearsBetween", (date, date), _between("years")),
    ("ageTimeline", (date,), _age_timeline),
)
