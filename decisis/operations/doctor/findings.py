"""What a check finds, and what the checks of several servers share."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from schemas.errors import Refused, UsageError

ANSWER_SECONDS = 5
"""How long a server has for its first answer."""

_CLOCK_WARNING_SECONDS = 2
_CLOCK_PROBLEM_SECONDS = 30

Level = Literal["ok", "unchecked", "warning", "problem"]
"""Only a problem must be mended. `unchecked` is what the server or the login does not show."""


class Finding(NamedTuple):
    check: str
    level: Level
    found: str
    mend: str = ""


def ok(check: str, found: str) -> Finding:
    return Finding(check, "ok", found)


def unchecked(check: str, found: str, mend: str) -> Finding:
    return Finding(check, "unchecked", found, mend)


def warning(check: str, found: str, mend: str) -> Finding:
    return Finding(check, "warning", found, mend)


def problem(check: str, found: str, mend: str) -> Finding:
    return Finding(check, "problem", found, mend)


def or_else(faults: Iterable[Finding], fine: Finding) -> Iterator[Finding]:
    yield from list(faults) or [fine]


def attempt(check: str, look: Callable[[], str], mend: str) -> Finding:
    """For a check that a worker makes as it starts: it raises, or else `look` says what is there."""
    try:
        return ok(check, look())
    except (UsageError, Refused, OSError) as error:
        return problem(check, str(error), mend)


def clock(read: Callable[[], float], step: float = 0) -> Finding:
    """`read` gives the server's time, rounded down to `step` seconds. The wait for its answer does not count."""
    before, theirs, after = time.time(), read(), time.time()
    return clock_ahead(max(theirs - after, 0) + min(theirs + step - before, 0))


def clock_ahead(seconds: float) -> Finding:
    if abs(seconds) <= _CLOCK_WARNING_SECONDS:
        return ok("clock", f"Within {_CLOCK_WARNING_SECONDS} s of this machine's.")
    found = f"Its clock is {abs(seconds):,.0f} s {'ahead of' if seconds > 0 else 'behind'} this machine's."
    level = problem if abs(seconds) > _CLOCK_PROBLEM_SECONDS else warning
    return level("clock", found, "Set both clocks by NTP. If every server differs alike, this machine's is wrong.")


def release(version: str) -> tuple[int, ...]:
    """The first two numbers of a version."""
    return tuple(map(int, version.split(".")[:2]))
