"""The day of an open question. At 00:30 UTC on 1 January it is still last year in New York, and so are its rules."""

from collections import Counter
from datetime import date, datetime

from rules.values.dates import as_of_moment, read_as_of
from stages.common.programs import Programs


def days_of(
    programs: Programs, tenant: str, named: str | None, own_zone: str | None, as_of: str | None, now: datetime
) -> tuple[date, tuple[tuple[str, date], ...]]:
    """The question's day, and that of each program in whose time zone it is another.

    It is the day of the program that is named, else the tenant's, else that of most programs that may answer.
    """
    moment = as_of_moment(as_of) if as_of else now
    if not isinstance(moment, datetime):
        return moment, ()
    zones = {name: programs.outline(tenant, name).timezone for name in programs.deciding(tenant)}
    answering = Counter(zones[name] for name in programs.answering(tenant, named) if name in zones)
    zone = zones.get(named or "") or own_zone or max(answering, key=answering.__getitem__, default="UTC")
    on = read_as_of(as_of, now, zone)
    return on, tuple((name, day) for name in zones if (day := read_as_of(as_of, now, zones[name])) != on)
