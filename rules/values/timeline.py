"""A value for every date, which changes on finitely many of them."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from typing import Any

START_OF_TIME = 0
"""Days are ordinals, so this comes before 0001-01-01, which is day 1."""
LAST_DAY = date.max.toordinal()


class Timeline:
    """`days` ascends from `START_OF_TIME`, and neighbours in `values` differ."""

    __slots__ = ("days", "values")

    def __init__(self, changes: Iterable[tuple[int, Any]]) -> None:
        """From changes in order of day, of which the first is at the start of time."""
        self.days: list[int] = []
        self.values: list[Any] = []
        last: object = self
        for day, value in changes:
            if (current := self.key(value)) != last:
                self.days.append(day)
                self.values.append(value)
                last = current

    @staticmethod
    def key(value: Any) -> Hashable:
        """Neighbours whose keys are equal merge. A language with an equality of its own overrides this."""
        return isinstance(value, bool), value

    def index(self, day: int) -> int:
        return bisect_right(self.days, day) - 1

    def at(self, day: int) -> Any:
        return self.values[self.index(day)]

    def on(self, day: date) -> Any:
        return self.at(day.toordinal())

    def intervals(self) -> Iterator[tuple[date | None, Any]]:
        return ((date_of(day), self.at(day)) for day in self.days)

    def between(self, first: int, end: int) -> list[tuple[int, Any]]:
        """The changes from day `first`, whose value leads, until before day `end`."""
        low, high = self.index(first), self.index(end - 1) + 1
        return [(max(self.days[at], first), self.values[at]) for at in range(low, high)]


def date_of(day: int) -> date | None:
    return date.fromordinal(day) if day else None
