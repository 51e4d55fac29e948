"""A request's `as_of`, as a day or a time in the pack's time zone."""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from schemas.codes import ReasonCode
from schemas.dates import read_moment
from schemas.errors import Refused
from schemas.names import clipped
from schemas.problem import Problem


def as_of_moment(text: str) -> date | datetime:
    """A request's `as_of`, before any pack is known. Raises `Refused`."""
    if len(text) == 10 and text[4] == text[7] == "-":
        try:
            return date.fromisoformat(text)
        except ValueError:
            pass  # the full reader says why
    try:
        return read_moment(text)
    except Problem as problem:
        code = ReasonCode.INVALID_REQUEST if problem.code is ReasonCode.INVALID_FACT else problem.code
        raise Refused(code, f'as_of: "{clipped(text)}" {problem.cause}') from None


def read_as_of(text: str | None, now: datetime, timezone: str | tzinfo, *, timed: bool = False) -> date | datetime:
    """The day in the pack's time zone or, if `timed`, the time with a fixed offset. With no text it is `now`.

    A time with no offset is local to the pack, and a bare date is the start of that day. Raises `Refused`.
    """
    moment = as_of_moment(text) if text else now
    zone = ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    if not isinstance(moment, datetime):
        if not timed:
            return moment
        moment = datetime.combine(moment, time())
    if not timed:
        return (moment.astimezone(zone) if moment.tzinfo else moment).date()
    if not 1 < moment.year < 9999:
        raise Refused(ReasonCode.INVALID_REQUEST, "as_of is outside the years 2 to 9998. Check the year.")
    if moment.tzinfo:
        return _fixed(moment.astimezone(zone))
    local = moment.replace(tzinfo=zone)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        message = f'as_of: "{text}" is ambiguous: the clocks change at that hour in {zone}. Add its offset.'
        raise Refused(ReasonCode.AMBIGUOUS_VALUE, message)
    return _fixed(local)


def _fixed(moment: datetime) -> datetime:
    """Python subtracts two times of one zone by the wall clock. With fixed offsets it gives the time elapsed."""
    offset = moment.utcoffset() or timedelta()
    return moment.astimezone(UTC if offset.seconds % 60 else timezone(offset))
