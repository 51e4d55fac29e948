"""Spans of days, which the versions of a rule and the periods of a table must cover once and without a break."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from rules.native.tags import Findings, Place

DAY = timedelta(days=1)


class Span(NamedTuple):
    first: date
    last: date
    place: Place

    def holds(self, day: date) -> bool:
        return self.first <= day <= self.last

    def meets(self, other: "Span") -> bool:
        return self.first <= other.last and other.first <= self.last

    def without(self, other: "Span") -> list["Span"]:
        """What is left of these days, in at most two parts."""
        if not self.meets(other):
            return [self]
        before = [self._replace(last=other.first - DAY)] if self.first < other.first else []
        return before + ([self._replace(first=other.last + DAY)] if other.last < self.last else [])

    def texts(self) -> tuple[str | None, str | None]:
        return (None if self.first == date.min else str(self.first), None if self.last == date.max else str(self.last))

    def __str__(self) -> str:
        first, last = self.texts()
        return " ".join(filter(None, (first and f"from {first}", last and f"to {last}"))) or "at all times"


def changes(spans: Iterable[Span]) -> list[date]:
    """The first day of each stretch over which none of these starts or ends."""
    days = {date.min}
    for first, last, _ in spans:
        days.update((first, last + DAY) if last < date.max else (first,))
    return sorted(days)


def check_succession(spans: Iterable[Span], what: str, findings: Findings, *, gaps: bool = False) -> None:
    """With `gaps`, only an overlap is a fault."""
    before = None
    for span in sorted(spans):
        if before and span.first <= before.last:
            shared = Span(span.first, min(span.last, before.last), span.place)
            message = f"{what} is defined twice {shared}: here and at {before.place}. Give the earlier an endDate."
            findings.error(span.place, "DATE_OVERLAP", message)
        elif before and not gaps and span.first - DAY > before.last:
            gap = Span(before.last + DAY, span.first - DAY, span.place)
            findings.error(span.place, "DATE_GAP", f"{what} is not defined {gap}, between {before.place} and here.")
        if before is None or span.last > before.last:
            before = span
