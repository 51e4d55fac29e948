"""The filters that stored decisions and dead letters share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from schemas.errors import UsageError


@dataclass(frozen=True)
class Filters:
    tenant: str | None = None
    program: str | None = None
    since: str | None = None
    until: str | None = None

    def sql(self, time_ms: str, own: Mapping[str, str]) -> tuple[list[str], dict[str, Any]]:
        """A condition and a parameter for each field that is set. `own` has the conditions of a subclass's fields."""
        conditions = {
            "tenant": "tenant = {tenant:String}",
            "program": "program = {program:String}",
            "since": f"{time_ms} >= {{since:Int64}}",
            "until": f"{time_ms} < {{until:Int64}}",
            **own,
        }
        params = {name: value for name in conditions if (value := getattr(self, name)) is not None}
        for name in params.keys() & {"since", "until"}:
            params[name] = epoch_ms(params[name], f"--{name}", end_of_day=name == "until")
        return [conditions[name] for name in params], params


def one_of(value: str, allowed: Sequence[str], what: str) -> str:
    """A misspelt filter must not look like an empty list."""
    if value not in allowed:
        raise UsageError(f"{what}: {value!r} is not one of {', '.join(allowed)}.")
    return value


def epoch_ms(text: str, option: str, *, end_of_day: bool = False) -> int:
    """An ISO date or time, in UTC unless it gives an offset. With `end_of_day`, a bare date includes its whole day."""
    try:
        if len(text) <= len("2026-03-10"):
            moment = datetime.combine(date.fromisoformat(text), time()) + timedelta(days=end_of_day)
        else:
            moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise UsageError(f"{option}: {text!r} is not a date or time. Write 2026-03-10 or 2026-03-10T14:30Z.") from None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
