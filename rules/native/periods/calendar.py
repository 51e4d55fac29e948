"""The months of a period."""

from datetime import date
from functools import lru_cache


def next_month(day: date) -> date:
    return date(day.year + day.month // 12, day.month % 12 + 1, 1)


@lru_cache(maxsize=4096)
def month_starts(first: date, last: date) -> tuple[date, ...]:
    """The first day of each month that these days touch."""
    starts = [first.replace(day=1)]
    while (start := next_month(starts[-1])) <= last:
        starts.append(start)
    return tuple(starts)
