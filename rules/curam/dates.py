"""Calendar arithmetic. A month or a year from a day that the target month lacks ends on that month's last day."""

from calendar import isleap
from datetime import date

from rules.curam.failures import Failure
from rules.values.timeline import LAST_DAY

_OUT_OF_RANGE = "A date is outside the years 0001 to 9999."
_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def month_length(year: int, month: int) -> int:
    return _LENGTHS[month - 1] + (month == 2 and isleap(year))


def add_days(day: date, days: int) -> date:
    if not 1 <= (ordinal := day.toordinal() + days) <= LAST_DAY:
        raise Failure(_OUT_OF_RANGE)
    return date.fromordinal(ordinal)


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not 1 <= year <= date.max.year:
        raise Failure(_OUT_OF_RANGE)
    return date(year, month + 1, min(day.day, month_length(year, month + 1)))


def first_of_next_month(day: date) -> date:
    return add_months(day.replace(day=1), 1)


def period_length(start: date, end: date, unit: str, *, inclusive: bool = False) -> int:
    """Whole `days`, `weeks`, `months` or `years`."""
    if end < start:
        raise Failure("A period ends before it starts.")
    if unit in ("days", "weeks"):
        return ((end - start).days + inclusive) // (7 if unit == "weeks" else 1)
    year, month, day = end.year, end.month, end.day + inclusive
    if day > month_length(year, month):  # by hand, since the day after 9999-12-31 is no `date`
        year, month, day = year + month // 12, month % 12 + 1, 1
    months = (year - start.year) * 12 + month - start.month - (day < min(start.day, month_length(year, month)))
    return months // (12 if unit == "years" else 1)
