"""A search among stored records, written as a generator, so that many searches can share each query.

    def search():
        while not (found := (yield Find("request_id", ["app-1"]))):
            if (yield Pause(30)) is None:
                break

Only the records of one tenant are searched.
"""

from collections.abc import Generator, Sequence
from typing import Literal, NamedTuple, TypeVar

from schemas.trace import Record

Column = Literal["trace_id", "request_id", "subject_id"]


class Find(NamedTuple):
    """Is answered with the decisions and dead letters that have one of these values, the oldest first."""

    column: Column
    values: Sequence[str]
    bodies: bool = False
    """Without, each record's `body` is empty, and the look is much cheaper."""


class Pause(NamedTuple):
    """Is answered with an empty list after a moment, or with `None` after a look that began this many seconds in."""

    seconds: float


_T = TypeVar("_T")
Search = Generator[Find | Pause, Sequence[Record] | None, _T]
