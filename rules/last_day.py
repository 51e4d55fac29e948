"""Noticing, in time to publish another version, that a rule set's rules or figures are about to end."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from schemas.structure import Structure

WARNING_DAYS = 90


def days_left(structure: Structure, now: datetime) -> int | None:
    """In the pack's time zone: 0 on its last day, and less after it. `None` if it has no last day."""
    if structure.last_day is None:
        return None
    return (date.fromisoformat(structure.last_day) - now.astimezone(ZoneInfo(structure.timezone)).date()).days


def running_out(structure: Structure, now: datetime) -> str | None:
    """The warning for a rule set whose last day is past, or at most `WARNING_DAYS` away."""
    left = days_left(structure, now)
    if left is None or left > WARNING_DAYS:
        return None
    when = {0: "today", 1: "tomorrow"}.get(left, f"in {left} days")
    end = f"ran out on {structure.last_day}" if left < 0 else f"runs out on {structure.last_day}, {when}"
    return f"{structure.name} {structure.version} {end}. A later date needs a version with later rules and figures."
