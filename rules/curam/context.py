"""What a plug-in's function can see and do."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rules.curam.components import locales_for
from rules.curam.failures import Failure, failure
from rules.curam.model import RuleClass
from rules.curam.rates import Bracket
from rules.curam.session import Session
from rules.curam.values import Code, FrequencyPattern, Interval, Message, RuleObject, Timeline, Uncovered
from rules.values import nearest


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

    def objects(self, name: str) -> tuple[RuleObject, ...]:
        """The request's objects of a class, as `readall` finds them."""
        return self._session.paid(self._session.every(self._class(name, self._session.library.listed_as(name))))

    def create(self, name: str, /, *initial: Any, **specified: Any) -> RuleObject:
        """As `<create>`: the values of the class's `Initialization`, and then attributes by name."""
        cls = self._class(name, self._session.library.named(name))
        wanted = cls.arguments()
        values = dict(zip(wanted, initial, strict=False))
        if cls.abstract:
            raise Failure(f"{cls.qualified} is abstract, so a plug-in cannot create it.")
        if len(initial) > len(wanted) or values.keys() & specified.keys() or {*wanted} - {*values, *specified}:
            raise Failure(f"{cls.qualified} takes {len(wanted)} initial value(s), each once: {', '.join(wanted)}.")
        if unknown := [each for each in specified if cls.find(each) is None]:
            raise Failure(f"{cls.qualified} has no attribute {unknown[0]}, which a plug-in specifies.")
        return self._session.create(cls, {each: imported(value) for each, value in (values | specified).items()})

    def rate(self, table: str, row: str, column: str) -> Timeline:
        return self._session.rates.read((table, row, column), self._session.reading)

    def brackets(self, table: str, row: str, day: date | None = None) -> tuple[Bracket, ...]:
        """A row's brackets on a day, `as_of` by default, from the lowest."""
        found: tuple[Bracket, ...] = self._session.rates.read_brackets(table, row).on(day or self.as_of)
        return found

    def bracket(self, table: str, row: str, column: str, amount: Decimal | int) -> Timeline:
        """Over time, a column's figure in the bracket that holds the amount."""

        def figure(brackets: Any) -> Any:
            if type(brackets) is Uncovered:
                return brackets
            found = [each.figures[column] for each in brackets if each.holds(amount) and column in each.figures]
            why = f"The rate table {table} has no single bracket in row {row}, column {column} for the amount."
            return found[0] if len(found) == 1 else Uncovered(why)

        versions = self._session.rates.read_brackets(table, row)
        return Timeline(zip(versions.days, map(figure, versions.values), strict=True))

    def code(self, table: str, code: str) -> Code:
        return Code(table, code)

    def codes(self, table: str) -> tuple[Code, ...]:
        library = self._session.library
        if table not in library.codes or library.lost_codes.get(table):
            raise Failure(f"A plug-in needs the code table {table}, which the folder lacks in whole or in part.")
        return tuple(Code(table, code) for code in sorted(library.codes[table]))

    def describe(self, code: Code, locale: str = "en") -> str:
        return self._session.library.describe(code.table, code.code, locales_for(locale))

    def timeline(self, intervals: Iterable[tuple[date | None, Any]]) -> Timeline:
        return Timeline.of([(start, imported(value)) for start, value in intervals])

    def message(self, text: str) -> Message:
        return Message(text)

    def _class(self, name: str, found: list[RuleClass]) -> RuleClass:
        if len(found) > 1:
            raise failure(f"A plug-in names {name}. Write one of: {', '.join(cls.qualified for cls in found[:10])}.")
        if not found:
            close = nearest(name, [cls.name for cls in self._session.library.classes()])
            raise Failure(
                f"A plug-in names the class {name}, which is not here.{f' Did you mean {close}?' * bool(close)}"
            )
        return found[0]


def imported(value: Any) -> Any:
    """What a function returned, as a CER value."""
    kind = type(value)
    if kind is int:
        return Decimal(value)
    if kind is list or kind is tuple:
        return tuple([imported(item) for item in value])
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
