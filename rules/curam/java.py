"""Python functions in place of Java methods: the built-in ones, and those that installed plug-ins register.

A rule file only ever names a key of this registry. Nothing in a pack is imported.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from rules.curam import dates, numbers
from rules.curam.failures import EvaluationError, Failure
from rules.curam.messages import text_of
from rules.curam.model import LISTS
from rules.curam.session import Session
from rules.curam.values import (
    Code,
    FrequencyPattern,
    Interval,
    Message,
    RuleObject,
    Timeline,
    kind_of,
)

ENTRY_POINTS = "decisis.cer"
OLDEST_AGE = 130


class Context:
    """The first argument of every replacement, where Java's has the session."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def as_of(self) -> date:
        """The only "today" that a replacement may use."""
        return self._session.as_of

    def get(self, obj: RuleObject, attribute: str) -> Any:
        return self._session.get(obj, attribute)

    def timeline(self, intervals: Iterable[tuple[date | None, Any]]) -> Timeline:
        return Timeline.of([(start, _imported(value)) for start, value in intervals])

    def code(self, table: str, code: str) -> Code:
        return Code(table, code)

    def message(self, text: str) -> Message:
        return Message(text)


class Method(NamedTuple):
    name: str
    function: Callable[..., Any]
    package: str = ""
    """The name and version of the plug-in that provides it. Empty if it is built in."""


def invoke(method: Method, session: Session, arguments: tuple[Any, ...]) -> Any:
    if not method.package:
        return _imported(method.function(session, *arguments))
    session.note_plug_in(method.package)
    try:
        result = method.function(Context(session), *arguments)
    except (EvaluationError, RecursionError):
        raise
    except Exception as error:  # its text may hold a fact, so only its class is told
        raise Failure(f"The plug-in for {method.name} raised {type(error).__name__}.") from error
    return session.paid(_imported(result))


def _imported(value: Any) -> Any:
    """What a function returned, as a CER value."""
    kind = type(value)
    if kind is int:
        return Decimal(value)
    if kind is list or kind is tuple:
        return tuple([_imported(item) for item in value])
    usable = (bool, str, date, Code, Message, FrequencyPattern, Interval, Timeline, RuleObject)
    if (
        value is None
        or kind in usable
        or (kind is Decimal and value.is_finite())
        or (kind is datetime and value.tzinfo)
    ):
        return value
    raise Failure(
        f"A plug-in returned a {kind.__name__} that rules cannot use. A number is an int or a finite Decimal."
    )


@dataclass(frozen=True)
class _Typed:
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


def _table(*rows: tuple[str, tuple[type, ...], Callable[..., Any]]) -> dict[str, _Typed]:
    return {name: _Typed(name, tuple(row[1:] for row in rows if row[0] == name)) for name, _, _ in rows}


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


def _age_timeline(session: Session, born: date) -> Timeline:
    """0 until the first birthday, and no older than `OLDEST_AGE`."""
    ages = range(1, min(OLDEST_AGE, date.max.year - born.year) + 1)
    birthdays = [(dates.add_months(born, 12 * age), Decimal(age)) for age in ages]
    return session.paid(Timeline.of([(None, Decimal(0)), *birthdays]))


def _between(unit: str) -> Callable[[Session, date, date], int]:
    return lambda _, start, end: dates.period_length(start, end, unit)


def _narrowed(bits: int) -> Callable[[Session, Decimal], Decimal]:
    return lambda _, number: numbers.truncated(number, bits)


_DATE_METHODS: tuple[tuple[str, tuple[type, ...], Callable[..., Any]], ...] = (
    ("addDays", (date, int), lambda _, day, count: dates.add_days(day, count)),
    ("addMonths", (date, int), lambda _, day, count: dates.add_months(day, count)),
    ("addYears", (date, int), lambda _, day, count: dates.add_months(day, 12 * count)),
)

PROPERTIES = _table(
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

HELPERS = _table(
    ("getCurrentDate", (), lambda session: session.as_of),
    ("getCurrentDateTime", (), lambda session: session.now),
    *_DATE_METHODS,
    ("date", (int, int, int), _date),
    ("year", (date,), lambda _, day: day.year),
    ("month", (date,), lambda _, day: day.month),
    ("dayOfMonth", (date,), lambda _, day: day.day),
    ("firstDayOfMonth", (date,), lambda _, day: day.replace(day=1)),
    ("lastDayOfMonth", (date,), lambda _, day: day.replace(day=dates.month_length(day.year, day.month))),
    ("daysBetween", (date, date), _between("days")),
    ("monthsBetween", (date, date), _between("months")),
    ("yearsBetween", (date, date), _between("years")),
    ("ageTimeline", (date,), _age_timeline),
)
_HELPER_CLASSES = ("decisis.Dates", "curam.util.type.Date", "curam.util.type.DateTime")
_RECEIVERS: dict[str, type] = {
    **dict.fromkeys(("Number", "Long", "Integer", "Short", "Byte", "Double", "Float", "BigDecimal"), Decimal),
    **dict.fromkeys(LISTS, tuple),
    "Object": object,
    "String": str,
    "Date": date,
    "Timeline": Timeline,
    "CodeTableItem": Code,
}


@cache
def plug_ins() -> tuple[dict[str, Method], list[str]]:
    """The registered functions by `package.Class.method`, and what went wrong in finding them."""
    from importlib.metadata import entry_points

    functions: dict[str, Method] = {}
    problems, contested = [], set()
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: (each.name, each.value)):
        try:
            offered = dict(entry.load())
            if not all(isinstance(name, str) and callable(each) for name, each in offered.items()):
                raise TypeError("it must map each Java method's name to a function")
        except Exception as error:
            problems.append(f"The plug-in {entry.name} did not load: {type(error).__name__}: {error}")
            continue
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        for name, each in offered.items():
            if functions.setdefault(name, Method(name, each, package)).function is not each:
                contested.add(name)
    for name in sorted(contested):
        del functions[name]
        problems.append(f"Two plug-ins provide {name}, so neither is used. Uninstall one.")
    return functions, problems


class Registry:
    """Plug-ins are loaded only once a rule needs one."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self.problems: list[str] = []
        self._aliases = aliases

    def call(self, name: str, arguments: int) -> Method | None:
        name = self._aliases.get(name, name)
        owner, _, method = name.rpartition(".")
        is_clock = method in ("getCurrentDate", "getCurrentDateTime") and not arguments
        if plugged := self._plugged(name):
            return plugged
        return Method(name, HELPERS[method]) if is_clock or (owner in _HELPER_CLASSES and method in HELPERS) else None

    def property(self, owner: str, method: str, values: int) -> Method | None:
        """`values` counts the object, of the Java class `owner`, and the arguments."""
        if method in PROPERTIES and PROPERTIES[method].may_suit(_RECEIVERS.get(owner.rpartition(".")[2]), values):
            return Method(method, PROPERTIES[method])
        return self._plugged(self._aliases.get(f"{owner}.{method}", f"{owner}.{method}"))

    def _plugged(self, name: str) -> Method | None:
        functions, self.problems = plug_ins()
        return functions.get(name)
