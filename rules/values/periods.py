"""The `period` and the `changes` of a request or a test case, checked before any pack is known."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, get_args

from msgspec import Raw

from schemas.codes import ReasonCode
from schemas.dates import read_moment
from schemas.errors import Refused
from schemas.jsonio import dumps
from schemas.names import clipped
from schemas.over_time import LONGEST_PERIOD_MONTHS, MOST_CHANGES, Cause, SentChange, Term
from schemas.problem import Problem

PERIOD_FIELDS = ("period", "amends", "changes")
_YEARS = range(1900, 9000)
"""Far enough from the calendar's ends for any deadline or look-back to be a date."""


def read_period(value: Any) -> Term | None:
    if value in (None, "", []):
        return None
    if type(value) is not dict:
        raise _invalid('period must be a JSON object. Write it as {"from": "2026-03-10", "to": "2027-02-28"}.')
    first, last = _day(value.get("from"), "period.from"), _day(value.get("to"), "period.to")
    if last < first:
        raise _invalid(f"period.to is {last}, which is before period.from, {first}. Correct one of them.")
    if (last.year - first.year) * 12 + last.month - first.month >= LONGEST_PERIOD_MONTHS:
        message = f"period is past the limit of {LONGEST_PERIOD_MONTHS} months. Shorten it."
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
    issue_day = "1" if value.get("issue_day") in (None, "") else dumps(value["issue_day"]).decode().strip('"')
    if issue_day.lstrip("0") not in map(str, range(1, 32)):
        raise _invalid("period.issue_day must be a day of the month, from 1 to 31.")
    return Term(first.isoformat(), last.isoformat(), int(issue_day.lstrip("0")))


def read_changes(value: Any) -> list[SentChange]:
    if value is None or value == "":
        return []
    if type(value) is not list or not all(type(item) is dict for item in value):
        raise _invalid('changes must be a list. Write it as [{"on": "2026-05-12", "facts": {"name": value}}].')
    check_count(len(value))
    return [_change(item, f"changes[{index}]") for index, item in enumerate(value)]


def check_count(changes: int) -> None:
    if changes > MOST_CHANGES:
        message = f"changes: the case is past the limit of {MOST_CHANGES} changes. Begin a new period, with no amends."
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)


def _change(item: Mapping[str, Any], path: str) -> SentChange:
    on = _day(item.get("on"), f"{path}.on")
    reported, acted = (
        None if item.get(name) in (None, "") else _day(item[name], f"{path}.{name}") for name in ("reported", "acted")
    )
    if acted and reported and acted < reported:
        raise _invalid(f"{path}.acted is {acted}, which is before it was reported, on {reported}. Correct one of them.")
    cause: Any = "change" if item.get("cause") in (None, "") else item["cause"]
    if cause not in get_args(Cause):
        raise _invalid(f"{path}.cause must be one of: {', '.join(get_args(Cause))}.")
    if type(facts := item.get("facts")) is not dict or not facts:
        raise _invalid(f'{path}.facts must name each fact that changed. Write it as {{"name": value}}.')
    return SentChange(
        on.isoformat(), (reported or on).isoformat(), cause, acted.isoformat() if acted else None, Raw(dumps(facts))
    )


def _day(value: Any, path: str) -> date:
    if type(value) is not str or not value.strip():
        raise _invalid(f'{path} {"is missing" if value in (None, "") else "is not a date"}. Write it as "YYYY-MM-DD".')
    try:
        day = read_moment(value)
    except Problem as problem:
        code = ReasonCode.INVALID_REQUEST if problem.code is ReasonCode.INVALID_FACT else problem.code
        raise Refused(code, f'{path}: "{clipped(value)}" {problem.cause}') from None
    if isinstance(day, datetime):
        raise _invalid(f'{path} has a time of day. Give the date alone, as "YYYY-MM-DD".')
    if day.year not in _YEARS:
        raise _invalid(f"{path} is outside the years {_YEARS[0]} to {_YEARS[-1]}. Check the year.")
    return day


def _invalid(message: str) -> Refused:
    return Refused(ReasonCode.INVALID_REQUEST, message)
