"""How soon after one batch began a worker may begin the next. A worker that has records waiting never pauses."""

from collections.abc import Callable

Pace = Callable[[int, float], float]
"""Seconds, from the number of records in the batch, and the seconds that Kafka took to accept its outputs."""

_LONGEST_SECONDS = 0.1
_MEMORY = 0.8


def at_once(_records: int, _writing: float) -> float:
    return 0


def for_inserts(records: int, _writing: float) -> float:
    """ClickHouse spends as much on starting an insert as on a thousand of its rows, so under load there are fewer."""
    return 0.5 if records < 250 else 1.0


class Adaptive:
    """A batch costs the broker about the same however few its records, and writing slows down when CPU is short.

    So the slower the writes, the longer a batch is left to fill. Requests that come one at a time are never held.
    """

    def __init__(self, least_seconds: float, share: float = 0.125) -> None:
        """`share` is how much of its time the worker may spend in writing."""
        self._share = share
        self._least = least_seconds
        self._usual = 0.0

    def __call__(self, records: int, writing: float) -> float:
        self._usual = _MEMORY * self._usual + (1 - _MEMORY) * min(writing, _LONGEST_SECONDS)
        return max(self._least, min(self._usual / self._share, _LONGEST_SECONDS)) if records > 1 else 0
