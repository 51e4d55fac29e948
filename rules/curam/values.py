"""What expressions evaluate to.

A Boolean is a `bool`, a Number a `Decimal`, a String a `str`, a Date a `date`, a DateTime a `datetime`, a List a
`tuple` and null `None`. The other types are here. Every value but a rule object is immutable.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rules.curam.failures import Failure, failure
from rules.values import plain as plain_scalar
from rules.values import timeline
from rules.values.timeline import START_OF_TIME, date_of

if TYPE_CHECKING:
    from rules.curam.model import RuleClass


@dataclass(frozen=True, slots=True)
class Code:
    table: str
    code: str


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    english: str | None = None
    """Set if `text` is for another locale. Rules see only the English, so that a locale never changes an outcome."""

    @property
    def in_english(self) -> str:
        return self.text if self.english is None else self.english


@dataclass(frozen=True, slots=True)
class FrequencyPattern:
    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Interval:
    start: date | None
    value: Any


@dataclass(frozen=True, slots=True)
class Uncovered:
    """Stands in a timeline over days for which a rate has no figure. Reading it fails."""

    why: str


@dataclass(slots=True, eq=False, repr=False)
class RuleObject:
    cls: "RuleClass"
    path: str
    """Where it stands in the facts, or `Class#n` if a rule created it. The entry object's is empty."""
    values: dict[str, Any]
    """What was supplied, and what has been computed so far."""
    created: bool = False
    parents: "tuple[RuleObject, ...] | None" = None
    """For evidence, the records that it belongs to. None if the facts do not say."""

    def path_of(self, attribute: str) -> str:
        return f"{self.path}.{attribute}" if self.path else attribute


class Timeline(timeline.Timeline):
    """Neighbours merge as `equals` has it, and days that a rate does not cover cannot be read."""

    __slots__ = ()

    @staticmethod
    def key(value: Any) -> Hashable:
        return key(value)

    @classmethod
    def of(cls, intervals: Iterable[tuple[date | None, Any]]) -> "Timeline":
        """From start dates and values, in any order. Raises `Failure`."""
        return cls(in_order(intervals))

    def at(self, day: int) -> Any:
        """Raises `Failure` on a day that a rate does not cover."""
        return covered(self.values[self.index(day)])


def covered(value: Any) -> Any:
    if type(value) is Uncovered:
        raise failure(value.why, uncovered=True)
    return value


def in_order(intervals: Iterable[tuple[Any, Any]]) -> list[tuple[int, Any]]:
    by_day: dict[int, Any] = {}
    for start, value in intervals:
        day = START_OF_TIME if start is None else expect(start, date, "The start of an interval").toordinal()
        if day in by_day:
            raise Failure("Two intervals of a timeline have the same start.")
        by_day[day] = value
    if START_OF_TIME not in by_day:
        raise Failure("A timeline needs a value from the start of time: an initial value, or a null start.")
    return [(day, by_day[day]) for day in sorted(by_day)]


_NAMES = {bool: "Boolean", Decimal: "Number", str: "String", date: "Date", datetime: "DateTime", tuple: "List"}
_NAMES[RuleObject] = "rule object"


def _article(kind: type) -> str:
    name = _NAMES.get(kind, kind.__name__)
    return f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"


def kind_of(value: Any) -> str:
    return "null" if value is None else _article(type(value))


def expect(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        raise Failure(f"{what} must be {_article(kind)}, but is {kind_of(value)}.")
    return value


def key(value: Any) -> Hashable:
    """Equal for two values just when `equals` holds. The tags keep `true` apart from 1."""
    kind = type(value)
    if kind is bool:
        return ("Boolean", value)
    if kind is tuple:
        return ("List", *[key(item) for item in value])
    if kind is Timeline:
        return ("Timeline", *value.days, *[key(item) for item in value.values])
    if kind is Interval:
        return ("Interval", value.start, key(value.value))
    if kind is Message:
        return ("Message", value.in_english)
    same: Hashable = value
    return same


def size(value: Any) -> int:
    """How many values this one holds, itself included, which is the work of comparing or printing it."""
    kind = type(value)
    if kind is tuple or kind is Timeline:
        return 1 + sum([size(item) for item in (value if kind is tuple else value.values)])
    if kind is str or kind is Message:
        return 1 + len(value if kind is str else value.text) // 100
    return 1 + size(value.value) if kind is Interval else 1


def ranks(values: Iterable[Any], what: str) -> list[Any]:
    """For each value, something that Python orders as Java orders the value. All must be of one comparable type."""
    values = list(values)
    for value in values:
        if type(value) not in (Decimal, date, str, datetime, bool, Code):
            raise Failure(f"{what} cannot order {kind_of(value)}.")
        if type(value) is not type(values[0]):
            raise Failure(f"{what} cannot order {kind_of(values[0])} and {kind_of(value)} together.")
    if values and type(values[0]) in (str, Code):
        return [plain(value).encode("utf-16-be", "surrogatepass") for value in values]
    return values


def plain(value: Any, day: int | None = None) -> Any:
    """A value as JSON. Given a day, each timeline in it becomes its value on that day, which may raise `Failure`."""
    kind = type(value)
    if kind is Timeline:
        if day is not None:
            return plain(value.at(day), day)
        changes = zip(value.days, value.values, strict=True)
        return [{"from": plain_scalar(date_of(start)), "value": plain(item)} for start, item in changes]
    if kind is tuple:
        return [plain(item, day) for item in value]
    if kind is Code:
        return value.code
    if kind is Message or kind is FrequencyPattern:
        return value.text
    if kind is Interval:
        return {"from": plain_scalar(value.start), "value": plain(value.value, day)}
    if kind is RuleObject:
        return {"$class": value.cls.qualified, "$object": value.path}
    return None if kind is Uncovered else plain_scalar(value)


def change_days(value: Any) -> Iterator[int]:
    """The days on which any timeline in a value changes."""
    if type(value) is Timeline:
        yield from value.days
        value = tuple(value.values)
    elif type(value) is Interval:
        value = (value.value,)
    if type(value) is tuple:
        for item in value:
            yield from change_days(item)
