"""Dates and times as people write them. A spelling with two readings is refused."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal

from schemas.codes import ReasonCode
from schemas.problem import Problem

DateOrder = Literal["mdy", "dmy"]

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 9)} | {"sept": 9}
_LONGEST_TEXT = 64
_STATE_THE_ORDER = " or, for a table of requests, give --date-order mdy or dmy"
_FLAGS = re.ASCII | re.IGNORECASE
_TIME = re.compile(
    r"(?:T|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?[0-5]\d)?)?$", _FLAGS
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})(\d\d)(\d\d)", _FLAGS)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)", _FLAGS)
_DAY_MONTH = re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/ ]?(?P<month>[a-z]+)\.?,?[-/ ]?(?P<year>\d{4}|\d\d)", _FLAGS)
_MONTH_DAY = re.compile(r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4}|\d\d)", _FLAGS)


def from_epoch_ms(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)


def read_moment(text: str) -> date | datetime:
    """A date or, if the text has a time of day, a datetime, which is naive if it has no offset. Raises `Problem`."""
    if len(text) > _LONGEST_TEXT:
        raise _not_a_date()
    text = " ".join(text.split())
    clock = _TIME.search(text)
    try:
        if clock is None:
            return _day(text)
        moment = datetime.combine(_day(text[: clock.start()]), _time(*clock.groups()))
    except ValueError:
        raise Problem("is not a date or time that exists. Check the month, the day and the hour.") from None
    if not 1 < moment.year < 9999:
        raise Problem("is outside the years 2 to 9998, in which times can be compared. Check the year.")
    return moment


def _day(text: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.group(1, 3, 4) if match[1] else match.group(5, 6, 7)))
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        day = date(_year(match[4]), min(first, second), max(first, second))
        if first != second and day.day <= 12:
            raise _ambiguous("either the day or the month may come first", _STATE_THE_ORDER)
        return day
    if (match := _DAY_MONTH.fullmatch(text) or _MONTH_DAY.fullmatch(text)) and match["month"].lower() in _MONTHS:
        return date(_year(match["year"]), _MONTHS[match["month"].lower()], int(match["day"]))
    if re.fullmatch(r"[1-7]\d{4}(?:\.\d+)?", text):
        raise Problem("is not a date, but may be a spreadsheet's count of days. Format the cell as a date.")
    raise _not_a_date()


def _year(text: str) -> int:
    if len(text) < 4:
        raise _ambiguous("its year has no century")
    return int(text)


def _time(hour: str, minute: str, second: str | None, part: str | None, half: str | None, zone: str | None) -> time:
    hours = int(hour)
    if half:
        if not 1 <= hours <= 12:
            raise ValueError(hour)
        hours = hours % 12 + (12 if half.upper() == "PM" else 0)
    offset: tzinfo | None = UTC if zone else None
    if zone and zone[0] in "+-":
        span = timedelta(hours=int(zone[1:3]), minutes=int(zone[3:].lstrip(":") or 0))
        offset = timezone(-span if zone[0] == "-" else span)
    return time(hours, int(minute), int(second or 0), int((part or "")[:6].ljust(6, "0")), offset)


def _ambiguous(why: str, otherwise: str = "") -> Problem:
    return Problem(f"is ambiguous: {why}. Write it as YYYY-MM-DD{otherwise}.", ReasonCode.AMBIGUOUS_VALUE)


def _not_a_date() -> Problem:
    return Problem("is not a date. Write a date as YYYY-MM-DD, and a time as YYYY-MM-DDThh:mm:ss with its offset.")
